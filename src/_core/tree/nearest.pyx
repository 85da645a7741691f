"""The distance to the k-th nearest point, in the k-d tree."""

import numpy as np

cimport cython
from libc.math cimport INFINITY, pow, sqrt
from libc.stdint cimport uint32_t
from libc.string cimport memcpy

from gridclust._core.common.base cimport count_bits, greater, lesser, scramble
from gridclust._core.common.doubles cimport (
    Pair, bits_below, first_bit, first_of, just_above, load_pair, maxima, minima, pair_of, second_of, store_pair,
)
from gridclust._core.geometry.metric cimport EUCLIDEAN, MINKOWSKI, add_exact_term
from gridclust._core.tree.nodes cimport LEAF, Node, box_of, read_point, stop_of
from gridclust._core.tree.walking cimport NO_HOME, Walk, are_equal, filled_bits, first_bits, measure, measure_closely


cdef enum:
    # The table `hdbscan_scale` sets these two.
    MOST_SORTED = 22            # up to this k, the nearest distances are kept in order
    LEAST_TO_COUNT_NODES = 512  # from this k on, whole nodes are counted
    GROUP = 8  # distances that pass through a sorted list together
    MOST_KEPT = 1 << 18  # distances, by the queries of a batch together, unless one alone needs more


cdef class KthWalk(Walk):
    cdef Py_ssize_t k, most_queries
    cdef double[::1] kept

    cdef void find(self, Py_ssize_t home, Py_ssize_t n) noexcept nogil:
        """Leave the answers of the first n queries in their limits. They are points of the leaf `home`, if any."""


