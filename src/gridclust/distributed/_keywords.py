"""The times, groups and ids of rows.

No task sees all groups or all ids. A partition numbers its own, and sends each tile the values that its rows there
have. The tile numbers those anew. So that a group meets in one tile, its values give it a place on the axes along
which tiles are cut. Two groups with the same place only share their tiles.
"""

from __future__ import annotations

import datetime as dt
import zlib
from typing import Any
from uuid import UUID

import numpy as np
from narwhals.dependencies import get_pandas

from .._base.types import Floats
from .._dbscan.metadata import Metadata
from .._inputs.categories import INTEGERS, TEXTS, Categories, Levels
from .._inputs.row_times import SECOND, TICKS, Times, count_ticks
from .._inputs.times import NUMBERS, measure_duration

NANOSECOND = 1e-9  # to which a time_eps in seconds is rounded


def list_kinds(keywords: Metadata) -> dict[str, str]:
    """What each keyword holds, in words. It must be the same in all partitions."""
    kinds = {} if keywords.time is None else {"time": keywords.time.kind}
    for name, categories in (("groups", keywords.groups), ("ids", keywords.ids)):
        if categories is not None:
            kinds[name] = " and ".join(levels.kind for levels in categories.levels)
    return kinds


def list_places(keywords: Metadata) -> list[Floats]:
    """A column for each axis that tiles have besides those of space: time, and then each column of the groups."""
    return ([] if keywords.time is None else [_place_times(keywords.time)]) + _place_categories(keywords.groups)


def list_checked(keywords: Metadata) -> list[Floats]:
    """Columns that show whether a later read gives other values."""
    numbers = [one.numbers.astype(np.float64) for one in (keywords.groups, keywords.ids) if one is not None]
    return list_places(keywords) + _place_categories(keywords.ids) + numbers


def measure_time_eps(time_eps: Any, kind: str) -> float:
    """No less than time_eps, on the time axis of the tiles."""
    if kind == NUMBERS:
        return measure_duration(time_eps, "time_eps", kind)
    if not isinstance(time_eps, (dt.timedelta, np.timedelta64)):
        return float(time_eps) + NANOSECOND
    count, unit = count_ticks(time_eps, "time_eps")
    return count * TICKS[unit] / SECOND + NANOSECOND


def _place_times(times: Times) -> Floats:
    """Seconds, or the numbers as given. The rounding is covered by the margin of the tiles."""
    return times.values.astype(np.float64) * (1.0 if times.unit is None else TICKS[times.unit] / SECOND)


def _place_categories(categories: Categories | None) -> list[Floats]:
    if categories is None:
        return []
    return [_place_levels(levels).take(categories.numbers) for levels in categories.levels]


def _place_levels(levels: Levels) -> Floats:
    """Equal values get equal places in every process, whatever their dtype.

    Dates and small integers keep their order, so that a partition of data that is sorted by them goes to few tiles.
    """
    if levels.unit is not None:
        return np.array(levels.as_keys(), np.float64)
    if levels.kind == INTEGERS:
        bits = levels.values.astype(np.uint64)
        return ((bits ^ (bits >> np.uint64(53))) & np.uint64(2**53 - 1)).astype(np.float64)
    values, pandas = levels.values.tolist(), get_pandas()
    if levels.kind != TEXTS:
        if not (isinstance(values[0], UUID) or (pandas and isinstance(values[0], pandas.Period))):
            return np.zeros(len(values))  # equal objects may be written differently
        values = list(map(str, values))
    return np.array([zlib.crc32(text.encode(errors="replace")) for text in values], np.float64)
