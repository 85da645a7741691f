/* Four floats at a time, in NEON, in SSE2 and in plain C, for bounds that allow for their rounding.

   tree/rough.pyx says what each operation does. */
#ifndef GRIDCLUST_FLOATS_H
#define GRIDCLUST_FLOATS_H
#include "common/doubles.h"

#if !defined(GC_PLAIN_C) && (defined(__AARCH64EL__) || defined(_M_ARM64))
typedef float32x4_t gc_quad;
#define gc_load_quad vld1q_f32
#define gc_four_times vdupq_n_f32
#define gc_quad_sum vaddq_f32
#define gc_add_product vfmaq_f32
#define gc_store_narrow(p, a) vst1_f32(p, vcvt_f32_f64(a))
static inline void gc_store_clipped(double *p, gc_quad a) {
    a = vmaxq_f32(a, vdupq_n_f32(0));
    vst1q_f64(p, vcvt_f64_f32(vget_low_f32(a)));
    vst1q_f64(p + 2, vcvt_high_f64_f32(a));
}

#elif !defined(GC_PLAIN_C) && (defined(__SSE2__) || defined(_M_X64))
typedef __m128 gc_quad;
#define gc_load_quad _mm_loadu_ps
#define gc_four_times _mm_set1_ps
#define gc_quad_sum _mm_add_ps
#define gc_add_product(total, a, b) _mm_add_ps(total, _mm_mul_ps(a, b))
#define gc_store_narrow(p, a) _mm_storel_pi((__m64 *)(p), _mm_cvtpd_ps(a))
static inline void gc_store_clipped(double *p, gc_quad a) {
    a = _mm_max_ps(a, _mm_setzero_ps());
    _mm_storeu_pd(p, _mm_cvtps_pd(a));
    _mm_storeu_pd(p + 2, _mm_cvtps_pd(_mm_movehl_ps(a, a)));
}

#else
typedef struct { float values[4]; } gc_quad;
static inline gc_quad gc_load_quad(const float *p) {
    gc_quad out = {{p[0], p[1], p[2], p[3]}};
    return out;
}
static inline gc_quad gc_four_times(float a) {
    gc_quad out = {{a, a, a, a}};
    return out;
}
static inline gc_quad gc_quad_sum(gc_quad a, gc_quad b) {
    for (int j = 0; j < 4; j++) a.values[j] += b.values[j];
    return a;
}
static inline gc_quad gc_add_product(gc_quad total, gc_quad a, gc_quad b) {
    for (int j = 0; j < 4; j++) total.values[j] += a.values[j] * b.values[j];
    return total;
}
static inline void gc_store_narrow(float *p, gc_pair a) { p[0] = (float)a.first, p[1] = (float)a.second; }
static inline void gc_store_clipped(double *p, gc_quad a) {
    for (int j = 0; j < 4; j++) p[j] = a.values[j] > 0 ? a.values[j] : 0;
}
#endif
#endif
