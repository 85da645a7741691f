"""Cludoop's cells without their points, and the look-ups from points to cells."""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from gridclust._core.common.base cimport scramble
from gridclust._core.grid.points cimport PADDING, Grid
from gridclust._core.grid.ranges cimport Ranges, move_ranges, start_ranges
from gridclust._core.stages.unionfind cimport join_alone


cdef enum:
    WIDEST_GAP = 8  # between the keys of one stretch in alike_around; see the table `in_memory`


cdef inline Grid grid_of_cells(const int64_t[::1] keys) noexcept:
    """For a walk of the stencil: cells in place of points. Their keys are followed by PADDING sentinels."""
    return Grid(<int64_t*>&keys[0], NULL, NULL, NULL, NULL, keys.shape[0] - PADDING, NULL, 0, NULL, False, False, 0, 0)


def join_around(
    const int64_t[::1] keys, const int64_t[:, ::1] edges,
    uint32_t[::1] parent,  # IN, OUT
):
    """Join each cell to the earlier cells under the stencil."""
    cdef Grid cells = grid_of_cells(keys)
    cdef Ranges around
    cdef Py_ssize_t cell, row, other
    start_ranges(&around, &cells, edges)
    with nogil:
        for cell in range(cells.size):
            move_ranges(&around, keys[cell], keys[cell])
            for row in range(around.n_rows):
                for other in range(around.rows[row].start, min(<Py_ssize_t>around.rows[row].stop, cell)):
                    join_alone(&parent[0], <uint32_t>other, <uint32_t>cell)


def sum_around(const int64_t[::1] keys, const int64_t[::1] before, const int64_t[:, ::1] edges):
    """The sum under the stencil at each cell, given the sum before each."""
    cdef Grid cells = grid_of_cells(keys)
    cdef Ranges around
    cdef Py_ssize_t cell, row
    found = np.zeros(cells.size, np.int64)
    cdef int64_t[::1] sums = found
    start_ranges(&around, &cells, edges)
    with nogil:
        for cell in range(sums.shape[0]):
            move_ranges(&around, keys[cell], keys[cell])
            for row in range(around.n_rows):
                sums[cell] += before[around.rows[row].stop] - before[around.rows[row].start]
    return found


def alike_around(
    const int64_t[::1] keys, const int32_t[::1] values, const uint8_t[::1] asked, const int64_t[:, ::1] edges
):
    """For the cells that are asked about: whether all cells under the stencil have the same value."""
    # The stencil moves once for each *stretch* of asked cells with one value and close keys. Each cell with another
    # value under it then rules out the cells of the stretch that reach it.
    cdef Grid cells = grid_of_cells(keys)
    cdef Ranges around
    cdef Py_ssize_t cell, other, row, start, stop = 0
    found = np.array(asked, np.uint8)
    cdef uint8_t[::1] alike = found
    cdef uint32_t[::1] run_starts = np.zeros(values.shape[0], np.uint32)  # of equal values, to skip them
    start_ranges(&around, &cells, edges)
    with nogil:
        for cell in range(1, values.shape[0]):
            run_starts[cell] = run_starts[cell - 1] if values[cell] == values[cell - 1] else <uint32_t>cell
        while stop < values.shape[0]:
            start, stop = stop, stop + 1
            if not asked[start]:
                continue
            while stop < values.shape[0] and asked[stop] and values[stop] == values[start]:
                if keys[stop] - keys[stop - 1] > WIDEST_GAP:
                    break
                stop += 1
            move_ranges(&around, keys[start], keys[stop - 1])
            for row in range(around.n_rows):
                cell, other = stop - 1, <Py_ssize_t>around.rows[row].stop - 1
                while cell >= start and other >= <Py_ssize_t>around.rows[row].start:
                    if values[other] == values[start]:
                        other = <Py_ssize_t>run_starts[other] - 1
                        continue
                    while cell >= start and keys[cell] + edges[row, 1] > keys[other]:
                        alike[cell] &= keys[cell] + edges[row, 0] > keys[other]
                        cell -= 1
                    other -= 1
    return found.view(bool)


