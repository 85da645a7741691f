"""Counting the different ids among each row's neighbours, from pairs that come in any order."""

cimport cython
from libc.stdint cimport int64_t, uint32_t, uint64_t

from gridclust._core.common.base cimport prefetch
from gridclust._core.common.hashtable cimport HashTable


@cython.final
cdef class IdCounter:
    """A row starts with its own id. Invariant: the table holds (row, id) for each other id that it has counted.

    It stops counting at `need`, which bounds the table.
    """

    cdef HashTable met
    cdef const uint32_t[::1] ids
    cdef int64_t[::1] counts
    cdef int64_t need

    def __cinit__(
        self, const uint32_t[::1] ids, int64_t need,
        int64_t[::1] counts,  # OUT
    ):
        self.met, self.ids, self.need, self.counts = HashTable(), ids, need, counts
        counts[:] = 1

    cdef inline int meet(self, uint32_t row, uint32_t other) except -1:
        cdef Py_ssize_t n_before = self.met.size
        if self.counts[row] < self.need and self.ids[other] != self.ids[row]:
            self.met.setdefault(<uint64_t>row << 32 | self.ids[other], 0)
            self.counts[row] += self.met.size - n_before
        return 0

    def add_pairs(self, const uint32_t[:, ::1] pairs):
        """Each end meets the id of the other."""
        cdef Py_ssize_t k
        for k in range(pairs.shape[0]):
            self.meet(pairs[k, 0], pairs[k, 1])
            self.meet(pairs[k, 1], pairs[k, 0])


def gather_numbers(
    const uint32_t[::1] numbers, const uint32_t[::1] rows,
    uint32_t[::1] gathered,  # OUT
    Py_ssize_t start, Py_ssize_t stop,
):
    """From the order of the input to that of `rows`."""
    cdef Py_ssize_t i
    with nogil:
        for i in range(start, stop):
            prefetch(&numbers[rows[min(i + 24, stop - 1)]])
            gathered[i] = numbers[rows[i]]
