"""A stable sort of points by cell: dealt once into buckets, then each bucket by radix, in cache."""

import numpy as np

from libc.stdint cimport int64_t, uint16_t, uint32_t
from libc.string cimport memcpy, memset

from gridclust._core.common.base cimport bit_length
from gridclust._core.geometry.metric cimport fit_box
from gridclust._core.grid.batch cimport copy_point
from gridclust._core.grid.cells cimport CROWDED
from gridclust._core.grid.frame cimport Frame, hash_rows, view_frame


cdef enum:
    MAX_DIGIT = 13  # bits
    MAX_BUCKETS = 1024


def choose_buckets(
    const double[:, ::1] points, frame, int64_t low, int shift, const uint16_t[::1] table, uint16_t[::1] buckets,
    uint32_t[::1] counts, Py_ssize_t start, Py_ssize_t stop,
):
    """Look up each point's bucket by the high bits of its key, and count the points of each."""
    cdef Frame view = view_frame(frame)
    cdef int64_t keys[512]
    cdef uint32_t tallies[4][MAX_BUCKETS]  # four, since a track adds to one bucket many times running
    cdef Py_ssize_t block, i, n, last = table.shape[0] - 1
    cdef uint16_t bucket
    with nogil:
        memset(tallies, 0, sizeof(tallies))
        for block in range(start, stop, 512):
            n = min(512, stop - block)
            hash_rows(&points[block, 0], n, &view, keys)
            for i in range(n):
                buckets[block + i] = bucket = table[min(max(keys[i] - low, 0) >> shift, last)]
                tallies[i & 3][bucket] += 1
        for i in range(counts.shape[0]):
            counts[i] = tallies[0][i] + tallies[1][i] + tallies[2][i] + tallies[3][i]


def plan_buckets(uint32_t[:, ::1] counts, uint32_t[::1] bucket_starts):
    """Turn each chunk's counts into the places where it writes."""
    cdef Py_ssize_t chunk, bucket
    cdef uint32_t total = 0
    for bucket in range(counts.shape[1]):
        bucket_starts[bucket] = total
        for chunk in range(counts.shape[0]):
            counts[chunk, bucket], total = total, total + counts[chunk, bucket]
    bucket_starts[counts.shape[1]] = total


cdef inline void deal(
    const double* points, const uint16_t* buckets, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t dim,
    uint32_t* places, double* dealt, uint32_t* rows,
) noexcept nogil:
    cdef Py_ssize_t i, place
    for i in range(start, stop):
        place = places[buckets[i]]
        places[buckets[i]] = <uint32_t>place + 1
        copy_point(dealt + place * dim, points + i * dim, dim)
        rows[place] = <uint32_t>i


def fill_buckets(
    const double[:, ::1] points, const uint16_t[::1] buckets, double[:, ::1] dealt, uint32_t[::1] rows,
    const uint32_t[::1] first_places, Py_ssize_t start, Py_ssize_t stop,
):
    cdef uint32_t places[MAX_BUCKETS]
    with nogil:
        memcpy(places, &first_places[0], first_places.shape[0] * sizeof(uint32_t))
        if points.shape[1] == 2:
            deal(&points[0, 0], &buckets[0], start, stop, 2, places, &dealt[0, 0], &rows[0])
        else:
            deal(&points[0, 0], &buckets[0], start, stop, 3, places, &dealt[0, 0], &rows[0])


cdef struct Scratch:
    int64_t* keys
    uint32_t* order
    uint32_t* other
    double* points


cdef inline const uint32_t* sort_by_key(Scratch scratch, Py_ssize_t n) noexcept nogil:
    """The order that sorts the keys, or NULL if they are all equal."""
    cdef uint32_t places[1 << MAX_DIGIT]
    cdef const int64_t* keys = scratch.keys
    cdef Py_ssize_t i, turn, digit
    cdef int64_t low = keys[0], high = keys[0]
    cdef uint32_t total, source
    for i in range(n):
        low, high = min(low, keys[i]), max(high, keys[i])
    if low == high:
        return NULL
    cdef int bits = bit_length(high - low), shift = 0
    cdef int n_turns = 1 + (bits - 1) // min(bit_length(n) + 2, <int>MAX_DIGIT)
    cdef int width = 1 + (bits - 1) // n_turns
    cdef int64_t mask = (1 << width) - 1
    for turn in range(n_turns):
        memset(places, 0, (mask + 1) * sizeof(uint32_t))
        for i in range(n):
            places[((keys[i] - low) >> shift) & mask] += 1
        total = 0
        for i in range(min(mask, (high - low) >> shift) + 1):
            places[i], total = total, total + places[i]
        for i in range(n):
            source = scratch.order[i] if turn else <uint32_t>i
            digit = ((keys[source] - low) >> shift) & mask
            total = places[digit]
            places[digit] = total + 1
            scratch.other[total] = source
        scratch.order, scratch.other = scratch.other, scratch.order
        shift += width
    return scratch.order


