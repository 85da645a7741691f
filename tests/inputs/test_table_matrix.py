"""Every public call, by every kind of table and column, with and without gaps. Plain arrays are the oracle."""

import datetime as dt
from functools import cache
from itertools import product

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
import shapely
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import gridclust
from gridclust import DBSCAN, ClusterStream, TemplateDBSCAN, distributed, plot
from table_kinds import COLUMNS, GEOMETRY, TABLES, make_table

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

EPS, GAP = 100, 4  # the row of the gap is in the first cluster
LABELS = [0] * 6 + [1] * 5 + [-1]
METRES = np.random.default_rng(0).uniform(0, 40, (12, 2)) + np.array([[0, 0]] * 6 + [[900, 300]] * 5 + [[0, 2000]])
PLACES = {"euclidean": METRES, "geographic": METRES / [111_195, 38_700] + [69.65, 18.95]}
NAMES = {"euclidean": ["x", "y"], "geographic": ["lat", "lon"]}


def with_gap(values):
    return [None if row == GAP else value for row, value in enumerate(values)]


def columns_of(metric, has_gap=False):
    first, second = PLACES[metric].T.tolist()
    return dict(zip(NAMES[metric], [first, with_gap(second) if has_gap else second], strict=True))


def numbers(table):
    return pd.DataFrame(table).select_dtypes("number").to_numpy(float)


def axes():
    return Figure().subplots()


def stream_of(metric, window=None):
    return ClusterStream(EPS, 3, window, metric=metric)


def played(X, metric, call):
    stream = stream_of(metric, 60)
    events = list(call(stream, X))
    return [*[event.size for event in events], stream.skipped["invalid"], *numbers(stream.snapshot()).ravel()]


def stream_predict(X, metric):
    stream = stream_of(metric)
    stream.update(PLACES[metric])
    return stream.predict(X)


def geojson_bounds(X, metric):
    features = gridclust.to_geojson(X, LABELS)["features"]
    return [shapely.geometry.shape(feature["geometry"]).bounds for feature in features]


def estimator_calls(estimator):
    """`clean` is the same kind of table, without a gap."""

    def model(metric):
        return estimator(EPS, min_samples=3, metric=metric)

    name = estimator.__name__
    return {
        f"{name}.fit": lambda X, metric, clean: model(metric).fit(X).labels_,
        f"{name}.fit_predict": lambda X, metric, clean: model(metric).fit_predict(X),
        f"{name}.partial_fit": lambda X, metric, clean: model(metric).fit(clean).partial_fit(X).labels_,
        f"{name}.predict": lambda X, metric, clean: model(metric).fit(clean).predict(X),
    }


BATCH_CALLS = {
    **estimator_calls(DBSCAN),
    **estimator_calls(TemplateDBSCAN),
    "dbscan": lambda X, metric, _: gridclust.dbscan(X, EPS, min_samples=3, metric=metric)[1],
    "distributed.DBSCAN": lambda X, metric, _: (
        distributed.DBSCAN(EPS, min_samples=3, metric=metric).fit_predict(X).compute()
    ),
    "ClusterStream.predict": lambda X, metric, _: stream_predict(X, metric),
    "summarize": lambda X, metric, _: numbers(gridclust.summarize(X, LABELS, metric)),
    "to_geojson": lambda X, metric, _: geojson_bounds(X, metric),
    "outlines": lambda X, metric, _: shapely.bounds(gridclust.outlines(X, LABELS, metric)),
    "to_geodataframe": lambda X, metric, _: numbers(gridclust.to_geodataframe(X, LABELS, metric)),
    "k_distances": lambda X, metric, _: gridclust.k_distances(X, 3, metric),
    "suggest_eps": lambda X, metric, _: gridclust.suggest_eps(X, 3, metric),
    "eps_profile": lambda X, metric, _: numbers(gridclust.eps_profile(X, 3, metric)),
    "plot.clusters": lambda X, metric, _: plot.clusters(X, LABELS, metric, axes()).collections[0].get_offsets(),
    "plot.k_distance": lambda X, metric, _: plot.k_distance(X, 3, metric, axes()).lines[0].get_ydata(),
}
STREAM_CALLS = {
    "update": lambda stream, X: stream.update(X, time=0),
    "replay": lambda stream, X: stream.replay(X, time=range(12), step=20),
}


def each(name, values):
    return pytest.mark.parametrize(name, list(values))


@cache
def result_of_arrays(call, metric):
    return BATCH_CALLS[call](PLACES[metric], metric, PLACES[metric])


@each("kind", TABLES)
@each("call, metric", [pair for pair in product(BATCH_CALLS, PLACES) if pair != ("to_geojson", "euclidean")])
def test_batch_calls(call, kind, metric):
    clean, holed = (make_table(kind, columns_of(metric, has_gap)) for has_gap in (False, True))
    assert_allclose(BATCH_CALLS[call](clean, metric, clean), result_of_arrays(call, metric), rtol=1e-8)
    with pytest.raises(ValueError, match=f"NaN in row {GAP}"):
        BATCH_CALLS[call](holed, metric, clean)


@each("metric", PLACES)
@each("kind", TABLES)
def test_labels(kind, metric):
    X = make_table(kind, columns_of(metric))
    assert DBSCAN(EPS, min_samples=3, metric=metric).fit_predict(X).tolist() == LABELS


@each("metric", PLACES)
@each("kind", GEOMETRY)
def test_outlines_come_back_in_the_crs_of_the_points(kind, metric):
    points = make_table(kind, columns_of(metric)).geometry
    found = gridclust.to_geodataframe(points, LABELS, metric)
    assert found.crs == points.crs
    assert [shapely.covers(outline, points.to_numpy()).tolist() for outline in found.geometry] == [
        [label == cluster for label in LABELS] for cluster in (0, 1)
    ]


