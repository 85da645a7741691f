"""From sorted edges to the dendrogram: an order of the rows in which every connected part is a run.

Kruskal's algorithm joins sets along the edges. Think of each set as a list that starts with its root, and of a join as
appending the smaller list to the larger. The gap between the two lists is the length of the edge. The lists are never
built: a join notes how far behind the larger root the smaller one stands, and going through the joins backwards then
gives every row its place.

`sets` has two numbers for each row, side by side so that they are fetched together. The first is its parent in the
union-find, as an index into `sets`. The second is the size of its set while it is a root, and then that note.
"""

from libc.stdint cimport int64_t, uint32_t, uint64_t

from gridclust._core.common.base cimport prefetch
from gridclust._core.hierarchy.edges cimport Edge
from gridclust._core.stages.unionfind cimport find


cdef enum:
    AHEAD = 16  # edges whose rows are on their way into the cache


def start_sets(
    uint32_t[::1] sets,  # OUT
    Py_ssize_t start, Py_ssize_t stop,
):
    cdef Py_ssize_t row
    with nogil:
        for row in range(start, stop):
            sets[2 * row], sets[2 * row + 1] = <uint32_t>(2 * row), 1


def join_sets(
    uint64_t[:, ::1] edges,  # IN OUT: the first n_joins become joins, each from the larger set's root to the smaller's
    uint32_t[::1] sets,  # IN OUT
    Py_ssize_t n_joins, Py_ssize_t start, Py_ssize_t stop,
):
    """Join along the edges from `start` to `stop`, skipping those within one set. Returns the new number of joins."""
    cdef Edge* items = <Edge*>&edges[0, 0]
    cdef uint32_t* parent = &sets[0]
    cdef uint32_t* sizes = parent + 1
    cdef Edge edge
    cdef Py_ssize_t i
    cdef uint32_t a, b, larger, smaller, a_size, b_size
    with nogil:
        for i in range(start, stop):
            if i + 2 * AHEAD < stop:
                prefetch(parent + 2 * items[i + 2 * AHEAD].first)
                prefetch(parent + 2 * items[i + 2 * AHEAD].second)
                prefetch(parent + parent[2 * items[i + AHEAD].first])
                prefetch(parent + parent[2 * items[i + AHEAD].second])
            edge = items[i]
            a, b = find(parent, 2 * edge.first), find(parent, 2 * edge.second)
            if a == b:
                continue
            a_size, b_size = sizes[a], sizes[b]
            larger = a if a_size >= b_size else b
            smaller = a ^ b ^ larger
            parent[smaller] = larger
            sizes[smaller], sizes[larger] = max(a_size, b_size), a_size + b_size
            items[n_joins] = Edge(edge.key, larger // 2, smaller // 2)
            n_joins += 1
    return n_joins


def place_rows(
    uint64_t[:, ::1] joins,  # IN OUT: each one's `second` becomes the place of that row
    uint32_t[::1] places,  # IN OUT: at first the second numbers of `sets`
):
    """The joins have made one set of all rows."""
    cdef Edge* items = <Edge*>&joins[0, 0]
    cdef Py_ssize_t i, last = joins.shape[0] - 1
    cdef uint32_t place
    with nogil:
        places[items[last].first] = 0
        for i in range(last, -1, -1):
            if i >= 2 * AHEAD:
                prefetch(&places[items[i - 2 * AHEAD].first])
                prefetch(&places[items[i - 2 * AHEAD].second])
            place = places[items[i].second] + places[items[i].first]
            places[items[i].second] = place
            items[i].second = place


def write_gaps(
    const uint64_t[:, ::1] joins,
    uint64_t[::1] gaps,  # OUT: the bits of the length between each place and the next
    Py_ssize_t start, Py_ssize_t stop,
):
    cdef const Edge* items = <const Edge*>&joins[0, 0]
    cdef Py_ssize_t i
    with nogil:
        for i in range(start, stop):
            if i + 2 * AHEAD < stop:
                prefetch(&gaps[items[i + 2 * AHEAD].second - 1])
            gaps[items[i].second - 1] = items[i].key


def list_merges(
    const int64_t[::1] closed,
    int64_t[::1] nodes,  # IN OUT: the row at each place; then, at both ends of each run, its node
    int64_t[::1] other_ends,  # IN OUT: each place itself; then, at both ends of each run, the other end
    int64_t[:, ::1] merges,  # OUT: the left node, the right node and the size
):
    """The merges of a linkage matrix, from closing the gaps in the given order. Merge i makes node n_rows + i."""
    cdef Py_ssize_t i, gap, first, last
    with nogil:
        for i in range(closed.shape[0]):
            gap = closed[i]
            first, last = other_ends[gap], other_ends[gap + 1]
            merges[i, 0], merges[i, 1], merges[i, 2] = nodes[gap], nodes[gap + 1], last - first + 1
            other_ends[first], other_ends[last] = last, first
            nodes[first] = nodes[last] = nodes.shape[0] + i
