cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int64_t

from gridclust._core.common.vector cimport Vector


cdef struct Timed:
    double time
    int64_t item


cdef inline bint is_before(Timed a, Timed b) noexcept:
    return a.time < b.time or (a.time == b.time and a.item < b.item)


@cython.final
cdef class Heap:
    cdef Vector entries

    cdef int push(self, double time, int64_t item) except -1
    cdef Timed pop(self) noexcept

    cdef inline double first_time(self) noexcept:
        """The earliest time, or infinity if the heap is empty."""
        return (<Timed*>self.entries.data).time if self.entries.size else INFINITY
