"""Which points are core.

Each group of points takes the cheapest test that decides it: the weight of its inner ranges, the points next to it in
the order, the weight of all its candidates, and only then their distances. Invariant: a point's deficit is what it
lacks after the candidates measured so far, and `rest` bounds the weight of the others.
"""

from libc.stdint cimport int16_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memset

from gridclust._core.common.lanes cimport (
    ALL_LANES, LANES, Lanes, Mask, count_below, count_lanes, first_lane, load_repeated_low, low_halves, negative_lanes,
    only_lane, repeat, wide_difference, wrapping_difference, write_flags,
)
from gridclust._core.grid.batch cimport Workspace, close_workspace, open_workspace, poll_after
from gridclust._core.grid.crowded_counts cimport count_crowd
from gridclust._core.grid.measuring cimport (
    Eight, GridShape, Limits, load_eight, measure_block, measure_point, reduce_differences, repeat_point, shifted,
    view_limits,
)
from gridclust._core.grid.points cimport Block, Grid, block_at, column_key, view_grid
from gridclust._core.grid.ranges cimport (
    MAX_ROWS, Range, Ranges, end_of_group, find_inner, find_outer, narrowed, start_ranges,
)
from gridclust._core.stages.density cimport (
    CORE, OPEN, Tally, WeightBounds, deficit_of, is_open, verdict, view_sums, view_tally,
)


cdef enum:
    STEP = 64  # measurements between verdicts
    MOST_IN_LANES = 32767
    SPARSE_RANGE = 3 * LANES  # after shorter ranges, a look at the counts costs more than it saves


cdef struct Task:
    Grid grid
    Limits limits
    Tally tally
    const int64_t* gains   # with weights: the sum of the positive ones before each point
    const int64_t* losses  # and of the negative ones, or NULL
    uint8_t* is_alone
    Py_ssize_t start, stop
    int place_of_strip  # in a key
    Py_ssize_t n_beside, long_range, crowd  # see gridclust._routes.grid.tuning
    Ranges inner, outer
    Range candidates[2 * MAX_ROWS]  # the outer ranges, less the inner
    Py_ssize_t n_ranges, longest
    Workspace workspace


cdef struct Counts:  # of one block, less what it needs: a lane has enough if it is not negative
    Lanes near, near_or_doubtful


