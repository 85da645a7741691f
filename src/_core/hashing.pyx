"""From points to the keys of their cells."""

import numpy as np

from base cimport bit_length, greater, lesser, scramble
from libc.math cimport INFINITY, floor, log
from libc.stdint cimport int64_t, uint32_t, uint64_t
from libc.string cimport memcpy


cdef struct Frame:  # see gridclust._grid.frame.Frame
    double origin[3]
    double axes[3][3]
    double shift[3]
    double extents[3]
    int64_t strides[3]
    int64_t first_key, stray_key


def find_bounds(const double[:, ::1] points, Py_ssize_t start, Py_ssize_t stop):
    """The lowest and highest value of each column, or None if a value is not finite."""
    cdef Py_ssize_t dim = points.shape[1], lanes = 12 if 12 % dim == 0 else dim
    cdef Py_ssize_t i, k, size = (stop - start) * dim, whole = size - size % lanes
    cdef const double* values = &points[start, 0]
    cdef double[:, ::1] found = np.empty((3, lanes))
    cdef double few[3][12]
    with nogil:
        for k in range(lanes):
            found[0, k], found[1, k], found[2, k] = INFINITY, -INFINITY, 0
        if lanes == 12:  # a fixed number of lanes stays in vector registers
            memcpy(few, &found[0, 0], sizeof(few))
            for i in range(0, whole, 12):
                widen(values + i, 12, few[0], few[1], few[2])
            memcpy(&found[0, 0], few, sizeof(few))
        else:
            for i in range(whole // lanes):
                widen(values + i * lanes, lanes, &found[0, 0], &found[1, 0], &found[2, 0])
        widen(values + whole, size - whole, &found[0, 0], &found[1, 0], &found[2, 0])
    for k in range(lanes):
        if found[2, k] != 0:
            return None
        found[0, k % dim] = lesser(found[0, k % dim], found[0, k])
        found[1, k % dim] = greater(found[1, k % dim], found[1, k])
    return [found[0, k] for k in range(dim)], [found[1, k] for k in range(dim)]


cdef inline void widen(const double* values, Py_ssize_t n, double* low, double* high, double* zero) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(n):
        low[k] = lesser(low[k], values[k])
        high[k] = greater(high[k], values[k])
        zero[k] += values[k] - values[k]  # NaN from NaN or infinity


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


cdef inline void hash_rows(
    const double* points, Py_ssize_t n, Py_ssize_t dim, bint turned, Frame frame, int64_t* keys
) noexcept nogil:
    cdef Py_ssize_t i, axis, k
    cdef int64_t key
    cdef double index
    cdef bint inside, within
    for i in range(n):
        key, inside = frame.first_key, True
        for axis in range(dim):
            index = frame.shift[axis]
            for k in range(dim):
                if turned or k == axis:
                    index += (points[i * dim + k] - frame.origin[k]) * frame.axes[axis][k]
            within = (index >= 0) & (index < frame.extents[axis])
            inside &= within
            key += <int64_t>(index if within else 0) * frame.strides[axis]
        keys[i] = key if inside else frame.stray_key


def hash_points(const double[:, ::1] points, frame, int64_t[::1] keys, Py_ssize_t start, Py_ssize_t stop):
    """Write the key of each point's cell; points outside the frame get its stray key."""
    cdef Frame view
    cdef Py_ssize_t axis, k, dim = points.shape[1]
    cdef bint turned = frame.turned
    view.first_key, view.stray_key = frame.first_key, frame.stray_key
    for axis in range(dim):
        view.origin[axis], view.shift[axis] = frame.origin[axis], frame.shift[axis]
        view.extents[axis], view.strides[axis] = frame.extents[axis], frame.strides[axis]
        for k in range(dim):
            view.axes[axis][k] = frame.axes[axis][k]
    with nogil:
        if dim == 2:
            hash_rows(&points[start, 0], stop - start, 2, False, view, &keys[start])
        elif turned:
            hash_rows(&points[start, 0], stop - start, 3, True, view, &keys[start])
        else:
            hash_rows(&points[start, 0], stop - start, 3, False, view, &keys[start])
