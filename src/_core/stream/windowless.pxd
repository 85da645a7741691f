cimport cython

from gridclust._core.common.heap cimport Heap
from gridclust._core.stream.batch cimport Batch
from gridclust._core.stream.held cimport Held, HeldReports
from gridclust._core.stream.objects cimport Objects
from gridclust._core.stream.status cimport Status
from gridclust._core.stream.tolerance cimport Tolerance


@cython.final
cdef class WindowlessClock:
    cdef HeldReports held
    cdef Objects objects
    cdef Status* status
    cdef Tolerance tolerance
    cdef Heap admitted  # held reports, by row
    # Of this call:
    cdef double old_front
    cdef bint goes_by_rows, has_fallen, has_trusted_rows, ends_series

    cdef int update(self, Batch batch, double now, bint is_given) except -1
    cdef double front(self) noexcept
    cdef double find_limit(self, Batch batch) except? -1
    cdef double walk(self, double start, times) except? -1
    cdef bint take_row(self, Batch batch, Py_ssize_t row, double limit) except -1
    cdef bint is_stale(self, Py_ssize_t slot, double time, bint is_far) except -1
    cdef void trust(self, Py_ssize_t slot, double time, bint moves_clock) noexcept
    cdef Held* open_vote(self, Batch batch, Py_ssize_t row, int kind) except NULL
    cdef int vote_ahead(self, Batch batch, Py_ssize_t row) except -1
    cdef int vote_stale(self, Batch batch, Py_ssize_t row) except -1
    cdef int follow_series(self, Batch batch, Py_ssize_t row) except -1
    cdef bint is_suspect(self, const Held* entry) noexcept
    cdef double rise_by_half(self, Batch batch, double limit) except? -1
    cdef int rise_if_unopposed(self) except -1
    cdef double rise(self, votes, Py_ssize_t n_voters, row_times) except? -1
    cdef int note_jump(self, double time, Py_ssize_t support) except -1
    cdef int admit(self, bint moves_clock) except -1
    cdef int fall(self, bint with_series) except -1
    cdef int displace(self, Py_ssize_t index) except -1
