"""A window's state as plain columns, for queries and for pickles, and the way back into a new window.

The `read_` functions use only what lasts, so they work after `roll_back`. See gridclust._stream.saving.
"""

import numpy as np

from libc.math cimport INFINITY
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint8_t, uint32_t

from gridclust._core.common.base cimport BORDER, NOISE
from gridclust._core.common.vector cimport NONE, Vector
from gridclust._core.incremental.grouping cimport CORE_POINT, EXPIRED
from gridclust._core.stream.batch cimport Batch
from gridclust._core.stream.grace cimport Ended
from gridclust._core.stream.held cimport EMPTY, REPLACED, Held
from gridclust._core.stream.kept cimport Kept
from gridclust._core.stream.objects cimport CAME_AHEAD, INACTIVE, LIVE
from gridclust._core.stream.status cimport Status
from gridclust._core.stream.window cimport Window
from gridclust._core.stream.wording cimport Summary


# Queries

def find_slots(Window window not None, names):
    """The slot of each id, or -1. `names` is int64, or a list of text."""
    cdef Batch batch = batch_of_names(names)
    window.objects.find_slots(batch, False)
    return to_array(batch.slots)


def read_labels(Window window not None, const int32_t[::1] slots):
    """The cluster id of each slot, or -1."""
    cdef Py_ssize_t i
    found = np.full(slots.shape[0], -1, np.int64)
    cdef int64_t[::1] labels = found
    for i in range(slots.shape[0]):
        if 0 <= slots[i] < window.grouping.points.size and window.grouping.point(slots[i]).group != NONE:
            labels[i] = window.grouping.group(window.grouping.point(slots[i]).group).id
    return found


def list_members(Window window not None, int64_t id):
    """The names in a cluster, in no order."""
    cdef Vector groups = Vector(), slots = Vector()
    cdef int32_t group = window.tracker.find_group(id)
    if group != NONE:
        groups.push(group)
        window.grouping.build_lists()
        window.grouping.list_members(groups, False, slots, Vector())
    return names_of(window, slots)


def read_objects(Window window not None, bint are_live):
    """The live objects in the order of their arrival, or the inactive ones."""
    cdef Vector slots = Vector()
    cdef Py_ssize_t i, k, n_columns = window.tracker.wording.n_columns
    for i in range(window.objects.records.size):
        if window.objects.at(i).state == (LIVE if are_live else INACTIVE):
            slots.push(i)
    found = {"id": names_of(window, slots), "time": np.empty(slots.size), "position": np.empty((slots.size, n_columns))}
    cdef double[::1] times = found["time"]
    cdef double[:, ::1] positions = found["position"]
    for i in range(slots.size):
        times[i] = window.objects.at(slots.ints()[i]).report.time
        for k in range(n_columns):
            positions[i, k] = window.objects.at(slots.ints()[i]).report.coordinates[k]
    if not are_live:
        return found
    cdef uint8_t[::1] is_core = np.empty(slots.size, np.uint8)
    for i in range(slots.size):
        is_core[i] = window.grouping.point(slots.ints()[i]).kind == CORE_POINT
    return {**found, "label": read_labels(window, to_array(slots)), "core": is_core.base.view(bool)}


def read_clusters(Window window not None):
    """The live clusters, in no order. Centres are in the user's units."""
    cdef Py_ssize_t i, k, n = 0, n_groups = window.grouping.groups.size
    cdef Summary summary
    cdef int64_t[:, ::1] counts = np.empty((4, n_groups), np.int64)
    cdef double[::1] since = np.empty(n_groups)
    cdef double[:, ::1] centers = np.empty((n_groups, window.tracker.wording.n_columns))
    for i in range(n_groups):
        if window.grouping.group(i).size:
            summary = window.tracker.summarize(window.grouping.group(i))
            counts[0, n], counts[1, n], counts[2, n] = summary.id, summary.size, summary.peak_size
            counts[3, n], since[n] = summary.is_announced, summary.since
            for k, value in enumerate(window.tracker.wording.center(summary.mean)):
                centers[n, k] = value
            n += 1
    labels, sizes, peak_sizes, announced = counts.base[:, :n]
    found = {"label": labels, "size": sizes, "center": centers.base[:n], "since": since.base[:n]}
    return {**found, "peak_size": peak_sizes, "announced": announced.astype(bool)}


def read_ended(Window window not None):
    """A dict for each cluster in its grace, by id. Its "mean" is of the unit vectors, if on the sphere."""
    cdef Ended ended
    found = []
    for id in sorted(window.tracker.grace.waiting):
        ended = window.tracker.grace.waiting[id]
        found.append({
            "label": id,
            "size": ended.last.size,
            "center": window.tracker.wording.center(ended.last.mean),
            "since": ended.last.since,
            "peak_size": ended.last.peak_size,
            "announced": ended.last.is_announced,
            "mean": tuple(ended.last.mean),
            "until": ended.until,
            "grace_from": ended.grace_from,
            "members": ended.members,
            "reason": ended.reason,
            "absorbed_by": None if ended.absorbed_by == NONE else ended.absorbed_by,
        })
    return found


