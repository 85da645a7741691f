# The k-d tree. It has no pointers: a node is a range of leaves, split in the middle.
#
# What is kept for each node, such as its box, is in an array by *slot*. Leaves take the even slots, and each other
# node the odd slot between its halves. With five leaves:
#
#     slot    0     1     2     3     4     5     6     7     8
#                             [0,5)
#                 [0,2)                   [2,5)
#           [0,1)       [1,2)       [2,3)             [3,5)
#                                               [3,4)       [4,5)
#
# A leaf holds LEAF points column by column, so that one point is measured against all of them in vector steps.
# The last leaf is filled up with copies of its last point. A point's position in the leaves is its *place*.

from libc.stdint cimport uint32_t, uint64_t

from gridclust._core.geometry.metric cimport CHEBYSHEV, EUCLIDEAN, MANHATTAN, MINKOWSKI, Ball, add_term, near_by_pow


cdef enum:
    LEAF = 32


cdef struct Tree:  # see gridclust._routes.kdtree.Tree
    const double* leaves
    const double* boxes  # by slot
    Py_ssize_t n_points, n_leaves, dim


cdef struct Node:
    Py_ssize_t first, last  # the leaves from first to last - 1


cdef struct Work:  # what searches have done; the choice of route goes by it
    Py_ssize_t boxes   # tested
    Py_ssize_t leaves  # measured
    Py_ssize_t points  # handled one by one


cdef inline Tree view_tree(tree) except *:
    cdef const double[:, :, ::1] leaves = tree.leaves
    cdef const double[:, ::1] boxes = tree.boxes
    return Tree(&leaves[0, 0, 0], &boxes[0, 0], len(tree.rows), leaves.shape[0], leaves.shape[1])


cdef inline bint is_leaf(Node node) noexcept nogil:
    return node.last - node.first == 1


cdef inline Node lower_half(Node node) noexcept nogil:
    return Node(node.first, (node.first + node.last) >> 1)


cdef inline Node upper_half(Node node) noexcept nogil:
    return Node((node.first + node.last) >> 1, node.last)


cdef inline Py_ssize_t slot_of(Node node) noexcept nogil:
    return 2 * node.first if is_leaf(node) else 2 * upper_half(node).first - 1


cdef inline const double* box_of(const Tree* tree, Node node) noexcept nogil:
    return tree.boxes + slot_of(node) * 2 * tree.dim


cdef inline Py_ssize_t stop_of(const Tree* tree, Node node) noexcept nogil:
    return min(node.last * LEAF, tree.n_points)


cdef inline void read_point(const Tree* tree, Py_ssize_t place, double* point) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(tree.dim):
        point[k] = tree.leaves[((place // LEAF) * tree.dim + k) * LEAF + place % LEAF]


cdef inline void measure_in(
    const Ball* ball, int norm, const double* point, const double* leaf, double* out
) noexcept nogil:
    cdef double totals[16]  # half a leaf's sums stay in registers
    cdef Py_ssize_t half, k, j
    for half in range(2):
        for j in range(16):
            totals[j] = 0
        for k in range(ball.dim):
            for j in range(16):
                totals[j] = add_term(ball, norm, totals[j], point[k] - leaf[k * LEAF + 16 * half + j])
        for j in range(16):
            out[16 * half + j] = totals[j]


cdef inline void measure_leaf(
    const Tree* tree, const Ball* ball, const double* point, Py_ssize_t leaf, double* totals
) noexcept nogil:
    """The reduced distances to a leaf's points. A constant norm lets each loop be vectorised."""
    cdef const double* columns = tree.leaves + leaf * tree.dim * LEAF
    if ball.norm == EUCLIDEAN:
        measure_in(ball, EUCLIDEAN, point, columns, totals)
    elif ball.norm == MANHATTAN:
        measure_in(ball, MANHATTAN, point, columns, totals)
    elif ball.norm == CHEBYSHEV:
        measure_in(ball, CHEBYSHEV, point, columns, totals)
    else:
        measure_in(ball, MINKOWSKI, point, columns, totals)


cdef inline uint32_t near_in_leaf(
    const Tree* tree, const Ball* ball, const double* point, Py_ssize_t leaf
) noexcept nogil:
    """One bit for each of the leaf's points that is near."""
    cdef double totals[LEAF]
    cdef Py_ssize_t j
    cdef uint64_t bits = 0
    measure_leaf(tree, ball, point, leaf, totals)
    if ball.norm == MINKOWSKI:  # the totals are only lower bounds, so those close to the limit are measured again
        for j in range(LEAF):
            if ball.surely < totals[j] <= ball.limit:
                if not near_by_pow(ball, point, tree.leaves + leaf * tree.dim * LEAF + j, LEAF):
                    totals[j] = 2 * ball.limit
    for j in range(LEAF):
        bits |= <uint64_t>(totals[j] <= ball.limit) << j
    return <uint32_t>(bits & ((1ULL << min(<Py_ssize_t>LEAF, tree.n_points - leaf * LEAF)) - 1))
