"""The format number of pickles. A change to what they hold raises it, and adds a migration here."""

from typing import Any

FORMAT = 1


def check_format(state: dict[str, Any]) -> dict[str, Any]:
    if state["format"] > FORMAT:
        raise ValueError(f"This pickle has format {state['format']}; this gridclust reads up to {FORMAT}. Upgrade it.")
    return state
