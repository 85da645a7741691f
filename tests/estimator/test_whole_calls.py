"""The estimators' calls are all or nothing, and take turns between threads."""

import multiprocessing
import os
import pickle
import threading
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import faults
from asv_benchmarks.benchmarks.workloads import blobs
from gridclust import DBSCAN, TemplateDBSCAN
from gridclust._base.chain import Chain

X = blobs(400, 2, centers=5)
X[::40] += 1e9  # far cells for the template, and strays for the grid
QUERIES = X[::7]


def fitted(kind):
    return kind(0.02, min_samples=4).fit(X[:200])


def growing(kind):
    """With work put off, and for DBSCAN with an incremental engine that is behind."""
    model = fitted(kind).partial_fit(X[200:240])
    model.predict(QUERIES)
    return model.partial_fit(X[240:260])


def read(kind):
    model = growing(kind)
    assert len(model.labels_)
    return model


def with_new_rules(kind):
    return growing(kind).set_params(min_samples=9)


def append(model):
    model.partial_fit(X[260:330])


FRAME = pd.DataFrame(X[100:], columns=["x", "y"])
CASES = {
    "first partial_fit": (lambda kind: kind(0.02, min_samples=4), append),
    "second partial_fit": (fitted, append),
    "later partial_fit": (growing, append),
    "partial_fit after a read": (read, append),
    "partial_fit by new rules": (with_new_rules, append),
    "fit again": (growing, lambda model: model.fit(X[100:])),
    "fit again with names": (read, lambda model: model.fit(FRAME)),
    "first predict": (fitted, lambda model: model.predict(QUERIES)),
    "small predict": (growing, lambda model: model.predict(QUERIES)),
    "large predict": (growing, lambda model: model.predict(X)),
    "labels_": (growing, lambda model: model.labels_),
    "pickle": (growing, pickle.dumps),
}
KINDS = {"DBSCAN": DBSCAN, "TemplateDBSCAN": TemplateDBSCAN}
each_kind = pytest.mark.parametrize("kind", KINDS.values())


def describe(model):
    """What a user can see, now and after more rows."""
    names = list(getattr(model, "feature_names_in_", []))
    if not hasattr(model, "n_features_in_"):
        return names, hasattr(model, "labels_"), model.partial_fit(X[330:]).labels_.tolist()
    queries, more = (pd.DataFrame(rows, columns=names) if names else rows for rows in (QUERIES, X[330:]))
    seen = [names, model.predict(queries).tolist(), model.labels_.tolist()]
    if isinstance(model, TemplateDBSCAN):  # a count that is wrong seldom shows in a label
        seen += [model._model.save()[name].tolist() for name in ("records", "far_records")]
    return [*seen, model.partial_fit(more).predict(queries).tolist(), model.labels_.tolist()]


def step_for(case, step):
    """The long calls get a sample of the faults, and all of them if GRIDCLUST_SEEDS is set."""
    is_short = case in ("second partial_fit", "later partial_fit", "partial_fit after a read")
    return 1 if is_short or "GRIDCLUST_SEEDS" in os.environ else step


def check_whole(cut_short, kind, case):
    prepare, call = CASES[case]
    make = partial(prepare, KINDS[kind])
    call(model := make())
    before, after = describe(make()), describe(model)
    with np.errstate(**np.geterr()):  # an error raised on the way out of such a block leaves it in force
        for trial in cut_short(make, call):
            allowed = [after] if trial.error is None else [before, after]
            assert faults.in_another_thread(describe, trial.subject) in allowed, trial.where


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("kind", KINDS)
def test_ctrl_c_at_each_line(kind, case):
    check_whole(partial(faults.at_each_line, step=step_for(case, 3)), kind, case)


@pytest.mark.parametrize("kind", KINDS)
def test_no_memory_at_each_opcode_of_the_turn_and_the_commit(kind):
    files = os.path.join(faults.PACKAGE, "_estimator", "whole_calls.py")
    check_whole(partial(faults.at_each_line, error=MemoryError, by_opcode=True, under=files), kind, "later partial_fit")


