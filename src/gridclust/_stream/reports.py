"""Reading one call's rows, with the invalid ones set aside."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from .._base.threads import SERIAL
from .._base.types import Array, Floats
from .._core.stream.batch import all_valid
from .._geometry.base import Geometry
from .._inputs.columns import UNKNOWN, read_mask
from .._inputs.frames import is_record
from .._inputs.geoframes import is_shape
from .._inputs.names import match_columns
from .._inputs.tables import as_floats, rows_to_array


def take_names(names: Any, rows: Array) -> Any:
    return [names[row] for row in rows.tolist()] if isinstance(names, list) else names[rows]


class Reports(NamedTuple):
    coordinates: Floats
    names: Any  # int64, or a list of text
    times: Floats
    active: Array | None

    def take(self, rows: Array) -> Reports:
        active = None if self.active is None else self.active[rows]
        return Reports(self.coordinates.take(rows, axis=0), take_names(self.names, rows), self.times[rows], active)


def read_positions(
    positions: Any, geometry: Geometry, columns: list[str] | None
) -> tuple[Floats, list[str] | None, Any]:
    """The coordinates, column names and CRS. Planar frames must keep the names of the first, in any order."""
    if isinstance(positions, (list, tuple)) or (isinstance(positions, np.ndarray) and not positions.dtype.names):
        if len(positions) == 0:
            return np.empty((0, 2)), columns, None
        if _is_one_value(positions[0]):
            positions = [positions]  # one report
        if isinstance(positions, (list, tuple)) and not is_record(positions[0]) and not is_shape(positions[0]):
            positions = rows_to_array(positions)
    elif isinstance(positions, (np.void, np.ma.mvoid)) or is_shape(positions):
        positions = [positions]
    values, names, crs = geometry.read_table(positions, min_rows=0)
    coordinates = as_floats(values, SERIAL)
    geometry.check_columns(coordinates.shape[1])
    if geometry.finds_columns_by_name:
        return coordinates, columns, crs
    if coordinates.shape[1] not in (2, 3):
        raise ValueError(f"Positions must have 2 or 3 columns; got {coordinates.shape[1]}.")
    if names and not columns:
        columns = [name.lower() for name in names]
    elif names and columns:
        order = match_columns(names, columns)
        if order is None:
            raise ValueError(f"The positions have columns {names}, but earlier ones had {columns}.")
        if order != sorted(order):
            coordinates = np.ascontiguousarray(coordinates[:, order])
    return coordinates, columns, crs


def _is_one_value(first: Any) -> bool:
    if isinstance(first, (float, int)):
        return True
    return not isinstance(first, (list, tuple)) and not is_record(first) and not is_shape(first) and np.ndim(first) == 0


def read_active(active: Any, n_rows: int) -> Array:
    """0, 1, or UNKNOWN where the mask has a gap."""
    return one_a_row(read_mask(active, "active"), n_rows, "active")


def one_a_row(values: Array, n_rows: int, name: str) -> Array:
    if len(values) == n_rows:
        return np.ascontiguousarray(values)
    if len(values) != 1:
        raise ValueError(f"{name} has {len(values)} values for {n_rows} rows.")
    return values.repeat(n_rows)


def drop_invalid(reports: Reports, no_id: Array | None, geometry: Geometry) -> Reports:
    """Leave out the rows that cannot be used; or refuse, if those are most of several."""
    coordinates, times = reports.coordinates, reports.times
    pole = geometry.pole
    undecided = reports.active is not None and reports.active == UNKNOWN
    if no_id is None and (undecided is False or not undecided.any()) and all_valid(coordinates, times, pole):
        return reports
    misplaced = ~np.isfinite(coordinates).all(axis=1) | (np.abs(coordinates[:, 0]) > pole)
    nowhere = misplaced if reports.active is None else misplaced & (reports.active > 0)
    no_time = ~np.isfinite(times)
    invalid = nowhere | no_time | undecided | (no_id is not None and no_id)
    if len(invalid) > 1 and 2 * invalid.sum() > len(invalid):
        row = int(np.argmax(invalid))
        if nowhere[row]:
            # Only rows with the same kind of fault are left for the message to look at.
            is_finite = np.asarray(np.isfinite(coordinates).all(axis=1))
            culprits = np.where((~misplaced | (nowhere & (is_finite == is_finite[row])))[:, None], coordinates, 0)
            cause = str(geometry.bad_values(culprits))
        else:
            lacking = "time" if no_time[row] else "id" if no_id is not None and no_id[row] else "value in active"
            cause = f"Row {row} has no {lacking}."
        raise ValueError(f"{invalid.sum()} of {len(invalid)} reports are invalid. {cause}")
    # A row that only removes its object needs no position.
    return reports._replace(coordinates=np.where(misplaced[:, None], 0, coordinates)).take(np.flatnonzero(~invalid))
