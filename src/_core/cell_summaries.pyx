"""Cludoop's cells without their points, and the look-ups that route points to tiles."""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from gridclust._core.common.base cimport scramble
from gridclust._core.grid.points cimport PADDING, Grid
from gridclust._core.grid.ranges cimport Ranges, move_ranges, start_ranges
from gridclust._core.stages.unionfind cimport join_alone


cdef inline Grid grid_of_cells(const int64_t[::1] keys) noexcept:
    """For a walk of the stencil: cells in place of points. Their keys are followed by PADDING sentinels."""
    return Grid(<int64_t*>&keys[0], NULL, NULL, NULL, NULL, keys.shape[0] - PADDING, NULL, False, False, 0, 0)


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
    cdef Grid cells = grid_of_cells(keys)
    cdef Ranges around
    cdef Py_ssize_t cell, row, first, last
    found = np.zeros(values.shape[0], np.uint8)
    cdef uint8_t[::1] alike = found
    cdef uint32_t[::1] run_starts = np.zeros(values.shape[0], np.uint32)
    start_ranges(&around, &cells, edges)
    with nogil:
        # A row of the stencil is a run of cells, so it is uniform if the run of equal values at its end covers it.
        for cell in range(1, values.shape[0]):
            run_starts[cell] = run_starts[cell - 1] if values[cell] == values[cell - 1] else <uint32_t>cell
        for cell in range(values.shape[0]):
            if not asked[cell]:
                continue
            move_ranges(&around, keys[cell], keys[cell])
            alike[cell] = True
            for row in range(around.n_rows):
                first, last = around.rows[row].start, around.rows[row].stop
                if first < last and (values[first] != values[cell] or run_starts[last - 1] > first):
                    alike[cell] = False
                    break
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


def locate_tiles(const double[:, ::1] points, const int32_t[:, ::1] links, const double[:, ::1] cuts, int depth):
    """The tile that owns each point, and whether another sees it too. See gridclust.distributed._splits.Tiles."""
    # All points take `depth` steps from the root, which is the last node; a leaf leads to itself. So no branch depends
    # on the data. Another tile sees a point exactly if it is near one of the cuts on its own way down.
    found = np.full(points.shape[0], links.shape[0] - 1, np.int32), np.zeros(points.shape[0], np.uint8)
    cdef int32_t[::1] nodes = found[0]
    cdef uint8_t[::1] shared = found[1]
    cdef Py_ssize_t block, i, node, _level
    cdef int32_t lower, upper
    cdef double value
    with nogil:
        for block in range(0, points.shape[0], 256):
            for _level in range(depth):
                for i in range(block, min(block + 256, points.shape[0])):
                    node = nodes[i]
                    value = points[i, links[node, 0]]
                    shared[i] |= (value >= cuts[node, 0]) & (value < cuts[node, 2])
                    lower, upper = links[node, 1], links[node, 2]  # GCC would branch on a choice of index
                    nodes[i] = lower + (upper - lower) * (value >= cuts[node, 1])
    return found[0], found[1].view(bool)


cdef Py_ssize_t list_tiles(
    const double* point, const int32_t* links, const double* cuts, int32_t node, int32_t* tiles  # OUT
) noexcept nogil:
    """List the tiles under a node that see a point, and return how many."""
    cdef const int32_t* link = links + 3 * node
    cdef Py_ssize_t size = 0
    if link[1] == node:
        tiles[0] = node
        return 1
    if point[link[0]] < cuts[3 * node + 2]:
        size += list_tiles(point, links, cuts, link[1], tiles)
    if point[link[0]] >= cuts[3 * node]:
        size += list_tiles(point, links, cuts, link[2], tiles + size)
    return size


def distribute_rows(
    const double[:, ::1] points, const int32_t[:, ::1] links, const double[:, ::1] cuts, int depth, Py_ssize_t n_tiles
):
    """List each row under every tile that sees it. Returns the rows, and where those of each tile start."""
    located = locate_tiles(points, links, cuts, depth)
    cdef const int32_t[::1] owners = located[0]
    cdef const uint8_t[::1] shared = located[1].view(np.uint8)
    cdef int32_t[::1] tiles = np.empty(n_tiles, np.int32)
    cdef int32_t root = <int32_t>links.shape[0] - 1
    # A counting sort. Tile t is counted at t + 2, so its place to write is at t + 1, and ends as the next one's start.
    starts = np.zeros(n_tiles + 2, np.int64)
    cdef int64_t[::1] places = starts
    cdef Py_ssize_t i, k
    with nogil:
        for i in range(points.shape[0]):
            if not shared[i]:
                places[owners[i] + 2] += 1
                continue
            for k in range(list_tiles(&points[i, 0], &links[0, 0], &cuts[0, 0], root, &tiles[0])):
                places[tiles[k] + 2] += 1
        for k in range(n_tiles):
            places[k + 2] += places[k + 1]
    found = np.empty(places[n_tiles + 1], np.uint32)
    cdef uint32_t[::1] rows = found
    with nogil:
        for i in range(points.shape[0]):
            if not shared[i]:
                rows[places[owners[i] + 1]] = <uint32_t>i
                places[owners[i] + 1] += 1
                continue
            for k in range(list_tiles(&points[i, 0], &links[0, 0], &cuts[0, 0], root, &tiles[0])):
                rows[places[tiles[k] + 1]] = <uint32_t>i
                places[tiles[k] + 1] += 1
    return found, starts[: n_tiles + 1].tolist()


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


def fingerprint(const double[:, ::1] table):
    """A checksum that changes with the values and with their order."""
    cdef Py_ssize_t i, size = table.shape[0] * table.shape[1]
    cdef uint64_t bits, total = size
    with nogil:
        for i in range(size):
            memcpy(&bits, &table[0, 0] + i, 8)
            bits += <uint64_t>i * 0x9E3779B97F4A7C15ULL  # or the sum would be the same for a, b, b, a and b, a, a, b
            total += (bits ^ (bits >> 29)) * <uint64_t>(2 * i + 1)
    return scramble(total)