def check_allocations(kind):
    for case in CASES:
        check_whole(partial(faults.at_each_allocation, step=step_for(case, 17)), kind, case)


@pytest.mark.parametrize("kind", KINDS)
def test_no_memory_at_each_allocation(kind):
    faults.in_a_subprocess(check_allocations, kind)


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("kind", KINDS)
def test_real_signals(kind, case):
    check_whole(faults.at_signals, kind, case)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_in_a_large_chunk(n_jobs):
    points = blobs(200_000, 2)

    def make():
        return TemplateDBSCAN(0.002, n_jobs=n_jobs).fit(points[:30_000]).partial_fit(points[30_000:60_000])

    allowed = [model._model.save()["records"] for model in (make(), make().partial_fit(points))]
    for trial in faults.at_signals(make, lambda model: model.partial_fit(points), 20):
        records = faults.in_another_thread(trial.subject.__getstate__)["_model"]["records"]
        assert any(np.array_equal(records, expected) for expected in allowed), trial.where


@each_kind
def test_first_calls_from_several_threads_lose_no_rows(kind):
    chunks = [[[place, 0]] * 5 for place in range(0, 80, 10)]
    for _ in range(30):
        model = kind(1)
        faults.at_once(*[partial(model.partial_fit, chunk) for chunk in chunks])
        assert sorted(model.predict(np.concatenate(chunks)[::5])) == list(range(8))


@each_kind
def test_reading_while_others_append(kind):
    model, n_writing = kind(1).fit([[-10, 0]] * 5), [1, 1, 1]

    def write(first):
        for place in range(first, 1500, 30):
            model.partial_fit([[place, 0]] * 5)
            assert model.predict([[place, 0]]) >= 0
        n_writing.pop()

    def read(look):
        while n_writing:
            assert look().min() >= 0

    looks = [lambda: model.labels_, lambda: pickle.loads(pickle.dumps(model)).labels_]
    faults.at_once(*[partial(write, first) for first in (0, 10, 20)], *[partial(read, look) for look in looks])
    labels = model.predict([[place, 0] for place in range(-10, 1500, 10)])
    assert sorted(labels) == list(range(151))
    assert len(model.labels_) == (755 if kind is DBSCAN else 5)
    assert model.labels_[-1] >= 148


@each_kind
def test_fit_predict_from_several_threads_gives_each_its_own_labels(kind):
    model = kind(0.02)

    def check(n_rows):
        for _ in range(40):
            assert len(model.fit_predict(X[:n_rows])) == n_rows

    faults.at_once(*[partial(check, n_rows) for n_rows in (50, 60, 70)])


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*multi-threaded")
def test_a_child_forked_during_a_call_need_not_wait_for_it():
    is_inside, may_leave = threading.Event(), threading.Event()

    class Slow:
        def __array__(self, dtype=None, copy=None):
            is_inside.set()
            may_leave.wait(60)
            return X

    model = fitted(DBSCAN)
    thread = threading.Thread(target=model.partial_fit, args=[Slow()])
    thread.start()
    assert is_inside.wait(60)
    child = multiprocessing.get_context("fork").Process(target=model.predict, args=[QUERIES], daemon=True)
    child.start()
    child.join(30)
    may_leave.set()
    thread.join()
    assert child.exitcode == 0


def test_a_small_chunk_copies_no_counts():
    model = TemplateDBSCAN(0.002).fit(blobs(50_000, 2))
    records = model._model.near.settled()[1]
    for chunk in np.split(blobs(100, 2), 10):
        model.partial_fit(chunk)
    assert model._model.near._cells.records is records


def test_a_long_chain_is_freed_without_recursion():
    chain = None
    for number in range(300_000):
        chain = Chain(number, chain)
    assert_array_equal(list(chain), np.arange(300_000))
    del chain
