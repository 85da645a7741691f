# Eight whole numbers at a time. lanes.h has the bodies for NEON, SSE2 and plain C.
#
# A set of lanes is a Mask: a word with the top bit of byte k set if lane k is in it. So `mask >> 7` can be added to a
# word of eight one-byte counts.

from libc.stdint cimport int16_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

ctypedef uint64_t Mask


cdef enum:
    LANES = 8


cdef extern from "common/lanes.h" nogil:
    ctypedef struct Lanes "gc_lanes":  # of int16
        pass
    ctypedef struct WideLanes "gc_wide":  # of uint32
        pass
    ctypedef struct Bytes "gc_bytes":  # of int8
        pass
    const char* LANES_NAME "GC_LANES_NAME"
    const int SQUARE_SHIFT "GC_SQUARE_SHIFT"
    const Mask ALL_LANES "GC_ALL_LANES"
    const uint64_t ONES "GC_ONES"  # 1 in each byte

    Lanes load_lanes "gc_load_lanes"(const int16_t* values)
    Lanes repeat "gc_repeat"(int16_t value)
    Lanes load_repeated "gc_load_repeated"(const int16_t* value)
    Lanes wrapping_difference "gc_wrapping_difference"(Lanes a, Lanes b)
    Lanes saturating_sum "gc_saturating_sum"(Lanes a, Lanes b)
    Lanes absolute "gc_absolute"(Lanes a)  # saturating
    Lanes larger "gc_larger"(Lanes a, Lanes b)
    Lanes square "gc_square"(Lanes a)  # a * a >> SQUARE_SHIFT, saturating
    Lanes shift_right "gc_shift_right"(Lanes a, int bits)
    Lanes count_below "gc_count_below"(Lanes counts, Lanes a, Lanes limit)  # counts + (a < limit)

    Bytes narrow "gc_narrow"(Lanes a)  # saturating
    Bytes unsigned_least "gc_unsigned_least"(Bytes a, Bytes b)
    uint64_t to_word "gc_to_word"(Bytes a)

    WideLanes load_wide "gc_load_wide"(const uint32_t* values)
    WideLanes repeat_wide "gc_repeat_wide"(uint32_t value)
    WideLanes load_repeated_wide "gc_load_repeated_wide"(const uint32_t* value)
    WideLanes wide_sum "gc_wide_sum"(WideLanes a, WideLanes b)
    Lanes low_halves "gc_low_halves"(WideLanes a)
    Lanes load_repeated_low "gc_load_repeated_low"(const uint32_t* value)  # its low half
    Lanes wide_difference "gc_wide_difference"(WideLanes a, WideLanes b)  # wrapped to int32, then saturated to int16

    int lowest_bit "gc_lowest_bit"(uint64_t word)  # of a word that is not 0


cdef inline int first_lane(Mask mask) noexcept nogil:
    return lowest_bit(mask) >> 3


cdef inline Mask negative_lanes(Lanes values) noexcept nogil:
    return to_word(narrow(values)) & ALL_LANES


cdef inline Mask lanes_before(Py_ssize_t stop) noexcept nogil:
    """Lanes 0 to stop - 1, for a stop of 1 or more."""
    return ALL_LANES >> 8 * (LANES - min(stop, <Py_ssize_t>LANES))


cdef inline Mask only_lane(int lane) noexcept nogil:
    return (<Mask>0x80) << 8 * lane


cdef inline Py_ssize_t count_lanes(Mask mask) noexcept nogil:
    return (mask >> 7) * ONES >> 56


cdef inline Mask lanes_below(uint64_t bytes, uint64_t limits) noexcept nogil:
    """The lanes whose unsigned byte is below its limit, which is at most 128."""
    return ALL_LANES & ~(bytes | ((bytes | ALL_LANES) - limits))


cdef inline Mask lanes_above(const uint32_t* values, uint32_t value) noexcept nogil:
    """Which of eight values exceed this one. All are below 2**31."""
    return negative_lanes(wide_difference(repeat_wide(value), load_wide(values)))


cdef inline Mask lanes_other_than(const uint32_t* values, uint32_t value) noexcept nogil:
    return ALL_LANES & ~lanes_below(to_word(narrow(wide_difference(repeat_wide(value), load_wide(values)))), ONES)


cdef inline uint8_t pack_lanes(Mask mask) noexcept nogil:
    """A bit a lane, in an order that only `unpack_lanes` knows. The product gathers them in its top byte."""
    return <uint8_t>((mask >> 7) * 0x8040201008040201ULL >> 56)


cdef inline Mask unpack_lanes(uint8_t bits) noexcept nogil:
    return bits * 0x8040201008040201ULL & ALL_LANES


cdef inline Mask read_flags(const uint8_t* flags) noexcept nogil:
    """The lanes of eight flags, each 0 or 1. Like `write_flags`, it takes the machine to be little-endian."""
    cdef uint64_t word
    memcpy(&word, flags, LANES)
    return word << 7


cdef inline void write_flags(uint8_t* flags, Mask mask, Py_ssize_t n) noexcept nogil:
    cdef uint64_t word = (mask & ALL_LANES) >> 7
    if n == LANES:  # one store
        memcpy(flags, &word, LANES)
    else:
        memcpy(flags, &word, n)
