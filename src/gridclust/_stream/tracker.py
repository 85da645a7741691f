"""From the births and deaths of one call to ids and events, calmed by min_duration and grace."""

from __future__ import annotations

import heapq
import math
from collections import OrderedDict
from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

from .._incremental.clusters import LiveClusters
from .events import Event


class Cluster(NamedTuple):
    id: int
    size: int
    mean: tuple[float, float, float]
    since: float
    announced: bool


class Gone(NamedTuple):
    """A cluster that has ended. While its id waits out the grace, it is still announced."""

    last: Cluster
    time: float
    members: tuple[Any, ...]
    reason: str
    absorbed_by: int | None


class Voice(NamedTuple):
    """How to say things in the user's terms."""

    names: Callable[[Any], list[Any]]
    center: Callable[[Any], tuple[float, ...]]
    time: Callable[[float], Any]


class Tracker:
    def __init__(self, live: LiveClusters, voice: Voice, min_duration: float, grace: float) -> None:
        self.engine, self.reach, self.voice = live.engine, 2 * live.ball.eps, voice
        self.min_duration, self.grace = min_duration, grace
        self.next_id = 0
        self.young: dict[int, float] = {}  # the `since` of each live, unannounced id
        self.coming: list[tuple[float, int]] = []  # a heap of those, and of some that have ended
        self.waiting: OrderedDict[int, Gone] = OrderedDict()  # in the order that they ended
        self.awaited: dict[Any, list[int]] = {}  # the waiting ids of each object

    def save(self) -> dict[str, Any]:
        waiting = [(tuple(gone.last), *gone[1:]) for gone in self.waiting.values()]
        return {"next_id": self.next_id, "young": list(self.young.items()), "waiting": waiting}

    def load(self, state: dict[str, Any]) -> None:
        self.next_id, self.young = state["next_id"], dict(state["young"])
        self.coming = sorted((since, id) for id, since in self.young.items())
        for last, *rest in state["waiting"]:
            self._wait(Gone(Cluster(*last), *rest))

    @property
    def next_due(self) -> float:
        """No event comes of waiting alone before this time."""
        young = self.coming[0][0] + self.min_duration if self.coming else math.inf
        return min(young, next(iter(self.waiting.values())).time + self.grace if self.waiting else math.inf)

    def rewind(self, clock: float) -> None:
        """Until the clock is set, clusters are dated by the only object, whose time may prove far ahead."""
        for id, group in self.engine.groups_with(None).items():
            *_, since, announced = self.engine.describe(group)
            if since > clock:
                self.engine.christen(group, id, clock, announced)
                if not announced:
                    self._await_announcement(id, clock)
        self.waiting.update({id: gone._replace(time=min(gone.time, clock)) for id, gone in self.waiting.items()})

    def settle(self, now: float) -> list[Event]:
        """Name the groups that the call left without an id, and return its events."""
        births, deaths = self.engine.identify(self.min_duration > 0)
        if not (births or deaths or self.coming or self.waiting):
            return []
        ended = self._stop_waiting(lambda waited: waited > self.grace, now) if self.waiting else []
        events = self._name(births, now) if births else []
        for gone in self._bury(deaths, now) if deaths else ():
            if self.grace:
                self._wait(gone)
            else:
                ended.append(gone)
        if self.coming:
            events += self._announce(now)
        if self.waiting:
            ended += self._stop_waiting(lambda waited: waited >= self.grace, now)
        return events + self._tell_ends(ended, now) if ended else events

    def _members(self, groups: list[int], before: bool = False) -> list[tuple[Any, ...]]:
        if not groups:
            return []
        slots, ends = self.engine.members(groups, before)
        names = self.voice.names(slots)
        return [tuple(sorted(names[start:end])) for start, end in pairwise([0, *ends])]

    def _event(
        self, kind: str, time: Any, about: Any, others: Any = (), members: Any = None, reason: str | None = None
    ) -> Event:
        id, size, mean, since, _ = about
        center, since = self.voice.center(mean), self.voice.time(since)
        return Event._make((kind, time, id, tuple(others), size, center, since, members, reason, None, None))

    def _name(self, births: list[tuple[int, int]], now: float) -> list[Event]:
        engine, time = self.engine, self.voice.time(now)
        if self.waiting:
            groups = [group for group, _ in births]
            found = zip(births, self._members(groups), engine.radii(groups), strict=True)
            births = [birth for birth, names, radius in found if not self._revive(birth[0], names, radius)]
        formed = []
        splits: dict[int, list[int]] = {}
        for id, (group, source) in enumerate(births, self.next_id):
            engine.christen(group, id, now, not self.min_duration)
            if self.min_duration:
                self._await_announcement(id, now)
            elif source < 0:
                formed.append(group)
            else:
                splits.setdefault(source, []).append(id)
        self.next_id += len(births)
        events = [self._event("split", time, engine.describe_old(source), ids) for source, ids in splits.items()]
        return events + self._tell_formed(formed, now)

    def _tell_formed(self, groups: list[int], now: float) -> list[Event]:
        time, found = self.voice.time(now), zip(groups, self._members(groups), strict=True)
        return [self._event("formed", time, self.engine.describe(group), (), names) for group, names in found]

    def _bury(self, deaths: list[tuple[int, int, str]], now: float) -> list[Gone]:
        engine = self.engine
        named = [group for group, heir, _ in deaths if heir < 0 or self.grace or self.min_duration]
        members = dict(zip(named, self._members(named, before=True), strict=True))
        buried = []
        for group, heir, reason in deaths:
            last = Cluster._make(engine.describe_old(group))
            if not last.announced:
                self.young.pop(last.id, None)
            absorber = engine.describe(heir)[0] if heir >= 0 else None
            buried.append(Gone._make((last, now, members.get(group, ()), reason, absorber)))
        return sorted(buried, key=lambda gone: gone.last.id)

    def _await_announcement(self, id: int, since: float) -> None:
        self.young[id] = since
        heapq.heappush(self.coming, (since, id))

    def _announce(self, now: float) -> list[Event]:
        due = []
        while self.coming and now - self.coming[0][0] >= self.min_duration:
            since, id = heapq.heappop(self.coming)
            if self.young.pop(id, None) is not None:
                due.append((id, since))
        if not due:
            return []
        group_of = self.engine.groups_with(dict(due))
        for id, since in due:
            self.engine.christen(group_of[id], id, since, True)
        return self._tell_formed([group_of[id] for id, _ in due], now)

    def _tell_ends(self, ended: list[Gone], now: float) -> list[Event]:
        time, ended_by_id = self.voice.time(now), {gone.last.id: gone for gone in ended}
        absorbers = {}
        for gone in ended:
            absorber, seen = gone.absorbed_by, {gone.last.id}
            while absorber in ended_by_id and absorber not in seen:  # it has gone the same way since
                seen.add(absorber)
                absorber = ended_by_id[absorber].absorbed_by
            if absorber is not None and absorber not in seen:
                absorbers[gone.last.id] = absorber
        group_of = self.engine.groups_with(set(absorbers.values())) if absorbers else {}
        known = {id: Cluster._make(self.engine.describe(group)) for id, group in group_of.items()}
        merges: dict[Cluster, list[int]] = {}
        dispersed = []
        for gone in ended:
            if not gone.last.announced:
                continue
            absorber = absorbers.get(gone.last.id, -1)
            into = self.waiting[absorber].last if absorber in self.waiting else known.get(absorber)
            if into and into.announced:
                merges.setdefault(into, []).append(gone.last.id)
            else:
                dispersed.append(self._event("dispersed", time, gone.last, (), gone.members, gone.reason))
        return [self._event("merged", time, into, ids) for into, ids in merges.items()] + dispersed

    # Grace

    def _wait(self, gone: Gone) -> None:
        self.waiting[gone.last.id] = gone
        for name in gone.members:
            self.awaited.setdefault(name, []).append(gone.last.id)

    def _forget(self, id: int) -> Gone:
        gone = self.waiting.pop(id)
        for name in gone.members:
            self.awaited[name].remove(id)
            if not self.awaited[name]:
                del self.awaited[name]
        return gone

    def _stop_waiting(self, is_over: Callable[[float], bool], now: float) -> list[Gone]:
        ended = []
        while self.waiting and is_over(now - (first := next(iter(self.waiting.values()))).time):
            ended.append(self._forget(first.last.id))
        return ended

    def _revive(self, group: int, names: tuple[Any, ...], radius: float) -> bool:
        """Give a new group the id of a waiting cluster that was near it and shares a member, if there is one."""
        shared: dict[int, int] = {}
        for name in names:
            for id in self.awaited.get(name, ()):
                shared[id] = shared.get(id, 0) + 1
        if not shared:
            return False
        mean = self.engine.describe(group)[2]
        reach = self.reach + radius
        nearby = [self.waiting[id].last for id in shared if math.dist(self.waiting[id].last.mean, mean) <= reach]
        if not nearby:
            return False
        last = max(nearby, key=lambda old: (old.announced, shared[old.id], -old.id))
        self._forget(last.id)
        self.engine.christen(group, last.id, last.since, last.announced)
        if not last.announced:
            self._await_announcement(last.id, last.since)
        return True