cdef inline Py_ssize_t sort_bucket(
    double* points, uint32_t* rows, Py_ssize_t start, Py_ssize_t n, Py_ssize_t dim, Scratch scratch,
    int64_t* cell_keys, uint32_t* cell_starts, double* boxes,
) noexcept nogil:
    """Sort the n points from `start`, whose keys are in the scratch. List their cells, and count them."""
    cdef const uint32_t* order = sort_by_key(scratch, n)
    cdef uint32_t* old_rows = scratch.other if order == scratch.order else scratch.order
    cdef Py_ssize_t i, source, n_cells = 0
    cdef int64_t key, previous = -1
    if order:
        memcpy(scratch.points, points + start * dim, n * dim * sizeof(double))
        memcpy(old_rows, rows + start, n * sizeof(uint32_t))
        for i in range(n):
            source = order[i]
            copy_point(points + (start + i) * dim, scratch.points + source * dim, dim)
            rows[start + i], key = old_rows[source], scratch.keys[source]
            cell_keys[n_cells], cell_starts[n_cells] = key, <uint32_t>(start + i)
            n_cells += key != previous
            previous = key
    else:
        cell_keys[0], cell_starts[0], n_cells = scratch.keys[0], <uint32_t>start, 1
    cell_starts[n_cells] = <uint32_t>(start + n)
    for i in range(n_cells if boxes else 0):
        start, n = cell_starts[i], cell_starts[i + 1] - cell_starts[i]
        if n >= CROWDED:
            fit_box(points + start * dim, n, dim, boxes + (start // CROWDED) * 2 * dim)
    return n_cells


def sort_buckets(
    double[:, ::1] points, uint32_t[::1] rows, frame, double[:, ::1] boxes, const uint32_t[::1] bucket_starts,
    Py_ssize_t first, Py_ssize_t last,
):
    """Sort buckets first to last - 1 in place, box their crowded cells, and return the cells' keys and starts."""
    cdef Frame view = view_frame(frame)
    cdef Py_ssize_t bucket, start, n, largest = 1, n_cells = 0, dim = points.shape[1]
    for bucket in range(first, last):
        largest = max(largest, <Py_ssize_t>(bucket_starts[bucket + 1] - bucket_starts[bucket]))
    n = bucket_starts[last] - bucket_starts[first] + 1
    found = np.empty(n, np.int64), np.empty(n, np.uint32)
    cdef int64_t[::1] cell_keys = found[0]
    cdef uint32_t[::1] cell_starts = found[1]
    cdef double[::1] space = np.empty((2 + dim) * largest)
    cdef Scratch scratch = Scratch(<int64_t*>&space[0], <uint32_t*>&space[largest], NULL, &space[2 * largest])
    cdef double* all_boxes = NULL if boxes is None else &boxes[0, 0]
    scratch.other = scratch.order + largest
    with nogil:
        for bucket in range(first, last):
            start, n = bucket_starts[bucket], bucket_starts[bucket + 1] - bucket_starts[bucket]
            if n == 0:
                continue
            hash_rows(&points[start, 0], n, &view, scratch.keys)
            if dim == 2:
                n_cells += sort_bucket(
                    &points[0, 0], &rows[0], start, n, 2, scratch, &cell_keys[n_cells], &cell_starts[n_cells], all_boxes
                )
            else:
                n_cells += sort_bucket(
                    &points[0, 0], &rows[0], start, n, 3, scratch, &cell_keys[n_cells], &cell_starts[n_cells], all_boxes
                )
    return found[0][:n_cells].copy(), found[1][:n_cells].copy()
