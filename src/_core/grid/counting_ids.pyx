"""Which points have neighbours with enough different ids.

A table by id says which lanes of the block at hand have met that id, so each counts once for a lane. Ids in the inner
ranges are near every point of a group, and are *known*: entered for all lanes, they count for none again.

A vehicle that is parked puts one id on a great many candidates. So long ranges are first thinned, once for the group:

    candidates   a a a b c c c c c c c c c c c d        a is known, and c is cut short
    thinned            b c c c                 d

The thinned candidates give each point a lower bound, and the ids that were cut short can add one each. Only points that
this leaves undecided measure all candidates. If that grows quadratic, they stay open, for the k-d tree to decide.
"""

from libc.stdint cimport int16_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memset

from gridclust._core.common.lanes cimport LANES, Mask, first_lane, only_lane, pack_lanes, unpack_lanes, write_flags
from gridclust._core.grid.batch cimport Workspace, open_workspace, poll_after
from gridclust._core.grid.measuring cimport GridShape, Limits, measure_block, view_limits
from gridclust._core.grid.points cimport PADDING, Block, Grid, block_at, view_grid
from gridclust._core.grid.ranges cimport Range, Ranges, count_points, end_of_group, find_inner, find_outer, start_ranges
from gridclust._core.stages.density cimport CORE, NOT_CORE, OPEN


cdef enum:
    STEP = 32  # candidates between looks at the counts
    KNOWN = 0xFF  # all lanes
    ROOM = 4096  # for thinned candidates

LEAST_JOURNAL = ROOM + (LANES + 1) * STEP  # and (LANES + 1) for each id that a core point needs


cdef struct Entry:  # of an id; all zero between groups
    uint8_t lanes  # a bit each
    uint8_t n_kept  # among the thinned candidates


cdef struct Thinned:
    uint32_t x[ROOM]  # as in the group's own strip
    int16_t y[ROOM]
    int16_t z[ROOM]
    uint32_t rows[ROOM + PADDING]
    uint32_t ids[ROOM]
    Py_ssize_t size
    int64_t n_ids, n_cut_short


cdef struct Task:
    Grid grid
    Limits limits
    const uint32_t* ids  # by place
    int64_t need
    uint8_t* states
    uint8_t* is_in_reach  # of a point that stays open
    Entry* entries
    uint32_t* journal  # the ids whose entries have been written
    Py_ssize_t n_written
    Py_ssize_t start, stop
    Py_ssize_t long_ranges, most_of_an_id, most_passes  # see gridclust._routes.grid.tuning
    Ranges inner, outer
    Thinned thinned
    Workspace workspace


cdef inline bint are_all(const uint32_t* ids, uint32_t value) noexcept nogil:
    """Whether the next STEP ids are this one."""
    cdef uint32_t differences = 0
    cdef Py_ssize_t k
    for k in range(STEP):
        differences |= ids[k] ^ value
    return differences == 0


cdef inline void enter_inner_ids(Task* task) noexcept nogil:
    """Make them known, or at least as many as a core point needs."""
    cdef Py_ssize_t row, j, start, stop, n_written = 0
    cdef const uint32_t* ids = task.ids
    cdef Entry* entries = task.entries
    cdef uint32_t* journal = task.journal
    for row in range(task.inner.n_rows):
        start = task.inner.rows[row].start
        while start < task.inner.rows[row].stop and n_written < task.need:
            stop = min(start + STEP, <Py_ssize_t>task.inner.rows[row].stop)
            if not (stop == start + STEP and entries[ids[start]].lanes and are_all(ids + start, ids[start])):
                for j in range(start, stop):
                    journal[n_written] = ids[j]
                    n_written += entries[ids[j]].lanes == 0
                    entries[ids[j]].lanes = KNOWN
            start = stop
    task.n_written = n_written


