"""summarize, k_distances, suggest_eps and the plots."""

import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib import pyplot
from scipy import sparse
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn import cluster, datasets
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.pairwise import haversine_distances

import oracle
from asv_benchmarks.benchmarks.workloads import blobs
from gridclust import (
    DBSCAN,
    k_distances,
    outlines,
    plot,
    suggest_eps,
    summarize,
    to_geodataframe,
    to_geojson,
)


@pytest.mark.parametrize(("dim", "metric"), [(1, "euclidean"), (2, "cityblock"), (3, "euclidean"), (5, "cosine")])
def test_summarize_matches_a_group_by(dim, metric):
    rng = np.random.default_rng(0)
    X, labels, ids = blobs(3000, dim), rng.choice([-1, 0, 3, 10**12], 3000), rng.integers(0, 900, 3000).astype(str)
    table = pd.DataFrame(summarize(X, labels, metric, ids))
    assert table["label"].tolist() == [0, 3, 10**12]
    for row in table.to_numpy():
        inside = X[labels == row[0]]
        distances = cdist(inside, [inside.mean(axis=0)], metric)
        figures = [len(inside), *inside.mean(axis=0), *inside.min(axis=0), *inside.max(axis=0), distances.max()]
        assert row[1:-1] == pytest.approx([*figures, len(set(ids[labels == row[0]]))])
        assert row[-1] == np.flatnonzero(labels == row[0])[distances.argmin()]


@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "canberra", "geographic"])
def test_the_medoid_is_the_first_of_the_nearest_rows(metric):
    X = pd.DataFrame({"lat": [3, 1, 5, 3, 3, 9], "lon": [3, 1, 5, 3, 3, 9]}, index=list("abcdef"))
    assert summarize(X, [-1, 4, 4, 4, 4, 0], metric)["medoid_row"].tolist() == [5, 3]


def test_the_medoid_across_the_antimeridian():
    assert summarize([[0, 178], [0, -179.5], [0, -178]], [0, 0, 0], "geographic")["medoid_row"].tolist() == [1]


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, lambda columns: pd.DataFrame(columns).to_records(False)])
def test_fields_take_the_names_of_the_columns(kind):
    (row,) = summarize(kind({"z": [1], "y": [10], "x": [50]}), [0])
    assert (row["center_x"], row["min_y"], row["max_z"]) == (50, 10, 1)
    (row,) = summarize(kind({"stop_lon": [10], "riders": [3], "stop_lat": [50]}), [0], "geographic")
    assert (row["center_stop_lat"], row["center_stop_lon"]) == pytest.approx((50, 10))


@pytest.mark.parametrize("columns", [[1, 0], ["a", "a"]])
def test_names_that_do_not_tell_columns_apart_are_not_used(columns):
    (row,) = summarize(pd.DataFrame([[1, 2]], columns=columns), [0])
    assert (row["center_x"], row["center_y"]) == (1, 2)


@pytest.mark.parametrize("labels", [pd.array([3, 3, -1]), pl.Series([3, 3, -1]), np.array([3, 3, -1], object)])
def test_labels_as_users_hold_them(labels):
    assert summarize(np.eye(3), labels)[["label", "size"]].tolist() == [(3, 2)]


def test_summarize_across_the_antimeridian():
    frame = pl.DataFrame({"lon": [179.9, -179.7, 5], "lat": [0.0, 0, 5]})
    (row,) = pl.DataFrame(summarize(frame, [0, 0, -1], "geographic")).to_dicts()
    assert row.pop("medoid_row") in (0, 1)
    expected = {"label": 0, "size": 2, "center_lon": -179.9, "min_lon": 179.9, "max_lon": -179.7, "radius": 22239.016}
    assert row == pytest.approx({**expected, "center_lat": 0, "min_lat": 0, "max_lat": 0})


def test_nothing_but_noise():
    assert len(summarize([[0, 0]], [-1])) == 0
    assert to_geojson([[0, 0]], [-1]) == {"type": "FeatureCollection", "features": []}


@pytest.mark.parametrize("function", [summarize, outlines, to_geojson, to_geodataframe, plot.clusters])
@pytest.mark.parametrize(
    ("X", "labels", "message"),
    [
        ([[0, 0]], [0, 1], "1 rows"),
        ([[0, 0]], [0.5], "whole"),
        ([[0, 0]], np.ma.array([0], mask=True), "missing"),
        ([[0, 0]], pd.array([None], "Int64"), "missing"),
        ([[0, 0]], np.array([2**63], np.uint64), "below"),
        ([[0, np.nan]], [0], "NaN"),
        ([[99, 0]], [0], "swapped"),
    ],
)
def test_bad_input(function, X, labels, message):
    with pytest.raises(ValueError, match=message):
        function(X, labels, metric="geographic")


