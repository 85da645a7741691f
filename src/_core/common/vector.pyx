"""A growable array of C structs, whose changes can be undone.

Invariant: if the committed items are written only through `edit`, then `roll_back` restores the vector as it was at the
last `commit`. Neither of those two allocates, so neither can fail. A vector that is never committed keeps no journal.
"""

cimport cython
from cpython.mem cimport PyMem_RawFree
from libc.stdint cimport INT32_MAX, int32_t, int64_t
from libc.string cimport memcpy, memset

from gridclust._core.common.base cimport resized, use_large_pages


cdef enum:
    ALWAYS_KEPT = 1 << 18  # bytes of spare room that are not worth giving back


@cython.final
cdef class Vector:
    def __cinit__(self, Py_ssize_t item_size=sizeof(int32_t)):
        self.item_size = item_size

    def __dealloc__(self):
        PyMem_RawFree(self.data)

    cdef int reserve(self, Py_ssize_t size) except -1:
        """Make room for `size` items in all."""
        if size < self.capacity:
            return 0
        if size > INT32_MAX:
            raise MemoryError("a table has reached its limit of 2**31 records")
        cdef Py_ssize_t capacity = max(size + size // 8, 2 * self.capacity) + 16
        cdef char* larger = <char*>resized(NULL, capacity * self.item_size)  # realloc would keep the small pages
        use_large_pages(larger, capacity * self.item_size)
        if self.size:
            memcpy(larger, self.data, self.size * self.item_size)
        PyMem_RawFree(self.data)
        self.data, self.capacity = larger, capacity
        return 0

    cdef int fill(self, Py_ssize_t size, int byte) except -1:
        """Replace the items by `size` new ones, made of this byte."""
        self.size = 0
        memset(self.extend(size), byte, size * self.item_size)
        return 0

    cdef void clear(self) noexcept:
        """Remove all items. Room that an earlier, much larger use has left is given back."""
        if self.capacity * self.item_size > ALWAYS_KEPT and self.capacity > 16 * self.size:
            PyMem_RawFree(self.data)
            self.data, self.capacity = NULL, 0
        self.size = 0

    cdef int expect_edits(self, Py_ssize_t count) except -1:
        """Make room in the journal. Items must be a whole number of 8 bytes long."""
        if self.journal is None:
            self.journal = Vector(sizeof(int64_t) + self.item_size)
        return self.journal.reserve(self.journal.size + min(count, self.n_committed))

    cdef void commit(self) noexcept:
        self.n_committed = self.size
        if self.journal is not None:
            self.journal.clear()

    cdef void roll_back(self) noexcept:
        cdef const char* entry
        cdef int64_t index
        while self.journal is not None and self.journal.size:
            self.journal.size -= 1
            entry = self.journal.data + self.journal.size * self.journal.item_size
            memcpy(&index, entry, sizeof(int64_t))
            memcpy(self.data + index * self.item_size, entry + sizeof(int64_t), self.item_size)
        self.size = self.n_committed
