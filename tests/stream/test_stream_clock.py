"""Wrong clocks, gaps and outages."""

import datetime as dt
import os
import pickle
from collections import Counter

import numpy as np
import pandas as pd
import pytest

import oracle
from clock_oracle import NaiveWindow
from feeds import SPOT, YEAR, either_way, send, skipped, told, wrong_offsets
from gridclust import ClusterStream
from gridclust._core.stream import tables, voting
from lost_rows import find_lost_rows
from windowless_oracle import NaiveWindowless


@either_way
@pytest.mark.parametrize("offset", [60, -60, 35, 20 * YEAR, -20 * YEAR])
@pytest.mark.parametrize("n_wrong", [2, 20, 40])
def test_fast_and_slow_clocks(n_wrong, offset, singly):
    stream, events, offsets = ClusterStream(1, 3, 30), [], offset * (np.arange(100) >= 100 - n_wrong)
    for time in range(0, 600, 5):
        events += send(stream, range(100), time + offsets, singly)
        assert (stream.clock, len(stream)) == (time, 100 - n_wrong)
    assert told(events) == [("formed", 0)]
    assert list(skipped(stream)) == ["early" if offset > 0 else "late"]


@either_way
@pytest.mark.parametrize("offsets", [[25], [20, 40, 60, 80], [28, 56, 84, 112]])
def test_clocks_that_are_fast_by_less_than_a_window_lose_their_pull(offsets, singly):
    stream, rng = ClusterStream(1, 3, 30), np.random.default_rng(0)
    offsets = rng.permutation(np.append(np.zeros(60), np.resize(offsets, 40)))
    for time in range(0, 300, 10):
        events = send(stream, range(100), time + np.arange(100) / 10 + offsets, singly)
        if time >= 100:
            assert events == []
            assert (stream.labels(np.flatnonzero(offsets == 0)) >= 0).all()
            assert abs(stream.clock - (time + 10)) < 30 / 4


def two_paces(offset):
    """24 devices report every 8 s and go wrong at 300; 36 report every 45 s. Returns ids, said and true times."""
    intervals = np.repeat([8, 45], [24, 36])
    times = [
        np.arange(phase, 1500, step) for phase, step in zip(np.arange(60) * 1.25 % intervals, intervals, strict=True)
    ]
    ids, times = np.repeat(np.arange(60), list(map(len, times))), np.concatenate(times)
    ids, times = ids[np.argsort(times)], np.sort(times)
    return ids, times + offset * ((ids < 24) & (times >= 300)), times


