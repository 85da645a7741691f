cimport cython

from gridclust._core.stream.ballots cimport Move
from gridclust._core.stream.held cimport HeldReports
from gridclust._core.stream.kept cimport Kept
from gridclust._core.stream.status cimport Status


@cython.final
cdef class Recall:
    cdef HeldReports held
    cdef Status* status
    cdef double window
    cdef bint is_correction  # set for each jump: whether it is a rise that ends no gap
    cdef double reached_by_three  # during `bring_back`

    cdef int pardon(self, double time) except -1
    cdef double bring_back(self, Move move, bint is_correction, Py_ssize_t n_voters) except? -1
    cdef bint is_borne_out(self, const Kept* kept, Move move, Py_ssize_t fleet_size) noexcept
    cdef bint has_voted_for(self, const Kept* kept, double shift) noexcept
    cdef bint came_in_gap(self, const Kept* kept) noexcept
    cdef double find_reached_by_three(self) noexcept
    cdef double hold_again(self, const Kept* kept) except? -1
