"""Checking a call against what the stream has had so far. Nothing changes until the call is accepted."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._inputs.ids import INTEGERS, TEXT, UNNAMED, UNSIGNED, read_ids
from .._inputs.tables import check_row_count
from .._inputs.times import read_times
from .._space import Space
from .._types import Floats
from . import reports as reading
from .reports import Reports

NO_REPORTS = Reports(np.empty((0, 2)), [], np.empty(0), None)


class Habits(NamedTuple):
    """What the first rows have fixed."""

    id_kind: str | None = None
    time_kind: str | None = None
    n_columns: int | None = None
    columns: list[str] | None = None
    has_negative_ids: bool = False


class Call(NamedTuple):
    reports: Reports  # the valid ones
    n_invalid: int
    now: float
    habits: Habits  # once it is accepted


@dataclass
class Intake:
    space: Space
    needs_time: bool
    is_flat: bool  # the method has no third dimension
    habits: Habits
    n_unnamed: int = 0  # rows without ids are numbered as they are given, skipped ones too

    def read(self, positions: Any, ids: Any, time: Any, active: Any, now: Any) -> Call:
        coordinates, columns = self.read_positions(positions)
        n_rows = len(coordinates)
        check_row_count(n_rows)
        names, no_id, id_kind = (np.arange(n_rows) + self.n_unnamed, None, UNNAMED) if ids is None else read_ids(ids)
        if len(names) != n_rows:
            raise ValueError(f"ids has {len(names)} values for {n_rows} rows.")
        if time is not None or now is not None:
            times, time_kind = read_times(now if time is None else time)
            times = reading.one_a_row(times, n_rows, "time")
        elif n_rows and (self.needs_time or self.habits.time_kind):
            raise ValueError("This stream goes by time, so its reports need one: pass time=.")
        else:
            times, time_kind = np.zeros(n_rows), None
        call = Call(NO_REPORTS, n_rows, -math.inf, self.habits) if now is None else self.read_now(now)
        time_kind = self._check_time_kind(time_kind, call.habits)
        given = Reports(coordinates, names, times, None if active is None else reading.read_active(active, n_rows))
        valid = reading.drop_invalid(given, no_id, self.space)
        if len(valid.times) == 0:
            return call._replace(n_invalid=n_rows)
        id_kind, has_negative_ids = self._check_id_kind(id_kind, valid.names)
        habits = Habits(id_kind, time_kind, coordinates.shape[1], columns, has_negative_ids)
        return Call(valid, n_rows - len(valid.times), call.now, habits)

    def accept(self, call: Call, ids: Any) -> None:
        if ids is None:
            self.n_unnamed += call.n_invalid + len(call.reports.times)

    def read_now(self, now: Any) -> Call:
        moments, kind = read_times(now)
        if len(moments) != 1 or not math.isfinite(moments[0]):
            raise ValueError(f"now must be one valid time. Got {now!r}.")
        habits = self.habits._replace(time_kind=self._check_time_kind(kind, self.habits))
        return Call(NO_REPORTS, 0, float(moments[0]), habits)

    def read_positions(self, positions: Any) -> tuple[Floats, list[str] | None]:
        coordinates, columns = reading.read_positions(positions, self.space, self.habits.columns)
        n_columns, expected = coordinates.shape[1], self.habits.n_columns
        if len(coordinates) and expected not in (None, n_columns):
            raise ValueError(f"The positions have {n_columns} columns, but the stream has {expected}.")
        if self.is_flat and n_columns == 3:
            raise ValueError('method="dg2cep" is for the plane and the sphere; use method="exact" in 3-D.')
        return coordinates, columns

    def check_still_fits(self, habits: Habits) -> None:
        """A replay is read first and played later, and other calls may come between."""
        now = self.habits
        if now.id_kind and (now.n_columns, now.time_kind, now.id_kind == TEXT) != (
            habits.n_columns,
            habits.time_kind,
            habits.id_kind == TEXT,
        ):
            raise ValueError("The stream has taken other kinds of ids, times or positions since replay was called.")

    @staticmethod
    def _check_time_kind(kind: str | None, habits: Habits) -> str | None:
        if kind and kind != habits.time_kind and (habits.time_kind or habits.id_kind):
            raise ValueError(f"The stream has had {habits.time_kind or 'no times'}, and cannot take {kind}.")
        return kind or habits.time_kind

    def _check_id_kind(self, kind: str | None, names: Any) -> tuple[str | None, bool]:
        known = self.habits.id_kind or kind
        has_negative_ids = self.habits.has_negative_ids or (kind == INTEGERS and bool(names.min() < 0))
        if kind == known:
            return kind, has_negative_ids
        if {kind, known} == {INTEGERS, UNSIGNED} and not has_negative_ids:
            return UNSIGNED, False
        raise ValueError(f"The stream has had {known}, and cannot take {kind}.")
