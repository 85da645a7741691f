cimport cython
from libc.stdint cimport int32_t

from gridclust._core.common.vector cimport Vector


@cython.final
cdef class Ranks:
    cdef Vector tree

    cdef int add(self, Py_ssize_t row, int32_t step) except -1
    cdef int32_t count_before(self, Py_ssize_t row) noexcept
