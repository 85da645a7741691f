# The sorted grid hash, and the one walk of a stencil over it.
#
# Keys are row-major, so each row of a stencil is one run of cells, and of points:
#
#     . o o o .        o  outer cells: some of their points may be within eps
#     o i i i o        i  inner cells: all of their points are within eps of all of ours
#     o i * i o
#
# Cells are visited in key order, so the cursors that mark the ends of each run only move forward.

from libc.stdint cimport int64_t, uint32_t
from libc.string cimport memset


cdef enum:
    CROWDED = 16      # a cell of this many points has a stored box, in slot start // CROWDED
    MAX_ROWS = 256    # of a stencil
    MOST_LISTED = 8192  # more than the cells of any stencil


cdef struct Cells:  # see gridclust._routes.grid.cells.Cells
    const int64_t* keys  # followed by four sentinels
    const uint32_t* starts
    const uint32_t* stops
    Py_ssize_t size
    double* points
    const double* boxes


cdef struct Walk:
    const int64_t* keys
    Py_ssize_t size, n_rows
    const int64_t* edges  # for each row, the key offsets of its first cell and of the one past its last
    uint32_t at[2 * MAX_ROWS]


cdef inline Cells view_cells(cells) except *:
    cdef const int64_t[::1] keys = cells.keys
    cdef const uint32_t[::1] starts = cells.starts, stops = cells.stops
    cdef double[:, ::1] points = cells.points
    cdef const double[:, ::1] boxes = cells.boxes
    return Cells(&keys[0], &starts[0], &stops[0], cells.size, &points[0, 0], &boxes[0, 0])


cdef inline const double* stored_box(const Cells* cells, Py_ssize_t cell, Py_ssize_t dim) noexcept nogil:
    """A box round the cell's points, or NULL if they are few."""
    if cells.stops[cell] - cells.starts[cell] < CROWDED:
        return NULL
    return cells.boxes + (cells.starts[cell] // CROWDED) * 2 * dim


cdef inline int start_walk(Walk* walk, const int64_t[::1] keys, const int64_t[:, ::1] edges) except -1:
    if edges.shape[0] > MAX_ROWS or edges.shape[0] * (edges[0, 1] - edges[0, 0] + 12) > MOST_LISTED:
        raise ValueError("the cells are too fine: their stencil has too many rows")
    walk.keys, walk.size = &keys[0], keys.shape[0] - 4
    walk.edges, walk.n_rows = &edges[0, 0], edges.shape[0]
    memset(walk.at, 0, 2 * walk.n_rows * sizeof(uint32_t))
    return 0


cdef inline Py_ssize_t gallop(const int64_t* keys, Py_ssize_t size, Py_ssize_t at, int64_t key) noexcept nogil:
    """The first cell from `at` whose key is at least `key`."""
    cdef Py_ssize_t step = 4, half
    while at + step < size and keys[at + step] < key:
        at += step
        step *= 2
    step = min(step, size - at)
    while step > 4:
        half = step // 2
        at += half if keys[at + half] < key else 0
        step -= half
    return at + keys_below(keys + at, key)


cdef inline Py_ssize_t keys_below(const int64_t* keys, int64_t key) noexcept nogil:
    return (keys[0] < key) + (keys[1] < key) + (keys[2] < key) + (keys[3] < key)


cdef inline void walk_rows(Walk* walk, int64_t key, Py_ssize_t first_row, Py_ssize_t last_row) noexcept nogil:
    cdef Py_ssize_t edge, at, step
    cdef int64_t target
    cdef const int64_t* keys = walk.keys
    for edge in range(2 * first_row, 2 * last_row):
        at, target = walk.at[edge], key + walk.edges[edge]
        step = keys_below(keys + at, target)  # the usual short step takes no branch
        at += step
        if step == 4:
            at = gallop(keys, walk.size, at, target)
        walk.at[edge] = <uint32_t>at


cdef inline void walk_to(Walk* walk, int64_t key) noexcept nogil:
    """Centre the stencil on a key: row r is then the cells from at[2r] up to at[2r + 1]."""
    walk_rows(walk, key, 0, walk.n_rows)


cdef inline Py_ssize_t list_runs(const Walk* walk, const uint32_t* starts, uint32_t* out) noexcept nogil:
    """List the cells under the stencil or, given their starts, their points. Returns how many, or -1 if too many."""
    cdef Py_ssize_t row, size = 0
    cdef uint32_t first, n, k
    for row in range(walk.n_rows):
        first = starts[walk.at[2 * row]] if starts else walk.at[2 * row]
        n = (starts[walk.at[2 * row + 1]] if starts else walk.at[2 * row + 1]) - first
        for k in range(12):  # writing too many is faster than a loop that depends on n
            out[size + k] = first + k
        if n > 12:
            if size + n > MOST_LISTED - 12 * walk.n_rows:
                return -1
            for k in range(12, n):
                out[size + k] = first + k
        size += n
    return size
