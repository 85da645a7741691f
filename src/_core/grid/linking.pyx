"""Which cells of core points are in one cluster. All points of a cell are neighbours, so cells are the nodes."""

from libc.math cimport INFINITY, copysign, fabs, pow, sqrt
from libc.stdint cimport int64_t, uint8_t, uint32_t

from gridclust._core.common.base cimport greater, lesser
from gridclust._core.geometry.metric cimport (
    CHEBYSHEV, EUCLIDEAN, AnyNorm2D, AnyNorm3D, Ball, Euclidean2D, Shape, Euclidean3D, dim_of, fit_box, near, norm_of,
    some_near, view_ball,
)
from gridclust._core.grid.batch cimport (
    MAX_DEPTH, Batch, copy_point, halve, part_of, poll_if_long, release, reserve, swap_points, width_of,
)
from gridclust._core.grid.cells cimport Cells, Walk, start_walk, stored_box, view_cells, walk_to
from gridclust._core.stages.unionfind cimport find, join


cdef enum:
    FEW_PAIRS = 256


cdef struct Job:
    Cells cells
    Walk behind             # the half of the stencil that comes before a cell
    const int64_t* inner    # the key offsets of the inner cells in those rows
    uint32_t* parent
    uint8_t* put_off
    bint thorough
    Batch ours, theirs
    void* poll


cdef inline Batch points_of(const Cells* cells, Py_ssize_t cell, Py_ssize_t dim) noexcept nogil:
    return Batch(cells.points + cells.starts[cell] * dim, NULL, NULL, cells.stops[cell] - cells.starts[cell], 0)


cdef inline bint any_pair_near(const Shape* shape, Batch a, Batch b) noexcept nogil:
    cdef Py_ssize_t i, j, dim = dim_of(shape)
    cdef bint found = False
    for i in range(a.size):
        for j in range(b.size):
            found |= near(shape, a.points + i * dim, b.points + j * dim)
        if found:
            break
    return found


cdef inline bint any_probe_near(const Shape* shape, Batch a, Batch b) noexcept nogil:
    """Try a few pairs from all over two crowded cells."""
    cdef Py_ssize_t k, dim = dim_of(shape)
    for k in range(16):
        if near(shape, a.points + (a.size * k >> 4) * dim, b.points + (b.size * (7 * k & 15) >> 4) * dim):
            return True
    return False


cdef inline Py_ssize_t keep_near_box(const Shape* shape, Batch batch, const double* box) noexcept nogil:
    cdef Py_ssize_t i, n_kept = 0, dim = dim_of(shape)
    cdef bint kept
    for i in range(batch.size):
        kept = some_near(shape, batch.points + i * dim, batch.points + i * dim, box)
        swap_points(batch.points, i, n_kept, dim)
        n_kept += kept
    return n_kept


cdef inline bint apart_across(
    const Shape* shape, Batch a, Batch b, const double* a_box, const double* b_box
) noexcept nogil:
    """Whether a and b are over eps apart along the line between their boxes.

    Two tilted sheets a hair over eps apart have boxes within eps at every scale. Their shadows on this line do not.
    """
    cdef Py_ssize_t i, k, dim = dim_of(shape)
    cdef double direction[3]
    cdef double length = 0, a_end = -INFINITY, b_start = INFINITY, p = shape.ball.p
    if norm_of(shape) == CHEBYSHEV or p > 64:  # the ball is a box already
        return False
    for k in range(dim):
        direction[k] = ((b_box[k] - a_box[k]) + (b_box[dim + k] - a_box[dim + k])) / (2 * shape.ball.eps)
        if norm_of(shape) == EUCLIDEAN:
            length += direction[k] * direction[k]
        else:  # the normal of the ball's surface there
            length += pow(fabs(direction[k]), p)
            direction[k] = copysign(pow(fabs(direction[k]), p - 1), direction[k])
    if length < 1e-30:
        return False
    length = sqrt(length) if norm_of(shape) == EUCLIDEAN else pow(length, 1 - 1 / p)
    for i in range(a.size):
        a_end = greater(a_end, shadow(a.points + i * dim, a_box, direction, dim))
    for i in range(b.size):
        b_start = lesser(b_start, shadow(b.points + i * dim, a_box, direction, dim))
    return b_start - a_end > shape.ball.eps * length * (1 + 1e-13)


cdef inline double shadow(
    const double* point, const double* origin, const double* direction, Py_ssize_t dim
) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t k
    for k in range(dim):
        total += (point[k] - origin[k]) * direction[k]
    return total


cdef int touch_by_halves(const Shape* shape, const Job* job, Batch a, Batch b, int depth) except -1 nogil:
    """Whether any point of a is near any of b: drop what the boxes rule out, then halve the wider side."""
    cdef Py_ssize_t middle, dim = dim_of(shape)
    cdef double a_box[6]
    cdef double b_box[6]
    if a.size * b.size <= FEW_PAIRS or depth == MAX_DEPTH:
        return any_pair_near(shape, a, b)
    poll_if_long(job.poll, a.size + b.size)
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
    if apart_across(shape, a, b, a_box, b_box):
        return False
    if width_of(a_box, dim) >= width_of(b_box, dim):
        middle = halve(a, a_box, dim)
    else:
        a, b = b, a
        middle = halve(a, b_box, dim)
    return (
        touch_by_halves(shape, job, part_of(a, 0, middle, dim), b, depth + 1)
        or touch_by_halves(shape, job, part_of(a, middle, a.size, dim), b, depth + 1)
    )


