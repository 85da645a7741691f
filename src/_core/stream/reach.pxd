cimport cython

from gridclust._core.stream.ballots cimport Ballots
from gridclust._core.stream.batch cimport Batch
from gridclust._core.stream.held cimport HeldReports
from gridclust._core.stream.objects cimport Objects
from gridclust._core.stream.status cimport Status


@cython.final
cdef class Reach:
    cdef Ballots ballots
    cdef HeldReports held
    cdef Objects objects
    cdef Status* status
    cdef double window

    cdef double by_most(self, Batch batch, double least_if_silent) except? -1
    cdef double by_batch(self, Batch batch) except? -1
    cdef bint is_newly_ahead(self, Py_ssize_t slot) noexcept
    cdef double by_one(self, Py_ssize_t slot, double time, double least_if_silent) noexcept
