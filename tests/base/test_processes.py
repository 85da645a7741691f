"""Threads, forks, Ctrl-C, and running out of memory."""

import gc
import multiprocessing
import os
import signal
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from asv_benchmarks.benchmarks.workloads import blobs
from gridclust import DBSCAN
from gridclust._base import threads as _threads
from memory_cap import run_capped, under_a_cap

X = blobs(40_000, 2)


def fit(n_jobs=2):
    return DBSCAN(0.003, n_jobs=n_jobs).fit_predict(X)


@pytest.mark.parametrize(
    ("n", "dim", "eps", "min_samples"),
    [(26_000, 2, 0.0006, 3), (26_000, 2, 0.005, 20), (26_000, 3, 0.01, 10), (1000, 4, 0.03, 3)],
    ids=["sparse grid", "crowded grid", "3-D grid", "tree"],
)
def test_a_thousand_threaded_fits_equal_one_thread(n, dim, eps, min_samples, threaded):
    points = blobs(n, dim)
    one = DBSCAN(eps, min_samples=min_samples, n_jobs=1).fit(points)
    assert one.labels_.max() > 10 and len(one.core_sample_indices_) < np.sum(one.labels_ >= 0) < n
    assert threaded.built_a_tree() == (dim > 3)
    threaded.runs.clear()
    for _ in range(250):
        model = DBSCAN(eps, min_samples=min_samples, n_jobs=3).fit(points)
        threaded.assert_all_shared("counting", "linking", "borders")
        assert_array_equal(model.labels_, one.labels_)
        assert_array_equal(model.core_sample_indices_, one.core_sample_indices_)


def test_fits_from_several_threads(threaded):
    with ThreadPoolExecutor(4) as pool:
        assert (np.array(list(pool.map(fit, [2] * 12))) == fit(1)).all()
    threaded.assert_all_shared("counting", "linking", "borders")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*multi-threaded")
def test_a_fit_in_a_forked_child(threaded):
    expected = fit()
    threaded.assert_all_shared("counting", "linking", "borders")
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(fit).get(60), expected)


def test_500_fits_hold_no_memory():
    points = blobs(10_000, 2)
    tracemalloc.start()  # it sees the kernels' scratch too
    try:
        held = []
        for n_rounds in (5, 245):
            for eps in [0.002, 0.01] * n_rounds:
                DBSCAN(eps).fit(points).predict(points[:100])
            gc.collect(2)  # which empties the interpreter's lists of free tuples
            held.append(tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
    assert held[1] - held[0] < 50_000


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_stops_a_fit_between_chunks(n_jobs, monkeypatch):
    from gridclust._core.tree import searching

    find_cores, started, pools = searching.find_cores, [], []

    def interrupted(*arguments):
        started.append(arguments[-1])
        if threading.get_ident() == threading.main_thread().ident:
            signal.raise_signal(signal.SIGINT)
        while not pools[-1]._stopped:  # however long the main thread is kept from running
            time.sleep(0.001)
        find_cores(*arguments)

    monkeypatch.setattr(_threads.ThreadPool, "__enter__", lambda pool: pools.append(pool) or pool)
    monkeypatch.setattr(searching, "find_cores", interrupted)
    model, n_threads = DBSCAN(0.6, min_samples=5000, n_jobs=n_jobs), threading.active_count()
    with pytest.raises(KeyboardInterrupt):
        model.fit(np.random.default_rng(0).random((100_000, 8)))
    assert max(started) < 20_000
    assert not hasattr(model, "labels_")
    assert threading.active_count() <= n_threads


def test_a_crowded_cell_looks_for_ctrl_c(monkeypatch):
    monkeypatch.setattr(_threads.ThreadPool, "poll", lambda _: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        DBSCAN(1, min_samples=150_000).fit(np.random.default_rng(0).normal(0, 0.4, (300_000, 2)))


@under_a_cap
def test_lack_of_memory_is_a_memory_error():
    outcomes = run_capped(
        """
        calls = [
            lambda: gridclust.DBSCAN(0.001, n_jobs=2).fit(X),
            lambda: gridclust.DBSCAN(0.01, min_samples=300).fit(X).predict(X),
            lambda: gridclust.TemplateDBSCAN(0.001).fit(X),
            lambda: gridclust.ClusterStream(0.001).update(X),
        ]
        for spare in (4, 16, 32, 48, 64, 128, 2000):
            for call in calls:
                cap(spare)
                try:
                    call()
                    print("done")
                except MemoryError:
                    print("MemoryError")
        """,
        4,
    )
    assert outcomes[:4] == ["MemoryError"] * 4
    assert outcomes[-4:] == ["done"] * 4


@under_a_cap
def test_the_stated_limits_refuse_before_they_allocate():
    outcomes = run_capped(
        """
        many = np.broadcast_to(0.0, (2**31, 2))
        for call in [
            lambda: gridclust.DBSCAN().fit(many),
            lambda: gridclust.DBSCAN().fit(X[:9]).partial_fit(many[:-5]),
            lambda: gridclust.DBSCAN().fit(X[:9]).predict(many),
            lambda: gridclust.TemplateDBSCAN().partial_fit(many),
            lambda: gridclust.TemplateDBSCAN(0.01, metric="geographic").fit(X),
            lambda: gridclust.ClusterStream().update(many),
            lambda: gridclust.ClusterStream(0.01, metric="geographic", method="dg2cep").update(X[:9]),
            lambda: gridclust.k_distances(many),
            lambda: gridclust.summarize(many, []),
            lambda: gridclust.distributed.DBSCAN().fit(np.zeros((9, 4))),
        ]:
            try:
                call()
            except ValueError as error:
                print(any(word in str(error) for word in ("limit", "too small", "1 to 3")))
        """,
        40,
    )
    assert outcomes == ["True"] * 10
