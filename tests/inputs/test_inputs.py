"""The reader: names, geometry, gaps and queries."""

import datetime as dt
import pickle
import sqlite3
import subprocess
import sys
import warnings
from collections import deque
from contextlib import closing

import duckdb
import geopandas as gpd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import shapely
from numpy.testing import assert_array_equal
from sklearn import cluster

from gridclust import DBSCAN, ClusterStream, TemplateDBSCAN, summarize
from gridclust._geometry.metrics import geometry_of
from gridclust._inputs.ids import read_ids
from gridclust._inputs.names import match_columns, split_words

LAT, LON = [69.65, 69.65], [18.95, 18.952]  # 77 m apart; swapped, 222 m
POINTS = gpd.GeoSeries(gpd.points_from_xy(LON, LAT), crs=4326)


def labels_of(X, metric="geographic", eps=100, **keywords):
    return DBSCAN(eps, min_samples=2, metric=metric).fit_predict(X, **keywords).tolist()


# Names


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("stop_lat", ["stop", "lat"]),
        ("location-long", ["location", "long"]),
        ("decimalLatitude", ["decimal", "latitude"]),
        ("GPSLongitude", ["gps", "longitude"]),
        ("LAT2deg (°N)", ["lat", "deg", "n"]),
        ("Latência", ["latência"]),
    ],
)
def test_words(name, words):
    assert split_words(name) == words


@pytest.mark.parametrize(
    "columns",
    [
        {"decimalLongitude": LON, "decimalLatitude": LAT},
        {"stop_name": ["a", "b"], "stop_lat": LAT, "stop_lon": LON},
        {"GPSLongitude": LON, "GPSLatitude": LAT, "latency": 1, "along": 2},
        {" LoN ": LON, "lat": LAT, "route_long_name": "a"},
        {"lng": LON, "lat": LAT, "lat_lon": "a", "lat_error": 1, 7: 0},
        {("lon", "mean"): LON, ("lat", "mean"): LAT},
        {0: LAT, 1: LON},
    ],
    ids=lambda columns: str(list(columns)),
)
def test_names_that_tell(columns):
    assert labels_of(pd.DataFrame(columns)) == [0, 0]


@pytest.mark.parametrize("names", [("x", "y"), ("Laenge", "Breite"), ("x", "lat"), ("lat_lon", "z"), ("x", 1)])
def test_names_that_do_not_tell(names):
    with pytest.raises(ValueError, match=f"do not tell .*: {names[0]!r}, {names[1]!r}. Rename"):
        labels_of(pd.DataFrame(dict(zip(names, [LON, LAT], strict=True))))


@pytest.mark.parametrize("first", ["pickup_", ""])
def test_two_pairs(first):
    names = [f"{first}lat", f"{first}lon", "dropoff_lat", "dropoff_lon"]
    with pytest.raises(ValueError, match="Several columns") as caught:
        labels_of(pl.DataFrame(dict(zip(names, [LAT, LON, LAT, LON], strict=True))))
    assert all(repr(name) in str(caught.value) for name in names)


@pytest.mark.parametrize("stray", ["lat", "long"])
def test_a_plain_name_is_not_paired_with_half_of_another_pair(stray):
    with pytest.raises(ValueError, match="Several columns"):
        labels_of(pd.DataFrame({stray: [0, 1], "pickup_lat": LAT, "pickup_lon": LON}))


def test_haversine_goes_by_position_unless_names_say_otherwise():
    lat, lon, eps = np.radians(LAT), np.radians(LON), 100 / 6_371_008.8
    assert labels_of(pd.DataFrame({"a": lat, "b": lon}), "haversine", eps) == [0, 0]
    assert labels_of(pd.DataFrame({"lon": lon, "lat": lat}), "haversine", eps) == [0, 0]
    assert labels_of(POINTS, "haversine", eps) == [0, 0]
    with pytest.raises(ValueError, match="do not tell"):
        labels_of(pd.DataFrame({"x": lon, "lat": lat}), "haversine", eps)


