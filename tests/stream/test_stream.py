import datetime as dt
import gc
import json
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from sklearn.metrics import rand_score

import oracle
import stream_oracle as naive
from gridclust import DBSCAN, ClusterStream, summarize
from gridclust.datasets import simulate_crowds


def line(*xs):
    return [[x, 0] for x in xs]


def group(x, n=3):
    return line(*[x + k / 10 for k in range(n)])


def told(events):
    return [(event.kind, event.cluster, *event.others) for event in events]


def test_one_removal_among_duplicates():
    stream = ClusterStream(0.1, 4)
    stream.update([[2, 2]] * 4 + [[9, 9]])
    assert stream.labels(range(6)).tolist() == [0, 0, 0, 0, -1, -1]
    (event,) = stream.remove([2])
    assert (event.kind, event.reason, event.members, event.center) == ("dispersed", "removed", (0, 1, 2, 3), (2, 2))
    assert stream.snapshot()["label"].tolist() == [-1] * 4


def test_core_flags_follow_a_point_that_comes_and_goes():
    stream = ClusterStream(1, 3)
    stream.update(line(*range(7)), ids=range(7))
    for new_id in range(1, 5):
        assert told(stream.remove(3)) == [("split", 0, new_id)]
        assert stream.snapshot()["id"][stream.snapshot()["core"]].tolist() == [1, 5]
        assert told(stream.update([3, 0], ids=3)) == [("merged", 0, new_id)]


def test_no_id_is_used_again():
    stream = ClusterStream(1, 3, window=10)
    stream.update(group(0), time=0)
    stream.update(group(10) + group(20), time=5)
    events = stream.update(group(30), time=10)
    assert told(events) == [("formed", 3), ("dispersed", 0)]
    assert (events[1].reason, events[1].since, events[1].time) == ("expired", 0, 10)
    assert stream.clusters()["label"].tolist() == [1, 2, 3]


@pytest.mark.parametrize(("method", "kinds"), [("exact", ["formed"]), ("dg2cep", [])])
def test_a_crowd_astride_a_cell_edge(method, kinds):
    crowd = np.array(line(*np.linspace(9.9, 10.1, 14))) + [0, 5]
    assert [event.kind for event in ClusterStream(10, 10, method=method).update(crowd)] == kinds
    assert told(ClusterStream(10, 10, method=method).update(crowd + [3, 0])) == [("formed", 0)]


@pytest.mark.parametrize("method", ["exact", "dg2cep"])
def test_a_convoy_keeps_its_id(method):
    stream = ClusterStream(1, 2, window=5, method=method)
    events = [event for t in range(20) for event in stream.update(group(50 * t), ids=list("abc"), time=t)]
    assert told(events) == [("formed", 0)]
    assert stream.members(0).tolist() == ["a", "b", "c"]


def test_a_merge_and_a_split_in_one_call():
    stream = ClusterStream(1, 3)
    stream.update(group(0, 8) + group(10), ids=range(11))
    assert told(stream.update(group(20) + group(0), ids=[5, 6, 7, 8, 9, 10])) == [("split", 0, 2), ("merged", 0, 1)]


def test_a_ring_splits_at_the_second_cut():
    angles = np.arange(400) * np.pi / 200
    stream = ClusterStream(1, 2)
    stream.update(60 * np.column_stack([np.cos(angles), np.sin(angles)]), ids=range(400))
    assert stream.remove([0]) == []
    assert told(stream.remove([100])) == [("split", 0, 1)]
    assert told(stream.remove([150, 380, 390])) == [("split", 0, 2, 3, 4)]
    assert stream.clusters()["size"].tolist() == [229, 99, 49, 9, 9]


def test_a_report_dated_2099():
    stream, now = ClusterStream(1, 3, window=60), np.datetime64("2024-05-01T12:00:00")
    stream.update(group(0), ids=[1, 2, 3], time=now)
    assert stream.update([0, 0], ids=9, time=np.datetime64("2099-01-01")) == []
    assert (stream.clock, len(stream), stream.skipped["early"]) == (now, 3, 0)
    stream.update([0, 0], ids=9, time=now + 1)
    assert (stream.labels([9]).tolist(), stream.skipped["early"]) == ([0], 1)


