"""The paths that a stream takes for speed give what the plain ones do."""

import datetime as dt
import pickle

import numpy as np
import pytest

import oracle
import stream_oracle as naive
from gridclust import ClusterStream
from gridclust._core.stream import tables
from gridclust._geometry.ball import Ball
from gridclust._incremental import route
from gridclust._stream import intake, keeper
from test_stream_properties import History


def count_calls(monkeypatch, owner, name):
    calls, function = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *arguments: calls.append(arguments) or function(*arguments))
    return calls


XY, NOON = np.array([[0, 0.5], [0.5, 0]]), np.datetime64("2027-01-01T12:00")


@pytest.mark.parametrize(
    ("is_plain", "arguments"),
    [
        (True, {}),
        (True, {"positions": (0, np.float64(0.5)), "ids": np.int64(7), "time": 5.5}),
        (True, {"positions": XY[0], "ids": [7], "time": None, "now": 3}),
        (True, {"positions": np.asfortranarray(XY)[::-1], "ids": np.arange(9)[::-5], "time": XY[:, 0]}),
        (True, {"positions": XY.tolist(), "ids": (0, 1), "time": [1, 2], "active": False}),
        (True, {"time": np.float32(2), "now": np.int32(1)}),
        (False, {"positions": XY.astype(np.float32)}),
        (False, {"positions": XY.astype(">f8")}),
        (False, {"positions": [[0, np.nan], [0, 0]]}),
        (False, {"positions": [[0, None], [0, 0]]}),
        (False, {"ids": [7, -8]}),
        (False, {"ids": [7, 2**63]}),
        (False, {"ids": np.array([7, 8], np.int32)}),
        (False, {"time": np.array([1, np.inf])}),
        (False, {"time": np.ma.masked_equal([1.0, 2.0], 2)}),
        (False, {"active": [True, False]}),
    ],
)
def test_the_short_cut_reads_as_the_general_reader_does(is_plain, arguments, monkeypatch):
    stream = ClusterStream(1, 3, 30)
    stream.update(XY, [0, 1], 0)
    twin, arguments = pickle.loads(pickle.dumps(stream)), {"positions": XY, "ids": [7, 8], "time": 1, **arguments}
    general = count_calls(monkeypatch, intake.Intake, "read")
    events = stream.update(**arguments)
    assert len(general) == (not is_plain)
    monkeypatch.setattr(keeper.Keeper, "try_shortcut", lambda *_: False)
    assert twin.update(**arguments) == events
    assert pickle.dumps(twin) == pickle.dumps(stream)


@pytest.mark.parametrize("time", [NOON, NOON.astype(dt.datetime), np.array([NOON, NOON])])
def test_the_short_cut_takes_text_and_dates(time, monkeypatch):
    stream = ClusterStream(1, 4, 30)
    stream.update(XY, ["a", "b"], NOON)
    general = count_calls(monkeypatch, intake.Intake, "read")
    assert stream.update(XY, np.array(["d", "c"]), time)[0].members == ("a", "b", "c", "d")
    assert not general


@pytest.mark.filterwarnings("ignore:These reports span")
@pytest.mark.parametrize("seed", oracle.seeds(20))
def test_moves_that_run_out_of_steps_give_the_same_events(seed, monkeypatch):
    history, start = History(seed), route.BatchRoute.__init__
    refits = count_calls(monkeypatch, route.BatchRoute, "mark")
    calls = list(history.calls(60))
    expected, n_refits = [call(history.stream) for call in calls], len(refits)

    def with_few_steps(self, *arguments, **options):
        start(self, *arguments, **options)
        self.least_steps, self.steps_a_point = [0, 1000, 4000][seed % 3], 0

    monkeypatch.setattr(route.BatchRoute, "__init__", with_few_steps)
    stream = History(seed).stream
    assert [call(stream) for call in calls] == expected
    assert stream.snapshot().tolist() == history.stream.snapshot().tolist()
    assert len(refits) > 2 * n_refits


@pytest.mark.parametrize(("dim", "min_samples"), [(2, 5), (2, 40), (3, 20), (2, 250)])
def test_bounds_from_a_batch_count(dim, min_samples, monkeypatch):
    monkeypatch.setattr(route, "MANY_POINTS", 100)
    counts, rng = count_calls(monkeypatch, route.NearThreshold, "find_cores"), np.random.default_rng(dim)
    X = np.round(rng.random((1000, dim)) * (2500 / min_samples) ** (1 / dim) * 8) / 8
    X[:3] += 1e30  # strays
    stream = ClusterStream(1, min_samples)
    stream.update(X, np.arange(len(X)))
    for call in range(300):
        rows = np.unique(rng.integers(3, len(X), 8))
        X[rows] = X[rng.integers(3, len(X), len(rows))] + rng.integers(-1, 2, (len(rows), dim)) / 8
        stream.update(X[rows], rows)
        if call % 30 == 0:
            naive.check_grouping(stream.snapshot(), oracle.neighbours(X, X, 1), min_samples)
    assert counts and 0 < stream.snapshot()["core"].sum() < len(X)


