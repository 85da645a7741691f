"""The distance to the k-th nearest point, in the k-d tree."""

import numpy as np

from libc.math cimport INFINITY
from libc.stdint cimport uint32_t
from libc.string cimport memcpy

from gridclust._core.common.base cimport greater, lesser, scramble
from gridclust._core.common.doubles cimport Pair, bits_below, first_bit, load_pair, maxima, minima, store_pair
from gridclust._core.geometry.metric cimport MINKOWSKI
from gridclust._core.tree.nodes cimport LEAF, read_point
from gridclust._core.tree.walking cimport NO_HOME, Walk, filled_bits, first_bits, measure


cdef enum:
    MOST_SORTED = 32  # up to this k, the nearest distances are kept in order (the table `hdbscan_scale`)
    MOST_KEPT = 1 << 16  # distances, by the queries of a batch together, unless one alone needs more
    GROUP = 8  # distances that pass through a sorted list together


cdef class KthWalk(Walk):
    """A query's limit is the k-th least of the distances that it has met, or more."""

    cdef Py_ssize_t k, most_queries
    cdef double[::1] kept

    cdef void begin(self) noexcept nogil:
        """Forget the last batch."""

    cdef void visit_home(self, Py_ssize_t leaf, uint32_t queries) noexcept nogil:
        """The first visit of queries that are points of this leaf."""
        self.visit(leaf, queries)

    cdef double finish(self, Py_ssize_t query) noexcept nogil:
        return self.limits[query]


