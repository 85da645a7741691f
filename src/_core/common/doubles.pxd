# Masks and atomics for doubles.

from libc.stdint cimport uint32_t, uint64_t


cdef extern from "common/doubles.h" nogil:
    uint32_t bits_below "gc_bits_below"(const double* values, double limit)  # one bit for each of 32 values
    int first_bit "gc_first_bit"(uint32_t bits)                              # of bits that are not all 0
    uint64_t bits_of "gc_bits_of"(double value)
    double load_double "gc_load_double"(const double* p)
    bint replace_double "gc_replace_double"(double* p, double old, double value)


cdef inline void lower_double_to(double* p, double value) noexcept nogil:
    cdef double old = load_double(p)
    while value < old and not replace_double(p, old, value):
        old = load_double(p)
