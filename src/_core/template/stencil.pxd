# The square of cells round a centre, on the plane or the sphere.
#
# Each row of the square is a run of keys. Centres must come in the order of their keys, so that the cursor at the start
# of each row only moves forward. The arrays are by row, from REACH below the centre to REACH above it.

from libc.stdint cimport int64_t, uint32_t, uint64_t

from gridclust._core.grid.cells cimport gallop
from gridclust._core.template.cells cimport key_at


cdef enum:
    REACH = 2  # of the widest square, in cells
    WIDTH = 5


cdef struct Neighbour:
    uint32_t cell
    int64_t across, up  # from the centre, in cells


cdef struct Stencil:
    const int64_t* keys  # sorted, and followed by sentinels
    Py_ssize_t size
    int64_t left_keys[WIDTH]  # the lowest key in each row
    Py_ssize_t firsts[WIDTH]  # the first cell with that key or a higher one
    Py_ssize_t n_wrapped
    int64_t n_bands  # 0 on a plane, which uses nothing below
    int64_t band
    int64_t n_columns[WIDTH]
    int64_t middles[WIDTH]  # the column in line with the middle of the centre
    Neighbour wrapped[WIDTH * WIDTH]  # the cells over the antimeridian, which are in no run


cdef int start_stencil(Stencil* stencil, const int64_t[::1] keys, int64_t n_bands) except -1
cdef void place_on_bands(Stencil* stencil, int64_t key, int reach, int top) noexcept nogil


cdef inline void centre_on(Stencil* stencil, int64_t key, int reach, int top) noexcept nogil:
    """Find the rows from `reach` below the centre to `top` above it, each `reach` cells to either side."""
    cdef Py_ssize_t row
    if stencil.n_bands:
        place_on_bands(stencil, key, reach, top)
    else:
        for row in range(REACH - reach, REACH + top + 1):
            stencil.left_keys[row] = key + key_at(-reach, row - REACH)
    for row in range(REACH - reach, REACH + top + 1):
        stencil.firsts[row] = gallop(stencil.keys, stencil.size, stencil.firsts[row], stencil.left_keys[row])


cdef inline uint64_t from_left(const Stencil* stencil, Py_ssize_t row, Py_ssize_t cell) noexcept nogil:
    """How many columns a cell is from the left end of a row. For one not in the row, this is beyond the row's width."""
    return <uint64_t>stencil.keys[cell] - <uint64_t>stencil.left_keys[row]
