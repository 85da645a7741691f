"""Which point is in which group, and what the current step has changed.

A *point* is an object's place in the clustering, under the object's slot. Live points stand in the order of their
arrival. A *group* is a cluster under a number that means nothing outside; identity.pyx gives groups their lasting ids.

Invariant: a point is passed through `change`, and a group through `touch_group`, before a step first writes to it. So
the step knows what each was before, and the journals can undo the whole call.
"""

cimport cython
from libc.math cimport fabs, frexp, ldexp, trunc
from libc.stdint cimport int32_t, int64_t, uint32_t
from libc.string cimport memset

from gridclust._core.common.base cimport BORDER, NOISE, prefetch
from gridclust._core.common.vector cimport NONE, Vector

cdef int64_t ONE = <int64_t>1 << 60  # as a Sum's fraction


cdef enum:
    GROUPS_IN_CACHE = 500  # more are worth fetching ahead in a refit; see the table `gain_stream`


cdef inline void add_to_sum(Sum* total, double value, double unit, double per_unit) noexcept:
    # A sum is a whole number of units, and an integer that holds from -1/2 to 1/2 of a unit. Both parts are exact, so a
    # centre does not drift, and does not depend on the order in which members came and went.
    cdef double scaled = value * per_unit
    cdef double part = scaled - trunc(scaled) if fabs(scaled) < <double>ONE else 0
    cdef int64_t fraction = total.fraction + <int64_t>(part * <double>ONE)
    cdef int64_t carry = (fraction + ONE // 2) >> 60
    total.fraction = fraction - carry * ONE
    total.whole += (value - part * unit) + carry * unit


@cython.final
cdef class Grouping:
    def __cinit__(self, Py_ssize_t dim, double eps):
        cdef int exponent
        frexp(eps, &exponent)
        self.dim, self.unit = dim, ldexp(1, min(max(exponent - 5, -900), 900))
        self.per_unit = 1 / self.unit
        self.points, self.groups = Vector(sizeof(Point)), Vector(sizeof(Group))
        self.links, self.free_groups = Vector(sizeof(Link)), Vector()
        self.touches, self.listed = Vector(), Vector()
        self.changed, self.touched = Vector(), Vector(sizeof(Touch))

    cdef int add_slots(self, Py_ssize_t n_slots) except -1:
        """Add absent points until there are `n_slots`."""
        cdef Py_ssize_t i, n_new = n_slots - self.points.size
        if n_new <= 0:
            return 0
        if self.has_lists:
            self.links.extend(n_new)
        cdef Point* new = <Point*>self.points.extend(n_new)
        for i in range(n_new):
            memset(new + i, 0, sizeof(Point))
            new[i].group = NONE
        return 0

    cdef int add_touch(self, int32_t group) except -1:
        self.groups.edit(group, sizeof(Group))
        cdef Touch* touch = <Touch*>self.touched.extend(1)
        touch.before, touch.group = self.group(group)[0], group
        self.touches.ints()[group] = <int32_t>self.touched.size - 1
        return 0

    cdef int32_t new_group(self) except -1:
        cdef int32_t group = <int32_t>self.groups.size
        cdef Group* record
        if self.free_groups.size:
            self.free_groups.size -= 1
            group = self.free_groups.ints()[self.free_groups.size]
        else:
            record = <Group*>self.groups.extend(1)
            memset(record, 0, sizeof(Group))
            record.id = record.first_member = record.merged_into = record.cut_from = record.first_core = NONE
            self.touches.push(NONE)
            self.listed.push(NONE)
        self.touch_group(group)
        return group

    cdef int set_group(self, Py_ssize_t slot, int32_t group) except -1:
        cdef Point* point = self.point(slot)
        cdef Link* links = <Link*>self.links.data
        cdef Group* record
        cdef Py_ssize_t k
        if point.group == group:
            return 0
        self.change(slot)
        if point.group != NONE:
            self.touch_group(point.group)
            record = self.group(point.group)
            record.size -= 1
            for k in range(self.dim):
                add_to_sum(record.sums + k, -point.position[k], self.unit, self.per_unit)
            if record.size == 0:
                memset(record.sums, 0, sizeof(record.sums))  # in case they had overflowed
            if self.has_lists:
                unlink(links, record, slot)
        point.group = group
        if group != NONE:
            self.touch_group(group)
            record = self.group(group)
            record.size += 1
            for k in range(self.dim):
                add_to_sum(record.sums + k, point.position[k], self.unit, self.per_unit)
            if self.has_lists:
                link(links, record, slot)
        return 0

    cdef int empty_all_groups(self) except -1:
        """For a refit. The points keep their old groups until `regroup`. The lists are given up."""
        cdef int32_t group
        cdef Group* record
        self.has_lists = False
        for group in range(self.groups.size):
            record = self.group(group)
            if record.size:
                self.touch_group(group)
                record.size = 0
                memset(record.sums, 0, sizeof(record.sums))
            record.first_member = record.first_core = NONE
        if self.ranks is not None:
            self.ranks = Ranks()
        return 0

    cdef int regroup(self, const uint32_t[::1] marks) except -1:
        """Take the kinds and groups of the live points from a batch fit's marks. None makes them all noise.

        All groups are empty, and there are no lists. With ranks, only core points have groups.
        """
        cdef Vector groups = Vector()  # by cluster number
        cdef Py_ssize_t slot, row = 0, n_marks = 0 if marks is None else marks.shape[0]
        cdef uint32_t coming, mark = NOISE, first_without_group = NOISE if self.ranks is None else BORDER
        cdef double unit = self.unit, per_unit = self.per_unit
        cdef Point* point
        cdef Group* record
        for slot in range(self.points.size):
            point = self.point(slot)
            if point.kind == ABSENT:
                continue
            if n_marks:
                mark, row = marks[row], row + 1
            if n_marks and groups.size > GROUPS_IN_CACHE:
                coming = min(marks[min(row + 16, n_marks - 1)] & ~BORDER, groups.size - 1)
                prefetch(self.group(groups.ints()[coming]))
                prefetch(&self.group(groups.ints()[coming]).size)
            if not point.is_changed and (point.group != NONE or mark != NOISE):
                self.change(slot)
            # Even a point that has not changed may have been promoted, by a move that then ran out.
            point.kind, point.group = CORE_POINT if mark < BORDER else NON_CORE_POINT, NONE
            if mark >= first_without_group:
                continue
            while groups.size <= mark & ~BORDER:
                groups.push(self.new_group())
            point.group = groups.ints()[mark & ~BORDER]
            record = self.group(point.group)
            record.size += 1
            add_to_sum(record.sums, point.position[0], unit, per_unit)
            add_to_sum(record.sums + 1, point.position[1], unit, per_unit)
            if self.dim == 3:
                add_to_sum(record.sums + 2, point.position[2], unit, per_unit)
            if self.ranks is not None:
                self.offer_first_core(point.group, <int32_t>slot)
        return 0

    cdef int offer_first_core(self, int32_t group, int32_t slot) except -1:
        cdef Group* record = self.group(group)
        if self.ranks is not None and (record.first_core == NONE or slot < record.first_core):
            if record.first_core != NONE:
                self.ranks.add(record.first_core, -1)
            self.ranks.add(slot, 1)
            record.first_core = slot
        return 0

    cdef int build_lists(self) except -1:
        """Link the members of each group, so that listing a group costs its size."""
        cdef Py_ssize_t slot
        if not self.has_lists:
            self.links.size = 0
            self.links.extend(self.points.size)
            for slot in range(self.points.size - 1, -1, -1):
                if self.point(slot).group != NONE:
                    link(<Link*>self.links.data, self.group(self.point(slot).group), slot)
            self.has_lists = True
        return 0

    cdef int list_members(self, Vector groups, bint before, Vector slots, Vector ends) except -1:
        """Write the members of each group to `slots`, one group after another, and where each group ends to `ends`.

        With `before`, they are the members that it had before this step, which must have touched it.
        """
        cdef Py_ssize_t i, slot, total = 0
        cdef Group* record
        cdef int32_t group
        cdef int32_t* listed = self.listed.ints()
        slots.clear()
        ends.clear()
        cdef int32_t* next_place = <int32_t*>ends.extend(groups.size)
        for i in range(groups.size):
            record, next_place[i] = self.group(groups.ints()[i]), <int32_t>total
            total += self.touch(self.touch_of(groups.ints()[i])).before.size if before else record.size
        cdef int32_t* found = <int32_t*>slots.extend(total)
        if total == 0:
            return 0
        for i in range(groups.size):
            listed[groups.ints()[i]], slot = <int32_t>i, self.group(groups.ints()[i]).first_member
            while self.has_lists and slot != NONE:
                if not (before and self.point(slot).is_changed):
                    found[next_place[i]] = <int32_t>slot
                    next_place[i] += 1
                slot = self.next_member(slot)
        # The lists leave out the old members that have changed. Without lists, all points are looked at.
        cdef Py_ssize_t n_to_scan = self.points.size
        if self.has_lists:
            n_to_scan = self.changed.size if before else 0
        for i in range(n_to_scan):
            slot = self.changed.ints()[i] if self.has_lists else i
            group = self.group_before(slot) if before else self.point(slot).group
            if group != NONE and listed[group] != NONE:
                found[next_place[listed[group]]] = <int32_t>slot
                next_place[listed[group]] += 1
        for i in range(groups.size):
            listed[groups.ints()[i]] = NONE
        return 0

    cdef void find_mean(self, const Group* group, double* mean) noexcept:
        cdef Py_ssize_t k
        for k in range(3):
            mean[k] = (group.sums[k].whole + group.sums[k].fraction / <double>ONE * self.unit) / group.size

    cdef int end_step(self) except -1:
        """Forget what the step changed, and free the groups that it emptied."""
        cdef Py_ssize_t i
        cdef Group* record
        for i in range(self.changed.size):
            self.point(self.changed.ints()[i]).is_changed = False
        for i in range(self.touched.size):
            record = self.group(self.touch(i).group)
            self.touches.ints()[self.touch(i).group] = NONE
            if record.size == 0:
                record.id = record.first_core = NONE
                self.free_groups.push(self.touch(i).group)
        self.changed.clear()
        self.touched.clear()
        return 0


cdef inline void link(Link* links, Group* group, Py_ssize_t slot) noexcept:
    links[slot].next, links[slot].previous = group.first_member, NONE
    if group.first_member != NONE:
        links[group.first_member].previous = <int32_t>slot
    group.first_member = <int32_t>slot


cdef inline void unlink(Link* links, Group* group, Py_ssize_t slot) noexcept:
    if links[slot].previous == NONE:
        group.first_member = links[slot].next
    else:
        links[links[slot].previous].next = links[slot].next
    if links[slot].next != NONE:
        links[links[slot].next].previous = links[slot].previous
