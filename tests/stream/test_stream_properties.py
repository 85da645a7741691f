"""Random histories, compared with a refit after every call."""

import contextlib
import copy
import pickle
from collections import Counter

import numpy as np
import pytest

import oracle
import stream_oracle as naive
from clock_oracle import NaiveWindow
from gridclust import ClusterStream
from windowless_oracle import NaiveWindowless

SEEDS = oracle.seeds(25)


class History:
    """Objects on a small field, often on a lattice, so that ties, merges and cuts are common."""

    def __init__(self, seed, method="exact", **durations):
        self.rng = rng = np.random.default_rng(seed)
        self.dim = 2 if method == "dg2cep" else int(rng.choice([2, 2, 3]))
        self.geographic = method == "exact" and self.dim == 2 and rng.random() < 0.3
        self.n, self.min_samples = int(rng.choice([8, 40, 150])), int(rng.choice([1, 2, 3, 4, 6]))
        self.width = (self.n * rng.choice([0.2, 0.6, 1.2]) / self.min_samples * 2) ** (1 / self.dim)
        self.lattice, self.texts = rng.random() < 0.4 and not self.geographic, rng.random() < 0.3
        self.window = 20 if durations or rng.random() < 0.8 else None
        self.eps, metric = (111.2, "geographic") if self.geographic else (1, "euclidean")
        self.stream = ClusterStream(self.eps, self.min_samples, self.window, metric=metric, method=method, **durations)
        self.expected = NaiveWindow(self.window, find_clusters=self.find_clusters) if self.window else NaiveWindowless()
        self.time = 0
        self.places = rng.random((self.n, self.dim)) * self.width

    def names(self, numbers):
        return [f"bus {number}" if self.texts else int(number) * 7 - 20 for number in numbers]

    def find_clusters(self, reports):
        times = np.array([report.time for report in reports])
        if len(times) == 0 or np.ptp(times) <= self.expected.window:
            return []
        points = np.array([report.position for report in reports])
        if self.stream.method == "dg2cep":
            near, is_core = naive.dense_cell_neighbours(points, 1, self.min_samples)
        else:
            near = (oracle.geographic_neighbours if self.geographic else oracle.neighbours)(points, points, self.eps)
            is_core = near.sum(axis=1) >= self.min_samples
        return [[reports[row] for row in rows] for rows in naive.find_long_clusters(times, near, is_core, self.window)]

    def calls(self, count):
        """They end early if the oracle cannot tell what the stream must do."""
        with contextlib.suppress(naive.Ambiguous):
            for _ in range(count):
                yield self.next_call()

    def next_call(self):
        """Tell the oracle, and return the same call for a stream."""
        rng, choice = self.rng, self.rng.random()
        numbers = rng.integers(0, self.n, rng.choice([1, 1, 2, 5, 20, 30, 2 * self.n]))
        names, size = self.names(numbers), len(numbers)
        self.time += int(rng.choice([0, 0, 1, 1, 2, 4])) + 100 * (rng.random() < 0.01)
        if choice < 0.08:
            self.expected.remove(names[:10])
            return lambda stream: stream.remove(names[:10])
        if choice < 0.13:
            self.expected.update([], self.time)
            return lambda stream: stream.advance(self.time)
        jumps = rng.random(size) < 0.3
        self.places[numbers] += rng.normal(0, 0.3, (size, self.dim)) * (rng.random((size, 1)) < 0.8)
        self.places[numbers[jumps]] = rng.random((jumps.sum(), self.dim)) * self.width
        positions = np.round(self.places[numbers] * 2) / 2 if self.lattice else self.places[numbers]
        if self.geographic:
            positions = positions / 1000 + [0, 179.998]
        times = self.time - rng.choice([0, 0, 0, 1, 5, 25], size) + 10**6 * ((numbers == 0) & (rng.random() < 0.2))
        active, now = rng.random(size) < 0.95, self.time if rng.random() < 0.1 else None
        self.expected.update(list(zip(names, positions, times, active, strict=True)), -np.inf if now is None else now)
        return lambda stream: stream.update(positions, ids=names, time=times, active=active, now=now)

    def check_objects(self, snapshot):
        live = self.expected.live
        assert snapshot["id"].tolist() == [report.name for report in live]
        assert snapshot["time"].tolist() == [report.time for report in live]
        assert self.stream.clock == (self.expected.clock if self.expected.clock > -np.inf else None)
        assert Counter(self.stream.skipped) == self.expected.skipped
        points = np.array([report.position for report in live]).reshape(-1, self.dim)
        assert [list(row[1:-3]) for row in snapshot.tolist()] == points.tolist()
        return points

    def check_grouping(self, snapshot, points):
        if self.stream.method == "dg2cep":
            naive.check_counted_grouping(snapshot, *naive.dense_cell_neighbours(points, 1, self.min_samples))
        else:
            find = oracle.geographic_neighbours if self.geographic else oracle.neighbours
            naive.check_grouping(snapshot, find(points, points, self.eps), self.min_samples)


