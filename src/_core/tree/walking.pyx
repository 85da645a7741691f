"""The walk through the k-d tree that all searches for nearest points share.

Up to LEAF queries walk together. Each node gets the list of those for which its box is nearer than their limit, so
the queries share the branches and the reads from memory, and none measures a leaf that it would skip on its own.
A subclass says what happens at a leaf, and lowers the limits there.

A box's terms are added in the order of a point's, and rounding is monotonic. So no point is nearer than its box.
"""

import numpy as np

from libc.math cimport INFINITY, fabs, ldexp, pow
from libc.stdint cimport uint8_t, uint32_t, uint64_t

from gridclust._core.common.base cimport greater, lesser
from gridclust._core.common.doubles cimport bits_of
from gridclust._core.geometry.metric cimport CHEBYSHEV, EUCLIDEAN, MANHATTAN, MINKOWSKI, Ball, add_exact_term, add_term
from gridclust._core.tree.nodes cimport LEAF, Node, box_of, is_leaf, lower_half, slot_of, upper_half, view_tree


cdef enum:
    EXPONENTS = 2048  # of a double
    FRACTION_BITS = 8  # that the table of powers tells apart
    FRACTIONS = 1 << FRACTION_BITS


cdef void tabulate_powers(double p, double* powers) noexcept nogil:
    """Lower bounds of the p-th power of each power of two, and then of each step between 1 and 2."""
    cdef Py_ssize_t i
    cdef double power
    for i in range(EXPONENTS):
        power = lesser(pow(ldexp(1, <int>i - 1023), p), 1e308) * (1 - 1e-9)
        powers[i] = power if i > 0 and power > 1e-300 else 0  # tiny numbers have too few digits for that margin
    for i in range(FRACTIONS):
        powers[EXPONENTS + i] = lesser(pow(1 + <double>i / <double>FRACTIONS, p), 1e308)


cdef inline double add(const Ball* metric, int norm, double total, double difference) noexcept nogil:
    """add_term, with a lower bound for MINKOWSKI that is close at any scale."""
    cdef uint64_t bits
    if norm != MINKOWSKI:
        return add_term(metric, norm, total, difference)
    bits = bits_of(fabs(difference)) >> (52 - FRACTION_BITS)
    return total + metric.powers[bits >> FRACTION_BITS] * metric.powers[EXPONENTS + (bits & (FRACTIONS - 1))]


# The loops that measure are compiled once for each of these, which fixes the norm and perhaps the number of columns.
cdef struct Plane:
    Ball metric

cdef struct Space:
    Ball metric

cdef struct Euclidean:
    Ball metric

cdef struct Manhattan:
    Ball metric

cdef struct Chebyshev:
    Ball metric

cdef struct Minkowski:
    Ball metric

ctypedef fused Kind:
    Plane
    Space
    Euclidean
    Manhattan
    Chebyshev
    Minkowski


cdef inline int norm_of(const Kind* kind) noexcept nogil:
    if Kind is Manhattan:
        return MANHATTAN
    elif Kind is Chebyshev:
        return CHEBYSHEV
    elif Kind is Minkowski:
        return MINKOWSKI
    else:
        return EUCLIDEAN


cdef inline Py_ssize_t dim_of(const Kind* kind) noexcept nogil:
    if Kind is Plane:
        return 2
    elif Kind is Space:
        return 3
    else:
        return kind.metric.dim


cdef void measure_leaf(const Kind* kind, const double* point, const double* leaf, double* out) noexcept nogil:
    cdef double totals[16]  # half a leaf's sums stay in registers
    cdef Py_ssize_t half, k, j
    for half in range(2):
        for j in range(16):
            totals[j] = add(&kind.metric, norm_of(kind), -0.0, point[0] - leaf[16 * half + j])
        for k in range(1, dim_of(kind)):
            for j in range(16):
                totals[j] = add(&kind.metric, norm_of(kind), totals[j], point[k] - leaf[k * LEAF + 16 * half + j])
        for j in range(16):
            out[16 * half + j] = totals[j]


cdef inline double outside(double value, double low, double high) noexcept nogil:
    return value - lesser(greater(value, low), high)


