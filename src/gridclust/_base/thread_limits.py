"""How many threads a call may use, ours and those of BLAS. The limits are scikit-learn's: joblib's and OpenMP's."""

from __future__ import annotations

import multiprocessing
import os
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import joblib
import numpy as np
from threadpoolctl import ThreadpoolController

from .types import Array

T = TypeVar("T")

_limiting: dict[str, object] = {}  # holds the token of the one product that has lowered the threads of BLAS


@cache
def _libraries(user_api: str) -> list[Any]:
    """Finding them takes milliseconds. Those of NumPy and scikit-learn are loaded before we are."""
    return ThreadpoolController().select(user_api=user_api).lib_controllers


@cache
def _count_cores() -> int:
    return joblib.cpu_count()


def _is_pool_worker() -> bool:
    """Its pool already has the cores. Asked for more than one job there, joblib would warn about processes."""
    return multiprocessing.current_process().daemon


def count_threads(n_jobs: int | None) -> int:
    """What `n_jobs` means."""
    if _is_pool_worker():
        return max(n_jobs or 1, 1)
    if n_jobs is not None and n_jobs < 0:  # joblib would count the cores again, which takes as long as a small fit
        n_jobs = max(1, _count_cores() + 1 + n_jobs)
    return joblib.effective_n_jobs(n_jobs)


def count_openmp_threads(n_jobs: int | None) -> int:
    """What `n_jobs` means where scikit-learn would use OpenMP: unless it names a number, all that OpenMP may use.

    `threadpoolctl.threadpool_limits` and OMP_NUM_THREADS set that.
    """
    asked = count_threads(n_jobs)
    if _is_pool_worker() or (asked > 1 if n_jobs is None else n_jobs > 0):
        return asked
    allowed = max((library.num_threads for library in _libraries("openmp")), default=_count_cores())
    if n_jobs is not None:
        return min(allowed, asked)
    return allowed if os.environ.get("OMP_NUM_THREADS") else min(allowed, _count_cores())


def multiply(left: Array, right: Array, out: Array, n_threads: int) -> None:
    """A matrix product on at most this many threads."""
    call_with_blas_threads(lambda: np.matmul(left, right, out=out), n_threads)


def call_with_blas_threads(call: Callable[[], T], n_threads: int) -> T:
    """Linear algebra on at most this many threads, and no more than BLAS is allowed already.

    The setting of BLAS belongs to the whole process. So only one product at a time lowers it, lest another take the
    lowered value for the one to restore, and the others go ahead under that limit.
    """
    token = object()
    lowered: list[tuple[Any, int]] = []

    def restore() -> None:
        for library, before in lowered:
            library.set_num_threads(before)
        lowered.clear()
        if _limiting.get("blas") is token:
            del _limiting["blas"]

    try:
        if _limiting.setdefault("blas", token) is token:
            for library in _libraries("blas"):
                if (before := library.num_threads or 0) > n_threads:
                    lowered.append((library, before))
                    library.set_num_threads(n_threads)
        with np.errstate(all="ignore"):  # Apple's BLAS raises false floating-point flags
            result = call()
        restore()
        return result
    except BaseException:  # unlike `finally`, this also covers Ctrl-C during the restoring
        restore()
        raise
