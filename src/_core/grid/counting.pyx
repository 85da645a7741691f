"""Which points are core: by the counts of inner and outer cells where they decide, else by distances."""

from libc.math cimport INFINITY
from libc.stdint cimport int64_t, uint8_t, uint32_t
from libc.string cimport memcpy, memset

from gridclust._core.geometry.metric cimport (
    CHEBYSHEV, EUCLIDEAN, MANHATTAN, MINKOWSKI, AnyNorm2D, AnyNorm3D, Ball, Euclidean2D, Shape, Euclidean3D, all_near,
    dim_of, fit_box, near_in, norm_of, some_near, view_ball,
)
from gridclust._core.grid.batch cimport (
    MAX_DEPTH, Batch, copy_point, halve, part_of, poll_if_long, release, reserve, swap, width_of,
)
from gridclust._core.grid.cells cimport Cells, Walk, start_walk, stored_box, view_cells, walk_rows, walk_to
from gridclust._core.stages.density cimport (
    CORE, OPEN, Tally, conclude, deficit_of, is_open, verdict, view_sums, view_tally,
)


cdef enum:
    FEW = 12        # more open points than this are worth a box
    SHORT_RUN = 48  # a longer run is taken cell by cell, by their boxes


cdef int64_t UNSEEN = 1LL << 61  # more than the rows not yet walked can weigh


cdef struct Range:  # bounds on a sum of weights
    int64_t least, most


cdef struct Job:
    Cells cells
    Tally tally
    const int64_t* gains   # with weights: the sum of the positive ones before each cell
    const int64_t* losses  # and of the negative ones, or NULL
    Py_ssize_t n_points, enough_to_try
    Walk inner, outer
    Py_ssize_t n_nearest, n_walked, n_tries
    Batch queries          # the cell's open points, and their deficits
    Batch candidates       # points of outer cells, and their weights
    Range uncopied         # what is in outer cells and not yet among the candidates
    double box[6]
    bint has_box
    void* poll


cdef inline Range weigh(const Job* job, Py_ssize_t first, Py_ssize_t last) noexcept nogil:
    if job.gains == NULL:
        return Range(0, job.cells.starts[last] - job.cells.starts[first])
    return Range(job.losses[last] - job.losses[first] if job.losses else 0, job.gains[last] - job.gains[first])


cdef inline Range weigh_rows(const Job* job, const Walk* walk, Py_ssize_t first, Py_ssize_t last) noexcept nogil:
    cdef Range total = Range(0, 0), run
    cdef Py_ssize_t row
    for row in range(first, last):
        run = weigh(job, walk.at[2 * row], walk.at[2 * row + 1])
        total.least += run.least
        total.most += run.most
    return total


cdef inline void walk_outer(Job* job, Py_ssize_t cell, Py_ssize_t n_rows) noexcept nogil:
    """Take in the stencil's rows up to n_rows. Where the nearest look full enough, the rest may never be needed."""
    if job.n_walked == n_rows:
        return
    walk_rows(&job.outer, job.cells.keys[cell], job.n_walked, n_rows)
    cdef Range weight = weigh_rows(job, &job.outer, job.n_walked, n_rows)
    job.uncopied.least += weight.least
    job.uncopied.most += weight.most - (UNSEEN if n_rows == job.outer.n_rows else 0)
    job.n_walked = n_rows


cdef inline bint worth_trying(Job* job) noexcept nogil:
    """Whether to count the candidates so far. Many queries get a few such tries; then halving them pays better."""
    job.n_tries += 1
    return job.queries.size <= FEW or (job.queries.size <= 256 and job.n_tries <= 4)


cdef inline int64_t weigh_near_in(const Shape* shape, int norm, const double* point, Batch among) noexcept nogil:
    cdef Py_ssize_t j, dim = dim_of(shape)
    cdef int64_t total = 0
    if among.values:
        for j in range(among.size):
            total += among.values[j] & -<int64_t>near_in(shape, norm, point, among.points + j * dim)
    else:
        for j in range(among.size):
            total += 1 if near_in(shape, norm, point, among.points + j * dim) else 0
    return total


