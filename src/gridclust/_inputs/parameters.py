"""Checks of single parameters."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from numbers import Integral, Real
from typing import Any


def is_number(value: Any) -> bool:
    return isinstance(value, (float, int, Real))  # the test for Real alone is slow


def check_eps(eps: Any, name: str = "eps") -> float:
    with suppress(OverflowError):  # an integer too large for a float
        if is_number(eps) and 0 < float(eps) < math.inf:
            return float(eps)
    raise ValueError(f"The {name!r} parameter must be a finite number above 0. Got {eps!r} instead.")


def check_count(count: Any, name: str, least: int = 1) -> int:
    if isinstance(count, (int, Integral)) and int(count) >= least:
        return int(count)
    raise ValueError(f"The {name!r} parameter must be an integer of at least {least}. Got {count!r} instead.")


def check_choice(value: Any, name: str, choices: Sequence[str]) -> str:
    if isinstance(value, str) and value in choices:
        return value
    raise ValueError(f"The {name!r} parameter must be one of {', '.join(map(repr, choices))}. Got {value!r} instead.")


def check_n_jobs(n_jobs: Any) -> None:
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise ValueError(f"The 'n_jobs' parameter must be None or an integer other than 0. Got {n_jobs!r} instead.")