def test_repeated_names():
    assert labels_of(
        pd.DataFrame([[0, 0, *pair] for pair in zip(LAT, LON, strict=True)], columns=["a", "a", "lat", "lon"])
    ) == [0, 0]
    for X in (pd.DataFrame([[1, 2]], columns=["a", "a"], dtype="Int64"), pa.table([[1], [2]], names=["a", "a"])):
        assert geometry_of("euclidean").read(X).tolist() == [[1, 2]]


def test_matching_columns():
    assert match_columns(["Y", "x "], ["x", "y"]) == match_columns(["A", "a"], ["a", "A"]) == [1, 0]
    assert match_columns(["x", "z"], ["x", "y"]) is match_columns(["x", "X"], ["x", "y"]) is None
    assert match_columns(["x"], ["x", "y"]) is None


def test_point_cloud_records():
    cloud = np.random.default_rng(0).random((300, 3), np.float32)
    records = np.rec.fromarrays(cloud.T, names="x,y,z")
    model, plain = (DBSCAN(0.12, min_samples=4).fit(X) for X in (records, cloud))
    assert plain.labels_.max() > 1
    assert_array_equal(model.labels_, plain.labels_)
    assert_array_equal(model.components_, plain.components_, strict=True)
    assert model.feature_names_in_.tolist() == ["x", "y", "z"]
    with pytest.raises(ValueError, match="same order"):
        model.predict(records[["z", "y", "x"]])


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("dtypes", [("f4", "f4"), ("f4", "f8"), ("i4", "i8"), ("i8", "f4"), ("?", "?"), ("?", "f8")])
def test_frames_keep_the_dtype_that_scikit_learn_keeps(make, dtypes):
    X = make({name: np.ones(5, dtype) for name, dtype in zip("ab", dtypes, strict=True)})
    assert DBSCAN().fit(X).components_.dtype == cluster.DBSCAN().fit(X).components_.dtype


def test_sparse_frames():
    values = np.eye(3)[[0, 0, 1]]
    assert labels_of(pd.DataFrame(values).astype(pd.SparseDtype(float, 0)), "euclidean", 0.5) == [0, 0, -1]
    with pytest.raises(ValueError, match="NaN in row 1"):
        labels_of(pd.DataFrame([[1], [np.nan]]).astype(pd.SparseDtype(float)), "euclidean")


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("values", [["a", "b"], [dt.datetime(2024, 5, 1)] * 2])
def test_a_column_that_is_no_number_is_named(make, values):
    with pytest.raises(ValueError, match=r"Column 'odd' .*numbers"):
        labels_of(make({"x": LON, "odd": values}), "euclidean")


def sqlite_rows(frame):
    with closing(sqlite3.connect(":memory:")) as database:
        frame.to_sql("places", database, index=False)
        database.row_factory = sqlite3.Row
        return database.execute("select * from places").fetchall()


@pytest.mark.parametrize(
    "hold",
    [
        sqlite_rows,
        lambda frame: [row for _, row in frame.iterrows()],
        lambda frame: deque(frame.itertuples(index=False)),
        lambda frame: pl.from_pandas(frame).to_struct(),
    ],
)
def test_rows_with_names_are_never_taken_by_position(hold):
    frame = pd.DataFrame({"lon": LON, "lat": LAT})
    assert labels_of(hold(frame)) == [0, 0]
    assert len(ClusterStream(100, 2, 30, metric="geographic").update(hold(frame), [1, 2], 0)) == 1
    with pytest.raises(ValueError, match="do not tell"):
        labels_of(hold(frame.set_axis(["x", "y"], axis=1)))


def test_series_without_text_names_are_plain_rows():
    assert labels_of([pd.Series([LAT[0], LON[0]], [0, 1]), pd.Series([LAT[1], LON[1]], [3, 2])]) == [0, 0]


def test_uneven_tables():
    with pytest.raises(ValueError, match="'lon' has 1 values, but 'lat' has 2"):
        labels_of({"lat": LAT, "lon": [1]})
    with pytest.raises(ValueError, match="row 1 does not"):
        labels_of([{"lat": 1, "lon": 2}, [1, 2]])
    with pytest.raises(ValueError, match="no columns"):
        labels_of(pd.DataFrame(index=[0, 1]), "euclidean")