def test_a_gap_of_100_days():
    stream, later = ClusterStream(1, 3, window=dt.timedelta(minutes=5)), dt.datetime(2024, 4, 10)
    stream.update(group(0), ids=[1, 2, 3], time=later - dt.timedelta(days=100))
    assert stream.update([9, 9], ids=4, time=later) == stream.update([7, 7], ids=5, time=later) == []
    assert told(stream.update([5, 5], ids=6, time=later)) == [("dispersed", 0)]
    assert stream.snapshot()["id"].tolist() == [4, 5, 6]


@pytest.mark.parametrize("method", ["exact", "dg2cep"])
@pytest.mark.parametrize("latitude", [0, -62, 89.9995])
def test_a_crowd_on_the_antimeridian(method, latitude):
    crowd = [[latitude, 179.9999]] * 4 + [[latitude, -179.9999]] * 4
    (event,) = ClusterStream(100, 3, metric="geographic", method=method).update(crowd)
    assert (event.size, event.center[0], abs(event.center[1])) == pytest.approx((8, latitude, 180))


def test_fill_values_are_just_far_away():
    stream = ClusterStream(1, 2)
    for point in [[0, 0], [1e30, 0], [1e30, 1], [-1e30, 0], [1e15, 3], [1e15 + 1, 3], [1e300, 0], [1, 0]]:
        stream.update(point)
    assert stream.snapshot()["label"].tolist() == [2, 0, 0, -1, 1, 1, -1, 2]


def test_skipped_rows_are_counted():
    stream = ClusterStream(100, 2, window=30, metric="geographic")
    stream.update([[1, 1]] * 2, ids=["a", "b"], time=100)
    rows = [("a", 1, 99), ("c", 1, 70), ("d", np.nan, 100), ("e", 91, 100), (None, 1, 100), ("f", 1, np.nan)]
    rows += [("g", 1, 100), ("g", 2, 100), ("h", 5, 100)]
    ids, latitudes, times = zip(*rows, strict=True)
    stream.update([[latitude, 1] for latitude in latitudes], ids=ids, time=times)
    assert stream.skipped == {"stale": 1, "late": 1, "invalid": 4, "early": 0}
    assert stream.snapshot()[["id", "lat"]].tolist() == [("a", 1), ("b", 1), ("g", 2), ("h", 5)]
    assert stream.update([np.nan, 0], ids="a", time=101) == []


def test_an_inactive_row_removes_its_object_for_good():
    stream = ClusterStream(1, 3, window=30)
    stream.update(group(0), ids=[1, 2, 3], time=0)
    assert stream.update([np.nan, np.nan], ids=3, time=5, active=False)[0].reason == "removed"
    assert stream.update([0, 0], ids=3, time=4) == []


@pytest.mark.parametrize("mask", [pl.Series([0, None, 0]) < 1, pd.Series([0, None, 0], dtype="Float64") < 1])
def test_a_gap_in_active_skips_its_row(mask):
    stream = ClusterStream(1, 2)
    assert stream.update(group(0), ids=[1, 2, 3], active=mask)[0].members == (1, 3)
    assert stream.skipped["invalid"] == 1


@pytest.mark.parametrize("gap", [None, pd.NA])
def test_a_gap_in_a_position_skips_its_row(gap):
    assert ClusterStream(1, 2).update([[0, 0], [gap, 0], [0, 1]])[0].members == (0, 2)


def test_rows_without_ids_keep_their_numbers():
    stream = ClusterStream(1, 2, 30)
    (event,) = stream.replay([[50, 50], [np.nan, 0], [0, 0], [0, 0.5]], time=[9, 0, 1, 2], step=10)
    assert event.members == (2, 3)
    assert stream.update([[np.nan, 0], [9, 9], [9, 9]], time=9)[0].members == (5, 6)


def test_the_last_date_flushes_a_stream():
    stream = ClusterStream(1, 3, 30)
    stream.update(group(0), time=dt.datetime(2024, 1, 1))
    assert [(event.kind, event.time.year) for event in stream.advance(dt.datetime.max)] == [("dispersed", 9999)]


