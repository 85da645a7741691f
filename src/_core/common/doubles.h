/* Two doubles at a time, in NEON, in SSE2 and in plain C. GC_PLAIN_C selects the last on any machine.

   doubles.pxd says what each operation does. No value is NaN. */
#ifndef GRIDCLUST_DOUBLES_H
#define GRIDCLUST_DOUBLES_H
#include <math.h>
#include <stdint.h>
#include <string.h>

#if !defined(GC_PLAIN_C) && (defined(__AARCH64EL__) || defined(_M_ARM64))
#include <arm_neon.h>
typedef float64x2_t gc_pair;
#define gc_load_pair vld1q_f64
#define gc_store_pair vst1q_f64
#define gc_twice vdupq_n_f64
#define gc_pair_of(a, b) vsetq_lane_f64(b, vdupq_n_f64(a), 1)
#define gc_first_of(a) vgetq_lane_f64(a, 0)
#define gc_second_of(a) vgetq_lane_f64(a, 1)
#define gc_plus vaddq_f64
#define gc_minus vsubq_f64
#define gc_times vmulq_f64
#define gc_magnitudes vabsq_f64
#define gc_minima vminq_f64
#define gc_maxima vmaxq_f64
static inline gc_pair gc_infinite_if_below(gc_pair a, gc_pair limit) {
    return vbslq_f64(vcltq_f64(a, limit), vdupq_n_f64(INFINITY), a);
}
static inline gc_pair gc_least_of_others(gc_pair low, gc_pair high, const uint32_t *labels, uint32_t label) {
    uint32x4_t infinite = vandq_u32(vceqq_u32(vld1q_u32(labels), vdupq_n_u32(label)), vdupq_n_u32(0x7ff00000));
    return vminq_f64(vmaxq_f64(low, vreinterpretq_f64_u32(vzip1q_u32(vdupq_n_u32(0), infinite))),
                     vmaxq_f64(high, vreinterpretq_f64_u32(vzip2q_u32(vdupq_n_u32(0), infinite))));
}
static inline uint16x8_t gc_eight_below(const double *p, gc_pair limit) {
#define GC_TWO_BELOW(j) vreinterpretq_u32_u64(vcltq_f64(vld1q_f64(p + j), limit))
    return vuzp1q_u16(vreinterpretq_u16_u32(vuzp1q_u32(GC_TWO_BELOW(0), GC_TWO_BELOW(2))),
                      vreinterpretq_u16_u32(vuzp1q_u32(GC_TWO_BELOW(4), GC_TWO_BELOW(6))));
}
static inline uint8x16_t gc_sixteen_below(const double *p, gc_pair limit) {
    uint8x16_t flags =
        vuzp1q_u8(vreinterpretq_u8_u16(gc_eight_below(p, limit)), vreinterpretq_u8_u16(gc_eight_below(p + 8, limit)));
    return vandq_u8(flags, vreinterpretq_u8_u64(vdupq_n_u64(0x8040201008040201u)));
}
static inline uint32_t gc_bits_below(const double *p, double limit) {
    uint8x16_t sums = vpaddq_u8(gc_sixteen_below(p, gc_twice(limit)), gc_sixteen_below(p + 16, gc_twice(limit)));
    sums = vpaddq_u8(sums, sums);
    return vgetq_lane_u32(vreinterpretq_u32_u8(vpaddq_u8(sums, sums)), 0);
}

