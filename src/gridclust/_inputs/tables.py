"""Users' tables and weights, checked and turned into plain arrays. Nothing here changes what it is given."""

from __future__ import annotations

import math
from collections.abc import Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from .._base.memory import empty_on_large_pages
from .._base.threads import QUICK, SERIAL, ThreadPool
from .._base.types import MAX_ROWS, Array, Floats
from .._core.common import bounds as kernels
from . import geoframes
from .columns import Column, fill_gaps, objects_to_floats, read_numbers
from .frames import NamedColumns, open_frame, unpack_rows
from .names import choose_columns

Bounds = tuple[Sequence[float], Sequence[float]]

SMALL = 1000  # values: fewer are copied in one step


class Header(NamedTuple):
    """What a table says about the columns that are read from it."""

    names: list[str] | None = None  # if all are text. The points of GeoPandas have lat, lon or else x, y and any z.
    crs: Any = None  # of the points of GeoPandas, as they were given


class Table(NamedTuple):
    values: Any  # a 2-D array or a CSR matrix in the dtype that scikit-learn would keep, with NaN for each gap
    names: list[str] | None = None  # these two as in Header
    crs: Any = None


def check_row_count(n_rows: int) -> None:
    if n_rows > MAX_ROWS:
        raise ValueError(f"{n_rows:,} rows are over the limit of {MAX_ROWS:,}; use gridclust.distributed.DBSCAN.")


def read_header(X: Any, unit: str | None = None) -> Header:
    """The names and the CRS that read_table gives, without reading the rows."""
    if type(X) is np.ndarray and X.ndim == 2:
        return Header()
    X = unpack_rows(X)
    if (points := geoframes.find_points(X, unit)) is not None:
        return Header(geoframes.name_axes(points, unit), points.crs)
    if (frame := open_frame(X)) is not None:
        return Header(_if_text(choose_columns(frame.names, unit)))
    return Header()


def read_table(X: Any, unit: str | None = None, accept_sparse: bool = False, min_rows: int = 1) -> Table:
    """Any table as numbers: latitude and longitude if the unit is an angle, and all columns if it is None."""
    if type(X) is np.ndarray and X.ndim == 2:
        return Table(_read_array(X, accept_sparse, min_rows))
    X = unpack_rows(X)
    if (points := geoframes.find_points(X, unit)) is not None:
        values = _read_array(geoframes.read_points(points, unit), accept_sparse, min_rows)
        return Table(values, geoframes.name_axes(points, unit), points.crs)
    if (frame := open_frame(X)) is not None:
        names = choose_columns(frame.names, unit)
        values = _read_frame(frame, names, is_whole=unit is None, accept_dates=accept_sparse)
        return Table(_read_array(values, accept_sparse, min_rows), _if_text(names))
    return Table(_read_array(X, accept_sparse, min_rows))


def _if_text(names: list[Any]) -> list[str] | None:
    return names if all(isinstance(name, str) for name in names) else None


def _read_frame(frame: NamedColumns, names: list[Any], is_whole: bool, accept_dates: bool) -> Any:
    if not names:
        raise ValueError("Input X has no columns.")
    frame = frame.collect(names)
    if is_whole and (values := frame.as_one_array()) is not None:
        return values
    columns = [
        read_numbers(column, f"Column {name!r}", accept_dates)
        for name, column in zip(names, frame.columns(names), strict=True)
    ]
    if len({(len(column), column.dtype) for column in columns}) > 1:
        _check_alike(names, columns)
    return np.array(columns).T


def _check_alike(names: list[Any], columns: list[Array]) -> None:
    kinds = {column.dtype.kind for column in columns}
    for name, column in zip(names, columns, strict=True):
        if len(column) != len(columns[0]):
            raise ValueError(f"Column {name!r} has {len(column)} values, but {names[0]!r} has {len(columns[0])}.")
        if column.dtype.kind in "Mm" and len(kinds) > 1:
            raise ValueError(f"Column {name!r} holds {column.dtype}, not numbers.")


def rows_to_array(rows: Sequence[Any]) -> Array:
    """Plain rows as an array, which is masked if any of them is."""
    return np.ma.array(rows) if np.ma.MaskedArray in map(type, rows) else np.asarray(rows)


