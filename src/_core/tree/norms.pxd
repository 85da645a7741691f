# Reduced distances between points, leaves and boxes, two at a time, for each kind of norm.
#
# A box's terms are added in the order of a point's, and rounding is monotonic. So no point is nearer than its box.

from libc.math cimport fabs, ldexp, pow
from libc.stdint cimport uint64_t

from gridclust._core.common.base cimport greater, lesser
from gridclust._core.common.doubles cimport (
    Pair, bits_of, first_of, load_pair, magnitudes, maxima, minima, minus, pair_of, plus, second_of, store_pair, times,
    twice,
)
from gridclust._core.geometry.metric cimport Ball
from gridclust._core.tree.nodes cimport LEAF


cdef enum:
    EXPONENTS = 2048  # of a double
    FRACTION_BITS = 8  # that the table of powers tells apart
    FRACTIONS = 1 << FRACTION_BITS


cdef inline void tabulate_powers(double p, double* powers) noexcept nogil:
    """Lower bounds of the p-th power of each power of two, and then of each step between 1 and 2."""
    cdef Py_ssize_t i
    cdef double power
    for i in range(EXPONENTS):
        power = lesser(pow(ldexp(1, <int>i - 1023), p), 1e308) * (1 - 1e-9)
        powers[i] = power if i > 0 and power > 1e-300 else 0  # tiny numbers have too few digits for that margin
    for i in range(FRACTIONS):
        powers[EXPONENTS + i] = lesser(pow(1 + <double>i / <double>FRACTIONS, p), 1e308)


cdef inline double power_below(const Ball* metric, double value) noexcept nogil:
    """A lower bound of |value| ** p that is close at any scale. pow is too slow for all but the pairs that matter."""
    cdef uint64_t bits = bits_of(fabs(value)) >> (52 - FRACTION_BITS)
    return metric.powers[bits >> FRACTION_BITS] * metric.powers[EXPONENTS + (bits & (FRACTIONS - 1))]


# A walk is compiled once for each of these, which fixes the norm and perhaps the number of columns.
cdef struct Plane:
    Ball metric

cdef struct Space:
    Ball metric

cdef struct Euclidean:
    Ball metric

cdef struct Manhattan:
    Ball metric

cdef struct Chebyshev:
    Ball metric

cdef struct Minkowski:
    Ball metric

ctypedef fused Kind:
    Plane
    Space
    Euclidean
    Manhattan
    Chebyshev
    Minkowski


cdef inline Pair terms_of(const Kind* kind, Pair differences) noexcept nogil:
    """With `add`, this is metric.pxd's add_term for two sums at once."""
    if Kind is Manhattan or Kind is Chebyshev:
        return magnitudes(differences)
    elif Kind is Minkowski:
        return pair_of(
            power_below(&kind.metric, first_of(differences)), power_below(&kind.metric, second_of(differences))
        )
    else:
        return times(differences, differences)


cdef inline Pair add(const Kind* kind, Pair totals, Pair differences) noexcept nogil:
    if Kind is Chebyshev:
        return maxima(totals, terms_of(kind, differences))
    else:
        return plus(totals, terms_of(kind, differences))


cdef inline Py_ssize_t dim_of(const Kind* kind) noexcept nogil:
    if Kind is Plane:
        return 2
    elif Kind is Space:
        return 3
    else:
        return kind.metric.dim


cdef inline void measure_point(const Kind* kind, const double* point, const double* leaf, double* out) noexcept nogil:
    cdef Pair totals[8]  # half a leaf's sums stay in registers
    cdef Pair value
    cdef Py_ssize_t half, k, j
    for half in range(0, LEAF, 16):
        value = twice(point[0])
        for j in range(8):
            totals[j] = terms_of(kind, minus(value, load_pair(leaf + half + 2 * j)))
        for k in range(1, dim_of(kind)):
            value = twice(point[k])
            for j in range(8):
                totals[j] = add(kind, totals[j], minus(value, load_pair(leaf + k * LEAF + half + 2 * j)))
        for j in range(8):
            store_pair(out + half + 2 * j, totals[j])


cdef inline Pair outside(Pair values, Pair lows, Pair highs) noexcept nogil:
    return minus(values, minima(maxima(values, lows), highs))


cdef inline void measure_from_box(const Kind* kind, const double* box, const double* leaf, double* out) noexcept nogil:
    cdef Py_ssize_t half, j, k, dim = dim_of(kind)
    cdef Pair totals[8]
    cdef Pair values
    for half in range(0, LEAF, 16):
        for j in range(8):
            totals[j] = twice(0)
        for k in range(dim):
            for j in range(8):
                values = load_pair(leaf + k * LEAF + half + 2 * j)
                totals[j] = add(kind, totals[j], outside(values, twice(box[k]), twice(box[dim + k])))
        for j in range(8):
            store_pair(out + half + 2 * j, totals[j])


cdef inline double gap_between(const Kind* kind, const double* a, const double* b) noexcept nogil:
    cdef Py_ssize_t k, dim = dim_of(kind)
    cdef Pair total = twice(0)
    for k in range(dim):
        total = add(kind, total, twice(greater(greater(a[k] - b[dim + k], b[k] - a[dim + k]), 0)))
    return first_of(total)