def test_one_report_may_name_its_values():
    frame = pd.DataFrame({"lon": LON[:1], "lat": LAT[:1]})
    reports = [frame.to_dict("records")[0], next(frame.itertuples()), frame.to_records()[0], (LAT[0], LON[0])]
    stream = ClusterStream(1, 2, metric="geographic")
    for report in reports:
        stream.update(report)
    assert stream.snapshot()[["lat", "lon"]].tolist() == [(LAT[0], LON[0])] * 4


# Geometry


@pytest.mark.parametrize("crs", [4326, 32634, 3857, 4258, "OGC:CRS84", 4807, 3035])  # 4807 is in grads from Paris
def test_geometry_in_any_crs(crs):
    frame = gpd.GeoDataFrame({"lat": [0, 50], "lon": 0}, geometry=POINTS.to_crs(crs))
    assert labels_of(frame) == labels_of(frame.geometry.array) == [0, 0]
    assert labels_of(frame, eps=70) == [-1, -1]
    table = geometry_of("geographic").read_table(frame)
    assert table.values == pytest.approx(np.column_stack([LAT, LON]), abs=1e-6)
    assert table.crs == frame.crs


@pytest.mark.parametrize(
    ("X", "metric", "message"),
    [
        (POINTS, "euclidean", 'metric="geographic"'),
        (POINTS.to_frame(), "manhattan", 'metric="geographic"'),
        (gpd.GeoSeries(list(POINTS)), "geographic", r"set_crs\(4326\)"),
        (gpd.GeoSeries(list(POINTS), crs='LOCAL_CS["site",UNIT["metre",1]]'), "geographic", "no place on Earth"),
        (gpd.GeoSeries([POINTS[0], shapely.box(0, 0, 1, 1)], crs=4326), "geographic", "Row 1 holds a Polygon"),
        (gpd.GeoSeries([POINTS[0], shapely.Point()], crs=4326), "geographic", "NaN in row 1"),
        (gpd.GeoSeries([shapely.Point(0, 0, 1), shapely.Point(0, 0)]), "euclidean", "row 1 has none"),
    ],
)
def test_geometry_that_does_not_suit(X, metric, message):
    with pytest.raises(ValueError, match=message):
        labels_of(X, metric)


def objects(rows):
    return np.fromiter(rows, object)


@pytest.mark.parametrize(
    "hold", [list, tuple, deque, objects, pd.Series, lambda rows: pl.Series(rows, dtype=pl.Object)]
)
def test_shapely_points_without_geopandas(hold):
    points = list(shapely.points([[0, 0], [0, 1], [9, 9]]))
    model = DBSCAN(1, min_samples=2).fit(hold(points))
    assert model.labels_.tolist() == model.predict(hold(points)).tolist() == [0, 0, -1]
    stream = ClusterStream(1, 2)
    stream.update(hold([*points, None]))
    stream.update(points[2])
    assert (stream.snapshot()["label"].tolist(), stream.skipped["invalid"]) == ([0, 0, 1, 1], 1)
    with pytest.raises(ValueError, match="NaN in row 0"):
        labels_of(hold([None, *points]), "euclidean")
    with pytest.raises(ValueError, match=r"no CRS.*get_coordinates\(X\)\[:, ::-1\]"):
        labels_of(hold(POINTS.tolist()))
    assert labels_of(shapely.get_coordinates(hold(POINTS.tolist()))[:, ::-1]) == [0, 0]


def test_lists_that_are_not_all_points():
    with pytest.raises(ValueError, match="row 1 is a tuple"):
        labels_of([shapely.Point(0, 0), (0, 1)], "euclidean")
    with pytest.raises(ValueError, match=r"Row 1 holds a Polygon.*shapely\.centroid"):
        labels_of([shapely.Point(0, 0), shapely.box(0, 0, 1, 1)], "euclidean")


@pytest.mark.parametrize("hold", [objects, pd.Series, pl.Series, pa.array, lambda rows: pa.chunked_array([rows])])
def test_one_column_of_whole_rows(hold):
    records = [{"lon": lon, "lat": lat} for lat, lon in zip(LAT, LON, strict=True)]
    for rows in (records, [[record["lat"], record["lon"]] for record in records]):
        assert labels_of(hold(rows)) == [0, 0]
        assert [event.size for event in ClusterStream(100, 2, metric="geographic").update(hold(rows))] == [2]
    with pytest.raises(ValueError, match="NaN in row 2"):
        labels_of(hold([*records, None]))


