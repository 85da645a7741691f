"""Which cluster after a step is which before it, from the numbers of members that they share.

An old cluster's heir is the new one that it shares most with, and a new cluster's parent likewise. Invariant: an id
goes to at most one group, since it lives on only where heir and parent choose each other. Only the changed points are
looked at: all other members of a group are shared between its old and its new self.
"""

cimport cython
from libc.stdint cimport INT32_MAX, int32_t
from libc.string cimport memset

from gridclust._core.common.base cimport prefetch
from gridclust._core.common.vector cimport NONE, Vector
from gridclust._core.incremental.grouping cimport EXPIRED, MOVED, REMOVED, Group, Grouping, Point


cdef inline int32_t touch_or_none(Grouping grouping, int32_t group) noexcept:
    return NONE if group == NONE else grouping.touch_of(group)


@cython.final
cdef class Identity:
    def __cinit__(self, Grouping grouping):
        self.grouping, self.lineages, self.overlaps = grouping, Vector(sizeof(Lineage)), Vector(sizeof(Overlap))
        self.changes, self.ends, self.latest = Vector(sizeof(Change)), Vector(), Vector()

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
        cdef int32_t n_by_fate[4]
        cdef const Change* change
        cdef Overlap* overlap
        self.sort_changes()
        self.overlaps.clear()
        self.lineages.clear()
        self.lineages.fill(self.grouping.touched.size, 0xFF)
        self.latest.fill(self.grouping.touched.size, 0xFF)
        for old in range(self.grouping.touched.size):
            memset(n_by_fate, 0, sizeof(n_by_fate))
            for i in range(start, self.ends.ints()[old]):
                change = <Change*>self.changes.data + i
                n_by_fate[change.fate] += 1
                if change.new != NONE:
                    overlap = self.overlap_for(old, change.new)
                    overlap.size += 1
                    overlap.earliest = min(overlap.earliest, change.slot)
            n_unchanged = self.grouping.touch(old).before.size - (self.ends.ints()[old] - start)
            if n_unchanged:
                self.overlap_for(old, old).size += n_unchanged
            self.lineage(old).reason, start = MOVED, self.ends.ints()[old]
            for i in range(EXPIRED, REMOVED + 1):
                if n_by_fate[i] > n_by_fate[self.lineage(old).reason]:
                    self.lineage(old).reason = i
        return 0

    cdef int sort_changes(self) except -1:
        """A counting sort of the changed points by their old groups. Those whose group is untouched are left out."""
        cdef Grouping grouping = self.grouping
        cdef int32_t i, slot, old, total = 0
        cdef const Point* point
        self.ends.fill(grouping.touched.size, 0)
        cdef int32_t* next_place = self.ends.ints()
        for i in range(grouping.changed.size):
            old = touch_or_none(grouping, grouping.point(grouping.changed.ints()[i]).old_group)
            if old != NONE:
                next_place[old] += 1
        for old in range(grouping.touched.size):
            next_place[old], total = total, total + next_place[old]
        self.changes.clear()
        cdef Change* changes = <Change*>self.changes.extend(total)
        for i in range(grouping.changed.size):
            if i + 16 < grouping.changed.size:
                old = touch_or_none(grouping, grouping.point(grouping.changed.ints()[i + 16]).old_group)
                if old != NONE:
                    prefetch(changes + next_place[old])
            slot = grouping.changed.ints()[i]
            point = grouping.point(slot)
            old = touch_or_none(grouping, point.old_group)
            if old != NONE:
                changes[next_place[old]] = Change(slot, touch_or_none(grouping, point.group), point.fate)
                next_place[old] += 1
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
