"""Cluster numbers for partial_fit. A cluster's number is how many clusters have an earlier first core row.

A Fenwick tree counts those rows. Invariant: its size is a power of two, so its last entry is the total.
"""

cimport cython
from libc.stdint cimport int32_t
from libc.string cimport memset

from gridclust._core.common.vector cimport Vector


@cython.final
cdef class Ranks:
    def __cinit__(self):
        self.tree = Vector()
        self.tree.push(0)

    cdef int add(self, Py_ssize_t row, int32_t step) except -1:
        cdef Py_ssize_t size
        while self.tree.size <= row:
            size = self.tree.size
            memset(self.tree.extend(size), 0, size * sizeof(int32_t))
            self.tree.ints()[2 * size - 1] = self.tree.ints()[size - 1]
        while row < self.tree.size:
            self.tree.ints()[row] += step
            row |= row + 1
        return 0

    cdef int32_t count_before(self, Py_ssize_t row) noexcept:
        cdef int32_t count = 0
        while row:
            count += self.tree.ints()[row - 1]
            row &= row - 1
        return count
