cimport cython
from libc.stdint cimport int64_t, uint64_t

from gridclust._core.common.base cimport prefetch, scramble
from gridclust._core.common.vector cimport NONE, Vector


cdef struct Bucket:
    uint64_t key
    int64_t value  # NONE: the bucket is empty


@cython.final
cdef class HashTable:
    cdef Vector storage
    cdef Bucket* buckets
    cdef Py_ssize_t size  # the number of keys
    cdef uint64_t mask
    cdef int shift

    cdef int reserve(self, Py_ssize_t size) except -1

    cdef inline Bucket* find(self, uint64_t key) noexcept nogil:
        """The key's bucket, or the empty one where it would go."""
        cdef uint64_t place = scramble(key) >> self.shift
        while self.buckets[place].value != NONE and self.buckets[place].key != key:
            place = (place + 1) & self.mask
        return self.buckets + place

    cdef inline int64_t get(self, uint64_t key) noexcept:
        """The key's value, or NONE."""
        return self.find(key).value

    cdef inline int64_t* setdefault(self, uint64_t key, int64_t value) except NULL:
        """The place of the key's value, which is `value` if the key is new. It is valid until the next new key."""
        if <uint64_t>(2 * self.size) > self.mask:
            self.reserve(2 * self.size)
        cdef Bucket* bucket = self.find(key)
        if bucket.value == NONE:
            bucket.key, bucket.value = key, value
            self.size += 1
        return &bucket.value

    cdef inline int put(self, uint64_t key, int64_t value) except -1:
        self.setdefault(key, value)[0] = value
        return 0

    cdef inline void expect(self, uint64_t key) noexcept nogil:
        """Start to fetch the key's bucket into the cache."""
        prefetch(self.buckets + (scramble(key) >> self.shift))
