"""Passes over the points of a periodic box. A period of 0 leaves its column open."""

import numpy as np

from libc.math cimport fabs, fmod
from libc.stdint cimport uint32_t


def reduce_coordinates(
    const double[:, ::1] points, const double[::1] periods,
    double[:, ::1] reduced,  # OUT
    Py_ssize_t start, Py_ssize_t stop,
):
    """numpy.mod, which is slow, without its division where a coordinate is less than a period from 0."""
    cdef Py_ssize_t i, k
    cdef double value
    with nogil:
        for i in range(start, stop):
            for k in range(points.shape[1]):
                value = points[i, k]
                if not fabs(value) < periods[k] and periods[k] > 0:
                    value = fmod(value, periods[k])
                reduced[i, k] = value + periods[k] * (value < 0)


def find_rows_outside(
    const double[:, ::1] points, const double[::1] low, const double[::1] high, Py_ssize_t start, Py_ssize_t stop
):
    """The rows from start to stop that have a coordinate at or below `low`, or at or above `high`."""
    found = np.empty(stop - start + 1, np.uint32)
    cdef uint32_t[::1] rows = found
    cdef Py_ssize_t i, k, n_found = 0
    cdef bint is_outside
    with nogil:
        for i in range(start, stop):
            is_outside = False
            for k in range(points.shape[1]):
                is_outside |= (points[i, k] <= low[k]) | (points[i, k] >= high[k])
            rows[n_found] = <uint32_t>i
            n_found += is_outside
    return found[:n_found].copy()
