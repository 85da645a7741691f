cimport cython

from gridclust._core.stream.ballots cimport Ballots
from gridclust._core.stream.batch cimport Batch
from gridclust._core.stream.held cimport HeldReports
from gridclust._core.stream.status cimport Status


@cython.final
cdef class Agreement:
    cdef Ballots ballots
    cdef HeldReports held
    cdef Status* status
    cdef double window

    cdef void begin(self, Batch batch, bint is_guess) noexcept
    cdef void note_fall(self, double time) noexcept
    cdef void watch(self, Batch batch) noexcept
    cdef void note_latest(self, Batch batch) noexcept
    cdef void count_from(self, double time) noexcept
