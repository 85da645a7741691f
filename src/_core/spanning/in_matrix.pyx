"""Core distances and Prim's algorithm, guided by the float32 dot products of all pairs.

The products give two bounds on each squared distance. A pair is measured exactly only where those leave it a part in
the result, so every distance that is kept is the same sum as in the k-d tree.
"""

import numpy as np

from libc.math cimport INFINITY
from libc.stdint cimport uint32_t
from libc.string cimport memcmp

from gridclust._core.common.base cimport greater
from gridclust._core.common.smallest cimport clear_smallest, keep_if_smaller
from gridclust._core.geometry.metric cimport EUCLIDEAN, add_term


cdef struct Products:  # see gridclust._routes.spanning_matrix.Products
    const double* points
    const float* dots
    const double* low
    const double* high
    double factor
    Py_ssize_t n_points, dim


cdef Products view_products(products) except *:
    cdef const double[:, ::1] points = products.points
    cdef const float[:, ::1] dots = products.dots
    cdef const double[::1] low = products.low, high = products.high
    return Products(&points[0, 0], &dots[0, 0], &low[0], &high[0], products.factor, points.shape[0], points.shape[1])


cdef inline double bound(const Products* products, const double* terms, Py_ssize_t i, Py_ssize_t j) noexcept nogil:
    """The lower bound if the terms are `low`, and the upper one if they are `high`."""
    return terms[i] + terms[j] - products.factor * products.dots[i * products.n_points + j]


cdef inline double measure(const Products* products, Py_ssize_t i, Py_ssize_t j) noexcept nogil:
    cdef const double* a = products.points + i * products.dim
    cdef const double* b = products.points + j * products.dim
    cdef double total = 0
    cdef Py_ssize_t k
    for k in range(products.dim):
        total = add_term(NULL, EUCLIDEAN, total, a[k] - b[k])
    return total


def find_kth(
    products, Py_ssize_t k,
    double[::1] core,  # OUT
    Py_ssize_t start, Py_ssize_t stop,
):
    """The k-th least upper bound of a row is at least its core distance, so it measures only the points below that."""
    cdef Products view = view_products(products)
    cdef double[::1] heap = np.empty(k + 1)
    cdef double most
    cdef Py_ssize_t i, j
    with nogil:
        for i in range(start, stop):
            clear_smallest(&heap[0], k)
            for j in range(view.n_points):
                keep_if_smaller(&heap[0], k, greater(bound(&view, view.high, i, j), 0))
            most = heap[0]
            clear_smallest(&heap[0], k)
            for j in range(view.n_points):
                if bound(&view, view.low, i, j) <= most and heap[0] > 0:
                    keep_if_smaller(&heap[0], k, measure(&view, i, j))
            core[i] = heap[0]


def add_points(
    products, const double[::1] core,
    uint32_t[::1] outside,  # IN, OUT: the points not yet in the tree, in order; then those in it, the latest first
    uint32_t[::1] nearest,  # IN, OUT: by point, the other end of its lightest edge into the tree
    double[::1] weight,     # IN, OUT: by point, of that edge
    Py_ssize_t start, Py_ssize_t stop,
):
    """Steps start to stop - 1 of Prim's algorithm. Each offers edges to the latest point, and adds the lightest."""
    cdef Products view = view_products(products)
    cdef Py_ssize_t step, place, best, n_outside, row_bytes = view.dim * sizeof(double)
    cdef uint32_t latest, point
    cdef double reach, lightest
    cdef bint is_copy
    with nogil:
        for step in range(start, stop):
            n_outside, best, lightest = view.n_points - 1 - step, 0, INFINITY
            latest = outside[n_outside]
            # A copy of a point in the tree offers nothing new, and all its pairs would tie with that point's.
            is_copy = step > 0 and memcmp(
                view.points + latest * view.dim, view.points + nearest[latest] * view.dim, row_bytes
            ) == 0
            for place in range(n_outside):
                point = outside[place]
                reach = greater(core[latest], core[point])
                if greater(reach, bound(&view, view.low, latest, point)) < weight[point] and not is_copy:
                    if bound(&view, view.high, latest, point) > reach:
                        reach = greater(reach, measure(&view, latest, point))
                    if reach < weight[point]:
                        nearest[point], weight[point] = latest, reach
                if weight[point] < lightest:
                    best, lightest = place, weight[point]
            point = outside[best]
            for place in range(best, n_outside - 1):
                outside[place] = outside[place + 1]
            outside[n_outside - 1] = point
