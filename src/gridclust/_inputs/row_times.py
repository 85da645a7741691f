"""The time of each row of a fit, without rounding. Streams read times as float64 instead, in times.py."""

from __future__ import annotations

import datetime as dt
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from .._base.memory import empty_on_large_pages
from .._base.types import Array
from .columns import Column, fill_gaps, is_missing, read_column
from .times import EPOCHS, MICROSECOND, NAIVE, NUMBERS, ZONED, read_one_time

DURATIONS = "timedeltas"
SECOND = 10**18  # lengths of time are whole attoseconds, NumPy's finest unit
TICKS = {"W": 604_800 * SECOND, "D": 86_400 * SECOND, "h": 3600 * SECOND, "m": 60 * SECOND, "s": SECOND}
TICKS |= {"ms": 10**15, "us": 10**12, "ns": 10**9, "ps": 10**6, "fs": 10**3, "as": 1}
NOT_A_TIME = -(2**63)
EXACT_IN_FLOAT = 2**53


class Times(NamedTuple):
    """Numbers as they were given, or dates as counts of `unit` since 1970, in UTC if they have a zone."""

    values: Array  # int64 or finite float64; Python integers if int64 cannot hold them
    kind: str
    unit: str | None = None  # a key of TICKS, or None for numbers

    def take(self, rows: Array) -> Times:
        return self._replace(values=self.values.take(rows))

    def to_numpy(self) -> Array:
        """Numbers, datetime64 or timedelta64."""
        if self.unit is None:
            return self.values
        if self.values.dtype == object:
            raise ValueError(f"These times span too long to be held in their finest unit, {self.unit!r}.")
        return self.values.view(f"{'m' if self.kind == DURATIONS else 'M'}8[{self.unit}]")

    def in_unit(self, unit: str | None) -> Times:
        """The same times in a unit that is at least as fine."""
        if unit is None or self.unit is None or unit == self.unit:
            return self
        return Times(_multiply(self.values, TICKS[self.unit] // TICKS[unit]), self.kind, unit)


def read_row_times(time: Any, n_rows: int) -> Times:
    """A private copy of `time`, which is one time a row or one for all."""
    is_one = isinstance(time, (Real, np.generic, dt.date, dt.timedelta))
    column = read_column([time] if is_one else time, "time")
    if isinstance(time, (list, tuple)) and _may_have_changed(column.values):
        column = read_column(np.array(time, object), "time")
    times, missing = read_exact_times(column, "time")
    if not is_one and len(times.values) != n_rows:
        raise ValueError(f"time has {len(times.values)} values for {n_rows} rows.")
    if missing is not None:
        raise ValueError(f"Row {missing.argmax()} has no time: the value there is missing or not finite.")
    return times._replace(values=times.values.repeat(n_rows)) if is_one else times


def _may_have_changed(values: Array) -> bool:
    """NumPy gives the values of a list one dtype, even if that rounds large integers or overflows far dates."""
    if values.dtype.kind == "f":
        return bool((np.abs(values) >= np.float64(EXACT_IN_FLOAT)).any())
    return values.dtype.kind in "Mm"


def read_exact_times(column: Column, name: str) -> tuple[Times, Array | None]:
    """The times, and a mask of the missing ones if there are any."""
    values, missing, is_zoned = column
    if values.dtype.kind in "Mm":
        times, gaps = _read_dates(values, is_zoned, name)
    elif values.dtype.kind == "f":
        times = Times(_copy(values, np.float64), NUMBERS)
        gaps = None if np.isfinite(times.values).all() else ~np.isfinite(times.values)
    elif values.dtype.kind in "iu":
        is_wide = values.dtype.kind == "u" and int(values.max(initial=0)) >= 2**63
        times, gaps = Times(values.astype(object) if is_wide else _copy(values, np.int64), NUMBERS), None
    else:
        times, gaps = _read_objects(fill_gaps(column), name)
    if missing is None:
        return times, gaps
    return times, missing if gaps is None else missing | gaps


def _copy(values: Array, dtype: Any) -> Array:
    copy = empty_on_large_pages(len(values), dtype)
    copy[:] = values
    return copy


def _read_dates(dates: Array, is_zoned: bool, name: str) -> tuple[Times, Array | None]:
    unit = np.datetime_data(dates.dtype)[0]
    if unit in ("Y", "M") and dates.dtype.kind == "m":
        raise ValueError(f"{name} is in months or years, whose length varies. Give it in days.")
    unit = unit if unit in TICKS else "D" if dates.dtype.kind == "M" else "s"
    counts = _copy(dates, f"{dates.dtype.kind}8[{unit}]").view(np.int64)
    kind = DURATIONS if dates.dtype.kind == "m" else ZONED if is_zoned else NAIVE
    return Times(counts, kind, unit), counts == NOT_A_TIME if counts.min(initial=0) == NOT_A_TIME else None


def _read_objects(values: Array, name: str) -> tuple[Times, Array | None]:
    read = [_read_object(value, name) for value in values]
    if None in read:
        return Times(np.zeros(len(read), np.int64), NUMBERS), np.array([one is None for one in read])
    counts, kinds, units = ([one[field] for one in read if one] for field in range(3))
    if len(set(kinds)) > 1:
        raise ValueError(f"{name} mixes {' and '.join(sorted(set(kinds)))}.")
    if not kinds or kinds[0] == NUMBERS:
        return Times(
            as_exact_floats(np.array(counts, object)) if float in map(type, counts) else _pack(counts), NUMBERS
        ), None
    finest = min(set(units), key=TICKS.__getitem__)
    if len(set(units)) > 1:
        counts = [count * (TICKS[unit] // TICKS[finest]) for count, unit in zip(counts, units, strict=True)]
    return Times(_pack(counts), kinds[0], finest), None


def _read_object(value: Any, name: str) -> tuple[Any, str, Any] | None:
    """The count, the kind and the unit, or None for a gap."""
    if is_missing(value):
        return None
    if isinstance(value, (dt.timedelta, np.timedelta64)):
        count, unit = count_ticks(value, name)
        return count, DURATIONS, unit
    if isinstance(value, dt.datetime):
        kind = NAIVE if value.utcoffset() is None else ZONED
        count = dt.datetime.__sub__(value, EPOCHS[kind]) // MICROSECOND
        nanoseconds = getattr(value, "nanosecond", 0)  # of pandas
        return (count * 1000 + nanoseconds, kind, "ns") if nanoseconds else (count, kind, "us")
    if isinstance(value, (np.datetime64, dt.date)):
        times = _read_dates(np.array([np.datetime64(value)]), False, name)[0]
        return int(times.values[0]), NAIVE, times.unit
    if isinstance(value, Integral):
        return int(value), NUMBERS, None
    number = read_one_time(value)[0]
    if not np.isfinite(number):
        return None
    is_whole_decimal = not isinstance(value, Real) and value == int(value)  # as databases give wide integers
    return int(value) if is_whole_decimal else number, NUMBERS, None


def count_ticks(duration: Any, name: str) -> tuple[int, str]:
    """A timedelta of Python, pandas or NumPy as a count and its unit."""
    if hasattr(duration, "to_timedelta64"):  # pandas, which has nanoseconds
        duration = duration.to_timedelta64()
    if isinstance(duration, dt.timedelta):
        return duration // MICROSECOND, "us"
    times = _read_dates(np.array([duration]), False, name)[0]
    return int(times.values[0]), str(times.unit)


def _pack(counts: list[Any]) -> Array:
    fits = min(counts, default=0) > NOT_A_TIME and max(counts, default=0) < 2**63
    return np.array(counts, np.int64 if fits else object)


def _multiply(counts: Array, factor: int) -> Array:
    largest = max(-int(counts.min(initial=0)), int(counts.max(initial=1)))
    return counts * factor if largest * factor < 2**63 else counts.astype(object) * factor


def as_exact_floats(numbers: Array) -> Array:
    floats = numbers.astype(np.float64)
    large = np.abs(floats) >= EXACT_IN_FLOAT
    if numbers[large].tolist() != floats[large].tolist():  # Python compares integers with floats exactly
        raise ValueError("time mixes floats with integers that are too large for a float. Give all as integers.")
    return floats


def check_same_kind(times: Times, earlier: Times) -> None:
    if times.kind != earlier.kind:
        raise ValueError(f"time holds {times.kind}, but the earlier times are {earlier.kind}.")


def join_times(batches: Sequence[Times]) -> Times:
    """One after the other: dates in the finest of their units, and numbers as floats if any are."""
    if len(batches) == 1:
        return batches[0]
    for batch in batches:
        check_same_kind(batch, batches[0])
    unit = min((batch.unit for batch in batches if batch.unit), key=TICKS.__getitem__, default=None)
    parts = [batch.in_unit(unit).values for batch in batches]
    if any(part.dtype.kind == "f" for part in parts):
        parts = [part if part.dtype.kind == "f" else as_exact_floats(part) for part in parts]
    return Times(np.concatenate(parts), batches[0].kind, unit)
