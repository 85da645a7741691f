from gridclust._core.template.cells cimport Place


cdef enum:
    BLOCK = 256  # points placed at a time: their places stay in the first cache


cdef class Placer:
    cdef void place(self, const double* points, Py_ssize_t n, Place* places) noexcept nogil


cdef inline Py_ssize_t count_blocks(Py_ssize_t n_points) noexcept nogil:
    return (n_points + BLOCK - 1) // BLOCK
