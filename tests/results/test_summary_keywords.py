"""The keywords of a fit in summarize, to_geojson and to_geodataframe."""

import datetime as dt
import json
from zoneinfo import ZoneInfo

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.spatial.distance import cdist

import oracle
from gridclust import outlines, summarize, to_geodataframe, to_geojson

X, LABELS = [[0, 0], [0, 1], [5, 5], [9, 9], [0, 2]], [4, 4, -1, 1, 4]
DATES = pd.Series(pd.to_datetime(["2027-01-03", "2027-01-01", "2020-01-01", "2027-01-07", "2027-01-02"]))
ZONED = DATES.dt.tz_localize("Asia/Tokyo")


@pytest.mark.parametrize("seed", oracle.seeds(6))
@pytest.mark.parametrize("metric", ["euclidean", "cityblock"])
def test_all_keywords_match_a_group_by(seed, metric):
    rng = np.random.default_rng(seed)
    points, labels = rng.random((500, 3)) + 1e6, rng.choice([-1, 0, 3, 7, [9, 10**12][seed % 2]], 500)
    table = pd.DataFrame(
        {"time": 2**60 + rng.integers(0, 10**6, 500), "weight": rng.random(500), "id": rng.integers(0, 99, 500)}
    ).assign(group=(labels % 2).astype(str))
    keywords = {"time": table["time"], "groups": table["group"], "sample_weight": table["weight"]}
    summary = summarize(points, labels, metric, table["id"], **keywords)
    assert summary.dtype.names[-7:] == ("radius", "objects", "weight", "start", "end", "group", "medoid_row")
    for row, (label, own) in zip(summary, table[labels >= 0].groupby(labels[labels >= 0]), strict=True):
        centre = np.average(points[own.index], 0, own["weight"])
        distances = cdist(points[own.index], [centre], metric)
        assert row[["label", "start", "end"]].tolist() == (label, own["time"].min(), own["time"].max())
        assert row[["group", "objects"]].tolist() == (own["group"].iloc[0], own["id"].nunique())
        assert row[["center_x", "center_y", "center_z"]].tolist() == pytest.approx(centre, abs=1e-7)
        assert row[["weight", "radius"]].tolist() == pytest.approx((own["weight"].sum(), distances.max()))
        assert row["medoid_row"] == own.index[distances.argmin()]


def test_a_weighted_centre_on_the_sphere_and_without_weight():
    (row,) = summarize([[0, 179.9], [0, -179.7]], [0, 0], "geographic", sample_weight=[1, 3])
    assert row[["center_lon", "min_lon", "max_lon", "weight"]].tolist() == pytest.approx((-179.8, 179.9, -179.7, 4))
    summary = summarize([[0], [2], [5], [7]], [0, 0, 1, 1], sample_weight=[0, 0, 1, -2])
    assert summary[["center_x", "weight"]].tolist() == [(1, 0), (6, -1)]


@pytest.mark.parametrize(
    "time",
    [
        DATES,
        DATES.dt.as_unit("s"),
        DATES.dt.as_unit("ns") + pd.Timedelta(1, "ns"),
        ZONED,
        ZONED.dt.as_unit("ns") + pd.Timedelta(1, "ns"),
        ZONED.astype(object),
        DATES - DATES[0],
        pd.Series([0.5, 0.25, 0, 7, 0.3]),
    ],
)
def test_start_and_end_compare_with_the_times_as_given(time):
    summary = pd.DataFrame(summarize(X, LABELS, time=time))
    assert summary["start"].tolist() == time[[3, 1]].tolist()
    assert summary["end"].tolist() == time[[3, 0]].tolist()
    assert getattr(summary["end"][0], "tzinfo", None) == getattr(time[0], "tzinfo", None)


@pytest.mark.parametrize(
    ("time", "end"),
    [
        (DATES.to_numpy("M8[h]"), dt.datetime(2027, 1, 7)),
        (DATES.dt.date.tolist(), dt.date(2027, 1, 7)),
        (pl.from_pandas(DATES), dt.datetime(2027, 1, 7)),
    ],
)
def test_polars_takes_the_dates(time, end):
    assert pl.DataFrame(summarize(X, LABELS, time=time))["end"][0] == end


