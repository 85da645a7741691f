# Searching sorted keys that are followed by at least four sentinels.

from libc.stdint cimport int64_t


cdef inline Py_ssize_t gallop(const int64_t* keys, Py_ssize_t size, Py_ssize_t at, int64_t key) noexcept nogil:
    """The first cell from `at` whose key is at least `key`."""
    cdef Py_ssize_t step = 4, half
    while at + step < size and keys[at + step] < key:
        at += step
        step *= 2
    step = min(step, size - at)
    while step > 4:
        half = step // 2
        at += half if keys[at + half] < key else 0
        step -= half
    return at + keys_below(keys + at, key)


cdef inline Py_ssize_t keys_below(const int64_t* keys, int64_t key) noexcept nogil:
    return (keys[0] < key) + (keys[1] < key) + (keys[2] < key) + (keys[3] < key)