cdef inline int64_t weigh_near(const Shape* shape, const double* point, Batch among) noexcept nogil:
    # A constant norm lets each loop be vectorised.
    if norm_of(shape) == EUCLIDEAN:
        return weigh_near_in(shape, EUCLIDEAN, point, among)
    if norm_of(shape) == MANHATTAN:
        return weigh_near_in(shape, MANHATTAN, point, among)
    if norm_of(shape) == CHEBYSHEV:
        return weigh_near_in(shape, CHEBYSHEV, point, among)
    return weigh_near_in(shape, MINKOWSKI, point, among)


cdef inline void charge(const Job* job, Batch queries, int64_t weight, Range rest) noexcept nogil:
    """Count a weight for all queries, and return to each its state, given what may still come."""
    cdef Py_ssize_t i
    for i in range(queries.size):
        queries.values[i] -= weight
        job.tally.states[queries.places[i]] = verdict(&job.tally, queries.values[i], rest.least, rest.most)


cdef inline Py_ssize_t keep_open(const Job* job, Batch queries, Py_ssize_t dim) noexcept nogil:
    cdef Py_ssize_t i, n_open = 0
    cdef bint still_open
    for i in range(queries.size):
        still_open = job.tally.states[queries.places[i]] == OPEN
        swap(queries, i, n_open, dim)
        n_open += still_open
    return n_open


cdef inline bint count_directly(const Shape* shape, const Job* job, Batch queries, Batch candidates) noexcept nogil:
    """Returns whether any query stays open."""
    cdef Py_ssize_t i
    cdef uint8_t state, states = 0
    for i in range(queries.size):
        queries.values[i] -= weigh_near(shape, queries.points + i * dim_of(shape), candidates)
        state = verdict(&job.tally, queries.values[i], job.uncopied.least, job.uncopied.most)
        job.tally.states[queries.places[i]] = state
        states |= state
    return states & OPEN


cdef int count_by_halves(
    const Shape* shape, const Job* job, Batch queries, Batch candidates, int depth
) except -1 nogil:
    """Settle the candidates against the box of the queries, and halve the box for those that are left."""
    cdef Py_ssize_t j, n_left = 0, dim = dim_of(shape)
    cdef double box[6]
    cdef const double* point
    cdef int64_t weight, sure = 0
    cdef Range rest = job.uncopied
    cdef bint inside, unsure
    if queries.size <= FEW or candidates.size <= FEW or depth == MAX_DEPTH:
        count_directly(shape, job, queries, candidates)
        return 0
    poll_if_long(job.poll, queries.size + candidates.size)
    fit_box(queries.points, queries.size, dim, box)
    if width_of(box, dim) == 0:
        charge(job, queries, weigh_near(shape, queries.points, candidates), rest)
        return 0
    for j in range(candidates.size):
        point = candidates.points + j * dim
        weight = candidates.values[j] if candidates.values else 1
        inside = all_near(shape, point, point, box)
        unsure = some_near(shape, point, point, box) & (not inside)
        sure += weight * inside
        rest.least += min(weight, 0) * unsure
        rest.most += max(weight, 0) * unsure
        swap(candidates, j, n_left, dim)
        n_left += unsure
    candidates.size = n_left
    charge(job, queries, sure, rest)
    queries.size = keep_open(job, queries, dim)
    if queries.size:
        j = halve(queries, box, dim)
        count_by_halves(shape, job, part_of(queries, 0, j, dim), candidates, depth + 1)
        count_by_halves(shape, job, part_of(queries, j, queries.size, dim), candidates, depth + 1)
    return 0


cdef inline int count_candidates(const Shape* shape, Job* job) except -1 nogil:
    cdef Batch candidates = job.candidates
    cdef Py_ssize_t k, dim = dim_of(shape)
    candidates.places = NULL
    if job.gains == NULL:
        candidates.values = NULL
    if job.queries.size > FEW and candidates.size > 200:
        count_by_halves(shape, job, job.queries, candidates, 0)
    else:
        for k in range(3 * dim):  # a whole number of vectors saves a mispredicted branch
            candidates.points[candidates.size * dim + k] = INFINITY
        candidates.size = (candidates.size + 3) & ~3
        if not count_directly(shape, job, job.queries, candidates):
            job.queries.size = 0
    job.queries.size = keep_open(job, job.queries, dim)
    job.candidates.size = 0
    return 0


