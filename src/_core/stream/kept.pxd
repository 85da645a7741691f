cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t

from gridclust._core.common.vector cimport Vector
from gridclust._core.stream.batch cimport Report
from gridclust._core.stream.status cimport Status


cdef enum:
    ROWS_KEPT = 1 << 14  # a skipped report is kept while so many rows come; that takes about a megabyte


cdef struct Kept:
    Report report
    int64_t row
    int64_t call     # the first row of its call
    int64_t n_rows   # that were counted as skipped with it
    double seen      # the clock when it came
    double offset    # as in held.pxd
    int32_t slot     # that its object had
    int32_t support  # the most objects that had agreed with the clock that refused it
    uint8_t kind     # as in held.pxd; 0 in an empty place
    uint8_t is_active, was_suspect, was_live


@cython.final
cdef class KeptReports:
    cdef Vector ring  # has a journal
    cdef Status* status
    cdef int64_t end  # no report has this row, or a later one
    cdef Py_ssize_t n_filled  # places that have been written to; the ring has gaps between them

    cdef int add(self, const Kept* kept) except -1
    cdef Kept* edit(self, Py_ssize_t index) except NULL

    cdef inline Py_ssize_t size(self) noexcept:
        """The places to look at."""
        return self.ring.size if self.status.n_rows - self.end < ROWS_KEPT else 0

    cdef inline const Kept* at(self, Py_ssize_t index) noexcept:
        """The report in a place, or NULL."""
        cdef const Kept* kept = <Kept*>self.ring.data + index
        return kept if kept.kind and self.status.n_rows - kept.row <= ROWS_KEPT else NULL
