"""The core test for a crowded cell, where measuring every pair would be quadratic.

Candidates that are near the whole box of the queries count for all of them, and those near none of it are dropped. The
box is then halved for the candidates that are left. Invariant: a query's value is its deficit after all candidates but
those in the batch at hand.
"""

from libc.stdint cimport int64_t

from gridclust._core.geometry.metric cimport all_near, dim_of, fit_box, near, some_near
from gridclust._core.grid.batch cimport MAX_DEPTH, Batch, Workspace, gather, halve, part_of, poll_after, swap, width_of
from gridclust._core.grid.measuring cimport GridShape
from gridclust._core.grid.points cimport MOST_COLUMNS, Grid
from gridclust._core.grid.ranges cimport Range
from gridclust._core.stages.density cimport OPEN, Tally, WeightBounds, conclude, deficit_of, verdict


cdef enum:
    FEW = 12  # queries or candidates: not worth a box


cdef inline int64_t weigh_near(const GridShape* shape, const double* point, Batch among) noexcept nogil:
    cdef Py_ssize_t j, dim = dim_of(shape)
    cdef int64_t total = 0
    if among.values:
        for j in range(among.size):
            total += among.values[j] * near(shape, point, among.points + j * dim)
    else:
        for j in range(among.size):
            total += 1 if near(shape, point, among.points + j * dim) else 0
    return total


cdef inline Py_ssize_t keep_open(const Tally* tally, Batch queries, Py_ssize_t dim) noexcept nogil:
    """Move the open queries to the front, and count them."""
    cdef Py_ssize_t i, n_open = 0
    cdef bint is_kept
    for i in range(queries.size):
        is_kept = tally.states[queries.places[i]] == OPEN
        swap(queries, i, n_open, dim)
        n_open += is_kept
    return n_open


cdef inline void conclude_by_box(
    const GridShape* shape, const Tally* tally, Batch queries, Batch candidates, int64_t weight
) noexcept nogil:
    """The other way round, for candidates that are a pile: decide the queries that are near all of them, or none."""
    cdef Py_ssize_t i, dim = dim_of(shape)
    cdef double box[2 * MOST_COLUMNS]
    cdef const double* point
    fit_box(candidates.points, candidates.size, dim, box)
    for i in range(queries.size):
        point = queries.points + i * dim
        if all_near(shape, point, point, box):
            conclude(tally, queries.places[i], queries.values[i] - weight)
        elif not some_near(shape, point, point, box):
            conclude(tally, queries.places[i], queries.values[i])


cdef int count_by_halves(
    const GridShape* shape, const Tally* tally, Workspace* workspace, Batch queries, Batch candidates, int depth
) except -1 nogil:
    cdef Py_ssize_t i, j, n_left = 0, dim = dim_of(shape)
    cdef double box[2 * MOST_COLUMNS]
    cdef const double* point
    cdef int64_t weight, for_all = 0
    cdef WeightBounds rest = WeightBounds(0, 0)
    cdef bint is_inside, is_left
    poll_after(workspace, queries.size + candidates.size)
    if queries.size <= FEW or candidates.size <= FEW or depth == MAX_DEPTH:
        for i in range(queries.size):
            weight = weigh_near(shape, queries.points + i * dim, candidates)
            conclude(tally, queries.places[i], queries.values[i] - weight)
        return 0
    fit_box(queries.points, queries.size, dim, box)
    if width_of(box, dim) == 0:
        weight = weigh_near(shape, queries.points, candidates)
        for i in range(queries.size):
            conclude(tally, queries.places[i], queries.values[i] - weight)
        return 0
    for j in range(candidates.size):
        point = candidates.points + j * dim
        weight = candidates.values[j] if candidates.values else 1
        is_inside = all_near(shape, point, point, box)
        is_left = some_near(shape, point, point, box) & (not is_inside)
        for_all += weight * is_inside
        rest.least += min(weight, 0) * is_left
        rest.most += max(weight, 0) * is_left
        swap(candidates, j, n_left, dim)
        n_left += is_left
    candidates.size = n_left
    for i in range(queries.size):
        queries.values[i] -= for_all
        tally.states[queries.places[i]] = verdict(tally, queries.values[i], rest.least, rest.most)
    if n_left > queries.size:
        conclude_by_box(shape, tally, queries, candidates, rest.least + rest.most)
    queries.size = keep_open(tally, queries, dim)
    if queries.size:
        i = halve(queries, box, dim)
        count_by_halves(shape, tally, workspace, part_of(queries, 0, i, dim), candidates, depth + 1)
        count_by_halves(shape, tally, workspace, part_of(queries, i, queries.size, dim), candidates, depth + 1)
    return 0


cdef int count_crowd(
    const GridShape* shape, const Tally* tally, const Grid* grid, Py_ssize_t start, Py_ssize_t stop,
    int64_t inner_weight, const Range* ranges, Py_ssize_t n_ranges, Workspace* workspace,
) except -1 nogil:
    """Decide the open points from start to stop. Each has `inner_weight`, and its neighbours in the ranges."""
    cdef Py_ssize_t i, dim = dim_of(shape)
    workspace.queries.size = workspace.candidates.size = 0
    gather(&workspace.queries, grid, start, stop, dim)
    for i in range(n_ranges):
        gather(&workspace.candidates, grid, ranges[i].start, ranges[i].stop, dim)
    cdef Batch queries = workspace.queries, candidates = workspace.candidates
    if not tally.fresh:
        queries.size = keep_open(tally, queries, dim)
    for i in range(queries.size):
        queries.values[i] = deficit_of(tally, queries.places[i]) - inner_weight
    if tally.weights:
        for i in range(candidates.size):
            candidates.values[i] = tally.weights[candidates.places[i]]
    else:
        candidates.values = NULL
    candidates.places = NULL
    return count_by_halves(shape, tally, workspace, queries, candidates, 0)
