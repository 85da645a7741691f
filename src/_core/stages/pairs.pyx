"""The stages on explicit pairs of neighbours, whichever route found them."""

from libc.stdint cimport int64_t, uint8_t, uint32_t
from libc.string cimport memcpy

from gridclust._core.common.base cimport BORDER, NOISE, load, lower_to
from gridclust._core.stages.density cimport Tally, conclude, deficit_of, is_open, view_tally
from gridclust._core.stages.unionfind cimport join, join_alone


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


def hook_pairs(
    const uint32_t[:, ::1] pairs, const uint8_t[::1] is_core,
    uint32_t[::1] parent,  # IN, OUT
    Py_ssize_t start, Py_ssize_t stop,
):
    """A head start for `link_pairs`, on sets of one from start to stop, and pairs among them with the lower end first.

    Each core point takes any lower core neighbour for its parent, which needs no search for a root. One pass in order
    then gives it its root. Most pairs are now within one set.
    """
    cdef Py_ssize_t k
    cdef uint32_t i, j
    cdef uint32_t* parents = &parent[0]
    cdef const uint8_t* flags = &is_core[0]
    with nogil:
        for k in range(pairs.shape[0]):
            i, j = pairs[k, 0], pairs[k, 1]
            parents[j] -= (parents[j] - i) * (flags[i] & flags[j])  # i if both are core
        for k in range(start, stop):
            parents[k] = parents[parents[k]]


def link_pairs(
    uint32_t[:, ::1] pairs,  # IN, OUT
    const uint8_t[::1] is_core,
    uint32_t[::1] parent,  # IN, OUT
    bint final=True, bint is_shared=False,
):
    """Join the pairs of core points. Pairs with one core end move to the front, that end last; returns how many.

    Unless the flags are final, pairs with no core end stay too. `is_shared` says that other threads may be joining
    the same sets.
    """
    cdef uint32_t links[256][2]
    cdef uint32_t others[256][2]
    cdef Py_ssize_t block, k, n_links, n_others, n_borders = 0
    cdef uint32_t i, j, i_is_core, j_is_core, keeps_rest = not final
    if pairs.shape[0] == 0:
        return 0
    cdef uint32_t* ends = &pairs[0, 0]
    cdef uint32_t* parents = &parent[0]
    cdef const uint8_t* flags = &is_core[0]
    with nogil:
        for block in range(0, pairs.shape[0], 256):
            n_links = n_others = 0
            for k in range(block, min(block + 256, pairs.shape[0])):  # sorting them first takes no branches
                i, j = ends[2 * k], ends[2 * k + 1]
                i_is_core, j_is_core = flags[i], flags[j]
                links[n_links][0], links[n_links][1] = i, j
                n_links += i_is_core & j_is_core & (load(parents + i) != load(parents + j))
                others[n_others][0], others[n_others][1] = i + (j - i) * i_is_core, j - (j - i) * i_is_core
                n_others += (i_is_core ^ j_is_core) | (keeps_rest & ~i_is_core)
            memcpy(ends + 2 * n_borders, others, n_others * sizeof(others[0]))
            n_borders += n_others
            if is_shared:
                for k in range(n_links):
                    join(&parent[0], links[k][0], links[k][1])
            else:
                for k in range(n_links):
                    join_alone(&parent[0], links[k][0], links[k][1])
    return n_borders


def attach_pairs(
    const uint32_t[:, ::1] pairs, const uint32_t[::1] numbers,
    uint32_t[::1] marks,  # IN, OUT
    bint is_shared=False,
):
    """Offer the first of each pair the cluster number of the second, if it has one.

    `is_shared` says that other threads may be making offers to the same points.
    """
    cdef Py_ssize_t k
    cdef uint32_t number
    with nogil:
        for k in range(pairs.shape[0]):
            number = numbers[pairs[k, 1]]
            if is_shared:
                lower_to(&marks[pairs[k, 0]], number | BORDER if number < BORDER else NOISE)
            else:
                marks[pairs[k, 0]] = min(marks[pairs[k, 0]], number | BORDER if number < BORDER else NOISE)
