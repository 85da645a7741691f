"""From points to the keys of their cells."""

import numpy as np

from libc.math cimport INFINITY, fabs, floor, log
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

from gridclust._core.common.base cimport greater, lesser, scramble
from gridclust._core.common.hashtable cimport HashTable
from gridclust._core.grid.frame cimport Frame, hash_rows, view_frame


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


def draw_rows(Py_ssize_t n_rows, Py_ssize_t n_drawn):
    """About n_drawn different rows, in order: each row by the same chance, and the same ones on every call."""
    drawn = np.empty(2 * n_drawn + 2, np.intp)
    cdef Py_ssize_t[::1] rows = drawn
    cdef Py_ssize_t row = -1, size = 0
    cdef double mean_skip = max(0.0, <double>n_rows / n_drawn - 1), chance
    while size < rows.shape[0]:
        chance = ((scramble(size + 1) >> 11) + 1) / 9007199254740992.0
        row += 1 + <Py_ssize_t>(0.5 - mean_skip * log(chance))
        if row >= n_rows:
            break
        rows[size] = row
        size += 1
    if size == 0:
        rows[0], size = 0, 1
    return drawn[:size]


def count_shared_cells(const double[:, ::1] points, double side):
    """How many pairs of these points share a cell, on a grid without bounds."""
    cdef HashTable counts = HashTable(points.shape[0])
    cdef Py_ssize_t i, k, pairs = 0
    cdef uint64_t name, word
    cdef int64_t* count
    cdef double index
    for i in range(points.shape[0]):
        name = 0
        for k in range(points.shape[1]):
            index = floor(points[i, k] / side) + 0.0
            memcpy(&word, &index, 8)
            name = scramble(name + (word ^ (word >> 32)) + 1)
        count = counts.setdefault(name, 0)
        pairs += count[0]
        count[0] += 1
    return pairs


def hash_points(const double[:, ::1] points, frame, int64_t[::1] keys):
    cdef Frame view = view_frame(frame)
    with nogil:
        hash_rows(&points[0, 0], points.shape[0], &view, &keys[0])