@pytest.mark.parametrize("seed", oracle.seeds(4))
def test_crowded_cells_at_the_threshold(seed):
    """Counts are trusted, and few borders are looked at. A stream that was just loaded knows less, and must agree."""
    rng = np.random.default_rng(seed)
    X, min_samples = rng.random((1500, 2)) * [12, 1.5], [200, 215][seed % 2]
    stream, core_counts = ClusterStream(1, min_samples), set()
    stream.update(X, np.arange(len(X)))
    for call in range(400):
        rows = np.unique(rng.integers(0, len(X), 8))
        X[rows] = (X[rows] + rng.normal(0, 0.5, (len(rows), 2))) % [12, 1.5]
        twin = pickle.loads(pickle.dumps(stream)) if call % 10 == 0 else None
        events = stream.update(X[rows], rows)
        core_counts.add(stream.snapshot()["core"].sum())
        if twin is not None:
            assert twin.update(X[rows], rows) == events
            np.testing.assert_array_equal(twin.snapshot()["label"], stream.snapshot()["label"])
        if call % 40 == 0:
            naive.check_grouping(stream.snapshot(), oracle.neighbours(X, X, 1), min_samples)
    assert len(core_counts) > 50


@pytest.mark.parametrize("texts", [False, True])
def test_giving_back_room_changes_no_event(texts, monkeypatch):
    def play():
        stream, rng = ClusterStream(1, 3, 5, min_duration=2, grace=2), np.random.default_rng(0)
        for time in range(60):
            ids = rng.integers(0, 300, 150) + 100 * time
            times = time + (ids % 20 == 0) * 1e6
            yield stream.update(rng.random((150, 2)) * 25, ids.astype(str) if texts else ids, times), stream.skipped

    rebuilds = count_calls(monkeypatch, keeper.Keeper, "_rebuild")
    compacted = list(play())
    assert len(rebuilds) > 3
    monkeypatch.setattr(
        keeper.Keeper,
        "_work_and_hand_over",
        lambda self, work, arguments, events, one: (work(*arguments), self.outbox.hand_over(events, one)),
    )
    assert list(play()) == compacted


def test_objects_that_lagged_give_back_their_room_after_a_window():
    stream, ids = ClusterStream(1, 3, 60), np.arange(10_000)
    for time in range(0, 201, 20):
        stream.update(ids[:, None] * [5.0, 0], ids, time - np.where(ids % 5 < 2, 35, 10 * (ids >= 20)))
    stream.advance(255)
    assert (tables.find_slots(stream._keeper.window, ids) >= 0).sum() > 4000  # they have left, but their lags count
    stream.advance(315)
    assert (tables.find_slots(stream._keeper.window, ids) >= 0).sum() == 0


def test_a_centre_does_not_drift():
    stream, rng = ClusterStream(1, 2), np.random.default_rng(0)
    home = np.array([[0.1, 1e7], [0.3, 1e7], [0.5, 1e7]])
    stream.update(home, range(3))
    for _ in range(2000):
        stream.update(home[2] + rng.random(2) / 3, 2)
    stream.update(home[2], 2)
    assert stream.alerts()[["center_x", "center_y"]].tolist() == [(0.3, 1e7)]


def test_an_index_takes_labels_of_any_size():
    batch_route = route.BatchRoute(Ball(1, 2), 1)
    cores, points = np.array([[0.0, 0], [1.5, 0], [9, 9]]), np.array([[0.8, 0], [2, 0], [9, 9.5], [5, 5]])
    for first in 0, 2**31 - 10, 2**31 - 9, 2**40:
        labels = first + np.array([7, 2, 0])
        assert batch_route.predict(cores, labels, points).tolist() == [first + 2, first + 2, first, -1]


def test_a_border_is_not_left_as_a_cluster_of_its_own():
    """The move of c makes a cluster with a that spans over a window. Back at its old place, c is core again."""
    stream = ClusterStream(1, 3, 30)
    stream.update([[5.6, 0.91], [3.75, 0.2], [3.65, 0.9]], list("acb"), [76, 98, 104], now=81)
    stream = pickle.loads(pickle.dumps(stream))
    events = stream.update([[4.79, 0.93], [4.67, 0.05]], list("cd"), [108, 106], now=85)
    assert [(event.kind, sorted(event.members)) for event in events] == [("formed", list("bcd"))]


@pytest.mark.parametrize("seed", oracle.seeds(10))
def test_borders_follow_a_core_point_that_is_held_back_in_the_step_that_moved_it(seed):
    rng = np.random.default_rng(seed)
    stream, n_held_back = ClusterStream(1, 3, 30), 0
    for now in range(0, 1200, 3):
        twin, ids = pickle.loads(pickle.dumps(stream)), rng.choice(12, 3, replace=False)
        arguments = rng.random((3, 2)) * [8, 1], ids, now + rng.integers(0, 30, 3)
        assert stream.update(*arguments, now=now) == twin.update(*arguments, now=now)
        for each in (stream, twin):
            snapshot = each.snapshot()
            places = np.c_[snapshot["x"], snapshot["y"]]
            naive.check_grouping(snapshot, oracle.neighbours(places, places, 1), 3)
        n_held_back += np.count_nonzero(snapshot["time"][np.isin(snapshot["id"], ids)] < arguments[2].min())
    assert n_held_back > 0
