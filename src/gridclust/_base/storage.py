"""The one way into and out of a pickle.

An object saves plain values, and `stamp` adds the number of their format. `open_saved` refuses a later format, aligns
the arrays, and brings an earlier format up to date, so that the code which loads the values knows only today's.

A change to what pickles hold raises FORMAT. Each object that it concerns then gets a migration from the format before.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

FORMAT = 2

Saved = dict[str, Any]
Migrations = Mapping[int, Callable[[Saved], Saved]]  # for a format, the function that turns it into the next


def stamp(values: Saved) -> Saved:
    return {"format": FORMAT, **values}


def open_saved(stamped: Saved, migrations: Migrations | None = None) -> Saved:
    """The values in today's format, without the stamp."""
    values = aligned(stamped)  # a new dict
    found = values.pop("format")
    if found > FORMAT:
        raise ValueError(f"This pickle has format {found}; this gridclust reads up to {FORMAT}. Upgrade it.")
    for number in range(found, FORMAT):
        if migrations and number in migrations:
            values = migrations[number](values)
    return values


def aligned(value: Any) -> Any:
    """With its arrays aligned, as kernels need. Those that came over a network may start at any byte."""
    if isinstance(value, np.ndarray):
        return value if value.flags.aligned else value.copy()
    if type(value) is dict:
        return {key: aligned(item) for key, item in value.items()}
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return type(value)(*map(aligned, value))
    return type(value)(map(aligned, value)) if type(value) in (list, tuple) else value
