"""The one hash table: from 64-bit keys to values of 0 or more, by open addressing.

Invariant: at most half of the buckets are in use, so every search ends at an empty one. Keys are never removed; their
owners build a new table instead. For a wider key, store the index of its record under a hash of it. If that index
belongs to another record, try the hash plus one.
"""

cimport cython
from libc.stdint cimport uint64_t

from gridclust._core.common.base cimport bit_length
from gridclust._core.common.vector cimport NONE, Vector


@cython.final
cdef class HashTable:
    def __cinit__(self, Py_ssize_t expected_size=0):
        self.reserve(max(expected_size, 8))

    cdef int reserve(self, Py_ssize_t size) except -1:
        """Make room for `size` keys in all."""
        cdef int bits = bit_length(2 * size - 1)
        cdef Py_ssize_t i
        if self.storage is not None and 2 * size <= self.storage.size:
            return 0
        cdef Vector old = self.storage, new = Vector(sizeof(Bucket))
        new.fill(<Py_ssize_t>1 << bits, 0xFF)
        cdef const Bucket* old_buckets = self.buckets
        self.storage, self.buckets = new, <Bucket*>new.data
        self.mask, self.shift = (<uint64_t>1 << bits) - 1, 64 - bits
        if old is not None:
            for i in range(old.size):
                if old_buckets[i].value != NONE:
                    self.find(old_buckets[i].key)[0] = old_buckets[i]
        return 0
