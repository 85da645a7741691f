"""Calls with time, groups, ids, a box and size limits are all or nothing too."""

import os
import pickle
from functools import partial

import numpy as np
import pytest

import faults
from asv_benchmarks.benchmarks.workloads import blobs
from gridclust import DBSCAN

X = blobs(200, 2, centers=3)
ROWS = np.arange(200)


def call(model, name, start, stop, unit="s"):
    rows = ROWS[start:stop]
    keywords = {
        "time": (rows % 7 * (1 if unit == "s" else 999)).astype(f"M8[{unit}]"),
        "groups": (rows % 2).astype(str),
    }
    return getattr(model, name)(X[rows], **keywords, **({} if name == "predict" else {"ids": rows % 11}))


def fitted(boxsize=1):
    return call(DBSCAN(0.03, min_samples=3, time_eps=2, boxsize=boxsize, min_cluster_size=9), "fit", 0, 100)


def growing(boxsize):
    model = call(fitted(boxsize), "partial_fit", 100, 130)
    call(model, "predict", 0, 5)
    return model


CASES = {
    "fit again": (growing, lambda model: call(model, "fit", 50, 200)),
    "partial_fit": (growing, lambda model: call(model, "partial_fit", 130, 170, "ms")),
    "predict finer times": (growing, lambda model: call(model, "predict", 0, 50, "ms")),
    "pickle": (lambda boxsize: call(fitted(boxsize), "partial_fit", 100, 130), pickle.dumps),
}


def describe(model):
    seen = [call(model, "predict", 0, 200).tolist(), model.labels_.tolist()]
    return [*seen, call(model, "partial_fit", 170, 200).labels_.tolist()]


def check_whole(cut_short, case, boxsize=1):
    make, change = partial(CASES[case][0], boxsize), CASES[case][1]
    change(model := make())
    before, after = describe(make()), describe(model)
    assert max(before[1]) > 0
    with np.errstate(**np.geterr()):  # an error raised on the way out of such a block leaves it in force
        for trial in cut_short(make, change):
            assert describe(trial.subject) in ([after] if trial.error is None else [before, after]), trial.where


def step_of(usual):
    return 1 if "GRIDCLUST_SEEDS" in os.environ else usual


@pytest.mark.parametrize("case", CASES)
def test_ctrl_c_at_each_line(case):
    check_whole(partial(faults.at_each_line, step=step_of(11)), case)


def check_allocations(boxsize):
    for case in CASES:
        check_whole(partial(faults.at_each_allocation, step=step_of(23)), case, boxsize)


@pytest.mark.parametrize("boxsize", [None, 1])
def test_no_memory_at_each_allocation(boxsize):
    faults.in_a_subprocess(check_allocations, boxsize)


def test_predictions_in_other_units_from_several_threads():
    model, units = fitted(), ["s", "ms", "us", "ns"]
    expected = [call(fitted(), "predict", 0, 200, unit).tolist() for unit in units]
    found = faults.at_once(*[partial(call, model, "predict", 0, 200, unit) for unit in units])
    assert [labels.tolist() for labels in found] == expected
