"""Jaccard searches among sparse rows, by an inverted index: for each column, the list of the rows that have it.

Going through the lists of a query's columns meets each row once for each column that it shares with the query. Rows
that share none are at distance 1, and are never met.
"""

import numpy as np

from libc.stdint cimport int64_t, uint32_t

from gridclust._core.bits.distance cimport UNION, bit_distance
from gridclust._core.common.base cimport lesser
from gridclust._core.common.smallest cimport clear_smallest, keep_if_smaller


cdef struct Lists:  # see gridclust._routes.bits.Lists
    const int64_t* starts
    const uint32_t* items


cdef struct Search:
    Lists columns_of_query, rows_of_column
    const uint32_t* sizes  # of the own rows
    uint32_t* shared       # by own row: the columns that it shares with the query. All 0 between queries.
    uint32_t* met          # the rows for which that is not 0


cdef Lists view_lists(lists) except *:
    cdef const int64_t[::1] starts = lists.starts
    cdef const uint32_t[::1] items = lists.items
    return Lists(&starts[0], &items[0])


cdef inline Py_ssize_t count_shared(const Search* search, Py_ssize_t query, Py_ssize_t first_row) noexcept nogil:
    """Fill `shared` and `met` for the own rows from `first_row` on, and return how many were met."""
    cdef const Lists* columns = &search.columns_of_query
    cdef const Lists* rows = &search.rows_of_column
    cdef Py_ssize_t i, j, row, n_met = 0
    for i in range(columns.starts[query], columns.starts[query + 1]):
        for j in range(rows.starts[columns.items[i] + 1] - 1, rows.starts[columns.items[i]] - 1, -1):
            row = rows.items[j]
            if row < first_row:  # a list is in ascending order
                break
            search.met[n_met] = <uint32_t>row
            n_met += search.shared[row] == 0
            search.shared[row] += 1
    return n_met


cdef inline double take_distance(const Search* search, Py_ssize_t query, Py_ssize_t row) noexcept nogil:
    """The distance to a row that was met. This sets its count back to 0."""
    cdef const int64_t* starts = search.columns_of_query.starts
    cdef int64_t n_set = starts[query + 1] - starts[query] + search.sizes[row], n_shared = search.shared[row]
    search.shared[row] = 0
    return bit_distance(UNION, n_set - 2 * n_shared, n_set)


def find_pairs(
    rows_of_column,             # IN
    const uint32_t[::1] sizes,  # IN
    columns_of_query,           # IN
    bint later_only,            # the queries are the own rows, and each pair is wanted once
    double eps,                 # below 1
    uint32_t[:, ::1] out,       # OUT: pairs (query, own row), with room for at least those of one query
    Py_ssize_t start,
    Py_ssize_t stop,
):
    """The neighbours of the queries from start to stop.

    It ends early if `out` might not hold another query's pairs. Returns the number of pairs, and the next query.
    """
    cdef uint32_t[::1] shared = np.zeros(len(sizes), np.uint32), met = np.empty(len(sizes) + 1, np.uint32)
    cdef Search search = Search(
        view_lists(columns_of_query), view_lists(rows_of_column), &sizes[0], &shared[0], &met[0]
    )
    cdef Py_ssize_t i, query = start, n_found = 0
    with nogil:
        while query < stop and n_found + sizes.shape[0] <= out.shape[0]:
            for i in range(count_shared(&search, query, query + 1 if later_only else 0)):
                out[n_found, 0], out[n_found, 1] = <uint32_t>query, met[i]
                n_found += take_distance(&search, query, met[i]) <= eps
            query += 1
    return n_found, query


def find_kth(
    rows_of_column,             # IN
    const uint32_t[::1] sizes,  # IN
    columns_of_row,             # IN
    Py_ssize_t k,
    const uint32_t[::1] rows,   # IN
    double[::1] distances,      # OUT, by row
    Py_ssize_t start,
    Py_ssize_t stop,
):
    """For rows[start:stop], the distance to the k-th nearest, themselves included."""
    cdef uint32_t[::1] shared = np.zeros(len(sizes), np.uint32), met = np.empty(len(sizes) + 1, np.uint32)
    cdef Search search = Search(view_lists(columns_of_row), view_lists(rows_of_column), &sizes[0], &shared[0], &met[0])
    cdef double[::1] heap = np.empty(k + 1)
    cdef Py_ssize_t i, j
    with nogil:
        for i in range(start, stop):
            clear_smallest(&heap[0], k)
            for j in range(count_shared(&search, rows[i], 0)):
                keep_if_smaller(&heap[0], k, take_distance(&search, rows[i], met[j]))
            distances[rows[i]] = lesser(heap[0], 1)
