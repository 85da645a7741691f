"""Which points have neighbours with enough different ids, on the k-d tree.

Each node lists the different ids of its points, up to the number that makes a core point. A node that the ball covers
adds its list, and one whose whole list has been met is skipped. So a parked vehicle costs a search about as much as
one point does.
"""

import numpy as np

from libc.stdint cimport int64_t, uint8_t, uint32_t

from gridclust._core.tree.nodes cimport (
    LEAF, Node, Tree, is_leaf, lower_half, read_point, slot_of, stop_of, upper_half, view_tree,
)
from gridclust._core.tree.range_search cimport Search, covers, first_place, near_bits, reaches, view_search


cdef struct IdSet:  # the ids met so far, at most `need`
    uint8_t* is_met  # by id
    uint32_t* members
    Py_ssize_t size, need


cdef struct Lists:  # see gridclust._routes.tree.IdLists
    const uint32_t* ids  # by place
    uint32_t* items
    int64_t* spans  # by slot: the start and the stop of the node's items


cdef inline void add_ids(IdSet* met, const uint32_t* ids, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    while start < stop and met.size < met.need:
        met.members[met.size] = ids[start]
        met.size += not met.is_met[ids[start]]
        met.is_met[ids[start]] = True
        start += 1


cdef inline void add_list(IdSet* met, const Lists* lists, Node node) noexcept nogil:
    add_ids(met, lists.items, lists.spans[2 * slot_of(node)], lists.spans[2 * slot_of(node) + 1])


cdef inline void empty(IdSet* met) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(met.size):
        met.is_met[met.members[k]] = False
    met.size = 0


cdef int64_t list_below(const Tree* tree, const Lists* lists, IdSet* met, Node node, int64_t start) noexcept nogil:
    """Write the lists of a node's halves and then its own, from `start` on. Returns where they end."""
    if not is_leaf(node):
        start = list_below(tree, lists, met, lower_half(node), start)
        start = list_below(tree, lists, met, upper_half(node), start)
    met.members = lists.items + start
    if is_leaf(node):
        add_ids(met, lists.ids, node.first * LEAF, stop_of(tree, node))
    else:
        add_list(met, lists, lower_half(node))
        add_list(met, lists, upper_half(node))
    cdef int64_t stop = start + met.size
    lists.spans[2 * slot_of(node)], lists.spans[2 * slot_of(node) + 1] = start, stop
    empty(met)
    return stop


cdef Lists view_lists(id_lists) except *:
    cdef const uint32_t[::1] ids = id_lists.ids
    cdef uint32_t[::1] items = id_lists.items
    cdef int64_t[:, ::1] spans = id_lists.spans
    return Lists(&ids[0], &items[0], &spans[0, 0])


def list_ids(
    tree,
    id_lists,             # OUT: its items, which have room for every list at its longest, and its spans
    Py_ssize_t need,
    uint8_t[::1] is_met,  # scratch, by id: all zero before and after
):
    cdef Tree view = view_tree(tree)
    cdef Lists lists = view_lists(id_lists)
    cdef IdSet met = IdSet(&is_met[0], NULL, 0, need)
    with nogil:
        list_below(&view, &lists, &met, Node(0, view.n_leaves), 0)


cdef inline bint has_new_id(const IdSet* met, const Lists* lists, Node node) noexcept nogil:
    """A list that was cut short has more ids than have been met, so one of them is new."""
    cdef int64_t k
    for k in range(lists.spans[2 * slot_of(node)], lists.spans[2 * slot_of(node) + 1]):
        if not met.is_met[lists.items[k]]:
            return True
    return False


cdef void count_below(Search* search, const Lists* lists, IdSet* met, Py_ssize_t home, Node node) noexcept nogil:
    """Meet the ids of the neighbours in a node, on the side of the leaf `home` first, until there are enough."""
    cdef uint32_t bits
    cdef Py_ssize_t place
    cdef Node first = lower_half(node), second = upper_half(node)
    if met.size == met.need:
        return
    if not (node.first <= home < node.last or reaches(search, node)) or not has_new_id(met, lists, node):
        return
    if covers(search, node):
        add_list(met, lists, node)
    elif is_leaf(node):
        bits = near_bits(search, node)
        while bits:
            place = first_place(search, node, bits)
            add_ids(met, lists.ids, place, place + 1)
            bits &= bits - 1
    else:
        if home >= second.first:
            first, second = second, first
        count_below(search, lists, met, home, first)
        count_below(search, lists, met, home, second)


def find_cores(
    range_search, id_lists, Py_ssize_t need,
    uint8_t[::1] states,  # OUT, by place
    const uint32_t[::1] places,
    uint8_t[::1] is_met,  # scratch, by id: all zero before and after
    Py_ssize_t start, Py_ssize_t stop,
):
    """Decide the points at places[start:stop]."""
    cdef Search search = view_search(range_search)
    cdef Lists lists = view_lists(id_lists)
    cdef double[::1] point = np.empty(search.tree.dim)
    cdef uint32_t[::1] members = np.empty(need, np.uint32)
    cdef IdSet met = IdSet(&is_met[0], &members[0], 0, need)
    cdef Py_ssize_t i
    search.point = &point[0]
    with nogil:
        for i in range(start, stop):
            read_point(&search.tree, places[i], &point[0])
            count_below(&search, &lists, &met, places[i] // LEAF, Node(0, search.tree.n_leaves))
            states[places[i]] = met.size == need
            empty(&met)
