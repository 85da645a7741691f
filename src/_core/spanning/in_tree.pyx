"""The search of a round of Borůvka's algorithm, in the k-d tree: each component's lightest edge to another.

A point's floor is a weight that no edge from it to another component is below. Components only grow, so floors last
from round to round. A point searches only while its floor is below its component's lightest edge so far, and what it
measures and skips on the way gives it a higher floor.

An edge is no lighter than the floor of its other end either. So each node knows its least floor, that point's
component, and the least floor in all other components, which is infinite if the node has no others.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int64_t, uint8_t, uint32_t

from gridclust._core.common.base cimport greater, lesser
from gridclust._core.common.doubles cimport bits_below, first_bit, just_above, least_of_32, load_double
from gridclust._core.spanning.forest cimport Forest, least_outside, offer_edge, store_edge, view_forest
from gridclust._core.tree.nodes cimport LEAF, Node, is_leaf, lower_half, read_point, slot_of, upper_half
from gridclust._core.tree.walking cimport Walk, are_equal, first_bits, measure


cdef enum:
    N_HASHES = 256  # of components, to find the queries that share one


@cython.final
cdef class EdgeWalk(Walk):
    cdef Forest forest
    cdef uint8_t by_hash[N_HASHES]
    cdef int64_t found[LEAF]  # by leader: the leaf and the query that have lowered its limit last, as one number

    cdef void visit(self, Py_ssize_t leaf, uint32_t queries) noexcept nogil:
        cdef double weights[LEAF]
        cdef Py_ssize_t query, leader
        cdef uint32_t bits = queries
        cdef double weight
        measure(self, leaf, queries)
        while bits:
            query = first_bit(bits)
            bits &= bits - 1
            weights[query] = self.least_edge(leaf, self.totals[query], self.components[query])
        while queries:
            query = first_bit(queries)
            queries &= queries - 1
            leader, weight = self.leaders[query], greater(weights[query], self.floors[query])
            if self.has_bounds and weight < self.limits[leader]:
                weight = greater(weigh_exactly(self, query, leaf, self.limits[leader]), self.floors[query])
            self.found[leader] += (weight < self.limits[leader]) * (leaf * LEAF + query - self.found[leader])
            self.limits[leader] = lesser(self.limits[leader], weight)
            self.skipped[query] = lesser(self.skipped[query], weight)

    cdef inline double least_edge(self, Py_ssize_t leaf, const double* totals, uint32_t component) noexcept nogil:
        return least_outside(totals, self.forest.core + leaf * LEAF, self.forest.components + leaf * LEAF, component)


cdef inline uint32_t edges_below(EdgeWalk walk, Py_ssize_t query, Py_ssize_t leaf, double limit) noexcept nogil:
    """The points of the leaf, in any component, whose totals and core distances are below the limit."""
    return bits_below(walk.totals[query], limit) & bits_below(walk.forest.core + leaf * LEAF, limit)


cdef double weigh_exactly(EdgeWalk walk, Py_ssize_t query, Py_ssize_t leaf, double limit) noexcept nogil:
    """least_edge, if that is below the limit, from totals that are lower bounds. Otherwise, the limit."""
    cdef uint32_t bits = edges_below(walk, query, leaf, limit)
    cdef Py_ssize_t place
    while bits and limit > walk.floors[query]:
        place = leaf * LEAF + first_bit(bits)
        bits &= bits - 1
        if walk.forest.components[place] != walk.components[query]:
            if greater(walk.totals[query][place % LEAF], walk.forest.core[place]) < limit:
                limit = lesser(limit, greater(walk.measure_exactly(query, place), walk.forest.core[place]))
    return limit


cdef Py_ssize_t find_target(EdgeWalk walk, Py_ssize_t query, Py_ssize_t leaf, double weight) noexcept nogil:
    """The other end of an edge that the query has found in the leaf."""
    cdef Py_ssize_t place = leaf * LEAF
    measure(walk, leaf, 1U << query)
    cdef uint32_t bits = edges_below(walk, query, leaf, just_above(weight))
    while bits:
        place = leaf * LEAF + first_bit(bits)
        bits &= bits - 1
        if walk.forest.components[place] != walk.components[query]:
            if not walk.has_bounds or walk.measure_exactly(query, place) <= weight:
                break
    return place


cdef void search_from(EdgeWalk walk, Py_ssize_t leaf, uint32_t resting) noexcept nogil:
    """A query has the number of its place in the leaf."""
    cdef Forest* forest = &walk.forest
    cdef Py_ssize_t query, leader, start = leaf * LEAF
    cdef uint32_t component, bits, queries = 0, leaders = 0, unfinished = 0
    cdef double weight
    for query in range(LEAF):
        component = walk.components[query] = forest.components[start + query]
        walk.limits[query], walk.floors[query] = load_double(forest.lightest + component), forest.floors[start + query]
        queries |= <uint32_t>((walk.floors[query] < walk.limits[query]) & (component != resting)) << query
    if queries == 0:
        return
    bits = queries
    while bits:
        query = first_bit(bits)
        bits &= bits - 1
        walk.by_hash[walk.components[query] % N_HASHES] = <uint8_t>query
        walk.skipped[query], walk.found[query], walk.members[query] = INFINITY, -1, 0
        read_point(&walk.tree, start + query, walk.queries + query * walk.tree.dim)
    bits = queries
    while bits:
        query = first_bit(bits)
        bits &= bits - 1
        leader = walk.by_hash[walk.components[query] % N_HASHES]
        leader = leader if walk.components[leader] == walk.components[query] else query
        walk.leaders[query] = <uint8_t>leader
        walk.members[leader] |= 1U << query
        leaders |= 1U << leader

    if walk.node_floors[4 * leaf + 1] < INFINITY:
        walk.visit(leaf, queries)
    bits = queries
    while bits:
        query = first_bit(bits)
        bits &= bits - 1
        unfinished |= <uint32_t>(walk.floors[query] < walk.limits[walk.leaders[query]]) << query
    if unfinished:
        walk.walk(leaf, unfinished)

    while unfinished:
        query = first_bit(unfinished)
        unfinished &= unfinished - 1
        forest.floors[start + query] = greater(walk.floors[query], walk.skipped[query])
    while leaders:
        leader = first_bit(leaders)
        leaders &= leaders - 1
        if walk.found[leader] >= 0:
            query, weight = walk.found[leader] % LEAF, walk.limits[leader]
            offer_edge(forest, start + query, find_target(walk, query, walk.found[leader] // LEAF, weight), weight)


def find_edges(
    space,                                # IN
    const uint32_t[::1] node_components,  # IN, by slot
    const double[:, ::1] node_floors,     # IN, by slot
    state,                                # IN and OUT: the forest's floors, offers and lightest edges
    uint32_t resting,                     # a component that does not search
    bint mixed,
    Py_ssize_t first,
    Py_ssize_t last,
):
    """Search from those of the leaves first to last - 1 that hold several components, or from the others.

    Returns the work done.
    """
    cdef EdgeWalk walk = EdgeWalk(space)
    cdef Py_ssize_t leaf
    cdef uint32_t component
    walk.forest, walk.node_components, walk.node_floors = view_forest(state), &node_components[0], &node_floors[0, 0]
    with nogil:
        for leaf in range(first, last):
            walk.poll_if_due()
            component = node_components[2 * leaf]
            if node_floors[2 * leaf, 1] < INFINITY:
                if mixed:
                    search_from(walk, leaf, resting)
            elif not mixed and component != resting:
                if node_floors[2 * leaf, 0] < load_double(walk.forest.lightest + component):
                    search_from(walk, leaf, resting)
    return walk.work.boxes, walk.work.leaves, walk.work.points


cdef Py_ssize_t link_leaf(EdgeWalk walk, Py_ssize_t leaf) noexcept nogil:
    """Give each point an edge inside the leaf that weighs just its core distance, if it has one. None is lighter.

    Each edge leads to a lesser core distance, or to an equal one at an earlier place, so they form no cycle. A copy of
    an earlier point is linked to that. It has no edge that the first lacks, so it gets an infinite floor.
    """
    cdef Forest* forest = &walk.forest
    cdef double* totals
    cdef uint32_t copied[LEAF]
    cdef uint32_t reached[LEAF]
    cdef uint8_t links[LEAF]
    cdef Py_ssize_t i, j, other, start = leaf * LEAF, dim = walk.tree.dim, n_added = 0
    cdef Py_ssize_t n = min(<Py_ssize_t>LEAF, walk.tree.n_points - start)
    cdef const double* cores = forest.core + start
    for j in range(n):
        read_point(&walk.tree, start + j, walk.queries + j * dim)
    measure(walk, leaf, first_bits(n))
    for j in range(n):
        totals = walk.totals[j]
        copied[j] = bits_below(totals, just_above(0)) & first_bits(j)
        for i in range(LEAF):
            totals[i] = greater(totals[i], cores[i])
        reached[j] = bits_below(totals, just_above(cores[j])) & ~(1U << j)
    for j in range(n):
        other = first_bit(reached[j] | (<uint32_t>(reached[j] == 0) << j))
        other += ((other > j) & (cores[other] == cores[j])) * (j - other)
        if walk.has_bounds and walk.measure_exactly(j, start + other) > cores[j]:
            other = j
        if copied[j] and are_equal(walk.queries + j * dim, walk.queries + first_bit(copied[j]) * dim, dim):
            other, forest.floors[start + j] = first_bit(copied[j]), INFINITY
        links[j] = <uint8_t>other
        n_added += other != j
        store_edge(forest, start + j, start + j, start + other, cores[j])  # a root's entry is overwritten later
    for _ in range(3):  # each pass makes the steps four times as long
        for j in range(n):
            links[j] = links[links[links[links[j]]]]
    for j in range(n):
        forest.components[start + j] = forest.parent[start + j] = <uint32_t>(start + links[j])
    return n_added


def link_in_leaves(
    space,  # IN
    state,  # IN and OUT: a forest without edges
    Py_ssize_t first,
    Py_ssize_t last,
):
    """Add the edges that a look at these leaves alone shows to be right, and return how many."""
    cdef EdgeWalk walk = EdgeWalk(space)
    cdef Py_ssize_t leaf, n_added = 0
    walk.forest = view_forest(state)
    with nogil:
        for leaf in range(first, last):
            walk.poll_if_due()
            n_added += link_leaf(walk, leaf)
    return n_added


def describe_leaves(
    state,                          # IN: the forest
    uint32_t[::1] node_components,  # OUT, by slot
    double[:, ::1] node_floors,     # OUT, by slot
    Py_ssize_t first,
    Py_ssize_t last,
):
    cdef Forest forest = view_forest(state)
    cdef const double* floors
    cdef const uint32_t* components
    cdef Py_ssize_t leaf
    cdef uint32_t component
    cdef double least
    with nogil:
        for leaf in range(first, last):
            floors, components = forest.floors + leaf * LEAF, forest.components + leaf * LEAF
            least = least_of_32(floors)
            component = components[first_bit(bits_below(floors, just_above(least)) | (least == INFINITY))]
            node_components[2 * leaf], node_floors[2 * leaf, 0] = component, least
            node_floors[2 * leaf, 1] = least_outside(floors, floors, components, component)


cdef Py_ssize_t describe_below(uint32_t* components, double* floors, Node node) noexcept nogil:
    cdef Py_ssize_t a, b, slot = slot_of(node)
    if is_leaf(node):
        return slot
    a, b = describe_below(components, floors, lower_half(node)), describe_below(components, floors, upper_half(node))
    if floors[2 * b] < floors[2 * a]:
        a, b = b, a
    components[slot], floors[2 * slot] = components[a], floors[2 * a]
    floors[2 * slot + 1] = lesser(floors[2 * a + 1], floors[2 * b + (components[b] == components[a])])
    return slot


def describe_nodes(
    uint32_t[::1] node_components,  # IN and OUT, by slot
    double[:, ::1] node_floors,     # IN and OUT, by slot
):
    """Given the leaves, fill in the other nodes."""
    with nogil:
        describe_below(&node_components[0], &node_floors[0, 0], Node(0, (node_components.shape[0] + 1) // 2))
