"""From rows to points in the order of their keys, in two passes that each stay in the cache.

The first takes the rows in batches. It turns each into a record, and groups the batch's records by bucket, a range of
keys. The second collects a bucket's pieces from all batches and sorts them by radix:

    records   | b0 b0 b1 b2 b2 | b0 b1 b1 b1 b2 | b0 b0 b0 b2 |      each batch stays in its own rows' places
    grid      | b0 b0 b0 b0 b0 b0 | b1 b1 b1 b1 | b2 b2 b2 b2 |

"""

import numpy as np

from libc.stdint cimport int16_t, int64_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from gridclust._core.common.base cimport bit_length, prefetch
from gridclust._core.grid.frame cimport Frame, Record, key_in_group, locate, view_frame
from gridclust._core.grid.points cimport Grid, view_grid


cdef enum:
    MAX_DIGIT = 13  # bits
    MOST_COPIED = 1 << 16  # records of a bucket; more would not fit the cache anyway


cdef struct Buckets:
    const uint16_t* table  # by (key - low) >> shift
    int64_t low, last
    int shift


cdef inline void make_records(
    Frame frame, Buckets buckets, const double* points, const uint32_t* groups, Py_ssize_t n, Py_ssize_t n_axes,
    bint holds_all,
    Record* records,   # OUT
    uint16_t* chosen,  # OUT: twice the bucket of each record, plus 0 and 1 in turn
) noexcept nogil:
    cdef Py_ssize_t i
    cdef Record record
    for i in range(n):
        record = locate(&frame, points + i * n_axes, n_axes, holds_all)
        if groups:
            record.key = key_in_group(&frame, record.key, groups[i])
        records[i] = Record(record.key, record.fields | <uint64_t>i << 48)
        chosen[i] = buckets.table[min(max(record.key - buckets.low, 0) >> buckets.shift, buckets.last)] * 2 + (i & 1)


