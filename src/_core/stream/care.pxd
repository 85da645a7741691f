cimport cython

from gridclust._core.stream.agreement cimport Agreement
from gridclust._core.stream.ballots cimport Ballots, Move
from gridclust._core.stream.batch cimport Batch
from gridclust._core.stream.held cimport HeldReports
from gridclust._core.stream.objects cimport Objects
from gridclust._core.stream.reach cimport Reach
from gridclust._core.stream.repeats cimport Repeats
from gridclust._core.stream.status cimport Status


@cython.final
cdef class Care:
    cdef Ballots ballots
    cdef Agreement agreement
    cdef Reach reach
    cdef HeldReports held
    cdef Objects objects
    cdef Repeats repeats
    cdef Status* status
    cdef double window

    cdef int note_jump(self, Move move) except -1
    cdef int carry_lags(self, double time) except -1
    cdef int note_row(self, Py_ssize_t slot, double time, double old_clock) except -1
    cdef int set_lags(self, Py_ssize_t slot, Py_ssize_t n_lags, double time, double seen) except -1
    cdef bint is_lag(self, double time, double clock, double target) noexcept
    cdef int watch_for_fast_clocks(self, Batch batch, double target) except -1
    cdef bint has_fast_rows(self, Batch batch) noexcept
    cdef bint makes_own_rows_late(self, Batch batch, double target) except -1
    cdef bint is_pulled(self, Batch batch, double target) except -1
    cdef bint may_end_in_fast_rows(self, Batch batch, double target) except -1
    cdef bint is_count_due(self, Py_ssize_t n_in_a_round) noexcept
    cdef bint do_most_lag(self, Batch batch, double target, bint is_late) except -1
    cdef Move limit(self, Batch batch, double target) except *
