"""A stream's calls are all or nothing, whatever cuts them short."""

import pickle
import signal
from functools import partial

import numpy as np
import pytest

import faults
from gridclust import ClusterStream
from gridclust._incremental import route
from memory_cap import run_capped, under_a_cap

RNG = np.random.default_rng(0)
PLACES, MOVED = RNG.random((2, 120, 2)) * 9


def started(grace, texts=False, method="exact", window=30):
    """Announced clusters, young ones, some in their grace, held reports, and a live grid."""
    stream = ClusterStream(1, 3, window, min_duration=4 if grace else 0, grace=grace, method=method)
    names = np.arange(120).astype(str if texts else int)
    stream.update(PLACES[:80], names[:80], 0)
    stream.update(PLACES[:60], names[:60], 5)
    stream.update(MOVED[:12], names[:12], [6] * 10 + [1e9, -1e9])
    return stream


def outvoted(grace, texts=False, method="exact", window=30):
    """The same after a gap, with a clock that four strangers have taken, and good rows that it has skipped."""
    stream, names = started(grace, texts, method, window), np.arange(120).astype(str if texts else int)
    for time in (20, 40):  # a clock that has not run for a window would come back at once
        stream.update(PLACES[:60], names[:60], time)
    for time in range(5000, 5100, 10):
        stream.update(PLACES[116:], names[116:], time + 1e9)
        if time > 5030:
            stream.update(np.zeros((3, 2)), names[:3], time)
    return stream


def corrected(grace, texts=False, method="exact", window=None):
    """A fleet that began far ahead, one round before its corrected reports are followed."""
    stream, names = ClusterStream(1, 3, grace=grace), np.arange(120).astype(str if texts else int)
    stream.update(PLACES, names, 1e9)
    for time in range(7):
        stream.update(MOVED, names, time)
    return stream


def query(stream, ids):
    stream.predict(MOVED[:3]), stream.members(0), stream.alerts()
    return []


ROWS = np.arange(120)
CALLS = {
    "small": lambda stream, ids: stream.update(MOVED[20:30], ids[20:30], 12),
    "large": lambda stream, ids: stream.update(MOVED, list(ids), np.full(120, 31, np.int32)),
    "gap": lambda stream, ids: stream.update(PLACES[50:], ids[50:], 5000),
    "fall": lambda stream, ids: stream.update(PLACES[30:], ids[30:], -1e9),
    "recall": lambda stream, ids: stream.update(PLACES[:110], ids[:110], 9000),
    "series": lambda stream, ids: stream.update(MOVED, ids, 7),
    "advance": lambda stream, ids: stream.advance(33),
    "remove": lambda stream, ids: stream.remove(ids[:40]),
    "query": query,
}


def describe(stream, ids):
    """What it holds, and what it goes on to say."""
    stream = pickle.loads(pickle.dumps(stream)) if len(ids) % 2 else stream
    waiting = stream.remove([])
    state = stream.clock, len(stream), stream.skipped, stream.snapshot().tobytes(), stream.alerts().tobytes()
    later = stream.update(PLACES[:25], ids[:25], 34) + stream.advance(10_000) + stream.advance(20_000)
    return waiting, state, later, len(stream)


def check_trials(inject, name, grace, texts=False, method="exact", window=30, **options):
    ids = ROWS.astype(str) if texts else ROWS
    start = partial({"recall": outvoted, "series": corrected}.get(name, started), grace, texts, method, window)
    before, done = describe(start(), ids), start()
    events = CALLS[name](done, ids)
    _, *after = describe(done, ids)
    assert name == "query" or (after != list(before[1:]) and (events or grace))
    assert name != "recall" or done.skipped["late"] == start().skipped["late"] - 18
    outcomes = set()
    for number, trial in enumerate(inject(start, lambda s: CALLS[name](s, ids), **options)):
        waiting, *found = faults.in_another_thread(describe, trial.subject, ids[: 119 + number % 2])
        is_undone = trial.result is None and (waiting, *found) == before
        assert is_undone or ((trial.result or []) + waiting == events and found == after), trial.where
        outcomes.add(is_undone)
    assert True in outcomes


@pytest.mark.parametrize("grace", [0, 10])
@pytest.mark.parametrize("name", CALLS)
def test_ctrl_c_at_each_line(name, grace):
    check_trials(faults.at_each_line, name, grace)


def fail_each_allocation(name, grace):
    check_trials(faults.at_each_allocation, name, grace, texts=bool(grace), in_a_row=1 + grace)


@pytest.mark.parametrize("grace", [0, 10])
@pytest.mark.parametrize("name", CALLS)
def test_each_allocation_fails(name, grace):
    faults.in_a_subprocess(fail_each_allocation, name, grace)


def fail_by_counts():
    check_trials(faults.at_each_allocation, "large", 0, method="dg2cep")


def test_each_allocation_fails_by_counts():
    faults.in_a_subprocess(fail_by_counts)


def fail_without_a_window():
    check_trials(faults.at_each_allocation, "gap", 10, window=None)


def test_without_a_window():
    check_trials(faults.at_each_line, "gap", 10, window=None)
    faults.in_a_subprocess(fail_without_a_window)


