cimport cython
from libc.stdint cimport int64_t


cdef struct Summary:  # of a cluster
    int64_t id, size, peak_size
    double since
    double mean[3]  # of its positions, which on the sphere are unit vectors
    bint is_announced


@cython.final
cdef class Wording:
    cdef object show_time  # None if times are shown as they are
    cdef double per_radian  # on the sphere; else 0
    cdef Py_ssize_t n_columns
    cdef double last_time
    cdef object last_shown

    cdef object time(self, double time)
    cdef tuple center(self, const double* mean)
    cdef object event(self, str kind, time, const Summary* about, tuple others, tuple members, str reason, until)
