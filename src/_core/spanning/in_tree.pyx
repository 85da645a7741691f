"""The search of a round of Borůvka's algorithm, in the k-d tree: each component's lightest edge to another.

A point's floor is a weight that no edge from it to another component is below. Components only grow, so floors last
from round to round. A point searches only while its floor is below its component's lightest edge so far, and what it
measures and skips on the way gives it a higher floor.
"""

from libc.math cimport INFINITY
from libc.stdint cimport uint8_t, uint32_t

from gridclust._core.common.base cimport NOISE, greater, lesser
from gridclust._core.common.doubles cimport bits_below, first_bit, load_double, lower_double_to
from gridclust._core.geometry.metric cimport MINKOWSKI
from gridclust._core.spanning.forest cimport Forest, view_forest
from gridclust._core.tree.nodes cimport LEAF, Node, is_leaf, lower_half, read_point, slot_of, upper_half
from gridclust._core.tree.walking cimport MIXED, Walk, measure


cdef class EdgeWalk(Walk):
    cdef Forest forest
    cdef Py_ssize_t places[LEAF]
    cdef double floors[LEAF]
    cdef double weights[LEAF]  # of the edge that each query has offered to its component, if any

    cdef void visit(self, Py_ssize_t leaf, const uint8_t* listed, Py_ssize_t n) noexcept nogil:
        cdef double totals[LEAF]
        cdef const double* cores = self.forest.core + leaf * LEAF
        cdef const uint32_t* components = self.forest.components + leaf * LEAF
        cdef Py_ssize_t i, j, query
        cdef uint32_t component
        cdef double* lightest
        cdef double least, weight, limit
        for i in range(n):
            query = listed[i]
            component = self.components[query]
            lightest = self.forest.lightest + component
            limit = load_double(lightest)
            if self.floors[query] >= limit:
                self.limits[query] = self.skipped[query] = 0
                continue
            measure(self, query, leaf, totals)
            for j in range(LEAF):
                totals[j] = greater(totals[j], cores[j])
                totals[j] = INFINITY if components[j] == component else totals[j]
            if self.metric.norm == MINKOWSKI:
                weight = limit
                for j in range(LEAF):
                    if totals[j] < weight:
                        totals[j] = greater(self.measure_exactly(query, leaf * LEAF + j), cores[j])
                        weight = lesser(weight, totals[j])
            least = least_of(totals)
            weight = greater(least, self.floors[query])
            self.skipped[query] = lesser(self.skipped[query], weight)
            if weight < limit:
                for j in range(LEAF):
                    totals[j] = least - totals[j]
                j = first_bit(~bits_below(totals, 0))
                self.forest.targets[self.places[query]] = <uint32_t>(leaf * LEAF + j)
                self.weights[query] = limit = weight
                lower_double_to(lightest, weight)
            self.limits[query] = limit

    cdef void update_limits(self) noexcept nogil:
        cdef Py_ssize_t query
        cdef double limit
        for query in range(self.n_queries):
            limit = load_double(self.forest.lightest + self.components[query])
            self.limits[query] = limit if self.floors[query] < limit else 0

    cdef void search_from(self, Py_ssize_t leaf, uint32_t resting) noexcept nogil:
        cdef uint8_t listed[LEAF]
        cdef Py_ssize_t i, place, n = 0
        cdef uint32_t component
        cdef double floor
        for place in range(leaf * LEAF, min((leaf + 1) * LEAF, self.tree.n_points)):
            component, self.places[n] = self.forest.components[place], place
            n += (self.forest.floors[place] < load_double(self.forest.lightest + component)) & (component != resting)
        if n == 0:
            return
        self.n_queries = n
        for i in range(n):
            place = self.places[i]
            read_point(&self.tree, place, self.queries + i * self.tree.dim)
            self.components[i], self.floors[i] = self.forest.components[place], self.forest.floors[place]
            self.weights[i] = self.skipped[i] = INFINITY
            listed[i] = <uint8_t>i
        if self.node_components[2 * leaf] == MIXED:
            self.work.leaves += n
            self.visit(leaf, listed, n)
        self.update_limits()
        self.walk_around(leaf)
        for i in range(n):
            place, floor = self.places[i], greater(self.floors[i], self.skipped[i])
            self.forest.floors[place] = floor
            if floor != self.weights[i]:
                self.forest.targets[place] = NOISE


cdef inline double least_of(const double* values) noexcept nogil:
    cdef double least[8]
    cdef Py_ssize_t j
    for j in range(8):
        least[j] = lesser(lesser(values[j], values[8 + j]), lesser(values[16 + j], values[24 + j]))
    for j in range(2):
        least[j] = lesser(lesser(least[j], least[2 + j]), lesser(least[4 + j], least[6 + j]))
    return lesser(least[0], least[1])


def find_edges(
    tree,                                 # IN
    int norm,
    double p,
    const uint32_t[::1] node_components,  # IN, by slot
    const double[::1] node_cores,         # IN, by slot
    state,                                # IN and OUT: the forest's floors, targets and lightest edges
    uint32_t resting,                     # a component that does not search
    Py_ssize_t first,
    Py_ssize_t last,
):
    """Search from the points of the leaves first to last - 1. Returns the work done."""
    cdef EdgeWalk walk = EdgeWalk(tree, norm, p)
    cdef Py_ssize_t leaf
    walk.forest, walk.node_components, walk.node_cores = view_forest(state), &node_components[0], &node_cores[0]
    with nogil:
        for leaf in range(first, last):
            if node_components[2 * leaf] != resting:
                walk.search_from(leaf, resting)
    return walk.work.boxes, walk.work.leaves, walk.work.points


cdef uint32_t component_below(const uint32_t* components, uint32_t* node_components, Node node) noexcept nogil:
    cdef uint32_t component, differences = 0
    cdef Py_ssize_t j
    if is_leaf(node):
        component = components[node.first * LEAF]
        for j in range(LEAF):
            differences |= components[node.first * LEAF + j] ^ component
    else:
        component = component_below(components, node_components, lower_half(node))
        differences = component_below(components, node_components, upper_half(node)) ^ component
    node_components[slot_of(node)] = <uint32_t>MIXED if differences else component
    return node_components[slot_of(node)]


def fill_node_components(
    const uint32_t[::1] components,  # IN, by place
    uint32_t[::1] node_components,   # OUT, by slot
):
    with nogil:
        component_below(&components[0], &node_components[0], Node(0, components.shape[0] // LEAF))


cdef double core_below(const double* core, double* node_cores, Node node) noexcept nogil:
    cdef double least
    if is_leaf(node):
        least = least_of(core + node.first * LEAF)
    else:
        least = lesser(core_below(core, node_cores, lower_half(node)), core_below(core, node_cores, upper_half(node)))
    node_cores[slot_of(node)] = least
    return least


def fill_node_cores(
    const double[::1] core,   # IN, by place
    double[::1] node_cores,   # OUT, by slot: the least
):
    with nogil:
        core_below(&core[0], &node_cores[0], Node(0, core.shape[0] // LEAF))
