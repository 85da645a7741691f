"""Bad input, calls that are cut short, pickles, and the rest of the package on HDBSCAN's results.

Run this file to write the pickles of a new format.
"""

import os
import pickle
import re
from functools import partial
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_predict

import faults
import gridclust
from asv_benchmarks.benchmarks.workloads import blobs
from gridclust import HDBSCAN
from gridclust._base.storage import FORMAT

X = blobs(120, 2, centers=4)
DISTANCES = cdist(X, X)
GIVEN = {"metric": "precomputed"}


def describe(model):
    if not hasattr(model, "labels_"):
        return None
    queries = DISTANCES[:20, : model.n_features_in_] if model.metric == "precomputed" else X[:20] + 0.01
    values = model.labels_, model.probabilities_, model.outlier_scores_, model.predict(queries), model.relabel(9)
    return [array.tolist() for array in (*values, getattr(model, "medoids_", X[:0]))]


@pytest.mark.parametrize(
    ("parameters", "table", "message"),
    [
        *[
            ({name: value}, X, name)
            for name, values in {
                "min_cluster_size": [1, 2.5, None],
                "min_samples": [0, "3", 121],
                "cluster_selection_epsilon": [-1, np.nan, np.inf, None],
                "max_cluster_size": [0],
                "metric": ["nearest", None, ["euclidean"]],
                "metric_params": [3],
                "alpha": [0, np.inf],
                "algorithm": ["grid"],
                "leaf_size": [0],
                "n_jobs": [0],
                "cluster_selection_method": ["mass"],
                "allow_single_cluster": ["no"],
                "store_centers": [True],
                "copy": [None],
            }.items()
            for value in values
        ],
        ({}, X[:1], "n_samples=1"),
        ({}, X[:0], "0 sample"),
        ({}, np.full((9, 2), np.nan), "9 with NaN or infinity were left out"),
        ({"metric": "geographic"}, np.ones((9, 3)), "needs 2 columns"),
        ({"metric": "geographic"}, [[np.nan, 0], *X, [91, 0]], "Row 121 has latitude 91"),
        ({"metric": "canberra"}, sparse.eye(99, format="csr"), "sparse rows"),
        (GIVEN, -DISTANCES, "negative"),
        ({"metric": lambda a, b: -(a @ b)}, X, "negative"),
        (GIVEN, np.triu(DISTANCES), "asymmetric"),
        (GIVEN, np.where(np.eye(120, k=1), np.inf, DISTANCES), "asymmetric"),
        (GIVEN, sparse.csr_matrix(np.triu(DISTANCES)), "asymmetric"),
        (GIVEN, sparse.csr_matrix(DISTANCES + np.triu(DISTANCES)), "asymmetric"),
        (GIVEN, sparse.csr_matrix(DISTANCES * np.nan), "nan"),
        ({**GIVEN, "metric_params": {"max_distance": -1}}, sparse.csr_matrix(DISTANCES), "max_distance"),
        ({**GIVEN, "metric_params": {"max_distance": 1}}, sparse.csr_matrix((9, 9)), "9 connected components"),
    ],
)
def test_bad_input_changes_nothing(parameters, table, message):
    model = HDBSCAN().fit(X)
    before, usual = describe(model), model.get_params()
    with pytest.raises(ValueError, match=message):
        model.set_params(**parameters).fit(table)
    assert describe(model.set_params(**usual)) == before


