"""From the user's `metric`, `p` and `metric_params` to a geometry. Every metric's name is here."""

from __future__ import annotations

import math
import warnings
from typing import Any

from sklearn.neighbors import VALID_METRICS

from .._inputs.parameters import check_choice, is_number
from .base import Geometry
from .bits import Hamming, Jaccard
from .box import in_box
from .cosine import Cosine
from .minkowski import Minkowski, SquaredEuclidean
from .scaled import Mahalanobis, StandardizedEuclidean, WeightedMinkowski
from .searched import Precomputed, Searched, UserFunction
from .sphere import SPHERES

NORMS = {"euclidean": 2.0, "l2": 2.0, "manhattan": 1.0, "cityblock": 1.0, "l1": 1.0, "chebyshev": math.inf}
# Given any parameters, scikit-learn measures these.
WITHOUT_PARAMETERS = {"sqeuclidean": SquaredEuclidean, "cosine": Cosine, "hamming": Hamming, "jaccard": Jaccard}
WITH_PARAMETERS = {"precomputed": Precomputed, "seuclidean": StandardizedEuclidean, "mahalanobis": Mahalanobis}

METRICS = sorted({*VALID_METRICS["brute"], *SPHERES, "precomputed"})
SPHERE_METRICS = tuple(SPHERES)
SPATIAL_METRICS = ("euclidean", *SPHERES)  # all that streams, the template filter and Dask take
PLANE = Minkowski("euclidean", 2.0)
COMMON: dict[str, Geometry] = {"euclidean": PLANE, **SPHERES}  # made once, since small calls ask for them each time


def geometry_of(metric: Any, p: Any = None, metric_params: Any = None, boxsize: Any = None) -> Geometry:
    """The parameters are those of scikit-learn's DBSCAN. A `p` in `metric_params` overrules the other."""
    if boxsize is not None:
        return in_box(geometry_of(metric, p, metric_params), boxsize)
    if p is None and metric_params is None and type(metric) is str and metric in COMMON:
        return COMMON[metric]
    if not callable(metric):
        check_choice(metric, "metric", METRICS)
    if metric_params is not None and not isinstance(metric_params, dict):
        raise ValueError(f"The 'metric_params' parameter must be a dict or None. Got {metric_params!r} instead.")
    parameters = dict(metric_params or {})
    if not callable(metric):
        p = parameters.get("p", p)
    if p is not None and not (is_number(p) and (p > 0 or (p == 0 and metric != "minkowski"))):
        raise ValueError(f"The 'p' parameter must be None or a number above 0. Got {p!r} instead.")
    if callable(metric):
        return UserFunction(metric, parameters)

    others = parameters.keys() - {"p"}
    if parameters.get("w") is None:
        others.discard("w")
    if metric in SPHERES:
        if others:
            raise ValueError(f"metric={metric!r} takes no metric_params. Got {metric_params!r}.")
        return SPHERES[metric]
    if metric == "minkowski":
        parameters["p"] = p = 2 if p is None else p
        if "w" in others:
            return WeightedMinkowski(metric, parameters)
        if p >= 1 and not others:
            return Minkowski(metric, float(p), parameters)
    if metric in NORMS and not others:
        return Minkowski(metric, NORMS[metric], parameters)
    if metric in WITHOUT_PARAMETERS and not others:
        return WITHOUT_PARAMETERS[metric](metric, parameters)
    return WITH_PARAMETERS.get(metric, Searched)(metric, parameters)


def names_given_distances(metric: Any) -> bool:
    """Unlike `geometry_of`, it checks nothing, as scikit-learn's tags must not."""
    return isinstance(metric, str) and WITH_PARAMETERS.get(metric) is Precomputed


def warn_if_p_is_overruled(metric: Any, p: Any, metric_params: dict[str, Any] | None, stacklevel: int) -> None:
    """In scikit-learn's words. `stacklevel` counts from the caller."""
    if p is not None and metric_params and "p" in metric_params and not callable(metric):
        message = "Parameter p is found in metric_params. The corresponding parameter from __init__ is ignored."
        warnings.warn(message, SyntaxWarning, stacklevel=stacklevel + 1)
