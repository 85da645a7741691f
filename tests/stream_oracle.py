"""A stream that refits on every call, and the identity and event rules on plain sets."""

import itertools
import math
from collections import Counter

import numpy as np

import oracle


class NaiveWindow:
    """The clock, and who is live."""

    def __init__(self, window):
        self.window = math.inf if window is None else window
        self.clock, self.objects, self.skipped = -math.inf, {}, Counter()
        self.arrivals = itertools.count()

    @property
    def live(self):
        return {name: record for name, record in self.objects.items() if record["active"]}

    def is_ahead(self, record):
        return self.clock > -math.inf and record["time"] - self.clock > self.window

    def update(self, rows, now=-math.inf):
        """Rows are (name, position, time, active)."""
        before, named = self.live, {row[0] for row in rows}
        reached = {name: r["time"] for name, r in self.objects.items() if not (name in named and self.is_ahead(r))}
        for name, _, time, _ in rows:
            reached[name] = max(time, reached.get(name, -math.inf))
        self.clock = max(self.clock, now, *sorted(reached.values())[-2:-1])
        last_rows = {}
        for row, (name, position, time, active) in enumerate(rows):
            old = self.objects.get(name)
            is_stale = old and time < old["time"]
            if (is_stale or self.clock - time >= self.window) and not (old and self.is_ahead(old)):
                self.skipped["stale" if is_stale else "late"] += 1
                continue
            self.objects[name] = {"position": position, "time": time, "active": active, "seen": self.clock}
            last_rows[name] = row
        for name, record in list(self.objects.items()):
            if record["seen"] == -math.inf:
                record["seen"] = self.clock
            age = self.clock - record["seen" if self.is_ahead(record) else "time"]
            if age >= self.window or (self.window == math.inf and not record["active"]):
                del self.objects[name]
        for name in [*before, *sorted(last_rows, key=last_rows.get)]:
            if name in self.objects and "arrival" not in self.objects[name]:
                self.objects[name]["arrival"] = before[name]["arrival"] if name in before else next(self.arrivals)

    def remove(self, names):
        for name in names:
            self.objects.pop(name, None)


def check_grouping(snapshot, near, min_samples):
    """Core objects and their grouping are DBSCAN's, and a border object is with one of its core neighbours."""
    labels, core_rows = oracle.cluster(near, min_samples)
    ours = snapshot["label"]
    np.testing.assert_array_equal(np.flatnonzero(snapshot["core"]), core_rows)
    np.testing.assert_array_equal(ours < 0, labels < 0)
    pairs = set(zip(ours[core_rows], labels[core_rows], strict=True))
    assert len(pairs) == len({a for a, _ in pairs}) == len({b for _, b in pairs})
    assert (near[:, core_rows] & (ours[:, None] == ours[core_rows])).any(axis=1)[ours >= 0].all()


def dense_cell_neighbours(points, eps, min_samples):
    """DG2CEP on the plane: who is in touching cells, and who is in a dense one."""
    cells = np.floor(points / eps)
    apart = np.abs(cells[:, None] - cells[None]).max(axis=2, initial=0)
    return apart <= 1, (apart == 0).sum(axis=1) * 100 >= 121 * min_samples


def check_counted_grouping(snapshot, touching, is_dense):
    np.testing.assert_array_equal(snapshot["core"], is_dense)
    labels, ours = oracle.cluster(touching[np.ix_(is_dense, is_dense)], 1)[0], snapshot["label"]
    pairs = set(zip(ours[is_dense], labels, strict=True))
    assert len(pairs) == len({a for a, _ in pairs}) == len({b for _, b in pairs})
    np.testing.assert_array_equal(ours >= 0, touching[:, is_dense].any(axis=1))
    assert (touching[:, is_dense] & (ours[:, None] == ours[is_dense])).any(axis=1)[ours >= 0].all()


def members_by_id(snapshot):
    clusters = {}
    for name, label in zip(snapshot["id"].tolist(), snapshot["label"].tolist(), strict=True):
        if label >= 0:
            clusters.setdefault(label, set()).add(name)
    return clusters


def check_identity(before, snapshot, events, used):
    """The ids and the events follow from the members before and after. Returns the members now."""
    after, arrival = members_by_id(snapshot), {name: row for row, name in enumerate(snapshot["id"].tolist())}
    shared = {(old, new): a & b for old, a in before.items() for new, b in after.items() if a & b}
    heirs, parents = {}, {}
    for old, new in sorted(shared, key=lambda pair: (-len(shared[pair]), min(map(arrival.get, shared[pair])))):
        heirs.setdefault(old, new)
    for old, new in sorted(shared, key=lambda pair: (-len(shared[pair]), pair[0])):
        parents.setdefault(new, old)
    living = {old for old, new in heirs.items() if parents[new] == old}
    assert all(heirs[old] == old for old in living)
    assert not (set(after) - living) & used
    used.update(after)

    expected = {}
    for new in sorted(set(after) - living):
        if new in parents and 2 * len(shared[parents[new], new]) > len(after[new]):
            expected.setdefault(("split", parents[new]), []).append(new)
        else:
            expected["formed", new] = sorted(after[new])
    for old in sorted(set(before) - living):
        if old in heirs and 2 * len(shared[old, heirs[old]]) > len(before[old]):
            expected.setdefault(("merged", heirs[old]), []).append(old)
        else:
            expected["dispersed", old] = sorted(before[old])
    assert {(event.kind, event.cluster): list(event.members or event.others) for event in events} == expected
    assert len(events) == len(expected)
    assert all(event.size == len(after.get(event.cluster) or before[event.cluster]) for event in events)
    return after


def replay_events(announced, events):
    """Keep the set of announced clusters as a user would."""
    for event in events:
        if event.kind in ("split", "merged"):
            assert event.cluster in announced
        for cluster in event.others or [event.cluster]:
            if event.kind in ("split", "formed"):
                assert cluster not in announced
                announced.add(cluster)
            else:
                announced.remove(cluster)
