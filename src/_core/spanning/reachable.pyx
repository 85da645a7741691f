"""For new points, the fitted point that is nearest by mutual reachability."""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport uint32_t
from libc.string cimport memcpy

from gridclust._core.common.base cimport greater, prefetch
from gridclust._core.common.doubles cimport bits_below, first_bit, just_above, least_of_32
from gridclust._core.tree.nodes cimport LEAF, Node, Tree, box_of
from gridclust._core.tree.walking cimport NO_HOME, Walk, are_equal, coordinate, first_bits, measure


cdef struct Match:  # the best has the least of these in turn, and then the least coordinates
    double reach, distance, core
    Py_ssize_t place


cdef inline bint is_better(const Tree* tree, const Match* a, const Match* b) noexcept nogil:
    cdef Py_ssize_t k
    cdef double of_a, of_b
    if a.reach != b.reach:
        return a.reach < b.reach
    if a.distance != b.distance:
        return a.distance < b.distance
    if a.core != b.core:
        return a.core < b.core
    for k in range(tree.dim):
        of_a, of_b = coordinate(tree, a.place, k), coordinate(tree, b.place, k)
        if of_a != of_b:
            return of_a < of_b
    return False


@cython.final
cdef class MatchWalk(Walk):
    """A better match is no further away than the best one's reach. Once that is the query's own core distance, it can
    fall no more, and a better match is no further away than the best one itself.
    """

    cdef const uint32_t* rows
    cdef const double* core  # by row
    cdef double own_cores[LEAF]
    cdef Match best[LEAF]

    cdef uint32_t take_node(self, Node node, uint32_t queries) noexcept nogil:
        """If the node's points are all equal, one of its leaves will do."""
        cdef const double* box = box_of(&self.tree, node)
        if not are_equal(box, box + self.tree.dim, self.tree.dim):
            return queries
        self.visit(node.first, queries)
        return 0

    cdef void visit(self, Py_ssize_t leaf, uint32_t queries) noexcept nogil:
        """Each query takes the leaf's points from the nearest up, since the first few mostly rule out the rest.

        The queries take each step together, so that their reads of core distances overlap.
        """
        cdef Py_ssize_t nearest[LEAF]
        cdef Py_ssize_t j, query
        cdef uint32_t bits
        cdef double least
        measure(self, leaf, queries)
        for j in range(self.tree.n_points - leaf * LEAF, LEAF):  # the copies that fill up the last leaf
            for query in range(LEAF):
                self.totals[query][j] = INFINITY
        while queries:
            bits, queries = queries, 0
            while bits:
                query = first_bit(bits)
                bits &= bits - 1
                least = least_of_32(self.totals[query])
                queries |= <uint32_t>(least < self.limits[query]) << query
                nearest[query] = first_bit(bits_below(self.totals[query], just_above(least)) | (least == INFINITY))
                prefetch(self.core + self.rows[leaf * LEAF + nearest[query]])
            bits = queries
            while bits:
                query = first_bit(bits)
                bits &= bits - 1
                self.consider(query, leaf * LEAF + nearest[query], self.totals[query][nearest[query]])
                self.totals[query][nearest[query]] = INFINITY

    cdef inline void consider(self, Py_ssize_t query, Py_ssize_t place, double total) noexcept nogil:
        cdef double own_core = self.own_cores[query], core = self.core[self.rows[place]]
        cdef double distance = self.measure_exactly(query, place) if self.has_bounds else total
        cdef Match match = Match(greater(greater(distance, core), own_core), distance, core, place)
        if is_better(&self.tree, &match, &self.best[query]):
            self.best[query] = match
            self.limits[query] = just_above(distance if match.reach == own_core else match.reach)


def find_matches(
    space,                         # IN
    const double[::1] core,        # IN, by fitted row
    const double[:, ::1] points,   # IN
    const double[::1] own_cores,   # IN: of those points
    uint32_t[::1] matches,         # OUT: the fitted row
    double[::1] reaches,           # OUT
    double[::1] distances,         # OUT
):
    """A point whose distances all overflow gets any row, at infinity."""
    cdef MatchWalk walk = MatchWalk(space)
    cdef const uint32_t[::1] fitted_rows = space.tree.rows
    cdef Py_ssize_t i, n, start = 0
    walk.rows, walk.core, walk.takes_nodes = &fitted_rows[0], &core[0], True
    with nogil:
        while start < points.shape[0]:
            n = min(<Py_ssize_t>LEAF, points.shape[0] - start)
            memcpy(walk.queries, &points[start, 0], n * walk.tree.dim * sizeof(double))
            for i in range(n):
                walk.own_cores[i], walk.limits[i] = own_cores[start + i], INFINITY
                walk.best[i] = Match(INFINITY, INFINITY, INFINITY, 0)
            walk.walk(NO_HOME, first_bits(n))
            for i in range(n):
                matches[start + i] = fitted_rows[walk.best[i].place]
                reaches[start + i], distances[start + i] = walk.best[i].reach, walk.best[i].distance
            start += n
            walk.poll_if_due()
