"""A 64-bit hash of each row of a table, to recognise it later.

A row's digest is the sum of one hash for each entry that counts, taken of the column and the value as a float64. So it
does not depend on the dtype, on whether the row is sparse, or on the order of its entries. If the values are distances,
those up to `eps` count. If `eps` is 0 they are features, and all but zeros count.
"""

from libc.math cimport NAN, isnan
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

from gridclust._core.common.base cimport scramble


cdef inline bint counts(double value, double eps) noexcept nogil:
    return value <= eps if eps > 0 else value != 0


cdef inline uint64_t hash_entry(double value, uint64_t column) noexcept nogil:
    cdef uint64_t bits
    value = NAN if isnan(value) else value + 0.0  # one pattern of bits for all NaNs, and one for 0 and -0
    memcpy(&bits, &value, 8)
    bits = scramble((bits ^ (bits >> 32)) + (column + 1) * 0xC2B2AE3D27D4EB4FULL)
    return bits ^ (bits >> 32)


def digest_dense(const double[:, ::1] rows, double eps, uint64_t[::1] digests):
    """Write the digest of each row."""
    cdef Py_ssize_t row, column
    cdef uint64_t total
    with nogil:
        for row in range(rows.shape[0]):
            total = 0
            for column in range(rows.shape[1]):
                if counts(rows[row, column], eps):
                    total += hash_entry(rows[row, column], column)
            digests[row] = total


def digest_sparse(
    const double[::1] values, const int64_t[::1] columns, const int64_t[::1] starts, double eps, uint64_t[::1] digests
):
    """Write the digest of each row of a CSR matrix."""
    cdef Py_ssize_t row, i
    cdef uint64_t total
    with nogil:
        for row in range(digests.shape[0]):
            total = 0
            for i in range(starts[row], starts[row + 1]):
                if counts(values[i], eps):
                    total += hash_entry(values[i], columns[i])
            digests[row] = total
