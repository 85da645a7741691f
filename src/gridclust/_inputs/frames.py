"""Tables whose columns have names: which kinds there are, and how each gives its names and columns.

Narwhals serves any library that it knows, and runs queries. Wrapping a frame in it takes as long as a whole update of a
small stream, so the eager frames of pandas, Polars and Arrow, which are all indexed by name alike, are not wrapped.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from functools import lru_cache
from operator import itemgetter
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from narwhals import dependencies as libraries
from scipy import sparse

from .queries import check_row_order, is_dask_frame, run_query

PANDAS, POLARS, ARROW = "pandas", "Polars", "Arrow"
SEQUENCES = (list, tuple, deque)
NUMPY_INTEGERS = {f"{sign}Int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)}  # among those of Polars


@lru_cache(maxsize=64)
def library_of_frame(kind: type) -> str | None:
    if (pandas := libraries.get_pandas()) and issubclass(kind, pandas.DataFrame):
        return PANDAS
    if (polars := libraries.get_polars()) and issubclass(kind, polars.DataFrame):
        return POLARS
    if (arrow := libraries.get_pyarrow()) and issubclass(kind, (arrow.Table, arrow.RecordBatch)):
        return ARROW
    return None


@lru_cache(maxsize=64)
def library_of_series(kind: type) -> str | None:
    pandas = libraries.get_pandas()
    if pandas and issubclass(kind, (pandas.Series, pandas.Index, pandas.api.extensions.ExtensionArray)):
        return PANDAS
    if (polars := libraries.get_polars()) and issubclass(kind, polars.Series):
        return POLARS
    if (arrow := libraries.get_pyarrow()) and issubclass(kind, (arrow.ChunkedArray, arrow.Array)):
        return ARROW
    return None


class NamedColumns(NamedTuple):
    """A data frame of any library, or anything else whose columns have names. Called a frame below."""

    native: Any  # native[name] is a column, unless the frame is lazy
    names: list[Any]
    is_lazy: bool = False

    def collect(self, names: Sequence[Any]) -> NamedColumns:
        """An eager frame with at least these columns."""
        if not self.is_lazy:
            return self
        check_row_order(self.native, "X")
        return NamedColumns(run_query(self.native, None if list(names) == self.names else list(names)), list(names))

    def columns(self, names: Sequence[Any]) -> list[Any]:
        """The columns of an eager frame. A name may occur twice only if all columns are asked for."""
        if len(set(names)) == len(names):
            return [self.native[name] for name in names]
        if library_of_frame(self.native.__class__) == PANDAS:
            return [column for _, column in self.native.items()]
        return list(self.native.columns)  # Arrow

    def as_one_array(self) -> Any:
        """All columns of an eager frame in one step, if its library can give plain numbers so. Else None."""
        library = library_of_frame(self.native.__class__)
        if library == PANDAS:
            dtypes = set(self.native.dtypes.tolist())
            if all(isinstance(dtype, np.dtype) and dtype.kind in "fiub" for dtype in dtypes):
                return self.native.to_numpy(np.result_type(*dtypes))
            if all(isinstance(dtype, libraries.get_pandas().SparseDtype) and dtype.fill_value == 0 for dtype in dtypes):
                return self.native.sparse.to_coo()
        elif library == POLARS:
            polars, dtypes = libraries.get_polars(), set(self.native.dtypes)
            are_numbers = all(dtype.is_float() or str(dtype) in NUMPY_INTEGERS for dtype in dtypes)
            if are_numbers or dtypes == {polars.Boolean}:
                return self.native.to_numpy()
        return None


def open_frame(X: Any) -> NamedColumns | None:
    """X as a frame, or None if it is an array, a matrix or plain rows. No data is read."""
    if library := library_of_frame(X.__class__):
        return NamedColumns(
            X, X.columns.tolist() if library == PANDAS else X.columns if library == POLARS else X.schema.names
        )
    if isinstance(X, np.ndarray):
        return NamedColumns(X, list(X.dtype.names)) if X.dtype.names else None
    if isinstance(X, SEQUENCES):
        return _from_records(X) if X and is_record(X[0]) else None
    if sparse.issparse(X):  # one of its formats is a dict
        return None
    if isinstance(X, dict):
        return NamedColumns(X, list(X))
    if (arrow := libraries.get_pyarrow()) and isinstance(X, arrow.RecordBatchReader):
        raise ValueError("An Arrow reader gives its rows only once. Pass reader.read_all() instead.")
    if library := library_of_series(X.__class__):
        if library == POLARS and X.dtype == libraries.get_polars().Struct:
            return open_frame(X.struct.unnest())
        return None
    if is_dask_frame(X):
        return NamedColumns(X, list(X.columns), is_lazy=True)
    wrapped = nw.from_native(X, pass_through=True)
    if isinstance(wrapped, nw.LazyFrame):
        return NamedColumns(wrapped, wrapped.collect_schema().names(), is_lazy=True)
    if isinstance(wrapped, nw.DataFrame):
        return NamedColumns(wrapped, wrapped.columns)
    return None


def unpack_rows(X: Any) -> Any:
    """A single column that holds a whole row in each value, such as a dict, a list or a point, as a list of those.

    A frame whose only column holds lists or arrays counts as that column. Anything else is returned as it is.
    """
    if library_of_frame(X.__class__) and X.shape[1] == 1 and len(X):
        frame: Any = open_frame(X)
        rows = unpack_rows(frame.columns(frame.names)[0])
        is_array = library_of_series(rows.__class__) == POLARS and rows.dtype == libraries.get_polars().Array
        return rows if is_array or (isinstance(rows, list) and isinstance(rows[0], (list, np.ndarray))) else X
    library = library_of_series(X.__class__)
    if library == ARROW:
        return X.to_pylist() if X.type.num_fields else X
    if library == POLARS:
        return X.to_list() if X.dtype in (libraries.get_polars().List, libraries.get_polars().Object) else X
    if (library == PANDAS or type(X) is np.ndarray) and X.ndim == 1 and X.dtype == object:
        first = next((value for value in X if not np.isscalar(value) and value is not None), None)
        return X if first is None else list(X)
    return X


def is_record(row: Any) -> bool:
    """Whether this is one row that names its values: a dict, a named tuple, or a row of a table or a database."""
    if type(row) in (list, tuple, float, int):
        return False
    if isinstance(row, (dict, np.void, np.ma.mvoid)) or hasattr(row, "_fields"):
        return True
    return hasattr(row, "keys") and all(isinstance(key, str) for key in row.keys())  # noqa: SIM118


def _from_records(rows: Sequence[Any]) -> NamedColumns:
    if hasattr(rows[0], "_fields") and len(set(map(type, rows))) == 1:
        names = list(rows[0]._fields)
        return NamedColumns({name: list(map(itemgetter(place), rows)) for place, name in enumerate(names)}, names)
    records = [_as_dict(row, number) for number, row in enumerate(rows)]
    names = list(dict.fromkeys(name for record in records for name in record))
    return NamedColumns({name: [record.get(name) for record in records] for name in names}, names)


def _as_dict(row: Any, number: int) -> dict[Any, Any]:
    if row is None or (isinstance(row, float) and row != row):  # a missing row
        return {}
    if not is_record(row):
        raise ValueError(f"Row 0 names its values, but row {number} does not.")
    if isinstance(row, dict):
        return row
    if hasattr(row, "_fields"):
        return dict(zip(row._fields, row, strict=True))
    return dict(row) if hasattr(row, "keys") else dict(zip(row.dtype.names, row, strict=True))
