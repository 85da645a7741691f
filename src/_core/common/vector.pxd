cimport cython
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy


cdef enum:
    NONE = -1  # in place of an index


@cython.final
cdef class Vector:
    cdef char* data
    cdef Py_ssize_t size, capacity, item_size
    cdef Py_ssize_t n_committed  # the size at the last commit
    cdef Vector journal          # (index, old item) for each edit since then

    cdef int reserve(self, Py_ssize_t size) except -1
    cdef int fill(self, Py_ssize_t size, int byte) except -1
    cdef void clear(self) noexcept
    cdef int expect_edits(self, Py_ssize_t count) except -1
    cdef void commit(self) noexcept
    cdef void roll_back(self) noexcept

    cdef inline void* extend(self, Py_ssize_t count) except NULL:
        """Add items, not initialised, and return the first. Pointers into the vector become invalid."""
        if self.size + count >= self.capacity:
            self.reserve(self.size + count)
        self.size += count
        return self.data + (self.size - count) * self.item_size

    cdef inline void* edit(self, Py_ssize_t index, size_t item_size) except NULL:
        """An item to write to, in a way that `roll_back` can undo. Given as a constant, the size makes copying fast."""
        cdef char* item = self.data + index * item_size
        cdef char* entry
        if index < self.n_committed:
            if self.journal is None:
                self.expect_edits(1)
            entry = <char*>self.journal.extend(1)
            (<int64_t*>entry)[0] = index
            memcpy(entry + sizeof(int64_t), item, item_size)
        return item

    # For a vector of int32:

    cdef inline int push(self, Py_ssize_t value) except -1:
        (<int32_t*>self.extend(1))[0] = <int32_t>value
        return 0

    cdef inline int32_t* ints(self) noexcept:
        return <int32_t*>self.data
