"""Users' tables and weights, checked and turned into plain arrays. Nothing here changes what it is given."""

from __future__ import annotations

import math
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from .._core import hashing
from .._threads import ALONE, QUICK, Crew
from .._types import MAX_ROWS, Array, Floats

Bounds = tuple[Sequence[float], Sequence[float]]


def check_row_count(n_rows: int) -> None:
    if n_rows > MAX_ROWS:
        raise ValueError(f"{n_rows:,} rows are over the limit of {MAX_ROWS:,}; use gridclust.distributed.DBSCAN.")


def read_table(X: Any, accept_sparse: bool = False, min_rows: int = 1) -> Any:
    """A numeric 2-D array or a CSR matrix, in the dtype that scikit-learn would keep. It may hold NaN."""
    shape: Any = getattr(X, "shape", ())
    if len(shape) == 2 and isinstance(shape[0], int):
        check_row_count(shape[0])
    if type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind in "fiub" and shape[0] >= min_rows and shape[1]:
        return X  # check_array would take as long as a fit of 1,000 rows
    if np.ma.is_masked(X):
        raise ValueError("Input X has masked values. Drop those rows first, for example with numpy.ma.compress_rows.")
    accepted = "csr" if accept_sparse else False
    table = check_array(X, accepted, ensure_all_finite=False, ensure_min_samples=min_rows, input_name="X")
    if table.dtype.kind == "O":
        table = table.astype(np.float64)
    if table.dtype.kind in "Mm" and accept_sparse:  # scikit-learn's DBSCAN takes dates, as counts of their unit
        if np.isnat(table).any():
            raise ValueError(f"Input X contains NaT in row {np.isnat(table).any(axis=1).argmax()}.")
    elif table.dtype.kind not in "fiub":
        raise ValueError(f"Input X must hold numbers, not {table.dtype}.")
    return table


def as_floats(table: Array, crew: Crew, copy: bool = False) -> Floats:
    """The table as aligned, C-ordered float64."""
    if not copy and table.dtype == np.float64 and table.flags.c_contiguous and table.flags.aligned:
        return table
    out = np.empty(table.shape)
    by_column = table.shape[1] <= 4 and not table.flags.c_contiguous  # NumPy is slow on short inner loops

    def convert(start: int, stop: int) -> None:
        for columns in range(table.shape[1]) if by_column else [slice(None)]:
            out[start:stop, columns] = table[start:stop, columns]

    crew.map(convert, (crew if table.size > QUICK else ALONE).ranges(len(table), 1 << 15 if by_column else 1 << 20, 1))
    return out


def find_bounds(points: Floats, crew: Crew, name: str = "X") -> Bounds:
    """The lowest and the highest value of each column, all of which must be finite."""
    parts: list[Any] = crew.over(len(points), hashing.find_bounds, points)
    if None in parts:
        raise not_finite(points, name)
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
    return ValueError(f"Input {name} contains {'NaN' if math.isnan(value) else 'infinity'} in row {row}.")


def read_weights(sample_weight: Any, n_rows: int, crew: Crew) -> tuple[Floats | None, float, float]:
    """A private copy of the weights, the lightest and the heaviest."""
    if sample_weight is None:
        return None, 1.0, 1.0
    if isinstance(sample_weight, Real):
        sample_weight = np.broadcast_to(float(sample_weight), n_rows)
    if type(sample_weight) is not np.ndarray or sample_weight.dtype.kind not in "fiub":
        sample_weight = check_array(
            sample_weight, ensure_2d=False, dtype=np.float64, ensure_all_finite=False, input_name="sample_weight"
        )
    if sample_weight.shape != (n_rows,):
        raise ValueError(f"sample_weight.shape == {sample_weight.shape}, expected {(n_rows,)}: one weight a row.")
    column = as_floats(sample_weight[:, None], crew, copy=True)
    (lightest,), (heaviest,) = find_bounds(column, crew, "sample_weight")
    return column[:, 0], lightest, heaviest
