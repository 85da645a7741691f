"""Runs: stretches of sorted core points, each a neighbour of the one before.

A run is in one strip and in one cluster, so runs are the nodes of the union-find. The points of a cell are all
neighbours, so a run ends inside a cell only with its chunk, and a range of the stencil holds few runs however crowded.
"""

from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memset

from gridclust._core.common.base cimport NOISE
from gridclust._core.common.lanes cimport (
    LANES, Mask, first_lane, lanes_below, only_lane, read_flags, to_word, write_flags,
)
from gridclust._core.grid.measuring cimport GridShape, Limits, are_near_exactly, compare, load_eight, view_limits
from gridclust._core.grid.points cimport Block, Grid, block_at, view_grid
from gridclust._core.grid.ranges cimport seek


cdef struct Task:
    Grid grid
    Limits limits
    Py_ssize_t start, stop
    uint8_t* begins_run


cdef int run_task(const GridShape* shape, Task* task) except -1 nogil:
    cdef const Grid* grid = &task.grid
    cdef uint8_t* begins_run = task.begins_run
    cdef Py_ssize_t stop, i = task.start
    cdef Block block
    cdef uint64_t compared
    cdef Mask apart, doubtful
    cdef int lane
    begins_run[i] = True
    while i + 1 < task.stop:  # compare the points from i with those from i + 1
        if grid.keys[i + 4 * LANES - 1] == grid.keys[i]:  # a crowded cell
            stop = min(seek(grid, i, grid.keys[i] + 1), task.stop)
            memset(begins_run + i + 1, False, stop - i - 1)
            i = stop - 1
            if stop == task.stop:
                break
        block = block_at(grid, i + 1, task.stop)
        compared = to_word(compare(shape, task.limits, load_eight(grid, i), load_eight(grid, i + 1)))
        apart, doubtful = block.lanes & ~compared, block.lanes & lanes_below(compared, task.limits.shell_widths)
        while doubtful:
            lane = first_lane(doubtful)
            if are_near_exactly(shape, grid, i + lane, grid, i + lane + 1):
                apart &= ~only_lane(lane)
            doubtful &= doubtful - 1
        if block_at(grid, i, i + 2).stop == i + 1:  # so far apart that x may have wrapped
            apart |= only_lane(0)
        write_flags(begins_run + i + 1, apart, block.stop - block.start)
        i = block.stop - 1
    return 0


include "dispatch.pxi"


def find_runs(
    cores, layout,
    uint8_t[::1] begins_run,  # OUT
    Py_ssize_t start, Py_ssize_t stop,
):
    """Flag the first point of each run from start to stop."""
    cdef Task task = Task(view_grid(cores), view_limits(layout), start, stop, &begins_run[0])
    run_for_shape(layout, &task)


def list_runs(
    const uint8_t[::1] begins_run, const uint32_t[::1] rows,
    uint32_t[::1] run_of_point, uint32_t[::1] starts, uint32_t[::1] first_rows,  # OUT
    Py_ssize_t start, Py_ssize_t stop, Py_ssize_t first_run,
):
    """Number the runs from start to stop, and find the start and the lowest row of each."""
    cdef Py_ssize_t i, run = first_run - 1
    cdef uint32_t run_start = 0, lowest = NOISE
    cdef const uint8_t* flags
    cdef const uint32_t* all_rows = &rows[0]
    with nogil:
        while start < stop:
            flags = &begins_run[start]
            if start + 2 * LANES <= stop and read_flags(flags) | read_flags(flags + LANES) == 0:  # all in one run
                for i in range(2 * LANES):
                    lowest = min(lowest, all_rows[start + i])
                for i in range(2 * LANES):
                    run_of_point[start + i] = <uint32_t>run
                first_rows[run] = lowest
            else:
                for i in range(start, min(start + 2 * LANES, stop)):  # without a branch, which could not be predicted
                    run += begins_run[i]
                    run_start = <uint32_t>i if begins_run[i] else run_start
                    lowest = min(NOISE if begins_run[i] else lowest, all_rows[i])
                    run_of_point[i], starts[run], first_rows[run] = <uint32_t>run, run_start, lowest
            start += 2 * LANES
