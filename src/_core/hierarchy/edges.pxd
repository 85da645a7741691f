from libc.stdint cimport uint32_t, uint64_t


# Python holds edges as an array of uint64 with two columns.
cdef struct Edge:
    uint64_t key  # the bits of its length. Lengths are not negative, so they are in the order of their bits.
    uint32_t first, second
