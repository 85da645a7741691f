/* Eight whole numbers at a time, in NEON, in SSE2 and in plain C. GC_PLAIN_C selects the last on any machine.

   gc_lanes holds eight int16, gc_wide eight uint32, and gc_bytes eight int8. lanes.pxd says what each operation does. */
#ifndef GRIDCLUST_LANES_H
#define GRIDCLUST_LANES_H
#include <stdint.h>

#if !defined(GC_PLAIN_C) && (defined(__AARCH64EL__) || defined(_M_ARM64))
#include <arm_neon.h>
#define GC_LANES_NAME "NEON"
#define GC_SQUARE_SHIFT 15
typedef int16x8_t gc_lanes;
typedef struct { uint32x4_t low, high; } gc_wide;
typedef int8x8_t gc_bytes;

#define gc_load_lanes vld1q_s16
#define gc_repeat vdupq_n_s16
#define gc_saturating_sum vqaddq_s16
#define gc_absolute vqabsq_s16
#define gc_larger vmaxq_s16
/* GCC defines vsubq_s16 as a signed subtraction, whose overflow is undefined. */
static inline gc_lanes gc_wrapping_difference(gc_lanes a, gc_lanes b) {
    return vreinterpretq_s16_u16(vsubq_u16(vreinterpretq_u16_s16(a), vreinterpretq_u16_s16(b)));
}
static inline gc_lanes gc_square(gc_lanes a) { return vqdmulhq_s16(a, a); }
static inline gc_lanes gc_shift_right(gc_lanes a, int bits) { return vshlq_s16(a, vdupq_n_s16((int16_t)-bits)); }
static inline gc_lanes gc_count_below(gc_lanes counts, gc_lanes a, gc_lanes limit) {
    return gc_wrapping_difference(counts, vreinterpretq_s16_u16(vcltq_s16(a, limit)));
}
#define gc_narrow vqmovn_s16
static inline gc_lanes gc_low_halves(gc_wide a) {
    return vuzp1q_s16(vreinterpretq_s16_u32(a.low), vreinterpretq_s16_u32(a.high));
}
static inline gc_bytes gc_unsigned_least(gc_bytes a, gc_bytes b) {
    return vreinterpret_s8_u8(vmin_u8(vreinterpret_u8_s8(a), vreinterpret_u8_s8(b)));
}
static inline uint64_t gc_to_word(gc_bytes a) { return vget_lane_u64(vreinterpret_u64_s8(a), 0); }
static inline gc_wide gc_wide_sum(gc_wide a, gc_wide b) {
    gc_wide out = {vaddq_u32(a.low, b.low), vaddq_u32(a.high, b.high)};
    return out;
}
static inline gc_wide gc_load_wide(const uint32_t *p) {
    gc_wide out = {vld1q_u32(p), vld1q_u32(p + 4)};
    return out;
}
static inline gc_wide gc_repeat_wide(uint32_t value) {
    gc_wide out = {vdupq_n_u32(value), vdupq_n_u32(value)};
    return out;
}
#if defined(__GNUC__) /* In a loop GCC makes a load and a copy of vld1q_dup, and the copy takes a vector pipe. */
#define GC_HAS_LOAD_REPEATED
static inline gc_lanes gc_load_repeated(const int16_t *p) {
    gc_lanes out;
    __asm__("ld1r {%0.8h}, %1" : "=w"(out) : "Q"(*p));
    return out;
}
static inline gc_lanes gc_load_repeated_low(const uint32_t *p) {
    gc_lanes out;
    __asm__("ld1r {%0.8h}, %1" : "=w"(out) : "Q"(*p));
    return out;
}
static inline gc_wide gc_load_repeated_wide(const uint32_t *p) {
    gc_wide out;
    __asm__("ld1r {%0.4s}, %1" : "=w"(out.low) : "Q"(*p));
    out.high = out.low;
    return out;
}
#endif
static inline gc_lanes gc_wide_difference(gc_wide a, gc_wide b) {
    int16x4_t low = vqmovn_s32(vreinterpretq_s32_u32(vsubq_u32(a.low, b.low)));
    return vqmovn_high_s32(low, vreinterpretq_s32_u32(vsubq_u32(a.high, b.high)));
}

#elif !defined(GC_PLAIN_C) && (defined(__x86_64__) || defined(_M_X64))
#include <emmintrin.h>
#define GC_LANES_NAME "SSE2"
#define GC_SQUARE_SHIFT 16
typedef __m128i gc_lanes;
typedef struct { __m128i low, high; } gc_wide;
typedef __m128i gc_bytes;

