cimport cython
from libc.stdint cimport int32_t

from gridclust._core.common.vector cimport Vector
from gridclust._core.incremental.borders cimport Borders
from gridclust._core.incremental.grid cimport LiveGrid
from gridclust._core.incremental.grouping cimport Grouping


cdef struct LooseEnd:
    int32_t cell
    int32_t next  # in its patch
    int32_t has_lost_core, is_done


cdef struct Visit:
    int32_t cell, search
    int32_t next  # in its search's queue


cdef struct Search:
    int32_t first, last  # of its queue
    int32_t piece        # the group that it became, if it ran out of cells


@cython.final
cdef class Splits:
    cdef LiveGrid grid
    cdef Grouping grouping
    cdef Borders borders
    cdef Vector loose_ends, visits, searches
    cdef Vector patch_parents, search_parents  # union-finds over the loose ends and over the searches
    cdef Vector running                        # searches

    cdef int split_where_cut(self, Vector losses) except -1
    cdef int find_lost_links(self, Vector losses) except -1
    cdef int32_t loose_end_at(self, int32_t cell) except -1
    cdef int search_patch(self, int32_t end) except -1
    cdef bint are_ends_linked(self) noexcept
    cdef int visit_cell(self, int32_t cell, int32_t search) except -1
    cdef int take_step(self, int32_t search) except -1
    cdef int cut_off_pieces(self) except -1
    cdef void enqueue(self, int32_t search, int32_t first, int32_t last) noexcept
    cdef int32_t search_of(self, Py_ssize_t visit) noexcept

    cdef inline LooseEnd* end(self, Py_ssize_t end) noexcept:
        return <LooseEnd*>self.loose_ends.data + end

    cdef inline Visit* visit(self, Py_ssize_t visit) noexcept:
        return <Visit*>self.visits.data + visit

    cdef inline Search* search(self, Py_ssize_t search) noexcept:
        return <Search*>self.searches.data + search
