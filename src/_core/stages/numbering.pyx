"""The one numbering rule: clusters count up in the order of their lowest core rows."""

import numpy as np

from libc.stdint cimport uint8_t, uint32_t, uint64_t

from gridclust._core.common.base cimport BORDER, NOISE, count_bits, load, lower_to, prefetch, store
from gridclust._core.stages.unionfind cimport find


def start_forest(
    const uint32_t[::1] rows, const uint8_t[::1] is_core, uint32_t[::1] parent, uint32_t[::1] first_rows,
    Py_ssize_t start, Py_ssize_t stop,
):
    """Make each point a set of its own. Those that are not core have NOISE for a first row."""
    cdef Py_ssize_t i
    with nogil:
        for i in range(start, stop):
            parent[i] = <uint32_t>i
            first_rows[i] = rows[i] | (<uint32_t>is_core[i] - 1)


def raise_first_rows(uint32_t[::1] parent, uint32_t[::1] first_rows, Py_ssize_t start, Py_ssize_t stop):
    """Give each root the lowest row of its set, and return the roots."""
    found = np.empty(stop - start + 1, np.uint32)
    cdef uint32_t[::1] roots = found
    cdef Py_ssize_t node, n_roots = 0
    cdef uint32_t root, row
    with nogil:
        for node in range(start, stop):
            root, row = find(&parent[0], <uint32_t>node), load(&first_rows[node])
            store(&parent[node], root)
            lower_to(&first_rows[root], row)
            roots[n_roots] = <uint32_t>node
            n_roots += (root == node) & (row != NOISE)
    return found[:n_roots].copy()


def rank_roots(const uint32_t[::1] roots, uint32_t[::1] first_rows, Py_ssize_t n_rows):
    """Replace the first row of each root by its rank among them."""
    cdef uint64_t[::1] taken = np.zeros(n_rows // 64 + 1, np.uint64)
    cdef uint32_t[::1] before = np.empty(taken.shape[0], np.uint32)
    cdef Py_ssize_t i
    cdef uint32_t row, total = 0
    with nogil:
        for i in range(roots.shape[0]):
            row = first_rows[roots[i]]
            taken[row // 64] |= 1ULL << (row % 64)
        for i in range(taken.shape[0]):
            before[i], total = total, total + count_bits(taken[i])
        for i in range(roots.shape[0]):
            row = first_rows[roots[i]]
            first_rows[roots[i]] = before[row // 64] + count_bits(taken[row // 64] & ((1ULL << (row % 64)) - 1))


def spread_numbers(uint32_t[::1] parent, uint32_t[::1] numbers, Py_ssize_t start, Py_ssize_t stop):
    """Give each node the number of its root."""
    cdef Py_ssize_t node
    with nogil:
        for node in range(start, stop):
            store(&numbers[node], load(&numbers[find(&parent[0], <uint32_t>node)]))


def scatter_marks(
    const uint32_t[::1] marks, const uint32_t[::1] rows, uint32_t[::1] out, Py_ssize_t start, Py_ssize_t stop
):
    cdef Py_ssize_t i
    with nogil:
        for i in range(start, stop):
            prefetch(&out[rows[min(i + 24, stop - 1)]])
            out[rows[i]] = marks[i]


def find_first_rows(const uint32_t[::1] marks):
    """The lowest core row of each cluster."""
    found = np.empty(marks.shape[0], np.uint32)
    cdef uint32_t[::1] first_rows = found
    cdef Py_ssize_t row, number = 0
    with nogil:
        for row in range(marks.shape[0]):
            if marks[row] == number:
                first_rows[number] = <uint32_t>row
                number += 1
    return found[:number]


def renumber(uint32_t[::1] marks, const uint32_t[::1] new_numbers, Py_ssize_t start, Py_ssize_t stop):
    cdef Py_ssize_t i
    with nogil:
        for i in range(start, stop):
            if marks[i] != NOISE:
                marks[i] = new_numbers[marks[i] & ~BORDER] | (marks[i] & BORDER)


def write_labels(const uint32_t[::1] marks, Py_ssize_t[::1] labels, Py_ssize_t start, Py_ssize_t stop):
    """Write the labels that the marks stand for, and return the number of core rows."""
    cdef Py_ssize_t i
    cdef uint32_t n_cores = 0
    with nogil:
        for i in range(start, stop):
            labels[i] = <Py_ssize_t>((marks[i] + 1) & ~BORDER) - 1
            n_cores += marks[i] < BORDER
    return n_cores


def list_core_rows(const uint32_t[::1] marks, Py_ssize_t[::1] core_rows, Py_ssize_t start):
    """Fill core_rows with the core rows from `start` on."""
    cdef Py_ssize_t size = 0
    with nogil:
        while size < core_rows.shape[0]:
            core_rows[size] = start
            size += marks[start] < BORDER
            start += 1
