"""Which rows of a feed a stream loses, told from its events alone."""

import numpy as np
import pandas as pd

from gridclust import ClusterStream


def split_into_calls(true, seconds):
    """Slices of the rows: batches of some true seconds, or single rows."""
    starts = np.flatnonzero(np.diff(true // seconds, prepend=-1)).tolist() if seconds else range(len(true))
    return list(map(slice, starts, [*starts[1:], len(true)]))


def find_lost_rows(ids, said, true, window, seconds):
    """Feed the rows in batches of some true seconds, or one by one. Returns the lost good rows.

    Each device is a cluster of its own, so the events say when it was live. A row is lost if its device was not live
    within two windows after it: a report that waits may give way to a newer one. At the end a large fleet reports,
    to settle the last vote.
    """
    ids = pd.factorize(ids)[0].astype(np.int64)
    stream, formed_at, spans = ClusterStream(1, 1, window), {}, {}
    clocks = []  # before each call

    def update(ids, places, times):
        clocks.append(stream.clock or stream.snapshot()["time"].astype(float).max(initial=-np.inf))
        for event in stream.update(places, ids, times):
            if event.kind == "formed":
                formed_at[event.cluster] = event.members[0], event.time, len(clocks)
                continue
            _, start, call = formed_at.pop(event.cluster)
            latest = max([start, *clocks[call:]])
            end = event.until if event.until > start and event.until >= latest else latest + window  # if the clock fell
            spans.setdefault(event.members[0], []).append((min([start, *clocks[call:]]) - 2 * window, end))

    places = ids[:, None] * [5.0, 0]
    for rows in split_into_calls(true, seconds):
        update(ids[rows], places[rows], said[rows])
    last_fleet = -1 - np.arange(2 * ids.max() + 3)
    for time in (true[-1], true[-1] + 2 * window):
        update(last_fleet, last_fleet[:, None] * [5.0, 0], time)
    for device, start, call in formed_at.values():  # a fast device may never have left
        lived = [start, stream.clock, *clocks[call:]]
        spans.setdefault(device, []).append((min(lived) - 2 * window, max(lived)))
    lost = []
    for device, rows in pd.Series(ids).groupby(ids).indices.items():
        rows = rows[said[rows] == true[rows]]
        start, end = np.reshape(spans.get(device, []), (-1, 2)).T
        lost += rows[~((start <= said[rows, None]) & (said[rows, None] <= end)).any(axis=1)].tolist()
    return sorted(lost)