cdef void measure_boxes(
    const Kind* kind,
    const double* queries,
    const uint8_t* listed,
    Py_ssize_t n,
    const double* a,
    const double* b,
    double* gaps,  # OUT: for each listed query, its reduced distances to the boxes a and b
) noexcept nogil:
    cdef Py_ssize_t i, k, query, dim = dim_of(kind)
    cdef const double* point
    cdef double to_a, to_b
    for i in range(n):
        query = listed[i]
        point, to_a, to_b = queries + query * dim, -0.0, -0.0
        for k in range(dim):
            to_a = add(&kind.metric, norm_of(kind), to_a, outside(point[k], a[k], a[dim + k]))
            to_b = add(&kind.metric, norm_of(kind), to_b, outside(point[k], b[k], b[dim + k]))
        gaps[2 * query], gaps[2 * query + 1] = to_a, to_b


cdef void choose_loops(Walk walk, const Kind* kind) noexcept:
    cdef void (*for_leaf)(const Kind*, const double*, const double*, double*) noexcept nogil
    cdef void (*for_boxes)(
        const Kind*, const double*, const uint8_t*, Py_ssize_t, const double*, const double*, double*
    ) noexcept nogil
    for_leaf, for_boxes = measure_leaf[Kind], measure_boxes[Kind]
    walk.measure_leaf, walk.measure_boxes = <MeasureLeaf>for_leaf, <MeasureBoxes>for_boxes


cdef uint8_t ALL[LEAF]
ALL[:] = range(LEAF)


