# What every kernel shares: marks, atomics and checked scratch memory.

from cpython.mem cimport PyMem_RawRealloc
from libc.stdint cimport uint32_t, uint64_t


cdef extern from "common/portable.h" nogil:
    const uint32_t BORDER "GC_BORDER"
    const uint32_t NOISE "GC_NOISE"
    uint32_t load "gc_load"(const uint32_t* p)
    void store "gc_store"(uint32_t* p, uint32_t value)
    bint replace "gc_replace"(uint32_t* p, uint32_t old, uint32_t value)
    void prefetch "gc_prefetch"(const void* p)
    bint rarely "gc_rarely"(bint condition)  # tells the compiler so
    double lesser "gc_lesser"(double a, double b)
    double greater "gc_greater"(double a, double b)
    void use_large_pages "gc_use_large_pages"(char* memory, size_t n_bytes)
    int count_bits "gc_count_bits"(uint64_t word)


cdef inline void lower_to(uint32_t* p, uint32_t value) noexcept nogil:
    cdef uint32_t old = load(p)
    while value < old and not replace(p, old, value):
        old = load(p)


cdef inline int bit_length(uint64_t value) noexcept nogil:
    cdef int bits = 0
    while value:
        value >>= 1
        bits += 1
    return bits


cdef inline uint64_t scramble(uint64_t value) noexcept nogil:
    """A hash whose high bits are well mixed."""
    value *= 0x9E3779B97F4A7C15ULL
    return (value ^ (value >> 32)) * 0xD6E8FEB86659FD93ULL


cdef inline void* resized(void* memory, size_t n_bytes) except NULL nogil:
    """realloc that raises. Release with PyMem_RawFree."""
    memory = PyMem_RawRealloc(memory, n_bytes)
    if memory == NULL:
        with gil:
            raise MemoryError(f"could not allocate {n_bytes} bytes")
    return memory
