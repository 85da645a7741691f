"""Close lower bounds of squared Euclidean distances, for points of many columns. Exact sums then decide.

|a - b|² = |a|² + |b|² - 2 a·b takes one float32 step a column, where the exact sum takes three in float64. Both points
are measured from the mean of b's leaf, so few digits are lost. Rounding to float32 and a sum of n terms move the result
by less than (n + 8) 2⁻²² (|a|² + |b|²), and that much is taken off the two squares.
"""

from libc.math cimport INFINITY
from libc.stdint cimport uint32_t

from gridclust._core.common.doubles cimport Pair, first_bit, first_of, load_pair, minus, plus, second_of, times, twice
from gridclust._core.tree.nodes cimport LEAF


cdef extern from "common/floats.h" nogil:
    ctypedef struct Quad "gc_quad":
        pass

    Quad load_quad "gc_load_quad"(const float* p)
    Quad four_times "gc_four_times"(float a)
    Quad quad_sum "gc_quad_sum"(Quad a, Quad b)
    Quad add_product "gc_add_product"(Quad total, Quad a, Quad b)  # with one rounding or two
    void store_narrow "gc_store_narrow"(float* p, Pair a)
    void store_clipped "gc_store_clipped"(double* p, Quad a)  # with 0 for what is below 0


cdef double LARGEST_SQUARE = 1e30  # of a length. Products of longer rows could overflow, so their bounds are all 0.
cdef double UNDERFLOW = 1e-36      # more than a column can lose to it


cdef inline float lowered(double square, Py_ssize_t dim) noexcept nogil:
    return <float>(square - (dim + 8) * (square * (1.0 / (1 << 22)) + UNDERFLOW))


def fill_rough_leaves(
    const double[:, :, ::1] leaves,  # IN
    float[:, :, ::1] rough,          # OUT: -2 b for each column, and then the lowered |b|²
    double[:, ::1] centres,          # OUT
    Py_ssize_t first,
    Py_ssize_t last,
):
    cdef double squares[LEAF]
    cdef Py_ssize_t leaf, j, k, dim = leaves.shape[1]
    cdef const double* values
    cdef double centre
    with nogil:
        for leaf in range(first, last):
            for j in range(LEAF):
                squares[j] = 0
            for k in range(dim):
                values, centre = &leaves[leaf, k, 0], 0
                for j in range(LEAF):
                    centre += values[j] / <double>(2 * LEAF)  # half the mean, which cannot overflow
                centre = centres[leaf, k] = 2 * centre if -1e300 < centre < 1e300 else 0
                for j in range(LEAF):
                    rough[leaf, k, j] = <float>(2 * (centre - values[j]))
                    squares[j] += (centre - values[j]) * (centre - values[j])
            for j in range(LEAF):
                if squares[j] < LARGEST_SQUARE:
                    rough[leaf, dim, j] = lowered(squares[j], dim)
                else:
                    rough[leaf, dim, j] = -INFINITY
                    for k in range(dim):
                        rough[leaf, k, j] = 0


cdef inline float make_rough(const double* point, const double* centre, Py_ssize_t dim, float* out) noexcept nogil:
    """Write the point as seen from the centre, and return its lowered square."""
    cdef Pair difference, squares = twice(0)
    cdef Py_ssize_t k
    cdef double square = 0
    for k in range(0, dim - 1, 2):
        difference = minus(load_pair(point + k), load_pair(centre + k))
        squares = plus(squares, times(difference, difference))
        store_narrow(out + k, difference)
    if dim % 2:
        out[dim - 1] = <float>(point[dim - 1] - centre[dim - 1])
        square = (point[dim - 1] - centre[dim - 1]) * (point[dim - 1] - centre[dim - 1])
    square += first_of(squares) + second_of(squares)
    if square < LARGEST_SQUARE:
        return lowered(square, dim)
    for k in range(dim):
        out[k] = 0
    return -INFINITY


cdef inline void multiply_one(
    const float* leaf, Py_ssize_t dim, const float* a, float a_square, double* out
) noexcept nogil:
    cdef Quad totals[8]
    cdef Py_ssize_t j, k
    for j in range(8):
        totals[j] = quad_sum(load_quad(leaf + dim * LEAF + 4 * j), four_times(a_square))
    for k in range(dim):
        for j in range(8):
            totals[j] = add_product(totals[j], load_quad(leaf + k * LEAF + 4 * j), four_times(a[k]))
    for j in range(8):
        store_clipped(out + 4 * j, totals[j])


cdef inline void multiply_two(
    const float* leaf, Py_ssize_t dim, const float* a, float a_square, float b_square, double* out_a, double* out_b
) noexcept nogil:
    """The row after `a` is b. The two share each read of the leaf, half of which is taken at a time."""
    cdef Quad of_a[4]
    cdef Quad of_b[4]
    cdef Quad values
    cdef Py_ssize_t half, j, k
    for half in range(0, LEAF, 16):
        for j in range(4):
            values = load_quad(leaf + dim * LEAF + half + 4 * j)
            of_a[j], of_b[j] = quad_sum(values, four_times(a_square)), quad_sum(values, four_times(b_square))
        for k in range(dim):
            for j in range(4):
                values = load_quad(leaf + k * LEAF + half + 4 * j)
                of_a[j] = add_product(of_a[j], values, four_times(a[k]))
                of_b[j] = add_product(of_b[j], values, four_times(a[dim + k]))
        for j in range(4):
            store_clipped(out_a + half + 4 * j, of_a[j])
            store_clipped(out_b + half + 4 * j, of_b[j])


cdef void measure_roughly(
    const RoughLeaves* rough,
    Py_ssize_t leaf,
    const double* points,  # IN: row by row
    uint32_t queries,      # one bit for each of the points that is measured
    double* totals,        # OUT: LEAF for each point
) noexcept nogil:
    cdef Py_ssize_t a, b, dim = rough.dim
    cdef const float* values = rough.leaves + leaf * (dim + 1) * LEAF
    cdef const double* centre = rough.centres + leaf * dim
    cdef float a_square, b_square
    while queries:
        a = first_bit(queries)
        queries &= queries - 1
        a_square = make_rough(points + a * dim, centre, dim, rough.scratch)
        if queries == 0:
            multiply_one(values, dim, rough.scratch, a_square, totals + a * LEAF)
            break
        b = first_bit(queries)
        queries &= queries - 1
        b_square = make_rough(points + b * dim, centre, dim, rough.scratch + dim)
        multiply_two(values, dim, rough.scratch, a_square, b_square, totals + a * LEAF, totals + b * LEAF)
