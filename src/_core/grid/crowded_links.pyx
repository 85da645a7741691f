"""Whether two crowds of core points touch, in time near their sum instead of their product."""

from libc.math cimport INFINITY, copysign, fabs, pow, sqrt

from gridclust._core.common.base cimport greater, lesser
from gridclust._core.geometry.metric cimport (
    CHEBYSHEV, EUCLIDEAN, dim_of, fit_box, is_compound, near, norm_of, some_near,
)
from gridclust._core.grid.batch cimport (
    MAX_DEPTH, Batch, Workspace, gather, halve, part_of, poll_after, swap_points, width_of,
)
from gridclust._core.grid.measuring cimport GridShape
from gridclust._core.grid.points cimport MOST_COLUMNS, Grid
from gridclust._core.grid.ranges cimport Range


cdef enum:
    FEW_PAIRS = 256


cdef inline bint any_pair_near(const GridShape* shape, Batch a, Batch b) noexcept nogil:
    cdef Py_ssize_t i, j, dim = dim_of(shape)
    cdef bint found = False
    for i in range(a.size):
        for j in range(b.size):
            found |= near(shape, a.points + i * dim, b.points + j * dim)
        if found:
            break
    return found


cdef inline bint any_probe_near(const GridShape* shape, Batch a, Batch b) noexcept nogil:
    """Try a few pairs from all over two crowded cells."""
    cdef Py_ssize_t k, dim = dim_of(shape)
    for k in range(16):
        if near(shape, a.points + (a.size * k >> 4) * dim, b.points + (b.size * (7 * k & 15) >> 4) * dim):
            return True
    return False


cdef inline Py_ssize_t keep_near_box(const GridShape* shape, Batch batch, const double* box) noexcept nogil:
    cdef Py_ssize_t i, n_kept = 0, dim = dim_of(shape)
    cdef bint kept
    for i in range(batch.size):
        kept = some_near(shape, batch.points + i * dim, batch.points + i * dim, box)
        swap_points(batch.points, i, n_kept, dim)
        n_kept += kept
    return n_kept


cdef inline double dot(const double* a, const double* b, Py_ssize_t dim) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t k
    for k in range(dim):
        total += a[k] * b[k]
    return total


cdef inline double shadow(
    const double* point, const double* origin, const double* direction, Py_ssize_t dim
) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t k
    for k in range(dim):
        total += (point[k] - origin[k]) * direction[k]
    return total


cdef inline void remove_part(double* vector, const double* along, Py_ssize_t dim) noexcept nogil:
    """Make the vector perpendicular to another."""
    cdef double length = dot(along, along, dim)
    cdef double share = dot(vector, along, dim) / length if length > 1e-30 else 0
    cdef Py_ssize_t k
    for k in range(dim):
        vector[k] -= share * along[k]


