"""From items (see cells.pxd) to cells in the order of their keys.

The items are dealt into buckets, each a range of keys that fits the cache. Each bucket is then sorted by radix, and
each run of equal keys becomes a cell. All steps are stable, so a cell lists its items in the order they came.
"""

import numpy as np

from libc.stdint cimport INT64_MAX, int64_t, uint8_t, uint32_t
from libc.string cimport memcpy, memset

from gridclust._core.common.base cimport bit_length
from gridclust._core.template.cells cimport Item, Record, column_of, key_at, row_of


cdef enum:
    N_BUCKETS = 128  # writing to more places at once misses the TLB
    SEARCHES = 8     # that run side by side
    MOST_DIGIT_BITS = 12

MOST_BUCKETS = N_BUCKETS


def choose_buckets(
    const int64_t[:, ::1] items,  # IN
    const int64_t[::1] cuts,  # IN: the lowest key of each bucket but the first
    uint8_t[::1] buckets,  # OUT: the bucket of each item
    int64_t[::1] counts,  # IN, OUT: the items of each bucket
    Py_ssize_t start, Py_ssize_t stop,
):
    """A binary search with no branch. Each step waits for a load, so several searches take their steps in turn."""
    cdef int64_t lowest[N_BUCKETS]
    cdef int64_t keys[SEARCHES]
    cdef Py_ssize_t found[SEARCHES]
    cdef Py_ssize_t group, i, k, step, first_step = (1 << bit_length(cuts.shape[0])) // 2
    with nogil:
        for k in range(1, N_BUCKETS):
            lowest[k] = cuts[k - 1] if k <= cuts.shape[0] else INT64_MAX
        for group in range((stop - start + SEARCHES - 1) // SEARCHES):
            i = start + group * SEARCHES
            for k in range(SEARCHES):
                keys[k], found[k] = items[min(i + k, stop - 1), 0], 0
            step = first_step
            while step:
                for k in range(SEARCHES):
                    found[k] += step * (lowest[found[k] + step] <= keys[k])
                step //= 2
            for k in range(SEARCHES):
                buckets[min(i + k, stop - 1)] = <uint8_t>found[k]
        for i in range(start, stop):
            counts[buckets[i]] += 1


def fill_buckets(
    const int64_t[:, ::1] items,  # IN
    const uint8_t[::1] buckets,  # IN
    int64_t[:, ::1] dealt,  # OUT
    const int64_t[::1] firsts,  # IN: where the first of these items goes in each bucket
    Py_ssize_t start, Py_ssize_t stop,
):
    cdef const Item* source = <const Item*>&items[0, 0]
    cdef Item* ends[N_BUCKETS]
    cdef Item* end
    cdef Py_ssize_t i
    with nogil:
        for i in range(firsts.shape[0]):
            ends[i] = <Item*>&dealt[0, 0] + firsts[i]
        for i in range(start, stop):
            end = ends[buckets[i]]
            ends[buckets[i]] = end + 1
            end[0] = source[i]


def sort_buckets(
    int64_t[:, ::1] items,  # IN, OUT
    const int64_t[::1] bucket_starts,  # IN
    Py_ssize_t first, Py_ssize_t last,
):
    """Sort each of these buckets in place. Returns the number of different keys in them."""
    cdef Py_ssize_t bucket, i, largest = 1, n_cells = 0
    for bucket in range(first, last):
        largest = max(largest, <Py_ssize_t>(bucket_starts[bucket + 1] - bucket_starts[bucket]))
    cdef int64_t[:, ::1] scratch = np.empty((largest, 2), np.int64)
    cdef Py_ssize_t start, stop
    with nogil:
        for bucket in range(first, last):
            start, stop = bucket_starts[bucket], bucket_starts[bucket + 1]
            if start < stop:
                sort_items(<Item*>&items[start, 0], stop - start, <Item*>&scratch[0, 0])
                n_cells += 1
                for i in range(start + 1, stop):
                    n_cells += items[i, 0] != items[i - 1, 0]
    return n_cells


cdef inline int64_t rank_in_box(int64_t key, int64_t corner, int64_t width) noexcept nogil:
    return row_of(key - corner) * width + column_of(key - corner)


cdef void sort_items(Item* items, Py_ssize_t n, Item* scratch) noexcept nogil:
    """A radix sort, lowest digit first.

    Keys have 63 bits, but the cells of a bucket lie in a small box. Their ranks in that box, row by row, are in the
    same order as their keys, and have few digits.
    """
    cdef uint32_t ends[1 << MOST_DIGIT_BITS]
    cdef int64_t low = items[0].key, high = low, left = column_of(low), right = left
    cdef Py_ssize_t i
    for i in range(n):
        low, high = min(low, items[i].key), max(high, items[i].key)
        left, right = min(left, column_of(items[i].key)), max(right, column_of(items[i].key))
    if low == high:
        return
    cdef int64_t corner = key_at(left, row_of(low)), width = right - left + 1
    cdef int n_bits = bit_length(rank_in_box(high, corner, width))
    cdef int n_digits = 1 + (n_bits - 1) // min(bit_length(n) + 1, <int>MOST_DIGIT_BITS)
    cdef int digit_bits = 1 + (n_bits - 1) // n_digits, shift = 0
    cdef int64_t digit, mask = (1 << digit_bits) - 1
    cdef uint32_t total
    cdef Item* source = items
    cdef Item* target = scratch
    while shift < n_bits:
        memset(ends, 0, (mask + 1) * sizeof(uint32_t))
        for i in range(n):
            ends[(rank_in_box(source[i].key, corner, width) >> shift) & mask] += 1
        total = 0
        for digit in range(mask + 1):
            ends[digit], total = total, total + ends[digit]
        for i in range(n):
            digit = (rank_in_box(source[i].key, corner, width) >> shift) & mask
            total = ends[digit]
            ends[digit] = total + 1
            target[total] = source[i]
        source, target = target, source
        shift += digit_bits
    if source != items:
        memcpy(items, source, n * sizeof(Item))


def list_cells(
    const int64_t[:, ::1] items,  # IN: sorted
    const int64_t[:, ::1] subtotals,  # IN: the record of each source, or None if the items are points
    int64_t[::1] keys,  # OUT
    int64_t[:, ::1] records,  # OUT
    uint32_t[::1] stops,  # OUT: where the items of each cell end
    uint32_t[::1] sources,  # OUT: the source of each item
    Py_ssize_t first_cell, Py_ssize_t start, Py_ssize_t stop,
):
    """Make a cell of each run of equal keys. No run may cross `start` or `stop`.

    Each item writes its cell's total so far, and the last write stands. So no branch hangs on the length of a run.
    """
    cdef const Item* in_order = <const Item*>&items[0, 0]
    cdef const Record* parts = NULL
    if subtotals is not None:
        parts = <const Record*>&subtotals[0, 0]
    cdef Record* totals = <Record*>&records[0, 0]
    cdef Record part, total = Record(0, 0, 0)
    cdef Py_ssize_t i, cell = first_cell - 1
    cdef int64_t goes_on, key = -1
    cdef Item item
    with nogil:
        for i in range(start, stop):
            item = in_order[i]
            if parts:
                part = parts[item.source]
            else:
                part = Record(1, item.x, item.y)
            goes_on, key = item.key == key, item.key
            cell += 1 - goes_on
            total.count = goes_on * total.count + part.count
            total.x_sum = goes_on * total.x_sum + part.x_sum
            total.y_sum = goes_on * total.y_sum + part.y_sum
            keys[cell], totals[cell], stops[cell], sources[i] = key, total, <uint32_t>(i + 1), item.source


def group_rows(
    const Py_ssize_t[::1] cell_of_row,  # IN: -1 leaves a row out
    uint32_t[::1] starts,  # IN: zeros, one more than there are cells. OUT: where the rows of each cell start.
    uint32_t[::1] rows,  # OUT
):
    """A counting sort of the rows by their cells."""
    cdef Py_ssize_t row, cell
    with nogil:
        for row in range(cell_of_row.shape[0]):
            if cell_of_row[row] >= 0:
                starts[cell_of_row[row]] += 1
        for cell in range(1, starts.shape[0]):
            starts[cell] += starts[cell - 1]
        for row in range(cell_of_row.shape[0] - 1, -1, -1):  # each cell fills from its end back to its start
            cell = cell_of_row[row]
            if cell >= 0:
                starts[cell] -= 1
                rows[starts[cell]] = <uint32_t>row
