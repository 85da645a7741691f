from gridclust._core.stream.held cimport HeldReports


cdef int skip_out_of_turn(HeldReports held, double time) except -1
