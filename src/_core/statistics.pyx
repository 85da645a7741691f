"""Figures for each cluster: size, sum, bounds, radius, medoid, and distinct objects."""

from libc.math cimport floor
from libc.stdint cimport int64_t, uint64_t

from gridclust._core.common.base cimport greater, lesser, scramble
from gridclust._core.common.hashtable cimport HashTable


def add_up(
    const double[:, ::1] points, const int64_t[::1] groups, int64_t[::1] sizes, double[:, :, ::1] sums
):
    """For each group: its first point, and the sum of the offsets from that, which keeps far clusters precise."""
    cdef Py_ssize_t i, k, group
    with nogil:
        for i in range(points.shape[0]):
            group = groups[i]
            if group < 0:
                continue
            for k in range(points.shape[1]):
                if sizes[group] == 0:
                    sums[group, 0, k] = points[i, k]
                sums[group, 1, k] += points[i, k] - sums[group, 0, k]
            sizes[group] += 1


def spread_out(
    const double[:, ::1] table, const double[:, ::1] points, const int64_t[::1] groups, const double[:, ::1] centres,
    const double[::1] meridians, double turn,
    double[:, ::1] found,  # IN and OUT
    int64_t[::1] medoids,  # IN and OUT: -1 at first
):
    """For each group: the lows and highs of the table, and the largest and least squared distance from its centre.

    Its medoid is the first row at that least distance.
    Given meridians, the second column is moved by whole turns to within half a turn of its group's.
    """
    cdef Py_ssize_t i, k, group, dim = table.shape[1]
    cdef double value, square, per_turn = 1 / turn
    cdef bint wraps = meridians is not None
    with nogil:
        for i in range(table.shape[0]):
            group, square = groups[i], 0
            if group < 0:
                continue
            for k in range(dim):
                value = table[i, k]
                if wraps and k == 1:
                    value -= turn * floor((value - meridians[group]) * per_turn + 0.5)
                found[group, k] = lesser(found[group, k], value)
                found[group, dim + k] = greater(found[group, dim + k], value)
            for k in range(points.shape[1]):
                square += (points[i, k] - centres[group, k]) * (points[i, k] - centres[group, k])
            found[group, 2 * dim] = greater(found[group, 2 * dim], square)
            if square < found[group, 2 * dim + 1] or medoids[group] < 0:
                found[group, 2 * dim + 1], medoids[group] = square, i


def count_distinct(const int64_t[::1] groups, const int64_t[::1] names, int64_t[::1] counts):
    """Add the number of different names in each group."""
    cdef HashTable first_rows = HashTable(512)
    cdef Py_ssize_t i, first
    cdef uint64_t key
    for i in range(groups.shape[0]):
        if groups[i] < 0 or (i and groups[i] == groups[i - 1] and names[i] == names[i - 1]):
            continue
        key = scramble(groups[i]) + <uint64_t>names[i]
        first = first_rows.setdefault(key, i)[0]
        while groups[first] != groups[i] or names[first] != names[i]:
            key += 1
            first = first_rows.setdefault(key, i)[0]
        if first == i:
            counts[groups[i]] += 1
