"""The parameters that decide the labels, checked, as they were at the fit."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from .._base.threads import ThreadPool
from .._geometry.base import Geometry
from .._inputs.parameters import check_choice, check_count, check_eps, is_number
from .._routes.tuning import NEAREST_WORK_A_ROW
from .condensed import Selection


class Settings(NamedTuple):
    min_samples: int
    alpha: float
    geometry: Geometry
    selection: Selection

    def thread_pool(self, table: Any, n_jobs: Any, verbose: bool = False) -> ThreadPool:
        return ThreadPool(n_jobs, table.shape[0] * max(NEAREST_WORK_A_ROW, table.shape[1]), verbose)


def check_selection(given: Selection) -> Selection:
    epsilon, most = given.cluster_selection_epsilon, given.max_cluster_size
    if not (is_number(epsilon) and epsilon >= 0):
        raise ValueError(
            f"The 'cluster_selection_epsilon' parameter must be a number of at least 0. Got {epsilon!r} instead."
        )
    return Selection(
        check_count(given.min_cluster_size, "min_cluster_size", least=2),
        check_choice(given.cluster_selection_method, "cluster_selection_method", ("eom", "leaf")),
        check_eps(epsilon, "cluster_selection_epsilon") if epsilon else 0.0,
        None if most is None else check_count(most, "max_cluster_size"),
        check_flag(given.allow_single_cluster, "allow_single_cluster"),
    )


def check_flag(flag: Any, name: str) -> bool:
    if isinstance(flag, (bool, np.bool_)):
        return bool(flag)
    raise ValueError(f"The {name!r} parameter must be True or False. Got {flag!r} instead.")


def copy_arrays(metric_params: Any) -> Any:
    """The model keeps the metric's weights or variances, which their owner may go on to change."""
    if not isinstance(metric_params, dict):
        return metric_params
    return {
        name: value.copy() if name in ("w", "V", "VI") and hasattr(value, "copy") else value
        for name, value in metric_params.items()
    }