#elif !defined(GC_PLAIN_C) && (defined(__SSE2__) || defined(_M_X64))
#include <emmintrin.h>
typedef __m128d gc_pair;
#define gc_load_pair _mm_loadu_pd
#define gc_store_pair _mm_storeu_pd
#define gc_twice _mm_set1_pd
#define gc_pair_of _mm_setr_pd
#define gc_first_of _mm_cvtsd_f64
static inline double gc_second_of(gc_pair a) { return _mm_cvtsd_f64(_mm_unpackhi_pd(a, a)); }
#define gc_plus _mm_add_pd
#define gc_minus _mm_sub_pd
#define gc_times _mm_mul_pd
#define gc_magnitudes(a) _mm_andnot_pd(_mm_set1_pd(-0.0), a)
#define gc_minima _mm_min_pd
#define gc_maxima _mm_max_pd
static inline gc_pair gc_infinite_if_below(gc_pair a, gc_pair limit) {
    return _mm_max_pd(a, _mm_and_pd(_mm_cmplt_pd(a, limit), _mm_set1_pd(INFINITY)));
}
static inline gc_pair gc_least_of_others(gc_pair low, gc_pair high, const uint32_t *labels, uint32_t label) {
    __m128i same = _mm_cmpeq_epi32(_mm_loadu_si128((const __m128i *)labels), _mm_set1_epi32((int)label));
    __m128i infinite = _mm_and_si128(same, _mm_set1_epi32(0x7ff00000));
    return _mm_min_pd(_mm_max_pd(low, _mm_castsi128_pd(_mm_unpacklo_epi32(_mm_setzero_si128(), infinite))),
                      _mm_max_pd(high, _mm_castsi128_pd(_mm_unpackhi_epi32(_mm_setzero_si128(), infinite))));
}
static inline uint32_t gc_bits_below(const double *p, double limit) {
    uint32_t bits = 0;
    for (int j = 0; j < 32; j += 4) {
        __m128 low = _mm_castpd_ps(_mm_cmplt_pd(_mm_loadu_pd(p + j), _mm_set1_pd(limit)));
        __m128 high = _mm_castpd_ps(_mm_cmplt_pd(_mm_loadu_pd(p + j + 2), _mm_set1_pd(limit)));
        bits |= (uint32_t)_mm_movemask_ps(_mm_shuffle_ps(low, high, 0x88)) << j;
    }
    return bits;
}

#else
typedef struct { double first, second; } gc_pair;
static inline gc_pair gc_pair_of(double a, double b) {
    gc_pair out = {a, b};
    return out;
}
static inline gc_pair gc_load_pair(const double *p) { return gc_pair_of(p[0], p[1]); }
static inline void gc_store_pair(double *p, gc_pair a) { p[0] = a.first, p[1] = a.second; }
static inline gc_pair gc_twice(double a) { return gc_pair_of(a, a); }
#define gc_first_of(a) ((a).first)
#define gc_second_of(a) ((a).second)
#define GC_ON_BOTH(name, expression)                                        \
    static inline double name##_one(double a, double b) { return expression; } \
    static inline gc_pair name(gc_pair a, gc_pair b) {                       \
        return gc_pair_of(name##_one(a.first, b.first), name##_one(a.second, b.second)); \
    }
GC_ON_BOTH(gc_plus, a + b)
GC_ON_BOTH(gc_minus, a - b)
GC_ON_BOTH(gc_times, a * b)
GC_ON_BOTH(gc_minima, a < b ? a : b)
GC_ON_BOTH(gc_maxima, a > b ? a : b)
GC_ON_BOTH(gc_infinite_if_below, a < b ? INFINITY : a)
static inline gc_pair gc_magnitudes(gc_pair a) { return gc_pair_of(fabs(a.first), fabs(a.second)); }
static inline gc_pair gc_least_of_others(gc_pair low, gc_pair high, const uint32_t *labels, uint32_t label) {
    return gc_minima(gc_pair_of(labels[0] == label ? INFINITY : low.first, labels[1] == label ? INFINITY : low.second),
                     gc_pair_of(labels[2] == label ? INFINITY : high.first, labels[3] == label ? INFINITY : high.second));
}
static inline uint32_t gc_bits_below(const double *p, double limit) {
    uint32_t bits = 0;
    for (int j = 0; j < 32; j++) bits |= (uint32_t)(p[j] < limit) << j;
    return bits;
}
#endif

static inline double gc_from_bits(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}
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
