"""Where a vote takes the clock. src/_core/stream/ballots.pyx draws up the ballots."""

from __future__ import annotations

import numpy as np

from .._base.types import Array, Floats

AHEAD, BEHIND, IN_TIME, NO_VOTE, FORMER = range(5)
OPPOSED, UNOPPOSED, IN_BATCH = range(3)  # how recent a vote is; see src/_core/stream/held.pyx
FEW = 8  # as in src/_core/stream/held.pxd
LEAST_IN_BATCH = 3  # votes, for a batch to show that earlier ones were fast


def elect(
    times: Floats,
    sides: Array,
    are_suspects: Array,
    recency: Array,
    window: float,
    fleet_size: int,
    may_rise: tuple[bool, bool],
    may_fall: bool,
    is_careful: bool = False,
) -> tuple[float, bool, int] | None:
    """The new clock, whether it took the votes of suspects, and the votes for it; or None if the clock stands.

    Half of the voters take the clock forward, since new reports outweigh old ones; it takes more than half to go back.
    The trusted objects vote alone first. With the suspects, a side must also be most of `fleet_size`. Objects that
    a young clock has left behind (FORMER) count only toward going back, and only beside two new votes for about
    their time. `may_rise` is for the count without the suspects, and for that with them. Unless most recent votes are
    far later, a careful clock rises no further than a quarter of a window beyond the median: of all votes, or of those
    ahead if that is later.
    """
    for with_suspects in (False, True):
        may_vote = with_suspects | ~are_suspects
        n_voters = int(np.count_nonzero(may_vote & (sides < NO_VOTE)))
        least = max(2, fleet_size // 2 + 1) if with_suspects else 2
        is_ahead = may_vote & (sides == AHEAD)
        ahead, half = times[is_ahead], max(2, (n_voters + 1) // 2)
        if may_rise[with_suspects] and len(ahead) >= max(half, least):
            ahead.sort()
            ceiling = float(max(ahead[-half], lower_median(ahead))) + window / 4 if is_careful else np.inf
            time = min(_rise(ahead, ahead[-half], window), ceiling)
            if not with_suspects and ahead[-1] - ahead[0] >= window:
                time = _stop_before_fast_votes(time, times[is_ahead], recency[is_ahead] == IN_BATCH, window)
                time = _pass_slow_votes(time, times[is_ahead & (recency != OPPOSED)], window)
            return time, with_suspects, len(ahead)
        behind, former = np.sort(times[may_vote & (sides == BEHIND)]), times[sides == FORMER]
        if not may_fall or len(behind) < 2:
            continue
        former = former[np.abs(former - behind[-2]) < 2 * window]
        most = max(2, (n_voters + len(former)) // 2 + 1)
        if len(behind) + len(former) >= max(most, least):
            behind = np.sort(np.concatenate([behind, former]))
            median = behind[most - 1]
            return max(_second_latest(behind[behind - median < window / 2]), float(median)), with_suspects, len(behind)
    return None


def lower_median(times: Floats) -> float:
    """The latest time that more than half have reached."""
    middle = (len(times) - 1) // 2
    return float(np.partition(times, middle)[middle])


def _stop_before_fast_votes(time: float, ahead: Floats, is_in_batch: Array, window: float) -> float:
    """`time`; or the median, if `time` would make most of the batch late, and votes from earlier calls lead up to it.

    No delay of under a window explains those votes. A batch that only took long to collect has none before it.
    """
    if np.count_nonzero(is_in_batch) < LEAST_IN_BATCH:
        return time
    median = lower_median(ahead[is_in_batch])
    earlier = ahead[~is_in_batch & (ahead - time < window)]
    if time - median >= window and np.any(earlier - median >= window):
        return min(time, max(median, lower_median(ahead)))
    return time


def _pass_slow_votes(time: float, new: Floats, window: float) -> float:
    """`time`; or the median of the new votes, if many of them, and most, are a window ahead of it.

    When half of the objects are back from a gap, the median of all voters is the earliest vote: that of a slow device.
    """
    n_beyond = np.count_nonzero(new - time >= window)
    return lower_median(new) if n_beyond > max(FEW, len(new) // 2) else time


def _rise(times: Floats, median: float, window: float) -> float:
    """If most agree with the median, the clock stays within a window of it. If not, it goes on until the first gap.

    But if most lie within half a window, the few that are later do not make any of those late.
    """
    later = times[times >= median]
    if 2 * np.count_nonzero(np.abs(times - median) <= window / 2) > len(times):
        n_taken = np.count_nonzero(later - median < window)
    else:
        n_taken = 1 + np.argmax(np.diff(later, append=np.inf) >= window)
    taken = times[: len(times) - len(later) + n_taken]
    time, most = _second_latest(taken[median - taken < window]), len(times) // 2 + 1
    firsts = times[: len(times) - most + 1]
    close = firsts[times[most - 1 :] - firsts < window / 2]
    if len(close) and median - close[0] < window <= time - close[0]:
        return float(median)
    return time


def _second_latest(times: Floats) -> float:
    """Of sorted times; or the only one."""
    return float(times[-2:][0])