@pytest.mark.filterwarnings("ignore:These reports span")
@pytest.mark.parametrize("method", ["exact", "dg2cep"])
@pytest.mark.parametrize("seed", SEEDS)
def test_grouping_ids_and_events_match_a_refit(seed, method):
    history, members, used, announced = History(seed, method), {}, set(), set()
    twin = copy.deepcopy(history.stream)  # pickled and queried along the way, which must change nothing
    for step, call in enumerate(history.calls(80)):
        events = call(history.stream)
        assert call(twin) == events
        snapshot = history.stream.snapshot()
        points = history.check_objects(snapshot)
        history.check_grouping(snapshot, points)
        if history.expected.n_steps == 1:
            members = naive.check_identity(members, snapshot, events, used)
        else:  # it crossed a gap, and the members in between were not seen
            members = naive.members_by_id(snapshot)
            used.update(members)
        naive.replay_events(announced, events)
        assert announced == set(members) == set(history.stream.alerts()["label"])
        for event in events:
            if event.cluster in members and not history.geographic and history.expected.n_steps == 1:
                assert event.center == pytest.approx(points[snapshot["label"] == event.cluster].mean(axis=0), abs=1e-9)
        if step % 3 == 0:
            twin = pickle.loads(pickle.dumps(twin))
        if step % 2 == 0:
            np.testing.assert_array_equal(twin.labels(snapshot["id"]), snapshot["label"])
            cores = snapshot["core"]
            np.testing.assert_array_equal(twin.predict(points)[cores], snapshot["label"][cores])
            assert all(set(twin.members(cluster).tolist()) == members[cluster] for cluster in members)


@pytest.mark.filterwarnings("ignore:These reports span")
@pytest.mark.parametrize(("min_duration", "grace"), [(6, 0), (0, 5), (10, 5)])
@pytest.mark.parametrize("seed", SEEDS[::2])
def test_calmed_events_replay_and_leave_the_grouping_exact(seed, min_duration, grace):
    history, announced, first_seen, last_seen = History(seed, min_duration=min_duration, grace=grace), set(), {}, {}
    twin, clusters, peaks = copy.deepcopy(history.stream), {}, Counter()
    for call in history.calls(80):
        events = call(history.stream)
        assert call(twin) == events
        twin = pickle.loads(pickle.dumps(twin))
        snapshot, clock = history.stream.snapshot(), history.expected.clock
        history.check_grouping(snapshot, history.check_objects(snapshot))
        naive.replay_events(announced, events)
        last_seen.update(dict.fromkeys(clusters, clock))
        clusters = naive.members_by_id(snapshot)
        peaks |= Counter({cluster: len(members) for cluster, members in clusters.items()})
        alerts = history.stream.alerts()
        assert alerts[["label", "peak_size"]].tolist() == [(cluster, peaks[cluster]) for cluster in sorted(announced)]
        assert np.isnan(alerts["until"]).tolist() == [cluster in clusters for cluster in sorted(announced)]
        if history.expected.n_steps == 1:
            assert all(event.peak_size == peaks[event.cluster] for event in events)
        assert all(event.since <= event.until <= event.time for event in events if event.kind == "dispersed")
        for cluster in clusters:
            if first_seen.setdefault(cluster, clock) > -np.inf and not history.expected.moves["falls"]:
                assert (cluster in announced) == (clock - first_seen[cluster] >= min_duration)
        assert all(clock - last_seen[cluster] < grace for cluster in announced - set(clusters) if clock > -np.inf)
    naive.replay_events(announced, history.stream.advance(10**7) + history.stream.advance(10**8))
    assert not announced
