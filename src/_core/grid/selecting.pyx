"""Between the stages: some of the points of a grid become a grid of their own."""

import numpy as np

from libc.stdint cimport int16_t, int64_t, uint8_t, uint32_t
from libc.string cimport memcpy

from gridclust._core.common.lanes cimport ALL_LANES, LANES, Mask, only_lane, read_flags
from gridclust._core.grid.points cimport Grid, view_grid


cdef enum:
    MOST_LISTED = 256


cdef inline void copy_points(
    const Grid* source, Py_ssize_t i, Py_ssize_t n, bint has_z, const Grid* target, Py_ssize_t place
) noexcept nogil:
    memcpy(target.keys + place, source.keys + i, n * sizeof(int64_t))
    memcpy(target.x + place, source.x + i, n * sizeof(uint32_t))
    memcpy(target.rows + place, source.rows + i, n * sizeof(uint32_t))
    memcpy(target.y + place, source.y + i, n * sizeof(int16_t))
    if has_z:
        memcpy(target.z + place, source.z + i, n * sizeof(int16_t))


cdef inline void select(
    Grid source, const uint8_t* is_chosen, Py_ssize_t start, Py_ssize_t stop, bint has_z, Grid target, Py_ssize_t place
) noexcept nogil:
    """A block that is chosen whole is copied at once. Single points are listed first, which takes no branch."""
    cdef uint32_t listed[MOST_LISTED + LANES]
    cdef Py_ssize_t i, k, n_listed = 0
    cdef Mask chosen
    for i in range(start, stop, 8):
        if i + LANES <= stop:
            chosen = read_flags(is_chosen + i)
        else:
            chosen = 0
            for k in range(stop - i):
                chosen |= only_lane(k) * is_chosen[i + k]
        if chosen == ALL_LANES or n_listed >= MOST_LISTED:
            for k in range(n_listed):
                copy_points(&source, listed[k], 1, has_z, &target, place + k)
            place, n_listed = place + n_listed, 0
        if chosen == ALL_LANES:
            copy_points(&source, i, LANES, has_z, &target, place)
            place += LANES
        elif chosen:
            for k in range(LANES):
                listed[n_listed] = <uint32_t>(i + k)
                n_listed += chosen >> 8 * k + 7 & 1
    for k in range(n_listed):
        copy_points(&source, listed[k], 1, has_z, &target, place + k)


def select_points(
    grid, const uint8_t[::1] is_chosen,
    target,  # OUT
    Py_ssize_t start, Py_ssize_t stop, Py_ssize_t place,
):
    """Copy the chosen points from start to stop to the target, from `place` on."""
    cdef Grid source = view_grid(grid), view = view_grid(target)
    with nogil:
        if source.z == source.y:
            select(source, &is_chosen[0], start, stop, False, view, place)
        else:
            select(source, &is_chosen[0], start, stop, True, view, place)


def find_flagged(const uint32_t[::1] rows, const uint8_t[::1] flags, Py_ssize_t start, Py_ssize_t stop):
    """The places from start to stop whose rows are flagged."""
    found = np.empty(stop - start + 1, np.uint32)
    cdef uint32_t[::1] places = found
    cdef Py_ssize_t i, n_found = 0
    with nogil:
        for i in range(start, stop):
            places[n_found] = <uint32_t>i
            n_found += flags[rows[i]]
    return found[:n_found]
