# Two doubles at a time, masks of 32, and atomics. Compilers do not make these steps well from plain C.

from libc.math cimport INFINITY
from libc.stdint cimport uint32_t, uint64_t

from gridclust._core.common.base cimport lesser


cdef extern from "common/doubles.h" nogil:
    ctypedef struct Pair "gc_pair":
        pass

    Pair load_pair "gc_load_pair"(const double* p)
    void store_pair "gc_store_pair"(double* p, Pair a)
    Pair twice "gc_twice"(double a)
    Pair pair_of "gc_pair_of"(double a, double b)
    double first_of "gc_first_of"(Pair a)
    double second_of "gc_second_of"(Pair a)
    Pair plus "gc_plus"(Pair a, Pair b)
    Pair minus "gc_minus"(Pair a, Pair b)
    Pair times "gc_times"(Pair a, Pair b)
    Pair magnitudes "gc_magnitudes"(Pair a)
    Pair minima "gc_minima"(Pair a, Pair b)
    Pair maxima "gc_maxima"(Pair a, Pair b)
    # These two are for values that are not negative.
    Pair infinite_if_below "gc_infinite_if_below"(Pair a, Pair limit)
    # The minima of low and high, whose four values have four labels. Those that have `label` count as infinite.
    Pair least_of_others "gc_least_of_others"(Pair low, Pair high, const uint32_t* labels, uint32_t label)

    uint32_t bits_below "gc_bits_below"(const double* values, double limit)  # one bit for each of 32 values
    int first_bit "gc_first_bit"(uint32_t bits)                              # of bits that are not all 0
    uint64_t bits_of "gc_bits_of"(double value)
    double from_bits "gc_from_bits"(uint64_t bits)
    double load_double "gc_load_double"(const double* p)
    bint replace_double "gc_replace_double"(double* p, double old, double value)


cdef inline double least_of_pair(Pair a) noexcept nogil:
    return lesser(first_of(a), second_of(a))


cdef inline double least_of_32(const double* values) noexcept nogil:
    cdef Pair low = load_pair(values), high = load_pair(values + 2)
    cdef Py_ssize_t j
    for j in range(4, 32, 4):
        low, high = minima(low, load_pair(values + j)), minima(high, load_pair(values + j + 2))
    return least_of_pair(minima(low, high))


cdef inline double just_above(double value) noexcept nogil:
    """The next double after one that is not negative, unless it is infinite."""
    return from_bits(bits_of(value) + (value < INFINITY))


cdef inline void lower_double_to(double* p, double value) noexcept nogil:
    cdef double old = load_double(p)
    while value < old and not replace_double(p, old, value):
        old = load_double(p)
