# Identity: which cluster after a call is which before it, from the counts of the members that they share.

from base cimport scramble
from column cimport NONE, extend, fill, numbers_in, push
from libc.stdint cimport INT64_MAX, int32_t, int64_t, uint64_t
from libc.string cimport memset
from livestate cimport Change, Group, Live, Spot, Touch, group_at, group_before, spot_at, touch_of


cdef struct Overlap:
    int32_t old, new
    int64_t shared
    int64_t earliest  # arrival among the shared members that changed


cdef inline Overlap* overlap_at(const Live* live, Py_ssize_t overlap) noexcept nogil:
    return <Overlap*>live.overlaps.data + overlap


cdef inline Touch* touch_at(const Live* live, Py_ssize_t place) noexcept nogil:
    return <Touch*>live.touched.data + place


cdef inline int32_t* probe_overlaps(const Live* live, int32_t old, int32_t new) noexcept nogil:
    cdef Py_ssize_t place = scramble(<uint64_t>old << 32 | <uint64_t>new) >> 32
    cdef int32_t* found
    while True:
        found = numbers_in(&live.overlap_index) + (place & (live.overlap_index.size - 1))
        if found[0] == NONE or (overlap_at(live, found[0]).old == old and overlap_at(live, found[0]).new == new):
            return found
        place += 1


cdef inline Overlap* overlap_for(Live* live, int32_t old, int32_t new) except NULL nogil:
    cdef Py_ssize_t i
    if 2 * live.overlaps.size >= live.overlap_index.size:
        fill(&live.overlap_index, max(64, 4 * live.overlap_index.size), 0xFF)
        for i in range(live.overlaps.size):
            probe_overlaps(live, overlap_at(live, i).old, overlap_at(live, i).new)[0] = <int32_t>i
    cdef int32_t* found = probe_overlaps(live, old, new)
    if found[0] == NONE:
        found[0] = <int32_t>extend(&live.overlaps, 1)
        overlap_at(live, found[0])[0] = Overlap(old, new, 0, INT64_MAX)
    return overlap_at(live, found[0])


cdef inline int count_overlaps(Live* live) except -1 nogil:
    cdef Py_ssize_t i
    cdef const Change* change
    cdef const Spot* spot
    cdef Touch* touch
    cdef Overlap* overlap
    live.overlaps.size = live.overlap_index.size = 0
    for i in range(live.touched.size):
        touch = touch_at(live, i)
        touch.heir = touch.parent = touch.adopted = touch.latest = NONE
        touch.n_changed = touch.lives_on = 0
        memset(touch.n_fates, 0, sizeof(touch.n_fates))
    for i in range(live.journal.size):
        change = <Change*>live.journal.data + i
        if change.old_group == NONE or group_at(live, change.old_group).touch == NONE:
            continue
        spot, touch = spot_at(live, change.slot), touch_of(live, change.old_group)
        touch.n_changed += 1
        touch.n_fates[change.fate] += 1
        if spot.group != NONE:
            if touch.latest == NONE or overlap_at(live, touch.latest).new != spot.group:
                overlap = overlap_for(live, change.old_group, spot.group)
                touch.latest = <int32_t>(overlap - overlap_at(live, 0))
            overlap = overlap_at(live, touch.latest)
            overlap.shared += 1
            overlap.earliest = min(overlap.earliest, spot.arrival)
    for i in range(live.touched.size):
        touch = touch_at(live, i)
        if touch.before.size > touch.n_changed:
            overlap = overlap_for(live, touch.group, touch.group)
            overlap.shared += touch.before.size - touch.n_changed
    return 0


cdef inline int64_t earliest_shared(const Live* live, const Overlap* overlap) noexcept nogil:
    cdef int64_t earliest = overlap.earliest
    cdef int32_t slot = group_at(live, overlap.new).head if overlap.old == overlap.new else NONE
    while slot != NONE:
        if group_before(live, slot) == overlap.old:
            earliest = min(earliest, spot_at(live, slot).arrival)
        slot = spot_at(live, slot).next
    return earliest


cdef inline bint is_better_heir(const Live* live, const Overlap* overlap, int32_t best) noexcept nogil:
    if best == NONE or overlap.shared != overlap_at(live, best).shared:
        return best == NONE or overlap.shared > overlap_at(live, best).shared
    return earliest_shared(live, overlap) < earliest_shared(live, overlap_at(live, best))


cdef inline bint is_better_parent(const Live* live, const Overlap* overlap, int32_t best) noexcept nogil:
    if best == NONE or overlap.shared != overlap_at(live, best).shared:
        return best == NONE or overlap.shared > overlap_at(live, best).shared
    return touch_of(live, overlap.old).before.id < touch_of(live, overlap_at(live, best).old).before.id


cdef inline int pass_on_ids(Live* live, bint announced_first) except -1 nogil:
    """Give each touched group the id of its parent, if it is that one's heir, or else none."""
    cdef int32_t i, chosen
    cdef const Overlap* overlap
    cdef Touch* old
    cdef Touch* new
    cdef Group* group
    count_overlaps(live)
    for i in range(live.overlaps.size):
        overlap = overlap_at(live, i)
        old, new = touch_of(live, overlap.old), touch_of(live, overlap.new)
        if is_better_heir(live, overlap, old.heir):
            old.heir = i
        if is_better_parent(live, overlap, new.parent):
            new.parent = i
        if old.before.announced and 2 * overlap.shared > old.before.size:
            if announced_first and is_better_parent(live, overlap, new.adopted):
                new.adopted = i
    for i in range(live.touched.size):
        new = touch_at(live, i)
        chosen, group = new.adopted, group_at(live, new.group)
        if new.parent != NONE:
            old = touch_of(live, overlap_at(live, new.parent).old)
            if old.heir == new.parent and (old.before.announced or chosen == NONE):
                chosen = new.parent
        group.id, group.announced = NONE, False
        if chosen != NONE:
            old = touch_of(live, overlap_at(live, chosen).old)
            group.id, group.since, group.announced = old.before.id, old.before.since, old.before.announced
            old.lives_on = True
    return 0


cdef inline int close_call(Live* live) except -1 nogil:
    """Forget what the call changed, and free the groups that it emptied."""
    cdef Py_ssize_t i
    cdef Group* group
    for i in range(live.journal.size):
        spot_at(live, (<Change*>live.journal.data)[i].slot).change = NONE
    for i in range(live.touched.size):
        group = group_at(live, touch_at(live, i).group)
        group.touch = group.merged_into = group.stand_in = NONE
        if group.size == 0:
            group.id = NONE
            push(&live.free_groups, touch_at(live, i).group)
    live.journal.size = live.touched.size = 0
    return 0