def check_first_call(inject):
    def call(stream):
        return stream.update(PLACES[:30] / 3, time=0)

    events = call(ClusterStream(1, 3, 30))
    for trial in inject(lambda: ClusterStream(1, 3, 30), call):
        if len(trial.subject):
            assert (trial.result or []) + trial.subject.advance(0) == events, trial.where
        else:  # it has not even learnt its kinds of ids and times
            assert trial.subject.update(np.zeros((3, 3)), list("abc"), np.datetime64("2027"))[0].cluster == 0


def fail_first_call():
    check_first_call(faults.at_each_allocation)


def test_a_first_call():
    check_first_call(faults.at_each_line)
    faults.in_a_subprocess(fail_first_call)


def check_mending(inject):
    """A fault in the call after a fault; and one while the room of those who have left is given back."""

    def make():
        stream = ClusterStream(1, 3, 30, grace=5)
        stream.update(np.vstack([PLACES[:20] / 3, np.arange(2200).reshape(-1, 2) * 9 + 99]), np.arange(1120), 0)
        stream.update(PLACES[:20] / 3, ROWS[:20], 20)
        with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(route, "cluster_points", lambda *_: signal.raise_signal(signal.SIGINT))
            stream.update(MOVED, ROWS, 21)
        assert stream._keeper.window.is_in_call
        return stream

    whole = make()
    whole.advance(30)
    assert whole._keeper.window.numbers["n_rows"] == 1140 and not whole._keeper.window.is_sparse
    expected = describe(whole, ROWS)
    for trial in inject(make, lambda stream: stream.advance(30), step=3):
        trial.subject.advance(30)
        assert describe(trial.subject, ROWS) == expected, trial.where


def fail_mending():
    check_mending(faults.at_each_allocation)


def test_a_second_fault():
    check_mending(faults.at_each_line)
    faults.in_a_subprocess(fail_mending)


@pytest.mark.parametrize("grace", [0, 10])
def test_real_signals(grace):
    places = np.random.default_rng(0).random((20_005, 2)) * 120

    def make():
        stream = ClusterStream(1, 4, 30, grace=grace, n_jobs=2)
        stream.update(places[:10] / 100, np.arange(10) - 10, 0)
        stream.update(places[:20_000], np.arange(20_000), 20)
        return stream

    def call(stream):
        return stream.update(places[::-1], np.arange(20_005), 30)

    undone, done = make().advance(10_000), make()
    whole = call(done) + done.advance(10_000)
    for trial in faults.at_signals(make, call, n_trials=20):
        assert (trial.result or []) + trial.subject.advance(10_000) in (undone, whole), trial.where
        assert len(trial.subject) == len(trial.subject.alerts()) == 0


def test_a_call_from_a_signal_handler_is_refused(monkeypatch):
    stream = started(0)
    before = pickle.dumps(stream)
    with monkeypatch.context() as patch, pytest.raises(RuntimeError, match="middle of another"):
        patch.setattr(route, "cluster_points", lambda *_: pickle.dumps(stream))
        CALLS["large"](stream, ROWS)
    assert pickle.dumps(stream) == before


def test_threads_take_turns():
    stream = ClusterStream(1, 3)

    def feed(first):
        crowds = [[[first + 10.0 * k, 0]] * 3 for k in range(100)]
        return [event for crowd in crowds for event in stream.update(crowd) if len(stream.snapshot())]

    parts = faults.at_once(*[lambda first=first: feed(first) for first in range(0, 4000, 1000)])
    events = [event for part in parts for event in part]
    assert sorted(event.cluster for event in events) == list(range(400))
    assert sorted(name for event in events for name in event.members) == list(range(1200))


def two_crowds():
    stream = ClusterStream(1, 2, 30)
    return stream, stream.replay([[0, 0], [0, 0], [9, 9], [9, 9]], time=0, step=10)


def test_a_checkpoint_in_a_replay_keeps_the_other_events():
    stream, events = two_crowds()
    assert next(events).members == (0, 1)
    copy = pickle.loads(pickle.dumps(stream))
    assert [event.members for event in copy.advance(1)] == [(2, 3)] == [event.members for event in events]


def test_an_interrupted_replay_loses_no_event():
    def call(subject):
        for event in subject[1]:
            subject[2].append(event)

    for trial in faults.at_each_line(lambda: (*two_crowds(), []), call):
        stream, _, seen = trial.subject
        assert len(seen + stream.remove([])) == len(stream) // 2, trial.where


@under_a_cap
def test_a_large_update_under_a_cap():
    outcomes = run_capped(
        """
        for spare in (20, 60, 95, 145, 195, 245, 3000):
            cap(4000)
            stream = gridclust.ClusterStream(0.001, window=30)
            stream.update(X[:1000], np.arange(1000), 0)
            ids = np.arange(len(X))
            cap(spare)
            try:
                stream.update(X, ids, 1)
            except MemoryError:
                pass
            cap(4000)
            stream.advance(2)
            print(len(stream), len(stream.snapshot()), len(stream.alerts()) == len(stream.clusters()))
        """,
        4000,
    )
    assert set(zip(*[iter(outcomes)] * 3, strict=True)) == {("1000", "1000", "True"), ("1000000", "1000000", "True")}
