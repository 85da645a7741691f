"""DBSCAN's stages on the k-d tree. Each searches from one point at a time, and returns the work that it did."""

import numpy as np

from libc.stdint cimport int64_t, uint8_t, uint32_t

from gridclust._core.common.base cimport BORDER, NOISE, count_bits, load, store
from gridclust._core.geometry.metric cimport Ball, add_term, view_ball
from gridclust._core.stages.density cimport OPEN, Tally, conclude, deficit_of, is_open, verdict, view_sums, view_tally
from gridclust._core.stages.unionfind cimport find, join
from gridclust._core.tree.nodes cimport LEAF, Node, is_leaf, lower_half, read_point, slot_of, stop_of, upper_half
from gridclust._core.tree.range_search cimport Search, covers, first_place, near_bits, reaches, view_search, work_of


cdef struct Count:
    Tally tally
    const int64_t* gains   # the positive weight before each leaf; NULL if all points weigh 1
    const int64_t* losses  # the negative weight; NULL if there is none
    Py_ssize_t home        # the point's own leaf
    int64_t deficit        # the weight that the point still lacks
    int64_t least, most    # bounds on what the nodes not yet visited can add


cdef struct Link:
    uint32_t* parent
    uint32_t* is_joined  # by slot: whether all its points are known to be in one cluster
    Py_ssize_t place     # of the point that is searched from
    uint32_t root        # of its set, when last seen


def flag_small_boxes(
    const double[:, ::1] boxes,  # IN
    ball,
    uint8_t[::1] is_small,       # OUT
):
    """Flag the boxes that a ball at their centre would cover. No ball covers any other."""
    cdef Ball view = view_ball(ball)
    cdef Py_ssize_t slot, k, dim = view.dim
    cdef double total
    with nogil:
        for slot in range(boxes.shape[0]):
            total = 0
            for k in range(view.n_space):
                total = add_term(&view, view.norm, total, boxes[slot, dim + k] / 2 - boxes[slot, k] / 2)
                if total > view.limit:
                    break
            is_small[slot] = total <= view.limit
            for k in range(view.n_space, dim):
                is_small[slot] &= boxes[slot, dim + k] / 2 - boxes[slot, k] / 2 <= view.extents[k]


cdef bint count_below(Search* search, Count* count, Node node) noexcept nogil:
    """Count the neighbours in a node, the point's own side first. Returns True as soon as the point is decided.

    It is core once it has enough whatever the other nodes hold, and not core once they cannot make up what it lacks.
    """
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
                count.deficit -= count.tally.weights[first_place(search, node, bits)]
                bits &= bits - 1
        else:
            count.deficit -= count_bits(near_bits(search, node))
    count.least -= loss
    count.most -= gain
    return verdict(&count.tally, count.deficit, count.least, count.most) != OPEN


def find_cores(
    range_search,                # IN
    tally,                       # OUT: its states and deficits, by place
    const int64_t[::1] gains,    # IN
    const int64_t[::1] losses,   # IN
    const uint32_t[::1] places,  # IN
    Py_ssize_t start,
    Py_ssize_t stop,
):
    """Decide the open points among places[start:stop]."""
    cdef Search search = view_search(range_search)
    cdef double[::1] point = np.empty(search.tree.dim)
    cdef Py_ssize_t i, place, n_leaves = search.tree.n_leaves
    cdef Count count
    count.tally, search.point = view_tally(tally), &point[0]
    count.gains, count.losses = view_sums(gains), view_sums(losses)
    with nogil:
        for i in range(start, stop):
            place = places[i]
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
    return work_of(&search)


cdef inline bint in_one_cluster(Search* search, const Link* link, Node node) noexcept nogil:
    """Whether a leaf's points are in one set, or a node's halves are both known to be joined, and to each other."""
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
        search.work.points += 1
        if find(link.parent, <uint32_t>place) != root:
            return False
    return True