cdef inline int copy_candidates(const Shape* shape, Job* job, Py_ssize_t start, Py_ssize_t n) except -1 nogil:
    cdef Py_ssize_t j, dim = dim_of(shape)
    reserve(&job.candidates, n, dim)
    cdef double* to = job.candidates.points + job.candidates.size * dim
    cdef const double* source = job.cells.points + start * dim
    if start + n + 8 <= job.n_points:  # whole blocks: copying too many is faster than a loop that depends on n
        memcpy(to, source, 8 * dim * sizeof(double))
        for j in range(8, n, 8):
            memcpy(to + j * dim, source + j * dim, 8 * dim * sizeof(double))
    else:
        memcpy(to, source, n * dim * sizeof(double))
    if job.gains:
        for j in range(n):
            job.candidates.values[job.candidates.size + j] = job.tally.weights[start + j]
    job.candidates.size += n
    return 0


cdef int count_long_run(const Shape* shape, Job* job, Py_ssize_t first, Py_ssize_t last) except -1 nogil:
    cdef Py_ssize_t cell, start, n, step = job.enough_to_try, dim = dim_of(shape)
    cdef const double* box
    cdef Range weight
    if not job.has_box:
        fit_box(job.queries.points, job.queries.size, dim, job.box)
        job.has_box = True
    for cell in range(first, last):
        start, n = job.cells.starts[cell], job.cells.stops[cell] - job.cells.starts[cell]
        box = stored_box(&job.cells, cell, dim)
        weight = weigh(job, cell, cell + 1)
        if box == NULL:
            copy_candidates(shape, job, start, n)
        elif all_near(shape, box, box + dim, job.box):
            for start in range(job.queries.size):
                job.queries.values[start] -= weight.least + weight.most
        elif some_near(shape, box, box + dim, job.box):
            while n > step and worth_trying(job):  # the first few of a pile often decide
                copy_candidates(shape, job, start, step)
                count_candidates(shape, job)
                start, n, step = start + step, n - step, min(2 * step, 1024)
                if job.queries.size == 0:
                    return 0
            copy_candidates(shape, job, start, n)
        job.uncopied.least -= weight.least
        job.uncopied.most -= weight.most
        if job.candidates.size >= job.enough_to_try and worth_trying(job):
            count_candidates(shape, job)
            if job.queries.size == 0:
                break
    return 0


cdef inline int count_run(const Shape* shape, Job* job, Py_ssize_t first, Py_ssize_t last) except -1 nogil:
    cdef Py_ssize_t start = job.cells.starts[first], n = job.cells.starts[last] - start
    if n > SHORT_RUN:
        return count_long_run(shape, job, first, last) if job.queries.size else 0
    cdef Range weight = weigh(job, first, last)
    job.uncopied.least -= weight.least
    job.uncopied.most -= weight.most
    return copy_candidates(shape, job, start, n)


cdef inline int count_outer(const Shape* shape, Job* job, Py_ssize_t cell, int64_t inner_count) except -1 nogil:
    """Measure the cell's open points against its outer cells, nearest row first, until each is decided."""
    cdef Py_ssize_t i, row, first, dim = dim_of(shape)
    cdef Batch* queries = &job.queries
    cdef const uint32_t* outer = job.outer.at
    queries.size = job.candidates.size = job.n_tries = 0
    job.has_box = False
    reserve(queries, job.cells.stops[cell] - job.cells.starts[cell], dim)
    reserve(&job.candidates, 0, dim)
    for i in range(job.cells.starts[cell], job.cells.stops[cell]):
        if is_open(&job.tally, i):
            copy_point(queries.points + queries.size * dim, job.cells.points + i * dim, dim)
            queries.values[queries.size] = deficit_of(&job.tally, i) - inner_count
            queries.places[queries.size] = <uint32_t>i
            queries.size += 1
    for row in range(job.outer.n_rows):
        if row == job.n_walked:
            count_candidates(shape, job)
            if queries.size == 0:
                return 0
            walk_outer(job, cell, job.outer.n_rows)
        first = outer[2 * row]
        if row < job.inner.n_rows:
            count_run(shape, job, first, job.inner.at[2 * row])
            first = job.inner.at[2 * row + 1]
        count_run(shape, job, first, outer[2 * row + 1])
        if job.candidates.size >= job.enough_to_try and worth_trying(job):
            count_candidates(shape, job)
            if queries.size == 0:
                return 0
    count_candidates(shape, job)
    for i in range(queries.size):
        conclude(&job.tally, queries.places[i], queries.values[i])
    return 0