def read_held(Window window not None):
    """The names of the objects with a held report or under suspicion, and their entries as a structured array."""
    cdef Vector slots = Vector()
    cdef Py_ssize_t i
    cdef Held[::1] found = np.zeros(window.held.entries.size, HELD)
    for i in range(window.held.entries.size):
        if window.held.is_remembered(window.held.at(i)):
            found[slots.size] = window.held.at(i)[0]
            slots.push(window.objects.current(window.held.at(i).slot))
    return names_of(window, slots), found.base[: slots.size]


def read_kept(Window window not None):
    """The names of the objects of the kept reports, and those as a structured array."""
    cdef Vector slots = Vector()
    cdef Py_ssize_t i
    cdef Kept[::1] found = np.zeros(window.held.kept.size(), KEPT)
    for i in range(found.shape[0]):
        if window.held.kept.at(i) != NULL:
            found[slots.size] = window.held.kept.at(i)[0]
            slots.push(window.objects.current(found[slots.size].slot))
    return names_of(window, slots), found.base[: slots.size]


def read_lagging(Window window not None):
    """The names of the objects whose last rows lagged, and their entries as a structured array."""
    return read_entries(window, has_lags)


def read_old_times(Window window not None):
    """The names of the objects that have an old time, and their entries as a structured array."""
    return read_entries(window, has_old_time)


cdef bint has_lags(Window window, Py_ssize_t slot) noexcept:
    return window.held.count_lags(slot) > 0


cdef bint has_old_time(Window window, Py_ssize_t slot) noexcept:
    return window.admission.repeats.has_old_time(window.held.of(slot), window.status.n_rows)


cdef tuple read_entries(Window window, bint (*is_wanted)(Window, Py_ssize_t) noexcept):
    """`is_wanted` must be false for an object that has no entry."""
    cdef Vector slots = Vector()
    cdef Py_ssize_t slot
    cdef Held[::1] found = np.zeros(window.held.entries.size, HELD)
    for slot in range(window.objects.records.size if window.held.entries.size else 0):
        if window.objects.current(slot) == slot and is_wanted(window, slot):
            found[slots.size] = window.held.of(slot)[0]
            slots.push(slot)
    return names_of(window, slots), found.base[: slots.size]


def read_came_ahead(Window window not None):
    """The names of the present objects that were not present before their reports, and came ahead of the clock."""
    cdef Vector slots = Vector()
    cdef Py_ssize_t slot
    for slot in range(window.objects.records.size):
        if window.objects.at(slot).state >= INACTIVE and window.objects.at(slot).marks & CAME_AHEAD:
            slots.push(slot)
    return names_of(window, slots)


def read_leader(Window window not None):
    """The name of the object that is ahead of the clock, in a list or array; or none."""
    cdef Vector slots = Vector()
    if window.status.leader != NONE and window.status.leader_time > window.status.clock:
        slots.push(window.objects.current(window.status.leader))
    return names_of(window, slots)


# Loading a new window. It begins with `load_objects` and ends with `finish_loading`.

def load_objects(
    Window window not None, Status status, Batch inactive not None, Batch live not None, const int64_t[::1] clusters,
    const uint8_t[::1] is_core,
):
    """`clusters` gives each live object's place among the clusters, or -1."""
    cdef Batch batch
    cdef Py_ssize_t i
    window.begin()
    window.status = status
    for batch in (live, inactive):
        window.objects.find_slots(batch, True)
        for i in range(batch.size):
            if batch is live and batch.report(i).time > status.clock and window.length < INFINITY:
                window.spans.note(batch.slots.ints()[i], batch.report(i).time)
            window.objects.store(batch.slots.ints()[i], batch.report(i), batch is live)
    window.objects.order_arrivals()
    window.grouping.add_slots(window.objects.end_of_live)
    window.place(live.slots)
    cdef uint32_t[::1] marks = np.empty(live.size, np.uint32)
    for i in range(live.size):
        marks[i] = NOISE if clusters[i] < 0 else <uint32_t>clusters[i] | (0 if is_core[i] else BORDER)
    window.grouping.regroup(marks)


def load_clusters(
    Window window not None, const int64_t[::1] labels, const double[::1] since, const int64_t[::1] peak_sizes,
    const uint8_t[::1] announced, list ended_clusters,
):
    cdef Py_ssize_t i
    cdef Ended ended
    if labels.shape[0] != window.grouping.groups.size:
        raise ValueError("The stored clusters are not those of the stored objects.")
    for i in range(labels.shape[0]):
        window.tracker.name(<int32_t>i, labels[i], since[i], announced[i])
        window.grouping.group(i).peak_size = <int32_t>peak_sizes[i]
    for saved in ended_clusters:
        ended = Ended.__new__(Ended)
        ended.last.id, ended.last.size, ended.last.peak_size = saved["label"], saved["size"], saved["peak_size"]
        ended.last.since, ended.last.is_announced, ended.last.mean = saved["since"], saved["announced"], saved["mean"]
        ended.until, ended.grace_from = saved["until"], saved["grace_from"]
        ended.members, ended.reason = saved["members"], saved["reason"]
        ended.absorbed_by = NONE if saved["absorbed_by"] is None else saved["absorbed_by"]
        window.tracker.grace.add(ended)


