"""Object ids as users hold them: integers or text, some perhaps missing."""

from __future__ import annotations

from numbers import Integral
from typing import Any

import numpy as np

from .._types import Array

INTEGERS, UNSIGNED, TEXT, UNNAMED = "integer ids", "integer ids of 2**63 or more", "text ids", "no ids"


def is_missing(value: Any) -> bool:
    """None, NaN, NaT, or pandas' NA, whose comparisons give itself."""
    return value is None or (value != value) is value or bool(value != value)


def read_ids(ids: Any) -> tuple[Any, Array | None, str | None]:
    """The ids as int64 or a list of text, a mask of the missing ones if there are any, and their kind."""
    if isinstance(ids, (str, bytes)) or not hasattr(ids, "__iter__"):
        ids = [ids]
    if hasattr(ids, "to_pylist") and ids.null_count:  # NumPy would lose Arrow's gaps
        ids = ids.to_pylist()
    elif hasattr(ids, "dtype") or hasattr(ids, "to_numpy"):
        values = np.asarray(ids)
        if values.ndim > 1:
            raise ValueError(f"ids must be one a row; got shape {values.shape}.")
        if values.dtype.kind == "i" or (values.dtype.kind == "u" and not (values >= 2**63).any()):
            return np.require(values.reshape(-1), np.int64, ["C", "A"]), None, INTEGERS if values.size else None
        # A column of large integers with gaps would lose digits as floats.
        has_gaps = values.dtype.kind == "f" and values is not ids and not hasattr(ids, "to_pylist")
        ids = ids if has_gaps else values.reshape(-1).tolist()
    ids = list(ids)
    if set(map(type, ids)) == {str} and all(ids):
        return ids, None, TEXT
    return _read_mixed_ids(ids)


def _read_mixed_ids(ids: list[Any]) -> tuple[Any, Array | None, str | None]:
    missing = None
    if set(map(type, ids)) != {int}:
        ids = [_read_id(value) for value in ids]
        types = set(map(type, ids))
        if {int, str} <= types:
            raise ValueError("ids mix integers and text.")
        missing = np.array([value is None for value in ids]) if type(None) in types else None
        if str in types:
            return ids, missing, TEXT
        if int not in types:
            return np.zeros(len(ids), np.int64), missing, None
        ids = [value or 0 for value in ids]
    return _pack(ids, missing)


def _pack(ids: list[int], missing: Array | None) -> tuple[Any, Array | None, str]:
    low, high = min(ids), max(ids)
    if low < -(2**63) or high >= (2**63 if low < 0 else 2**64):
        raise ValueError("Integer ids must fit in 64 bits; pass longer ones as text.")
    if high < 2**63:
        return np.array(ids, np.int64), missing, INTEGERS
    return np.array(ids, np.uint64).view(np.int64), missing, UNSIGNED


def _read_id(value: Any) -> int | str | None:
    if isinstance(value, (str, bytes)):
        return (value.decode() if isinstance(value, bytes) else str.__str__(value)) or None
    if isinstance(value, Integral):
        return int(value)
    if not hasattr(value, "__len__") and is_missing(value):
        return None
    if isinstance(value, (float, np.floating)) and abs(float(value)) <= 2**53 and value == int(value):
        return int(value)
    raise ValueError(f"ids must be integers or text; got {value!r}.")
