"""A stable radix sort of rows by key: once into buckets, then each bucket on its own, in cache."""

from base cimport bit_length, prefetch, resized
from batch cimport copy_point
from cells cimport CROWDED
from cpython.mem cimport PyMem_RawFree
from libc.stdint cimport int64_t, uint32_t
from libc.string cimport memcpy, memset
from metric cimport fit_box


cdef enum:
    MAX_DIGIT = 13  # bits


cdef inline Py_ssize_t bucket_of(int64_t key, int64_t low, int shift, Py_ssize_t last) noexcept nogil:
    return min(max(key - low, 0) >> shift, last)


def count_buckets(
    const int64_t[::1] keys, int64_t low, int shift, uint32_t[::1] counts, Py_ssize_t start, Py_ssize_t stop
):
    cdef Py_ssize_t i, last = counts.shape[0] - 1
    with nogil:
        for i in range(start, stop):
            counts[bucket_of(keys[i], low, shift, last)] += 1


def plan_buckets(uint32_t[:, ::1] counts, uint32_t[::1] bucket_starts):
    """Turn each chunk's counts into the places where it writes."""
    cdef Py_ssize_t chunk, bucket
    cdef uint32_t total = 0
    for bucket in range(counts.shape[1]):
        bucket_starts[bucket] = total
        for chunk in range(counts.shape[0]):
            counts[chunk, bucket], total = total, total + counts[chunk, bucket]
    bucket_starts[counts.shape[1]] = total


def fill_buckets(
    const int64_t[::1] keys, int64_t low, int shift, int64_t[::1] sorted_keys, uint32_t[::1] rows,
    uint32_t[::1] places, Py_ssize_t start, Py_ssize_t stop,
):
    cdef Py_ssize_t i, bucket, last = places.shape[0] - 1
    cdef uint32_t place
    cdef int64_t key
    with nogil:
        for i in range(start, stop):
            key = keys[i]
            bucket = bucket_of(key, low, shift, last)
            place = places[bucket]
            places[bucket] = place + 1
            sorted_keys[place] = key
            rows[place] = <uint32_t>i


cdef void insertion_sort(int64_t* keys, uint32_t* rows, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i, j
    cdef int64_t key
    cdef uint32_t row
    for i in range(1, n):
        j, key, row = i, keys[i], rows[i]
        while j and keys[j - 1] > key:
            keys[j], rows[j] = keys[j - 1], rows[j - 1]
            j -= 1
        keys[j], rows[j] = key, row


cdef void radix_sort(
    int64_t* keys, uint32_t* rows, Py_ssize_t n, int64_t* other_keys, uint32_t* other_rows
) noexcept nogil:
    cdef uint32_t places[1 << MAX_DIGIT]
    cdef Py_ssize_t i, turn
    cdef int64_t key, low = keys[0], high = keys[0]
    cdef uint32_t total, place
    for i in range(n):
        low, high = min(low, keys[i]), max(high, keys[i])
    if low == high:
        return
    cdef int bits = bit_length(high - low), shift = 0
    cdef int n_turns = 1 + (bits - 1) // min(bit_length(n) + 2, <int>MAX_DIGIT)
    cdef int digit = 1 + (bits - 1) // n_turns
    cdef int64_t mask = (1 << digit) - 1
    for turn in range(n_turns):
        memset(places, 0, (mask + 1) * sizeof(uint32_t))
        for i in range(n):
            places[((keys[i] - low) >> shift) & mask] += 1
        total = 0
        for i in range(min(mask, (high - low) >> shift) + 1):
            places[i], total = total, total + places[i]
        for i in range(n):
            key = keys[i]
            place = places[((key - low) >> shift) & mask]
            places[((key - low) >> shift) & mask] = place + 1
            other_keys[place], other_rows[place] = key, rows[i]
        keys, other_keys, rows, other_rows = other_keys, keys, other_rows, rows
        shift += digit
    if n_turns % 2:
        memcpy(other_keys, keys, n * sizeof(int64_t))
        memcpy(other_rows, rows, n * sizeof(uint32_t))


def sort_buckets(
    int64_t[::1] keys, uint32_t[::1] rows, const uint32_t[::1] bucket_starts, Py_ssize_t first, Py_ssize_t last
):
    """Sort buckets first to last - 1, and return how many different keys they hold."""
    cdef Py_ssize_t bucket, i, start, n, largest = 1, n_cells = 0
    for bucket in range(first, last):
        largest = max(largest, <Py_ssize_t>(bucket_starts[bucket + 1] - bucket_starts[bucket]))
    cdef int64_t* spare = <int64_t*>resized(NULL, largest * (sizeof(int64_t) + sizeof(uint32_t)))
    with nogil:
        for bucket in range(first, last):
            start = bucket_starts[bucket]
            n = bucket_starts[bucket + 1] - start
            if n > 12:
                radix_sort(&keys[start], &rows[start], n, spare, <uint32_t*>(spare + largest))
            elif n:
                insertion_sort(&keys[start], &rows[start], n)
            n_cells += n > 0
            for i in range(start + 1, start + n):
                n_cells += keys[i] != keys[i - 1]
    PyMem_RawFree(spare)
    return n_cells


def list_cells(
    const int64_t[::1] keys, int64_t[::1] cell_keys, uint32_t[::1] cell_starts,
    Py_ssize_t cell, Py_ssize_t start, Py_ssize_t stop,
):
    """Write the key and first place of each cell among the sorted keys start to stop, from `cell` on."""
    cdef Py_ssize_t i
    cdef int64_t key, previous = -1
    with nogil:
        while stop - 1 > start and keys[stop - 2] == keys[stop - 1]:
            stop -= 1  # ending on a new cell keeps the writes below inside this chunk's cells
        for i in range(start, stop):
            key = keys[i]
            cell_keys[cell], cell_starts[cell] = key, <uint32_t>i
            cell += key != previous
            previous = key


cdef inline void gather(
    const double* points, const uint32_t* rows, Py_ssize_t n, Py_ssize_t dim, double* out
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        prefetch(points + rows[min(i + 32, n - 1)] * dim)
        copy_point(out + i * dim, points + rows[i] * dim, dim)


def gather_points(
    const double[:, ::1] points, const uint32_t[::1] rows, double[:, ::1] out, Py_ssize_t start, Py_ssize_t stop
):
    with nogil:
        if points.shape[1] == 2:
            gather(&points[0, 0], &rows[start], stop - start, 2, &out[start, 0])
        elif points.shape[1] == 3:
            gather(&points[0, 0], &rows[start], stop - start, 3, &out[start, 0])
        else:
            gather(&points[0, 0], &rows[start], stop - start, points.shape[1], &out[start, 0])


def box_crowded_cells(
    const double[:, ::1] points, const uint32_t[::1] cell_starts, double[:, ::1] boxes,
    Py_ssize_t first, Py_ssize_t last, Py_ssize_t stop,
):
    """Store the boxes of the crowded cells among first to last - 1, whose points end at `stop`."""
    cdef Py_ssize_t cell, start, n
    with nogil:
        for cell in range(first, last):
            start = cell_starts[cell]
            n = (cell_starts[cell + 1] if cell + 1 < last else stop) - start
            if n < CROWDED:
                continue
            if points.shape[1] == 2:
                fit_box(&points[start, 0], n, 2, &boxes[start // CROWDED, 0])
            else:
                fit_box(&points[start, 0], n, 3, &boxes[start // CROWDED, 0])
