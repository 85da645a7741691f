"""The lowest cluster near each point of a crowded cell, where measuring every pair would be quadratic.

The value of a candidate is its cluster number. Invariant: `best` is a number that is near all queries of the box at
hand, and only candidates with a lower one that may be near some of them are kept for its halves.
"""

from libc.stdint cimport uint32_t

from gridclust._core.common.base cimport BORDER
from gridclust._core.geometry.metric cimport all_near, dim_of, fit_box, near, some_near
from gridclust._core.grid.batch cimport MAX_DEPTH, Batch, Workspace, gather, halve, part_of, poll_after, swap, width_of
from gridclust._core.grid.measuring cimport GridShape
from gridclust._core.grid.points cimport MOST_COLUMNS, Grid
from gridclust._core.grid.ranges cimport Range, Ranges
from gridclust._core.grid.reaching cimport Runs, first_run_of


cdef inline Py_ssize_t keep_in_reach(
    const GridShape* shape, Batch queries, Batch candidates, uint32_t best,
    uint32_t* marks,  # OUT: by row
) noexcept nogil:
    """For candidates that are a pile: mark the queries that are near all of them or none, and count the others."""
    cdef Py_ssize_t i, n_kept = 0, dim = dim_of(shape)
    cdef double box[2 * MOST_COLUMNS]
    cdef const double* point
    cdef uint32_t lowest = best
    fit_box(candidates.points, candidates.size, dim, box)
    for i in range(candidates.size):
        lowest = min(lowest, <uint32_t>candidates.values[i])
    for i in range(queries.size):
        point = queries.points + i * dim
        if all_near(shape, point, point, box):
            marks[queries.places[i]] = lowest | BORDER
        elif not some_near(shape, point, point, box):
            marks[queries.places[i]] = best | BORDER
        else:
            swap(queries, i, n_kept, dim)
            n_kept += 1
    return n_kept


cdef int attach_by_halves(
    const GridShape* shape, Workspace* workspace, Batch queries, Batch candidates, uint32_t best, int depth,
    uint32_t* marks,  # OUT: by row
) except -1 nogil:
    """Settle the candidates against the box of the queries, and halve the box for those that are left."""
    cdef Py_ssize_t i, j, n_left = 0, dim = dim_of(shape)
    cdef double box[2 * MOST_COLUMNS]
    cdef const double* point
    cdef uint32_t lowest
    cdef bint kept, all_equal = False
    if queries.size > 4 and candidates.size:
        poll_after(workspace, queries.size + candidates.size)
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
        if n_left > queries.size:
            queries.size = keep_in_reach(shape, queries, candidates, best, marks)
        if candidates.size > 8 and not all_equal and depth < MAX_DEPTH:
            i = halve(queries, box, dim)
            attach_by_halves(shape, workspace, part_of(queries, 0, i, dim), candidates, best, depth + 1, marks)
            queries = part_of(queries, i, queries.size, dim)
            return attach_by_halves(shape, workspace, queries, candidates, best, depth + 1, marks)
    for i in range(queries.size):
        if i == 0 or not all_equal:
            lowest, point = best, queries.points + i * dim
            for j in range(candidates.size):
                if candidates.values[j] < lowest and near(shape, point, candidates.points + j * dim):
                    lowest = <uint32_t>candidates.values[j]
        marks[queries.places[i]] = lowest | BORDER
    return 0


cdef int attach_crowd(
    const GridShape* shape, const Grid* queries, Py_ssize_t start, Py_ssize_t stop, uint32_t best,
    const Ranges* outer, const Runs* runs, const uint32_t* numbers, Workspace* workspace,
    uint32_t* marks,  # OUT: by row
) except -1 nogil:
    """Mark the queries from start to stop, all of which are near a core point of cluster `best`, or of none."""
    cdef Py_ssize_t row, i, dim = dim_of(shape)
    cdef Range rest, part
    cdef uint32_t number
    cdef Batch* candidates = &workspace.candidates
    workspace.queries.size = candidates.size = 0
    gather(&workspace.queries, queries, start, stop, dim)
    for i in range(start, stop):
        workspace.queries.places[i - start] = queries.rows[i]
    for row in range(outer.n_rows):
        rest = outer.rows[row]
        while rest.start < rest.stop:
            part = first_run_of(runs, rest)
            number, rest.start = numbers[runs.of_point[part.start]], part.stop
            if number < best:
                gather(candidates, outer.grid, part.start, part.stop, dim)
                for i in range(candidates.size - (part.stop - part.start), candidates.size):
                    candidates.values[i] = number
    return attach_by_halves(
        shape, workspace, Batch(workspace.queries.points, NULL, workspace.queries.places, stop - start, 0),
        Batch(candidates.points, candidates.values, NULL, candidates.size, 0), best, 0, marks,
    )