cdef inline Batch copy_near_box(const Shape* shape, Batch source, const double* box, Batch to) noexcept nogil:
    cdef Py_ssize_t i, dim = dim_of(shape)
    cdef Batch copy = Batch(to.points, NULL, NULL, 0, 0)
    for i in range(source.size):
        copy_point(copy.points + copy.size * dim, source.points + i * dim, dim)
        copy.size += some_near(shape, source.points + i * dim, source.points + i * dim, box)
    return copy


cdef inline const double* box_of(const Cells* cells, Py_ssize_t cell, Py_ssize_t dim, double* spare) noexcept nogil:
    cdef const double* box = stored_box(cells, cell, dim)
    if box:
        return box
    fit_box(cells.points + cells.starts[cell] * dim, cells.stops[cell] - cells.starts[cell], dim, spare)
    return spare


cdef int crowded_cells_touch(const Shape* shape, Job* job, Py_ssize_t cell, Py_ssize_t other) except -1 nogil:
    cdef Py_ssize_t dim = dim_of(shape)
    cdef Batch a = points_of(&job.cells, cell, dim), b = points_of(&job.cells, other, dim)
    cdef double spare[12]
    cdef const double* a_box = box_of(&job.cells, cell, dim, spare)
    cdef const double* b_box = box_of(&job.cells, other, dim, spare + 6)
    if not some_near(shape, a_box, a_box + dim, b_box):
        return False
    if any_probe_near(shape, a, b):
        return True
    if not job.thorough:  # easier links will often join them first
        job.put_off[cell] = True
        return False
    reserve(&job.ours, a.size, dim)
    reserve(&job.theirs, b.size, dim)
    a, b = copy_near_box(shape, a, b_box, job.ours), copy_near_box(shape, b, a_box, job.theirs)
    return touch_by_halves(shape, job, a, b, 0)


cdef int link_range(const Shape* shape, Job* job, Py_ssize_t first, Py_ssize_t last) except -1 nogil:
    cdef Py_ssize_t cell, other, row, dim = dim_of(shape)
    cdef uint32_t root, other_root
    cdef int64_t offset
    cdef Batch ours, theirs
    cdef bint linked
    for cell in range(first, last):
        if job.thorough and not job.put_off[cell]:
            continue
        walk_to(&job.behind, job.cells.keys[cell])
        root, ours = find(job.parent, <uint32_t>cell), points_of(&job.cells, cell, dim)
        for row in range(job.behind.n_rows):
            for other in range(<Py_ssize_t>job.behind.at[2 * row + 1] - 1, <Py_ssize_t>job.behind.at[2 * row] - 1, -1):
                other_root = find(job.parent, <uint32_t>other)
                if other_root == root:
                    continue
                offset, theirs = job.cells.keys[other] - job.cells.keys[cell], points_of(&job.cells, other, dim)
                if job.inner[2 * row] <= offset < job.inner[2 * row + 1]:
                    linked = True
                elif ours.size * theirs.size <= FEW_PAIRS:
                    linked = any_pair_near(shape, ours, theirs)
                else:
                    linked = crowded_cells_touch(shape, job, cell, other)
                if linked:
                    root = join(job.parent, root, other_root)
    return 0


def link_cells(
    cores, stencil, ball, uint32_t[::1] parent, uint8_t[::1] put_off, bint thorough, poll,
    Py_ssize_t first, Py_ssize_t last,
):
    """Join cells first to last - 1 to the cells before them.

    A quick round marks in `put_off` the cells that it could not finish; a thorough one finishes those.
    """
    cdef Ball shape = view_ball(ball)
    cdef const int64_t[:, ::1] inner = stencil.inner_behind
    cdef Job job
    job.cells, job.inner, job.parent, job.put_off = view_cells(cores), &inner[0, 0], &parent[0], &put_off[0]
    job.ours = job.theirs = Batch(NULL, NULL, NULL, 0, 0)
    job.thorough, job.poll = thorough, <void*>poll
    start_walk(&job.behind, cores.keys, stencil.behind)
    try:
        with nogil:
            if shape.norm == EUCLIDEAN and shape.dim == 2:
                link_range(<Euclidean2D*>&shape, &job, first, last)
            elif shape.norm == EUCLIDEAN:
                link_range(<Euclidean3D*>&shape, &job, first, last)
            elif shape.dim == 2:
                link_range(<AnyNorm2D*>&shape, &job, first, last)
            else:
                link_range(<AnyNorm3D*>&shape, &job, first, last)
    finally:
        release(&job.ours)
        release(&job.theirs)
