"""Times as users hold them. Inside they are float64: the numbers as given, or microseconds since 1970 in UTC."""

from __future__ import annotations

import datetime as dt
import math
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from .._base.types import Array, Floats
from .columns import explain_text, fill_gaps, for_kernels, is_missing, read_column
from .parameters import is_number

NUMBERS, NAIVE, ZONED = "numbers", "dates without a zone", "dates with a zone"
EPOCHS = {NAIVE: dt.datetime(1970, 1, 1), ZONED: dt.datetime(1970, 1, 1, tzinfo=dt.timezone.utc)}
MICROSECOND = dt.timedelta(microseconds=1)
FIRST_DATE, LAST_DATE = -6.21355968e16, 2.53402300799e17  # of Python's datetime


def read_times(time: Any) -> tuple[Floats, str | None]:
    """One time or many, NaN where there is none, and their kind if any tells it."""
    if isinstance(time, (int, float, dt.datetime)):
        value, kind = read_one_time(time)
        return np.array([value]), kind
    column = read_column(time, "time")
    if column.missing is not None and column.missing.all():
        return np.full(len(column.values), np.nan), None
    values = fill_gaps(column)
    if values.dtype.kind == "M":
        return _microseconds(values), ZONED if column.is_zoned else NAIVE
    if values.dtype.kind in "iuf":
        return for_kernels(values, np.float64), NUMBERS if len(values) else None
    read = [read_one_time(value) for value in values]
    kinds = {kind for _, kind in read if kind}
    if len(kinds) > 1:
        raise ValueError(f"time mixes {' and '.join(sorted(kinds))}.")
    return np.array([value for value, _ in read], np.float64), kinds.pop() if kinds else None


def _microseconds(dates: Array) -> Floats:
    counts = dates.astype("datetime64[us]").view(np.int64).astype(np.float64)
    counts[np.isnat(dates)] = np.nan
    return counts


def read_one_time(value: Any) -> tuple[float, str | None]:
    if is_missing(value):
        return math.nan, None
    if isinstance(value, dt.datetime):
        kind = NAIVE if value.utcoffset() is None else ZONED
        return float(dt.datetime.__sub__(value, EPOCHS[kind]) // MICROSECOND), kind
    if isinstance(value, (np.datetime64, dt.date)):
        return float(_microseconds(np.array([value], "datetime64[us]"))[0]), NAIVE
    if isinstance(value, (Real, Decimal)) and not isinstance(value, np.timedelta64):
        return float(value), NUMBERS
    if not isinstance(value, str):
        raise ValueError(f"time must be integers, floats or dates; got {value!r}.")
    hint = explain_text(value) if value.isidentifier() else " Parse text first, as with pandas.to_datetime."
    raise ValueError(f"time must be integers, floats or dates; got {str(value)!r}.{hint}")


def check_duration(duration: Any, name: str, may_be_zero: bool = False) -> None:
    length = _seconds(duration) if _is_timedelta(duration) else duration
    if not (is_number(length) and (length > 0 or (may_be_zero and length == 0)) and _is_finite(length)):
        least = "0 or more" if may_be_zero else "above 0"
        raise ValueError(f"The {name!r} parameter must be a finite number or timedelta, {least}. Got {duration!r}.")


def _is_finite(number: Any) -> bool:
    try:
        return math.isfinite(number)
    except OverflowError:  # an integer too large for a float
        return False


def measure_duration(duration: Any, name: str, kind: str | None) -> float:
    if kind in (NAIVE, ZONED):
        return float(round((_seconds(duration) if _is_timedelta(duration) else float(duration)) * 1e6))
    if _is_timedelta(duration) and _seconds(duration):
        raise ValueError(f"{name} is a timedelta, but the times are numbers of unknown unit. Give {name} in that unit.")
    return 0.0 if _is_timedelta(duration) else float(duration)


def _is_timedelta(duration: Any) -> bool:
    return isinstance(duration, (dt.timedelta, np.timedelta64))


def _seconds(duration: Any) -> float:
    if isinstance(duration, dt.timedelta):
        return duration.total_seconds()
    unit = np.datetime_data(duration.dtype)[0]
    if unit == "as":  # NumPy cannot convert between these and seconds
        return float(duration / np.timedelta64(1, "ms")) / 1000
    return math.nan if unit in "YM" else float(duration / np.timedelta64(1, "s"))


def show_time(time: float, kind: str | None) -> Any:
    """A time of the kind that the user gave; dates with a zone come back in UTC."""
    if not math.isfinite(time):
        return None
    return EPOCHS[kind] + dt.timedelta(microseconds=min(max(time, FIRST_DATE), LAST_DATE)) if kind in EPOCHS else time
