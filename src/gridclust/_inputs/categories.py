"""The groups or the ids of rows, as numbers from 0 up together with the values that those stand for."""

from __future__ import annotations

import datetime as dt
from collections.abc import Hashable, Sequence
from numbers import Number
from typing import Any, NamedTuple

import numpy as np

from .._base.types import Array, Rows
from .._core import categories as kernels
from .columns import Column, is_missing
from .distinct import number_array, number_column
from .frames import PANDAS, library_of_series, open_frame
from .ids import TEXT, UNSIGNED, is_python_collection, read_ids
from .names import match_columns
from .queries import check_row_order
from .row_times import EXACT_IN_FLOAT, TICKS, Times, join_times, read_exact_times

INTEGERS, TEXTS, OBJECTS = "integers", "text", "other objects"
DATES = (dt.date, dt.timedelta, np.datetime64, np.timedelta64)


class Levels(NamedTuple):
    """One column's value for each number. Dates are held as in `Times`."""

    values: Array  # integers, booleans, or objects
    kind: str
    unit: str | None = None

    def take(self, numbers: Array) -> Levels:
        return self._replace(values=self.values.take(numbers))

    def to_numpy(self) -> Array:
        """Integers, booleans, datetime64 (in UTC if they had a zone), timedelta64, or objects such as text."""
        return Times(*self).to_numpy()

    def as_keys(self) -> list[Any]:
        """Python values that are equal where these are, whatever the unit."""
        return (self.values if self.unit is None else self.values.astype(object) * TICKS[self.unit]).tolist()


class Categories(NamedTuple):
    """Two rows have the same number exactly if they have the same value in every column."""

    numbers: Rows  # one a row, below `n_values`
    levels: tuple[Levels, ...]  # one a column
    names: list[str] | None = None  # of the columns, if they came as a table

    @property
    def n_values(self) -> int:
        return len(self.levels[0].values)

    def take(self, rows: Array) -> Categories:
        """These rows, with only the values that occur in them."""
        old_numbers = self.numbers.take(rows)
        numbers, firsts = number_array(old_numbers)
        return Categories(numbers, tuple(one.take(old_numbers.take(firsts)) for one in self.levels), self.names)

    def like(self, earlier: Categories, name: str) -> Categories:
        """With the columns in the order of the earlier ones, whose kinds they must have."""
        levels = self.levels
        if len(levels) != len(earlier.levels):
            raise ValueError(f"{name} has {len(levels)} columns, but the earlier {name} have {len(earlier.levels)}.")
        if self.names and earlier.names and len(levels) > 1:
            if (order := match_columns(self.names, earlier.names)) is None:
                raise ValueError(f"{name} has columns {self.names}, but the earlier {name} have {earlier.names}.")
            levels = tuple(levels[place] for place in order)
        for ours, theirs in zip(levels, earlier.levels, strict=True):
            if ours.kind != theirs.kind:
                raise ValueError(f"{name} holds {ours.kind}, but the earlier {name} are {theirs.kind}.")
        return Categories(self.numbers, levels, earlier.names)


def read_row_ids(ids: Any, n_rows: int) -> Categories:
    """One integer or text a row."""
    return _read_one_column(ids, n_rows, "ids")


def read_groups(groups: Any, n_rows: int) -> Categories:
    """One column, or a table or a list of columns."""
    columns, names = _split_columns(groups, n_rows)
    if not columns:
        raise ValueError("groups has no columns.")
    return _combine([_read_one_column(column, n_rows, "groups") for column in columns])._replace(names=names)


def _split_columns(groups: Any, n_rows: int) -> tuple[list[Any], list[str] | None]:
    if hasattr(groups, "levels") and library_of_series(groups.__class__):  # a MultiIndex of pandas
        groups = groups.to_frame(index=False)
    if (frame := open_frame(groups)) is not None:
        if frame.is_lazy:
            check_row_order(frame.native, "groups", is_column=True)
        are_named = all(isinstance(name, str) for name in frame.names)
        return frame.collect(frame.names).columns(frame.names), frame.names if are_named else None
    if isinstance(groups, np.ndarray) and groups.ndim == 2:
        return list(groups.T), None
    if _holds_tuples(groups):
        groups = list(groups)
    if not (isinstance(groups, (list, tuple)) and groups and _is_sequence(groups[0])):
        return [groups], None
    if not all(map(_is_sequence, groups)) or len(set(map(len, groups))) > 1:
        raise ValueError("groups must be a list of values, or of columns or rows that are all of one length.")
    are_rows = len(groups) == n_rows
    if are_rows and len(groups[0]) == n_rows:  # the shape does not tell
        if isinstance(groups[0], list) and n_rows > 1:
            raise ValueError(f"groups has {n_rows} lists of {n_rows}, which may be rows or columns. Pass a table.")
        are_rows = isinstance(groups[0], tuple)
    return list(zip(*groups, strict=True) if are_rows else groups), None


def _holds_tuples(column: Any) -> bool:
    is_array = isinstance(column, np.ndarray) or library_of_series(column.__class__) == PANDAS
    return is_array and column.ndim == 1 and column.dtype == object and isinstance(next(iter(column), None), tuple)


