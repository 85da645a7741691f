cimport cython

from gridclust._core.stream.ballots cimport Ballots, Move
from gridclust._core.stream.batch cimport Batch
from gridclust._core.stream.care cimport Care
from gridclust._core.stream.held cimport HeldReports
from gridclust._core.stream.objects cimport Objects
from gridclust._core.stream.status cimport Status


@cython.final
cdef class Voting:
    cdef HeldReports held
    cdef Objects objects
    cdef Status* status
    cdef double window
    cdef Batch no_rows
    cdef Ballots ballots
    cdef Care care

    cdef Move choose(self, Batch batch, double now) except *
    cdef Py_ssize_t quorum_to_rise(self) noexcept
    cdef bint may_suspects_rise(self, Batch batch) noexcept
    cdef Move reconsider(self, bint may_fall) except *
    cdef Move vote(self, Batch batch, bint may_rise, bint may_fall) except *
    cdef bint may_win(self, Batch batch, int side) noexcept
    cdef Move count_ballots(self, Batch batch, bint may_rise, bint may_fall) except *
    cdef double follow(self, Batch batch) except? -1
    cdef double reached_by_two(self, Batch batch, double start) noexcept
