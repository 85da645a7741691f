"""Numbering the different values of one column, by the quickest way that its library and dtype allow."""

from __future__ import annotations

import datetime as dt
from typing import Any

import numpy as np
from narwhals import dependencies as libraries

from .._base.memory import empty_on_large_pages
from .._base.types import Array, Keys, Rows
from .._core import categories as kernels
from .._core.duplicates import group_digests
from .columns import Column, for_kernels, read_column
from .frames import ARROW, PANDAS, POLARS, library_of_series
from .time_axis import count_steps

Found = tuple[Rows, Rows, Any]

ARROW_TEXTS = ("string", "large_string")
SAMPLE = 64  # values from which a common step is guessed
RANGE_A_ROW = 4  # integers up to this many times the rows apart are numbered without hashing, in 16 bytes a row


def number_column(column: Any, name: str) -> tuple[Rows, Rows, Column]:
    """The number of each row, the first row of each number, and the values in those rows.

    Numbers count up as their values first come. The first gap is among the values. A value that is written in two
    ways, such as text and bytes, may get two numbers.
    """
    if isinstance(column, list):
        numbers, firsts = _number_objects(objects := list(column))
        return numbers, firsts, Column(np.fromiter(map(objects.__getitem__, firsts.tolist()), object, len(firsts)))
    library = library_of_series(column.__class__)
    if library and len(column) and (found := NUMBER_SERIES[library](column)) is not None:
        return found[0], found[1], read_column(found[2], name)
    whole = read_column(column, name)
    if whole.missing is not None:
        rows = np.arange(len(whole.values), dtype=np.uint32)
        return rows, rows, whole
    numbers, firsts = number_array(whole.values)
    return numbers, firsts, whole._replace(values=whole.values.take(firsts))


def _number_pandas(series: Any) -> Found | None:
    values = getattr(series, "array", series)
    if values.dtype.kind in "OUS" and getattr(values.dtype, "storage", None) == "pyarrow":
        return _number_arrow(libraries.get_pyarrow().array(values))
    if not hasattr(values, "categories") and not hasattr(values.dtype, "freq"):  # nor periods
        return None
    numbers, firsts = number_array(values.codes if hasattr(values, "categories") else values.asi8)
    return numbers, firsts, values.take(firsts)


def _number_polars(series: Any) -> Found | None:
    polars = libraries.get_polars()
    if series.dtype not in (polars.String, polars.Categorical, polars.Enum) or series.null_count():
        return None
    is_text = series.dtype == polars.String
    numbers, firsts = number_array((series.hash() if is_text else series.to_physical()).to_numpy())
    distinct = series.gather(firsts)
    if is_text and not distinct.gather(numbers).equals(series):
        return None
    return numbers, firsts, distinct


def _number_arrow(series: Any) -> Found | None:
    arrow, is_coded = libraries.get_pyarrow(), hasattr(series.type, "index_type")
    if series.null_count or not (is_coded or str(series.type) in ARROW_TEXTS):
        return None
    chunks = arrow.chunked_array(getattr(series, "chunks", [series]))
    if is_coded:
        coded = chunks.combine_chunks()
        numbers, firsts = number_array(keys := coded.indices.to_numpy())
        return numbers, firsts, coded.dictionary.take(keys.take(firsts))
    chunks = chunks.cast(arrow.large_string())
    texts = chunks.chunk(0) if chunks.num_chunks == 1 else chunks.combine_chunks()
    _, starts, data = texts.buffers()
    starts = for_kernels(np.frombuffer(starts, np.int64, len(texts) + 1, 8 * texts.offset), np.int64)
    numbered = _number_texts(np.frombuffer(data or b"\0", np.uint8), starts)
    return numbered and (*numbered, texts.take(numbered[1]))


# For text and categoricals, these give what `number_column` does, with the values as a series. Else they give None.
NUMBER_SERIES = {PANDAS: _number_pandas, POLARS: _number_polars, ARROW: _number_arrow}


def number_array(values: Array) -> tuple[Rows, Rows]:
    """The number of each row, and the first row of each number. Floats and dates are compared by their bits."""
    if values.dtype.kind in "US" and values.nbytes:
        starts = np.arange(0, values.nbytes + 1, values.itemsize, dtype=np.int64)
        if numbered := _number_texts(np.ascontiguousarray(values).view(np.uint8), starts):
            return numbered
    if values.dtype.kind not in "biufMm" or values.itemsize > 8:
        return _number_objects(values.tolist())
    keys = for_kernels(values.view(f"i{values.itemsize}"), np.dtype(f"i{values.itemsize}").type)
    low, high = (int(keys.min()), int(keys.max())) if len(keys) else (0, 0)
    if high - low > RANGE_A_ROW * len(keys) and (steps := _as_small_range(keys, low, high)) is not None:
        keys, low, high = steps, 0, int(steps.max())
    numbers, firsts = empty_on_large_pages(len(keys), np.uint32), np.empty(len(keys), np.uint32)
    if high - low <= RANGE_A_ROW * len(keys):
        count = kernels.number_small_range(keys, low, np.zeros(high - low + 1, np.uint32), numbers, firsts)
    else:
        count = group_digests(for_kernels(keys, np.int64).view(np.uint64), numbers, firsts, 0)
    return numbers, firsts[:count]


def _as_small_range(keys: Array, low: int, high: int) -> Array | None:
    """Integers that lie whole steps apart, as hours do in microseconds, as counts of those steps if they are few."""
    if keys.itemsize < 8 or high - low >= 2**63:
        return None
    step = int(np.gcd.reduce(keys[:: 1 + len(keys) // SAMPLE] - low, initial=high - low))
    if (high - low) // step > min(RANGE_A_ROW * len(keys), 2**31 - 1):
        return None
    return count_steps(keys, low, step, np.int32)


def _number_texts(data: Array, starts: Keys) -> tuple[Rows, Rows] | None:
    """None if two different texts have one digest."""
    kernels.digest_texts(data, starts, digests := empty_on_large_pages(len(starts) - 1, np.uint64))
    numbers, firsts = number_array(digests)
    return (numbers, firsts) if kernels.texts_match(data, starts, firsts.take(numbers)) else None


def _number_objects(objects: list[Any]) -> tuple[Rows, Rows]:
    numbers, firsts = _number_equal_objects(objects)
    if objects and isinstance(objects[0], dt.datetime) and objects[0].tzinfo is not None:
        # To Python, the two hours that have one name when clocks go back are equal. Only their `fold` differs.
        folds = np.fromiter((getattr(value, "fold", 0) for value in objects), np.int64, len(objects))
        return number_array(numbers + len(firsts) * folds)
    return numbers, firsts


def _number_equal_objects(objects: list[Any]) -> tuple[Rows, Rows]:
    try:
        kernels.digest_objects(objects, digests := empty_on_large_pages(len(objects), np.int64))
    except TypeError:  # a value has no hash, and the caller will name it
        rows = np.arange(len(objects), dtype=np.uint32)
        return rows, rows
    numbers, firsts = number_array(digests)
    if kernels.objects_match(objects, firsts.take(numbers)):
        return numbers, firsts
    known: dict[Any, int] = {}  # two values have one hash, as -1 and -2 do
    return number_array(np.array([known.setdefault(value, len(known)) for value in objects]))
