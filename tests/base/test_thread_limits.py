"""scikit-learn's limits on threads hold for ours and for those of BLAS."""

import multiprocessing
import os
import warnings
from unittest import mock

import joblib
import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import faults
from gridclust import DBSCAN
from gridclust._base import thread_limits as _thread_limits
from gridclust._base import threads as _threads

WIDE = np.random.default_rng(0).normal(size=(2500, 20))


def blas_threads():
    return max(library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas")


@pytest.fixture(autouse=True)
def three_cores(monkeypatch):
    if not {"blas", "openmp"} <= {library["user_api"] for library in threadpool_info()}:
        pytest.skip("threadpoolctl does not control both BLAS and OpenMP here")
    monkeypatch.setattr(_thread_limits, "_count_cores", lambda: 3)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    with threadpool_limits(3):
        yield


def threads_of_a_fit(n_jobs=None):
    """The most threads of ours, and of BLAS."""
    ours, of_blas, enter, matmul = [], [], _threads.ThreadPool.__enter__, np.matmul

    def spy_on_pool(pool):
        ours.append(pool.n_threads)
        return enter(pool)

    def spy_on_product(*arguments, **keywords):
        of_blas.append(blas_threads())
        return matmul(*arguments, **keywords)

    with (
        mock.patch.object(_threads.ThreadPool, "__enter__", spy_on_pool),
        mock.patch.object(np, "matmul", spy_on_product),
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("error")
        DBSCAN(4, n_jobs=n_jobs).fit(WIDE).predict(WIDE[:600])
    return max(ours), max(of_blas)


def test_many_columns_take_all_that_openmp_may_use():
    assert threads_of_a_fit() == (3, 3)


@pytest.mark.parametrize("n_jobs", [None, -1])
@pytest.mark.parametrize("user_api", [None, "openmp"])
def test_threadpool_limits(user_api, n_jobs):
    with threadpool_limits(1, user_api):
        assert threads_of_a_fit(n_jobs) == (1, 1)


def test_a_limit_on_blas_is_never_raised():
    with threadpool_limits(1, "blas"):
        assert threads_of_a_fit(2) == (2, 1)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_n_jobs_holds_for_blas_during_the_call(n_jobs):
    assert threads_of_a_fit(n_jobs) == (n_jobs, n_jobs)
    with joblib.parallel_config(n_jobs=2):
        assert threads_of_a_fit() == (2, 2)
    assert blas_threads() == 3


@pytest.mark.parametrize("n_jobs", [None, -1])
def test_a_worker_of_a_pool_takes_one_thread_in_silence(n_jobs):
    with multiprocessing.get_context("fork" if hasattr(os, "fork") else "spawn").Pool(1) as pool:
        assert pool.apply_async(threads_of_a_fit, [n_jobs]).get(120) == (1, 1)


def multiply(n_threads=1):
    _thread_limits.multiply(WIDE[:50], WIDE[:50].T, np.empty((50, 50)), n_threads)


def test_blas_gets_its_threads_back_after_ctrl_c():
    with np.errstate(**np.geterr()):
        for trial in faults.at_each_line(lambda: 1, multiply):
            assert (blas_threads(), _thread_limits._limiting) == (3, {}), trial.where


def test_blas_gets_its_threads_back_after_products_at_once():
    faults.at_once(*[lambda n=n: [multiply(n) for _ in range(300)] for n in (1, 2, 1)])
    assert blas_threads() == 3


def test_flags_that_a_product_raises_are_ignored():
    huge = np.full((3, 3), 1e300)
    with np.errstate(all="raise"):
        _thread_limits.multiply(huge, huge, out := np.zeros((3, 3)), 1)
    assert np.isinf(out).all()