cdef inline void turn_across(
    double* direction, Batch points, double eps, Py_ssize_t dim, Py_ssize_t n_space
) noexcept nogil:
    """Make a direction perpendicular to the line or plane through a few of the points."""
    cdef double edges[2][3]
    cdef Py_ssize_t edge, k
    for edge in range(n_space - 1):
        for k in range(n_space):
            edges[edge][k] = (points.points[(points.size - 1) // (edge + 1) * dim + k] - points.points[k]) / eps
        if edge == 1:
            remove_part(edges[1], edges[0], n_space)
        remove_part(direction, edges[edge], n_space)


cdef inline bint are_apart(
    const GridShape* shape, Batch a, Batch b, const double* a_box, const double* b_box, bint as_sheets
) noexcept nogil:
    """Whether the shadows of a and b on one line are over eps apart.

    Two tilted sheets a hair over eps apart have boxes within eps at every scale. Their shadows are not, on the line
    between their boxes once those are small, and on the line across them if they are flat.
    """
    cdef Py_ssize_t i, k, dim = dim_of(shape), n_space = shape.ball.n_space if is_compound(shape) else dim
    cdef double direction[3]
    cdef double longest, length = 0, a_end = -INFINITY, b_start = INFINITY, p = shape.ball.p
    if norm_of(shape) == CHEBYSHEV or p > 64:  # the ball is a box already
        return False
    for k in range(n_space):
        longest = greater(a_box[dim + k] - b_box[k], b_box[dim + k] - a_box[k])
        if is_compound(shape) and 2 * longest > shape.ball.extents[k]:
            return False  # the shorter way may lead through a periodic face
        direction[k] = ((b_box[k] - a_box[k]) + (b_box[dim + k] - a_box[dim + k])) / (2 * shape.ball.eps)
    if norm_of(shape) == EUCLIDEAN:
        if as_sheets:
            turn_across(direction, a, shape.ball.eps, dim, n_space)
        length = dot(direction, direction, n_space)
    else:  # the normal of the ball's surface there
        for k in range(n_space):
            length += pow(fabs(direction[k]), p)
            direction[k] = copysign(pow(fabs(direction[k]), p - 1), direction[k])
    if length < 1e-30:
        return False
    length = sqrt(length) if norm_of(shape) == EUCLIDEAN else pow(length, 1 - 1 / p)
    for i in range(a.size):
        a_end = greater(a_end, shadow(a.points + i * dim, a_box, direction, n_space))
    for i in range(b.size):
        b_start = lesser(b_start, shadow(b.points + i * dim, a_box, direction, n_space))
    cdef double rounding = 1e-13 * (shape.ball.eps + width_of(a_box, dim) + width_of(b_box, dim))
    return b_start - a_end > (shape.ball.eps + rounding) * length


cdef int touch_by_halves(const GridShape* shape, Workspace* workspace, Batch a, Batch b, int depth) except -1 nogil:
    """Whether any point of a is near any of b: drop what the boxes rule out, then halve the wider side."""
    cdef Py_ssize_t middle, dim = dim_of(shape)
    cdef double a_box[2 * MOST_COLUMNS]
    cdef double b_box[2 * MOST_COLUMNS]
    if a.size * b.size <= FEW_PAIRS or depth == MAX_DEPTH:
        return any_pair_near(shape, a, b)
    poll_after(workspace, a.size + b.size)
    fit_box(a.points, a.size, dim, a_box)
    b.size = keep_near_box(shape, b, a_box)
    if b.size == 0:
        return False
    fit_box(b.points, b.size, dim, b_box)
    a.size = keep_near_box(shape, a, b_box)
    if a.size == 0:
        return False
    fit_box(a.points, a.size, dim, a_box)
    if width_of(a_box, dim) == 0:
        a.size = 1
    if width_of(b_box, dim) == 0:
        b.size = 1
    if min(a.size, b.size) <= 4:
        return any_pair_near(shape, a, b)
    if any_probe_near(shape, a, b):
        return True
    if are_apart(shape, a, b, a_box, b_box, False) or (depth % 4 == 0 and are_apart(shape, a, b, a_box, b_box, True)):
        return False
    if width_of(a_box, dim) >= width_of(b_box, dim):
        middle = halve(a, a_box, dim)
    else:
        a, b = b, a
        middle = halve(a, b_box, dim)
    return (
        touch_by_halves(shape, workspace, part_of(a, 0, middle, dim), b, depth + 1)
        or touch_by_halves(shape, workspace, part_of(a, middle, a.size, dim), b, depth + 1)
    )


cdef int crowds_touch(
    const GridShape* shape, const Grid* grid, Py_ssize_t start, Py_ssize_t stop, Range among, Workspace* workspace
) except -1 nogil:
    """Whether any point from start to stop is near any in the range."""
    cdef Py_ssize_t dim = dim_of(shape)
    workspace.queries.size = workspace.candidates.size = 0
    gather(&workspace.queries, grid, start, stop, dim)
    gather(&workspace.candidates, grid, among.start, among.stop, dim)
    cdef Batch a = Batch(workspace.queries.points, NULL, NULL, workspace.queries.size, 0)
    cdef Batch b = Batch(workspace.candidates.points, NULL, NULL, workspace.candidates.size, 0)
    return touch_by_halves(shape, workspace, a, b, 0)
