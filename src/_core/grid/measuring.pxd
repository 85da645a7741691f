# The neighbour test on the grid, for eight pairs at a time.
#
# The whole-number distance is within a known error of the true one (gridclust._routes.grid.fixed_point), so it decides
# all pairs but those in a thin shell round eps. Those *doubtful* pairs get the float64 test, on the rows as given:
#
#     0                         near_below   far_from
#     |----------- near -----------|- doubtful -|----------- far -----------

from libc.math cimport INFINITY
from libc.stdint cimport int16_t, uint32_t, uint64_t
from libc.string cimport memcpy

from gridclust._core.common.base cimport prefetch, rarely
from gridclust._core.common.lanes cimport (
    LANES, ONES, SQUARE_SHIFT, Bytes, Lanes, Mask, WideLanes, absolute, first_lane, lanes_before, lanes_below, larger,
    load_lanes, load_repeated, load_repeated_wide, load_wide, narrow, only_lane, repeat, repeat_wide, saturating_sum,
    shift_right, square, to_word, unsigned_least, wide_difference, wide_sum, wrapping_difference,
)
from gridclust._core.geometry.metric cimport (
    CHEBYSHEV, MANHATTAN, AnyNorm2D, AnyNorm3D, Charted3D, Compound, Euclidean2D, Euclidean3D, dim_of, is_compound,
    near, norm_of,
)
from gridclust._core.geometry.sphere cimport embed
from gridclust._core.grid.points cimport MOST_COLUMNS, Block, Grid, time_of

ctypedef fused GridShape:
    Euclidean2D
    Euclidean3D
    Charted3D
    AnyNorm2D
    AnyNorm3D
    Compound


cdef struct Limits:  # on the reduced distance
    int16_t near_below, far_from
    int shift  # brings the width of the shell down to a byte
    uint64_t shell_widths  # that width, in each byte


cdef struct Eight:  # points; or one point, eight times
    WideLanes x
    Lanes y, z


cdef inline Limits view_limits(layout) except *:
    cdef double inner = layout.shell.inner, outer = layout.shell.outer
    if layout.ball.norm not in (MANHATTAN, CHEBYSHEV):  # each square is cut short by less than 1
        inner = inner * inner / (1 << SQUARE_SHIFT) - layout.shell.n_axes
        outer = outer * outer / (1 << SQUARE_SHIFT)
    cdef int near_below = <int>inner + 1, width = <int>outer - near_below, shift = 0
    while width >> shift > 126:
        shift += 1
    return Limits(<int16_t>near_below, <int16_t>outer + 1, shift, ((width >> shift) + 1) * ONES)


cdef inline Eight load_eight(const Grid* grid, Py_ssize_t start) noexcept nogil:
    return Eight(load_wide(grid.x + start), load_lanes(grid.y + start), load_lanes(grid.z + start))


cdef inline Eight repeat_point(const Grid* grid, Py_ssize_t i) noexcept nogil:
    return Eight(load_repeated_wide(grid.x + i), load_repeated(grid.y + i), load_repeated(grid.z + i))


cdef inline Eight shifted(Eight points, uint32_t x_shift) noexcept nogil:
    """The points, with their x counted as in another strip."""
    return Eight(wide_sum(points.x, repeat_wide(x_shift)), points.y, points.z)


cdef inline Lanes reduce_differences(const GridShape* shape, Lanes dx, Eight a, Eight b) noexcept nogil:
    cdef Lanes dy = wrapping_difference(a.y, b.y), dz = wrapping_difference(a.z, b.z)
    cdef Lanes total
    cdef bint has_z = GridShape is Euclidean3D or GridShape is AnyNorm3D or (is_compound(shape) and dim_of(shape) > 2)
    # Time is the axis z, on a scale that makes its limit as long as eps. So the larger of it and the distance counts.
    cdef bint is_timed = is_compound(shape) and shape.ball.n_space < shape.ball.dim
    if norm_of(shape) == CHEBYSHEV:
        total = larger(absolute(dx), absolute(dy))
        return larger(total, absolute(dz)) if has_z else total
    if norm_of(shape) == MANHATTAN:
        total, dz = saturating_sum(absolute(dx), absolute(dy)), absolute(dz)
    else:
        total, dz = saturating_sum(square(dx), square(dy)), square(dz)
    if is_timed:
        return larger(total, dz)
    return saturating_sum(total, dz) if has_z else total


cdef inline Lanes reduced_distances(const GridShape* shape, Eight a, Eight b) noexcept nogil:
    return reduce_differences(shape, wide_difference(a.x, b.x), a, b)


cdef inline Bytes compare(const GridShape* shape, Limits limits, Eight a, Eight b) noexcept nogil:
    """A byte a pair: negative if near, from 0 up to the shell's width if doubtful, and else higher."""
    cdef Lanes excess = wrapping_difference(reduced_distances(shape, a, b), repeat(limits.near_below))
    if GridShape is Euclidean2D or GridShape is Euclidean3D:  # their shells are always thin
        return narrow(excess)
    else:
        return narrow(shift_right(excess, limits.shift))


