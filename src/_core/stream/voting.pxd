cimport cython

from gridclust._core.stream.batch cimport Batch
from gridclust._core.stream.held cimport HeldReports
from gridclust._core.stream.objects cimport Objects
from gridclust._core.stream.status cimport Status


cdef enum:  # how the clock moves
    RUNS   # on, by the reports or by `now`
    LEAPS  # on by more than a window, by `now`; or it starts
    RISES  # by a vote
    FALLS


cdef struct Move:
    double time
    int how
    bint by_suspects  # it took their votes
    Py_ssize_t n_votes


@cython.final
cdef class Voting:
    cdef HeldReports held
    cdef Objects objects
    cdef Status* status
    cdef double window
    cdef Batch no_rows

    cdef Move choose(self, Batch batch, double now) except *
    cdef void note_jump(self, Move move) noexcept
    cdef Py_ssize_t quorum_to_rise(self) noexcept
    cdef bint may_suspects_rise(self, Batch batch) noexcept
    cdef Move reconsider(self, bint may_fall) except *
    cdef int side_of(self, Py_ssize_t slot, double time, double clock) noexcept
    cdef Move vote(self, Batch batch, bint may_rise, bint may_fall) except *
    cdef bint may_win(self, Batch batch, int side) noexcept
    cdef Move count_ballots(self, Batch batch, bint may_rise, bint may_fall) except *
    cdef tuple draw_up_ballots(self, Batch batch)
    cdef double follow(self, Batch batch) except? -1
    cdef double reached_by_two(self, Batch batch, double start) noexcept
    cdef int watch_for_fast_clocks(self, Batch batch, double target) except -1
    cdef void watch_for_agreement(self, Batch batch) noexcept
    cdef bint is_near_and_new(self, Batch batch, Py_ssize_t row) noexcept
    cdef void count_agreement_from(self, double time) noexcept
    cdef Move move_with_care(self, Batch batch, double target) except *
    cdef double reached_by_most(self, Batch batch) except? -1
