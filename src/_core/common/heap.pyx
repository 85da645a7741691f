"""A binary heap of items by time. Of equal times, the lowest item comes first."""

cimport cython
from libc.stdint cimport int64_t

from gridclust._core.common.vector cimport Vector


@cython.final
cdef class Heap:
    def __cinit__(self):
        self.entries = Vector(sizeof(Timed))

    cdef int push(self, double time, int64_t item) except -1:
        cdef Py_ssize_t place = self.entries.size
        cdef Timed new = Timed(time, item)
        self.entries.extend(1)
        cdef Timed* entries = <Timed*>self.entries.data
        while place and is_before(new, entries[(place - 1) // 2]):
            entries[place] = entries[(place - 1) // 2]
            place = (place - 1) // 2
        entries[place] = new
        return 0

    cdef Timed pop(self) noexcept:
        """Take out the first entry. There must be one."""
        self.entries.size -= 1
        cdef Timed* entries = <Timed*>self.entries.data
        cdef Py_ssize_t size = self.entries.size, place = 0, child = 1
        cdef Timed first = entries[0], last = entries[size]
        while child < size:
            if child + 1 < size and is_before(entries[child + 1], entries[child]):
                child += 1
            if not is_before(entries[child], last):
                break
            entries[place], place, child = entries[child], child, 2 * child + 1
        entries[place] = last
        return first
