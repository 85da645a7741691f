"""Checking a call against the kinds of rows that the stream has had. Nothing here changes the stream."""

from __future__ import annotations

import datetime as dt
import math
from typing import Any, NamedTuple

import numpy as np

from .._base.types import Floats
from .._geometry.metrics import geometry_of
from .._inputs.columns import explain_text
from .._inputs.ids import INTEGERS, TEXT, UNNAMED, UNSIGNED, read_ids
from .._inputs.tables import check_row_count
from .._inputs.times import NAIVE, ZONED, read_times
from . import reports as reading
from .reports import Reports
from .settings import Parameters, Schema

NO_REPORTS = Reports(np.empty((0, 2)), [], np.empty(0), None)


class Call(NamedTuple):
    schema: Schema  # once the call is made
    reports: Reports = NO_REPORTS  # the valid ones
    now: float = -math.inf
    n_invalid: int = 0
    n_unnamed: int = 0  # rows without ids are numbered as they are given, skipped ones too


class Intake:
    def __init__(self, parameters: Parameters) -> None:
        self.geometry = geometry_of(parameters.metric)
        self.needs_time = parameters.window is not None or bool(parameters.min_duration) or bool(parameters.grace)
        self.is_flat = parameters.method == "dg2cep"

    def read(
        self, schema: Schema, first_number: int, positions: Any, ids: Any, time: Any, active: Any, now: Any
    ) -> Call:
        coordinates, placed = self.read_positions(schema, positions)
        n_rows = len(coordinates)
        check_row_count(n_rows)
        if ids is None:
            names, no_id, id_kind = np.arange(first_number, first_number + n_rows, dtype=np.int64), None, UNNAMED
        else:
            names, no_id, id_kind = read_ids(ids)  # type: ignore[assignment]
        if len(names) != n_rows:
            raise ValueError(f"ids has {len(names)} values for {n_rows} rows.{explain_text(ids)}")
        call = Call(schema) if now is None else read_now(schema, now)
        if time is not None or now is not None:
            times, time_kind = read_times_like(call.schema, now if time is None else time)
            times = reading.one_a_row(times, n_rows, "time")
        elif n_rows and (self.needs_time or schema.time_kind):
            raise ValueError("This stream goes by time, so its reports need one: pass time=.")
        else:
            times, time_kind = np.zeros(n_rows), None
        given = Reports(coordinates, names, times, None if active is None else reading.read_active(active, n_rows))
        valid = reading.drop_invalid(given, no_id, self.geometry)
        n_invalid, n_unnamed = n_rows - len(valid.times), n_rows if ids is None else 0
        if n_invalid == n_rows:
            return Call(call.schema, NO_REPORTS, call.now, n_invalid, n_unnamed)
        known_ids, has_negative_ids = _check_id_kind(schema, id_kind, valid.names)
        new = Schema(known_ids, time_kind, coordinates.shape[1], placed.columns, has_negative_ids, placed.crs)
        return Call(schema if new == schema else new, valid, call.now, n_invalid, n_unnamed)

    def read_positions(self, schema: Schema, positions: Any) -> tuple[Floats, Schema]:
        """The coordinates, and the schema with their column names and CRS."""
        coordinates, columns, crs = reading.read_positions(positions, self.geometry, schema.columns)
        n_columns = coordinates.shape[1]
        if len(coordinates) and schema.n_columns not in (None, n_columns):
            raise ValueError(f"The positions have {n_columns} columns, but the stream has {schema.n_columns}.")
        if self.is_flat and n_columns == 3:
            raise ValueError('method="dg2cep" is for the plane and the sphere; use method="exact" in 3-D.')
        if crs is not None and self.geometry.crs_to_match(crs) is not None:
            if schema.crs is not None and crs != schema.crs:
                raise ValueError(f"The positions have another CRS ({crs.name}) than earlier ones. Use to_crs(...).")
            schema = schema._replace(crs=schema.crs or crs.to_wkt())
        return coordinates, schema if columns == schema.columns else schema._replace(columns=columns)