def _read_array(X: Any, accept_sparse: bool, min_rows: int) -> Any:
    if isinstance(X, (list, tuple)):
        X = rows_to_array(X)
    shape: Any = getattr(X, "shape", ())
    if len(shape) == 2 and isinstance(shape[0], int):
        check_row_count(shape[0])
    if isinstance(X, np.ma.MaskedArray):
        X = fill_gaps(Column(np.asarray(X), np.ma.getmaskarray(X) if np.ma.is_masked(X) else None))
    if type(X) is np.ndarray:
        if X.dtype.kind == "O":
            X = objects_to_floats(X)
        if X.ndim == 2 and X.dtype.kind in "fiub" and shape[0] >= min_rows and shape[1]:
            return X  # check_array would take as long as a fit of 1,000 rows
    accepted = "csr" if accept_sparse else False
    table = check_array(X, accepted, ensure_all_finite=False, ensure_min_samples=min_rows, input_name="X")
    if table.dtype.kind == "O":
        table = objects_to_floats(table)
    if table.dtype.kind in "Mm" and accept_sparse:  # scikit-learn's DBSCAN takes dates, as counts of their unit
        if np.isnat(table).any():
            raise ValueError(f"Input X contains NaT in row {np.isnat(table).any(axis=1).argmax()}.")
    elif table.dtype.kind not in "fiub":
        raise ValueError(f"Input X must hold numbers, not {table.dtype}.")
    return table


def as_floats(table: Array, pool: ThreadPool, copy: bool = False) -> Floats:
    """The table as aligned, C-ordered float64."""
    if not copy and table.dtype == np.float64 and table.flags.c_contiguous and table.flags.aligned:
        return table
    if table.size < SMALL:
        return np.array(table, np.float64, order="C")
    return _fill(np.empty(table.shape), table, pool)


def copy_table(table: Any, pool: ThreadPool) -> Any:
    """A copy in the same dtype, and by rows or by columns as the table is."""
    if sparse.issparse(table):
        return table.copy()
    if table.size < SMALL:
        return table.copy(order="K")
    if table.flags.f_contiguous and not table.flags.c_contiguous:
        return copy_table(table.T.reshape(-1, 1), pool).reshape(table.shape[::-1]).T
    return _fill(empty_on_large_pages(table.size, table.dtype).reshape(table.shape), table, pool)


def _fill(out: Array, table: Array, pool: ThreadPool) -> Array:
    by_column = table.shape[1] <= 4 and not table.flags.c_contiguous  # NumPy is slow on short inner loops

    def convert(start: int, stop: int) -> None:
        for columns in range(table.shape[1]) if by_column else [slice(None)]:
            out[start:stop, columns] = table[start:stop, columns]

    pool.map(convert, (pool if table.size > QUICK else SERIAL).ranges(len(table), 1 << 15 if by_column else 1 << 20, 1))
    return out


def find_bounds(points: Floats, pool: ThreadPool, name: str = "X") -> Bounds:
    """The lowest and the highest value of each column, all of which must be finite."""
    if (bounds := try_bounds(points, pool)) is None:
        raise not_finite(points, name)
    return bounds


def try_bounds(points: Floats, pool: ThreadPool) -> Bounds | None:
    """The same, or None if a value is not finite."""
    parts: list[Any] = pool.over(len(points), kernels.find_bounds, points)
    if None in parts:
        return None
    if len(parts) == 1:
        return parts[0]
    lows, highs = zip(*parts, strict=True)
    return list(map(min, *lows)), list(map(max, *highs))


def not_finite(table: Any, name: str = "X") -> ValueError:
    if sparse.issparse(table):
        place = np.argmin(np.isfinite(table.data))
        row, value = np.searchsorted(table.indptr, place, side="right") - 1, table.data[place]
    else:
        row, column = np.unravel_index(np.argmin(np.isfinite(table)), table.shape)
        value = table[row, column]
    if math.isnan(value):
        return ValueError(f"Input {name} contains NaN in row {row}: a value there is missing or masked.")
    return ValueError(f"Input {name} contains infinity in row {row}.")


def read_weights(sample_weight: Any, n_rows: int, pool: ThreadPool) -> tuple[Floats | None, float, float]:
    """A private copy of the weights, the lightest and the heaviest."""
    if sample_weight is None:
        return None, 1.0, 1.0
    if isinstance(sample_weight, Real):
        sample_weight = np.broadcast_to(float(sample_weight), n_rows)
    sample_weight = read_numbers(sample_weight, "sample_weight")
    if sample_weight.shape != (n_rows,):
        raise ValueError(f"sample_weight.shape == {sample_weight.shape}, expected {(n_rows,)}: one weight a row.")
    column = as_floats(sample_weight[:, None], pool, copy=True)
    (lightest,), (heaviest,) = find_bounds(column, pool, "sample_weight")
    return column[:, 0], lightest, heaviest
