"""The alerts that a stream's events tell of, as spans of time."""

from __future__ import annotations

import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._base.types import Floats, Keys
from .events import Event


@dataclass
class Alert:
    cluster: int
    start: Any
    end: Any = None
    peak_size: int = 0  # 0 if no event gave its size
    is_open: bool = False


def collect_alerts(events: Sequence[Event]) -> list[Alert]:
    """One for each cluster whose start the events tell. Those that have not ended run to the last event."""
    alerts: list[Alert] = []
    running: dict[int, Alert] = {}

    def follow(cluster: int, start: Any) -> Alert:
        if cluster not in running:
            running[cluster] = Alert(cluster, start)
            alerts.append(running[cluster])
        return running[cluster]

    for event in events:
        alert = follow(event.cluster, event.time if event.since is None else event.since)
        alert.peak_size = max(alert.peak_size, event.size, event.peak_size or 0)
        if event.kind == "dispersed":
            running.pop(event.cluster).end = event.time if event.until is None else event.until
        for other in event.others:
            if event.kind == "split":
                follow(other, event.time)
            elif other in running:
                running.pop(other).end = event.time
    last_time = max((event.time for event in events), default=None)
    for alert in running.values():
        alert.end, alert.is_open = last_time, True
    return alerts


def pack_rows(starts: Floats, ends: Floats) -> Keys:
    """A row for each span, the lowest that is free at its start. That needs the fewest rows."""
    rows = np.empty(len(starts), np.int64)
    busy: list[tuple[float, int]] = []  # both are heaps
    free: list[int] = []
    order = np.argsort(starts, kind="stable")
    for span, start, end in zip(order.tolist(), starts[order].tolist(), ends[order].tolist(), strict=True):
        while busy and busy[0][0] < start:
            heapq.heappush(free, heapq.heappop(busy)[1])
        rows[span] = row = heapq.heappop(free) if free else len(busy)
        heapq.heappush(busy, (end, row))
    return rows
