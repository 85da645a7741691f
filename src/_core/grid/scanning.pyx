"""Sparse data on the grid: where points have few neighbours, measuring each pair once beats any counting."""

import numpy as np

from cpython.mem cimport PyMem_RawFree
from libc.stdint cimport uint32_t
from libc.string cimport memcpy

from gridclust._core.common.base cimport resized
from gridclust._core.geometry.metric cimport (
    EUCLIDEAN, AnyNorm2D, AnyNorm3D, Ball, Euclidean2D, Shape, Euclidean3D, dim_of, near, view_ball,
)
from gridclust._core.grid.cells cimport MOST_LISTED, Cells, Walk, list_runs, start_walk, view_cells, walk_to


cdef struct Job:
    Cells queries, cells
    Walk walk
    bint ahead_only
    uint32_t* pairs
    Py_ssize_t n_pairs, capacity, most_pairs


cdef int scan_range(const Shape* shape, Job* job, Py_ssize_t first, Py_ssize_t last) except -1 nogil:
    cdef uint32_t candidates[MOST_LISTED]
    cdef Py_ssize_t cell, i, j, start, stop, size, needed, dim = dim_of(shape)
    cdef uint32_t other
    cdef uint32_t* out
    cdef double point[3]
    cdef const double* points = job.cells.points
    for cell in range(first, last):
        start, stop = job.queries.starts[cell], job.queries.stops[cell]
        walk_to(&job.walk, job.queries.keys[cell])
        size = list_runs(&job.walk, job.cells.starts, candidates)
        needed = job.n_pairs + size * (stop - start) + 1
        if size < 0 or needed > job.most_pairs:
            return False
        if needed > job.capacity:
            job.capacity = 2 * needed
            job.pairs = <uint32_t*>resized(job.pairs, job.capacity * 2 * sizeof(uint32_t))
        out = job.pairs + 2 * job.n_pairs
        for i in range(start, stop):
            memcpy(point, job.queries.points + i * dim, dim * sizeof(double))
            for j in range(i - start + 1 if job.ahead_only else 0, size):  # the list starts with our own cell
                other = candidates[j]
                out[0], out[1] = <uint32_t>i, other
                out += 2 * near(shape, point, points + other * dim)
        job.n_pairs = (out - job.pairs) // 2
    return True


def scan_pairs(queries, cells, stencil, ball, Py_ssize_t most_pairs, Py_ssize_t first, Py_ssize_t last):
    """The neighbours (query's place, point's place) for query cells first to last - 1, or None if too many.

    If the queries are the cells themselves, each pair comes once, lower place first.
    """
    cdef Ball shape = view_ball(ball)
    cdef Job job
    cdef bint finished
    cdef uint32_t[:, ::1] out
    job.queries, job.cells, job.ahead_only = view_cells(queries), view_cells(cells), queries is cells
    start_walk(&job.walk, cells.keys, stencil.ahead if job.ahead_only else stencil.outer)
    job.n_pairs, job.most_pairs = 0, most_pairs
    job.capacity = 4 * (job.queries.stops[last - 1] - job.queries.starts[first])
    job.pairs = <uint32_t*>resized(NULL, job.capacity * 2 * sizeof(uint32_t))
    try:
        with nogil:
            if shape.norm == EUCLIDEAN and shape.dim == 2:
                finished = scan_range(<Euclidean2D*>&shape, &job, first, last)
            elif shape.norm == EUCLIDEAN:
                finished = scan_range(<Euclidean3D*>&shape, &job, first, last)
            elif shape.dim == 2:
                finished = scan_range(<AnyNorm2D*>&shape, &job, first, last)
            else:
                finished = scan_range(<AnyNorm3D*>&shape, &job, first, last)
        if not finished:
            return None
        out = pairs = np.empty((job.n_pairs, 2), np.uint32)
        if job.n_pairs:
            with nogil:
                memcpy(&out[0, 0], job.pairs, job.n_pairs * 2 * sizeof(uint32_t))
        return pairs
    finally:
        PyMem_RawFree(job.pairs)