def load_held(Window window not None, names, const Held[::1] entries):
    """They must be in the order of their rows."""
    cdef Batch batch = batch_of_names(names)
    cdef Py_ssize_t i, index
    cdef Held entry
    window.objects.find_slots(batch, True)
    for i in range(batch.size):
        entry = entries[i]
        entry.slot, entry.queued = batch.slots.ints()[i], INFINITY
        if entry.kind == REPLACED:
            index = window.held.add_replaced(entry)
        else:
            index = window.held.index_for(entry.slot)
            entry.next_replaced = window.held.at(index).next_replaced
            window.held.open(index)[0] = entry
            window.held.close(index)
        window.held.newest = index
        window.n_remembered += entry.kind == EMPTY


def load_kept(Window window not None, names, const Kept[::1] entries):
    cdef Batch batch = batch_of_names(names)
    cdef Py_ssize_t i
    cdef Kept kept
    window.objects.find_slots(batch, True)
    for i in range(batch.size):
        kept = entries[i]
        kept.slot = batch.slots.ints()[i]
        window.held.kept.add(&kept)


def load_lagging(Window window not None, names, n_lags, times, seen):
    """After `load_held`."""
    cdef Batch batch = batch_of_names(names)
    cdef Py_ssize_t i
    window.objects.find_slots(batch, True)
    for i in range(batch.size):
        window.voting.care.set_lags(batch.slots.ints()[i], n_lags[i], times[i], seen[i])
    window.n_lagging = batch.size


def load_old_times(Window window not None, names, times, until, seen):
    """After `load_held`."""
    cdef Batch batch = batch_of_names(names)
    cdef Py_ssize_t i
    window.objects.find_slots(batch, True)
    for i in range(batch.size):
        window.n_old_times += window.held.of(batch.slots.ints()[i]) == NULL
        window.admission.repeats.remember(batch.slots.ints()[i], times[i], until[i], seen[i])


def load_came_ahead(Window window not None, names):
    cdef Batch batch = batch_of_names(names)
    cdef Py_ssize_t i
    window.objects.find_slots(batch, True)
    for i in range(batch.size):
        window.objects.at(batch.slots.ints()[i]).marks |= CAME_AHEAD


def finish_loading(Window window not None, leader):
    """`leader` is as `read_leader` gives it."""
    cdef Batch batch = batch_of_names(leader)
    window.objects.find_slots(batch, True)
    window.status.leader = batch.slots.ints()[0] if batch.size else NONE
    window.loaded_at, window.loaded_clock = window.status.n_rows, window.status.clock
    window.loaded_windows = window.status.windows_passed
    window.grouping.end_step()
    window.objects.end_step()
    window.spans.end_step()
    window.commit(window.schema)


def tidy(Window window not None, const int32_t[::1] expired, bint refit):
    """A call for migrations: these objects expire, those a window ahead are held, and all may be clustered anew."""
    cdef Py_ssize_t i
    window.begin()
    for i in range(expired.shape[0]):
        window.objects.leave(expired[i], EXPIRED)
    if refit:
        window.engine.begin_move(INT32_MAX, 0, 0)
        window.engine.end_move()
    if window.status.clock > -INFINITY and window.length < INFINITY:
        window.admission.withdraw_ahead(False, True)
    window.settle(False)
    window.commit(window.schema)


cdef Held a_held
cdef Kept a_kept
HELD = np.asarray(<Held[:1]>&a_held).dtype
KEPT = np.asarray(<Kept[:1]>&a_kept).dtype


cdef Batch batch_of_names(names):
    cdef Batch batch = Batch()
    cdef const int64_t[::1] numbers
    cdef Py_ssize_t i
    batch.size = len(names)
    if isinstance(names, list):
        batch.texts = names
        return batch
    numbers = names
    batch.numbers.extend(batch.size)
    for i in range(batch.size):
        (<int64_t*>batch.numbers.data)[i] = numbers[i]
    return batch


cdef object names_of(Window window, Vector slots):
    """As int64, or a list of text."""
    cdef Py_ssize_t i
    if window.objects.texts is not None:
        return window.objects.names_of(slots.ints(), slots.size)
    cdef int64_t[::1] numbers = np.empty(slots.size, np.int64)
    for i in range(slots.size):
        numbers[i] = window.objects.at(slots.ints()[i]).name
    return numbers.base


cdef object to_array(Vector numbers):
    cdef Py_ssize_t i
    cdef int32_t[::1] array = np.empty(numbers.size, np.int32)
    for i in range(numbers.size):
        array[i] = numbers.ints()[i]
    return array.base
