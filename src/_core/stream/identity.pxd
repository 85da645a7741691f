cimport cython
from libc.stdint cimport int32_t

from gridclust._core.common.vector cimport Vector
from gridclust._core.incremental.grouping cimport Grouping


cdef struct Overlap:  # the members that an old group has given to a new one
    int32_t old, new  # places among the touched groups
    int32_t size
    int32_t earliest  # slot, among those of them that changed


cdef struct Lineage:  # of a touched group; the first four are overlaps, or NONE
    int32_t heir, parent
    int32_t announced_parent  # the best announced one that gave most of its members
    int32_t successor         # the one through which its old id lives on
    int32_t reason            # what most of its old members that changed did


cdef struct Change:  # of an old member
    int32_t slot
    int32_t old, new  # places among the touched groups


cdef struct Outflow:  # what the changed members of an old group did; see count_outflows
    int32_t n_by_fate[4]
    int32_t new, size, earliest  # the first new group that was seen, with its Overlap so far
    int32_t end                  # of its strays among the sorted ones


@cython.final
cdef class Identity:
    cdef Grouping grouping
    cdef Vector lineages, overlaps
    cdef Vector strays, sorted_strays  # Change records
    cdef Vector outflows  # by touched group
    cdef Vector latest    # by touched group: the last overlap that it is the new side of

    cdef int pass_on_ids(self, bint announced_first) except -1
    cdef int32_t source_of(self, Py_ssize_t touch) noexcept
    cdef int32_t absorber_of(self, Py_ssize_t touch) noexcept
    cdef int count_overlaps(self) except -1
    cdef int count_outflows(self) except -1
    cdef int sort_strays(self) except -1
    cdef Overlap* overlap_for(self, int32_t old, int32_t new) except NULL
    cdef bint is_better_heir(self, const Overlap* overlap, int32_t best) noexcept
    cdef bint is_better_parent(self, const Overlap* overlap, int32_t best) noexcept
    cdef int32_t earliest_shared(self, const Overlap* overlap) noexcept

    cdef inline Lineage* lineage(self, Py_ssize_t touch) noexcept:
        return <Lineage*>self.lineages.data + touch

    cdef inline Overlap* overlap(self, Py_ssize_t overlap) noexcept:
        return <Overlap*>self.overlaps.data + overlap
