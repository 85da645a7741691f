"""The stages on the k-d tree. Whole boxes are accepted or rejected, and subtrees in one cluster are skipped."""

import numpy as np

from libc.stdint cimport int64_t, uint8_t, uint32_t

from gridclust._core.common.base cimport BORDER, NOISE, count_bits, load, store
from gridclust._core.geometry.metric cimport AnyNormND, all_near, some_near, view_ball
from gridclust._core.stages.density cimport OPEN, Tally, conclude, deficit_of, is_open, verdict, view_sums, view_tally
from gridclust._core.stages.unionfind cimport find, join
from gridclust._core.tree.nodes cimport (
    LEAF, Node, Tree, box_of, is_leaf, lower_half, near_in_leaf, read_point, slot_of, stop_of, upper_half, view_tree,
)


cdef struct Search:
    Tree tree
    AnyNormND shape
    const uint8_t* is_small  # by slot: whether a ball could hold the whole box
    const double* point


cdef struct Count:
    Tally tally
    const int64_t* gains  # as in counting.pyx, by leaf
    const int64_t* losses
    Py_ssize_t home
    int64_t deficit, least, most  # the last two bound the weight of the nodes not yet visited


cdef struct Link:
    uint32_t* parent
    uint32_t* is_joined  # by slot: whether all its points are known to be in one cluster
    Py_ssize_t place
    uint32_t root


cdef Search start_search(tree, ball) except *:
    cdef const uint8_t[::1] is_small = tree.is_small
    return Search(view_tree(tree), AnyNormND(view_ball(ball)), &is_small[0], NULL)


cdef inline bint reaches(const Search* search, Node node) noexcept nogil:
    return some_near(&search.shape, search.point, search.point, box_of(&search.tree, node))


cdef inline bint covers(const Search* search, Node node) noexcept nogil:
    return search.is_small[slot_of(node)] and all_near(
        &search.shape, search.point, search.point, box_of(&search.tree, node)
    )


cdef inline uint32_t near_bits(const Search* search, Node leaf) noexcept nogil:
    return near_in_leaf(&search.tree, &search.shape.ball, search.point, leaf.first)


cdef inline Py_ssize_t first_place(Node leaf, uint32_t bits) noexcept nogil:
    return leaf.first * LEAF + count_bits(~bits & (bits - 1))


cdef bint count_below(const Search* search, Count* count, Node node) noexcept nogil:
    """Count the neighbours in a node. Returns True as soon as the point is decided."""
    cdef int64_t gain = stop_of(&search.tree, node) - node.first * LEAF, loss = 0
    cdef uint32_t bits
    if count.gains:
        gain = count.gains[node.last] - count.gains[node.first]
        loss = count.losses[node.last] - count.losses[node.first] if count.losses else 0
    if node.first <= count.home < node.last or reaches(search, node):
        if covers(search, node):
            count.deficit -= gain + loss
        elif not is_leaf(node):
            if count.home < upper_half(node).first:
                return count_below(search, count, lower_half(node)) or count_below(search, count, upper_half(node))
            return count_below(search, count, upper_half(node)) or count_below(search, count, lower_half(node))
        elif count.gains:
            bits = near_bits(search, node)
            while bits:
                count.deficit -= count.tally.weights[first_place(node, bits)]
                bits &= bits - 1
        else:
            count.deficit -= count_bits(near_bits(search, node))
    count.least -= loss
    count.most -= gain
    return verdict(&count.tally, count.deficit, count.least, count.most) != OPEN


def find_cores(
    tree, ball, tally, const int64_t[::1] gains, const int64_t[::1] losses, Py_ssize_t start, Py_ssize_t stop
):
    """Decide the open points at places start to stop."""
    cdef Search search = start_search(tree, ball)
    cdef double[::1] point = np.empty(search.tree.dim)
    cdef Py_ssize_t place, n_leaves = search.tree.n_leaves
    cdef Count count
    count.tally, search.point = view_tally(tally), &point[0]
    count.gains, count.losses = view_sums(gains), view_sums(losses)
    with nogil:
        for place in range(start, stop):
            if not is_open(&count.tally, place):
                continue
            read_point(&search.tree, place, &point[0])
            count.home, count.deficit = place // LEAF, deficit_of(&count.tally, place)
            count.least = count.losses[n_leaves] if count.losses else 0
            count.most = count.gains[n_leaves] if count.gains else search.tree.n_points
            if count_below(&search, &count, Node(0, n_leaves)):
                count.tally.states[place] = verdict(&count.tally, count.deficit, count.least, count.most)
            else:
                conclude(&count.tally, place, count.deficit)