cdef inline void thin_candidates(Task* task) noexcept nogil:
    """Keep the first few candidates of each id that is not known. If room runs out, any ids may have been missed."""
    cdef Thinned* thinned = &task.thinned
    cdef const Grid* grid = &task.grid
    cdef Py_ssize_t row, j, start, stop, size = 0, n_known = task.n_written
    cdef Range among
    cdef Entry* entry
    thinned.n_cut_short = 0
    for row in range(task.outer.n_rows):
        among = task.outer.rows[row]
        start = among.start
        while start < among.stop:
            stop, entry = min(start + STEP, <Py_ssize_t>among.stop), task.entries + task.ids[start]
            if size + STEP > ROOM:
                thinned.size, thinned.n_ids, thinned.n_cut_short = size, task.need, task.need
                return
            if stop == start + STEP and (entry.lanes or entry.n_kept == task.most_of_an_id):
                if are_all(task.ids + start, task.ids[start]):
                    start = stop
            for j in range(start, stop):
                entry = task.entries + task.ids[j]
                if entry.lanes or entry.n_kept == task.most_of_an_id:
                    continue
                task.journal[task.n_written] = thinned.ids[size] = task.ids[j]
                task.n_written += entry.n_kept == 0
                entry.n_kept += 1
                thinned.n_cut_short += entry.n_kept == task.most_of_an_id
                thinned.x[size], thinned.rows[size] = grid.x[j] - among.x_shift, grid.rows[j]
                thinned.y[size], thinned.z[size] = grid.y[j], grid.z[j]
                size += 1
            start = stop
    thinned.size, thinned.n_ids = size, task.n_written - n_known


cdef inline Mask count_range(
    const GridShape* shape, Task* task, Block block, const Grid* grid, const uint32_t* ids, Range among,
    int64_t* deficits,  # IN, OUT: by lane
) noexcept nogil:
    """Count the ids of a range that are new to the block's lanes. Returns the lanes that still lack some."""
    cdef uint64_t near[STEP]
    cdef uint64_t counts, any_near  # a byte a lane
    cdef Py_ssize_t j, n, n_written = task.n_written
    cdef Entry* entries = task.entries
    cdef uint32_t* journal = task.journal
    cdef uint32_t id_
    cdef uint8_t met, lanes
    cdef int lane
    while among.start < among.stop and block.lanes:
        n = min(<Py_ssize_t>STEP, among.stop - among.start)
        measure_block(shape, task.limits, block, grid, among.start, among.start + n, among.x_shift, near)
        any_near = counts = 0
        for j in range(n):
            any_near |= near[j]
        if any_near & block.lanes:
            for j in range(n):
                id_, lanes = ids[among.start + j], pack_lanes(near[j] & block.lanes)
                met = entries[id_].lanes
                entries[id_].lanes = met | lanes
                counts += unpack_lanes(lanes & ~met) >> 7
                journal[n_written] = id_
                n_written += (met == 0) & (lanes != 0)
            for lane in range(LANES):
                deficits[lane] -= counts >> 8 * lane & 0xFF
                block.lanes &= ~(only_lane(lane) * (deficits[lane] <= 0))
        among.start += <uint32_t>n
    task.n_written = n_written
    return block.lanes


cdef inline Mask lanes_within(Mask lanes, const int64_t* deficits, int64_t most) noexcept nogil:
    cdef int lane
    for lane in range(LANES):
        lanes &= ~(only_lane(lane) * (deficits[lane] > most))
    return lanes


cdef inline bint count_block(
    const GridShape* shape, Task* task, Block block, int64_t n_known, bint is_thinned, bint may_measure_all
) noexcept nogil:
    """Write the states of a block. Returns whether its thinned candidates were not enough."""
    cdef int64_t deficits[LANES]
    cdef Py_ssize_t k, n_written = task.n_written
    cdef Grid kept = task.grid
    cdef Thinned* thinned = &task.thinned
    cdef Block rest = block
    cdef Mask not_core = 0
    for k in range(LANES):
        deficits[k] = task.need - n_known
    if is_thinned:
        kept.x, kept.y, kept.z, kept.rows = thinned.x, thinned.y, thinned.z, thinned.rows
        not_core = count_range(shape, task, block, &kept, thinned.ids, Range(0, <uint32_t>thinned.size, 0, 0), deficits)
        rest.lanes = lanes_within(not_core, deficits, thinned.n_cut_short) if thinned.n_cut_short else 0
        not_core ^= rest.lanes
    cdef bint needs_all = rest.lanes != 0
    if needs_all and may_measure_all:
        for k in range(task.outer.n_rows):
            rest.lanes = count_range(shape, task, rest, &task.grid, task.ids, task.outer.rows[k], deficits)
        not_core, rest.lanes = not_core | rest.lanes, 0
    write_flags(task.states + block.start, ~not_core, block.stop - block.start)
    while rest.lanes:
        task.states[block.start + first_lane(rest.lanes)] = OPEN
        rest.lanes &= rest.lanes - 1
    for k in range(n_written, task.n_written):
        task.entries[task.journal[k]].lanes = 0
    task.n_written = n_written
    return needs_all


