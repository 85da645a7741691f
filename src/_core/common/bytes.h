/* Counting the bits in which one row differs from each of 64 others, 16 of them an instruction.

   The 64 rows are a *block*, stored byte by byte: first byte 0 of every row, then byte 1, and so on. So each lane of a
   vector belongs to one row, and no sum runs across lanes. There are bodies for NEON, for SSE2, and in plain C. */
#ifndef GRIDCLUST_BYTES_H
#define GRIDCLUST_BYTES_H
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* gc_count_differences(row, block, n_bytes, counts) writes the 64 counts. n_bytes is at most 31, so each fits a byte.
   gc_at_most(counts, limit) has bit j set if counts[j] <= limit. */

#if !defined(GC_PLAIN_C) && (defined(__aarch64__) || defined(_M_ARM64))
#include <arm_neon.h>

static inline void gc_count_differences(const uint8_t *row, const uint8_t *block, ptrdiff_t n_bytes, uint8_t *counts) {
    uint8x16_t a = vdupq_n_u8(0), b = a, c = a, d = a;
    for (ptrdiff_t k = 0; k < n_bytes; k++, block += 64) {
        uint8x16_t byte = vld1q_dup_u8(row + k);
        a = vaddq_u8(a, vcntq_u8(veorq_u8(byte, vld1q_u8(block))));
        b = vaddq_u8(b, vcntq_u8(veorq_u8(byte, vld1q_u8(block + 16))));
        c = vaddq_u8(c, vcntq_u8(veorq_u8(byte, vld1q_u8(block + 32))));
        d = vaddq_u8(d, vcntq_u8(veorq_u8(byte, vld1q_u8(block + 48))));
    }
    vst1q_u8(counts, a), vst1q_u8(counts + 16, b), vst1q_u8(counts + 32, c), vst1q_u8(counts + 48, d);
}

static inline uint64_t gc_at_most(const uint8_t *counts, uint8_t limit) {
    const uint8x16_t most = vdupq_n_u8(limit), bits = vreinterpretq_u8_u64(vdupq_n_u64(0x8040201008040201u));
    uint8x16_t a = vandq_u8(bits, vcleq_u8(vld1q_u8(counts), most));
    uint8x16_t b = vandq_u8(bits, vcleq_u8(vld1q_u8(counts + 16), most));
    uint8x16_t c = vandq_u8(bits, vcleq_u8(vld1q_u8(counts + 32), most));
    uint8x16_t d = vandq_u8(bits, vcleq_u8(vld1q_u8(counts + 48), most));
    a = vpaddq_u8(vpaddq_u8(a, b), vpaddq_u8(c, d)); /* three rounds of adding neighbours make 8 lanes one byte */
    return vgetq_lane_u64(vreinterpretq_u64_u8(vpaddq_u8(a, a)), 0);
}

#elif !defined(GC_PLAIN_C) && (defined(__SSE2__) || defined(_M_X64))
#include <emmintrin.h>

#define GC_LOAD(p) _mm_loadu_si128((const __m128i *)(p))
#define GC_MASKED(v, mask) _mm_and_si128((v), _mm_set1_epi8(mask))

/* SSE2 cannot count bits, so they are added up in fields of 2, 4 and 8. */
static inline __m128i gc_count_by_halves(__m128i v) {
    v = _mm_sub_epi8(v, GC_MASKED(_mm_srli_epi16(v, 1), 0x55));
    return _mm_add_epi8(GC_MASKED(v, 0x33), GC_MASKED(_mm_srli_epi16(v, 2), 0x33));
}

static inline __m128i gc_add_halves(__m128i v) {
    return _mm_add_epi8(GC_MASKED(v, 0x0f), GC_MASKED(_mm_srli_epi16(v, 4), 0x0f));
}

/* Three bytes are first reduced to two by a full adder, whose carries count twice. A half then holds at most 12. */
static inline void gc_count_differences(const uint8_t *row, const uint8_t *block, ptrdiff_t n_bytes, uint8_t *counts) {
    __m128i sums[4] = {_mm_setzero_si128(), _mm_setzero_si128(), _mm_setzero_si128(), _mm_setzero_si128()};
    ptrdiff_t k = 0;
    for (; k + 3 <= n_bytes; k += 3, block += 192) {
        __m128i x = _mm_set1_epi8((char)row[k]), y = _mm_set1_epi8((char)row[k + 1]);
        __m128i z = _mm_set1_epi8((char)row[k + 2]);
        for (int part = 0; part < 4; part++) {
            const uint8_t *at = block + 16 * part;
            __m128i a = _mm_xor_si128(x, GC_LOAD(at)), b = _mm_xor_si128(y, GC_LOAD(at + 64));
            __m128i c = _mm_xor_si128(z, GC_LOAD(at + 128)), odd = _mm_xor_si128(a, b);
            __m128i ones = gc_count_by_halves(_mm_xor_si128(odd, c));
            __m128i twos = gc_count_by_halves(_mm_or_si128(_mm_and_si128(a, b), _mm_and_si128(odd, c)));
            sums[part] = _mm_add_epi8(sums[part], gc_add_halves(_mm_add_epi8(ones, _mm_add_epi8(twos, twos))));
        }
    }
    for (; k < n_bytes; k++, block += 64) {
        __m128i x = _mm_set1_epi8((char)row[k]);
        for (int part = 0; part < 4; part++) {
            __m128i halves = gc_count_by_halves(_mm_xor_si128(x, GC_LOAD(block + 16 * part)));
            sums[part] = _mm_add_epi8(sums[part], GC_MASKED(_mm_add_epi8(halves, _mm_srli_epi16(halves, 4)), 0x0f));
        }
    }
    for (int part = 0; part < 4; part++) _mm_storeu_si128((__m128i *)(counts + 16 * part), sums[part]);
}

static inline uint64_t gc_at_most(const uint8_t *counts, uint8_t limit) {
    const __m128i most = _mm_set1_epi8((char)limit);
    uint64_t found = 0;
    for (int part = 0; part < 4; part++) {
        __m128i within = _mm_cmpeq_epi8(_mm_max_epu8(GC_LOAD(counts + 16 * part), most), most);
        found |= (uint64_t)(uint32_t)_mm_movemask_epi8(within) << (16 * part);
    }
    return found;
}

#else

/* The eight bytes of a word are the lanes. No sum carries from one into the next. */
static inline void gc_count_differences(const uint8_t *row, const uint8_t *block, ptrdiff_t n_bytes, uint8_t *counts) {
    uint64_t sums[8] = {0}, word;
    for (ptrdiff_t k = 0; k < n_bytes; k++, block += 64) {
        for (int part = 0; part < 8; part++) {
            memcpy(&word, block + 8 * part, 8);
            word ^= row[k] * UINT64_C(0x0101010101010101);
            word -= (word >> 1) & 0x5555555555555555u;
            word = (word & 0x3333333333333333u) + ((word >> 2) & 0x3333333333333333u);
            sums[part] += (word + (word >> 4)) & 0x0f0f0f0f0f0f0f0fu;
        }
    }
    memcpy(counts, sums, 64);
}

static inline uint64_t gc_at_most(const uint8_t *counts, uint8_t limit) {
    uint64_t found = 0;
    for (int j = 0; j < 64; j++) found |= (uint64_t)(counts[j] <= limit) << j;
    return found;
}

#endif
#endif