@pytest.mark.parametrize("seconds", [0, 15, 40])
@pytest.mark.parametrize("offset", [45, 58, 62, 70])
def test_a_fast_minority_that_sends_most_rows_loses_its_pull(offset, seconds):
    ids, said, true = two_paces(offset)
    assert find_lost_rows(ids, said, true, 60, seconds) == []
    stream = ClusterStream(1, 1, 60)
    for rows in np.split(np.arange(len(ids)), np.flatnonzero(np.diff(true // (seconds or 0.1))) + 1):
        stream.update(ids[rows, None] * [5.0, 0], ids[rows], said[rows])
        if 300 < true[rows[0]] < 400:
            stream = pickle.loads(pickle.dumps(stream))
        if true[rows[0]] > 500:
            assert (stream.labels(range(24, 60)) >= 0).mean() > 0.9


def test_ever_faster_devices_do_not_take_the_clock_past_a_fleet_that_has_just_reported():
    stream = ClusterStream(1, 1, 60)
    send(stream, range(100), 0, singly=False)
    send(stream, range(200, 202), 40, singly=False)
    send(stream, [*range(100, 130), *range(202, 204)], [10] * 30 + [90] * 2, singly=False)
    assert (stream.labels(range(130)) >= 0).all()
    assert skipped(stream) == {}


def test_a_slow_minority_that_sends_most_rows_does_not_hold_the_clock():
    stream, (ids, said, true) = ClusterStream(1, 1, 60), two_paces(-75)
    for device, time in zip(ids.tolist(), said, strict=True):
        stream.update([5.0 * device, 0], device, time)
    assert stream.clock == np.sort(true[ids >= 24])[-2]
    assert skipped(stream).keys() <= {"late", "stale"}
    assert sum(stream.skipped.values()) == (said != true).sum()


@pytest.mark.parametrize("n_wrong", [2, 9])
def test_wrong_dates_in_a_row(n_wrong):
    stream, noon = ClusterStream(1, 3, 300), dt.datetime(2027, 1, 1, 12)
    send(stream, range(50), noon)
    assert send(stream, range(n_wrong), dt.datetime(2096, 1, 1)) == []
    assert (stream.clock, len(stream), skipped(stream)) == (noon, 50, {})
    for minute in range(1, 10):
        assert send(stream, range(50), noon + dt.timedelta(minutes=minute)) == []
    assert (len(stream), skipped(stream)) == (50, {"early": n_wrong})


def test_a_report_that_the_clock_does_not_follow_is_dropped():
    stream = ClusterStream(1, 1, 30)
    send(stream, "abc", 0)
    assert stream.update([9, 9], "x", 1e9) == []
    send(stream, "abc", 29)
    assert (stream.labels("x").tolist(), skipped(stream)) == ([-1], {})
    send(stream, "abc", 30)
    assert skipped(stream) == {"early": 1}


def test_wrong_dates_beside_now():
    stream = ClusterStream(1, 3, 300)
    events = send(stream, "abc", 0) + stream.update(SPOT, "a", 1e8, now=10) + stream.update(SPOT, "b", 1e8, now=20)
    assert stream.clock == 20
    for time in range(60, 1200, 60):
        events += send(stream, "abc", time)
    assert (told(events), stream.clock, skipped(stream)) == ([("formed", 0)], 1140, {"early": 2})


def test_with_now_the_reports_do_not_move_the_clock():
    stream = ClusterStream(1, 3, 30)
    assert told(send(stream, "abc", 8, singly=False, now=5)) == [("formed", 0)]
    assert send(stream, "abc", 1000, singly=False, now=6) == []
    assert stream.clock == 6
    assert told(stream.advance(1000)) == [("dispersed", 0), ("formed", 1)]
    assert skipped(stream) == {}


@pytest.mark.parametrize("now", [False, True])
@pytest.mark.parametrize("offset", [1024 * 7 * 86_400, -1024 * 7 * 86_400])
def test_a_bad_start(offset, now):
    stream = ClusterStream(1, 5, 300)
    events = send(stream, "xy", offset) + send(stream, "abcde", range(5), **({"now": 4} if now else {}))
    assert [(event.kind, event.members) for event in events] == [("formed", tuple("abcde"))]
    assert (stream.clock, skipped(stream)) == (4 if now else 3, {})


@either_way
def test_a_whole_fleet_that_is_wrong_for_a_while(singly):
    stream = ClusterStream(1, 3, 30)
    for time in (0, 10, YEAR + 20, YEAR + 30, 40, 50):
        send(stream, range(10), time, singly)
        assert (stream.clock, len(stream), len(stream.alerts())) == (time, 10, 1)
    assert stream.alerts()["since"] <= 50
    assert not {"late", "stale"} & set(skipped(stream))


@either_way
def test_a_few_that_go_on_after_a_bad_start_of_many_keep_the_clock(singly):
    stream = ClusterStream(1, 3, 30)
    send(stream, range(10), YEAR, singly)
    events = [event for time in range(0, 100, 10) for event in send(stream, [20, 21, 22], time, singly)]
    assert told(events) == [("formed", 1), ("dispersed", 0)]
    assert (stream.clock, len(stream), skipped(stream)) == (90, 3, {"early": 10})


def test_a_row_that_is_late_between_two_wrong_starts_is_taken():
    stream = ClusterStream(1, 1, 30)
    send(stream, range(8), [0, 0, 56, 56, 0, 112, 112, 112])
    assert stream.clock == 112
    send(stream, range(8, 14), 0)
    assert (stream.clock, sorted(stream.snapshot()["id"]), skipped(stream)) == (0, [0, 1, 4, *range(8, 14)], {})


def test_a_careful_clock_starts_afresh_after_a_long_gap():
    stream, offsets = ClusterStream(1, 3, 30), 25 * (np.arange(50) >= 40)
    for time in range(0, 100, 10):
        send(stream, range(50), time + offsets)
    assert stream.clock == 90 + 30 / 4
    send(stream, range(50), 5000, singly=False) + send(stream, range(2), 5020)
    assert stream.clock == 5020


def test_a_tie_does_not_cost_a_vote_in_each_call(monkeypatch):
    stream, offsets = ClusterStream(1, 3, 30), -YEAR * (np.arange(10) >= 5)
    send(stream, range(10), 0)
    send(stream, range(10), 1 + offsets)
    votes, elect = [], voting.elect
    monkeypatch.setattr(voting, "elect", lambda *ballots: votes.append(ballots) or elect(*ballots))
    send(stream, range(5), 2)
    assert (stream.clock, len(votes)) == (2, 0)
    send(stream, [0], 3 - YEAR)
    assert (stream.clock, len(votes)) == (3 - YEAR, 1)


def test_a_wrong_now_is_put_right():
    stream = ClusterStream(1, 3, 30)
    for time, now in [(0, 0), (10, YEAR), (20, 20)]:
        send(stream, "abc", time, singly=False, now=now)
    assert (stream.clock, len(stream)) == (20, 3)


def test_a_backlog_that_comes_again_changes_nothing():
    stream = ClusterStream(1, 3, 30)
    for time in range(0, 300, 10):
        send(stream, range(10), time)
    for time in range(0, 200, 10):
        assert send(stream, range(10), time) == []
    assert (stream.clock, skipped(stream)) == (290, {"stale": 200})


@pytest.mark.parametrize("how", ["update", "one a call", "replay"])
def test_reports_a_day_apart_are_no_crowd(how):
    stream, times = ClusterStream(1, 3, 300), [0, 0, 86_400]
    if how == "replay":
        assert list(stream.replay([SPOT] * 3, time=times, step=30)) == []
    else:
        assert send(stream, "abc", times, singly=how != "update") == []
    assert (stream.snapshot()["label"] == -1).all()


def test_a_report_waits_for_one_that_is_about_to_expire():
    stream = ClusterStream(1, 3, 30)
    send(stream, "ab", 0) + send(stream, "xy", 20, place=[9, 9])
    assert stream.update([20, 20], "z", 40, now=20) == stream.update(SPOT, "x", 40, now=20) == []
    assert stream.snapshot()[["id", "x", "time"]].tolist()[2:] == [("x", 9, 20), ("y", 9, 20), ("z", 20, 40)]
    assert told(send(stream, "ab", 40, singly=False)) == [("formed", 0)]
    assert (stream.members(0).tolist(), skipped(stream)) == (["a", "b", "x"], {})


@pytest.mark.parametrize(("n_in_crowd", "n_elsewhere"), [(2, 200), (200, 2)], ids=["by members", "by age"])
def test_a_merge_holds_back_a_report_that_was_already_in(n_in_crowd, n_elsewhere):
    stream = ClusterStream(1, 2, 30)
    send(stream, range(10, 10 + n_in_crowd), 0, singly=False)
    send(stream, range(500, 500 + n_elsewhere), 0, singly=False, place=[9, 9])
    send(stream, [1, 2, 3], [20, 20, 40], place=[2, 0], now=20)
    assert stream.labels([1, 2, 3]).tolist() == [2, 2, 2]
    assert told(stream.update([1, 0], 4, 20, now=20))[0][0] == "merged"
    assert (stream.labels([1, 2, 3, 4, 10]) >= 0).tolist() == [True, True, False, True, True]
    stream.advance(40)
    assert (stream.labels([3]) >= 0, skipped(stream)) == (True, {})


def test_a_clock_that_starts_by_a_vote_is_the_time_that_two_have_reached():
    stream = ClusterStream(1, 3, 30)
    send(stream, "abcxy", [1, 2, 3, YEAR, YEAR], singly=False)
    assert stream.clock == 2


def test_fast_devices_that_are_most_of_a_cluster_do_not_cost_the_rest_their_reports():
    stream = ClusterStream(1, 1, 30)
    stream.update([[9, 9]] * 5 + [SPOT] * 3, range(8), [5, 5, 5, 5, 5, 0, 33, 33])
    assert (stream.clock, stream.labels([5, 6, 7]).tolist(), skipped(stream)) == (5, [1, -1, -1], {})


def test_one_slow_report_does_not_cost_a_crowd_that_is_ahead_of_now():
    stream = ClusterStream(1, 3, 30)
    send(stream, range(10), 102, singly=False, now=100)
    assert stream.update(SPOT, 99, 71, now=100) == []
    assert (len(stream), skipped(stream)) == (10, {"late": 1})


@either_way
@pytest.mark.parametrize("grace", [0, 600, 10 * 86_400])
def test_an_outage_does_not_count_toward_min_duration(grace, singly):
    stream = ClusterStream(1, 5, 600, min_duration=1200, grace=grace)
    assert send(stream, "abcde", 0, singly) + send(stream, "abcde", 86_400, singly) == []
    events = [event for time in (86_900, 87_400, 87_600) for event in send(stream, "abcde", time, singly)]
    assert [(event.kind, event.time, event.since) for event in events] == [("formed", 87_600, 86_400)]


@either_way
@pytest.mark.parametrize("grace", [0, 60])
def test_what_expired_in_a_gap_disperses_first(grace, singly):
    stream = ClusterStream(1, 3, 30, grace=grace)
    send(stream, "abcd", [0, 1, 2, 3])
    gone, new = send(stream, "abcd", 5000, singly)
    assert (gone.kind, gone.reason, gone.time, gone.until, gone.peak_size) == ("dispersed", "expired", 5000, 31, 4)
    assert (new.kind, new.cluster, new.since, len(stream), skipped(stream)) == ("formed", 1, 5000, 4, {})


def test_a_long_batch_is_no_gap():
    stream = ClusterStream(1, 3, 30)
    send(stream, "abc", 0)
    assert send(stream, "abc" * 4, np.repeat([10, 20, 30, 40], 3), singly=False) == []
    assert stream.clock == 40


def test_a_few_that_return_after_a_gap_are_followed_within_a_window():
    stream = ClusterStream(1, 3, 30)
    send(stream, range(50), 0)
    events = [event for time in range(5000, 5040, 10) for event in send(stream, range(3), time)]
    assert told(events) == [("dispersed", 0), ("formed", 1)]
    assert (stream.clock, len(stream), skipped(stream)) == (5030, 3, {})


def test_rare_rows_without_ids_are_all_played():
    stream, events = ClusterStream(1, 3, 30), []
    stream.update(np.full((50, 2), 9), time=0)
    for time in [1000, 1001, 1002, *range(2000, 9000, 1000)]:
        events += stream.update(SPOT, time=time)
    assert [(event.kind, event.size, event.time) for event in events] == [
        ("dispersed", 50, 1002),
        ("formed", 3, 1002),
        ("dispersed", 3, 2000),
    ]
    assert (stream.clock, skipped(stream)) == (7000, {})


def test_a_row_at_the_start_of_a_lull_is_played():
    stream = ClusterStream(1, 2, 30)
    send(stream, "ab", 0, place=[9, 9])
    events = send(stream, "cd", [28, 41], singly=False) + send(stream, "efgh", 500, singly=False, place=[5, 5])
    assert [event.members for event in events if event.kind == "formed"] == [("c", "d"), tuple("efgh")]
    assert skipped(stream) == {}


def test_a_jump_of_the_clock_makes_no_suspect():
    """Object 4 reports in the call that takes the clock across the first of two gaps."""
    stream = ClusterStream(1, 2, 30)
    send(stream, range(4, 12), 0, singly=False)
    assert send(stream, range(5), [60, 60, 60, 3000, 3000]) == []
    send(stream, [4, 6], 3005, singly=False)
    assert (stream.clock, stream.labels([3, 4, 6]).tolist()) == (3005, [2, 2, 2])


def test_an_object_that_waits_in_a_lull_keeps_its_newest_report():
    stream = ClusterStream(1, 2, 30)
    send(stream, "abcdd", [0, 5, 6, 31, 32])
    stream.advance(32)
    assert (stream.snapshot()["time"].tolist(), skipped(stream)) == ([5, 6, 32], {})


def test_a_report_that_is_replaced_during_a_vote_is_not_early():
    stream = ClusterStream(1, 2, 20)
    send(stream, range(4), 1, singly=False)
    send(stream, [6, 7, 8], 502, singly=False)
    send(stream, [9, 10, 6], 1002, singly=False)
    assert (stream.clock, skipped(stream)) == (1002, {})


def test_a_crowd_between_two_gaps_is_played():
    """Its objects have newer reports, far apart, before the vote on the first gap is over."""
    stream = ClusterStream(1, 3, 30)
    send(stream, range(50), 0, place=[9, 9])
    events = send(stream, range(3), 1000)
    for time in (2000, 2010):
        stream = pickle.loads(pickle.dumps(stream))
        events += stream.update([[20, 0], [30, 0], [40, 0]], range(3), time)
    assert [(event.kind, event.size, event.since) for event in events] == [
        ("dispersed", 50, 0),
        ("formed", 3, 1000),
        ("dispersed", 3, 1000),
    ]
    assert (stream.clock, skipped(stream)) == (2010, {})


@pytest.mark.parametrize(("second", "times"), [(90, [90, 105, 105, 105, 100]), (84, [105, 105, 105, 115])])
def test_a_cluster_spans_no_more_than_a_window_after_its_oldest_was_outnumbered(second, times):
    stream = ClusterStream(1, 2, 20)
    stream.update([SPOT] * 6, list("abcdef"), [81, second, 100, 100, 100, 100], now=100)
    stream.update([SPOT] * 4, list("cdef"), [105, 105, 105, 115], now=100)
    assert np.sort(stream.snapshot(), order="id")["time"].tolist() == times
    stream.advance(115)
    assert np.sort(stream.snapshot(), order="id")["time"].tolist() == [105, 105, 105, 115]
    assert skipped(stream) == {}


def test_a_replay_does_not_follow_two_wrong_rows_at_its_end():
    times = np.append(np.arange(1000), [8 * 3600] * 2)
    stream = ClusterStream(1, 3, 100)
    assert told(stream.replay(np.zeros((1002, 2)), np.arange(1002) % 50, times, step=10)) == [("formed", 0)]
    assert (stream.clock, len(stream)) == (999, 50)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", oracle.seeds(60))
def test_a_wrong_minority_is_as_if_it_were_not_there(seed):
    """The good devices give the events that they give alone, once the clock has found them."""
    rng = np.random.default_rng(seed)
    n, singly, first_wrong = int(rng.choice([10, 30, 100])), rng.random() < 0.5, rng.choice([0, 40])
    offsets = wrong_offsets(rng, n, rng.choice([0.05, 0.2, 0.4]))
    phases, is_good = np.sort(rng.random(n)) * rng.choice([0, 5]), offsets == 0
    places = np.where(is_good[:, None], rng.random((n, 2)) * (n / 2) ** 0.5, 100 + 5 * np.arange(n)[:, None])
    stream, alone = ClusterStream(1, 3, 20), ClusterStream(1, 3, 20)
    for start in range(0, 200, 5):
        places += rng.normal(0, 0.1, (n, 2))
        if start >= first_wrong:
            places[~is_good] = places[is_good][0]
        times, events, expected = start + phases + offsets * (start >= first_wrong), [], []
        for rows in np.arange(n)[:, None] if singly else [np.arange(n)]:
            events += stream.update(places[rows], rows, times[rows])
            rows = rows[is_good[rows] | (start < first_wrong)]
            expected += alone.update(places[rows], rows, times[rows])
        if singly and start == first_wrong == 0:  # the wrong ones may be most of those heard so far
            continue
        ours, theirs = (np.sort(each.snapshot(), order="id") for each in (stream, alone))
        assert ours[["id", "x", "y", "time", "core"]].tolist() == theirs[["id", "x", "y", "time", "core"]].tolist()
        assert stream.clock == alone.clock
        if first_wrong or not singly:
            assert events == expected


@pytest.mark.filterwarnings("ignore:These reports span")
@pytest.mark.parametrize("seed", [*oracle.seeds(80), 210, 404, 910])  # the last three hold a report again after a jump
@pytest.mark.parametrize("window", [20, None])
def test_any_feed_follows_the_oracle(window, seed):
    follow_the_oracle(seed, window)


@pytest.mark.filterwarnings("ignore:These reports span")
def test_those_feeds_reach_every_rule():
    moves = sum((follow_the_oracle(seed, 20) for seed in [*range(15, 31), 44, 51, 56, 95]), Counter())
    rules = {"runs", "leaps", "rises", "falls", "lasting", "careful", "in order", "held back", "outnumbered"}
    in_doubt = {"still slow", "caught up", "rose too little", "played late", "vote ended"}
    at_jumps = {"recalled", "pardoned", "went back", "voided", "passed slow votes", "out of turn"}
    assert set(moves) == rules | in_doubt | at_jumps | {"stopped before fast votes", "refuted", "repeated"}
    moves = sum((follow_the_oracle(seed, None) for seed in range(20)), Counter())
    assert set(moves) == {"rises", "falls", "lasting", "gives way"}


def follow_the_oracle(seed, window):
    """Feeds with gaps, lulls, delays, and any share of wrong clocks. The even objects are on a spot."""
    rng = np.random.default_rng(seed)
    n, has_ids = int(rng.choice([3, 8, 30])), rng.random() < 0.8

    def find_clusters(reports):
        return [[report for report in reports if report.position == SPOT]]

    stream = ClusterStream(1, 2, window, grace=rng.choice([0, 7]), min_duration=0 if window else rng.choice([0, 7]))
    expected = NaiveWindow(window, has_ids, find_clusters) if window else NaiveWindowless()
    twin, time, n_rows = pickle.loads(pickle.dumps(stream)), 0, 0
    for call in range(300):
        if call % 60 == 0:
            offsets = wrong_offsets(rng, n, rng.choice([0, 0.2, 0.4, 0.9]), least=rng.choice([5, 60]))
            offsets = np.round(offsets % 70 - 20) * (offsets != 0) if rng.random() < 0.3 else offsets
            size, pace = rng.choice([1, 1, 3, n]), rng.choice([1, 3, 12])
            share_with_now = 0.5 if call == 120 else 0.04
        if call % 20 == 0:
            fleet = rng.permutation(n)[: rng.choice([2, n, n])]
        time += int(rng.integers(0, pace + 1)) + int(rng.choice([0, 25, 500], p=[0.96, 0.02, 0.02]))
        devices = rng.choice(fleet, size)
        times = (time + offsets[devices] - rng.choice([0, 0, 0, 0, 2, 12, 30], size)).tolist()
        names = devices.tolist() if has_ids else list(range(n_rows, n_rows + size))
        places = [[3.0 * name, 0.0] if name % 2 else SPOT for name in names]
        active, now = (rng.random(size) < 0.95).tolist(), time if rng.random() < share_with_now else None
        if has_ids and rng.random() < 0.02:
            expected.remove(names)
            assert stream.remove(names) == twin.remove(names)
        else:
            expected.update(list(zip(names, places, times, active, strict=True)), -np.inf if now is None else now)
            arguments, options = (places, names if has_ids else None, times), {"active": active, "now": now}
            assert stream.update(*arguments, **options) == twin.update(*arguments, **options)
            n_rows += size
        assert stream.clock == (expected.clock if expected.clock > -np.inf else None)
        assert stream.snapshot()[["id", "time"]].tolist() == [(report.name, report.time) for report in expected.live]
        assert Counter(stream.skipped) == expected.skipped
        if call % 7 == 0:
            twin = pickle.loads(pickle.dumps(twin))
    return expected.moves


def play(table, eps, window, seconds):
    """Feed the rows in their true order, in batches of some seconds or one by one."""
    stream = ClusterStream(eps, 3, window, metric="geographic", min_duration=2 * window, grace=window)
    places, ids, times = table[["lat", "lon"]].to_numpy(), table["id"].to_numpy(), table["said"].to_numpy()
    starts = np.flatnonzero(np.diff(table["true"] // seconds, prepend=-1)) if seconds else np.arange(len(table))
    calls = zip(starts, [*starts[1:], len(table)], strict=True)
    return [event for a, b in calls for event in stream.update(places[a:b], ids[a:b], times[a:b])], stream


def with_slips(table, share, seed):
    """The table with some devices' clocks years off, and which rows are theirs."""
    rng, table = np.random.default_rng(seed), table.sort_values("time", kind="stable")
    devices = rng.choice(table["id"].unique(), round(share * table["id"].nunique()), replace=False)
    years = rng.choice([-19.6, -3, 1, 19.6], 1 if seed % 2 else len(devices))
    offsets = table["id"].map(dict(zip(devices, np.resize(years, len(devices)) * YEAR, strict=True))).fillna(0)
    true = (table["time"] - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
    return table.assign(true=true, said=true + offsets), offsets != 0


long_feed = pytest.mark.skipif("GRIDCLUST_SANITIZE" in os.environ, reason="takes minutes under the sanitizers")


@long_feed
@pytest.mark.parametrize("seconds", [0, 60])
@pytest.mark.parametrize("seed", oracle.seeds(2))
def test_ships_with_clocks_years_off_give_the_alerts_of_the_rest(real, seed, seconds):
    table, is_wrong = with_slips(real.read("ais_ny_harbor"), 0.05, seed)
    (events, stream), (expected, _) = play(table, 200, 600, seconds), play(table[~is_wrong], 200, 600, seconds)
    assert len(expected) > 50
    assert events == expected
    assert 0.99 * is_wrong.sum() <= sum(stream.skipped.values()) <= is_wrong.sum()


@long_feed
@pytest.mark.parametrize("seed", oracle.seeds(2))
def test_buses_with_clocks_years_off_give_the_alerts_of_the_rest(real, seed):
    table, is_wrong = with_slips(real.read("bus_austin"), 0.05, seed)
    (events, _), (expected, alone) = play(table, 150, 300, 30), play(table[~is_wrong], 150, 300, 30)
    assert len(expected) > 50
    # In a lull, a wrong bus that is new can bring the end of a gap forward by a call, and so change a last size.
    ours, theirs = ([(event.kind, event.since, event.peak_size) for event in each] for each in (events, expected))
    assert sorted(ours) == sorted(theirs)
    assert not any(alone.skipped.values())


@long_feed
def test_buses_lose_no_row_where_the_wrong_ones_are_at_times_most_of_those_heard(real):
    """They are all behind, so a good row is lost only by being early."""
    table, is_wrong = with_slips(real.read("bus_austin"), 0.4, 1)
    assert skipped(play(table[:150_000], 150, 300, 30)[1]) == {"late": is_wrong[:150_000].sum()}


@long_feed
@pytest.mark.filterwarnings("ignore:These reports span")
@pytest.mark.parametrize("seconds", [0, 30])
@pytest.mark.parametrize("share", [0.05, 0.2, 0.4])
@pytest.mark.parametrize("seed", oracle.seeds(1))
@pytest.mark.parametrize(("name", "window"), [("bus_austin", 300), ("ais_ny_harbor", 600)])
def test_real_feeds_with_clocks_years_off_lose_no_good_row(real, name, window, seed, share, seconds):
    table, _ = with_slips(real.read(name), share, seed + 1)
    assert find_lost_rows(*(table[column].to_numpy() for column in ("id", "said", "true")), window, seconds) == []


def test_who_lags_is_remembered_through_a_long_fall_as_in_a_pickled_copy():
    """The objects have expired and come back, so they have moved to new slots."""
    stream = ClusterStream(1, 1, 60)
    send(stream, range(20), 0, singly=False)
    send(stream, [30, 31], 50) + send(stream, [30, 31], 100) + send(stream, [32, 33], 100)
    send(stream, range(3), 45) + send(stream, [30, 31], 110)
    copy = pickle.loads(pickle.dumps(stream))
    for each in (stream, copy):
        send(each, range(3, 20), 20, singly=False)
        assert each.clock < 50
    lagging = [sorted(tables.read_lagging(each._keeper.window)[0]) for each in (stream, copy)]
    assert lagging[0] == lagging[1]
    assert {0, 1, 2} <= set(lagging[0])


def test_a_device_that_stays_ahead_of_a_careful_clock_is_counted():
    """Most rows are delivered 40 s late, but none is a window older than one of an earlier batch's."""
    stream, delays = ClusterStream(1, 1, 60), np.repeat([40, 0, -150], [14, 5, 1])
    for start in range(0, 1200, 60):
        times = (start + np.arange(0, 60, 10)[:, None] - delays).ravel()
        stream.update(np.arange(120)[:, None] % 20 * [5.0, 0], np.arange(120) % 20, times)
    assert stream.labels([19]) == -1
    assert stream.skipped["early"] > 100
