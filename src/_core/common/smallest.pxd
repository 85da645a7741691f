# The k smallest of many numbers, as a binary heap with the greatest of them on top.
#
# It has room for k + 1 numbers. The last stays 0, so that a missing second child needs no test.

from libc.math cimport INFINITY


cdef inline void clear_smallest(double* heap, Py_ssize_t k) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(k):
        heap[i] = INFINITY
    heap[k] = 0


cdef inline void keep_if_smaller(double* heap, Py_ssize_t k, double value) noexcept nogil:
    """Put a number that is not negative in place of the greatest, if it is smaller than that."""
    cdef Py_ssize_t place = 0, child = 1
    if not value < heap[0]:
        return
    while child < k:
        child += heap[child + 1] > heap[child]
        if heap[child] <= value:
            break
        heap[place], place, child = heap[child], child, 2 * child + 1
    heap[place] = value