def read_now(schema: Schema, now: Any) -> Call:
    moments, kind = read_times_like(schema, now)
    if len(moments) != 1 or not math.isfinite(moments[0]):
        raise ValueError(f"now must be one valid time. Got {now!r}.")
    return Call(schema if kind == schema.time_kind else schema._replace(time_kind=kind), now=float(moments[0]))


def read_times_like(schema: Schema, time: Any) -> tuple[Floats, str | None]:
    """The times, and the stream's kind of time with them."""
    times, kind = read_times(time)
    if (kind, schema.time_kind) == (NAIVE, ZONED) and _is_from_numpy(time):
        kind = ZONED  # NumPy cannot hold a zone, so it has such dates in UTC, as our own tables do
    if kind and kind != schema.time_kind and (schema.time_kind or schema.id_kind):
        raise ValueError(f"The stream has had {schema.time_kind or 'no times'}, and cannot take {kind}.")
    return times, kind or schema.time_kind


def read_plain_time(schema: Schema, time: Any) -> Floats | float | None:
    """For the short cut: times of the schema's kind as one float or an array. None leaves them to `Intake.read`."""
    if not isinstance(time, (dt.date, np.generic, np.ndarray, list, tuple)):
        return None
    times = read_times_like(schema, time)[0]
    return float(times[0]) if len(times) == 1 else times


def check_still_fits(schema: Schema, table: Schema) -> Schema:
    """A replay is read first and played later, and other calls may come between. Returns the schema for both."""
    if schema.id_kind is None and schema.time_kind in (None, table.time_kind):
        return table
    has_negative_ids = schema.has_negative_ids or table.has_negative_ids
    id_kind = _common_id_kind(schema.id_kind, table.id_kind, has_negative_ids)
    if id_kind is None or (schema.n_columns, schema.time_kind) != (table.n_columns, table.time_kind):
        raise ValueError("The stream has taken other kinds of ids, times or positions since replay was called.")
    return table._replace(id_kind=id_kind, has_negative_ids=has_negative_ids)


def read_known_ids(schema: Schema, ids: Any) -> tuple[Any, Any]:
    """Ids to look up, as the stream holds them, and a mask of those that it cannot have."""
    names, no_id, kind = read_ids(ids)
    if kind is None or schema.id_kind is None:
        return [""] * len(names) if schema.id_kind == TEXT else np.zeros(len(names), np.int64), slice(None)
    if (kind == TEXT) != (schema.id_kind == TEXT):
        raise ValueError(f"The stream has {schema.id_kind}, but these are {kind}.")
    if (kind == UNSIGNED) != schema.is_unsigned:  # the same bits, but another number
        no_id = names < 0 if no_id is None else no_id | (names < 0)
    return names, no_id


def _is_from_numpy(time: Any) -> bool:
    first = time[0] if isinstance(time, (list, tuple)) else time
    return isinstance(first, (np.datetime64, np.ndarray)) and first.dtype.kind == "M"


def _check_id_kind(schema: Schema, kind: str | None, names: Any) -> tuple[str | None, bool]:
    known = schema.id_kind or kind
    has_negative_ids = schema.has_negative_ids or (kind == INTEGERS and bool(names.min() < 0))
    common = _common_id_kind(known, kind, has_negative_ids)
    if common is None:
        raise ValueError(f"The stream has had {known}, and cannot take {kind}.")
    return common, has_negative_ids


def _common_id_kind(first: str | None, second: str | None, has_negative_ids: bool) -> str | None:
    """The kind that holds the ids of both, or None. Integers go with unsigned ones unless one is negative."""
    if first == second:
        return first
    if {first, second} == {INTEGERS, UNSIGNED} and not has_negative_ids:
        return UNSIGNED
    return None
