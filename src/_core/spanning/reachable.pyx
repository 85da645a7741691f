"""For new points, the fitted point that is nearest by mutual reachability."""

from libc.math cimport INFINITY
from libc.stdint cimport uint32_t
from libc.string cimport memcpy

from gridclust._core.common.base cimport greater
from gridclust._core.common.doubles cimport bits_below, first_bit, just_above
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
        cdef const double* totals
        cdef Py_ssize_t j, query
        cdef uint32_t bits
        cdef Match match
        cdef Match* best
        measure(self, leaf, queries)
        while queries:
            query = first_bit(queries)
            queries &= queries - 1
            best, totals = &self.best[query], self.totals[query]
            bits = bits_below(totals, self.limits[query]) & filled_bits(&self.tree, leaf)
            while bits:
                j = first_bit(bits)
                bits &= bits - 1
                match.place, match.distance = leaf * LEAF + j, totals[j]
                if self.has_bounds:
                    match.distance = self.measure_exactly(query, match.place)
                match.core = self.core[self.rows[match.place]]
                match.reach = greater(greater(match.distance, match.core), self.own_cores[query])
                if is_better(&self.tree, &match, best):
                    best[0] = match
                    self.limits[query] = just_above(
                        match.distance if match.reach == self.own_cores[query] else match.reach
                    )
                    bits &= bits_below(totals, self.limits[query])


def find_matches(
    space,                         # IN
    const double[::1] core,        # IN, by fitted row
    const double[:, ::1] points,   # IN
    const uint32_t[::1] rows,      # IN
    const double[::1] own_cores,   # IN, by row of `points`, as are the next three
    uint32_t[::1] matches,         # OUT: the fitted row
    double[::1] reaches,           # OUT
    double[::1] distances,         # OUT
    Py_ssize_t start,
    Py_ssize_t stop,
):
    """Match points[rows[start:stop]]. A point whose distances all overflow gets any row, at infinity."""
    cdef MatchWalk walk = MatchWalk(space)
    cdef const uint32_t[::1] fitted_rows = space.tree.rows
    cdef Py_ssize_t i, n, row, dim = walk.tree.dim
    walk.rows, walk.core, walk.takes_nodes = &fitted_rows[0], &core[0], True
    with nogil:
        while start < stop:
            n = min(<Py_ssize_t>LEAF, stop - start)
            for i in range(n):
                row = rows[start + i]
                memcpy(walk.queries + i * dim, &points[row, 0], dim * sizeof(double))
                walk.own_cores[i], walk.limits[i] = own_cores[row], INFINITY
                walk.best[i] = Match(INFINITY, INFINITY, INFINITY, 0)
            walk.walk(NO_HOME, first_bits(n))
            for i in range(n):
                row = rows[start + i]
                matches[row] = fitted_rows[walk.best[i].place]
                reaches[row], distances[row] = walk.best[i].reach, walk.best[i].distance
            start += n
            walk.poll_if_due()
