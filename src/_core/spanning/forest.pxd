# The state of Borůvka's algorithm. gridclust._routes.spanning_forest.Forest says what each array holds.

from libc.math cimport INFINITY
from libc.stdint cimport uint32_t

from gridclust._core.common.doubles cimport (
    Pair, least_of_others, least_of_pair, load_pair, lower_double_to, maxima, minima, twice,
)
from gridclust._core.tree.nodes cimport LEAF


cdef struct Forest:
    const uint32_t* rows
    const double* core
    double* floors
    uint32_t* components
    uint32_t* targets
    uint32_t* offers
    double* lightest
    uint32_t* parent
    uint32_t* first
    uint32_t* second
    double* weight


cdef inline Forest view_forest(forest) except *:
    cdef const uint32_t[::1] rows = forest.rows
    cdef const double[::1] core = forest.core
    cdef double[::1] floors = forest.floors, lightest = forest.lightest, weight = forest.weight
    cdef uint32_t[::1] components = forest.components, targets = forest.targets, offers = forest.offers
    cdef uint32_t[::1] parent = forest.parent, first = forest.first, second = forest.second
    return Forest(
        &rows[0], &core[0], &floors[0], &components[0], &targets[0], &offers[0], &lightest[0],
        &parent[0], &first[0], &second[0], &weight[0],
    )


cdef inline void offer_edge(const Forest* forest, Py_ssize_t place, Py_ssize_t target, double weight) noexcept nogil:
    """The edge is the point's lightest to another component. Only one thread handles the point's leaf."""
    forest.targets[place], forest.floors[place] = <uint32_t>target, weight
    forest.offers[place // LEAF] |= 1U << (place % LEAF)
    lower_double_to(forest.lightest + forest.components[place], weight)


cdef inline void store_edge(
    const Forest* forest, Py_ssize_t joined, Py_ssize_t a, Py_ssize_t b, double weight
) noexcept nogil:
    """`joined` has just ceased to be a root, so no other edge will be stored there."""
    forest.first[joined], forest.second[joined], forest.weight[joined] = forest.rows[a], forest.rows[b], weight


cdef inline double least_outside(
    const double* a, const double* b, const uint32_t* components, uint32_t component
) noexcept nogil:
    """The least of max(a, b) over those of a leaf's points that are not in the component."""
    cdef Pair low, high, least = twice(INFINITY)
    cdef Py_ssize_t j
    for j in range(0, LEAF, 4):
        low, high = maxima(load_pair(a + j), load_pair(b + j)), maxima(load_pair(a + j + 2), load_pair(b + j + 2))
        least = minima(least, least_of_others(low, high, components + j, component))
    return least_of_pair(least)