cdef inline int count_group(const GridShape* shape, Task* task, Py_ssize_t start, Py_ssize_t stop) except -1 nogil:
    """Returns the state of all the points if they have one, and else writes their states and returns OPEN."""
    cdef Py_ssize_t row, n_passes = 0
    cdef Block block
    cdef Range outer
    if find_inner(&task.inner, &task.grid, start, stop):
        enter_inner_ids(task)
    cdef int64_t n_known = task.n_written
    if n_known >= task.need:
        return CORE
    find_outer(&task.outer, &task.grid, start, stop)
    cdef Py_ssize_t n_candidates = count_points(&task.outer)
    if n_candidates < task.need:
        return NOT_CORE
    cdef bint is_thinned = n_candidates * ((stop - start + LANES - 1) // LANES) > task.long_ranges
    if is_thinned:
        thin_candidates(task)
        if n_known + task.thinned.n_ids < task.need:
            return NOT_CORE
    # A pass over all candidates may be made a few times, or for every block if that costs no more than the tree would.
    cdef bint is_cheap = not is_thinned or n_candidates <= task.most_passes * (ROOM // 16 + task.need)
    while start < stop:
        block = block_at(&task.grid, start, stop)
        poll_after(&task.workspace, min(n_candidates, <Py_ssize_t>ROOM))
        n_passes += count_block(shape, task, block, n_known, is_thinned, is_cheap or n_passes < task.most_passes)
        start = block.stop
    if n_passes > task.most_passes and not is_cheap:
        for row in range(task.outer.n_rows):
            outer = task.outer.rows[row]
            memset(task.is_in_reach + outer.start, True, outer.stop - outer.start)
    return OPEN


cdef int run_task(const GridShape* shape, Task* task) except -1 nogil:
    cdef Py_ssize_t k, stop, start = task.start
    cdef int state
    while start < task.stop:
        stop = end_of_group(&task.grid, start, task.stop)
        state = count_group(shape, task, start, stop)
        if state != OPEN:
            memset(task.states + start, state, stop - start)
        for k in range(task.n_written):
            task.entries[task.journal[k]] = Entry(0, 0)
        task.n_written, start = 0, stop
    return 0


include "dispatch.pxi"


def find_cores(
    grid, layout,
    tally,                     # OUT: its states
    uint8_t[::1] is_in_reach,  # OUT: set for all candidates of the points that stay open
    thresholds, poll,
    uint8_t[:, ::1] entries,   # scratch, by id: all zero before and after
    uint32_t[::1] journal,     # scratch
    Py_ssize_t start, Py_ssize_t stop,
):
    """Decide the points from start to stop, or leave them open."""
    cdef Task task
    cdef const uint32_t[::1] ids = tally.ids
    cdef uint8_t[::1] states = tally.states
    task.grid, task.limits, task.start, task.stop = view_grid(grid), view_limits(layout), start, stop
    task.ids, task.need, task.states, task.is_in_reach = &ids[0], tally.need, &states[0], &is_in_reach[0]
    task.entries, task.journal, task.n_written = <Entry*>&entries[0, 0], &journal[0], 0
    task.long_ranges, task.most_of_an_id, task.most_passes = thresholds
    start_ranges(&task.inner, &task.grid, layout.stencil.inner)
    start_ranges(&task.outer, &task.grid, layout.stencil.outer)
    memset(task.thinned.rows, 0, sizeof(task.thinned.rows))  # rows beyond the last are fetched ahead
    task.workspace = open_workspace(poll)
    run_for_shape(layout, &task)
