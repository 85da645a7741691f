"""Selecting clusters of the condensed tree as scikit-learn does, and giving them their rows.

Each cluster comes after its children, and the root is the last. A cluster is born where its parent dies.
"""

import numpy as np

from libc.stdint cimport uint8_t, uint32_t
from libc.stdlib cimport qsort
from libc.string cimport memcpy

from gridclust._core.common.base cimport NOISE, lower_to, prefetch

cdef double TIE = 1 + 1e-12  # Stabilities this close differ only by rounding. In a tie the parent wins.


cdef enum:
    AHEAD = 32  # rows whose places are on their way into the cache


cdef int compare(const void* a, const void* b) noexcept nogil:
    return ((<const double*>a)[0] > (<const double*>b)[0]) - ((<const double*>a)[0] < (<const double*>b)[0])


def select_by_mass(
    const uint32_t[::1] parents, const double[::1] stabilities,
    uint8_t[::1] is_selected,  # IN OUT: at first, whether a cluster may be selected
):
    """Excess of mass: select each cluster that is as stable as the best choice below it, unless one above it is too.

    The clusters are numbered by their deaths, which need not put siblings together. So the best choice of each child
    goes into a run that is kept for its parent. A run is added up in ascending order, whatever the order of the rows.
    """
    cdef Py_ssize_t n = parents.shape[0], cluster, i, begin = 0
    cdef uint32_t[::1] ends = np.zeros(n, np.uint32)
    cdef double[::1] best = np.empty(n)
    cdef uint8_t[::1] is_taken = np.empty(n, np.uint8)
    cdef double below
    with nogil:
        for cluster in range(n - 1):
            ends[parents[cluster]] += 1
        for cluster in range(n):
            ends[cluster], begin = <uint32_t>begin, begin + ends[cluster]
        begin = 0
        for cluster in range(n):
            if ends[cluster] - begin > 2:
                qsort(&best[begin], ends[cluster] - begin, sizeof(double), compare)
            below = 0
            for i in range(begin, ends[cluster]):
                below += best[i]
            begin = ends[cluster]
            if below > stabilities[cluster] * TIE:
                is_selected[cluster] = False
            if cluster < n - 1:
                best[ends[parents[cluster]]] = stabilities[cluster] if is_selected[cluster] else below
                ends[parents[cluster]] += 1
        is_taken[n - 1] = is_selected[n - 1]
        for cluster in range(n - 2, -1, -1):
            is_taken[cluster] = is_taken[parents[cluster]] | is_selected[cluster]
            is_selected[cluster] &= not is_taken[parents[cluster]]


def raise_to_epsilon(
    const uint32_t[::1] parents, const double[::1] deaths, double epsilon, bint allow_root,
    uint8_t[::1] is_selected,  # IN OUT
):
    """Replace each selected cluster that is born below `epsilon` by its nearest ancestor that is born above it."""
    cdef Py_ssize_t root = parents.shape[0] - 1, cluster, parent
    cdef uint8_t[::1] is_replacing = np.zeros(root + 1, np.uint8)  # one of its descendants
    cdef double birth
    with nogil:
        for cluster in range(root):
            parent = parents[cluster]
            birth = deaths[parent]
            if (is_selected[cluster] and birth < epsilon) or (is_replacing[cluster] and birth <= epsilon):
                is_selected[cluster] = parent == root and not allow_root
                is_replacing[parent] = True
            elif is_replacing[cluster]:
                is_selected[cluster] = True
        if allow_root and is_replacing[root]:
            is_selected[root] = True


def find_owners(
    const uint32_t[::1] parents, const uint8_t[::1] is_selected,
    uint32_t[::1] owners,  # OUT: the nearest selected cluster at or above each, or NOISE
):
    cdef Py_ssize_t root = parents.shape[0] - 1, cluster
    with nogil:
        owners[root] = <uint32_t>root if is_selected[root] else NOISE
        for cluster in range(root - 1, -1, -1):
            owners[cluster] = <uint32_t>cluster if is_selected[cluster] else owners[parents[cluster]]


def find_last_deaths(
    const uint32_t[::1] parents,
    double[::1] deaths,  # IN OUT: then the least among a cluster and its descendants
):
    cdef Py_ssize_t cluster
    with nogil:
        for cluster in range(parents.shape[0] - 1):
            deaths[parents[cluster]] = min(deaths[parents[cluster]], deaths[cluster])


def mark_places(
    const uint32_t[::1] homes, const double[::1] exits, const uint32_t[::1] owners, const double[::1] deaths,
    double root_limit,
    uint32_t[:, ::1] records,  # OUT
    Py_ssize_t start, Py_ssize_t stop,
):
    """Write the selected cluster of each place, or NOISE, and after it the probability if `records` has room.

    Kept together, they cost `mark_rows` one miss of the cache. The root has only what falls out up to `root_limit`.
    """
    cdef uint32_t root = <uint32_t>(owners.shape[0] - 1), owner
    cdef Py_ssize_t place
    cdef double level, probability
    with nogil:
        for place in range(start, stop):
            owner, level = owners[homes[place]], exits[place]
            if owner == root and level > root_limit:
                owner = NOISE
            records[place, 0] = owner
            if records.shape[1] > 1:
                probability = 0
                if owner != NOISE:
                    probability = 1 if level <= deaths[owner] else deaths[owner] / level
                memcpy(&records[place, 1], &probability, sizeof(double))


def mark_rows(
    const uint32_t[::1] places, const uint32_t[:, ::1] records,
    uint32_t[::1] marks,  # OUT
    double[::1] probabilities,  # OUT, if the records have them
    uint32_t[::1] first_rows,  # IN OUT: the lowest row of each selected cluster. The last stands for noise.
    Py_ssize_t start, Py_ssize_t stop,
):
    cdef Py_ssize_t row, place
    cdef uint32_t last = <uint32_t>(first_rows.shape[0] - 1)
    with nogil:
        for row in range(start, stop):
            if row + AHEAD < stop:
                prefetch(&records[places[row + AHEAD], 0])
            place = places[row]
            marks[row] = records[place, 0]
            if records.shape[1] > 1:
                memcpy(&probabilities[row], &records[place, 1], sizeof(double))
        for row in range(start, stop):
            lower_to(&first_rows[min(marks[row], last)], <uint32_t>row)
