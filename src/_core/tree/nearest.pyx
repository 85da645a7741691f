"""The distance to the k-th nearest point, in the k-d tree."""

import numpy as np

from libc.math cimport INFINITY
from libc.stdint cimport uint32_t

from gridclust._core.common.base cimport greater
from gridclust._core.geometry.metric cimport Ball, add_term, view_ball
from gridclust._core.tree.nodes cimport (
    LEAF, Node, Tree, box_of, is_leaf, lower_half, measure_leaf, read_point, stop_of, upper_half, view_tree,
)


cdef struct Search:
    Tree tree
    Ball ball
    const double* point
    double* nearest  # a heap of the k least reduced distances so far, the greatest on top
    Py_ssize_t k, home


cdef inline void replace_top(double* heap, Py_ssize_t size, double value) noexcept nogil:
    cdef Py_ssize_t place = 0, child = 1
    while child < size:
        child += heap[child + 1] > heap[child]  # one past the end is 0
        if heap[child] <= value:
            break
        heap[place], place, child = heap[child], child, 2 * child + 1
    heap[place] = value


cdef inline double distance_to(const Search* search, Node node) noexcept nogil:
    cdef const double* box = box_of(&search.tree, node)
    cdef Py_ssize_t k, dim = search.tree.dim
    cdef double total = 0, gap
    for k in range(dim):
        gap = greater(greater(box[k] - search.point[k], search.point[k] - box[dim + k]), 0)
        total = add_term(&search.ball, search.ball.norm, total, gap)
    return total


cdef void search_below(const Search* search, Node node) noexcept nogil:
    cdef double totals[LEAF]
    cdef Py_ssize_t j
    if not node.first <= search.home < node.last and distance_to(search, node) >= search.nearest[0]:
        return
    if is_leaf(node):
        measure_leaf(&search.tree, &search.ball, search.point, node.first, totals)
        for j in range(stop_of(&search.tree, node) - node.first * LEAF):
            if totals[j] < search.nearest[0]:
                replace_top(search.nearest, search.k, totals[j])
    elif search.home < upper_half(node).first:
        search_below(search, lower_half(node))
        search_below(search, upper_half(node))
    else:
        search_below(search, upper_half(node))
        search_below(search, lower_half(node))


def find_kth(tree, ball, Py_ssize_t k, const uint32_t[::1] places, double[::1] out, Py_ssize_t start, Py_ssize_t stop):
    """For the points at places[start:stop], the reduced distance to the k-th nearest, themselves included."""
    cdef double[::1] point = np.empty(ball.dim), nearest = np.zeros(k + 1)
    cdef Search search = Search(view_tree(tree), view_ball(ball), &point[0], &nearest[0], k, 0)
    cdef Py_ssize_t i, j
    with nogil:
        for i in range(start, stop):
            read_point(&search.tree, places[i], &point[0])
            for j in range(k):
                nearest[j] = INFINITY
            search.home = places[i] // LEAF
            search_below(&search, Node(0, search.tree.n_leaves))
            out[i] = nearest[0]