#define gc_repeat _mm_set1_epi16
#define gc_wrapping_difference _mm_sub_epi16
#define gc_saturating_sum _mm_adds_epi16
#define gc_larger _mm_max_epi16
static inline gc_lanes gc_load_lanes(const int16_t *p) { return _mm_loadu_si128((const __m128i *)p); }
static inline gc_lanes gc_absolute(gc_lanes a) { return _mm_max_epi16(a, _mm_subs_epi16(_mm_setzero_si128(), a)); }
static inline gc_lanes gc_square(gc_lanes a) { return _mm_mulhi_epi16(a, a); }
static inline gc_lanes gc_shift_right(gc_lanes a, int bits) { return _mm_sra_epi16(a, _mm_cvtsi32_si128(bits)); }
static inline gc_lanes gc_count_below(gc_lanes counts, gc_lanes a, gc_lanes limit) {
    return _mm_sub_epi16(counts, _mm_cmplt_epi16(a, limit));
}
static inline gc_bytes gc_narrow(gc_lanes a) { return _mm_packs_epi16(a, a); }
#define gc_unsigned_least _mm_min_epu8
static inline gc_lanes gc_low_halves(gc_wide a) {
    __m128i low = _mm_slli_epi32(a.low, 16), high = _mm_slli_epi32(a.high, 16);
    return _mm_packs_epi32(_mm_srai_epi32(low, 16), _mm_srai_epi32(high, 16));
}
static inline uint64_t gc_to_word(gc_bytes a) { return (uint64_t)_mm_cvtsi128_si64(a); }
static inline gc_wide gc_wide_sum(gc_wide a, gc_wide b) {
    gc_wide out = {_mm_add_epi32(a.low, b.low), _mm_add_epi32(a.high, b.high)};
    return out;
}
static inline gc_wide gc_load_wide(const uint32_t *p) {
    gc_wide out = {_mm_loadu_si128((const __m128i *)p), _mm_loadu_si128((const __m128i *)(p + 4))};
    return out;
}
static inline gc_wide gc_repeat_wide(uint32_t value) {
    gc_wide out = {_mm_set1_epi32((int)value), _mm_set1_epi32((int)value)};
    return out;
}
static inline gc_lanes gc_wide_difference(gc_wide a, gc_wide b) {
    return _mm_packs_epi32(_mm_sub_epi32(a.low, b.low), _mm_sub_epi32(a.high, b.high));
}

#else
#define GC_LANES_NAME "plain C"
#define GC_SQUARE_SHIFT 16
typedef struct { int16_t at[8]; } gc_lanes;
typedef struct { uint32_t at[8]; } gc_wide;
typedef struct { uint8_t at[8]; } gc_bytes;

#define GC_EACH_LANE(type, value) \
    type out; \
    for (int k = 0; k < 8; k++) out.at[k] = (value); \
    return out
static inline int16_t gc_clip(int32_t value, int32_t most) {
    return (int16_t)(value > most ? most : value < -most - 1 ? -most - 1 : value);
}
static inline gc_lanes gc_load_lanes(const int16_t *p) { GC_EACH_LANE(gc_lanes, p[k]); }
static inline gc_lanes gc_repeat(int16_t value) { GC_EACH_LANE(gc_lanes, value); }
static inline gc_lanes gc_wrapping_difference(gc_lanes a, gc_lanes b) {
    GC_EACH_LANE(gc_lanes, (int16_t)(a.at[k] - b.at[k]));
}
static inline gc_lanes gc_saturating_sum(gc_lanes a, gc_lanes b) {
    GC_EACH_LANE(gc_lanes, gc_clip(a.at[k] + b.at[k], INT16_MAX));
}
static inline gc_lanes gc_absolute(gc_lanes a) {
    GC_EACH_LANE(gc_lanes, gc_clip(a.at[k] < 0 ? -a.at[k] : a.at[k], INT16_MAX));
}
static inline gc_lanes gc_larger(gc_lanes a, gc_lanes b) { GC_EACH_LANE(gc_lanes, a.at[k] > b.at[k] ? a.at[k] : b.at[k]); }
static inline gc_lanes gc_square(gc_lanes a) { GC_EACH_LANE(gc_lanes, (int16_t)(a.at[k] * a.at[k] >> 16)); }
static inline gc_lanes gc_shift_right(gc_lanes a, int bits) { GC_EACH_LANE(gc_lanes, (int16_t)(a.at[k] >> bits)); }
static inline gc_lanes gc_count_below(gc_lanes counts, gc_lanes a, gc_lanes limit) {
    GC_EACH_LANE(gc_lanes, (int16_t)(counts.at[k] + (a.at[k] < limit.at[k])));
}
static inline gc_bytes gc_narrow(gc_lanes a) { GC_EACH_LANE(gc_bytes, (uint8_t)gc_clip(a.at[k], INT8_MAX)); }
static inline gc_bytes gc_unsigned_least(gc_bytes a, gc_bytes b) {
    GC_EACH_LANE(gc_bytes, a.at[k] < b.at[k] ? a.at[k] : b.at[k]);
}
static inline uint64_t gc_to_word(gc_bytes a) {
    uint64_t word = 0;
    for (int k = 0; k < 8; k++) word |= (uint64_t)a.at[k] << 8 * k;
    return word;
}
static inline gc_lanes gc_low_halves(gc_wide a) { GC_EACH_LANE(gc_lanes, (int16_t)a.at[k]); }
static inline gc_wide gc_wide_sum(gc_wide a, gc_wide b) { GC_EACH_LANE(gc_wide, a.at[k] + b.at[k]); }
static inline gc_wide gc_load_wide(const uint32_t *p) { GC_EACH_LANE(gc_wide, p[k]); }
static inline gc_wide gc_repeat_wide(uint32_t value) { GC_EACH_LANE(gc_wide, value); }
static inline gc_lanes gc_wide_difference(gc_wide a, gc_wide b) {
    GC_EACH_LANE(gc_lanes, gc_clip((int32_t)(a.at[k] - b.at[k]), INT16_MAX));
}
#endif

#ifndef GC_HAS_LOAD_REPEATED
#define gc_load_repeated(p) gc_repeat(*(p))
#define gc_load_repeated_low(p) gc_repeat((int16_t)*(p))
#define gc_load_repeated_wide(p) gc_repeat_wide(*(p))
#endif

/* A mask is a uint64_t with the top bit of byte k set if lane k is in it. */
#define GC_ALL_LANES 0x8080808080808080u
#define GC_ONES 0x0101010101010101u
#if defined(_MSC_VER)
#include <intrin.h>
static inline int gc_lowest_bit(uint64_t mask) {
    unsigned long bit;
    _BitScanForward64(&bit, mask);
    return (int)bit;
}
#else
static inline int gc_lowest_bit(uint64_t mask) { return __builtin_ctzll(mask); }
#endif
#endif