def test_a_cluster_dated_by_a_fast_first_report_is_announced():
    stream = ClusterStream(1, 1, 30, min_duration=5)
    assert stream.update([0, 0], "a", 20) == stream.update([9, 9], "b", 0) == []
    assert told(stream.advance(5)) == [("formed", 0), ("formed", 1)]


def test_a_long_step_loses_no_rows():
    stream = ClusterStream(1, 2, 30)
    assert told(stream.replay(np.zeros((600, 2)), np.arange(600) % 40, np.arange(600), step=60)) == [("formed", 0)]
    assert not any(stream.skipped.values())


def test_jitter_is_not_why_a_cluster_dispersed():
    stream = ClusterStream(1, 3, window=10)
    stream.update(group(0), ids=[1, 2, 3], time=0)
    assert stream.update(group(0.01, 2), ids=[1, 2], time=10)[0].reason == "expired"
    stream.update([0, 0], ids=3, time=11)
    assert stream.update([7, 0], ids=3, time=12)[0].reason == "moved"


MOMENT = pd.Timestamp("2024-05-01 12:00:00.25")
DATES = pd.Series([MOMENT, MOMENT, pd.NaT, MOMENT])
ZONED = DATES.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")


@pytest.mark.parametrize("window", [30, dt.timedelta(seconds=30), np.timedelta64(30_000, "ms"), pd.Timedelta("30s")])
@pytest.mark.parametrize("form", [list, pd.Series, pd.Index, pl.Series, np.asarray, lambda dates: dates.astype(object)])
@pytest.mark.parametrize("dates", [DATES, ZONED], ids=["naive", "zoned"])
def test_dates_in_any_form(dates, form, window):
    stream = ClusterStream(1, 3, window)
    (event,) = stream.update(group(0, 4), time=form(dates))
    assert event.time == stream.clock == dates[0]
    assert stream.snapshot()["time"].tolist() == [MOMENT] * 3
    assert stream.advance(dates[0] + pd.Timedelta("29.999s")) == []
    assert told(stream.advance((dates[0] + pd.Timedelta("30s")).to_pydatetime())) == [("dispersed", 0)]
    assert json.loads(json.dumps(event.to_dict()))["time"].startswith("2024-05-01T12:00:00.25")


@pytest.mark.parametrize(
    ("ids", "members"),
    [
        (np.array([1, 2, 3], np.uint8), (1, 2, 3)),
        (np.array([1, np.nan, 3]), (1, 3)),
        (pd.Series([2**60 + 1, None, 3], dtype="Int64"), (3, 2**60 + 1)),
        (pl.Series([2**60 + 1, None, 3]), (3, 2**60 + 1)),
        (np.array([2**64 - 1, 2, 3], np.uint64), (2, 3, 2**64 - 1)),
        (np.array(["007", "", "é"]), ("007", "é")),
        (np.array([b"a", b"b", b"c"]), ("a", "b", "c")),
        (pd.Series(["a", None, "c"], dtype="category"), ("a", "c")),
        (pd.Series(["a", None, "c"], dtype="string"), ("a", "c")),
        (pl.Series(["a", None, "c"]), ("a", "c")),
        (pa.chunked_array([pa.array(["a", "c", None]).dictionary_encode()]), ("a", "c")),
        (pa.array([2**60 + 1, None, 3]), (3, 2**60 + 1)),
        (pd.array([2**60 + 1, None, 3], dtype="Int64"), (3, 2**60 + 1)),
    ],
)
def test_ids_in_any_form(ids, members):
    stream = ClusterStream(1, 2)
    assert stream.update(group(0), ids=ids)[0].members == members == tuple(stream.members(0).tolist())
    assert stream.labels(members).tolist() == [0] * len(members)


