from libc.stdint cimport uint8_t, uint32_t

from gridclust._core.geometry.metric cimport Ball
from gridclust._core.tree.nodes cimport LEAF, Tree, Work


cdef enum:
    MIXED = 0x7FFFFFFF  # the component of a node whose points are in several


ctypedef void (*MeasureLeaf)(const Ball*, const double*, const double*, double*) noexcept nogil
ctypedef void (*MeasureBoxes)(
    const Ball*, const double*, const uint8_t*, Py_ssize_t, const double*, const double*, double*
) noexcept nogil


cdef class Walk:
    cdef Tree tree
    cdef Ball metric  # only its norm, p, number of columns and powers are set
    cdef Work work
    cdef MeasureLeaf measure_leaf
    cdef MeasureBoxes measure_boxes
    cdef object memory

    # The batch
    cdef Py_ssize_t n_queries
    cdef double* queries      # row by row
    cdef double* box          # around them
    cdef double limits[LEAF]  # a query wants only what is nearer than this

    # A search for other components sets these. Otherwise the pointers are NULL.
    cdef const uint32_t* node_components  # by slot
    cdef const double* node_cores         # by slot: the least core distance
    cdef uint32_t components[LEAF]        # of the queries
    cdef double skipped[LEAF]             # nothing that a query has skipped in another component is nearer

    cdef bint skips_copies  # whether one leaf will do for a node whose points are all equal

    cdef void visit(self, Py_ssize_t leaf, const uint8_t* listed, Py_ssize_t n) noexcept nogil
    cdef void walk_from_root(self) noexcept nogil
    cdef void walk_around(self, Py_ssize_t home) noexcept nogil
    cdef double measure_exactly(self, Py_ssize_t query, Py_ssize_t place) noexcept nogil


cdef inline void measure(Walk walk, Py_ssize_t query, Py_ssize_t leaf, double* totals) noexcept nogil:
    """The reduced distances to a leaf's points. For MINKOWSKI they are close lower bounds."""
    cdef Py_ssize_t dim = walk.tree.dim
    walk.measure_leaf(&walk.metric, walk.queries + query * dim, walk.tree.leaves + leaf * dim * LEAF, totals)


cdef inline uint32_t filled_bits(const Tree* tree, Py_ssize_t leaf) noexcept nogil:
    """One bit for each point of a leaf, without the copies that fill up the last."""
    return <uint32_t>((1ULL << min(<Py_ssize_t>LEAF, tree.n_points - leaf * LEAF)) - 1)
