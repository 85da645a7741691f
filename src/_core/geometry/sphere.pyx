"""Unit vectors from latitudes and longitudes.

The sine and cosine are our own: the C library's would cost more than the clustering, and differ between the
machines of a cluster. They are within two units in the last place.
"""

from libc.math cimport M_PI, atan2, cos, fabs, fmod, sin


cdef enum:
    WIDTH = 8

# Taylor's series after their first terms.
cdef double[8] SINE_TERMS = [
    -1 / 6.0, 1 / 120.0, -1 / 5040.0, 1 / 362880.0, -1 / 39916800.0, 1 / 6227020800.0, -1 / 1307674368000.0,
    1 / 355687428096000.0,
]
cdef double[8] COSINE_TERMS = [
    -0.5, 1 / 24.0, -1 / 720.0, 1 / 40320.0, -1 / 3628800.0, 1 / 479001600.0, -1 / 87178291200.0, 1 / 20922789888000.0,
]


cdef inline double nearest_whole(double value) noexcept nogil:
    return (value + 6755399441055744.0) - 6755399441055744.0  # 1.5 * 2**52 leaves no room for a fraction


cdef inline void find_sines(const double* angles, bint degrees, double* sines, double* cosines) noexcept nogil:
    """Of WIDTH angles. Each step is taken for all of them, so that the long chains of multiplications overlap."""
    cdef double quarters[WIDTH]
    cdef double x[WIDTH]
    cdef double square[WIDTH]
    cdef double s[WIDTH]
    cdef double c[WIDTH]
    cdef double along, across
    cdef int k, term
    for k in range(WIDTH):
        if degrees:
            quarters[k] = nearest_whole(angles[k] * (1 / 90.0))
            x[k] = (angles[k] - 90 * quarters[k]) * (M_PI / 180)
        else:  # pi / 2 in two parts, the first short enough for an exact product
            quarters[k] = nearest_whole(angles[k] * (2 / M_PI))
            x[k] = (angles[k] - quarters[k] * 1.570796325802803) - quarters[k] * 9.920935796805404e-10
        square[k], s[k], c[k] = x[k] * x[k], SINE_TERMS[7], COSINE_TERMS[7]
    for term in range(6, -1, -1):
        for k in range(WIDTH):
            s[k] = SINE_TERMS[term] + square[k] * s[k]
            c[k] = COSINE_TERMS[term] + square[k] * c[k]
    for k in range(WIDTH):
        s[k], c[k] = x[k] + x[k] * square[k] * s[k], 1 + square[k] * c[k]
        quarters[k] -= 4 * nearest_whole(quarters[k] * 0.25)  # now -2 to 2
        along, across = 1 - fabs(quarters[k]), quarters[k] * (2 - fabs(quarters[k]))  # their cosine and sine
        sines[k], cosines[k] = s[k] * along + c[k] * across, c[k] * along - s[k] * across


cdef inline void convert(const double* angles, Py_ssize_t n, bint degrees, double* out) noexcept nogil:
    cdef double sines[2 * BLOCK + WIDTH]
    cdef double cosines[2 * BLOCK + WIDTH]
    cdef double last[WIDTH]
    cdef Py_ssize_t i, n_steps = 2 * n // WIDTH
    for i in range(n_steps):
        if degrees:  # a constant, so that each loop is compiled for its case
            find_sines(angles + i * WIDTH, True, sines + i * WIDTH, cosines + i * WIDTH)
        else:
            find_sines(angles + i * WIDTH, False, sines + i * WIDTH, cosines + i * WIDTH)
    if n_steps * WIDTH < 2 * n:
        for i in range(WIDTH):
            last[i] = angles[min(n_steps * WIDTH + i, 2 * n - 1)]
        find_sines(last, degrees, sines + n_steps * WIDTH, cosines + n_steps * WIDTH)
    for i in range(n):
        out[3 * i] = cosines[2 * i] * cosines[2 * i + 1]
        out[3 * i + 1] = cosines[2 * i] * sines[2 * i + 1]
        out[3 * i + 2] = sines[2 * i]


cdef bint embed(const double* angles, Py_ssize_t n, bint degrees, double pole, double* out) noexcept nogil:
    """Convert up to BLOCK pairs. Returns False if one is not finite, or has a latitude beyond `pole`."""
    cdef Py_ssize_t i
    cdef double usual_longitude = 720 if degrees else 16
    cdef double wrapped[2]
    cdef bint valid = True
    if degrees:
        convert(angles, n, True, out)
    else:
        convert(angles, n, False, out)
    for i in range(n):
        if (fabs(angles[2 * i]) <= pole) & (fabs(angles[2 * i + 1]) <= usual_longitude):
            continue
        wrapped[0], wrapped[1] = angles[2 * i], angles[2 * i + 1]
        wrapped[1] = fmod(wrapped[1], 360) if degrees else atan2(sin(wrapped[1]), cos(wrapped[1]))
        valid &= fabs(wrapped[0]) <= pole and wrapped[1] == wrapped[1]
        convert(wrapped, 1, degrees, out + 3 * i)
    return valid


def to_unit_vectors(
    const double[:, ::1] coordinates, bint degrees, double pole, double[:, ::1] out, Py_ssize_t start, Py_ssize_t stop
):
    """Convert rows of (latitude, longitude). Returns False if one is not finite, or has a latitude beyond `pole`."""
    cdef bint valid = True
    with nogil:
        while start < stop:
            valid &= embed(&coordinates[start, 0], min(<Py_ssize_t>BLOCK, stop - start), degrees, pole, &out[start, 0])
            start += BLOCK
    return valid