def test_frames_in_and_tables_out():
    stream = ClusterStream(1, 2, window=9)
    events = stream.update(pd.DataFrame({"x": [0, 0], "y": [5, 5]}), ids=["a", "b"], time=MOMENT)
    events += stream.update(pl.DataFrame({"Y": [5], "X": [1]}), ids=["c"], time=MOMENT)
    assert pd.DataFrame(events)[["kind", "size"]].to_numpy().tolist() == [["formed", 2]]
    assert pl.DataFrame(stream.snapshot()).row(2) == ("c", 1, 5, MOMENT, 0, True)
    assert_array_equal(stream.clusters(), summarize([[0, 5], [0, 5], [1, 5]], [0, 0, 0]))
    assert stream.predict(pa.table({"y": [6, 9], "x": [1, 9]})).tolist() == [0, -1]
    assert stream.predict([[1, 6], [9, 9]] * 50).tolist() == [0, -1] * 50


def test_an_empty_stream_answers():
    stream = ClusterStream(1, 2, window=5, metric="geographic")
    assert stream.update([], ids=[], time=[]) == stream.remove(["a"]) == stream.advance(100) == []
    assert (len(stream.snapshot()), len(stream.clusters()), len(stream.members(3)), stream.clock) == (0, 0, 0, 100)
    assert stream.labels(["a"]).tolist() == stream.predict([[0, 0]]).tolist() == [-1]
    assert stream.update([[0, 0]] * 2, time=95) == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"positions": [[97, 30], [98, 30], [30, 30]]}, "2 of 3 reports are invalid. Row 0 has latitude 97"),
        ({"positions": np.zeros((3, 3))}, "2 columns"),
        ({"time": [pd.NaT, pd.NaT, MOMENT]}, "Row 0 has no time"),
        ({"positions": np.ma.masked_less([[1, 1], [-9, 1], [-9, 1]], 0)}, "masked"),
        ({"time": None}, "need one"),
        ({"time": 5}, "cannot take numbers"),
        ({"time": ZONED[0]}, "cannot take dates with a zone"),
        ({"time": [MOMENT, MOMENT, ZONED[0]]}, "mixes"),
        ({"time": "2024-05-01"}, "Parse text first"),
        ({"time": [MOMENT] * 2}, "2 values for 3 rows"),
        ({"ids": ["a", "b", "c"]}, "cannot take text ids"),
        ({"ids": [1, "b", 3]}, "mix"),
        ({"ids": [1.5, 2, 3]}, "integers or text"),
        ({"ids": None}, "cannot take no ids"),
        ({"ids": [1, 2]}, "2 values for 3 rows"),
        ({"active": ["yes"] * 3}, "True or False"),
        ({"now": pd.NaT}, "now must be"),
    ],
)
def test_a_refused_call_changes_nothing(arguments, message):
    stream, good = (
        ClusterStream(9, 2, 30, metric="geographic"),
        {"positions": np.ones((3, 2)), "ids": [1, 2, 3], "time": MOMENT},
    )
    stream.update(**good)
    before = pickle.dumps(stream)
    with pytest.raises(ValueError, match=message):
        stream.update(**{**good, **arguments})
    assert pickle.dumps(stream) == before


@pytest.mark.parametrize(
    "parameters",
    [
        {"eps": 0},
        {"min_samples": 0},
        {"window": 0},
        {"window": "5s"},
        {"grace": -1},
        {"method": "fast"},
        {"metric": "l1"},
    ],
)
def test_bad_parameters(parameters):
    with pytest.raises(ValueError, match=next(iter(parameters))):
        ClusterStream(**parameters)


def test_a_refused_first_call_changes_nothing():
    stream = ClusterStream(0.001, metric="geographic", method="dg2cep")
    before = pickle.dumps(stream)
    with pytest.raises(ValueError, match="too small"):
        stream.update(group(0))
    assert pickle.dumps(stream) == before


def test_other_refusals():
    with pytest.raises(ValueError, match="unknown unit"):
        ClusterStream(window=dt.timedelta(seconds=5)).update(group(0), time=0)
    with pytest.raises(ValueError, match="3-D"):
        ClusterStream(method="dg2cep").update(np.zeros((2, 3)))
    with pytest.raises(AttributeError, match="fixed"):
        ClusterStream().eps = 2
    with pytest.warns(UserWarning, match="replay"):
        ClusterStream(window=10).update(group(0), time=[0, 1000, 2000])


