"""Spanning trees from distances that are given or that others measure: Prim's algorithm, and the edges of a graph."""

import numpy as np

cimport cython
from libc.math cimport INFINITY, fabs, isnan
from libc.stdint cimport int32_t, int64_t, uint32_t
from libc.string cimport memcpy

from gridclust._core.common.base cimport greater, lesser, rarely
from gridclust._core.common.smallest cimport clear_smallest, keep_if_smaller

ctypedef fused index_t:
    int32_t
    int64_t


cdef enum:
    TILE = 32  # rows and columns that are compared with their mirror image at a time


def compare_halves(const double[:, ::1] matrix, Py_ssize_t start, Py_ssize_t stop):
    """Whether these rows equal their columns, up to the diagonal, and whether they are close as scikit-learn asks."""
    cdef Py_ssize_t tile, row, column
    cdef bint are_equal = True, are_close = True
    cdef double a, b
    with nogil:
        for tile in range((stop + TILE - 1) // TILE):
            for row in range(start, stop):
                for column in range(tile * TILE, min((tile + 1) * TILE, row)):
                    a, b = matrix[row, column], matrix[column, row]
                    are_equal &= a == b
                    are_close &= (a == b) | (fabs(a - b) <= 1e-9 + 1e-7 * lesser(fabs(a), fabs(b)))
    return are_equal, are_close


def keep_lesser_half(
    double[:, ::1] matrix,  # IN OUT
    Py_ssize_t start, Py_ssize_t stop,
):
    """Give these rows and their columns, up to the diagonal, the lesser of their two values."""
    cdef Py_ssize_t tile, row, column
    with nogil:
        for tile in range((stop + TILE - 1) // TILE):
            for row in range(start, stop):
                for column in range(tile * TILE, min((tile + 1) * TILE, row)):
                    matrix[row, column] = matrix[column, row] = lesser(matrix[row, column], matrix[column, row])


def find_kth_of_rows(
    const double[::1] values, const int64_t[::1] starts, Py_ssize_t k,
    double[::1] kth,  # OUT: infinite for a row with fewer than k numbers
    Py_ssize_t start, Py_ssize_t stop,
):
    """Row i holds the values from starts[i] to starts[i + 1]. Negative ones count as 0, and NaN not at all."""
    cdef double[::1] heap = np.empty(k + 1)
    cdef Py_ssize_t row, i
    with nogil:
        for row in range(start, stop):
            clear_smallest(&heap[0], k)
            for i in range(starts[row], starts[row + 1]):
                if rarely(values[i] < heap[0]):
                    keep_if_smaller(&heap[0], k, values[i] if values[i] > 0 else 0)
            kth[row] = heap[0]


def offer_distances(
    const double[:, ::1] distances,
    double[:, :] heaps,  # IN OUT: one contiguous heap of common/smallest.pxd for each row
):
    """The distances are from some rows to all rows up to the last of them. Each goes to the heaps of both its ends."""
    cdef Py_ssize_t i, column, k = heaps.shape[1] - 1, start = distances.shape[1] - distances.shape[0]
    cdef double distance
    with nogil:
        for i in range(distances.shape[0]):
            for column in range(distances.shape[1]):
                distance = distances[i, column]
                if rarely(distance < heaps[start + i, 0]):
                    keep_if_smaller(&heaps[start + i, 0], k, greater(distance, 0))
                if rarely(distance < heaps[column, 0]) and column < start:
                    keep_if_smaller(&heaps[column, 0], k, greater(distance, 0))


def find_reachable_in_rows(
    const double[::1] values, const int64_t[::1] columns, const int64_t[::1] starts,
    const double[::1] core, const double[::1] own_core,
    uint32_t[::1] nearest,  # OUT
    double[::1] distances,  # OUT: infinite if a row has no numbers
):
    """For each row, the column of least mutual reachability. `columns` may be None.

    Ties go to the lesser distance, then the lesser core distance, then the first column.
    """
    cdef Py_ssize_t row, i, column
    cdef bint is_dense = columns is None
    cdef bint wins_tie
    cdef double least, reach
    with nogil:
        for row in range(own_core.shape[0]):
            least, nearest[row], distances[row] = INFINITY, 0, INFINITY
            for i in range(starts[row], starts[row + 1]):
                if rarely(values[i] <= least):
                    column = i - starts[row] if is_dense else columns[i]
                    reach = greater(greater(own_core[row], core[column]), values[i])
                    if values[i] == distances[row]:
                        wins_tie = core[column] < core[nearest[row]]
                    else:
                        wins_tie = values[i] < distances[row]
                    if reach < least or (reach == least and wins_tie):
                        least, nearest[row], distances[row] = reach, <uint32_t>column, values[i]


def list_edges(
    const double[::1] values, const index_t[::1] columns, const int64_t[::1] starts,
    const double[::1] core, double alpha,
    uint32_t[::1] first,  # OUT
    uint32_t[::1] second,  # OUT
    double[::1] lengths,  # OUT: mutual reachabilities
):
    """The edges below the diagonal of a CSR matrix. Returns their number."""
    cdef Py_ssize_t row, i, n_edges = 0
    with nogil:
        for row in range(core.shape[0]):
            for i in range(starts[row], starts[row + 1]):
                if columns[i] < row:
                    first[n_edges], second[n_edges] = <uint32_t>row, <uint32_t>columns[i]
                    lengths[n_edges] = greater(greater(core[row], core[columns[i]]), values[i] / alpha)
                    n_edges += 1
    return n_edges


@cython.final
cdef class Prim:
    """Prim's algorithm on mutual reachabilities. The tree starts with the last row.

    The first `n_outside` slots of each array are for the rows outside the tree: the row, its core distance, its
    shortest edge to the tree so far, and the other end of that. The row that joins is swapped to the slot after them.
    So in the end all slots but the last hold the tree's edges.
    """

    cdef uint32_t[::1] rows, sources
    cdef double[::1] core, lengths
    cdef double[:, ::1] points
    cdef double[::1] spare
    cdef double alpha
    cdef Py_ssize_t n_outside

    def __init__(
        self,
        uint32_t[::1] rows,  # IN OUT: 0, 1, 2, ...
        uint32_t[::1] sources,  # IN OUT: the last row
        double[::1] lengths,  # IN OUT: infinite
        double[::1] core,  # IN OUT
        double[:, ::1] points,  # IN OUT: kept in the order of `rows`. It may have no columns.
        double alpha,
    ):
        self.rows, self.sources, self.lengths, self.core, self.points = rows, sources, lengths, core, points
        self.spare = np.empty(points.shape[1] + 1)
        self.alpha, self.n_outside = alpha, rows.shape[0] - 1

    def add_by_matrix(self, const double[:, ::1] matrix, Py_ssize_t n_steps):
        """Add this many rows, given all distances."""
        cdef Py_ssize_t _step
        with nogil:
            for _step in range(n_steps):
                self.add_nearest(&matrix[self.rows[self.n_outside], 0], True)

    def add_by_distances(self, const double[:, ::1] distances):
        """Add one row, given the distances from the row that joined last to each slot outside."""
        with nogil:
            self.add_nearest(&distances[0, 0], False)

    cdef inline void add_nearest(self, const double* distances, bint are_by_row) noexcept nogil:
        cdef Py_ssize_t slot, nearest = 0, last = self.n_outside - 1, n_bytes = self.points.shape[1] * sizeof(double)
        cdef uint32_t* rows = &self.rows[0]
        cdef double* lengths = &self.lengths[0]
        cdef double* core = &self.core[0]
        cdef uint32_t newest = rows[last + 1]
        cdef double newest_core = core[last + 1], alpha = self.alpha, shortest = INFINITY, distance, length
        for slot in range(last + 1):
            distance = distances[rows[slot]] if are_by_row else distances[slot]
            if alpha != 1:
                distance /= alpha
            length = greater(greater(newest_core, core[slot]), distance)
            if length < lengths[slot] and not isnan(distance):
                lengths[slot], self.sources[slot] = length, newest
            if rarely(lengths[slot] < shortest):
                shortest, nearest = lengths[slot], slot
        rows[nearest], rows[last] = rows[last], rows[nearest]
        core[nearest], core[last] = core[last], core[nearest]
        lengths[nearest], lengths[last] = lengths[last], lengths[nearest]
        self.sources[nearest], self.sources[last] = self.sources[last], self.sources[nearest]
        if n_bytes and nearest != last:
            memcpy(&self.spare[0], &self.points[last, 0], n_bytes)
            memcpy(&self.points[last, 0], &self.points[nearest, 0], n_bytes)
            memcpy(&self.points[nearest, 0], &self.spare[0], n_bytes)
        self.n_outside = last
