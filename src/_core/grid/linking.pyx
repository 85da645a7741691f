"""Which runs of core points are in one cluster.

Each point looks only at the points before it, so every pair is seen once. A run that is known to be in the same set
needs no distances. Another thread may join sets at any time: a root that is out of date costs a needless test, and
never a link.
"""

from libc.stdint cimport int64_t, uint32_t

from gridclust._core.common.lanes cimport LANES, Mask, first_lane, lanes_other_than
from gridclust._core.grid.batch cimport Workspace, close_workspace, open_workspace, poll_after
from gridclust._core.grid.crowded_links cimport crowds_touch
from gridclust._core.grid.measuring cimport GridShape, Limits, view_limits
from gridclust._core.grid.points cimport Block, Grid, block_at, column_key, view_grid
from gridclust._core.grid.ranges cimport (
    Range, Ranges, count_points, end_of_group, find_outer, narrowed, seek, start_ranges,
)
from gridclust._core.grid.reaching cimport (
    SHORT_RANGE, Hit, Runs, first_run_of, has_short_runs, lanes_reaching, list_hits, view_runs,
)
from gridclust._core.stages.unionfind cimport find, join


cdef struct Task:
    Grid cores
    Limits limits
    Runs runs
    uint32_t* parent
    Py_ssize_t start, stop
    Py_ssize_t crowd  # see gridclust._routes.grid.tuning
    Ranges behind  # the point's own row of the stencil, and those with lower keys
    Workspace workspace


cdef inline void join_lanes(uint32_t* parent, uint32_t* roots, uint32_t root, Mask lanes) noexcept nogil:
    """Join the sets of these lanes to that of `root`, and keep the roots of all lanes up to date."""
    cdef uint32_t other, joined
    cdef int lane
    lanes &= lanes_other_than(roots, root)
    while lanes:
        other = roots[first_lane(lanes)]
        joined = join(parent, other, root)
        for lane in range(LANES):
            roots[lane] = joined if (roots[lane] == other) | (roots[lane] == root) else roots[lane]
        root = joined
        lanes &= lanes_other_than(roots, root)


cdef inline void link_block(const GridShape* shape, Task* task, Block block) noexcept nogil:
    """Link up to eight points of short runs."""
    cdef uint32_t roots[LANES]
    cdef Hit hits[SHORT_RANGE + 1]
    cdef Py_ssize_t row, k
    cdef Range rest, part
    cdef Block wanted = block
    cdef Mask found
    cdef uint32_t root
    for k in range(LANES):
        roots[k] = task.runs.of_point[block.start + k]
    for row in range(task.behind.n_rows):
        rest = task.behind.rows[row]
        if row == 0:  # the last run of the block has nothing after it to meet
            rest.stop = task.runs.starts[task.runs.of_point[block.stop - 1]]
        if rest.start >= rest.stop:
            continue
        if has_short_runs(&task.runs, rest):
            for k in range(list_hits(shape, task.limits, block, &task.cores, &task.runs, rest, hits)):
                join_lanes(task.parent, roots, find(task.parent, hits[k].run), hits[k].lanes)
            continue
        while rest.start < rest.stop:
            part = first_run_of(&task.runs, rest)
            root, rest.start = find(task.parent, task.runs.of_point[part.start]), part.stop
            wanted.lanes = block.lanes & lanes_other_than(roots, root)
            if wanted.lanes:
                found = lanes_reaching(shape, task.limits, wanted, &task.behind, part, False)
                join_lanes(task.parent, roots, root, found)


cdef inline bint block_touches(const GridShape* shape, const Task* task, Block block, Range among) noexcept nogil:
    among = narrowed(
        &task.behind, among, column_key(&task.cores, block.start), column_key(&task.cores, block.stop - 1)
    )
    return lanes_reaching(shape, task.limits, block, &task.behind, among, True) != 0


