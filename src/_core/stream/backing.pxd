cimport cython

from gridclust._core.stream.ballots cimport Move
from gridclust._core.stream.batch cimport Batch
from gridclust._core.stream.held cimport HeldReports
from gridclust._core.stream.objects cimport Objects
from gridclust._core.stream.status cimport Status


@cython.final
cdef class Backing:
    cdef HeldReports held
    cdef Objects objects
    cdef Status* status
    cdef double window

    cdef void weigh(self, Move move) noexcept
    cdef void note_doubt(self, Move move) noexcept
    cdef void note_sides(self) noexcept
    cdef bint is_close(self, Py_ssize_t n_for, Py_ssize_t n_against) noexcept
    cdef void note_refuted(self) noexcept
    cdef bint is_correction(self, Move move, Batch batch) noexcept
    cdef bint may_end_gap(self, Move move, Batch batch) noexcept
    cdef Py_ssize_t count_from_gap(self, Batch batch) noexcept
    cdef Py_ssize_t count_votes_beyond(self, double time) noexcept
    cdef void note_fleet_size(self) noexcept
