cimport cython
from libc.stdint cimport int32_t

from gridclust._core.common.vector cimport Vector
from gridclust._core.incremental.grid cimport Around, Cell, LiveGrid
from gridclust._core.incremental.grouping cimport Grouping


@cython.final
cdef class Borders:
    cdef LiveGrid grid
    cdef Grouping grouping
    cdef Vector queued  # slots

    cdef int queue(self, Py_ssize_t slot) except -1
    cdef bint may_skip(self) noexcept
    cdef int queue_for_new_core(self, const Around* around, Py_ssize_t slot, int32_t group) except -1
    cdef int queue_for_lost_core(
        self, const Around* around, const double* position, Py_ssize_t slot, const Cell* own
    ) except -1
    cdef int queue_in_cell(
        self, const Cell* cell, const double* position, const double* unless, int32_t group, bint are_in_it
    ) except -1
    cdef int attach_queued(self) except -1
    cdef int32_t choose_group(self, Py_ssize_t slot) except -2
    cdef bint has_old_mate_near(self, int32_t cell, Py_ssize_t slot) noexcept