cdef class SortedWalk(KthWalk):
    """For a small k. `kept` has the k least distances so far, by rank and then by query.

    A new distance takes its place by minima and maxima alone, with no branch to mispredict.
    """

    def __init__(self, tree, int norm, double p, poll, Py_ssize_t k):
        super().__init__(tree, norm, p, poll)
        self.k, self.most_queries, self.kept = k, LEAF, np.empty(k * LEAF)

    cdef void begin(self) noexcept nogil:
        cdef double* kept = &self.kept[0]
        cdef Py_ssize_t i
        for i in range(self.k * LEAF):
            kept[i] = INFINITY
        for i in range(LEAF):
            self.limits[i] = INFINITY

    cdef void visit(self, Py_ssize_t leaf, uint32_t queries) noexcept nogil:
        cdef double totals[LEAF][LEAF]
        cdef uint32_t nearer[LEAF]
        cdef uint32_t bits, changed = 0, filled = filled_bits(&self.tree, leaf)
        cdef Py_ssize_t j, query, k = self.k
        cdef double* kept
        cdef double total
        while queries:
            query = first_bit(queries)
            queries &= queries - 1
            measure(self, query, leaf, totals[query])
            nearer[query] = bits_below(totals[query], self.limits[query]) & filled
            changed |= <uint32_t>(nearer[query] != 0) << query
        while changed:
            query = first_bit(changed)
            changed &= changed - 1
            bits = nearer[query]
            kept = &self.kept[query]
            while bits:
                j = first_bit(bits)
                bits &= bits - 1
                total = totals[query][j]
                if self.metric.norm == MINKOWSKI:
                    if total >= kept[(k - 1) * LEAF]:
                        continue
                    total = self.measure_exactly(query, leaf * LEAF + j)
                insert(kept, k, total)
                self.work.points += 1
            self.limits[query] = kept[(k - 1) * LEAF]

    cdef void visit_home(self, Py_ssize_t leaf, uint32_t queries) noexcept nogil:
        """If the queries are the whole leaf, the distances from one of them are also those of all queries to it.

        So two queries are served in each step. Eight distances are sorted, and merged with those that are kept.
        """
        cdef double totals[GROUP][LEAF]
        cdef Pair passing[GROUP]
        cdef Pair value
        cdef double* kept = &self.kept[0]
        cdef Py_ssize_t group, rank, i, j
        if queries != first_bits(LEAF) or self.metric.norm == MINKOWSKI:
            self.visit(leaf, queries)
            return
        for group in range(LEAF // GROUP):
            for j in range(GROUP):
                measure(self, group * GROUP + j, leaf, totals[j])
            for i in range(0, LEAF, 2):
                for j in range(GROUP):
                    passing[j] = load_pair(&totals[j][i])
                for rank in range(min(self.k, (group + 1) * GROUP)):
                    value = load_pair(kept + rank * LEAF + i)
                    for j in range(GROUP):
                        value, passing[j] = minima(value, passing[j]), maxima(value, passing[j])
                    store_pair(kept + rank * LEAF + i, value)
        memcpy(self.limits, kept + (self.k - 1) * LEAF, LEAF * sizeof(double))


cdef inline void insert(double* kept, Py_ssize_t k, double value) noexcept nogil:
    cdef Py_ssize_t rank
    cdef double here, before = 0
    for rank in range(k):
        here = kept[rank * LEAF]
        kept[rank * LEAF] = lesser(here, greater(before, value))
        before = here


cdef class UnsortedWalk(KthWalk):
    """For a large k. A query collects the distances below its limit, and now and then drops all but the k least."""

    cdef Py_ssize_t room  # in `kept`, for each query
    cdef Py_ssize_t counts[LEAF]

    def __init__(self, tree, int norm, double p, poll, Py_ssize_t k):
        super().__init__(tree, norm, p, poll)
        self.k, self.room = k, 2 * k + LEAF
        self.most_queries = max(1, min(<Py_ssize_t>LEAF, MOST_KEPT // self.room))
        self.kept = np.empty(self.most_queries * self.room)

    cdef void begin(self) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(LEAF):
            self.limits[i], self.counts[i] = INFINITY, 0

    cdef void visit(self, Py_ssize_t leaf, uint32_t queries) noexcept nogil:
        cdef double totals[LEAF]
        cdef Py_ssize_t j, query, count, n_points = min(<Py_ssize_t>LEAF, self.tree.n_points - leaf * LEAF)
        cdef double* kept
        cdef double limit
        cdef uint32_t bits
        while queries:
            query = first_bit(queries)
            queries &= queries - 1
            kept, count, limit = &self.kept[query * self.room], self.counts[query], self.limits[query]
            measure(self, query, leaf, totals)
            bits = bits_below(totals, limit)
            if bits == 0:
                continue
            if self.metric.norm == MINKOWSKI:
                for j in range(n_points):
                    if totals[j] < limit:
                        totals[j] = self.measure_exactly(query, leaf * LEAF + j)
            for j in range(n_points):
                kept[count] = totals[j]
                count += totals[j] < limit
            self.work.points += count - self.counts[query]
            if count >= (self.k if limit == INFINITY else 2 * self.k):
                self.limits[query], count = select(kept, count, self.k), self.k
            self.counts[query] = count

    cdef double finish(self, Py_ssize_t query) noexcept nogil:
        if self.counts[query] > self.k:
            return select(&self.kept[query * self.room], self.counts[query], self.k)
        return self.limits[query]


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


cdef KthWalk walk_for(tree, int norm, double p, poll, Py_ssize_t k):
    return SortedWalk(tree, norm, p, poll, k) if k <= MOST_SORTED else UnsortedWalk(tree, norm, p, poll, k)


def find_kth(
    tree,                         # IN
    int norm,
    double p,                     # of the norm MINKOWSKI
    poll,
    Py_ssize_t k,
    double[::1] distances,        # OUT, by place
    const uint32_t[::1] places,   # IN: ascending, or None for all
    Py_ssize_t start,
    Py_ssize_t stop,
):
    """For the points at places[start:stop], the reduced distance to the k-th nearest, themselves included.

    Returns the work done.
    """
    cdef KthWalk walk = walk_for(tree, norm, p, poll, k)
    cdef Py_ssize_t batch[LEAF]
    cdef Py_ssize_t i, n, place
    cdef bint are_all = places is None
    with nogil:
        while start < stop:
            n = 0
            while start < stop and n < walk.most_queries:
                place = start if are_all else places[start]
                if n and place // LEAF != batch[0] // LEAF:
                    break
                read_point(&walk.tree, place, walk.queries + n * walk.tree.dim)
                batch[n] = place
                n, start = n + 1, start + 1
            walk.begin()
            walk.visit_home(batch[0] // LEAF, first_bits(n))
            walk.walk(batch[0] // LEAF, first_bits(n))
            for i in range(n):
                distances[batch[i]] = walk.finish(i)
            walk.poll_if_due()
    return walk.work.boxes, walk.work.leaves, walk.work.points


def find_kth_of_new(
    tree,                         # IN
    int norm,
    double p,
    poll,
    Py_ssize_t k,
    const double[:, ::1] points,  # IN
    const uint32_t[::1] rows,     # IN
    double[::1] distances,        # OUT, by row
    Py_ssize_t start,
    Py_ssize_t stop,
):
    """For points[rows[start:stop]], the reduced distance to the k-th nearest of the tree's points."""
    cdef KthWalk walk = walk_for(tree, norm, p, poll, k)
    cdef Py_ssize_t i, n, dim = walk.tree.dim
    with nogil:
        while start < stop:
            n = min(walk.most_queries, stop - start)
            for i in range(n):
                memcpy(walk.queries + i * dim, &points[rows[start + i], 0], dim * sizeof(double))
            walk.begin()
            walk.walk(NO_HOME, first_bits(n))
            for i in range(n):
                distances[rows[start + i]] = walk.finish(i)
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
