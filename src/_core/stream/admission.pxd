cimport cython

from gridclust._core.common.heap cimport Heap
from gridclust._core.stream.ballots cimport Ballots, Move
from gridclust._core.stream.batch cimport Batch, Report
from gridclust._core.stream.care cimport Care
from gridclust._core.stream.held cimport Held, HeldReports
from gridclust._core.stream.objects cimport Objects
from gridclust._core.stream.repeats cimport Repeats
from gridclust._core.stream.spans cimport Spans
from gridclust._core.stream.status cimport Status


@cython.final
cdef class Admission:
    cdef Ballots ballots
    cdef Care care
    cdef Spans spans
    cdef HeldReports held
    cdef Objects objects
    cdef Repeats repeats
    cdef Status* status
    cdef double window
    cdef Heap admitted  # held reports, by row

    cdef int take(self, Batch batch, Move move, double old_clock) except -1
    cdef bint has_rows_in_time(self, Batch batch) noexcept
    cdef double earliest_in_time(self, Batch batch) noexcept
    cdef int hold_early_rows(self, Batch batch) except -1
    cdef int take_rows(self, Batch batch, double old_clock) except -1
    cdef bint is_catching_up(self, Py_ssize_t slot, double time) noexcept
    cdef int skip_late_row(self, Batch batch, Py_ssize_t row, double old_clock, bint is_repeat) except -1
    cdef int give_way(self, Py_ssize_t slot, double time) except -1
    cdef int accept(self, Py_ssize_t slot, const Report* report, bint is_active) except -1
    cdef int admit_held(self) except -1
    cdef void uncount(self, const Held* entry) noexcept
    cdef int keep_left_behind(self, double time, Batch batch) except -1
    cdef int withdraw_ahead(self, bint has_fallen, bint votes) except -1
    cdef int sort_held(self, Move move, bint keeps_none, bint was_young) except -1
    cdef int remove(self, Py_ssize_t slot) except -1
