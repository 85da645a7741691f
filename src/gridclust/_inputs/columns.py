"""One column as users hold it, and its gaps. Positions, ids, times, masks and weights all start here."""

from __future__ import annotations

import datetime as dt
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from narwhals import dependencies as libraries

from .._base.types import Array, Floats
from .frames import ARROW, PANDAS, POLARS, library_of_series, open_frame
from .queries import check_row_order

UNKNOWN = 2  # in a mask, beside 0 and 1
PLAIN = (list, tuple, range, int, float, str, np.generic, dt.date)


class Column(NamedTuple):
    values: Array  # 1-D
    missing: Array | None = None  # rows that are masked or null. Others may still hold NaN, NaT, None or pandas' NA.
    is_zoned: bool = False  # the values are dates with a zone, in UTC


def is_missing(value: Any) -> bool:
    """None, NaN, NaT, a masked value, or pandas' NA."""
    if value is None or value is np.ma.masked:
        return True
    differs = value != value
    if isinstance(differs, (bool, np.bool_)):
        return bool(differs)
    return differs is value  # a comparison of pandas' NA gives NA


def read_column(given: Any, name: str) -> Column:
    """One value or a column of them. Integers keep all their digits, even beside gaps."""
    if type(given) is np.ndarray and given.ndim == 1:
        return Column(given)
    if library := library_of_series(given.__class__):
        return _read_series(given, library, name)
    if isinstance(given, np.ma.MaskedArray):
        missing = _flatten(np.ma.getmaskarray(given), name) if np.ma.is_masked(given) else None
        return Column(_flatten(np.asarray(given), name), missing)
    if isinstance(given, PLAIN):
        return Column(_flatten(np.asarray(given), name))
    if isinstance(given, nw.Series):
        return read_column(given.to_native(), name)
    if (frame := open_frame(given)) is None:
        return Column(_flatten(np.asarray(given), name))
    if frame.is_lazy:
        check_row_order(frame.native, name, is_column=True)
    if len(frame.names) != 1:
        raise ValueError(f"{name} must be one value a row; got a table of {len(frame.names)} columns.")
    return read_column(frame.collect(frame.names).columns(frame.names)[0], name)


def explain_text(given: Any) -> str:
    """What to add to an error about a column, if one piece of text was given for it."""
    return " Pass the column itself, not its name." if isinstance(given, str) else ""


def _flatten(values: Array, name: str) -> Array:
    if values.ndim == 1:
        return values
    if values.ndim > 2 or (values.ndim == 2 and values.shape[1] != 1):
        raise ValueError(f"{name} must be one value a row; got shape {values.shape}.")
    return values.reshape(-1)


def _read_series(series: Any, library: str, name: str) -> Column:
    dtype = series.type if library == ARROW else series.dtype
    if library == PANDAS and isinstance(dtype, np.dtype):
        return Column(series.to_numpy())
    if library == PANDAS and getattr(getattr(dtype, "pyarrow_dtype", None), "tz", None):
        return _read_series(libraries.get_pyarrow().array(series), ARROW, name)
    if library == POLARS and dtype.__class__.__name__ in ("Int128", "UInt128"):  # which NumPy does not have
        return Column(np.array(series.to_list(), object))
    if library == ARROW and hasattr(dtype, "index_type"):  # NumPy would fill the gaps of a dictionary with its values
        series, dtype = series.cast(dtype.value_type), dtype.value_type
    if getattr(dtype, "time_zone" if library == POLARS else "tz", None):
        unit = dtype.time_unit if library == POLARS else dtype.unit
        return Column(np.asarray(series, f"datetime64[{unit}]"), is_zoned=True)
    if library == ARROW:
        has_nulls = series.null_count
    elif library == POLARS:
        has_nulls = series.null_count()
    else:
        has_nulls = getattr(series, "array", series).isna().any()
    if has_nulls:
        return _read_with_nulls(series, library, name)
    return Column(_flatten(series.to_numpy() if library == POLARS else np.asarray(series), name))


def _read_with_nulls(series: Any, library: str, name: str) -> Column:
    """The gaps are taken out first, since beside them NumPy would turn integers into floats."""
    if library == ARROW:
        arrow = libraries.get_pyarrow()
        if str(series.type) == "string_view":  # which Arrow cannot filter
            series = arrow.array(series.to_pylist(), arrow.large_string())
        series = arrow.chunked_array(getattr(series, "chunks", [series]))
    elif library == PANDAS:
        series = libraries.get_pandas().Series(series)
    wrapped = nw.from_native(series, series_only=True)
    missing = wrapped.is_null().to_numpy()
    if missing.all():
        return Column(np.zeros(len(missing)), missing)
    present = _flatten(np.asarray(wrapped.drop_nulls().to_native()), name)
    values = np.zeros(len(missing), present.dtype)
    values[~missing] = present
    return Column(values, missing)


def for_kernels(values: Array, dtype: type) -> Array:
    """Aligned, contiguous and of this dtype: np.require, which takes several times as long for one report."""
    values = np.ascontiguousarray(values, dtype)
    return values if values.flags.aligned else values.copy()


def fill_gaps(column: Column) -> Array:
    """The values, with NaN, NaT or None in the missing rows."""
    values, missing, _ = column
    if missing is None:
        return values
    if values.dtype.kind in "fMm":
        filled = values.copy()
    else:
        filled = values.astype(np.float64 if values.dtype.kind in "iub" else object)
    filled[missing] = None  # which NumPy stores as NaN or NaT
    return filled


def objects_to_floats(values: Array) -> Floats:
    """Python objects of any shape as floats, with NaN for each kind of gap."""
    try:
        return values.astype(np.float64)
    except TypeError:  # pandas' NA and NaT have no float
        return np.where(np.vectorize(is_missing, [bool])(values), np.nan, values).astype(np.float64)


def read_numbers(given: Any, name: str, accept_dates: bool = False) -> Array:
    """A column of numbers in its own dtype, or as floats with NaN if it has gaps."""
    values = fill_gaps(read_column(given, name))
    if values.dtype.kind in "fiub" or (accept_dates and values.dtype.kind in "Mm"):
        return values
    if values.dtype.kind not in "OUST":
        raise ValueError(f"{name} holds {values.dtype}, not numbers.")
    try:
        return objects_to_floats(values.astype(object, copy=False))
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers: {error}") from None


def read_mask(given: Any, name: str) -> Array:
    """0, 1, or UNKNOWN where the mask has a gap."""
    values = fill_gaps(read_column(given, name))
    if values.dtype.kind == "b":
        return values.astype(np.uint8)
    if values.dtype.kind == "O" and not any(isinstance(value, (str, bytes)) for value in values):
        values = read_numbers(values, name)
    if values.dtype.kind not in "fiu" or not ((values == 0) | (values == 1) | np.isnan(values)).all():
        raise ValueError(f"{name} must be True or False for each row.")
    return np.where(np.isnan(values), UNKNOWN, values).astype(np.uint8)
