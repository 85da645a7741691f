"""Sparse data on the grid: where points have few neighbours, measuring each pair once and keeping it is fastest."""

from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy

from gridclust._core.common.lanes cimport LANES, LANES_NAME, lanes_before, lowest_bit
from gridclust._core.grid.measuring cimport GridShape, Limits, measure_block, view_limits
from gridclust._core.grid.points cimport Block, Grid, block_at, view_grid
from gridclust._core.grid.ranges cimport Range, Ranges, find_outer, start_ranges

LANES_IN_USE = LANES_NAME.decode()  # "NEON", "SSE2" or "plain C"


cdef enum:
    ROOM = 256  # for candidates


cdef struct Task:
    Grid grid
    Limits limits
    Ranges ahead  # the point's own row of the stencil, and those with higher keys
    Py_ssize_t start, stop
    uint32_t* pairs
    Py_ssize_t n_pairs, most_pairs


cdef struct Measured:  # candidates of one block, from any of its ranges
    uint64_t near[ROOM + LANES]
    uint32_t places[ROOM + 2 * LANES]
    Py_ssize_t size


cdef inline bint write_pairs(Task* task, Block block, Measured* measured) noexcept nogil:
    """Turn what has been measured into pairs, and empty it. False if there is no room for them."""
    cdef Py_ssize_t first, k
    cdef uint64_t bits
    cdef int bit
    cdef uint32_t ends[2]
    cdef uint32_t* pair = task.pairs + 2 * task.n_pairs
    if task.n_pairs + measured.size * LANES > task.most_pairs:
        return False
    for k in range(LANES):
        measured.near[measured.size + k] = 0
    for first in range(0, measured.size, 8):  # most words are 0, so eight are merged: bit 8 * lane + k is for word k
        bits = 0
        for k in range(8):
            bits |= (measured.near[first + k] & block.lanes) >> (7 - k)
        while bits:
            bit = lowest_bit(bits)
            ends[0], ends[1] = <uint32_t>block.start + (bit >> 3), measured.places[first + (bit & 7)]
            memcpy(pair, ends, sizeof(ends))  # as two stores, GCC makes two loops of it
            pair += 2
            bits &= bits - 1
    task.n_pairs, measured.size = (pair - task.pairs) // 2, 0
    return True


cdef inline bint list_block(const GridShape* shape, Task* task, Block block) noexcept nogil:
    cdef Measured measured
    cdef Py_ssize_t row, j, k, stop
    cdef Range among
    measured.size = 0
    for row in range(task.ahead.n_rows):
        among = task.ahead.rows[row]
        if row == 0:
            among.start = <uint32_t>block.start + 1
        while among.start < among.stop:
            stop = min(<Py_ssize_t>among.stop, among.start + ROOM - measured.size)
            measure_block(
                shape, task.limits, block, &task.grid, among.start, stop, among.x_shift, measured.near + measured.size
            )
            j = 0
            while j < stop - among.start:  # writing too many is faster than a loop that depends on their number
                for k in range(2 * LANES):
                    measured.places[measured.size + j + k] = <uint32_t>(among.start + j + k)
                j += 2 * LANES
            if row == 0 and among.start == block.start + 1:  # a point of the block pairs with the lanes before it
                for j in range(LANES - 1):
                    measured.near[j] &= lanes_before(j + 1)
            measured.size += stop - among.start
            among.start = <uint32_t>stop
            if measured.size == ROOM and not write_pairs(task, block, &measured):
                return False
    return write_pairs(task, block, &measured)


cdef int run_task(const GridShape* shape, Task* task) except -1 nogil:
    cdef Py_ssize_t start = task.start
    cdef Block block
    while start < task.stop:
        block = block_at(&task.grid, start, task.stop)
        find_outer(&task.ahead, &task.grid, start, block.stop)
        if not list_block(shape, task, block):
            task.n_pairs = -1
            break
        start = block.stop
    return 0


include "dispatch.pxi"


def list_pairs(
    grid, layout,
    uint32_t[:, ::1] pairs,  # OUT
    Py_ssize_t start, Py_ssize_t stop,
):
    """List the neighbours (i, j) with start <= i < stop and i < j. Returns how many, or -1 if they are too many."""
    cdef Task task
    task.grid, task.limits, task.start, task.stop = view_grid(grid), view_limits(layout), start, stop
    task.pairs, task.n_pairs, task.most_pairs = &pairs[0, 0], 0, pairs.shape[0]
    start_ranges(&task.ahead, &task.grid, layout.stencil.ahead)
    run_for_shape(layout, &task)
    return task.n_pairs
