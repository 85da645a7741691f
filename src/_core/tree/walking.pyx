"""The walk through the k-d tree that all searches for nearest points share.

Up to LEAF queries walk together. Each node gets the set of those for which its box is nearer than their limit, so
the queries share the branches and the reads from memory, and none measures a leaf that it would skip on its own.
A subclass says what happens at a leaf, and lowers the limits there.
"""

import numpy as np

from libc.math cimport INFINITY
from libc.stdint cimport uint32_t

from gridclust._core.common.base cimport count_bits, greater, lesser
from gridclust._core.common.doubles cimport (
    Pair, first_bit, first_of, infinite_if_below, least_of_pair, load_pair, maxima, pair_of, second_of, store_pair,
    twice,
)
from gridclust._core.geometry.metric cimport CHEBYSHEV, EUCLIDEAN, MANHATTAN, MINKOWSKI, add_exact_term, add_term
from gridclust._core.tree.nodes cimport LEAF, Node, box_of, is_leaf, lower_half, slot_of, upper_half, view_tree
from gridclust._core.tree.norms cimport (
    EXPONENTS, FRACTIONS, Chebyshev, Euclidean, Kind, Manhattan, Minkowski, Plane, Space, add, dim_of, gap_between,
    measure_from_box, measure_point, outside, tabulate_powers, terms_of,
)
from gridclust._core.tree.rough cimport RoughLeaves


cdef enum:
    POLL_VALUES = 1 << 25  # coordinates are measured between two looks at Ctrl-C
    # The table `hdbscan` sets these. Queries of one component walk as one box
    LEAST_TOGETHER = 6  # if there are this many,
    WIDEST_TOGETHER = 4  # and its reduced diagonal is less than this many times their limit.
    # In many columns a box rarely rules out a leaf, and costs half as much as a rough one. So from
    LEAST_UNTESTED_COLUMNS = 24  # this many on, and where no query cares which of two nodes comes first,
    MOST_UNTESTED_LEAVES = 8     # up to this many leaves of each are measured without a test.


cdef void measure_leaf(
    const Kind* kind, const double* leaf, const double* points, uint32_t queries, double* totals
) noexcept nogil:
    while queries:
        measure_point(kind, points + first_bit(queries) * dim_of(kind), leaf, totals + first_bit(queries) * LEAF)
        queries &= queries - 1


cdef MeasureLeaf leaf_loop(const Kind* kind) noexcept:
    cdef void (*loop)(const Kind*, const double*, const double*, uint32_t, double*) noexcept nogil
    loop = measure_leaf[Kind]
    return <MeasureLeaf>loop