cdef inline bint in_one_cluster(const Search* search, const Link* link, Node node) noexcept nogil:
    cdef Py_ssize_t place
    cdef Node lower = lower_half(node), upper = upper_half(node)
    cdef uint32_t root
    if not is_leaf(node):
        return (
            load(link.is_joined + slot_of(lower)) and load(link.is_joined + slot_of(upper))
            and find(link.parent, <uint32_t>(lower.first * LEAF)) == find(link.parent, <uint32_t>(upper.first * LEAF))
        )
    root = find(link.parent, <uint32_t>(node.first * LEAF))
    for place in range(stop_of(&search.tree, node) - 1, node.first * LEAF, -1):
        if find(link.parent, <uint32_t>place) != root:
            return False
    return True


cdef void link_below(const Search* search, Link* link, Node node) noexcept nogil:
    cdef Py_ssize_t place, start = node.first * LEAF
    cdef uint32_t bits
    cdef uint32_t* is_joined = link.is_joined + slot_of(node)
    cdef bint joined = load(is_joined)
    if start >= link.place or (joined and find(link.parent, <uint32_t>start) == link.root):
        return
    if link.place >= node.last * LEAF and not reaches(search, node):
        return
    if covers(search, node):
        for place in range(start, start + 1 if joined else stop_of(&search.tree, node)):
            link.root = join(link.parent, link.root, <uint32_t>place)
        store(is_joined, True)
        return
    if is_leaf(node):
        bits = near_bits(search, node)
        while bits:
            link.root = join(link.parent, link.root, <uint32_t>first_place(node, bits))
            bits = 0 if joined else bits & (bits - 1)
    else:  # the nearer half first: once we are in a cluster, its other subtrees are skipped
        link_below(search, link, upper_half(node))
        link_below(search, link, lower_half(node))
    if not joined and in_one_cluster(search, link, node):
        store(is_joined, True)


def link_cores(tree, ball, uint32_t[::1] parent, uint32_t[::1] is_joined, Py_ssize_t start, Py_ssize_t stop):
    """In a tree of core points, join those at places start to stop to the ones before them."""
    cdef Search search = start_search(tree, ball)
    cdef double[::1] point = np.empty(search.tree.dim)
    cdef Link link = Link(&parent[0], &is_joined[0], 0, 0)
    cdef Py_ssize_t place
    search.point = &point[0]
    with nogil:
        for place in range(start, stop):
            read_point(&search.tree, place, &point[0])
            link.place, link.root = place, find(link.parent, <uint32_t>place)
            link_below(&search, &link, Node(0, search.tree.n_leaves))


cdef uint32_t lowest_below(
    const Search* search, const uint32_t* numbers, const uint32_t* lowest, Node node, uint32_t best
) noexcept nogil:
    cdef uint32_t bits
    cdef Node first = lower_half(node), second = upper_half(node)
    if lowest[slot_of(node)] >= best or not reaches(search, node):
        return best
    if covers(search, node):
        return lowest[slot_of(node)]
    if is_leaf(node):
        bits = near_bits(search, node)
        while bits:
            best = min(best, numbers[first_place(node, bits)])
            bits &= bits - 1
        return best
    if lowest[slot_of(second)] < lowest[slot_of(first)]:
        first, second = second, first
    return lowest_below(search, numbers, lowest, second, lowest_below(search, numbers, lowest, first, best))


def attach_borders(
    tree, ball, const uint32_t[::1] numbers, const uint32_t[::1] lowest, const double[:, ::1] points,
    const uint32_t[::1] rows, uint32_t[::1] marks, Py_ssize_t start, Py_ssize_t stop,
):
    """Mark rows[start:stop] of the points as border or noise, by a tree of core points."""
    cdef Search search = start_search(tree, ball)
    cdef Py_ssize_t i
    with nogil:
        for i in range(start, stop):
            search.point = &points[rows[i], 0]
            marks[rows[i]] = BORDER | lowest_below(
                &search, &numbers[0], &lowest[0], Node(0, search.tree.n_leaves), NOISE
            )


cdef Py_ssize_t leaves_cut(const Search* search, Node node) noexcept nogil:
    if not reaches(search, node) or covers(search, node):
        return 0
    return 1 if is_leaf(node) else leaves_cut(search, lower_half(node)) + leaves_cut(search, upper_half(node))


def share_measured(tree, ball, const double[:, ::1] points):
    """The share of the leaves that a search from these points has to measure."""
    cdef Search search = start_search(tree, ball)
    cdef Py_ssize_t i, total = 0
    with nogil:
        for i in range(points.shape[0]):
            search.point = &points[i, 0]
            total += leaves_cut(&search, Node(0, search.tree.n_leaves))
    return total / <double>(points.shape[0] * search.tree.n_leaves)