def _is_sequence(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return value.ndim > 0
    return isinstance(value, (list, tuple, range)) or library_of_series(value.__class__) is not None


def _read_one_column(column: Any, n_rows: int, name: str) -> Categories:
    if isinstance(column, (str, bytes)):
        raise ValueError(f"{name} must be one value a row; got {column!r}. Pass the column itself, not its name.")
    if is_python_collection(column) and not isinstance(column, (list, dict, set, range)):
        column = list(column)
    numbers, firsts, distinct = number_column(column, name)
    if len(numbers) != n_rows:
        raise ValueError(f"{name} has {len(numbers)} values for {n_rows} rows.")
    levels, missing = _read_levels(distinct, name)
    if missing is not None:
        raise ValueError(f"Row {firsts[missing.argmax()]} has no {name[:-1]}: the value there is missing or empty.")
    categories = Categories(numbers, (levels,))
    return _merge_equal(categories) if _may_repeat(column, distinct.values, levels) else categories


def _may_repeat(column: Any, distinct: Array, levels: Levels) -> bool:
    """Whether one value may have two numbers: as 0.0 and -0.0, as text and bytes, or twice in Arrow's dictionary."""
    if distinct.dtype == object and levels.values is not distinct:
        return True
    return distinct.dtype.kind == "f" or hasattr(getattr(column, "type", None), "index_type")


def _read_levels(column: Column, name: str) -> tuple[Levels, Array | None]:
    """The values, and a mask of the missing ones if there are any."""
    values, missing, _ = column
    if missing is not None:
        return Levels(values, OBJECTS), missing
    if values.dtype.kind in "iub":
        return Levels(values, INTEGERS), None
    if (
        values.dtype.kind == "f"
        and ((np.abs(values) <= np.float64(EXACT_IN_FLOAT)) & (values == np.floor(values))).all()
    ):
        return Levels(values.astype(np.int64), INTEGERS), None
    if values.dtype.kind in "OU" and kernels.are_plain_texts(texts := values.astype(object, copy=False)):
        return Levels(texts, TEXTS), None
    first = next((value for value in values if not is_missing(value)), "")
    if name == "groups" and isinstance(first, DATES):
        times, missing = read_exact_times(column, name)
        return Levels(*times), missing
    if (
        name == "groups"
        and isinstance(first, Hashable)
        and not isinstance(first, (str, bytes, Number, np.generic, tuple))
    ):
        gaps = np.array([is_missing(value) for value in values])  # periods, intervals, UUIDs and the like
        if all(isinstance(value, type(first)) for value in values[~gaps]):
            return Levels(values, OBJECTS), gaps if gaps.any() else None
    read, missing, kind = read_ids(values, name)
    if kind == TEXT:
        return Levels(np.array(read, object), TEXTS), missing
    return Levels(read.view(np.uint64) if kind == UNSIGNED else read, INTEGERS), missing


def _merge_equal(categories: Categories) -> Categories:
    """Give one number to those that stand for the same values."""
    distinct = _combine([_number_levels(levels) for levels in categories.levels])
    if distinct.n_values == categories.n_values:
        return categories
    return Categories(distinct.numbers.take(categories.numbers), distinct.levels, categories.names)


def _number_levels(levels: Levels) -> Categories:
    numbers, firsts = number_array(levels.values)
    return Categories(numbers, (levels.take(firsts),))


def _combine(columns: list[Categories]) -> Categories:
    """Number the combinations that occur."""
    combined = columns[0]
    for column in columns[1:]:
        dtype = np.uint32 if combined.n_values * column.n_values < 2**31 else np.int64
        keys = np.multiply(combined.numbers, column.n_values, dtype=dtype)
        keys += column.numbers
        numbers, firsts = number_array(keys)
        levels = [one.take(part.numbers.take(firsts)) for part in (combined, column) for one in part.levels]
        combined = Categories(numbers, tuple(levels))
    return combined


def join_categories(batches: Sequence[Categories], name: str) -> Categories:
    """One after the other. The first batch keeps its numbers."""
    if len(batches) == 1:
        return batches[0]
    batches = [batch.like(batches[0], name) for batch in batches]
    columns = zip(*(batch.levels for batch in batches), strict=True)
    distinct = _combine([_number_levels(_join_levels(parts)) for parts in columns])
    new_numbers = np.split(distinct.numbers, np.cumsum([batch.n_values for batch in batches[:-1]]))
    numbers = np.concatenate([new.take(batch.numbers) for new, batch in zip(new_numbers, batches, strict=True)])
    return Categories(numbers, distinct.levels, batches[0].names)


def _join_levels(parts: Sequence[Levels]) -> Levels:
    if parts[0].unit is not None:
        return Levels(*join_times([Times(*part) for part in parts]))
    dtype = np.result_type(*{part.values.dtype for part in parts})
    if dtype.kind == "f":  # as NumPy has it for signed and unsigned integers of 64 bits
        dtype = np.dtype(object)
    return Levels(np.concatenate([part.values.astype(dtype, copy=False) for part in parts]), parts[0].kind)


class GroupMatcher:
    """Gives new rows the numbers of the fitted groups, and `n_values` where their group was not fitted."""

    def __init__(self, fitted: Categories) -> None:
        self._fitted = fitted
        self._numbers = {key: number for number, key in enumerate(_keys_of(fitted))}

    def match(self, groups: Categories) -> Rows:
        keys, unknown = _keys_of(groups.like(self._fitted, "groups")), self._fitted.n_values
        return np.array([self._numbers.get(key, unknown) for key in keys], np.uint32).take(groups.numbers)


def _keys_of(categories: Categories) -> list[Any]:
    columns = [levels.as_keys() for levels in categories.levels]
    return columns[0] if len(columns) == 1 else list(zip(*columns, strict=True))
