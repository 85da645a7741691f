"""Rows less a centre, times a matrix. Equal rows give equal points, which BLAS does not promise."""


def scale_columns(
    const double[:, ::1] table,
    const double[::1] centre,
    const double[::1] factors,
    double[:, ::1] points,  # OUT: its first columns
    Py_ssize_t start,
    Py_ssize_t stop,
):
    """For a diagonal matrix."""
    cdef Py_ssize_t i, k
    with nogil:
        for i in range(start, stop):
            for k in range(table.shape[1]):
                points[i, k] = (table[i, k] - centre[k]) * factors[k]


def mix_columns(
    const double[:, ::1] table,
    const double[::1] centre,
    const double[:, ::1] matrix,
    double[:, ::1] points,  # OUT: its first columns
    Py_ssize_t start,
    Py_ssize_t stop,
):
    """For a lower triangular matrix: column j of the table adds to columns 0 to j of the points."""
    cdef Py_ssize_t i, j, k
    cdef double value
    cdef double* point
    cdef const double* factors
    with nogil:
        for i in range(start, stop):
            point = &points[i, 0]
            for j in range(table.shape[1]):
                value, factors = table[i, j] - centre[j], &matrix[j, 0]
                for k in range(j):
                    point[k] += value * factors[k]
                point[j] = value * factors[j]
