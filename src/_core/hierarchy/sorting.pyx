"""Edges, sorted by length: the threads spread them over buckets, and each bucket is then sorted in the cache."""

from cpython.mem cimport PyMem_RawFree
from libc.stdint cimport int64_t, uint32_t, uint64_t
from libc.string cimport memset

from gridclust._core.common.base cimport bit_length, resized
from gridclust._core.hierarchy.edges cimport Edge


cdef enum:
    FEW = 24  # edges, which are sorted by insertion
    MOST_BITS = 11  # of a key, in one round


cdef inline Py_ssize_t bucket_of(uint64_t key, uint64_t low, uint64_t high, int shift) noexcept nogil:
    return (min(max(key, low), high) - low) >> shift


def count_buckets(
    const uint64_t[::1] keys, uint64_t low, uint64_t high, int shift,
    int64_t[::1] counts,  # IN OUT
    Py_ssize_t start, Py_ssize_t stop,
):
    cdef Py_ssize_t i
    with nogil:
        for i in range(start, stop):
            counts[bucket_of(keys[i], low, high, shift)] += 1


def fill_buckets(
    const uint64_t[::1] keys, const uint32_t[::1] first, const uint32_t[::1] second,
    uint64_t low, uint64_t high, int shift,
    uint64_t[:, ::1] edges,  # OUT
    int64_t[::1] heads,  # IN OUT: where this range's next edge of each bucket goes
    Py_ssize_t start, Py_ssize_t stop,
):
    cdef Edge* out = <Edge*>&edges[0, 0]
    cdef Py_ssize_t i, bucket
    with nogil:
        for i in range(start, stop):
            bucket = bucket_of(keys[i], low, high, shift)
            out[heads[bucket]] = Edge(keys[i], first[i], second[i])
            heads[bucket] += 1


def sort_buckets(
    uint64_t[:, ::1] edges,  # IN OUT
    const int64_t[::1] starts, Py_ssize_t start, Py_ssize_t stop,
):
    """Sort the buckets from `start` to `stop`. Bucket b holds the edges from starts[b] to starts[b + 1]."""
    cdef Edge* all_edges = <Edge*>&edges[0, 0]
    cdef Edge* scratch
    cdef Py_ssize_t bucket, largest = 1
    with nogil:
        for bucket in range(start, stop):
            largest = max(largest, starts[bucket + 1] - starts[bucket])
        scratch = <Edge*>resized(NULL, largest * sizeof(Edge))
        for bucket in range(start, stop):
            sort_edges(all_edges + starts[bucket], starts[bucket + 1] - starts[bucket], scratch)
        PyMem_RawFree(scratch)


cdef void sort_edges(Edge* edges, Py_ssize_t n, Edge* scratch) noexcept nogil:
    """A radix sort from the highest bit that differs, with about one bin an edge.

    Crowded bins are sorted in the same way. Each round takes at least five bits, which bounds the depth. What is left
    is out of order only within small bins, and one pass of insertion ends that.
    """
    cdef Py_ssize_t ends[1 << MOST_BITS]
    cdef Py_ssize_t i, slot, n_bins, begin = 0, fullest = 0
    cdef uint64_t low = <uint64_t>-1, high = 0
    cdef int shift
    if n <= FEW:
        insert_each(edges, n, edges)
        return
    for i in range(n):
        low, high = min(low, edges[i].key), max(high, edges[i].key)
    if low == high:
        return
    shift = max(0, bit_length(high - low) - min(bit_length(n) + 1, MOST_BITS))
    n_bins = ((high - low) >> shift) + 1
    memset(ends, 0, n_bins * sizeof(Py_ssize_t))
    for i in range(n):
        ends[(edges[i].key - low) >> shift] += 1
    for slot in range(n_bins):
        fullest = max(fullest, ends[slot])
        ends[slot], begin = begin, begin + ends[slot]
    for i in range(n):
        slot = (edges[i].key - low) >> shift
        scratch[ends[slot]] = edges[i]
        ends[slot] += 1
    if fullest > FEW:
        begin = 0
        for slot in range(n_bins):
            if ends[slot] - begin > FEW:
                sort_edges(scratch + begin, ends[slot] - begin, edges + begin)
            begin = ends[slot]
    insert_each(scratch, n, edges)


cdef inline void insert_each(const Edge* edges, Py_ssize_t n, Edge* out) noexcept nogil:
    """Insertion sort into `out`, which may be `edges`."""
    cdef Py_ssize_t i, place
    cdef Edge edge
    for i in range(n):
        edge, place = edges[i], i
        while place > 0 and out[place - 1].key > edge.key:
            out[place] = out[place - 1]
            place -= 1
        out[place] = edge