cdef void link_below(Search* search, Link* link, Node node) noexcept nogil:
    """Join the point to its neighbours in a node. Later places are left to their own searches.

    Sets only ever merge, so a node that is once in one cluster stays so, whatever other threads do. Such a node is
    skipped if the point is in that cluster already, and otherwise one neighbour in it is enough.
    """
    cdef Py_ssize_t place, start = node.first * LEAF
    cdef uint32_t bits
    cdef uint32_t* is_joined = link.is_joined + slot_of(node)
    cdef bint joined = load(is_joined)
    if start >= link.place or (joined and find(link.parent, <uint32_t>start) == link.root):
        return
    if link.place >= node.last * LEAF and not reaches(search, node):
        return
    if covers(search, node):
        link.root = join(link.parent, link.root, <uint32_t>start)
        if not joined:
            for place in range(start + 1, stop_of(&search.tree, node)):
                link.root = join(link.parent, link.root, <uint32_t>place)
            store(is_joined, True)
        return
    if is_leaf(node):
        bits = near_bits(search, node)
        while bits:
            link.root = join(link.parent, link.root, <uint32_t>first_place(search, node, bits))
            if joined:
                break
            bits &= bits - 1
    else:  # the nearer half first: once we are in a cluster, its other subtrees are skipped
        link_below(search, link, upper_half(node))
        link_below(search, link, lower_half(node))
    if not joined and in_one_cluster(search, link, node):
        store(is_joined, True)


def link_cores(
    range_search,                # IN
    uint32_t[::1] parent,        # IN and OUT, by place
    uint32_t[::1] is_joined,     # IN and OUT, by slot
    const uint32_t[::1] places,  # IN
    Py_ssize_t start,
    Py_ssize_t stop,
):
    """In a tree of core points, join those at places[start:stop] to the ones before them."""
    cdef Search search = view_search(range_search)
    cdef double[::1] point = np.empty(search.tree.dim)
    cdef Link link = Link(&parent[0], &is_joined[0], 0, 0)
    cdef Py_ssize_t i, place
    search.point = &point[0]
    with nogil:
        for i in range(start, stop):
            place = places[i]
            read_point(&search.tree, place, &point[0])
            link.place, link.root = place, find(link.parent, <uint32_t>place)
            link_below(&search, &link, Node(0, search.tree.n_leaves))
    return work_of(&search)


cdef uint32_t lowest_below(
    Search* search, const uint32_t* numbers, const uint32_t* lowest, Node node, uint32_t best
) noexcept nogil:
    """The lowest number of a neighbour in the node, or `best` if that is lower. Nodes with none lower are skipped."""
    cdef uint32_t bits
    cdef Node first = lower_half(node), second = upper_half(node)
    if lowest[slot_of(node)] >= best or not reaches(search, node):
        return best
    if covers(search, node):
        return lowest[slot_of(node)]
    if is_leaf(node):
        bits = near_bits(search, node)
        while bits:
            best = min(best, numbers[first_place(search, node, bits)])
            bits &= bits - 1
        return best
    if lowest[slot_of(second)] < lowest[slot_of(first)]:
        first, second = second, first
    return lowest_below(search, numbers, lowest, second, lowest_below(search, numbers, lowest, first, best))


def attach_borders(
    range_search,                 # IN
    const uint32_t[::1] numbers,  # IN, by place
    const uint32_t[::1] lowest,   # IN, by slot
    const double[:, ::1] points,  # IN
    uint32_t[::1] marks,          # OUT, by row of the points
    const uint32_t[::1] rows,     # IN
    Py_ssize_t start,
    Py_ssize_t stop,
):
    """Mark rows[start:stop] of the points as border or noise, by a tree of core points."""
    cdef Search search = view_search(range_search)
    cdef Py_ssize_t i
    with nogil:
        for i in range(start, stop):
            search.point = &points[rows[i], 0]
            marks[rows[i]] = BORDER | lowest_below(
                &search, &numbers[0], &lowest[0], Node(0, search.tree.n_leaves), NOISE
            )
    return work_of(&search)
