"""Border points, and new points: each takes the lowest cluster number among the core points near it."""

from libc.stdint cimport uint32_t
from libc.string cimport memcpy

from gridclust._core.common.base cimport BORDER, NOISE
from gridclust._core.geometry.metric cimport (
    EUCLIDEAN, AnyNorm2D, AnyNorm3D, Ball, Euclidean2D, Shape, Euclidean3D, all_near, dim_of, fit_box, near, some_near,
    view_ball,
)
from gridclust._core.grid.batch cimport (
    MAX_DEPTH, Batch, copy_point, halve, part_of, poll_if_long, release, reserve, swap, width_of,
)
from gridclust._core.grid.cells cimport MOST_LISTED, Cells, Walk, list_runs, start_walk, stored_box, view_cells, walk_to


cdef enum:
    FEW = 24  # more queries than this in a cell are worth subdividing


cdef struct Job:
    Cells queries, cores
    const uint32_t* numbers  # of each core cell
    uint32_t* marks          # by the place of each query
    Walk inner, outer
    uint32_t around[MOST_LISTED]  # the core cells in the stencil
    Py_ssize_t n_around
    uint32_t lowest               # of their numbers
    Batch asking, candidates  # copies to subdivide; the candidates' values are their cluster numbers
    void* poll


cdef inline bint any_near(const Shape* shape, const Cells* cores, Py_ssize_t cell, const double* point) noexcept nogil:
    cdef Py_ssize_t j, dim = dim_of(shape)
    cdef const double* box = stored_box(cores, cell, dim)
    if box and not some_near(shape, point, point, box):
        return False
    for j in range(cores.starts[cell], cores.stops[cell]):
        if near(shape, point, cores.points + j * dim):
            return True
    return False


cdef inline uint32_t lowest_near(const Shape* shape, const Job* job, const double* point, uint32_t best) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(job.n_around):
        if job.numbers[job.around[k]] < best and any_near(shape, &job.cores, job.around[k], point):
            best = job.numbers[job.around[k]]
            if best == job.lowest:
                break
    return best


cdef int attach_by_halves(
    const Shape* shape, const Job* job, Batch queries, Batch candidates, uint32_t best, int depth
) except -1 nogil:
    """Settle the candidates against the box of the queries, and halve the box for those that are left."""
    cdef Py_ssize_t i, j, n_left = 0, dim = dim_of(shape)
    cdef double box[6]
    cdef const double* point
    cdef uint32_t lowest
    cdef bint kept, all_equal = False
    if queries.size > 4 and candidates.size:
        poll_if_long(job.poll, queries.size + candidates.size)
        fit_box(queries.points, queries.size, dim, box)
        all_equal = width_of(box, dim) == 0
        for j in range(candidates.size):
            point = candidates.points + j * dim
            if candidates.values[j] < best and all_near(shape, point, point, box):
                best = <uint32_t>candidates.values[j]
            kept = (candidates.values[j] < best) & some_near(shape, point, point, box)
            swap(candidates, j, n_left, dim)
            n_left += kept
        candidates.size = n_left
        if candidates.size > 8 and not all_equal and depth < MAX_DEPTH:
            i = halve(queries, box, dim)
            attach_by_halves(shape, job, part_of(queries, 0, i, dim), candidates, best, depth + 1)
            return attach_by_halves(shape, job, part_of(queries, i, queries.size, dim), candidates, best, depth + 1)
    for i in range(queries.size):
        if i == 0 or not all_equal:
            lowest, point = best, queries.points + i * dim
            for j in range(candidates.size):
                if candidates.values[j] < lowest and near(shape, point, candidates.points + j * dim):
                    lowest = <uint32_t>candidates.values[j]
        job.marks[queries.places[i]] = lowest | BORDER
    return 0


