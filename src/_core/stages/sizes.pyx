"""The sizes of clusters, and marks without the clusters that are outside the size limits.

Arrays by cluster have noise in place 0 and cluster k in place k + 1, so that no loop needs a branch for noise.
"""

from libc.math cimport fabs
from libc.stdint cimport uint8_t, uint32_t

from gridclust._core.common.base cimport BORDER, NOISE


cdef inline uint32_t place_of(uint32_t mark) noexcept nogil:
    return (mark + 1) & ~BORDER


cdef inline double rounding_of_sum(double a, double b) noexcept nogil:
    """Exactly what a + b loses by being rounded (Knuth's two-sum)."""
    cdef double total = a + b
    cdef double part_of_b = total - a
    return (a - (total - part_of_b)) + (b - part_of_b)


def count_places(const uint32_t[::1] marks):
    """The number of clusters, plus one for noise."""
    cdef Py_ssize_t i
    cdef uint32_t last = 0
    with nogil:
        for i in range(marks.shape[0]):
            last = max(last, place_of(marks[i]))
    return last + 1


def count_members(
    const uint32_t[::1] marks,  # IN
    uint32_t[::1] counts,       # IN: zeros. OUT: by cluster
):
    cdef Py_ssize_t i
    with nogil:
        for i in range(marks.shape[0]):
            counts[place_of(marks[i])] += 1


def weigh_members(
    const uint32_t[::1] marks,  # IN
    const double[::1] weights,  # IN
    double[::1] sums,           # IN: zeros. OUT: by cluster, rounded at each step
):
    """Returns the sum of the sizes of all the rounding errors."""
    cdef Py_ssize_t i
    cdef double lost = 0
    cdef double* total
    with nogil:
        for i in range(marks.shape[0]):
            total = &sums[place_of(marks[i])]
            lost += fabs(rounding_of_sum(total[0], weights[i]))
            total[0] += weights[i]
    return lost


def weigh_members_closely(
    const uint32_t[::1] marks,  # IN
    const double[::1] weights,  # IN
    double[:, ::1] sums,        # IN: zeros. OUT: by cluster, three numbers
):
    """Sum the weights, sum what that sum lost to rounding, and sum the sizes of what the second sum lost.

    Invariant: the exact weight of a cluster is within about the third number of the first plus the second.
    """
    cdef Py_ssize_t i
    cdef double lost
    cdef double* parts
    with nogil:
        for i in range(marks.shape[0]):
            if marks[i] != NOISE:
                parts = &sums[place_of(marks[i]), 0]
                lost = rounding_of_sum(parts[0], weights[i])
                parts[0] += weights[i]
                parts[2] += fabs(rounding_of_sum(parts[1], lost))
                parts[1] += lost


def number_kept(
    const uint8_t[::1] is_kept,  # IN: by cluster
    uint32_t[::1] new_numbers,   # OUT: by cluster, its rank among the kept ones, or NOISE
):
    cdef Py_ssize_t place
    cdef uint32_t count = 0
    with nogil:
        new_numbers[0] = NOISE
        for place in range(1, is_kept.shape[0]):
            new_numbers[place] = count | (<uint32_t>is_kept[place] - 1)
            count += is_kept[place]


def write_new_marks(
    const uint32_t[::1] marks,        # IN
    const uint32_t[::1] new_numbers,  # IN: by cluster
    uint32_t[::1] new_marks,          # OUT
    Py_ssize_t start,
    Py_ssize_t stop,
):
    cdef Py_ssize_t i
    with nogil:
        for i in range(start, stop):
            new_marks[i] = new_numbers[place_of(marks[i])] | (marks[i] & BORDER)
