"""Unit vectors from latitudes and longitudes.

The sine and cosine are our own: the C library's would cost more than the clustering, and differ between the
machines of a cluster. They are within two units in the last place.
"""

from libc.math cimport M_PI, atan2, cos, fabs, fmod, sin


cdef inline double nearest_whole(double value) noexcept nogil:
    return (value + 6755399441055744.0) - 6755399441055744.0  # 1.5 * 2**52 leaves no room for a fraction


cdef inline void sine_and_cosine(double angle, bint degrees, double* sine, double* cosine) noexcept nogil:
    cdef double quarters, x, square, s, c
    if degrees:
        quarters = nearest_whole(angle * (1 / 90.0))
        x = (angle - 90 * quarters) * (M_PI / 180)
    else:  # pi / 2 in two parts, the first short enough for an exact product
        quarters = nearest_whole(angle * (2 / M_PI))
        x = (angle - quarters * 1.570796325802803) - quarters * 9.920935796805404e-10
    square = x * x
    s = 1 / 6227020800.0 + square * (-1 / 1307674368000.0 + square * (1 / 355687428096000.0))
    s = 1 / 120.0 + square * (-1 / 5040.0 + square * (1 / 362880.0 + square * (-1 / 39916800.0 + square * s)))
    s = x + x * square * (-1 / 6.0 + square * s)
    c = 1 / 479001600.0 + square * (-1 / 87178291200.0 + square * (1 / 20922789888000.0))
    c = 1 / 24.0 + square * (-1 / 720.0 + square * (1 / 40320.0 + square * (-1 / 3628800.0 + square * c)))
    c = 1 + square * (-0.5 + square * c)
    quarters -= 4 * nearest_whole(quarters * 0.25)  # now -2 to 2
    cdef double along = 1 - fabs(quarters), across = quarters * (2 - fabs(quarters))  # their cosine and sine
    sine[0] = s * along + c * across
    cosine[0] = c * along - s * across


cdef inline void convert(const double* angles, Py_ssize_t n, bint degrees, double* out) noexcept nogil:
    cdef double sines[2 * BLOCK]
    cdef double cosines[2 * BLOCK]
    cdef Py_ssize_t i
    for i in range(2 * n):
        sine_and_cosine(angles[i], degrees, sines + i, cosines + i)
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
