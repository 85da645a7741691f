"""The stages on explicit pairs of neighbours, whichever route found them."""

from libc.stdint cimport int64_t, uint8_t, uint32_t

from gridclust._core.common.base cimport BORDER, NOISE, lower_to
from gridclust._core.stages.density cimport Tally, conclude, deficit_of, is_open, view_tally
from gridclust._core.stages.unionfind cimport join


def add_neighbours(
    const uint32_t[:, ::1] pairs, const int64_t[::1] weights, int64_t[::1] sums, Py_ssize_t start, Py_ssize_t stop
):
    """Add each end's weight to the sum of the other, for the sums from start to stop, which this thread owns.

    Returns the first pair that has an end elsewhere.
    """
    cdef Py_ssize_t k, i, j, first_left = pairs.shape[0]
    cdef size_t width = stop - start
    cdef bint weighted = weights is not None
    with nogil:
        for k in range(pairs.shape[0]):
            i, j = pairs[k, 0], pairs[k, 1]
            if <size_t>(i - start) < width:
                sums[i] += weights[j] if weighted else 1
            if <size_t>(j - start) < width:
                sums[j] += weights[i] if weighted else 1
            else:
                first_left = min(first_left, k)
    return first_left


def judge_sums(tally, const int64_t[::1] sums, bint add_self, Py_ssize_t start, Py_ssize_t stop):
    """Decide the open rows from the whole weight of their neighbours."""
    cdef Tally view = view_tally(tally)
    cdef Py_ssize_t i
    cdef int64_t own
    with nogil:
        for i in range(start, stop):
            if is_open(&view, i):
                own = add_self * (view.weights[i] if view.weights else 1)
                conclude(&view, i, deficit_of(&view, i) - sums[i] - own)


def link_pairs(uint32_t[:, ::1] pairs, const uint8_t[::1] is_core, uint32_t[::1] parent, bint final=True):
    """Join the pairs of core points. Pairs with one core end move to the front, that end last; returns how many.

    Unless the flags are final, pairs with no core end stay too.
    """
    cdef uint32_t links[256][2]
    cdef Py_ssize_t block, k, n_links, n_borders = 0
    cdef uint32_t i, j
    with nogil:
        for block in range(0, pairs.shape[0], 256):
            n_links = 0
            for k in range(block, min(block + 256, pairs.shape[0])):  # sorting them first takes no branches
                i, j = pairs[k, 0], pairs[k, 1]
                links[n_links][0], links[n_links][1] = i, j
                n_links += is_core[i] & is_core[j]
                pairs[n_borders, 0] = j if is_core[i] else i
                pairs[n_borders, 1] = i if is_core[i] else j
                n_borders += is_core[i] ^ is_core[j] if final else 1 - (is_core[i] & is_core[j])
            for k in range(n_links):
                join(&parent[0], links[k][0], links[k][1])
    return n_borders


def attach_pairs(const uint32_t[:, ::1] pairs, const uint32_t[::1] numbers, uint32_t[::1] marks):
    """Offer the first of each pair the cluster number of the second, if it has one."""
    cdef Py_ssize_t k
    cdef uint32_t number
    with nogil:
        for k in range(pairs.shape[0]):
            number = numbers[pairs[k, 1]]
            lower_to(&marks[pairs[k, 0]], number | BORDER if number < BORDER else NOISE)
