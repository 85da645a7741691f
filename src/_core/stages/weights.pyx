"""Sample weights as whole numbers, some binary digits at a time."""

from libc.math cimport ldexp
from libc.stdint cimport int64_t, uint32_t

from gridclust._core.common.base cimport prefetch


def take_digits(
    const double[::1] weights, const uint32_t[::1] rows, int scale, int previous_scale, bint is_first,
    int64_t[::1] digits, Py_ssize_t start, Py_ssize_t stop,
):
    """Write trunc(weight * 2**scale), less what the previous scale took. Returns whether any digits are left."""
    # Each power of two comes in halves, since it may be beyond the range of a double.
    cdef double up = ldexp(1, scale // 2), up_again = ldexp(1, scale - scale // 2)
    cdef double old_up = ldexp(1, previous_scale // 2), old_up_again = ldexp(1, previous_scale - previous_scale // 2)
    cdef double down = 1 / up, down_again = 1 / up_again, weight, taken
    cdef bint more = False
    cdef Py_ssize_t i
    cdef int64_t whole
    with nogil:
        for i in range(start, stop):
            prefetch(&weights[rows[min(i + 24, stop - 1)]])
            weight = weights[rows[i]]
            if not is_first:
                taken = weight * old_up * old_up_again
                weight = weight - <int64_t>taken / old_up / old_up_again if -9e15 < taken < 9e15 else 0
            whole = <int64_t>(weight * up * up_again)
            digits[i] = whole
            more |= whole * down * down_again != weight
    return more


def weigh_groups(
    const int64_t[::1] weights, const uint32_t[::1] starts, int64_t[::1] gains, int64_t[::1] losses,
    Py_ssize_t first, Py_ssize_t last,
):
    """Sum the positive and the negative weights of groups first to last - 1."""
    cdef Py_ssize_t group, i
    cdef int64_t gain, total
    with nogil:
        for group in range(first, last):
            gain = total = 0
            for i in range(starts[group], starts[group + 1]):
                gain += max(weights[i], 0)
                total += weights[i]
            gains[group] = gain
            if losses is not None:
                losses[group] = total - gain