cdef inline WeightBounds weigh(const Task* task, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    if task.gains == NULL:
        return WeightBounds(0, stop - start)
    cdef int64_t losses = task.losses[stop] - task.losses[start] if task.losses else 0
    return WeightBounds(losses, task.gains[stop] - task.gains[start])


cdef inline Counts add_counts(
    const GridShape* shape, const Task* task, Py_ssize_t start, Range among, bint is_close, Counts counts
) noexcept nogil:
    """Count a range for the block from `start`. `is_close` says that all differences of x fit 16 bits."""
    cdef const Grid* grid = &task.grid
    cdef Eight other, points = shifted(load_eight(grid, start), among.x_shift)
    cdef Lanes dx, distances, near_below = repeat(task.limits.near_below), far_from = repeat(task.limits.far_from)
    cdef Lanes low_x = low_halves(points.x)
    cdef Py_ssize_t j
    for j in range(among.start, among.stop):
        other = repeat_point(grid, j)
        if is_close:
            dx = wrapping_difference(low_x, load_repeated_low(grid.x + j))
        else:
            dx = wide_difference(points.x, other.x)
        distances = reduce_differences(shape, dx, points, other)
        counts.near = count_below(counts.near, distances, near_below)
        counts.near_or_doubtful = count_below(counts.near_or_doubtful, distances, far_from)
    return counts


cdef inline bint has_enough_beside(const GridShape* shape, const Task* task, Py_ssize_t start) noexcept nogil:
    """Whether eight points are all core by those just before and after them. In dense data this spares the stencil."""
    # The window is narrower than the stencil, so it lies in one strip and is close.
    cdef Py_ssize_t first = start - task.n_beside, last = start + LANES + task.n_beside
    if first < 0 or last > task.grid.size or task.grid.keys[last - 1] - task.grid.keys[first] >= task.outer.edges[1]:
        return False
    cdef Lanes lacking = repeat(<int16_t>-task.tally.need)
    cdef Range beside = Range(<uint32_t>first, <uint32_t>last, 0, 0)
    return negative_lanes(add_counts(shape, task, start, beside, True, Counts(lacking, lacking)).near) == 0


cdef inline bint count_in_lanes(
    const GridShape* shape, const Task* task, Block block, int64_t deficit, bint is_close
) noexcept nogil:
    """The usual case: no weights, and counts that fit the lanes. False if a doubtful pair would decide a point."""
    cdef Counts counts = Counts(repeat(<int16_t>-deficit), repeat(<int16_t>-deficit))
    cdef Py_ssize_t k, n_measured = 0
    cdef Range rest, part
    cdef bint all_have_enough = False
    for k in range(task.n_ranges):
        part = rest = task.candidates[k]
        while rest.start < rest.stop and not all_have_enough:
            part.start, part.stop = rest.start, min(rest.stop, rest.start + STEP)
            if is_close:  # a constant, so that each loop is compiled for its case
                counts = add_counts(shape, task, block.start, part, True, counts)
            else:
                counts = add_counts(shape, task, block.start, part, False, counts)
            rest.start, n_measured = part.stop, n_measured + part.stop - part.start
            if n_measured > SPARSE_RANGE * (k + 1):
                all_have_enough = negative_lanes(counts.near) & block.lanes == 0
    cdef Mask lacking = negative_lanes(counts.near)
    if (lacking ^ negative_lanes(counts.near_or_doubtful)) & block.lanes:
        return False
    write_flags(task.tally.states + block.start, ~lacking, block.stop - block.start)
    cdef Lanes beyond_one = wrapping_difference(counts.near_or_doubtful, repeat(<int16_t>(2 - deficit)))
    if deficit == task.tally.need:  # with no inner weight, a point that has counted 1 has counted only itself
        write_flags(task.is_alone + block.start, lacking & negative_lanes(beyond_one), block.stop - block.start)
    return True


cdef inline void weigh_for_block(
    const GridShape* shape, const Task* task, Block block, Py_ssize_t start, Py_ssize_t stop, uint32_t x_shift,
    int64_t* deficits,  # IN, OUT
) noexcept nogil:
    cdef uint64_t near[STEP]
    cdef uint64_t counts = 0  # a byte a lane
    cdef int64_t sums[LANES]
    cdef Py_ssize_t j
    cdef int lane
    measure_block(shape, task.limits, block, &task.grid, start, stop, x_shift, near)
    if task.gains == NULL:
        for j in range(stop - start):
            counts += (near[j] & ALL_LANES) >> 7
        for lane in range(LANES):
            deficits[lane] -= counts >> 8 * lane & 0xFF
        return
    memset(sums, 0, sizeof(sums))
    for j in range(stop - start):
        for lane in range(LANES):
            sums[lane] += task.tally.weights[start + j] & <int64_t>(near[j] << 56 - 8 * lane) >> 63  # if it is near
    for lane in range(LANES):
        deficits[lane] -= sums[lane]


cdef int64_t weigh_for_point(
    const GridShape* shape, const Task* task, Py_ssize_t i, Range among, int64_t deficit
) noexcept nogil:
    """The weight of a point's neighbours in a range, or of as many as make it core."""
    cdef const Grid* grid = &task.grid
    cdef uint64_t near[STEP]
    cdef Py_ssize_t k, stop, step = 4 * LANES
    cdef int64_t total = 0
    cdef Mask found
    among = narrowed(&task.outer, among, column_key(grid, i), column_key(grid, i))
    while among.start < among.stop and (total < deficit + task.tally.slack or task.losses):
        stop, step = min(among.stop, among.start + step), min(2 * step, STEP * LANES)
        for k in range(measure_point(shape, task.limits, grid, i, grid, among.start, stop, among.x_shift, near)):
            found = near[k] & ALL_LANES
            if task.gains == NULL:
                total += count_lanes(found)
                continue
            while found:
                total += task.tally.weights[among.start + LANES * k + first_lane(found)]
                found &= found - 1
        among.start = <uint32_t>stop
    return total


cdef inline Mask judge(const Task* task, Block block, const int64_t* deficits, WeightBounds rest) noexcept nogil:
    """Write the states of the block's lanes, and return those that stay open."""
    cdef Mask still_open = 0
    cdef int lane
    cdef uint8_t state
    while block.lanes:
        lane = first_lane(block.lanes)
        task.tally.states[block.start + lane] = state = verdict(&task.tally, deficits[lane], rest.least, rest.most)
        still_open |= only_lane(lane) * (state == OPEN)
        block.lanes &= block.lanes - 1
    return still_open


cdef void weigh_exactly(
    const GridShape* shape, const Task* task, Block block, int64_t inner_weight, WeightBounds rest
) noexcept nogil:
    """Decide the open points of a block in any case: with weights, doubtful pairs or long ranges."""
    cdef int64_t deficits[LANES]
    cdef Py_ssize_t k, stop, n_measured = 0
    cdef int lane
    cdef Range among
    cdef WeightBounds weight
    cdef Mask lanes
    memset(deficits, 0, sizeof(deficits))
    for lane in range(block.stop - block.start):
        if is_open(&task.tally, block.start + lane):
            deficits[lane] = deficit_of(&task.tally, block.start + lane) - inner_weight
        else:
            block.lanes &= ~only_lane(lane)
    for k in range(task.n_ranges):
        among = task.candidates[k]
        while among.start < among.stop and block.lanes:
            if among.stop - among.start > task.long_range * count_lanes(block.lanes):
                stop, lanes = among.stop, block.lanes
                while lanes:
                    lane = first_lane(lanes)
                    deficits[lane] -= weigh_for_point(shape, task, block.start + lane, among, deficits[lane])
                    lanes &= lanes - 1
            else:
                stop = min(among.stop, among.start + STEP)
                weigh_for_block(shape, task, block, among.start, stop, among.x_shift, deficits)
            weight = weigh(task, among.start, stop)
            rest = WeightBounds(rest.least - weight.least, rest.most - weight.most)
            n_measured, among.start = n_measured + stop - among.start, <uint32_t>stop
            if n_measured >= STEP:
                block.lanes, n_measured = judge(task, block, deficits, rest), 0
    lanes = judge(task, block, deficits, rest)
    while lanes:  # only with slack: the next round of counting goes on from here
        task.tally.deficits[block.start + first_lane(lanes)] = deficits[first_lane(lanes)]
        lanes &= lanes - 1


cdef inline int64_t weigh_inner(const Task* task) noexcept nogil:
    cdef int64_t total = 0
    cdef Py_ssize_t row
    cdef Range inner
    cdef WeightBounds weight
    for row in range(task.inner.n_rows):
        inner = task.inner.rows[row]
        weight = weigh(task, inner.start, max(inner.start, inner.stop))
        total += weight.least + weight.most
    return total


cdef inline WeightBounds list_candidates(Task* task, bint has_inner) noexcept nogil:
    """List what has to be measured, nearest row first, and return its weight."""
    cdef Py_ssize_t row, k, n_ranges = 0
    cdef uint32_t longest = 0
    cdef Range outer
    cdef WeightBounds weight, total = WeightBounds(0, 0)
    for row in range(task.outer.n_rows):
        outer = task.outer.rows[row]
        if has_inner and row < task.inner.n_rows and task.inner.rows[row].start < task.inner.rows[row].stop:
            task.candidates[n_ranges] = Range(outer.start, task.inner.rows[row].start, outer.x_shift, outer.row)
            n_ranges += 1
            outer.start = task.inner.rows[row].stop
        task.candidates[n_ranges] = outer
        n_ranges += outer.start < outer.stop
    for k in range(n_ranges):
        weight = weigh(task, task.candidates[k].start, task.candidates[k].stop)
        total = WeightBounds(total.least + weight.least, total.most + weight.most)
        longest = max(longest, task.candidates[k].stop - task.candidates[k].start)
    task.n_ranges, task.longest = n_ranges, longest
    return total


cdef inline int count_group(const GridShape* shape, Task* task, Py_ssize_t start, Py_ssize_t stop) except -1 nogil:
    """Returns the state of all the points if they have one, and else writes their states and returns OPEN."""
    cdef bint has_inner = find_inner(&task.inner, &task.grid, start, stop)
    cdef int64_t inner_weight = weigh_inner(task) if has_inner else 0
    cdef uint8_t state
    cdef Block block
    if task.tally.fresh and task.losses == NULL:  # no other neighbour can take weight away
        if inner_weight >= task.tally.need + task.tally.slack:
            return CORE
        if task.n_beside and stop - start == LANES and has_enough_beside(shape, task, start):
            return CORE
    find_outer(&task.outer, &task.grid, start, stop)
    cdef WeightBounds rest = list_candidates(task, has_inner)
    if task.tally.fresh:
        state = verdict(&task.tally, task.tally.need - inner_weight, rest.least, rest.most)
        if state != OPEN:
            return state
    poll_after(&task.workspace, task.longest)
    # Close points share their candidates, so they stay a block even for long ranges.
    cdef int64_t span = column_key(&task.grid, stop - 1) - column_key(&task.grid, start)
    cdef bint is_close = (span + task.outer.edges[1]) >> task.grid.place_of_x <= 1 << (15 - task.grid.width_bits)
    cdef bint fits_lanes = task.gains == NULL and rest.most <= MOST_IN_LANES
    fits_lanes &= task.longest <= task.long_range * LANES * (2 if is_close else 1)
    while start < stop and stop - start <= task.crowd:
        block = block_at(&task.grid, start, stop)
        if not (fits_lanes and count_in_lanes(shape, task, block, task.tally.need - inner_weight, is_close)):
            if fits_lanes and stop - start > 2 * LANES:  # doubts in a full cell are a sign of equal rows on a lattice
                break
            weigh_exactly(shape, task, block, inner_weight, rest)
        start = block.stop
    if start < stop:
        count_crowd(
            shape, &task.tally, &task.grid, start, stop, inner_weight, task.candidates, task.n_ranges, &task.workspace
        )
    return OPEN


cdef inline bint any_open(const Tally* tally, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(start, stop):
        if is_open(tally, i):
            return True
    return False


cdef int run_task(const GridShape* shape, Task* task) except -1 nogil:
    cdef Py_ssize_t stop, start = task.start
    cdef int state
    while start < task.stop:
        stop = end_of_group(&task.grid, start, task.stop)
        if task.gains != NULL:  # the ranges of a group in several strips overlap, and their weight could overflow
            while (task.grid.keys[stop - 1] ^ task.grid.keys[start]) >> task.place_of_strip:
                stop -= 1
        if any_open(&task.tally, start, stop):
            state = count_group(shape, task, start, stop)
            if state != OPEN:
                memset(task.tally.states + start, state, stop - start)
        start = stop
    return 0


include "dispatch.pxi"


def find_cores(
    grid, layout,
    tally,  # IN, OUT: its states and deficits
    uint8_t[::1] is_alone,  # OUT: set for some of the points that are not core and have no neighbour
    const int64_t[::1] gains, const int64_t[::1] losses, thresholds, poll, Py_ssize_t start, Py_ssize_t stop,
):
    """Decide the open points from start to stop."""
    cdef Task task
    task.grid, task.limits, task.tally = view_grid(grid), view_limits(layout), view_tally(tally)
    task.gains, task.losses, task.start, task.stop = view_sums(gains), view_sums(losses), start, stop
    task.is_alone, task.place_of_strip = &is_alone[0], layout.frame.places[1]
    task.n_beside, task.long_range, task.crowd = thresholds
    start_ranges(&task.inner, &task.grid, layout.stencil.inner)
    start_ranges(&task.outer, &task.grid, layout.stencil.outer)
    task.workspace = open_workspace(poll)
    try:
        run_for_shape(layout, &task)
    finally:
        close_workspace(&task.workspace)
