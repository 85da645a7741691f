"""Border points, and new points: each takes the lowest cluster number among the core points near it.

Invariant: `best` is the lowest number found so far, so only runs with a lower one need distances.
"""

from libc.stdint cimport int64_t, uint32_t

from gridclust._core.common.base cimport BORDER, NOISE, prefetch
from gridclust._core.common.lanes cimport LANES, Mask, lanes_above
from gridclust._core.grid.batch cimport Workspace, close_workspace, open_workspace, poll_after
from gridclust._core.grid.crowded_borders cimport attach_crowd
from gridclust._core.grid.measuring cimport GridShape, Limits, view_limits
from gridclust._core.grid.points cimport Block, Grid, block_at, view_grid
from gridclust._core.grid.ranges cimport Range, Ranges, count_points, end_of_group, find_inner, find_outer, start_ranges
from gridclust._core.grid.reaching cimport (
    SHORT_RANGE, Hit, Runs, first_run_of, has_short_runs, lanes_reaching, list_hits, lowest_number, view_runs,
)


cdef struct Task:
    Grid queries, cores
    Limits limits
    Runs runs
    const uint32_t* numbers  # of each run
    uint32_t* marks  # by row
    Py_ssize_t start, stop
    Py_ssize_t crowd  # see gridclust._routes.grid.tuning
    Ranges inner, outer
    Workspace workspace


cdef inline void offer(uint32_t* best, uint32_t number, Mask lanes) noexcept nogil:
    """Lower the best of these lanes to the number. The other lanes are offered all ones, which takes no branch."""
    cdef int lane
    for lane in range(LANES):
        best[lane] = min(best[lane], number | (<uint32_t>(lanes >> 8 * lane + 7 & 1) - 1))


cdef inline void offer_own_cells(
    const Task* task, Block block,
    uint32_t* best,  # IN, OUT
) noexcept nogil:
    """A core point in a query's own cell is near it. In crowded data, finding one spares most distances."""
    cdef const int64_t* keys = task.queries.keys + block.start
    cdef uint32_t places[LANES]
    cdef uint32_t half, n = task.outer.rows[0].stop - task.outer.rows[0].start
    cdef int lane
    for lane in range(LANES):
        places[lane] = task.outer.rows[0].start
    while n > 1:  # eight bisections side by side
        half = n // 2
        for lane in range(LANES):
            places[lane] += half * (task.cores.keys[places[lane] + half - 1] < keys[lane])
        n -= half
    for lane in range(LANES):
        if task.cores.keys[places[lane]] == keys[lane]:
            best[lane] = min(best[lane], task.numbers[task.runs.of_point[places[lane]]])


cdef inline void attach_block(const GridShape* shape, const Task* task, Block block, uint32_t for_all) noexcept nogil:
    cdef uint32_t best[LANES]
    cdef Hit hits[SHORT_RANGE + 1]
    cdef Py_ssize_t row, k
    cdef Range rest, part
    cdef Block wanted = block
    cdef uint32_t number
    for k in range(LANES):
        best[k] = for_all
    if task.outer.rows[0].stop - task.outer.rows[0].start > SHORT_RANGE // 2:
        offer_own_cells(task, block, best)
    for row in range(task.outer.n_rows):
        rest = task.outer.rows[row]
        if rest.start == rest.stop:
            continue
        if has_short_runs(&task.runs, rest):
            for k in range(list_hits(shape, task.limits, block, &task.cores, &task.runs, rest, hits)):
                offer(best, task.numbers[hits[k].run], hits[k].lanes)
            continue
        while rest.start < rest.stop:
            part = first_run_of(&task.runs, rest)
            number, rest.start = task.numbers[task.runs.of_point[part.start]], part.stop
            wanted.lanes = block.lanes & lanes_above(best, number)
            if wanted.lanes:
                offer(best, number, lanes_reaching(shape, task.limits, wanted, &task.outer, part, False))
    for k in range(block.stop - block.start):
        task.marks[task.queries.rows[block.start + k]] = best[k] | BORDER


cdef inline int attach_group(const GridShape* shape, Task* task, Py_ssize_t start, Py_ssize_t stop) except -1 nogil:
    cdef uint32_t for_all = NOISE & ~BORDER
    cdef Py_ssize_t i
    cdef Block block
    for i in range(start, min(stop, start + LANES)):
        prefetch(task.marks + task.queries.rows[i])
    find_outer(&task.outer, &task.queries, start, stop)
    if find_inner(&task.inner, &task.queries, start, stop):
        for_all = lowest_number(&task.runs, task.numbers, &task.inner)
        if for_all == lowest_number(&task.runs, task.numbers, &task.outer):
            for i in range(start, stop):
                prefetch(task.marks + task.queries.rows[i + 3 * LANES])
                task.marks[task.queries.rows[i]] = for_all | BORDER
            return 0
    if stop - start > task.crowd:
        return attach_crowd(
            shape, &task.queries, start, stop, for_all, &task.outer, &task.runs, task.numbers, &task.workspace,
            task.marks,
        )
    poll_after(&task.workspace, count_points(&task.outer))
    while start < stop:
        block = block_at(&task.queries, start, stop)
        attach_block(shape, task, block, for_all)
        start = block.stop
    return 0


cdef int run_task(const GridShape* shape, Task* task) except -1 nogil:
    cdef Py_ssize_t stop, start = task.start
    while start < task.stop:
        stop = end_of_group(&task.queries, start, task.stop)
        attach_group(shape, task, start, stop)
        start = stop
    return 0


include "dispatch.pxi"


def attach_borders(
    queries, cores, layout, runs, const uint32_t[::1] numbers,
    uint32_t[::1] marks,  # OUT: by the queries' rows
    Py_ssize_t crowd, poll, Py_ssize_t start, Py_ssize_t stop,
):
    """Mark the queries from start to stop as border or noise."""
    cdef Task task
    task.queries, task.cores, task.runs = view_grid(queries), view_grid(cores), view_runs(runs)
    task.limits, task.numbers, task.marks = view_limits(layout), &numbers[0], &marks[0]
    task.crowd, task.start, task.stop = crowd, start, stop
    start_ranges(&task.inner, &task.cores, layout.stencil.inner)
    start_ranges(&task.outer, &task.cores, layout.stencil.outer)
    task.workspace = open_workspace(poll)
    try:
        run_for_shape(layout, &task)
    finally:
        close_workspace(&task.workspace)


def mark_cores(
    const uint32_t[::1] rows, const uint32_t[::1] run_of_point, const uint32_t[::1] numbers,
    uint32_t[::1] marks,  # OUT: by row
    Py_ssize_t start, Py_ssize_t stop,
):
    cdef Py_ssize_t i
    with nogil:
        for i in range(start, stop):
            prefetch(&marks[rows[min(i + 24, stop - 1)]])
            marks[rows[i]] = numbers[run_of_point[i]]
