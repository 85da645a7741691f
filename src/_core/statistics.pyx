"""Statistics of each cluster: size, sum, bounds, radius, medoid, and distinct objects."""

from libc.math cimport floor
from libc.stdint cimport int64_t, uint64_t

from gridclust._core.common.base cimport greater, lesser, scramble
from gridclust._core.common.hashtable cimport HashTable


def sum_by_cluster(
    const double[:, ::1] points,
    const int64_t[::1] cluster_of,  # each point; negative for noise
    int64_t[::1] sizes,  # IN and OUT: zero at first
    double[:, ::1] firsts,  # OUT
    double[:, ::1] offsets,  # IN and OUT: zero at first
):
    """For each cluster: its first point, and the sum of the offsets from that, which keeps far clusters precise."""
    cdef Py_ssize_t i, k, cluster
    with nogil:
        for i in range(points.shape[0]):
            cluster = cluster_of[i]
            if cluster < 0:
                continue
            for k in range(points.shape[1]):
                if sizes[cluster] == 0:
                    firsts[cluster, k] = points[i, k]
                offsets[cluster, k] += points[i, k] - firsts[cluster, k]
            sizes[cluster] += 1


def measure_extents(
    const double[:, ::1] table,
    const double[:, ::1] points,
    const int64_t[::1] cluster_of,
    const double[:, ::1] centres,
    const double[::1] meridians,
    double turn,
    double[:, ::1] extents,  # IN and OUT
    int64_t[::1] medoids,  # IN and OUT: -1 at first
):
    """For each cluster: the lows and highs of the table, and the largest and least squared distance from its centre.

    Its medoid is the first row at that least distance.
    Given meridians, the second column is moved by whole turns to within half a turn of its cluster's.
    """
    cdef Py_ssize_t i, k, cluster, dim = table.shape[1]
    cdef double value, square, per_turn = 1 / turn
    cdef bint wraps = meridians is not None
    with nogil:
        for i in range(table.shape[0]):
            cluster, square = cluster_of[i], 0
            if cluster < 0:
                continue
            for k in range(dim):
                value = table[i, k]
                if wraps and k == 1:
                    value -= turn * floor((value - meridians[cluster]) * per_turn + 0.5)
                extents[cluster, k] = lesser(extents[cluster, k], value)
                extents[cluster, dim + k] = greater(extents[cluster, dim + k], value)
            for k in range(points.shape[1]):
                square += (points[i, k] - centres[cluster, k]) * (points[i, k] - centres[cluster, k])
            extents[cluster, 2 * dim] = greater(extents[cluster, 2 * dim], square)
            if square < extents[cluster, 2 * dim + 1] or medoids[cluster] < 0:
                extents[cluster, 2 * dim + 1], medoids[cluster] = square, i


def count_distinct(
    const int64_t[::1] cluster_of,
    const int64_t[::1] names,
    int64_t[::1] counts,  # IN and OUT
):
    """Add the number of different names in each cluster."""
    cdef HashTable first_rows = HashTable(512)
    cdef Py_ssize_t i, first
    cdef uint64_t key
    for i in range(cluster_of.shape[0]):
        if cluster_of[i] < 0 or (i and cluster_of[i] == cluster_of[i - 1] and names[i] == names[i - 1]):
            continue
        # The table maps a hash of (cluster, name) to its first row. If another pair has that hash, try the next.
        key = scramble(cluster_of[i]) + <uint64_t>names[i]
        first = first_rows.setdefault(key, i)[0]
        while cluster_of[first] != cluster_of[i] or names[first] != names[i]:
            key += 1
            first = first_rows.setdefault(key, i)[0]
        if first == i:
            counts[cluster_of[i]] += 1