cdef inline bint any_open(const Tally* tally, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(start, stop):
        if is_open(tally, i):
            return True
    return False


cdef int count_range(const Shape* shape, Job* job, Py_ssize_t first, Py_ssize_t last) except -1 nogil:
    cdef Py_ssize_t cell, start, stop
    cdef Range inner
    cdef int64_t inner_count, need = job.tally.need
    cdef bint counts_only_grow = job.tally.fresh and job.losses == NULL
    cdef uint8_t state
    for cell in range(first, last):
        start, stop = job.cells.starts[cell], job.cells.stops[cell]
        if not any_open(&job.tally, start, stop):
            continue
        inner = weigh(job, cell, cell + 1)
        state = CORE
        if not counts_only_grow or verdict(&job.tally, need, inner.most, inner.most) != CORE:
            if job.inner.n_rows > 1 or job.inner.edges[1] > 1:
                walk_to(&job.inner, job.cells.keys[cell])
                inner = weigh_rows(job, &job.inner, 0, job.inner.n_rows)
            else:
                job.inner.at[0], job.inner.at[1] = <uint32_t>cell, <uint32_t>cell + 1
            inner_count = inner.least + inner.most
            if not counts_only_grow or verdict(&job.tally, need, inner_count, inner_count) != CORE:
                job.uncopied, job.n_walked = Range(-inner.least, UNSEEN - inner.most), 0
                walk_outer(job, cell, job.n_nearest)
                if not counts_only_grow or (job.uncopied.most - UNSEEN) // 2 < need - inner_count:
                    walk_outer(job, cell, job.outer.n_rows)
                state = OPEN
                if job.tally.fresh:
                    state = verdict(&job.tally, need - inner_count, job.uncopied.least, job.uncopied.most)
        if state == OPEN:
            count_outer(shape, job, cell, inner_count)
        elif stop - start == 1:
            job.tally.states[start] = state
        else:
            memset(job.tally.states + start, state, stop - start)
    return 0


def find_cores(
    cells, stencil, ball, tally, const int64_t[::1] gains, const int64_t[::1] losses,
    Py_ssize_t enough_to_try, poll, Py_ssize_t first, Py_ssize_t last,
):
    """Decide the open points of cells first to last - 1."""
    cdef Ball shape = view_ball(ball)
    cdef Job job
    job.cells, job.tally, job.n_points = view_cells(cells), view_tally(tally), len(cells.points)
    job.gains, job.losses = view_sums(gains), view_sums(losses)
    job.queries = job.candidates = Batch(NULL, NULL, NULL, 0, 0)
    job.enough_to_try, job.poll = enough_to_try, <void*>poll
    start_walk(&job.inner, cells.keys, stencil.inner)
    start_walk(&job.outer, cells.keys, stencil.outer)
    job.n_nearest = job.outer.n_rows if job.outer.n_rows < 12 else max(5, job.inner.n_rows)
    try:
        with nogil:
            if shape.norm == EUCLIDEAN and shape.dim == 2:
                count_range(<Euclidean2D*>&shape, &job, first, last)
            elif shape.norm == EUCLIDEAN:
                count_range(<Euclidean3D*>&shape, &job, first, last)
            elif shape.dim == 2:
                count_range(<AnyNorm2D*>&shape, &job, first, last)
            else:
                count_range(<AnyNorm3D*>&shape, &job, first, last)
    finally:
        release(&job.queries)
        release(&job.candidates)
