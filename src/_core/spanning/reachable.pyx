"""For new points, the fitted point that is nearest by mutual reachability."""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport uint32_t
from libc.string cimport memcpy

from gridclust._core.common.base cimport greater
from gridclust._core.common.doubles cimport bits_below, first_bit, just_above, least_of_32
from gridclust._core.tree.nodes cimport LEAF, Node, Tree, box_of
from gridclust._core.tree.walking cimport NO_HOME, Walk, are_equal, coordinate, filled_bits, first_bits, measure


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


cdef inline uint32_t bits_up_to(const double* values, double limit) noexcept nogil:
    return bits_below(values, just_above(limit)) if limit < INFINITY else first_bits(LEAF)


@cython.final
cdef class MatchWalk(Walk):
    """A better match is no further away than the best one's reach. Once that is the query's own core distance, it can
    fall no more, and a better match is no further away than the best one itself.
    """

    cdef const double* core  # by place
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
        """Each query takes the leaf's nearest point first, since that mostly rules out the rest."""
        cdef const double* box = box_of(&self.tree, Node(leaf, leaf + 1))
        cdef const double* totals
        cdef Py_ssize_t j, query
        cdef uint32_t bits, different = filled_bits(&self.tree, leaf)
        cdef double least
        if are_equal(box, box + self.tree.dim, self.tree.dim):
            different = 1
        measure(self, leaf, queries)
        while queries:
            query = first_bit(queries)
            queries &= queries - 1
            totals = self.totals[query]
            least = least_of_32(totals)
            if least >= self.limits[query]:
                continue
            j = first_bit(bits_below(totals, just_above(least)))
            self.consider(query, leaf * LEAF + j, least)
            bits = bits_below(totals, self.limits[query]) & different & ~(1U << j)
            if bits:
                bits &= bits_up_to(self.core + leaf * LEAF, self.best[query].reach)
            while bits:
                j = first_bit(bits)
                bits &= bits - 1
                if totals[j] < self.limits[query]:
                    self.consider(query, leaf * LEAF + j, totals[j])

    cdef inline void consider(self, Py_ssize_t query, Py_ssize_t place, double total) noexcept nogil:
        cdef double own_core = self.own_cores[query], core = self.core[place]
        cdef double distance = self.measure_exactly(query, place) if self.has_bounds else total
        cdef Match match = Match(greater(greater(distance, core), own_core), distance, core, place)
        if is_better(&self.tree, &match, &self.best[query]):
            self.best[query] = match
            self.limits[query] = just_above(distance if match.reach == own_core else match.reach)


def find_matches(
    space,                         # IN
    const double[::1] core,        # IN: by place, filled up to whole leaves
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
    walk.core, walk.takes_nodes = &core[0], True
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