cdef class Walk:
    def __init__(self, tree, int norm, double p):
        cdef Py_ssize_t dim = tree.dim
        cdef double[::1] memory = np.empty((LEAF + 2) * dim + EXPONENTS + FRACTIONS)
        self.memory, self.tree = memory, view_tree(tree)
        self.queries, self.box = &memory[0], &memory[LEAF * dim]
        self.metric.norm, self.metric.p, self.metric.dim, self.metric.unit = norm, p, dim, 1
        if norm == MINKOWSKI:
            tabulate_powers(p, &memory[(LEAF + 2) * dim])
            self.metric.powers = &memory[(LEAF + 2) * dim]
            choose_loops(self, <Minkowski*>NULL)
        elif norm == MANHATTAN:
            choose_loops(self, <Manhattan*>NULL)
        elif norm == CHEBYSHEV:
            choose_loops(self, <Chebyshev*>NULL)
        elif dim == 2:
            choose_loops(self, <Plane*>NULL)
        elif dim == 3:
            choose_loops(self, <Space*>NULL)
        else:
            choose_loops(self, <Euclidean*>NULL)

    cdef void visit(self, Py_ssize_t leaf, const uint8_t* listed, Py_ssize_t n) noexcept nogil:
        """Offer a leaf's points to the n listed queries."""

    cdef void walk_from_root(self) noexcept nogil:
        descend(self, Node(0, self.tree.n_leaves), ALL, self.n_queries)

    cdef void walk_around(self, Py_ssize_t home) noexcept nogil:
        """Walk through all leaves but `home`, which holds the queries, from there outwards."""
        cdef Node others[32]  # the halves that do not hold it, from the root down
        cdef Node node = Node(0, self.tree.n_leaves)
        cdef double gaps[2 * LEAF]
        cdef double gap, widest = widest_limit(self), least_gap = INFINITY
        cdef Py_ssize_t i, middle, depth = 0
        cdef bint is_lower
        cdef const double* box
        if widest == 0:
            for i in range(self.n_queries):
                self.skipped[i] = 0
            return
        while not is_leaf(node):
            middle = upper_half(node).first
            is_lower = home < middle
            others[depth] = Node(middle if is_lower else node.first, node.last if is_lower else middle)
            node = Node(node.first if is_lower else middle, middle if is_lower else node.last)
            depth += 1
        enclose_queries(self)
        for i in range(depth - 1, -1, -1):
            if self.node_components != NULL and is_own(self, others[i]):
                continue
            box = box_of(&self.tree, others[i])
            gap = gap_between(&self.metric, self.box, box)
            if gap < widest:
                self.measure_boxes(&self.metric, self.queries, ALL, self.n_queries, box, box, gaps)
                self.work.boxes += self.n_queries
                enter(self, others[i], ALL, self.n_queries, gaps)
                widest = widest_limit(self)
            else:
                least_gap = lesser(least_gap, gap)
        for i in range(self.n_queries):
            self.skipped[i] = lesser(self.skipped[i], least_gap)

    cdef double measure_exactly(self, Py_ssize_t query, Py_ssize_t place) noexcept nogil:
        cdef Py_ssize_t k, dim = self.tree.dim
        cdef const double* other = self.tree.leaves + (place // LEAF) * dim * LEAF + place % LEAF
        cdef double total = 0
        for k in range(dim):
            total = add_exact_term(&self.metric, total, self.queries[query * dim + k] - other[k * LEAF])
        return total


cdef inline double widest_limit(Walk walk) noexcept nogil:
    cdef double widest = 0
    cdef Py_ssize_t i
    for i in range(walk.n_queries):
        widest = greater(widest, walk.limits[i])
    return widest


cdef inline void enclose_queries(Walk walk) noexcept nogil:
    cdef Py_ssize_t i, k, dim = walk.tree.dim
    cdef double low, high
    for k in range(dim):
        low = high = walk.queries[k]
        for i in range(1, walk.n_queries):
            low, high = lesser(low, walk.queries[i * dim + k]), greater(high, walk.queries[i * dim + k])
        walk.box[k], walk.box[dim + k] = low, high


cdef inline double gap_between(const Ball* metric, const double* a, const double* b) noexcept nogil:
    cdef Py_ssize_t k, dim = metric.dim
    cdef double total = 0
    for k in range(dim):
        total = add(metric, metric.norm, total, greater(greater(a[k] - b[dim + k], b[k] - a[dim + k]), 0))
    return total


cdef inline bint is_own(Walk walk, Node node) noexcept nogil:
    """Whether the node's points and the queries are all in one component."""
    cdef uint32_t component = walk.node_components[slot_of(node)], differences = 0
    cdef Py_ssize_t i
    if component != walk.components[0]:
        return False
    for i in range(walk.n_queries):
        differences |= walk.components[i] ^ component
    return differences == 0


cdef inline bint is_one_point(const double* box, Py_ssize_t dim) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(dim):
        if box[k] != box[dim + k]:
            return False
    return True


cdef inline void enter(Walk walk, Node node, const uint8_t* listed, Py_ssize_t n, const double* gaps) noexcept nogil:
    """Descend with those of the listed queries that may want one of the node's points. `gaps` has a step of two."""
    cdef uint8_t kept[LEAF]
    cdef Py_ssize_t i, query, n_kept = 0
    cdef uint32_t component
    cdef double gap, core
    cdef double choices[2]  # indexed by a condition, so that there is no branch to mispredict
    cdef bint is_other, is_near
    if walk.node_components == NULL:
        for i in range(n):
            query = kept[n_kept] = listed[i]
            n_kept += gaps[2 * query] < walk.limits[query]
    else:
        component, core = walk.node_components[slot_of(node)], walk.node_cores[slot_of(node)]
        choices[0], choices[1] = INFINITY, 0
        for i in range(n):
            query = kept[n_kept] = listed[i]
            gap = greater(gaps[2 * query], core)
            is_other, is_near = walk.components[query] != component, gap < walk.limits[query]
            n_kept += is_other & is_near
            walk.skipped[query] = lesser(walk.skipped[query], greater(gap, choices[is_other & (not is_near)]))
    if n_kept:
        descend(walk, node, kept, n_kept)


cdef void descend(Walk walk, Node node, const uint8_t* listed, Py_ssize_t n) noexcept nogil:
    """Each query goes to its nearer half first, so that it can often skip the other."""
    cdef double gaps[2 * LEAF]
    cdef uint8_t ordered[LEAF]  # first the queries that are nearer to the lower half
    cdef Py_ssize_t i, query, n_lower = 0
    if is_leaf(node) or (walk.skips_copies and is_one_point(box_of(&walk.tree, node), walk.tree.dim)):
        walk.work.leaves += n
        walk.visit(node.first, listed, n)
        return
    cdef Node lower = lower_half(node), upper = upper_half(node)
    walk.measure_boxes(
        &walk.metric, walk.queries, listed, n, box_of(&walk.tree, lower), box_of(&walk.tree, upper), gaps
    )
    walk.work.boxes += 2 * n
    for i in range(n):
        query = ordered[n_lower] = ordered[n - 1 - i + n_lower] = listed[i]
        n_lower += gaps[2 * query] <= gaps[2 * query + 1]
    enter(walk, lower, ordered, n_lower, gaps)
    enter(walk, upper, ordered, n, gaps + 1)
    enter(walk, lower, ordered + n_lower, n - n_lower, gaps)