def add_cells(
    const int64_t[::1] a_keys, const int64_t[::1] a_counts, const int64_t[::1] b_keys, const int64_t[::1] b_counts
):
    """Merge two sorted lists of cells, adding the counts of equal keys."""
    found = np.empty((2, a_keys.shape[0] + b_keys.shape[0]), np.int64)
    cdef int64_t[:, ::1] out = found
    cdef Py_ssize_t a = 0, b = 0, n = 0
    cdef bint from_a, from_b
    with nogil:
        while a < a_keys.shape[0] and b < b_keys.shape[0]:
            from_a, from_b = a_keys[a] <= b_keys[b], b_keys[b] <= a_keys[a]
            out[0, n], out[1, n] = min(a_keys[a], b_keys[b]), a_counts[a] * from_a + b_counts[b] * from_b
            a, b, n = a + from_a, b + from_b, n + 1
        while a < a_keys.shape[0]:
            out[0, n], out[1, n] = a_keys[a], a_counts[a]
            a, n = a + 1, n + 1
        while b < b_keys.shape[0]:
            out[0, n], out[1, n] = b_keys[b], b_counts[b]
            b, n = b + 1, n + 1
    return found[0, :n], found[1, :n]


def count_up_to(const int64_t[::1] limits, const int64_t[::1] values):
    """np.searchsorted(limits, values, "right"), without the branches that unsorted values would mispredict."""
    found = np.zeros(values.shape[0], np.int32)
    cdef int32_t[::1] places = found
    cdef Py_ssize_t block, i, size, half
    with nogil:
        for block in range(0, values.shape[0], 256):
            size = limits.shape[0]
            while size:  # one step for each of many values, so that their loads overlap
                half = max(1, size // 2)
                for i in range(block, min(block + 256, values.shape[0])):
                    places[i] += <int32_t>half * (limits[places[i] + half - 1] <= values[i])
                size -= half
    return found


def find_rows(const double[:, ::1] table, const double[:, ::1] rows):
    """The place of each row in a table that is in lexicographic order and not empty, or -1. For 2 or 3 columns."""
    found = np.zeros(rows.shape[0], np.int64)
    cdef int64_t[::1] places = found
    cdef Py_ssize_t block, stop, i, size, half, last = rows.shape[1] - 1
    cdef const double* ours
    cdef const double* theirs
    with nogil:
        for block in range(0, rows.shape[0], 256):
            stop, size = min(block + 256, rows.shape[0]), table.shape[0]
            while size > 1:  # as in count_up_to. The last entry that is not above row i is among `size` from places[i].
                half = size // 2
                for i in range(block, stop):
                    places[i] += half * is_not_above(&table[places[i] + half, 0], &rows[i, 0], last)
                size -= half
            for i in range(block, stop):
                ours, theirs = &rows[i, 0], &table[places[i], 0]
                if not ((ours[0] == theirs[0]) & (ours[1] == theirs[1]) & (ours[last] == theirs[last])):
                    places[i] = -1
    return found


cdef inline bint is_not_above(const double* a, const double* b, Py_ssize_t last) noexcept nogil:
    return (a[0] < b[0]) | ((a[0] == b[0]) & ((a[1] < b[1]) | ((a[1] == b[1]) & (a[last] <= b[last]))))


def lower_rows(
    const int32_t[::1] components,  # of each row, or negative
    int64_t offset,
    int64_t[::1] first_rows,  # IN and OUT
):
    """Lower the first row of each component to that of these rows, which are numbered from `offset`."""
    cdef Py_ssize_t i
    with nogil:
        for i in range(components.shape[0]):
            if components[i] >= 0 and offset + i < first_rows[components[i]]:
                first_rows[components[i]] = offset + i


cdef inline uint64_t mix(const double* value, uint64_t salt) noexcept nogil:
    """The salt differs by place, or the checksum would be the same for a, b, b, a and b, a, a, b."""
    cdef uint64_t bits
    memcpy(&bits, value, 8)
    bits += salt
    return bits ^ (bits >> 29)


def fingerprint(const double[:, ::1] table):
    """A checksum that changes with the values and with their order."""
    # Each mixed value has an odd weight: 2 * (whole - place) - 1, where `whole` is the values in whole blocks of eight.
    # Sums of running sums give those weights without a multiplication, so the lanes can be vectors.
    cdef Py_ssize_t i, k, size = table.shape[0] * table.shape[1], whole = size - size % 8
    cdef const double* values = &table[0, 0] if size else NULL
    cdef uint64_t sums[8]
    cdef uint64_t sums_of_sums[8]
    cdef uint64_t salts[8]
    cdef uint64_t total = size, step = 0x9E3779B97F4A7C15ULL
    with nogil:
        for k in range(8):
            sums[k], sums_of_sums[k], salts[k] = 0, 0, k * step
        for i in range(0, whole, 8):
            for k in range(8):
                sums[k] += mix(values + i + k, salts[k])
                sums_of_sums[k] += sums[k]
                salts[k] += 8 * step
        for k in range(8):
            total += 16 * sums_of_sums[k] - (2 * k + 1) * sums[k]
        for i in range(whole, size):
            total += mix(values + i, i * step) * <uint64_t>(2 * (whole - i) - 1)
    return scramble(total)
