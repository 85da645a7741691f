"""All distances between two sets of rows that are packed into bits."""

from libc.stdint cimport uint64_t

from gridclust._core.common.base cimport count_bits


def measure_bits(
    const uint64_t[:, ::1] rows, const uint64_t[:, ::1] others, Py_ssize_t n_columns, tuple above, tuple below,
    double[:, ::1] distances,  # OUT
):
    """A distance is a ratio of two weighted sums, and 0 if the upper one is.

    `above` and `below` are the weights for the columns in which two rows differ, both are set, and neither is.
    """
    cdef Py_ssize_t up[3]
    cdef Py_ssize_t down[3]
    cdef Py_ssize_t i, j, word, differ, both, neither, upper
    up[0], up[1], up[2] = above
    down[0], down[1], down[2] = below
    with nogil:
        for i in range(rows.shape[0]):
            for j in range(others.shape[0]):
                differ = both = 0
                for word in range(rows.shape[1]):
                    differ += count_bits(rows[i, word] ^ others[j, word])
                    both += count_bits(rows[i, word] & others[j, word])
                neither = n_columns - differ - both
                upper = up[0] * differ + up[1] * both + up[2] * neither
                distances[i, j] = upper / <double>max(1, down[0] * differ + down[1] * both + down[2] * neither)