def test_min_duration_delays_the_announcement():
    stream = ClusterStream(1, 3, window=100, min_duration=10)
    assert stream.update(group(0) + group(10), ids=range(6), time=0) == stream.remove(3) == stream.advance(9) == []
    (event,) = stream.advance(10)
    assert (event.kind, event.cluster, event.since, event.members) == ("formed", 0, 0, (0, 1, 2))
    assert stream.update(group(20, 7), ids=range(10, 17), time=11) == []
    assert stream.update(group(20), ids=range(3), time=12) == []  # the larger one is unannounced, and loses its id
    assert stream.clusters()[["label", "size"]].tolist() == [(0, 10)]


def test_grace_revives_an_id_nearby():
    stream = ClusterStream(1, 3, window=100, grace=10)
    stream.update(group(0) + group(10, 4), ids=range(7), time=0)
    assert stream.remove(2) == stream.update([0.5, 0], ids=9, time=5, now=5) == []
    assert stream.update(group(10), ids=[0, 1, 9], time=6) == stream.update(group(0), ids=[0, 1, 9], time=7) == []
    assert stream.labels([0, 3]).tolist() == [0, 1]
    assert stream.update(group(10), ids=[0, 1, 9], time=8) == stream.advance(17) == []
    assert told(stream.advance(18)) == [("merged", 1, 0)]
    assert stream.remove([0, 1, 9, 3, 4]) == []
    assert told(stream.update(group(80), ids=[0, 1, 9], time=19)) == [("formed", 2)]  # too far to be the same
    assert told(stream.advance(28)) == [("dispersed", 1)]


def test_alerts_are_the_announced_clusters():
    stream, noon = ClusterStream(1, 3, window=100, min_duration=10, grace=20), dt.datetime(2027, 1, 1, 12)
    at = [noon + dt.timedelta(seconds=seconds) for seconds in range(40)]
    assert len(stream.alerts()) == 0
    stream.update(group(0, 5) + group(10), ids=range(8), time=at[0])
    stream.remove([3, 4])
    assert len(stream.alerts()) == 0
    assert [(event.size, event.peak_size, event.until) for event in stream.advance(at[10])] == [
        (3, 5, None),
        (3, 3, None),
    ]
    assert stream.update(group(30) + line(50), ids=[8, 9, 10, 7], time=at[12]) == []
    alerts = pickle.loads(pickle.dumps(stream)).alerts()
    assert alerts.dtype.names == ("label", "size", "center_x", "center_y", "since", "peak_size", "until")
    assert alerts.tolist() == [
        (0, 3, pytest.approx(0.1), 0, noon, 5, None),
        (1, 3, pytest.approx(10.1), 0, noon, 3, at[12]),
    ]
    formed, dispersed = stream.advance(at[32])
    assert (formed.cluster, dispersed.cluster, dispersed.time, dispersed.until) == (2, 1, at[32], at[12])
    assert stream.alerts()["label"].tolist() == [0, 2]
    assert json.loads(json.dumps(dispersed.to_dict()))["until"] == "2027-01-01T12:00:12"


def test_a_zoned_stream_takes_its_own_tables_times():
    stream = ClusterStream(1, 3, 30)
    stream.update(group(0), time=ZONED[0])
    assert stream.advance(stream.snapshot()["time"].max()) == []
    assert told(stream.advance(stream.alerts()["since"][0] + np.timedelta64(30, "s"))) == [("dispersed", 0)]
    for naive_time in (MOMENT, DATES[:1]):  # these could have had a zone
        with pytest.raises(ValueError, match="without a zone"):
            stream.advance(naive_time)


def test_rows_without_ids_where_the_default_integer_has_32_bits(monkeypatch):
    arange = np.arange
    monkeypatch.setattr(np, "arange", lambda *limits, dtype=np.int32: arange(*limits, dtype=dtype))
    assert ClusterStream(1, 3).update(group(0))[0].members == (0, 1, 2)


def test_without_a_window_an_older_report_does_not_bring_an_object_back():
    stream = ClusterStream(1, 3)
    stream.update(group(0), ids=[1, 2, 3], time=0)
    stream.update([0, 0], ids=3, time=5, active=False)
    assert (stream.update([0, 0], ids=3, time=4), stream.skipped["stale"]) == ([], 1)