def group_by_bucket(
    const double[:, ::1] points, const uint32_t[::1] groups, frame, Py_ssize_t batch_size, int64_t low, int shift,
    const uint16_t[::1] table,
    int64_t[:, ::1] records,        # OUT
    uint16_t[:, ::1] piece_starts,  # OUT: [batch, bucket], from the start of the batch; then the batch's size
    Py_ssize_t first, Py_ssize_t last,
):
    """The first pass, for batches first to last - 1."""
    cdef Frame view = view_frame(frame)
    cdef Buckets buckets = Buckets(&table[0], low, table.shape[0] - 1, shift)
    cdef Py_ssize_t batch, i, n = min(batch_size, points.shape[0]), n_buckets = piece_starts.shape[1] - 1
    cdef int64_t[::1] scratch = np.empty(2 * n + n // 4 + 1, np.int64)
    cdef uint16_t* chosen = <uint16_t*>&scratch[2 * n]
    # Two counters a bucket: a track goes to one bucket many times running, and each count would wait for the last.
    cdef uint16_t[::1] all_places = np.empty(2 * n_buckets, np.uint16)
    cdef uint16_t* places = &all_places[0]
    cdef uint16_t total
    cdef const double* source
    cdef Record* made
    cdef Record* grouped
    cdef bint has_groups = groups is not None
    with nogil:
        for batch in range(first, last):
            n = min(batch_size, points.shape[0] - batch * batch_size)
            source, grouped = &points[batch * batch_size, 0], <Record*>&records[batch * batch_size, 0]
            made = grouped if n_buckets == 1 else <Record*>&scratch[0]
            piece_starts[batch, 0], piece_starts[batch, n_buckets] = 0, <uint16_t>n
            memset(places, 0, 2 * n_buckets * sizeof(uint16_t))
            # Constants, so that each loop is compiled for its case.
            if has_groups and view.n_axes == 2:
                make_records(view, buckets, source, &groups[batch * batch_size], n, 2, False, made, chosen)
            elif has_groups:
                make_records(view, buckets, source, &groups[batch * batch_size], n, 3, False, made, chosen)
            elif view.n_axes == 2 and view.holds_all:
                make_records(view, buckets, source, NULL, n, 2, True, made, chosen)
            elif view.n_axes == 2:
                make_records(view, buckets, source, NULL, n, 2, False, made, chosen)
            elif view.holds_all:
                make_records(view, buckets, source, NULL, n, 3, True, made, chosen)
            else:
                make_records(view, buckets, source, NULL, n, 3, False, made, chosen)
            if n_buckets == 1:
                continue
            for i in range(n):
                places[chosen[i]] += 1
            total = 0
            for i in range(n_buckets):
                piece_starts[batch, i] = total
                places[2 * i], total = total, total + places[2 * i]
                places[2 * i + 1], total = total, total + places[2 * i + 1]
            for i in range(n):
                total = places[chosen[i]]
                places[chosen[i]] = total + 1
                grouped[total] = made[i]


cdef inline uint64_t item_of(int64_t key, uint32_t record) noexcept nogil:
    """What the radix sort moves: the low 32 bits of a key, above the number of its record."""
    return <uint64_t>key << 32 | record


cdef inline uint64_t* sort_items(
    uint64_t* items, uint64_t* spare, Py_ssize_t n, uint32_t low, uint32_t widest
) noexcept nogil:
    """Sort items whose keys are from `low` to `low + widest`, modulo 2**32. Returns the array that they end in."""
    cdef uint32_t places[1 << MAX_DIGIT]
    cdef int bits = bit_length(widest)
    if bits == 0:
        return items
    cdef int n_turns = 1 + (bits - 1) // min(bit_length(n) + 1, <int>MAX_DIGIT)
    cdef int turn, shift, width = 1 + (bits - 1) // n_turns
    cdef uint64_t item, digit, base = item_of(low, 0), mask = (1 << width) - 1
    cdef uint32_t total
    cdef Py_ssize_t i
    for turn in range(n_turns):
        shift = 32 + turn * width
        memset(places, 0, (mask + 1) * sizeof(uint32_t))
        for i in range(n):
            places[(items[i] - base) >> shift & mask] += 1
        total = 0
        for digit in range(min(mask, <uint64_t>widest >> turn * width) + 1):
            places[digit], total = total, total + places[digit]
        for i in range(n):
            item = items[i]
            digit = (item - base) >> shift & mask
            total = places[digit]
            places[digit] = total + 1
            spare[total] = item
        items, spare = spare, items
    return items


cdef struct Bucket:
    const Record* records  # by the numbers in the items
    uint32_t* first_rows  # of the batch of each; NULL if the records are still in their batches
    uint64_t* items
    Py_ssize_t size
    int64_t low, high  # of the keys


cdef inline Bucket collect(
    const Record* records, Py_ssize_t batch_size, const uint16_t[:, ::1] piece_starts, Py_ssize_t number,
    uint64_t* items, Record* copies, uint32_t* first_rows,  # OUT
) noexcept nogil:
    """List a bucket's items. Copy its records too if asked: what is only read in order does not stay in the cache."""
    cdef Py_ssize_t batch, i, start, stop, size, place, n = 0, n_batches = piece_starts.shape[0]
    cdef int64_t key, low = 1LL << 62, high = 0
    for batch in range(n_batches):
        if batch + 4 < n_batches:
            start = (batch + 4) * batch_size + piece_starts[batch + 4, number]
            stop = (batch + 4) * batch_size + piece_starts[batch + 4, number + 1]
            for i in range(start, min(stop + 3, start + 64), 4):
                prefetch(records + i)
        start, size = batch * batch_size + piece_starts[batch, number], piece_starts[batch, number + 1]
        size -= piece_starts[batch, number]
        if copies:
            memcpy(copies + n, records + start, size * sizeof(Record))
            for i in range(size):
                first_rows[n + i] = <uint32_t>(batch * batch_size)
        else:
            for i in range(size):
                items[n + i] = start + i
        n += size
    for i in range(n):
        place = i if copies else <Py_ssize_t>items[i]
        key = copies[i].key if copies else records[place].key
        low, high = min(low, key), max(high, key)
        items[i] = item_of(key, <uint32_t>place)
    return Bucket(copies, first_rows, items, n, low, high) if copies else Bucket(records, NULL, items, n, low, high)


cdef inline uint64_t* sort_bucket(Bucket bucket, uint64_t* spare) noexcept nogil:
    """Sort the items. Returns the array that they end in."""
    cdef Py_ssize_t i
    cdef int64_t widest = bucket.high - bucket.low
    cdef uint64_t* items = sort_items(
        bucket.items, spare, bucket.size, <uint32_t>bucket.low, <uint32_t>min(widest, 0xFFFFFFFFLL)
    )
    if widest >> 32 == 0:
        return items
    for i in range(bucket.size):  # a second round, on the upper bits
        items[i] = item_of((bucket.records[<uint32_t>items[i]].key - bucket.low) >> 32, <uint32_t>items[i])
    return sort_items(items, bucket.items if items == spare else spare, bucket.size, 0, <uint32_t>(widest >> 32))


cdef inline void unpack(
    Bucket bucket, uint32_t batch_size, bint has_z,
    Grid grid, Py_ssize_t start,  # OUT
) noexcept nogil:
    cdef Py_ssize_t i
    cdef uint32_t number, first_row, within_cell = (1 << grid.width_bits) - 1
    cdef Record record
    for i in range(start, start + bucket.size):
        number = <uint32_t>bucket.items[i - start]
        record = bucket.records[number]
        first_row = bucket.first_rows[number] if bucket.first_rows else number - number % batch_size
        grid.rows[i] = first_row + (record.fields >> 48)
        grid.keys[i] = record.key
        grid.x[i] = <uint32_t>(record.key >> grid.place_of_x) << grid.width_bits | (record.fields & within_cell)
        grid.y[i] = <int16_t>(record.fields >> 16)
        if has_z:
            grid.z[i] = <int16_t>(record.fields >> 32)


def sort_buckets(
    const int64_t[:, ::1] records, Py_ssize_t batch_size, const uint16_t[:, ::1] piece_starts,
    const int64_t[::1] bucket_starts,
    grid,  # OUT
    Py_ssize_t first, Py_ssize_t last,
):
    """The second pass, for buckets first to last - 1."""
    cdef Grid view = view_grid(grid)
    cdef const Record* all_records = <const Record*>&records[0, 0]
    cdef Py_ssize_t number, start, n, largest = 1, room = 1
    cdef Bucket bucket
    cdef uint64_t* spare
    for number in range(first, last):
        n = bucket_starts[number + 1] - bucket_starts[number]
        largest = max(largest, n)
        if n <= MOST_COPIED and piece_starts.shape[1] > 2:  # the only bucket has just been written
            room = max(room, n)
    # | copies: 2 * room | first rows: room | spare items: room | items: largest |
    cdef uint64_t[::1] scratch = np.empty(4 * room + largest, np.uint64)
    cdef Record* copies = <Record*>&scratch[0]
    cdef uint32_t* first_rows = <uint32_t*>&scratch[2 * room]
    cdef uint64_t* items = &scratch[4 * room]
    with nogil:
        for number in range(first, last):
            start, n = bucket_starts[number], bucket_starts[number + 1] - bucket_starts[number]
            if n == 0:
                continue
            if n <= room:
                bucket = collect(all_records, batch_size, piece_starts, number, items, copies, first_rows)
                spare = &scratch[3 * room]
            else:  # a pile. Its place among the keys is free until the end.
                bucket = collect(all_records, batch_size, piece_starts, number, items, NULL, NULL)
                spare = <uint64_t*>view.keys + start
            bucket.items = sort_bucket(bucket, spare)
            if view.z == view.y:
                unpack(bucket, <uint32_t>batch_size, False, view, start)
            else:
                unpack(bucket, <uint32_t>batch_size, True, view, start)


def find_keys(const double[:, ::1] points, frame, const uint32_t[::1] groups=None):
    """The key of each point's cell, in the order of the points."""
    cdef Frame view = view_frame(frame)
    found = np.empty(points.shape[0], np.int64)
    cdef int64_t[::1] keys = found
    cdef Py_ssize_t i
    with nogil:
        if view.n_axes == 2:
            for i in range(points.shape[0]):
                keys[i] = locate(&view, &points[i, 0], 2, False).key
        else:
            for i in range(points.shape[0]):
                keys[i] = locate(&view, &points[i, 0], 3, False).key
        if groups is not None:
            for i in range(points.shape[0]):
                keys[i] = key_in_group(&view, keys[i], groups[i])
    return found
