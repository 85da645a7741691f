"""Reading one call's rows, with the invalid ones set aside."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from .._core.objects import all_valid
from .._inputs.ids import is_missing
from .._inputs.tables import as_floats, not_finite
from .._space import Space
from .._sphere import bad_coordinates, check_two_columns, column_names, pole_of
from .._threads import ALONE
from .._types import Array, Floats

UNKNOWN = 2


class Reports(NamedTuple):
    coordinates: Floats
    names: Any  # int64, or a list of text
    times: Floats
    active: Array | None

    def take(self, rows: Array) -> Reports:
        names = [self.names[row] for row in rows.tolist()] if isinstance(self.names, list) else self.names[rows]
        active = None if self.active is None else self.active[rows]
        return Reports(self.coordinates.take(rows, axis=0), names, self.times[rows], active)


def read_positions(positions: Any, space: Space, columns: list[str] | None) -> tuple[Floats, list[str] | None]:
    """The coordinates, and their column names. Planar frames must keep the names of the first, in any order."""
    if isinstance(positions, (list, tuple, np.ndarray)) and not getattr(getattr(positions, "dtype", 0), "names", 0):
        if len(positions) == 0:
            return np.empty((0, 2)), columns
        if np.ndim(positions[0]) == 0:
            positions = [positions]  # one report
        positions = np.asanyarray(positions)  # a mask must reach the check for one
        if positions.dtype.kind == "O":  # a gap, of whatever kind, makes its row invalid
            positions = np.where(np.vectorize(is_missing, [bool])(positions), np.nan, positions)
    coordinates = as_floats(space.read(positions, min_rows=0), ALONE)
    if space.on_sphere:
        check_two_columns(coordinates.shape[1], str(space.metric))
    elif coordinates.shape[1] not in (2, 3):
        raise ValueError(f"Positions must have 2 or 3 columns; got {coordinates.shape[1]}.")
    elif (given := column_names(positions)) and all(isinstance(name, str) for name in given):
        names = [name.lower() for name in given]
        if columns and sorted(names) != sorted(columns):
            raise ValueError(f"The positions have columns {names}, but earlier ones had {columns}.")
        if columns and names != columns:
            coordinates = np.ascontiguousarray(coordinates[:, [names.index(name) for name in columns]])
        columns = columns or names
    return coordinates, columns


def read_active(active: Any, n_rows: int) -> Array:
    """0, 1, or UNKNOWN where the mask has a gap."""
    mask = np.asarray(active).reshape(-1)
    if mask.dtype.kind != "b":
        values = [UNKNOWN if is_missing(value) else value if value in (0, 1) else None for value in mask.tolist()]
        if None in values:
            raise ValueError("active must be True or False for each row.")
        mask = np.array(values)
    return one_a_row(mask.astype(np.uint8), n_rows, "active")


def one_a_row(values: Array, n_rows: int, name: str) -> Array:
    if len(values) == n_rows:
        return np.ascontiguousarray(values)
    if len(values) != 1:
        raise ValueError(f"{name} has {len(values)} values for {n_rows} rows.")
    return values.repeat(n_rows)


def drop_invalid(reports: Reports, no_id: Array | None, space: Space) -> Reports:
    """Leave out the rows that cannot be used; or refuse, if those are most of several."""
    coordinates, times = reports.coordinates, reports.times
    pole = pole_of(space.metric == "geographic") if space.on_sphere else np.inf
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
            culprits = np.where((np.arange(len(invalid)) == row)[:, None] | ~misplaced[:, None], coordinates, 0)
            cause = str(bad_coordinates(culprits, str(space.metric)) if space.on_sphere else not_finite(culprits))
        else:
            lacking = "time" if no_time[row] else "id" if no_id is not None and no_id[row] else "value in active"
            cause = f"Row {row} has no {lacking}."
        raise ValueError(f"{invalid.sum()} of {len(invalid)} reports are invalid. {cause}")
    # A row that only removes its object needs no position.
    return reports._replace(coordinates=np.where(misplaced[:, None], 0, coordinates)).take(np.flatnonzero(~invalid))