@each("has_gap", [False, True])
@each("metric", PLACES)
@each("kind", TABLES)
@each("call", STREAM_CALLS)
def test_stream_calls(call, kind, metric, has_gap):
    columns = columns_of(metric, has_gap)
    found = played(make_table(kind, columns), metric, STREAM_CALLS[call])
    assert found[:3] == [6 - has_gap, 5, has_gap]
    assert_allclose(found, played(make_table("array", columns), metric, STREAM_CALLS[call]), rtol=1e-8)


@each("metric", PLACES)
@each("kind", ["pandas", "pandas nullable", "pandas objects", "pandas on Arrow"])
def test_dask_frames(kind, metric):
    model = distributed.DBSCAN(EPS, min_samples=3, metric=metric)
    clean, holed = (
        dd.from_pandas(make_table(kind, columns_of(metric, has_gap)).reset_index(drop=True), npartitions=2)
        for has_gap in (False, True)
    )
    assert model.label(clean)["cluster"].compute().tolist() == LABELS
    assert DBSCAN(EPS, min_samples=3, metric=metric).fit_predict(clean).tolist() == LABELS
    with pytest.raises(ValueError, match=f"partition 0: .*NaN in row {GAP}"):
        model.label(holed)


@each("call", BATCH_CALLS)
def test_batch_calls_refuse_a_lazy_frame(call):
    eager = pl.DataFrame(columns_of("geographic"))
    with pytest.raises(ValueError, match=r"\.collect\(\)"):
        BATCH_CALLS[call](eager.lazy(), "geographic", eager)


@each("call", STREAM_CALLS)
def test_stream_calls_refuse_a_lazy_frame(call):
    with pytest.raises(ValueError, match=r"\.collect\(\)"):
        played(pl.LazyFrame(columns_of("geographic")), "geographic", STREAM_CALLS[call])


# The other arguments, one value a row

START = dt.datetime(2024, 5, 1, 12)
IDS = {"large integers": [2**62 + row for row in range(12)], "text": [f"0{row}" for row in range(12)]}
TIMES = {
    "integers": list(range(12)),
    "floats": [row / 4 for row in range(12)],
    "dates": [START + dt.timedelta(seconds=row) for row in range(12)],
}
ZONED = [time.replace(tzinfo=dt.timezone(dt.timedelta(hours=2))) for time in TIMES["dates"]]


def kept(values, has_gap):
    return [value for row, value in enumerate(values) if not (has_gap and row == GAP)]


def column_of(kind, values, has_gap):
    return COLUMNS[kind](with_gap(values) if has_gap else values)


@each("has_gap", [False, True])
@each("values", IDS)
@each("kind", COLUMNS)
def test_ids(kind, values, has_gap):
    ids, stream = column_of(kind, IDS[values], has_gap), stream_of("euclidean")
    stream.update(METRES, ids)
    assert stream.snapshot()["id"].tolist() == kept(IDS[values], has_gap)
    assert stream.skipped["invalid"] == has_gap
    assert gridclust.summarize(METRES, LABELS, ids=ids)["objects"].tolist() == [6 - has_gap, 5]
    stream.update(METRES, IDS[values])
    assert (stream.labels(ids) >= 0).tolist() == [row < 11 and not (has_gap and row == GAP) for row in range(12)]
    stream.remove(ids)
    assert len(stream) == has_gap


@each("has_gap", [False, True])
@each("values", TIMES)
@each("kind", COLUMNS)
def test_times(kind, values, has_gap):
    stream = stream_of("euclidean", 60)
    stream.update(METRES, time=column_of(kind, TIMES[values], has_gap))
    assert stream.snapshot()["time"].tolist() == kept(TIMES[values], has_gap)
    assert stream.skipped["invalid"] == has_gap


@each("has_gap", [False, True])
@each("kind", [kind for kind in COLUMNS if kind != "masked array"])  # NumPy has no zones
def test_times_with_a_zone(kind, has_gap):
    stream, expected = stream_of("euclidean", 60), stream_of("euclidean", 60)
    events = stream.update(METRES, range(12), column_of(kind, ZONED, has_gap))
    assert events == expected.update(kept(METRES, has_gap), kept(range(12), has_gap), kept(ZONED, has_gap))
    assert events[0].time.utcoffset() == dt.timedelta(0) and events[0].time in ZONED


@each("has_gap", [False, True])
@each("kind", COLUMNS)
def test_active(kind, has_gap):
    stream = stream_of("euclidean")
    stream.update(METRES, range(12))
    stream.update(METRES, range(12), active=column_of(kind, [row not in (0, GAP) for row in range(12)], has_gap))
    assert sorted(stream.snapshot()["id"]) == [row for row in range(1, 12) if has_gap or row != GAP]
    assert stream.skipped["invalid"] == has_gap


@each("kind", COLUMNS)
def test_weights(kind):
    weights, model = [1] * 11 + [3], DBSCAN(EPS, min_samples=3)
    assert model.fit_predict(METRES, sample_weight=column_of(kind, weights, False)).tolist() == [*LABELS[:-1], 2]
    for call in (model.fit, model.partial_fit):
        with pytest.raises(ValueError, match=f"sample_weight contains NaN in row {GAP}"):
            call(METRES, sample_weight=column_of(kind, weights, True))
    assert len(model.labels_) == 12


@each("kind", COLUMNS)
def test_given_labels(kind):
    assert gridclust.summarize(METRES, column_of(kind, LABELS, False))["size"].tolist() == [6, 5]
    with pytest.raises(ValueError, match="labels"):
        gridclust.summarize(METRES, column_of(kind, LABELS, True))
