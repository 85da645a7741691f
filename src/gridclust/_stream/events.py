"""What a stream tells its user."""

from __future__ import annotations

import datetime as dt
from typing import Any, NamedTuple


class Event(NamedTuple):
    """The net change that one call to a :class:`ClusterStream` made to one cluster.

    It is a named tuple, so ``pandas.DataFrame(events)`` makes a table of a list of them.

    Attributes
    ----------
    kind : {"split", "formed", "merged", "dispersed"}
        What happened.
    time : float, datetime or None
        The stream's clock, if it has one.
    cluster : int
        The id of the cluster.
    others : tuple of int
        For ``"split"``, the new clusters that came out of `cluster`. For ``"merged"``, those that it absorbed.
    size : int
        The number of objects in `cluster` after the call, or as last known if it is gone.
    center : tuple of float
        Its centre at that moment, in the units of the positions.
    since : float, datetime or None
        When it began.
    members : tuple or None
        For ``"formed"`` and ``"dispersed"``, the ids of its objects, sorted.
    reason : {"moved", "expired", "removed"} or None
        For ``"dispersed"``, what most of the objects that left it did.
    peak_size : int
        The most objects that it had after any call.
    until : float, datetime or None
        For ``"dispersed"``, when it really ended. After expiry or a `grace`, that is before `time`.

    Examples
    --------
    >>> from gridclust import ClusterStream
    >>> (event,) = ClusterStream(eps=1, min_samples=2).update([[0, 0], [0, 1]], ids=["a", "b"], time=5)
    >>> event.kind, event.cluster, event.center, event.members
    ('formed', 0, (0.0, 0.5), ('a', 'b'))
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
        """Turn the event into plain values, ready for JSON.

        Returns
        -------
        fields : dict
            Each field by its name. Tuples become lists, and dates become ISO 8601 text.

        Examples
        --------
        >>> from datetime import datetime
        >>> from gridclust import ClusterStream
        >>> (event,) = ClusterStream(eps=1, min_samples=2).update([[0, 0], [0, 1]], time=datetime(2025, 6, 6, 18))
        >>> event.to_dict()["time"]
        '2025-06-06T18:00:00'
        """
        return {name: _plain(value) for name, value in self._asdict().items()}


def _plain(value: Any) -> Any:
    if isinstance(value, dt.datetime):
        return value.isoformat()
    return list(value) if isinstance(value, tuple) else value


def read_event(given: Any) -> Event:
    """An event as it is, or from what its `to_dict` gave."""
    if isinstance(given, Event):
        return given
    if not isinstance(given, dict):
        raise ValueError(f"events must be gridclust.Event tuples or their to_dict(), not {type(given).__name__}.")
    if missing := [name for name in Event._fields if name not in given]:
        raise ValueError(f"An event lacks the fields {missing}.")
    fields: dict[str, Any] = {
        name: tuple(given[name]) if isinstance(given[name], list) else given[name] for name in Event._fields
    }
    for name in ("time", "since", "until"):
        if isinstance(fields[name], str):
            fields[name] = dt.datetime.fromisoformat(fields[name])
    return Event(**fields)
