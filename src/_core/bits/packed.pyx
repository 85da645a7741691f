"""Searches among rows packed into bytes, by counting the bits in which they differ.

The rows are sorted by their *size*, the number of set bits, and cut into blocks of 64 (common/bytes.h). A query is
compared with a whole block at once, against the most differences that any row of it could be allowed. Only the rows
that pass get their distance worked out. Two rows differ in at least as many bits as their sizes do, so blocks of much
smaller or larger rows are skipped.
"""

import numpy as np

from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

from gridclust._core.bits.distance cimport UNION, bit_distance
from gridclust._core.common.base cimport count_bits, lesser
from gridclust._core.common.smallest cimport clear_smallest, keep_if_smaller


cdef extern from "common/bytes.h" nogil:
    void count_differences "gc_count_differences"(const uint8_t*, const uint8_t*, Py_ssize_t, uint8_t*)
    uint64_t at_most "gc_at_most"(const uint8_t* counts, uint8_t limit)


cdef enum:
    BLOCK = 64  # rows
    PIECE = 30  # bytes whose differences are counted at once, so that a count fits a byte


cdef struct Packed:  # see gridclust._routes.bits.Packed. All is by place in the order of size.
    const uint8_t* packed
    const uint8_t* blocks
    const uint32_t* sizes
    const uint32_t* rows
    Py_ssize_t n_rows, n_bytes


cdef struct Allowance:  # rows within some distance differ in at most fixed + share * (their two sizes) bits
    double fixed, share


cdef struct Counts:  # of the differences with each row of a block
    uint8_t piece[BLOCK]
    uint32_t total[BLOCK]  # only for rows of more than one piece


cdef Packed view_packed(given) except *:
    cdef const uint8_t[:, ::1] packed = given.packed
    cdef const uint8_t[:, :, ::1] blocks = given.blocks
    cdef const uint32_t[::1] sizes = given.sizes, rows = given.rows
    return Packed(&packed[0, 0], &blocks[0, 0, 0], &sizes[0], &rows[0], packed.shape[0], packed.shape[1])


cdef inline Allowance allowance_for(int64_t divisor, double distance) noexcept nogil:
    distance = lesser(distance, 1) * (1 + 1e-14)  # room for the rounding of a distance, and of this
    if divisor == UNION:  # d / ((sizes + d) / 2) <= distance, solved for d
        return Allowance(0, distance / (2 - distance))
    return Allowance(distance * divisor, 0)


cdef inline uint64_t compare_block(
    const Packed* own, Py_ssize_t block, const uint8_t* query, int64_t size, Allowance allowance,
    Counts* counts,  # OUT, unless the result is 0
) noexcept nogil:
    """One bit for each row of the block that may be within the allowance of the query."""
    cdef Py_ssize_t j, length, done = 0, first = block * BLOCK, n_rows = min(<Py_ssize_t>BLOCK, own.n_rows - first)
    cdef const uint8_t* columns = own.blocks + first * own.n_bytes
    cdef int64_t smallest = own.sizes[first], largest = own.sizes[first + n_rows - 1]
    cdef int64_t limit = <int64_t>(allowance.fixed + allowance.share * (size + largest))
    cdef uint64_t found = 0, are_rows = ~(<uint64_t>0) >> (BLOCK - n_rows)
    cdef uint32_t n_within, most = <uint32_t>min(limit, 8 * own.n_bytes)
    if smallest - size > limit or size - largest > limit:
        return 0
    if own.n_bytes <= PIECE:
        count_differences(query, columns, own.n_bytes, counts.piece)
        return at_most(counts.piece, <uint8_t>most) & are_rows
    for j in range(BLOCK):
        counts.total[j] = 0
    while done < own.n_bytes:
        length = min(<Py_ssize_t>PIECE, own.n_bytes - done)
        count_differences(query + done, columns + done * BLOCK, length, counts.piece)
        done, n_within = done + length, 0
        for j in range(BLOCK):
            counts.total[j] += counts.piece[j]
            n_within += counts.total[j] <= most
        if n_within == 0:  # counts only grow
            return 0
    for j in range(BLOCK):
        found |= <uint64_t>(counts.total[j] <= most) << j
    return found & are_rows


