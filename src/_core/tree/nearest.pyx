"""The distance to the k-th nearest point, in the k-d tree."""

import numpy as np

from libc.stdint cimport uint32_t
from libc.string cimport memset

from gridclust._core.common.base cimport greater
from gridclust._core.common.smallest cimport clear_smallest, keep_if_smaller
from gridclust._core.geometry.metric cimport Ball, add_term
from gridclust._core.tree.nodes cimport (
    LEAF, Node, Tree, Work, box_of, is_leaf, lower_half, measure_leaf, read_point, stop_of, upper_half, view_tree,
)


cdef struct Search:
    Tree tree
    Ball metric  # only its norm and its number of columns are set
    const double* point
    double* nearest  # the k least reduced distances so far, the greatest first
    Py_ssize_t k
    Work work


cdef inline double distance_to(Search* search, Node node) noexcept nogil:
    """The reduced distance to the node's box. No point in it is nearer."""
    cdef const double* box = box_of(&search.tree, node)
    cdef Py_ssize_t k, dim = search.tree.dim
    cdef double total = 0, gap
    search.work.boxes += 1
    for k in range(dim):
        gap = greater(greater(box[k] - search.point[k], search.point[k] - box[dim + k]), 0)
        total = add_term(&search.metric, search.metric.norm, total, gap)
    return total


cdef void search_below(Search* search, Node node) noexcept nogil:
    """Offer the node's points to the heap. The nearer half goes first, so that the other can often be skipped."""
    cdef double totals[LEAF]
    cdef Py_ssize_t j
    if is_leaf(node):
        search.work.leaves += 1
        measure_leaf(&search.tree, &search.metric, search.point, node.first, totals)
        for j in range(stop_of(&search.tree, node) - node.first * LEAF):
            if totals[j] < search.nearest[0]:
                search.work.points += 1
                keep_if_smaller(search.nearest, search.k, totals[j])
        return
    cdef Node first = lower_half(node), second = upper_half(node)
    cdef double to_first = distance_to(search, first), to_second = distance_to(search, second)
    if to_second < to_first:
        first, second, to_first, to_second = second, first, to_second, to_first
    if to_first < search.nearest[0]:
        search_below(search, first)
    if to_second < search.nearest[0]:
        search_below(search, second)


cdef void search_around(Search* search, Node node, Py_ssize_t home) noexcept nogil:
    """search_below for a node that holds the point's own leaf, `home`: from that leaf outwards."""
    cdef Node own = lower_half(node), other = upper_half(node)
    if is_leaf(node):
        search_below(search, node)
        return
    if home >= other.first:
        own, other = other, own
    search_around(search, own, home)
    if distance_to(search, other) < search.nearest[0]:
        search_below(search, other)


def find_kth(
    tree,                         # IN
    int norm,                     # EUCLIDEAN, MANHATTAN or CHEBYSHEV
    Py_ssize_t k,
    double[::1] distances,        # OUT, by place
    const uint32_t[::1] places,   # IN
    Py_ssize_t start,
    Py_ssize_t stop,
):
    """For the points at places[start:stop], the reduced distance to the k-th nearest, themselves included.

    Returns the work done.
    """
    cdef double[::1] point = np.empty(tree.dim), nearest = np.empty(k + 1)
    cdef Search search
    cdef Py_ssize_t i
    memset(&search, 0, sizeof(Search))
    search.tree, search.point, search.nearest, search.k = view_tree(tree), &point[0], &nearest[0], k
    search.metric.norm, search.metric.dim = norm, search.tree.dim
    with nogil:
        for i in range(start, stop):
            read_point(&search.tree, places[i], &point[0])
            clear_smallest(search.nearest, k)
            search_around(&search, Node(0, search.tree.n_leaves), places[i] // LEAF)
            distances[places[i]] = nearest[0]
    return search.work.boxes, search.work.leaves, search.work.points
