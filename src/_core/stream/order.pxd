cimport cython
from libc.stdint cimport int64_t, uint8_t

from gridclust._core.stream.batch cimport Batch
from gridclust._core.stream.held cimport HeldReports


@cython.final
cdef class GapClock:
    cdef HeldReports held
    cdef double end  # of the gap
    cdef const int64_t[::1] indices  # of the trusted reports that the jump would play, by call and date
    cdef const int64_t[::1] calls    # theirs
    cdef double[::1] clocks          # when each came

    cdef int sort_reports(self) except -1
    cdef int fit(self) except -1
    cdef double after_call(self, int64_t call) except? -1
    cdef int skip_late_reports(self, Batch batch) except -1
    cdef uint8_t[::1] find_objects_at_end(self, Batch batch)
