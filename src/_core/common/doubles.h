/* Steps on doubles that compilers do not make well from plain C. GC_PLAIN_C selects plain C on any machine. */
#ifndef GRIDCLUST_DOUBLES_H
#define GRIDCLUST_DOUBLES_H
#include <stdint.h>
#include <string.h>

/* gc_bits_below: one bit for each of 32 values that is below the limit. */
#if !defined(GC_PLAIN_C) && (defined(__AARCH64EL__) || defined(_M_ARM64))
#include <arm_neon.h>
static inline uint32x4_t gc_four_below(const double *p, float64x2_t limit) {
    return vuzp1q_u32(vreinterpretq_u32_u64(vcltq_f64(vld1q_f64(p), limit)),
                      vreinterpretq_u32_u64(vcltq_f64(vld1q_f64(p + 2), limit)));
}
static inline uint8x16_t gc_eight_below(const double *p, float64x2_t limit) {
    return vreinterpretq_u8_u16(
        vuzp1q_u16(vreinterpretq_u16_u32(gc_four_below(p, limit)), vreinterpretq_u16_u32(gc_four_below(p + 4, limit))));
}
static inline uint32_t gc_bits_below(const double *p, double limit) {
    float64x2_t both = vdupq_n_f64(limit);
    uint8x16_t bits = vreinterpretq_u8_u64(vdupq_n_u64(0x8040201008040201u));
    uint8x16_t low = vandq_u8(vuzp1q_u8(gc_eight_below(p, both), gc_eight_below(p + 8, both)), bits);
    uint8x16_t high = vandq_u8(vuzp1q_u8(gc_eight_below(p + 16, both), gc_eight_below(p + 24, both)), bits);
    uint8x16_t sums = vpaddq_u8(low, high);
    sums = vpaddq_u8(sums, sums);
    return vgetq_lane_u32(vreinterpretq_u32_u8(vpaddq_u8(sums, sums)), 0);
}
#elif !defined(GC_PLAIN_C) && (defined(__SSE2__) || defined(_M_X64))
#include <emmintrin.h>
static inline uint32_t gc_bits_below(const double *p, double limit) {
    __m128d both = _mm_set1_pd(limit);
    uint32_t bits = 0;
    for (int j = 0; j < 32; j += 4) {
        __m128 low = _mm_castpd_ps(_mm_cmplt_pd(_mm_loadu_pd(p + j), both));
        __m128 high = _mm_castpd_ps(_mm_cmplt_pd(_mm_loadu_pd(p + j + 2), both));
        bits |= (uint32_t)_mm_movemask_ps(_mm_shuffle_ps(low, high, 0x88)) << j;
    }
    return bits;
}
#else
static inline uint32_t gc_bits_below(const double *p, double limit) {
    uint32_t bits = 0;
    for (int j = 0; j < 32; j++) bits |= (uint32_t)(p[j] < limit) << j;
    return bits;
}
#endif

static inline uint64_t gc_bits_of(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* The position of the lowest set bit, and relaxed atomics like those of portable.h. */
#if defined(_MSC_VER)
#include <intrin.h>
static inline int gc_first_bit(uint32_t bits) {
    unsigned long position;
    _BitScanForward(&position, bits);
    return (int)position;
}
#define gc_load_double(p) (*(volatile const double *)(p))
static inline int gc_replace_double(double *p, double old, double value) {
    __int64 expected = (__int64)gc_bits_of(old);
    return _InterlockedCompareExchange64((volatile __int64 *)p, (__int64)gc_bits_of(value), expected) == expected;
}
#else
#define gc_first_bit(bits) __builtin_ctz(bits)
static inline double gc_load_double(const double *p) {
    double value;
    __atomic_load(p, &value, __ATOMIC_RELAXED);
    return value;
}
static inline int gc_replace_double(double *p, double old, double value) {
    return __atomic_compare_exchange(p, &old, &value, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}
#endif
#endif
