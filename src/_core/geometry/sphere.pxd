cdef enum:
    BLOCK = 256


cdef bint embed(const double* angles, Py_ssize_t n, bint degrees, double pole, double* out) noexcept nogil
