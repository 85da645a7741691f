"""Grouping, identity and events by their definitions, on plain sets. clock_oracle.py says who is live."""

import numpy as np

import oracle


class Ambiguous(Exception):
    """Whether a report is held back depends on the cluster that a border object chose."""


def find_long_clusters(times, near, is_core, window):
    """The rows of each cluster that spans more than a window."""
    cores = np.flatnonzero(is_core)
    labels = oracle.cluster(near[np.ix_(cores, cores)], 1)[0]
    may_be_in = near[:, cores].astype(int) @ (labels[:, None] == np.unique(labels)) > 0
    clusters = [np.flatnonzero(column) for column in may_be_in.T if np.ptp(times[column]) > window]
    if any((may_be_in[rows].sum(axis=1) > 1).any() for rows in clusters):
        raise Ambiguous
    return clusters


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