@pytest.mark.parametrize(
    ("dim", "metric"),
    [(1, "euclidean"), (2, "euclidean"), (3, "cityblock"), (6, "chebyshev"), (30, "cosine"), (4, "seuclidean")],
)
@pytest.mark.parametrize("k", [1, 4, 70])
def test_k_distances(dim, metric, k):
    X = np.round(blobs(500, dim), 2)
    assert k_distances(X, k, metric) == pytest.approx(np.sort(squareform(pdist(X, metric)))[:, k - 1], abs=1e-12)


def test_k_distances_in_many_columns_with_an_offset():
    X = np.random.default_rng(0).random((300, 20)) + np.eye(20)[0] * 1.7e9
    distances = k_distances(X)
    assert distances == pytest.approx(np.sort(cdist(X, X))[:, 4])
    assert all(row in DBSCAN(distances[row]).fit(X).core_sample_indices_ for row in range(40))


def test_k_distances_beside_one_wide_column():
    rng = np.random.default_rng(0)
    X = rng.random((2000, 13))
    X[:, 0] = rng.choice(rng.uniform(0, 1e9, 40), 2000)
    np.testing.assert_allclose(k_distances(X), np.sort(cdist(X, X))[:, 4], rtol=1e-14)


@pytest.mark.parametrize("seed", oracle.seeds(6))
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "cosine"])
def test_k_distances_by_products_at_any_scale(metric, form, seed):
    rng = np.random.default_rng(seed)
    X = rng.choice([rng.random((300, 90)), np.ones((300, 90))]) * (rng.random((300, 90)) < 0.05)
    X[:, 0] = rng.choice(1 + rng.random(rng.choice([2, 30])) * rng.choice([1, 1e5, 1e9]), 300)
    k = int(rng.choice([1, 5, 40, 300]))
    rows = X / np.linalg.norm(X, axis=1, keepdims=True) / np.sqrt(2) if metric == "cosine" else X
    expected = np.sort(cdist(rows, rows, "euclidean" if metric == "euclidean" else "sqeuclidean"))[:, k - 1]
    np.testing.assert_allclose(k_distances(form(X), k, metric), expected, rtol=1e-9, atol=1e-24)


def test_the_suggested_eps_is_no_pairs_distance():
    X = datasets.load_breast_cancer().data
    eps = suggest_eps(X)
    assert np.abs(pdist(X) / eps - 1).min() > 1e-9
    np.testing.assert_array_equal(DBSCAN(eps).fit_predict(X), cluster.DBSCAN(eps).fit_predict(X))
    assert 2 < suggest_eps(np.arange(100)[:, None]) < 2.001


def test_a_row_is_core_from_its_k_distance_on():
    X = blobs(300, 2)
    for metric in ("euclidean", "geographic"):
        distances = k_distances(X, 5, metric)
        for row in range(60):
            assert row in DBSCAN(distances[row], metric=metric).fit(X).core_sample_indices_
    assert distances == pytest.approx(np.sort(haversine_distances(np.radians(X)))[:, 4] * oracle.EARTH_RADIUS)


@pytest.mark.parametrize("n", [2000, 60_000])
def test_the_suggested_eps_finds_plain_clusters(n):
    rng = np.random.default_rng(0)
    truth = rng.choice([-1, 0, 1, 2], n, p=[0.1, 0.3, 0.3, 0.3])
    X = np.where(truth[:, None] < 0, rng.uniform(-20, 40, (n, 2)), truth[:, None] * 10 + rng.random((n, 2)) * 3)
    X[0] = 1e6
    assert adjusted_rand_score(truth, DBSCAN(suggest_eps(X, 10), min_samples=10).fit_predict(X)) > 0.97


def test_eps_cannot_be_suggested():
    with pytest.raises(ValueError, match="only 3 rows"):
        suggest_eps(np.eye(3))
    with pytest.raises(ValueError, match="any eps"):
        suggest_eps(np.ones((9, 2)))


@pytest.fixture
def ax():
    figure, ax = pyplot.subplots()
    yield ax
    figure.canvas.draw()
    pyplot.close(figure)


def test_the_k_distance_plot_shows_the_suggestion(ax):
    X = blobs(900, 2)
    plot.k_distance(X, 5, ax=ax)
    assert ax.lines[0].get_ydata() == pytest.approx(np.sort(k_distances(X, 5)))
    assert ax.lines[1].get_ydata()[0] == suggest_eps(X, 5)


@pytest.mark.parametrize(
    ("module", "function", "extra"),
    [
        ("shapely", to_geojson, "geo"),
        ("shapely", outlines, "geo"),
        ("geopandas", to_geodataframe, "geo"),
        ("matplotlib.pyplot", plot.clusters, "plot"),
    ],
)
def test_a_missing_extra_says_how_to_install_it(module, function, extra, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match=rf"pip install .gridclust\[{extra}\]"):
        function([[0, 0]], [0])