def test_bad_calls():
    for call in (lambda m: m.predict(X), HDBSCAN.relabel, lambda m: m.dbscan_clustering(1), gridclust.plot.hierarchy):
        with pytest.raises(NotFittedError):
            call(HDBSCAN())
    assert not hasattr(HDBSCAN(), "outlier_scores_")
    model = HDBSCAN().fit(X)
    for call, message in [
        (lambda: model.predict(np.ones((2, 3))), "3 features"),
        (lambda: model.relabel(1), "min_cluster_size"),
        (lambda: model.dbscan_clustering(np.nan), "cut_distance"),
        (lambda: gridclust.plot.hierarchy(gridclust.DBSCAN().fit(X)), "gridclust.HDBSCAN"),
        (lambda: HDBSCAN(**GIVEN).fit(DISTANCES).predict(DISTANCES * np.nan), "nan"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


def test_tables_as_users_hold_them():
    whole = (X * 1000).round()
    expected, frame = HDBSCAN().fit_predict(whole), pd.DataFrame(whole, columns=["a", "b"])
    tables = [whole.tolist(), whole.astype(np.int16), whole.astype(">f4"), np.asfortranarray(whole), frame]
    for table in [*tables, whole.repeat(2, axis=1)[:, ::2], pl.from_pandas(frame)]:
        model = HDBSCAN().fit(table)
        assert_array_equal(model.labels_, expected)
        assert_array_equal(model.predict(table), expected)
    frame = frame.astype("Int64")
    frame.loc[3, "a"] = pd.NA
    assert HDBSCAN().fit_predict(frame)[3] == HDBSCAN().fit_predict(np.ma.masked_equal(whole, whole[3, 0]))[3] == -3


def test_the_model_shares_no_memory_with_its_user():
    rows = X.copy()
    model = HDBSCAN().fit(rows)
    rows[:], model.labels_[:] = 0, 7
    assert_array_equal(model.predict(X), HDBSCAN().fit_predict(X))


@pytest.mark.parametrize(
    ("metric", "name", "given"),
    [("minkowski", "w", [1.0, 2]), ("seuclidean", "V", [1.0, 2]), ("mahalanobis", "VI", np.eye(2))],
)
def test_the_model_keeps_the_metrics_arrays_as_they_were(metric, name, given):
    values = np.array(given)
    model = HDBSCAN(metric=metric, metric_params={name: values}).fit(X)
    before = describe(model)
    values *= 1e6
    assert describe(pickle.loads(pickle.dumps(model))) == before


def test_cross_validation_splits_given_distances_both_ways():
    assert_array_equal(cross_val_predict(HDBSCAN(**GIVEN), DISTANCES, cv=3), cross_val_predict(HDBSCAN(), X, cv=3))


@pytest.mark.parametrize(
    ("rows", "parameters", "message"),
    [
        (X * 1e-200, {}, "too small"),
        (sparse.csr_matrix(np.pad(X * 1e-200, [(0, 0), (0, 99)])), {}, "too small"),
        (X * 1e-5, {"metric": "minkowski", "metric_params": {"p": 200}}, "too small"),
        (X * 1e200, {}, "too large"),
    ],
)
def test_distances_beyond_float64_are_warned_of(rows, parameters, message):
    with pytest.warns(UserWarning, match=message) as caught:
        HDBSCAN(**parameters).fit(rows)
    assert caught[0].filename == __file__


CASES = {
    "first fit": (HDBSCAN, lambda model: model.fit(X)),
    "fit again": (lambda: HDBSCAN().fit(X[:50]), lambda model: model.fit(X)),
    "fit with centres": (lambda: HDBSCAN(store_centers="both").fit(X[:50]), lambda model: model.fit(X)),
    "fit by all pairs": (lambda: HDBSCAN(metric="canberra").fit(X[:20]), lambda model: model.fit(X[:30])),
    "fit of distances": (lambda: HDBSCAN(**GIVEN).fit(DISTANCES[:40, :40]), lambda model: model.fit(DISTANCES)),
    "first predict": (lambda: HDBSCAN().fit(X), lambda model: model.predict(X)),
    "outlier_scores_": (lambda: HDBSCAN().fit(X), lambda model: model.outlier_scores_),
}


def check_whole(cut_short, make, call):
    call(model := make())
    before, after = describe(make()), describe(model)
    with np.errstate(**np.geterr()):
        for trial in cut_short(make, call):
            allowed = [after] if trial.error is None else [before, after]
            assert faults.in_another_thread(describe, trial.subject) in allowed, trial.where


@pytest.mark.parametrize("case", CASES)
def test_ctrl_c_at_each_line(case):
    check_whole(partial(faults.at_each_line, step=7), *CASES[case])


def test_real_signals_in_a_fit_on_threads():
    rows = blobs(40_000, 2)
    check_whole(
        partial(faults.at_signals, n_trials=12), lambda: HDBSCAN(n_jobs=2).fit(X), lambda model: model.fit(rows)
    )


def check_allocations():
    """Not in the cases that call SciPy's cdist, which itself crashes when one of its small allocations fails."""
    step = 1 if "GRIDCLUST_SEEDS" in os.environ else 11
    for case in ("fit again", "fit of distances", "first predict", "outlier_scores_"):
        check_whole(partial(faults.at_each_allocation, step=step), *CASES[case])


def test_no_memory_at_each_allocation():
    faults.in_a_subprocess(check_allocations)


def test_threads_share_a_fitted_model():
    model = HDBSCAN().fit(X)
    assert faults.at_once(*[partial(describe, model)] * 4) == [describe(HDBSCAN().fit(X))] * 4


@pytest.mark.parametrize("metric", ["euclidean", "canberra", "correlation"])
def test_progress(metric, capsys):
    HDBSCAN(metric=metric).fit(blobs(100, 3))
    assert capsys.readouterr().err == ""
    HDBSCAN(metric=metric, verbose=True).fit(blobs(100, 3))
    shown = capsys.readouterr().err
    assert all(stage in shown for stage in ("spanning", "sorting", "done"))


PLACES = np.array([[48 + step * 1e-4, 11] for step in (0, 1, 2, 50, 52, 54, 999, np.nan)])
LINE = np.abs(PLACES[:7, :1] - PLACES[:7, 0])


def make_stored():
    return {
        "geographic": (HDBSCAN(3, metric="geographic", store_centers="medoid").fit(PLACES), PLACES),
        "precomputed": (HDBSCAN(3, **GIVEN).fit(LINE), LINE),
        "canberra": (HDBSCAN(3, metric="canberra").fit(PLACES), PLACES),
    }


def check_stored(stored):
    for model, table in stored.values():
        expected = [0, 0, 0, 1, 1, 1, -1, -3][: len(table)]
        assert model.labels_.tolist() == model.predict(table).tolist() == model.relabel().tolist() == expected
        assert model.predict(table[[4, 0]] + 1e-6).tolist() == [1, 0]
        assert model.relabel(4).max() == -1 and model.outlier_scores_[6] > 0.99
    assert_array_equal(stored["geographic"][0].medoids_, PLACES[[1, 4]])


def path_of(number):
    return Path(__file__).parents[1] / "pickles" / f"format-{number}" / "hdbscan.pickle"


@pytest.mark.parametrize("number", range(2, FORMAT + 1))
def test_pickles_of_every_release_open(number):
    check_stored(pickle.loads(path_of(number).read_bytes()))


def test_pickles_name_only_public_paths_and_load_from_any_memory(tmp_path):
    stored, buffers = make_stored(), []
    check_stored(stored)  # fills the caches
    assert not re.search(rb"gridclust[.\w]*\._", pickle.dumps(stored))
    joblib.dump(stored, tmp_path / "stored")
    check_stored(joblib.load(tmp_path / "stored", mmap_mode="r"))
    data = pickle.dumps(stored, protocol=5, buffer_callback=buffers.append)
    check_stored(pickle.loads(data, buffers=[memoryview(bytearray(b" " + part.raw()))[1:] for part in buffers]))


def test_summaries_outlines_and_plots_take_its_labels():
    places = X / 10 + [48, 11]
    places[[5, 6]] = [[np.nan, 11], [48, np.inf]]
    labels = HDBSCAN(metric="geographic").fit_predict(places)
    sizes = np.bincount(labels[labels >= 0])
    assert_array_equal(gridclust.summarize(places, labels, "geographic")["size"], sizes)
    assert len(gridclust.outlines(places, labels, "geographic")) == len(sizes)
    assert len(gridclust.to_geojson(places, labels)["features"]) == len(sizes)
    assert 47.9 < gridclust.plot.clusters(places, labels, "geographic").get_ylim()[0] < 48.1
    with pytest.raises(ValueError, match="NaN in row 5"):
        gridclust.summarize(places, labels.clip(0), "geographic")
    pyplot.close("all")


def test_the_plot_of_the_hierarchy():
    model = HDBSCAN(2, 1).fit([[0], [1], [3], [8], [10], [30], [31]])
    ax = gridclust.plot.hierarchy(model)
    corners = [path.vertices for path in ax.collections[0].get_paths()]
    shapes = sorted((np.ptp(x), y.min(), min(y.max(), 20)) for x, y in map(np.transpose, corners))
    assert_allclose(shapes, [(2, 1, 20), (2, 2, 5), (3, 1, 5), (5, 5, 20), (7, 20, 20)])
    assert sorted(text.get_text() for text in ax.texts) == ["0", "1", "2"]
    assert len(np.unique(ax.collections[0].get_facecolors(), axis=0)) == 4
    pyplot.close("all")


def test_the_plot_writes_long_distances_out():
    ax = gridclust.plot.hierarchy(HDBSCAN(2).fit(np.array([[0], [1], [5], [7], [30], [31]]) * 1e5))
    ax.figure.canvas.draw()
    assert {"500,000", "1,000,000", "2,000,000"} <= {text.get_text() for text in ax.get_yticklabels(which="both")}
    pyplot.close("all")


@pytest.mark.filterwarnings("ignore:The minimum spanning tree")
@pytest.mark.parametrize("rows", [np.zeros((9, 2)), X.round(1), [*X, [1e300, 0]], blobs(8000, 2)])
def test_the_plot_holds_every_shape(rows, monkeypatch):
    monkeypatch.setattr("gridclust.plot._hierarchy.MOST_DRAWN", 200)
    ax = gridclust.plot.hierarchy(HDBSCAN(2).fit(rows))
    ax.figure.canvas.draw()
    paths = ax.collections[0].get_paths()
    x, y = np.vstack([path.vertices for path in paths]).T
    assert 0 < x.min() < x.max() < ax.get_xlim()[1] and ax.get_ylim()[0] <= y.min() <= y.max() <= ax.get_ylim()[1]
    assert len(paths) <= 200 and ("largest" in ax.get_xlabel()) == (len(rows) == 8000)
    pyplot.close("all")


if __name__ == "__main__":
    # Under its old name, which NumPy 2 still reads, so that the oldest NumPy can run these tests too.
    path_of(FORMAT).write_bytes(pickle.dumps(make_stored(), protocol=3).replace(b"numpy._core", b"numpy.core"))
