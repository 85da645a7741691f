"""The reports of the last rows that were skipped. held.pyx adds them, and recall.pyx takes out those that were right.

Invariant: a report's place in the ring is its row number modulo ROWS_KEPT, so it only ever overwrites one too old.
"""

cimport cython
from libc.string cimport memset

from gridclust._core.common.vector cimport Vector


@cython.final
cdef class KeptReports:
    def __cinit__(self):
        self.ring = Vector(sizeof(Kept))

    cdef int add(self, const Kept* kept) except -1:
        cdef Py_ssize_t index = kept.row % ROWS_KEPT, n_missing = index + 1 - self.ring.size
        if self.status.n_rows - kept.row > ROWS_KEPT:
            return 0
        if n_missing > 0:
            memset(self.ring.extend(n_missing), 0, n_missing * sizeof(Kept))
        self.n_filled += (<Kept*>self.ring.data)[index].row == 0
        self.edit(index)[0] = kept[0]
        self.end = max(self.end, kept.row + 1)
        return 0

    cdef Kept* edit(self, Py_ssize_t index) except NULL:
        return <Kept*>self.ring.edit(index, sizeof(Kept))
