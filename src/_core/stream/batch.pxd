cimport cython
from libc.stdint cimport int64_t, uint8_t

from gridclust._core.common.vector cimport Vector


cdef struct Report:
    double time
    double coordinates[3]  # as given; in two columns the third is 0


@cython.final
cdef class Batch:
    cdef Py_ssize_t size
    cdef Vector reports, active  # Report and uint8; `active` is empty if all are
    cdef Vector numbers          # the ids as int64, unless they are
    cdef list texts
    cdef Vector slots            # of their objects, once those have been looked up
    cdef double earliest, latest

    cdef bint read_positions(self, positions, Py_ssize_t n_columns, double pole, Py_ssize_t most_rows) except -1
    cdef bint read_ids(self, ids, bint are_texts, int64_t lowest) except -1
    cdef bint read_times(self, time) except -1
    cdef int number_from(self, int64_t first) except -1
    cdef object times(self)

    cdef inline Report* report(self, Py_ssize_t row) noexcept:
        return <Report*>self.reports.data + row

    cdef inline bint is_active(self, Py_ssize_t row) noexcept:
        return self.active.size == 0 or (<uint8_t*>self.active.data)[row]
