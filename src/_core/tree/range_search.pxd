# A search of the k-d tree for the neighbours of one point.
#
#         .---.            A box that the ball does not reach is skipped.
#       /  [c]  \  [a]     One that it covers is taken whole, with no point measured.
#      |    p    |         Any other is opened: its halves are searched or, if it is a leaf, its points are measured.
#       \     [ b ]
#         '---'            a: not reached    b: opened    c: covered

from libc.math cimport NAN, fabs
from libc.stdint cimport uint8_t, uint32_t, uint64_t

from gridclust._core.common.base cimport count_bits
from gridclust._core.geometry.metric cimport (
    CHEBYSHEV, EUCLIDEAN, MANHATTAN, MINKOWSKI, AnyNormND, Ball, Compound, add_term, all_near, near_in_compound,
    shorter_way, some_near, view_ball,
)
from gridclust._core.tree.nodes cimport LEAF, Node, Tree, Work, box_of, near_in_leaf, slot_of, view_tree


cdef struct Search:  # see gridclust._routes.tree.RangeSearch
    Tree tree
    AnyNormND shape
    const uint8_t* is_small  # by slot: whether a ball could hold the whole box
    const double* point
    Work work


cdef inline Search view_search(range_search) except *:
    cdef const uint8_t[::1] is_small = range_search.is_small
    cdef AnyNormND shape = AnyNormND(view_ball(range_search.ball))
    return Search(view_tree(range_search.tree), shape, &is_small[0], NULL, Work(0, 0, 0))


cdef inline tuple work_of(const Search* search):
    return search.work.boxes, search.work.leaves, search.work.points


cdef inline bint reaches(Search* search, Node node) noexcept nogil:
    search.work.boxes += 1
    if search.shape.ball.extents:
        return some_near(<Compound*>&search.shape, search.point, search.point, box_of(&search.tree, node))
    return some_near(&search.shape, search.point, search.point, box_of(&search.tree, node))


cdef inline bint covers(Search* search, Node node) noexcept nogil:
    if not search.is_small[slot_of(node)]:
        return False
    search.work.boxes += 1
    if search.shape.ball.extents:
        return all_near(<Compound*>&search.shape, search.point, search.point, box_of(&search.tree, node))
    return all_near(&search.shape, search.point, search.point, box_of(&search.tree, node))


cdef inline void add_periodic_terms(
    const Ball* ball, int norm, const double* point, const double* columns,
    double* totals,  # IN, OUT
) noexcept nogil:
    cdef Py_ssize_t k, j
    cdef double difference
    for k in range(ball.n_space):
        for j in range(LEAF):
            difference = fabs(point[k] - columns[k * LEAF + j])
            totals[j] = add_term(ball, norm, totals[j], shorter_way(ball.extents[k], difference, difference))


cdef inline uint32_t near_in_compound_leaf(
    const Tree* tree, const Ball* ball, const double* point, Py_ssize_t leaf
) noexcept nogil:
    """`near_in_leaf` for a compound ball. A point that is too far by a time or a group gets NaN for a total."""
    cdef const double* columns = tree.leaves + leaf * tree.dim * LEAF
    cdef double totals[LEAF]
    cdef Py_ssize_t k, j
    cdef uint64_t bits = 0
    for j in range(LEAF):
        totals[j] = 0
    if ball.norm == EUCLIDEAN:  # a constant norm lets each loop be vectorised
        add_periodic_terms(ball, EUCLIDEAN, point, columns, totals)
    elif ball.norm == MANHATTAN:
        add_periodic_terms(ball, MANHATTAN, point, columns, totals)
    elif ball.norm == CHEBYSHEV:
        add_periodic_terms(ball, CHEBYSHEV, point, columns, totals)
    else:  # the totals are only lower bounds, so those close to the limit are measured again
        add_periodic_terms(ball, MINKOWSKI, point, columns, totals)
        for j in range(LEAF):
            if ball.surely < totals[j] <= ball.limit and not near_in_compound(ball, point, columns + j, LEAF):
                totals[j] = NAN
    for k in range(ball.n_space, ball.dim):
        for j in range(LEAF):
            totals[j] = totals[j] if fabs(point[k] - columns[k * LEAF + j]) <= ball.extents[k] else NAN
    for j in range(LEAF):
        bits |= <uint64_t>(totals[j] <= ball.limit) << j
    return <uint32_t>(bits & ((1ULL << min(<Py_ssize_t>LEAF, tree.n_points - leaf * LEAF)) - 1))


cdef inline uint32_t near_bits(Search* search, Node leaf) noexcept nogil:
    search.work.leaves += 1
    if search.shape.ball.extents:
        return near_in_compound_leaf(&search.tree, &search.shape.ball, search.point, leaf.first)
    return near_in_leaf(&search.tree, &search.shape.ball, search.point, leaf.first)


cdef inline Py_ssize_t first_place(Search* search, Node leaf, uint32_t bits) noexcept nogil:
    """The place of the leaf's point that has the lowest of the bits."""
    search.work.points += 1
    return leaf.first * LEAF + count_bits(~bits & (bits - 1))
