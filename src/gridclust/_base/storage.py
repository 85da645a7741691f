"""Taking in what was pickled. A change to what pickles hold raises FORMAT, and adds a migration here."""

from typing import Any

import numpy as np

FORMAT = 2


def check_format(state: dict[str, Any]) -> dict[str, Any]:
    if state["format"] > FORMAT:
        raise ValueError(f"This pickle has format {state['format']}; this gridclust reads up to {FORMAT}. Upgrade it.")
    return state


def aligned(value: Any) -> Any:
    """With its arrays aligned, as kernels need. Those that came over a network may start at any byte."""
    if isinstance(value, np.ndarray):
        return value if value.flags.aligned else value.copy()
    if type(value) is dict:
        return {key: aligned(item) for key, item in value.items()}
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return type(value)(*map(aligned, value))
    return type(value)(map(aligned, value)) if type(value) in (list, tuple) else value