cdef int runs_touch(
    const GridShape* shape, Task* task, Py_ssize_t start, Py_ssize_t stop, Range other, bint is_thorough
) except -1 nogil:
    """Whether the points from start to stop, which are in one run, have a neighbour in part of another."""
    cdef const Grid* cores = &task.cores
    cdef Py_ssize_t group_stop
    cdef Block block
    cdef Range among
    # Leave out our points that cannot reach it.
    cdef const int64_t* edges = task.behind.edges + 2 * other.row
    cdef int64_t next_column = column_key(cores, other.stop - 1) + (1 << cores.place_of_x)
    start = min(seek(cores, start, column_key(cores, other.start) + 1 - edges[1]), stop)
    stop = min(seek(cores, start, next_column - edges[0]), stop)
    if start == stop:
        return False
    # Runs that lie side by side nearly always touch in the middle.
    if not is_thorough:
        return block_touches(shape, task, block_at(cores, max(start, (start + stop - LANES) // 2), stop), other)
    while start < stop:
        group_stop = end_of_group(cores, start, stop)
        among = narrowed(&task.behind, other, column_key(cores, start), column_key(cores, group_stop - 1))
        other.start = among.start
        poll_after(&task.workspace, among.stop - among.start)
        if min(group_stop - start, <Py_ssize_t>(among.stop - among.start)) > task.crowd:
            return crowds_touch(shape, cores, start, stop, other, &task.workspace)
        while start < group_stop:
            block = block_at(cores, start, group_stop)
            if lanes_reaching(shape, task.limits, block, &task.behind, among, True):
                return True
            start = block.stop
    return False


cdef inline int link_long_run(
    const GridShape* shape, Task* task, Py_ssize_t start, Py_ssize_t stop, bint is_thorough
) except -1 nogil:
    """Returns whether some run within reach is left in another set."""
    cdef Py_ssize_t row
    cdef Range rest, part
    cdef uint32_t other, root = find(task.parent, task.runs.of_point[start])
    cdef bint is_any_left = False
    for row in range(task.behind.n_rows):
        rest = task.behind.rows[row]
        if row == 0:
            rest.stop = task.runs.starts[task.runs.of_point[start]]
        while rest.start < rest.stop:
            part = first_run_of(&task.runs, rest)
            other, rest.start = find(task.parent, task.runs.of_point[part.start]), part.stop
            if other == root:
                continue
            if runs_touch(shape, task, start, stop, part, is_thorough):
                root = join(task.parent, root, other)
            else:
                is_any_left = True
    return is_any_left


cdef int run_task(const GridShape* shape, Task* task) except -1 nogil:
    cdef Py_ssize_t stop, start = task.start
    cdef Block block
    while start < task.stop:
        stop = task.runs.starts[task.runs.of_point[start] + 1]
        if stop - start >= LANES:
            find_outer(&task.behind, &task.cores, start, stop)
            if link_long_run(shape, task, start, stop, False):  # easy links first, which spare many a hard proof
                link_long_run(shape, task, start, stop, True)
        else:
            block = block_at(&task.cores, start, task.stop)
            stop = block.stop
            find_outer(&task.behind, &task.cores, start, stop)
            poll_after(&task.workspace, count_points(&task.behind))
            link_block(shape, task, block)
        start = stop
    return 0


include "dispatch.pxi"


def link_runs(
    cores, layout, runs,
    uint32_t[::1] parent,  # IN, OUT
    Py_ssize_t crowd, poll, Py_ssize_t start, Py_ssize_t stop,
):
    """Join the runs of the core points from start to stop to the runs before them."""
    cdef Task task
    task.cores, task.limits = view_grid(cores), view_limits(layout)
    task.runs, task.parent, task.crowd, task.start, task.stop = view_runs(runs), &parent[0], crowd, start, stop
    behind = layout.stencil.behind
    start_ranges(&task.behind, &task.cores, behind)
    task.workspace = open_workspace(poll)
    try:
        run_for_shape(layout, &task)
    finally:
        close_workspace(&task.workspace)
