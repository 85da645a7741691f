"""summarize, and what a missing extra says."""

import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.spatial.distance import cdist

from asv_benchmarks.benchmarks.workloads import blobs
from gridclust import (
    outlines,
    plot,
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


def test_a_cosine_radius_is_1_from_a_zero_row_or_a_zero_centre():
    X = [[3, 4], [0, 0], [1, 0], [-1, 0], [0, 0], [1e-200, 3e-200], [7, 7]]
    summary = summarize(X, [0, 0, 1, 1, 2, 4, -1], "cosine")
    assert summary[["radius", "medoid_row"]].tolist() == [(1, 0), (1, 2), (1, 4), (0, 5)]
    assert len(summarize(X, [-1] * 7, "cosine")) == 0


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("metric", "n_values"), [("hamming", 2), ("hamming", 4), ("jaccard", 2), ("dice", 3)])
def test_metrics_of_equal_values_measure_from_the_mode(metric, n_values):
    rng = np.random.default_rng(0)
    X, labels = rng.integers(0, n_values, (90, 12)), rng.choice([-1, 0, 2, 3, 7], 90)
    compared = X if metric == "hamming" else X > 0
    for row in summarize(X, labels, metric):
        own = np.flatnonzero(labels == row["label"])
        mode = [max(column, key=lambda value: (column.count(value), value)) for column in compared[own].T.tolist()]
        distances = cdist(compared[own], [mode], metric)
        assert (row["radius"], row["medoid_row"]) == (pytest.approx(distances.max()), own[distances.argmin()])
    assert len(summarize(X, np.full(90, -1), metric)) == 0