def test_tables_name_the_axes_as_the_user_did():
    stream = ClusterStream(1, 2)
    stream.update(pd.DataFrame({"Y": [5, 5, 5], "X": [0, 1, 2]}))
    assert stream.snapshot()[["x", "y"]].tolist() == [(0, 5), (1, 5), (2, 5)]
    assert stream.clusters()[["center_x", "center_y", "medoid_row"]].tolist() == [(1, 5, 1)]
    assert stream.alerts()[["center_x", "center_y"]].tolist() == [(1, 5)]


def test_planar_geometry_keeps_to_one_crs():
    geopandas = pytest.importorskip("geopandas")
    points = geopandas.GeoSeries.from_xy([500_000] * 2, [7e6] * 2, crs=32634)
    stream = ClusterStream(1, 4)
    stream.update(points)
    with pytest.raises(ValueError, match="another CRS"):
        stream.update(points.to_crs(32635))
    assert told(pickle.loads(pickle.dumps(stream)).update(points)) == [("formed", 0)]


def test_replay_sorts_and_expires_across_gaps():
    rows = [(name, x, time) for time in (0, 10, 5000) for name, x in zip("abc", (0, 0.1, 0.2), strict=True)]
    rows += [("broken", 0, 1e9), ("d", np.nan, 3)]
    ids, xs, times = zip(*rows[::-1], strict=True)
    stream = ClusterStream(1, 3, window=30)
    events = list(stream.replay(line(*xs), ids=ids, time=times, step=1e-3))
    assert [(event.kind, event.time) for event in events] == [("formed", 0), ("dispersed", 40), ("formed", 5000)]
    assert stream.skipped == {"stale": 0, "late": 0, "invalid": 1, "early": 0}


@pytest.mark.parametrize("eps", [10, 50, 250])
def test_the_papers_crowds_are_announced_at_once(eps):
    stream = ClusterStream(eps, 150, 30, metric="geographic")
    for positions, ids, time, crowd in simulate_crowds(5000, 12, crowd_rounds=(2, 4)):
        events = stream.update(positions, ids, time)
        if time == 10:
            assert {name for event in events for name in event.members} >= set(ids[crowd >= 0])
            model = DBSCAN(eps, min_samples=150, metric="geographic").fit(positions)
            assert rand_score(stream.labels(model.core_sample_indices_), model.labels_[model.core_sample_indices_]) == 1
            assert len(events) == (3 if eps == 250 else 4)
    assert len(stream) == 4000


def test_memory_follows_the_live_objects():
    stream, rng, held = ClusterStream(1, 3, window=40, grace=5), np.random.default_rng(0), []
    tracemalloc.start()
    try:
        for time in range(1800):
            stream.update(rng.random((15, 2)) * 5 + time, ids=[f"{time} {k}" for k in range(15)], time=time)
            if time % 300 == 299:
                gc.collect()
            held.append(tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
    assert max(held[1200:]) < 1.3 * max(held[:600])


@pytest.mark.parametrize(("name", "eps", "window"), [("bus_austin", 150, 300), ("ais_ny_harbor", 200, 600)])
def test_real_feeds_match_a_refit(real, name, eps, window):
    table = real.read(name).sort_values("time", kind="stable")[:30_000]
    stream, members, used = ClusterStream(eps, 3, window, metric="geographic"), {}, set()
    for _, rows in table.groupby(table["time"].dt.floor("120s")):
        events, snapshot = stream.update(rows, rows["id"], rows["time"]), stream.snapshot()
        places = np.column_stack([snapshot["lat"], snapshot["lon"]])
        naive.check_grouping(snapshot, oracle.geographic_neighbours(places, places, eps), 3)
        members = naive.check_identity(members, snapshot, events, used)
    assert len(used) > 20
    replayed, announced = ClusterStream(eps, 3, window, metric="geographic"), set()
    shuffled = table.sample(frac=1, random_state=0)
    naive.replay_events(announced, replayed.replay(shuffled, shuffled["id"], shuffled["time"], step=30))
    assert announced == set(replayed.clusters()["label"])
    assert sorted(replayed.snapshot()[["id", "core"]].tolist()) == sorted(snapshot[["id", "core"]].tolist())
