"""Samples of rows, and how crowded they are."""

import numpy as np

from libc.math cimport floor, log
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

from gridclust._core.common.base cimport scramble
from gridclust._core.common.hashtable cimport HashTable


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
