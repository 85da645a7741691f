cimport cython

from gridclust._core.stream.batch cimport Batch
from gridclust._core.stream.held cimport HeldReports
from gridclust._core.stream.objects cimport Objects
from gridclust._core.stream.repeats cimport Repeats
from gridclust._core.stream.status cimport Status


cdef enum:  # how the clock moves
    RUNS   # on, by the reports or by `now`
    LEAPS  # on by more than a window, by `now`; or it starts
    RISES  # by a vote
    FALLS


cdef enum:  # how recent a vote is; see gridclust._stream.election
    OPPOSED
    UNOPPOSED
    IN_BATCH


cdef enum:
    LONGEST_CHAIN = 16  # in windows: how far ever faster devices may have pulled the clock


cdef struct Move:
    double time
    int how
    bint by_suspects  # it took their votes
    Py_ssize_t n_votes


@cython.final
cdef class Ballots:
    cdef HeldReports held
    cdef Objects objects
    cdef Repeats repeats
    cdef Status* status
    cdef double window

    cdef int side_of(self, Py_ssize_t slot, double time, double clock) noexcept
    cdef bint is_near_and_new(self, Batch batch, Py_ssize_t row) noexcept
    cdef tuple draw_up(self, Batch batch)
    cdef Py_ssize_t count(self, Batch batch) except -1
