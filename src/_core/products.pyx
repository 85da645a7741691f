"""Pairs from blocks of dot products, and the exact test for those that the products cannot decide."""

from libc.stdint cimport int64_t, uint32_t

from gridclust._core.geometry.metric cimport AnyNormND, add_exact_term, near, view_ball, Ball


def sift_block(
    const float[:, ::1] dots, const float[:, ::1] row_bars, const float[:, ::1] column_bars,
    Py_ssize_t first_row, Py_ssize_t first_column, bint upper_only, uint32_t[:, ::1] out,
):
    """Write the pairs that are surely near at the front of `out`, and those that may be at its back; count both.

    Each point has two bars. A product below the sum of the first ones is far; one above that of the second is near.
    """
    cdef Py_ssize_t i, j, block, start, stop, place, n_sure = 0, n_unsure = 0
    cdef const float* row
    cdef const float* low = &column_bars[0, 0]
    cdef const float* high = &column_bars[1, 0]
    cdef float row_low, row_high
    cdef int any_close, sure
    with nogil:
        for i in range(dots.shape[0]):
            row, row_low, row_high = &dots[i, 0], row_bars[0, i], row_bars[1, i]
            start = max(0, first_row + i + 1 - first_column) if upper_only else 0
            for block in range(start, dots.shape[1], 64):
                stop, any_close = min(block + 64, dots.shape[1]), 0
                for j in range(block, stop):
                    any_close |= row[j] >= row_low + low[j]
                for j in range(block, stop if any_close else block):
                    if row[j] >= row_low + low[j]:
                        sure = row[j] > row_high + high[j]
                        place = n_sure if sure else out.shape[0] - 1 - n_unsure
                        out[place, 0], out[place, 1] = <uint32_t>(first_row + i), <uint32_t>(first_column + j)
                        n_sure += sure
                        n_unsure += 1 - sure
    return n_sure, n_unsure


def keep_near(const double[:, ::1] a, const double[:, ::1] b, ball, uint32_t[:, ::1] pairs):
    """Move the pairs (row of a, row of b) that are neighbours to the front, and count them."""
    cdef AnyNormND shape = AnyNormND(view_ball(ball))
    cdef Py_ssize_t k, n_kept = 0
    with nogil:
        for k in range(pairs.shape[0]):
            pairs[n_kept, 0], pairs[n_kept, 1] = pairs[k, 0], pairs[k, 1]
            n_kept += near(&shape, &a[pairs[k, 0], 0], &b[pairs[k, 1], 0])
    return n_kept


def keep_short(const double[::1] differences, const int64_t[::1] starts, ball, uint32_t[:, ::1] pairs):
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
