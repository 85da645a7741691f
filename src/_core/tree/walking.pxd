from libc.stdint cimport uint8_t, uint32_t

from gridclust._core.common.base cimport count_bits
from gridclust._core.geometry.metric cimport Ball
from gridclust._core.tree.nodes cimport LEAF, Node, Tree, Work
from gridclust._core.tree.rough cimport RoughLeaves, measure_roughly


ctypedef void (*MeasureLeaf)(const Ball*, const double*, const double*, uint32_t, double*) noexcept nogil


cdef class Walk:
    cdef Tree tree
    cdef Ball metric  # only its norm, p, number of columns and powers are set
    cdef Work work
    cdef MeasureLeaf measure_leaf
    cdef RoughLeaves rough  # its leaves may be NULL
    cdef bint has_bounds    # whether `measure` gives lower bounds, and not the distances themselves
    cdef object memory, poll
    cdef Py_ssize_t next_poll  # in leaves measured
    cdef double* box    # scratch: around the queries
    cdef double* sides  # scratch: of two boxes, side by side
    cdef bint takes_nodes  # whether `take_node` is called

    # The batch. A set of its queries is a word with one bit for each.
    cdef double* queries      # row by row
    cdef double totals[LEAF][LEAF]  # from each of them to the points of the leaf that it has measured last
    cdef double limits[LEAF]  # a query wants only what is nearer than this

    # A search for other components sets these; see spanning/in_tree.pyx. Otherwise the pointers are NULL.
    cdef const uint32_t* node_components
    cdef const double* node_floors
    cdef uint32_t components[LEAF]
    cdef uint8_t leaders[LEAF]  # queries of one component use the limit of one of them
    cdef uint32_t members[LEAF]  # by leader: those queries
    cdef double floors[LEAF]    # nothing in another component is nearer than this,
    cdef double skipped[LEAF]   # and nothing there that the query has skipped is nearer than this

    cdef void visit(self, Py_ssize_t leaf, uint32_t queries) noexcept nogil
    cdef uint32_t take_node(self, Node node, uint32_t queries) noexcept nogil
    cdef void walk(self, Py_ssize_t home, uint32_t queries) noexcept nogil
    cdef double least_edge(self, Py_ssize_t leaf, const double* totals, uint32_t component) noexcept nogil
    cdef int poll_if_due(self) except -1 nogil
    cdef double measure_exactly(self, Py_ssize_t query, Py_ssize_t place) noexcept nogil


cdef enum:
    NO_HOME = -1


cdef inline void measure_closely(Walk walk, Py_ssize_t leaf, uint32_t queries) noexcept nogil:
    """Fill the queries' totals with the reduced distances to a leaf's points, or for MINKOWSKI with lower bounds."""
    walk.work.leaves += count_bits(queries)
    walk.measure_leaf(
        &walk.metric, walk.tree.leaves + leaf * walk.tree.dim * LEAF, walk.queries, queries, &walk.totals[0][0]
    )


cdef inline void measure(Walk walk, Py_ssize_t leaf, uint32_t queries) noexcept nogil:
    """The same, but from the rough leaves if there are any."""
    if walk.rough.leaves == NULL:
        measure_closely(walk, leaf, queries)
    else:
        walk.work.leaves += count_bits(queries)
        measure_roughly(&walk.rough, leaf, walk.queries, queries, &walk.totals[0][0])


cdef inline double coordinate(const Tree* tree, Py_ssize_t place, Py_ssize_t column) noexcept nogil:
    return tree.leaves[((place // LEAF) * tree.dim + column) * LEAF + place % LEAF]


cdef inline uint32_t first_bits(Py_ssize_t n) noexcept nogil:
    return <uint32_t>((1ULL << min(n, <Py_ssize_t>LEAF)) - 1)


cdef inline uint32_t filled_bits(const Tree* tree, Py_ssize_t leaf) noexcept nogil:
    """One bit for each point of a leaf, without the copies that fill up the last."""
    return first_bits(tree.n_points - leaf * LEAF)


cdef inline bint are_equal(const double* a, const double* b, Py_ssize_t dim) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(dim):
        if a[k] != b[k]:
            return False
    return True
