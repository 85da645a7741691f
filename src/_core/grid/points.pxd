# Points in the order of their keys, in fixed point.
#
# y and z keep their low 16 bits. Their differences wrap correctly, since only points of nearby strips are compared.
# x has 32 bits, and counts along all strips laid end to end. So eight consecutive points, a *block*, can be measured
# together however sparse they are, even if they lie in different strips:
#
#     strip 0             strip 1             strip 2
#     |  .   .    . a   b |   c  d e  f  g  h | .    .   .  |        the block a to h
#                                       [ - - - - - - - - - - - - ]  its candidates in the next strip: the same
#                                                                    range, one strip's length further on

from libc.stdint cimport int16_t, int64_t, uint32_t

from gridclust._core.common.base cimport rarely
from gridclust._core.common.lanes cimport LANES, Mask, lanes_before


cdef enum:
    PADDING = 32  # as in gridclust._routes.grid.points
    TIME_STRIDE = 3
    MOST_COLUMNS = 4  # of a point for the float64 test: a unit vector and a time


cdef struct Grid:  # see gridclust._routes.grid.points.Grid. The arrays go on for PADDING places.
    int64_t* keys
    uint32_t* x
    int16_t* y
    int16_t* z
    uint32_t* rows
    Py_ssize_t size
    const double* exact  # by row
    Py_ssize_t n_columns  # of `exact`
    const double* times  # NULL, or by row, TIME_STRIDE apart
    bint has_angles, in_degrees  # `exact` holds latitudes and longitudes, whose unit vectors are the points
    int place_of_x, width_bits  # a cell's x is key >> place_of_x << width_bits


cdef struct Block:
    const Grid* grid
    Py_ssize_t start, stop
    Mask lanes  # those that hold its points


cdef inline Grid view_grid(grid) except *:
    cdef int64_t[::1] keys = grid.keys
    cdef uint32_t[::1] x = grid.x, rows = grid.rows
    cdef int16_t[::1] y = grid.y, z = grid.z
    cdef const double[:, ::1] exact = grid.exact
    cdef const double[:, ::1] timed_places = grid.timed_places
    cdef const double* times = NULL
    if timed_places is not None:
        times = &timed_places[0, TIME_STRIDE - 1]
    return Grid(
        &keys[0], &x[0], &y[0], &z[0], &rows[0], grid.size, &exact[0, 0], exact.shape[1], times,
        grid.exact_in_degrees is not None, bool(grid.exact_in_degrees),
        grid.frame.places[0], grid.frame.cell_shape.width_bits,
    )


cdef inline double time_of(const Grid* grid, Py_ssize_t i) noexcept nogil:
    return grid.times[<Py_ssize_t>grid.rows[i] * TIME_STRIDE]


cdef inline int64_t column_key(const Grid* grid, Py_ssize_t i) noexcept nogil:
    """The key of the first of the cells that lie across the strip at this point's x."""
    return grid.keys[i] >> grid.place_of_x << grid.place_of_x


cdef inline Block block_at(const Grid* grid, Py_ssize_t start, Py_ssize_t limit) noexcept nogil:
    """Up to eight points before `limit`. They are at most 2**30 apart, so differences of x cannot wrap."""
    cdef Py_ssize_t stop = min(start + LANES, limit)
    while rarely((grid.keys[stop - 1] - grid.keys[start]) >> (30 - grid.width_bits + grid.place_of_x) != 0):
        stop -= 1
    return Block(grid, start, stop, lanes_before(stop - start))
