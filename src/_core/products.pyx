"""Pairs from blocks of dot products, and the exact test for those that the products cannot decide."""

from cython cimport floating
from libc.stdint cimport int32_t, int64_t, uint32_t

from gridclust._core.geometry.metric cimport AnyNormND, add_exact_term, near, view_ball, Ball


cdef enum:
    RUN = 32  # products are first tested this many at a time, in vector steps: most runs hold no neighbour


def scale_rows(
    const double[:, ::1] points,  # IN
    const double[::1] centre,     # IN
    double eps,
    floating[:, ::1] scaled,      # OUT
):
    """(points - centre) / eps, in one pass."""
    cdef Py_ssize_t i, k
    cdef double factor = 1 / eps
    with nogil:
        for i in range(points.shape[0]):
            for k in range(points.shape[1]):
                scaled[i, k] = <floating>((points[i, k] - centre[k]) * factor)


cdef inline bint any_close(const float* dots, const float* low, float row_low) noexcept nogil:
    cdef Py_ssize_t j
    cdef int32_t count = 0
    for j in range(RUN):
        count += dots[j] >= row_low + low[j]
    return count != 0


def select_pairs(
    const float[:, ::1] dots,           # IN
    const float[:, ::1] row_bounds,     # IN
    const float[:, ::1] column_bounds,  # IN
    Py_ssize_t first_row,
    Py_ssize_t first_column,
    bint upper_only,                    # only pairs whose row comes before their column
    uint32_t[:, ::1] out,               # OUT
):
    """Write the pairs that are surely near at the front of `out`, and those that may be at its back; count both.

    In units of eps, a and b are neighbours if a.b >= (|a|^2 - 1/2) / 2 + (|b|^2 - 1/2) / 2. Each point has a low and
    a high bound on its term, which allow for all rounding:

        ---- far ----|---- unsure ----|---- near ---->  a.b
               low[a] + low[b]  high[a] + high[b]
    """
    cdef Py_ssize_t i, j, start, stop, place, n_sure = 0, n_unsure = 0
    cdef const float* row
    cdef const float* low = &column_bounds[0, 0]
    cdef const float* high = &column_bounds[1, 0]
    cdef float row_low, row_high
    cdef int sure
    with nogil:
        for i in range(dots.shape[0]):
            row, row_low, row_high = &dots[i, 0], row_bounds[0, i], row_bounds[1, i]
            stop = max(0, first_row + i + 1 - first_column) if upper_only else 0
            while stop < dots.shape[1]:
                start, stop = stop, min(stop + RUN, dots.shape[1])
                if stop - start == RUN and not any_close(row + start, low + start, row_low):
                    continue
                for j in range(start, stop):
                    if row[j] >= row_low + low[j]:
                        sure = row[j] > row_high + high[j]
                        place = n_sure if sure else out.shape[0] - 1 - n_unsure
                        out[place, 0], out[place, 1] = <uint32_t>(first_row + i), <uint32_t>(first_column + j)
                        n_sure += sure
                        n_unsure += 1 - sure
    return n_sure, n_unsure


def keep_near(
    const double[:, ::1] a,  # IN
    const double[:, ::1] b,  # IN
    ball,
    uint32_t[:, ::1] pairs,  # IN and OUT
):
    """Move the pairs (row of a, row of b) that are neighbours to the front, and count them."""
    cdef AnyNormND shape = AnyNormND(view_ball(ball))
    cdef Py_ssize_t k, n_kept = 0
    with nogil:
        for k in range(pairs.shape[0]):
            pairs[n_kept, 0], pairs[n_kept, 1] = pairs[k, 0], pairs[k, 1]
            n_kept += near(&shape, &a[pairs[k, 0], 0], &b[pairs[k, 1], 0])
    return n_kept


def keep_near_sparse(
    const double[::1] differences,  # IN
    const int64_t[::1] starts,      # IN
    ball,
    uint32_t[:, ::1] pairs,         # IN and OUT
):
    """keep_near for sparse rows, given each pair's stored differences in column order. Zeros add nothing."""
    cdef Ball view = view_ball(ball)
    cdef Py_ssize_t k, j, n_kept = 0
    cdef double total
    with nogil:
        for k in range(pairs.shape[0]):
            total = 0
            for j in range(starts[k], starts[k + 1]):
                total = add_exact_term(&view, total, differences[j])
            pairs[n_kept, 0], pairs[n_kept, 1] = pairs[k, 0], pairs[k, 1]
            n_kept += total <= view.power_limit
    return n_kept
