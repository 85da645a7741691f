cimport cython
from libc.stdint cimport int32_t

from gridclust._core.common.vector cimport Vector
from gridclust._core.incremental.borders cimport Borders
from gridclust._core.incremental.grid cimport LiveGrid
from gridclust._core.incremental.grouping cimport Grouping, Point


cdef struct Loss:  # where a point was core before this move
    double position[3]
    int32_t cell, slot


@cython.final
cdef class Cores:
    cdef LiveGrid grid
    cdef Grouping grouping
    cdef Borders borders
    cdef Vector to_recount, promoted  # slots
    cdef Vector losses

    cdef int take_out(self, Py_ssize_t slot) except -1
    cdef int put_in(self, Py_ssize_t slot, int32_t cell) except -1
    cdef int recount_cell(self, int32_t cell) except -1
    cdef int find_cores(self) except -1
    cdef int32_t shift_bounds(self, const Point* point, int32_t step) except -1
    cdef int32_t count_neighbours(self, Point* point) except -1
    cdef int promote(self, Py_ssize_t slot) except -1
    cdef int demote(self, Py_ssize_t slot) except -1
