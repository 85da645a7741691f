"""Numbering the different values of one column, by the quickest way that its library and dtype allow."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from narwhals import dependencies as libraries

from .._base.memory import empty_on_large_pages
from .._base.types import Array, Rows
from .._core import categories as kernels
from .._core.duplicates import group_digests
from .columns import Column, for_kernels, read_column
from .frames import ARROW, PANDAS, POLARS, library_of_series

ARROW_TEXTS = ("string", "large_string", "binary", "large_binary")
RANGE_A_ROW = 4  # integers up to this many times the rows apart are numbered without hashing, in 16 bytes a row


def number_column(column: Any, name: str) -> tuple[Rows, Rows, Column]:
    """The number of each row, the first row of each number, and the values in those rows.

    Numbers count up as their values first come. The first gap is among the values. A value that is written in two
    ways, such as text and bytes, may get two numbers.
    """
    if isinstance(column, (list, tuple)):
        objects = list(column)
        numbers, firsts = _number_objects(objects)
        return numbers, firsts, Column(np.fromiter(map(objects.__getitem__, firsts.tolist()), object, len(firsts)))
    library = library_of_series(column.__class__)
    if library and len(column) and (keyed := _ask_library(column, library)) is not None:
        keys, take = keyed
        numbers, firsts = number_array(keys)
        return numbers, firsts, read_column(take(firsts), name)
    whole = read_column(column, name)
    if whole.missing is not None:
        rows = np.arange(len(whole.values), dtype=np.uint32)
        return rows, rows, whole
    numbers, firsts = number_array(whole.values)
    return numbers, firsts, whole._replace(values=whole.values.take(firsts))


def _ask_library(series: Any, library: str) -> tuple[Array, Callable[[Rows], Any]] | None:
    """For text and categoricals: integers that are equal where the values are, and a function that takes rows."""
    if library == PANDAS:
        values = getattr(series, "array", series)
        if hasattr(values, "categories"):
            return values.codes, values.take
        if values.dtype.kind in "OUS" and getattr(values.dtype, "storage", None) == "pyarrow":
            return _ask_library(libraries.get_pyarrow().array(values), ARROW)
        if hasattr(values.dtype, "freq"):  # periods
            return values.asi8, values.take
    elif library == POLARS:
        polars = libraries.get_polars()
        if series.dtype in (polars.String, polars.Categorical, polars.Enum) and not series.null_count():
            coded = series.cast(polars.Categorical) if series.dtype == polars.String else series
            return coded.to_physical().to_numpy(), series.gather
    elif not series.null_count and (hasattr(series.type, "index_type") or str(series.type) in ARROW_TEXTS):
        coded = libraries.get_pyarrow().chunked_array(getattr(series, "chunks", [series]))
        coded = (coded if hasattr(series.type, "index_type") else coded.dictionary_encode()).combine_chunks()
        keys = coded.indices.to_numpy()
        return keys, lambda rows: coded.dictionary.take(keys.take(rows))
    return None


def number_array(values: Array) -> tuple[Rows, Rows]:
    """The number of each row, and the first row of each number. Floats and dates are compared by their bits."""
    if values.dtype.kind in "OT":
        return _number_objects(values.tolist())
    if values.dtype.kind not in "biufMm" or values.itemsize > 8:
        records = np.ascontiguousarray(values).view(np.uint8).reshape(len(values), values.itemsize)
        return _run(partial(kernels.number_records, records), len(values))
    keys = for_kernels(values.view(f"i{values.itemsize}"), np.dtype(f"i{values.itemsize}").type)
    low, high = (int(keys.min()), int(keys.max())) if len(keys) else (0, 0)
    if high - low <= RANGE_A_ROW * len(keys):
        return _run(partial(kernels.number_small_range, keys, low, np.zeros(high - low + 1, np.uint32)), len(keys))
    return _run(partial(group_digests, for_kernels(keys, np.int64).view(np.uint64), n_expected=0), len(keys))


def _number_objects(objects: list[Any]) -> tuple[Rows, Rows]:
    try:
        return _run(partial(kernels.number_objects, objects), len(objects))
    except TypeError:  # a value has no hash, and the caller will name it
        rows = np.arange(len(objects), dtype=np.uint32)
        return rows, rows


def _run(kernel: Callable[[Rows, Rows], int], n_rows: int) -> tuple[Rows, Rows]:
    numbers, firsts = empty_on_large_pages(n_rows, np.uint32), np.empty(n_rows, np.uint32)
    return numbers, firsts[: kernel(numbers, firsts)]
