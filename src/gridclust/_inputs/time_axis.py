"""From exact times to a float64 column and a limit, such that comparing in float64 gives the exact answer."""

from __future__ import annotations

import datetime as dt
import math
from fractions import Fraction
from numbers import Rational
from typing import Any, NamedTuple

import numpy as np

from .._base.memory import empty_on_large_pages
from .._base.types import Array, Floats
from .row_times import SECOND, TICKS, Times, check_same_kind, count_ticks, join_times
from .times import measure_duration

REACH = 2**51  # of whole numbers from the origin, so that their differences, and those plus a half, are exact floats
BLOCK = 1 << 14  # times that are converted together, so that they stay in the cache


class Rounding(NamedTuple):
    """Whole times that are rounded down to steps, with the limit rounded up.

    Each pair that is within the limit stays so. One that is a hair beyond may come within it, which must be checked.
    """

    in_order: Array  # the times that are on the axis, less `origin`
    origin: int  # the earliest of them
    step: int
    limit: int

    @property
    def rounded_limit(self) -> int:
        return -(-self.limit // self.step)

    def brings_earlier_near(self, offsets: Array) -> bool:
        """Whether a time on the axis is too early for one of these, but not once both are rounded."""
        n_too_early = self.in_order.searchsorted(offsets - self.limit)
        gaps = offsets // self.step - self.in_order[n_too_early - 1] // self.step
        return bool(((gaps <= self.rounded_limit) & (n_too_early > 0)).any())

    def brings_later_near(self, offsets: Array) -> bool:
        first_too_late = self.in_order.searchsorted(offsets + self.limit, "right")
        gaps = self.in_order.take(first_too_late, mode="clip") // self.step - offsets // self.step
        return bool(((gaps <= self.rounded_limit) & (first_too_late < len(self.in_order))).any())

    def place(self, counts: Array) -> Floats | None:
        """The places of further times, or None if they are too far out, or rounding would change a pair."""
        farthest = max(self.origin - int(counts.min()), int(counts.max()) - self.origin)
        if farthest > 4 * REACH * self.step:
            return None
        may_overflow = max(farthest + self.limit, abs(self.origin), self.step) >= 2**63
        offsets = (counts.astype(object) if may_overflow else counts) - self.origin
        in_order = np.sort(offsets)  # which makes the searches several times as fast
        if self.brings_earlier_near(in_order) or self.brings_later_near(in_order):
            return None
        return (offsets // self.step).astype(np.float64)


class TimeAxis(NamedTuple):
    """Two rows are near in time if their places differ by at most `limit`.

    Floats are their own places. Whole times are at (time - origin) / step, and the limit lies halfway between two
    whole numbers, so that no pair is a tie. Times that had to be rounded or ranked have no step.

    Floats with a `time_eps` of 0 are at their ranks among the `distinct` ones. No scale could make a limit of 0 as long
    as eps, so neither a grid nor a tree would part rows by the times themselves.
    """

    limit: float
    like: Times  # no times, of the kind, unit and dtype of those that were placed
    origin: int = 0
    step: int | None = 1
    distinct: Floats | None = None
    rounding: Rounding | None = None

    def place(self, times: Times) -> Floats | None:
        """The places of further times, or None if this axis has no exact place for one of them."""
        check_same_kind(times, self.like)
        if self.like.values.dtype.kind == "f":
            values = join_times([self.like, times]).values
            return values if self.distinct is None else _place_among(values, self.distinct)
        if (counts := _count_in(times, self.like.unit)) is None:
            return None
        if self.step is None:
            return None if self.rounding is None else self.rounding.place(counts)
        if max(self.origin - int(counts.min()), int(counts.max()) - self.origin) > REACH * self.step:
            return None
        return _place_by_steps(counts, self.origin, self.step)


def place_times(times: Times, time_eps: Any) -> tuple[Floats, TimeAxis]:
    """The place of each time, and the axis. `time_eps` has passed `check_duration`."""
    values, like = times.values, times._replace(values=times.values[:0].copy())
    if values.dtype.kind == "f":
        if (length := measure_duration(time_eps, "time_eps", times.kind)) > 0:
            return values, TimeAxis(length, like)
        distinct = np.unique(values)
        return distinct.searchsorted(values).astype(np.float64), TimeAxis(0.5, like, distinct=distinct)
    limit = count_limit(time_eps, times)
    low, high = (int(values.min()), int(values.max())) if len(values) else (0, 0)
    step = 1
    while high - low > 2 * (REACH - 1) * step:
        step *= 10  # nanoseconds are mostly whole microseconds
    origin = low + (high - low) // (2 * step) * step
    if (places := _place_by_steps(values, origin, step)) is not None:
        return places, TimeAxis(min(limit // step, 2 * REACH) + 0.5, like, origin, step)
    if limit >= high - low:
        return np.zeros(len(values)), TimeAxis(0.5, like, step=None)
    offsets = (values if high - low < 2**63 else values.astype(object)) - low
    rounding = Rounding(np.sort(offsets), low, step, limit)
    blocks = (rounding.in_order[start : start + BLOCK] for start in range(0, len(offsets), BLOCK))
    if not any(map(rounding.brings_earlier_near, blocks)):
        axis = TimeAxis(rounding.rounded_limit + 0.5, like, step=None, rounding=rounding)
        return (offsets // step).astype(np.float64), axis
    places, limit = _place_by_rank(offsets, limit)
    return places, TimeAxis(limit + 0.5, like, step=None)


def count_limit(time_eps: Any, times: Times) -> int:
    """The largest difference between two of these whole times that is within `time_eps`."""
    is_timedelta = isinstance(time_eps, (dt.timedelta, np.timedelta64))
    if times.unit is None:
        return math.floor(measure_duration(time_eps, "time_eps", times.kind) if is_timedelta else _exactly(time_eps))
    tick = TICKS[times.unit]
    if is_timedelta:
        count, unit = count_ticks(time_eps, "time_eps")
        return count * TICKS[unit] // tick
    grain = min(tick, TICKS["ns"])  # seconds are rounded to this, so that 0.7 + 0.1 reaches 800 ms
    return round(_exactly(time_eps) * SECOND / grain) * grain // tick


def _exactly(number: Any) -> Fraction:
    """A whole number as it is, and any other float as it is printed."""
    if isinstance(number, Rational):
        return Fraction(int(number.numerator), int(number.denominator))
    return Fraction(int(number)) if number == int(number) else Fraction(str(number))


def _count_in(times: Times, unit: str | None) -> Array | None:
    """The times as whole counts of this unit, or None if they are not whole."""
    values = times.values
    if values.dtype.kind == "f":
        is_whole = np.abs(values).max() <= REACH and (values == np.floor(values)).all()
        return values.astype(np.int64) if is_whole else None
    if unit is None or times.unit is None or TICKS[times.unit] >= TICKS[unit]:
        return times.in_unit(unit).values
    factor = TICKS[unit] // TICKS[times.unit]
    values = values if factor < 2**63 else values.astype(object)
    return None if (values % factor).any() else values // factor


def _place_among(values: Floats, distinct: Floats) -> Floats:
    """The rank of each value among the distinct ones, or -1 if it is not one of them."""
    ranks = distinct.searchsorted(values)
    ranks[distinct.take(ranks, mode="clip") != values] = -1
    return ranks.astype(np.float64)


def _place_by_steps(counts: Array, origin: int, step: int) -> Floats | None:
    """The counts must be within REACH steps of the origin."""
    may_overflow = abs(origin) >= 2**63 or REACH * step >= 2**63
    return count_steps(counts.astype(object) if may_overflow else counts, origin, step, np.float64)


def count_steps(counts: Array, origin: int, step: int, dtype: type) -> Array | None:
    """(counts - origin) / step, or None if that is not whole. The differences must fit the dtype of the counts."""
    places = empty_on_large_pages(len(counts), dtype)
    for start in range(0, len(counts), BLOCK):
        offsets = counts[start : start + BLOCK] - origin
        if step > 1:
            offsets, given = offsets // step, offsets
            if (offsets * step != given).any():
                return None
        places[start : start + BLOCK] = offsets
    return places


def _place_by_rank(offsets: Array, limit: int) -> tuple[Floats, int]:
    """Small whole numbers, and a limit, by which the same pairs are near.

    Write each time as q * limit + r. Two times are near exactly if their q are equal, or differ by one while the later
    has the r that is not larger. So r may be replaced by its rank and the limit by the number of ranks, and a larger
    gap in q may shrink to two.
    """
    if limit == 0:
        return np.unique(offsets, return_inverse=True)[1].astype(np.float64), 0
    periods, period_of = np.unique(offsets // limit, return_inverse=True)
    rests, rank_of = np.unique(offsets % limit, return_inverse=True)
    starts = np.concatenate([[0], np.minimum(np.diff(periods), 2).astype(np.int64).cumsum()])
    if (int(starts[-1]) + 1) * len(rests) > 2 * REACH:
        raise ValueError("These times are too many and too fine to compare exactly. Round them to microseconds.")
    return (starts[period_of] * len(rests) + rank_of).astype(np.float64), len(rests)
