# The state of the incremental engine, and its book-keeping: who is in which group, and what this call has changed.
#
# A spot is an object's place in the clustering, under the same slot as in the object table. A group is a cluster
# under a number that means nothing outside; liveidentity.pxd gives groups their lasting ids.

from column cimport NONE, Column, extend, numbers_in, pop, push
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memset
from metric cimport AnySpace


cdef enum:  # in place of a row of new positions
    EXPIRED = -1
    REMOVED = -2


cdef enum:  # what a spot is
    ABSENT
    PLAIN
    CORE


cdef enum:  # what an object did in this call
    STAYED
    MOVED
    WAS_EXPIRED
    WAS_REMOVED


cdef struct Spot:
    double point[3]  # in two dimensions the third is 0
    int64_t arrival
    int32_t kind, group
    int32_t change       # its place in the journal
    int32_t cell, place  # in the live grid
    int32_t next, previous  # among its group's members; like the two above, valid while the grid is
    int32_t is_unsettled


cdef struct Group:
    double total[3]  # of its members' points
    double since
    int64_t id
    int32_t announced, size, head
    int32_t merged_into  # within a call
    int32_t touch        # its place among this call's touched groups
    int32_t stand_in     # within a call: a cell of the group that it was cut from
    int32_t listed_as    # while members are being listed
    int32_t first_core   # only where objects never leave


cdef struct Change:
    int32_t slot, old_group, fate


cdef struct Touch:
    Group before
    int32_t group
    int32_t n_changed  # of its old members
    int32_t heir, parent, adopted, latest  # overlaps
    int32_t lives_on, unused
    int32_t n_fates[4]


cdef struct Entry:
    double point[3]
    int32_t slot
    int32_t bound  # on its number of neighbours: a lower one if it is core, else an upper one


cdef struct Cell:
    int32_t start, size, capacity  # among the entries
    int32_t n_cores                # these come first
    int32_t group, box
    int32_t loss   # if it lost a core point in this call, its place among the loose ends
    int32_t visit  # in a search


cdef struct Block:  # 64 cells: 8 x 8, or 4 x 4 x 4
    int64_t key[4]
    uint64_t occupied
    int32_t start, capacity  # among the cell lists


cdef struct Reach:  # the cells of one block that a stencil covers
    int64_t step[3]
    uint64_t cells


cdef struct Loss:  # a point that is core no longer, or not here
    double point[3]
    int64_t cell


cdef struct Counters:
    int64_t n_live, n_arrived, n_blocks, has_grid


cdef struct Live:
    AnySpace shape
    int64_t need       # neighbours of a core point; by_counts: objects in a dense cell
    bint by_counts     # DG2CEP
    bint only_grows    # partial_fit: no removals, and no borders kept
    int64_t n_bands    # by_counts on the sphere, else 0
    double side
    int block_bits[3]
    const Reach* reaches
    const int32_t* reach_starts  # by a cell's place in its block
    int64_t budget     # of steps, after which a refit is the cheaper way
    Counters counters
    # Lasting:
    Column spots, groups, free_groups, journal, touched, first_cores
    Column blocks, cell_lists, cells, entries, boxes
    # Within a call:
    Column doubted, promoted, unsettled, losses, loose_ends, patches, visits, searches, joined, running
    Column overlaps, overlap_index


cdef inline Spot* spot_at(const Live* live, Py_ssize_t slot) noexcept nogil:
    return <Spot*>live.spots.data + slot


cdef inline Group* group_at(const Live* live, Py_ssize_t group) noexcept nogil:
    return <Group*>live.groups.data + group


cdef inline Touch* touch_of(const Live* live, Py_ssize_t group) noexcept nogil:
    return <Touch*>live.touched.data + group_at(live, group).touch


cdef inline int32_t current(const Live* live, int32_t group) noexcept nogil:
    while group != NONE and group_at(live, group).merged_into != NONE:
        group = group_at(live, group).merged_into
    return group


cdef inline int32_t group_before(const Live* live, Py_ssize_t slot) noexcept nogil:
    cdef Spot* spot = spot_at(live, slot)
    return spot.group if spot.change == NONE else (<Change*>live.journal.data)[spot.change].old_group