cdef class Walk:
    def __init__(self, space):
        cdef Py_ssize_t dim = space.tree.dim
        cdef int norm = space.norm
        cdef double[::1] memory = np.empty((LEAF + 7) * dim + EXPONENTS + FRACTIONS)
        cdef const float[:, :, ::1] rough_leaves = space.rough_leaves
        cdef const double[:, ::1] centres = space.centres
        self.memory, self.tree, self.poll = memory, view_tree(space.tree), space.poll
        self.queries, self.box, self.sides = &memory[0], &memory[LEAF * dim], &memory[(LEAF + 2) * dim]
        self.metric.norm, self.metric.p, self.metric.dim, self.metric.unit = norm, space.p, dim, 1
        self.has_bounds = norm == MINKOWSKI or rough_leaves is not None
        if rough_leaves is not None:
            self.rough = RoughLeaves(&rough_leaves[0, 0, 0], &centres[0, 0], dim, <float*>&memory[(LEAF + 6) * dim])
        if norm == MINKOWSKI:
            tabulate_powers(space.p, &memory[(LEAF + 7) * dim])
            self.metric.powers = &memory[(LEAF + 7) * dim]
            self.measure_leaf = leaf_loop(<Minkowski*>NULL)
        elif norm == MANHATTAN:
            self.measure_leaf = leaf_loop(<Manhattan*>NULL)
        elif norm == CHEBYSHEV:
            self.measure_leaf = leaf_loop(<Chebyshev*>NULL)
        elif dim == 2:
            self.measure_leaf = leaf_loop(<Plane*>NULL)
        elif dim == 3:
            self.measure_leaf = leaf_loop(<Space*>NULL)
        else:
            self.measure_leaf = leaf_loop(<Euclidean*>NULL)

    cdef void visit(self, Py_ssize_t leaf, uint32_t queries) noexcept nogil:
        """Offer a leaf's points to these queries."""

    cdef uint32_t take_node(self, Node node, uint32_t queries) noexcept nogil:
        """Deal with a whole node for some of the queries, and return the others."""
        return queries

    cdef void walk(self, Py_ssize_t home, uint32_t queries) noexcept nogil:
        """Walk through all leaves but `home`, which holds the queries. With NO_HOME, walk through them all."""
        if self.metric.norm == MINKOWSKI:
            walk_as(<Minkowski*>&self.metric, self, home, queries)
        elif self.metric.norm == MANHATTAN:
            walk_as(<Manhattan*>&self.metric, self, home, queries)
        elif self.metric.norm == CHEBYSHEV:
            walk_as(<Chebyshev*>&self.metric, self, home, queries)
        elif self.tree.dim == 2:
            walk_as(<Plane*>&self.metric, self, home, queries)
        elif self.tree.dim == 3:
            walk_as(<Space*>&self.metric, self, home, queries)
        else:
            walk_as(<Euclidean*>&self.metric, self, home, queries)

    cdef double least_edge(self, Py_ssize_t leaf, const double* totals, uint32_t component) noexcept nogil:
        """In a search for other components: the lightest edge into a leaf, given the distances to its points."""

    cdef int poll_if_due(self) except -1 nogil:
        if self.work.leaves > self.next_poll:
            self.next_poll = self.work.leaves + POLL_VALUES // (LEAF * self.tree.dim)
            with gil:
                self.poll()
        return 0

    cdef double measure_exactly(self, Py_ssize_t query, Py_ssize_t place) noexcept nogil:
        cdef Py_ssize_t k, dim = self.tree.dim
        cdef const double* other = self.tree.leaves + (place // LEAF) * dim * LEAF + place % LEAF
        cdef double total = 0
        cdef const double* point = self.queries + query * dim
        if self.metric.norm == EUCLIDEAN:  # a loop without the test of the norm
            for k in range(dim):
                total = add_term(&self.metric, EUCLIDEAN, total, point[k] - other[k * LEAF])
        else:
            for k in range(dim):
                total = add_exact_term(&self.metric, total, point[k] - other[k * LEAF])
        return total


cdef inline double limit_of(Walk walk, Py_ssize_t query) noexcept nogil:
    return walk.limits[query if walk.node_floors == NULL else walk.leaders[query]]


cdef void walk_as(const Kind* kind, Walk walk, Py_ssize_t home, uint32_t queries) noexcept nogil:
    cdef Node others[32]  # the halves that do not hold the home leaf, from the root down
    cdef Node node = Node(0, walk.tree.n_leaves)
    cdef Py_ssize_t middle, leader, depth = 0
    cdef uint32_t together, unseen = queries
    cdef bint is_lower
    if home == NO_HOME:
        walk_from_above(kind, walk, queries)
        return
    while not is_leaf(node):
        middle = upper_half(node).first
        is_lower = home < middle
        others[depth].first, others[depth].last = middle if is_lower else node.first, node.last if is_lower else middle
        node.first, node.last = node.first if is_lower else middle, middle if is_lower else node.last
        depth += 1
    while walk.node_floors != NULL and count_bits(unseen) >= LEAST_TOGETHER:
        leader = walk.leaders[first_bit(unseen)]
        together = unseen & walk.members[leader]
        unseen &= ~together
        if count_bits(together) < LEAST_TOGETHER:
            continue
        if enclose(kind, walk, together) < WIDEST_TOGETHER * walk.limits[leader]:
            walk_together(kind, walk, others, depth, together, leader)
            queries &= ~together
    if queries:
        walk_outwards(kind, walk, others, depth, queries)


cdef void walk_from_above(const Kind* kind, Walk walk, uint32_t queries) noexcept nogil:
    """The batch goes down as one for as long as its box touches only one half. That node is then its home."""
    cdef Node others[32]
    cdef Node node = Node(0, walk.tree.n_leaves)
    cdef Py_ssize_t depth = 0
    cdef bint touches_lower
    enclose(kind, walk, queries)
    while not is_leaf(node):
        touches_lower = gap_between(kind, walk.box, box_of(&walk.tree, lower_half(node))) == 0
        if touches_lower == (gap_between(kind, walk.box, box_of(&walk.tree, upper_half(node))) == 0):
            break
        others[depth] = upper_half(node) if touches_lower else lower_half(node)
        node = lower_half(node) if touches_lower else upper_half(node)
        depth += 1
    descend(kind, walk, node, queries)
    walk_outwards(kind, walk, others, depth, queries)


cdef void walk_outwards(
    const Kind* kind, Walk walk, const Node* others, Py_ssize_t depth, uint32_t queries
) noexcept nogil:
    """The box around the queries rules out most of the nodes, and the others are taken two at a time."""
    cdef Node waiting = Node(0, 0)
    cdef double gap, widest = widest_limit(walk, queries), least_gap = INFINITY
    cdef Py_ssize_t i, slot, first = first_bit(queries)
    cdef bint is_one_component = walk.node_floors != NULL and queries & ~walk.members[walk.leaders[first]] == 0
    if widest == 0:
        return
    enclose(kind, walk, queries)
    for i in range(depth - 1, -1, -1):
        gap = gap_between(kind, walk.box, box_of(&walk.tree, others[i]))
        if walk.node_floors != NULL:
            slot = slot_of(others[i])
            gap = greater(
                gap, floor_of(walk, slot, walk.components[first]) if is_one_component else walk.node_floors[2 * slot]
            )
        if gap >= widest:
            least_gap = lesser(least_gap, gap)
        elif waiting.last == 0:
            waiting = others[i]
        else:
            walk_through(kind, walk, waiting, others[i], queries, True)
            waiting.last, widest = 0, widest_limit(walk, queries)
    if waiting.last:
        walk_through(kind, walk, waiting, waiting, queries, False)
    if walk.node_floors != NULL:
        note_skipped(walk, queries, least_gap)


cdef inline void note_skipped(Walk walk, uint32_t queries, double gap) noexcept nogil:
    while queries:
        walk.skipped[first_bit(queries)] = lesser(walk.skipped[first_bit(queries)], gap)
        queries &= queries - 1


cdef void walk_together(
    const Kind* kind, Walk walk, const Node* others, Py_ssize_t depth, uint32_t queries, Py_ssize_t leader
) noexcept nogil:
    """For queries of one component that lie close together beside their limit. Their box walks in their stead."""
    cdef double gap, floor = least_floor(walk, queries), skipped = INFINITY
    cdef Py_ssize_t i
    for i in range(depth - 1, -1, -1):
        gap = greater(floor, gap_between(kind, walk.box, box_of(&walk.tree, others[i])))
        skipped = lesser(skipped, descend_together(kind, walk, others[i], gap, queries, leader))
    note_skipped(walk, queries, skipped)


cdef double descend_together(
    const Kind* kind, Walk walk, Node node, double gap, uint32_t queries, Py_ssize_t leader
) noexcept nogil:
    """No edge from the queries into the node is below `gap`. Returns a weight that nothing skipped is below."""
    cdef double totals[LEAF]
    cdef Node near = lower_half(node), far = upper_half(node)
    cdef double to_near, to_far
    walk.work.boxes += 1
    gap = greater(gap, floor_of(walk, slot_of(node), walk.components[leader]))
    if gap >= walk.limits[leader]:
        return gap
    if is_leaf(node):
        measure_from_box(kind, walk.box, walk.tree.leaves + node.first * dim_of(kind) * LEAF, totals)
        walk.work.leaves += 1
        gap = walk.least_edge(node.first, totals, walk.components[leader])
        if gap >= walk.limits[leader]:
            return gap
        walk_through(kind, walk, node, node, queries, False)
        return INFINITY
    to_near = gap_between(kind, walk.box, box_of(&walk.tree, near))
    to_far = gap_between(kind, walk.box, box_of(&walk.tree, far))
    if to_far < to_near:
        near, far, to_near, to_far = far, near, to_far, to_near
    to_near = descend_together(kind, walk, near, greater(gap, to_near), queries, leader)
    return lesser(to_near, descend_together(kind, walk, far, greater(gap, to_far), queries, leader))


cdef inline double widest_limit(Walk walk, uint32_t queries) noexcept nogil:
    cdef double widest = 0
    while queries:
        widest = greater(widest, limit_of(walk, first_bit(queries)))
        queries &= queries - 1
    return widest


cdef inline double least_floor(Walk walk, uint32_t queries) noexcept nogil:
    cdef double least = INFINITY
    while queries:
        least = lesser(least, walk.floors[first_bit(queries)])
        queries &= queries - 1
    return least


cdef inline double enclose(const Kind* kind, Walk walk, uint32_t queries) noexcept nogil:
    """Fit the walk's box to the queries, and return the reduced length of its diagonal."""
    cdef Pair total = twice(0)
    cdef Py_ssize_t k, dim = dim_of(kind)
    cdef double low, high, value
    cdef uint32_t bits
    for k in range(dim):
        low, high, bits = INFINITY, -INFINITY, queries
        while bits:
            value = walk.queries[first_bit(bits) * dim + k]
            low, high, bits = lesser(low, value), greater(high, value), bits & (bits - 1)
        walk.box[k], walk.box[dim + k] = low, high
        total = add(kind, total, twice(high - low))
    return first_of(total)


cdef inline double floor_of(Walk walk, Py_ssize_t slot, uint32_t component) noexcept nogil:
    """The least floor among the node's points that are not in this component."""
    return walk.node_floors[2 * slot + (walk.node_components[slot] == component)]


cdef void walk_through(const Kind* kind, Walk walk, Node a, Node b, uint32_t queries, bint has_b) noexcept nogil:
    """Each query goes to the nearer of two nodes first, so that it can often skip the other.

    Beyond three columns that would soon scatter the batch. There only a firm query has its own way: one whose gap to
    either node is over half its limit. The others follow the majority.
    """
    cdef double gaps[2 * LEAF]
    cdef double few_sides[12]  # unlike walk.sides, these can stay in registers
    cdef double* sides = &few_sides[0] if Kind is Plane or Kind is Space else walk.sides
    cdef const double* box_a = box_of(&walk.tree, a)
    cdef const double* box_b = box_of(&walk.tree, b)
    cdef const double* point
    cdef Py_ssize_t k, query, dim = dim_of(kind), slot_a = slot_of(a), slot_b = slot_of(b), n_queries = 0
    cdef uint32_t component, want_a = 0, want_b = 0, prefer_b = 0, firm = 0
    cdef double limit
    cdef Pair gap
    for k in range(dim):
        store_pair(sides + 4 * k, pair_of(box_a[k], box_b[k]))
        store_pair(sides + 4 * k + 2, pair_of(box_a[dim + k], box_b[dim + k]))
    while queries:
        query = first_bit(queries)
        queries &= queries - 1
        point, limit = walk.queries + query * dim, limit_of(walk, query)
        gap = terms_of(kind, outside(twice(point[0]), load_pair(sides), load_pair(sides + 2)))
        for k in range(1, dim):
            gap = add(kind, gap, outside(twice(point[k]), load_pair(sides + 4 * k), load_pair(sides + 4 * k + 2)))
        prefer_b |= <uint32_t>(second_of(gap) < first_of(gap)) << query
        if Kind is not Plane and Kind is not Space:
            firm |= <uint32_t>((greater(first_of(gap), second_of(gap)) > limit / 2) | (limit == INFINITY)) << query
        if walk.node_floors != NULL:
            component = walk.components[query]
            gap = maxima(gap, pair_of(floor_of(walk, slot_a, component), floor_of(walk, slot_b, component)))
            gap = maxima(gap, twice(walk.floors[query]))
            walk.skipped[query] = lesser(walk.skipped[query], least_of_pair(infinite_if_below(gap, twice(limit))))
        want_a |= <uint32_t>(first_of(gap) < limit) << query
        want_b |= <uint32_t>(second_of(gap) < limit) << query
        store_pair(gaps + 2 * query, gap)
        n_queries += 1
    walk.work.boxes += 2 * n_queries
    if not has_b:
        want_b = 0
    if Kind is not Plane and Kind is not Space:
        prefer_b = (prefer_b & firm) | (~firm if 2 * count_bits(prefer_b) > n_queries else 0)
        if firm == 0 and walk.rough.leaves != NULL and dim >= LEAST_UNTESTED_COLUMNS:
            want_a, want_b = visit_if_few(walk, a, want_a), visit_if_few(walk, b, want_b)
    cdef uint32_t late_a = want_a & want_b & prefer_b, late_b = want_a & want_b & ~prefer_b
    if want_a & ~late_a:
        descend(kind, walk, a, want_a & ~late_a)
    want_b = (want_b & ~late_b) | still_wanting(walk, late_b, gaps + 1)
    if want_b:
        descend(kind, walk, b, want_b)
    late_a = still_wanting(walk, late_a, gaps)
    if late_a:
        descend(kind, walk, a, late_a)


cdef inline uint32_t visit_if_few(Walk walk, Node node, uint32_t queries) noexcept nogil:
    """Visit all leaves of a small node. Returns the queries that have yet to enter it."""
    cdef Py_ssize_t leaf
    if queries == 0 or node.last - node.first > MOST_UNTESTED_LEAVES:
        return queries
    for leaf in range(node.first, node.last):
        walk.visit(leaf, queries)
    return 0


cdef inline uint32_t still_wanting(Walk walk, uint32_t queries, const double* gaps) noexcept nogil:
    """Those of the queries whose limits are still above their gaps. `gaps` has a step of two."""
    cdef uint32_t wanting = 0
    cdef Py_ssize_t query
    cdef double gap, limit
    while queries:
        query = first_bit(queries)
        queries &= queries - 1
        gap, limit = gaps[2 * query], limit_of(walk, query)
        wanting |= <uint32_t>(gap < limit) << query
        if walk.node_floors != NULL:
            walk.skipped[query] = lesser(walk.skipped[query], first_of(infinite_if_below(twice(gap), twice(limit))))
    return wanting


cdef inline void descend(const Kind* kind, Walk walk, Node node, uint32_t queries) noexcept nogil:
    if is_leaf(node):
        walk.visit(node.first, queries)
        return
    if walk.takes_nodes:
        queries = walk.take_node(node, queries)
    if queries:
        walk_through(kind, walk, lower_half(node), upper_half(node), queries, True)
