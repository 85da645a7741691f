cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

from gridclust._core.common.vector cimport NONE, Vector
from gridclust._core.incremental.ranks cimport Ranks


cdef enum:  # a point's kind
    ABSENT
    NON_CORE_POINT
    CORE_POINT


cdef enum:  # what a point's object did in this step
    STAYED
    MOVED
    EXPIRED
    REMOVED


cdef struct Point:
    double position[3]  # in two dimensions the third is 0
    int32_t group
    int32_t old_group    # before this step; valid if is_changed
    int32_t cell, place  # where it is in the live grid, while there is one
    uint8_t kind, fate, is_changed
    uint8_t is_queued    # to be attached as a border
    uint8_t is_counted   # its bound is its exact count, unless its cell has `need` points


cdef struct Link:  # in a group's list of members
    int32_t next, previous


cdef struct Sum:  # see add_to_sum
    double whole
    int64_t fraction


cdef struct Group:
    Sum sums[3]  # of its members' positions
    int64_t id   # the cluster id that users see, or NONE
    double since
    int32_t size, peak_size, is_announced
    int32_t first_member  # of its list, while there are lists
    int32_t merged_into   # during a move: the group that took its members, or NONE
    int32_t cut_from      # during a move: a cell of the group that it came off, or NONE
    int32_t first_core    # its lowest core slot, if there are ranks


cdef struct Touch:
    Group before
    int32_t group


@cython.final
cdef class Grouping:
    cdef Vector points, groups  # these two last, and have journals
    cdef Vector links, free_groups
    cdef Vector touches, listed   # by group, its place among the touched ones, and during list_members; or NONE
    cdef Vector changed, touched  # in this step: slots, and Touch records
    cdef Ranks ranks              # None, unless points are only ever added
    cdef bint has_lists
    cdef bint is_first_move       # of its step, so that the groups before the step are those before the move
    cdef Py_ssize_t n_live, dim
    cdef double unit, per_unit

    cdef int add_slots(self, Py_ssize_t n_slots) except -1
    cdef int add_touch(self, int32_t group) except -1
    cdef int32_t new_group(self) except -1
    cdef int set_group(self, Py_ssize_t slot, int32_t group) except -1
    cdef int empty_all_groups(self) except -1
    cdef int regroup(self, const uint32_t[::1] marks) except -1
    cdef int offer_first_core(self, int32_t group, int32_t slot) except -1
    cdef int build_lists(self) except -1
    cdef int list_members(self, Vector groups, bint before, Vector slots, Vector ends) except -1
    cdef void find_mean(self, const Group* group, double* mean) noexcept
    cdef int end_step(self) except -1

    cdef inline Point* point(self, Py_ssize_t slot) noexcept:
        return <Point*>self.points.data + slot

    cdef inline Group* group(self, Py_ssize_t group) noexcept:
        return <Group*>self.groups.data + group

    cdef inline Touch* touch(self, Py_ssize_t place) noexcept:
        return <Touch*>self.touched.data + place

    cdef inline int32_t touch_of(self, Py_ssize_t group) noexcept:
        return self.touches.ints()[group]

    cdef inline int touch_group(self, int32_t group) except -1:
        return self.add_touch(group) if self.touch_of(group) == NONE else 0

    cdef inline int32_t next_member(self, Py_ssize_t slot) noexcept:
        return (<Link*>self.links.data)[slot].next

    cdef inline int32_t group_before(self, Py_ssize_t slot) noexcept:
        cdef const Point* point = self.point(slot)
        return point.old_group if point.is_changed else point.group

    cdef inline int32_t after_merges(self, int32_t group) noexcept:
        while group != NONE and self.group(group).merged_into != NONE:
            group = self.group(group).merged_into
        return group

    cdef inline Point* change(self, Py_ssize_t slot) except NULL:
        """A point whose position, kind or group is about to be written."""
        cdef Point* point = self.point(slot)
        if not point.is_changed:
            self.points.edit(slot, sizeof(Point))
            self.changed.push(slot)
            point.is_changed, point.old_group, point.fate = True, point.group, STAYED
        return point
