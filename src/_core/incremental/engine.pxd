cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t

from gridclust._core.incremental.borders cimport Borders
from gridclust._core.incremental.cores cimport Cores
from gridclust._core.incremental.grid cimport LiveGrid, Rules
from gridclust._core.incremental.grouping cimport Grouping
from gridclust._core.incremental.splits cimport Splits


cdef enum:
    MOST_AT_ONCE = 256  # changes in one call of `apply`


@cython.final
cdef class Engine:
    cdef readonly object route  # gridclust._incremental.route.BatchRoute, which `rules` points into
    cdef Rules rules
    cdef Py_ssize_t refit_share, least_steps, steps_a_point
    cdef Grouping grouping
    # These four exist together, or are all None:
    cdef LiveGrid grid
    cdef Cores cores
    cdef Splits splits
    cdef Borders borders
    cdef bint ran_out  # of budget, in this move

    cdef int begin_move(self, Py_ssize_t n_changes, Py_ssize_t n_slots, Py_ssize_t n_idle) except -1
    cdef int apply(self, const int32_t* slots, const double* positions, const uint8_t* fates, Py_ssize_t n) except -1
    cdef int end_move(self) except -1
    cdef int expect_moves(
        self, const int32_t* slots, const double* positions, const int32_t* cells, Py_ssize_t n
    ) except -1
    cdef int place(self, Py_ssize_t slot, const double* position, int32_t cell) except -1
    cdef int leave(self, Py_ssize_t slot, uint8_t fate) except -1
    cdef int refit(self) except -1
    cdef int need_grid(self) except -1
    cdef void drop_grid(self) noexcept
    cdef tuple list_live(self)
    cdef int64_t lowest_near(self, const double* position) except -2