cdef int attach_crowd(const Shape* shape, Job* job, Py_ssize_t start, Py_ssize_t n, uint32_t best) except -1 nogil:
    cdef Py_ssize_t k, cell, j, dim = dim_of(shape)
    cdef double box[6]
    cdef const double* core_box
    cdef Batch* candidates = &job.candidates
    reserve(&job.asking, n, dim)
    memcpy(job.asking.points, job.queries.points + start * dim, n * dim * sizeof(double))
    for j in range(n):
        job.asking.places[j] = <uint32_t>(start + j)
    fit_box(job.asking.points, n, dim, box)
    candidates.size = 0
    for k in range(job.n_around):
        cell = job.around[k]
        core_box = stored_box(&job.cores, cell, dim)
        if job.numbers[cell] >= best or (core_box and not some_near(shape, core_box, core_box + dim, box)):
            continue
        reserve(candidates, job.cores.stops[cell] - job.cores.starts[cell], dim)
        for j in range(job.cores.starts[cell], job.cores.stops[cell]):
            copy_point(candidates.points + candidates.size * dim, job.cores.points + j * dim, dim)
            candidates.values[candidates.size] = job.numbers[cell]
            candidates.size += 1
    return attach_by_halves(
        shape, job, Batch(job.asking.points, NULL, job.asking.places, n, 0),
        Batch(candidates.points, candidates.values, NULL, candidates.size, 0), best, 0,
    )


cdef inline uint32_t lowest_number(Job* job, const Walk* walk) noexcept nogil:
    """List the core cells under a stencil, and return the lowest of their numbers."""
    cdef Py_ssize_t k
    cdef uint32_t lowest = NOISE
    job.n_around = list_runs(walk, NULL, job.around)
    for k in range(job.n_around):
        lowest = min(lowest, job.numbers[job.around[k]])
    return lowest


cdef int attach_range(const Shape* shape, Job* job, Py_ssize_t first, Py_ssize_t last) except -1 nogil:
    cdef Py_ssize_t cell, i, start, stop
    cdef uint32_t best
    for cell in range(first, last):
        start, stop = job.queries.starts[cell], job.queries.stops[cell]
        if start == stop:
            continue
        walk_to(&job.inner, job.queries.keys[cell])
        best = lowest_number(job, &job.inner)
        walk_to(&job.outer, job.queries.keys[cell])
        job.lowest = lowest_number(job, &job.outer)
        if best == job.lowest:
            for i in range(start, stop):
                job.marks[i] = best | BORDER
        elif stop - start > FEW:
            attach_crowd(shape, job, start, stop - start, best)
        else:
            for i in range(start, stop):
                job.marks[i] = lowest_near(shape, job, job.queries.points + i * dim_of(shape), best) | BORDER
    return 0


def attach_borders(
    queries, cores, const uint32_t[::1] numbers, stencil, ball, uint32_t[::1] marks, poll,
    Py_ssize_t first, Py_ssize_t last,
):
    """Mark the points of the query cells first to last - 1 as border or noise."""
    cdef Ball shape = view_ball(ball)
    cdef Job job
    job.queries, job.cores = view_cells(queries), view_cells(cores)
    job.numbers, job.marks, job.poll = &numbers[0], &marks[0], <void*>poll
    job.asking = job.candidates = Batch(NULL, NULL, NULL, 0, 0)
    start_walk(&job.inner, cores.keys, stencil.inner)
    start_walk(&job.outer, cores.keys, stencil.outer)
    try:
        with nogil:
            if shape.norm == EUCLIDEAN and shape.dim == 2:
                attach_range(<Euclidean2D*>&shape, &job, first, last)
            elif shape.norm == EUCLIDEAN:
                attach_range(<Euclidean3D*>&shape, &job, first, last)
            elif shape.dim == 2:
                attach_range(<AnyNorm2D*>&shape, &job, first, last)
            else:
                attach_range(<AnyNorm3D*>&shape, &job, first, last)
    finally:
        release(&job.asking)
        release(&job.candidates)


def mark_cores(cores, const uint32_t[::1] numbers, uint32_t[::1] marks, Py_ssize_t first, Py_ssize_t last):
    cdef Cells cells = view_cells(cores)
    cdef Py_ssize_t cell, i
    cdef uint32_t number
    with nogil:
        for cell in range(first, last):
            number = numbers[cell]
            for i in range(cells.starts[cell], cells.stops[cell]):
                marks[i] = number
