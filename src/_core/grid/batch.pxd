# Float64 copies of points, each with a value, for crowded cells. A batch is reordered as its box is halved.

from cpython.mem cimport PyMem_RawFree
from libc.math cimport INFINITY
from libc.stdint cimport int64_t, uint32_t
from libc.string cimport memcpy, memmove

from gridclust._core.common.base cimport prefetch, resized
from gridclust._core.geometry.sphere cimport BLOCK, embed
from gridclust._core.grid.points cimport MOST_COLUMNS, PADDING, Grid, time_of


cdef enum:
    MAX_DEPTH = 200  # of subdivision; only points spaced like 2**-k get there
    WORK_BETWEEN_POLLS = 1 << 18  # points


cdef struct Batch:
    double* points
    int64_t* values
    uint32_t* places  # where each point came from
    Py_ssize_t size, capacity


cdef struct Workspace:  # of one kernel call
    Batch queries, candidates
    void* poll  # a Python callable that raises if the call is to stop
    Py_ssize_t work  # since it was last called


cdef inline Workspace open_workspace(poll) noexcept:
    return Workspace(Batch(NULL, NULL, NULL, 0, 0), Batch(NULL, NULL, NULL, 0, 0), <void*>poll, 0)


cdef inline void close_workspace(Workspace* workspace) noexcept nogil:
    release(&workspace.queries)
    release(&workspace.candidates)


cdef inline int poll_after(Workspace* workspace, Py_ssize_t n_points) except -1 nogil:
    """Let Ctrl-C through now and then: one crowded cell can hold most of the data."""
    workspace.work += n_points
    if workspace.work >= WORK_BETWEEN_POLLS:
        workspace.work = 0
        with gil:
            (<object>workspace.poll)()
    return 0


cdef inline void copy_rows(
    const Grid* grid, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t n_columns,
    double* copies,  # OUT
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(start, stop):
        prefetch(grid.exact + <Py_ssize_t>grid.rows[i + PADDING // 2] * n_columns)
        copy_point(copies + (i - start) * n_columns, grid.exact + <Py_ssize_t>grid.rows[i] * n_columns, n_columns)


cdef inline void copy_positions(
    const Grid* grid, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t n_space,
    double* positions,  # OUT
) noexcept nogil:
    cdef Py_ssize_t n
    cdef double angles[2 * BLOCK]
    if not grid.has_angles:
        copy_rows(grid, start, stop, n_space, positions)
        return
    while start < stop:
        n = min(<Py_ssize_t>BLOCK, stop - start)
        copy_rows(grid, start, start + n, 2, angles)
        embed(angles, n, grid.in_degrees, INFINITY, positions)
        start, positions = start + n, positions + n * n_space


cdef inline int gather(
    Batch* batch, const Grid* grid, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t dim
) except -1 nogil:
    """Append these points and their places. Their values are left to the caller."""
    cdef Py_ssize_t i, size = batch.size
    if size + stop - start > batch.capacity:
        enlarge(batch, size + stop - start + size // 4 + 1024, dim)
    for i in range(start, stop):
        batch.places[size + i - start] = <uint32_t>i
    batch.size += stop - start
    cdef double* points = batch.points + size * dim
    if grid.times == NULL:
        copy_positions(grid, start, stop, dim, points)
        return 0
    copy_positions(grid, start, stop, dim - 1, points)
    for i in range(stop - start - 1, -1, -1):  # from the end, move each position up to make room for its time
        memmove(points + i * dim, points + i * (dim - 1), (dim - 1) * sizeof(double))
        points[i * dim + dim - 1] = time_of(grid, start + i)
    return 0


cdef inline int enlarge(Batch* batch, Py_ssize_t capacity, Py_ssize_t dim) except -1 nogil:
    batch.points = <double*>resized(batch.points, capacity * dim * sizeof(double))
    batch.values = <int64_t*>resized(batch.values, capacity * sizeof(int64_t))
    batch.places = <uint32_t*>resized(batch.places, capacity * sizeof(uint32_t))
    batch.capacity = capacity
    return 0


cdef inline void release(Batch* batch) noexcept nogil:
    PyMem_RawFree(batch.points)
    PyMem_RawFree(batch.values)
    PyMem_RawFree(batch.places)


cdef inline Batch part_of(Batch batch, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t dim) noexcept nogil:
    batch.points += start * dim
    if batch.values:
        batch.values += start
    if batch.places:
        batch.places += start
    batch.size = stop - start
    return batch


cdef inline void copy_point(double* to, const double* source, Py_ssize_t dim) noexcept nogil:
    memcpy(to, source, dim * sizeof(double))


cdef inline void swap_points(double* points, Py_ssize_t i, Py_ssize_t j, Py_ssize_t dim) noexcept nogil:
    cdef double first[MOST_COLUMNS]
    cdef double second[MOST_COLUMNS]
    copy_point(first, points + i * dim, dim)
    copy_point(second, points + j * dim, dim)
    copy_point(points + i * dim, second, dim)
    copy_point(points + j * dim, first, dim)


cdef inline void swap(Batch batch, Py_ssize_t i, Py_ssize_t j, Py_ssize_t dim) noexcept nogil:
    swap_points(batch.points, i, j, dim)
    if batch.values:
        batch.values[i], batch.values[j] = batch.values[j], batch.values[i]
    if batch.places:
        batch.places[i], batch.places[j] = batch.places[j], batch.places[i]


cdef inline Py_ssize_t widest_axis(const double* box, Py_ssize_t dim) noexcept nogil:
    cdef Py_ssize_t k, widest = 0
    for k in range(1, dim):
        if box[dim + k] - box[k] > box[dim + widest] - box[widest]:
            widest = k
    return widest


cdef inline double width_of(const double* box, Py_ssize_t dim) noexcept nogil:
    cdef Py_ssize_t axis = widest_axis(box, dim)
    return box[dim + axis] - box[axis]


cdef inline Py_ssize_t halve(Batch batch, const double* box, Py_ssize_t dim) noexcept nogil:
    """Cut the box across its widest axis, move the points of the lower half to the front, and count them."""
    cdef Py_ssize_t i, n_lower = 0, axis = widest_axis(box, dim)
    cdef double cut = box[axis] + (box[dim + axis] - box[axis]) / 2
    cdef bint is_lower
    if cut >= box[dim + axis]:
        cut = box[axis]
    for i in range(batch.size):
        is_lower = batch.points[i * dim + axis] <= cut
        swap(batch, i, n_lower, dim)
        n_lower += is_lower
    return n_lower
