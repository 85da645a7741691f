"""Which cluster after a step is which before it, from the numbers of members that they share.

An old cluster's heir is the new one that it shares most with, and a new cluster's parent likewise. Invariant: an id
goes to at most one group, since it lives on only where heir and parent choose each other. Only the changed points are
looked at: all other members of a group are shared between its old and its new self.
"""

cimport cython
from libc.stdint cimport INT32_MAX, int32_t

from gridclust._core.common.vector cimport NONE, Vector
from gridclust._core.incremental.grouping cimport EXPIRED, MOVED, REMOVED, Group, Grouping, Point


cdef inline int32_t touch_or_none(Grouping grouping, int32_t group) noexcept:
    return NONE if group == NONE else grouping.touch_of(group)


@cython.final
cdef class Identity:
    def __cinit__(self, Grouping grouping):
        self.grouping, self.lineages, self.overlaps = grouping, Vector(sizeof(Lineage)), Vector(sizeof(Overlap))
        self.outflows, self.latest = Vector(sizeof(Outflow)), Vector()
        self.strays, self.sorted_strays = Vector(sizeof(Change)), Vector(sizeof(Change))

    cdef int pass_on_ids(self, bint announced_first) except -1:
        """Give each touched group the id of its parent, if it is that one's heir, and else none.

        With `announced_first`, an announced cluster keeps its id when it runs into a larger one that is not.
        """
        cdef Grouping grouping = self.grouping
        cdef int32_t i, chosen
        cdef const Overlap* overlap
        cdef const Group* old
        cdef Lineage* new
        cdef Group* group
        self.count_overlaps()
        for i in range(self.overlaps.size):
            overlap = self.overlap(i)
            old, new = &grouping.touch(overlap.old).before, self.lineage(overlap.new)
            if self.is_better_heir(overlap, self.lineage(overlap.old).heir):
                self.lineage(overlap.old).heir = i
            if self.is_better_parent(overlap, new.parent):
                new.parent = i
            if announced_first and old.is_announced and overlap.size > old.size // 2:
                if self.is_better_parent(overlap, new.announced_parent):
                    new.announced_parent = i
        for i in range(grouping.touched.size):
            new, group = self.lineage(i), grouping.group(grouping.touch(i).group)
            chosen = new.announced_parent
            if new.parent != NONE and self.lineage(self.overlap(new.parent).old).heir == new.parent:
                if chosen == NONE or grouping.touch(self.overlap(new.parent).old).before.is_announced:
                    chosen = new.parent
            group.id, group.is_announced, group.peak_size = NONE, False, group.size
            if chosen != NONE:
                old = &grouping.touch(self.overlap(chosen).old).before
                group.id, group.since, group.is_announced = old.id, old.since, old.is_announced
                group.peak_size = max(old.peak_size, group.size)
                self.lineage(self.overlap(chosen).old).successor = chosen
        return 0

    cdef int32_t source_of(self, Py_ssize_t touch) noexcept:
        """The touched group that most of a new group's members came from, or NONE."""
        cdef int32_t parent = self.lineage(touch).parent
        cdef int32_t size = self.grouping.group(self.grouping.touch(touch).group).size
        return self.overlap(parent).old if parent != NONE and self.overlap(parent).size > size // 2 else NONE

    cdef int32_t absorber_of(self, Py_ssize_t touch) noexcept:
        """The touched group that most of an old group's members went to, or NONE."""
        cdef int32_t heir = self.lineage(touch).heir, size = self.grouping.touch(touch).before.size
        return self.overlap(heir).new if heir != NONE and self.overlap(heir).size > size // 2 else NONE

    cdef int count_overlaps(self) except -1:
        cdef int32_t i, old, n_unchanged, start = 0
        cdef const Change* change
        cdef const Outflow* outflow
        cdef Overlap* overlap
        self.count_outflows()
        self.sort_strays()
        self.overlaps.clear()
        self.lineages.clear()
        self.lineages.fill(self.grouping.touched.size, 0xFF)
        self.latest.fill(self.grouping.touched.size, 0xFF)
        for old in range(self.grouping.touched.size):
            outflow = <Outflow*>self.outflows.data + old
            if outflow.size:
                overlap = self.overlap_for(old, outflow.new)
                overlap.size, overlap.earliest = outflow.size, outflow.earliest
            for i in range(start, outflow.end):
                change = <Change*>self.sorted_strays.data + i
                overlap = self.overlap_for(old, change.new)
                overlap.size += 1
                overlap.earliest = min(overlap.earliest, change.slot)
            n_unchanged = self.grouping.touch(old).before.size
            for i in range(REMOVED + 1):
                n_unchanged -= outflow.n_by_fate[i]
            if n_unchanged:
                self.overlap_for(old, old).size += n_unchanged
            self.lineage(old).reason, start = MOVED, outflow.end
            for i in range(EXPIRED, REMOVED + 1):
                if outflow.n_by_fate[i] > outflow.n_by_fate[self.lineage(old).reason]:
                    self.lineage(old).reason = i
        return 0

    cdef int count_outflows(self) except -1:
        """One pass over the changed points. Those whose old group is untouched are left out.

        Most members of an old group go to one new group. So the first that is seen is counted on the spot, and only
        the *strays*, which went to another, are listed.
        """
        cdef Grouping grouping = self.grouping
        cdef const int32_t* slots = grouping.changed.ints()
        cdef int32_t i, old, new
        cdef const Point* point
        cdef Outflow* outflow
        self.strays.clear()
        self.outflows.clear()
        self.outflows.fill(grouping.touched.size, 0)
        for i in range(grouping.changed.size):
            point = grouping.point(slots[i])
            old = touch_or_none(grouping, point.old_group)
            if old == NONE:
                continue
            outflow, new = <Outflow*>self.outflows.data + old, touch_or_none(grouping, point.group)
            outflow.n_by_fate[point.fate] += 1
            if new == NONE:
                continue
            if outflow.size == 0:
                outflow.new, outflow.earliest = new, slots[i]
            if new == outflow.new:
                outflow.size += 1
                outflow.earliest = min(outflow.earliest, slots[i])
            else:
                (<Change*>self.strays.extend(1))[0] = Change(slots[i], old, new)
                outflow.end += 1
        return 0

    cdef int sort_strays(self) except -1:
        """A counting sort by old group. Before it, each outflow's `end` is its number of strays."""
        cdef Outflow* outflows = <Outflow*>self.outflows.data
        cdef const Change* strays = <Change*>self.strays.data
        cdef int32_t i, total = 0
        for i in range(self.outflows.size):
            outflows[i].end, total = total, total + outflows[i].end
        self.sorted_strays.clear()
        cdef Change* in_order = <Change*>self.sorted_strays.extend(total)
        for i in range(total):
            in_order[outflows[strays[i].old].end] = strays[i]
            outflows[strays[i].old].end += 1
        return 0

    cdef Overlap* overlap_for(self, int32_t old, int32_t new) except NULL:
        """Old groups are taken one at a time, so the overlap is the new group's latest, or has to be made."""
        cdef int32_t* latest = self.latest.ints() + new
        if latest[0] == NONE or self.overlap(latest[0]).old != old:
            (<Overlap*>self.overlaps.extend(1))[0] = Overlap(old, new, 0, INT32_MAX)
            latest[0] = <int32_t>self.overlaps.size - 1
        return self.overlap(latest[0])

    cdef bint is_better_heir(self, const Overlap* overlap, int32_t best) noexcept:
        if best == NONE:
            return True
        if overlap.size != self.overlap(best).size:
            return overlap.size > self.overlap(best).size
        return self.earliest_shared(overlap) < self.earliest_shared(self.overlap(best))

    cdef bint is_better_parent(self, const Overlap* overlap, int32_t best) noexcept:
        if best == NONE:
            return True
        if overlap.size != self.overlap(best).size:
            return overlap.size > self.overlap(best).size
        return self.grouping.touch(overlap.old).before.id < self.grouping.touch(self.overlap(best).old).before.id

    cdef int32_t earliest_shared(self, const Overlap* overlap) noexcept:
        """Only a group that was not refitted overlaps itself, so then there are lists."""
        cdef int32_t earliest = overlap.earliest, group = self.grouping.touch(overlap.new).group
        cdef int32_t slot = self.grouping.group(group).first_member if overlap.old == overlap.new else NONE
        while slot != NONE:
            if self.grouping.group_before(slot) == group:
                earliest = min(earliest, slot)
            slot = self.grouping.next_member(slot)
        return earliest
