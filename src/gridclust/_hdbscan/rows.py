"""The rows that are clustered: as float64, and without those that hold NaN or infinity."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._base.threads import ThreadPool
from .._base.types import Array
from .._geometry.base import Geometry
from .._inputs.tables import as_floats, try_bounds

INFINITE, MISSING = -2, -3  # scikit-learn's labels for the rows that are left out


class LeftOut(NamedTuple):
    """The rows that are not finite."""

    rows: Array  # ascending
    labels: Array  # INFINITE or MISSING

    def put_back(self, values: Array, if_infinite: float, if_missing: float) -> Array:
        """From a value for each finite row to one for every row."""
        if len(self.rows) == 0:
            return values
        places = self.rows - np.arange(len(self.rows))
        return np.insert(values, places, np.where(self.labels == MISSING, if_missing, if_infinite))

    def put_back_labels(self, labels: Array) -> Array:
        return self.put_back(labels, INFINITE, MISSING)


NONE_LEFT_OUT = LeftOut(np.empty(0, np.intp), np.empty(0, np.int8))


def make_dense_if_narrow(table: Any, geometry: Geometry) -> Any:
    """Never given distances, whose gaps are not zeros, nor the rows for a user's function."""
    is_narrow = sparse.issparse(table) and geometry.is_symmetric and not geometry.keeps_sparse(table)
    return table.toarray() if is_narrow else table


def as_float_rows(table: Any, pool: ThreadPool) -> Any:
    """A C-ordered array, or a CSR matrix with its entries in order. Either may be the table itself."""
    if not sparse.issparse(table):
        return as_floats(table, pool)
    suits_kernels = all(part.flags.c_contiguous and part.flags.aligned for part in (table.data, table.indices))
    if table.dtype == np.float64 and suits_kernels and table.has_canonical_format:
        return table
    rows = sparse.csr_matrix(table, dtype=np.float64, copy=True)
    rows.sum_duplicates()
    return rows


def keep_finite(rows: Any, geometry: Geometry, pool: ThreadPool) -> tuple[Any, LeftOut]:
    """As in scikit-learn, a row is missing if its sum is NaN."""
    if np.isfinite(rows.data).all() if sparse.issparse(rows) else try_bounds(rows, pool) is not None:
        return rows, NONE_LEFT_OUT
    faults = rows.copy()
    values = faults.data if sparse.issparse(rows) else faults
    if geometry.angle_unit and not sparse.issparse(rows):  # while an error can still name the right row
        geometry.check_values(np.where(np.isfinite(rows), rows, 0))
    values[np.isfinite(values)] = 0
    with np.errstate(invalid="ignore"):
        sums = np.asarray(faults.sum(axis=1)).ravel()
    left_out = np.flatnonzero(sums != 0)
    return rows[sums == 0], LeftOut(left_out, np.where(np.isnan(sums[left_out]), MISSING, INFINITE).astype(np.int8))