cdef inline const double* exact_row(const GridShape* shape, const Grid* grid, Py_ssize_t i) noexcept nogil:
    cdef Py_ssize_t n_columns = grid.n_columns if GridShape is Charted3D or GridShape is Compound else dim_of(shape)
    return grid.exact + <Py_ssize_t>grid.rows[i] * n_columns


cdef inline const double* exact_point(
    const GridShape* shape, const Grid* grid, Py_ssize_t i,
    double* room,  # OUT: for a point that is not stored as the ball takes it
) noexcept nogil:
    cdef bint has_angles = (GridShape is Charted3D or GridShape is Compound) and grid.has_angles
    cdef bint is_timed = is_compound(shape) and grid.times != NULL
    if has_angles:
        embed(exact_row(shape, grid, i), 1, grid.in_degrees, INFINITY, room)
    elif is_timed:
        memcpy(room, exact_row(shape, grid, i), grid.n_columns * sizeof(double))
    else:
        return exact_row(shape, grid, i)
    if is_timed:
        room[shape.ball.n_space] = time_of(grid, i)
    return room


cdef inline bint are_near_exactly(
    const GridShape* shape, const Grid* grid, Py_ssize_t i, const Grid* other_grid, Py_ssize_t j
) noexcept nogil:
    """The float64 test."""
    cdef double room[2][MOST_COLUMNS]
    return near(shape, exact_point(shape, grid, i, room[0]), exact_point(shape, other_grid, j, room[1]))


cdef inline uint64_t settle(
    const GridShape* shape, Limits limits, uint64_t compared, Block block, const Grid* grid, Py_ssize_t i
) noexcept nogil:
    """The bytes of a block against point i, with the doubtful lanes made negative if they are near."""
    cdef Mask doubtful = lanes_below(compared, limits.shell_widths) & block.lanes
    cdef int lane
    if doubtful:  # where there is one, as on a lattice, there may soon be more
        prefetch(exact_row(shape, grid, i + 3 * LANES))
    while doubtful:
        lane = first_lane(doubtful)
        prefetch(exact_row(shape, block.grid, block.start + lane + 3 * LANES))
        compared |= only_lane(lane) * are_near_exactly(shape, block.grid, block.start + lane, grid, i)
        doubtful &= doubtful - 1
    return compared


cdef inline void measure_block(
    const GridShape* shape, Limits limits, Block block, const Grid* grid, Py_ssize_t start, Py_ssize_t stop,
    uint32_t x_shift,
    uint64_t* found,  # OUT: `found[j - start] & block.lanes` is the lanes that are near candidate j
) noexcept nogil:
    """The loop has no branch, and does not leave the vector unit: doubts are looked at afterwards."""
    cdef Eight points = shifted(load_eight(block.grid, block.start), x_shift)
    cdef Grid candidates = grid[0]
    cdef Bytes compared, least = narrow(repeat(-1))
    cdef Py_ssize_t j
    for j in range(start, stop):
        compared = compare(shape, limits, points, repeat_point(&candidates, j))
        found[j - start], least = to_word(compared), unsigned_least(least, compared)
    if rarely(lanes_below(to_word(least), limits.shell_widths) & block.lanes != 0):
        for j in range(start, stop):
            found[j - start] = settle(shape, limits, found[j - start], block, grid, j)


cdef inline Py_ssize_t measure_point(
    const GridShape* shape, Limits limits, const Grid* own_grid, Py_ssize_t i,
    const Grid* grid, Py_ssize_t start, Py_ssize_t stop, uint32_t x_shift,
    uint64_t* found,  # OUT: `found[k] & ALL_LANES` is the neighbours among the eight candidates from start + 8k
) noexcept nogil:
    """The same for one point against eight candidates at a time. Returns the number of words."""
    cdef Eight point = shifted(repeat_point(own_grid, i), x_shift)
    cdef Grid candidates = grid[0]
    cdef Bytes compared, least = narrow(repeat(-1))
    cdef Block block
    cdef Py_ssize_t k, first, n_words = (stop - start + LANES - 1) // LANES
    for k in range(n_words):
        compared = compare(shape, limits, point, load_eight(&candidates, start + LANES * k))
        found[k], least = to_word(compared), unsigned_least(least, compared)
    if rarely(lanes_below(to_word(least), limits.shell_widths) != 0):
        for k in range(n_words):
            first = start + LANES * k
            block = Block(grid, first, stop, lanes_before(stop - first))
            found[k] = settle(shape, limits, found[k], block, own_grid, i)
    found[n_words - 1] &= lanes_before(stop - start - LANES * (n_words - 1))
    return n_words