@cython.final
cdef class SortedWalk(KthWalk):
    """For a small k. `kept` has the k least distances so far, by rank and then by query, and the last is the limit.

    A new distance takes its place by minima and maxima alone, with no branch to mispredict.
    """

    def __init__(self, space, Py_ssize_t k):
        super().__init__(space)
        self.k, self.most_queries, self.kept = k, LEAF, np.empty(k * LEAF)

    cdef void find(self, Py_ssize_t home, Py_ssize_t n) noexcept nogil:
        cdef double* kept = &self.kept[0]
        cdef Py_ssize_t i
        for i in range(self.k * LEAF):
            kept[i] = INFINITY
        for i in range(LEAF):
            self.limits[i] = INFINITY
        if home != NO_HOME:
            if n == LEAF and self.metric.norm != MINKOWSKI:
                self.visit_own_leaf(home)
            else:
                self.visit(home, first_bits(n))
        self.walk(home, first_bits(n))

    cdef void visit(self, Py_ssize_t leaf, uint32_t queries) noexcept nogil:
        cdef uint32_t nearer[LEAF]
        cdef uint32_t bits, changed = 0, unlimited = 0, filled = filled_bits(&self.tree, leaf)
        cdef Py_ssize_t j, query, k = self.k
        cdef double* kept
        cdef double total
        measure(self, leaf, queries)
        while queries:
            query = first_bit(queries)
            queries &= queries - 1
            nearer[query] = bits_below(self.totals[query], self.limits[query]) & filled
            changed |= <uint32_t>(nearer[query] != 0) << query
            unlimited |= <uint32_t>(nearer[query] == first_bits(LEAF)) << query
        if unlimited and not self.has_bounds:
            self.take_whole_leaf(unlimited)
            changed ^= unlimited
        while changed:
            query = first_bit(changed)
            changed &= changed - 1
            bits, kept = nearer[query], &self.kept[query]
            while bits:
                j = first_bit(bits)
                bits &= bits - 1
                total = self.totals[query][j]
                if self.has_bounds:
                    if total >= kept[(k - 1) * LEAF]:
                        continue
                    total = self.measure_exactly(query, leaf * LEAF + j)
                insert(kept, k, total)
                self.work.points += 1
            self.limits[query] = kept[(k - 1) * LEAF]

    cdef void take_whole_leaf(self, uint32_t queries) noexcept nogil:
        """Put all the totals of these queries in their lists, two queries at a time."""
        cdef Pair lists[MOST_SORTED]
        cdef Pair sinking[GROUP]
        cdef double* kept = &self.kept[0]
        cdef Py_ssize_t a, b, group, rank, j, k = self.k
        while queries:
            a = first_bit(queries)
            queries &= queries - 1
            b = first_bit(queries) if queries else a
            queries &= queries - 1
            for rank in range(k):
                lists[rank] = pair_of(kept[rank * LEAF + a], kept[rank * LEAF + b])
            for group in range(LEAF // GROUP):
                for j in range(GROUP):
                    sinking[j] = pair_of(self.totals[a][group * GROUP + j], self.totals[b][group * GROUP + j])
                for rank in range(k):
                    lists[rank] = sink_past(lists[rank], sinking)
            for rank in range(k):
                kept[rank * LEAF + a], kept[rank * LEAF + b] = first_of(lists[rank]), second_of(lists[rank])
            self.limits[a], self.limits[b] = first_of(lists[k - 1]), second_of(lists[k - 1])

    cdef void visit_own_leaf(self, Py_ssize_t leaf) noexcept nogil:
        """The queries are this whole leaf, so the distances from one of them are also those of all queries to it."""
        cdef Pair sinking[GROUP]
        cdef double* kept = &self.kept[0]
        cdef Py_ssize_t group, rank, query, j
        measure_closely(self, leaf, first_bits(LEAF))
        for group in range(LEAF // GROUP):
            for query in range(0, LEAF, 2):
                for j in range(GROUP):
                    sinking[j] = load_pair(&self.totals[group * GROUP + j][query])
                for rank in range(min(self.k, (group + 1) * GROUP)):
                    store_pair(kept + rank * LEAF + query, sink_past(load_pair(kept + rank * LEAF + query), sinking))
        memcpy(self.limits, kept + (self.k - 1) * LEAF, LEAF * sizeof(double))


cdef inline Pair sink_past(Pair kept, Pair* sinking) noexcept nogil:
    """A group of distances sinks past one rank of two lists. Returns the least, which stays there."""
    cdef Py_ssize_t j
    for j in range(GROUP):
        kept, sinking[j] = minima(kept, sinking[j]), maxima(kept, sinking[j])
    return kept


cdef inline void insert(double* kept, Py_ssize_t k, double value) noexcept nogil:
    cdef Py_ssize_t rank
    cdef double here, before = 0
    for rank in range(k):
        here = kept[rank * LEAF]
        kept[rank * LEAF] = lesser(here, greater(before, value))
        before = here


@cython.final
cdef class WindowWalk(KthWalk):
    """For a large k. Each query guesses a window for its answer, from the answer of a query nearby.

    It only counts the points below the window, whole nodes at a time, and keeps the distances inside it. The counts
    show whether the guess was right. If not, the query searches again with a wider window.
    """

    cdef Py_ssize_t room            # in `kept`, for each query
    cdef double lows[LEAF]          # a window reaches from here to the limit
    cdef Py_ssize_t lacking[LEAF]   # k, less the points below the window
    cdef Py_ssize_t n_kept[LEAF]
    cdef double[::1] known          # a query that has been answered,
    cdef double known_answer        # and its answer
    # Two answers differ by at most the distance between their queries. A window allows this share of that,
    # which grows with each miss and shrinks with each guess, so that about one guess in forty misses.
    cdef double share

    def __init__(self, space, Py_ssize_t k):
        super().__init__(space)
        self.k, self.room, self.takes_nodes = k, 2 * k + LEAF, k >= LEAST_TO_COUNT_NODES
        self.most_queries = max(1, min(<Py_ssize_t>LEAF, MOST_KEPT // self.room))
        self.kept = np.empty(self.most_queries * self.room)
        self.known, self.known_answer, self.share = np.zeros(self.tree.dim), INFINITY, 0.5

    cdef void find(self, Py_ssize_t home, Py_ssize_t n) noexcept nogil:
        self.find_some(home, 1)
        memcpy(&self.known[0], self.queries, self.tree.dim * sizeof(double))
        self.known_answer = self.limits[0]
        self.find_some(home, first_bits(n) - 1)

    cdef void find_some(self, Py_ssize_t home, uint32_t queries) noexcept nogil:
        cdef Py_ssize_t query, dim = self.tree.dim
        cdef uint32_t bits = queries
        while bits:
            query = first_bit(bits)
            bits &= bits - 1
            if self.known_answer < INFINITY and are_equal(self.queries + query * dim, &self.known[0], dim):
                self.limits[query] = self.known_answer
                queries ^= 1U << query
            else:
                self.set_window(query, self.share)
                self.share = greater(self.share * 0.995, 1e-3)
        bits = queries = self.search(home, queries)
        while bits:
            self.set_window(first_bit(bits), 1.001)
            self.share = lesser(self.share * 1.2, 1.001)
            bits &= bits - 1
        bits = queries = self.search(home, queries)
        while bits:  # only under- or overflow can make that window miss
            self.lows[first_bit(bits)], self.limits[first_bit(bits)] = 0, INFINITY
            bits &= bits - 1
        self.search(home, queries)

    cdef void set_window(self, Py_ssize_t query, double share) noexcept nogil:
        cdef Py_ssize_t k, dim = self.tree.dim
        cdef double total = 0, radius = self.raised(self.known_answer, False), leeway
        for k in range(dim):
            total = add_exact_term(&self.metric, total, self.queries[query * dim + k] - self.known[k])
        leeway = share * self.raised(total, False) + 1e-9 * radius
        self.lows[query], self.limits[query] = 0, INFINITY
        if leeway < radius:
            self.lows[query] = self.raised(radius - leeway, True)
            self.limits[query] = just_above(self.raised(radius + leeway, True))

    cdef double raised(self, double value, bint to_reduced) noexcept nogil:
        """A distance as a reduced one, or the other way."""
        if self.metric.norm == EUCLIDEAN:
            return value * value if to_reduced else sqrt(value)
        if self.metric.norm == MINKOWSKI:
            return pow(value, self.metric.p if to_reduced else 1 / self.metric.p)
        return value

    cdef uint32_t search(self, Py_ssize_t home, uint32_t queries) noexcept nogil:
        """Returns the queries whose answers lie outside their windows."""
        cdef Py_ssize_t query
        cdef uint32_t bits = queries, missed = 0
        if queries == 0:
            return 0
        while bits:
            self.lacking[first_bit(bits)], self.n_kept[first_bit(bits)] = self.k, 0
            bits &= bits - 1
        if home != NO_HOME:
            self.visit(home, queries)
        self.walk(home, queries)
        while queries:
            query = first_bit(queries)
            queries &= queries - 1
            if 0 < self.lacking[query] <= self.n_kept[query]:
                self.keep_least(query)
            elif self.lacking[query] <= 0 or self.limits[query] < INFINITY:
                missed |= 1U << query
        return missed

    cdef void keep_least(self, Py_ssize_t query) noexcept nogil:
        self.limits[query] = select(&self.kept[query * self.room], self.n_kept[query], self.lacking[query])
        self.n_kept[query] = self.lacking[query]

    cdef uint32_t take_node(self, Node node, uint32_t queries) noexcept nogil:
        cdef Py_ssize_t k, query, dim = self.tree.dim, size = stop_of(&self.tree, node) - node.first * LEAF
        cdef const double* box = box_of(&self.tree, node)
        cdef const double* point
        cdef uint32_t bits = queries if size < self.k else 0
        cdef double furthest
        while bits:
            query = first_bit(bits)
            bits &= bits - 1
            point, furthest = self.queries + query * dim, 0
            for k in range(dim):
                furthest = add_exact_term(&self.metric, furthest, greater(point[k] - box[k], box[dim + k] - point[k]))
            if furthest * (1 + 1e-9) + 1e-300 < self.lows[query]:  # pow need not be quite monotonic
                self.lacking[query] -= size
                queries ^= 1U << query
        return queries

    cdef void visit(self, Py_ssize_t leaf, uint32_t queries) noexcept nogil:
        cdef Py_ssize_t query, n_kept
        cdef uint32_t bits, below, filled = filled_bits(&self.tree, leaf)
        cdef double* totals
        cdef double* kept
        measure(self, leaf, queries)
        while queries:
            query = first_bit(queries)
            queries &= queries - 1
            totals, kept, n_kept = self.totals[query], &self.kept[query * self.room], self.n_kept[query]
            bits = bits_below(totals, self.limits[query]) & filled
            if self.has_bounds:
                if bits == 0:
                    continue
                if self.metric.norm == EUCLIDEAN and count_bits(bits) > 4:
                    measure_closely(self, leaf, 1U << query)
                else:
                    while bits:
                        totals[first_bit(bits)] = self.measure_exactly(query, leaf * LEAF + first_bit(bits))
                        bits &= bits - 1
                bits = bits_below(totals, self.limits[query]) & filled
            below = bits_below(totals, self.lows[query]) & bits
            self.lacking[query] -= count_bits(below)
            bits ^= below
            while bits:
                kept[n_kept] = totals[first_bit(bits)]
                n_kept, bits = n_kept + 1, bits & (bits - 1)
            self.work.points += n_kept - self.n_kept[query]
            self.n_kept[query] = n_kept
            if self.lacking[query] <= 0:
                self.limits[query] = 0
            elif n_kept >= (self.k if self.limits[query] == INFINITY else 2 * self.k):
                self.keep_least(query)


cdef inline Py_ssize_t partition(
    double* values, Py_ssize_t start, Py_ssize_t stop, double pivot, bint or_equal
) noexcept nogil:
    """Move the values below the pivot to the front, and return where they end."""
    cdef Py_ssize_t i
    cdef double value
    for i in range(start, stop):
        value = values[i]
        values[i], values[start] = values[start], value
        start += value <= pivot if or_equal else value < pivot
    return start


cdef double select(double* values, Py_ssize_t n, Py_ssize_t k) noexcept nogil:
    """Quickselect: move the k least of n values to the front, and return the greatest of them."""
    cdef Py_ssize_t end, start = 0, stop = n
    cdef double a, b, pivot
    while stop - start > 1:
        a, b = values[start + (((scramble(start + stop) >> 32) * (stop - start)) >> 32)], values[start]
        pivot = greater(lesser(a, b), lesser(greater(a, b), values[stop - 1]))
        end = partition(values, start, stop, pivot, False)
        if end == start:  # the pivot is the least value, so its copies go first
            end = partition(values, start, stop, pivot, True)
            if end >= k:
                return pivot
        if end >= k:
            stop = end
        else:
            start = end
    return values[start]


cdef KthWalk walk_for(space, Py_ssize_t k):
    return SortedWalk(space, k) if k <= MOST_SORTED else WindowWalk(space, k)


def find_kth(
    space,                        # IN
    Py_ssize_t k,
    double[::1] distances,        # OUT, by place
    const uint32_t[::1] places,   # IN: ascending if that can be, or None for all
    Py_ssize_t start,
    Py_ssize_t stop,
):
    """For the points at places[start:stop], the reduced distance to the k-th nearest, themselves included.

    Returns the work done.
    """
    cdef KthWalk walk = walk_for(space, k)
    cdef Py_ssize_t batch[LEAF]
    cdef Py_ssize_t i, n
    cdef bint are_all = places is None
    with nogil:
        while start < stop:
            n = min(walk.most_queries, stop - start, LEAF - start % LEAF)
            for i in range(n):
                batch[i] = start + i if are_all else places[start + i]
                read_point(&walk.tree, batch[i], walk.queries + i * walk.tree.dim)
            walk.find(start // LEAF if are_all else NO_HOME, n)
            start += n
            for i in range(n):
                distances[batch[i]] = walk.limits[i]
            walk.poll_if_due()
    return walk.work.boxes, walk.work.leaves, walk.work.points


def find_kth_of_new(
    space,                        # IN
    Py_ssize_t k,
    const double[:, ::1] points,  # IN
    double[::1] distances,        # OUT
):
    """For each point, the reduced distance to the k-th nearest of the tree's points."""
    cdef KthWalk walk = walk_for(space, k)
    cdef Py_ssize_t n, start = 0
    with nogil:
        while start < points.shape[0]:
            n = min(walk.most_queries, points.shape[0] - start)
            memcpy(walk.queries, &points[start, 0], n * walk.tree.dim * sizeof(double))
            walk.find(NO_HOME, n)
            memcpy(&distances[start], walk.limits, n * sizeof(double))
            start += n
            walk.poll_if_due()


def put_by_row(
    const double[::1] by_place,  # IN
    const uint32_t[::1] rows,    # IN, by place
    double[::1] by_row,          # OUT
    Py_ssize_t start,
    Py_ssize_t stop,
):
    cdef Py_ssize_t place
    with nogil:
        for place in range(start, stop):
            by_row[rows[place]] = by_place[place]
