from libc.stdint cimport uint32_t


cdef struct RoughLeaves:  # see gridclust._routes.nearest.Space
    const float* leaves
    const double* centres
    Py_ssize_t dim
    float* scratch  # two rows


cdef void measure_roughly(
    const RoughLeaves* rough, Py_ssize_t leaf, const double* points, uint32_t queries, double* totals
) noexcept nogil
