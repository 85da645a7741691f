"""What a stream tells its user."""

from __future__ import annotations

import datetime as dt
from typing import Any, NamedTuple


class Event(NamedTuple):
    """The net change that one call made to one cluster.

    Attributes
    ----------
    kind : {"split", "formed", "merged", "dispersed"}
    time : the stream's clock, as a number or a datetime; None if it has none
    cluster : int
        The id that this is about.
    others : tuple of int
        For ``split``, the new clusters that came out of `cluster`; for ``merged``, those that it absorbed.
    size, center, since
        Of `cluster` after the call, or as last known if it is gone. `center` is in the units of the positions.
    members : tuple
        The object ids, sorted, for ``formed`` and ``dispersed``; else None.
    reason : {"moved", "expired", "removed"}
        For ``dispersed``, what most of its leavers did; else None.
    peak_size : int
        The most objects that `cluster` had after any call.
    until
        For ``dispersed``, when the cluster really ended, which with ``grace`` is before `time`; else None.
    """

    kind: str
    time: Any
    cluster: int
    others: tuple[int, ...]
    size: int
    center: tuple[float, ...]
    since: Any
    members: tuple[Any, ...] | None = None
    reason: str | None = None
    peak_size: int | None = None
    until: Any = None

    def to_dict(self) -> dict[str, Any]:
        """Plain values, ready for JSON. Dates become ISO 8601 text."""
        return {name: _plain(value) for name, value in self._asdict().items()}


def _plain(value: Any) -> Any:
    if isinstance(value, dt.datetime):
        return value.isoformat()
    return list(value) if isinstance(value, tuple) else value