cdef inline double distance_in_block(
    const Packed* own, Py_ssize_t place, int64_t size, int64_t divisor, const Counts* counts
) noexcept nogil:
    cdef int64_t n_different = counts.piece[place % BLOCK] if own.n_bytes <= PIECE else counts.total[place % BLOCK]
    return bit_distance(divisor, n_different, size + own.sizes[place])


cdef inline Py_ssize_t lowest_bit(uint64_t bits) noexcept nogil:
    return count_bits(~bits & (bits - 1))


def find_pairs(
    own_rows,              # IN
    query_rows,            # IN. If these are the own rows, each pair is found once.
    int64_t divisor,
    double eps,
    Py_ssize_t first_query,
    Py_ssize_t last_query,
    uint32_t[:, ::1] out,  # OUT: pairs (query, own row), with room for at least those of one block
    Py_ssize_t start,
    Py_ssize_t stop,
):
    """The neighbours of the queries at places first_query to last_query, in the blocks from start to stop.

    It ends early if `out` might not hold another block's pairs. Returns the number of pairs, and the next block.
    """
    cdef Packed own = view_packed(own_rows), queries = view_packed(query_rows)
    cdef bint later_only = own_rows is query_rows
    cdef Allowance allowance = allowance_for(divisor, eps)
    cdef Py_ssize_t query, place, block = start, n_found = 0
    cdef uint64_t bits
    cdef int64_t size
    cdef Counts counts
    with nogil:
        while block < stop and n_found + (last_query - first_query) * BLOCK <= out.shape[0]:
            for query in range(first_query, last_query):
                if later_only and query >= (block + 1) * BLOCK:
                    break
                size = queries.sizes[query]
                bits = compare_block(&own, block, queries.packed + query * own.n_bytes, size, allowance, &counts)
                while bits:
                    place, bits = block * BLOCK + lowest_bit(bits), bits & (bits - 1)
                    if later_only and place <= query:
                        continue
                    out[n_found, 0], out[n_found, 1] = queries.rows[query], own.rows[place]
                    n_found += distance_in_block(&own, place, size, divisor, &counts) <= eps
            block += 1
    return n_found, block


def find_kth(
    own_rows,                    # IN
    int64_t divisor,
    Py_ssize_t k,
    const uint32_t[::1] places,  # IN, ascending
    double[::1] distances,       # OUT, by row
    Py_ssize_t start,
    Py_ssize_t stop,
):
    """For the rows at places[start:stop], the distance to the k-th nearest, themselves included.

    The blocks are taken from the rows' own outwards, so that those of other sizes come when most can be skipped.
    """
    cdef Packed own = view_packed(own_rows)
    cdef double[:, ::1] heaps = np.empty((stop - start, k + 1))
    cdef Py_ssize_t i, step, block, place, n_blocks = (own.n_rows + BLOCK - 1) // BLOCK
    cdef Py_ssize_t home = places[(start + stop) // 2] // BLOCK
    cdef double* heap
    cdef const uint8_t* query
    cdef uint64_t bits
    cdef int64_t size
    cdef Counts counts
    with nogil:
        for i in range(stop - start):
            clear_smallest(&heaps[i, 0], k)
        for step in range(2 * n_blocks):
            block = home + (step + 1) // 2 if step % 2 else home - step // 2
            if not 0 <= block < n_blocks:
                continue
            for i in range(start, stop):
                heap, query, size = &heaps[i - start, 0], own.packed + places[i] * own.n_bytes, own.sizes[places[i]]
                if heap[0] == 0:
                    continue
                # Only a row that is nearer than the k-th so far matters, and ties are common.
                bits = compare_block(&own, block, query, size, allowance_for(divisor, heap[0] * (1 - 1e-13)), &counts)
                while bits:
                    place, bits = block * BLOCK + lowest_bit(bits), bits & (bits - 1)
                    keep_if_smaller(heap, k, distance_in_block(&own, place, size, divisor, &counts))
        for i in range(start, stop):
            distances[own.rows[places[i]]] = heaps[i - start, 0]
