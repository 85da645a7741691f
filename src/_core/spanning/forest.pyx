"""The end of a round of Borůvka's algorithm: each component takes its lightest edge, and the points get new components.

Where edges tie, a component takes any one of them. Chosen edges can then form a cycle, but only of equal weights, so
it does not matter which of them the union-find turns down.
"""

from libc.math cimport INFINITY
from libc.stdint cimport uint32_t

from gridclust._core.common.base cimport replace
from gridclust._core.common.doubles cimport first_bit, load_double, replace_double
from gridclust._core.stages.unionfind cimport find
from gridclust._core.tree.nodes cimport LEAF


def start_forest(
    state,  # OUT: a forest without edges
    Py_ssize_t first,
    Py_ssize_t last,
):
    cdef Forest forest = view_forest(state)
    cdef Py_ssize_t leaf, place
    with nogil:
        for leaf in range(first, last):
            forest.offers[leaf] = 0
        for place in range(first * LEAF, last * LEAF):
            forest.components[place] = forest.parent[place] = <uint32_t>place
            forest.floors[place], forest.lightest[place] = forest.core[place], INFINITY


cdef bint add_edge(const Forest* forest, Py_ssize_t place) noexcept nogil:
    cdef uint32_t target = forest.targets[place], a = forest.components[place], b = forest.components[target]
    cdef double weight = forest.floors[place]
    if load_double(forest.lightest + a) != weight or not replace_double(forest.lightest + a, weight, INFINITY):
        return False
    while True:
        a, b = find(forest.parent, a), find(forest.parent, b)
        a, b = min(a, b), max(a, b)
        if a == b:
            return False
        if replace(forest.parent + b, b, a):
            store_edge(forest, b, place, target, weight)
            return True


def add_edges(
    state,  # IN and OUT: the forest
    Py_ssize_t first,
    Py_ssize_t last,
):
    """Add the edges on offer in these leaves that are the lightest of their components, and return how many."""
    cdef Forest forest = view_forest(state)
    cdef Py_ssize_t leaf, n_added = 0
    cdef uint32_t offers
    with nogil:
        for leaf in range(first, last):
            offers, forest.offers[leaf] = forest.offers[leaf], 0
            while offers:
                n_added += add_edge(&forest, leaf * LEAF + first_bit(offers))
                offers &= offers - 1
    return n_added


def update_components(
    state,  # IN and OUT: the forest
    Py_ssize_t first,
    Py_ssize_t last,
):
    cdef Forest forest = view_forest(state)
    cdef uint32_t* components
    cdef uint32_t root, differences
    cdef Py_ssize_t leaf, j
    with nogil:
        for leaf in range(first, last):
            components, differences = forest.components + leaf * LEAF, 0
            for j in range(LEAF):
                differences |= components[j] ^ components[0]
            if differences:
                for j in range(LEAF):
                    components[j] = find(forest.parent, components[j])
            else:
                root = find(forest.parent, components[0])
                for j in range(LEAF):
                    components[j] = root