@pytest.mark.parametrize(
    "hold",
    [
        pl.from_pandas,
        pa.array,
        lambda dates: pl.from_pandas(dates.dt.as_unit("ns")),
        lambda dates: pl.from_pandas(dates).to_frame(),
        lambda dates: nw.from_native(pl.from_pandas(dates), series_only=True),
        lambda dates: pa.chunked_array([pa.array(dates).cast(pa.timestamp("s", "+09:00"))]),
        lambda dates: pa.array(dates).dictionary_encode(),
        lambda dates: dates.astype(pd.ArrowDtype(pa.timestamp("us", "Asia/Tokyo"))),
        lambda dates: dates.astype("category"),
        lambda dates: dates.to_frame(),
    ],
)
def test_dates_keep_their_zone_in_any_kind_of_column(hold):
    summary = summarize(X, LABELS, time=hold(ZONED))
    assert [end.isoformat() for end in summary["end"]] == [end.isoformat() for end in ZONED[[3, 0]]]
    (group,) = summarize(X[:1], [0], groups=hold(ZONED[:1])).tolist()
    assert group[-2].isoformat() == ZONED[0].isoformat()


def test_polars_takes_dates_with_a_zone_by_rows():
    time = pl.from_pandas(ZONED)
    table = summarize(X, LABELS, time=time, groups=[time[[0] * 5], np.ones(5)])
    frame = pl.DataFrame(table.tolist(), table.dtype.names, orient="row")
    assert frame["end"].dtype.time_zone == frame["group_0"].dtype.time_zone == "Asia/Tokyo"
    assert frame["end"].to_list() == time[[3, 0]].to_list()


def test_pythons_dates_keep_their_zone():
    time = [dt.datetime(2027, 1, day, tzinfo=ZoneInfo("Europe/Oslo")) for day in range(1, 6)]
    assert [end.isoformat() for end in summarize(X, LABELS, time=time)["end"]] == [one.isoformat() for one in time[3:]]


def test_a_table_of_groups_gives_a_field_for_each_column():
    groups = pd.DataFrame({"size": list("aabca"), "day": ZONED[[0, 0, 1, 3, 0]].array})
    summary = summarize(X, LABELS, groups=groups)
    assert summary[["size", "group_size", "group_day"]].tolist() == [(1, "c", ZONED[3]), (3, "a", ZONED[0])]
    summary = summarize(X, LABELS, groups=np.array([[1, 2], [1, 2], [0, 0], [3, 4], [1, 2]]))
    assert summary[["group_0", "group_1"]].tolist() == [(3, 4), (1, 2)]


@pytest.mark.parametrize("labels", [[], [-1, -1]])
def test_no_clusters_still_have_the_fields(labels):
    ones = np.ones(len(labels))
    summary = summarize(np.ones((len(labels), 2)), labels, time=ones, groups=ones, sample_weight=ones)
    assert len(summary) == 0 and {"start", "end", "group", "weight"} < set(summary.dtype.names)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"time": [1, 2]}, "time has 2 values for 5 rows"),
        ({"time": [1, 2, None, 4, 5]}, "Row 2 has no time"),
        ({"groups": [1, 1, 1, 1, 2]}, "Rows 1 and 4 are both in cluster 4, but in different groups"),
        ({"sample_weight": [1, 1, np.nan, 1, 1]}, "NaN in row 2"),
    ],
)
def test_bad_keywords(keywords, message):
    with pytest.raises(ValueError, match=message):
        summarize(X, LABELS, **keywords)


@pytest.mark.parametrize(
    ("time", "end"),
    [
        (DATES.dt.as_unit("ns"), "2027-01-07T00:00:00.000000000"),
        (ZONED, "2027-01-07T00:00:00+09:00"),
        (pl.from_pandas(ZONED), "2027-01-07T00:00:00+09:00"),
        (DATES - DATES[0], 4 * 86_400),
    ],
)
def test_geojson_is_plain_json(time, end):
    months = DATES[[0] * 5].dt.to_period("M")
    collection = json.loads(json.dumps(to_geojson(X, LABELS, time=time, groups=months, sample_weight=2)))
    properties = collection["features"][0]["properties"]
    assert (properties["end"], properties["group"], properties["weight"]) == (end, "2027-01", 2)


def test_a_geodataframe_has_zoned_dates_and_the_same_outlines():
    frame = to_geodataframe(X, LABELS, "geographic", time=pl.from_pandas(ZONED), sample_weight=[9, 1, 1, 1, 1])
    assert (frame["end"] == ZONED[[3, 0]].array).all()
    assert frame.geometry.tolist() == outlines(X, LABELS, "geographic").tolist()
