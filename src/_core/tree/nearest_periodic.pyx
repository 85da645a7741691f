"""The distance to the k-th nearest point in a periodic box, given that in the open box.

Going round can only shorten a distance, so the open one is an upper bound. A point that is further than that from every
face keeps it. Any other is searched from again with the periodic distance, and the bound rules out most of the tree.
"""

import numpy as np

from libc.math cimport INFINITY, fabs
from libc.stdint cimport uint32_t

from gridclust._core.common.base cimport greater, lesser
from gridclust._core.common.smallest cimport keep_if_smaller
from gridclust._core.geometry.metric cimport Ball, add_term, shorter_way, view_ball
from gridclust._core.tree.nodes cimport (
    LEAF, Node, Tree, box_of, is_leaf, lower_half, read_point, stop_of, upper_half, view_tree,
)


cdef enum:
    POLL_VALUES = 1 << 24  # coordinates measured between two calls of `poll`


cdef struct Search:
    Tree tree
    Ball ball  # its `extents` are the periods, and infinite for an open column
    const double* point
    double* nearest  # a heap of the k least reduced distances so far
    Py_ssize_t k
    Py_ssize_t n_measured  # coordinates


cdef double distance_to_faces(const Search* search) noexcept nogil:
    """No reduced distance that goes round is less, rounding included, since all points lie from 0 to the period."""
    cdef double period, to_upper, least = INFINITY
    cdef Py_ssize_t column
    for column in range(search.tree.dim):
        period = search.ball.extents[column]
        if period < INFINITY:
            to_upper = period - search.point[column]
            least = lesser(least, lesser(to_upper, period - to_upper))
    return add_term(&search.ball, search.ball.norm, 0, least)


cdef inline double distance_to_box(const Search* search, Node node) noexcept nogil:
    cdef const double* box = box_of(&search.tree, node)
    cdef Py_ssize_t column, dim = search.tree.dim
    cdef double above_low, below_high, gap, total = 0
    for column in range(dim):
        above_low, below_high = search.point[column] - box[column], box[dim + column] - search.point[column]
        gap = greater(-lesser(above_low, below_high), 0)
        gap = shorter_way(search.ball.extents[column], gap, greater(above_low, below_high))
        total = add_term(&search.ball, search.ball.norm, total, gap)
    return total


cdef void search_leaf(Search* search, Node leaf) noexcept nogil:
    cdef const double* values = search.tree.leaves + leaf.first * search.tree.dim * LEAF
    cdef double totals[LEAF]
    cdef double gap, own, period
    cdef Py_ssize_t column, j
    cdef int norm = search.ball.norm
    for j in range(LEAF):
        totals[j] = 0
    for column in range(search.tree.dim):
        own, period = search.point[column], search.ball.extents[column]
        for j in range(LEAF):
            gap = fabs(own - values[column * LEAF + j])
            totals[j] = add_term(&search.ball, norm, totals[j], shorter_way(period, gap, gap))
    for j in range(stop_of(&search.tree, leaf) - leaf.first * LEAF):
        keep_if_smaller(search.nearest, search.k, totals[j])
    search.n_measured += search.tree.dim * LEAF


cdef void search_below(Search* search, Node node) noexcept nogil:
    """The nearer half goes first, so that the other can often be skipped."""
    if is_leaf(node):
        search_leaf(search, node)
        return
    cdef Node first = lower_half(node), second = upper_half(node)
    cdef double to_first = distance_to_box(search, first), to_second = distance_to_box(search, second)
    if to_second < to_first:
        first, second, to_first, to_second = second, first, to_second, to_first
    if to_first < search.nearest[0]:
        search_below(search, first)
    if to_second < search.nearest[0]:
        search_below(search, second)


def shorten_by_periods(
    tree,                        # IN
    ball,                        # Euclidean, Manhattan or Chebyshev, with periods
    poll,
    Py_ssize_t k,
    double[::1] distances,       # IN and OUT, by row
    const uint32_t[::1] places,  # IN
    Py_ssize_t start,
    Py_ssize_t stop,
):
    """For the points at places[start:stop], turn the reduced distance in the open box into that in the periodic one."""
    cdef const uint32_t[::1] rows = tree.rows
    cdef double[::1] point = np.empty(tree.dim), nearest = np.zeros(k + 1)
    cdef Search search = Search(view_tree(tree), view_ball(ball), &point[0], &nearest[0], k, 0)
    cdef Py_ssize_t i, rank, row
    with nogil:
        for i in range(start, stop):
            row = rows[places[i]]
            read_point(&search.tree, places[i], &point[0])
            if distances[row] <= distance_to_faces(&search):
                continue
            for rank in range(k):
                nearest[rank] = distances[row]
            search_below(&search, Node(0, search.tree.n_leaves))
            distances[row] = nearest[0]
            if search.n_measured > POLL_VALUES:
                search.n_measured = 0
                with gil:
                    poll()
