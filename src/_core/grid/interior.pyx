"""New points inside a crowded cluster, which need no sort and no distance.

A cell of core points is *interior* if nothing within its reach has a lower cluster number. Any point in that cell is
near its core points, and so takes their number.
"""

import numpy as np

from libc.stdint cimport int64_t, uint32_t

from gridclust._core.common.base cimport BORDER
from gridclust._core.common.hashtable cimport HashTable
from gridclust._core.common.vector cimport NONE
from gridclust._core.grid.frame cimport Frame, locate, view_frame
from gridclust._core.grid.points cimport Grid, view_grid
from gridclust._core.grid.ranges cimport Ranges, find_outer, seek, start_ranges
from gridclust._core.grid.reaching cimport Runs, lowest_number, view_runs


cdef enum:
    STEP = 128  # rows, whose places in the table are fetched together


def list_interior_cells(cores, layout, runs, const uint32_t[::1] numbers, Py_ssize_t start, Py_ssize_t stop):
    """The key and the number of each interior cell from start to stop, less those of a single core point."""
    cdef Grid grid = view_grid(cores)
    cdef Runs view = view_runs(runs)
    cdef Ranges outer
    cdef Py_ssize_t end, n_cells = 0
    cdef uint32_t number
    found = np.empty(((stop - start) // 2 + 1, 2), np.int64)
    cdef int64_t[:, ::1] cells = found
    start_ranges(&outer, &grid, layout.stencil.outer)
    with nogil:
        while start < stop:
            end, number = seek(&grid, start, grid.keys[start] + 1), numbers[view.of_point[start]]
            if end > start + 1:
                find_outer(&outer, &grid, start, start + 1)
                if lowest_number(&view, &numbers[0], &outer) == number:
                    cells[n_cells, 0], cells[n_cells, 1] = grid.keys[start], number
                    n_cells += 1
            start = end
    return found[:n_cells].copy()


def make_table(const int64_t[:, ::1] cells):
    cdef HashTable table = HashTable(2 * cells.shape[0])  # with room to spare, most searches end at once
    cdef Py_ssize_t i
    for i in range(cells.shape[0]):
        table.put(cells[i, 0], cells[i, 1])
    return table


def mark_interior(
    HashTable table, const double[:, ::1] places, frame,
    uint32_t[::1] marks,  # OUT
    Py_ssize_t start, Py_ssize_t stop,
):
    """Mark the rows that lie in an interior cell, and the others as noise. Returns those others."""
    cdef Frame view = view_frame(frame)
    cdef int64_t keys[STEP]
    cdef int64_t number
    cdef Py_ssize_t i, n, n_others = 0
    found = np.empty(stop - start + 1, np.uint32)
    cdef uint32_t[::1] others = found
    with nogil:
        while start < stop:
            n = min(<Py_ssize_t>STEP, stop - start)
            for i in range(n):
                if view.n_axes == 2:  # a constant, so that each loop is compiled for its case
                    keys[i] = locate(&view, &places[start + i, 0], 2, False).key
                else:
                    keys[i] = locate(&view, &places[start + i, 0], 3, False).key
                table.expect(keys[i])
            for i in range(n):
                number = table.find(keys[i]).value
                marks[start + i], others[n_others] = <uint32_t>number | BORDER, <uint32_t>(start + i)
                n_others += number == NONE  # which is -1, and so gives the mark NOISE
            start += n
    return found[:n_others]
