# The candidates of a group of consecutive points: one range of sorted points for each row of the stencil.
#
#     . o o o o o .        *  the cells of the group
#     o i i i i i o        i  inner: within eps of every point of the group
#     o i * * * i o        o  outer: perhaps within eps of one
#
# Groups come in key order, so the two ends of each range only move forward. The ranges of a block that spans
# several strips overlap; a pair is then near only in the row that its two strips make.

from libc.stdint cimport int64_t, uint32_t

from gridclust._core.common.base cimport rarely
from gridclust._core.common.lanes cimport LANES
from gridclust._core.grid.cells cimport gallop
from gridclust._core.grid.points cimport Block, Grid, block_at, column_key


cdef enum:
    MAX_ROWS = 256  # of a stencil


cdef struct Range:
    uint32_t start, stop
    uint32_t x_shift  # from the group's strip to the range's
    uint32_t row  # of the stencil


cdef struct Ranges:
    const Grid* grid
    # For each row, the key offsets of its first cell and of the one past its last. The first row is the group's own
    # strip, and the widest, so edges[1] is the reach along x.
    const int64_t* edges
    Py_ssize_t n_rows
    Range rows[MAX_ROWS]


cdef inline int start_ranges(Ranges* ranges, const Grid* grid, const int64_t[:, ::1] edges) except -1:
    cdef Py_ssize_t row
    cdef int64_t middle
    if edges.shape[0] > MAX_ROWS:
        raise ValueError("the cells are too fine: their stencil has too many rows")
    ranges.grid, ranges.edges, ranges.n_rows = grid, &edges[0, 0], edges.shape[0]
    for row in range(ranges.n_rows):
        middle = (edges[row, 0] + edges[row, 1]) >> (grid.place_of_x + 1)
        ranges.rows[row] = Range(0, 0, <uint32_t>middle << grid.width_bits, <uint32_t>row)
    return 0


cdef inline Py_ssize_t seek(const Grid* grid, Py_ssize_t at, int64_t key) noexcept nogil:
    """The first point from `at` whose key is at least `key`. The usual step, of under 32 points, takes no branch."""
    cdef const int64_t* keys = grid.keys + at
    if rarely(keys[31] < key):
        return gallop(grid.keys, grid.size, at + 32, key)
    keys += 16 * (keys[15] < key)
    keys += 8 * (keys[7] < key)
    keys += 4 * (keys[3] < key)
    keys += 2 * (keys[1] < key)
    return keys - grid.keys + (keys[0] < key)


cdef inline void move_ranges(Ranges* ranges, int64_t start_key, int64_t stop_key) noexcept nogil:
    """Centre the start of each row on one key, and its stop on another."""
    cdef Py_ssize_t row
    cdef Grid grid = ranges.grid[0]
    for row in range(ranges.n_rows):
        ranges.rows[row].start = <uint32_t>seek(&grid, ranges.rows[row].start, start_key + ranges.edges[2 * row])
        ranges.rows[row].stop = <uint32_t>seek(&grid, ranges.rows[row].stop, stop_key + ranges.edges[2 * row + 1])


cdef inline void find_outer(Ranges* outer, const Grid* grid, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    """All that may be within eps of any of these points."""
    move_ranges(outer, column_key(grid, start), column_key(grid, stop - 1))


cdef inline bint find_inner(Ranges* inner, const Grid* grid, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    """What is within eps of all these points; False if they are too far apart. Skip ranges whose stop is not later."""
    if grid.keys[stop - 1] - grid.keys[start] >= inner.edges[1] - inner.edges[0]:
        return False
    move_ranges(inner, grid.keys[stop - 1], grid.keys[start])
    return True


cdef inline Py_ssize_t count_points(const Ranges* outer) noexcept nogil:
    cdef Py_ssize_t row, total = 0
    for row in range(outer.n_rows):
        total += outer.rows[row].stop - outer.rows[row].start
    return total


cdef inline Range narrowed(const Ranges* outer, Range wide, int64_t first_key, int64_t last_key) noexcept nogil:
    """The part of an outer range that points with these column keys may reach."""
    cdef const int64_t* keys = outer.grid.keys
    cdef int64_t start_key = first_key + outer.edges[2 * wide.row], stop_key = last_key + outer.edges[2 * wide.row + 1]
    cdef uint32_t half, start = wide.start, stop = wide.start, n = wide.stop - wide.start
    while n > 1:  # two bisections side by side
        half = n // 2
        start += half * (keys[start + half - 1] < start_key)
        stop += half * (keys[stop + half - 1] < stop_key)
        n -= half
    return Range(start + n * (keys[start] < start_key), stop + n * (keys[stop] < stop_key), wide.x_shift, wide.row)


cdef inline Py_ssize_t end_of_group(const Grid* grid, Py_ssize_t start, Py_ssize_t limit) noexcept nogil:
    """A group is the rest of a cell if that fills a block, and else one block."""
    if grid.keys[start + LANES - 1] == grid.keys[start]:
        return min(seek(grid, start, grid.keys[start] + 1), limit)
    cdef Block block = block_at(grid, start, limit)
    return block.stop
