cimport cython
from libc.stdint cimport int64_t

from gridclust._core.stream.batch cimport Batch
from gridclust._core.stream.held cimport Held, HeldReports
from gridclust._core.stream.objects cimport Objects
from gridclust._core.stream.status cimport Status


cdef enum:
    WINDOWS_REMEMBERED = 8  # a list that comes a row at a time may end an outage in several jumps


@cython.final
cdef class Repeats:
    cdef HeldReports held
    cdef Objects objects
    cdef Status* status
    cdef double window

    cdef bint is_repeat(self, Py_ssize_t slot, double time) noexcept
    cdef bint is_news(self, Py_ssize_t slot, double time) noexcept
    cdef int note_row(self, Py_ssize_t slot, double time, bint is_repeat, bint is_late, bint may_expire) except -1
    cdef int note_passed_rows(self, Batch batch) except -1
    cdef bint has_old_time(self, const Held* entry, int64_t first_row) noexcept
    cdef void note_clock(self, double old_clock) noexcept
    cdef int renew(self, Py_ssize_t slot, double time) except -1
    cdef int remember(self, Py_ssize_t slot, double time, int64_t until, double seen) except -1
    cdef int forget(self, Py_ssize_t slot) except -1
