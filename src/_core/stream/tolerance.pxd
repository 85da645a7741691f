cimport cython

from gridclust._core.stream.batch cimport Batch
from gridclust._core.stream.objects cimport Objects
from gridclust._core.stream.status cimport Status


@cython.final
cdef class Tolerance:
    cdef Objects objects
    cdef Status* status
    cdef double first_length
    cdef double length  # a cache of the intervals; 0 until `refresh` works it out

    cdef void learn(self, Batch batch, double front) noexcept
    cdef void add_interval(self, double interval) noexcept
    cdef void refresh(self) noexcept
