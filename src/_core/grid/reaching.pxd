# Which runs of core points the lanes of a block reach. Linking and borders both ask this.

from libc.stdint cimport uint32_t, uint64_t

from gridclust._core.common.base cimport BORDER, NOISE
from gridclust._core.common.lanes cimport ALL_LANES, LANES, Mask, count_lanes, first_lane, only_lane
from gridclust._core.grid.measuring cimport GridShape, Limits, measure_block, measure_point
from gridclust._core.grid.points cimport Block, Grid, column_key
from gridclust._core.grid.ranges cimport Range, Ranges, narrowed


cdef enum:
    SHORT_RANGE = 32  # points; see `has_short_runs`
    SHORT_RUN = 4  # points, on average
    STEP = 16  # measurements between looks at what has been found
    POINTS_A_LANE = 24  # in a longer range than this, each wanted point is better off on its own


cdef struct Runs:  # see gridclust._routes.grid.stages.Runs
    const uint32_t* of_point
    const uint32_t* starts


cdef struct Hit:
    uint32_t run
    Mask lanes


cdef inline Runs view_runs(runs) except *:
    cdef const uint32_t[::1] of_point = runs.of_point, starts = runs.starts
    return Runs(&of_point[0], &starts[0])


cdef inline Range first_run_of(const Runs* runs, Range points) noexcept nogil:
    points.stop = min(points.stop, runs.starts[runs.of_point[points.start] + 1])
    return points


cdef inline uint32_t lowest_number(const Runs* runs, const uint32_t* numbers, const Ranges* ranges) noexcept nogil:
    """Among all core points in the ranges. With none, it is the number that becomes NOISE as a border mark."""
    cdef uint32_t run, lowest = NOISE & ~BORDER
    cdef Py_ssize_t row
    cdef Range cores
    for row in range(ranges.n_rows):
        cores = ranges.rows[row]
        if cores.start < cores.stop:
            for run in range(runs.of_point[cores.start], runs.of_point[cores.stop - 1] + 1):
                lowest = min(lowest, numbers[run])
    return lowest


cdef inline bint has_short_runs(const Runs* runs, Range among) noexcept nogil:
    """If so, measuring the whole range without a branch beats asking of each run whether it is wanted."""
    cdef uint32_t size = among.stop - among.start
    return size <= SHORT_RANGE and size < SHORT_RUN * (runs.of_point[among.stop - 1] - runs.of_point[among.start] + 1)


cdef inline Py_ssize_t list_hits(
    const GridShape* shape, Limits limits, Block block, const Grid* cores, const Runs* runs, Range among,
    Hit* hits,  # OUT: with room for one more than the size of the range
) noexcept nogil:
    """List each run that a lane reaches, with all such lanes. Returns how many."""
    cdef uint64_t near[SHORT_RANGE]
    cdef Py_ssize_t j, n_hits = 0
    cdef Mask found = 0
    cdef bint is_last
    measure_block(shape, limits, block, cores, among.start, among.stop, among.x_shift, near)
    for j in range(among.start, among.stop):
        found |= near[j - among.start] & block.lanes
        hits[n_hits] = Hit(runs.of_point[j], found)
        is_last = runs.of_point[j + 1] != runs.of_point[j]
        n_hits += is_last & (found != 0)
        found = 0 if is_last else found
    return n_hits + (found != 0)


cdef inline bint point_reaches(
    const GridShape* shape, Limits limits, const Grid* grid, Py_ssize_t i, const Ranges* outer, Range among
) noexcept nogil:
    cdef uint64_t near[STEP]
    cdef uint64_t found = 0
    cdef Py_ssize_t k, stop
    among = narrowed(outer, among, column_key(grid, i), column_key(grid, i))
    if among.stop - among.start > 8 * LANES:  # the nearest are likely to be in the middle
        stop = (among.start + among.stop) // 2 + LANES
        measure_point(shape, limits, grid, i, outer.grid, stop - 2 * LANES, stop, among.x_shift, near)
        found = (near[0] | near[1]) & ALL_LANES
    while among.start < among.stop and found == 0:
        stop = min(among.stop, among.start + STEP * LANES)
        for k in range(measure_point(shape, limits, grid, i, outer.grid, among.start, stop, among.x_shift, near)):
            found |= near[k] & ALL_LANES
        among.start = <uint32_t>stop
    return found != 0


cdef inline Mask lanes_reaching(
    const GridShape* shape, Limits limits, Block block, const Ranges* outer, Range among, bint one_is_enough
) noexcept nogil:
    """The lanes of the block that are near some point of the range."""
    cdef uint64_t near[STEP]
    cdef Py_ssize_t k, stop
    cdef Mask found = 0
    cdef int lane
    if among.stop - among.start > POINTS_A_LANE * count_lanes(block.lanes):
        while block.lanes:
            lane = first_lane(block.lanes)
            block.lanes &= block.lanes - 1
            if point_reaches(shape, limits, block.grid, block.start + lane, outer, among):
                found |= only_lane(lane)
                if one_is_enough:
                    break
        return found
    while among.start < among.stop and found != block.lanes and not (one_is_enough and found):
        stop = min(among.stop, among.start + STEP)
        measure_block(shape, limits, block, outer.grid, among.start, stop, among.x_shift, near)
        for k in range(stop - among.start):
            found |= near[k] & block.lanes
        among.start = <uint32_t>stop
    return found