cdef inline int touch_group(Live* live, int32_t group) except -1 nogil:
    """Keep a group as it was before the call."""
    cdef Touch* touch
    cdef Py_ssize_t place
    if group_at(live, group).touch == NONE:
        place = extend(&live.touched, 1)
        touch = <Touch*>live.touched.data + place
        touch.before, touch.group = group_at(live, group)[0], group
        group_at(live, group).touch = <int32_t>place
    return 0


cdef inline int32_t new_group(Live* live) except -1 nogil:
    cdef int32_t group = pop(&live.free_groups) if live.free_groups.size else <int32_t>extend(&live.groups, 1)
    cdef Group* record = group_at(live, group)
    memset(record, 0, sizeof(Group))
    record.id = record.head = record.merged_into = record.touch = NONE
    record.stand_in = record.listed_as = record.first_core = NONE
    touch_group(live, group)
    return group


cdef inline Change* note_change(Live* live, Py_ssize_t slot) except NULL nogil:
    cdef Spot* spot = spot_at(live, slot)
    if spot.change == NONE:
        spot.change = <int32_t>extend(&live.journal, 1)
        (<Change*>live.journal.data)[spot.change] = Change(<int32_t>slot, spot.group, STAYED)
    return <Change*>live.journal.data + spot.change


cdef inline void enlist(Live* live, Py_ssize_t slot) noexcept nogil:
    cdef Spot* spot = spot_at(live, slot)
    cdef Group* group = group_at(live, spot.group)
    spot.next, spot.previous = group.head, NONE
    if group.head != NONE:
        spot_at(live, group.head).previous = <int32_t>slot
    group.head = <int32_t>slot


cdef inline int set_group(Live* live, Py_ssize_t slot, int32_t new) except -1 nogil:
    cdef Spot* spot = spot_at(live, slot)
    cdef Group* group
    cdef Py_ssize_t k
    if spot.group == new:
        return 0
    note_change(live, slot)
    if spot.group != NONE:
        touch_group(live, spot.group)
        group = group_at(live, spot.group)
        group.size -= 1
        for k in range(3):
            group.total[k] = group.total[k] - spot.point[k] if group.size else 0
        if live.counters.has_grid:
            if spot.previous == NONE:
                group.head = spot.next
            else:
                spot_at(live, spot.previous).next = spot.next
            if spot.next != NONE:
                spot_at(live, spot.next).previous = spot.previous
    spot.group = new
    if new != NONE:
        touch_group(live, new)
        group = group_at(live, new)
        group.size += 1
        for k in range(3):
            group.total[k] += spot.point[k]
        if live.counters.has_grid:
            enlist(live, slot)
    return 0


# Where objects never leave, a cluster's number is the rank of its first core row. A Fenwick tree counts those.

cdef inline int count_first_core(Live* live, Py_ssize_t row, int32_t step) except -1 nogil:
    cdef Column* tree = &live.first_cores
    cdef Py_ssize_t size
    while tree.size <= row:
        size = tree.size
        extend(tree, max(size, 1))
        memset(numbers_in(tree) + size, 0, max(size, 1) * sizeof(int32_t))
        numbers_in(tree)[tree.size - 1] = numbers_in(tree)[size - 1] if size else 0
    while row < tree.size:
        numbers_in(tree)[row] += step
        row |= row + 1
    return 0


cdef inline int32_t first_cores_before(const Live* live, Py_ssize_t row) noexcept nogil:
    cdef int32_t count = 0
    while row:
        count += numbers_in(&live.first_cores)[row - 1]
        row &= row - 1
    return count


cdef inline int offer_first_core(Live* live, int32_t group, int32_t row) except -1 nogil:
    cdef Group* record = group_at(live, group)
    if live.only_grows and (record.first_core == NONE or row < record.first_core):
        if record.first_core != NONE:
            count_first_core(live, record.first_core, -1)
        count_first_core(live, row, 1)
        record.first_core = row
    return 0
