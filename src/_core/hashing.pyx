"""From points to the keys of their cells."""

import numpy as np

from base cimport bit_length, greater, lesser, scramble
from frame cimport Frame, hash_rows, view_frame
from libc.math cimport INFINITY, floor, isfinite, log
from libc.stdint cimport int64_t, uint32_t, uint64_t
from libc.string cimport memcpy


def find_bounds(const double[:, ::1] points, Py_ssize_t start, Py_ssize_t stop):
    """The lowest and highest value of each column, or None if a value is not finite."""
    cdef Py_ssize_t dim = points.shape[1], size = (stop - start) * dim
    cdef Py_ssize_t i = 0, k, lanes = 2 * dim * max(1, 32 // dim)  # side by side, for the vector unit
    cdef const double* values = &points[start, 0]
    cdef double[:, ::1] found = np.empty((3, lanes))
    cdef double* low = &found[0, 0]
    cdef double* high = &found[1, 0]
    cdef double* zero = &found[2, 0]
    cdef double a, b, c, d
    with nogil:
        for k in range(lanes):
            low[k], high[k], zero[k] = INFINITY, -INFINITY, 0
        while i + 4 * lanes <= size:
            for k in range(lanes):
                a, b = values[i + k], values[i + lanes + k]
                c, d = values[i + 2 * lanes + k], values[i + 3 * lanes + k]
                low[k] = lesser(low[k], lesser(lesser(a, b), lesser(c, d)))
                high[k] = greater(high[k], greater(greater(a, b), greater(c, d)))
                zero[k] += ((a + b) + (c + d)) * 0  # NaN from NaN or infinity, or from an overflow
            i += 4 * lanes
        for k in range(lanes):
            if zero[k] != 0:
                i = 0
        while i < size:
            for k in range(dim):
                if not isfinite(values[i + k]):
                    with gil:
                        return None
                low[k], high[k] = lesser(low[k], values[i + k]), greater(high[k], values[i + k])
            i += dim
        for k in range(lanes - 1, dim - 1, -1):
            low[k - dim], high[k - dim] = lesser(low[k - dim], low[k]), greater(high[k - dim], high[k])
    return [low[k] for k in range(dim)], [high[k] for k in range(dim)]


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
    cdef int bits = bit_length(2 * points.shape[0])
    cdef uint64_t[::1] names = np.zeros(1 << bits, np.uint64)
    cdef uint32_t[::1] counts = np.zeros(1 << bits, np.uint32)
    cdef Py_ssize_t i, k, slot, pairs = 0
    cdef uint64_t name, word
    cdef double index
    for i in range(points.shape[0]):
        name = 0
        for k in range(points.shape[1]):
            index = floor(points[i, k] / side) + 0.0
            memcpy(&word, &index, 8)
            name = scramble(name + (word ^ (word >> 32)) + 1)
        slot = name >> (64 - bits)
        while counts[slot] and names[slot] != name:
            slot = (slot + 1) & (names.shape[0] - 1)
        names[slot] = name
        pairs += counts[slot]
        counts[slot] += 1
    return pairs


def hash_points(const double[:, ::1] points, frame, int64_t[::1] keys):
    cdef Frame view = view_frame(frame)
    with nogil:
        hash_rows(&points[0, 0], points.shape[0], &view, &keys[0])
