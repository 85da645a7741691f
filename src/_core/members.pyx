"""The members of a fit's clusters, from its marks."""

import numpy as np

from libc.stdint cimport int64_t, uint32_t

from gridclust._core.common.base cimport BORDER, NOISE


def count_members(const uint32_t[::1] marks):  # IN
    """The size of each cluster."""
    cdef Py_ssize_t row
    cdef uint32_t n_clusters = 0
    with nogil:
        for row in range(marks.shape[0]):
            n_clusters = max(n_clusters, label_plus_one(marks[row]))
    counts = np.zeros(n_clusters + 1, np.int64)
    cdef int64_t[::1] by_label = counts
    with nogil:
        for row in range(marks.shape[0]):
            by_label[label_plus_one(marks[row])] += 1
    return counts[1:]


def list_members(const uint32_t[::1] marks, Py_ssize_t n_members):  # IN
    """The rows that are not noise, of which there are n_members."""
    found = np.empty(n_members, np.intp)
    cdef Py_ssize_t[::1] rows = found
    cdef Py_ssize_t row = 0, size = 0
    with nogil:
        while size < n_members:  # every row is written, and only a member stays, so there is no branch to mispredict
            rows[size] = row
            size += marks[row] != NOISE
            row += 1
    return found


cdef inline uint32_t label_plus_one(uint32_t mark) noexcept nogil:
    """Which is 0 for noise."""
    return (mark + 1) & ~BORDER
