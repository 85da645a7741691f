"""The times, groups and ids that come with the rows of a call. scikit-learn calls such arguments metadata."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from .._base.storage import Saved
from .._base.types import Array
from .._inputs.categories import Categories, Levels, join_categories, read_groups, read_row_ids
from .._inputs.row_times import Times, check_same_kind, join_times, read_row_times
from .._inputs.time_axis import TimeAxis, place_times
from .._stages.scope import NO_SCOPE, Scope

# Routing passes these only if asked to, so that `groups` for a splitter alone work as with scikit-learn's class.
NOT_REQUESTED = {"time": False, "groups": False}


class Metadata(NamedTuple):
    """Its arrays are private. The fields are named as the keywords are."""

    time: Times | None = None
    groups: Categories | None = None
    ids: Categories | None = None

    def take(self, rows: Array) -> Metadata:
        taken: list[Any] = [None if field is None else field.take(rows) for field in self]
        return Metadata(*taken)

    def scope(self, time_eps: Any) -> tuple[Scope, TimeAxis | None]:
        """What the searches need of the times and groups, and the axis on which the times were placed."""
        scope, axis = NO_SCOPE, None
        if self.time is not None:
            places, axis = place_times(self.time, time_eps)
            scope = Scope(places, axis.limit)
        if self.groups is not None:
            scope = scope._replace(groups=self.groups.numbers, n_groups=self.groups.n_values)
        return scope, axis

    def check_like(self, fitted: Metadata, names: Sequence[str] = ("time", "groups", "ids")) -> None:
        """Refuse later rows that lack what the fitted ones have, or have more, or have it of another kind."""
        for name in names:
            ours, theirs = getattr(self, name), getattr(fitted, name)
            if ours is None and theirs is not None:
                raise ValueError(f"The model was fitted with {name}, so these rows need {name}= too.")
            if ours is not None and theirs is None:
                raise ValueError(f"The model was fitted without {name}, so these rows cannot have {name}=.")
            if isinstance(ours, Times):
                check_same_kind(ours, theirs)
            elif ours is not None:
                ours.like(theirs, name)

    def save(self) -> Saved:
        """Plain values for a pickle."""
        time = None if self.time is None else self.time._asdict()
        return {"time": time, "groups": _save_categories(self.groups), "ids": _save_categories(self.ids)}


NO_METADATA = Metadata()


def read_metadata(n_rows: int, time: Any = None, groups: Any = None, ids: Any = None) -> Metadata:
    if time is None and groups is None and ids is None:
        return NO_METADATA
    return Metadata(
        None if time is None else read_row_times(time, n_rows),
        None if groups is None else read_groups(groups, n_rows),
        None if ids is None else read_row_ids(ids, n_rows),
    )


def check_time_goes_with(time_eps: Any, has_time: bool) -> None:
    if time_eps is not None and not has_time:
        raise ValueError("time_eps is set, so the rows need times: pass time=.")
    if time_eps is None and has_time:
        raise ValueError("time is given, but time_eps is None. Set it to how far apart in time neighbours may be.")


def join_metadata(batches: Sequence[Metadata]) -> Metadata:
    """Of batches that have passed `check_like`."""
    if batches[0] is NO_METADATA:
        return NO_METADATA
    times, groups, ids = ([part for part in parts if part is not None] for parts in zip(*batches, strict=True))
    return Metadata(
        join_times(times) if times else None,
        join_categories(groups, "groups") if groups else None,
        join_categories(ids, "ids") if ids else None,
    )


def load_metadata(saved: Saved) -> Metadata:
    time, groups, ids = map(saved.get, Metadata._fields)
    if time is None and groups is None and ids is None:
        return NO_METADATA
    return Metadata(None if time is None else Times(**time), _load_categories(groups), _load_categories(ids))


def _save_categories(categories: Categories | None) -> Saved | None:
    if categories is None:
        return None
    return {**categories._asdict(), "levels": [levels._asdict() for levels in categories.levels]}


def _load_categories(saved: Saved | None) -> Categories | None:
    if saved is None:
        return None
    return Categories(saved["numbers"], tuple(Levels(**levels) for levels in saved["levels"]), saved["names"])
