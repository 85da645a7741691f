cimport cython


@cython.final
cdef class Outbox:
    cdef list events  # the next one is last

    cpdef add(self, list events)