def test_named_columns_serve_where_the_geometry_cannot():
    for geometry in ([shapely.box(0, 0, 1, 1)] * 2, [shapely.Point(0, 0), shapely.Point(9, 9)]):
        assert labels_of(gpd.GeoDataFrame({"lon": LON, "lat": LAT}, geometry=geometry)) == [0, 0]


def test_heights_count_only_on_the_plane():
    points = gpd.GeoSeries(gpd.points_from_xy(LON, LAT, [0, 500]), crs=4326)
    assert labels_of(points) == labels_of(points.to_crs(32634)) == [0, 0]
    assert labels_of(points.to_crs(32634), "euclidean") == [-1, -1]


@pytest.mark.parametrize("estimator", [DBSCAN, TemplateDBSCAN])
def test_a_planar_model_keeps_to_its_crs(estimator):
    model = pickle.loads(pickle.dumps(estimator(200, min_samples=1).fit(POINTS.to_crs(32634))))
    assert model.predict(POINTS.to_crs(32634)).tolist() == [0, 0]
    with pytest.raises(ValueError, match="another CRS"):
        model.predict(POINTS.to_crs(32633))
    assert model.fit(POINTS.to_crs(32633)).predict(POINTS.to_crs(32633)).tolist() == [0, 0]


def test_geopandas_is_not_imported_for_other_tables():
    code = (
        "import sys, pandas, gridclust\n"
        "gridclust.DBSCAN(metric='geographic').fit(pandas.DataFrame({'lat': [1], 'lon': [2]}))\n"
        "assert not {'geopandas', 'shapely', 'pyproj', 'polars', 'duckdb'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


# Gaps and impossible values


@pytest.mark.parametrize(("code", "count"), [((91, 181), 1), ((91, 181), 140), ((99, 0), 1), ((9999, 9999), 1)])
def test_codes_for_no_position_are_not_blamed_on_the_columns(code, count):
    X = np.tile([40.0, -74.0], (150, 1))
    X[7 : 7 + count] = code
    with pytest.raises(ValueError, match=rf"Row 7 .* no position. Drop such rows \({count} of 150\)"):
        labels_of(X)


def test_a_stream_says_why_most_latitudes_are_impossible():
    stream = ClusterStream(metric="geographic")
    with pytest.raises(ValueError, match=r"Row 0 .* swapped"):
        stream.update([[-97, 30]] * 99 + [[np.nan, 30]])
    with pytest.raises(ValueError, match=r"Row 0 .* no position"):
        stream.update([[91, 181]] * 100)


def test_masks_in_a_batch():
    with pytest.raises(ValueError, match=r"sample_weight .* row 1.* masked"):
        labels_of(POINTS, sample_weight=np.ma.array([1, 1], mask=[0, 1]))
    records = np.ma.array(np.rec.fromarrays([LAT, LON], names="lat,lon"))
    assert labels_of(records) == [0, 0]
    records[1] = np.ma.masked
    with pytest.raises(ValueError, match=r"X .* row 1.* masked"):
        labels_of(records)


def test_a_float32_parameter_is_silent():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert labels_of([[0], [0.2]], "euclidean", np.float32(0.3)) == [0, 0]
        ClusterStream(np.float32(0.3), 2, np.float32(5), grace=np.float16(1)).update([0, 0], time=np.float32(1))


def test_nullable_mask():
    stream = ClusterStream(1, 2)
    stream.update(np.zeros((5, 2)), range(5))
    stream.update(np.zeros((5, 2)), range(5), active=pd.Series([False, True, True, True, pd.NA], dtype="boolean"))
    assert sorted(stream.snapshot()["id"]) == [1, 2, 3, 4] and stream.skipped["invalid"] == 1


def test_masked_times():
    stream = ClusterStream(1, 2, 30)
    stream.update(np.zeros((5, 2)), range(5), np.ma.masked_greater([7, 7, 7, 9.97e36, 9.97e36], 1e30))
    stream.update([0, 0], 5, np.ma.masked)
    assert (len(stream), stream.clock, stream.skipped["invalid"]) == (3, 7, 3)


def test_missing_position():
    stream = ClusterStream(1, 2, metric="geographic")
    stream.update(pd.DataFrame({"lat": [0, 0.1, pd.NA], "lon": 0}))
    assert (len(stream), stream.skipped["invalid"]) == (2, 1)


@pytest.mark.parametrize("dtype", ["i1", "i4", "u4", ">i8", "u8"])
def test_ids_of_any_width_become_int64(dtype):
    assert_array_equal(read_ids(np.arange(6, dtype=dtype)[::2])[0], np.array([0, 2, 4], np.int64), strict=True)


def test_ids_from_any_collection():
    for ids in ({7}, {7: "a"}.keys(), iter([7]), np.int32(7), np.array(7), 7.0, duckdb.sql("select 7::hugeint")):
        assert read_ids(ids)[0].tolist() == [7]


@pytest.mark.skipif(not hasattr(pa, "string_view"), reason="this Arrow has no string views")
def test_ids_as_string_views():
    assert read_ids(pa.array(["a", None], pa.string_view()))[0] == ["a", None]


# Queries


@pytest.fixture
def stops():
    return duckdb.from_arrow(pa.table({"id": [1, 2], "lat": LAT, "lon": LON}))


def test_queries_with_a_fixed_order_are_run(stops):
    assert labels_of(stops.filter("id > 0")) == [0, 0]
    assert labels_of(stops.aggregate("id, max(lat) lat, max(lon) lon", "id").order("id")) == [0, 0]


def test_queries_without_a_fixed_order_are_refused(stops):
    grouped = stops.aggregate("id, max(lat) lat, max(lon) lon", "id")
    joined = stops.set_alias("a").join(duckdb.sql("select range id from range(3)").set_alias("b"), "id")
    for query in (grouped, joined, stops.distinct(), stops.union(stops), stops.project("*, rank() over (order by id)")):
        with pytest.raises(ValueError, match=r"another order .* \.df\(\)"):
            labels_of(query)
    with pytest.raises(ValueError, match=r"ids is a query .* \.df\(\)"):
        ClusterStream(metric="geographic").update(stops.order("lat"), stops.order("lat")["id"])


def test_an_arrow_reader_is_refused_unread():
    reader = pa.table({"lat": LAT, "lon": LON}).to_reader()
    with pytest.raises(ValueError, match=r"read_all\(\)"):
        labels_of(reader)
    assert labels_of(reader.read_all()) == [0, 0]


@pytest.mark.parametrize(
    "hold",
    [
        lambda rows: pd.DataFrame({"vector": list(rows)}),
        lambda rows: pl.DataFrame({"vector": rows}),
        lambda rows: pl.DataFrame({"vector": rows.tolist()}),
        lambda rows: pa.table({"vector": rows.tolist()}),
    ],
)
def test_a_frame_whose_only_column_holds_embeddings(hold):
    rows = np.eye(4, dtype=np.float32)[[0, 1, 0, 2, 1]]
    model = DBSCAN(0.1, min_samples=2, metric="cosine").fit(hold(rows))
    assert model.labels_.tolist() == [0, 1, 0, -1, 1]
    assert model.predict(hold(rows[3:])).tolist() == [-1, 1]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X: DBSCAN(time_eps=1).fit(X, time="time"), "got 'time'. Pass the column itself"),
        (lambda X: ClusterStream().update(X, time="time"), "got 'time'. Pass the column itself"),
        (lambda X: ClusterStream().update(X, ids="id"), "not its name"),
        (lambda X: summarize(X, [0, 0], ids="id"), "not its name"),
        (lambda X: summarize(X, "cluster"), "not its name"),
        (lambda X: summarize(X, DBSCAN().fit(X)), "Pass its labels_"),
    ],
)
def test_a_name_or_a_model_in_place_of_a_column_is_explained(call, message):
    with pytest.raises(ValueError, match=message):
        call([[0, 0], [1, 1]])
