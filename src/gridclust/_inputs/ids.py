"""Object ids as users hold them: integers or text, some perhaps missing."""

from __future__ import annotations

from decimal import Decimal
from numbers import Integral
from typing import Any

import numpy as np

from .._base.types import Array
from .columns import for_kernels, is_missing, read_column

INTEGERS, UNSIGNED, TEXT, UNNAMED = "integer ids", "integer ids of 2**63 or more", "text ids", "no ids"


def read_ids(ids: Any, name: str = "ids") -> tuple[Any, Array | None, str | None]:
    """The ids as int64 or a list of text, a mask of the missing ones if there are any, and their kind."""
    if isinstance(ids, (str, bytes, int)):
        ids = [ids]
    elif not is_python_collection(ids):  # NumPy would turn a list of integers and text into text
        values, missing, _ = read_column(ids, name)
        if missing is not None and missing.all():
            return np.zeros(len(values), np.int64), missing, None
        if values.dtype.kind in "iu":
            return _read_integers(values, missing)
        if values.dtype.kind in "Mm":
            raise ValueError(f"{name} must be integers or text; got {values.dtype}.")
        ids = (values if missing is None else np.ma.array(values, mask=missing)).tolist()  # None in the gaps
    ids = list(ids)
    if set(map(type, ids)) == {str} and all(ids):
        return ids, None, TEXT
    return _read_mixed_ids(ids, name)


def is_python_collection(ids: Any) -> bool:
    return isinstance(ids, (list, tuple)) or (
        hasattr(ids, "__iter__") and not hasattr(type(ids), "__array__") and not hasattr(type(ids), "columns")
    )


def _read_integers(values: Array, missing: Array | None) -> tuple[Any, Array | None, str | None]:
    if missing is not None:
        values = np.where(missing, values.dtype.type(0), values)
    if values.dtype.kind == "u" and values.itemsize == 8 and (values >= np.uint64(2**63)).any():
        return for_kernels(values, np.uint64).view(np.int64), missing, UNSIGNED
    return for_kernels(values, np.int64), missing, INTEGERS if values.size else None


def _read_mixed_ids(ids: list[Any], name: str) -> tuple[Any, Array | None, str | None]:
    missing = None
    if set(map(type, ids)) != {int}:
        ids = [_read_id(value, name) for value in ids]
        types = set(map(type, ids))
        if {int, str} <= types:
            raise ValueError(f"{name} mix integers and text.")
        missing = np.array([value is None for value in ids]) if type(None) in types else None
        if str in types:
            return ids, missing, TEXT
        if int not in types:
            return np.zeros(len(ids), np.int64), missing, None
        ids = [value or 0 for value in ids]
    return _pack(ids, missing, name)


def _pack(ids: list[int], missing: Array | None, name: str) -> tuple[Any, Array | None, str]:
    low, high = min(ids), max(ids)
    if low < -(2**63) or high >= (2**63 if low < 0 else 2**64):
        raise ValueError(f"Integer {name} must fit in 64 bits; pass longer ones as text.")
    if high < 2**63:
        return np.array(ids, np.int64), missing, INTEGERS
    return np.array(ids, np.uint64).view(np.int64), missing, UNSIGNED


def _read_id(value: Any, name: str) -> int | str | None:
    if isinstance(value, (str, bytes)):
        return (value.decode() if isinstance(value, bytes) else str.__str__(value)) or None
    if isinstance(value, (Integral, np.bool_)):
        return int(value)
    if is_missing(value):
        return None
    if isinstance(value, Decimal) and value.is_finite() and value == int(value):  # as databases give wide integers
        return int(value)
    if isinstance(value, (float, np.floating)) and abs(float(value)) <= 2**53 and value == int(value):
        return int(value)
    raise ValueError(f"{name} must be integers or text; got {value!r}.")
