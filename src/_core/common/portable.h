/* The few operations that C99 lacks, for GCC, Clang and MSVC. Atomics are relaxed: phases end in a thread join. */
#ifndef GRIDCLUST_PORTABLE_H
#define GRIDCLUST_PORTABLE_H
#include <stddef.h>
#include <stdint.h>

#if defined(_MSC_VER)
#include <intrin.h>
#define gc_load(p) (*(volatile const uint32_t *)(p))
#define gc_store(p, value) (*(volatile uint32_t *)(p) = (value))
#define gc_replace(p, old, value) \
    ((uint32_t)_InterlockedCompareExchange((volatile long *)(p), (long)(value), (long)(old)) == (old))
#define gc_prefetch(p) ((void)(p))
#define gc_rarely(condition) (condition)
#else
#define gc_load(p) __atomic_load_n((p), __ATOMIC_RELAXED)
#define gc_store(p, value) __atomic_store_n((p), (value), __ATOMIC_RELAXED)
static inline int gc_replace(uint32_t *p, uint32_t old, uint32_t value) {
    return __atomic_compare_exchange_n(p, &old, value, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}
#define gc_prefetch(p) __builtin_prefetch(p)
#define gc_rarely(condition) __builtin_expect(!!(condition), 0)
#endif

/* For numbers that are never NaN. arm64 has one instruction for fmin, and x86 has one for the comparison. */
#if defined(__aarch64__)
#include <math.h>
#define gc_lesser(a, b) fmin(a, b)
#define gc_greater(a, b) fmax(a, b)
#else
static inline double gc_lesser(double a, double b) { return a < b ? a : b; }
static inline double gc_greater(double a, double b) { return a > b ? a : b; }
#endif

/* As NumPy does for its arrays: large tables that are read at random want large pages. */
#if defined(__linux__)
#include <sys/mman.h>
#endif
static inline void gc_use_large_pages(char *memory, size_t n_bytes) {
#if defined(MADV_HUGEPAGE)
    size_t into_page = (uintptr_t)memory % 4096;
    if (n_bytes >= (1u << 22)) madvise(memory - into_page, n_bytes + into_page, MADV_HUGEPAGE);
#endif
}

static inline int gc_count_bits(uint64_t word) {
    word -= (word >> 1) & 0x5555555555555555u;
    word = (word & 0x3333333333333333u) + ((word >> 2) & 0x3333333333333333u);
    return (int)((((word + (word >> 4)) & 0x0f0f0f0f0f0f0f0fu) * 0x0101010101010101u) >> 56);
}

/* What the routes write for each row: a core row's cluster number, that number plus GC_BORDER, or GC_NOISE.
   So the lowest mark that a row is offered is the right one. */
#define GC_BORDER 0x80000000u
#define GC_NOISE 0xffffffffu
#endif
