"""The end of a round of Borůvka's algorithm: each component takes its lightest edge, and the points get new components.

Where edges tie, a component takes any one of them. Chosen edges can then form a cycle, but only of equal weights, so
it does not matter which of them the union-find turns down.
"""

from libc.math cimport INFINITY
from libc.stdint cimport uint32_t

from gridclust._core.common.base cimport NOISE, replace
from gridclust._core.common.doubles cimport load_double, replace_double
from gridclust._core.stages.unionfind cimport find


def add_edges(
    state,                     # IN and OUT: the forest
    const uint32_t[::1] rows,  # IN, by place
    Py_ssize_t start,
    Py_ssize_t stop,
):
    """Add the edges from these places that are the lightest of their components, and return how many that were."""
    cdef Forest forest = view_forest(state)
    cdef Py_ssize_t place, n_added = 0
    cdef uint32_t target, a, b
    cdef double* lightest
    cdef double weight
    with nogil:
        for place in range(start, stop):
            target = forest.targets[place]
            if target == NOISE:
                continue
            forest.targets[place] = NOISE
            lightest, weight = forest.lightest + forest.components[place], forest.floors[place]
            if load_double(lightest) != weight or not replace_double(lightest, weight, INFINITY):
                continue
            a, b = forest.components[place], forest.components[target]
            while True:
                a, b = find(forest.parent, a), find(forest.parent, b)
                a, b = min(a, b), max(a, b)
                if a == b:
                    break
                if replace(forest.parent + b, b, a):  # b is a root no longer, so no other edge will be stored there
                    forest.first[b], forest.second[b], forest.weight[b] = rows[place], rows[target], weight
                    n_added += 1
                    break
    return n_added


def update_components(
    state,  # IN and OUT: the forest
    Py_ssize_t start,
    Py_ssize_t stop,
):
    cdef Forest forest = view_forest(state)
    cdef Py_ssize_t place
    with nogil:
        for place in range(start, stop):
            forest.components[place] = find(forest.parent, forest.components[place])
