"""summarize, to_geojson, k_distances, suggest_eps and the plots."""

import json
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
import shapely
from matplotlib import pyplot
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.pairwise import haversine_distances

import oracle
from asv_benchmarks.benchmarks.workloads import blobs
from gridclust import DBSCAN, k_distances, plot, suggest_eps, summarize, to_geojson


@pytest.mark.parametrize(("dim", "metric"), [(1, "euclidean"), (2, "cityblock"), (3, "euclidean"), (5, "cosine")])
def test_summarize_matches_a_group_by(dim, metric):
    rng = np.random.default_rng(0)
    X, labels, ids = blobs(3000, dim), rng.choice([-1, 0, 3, 10**12], 3000), rng.integers(0, 900, 3000).astype(str)
    table = pd.DataFrame(summarize(X, labels, metric, ids))
    assert table["label"].tolist() == [0, 3, 10**12]
    for row in table.to_numpy():
        inside = X[labels == row[0]]
        radius = cdist(inside, [inside.mean(axis=0)], metric).max()
        figures = [len(inside), *inside.mean(axis=0), *inside.min(axis=0), *inside.max(axis=0), radius]
        assert row[1:] == pytest.approx([*figures, len(set(ids[labels == row[0]]))])


def test_summarize_across_the_antimeridian():
    frame = pl.DataFrame({"lon": [179.9, -179.7, 5], "lat": [0.0, 0, 5]})
    (row,) = pl.DataFrame(summarize(frame, [0, 0, -1], "geographic")).to_dicts()
    expected = {"label": 0, "size": 2, "center_lon": -179.9, "min_lon": 179.9, "max_lon": -179.7, "radius": 22239.016}
    assert row == pytest.approx({**expected, "center_lat": 0, "min_lat": 0, "max_lat": 0})


def test_nothing_but_noise():
    assert len(summarize([[0, 0]], [-1])) == 0
    assert to_geojson([[0, 0]], [-1]) == {"type": "FeatureCollection", "features": []}


@pytest.mark.parametrize("function", [summarize, to_geojson, plot.clusters])
@pytest.mark.parametrize(
    ("X", "labels", "message"),
    [
        ([[0, 0]], [0, 1], "1 rows"),
        ([[0, 0]], [0.5], "whole"),
        ([[0, np.nan]], [0], "NaN"),
        ([[99, 0]], [0], "swapped"),
    ],
)
def test_bad_input(function, X, labels, message):
    with pytest.raises(ValueError, match=message):
        function(X, labels, metric="geographic")


def shapes():
    rng, angles = np.random.default_rng(0), np.linspace(0, 5, 4000)
    return {
        "spot": np.full((300, 2), 10.0),
        "single": np.array([[10.0, 180]]),
        "line": np.column_stack([np.linspace(0, 1, 300), np.linspace(5, 6, 300)]),
        "sliver": np.random.default_rng(155).normal(size=(400, 1)) * 0.01 - [0, 74],
        "few": rng.random((7, 2)),
        "some": rng.random((100, 2)),
        "arc": np.column_stack([np.sin(angles), np.cos(angles)]) + rng.normal(0, 0.02, (4000, 2)),
        "antimeridian": rng.normal([-17, 180], 0.2, (900, 2)),
        "pole": np.column_stack([rng.uniform(89, 90, 500), rng.uniform(-180, 180, 500)]),
        "belt": np.column_stack([rng.uniform(-1, 1, 900), rng.uniform(-180, 180, 900)]),
    }


def test_outlines_are_valid_and_cover_their_points():
    X, labels = (
        np.vstack(list(shapes().values())),
        np.repeat(range(len(shapes())), [len(points) for points in shapes().values()]),
    )
    X[:, 1] -= 360 * (X[:, 1] > 180)
    features = json.loads(json.dumps(to_geojson(X, labels, ids=labels.astype(str)), allow_nan=False))["features"]
    outlines = dict(zip(shapes(), [shapely.geometry.shape(feature["geometry"]) for feature in features], strict=True))
    for label, outline in enumerate(outlines.values()):
        assert outline.is_valid and outline.area > 0 and shapely.box(-180, -90, 180, 90).covers(outline)
        assert all(part.exterior.is_ccw for part in shapely.get_parts(outline))
        assert shapely.dwithin(outline, shapely.points(X[labels == label, ::-1]), 1e-12).all()
        assert features[label]["properties"]["size"] == (labels == label).sum()
    assert outlines["antimeridian"].geom_type == "MultiPolygon" and outlines["antimeridian"].area < 3
    assert not outlines["arc"].covers(shapely.Point(0, 0))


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


@pytest.mark.parametrize("n", [1000, 100_000])
def test_a_map_keeps_its_proportions_and_greys_the_noise(n, ax):
    X = np.random.default_rng(0).uniform([59.5, 179], [60.5, 181], (n, 2))
    labels = np.where(X[:, 1] > 180, 4, -1)
    X[:, 1] -= 360 * (X[:, 1] > 180)
    X[0] = 0
    assert plot.clusters(X, labels, "geographic", ax) is ax
    assert ax.get_aspect() == pytest.approx(2, rel=0.01)
    assert np.ptp(ax.get_xlim()) < 2.3
    assert ax.texts[0].get_text() == "1 far points not shown"
    drawn = ax.images[0].get_array().reshape(-1, 4) if ax.images else ax.collections[0].get_facecolor()
    colours = {tuple(colour) for colour in np.unique(drawn[drawn[:, 3] > 0], axis=0).tolist()}
    assert len(colours) == 2 and plot.GREY in colours


def test_the_k_distance_plot_shows_the_suggestion(ax):
    X = blobs(900, 2)
    plot.k_distance(X, 5, ax=ax)
    assert ax.lines[0].get_ydata() == pytest.approx(np.sort(k_distances(X, 5)))
    assert ax.lines[1].get_ydata()[0] == suggest_eps(X, 5)


@pytest.mark.parametrize(
    ("module", "function", "extra"), [("shapely", to_geojson, "geo"), ("matplotlib.pyplot", plot.clusters, "plot")]
)
def test_a_missing_extra_says_how_to_install_it(module, function, extra, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match=rf"pip install .gridclust\[{extra}\]"):
        function([[0, 0]], [0])
