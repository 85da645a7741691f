"""Passes over all values of a table: their bounds, and whether they are finite or whole."""

import numpy as np

from libc.math cimport INFINITY, fabs

from gridclust._core.common.base cimport greater, lesser


def find_bounds(const double[:, ::1] points, Py_ssize_t start, Py_ssize_t stop):
    """The lowest and highest value of each column, or None if a value is not finite."""
    cdef Py_ssize_t i, k, dim = points.shape[1]
    cdef double[::1] low = np.full(dim, INFINITY), high = np.full(dim, -INFINITY)
    cdef bint finite = True
    with nogil:
        if dim <= 3:
            start += widen_in_lanes(&points[start, 0], (stop - start) * dim, dim, &low[0], &high[0]) // dim
        for i in range(start, stop):
            for k in range(dim):
                finite &= fabs(points[i, k]) < INFINITY
                low[k], high[k] = lesser(low[k], points[i, k]), greater(high[k], points[i, k])
    return (low.base.tolist(), high.base.tolist()) if finite else None


cdef Py_ssize_t widen_in_lanes(
    const double* values, Py_ssize_t size, Py_ssize_t dim, double* low, double* high
) noexcept nogil:
    """Take whole blocks in vector steps, and return how many values that was: none if one may not be finite."""
    cdef double lows[48]
    cdef double highs[48]
    cdef double sums[48]
    cdef double a, b, c, d
    cdef Py_ssize_t i, k, whole = size - size % 192
    for k in range(48):
        lows[k], highs[k], sums[k] = INFINITY, -INFINITY, 0
    for i in range(0, whole, 192):
        for k in range(48):
            a, b, c, d = values[i + k], values[i + 48 + k], values[i + 96 + k], values[i + 144 + k]
            lows[k] = lesser(lows[k], lesser(lesser(a, b), lesser(c, d)))
            highs[k] = greater(highs[k], greater(greater(a, b), greater(c, d)))
            sums[k] += (a + b) + (c + d)
    for k in range(48):
        if not fabs(sums[k]) < INFINITY:
            return 0
        low[k % dim], high[k % dim] = lesser(low[k % dim], lows[k]), greater(high[k % dim], highs[k])
    return whole


def are_whole(const double[:, ::1] points, Py_ssize_t start, Py_ssize_t stop):
    """Whether these rows hold only whole numbers. It may say no to those beyond 2**52."""
    cdef const double* values = &points[start, 0]
    cdef double rounder = 2.0**52  # a sum with it has no room for a fraction
    cdef Py_ssize_t i, n_others = 0
    with nogil:
        for i in range((stop - start) * points.shape[1]):
            n_others += (fabs(values[i]) + rounder) - rounder != fabs(values[i])
    return n_others == 0


def are_whole_steps(const double[::1] values, double origin, double step, Py_ssize_t start, Py_ssize_t stop):
    """Whether each value is a whole number of steps from the origin. Those two are whole, and below 2**51."""
    cdef double n_steps, share = 1 / step, rounder = 1.5 * 2.0**52
    cdef Py_ssize_t i, n_others = 0
    with nogil:
        for i in range(start, stop):
            n_steps = ((values[i] - origin) * share + rounder) - rounder
            n_others += (origin + n_steps * step != values[i]) | (fabs(values[i]) > 2.0**51)
    return n_others == 0
