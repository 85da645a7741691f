# The graph of core cells. Links are not stored: new core points merge what they touch, and where core points were
# lost, searches from the loose ends find out whether the cluster still hangs together.

from column cimport NONE, extend, numbers_in, push
from libc.stdint cimport int32_t, uint32_t
from livecounts cimport unsettle_near
from livegrid cimport Around, cell_at, entries_of, find_around, has_core_near, is_near
from livestate cimport (CORE, Cell, Entry, Live, Loss, count_first_core, current, group_at, new_group, offer_first_core,
                        set_group, spot_at, touch_group)
from unionfind cimport find, join


cdef struct LooseEnd:
    int32_t cell
    int32_t next  # in its patch
    int32_t lost_core


cdef struct Visit:
    int32_t cell, search
    int32_t next  # in its search's queue


cdef struct Search:
    int32_t first, last  # of its queue
    int32_t piece        # the group that it became, if it ran dry


cdef inline int32_t merge(Live* live, int32_t a, int32_t b) except -1 nogil:
    """Move the members of the smaller group to the larger, and return that."""
    cdef int32_t slot
    if group_at(live, a).size < group_at(live, b).size:
        a, b = b, a
    touch_group(live, b)
    live.budget -= 40 * <Py_ssize_t>group_at(live, b).size
    while group_at(live, b).head != NONE:
        slot = group_at(live, b).head
        set_group(live, slot, a)
        if spot_at(live, slot).kind == CORE:
            cell_at(live, spot_at(live, slot).cell).group = a
    group_at(live, b).merged_into = a
    if group_at(live, b).first_core != NONE:
        count_first_core(live, group_at(live, b).first_core, -1)
        offer_first_core(live, a, group_at(live, b).first_core)
    return a


cdef inline int link_promoted(Live* live) except -1 nogil:
    cdef Around around
    cdef Py_ssize_t i, k, slot
    cdef Cell* own
    cdef const double* point
    cdef int32_t group, other
    for i in range(live.promoted.size):
        if live.budget < 0:
            break
        slot = numbers_in(&live.promoted)[i]
        own, point = cell_at(live, spot_at(live, slot).cell), spot_at(live, slot).point
        group = current(live, own.group)
        if group == NONE or not live.by_counts:  # by counts, a cell's first core point does all there is to do
            find_around(live, point, &around)
            for k in range(around.size):
                other = current(live, cell_at(live, around.cells[k]).group)  # a cell with none yet will find us
                if other != NONE and other != group and has_core_near(live, cell_at(live, around.cells[k]), point):
                    group = other if group == NONE else merge(live, group, other)
            if group == NONE:
                group = new_group(live)
            unsettle_near(live, &around, point, NONE)
        own.group = group
        set_group(live, slot, group)
        offer_first_core(live, group, <int32_t>slot)
    return 0


cdef inline bint cells_touch(Live* live, const Cell* a, const Cell* b) noexcept nogil:
    cdef Py_ssize_t i
    if a.n_cores > b.n_cores:
        a, b = b, a
    for i in range(a.n_cores):
        if live.budget < 0 or has_core_near(live, b, entries_of(live, a)[i].point):
            return True
    return False


cdef inline LooseEnd* end_at(const Live* live, Py_ssize_t end) noexcept nogil:
    return <LooseEnd*>live.loose_ends.data + end


cdef inline int32_t loose_end(Live* live, int32_t cell) except -1 nogil:
    cdef int32_t end = cell_at(live, cell).loss
    if end == NONE:
        end = <int32_t>extend(&live.loose_ends, 1)
        cell_at(live, cell).loss = end
        end_at(live, end)[0] = LooseEnd(cell, NONE, False)
        push(&live.patches, end)
    return end


cdef inline bint probes_touch(const Live* live, const Cell* a, const Cell* b) noexcept nogil:
    """A few pairs from two crowded cells, which mostly spare a look at all of their points."""
    cdef const Entry* ours = entries_of(live, a)
    cdef const Entry* theirs = entries_of(live, b)
    cdef Py_ssize_t k
    for k in range(min(a.n_cores, b.n_cores, 32)):
        if is_near(live, ours[k].point, theirs[k].point):
            return True
    return False


cdef inline int find_lost_links(Live* live) except -1 nogil:
    """Gather the ends of links that may be lost into patches: ends that share such a link are in one."""
    cdef Around around
    cdef Py_ssize_t i, k
    cdef const Loss* loss
    cdef Cell* own
    cdef const Cell* other
    cdef int32_t end, other_end
    for i in range(live.losses.size):
        end = loose_end(live, <int32_t>(<Loss*>live.losses.data)[i].cell)
        own = cell_at(live, end_at(live, end).cell)
        end_at(live, end).lost_core, own.group = True, current(live, own.group)
    for i in range(live.losses.size):
        loss = <Loss*>live.losses.data + i
        own = cell_at(live, loss.cell)
        if live.budget < 0 or (live.by_counts and (own.n_cores or own.visit != NONE)):
            continue
        own.visit = 0 if live.by_counts else NONE  # by counts, once for each cell that is no longer dense
        find_around(live, loss.point, &around)
        unsettle_near(live, &around, loss.point, own.group)
        for k in range(around.size):
            other = cell_at(live, around.cells[k])
            if other == own or other.group != own.group or probes_touch(live, own, other):
                continue
            if (other.loss != NONE and end_at(live, other.loss).lost_core) or has_core_near(live, other, loss.point):
                if not cells_touch(live, own, other):
                    other_end = loose_end(live, around.cells[k])
                    join(<uint32_t*>live.patches.data, own.loss, other_end)
    return 0


cdef inline Visit* visit_at(const Live* live, Py_ssize_t visit) noexcept nogil:
    return <Visit*>live.visits.data + visit


cdef inline Search* search_at(const Live* live, Py_ssize_t search) noexcept nogil:
    return <Search*>live.searches.data + search


cdef inline int32_t search_of(const Live* live, Py_ssize_t visit) noexcept nogil:
    return find(<uint32_t*>live.joined.data, visit_at(live, visit).search)


cdef inline void append_queue(Live* live, int32_t search, int32_t first, int32_t last) noexcept nogil:
    cdef Search* queue = search_at(live, search)
    if first == NONE:
        return
    if queue.first == NONE:
        queue.first = first
    else:
        visit_at(live, queue.last).next = first
    queue.last = last


cdef inline int visit_cell(Live* live, int32_t cell, int32_t search) except -1 nogil:
    cdef int32_t visit = <int32_t>extend(&live.visits, 1)
    visit_at(live, visit)[0] = Visit(cell, search, NONE)
    cell_at(live, cell).visit = visit
    append_queue(live, search, visit, visit)
    return 0


cdef inline int take_step(Live* live, int32_t search) except -1 nogil:
    """Expand the next cell of a search, and return how many searches ended by meeting it or running dry."""
    cdef Around around
    cdef Py_ssize_t k
    cdef int32_t met, root, n_ended = 0, visit = search_at(live, search).first
    cdef const Cell* own = cell_at(live, visit_at(live, visit).cell)
    cdef const Cell* other
    search_at(live, search).first = visit_at(live, visit).next
    find_around(live, entries_of(live, own).point, &around)
    for k in range(around.size):
        other = cell_at(live, around.cells[k])
        met = NONE if other.visit == NONE else search_of(live, other.visit)
        if other.group != own.group or met == search or not cells_touch(live, own, other):
            continue
        if met == NONE:
            visit_cell(live, around.cells[k], search)
        else:
            root = join(<uint32_t*>live.joined.data, search, met)
            met, search = search + met - root, root
            append_queue(live, search, search_at(live, met).first, search_at(live, met).last)
            search_at(live, met).first = NONE
            n_ended += 1
    return n_ended + (search_at(live, search).first == NONE)


cdef inline int search_patch(Live* live, int32_t end) except -1 nogil:
    """Search from each end in turn until one search is left. Each that ran dry has found a piece that came off."""
    cdef Py_ssize_t i, n_running, n_kept
    cdef int32_t cell, search
    live.visits.size = live.searches.size = live.joined.size = live.running.size = 0
    while end != NONE:
        cell, end = end_at(live, end).cell, end_at(live, end).next
        if cell_at(live, cell).n_cores == 0:
            continue
        # A piece that came off earlier may have been all that held this patch to the rest: ask the rest instead.
        while group_at(live, cell_at(live, cell).group).stand_in != NONE:
            cell = group_at(live, cell_at(live, cell).group).stand_in
        if cell_at(live, cell).visit == NONE:
            search = <int32_t>extend(&live.searches, 1)
            search_at(live, search)[0] = Search(NONE, NONE, NONE)
            push(&live.joined, search)
            push(&live.running, search)
            visit_cell(live, cell, search)
    n_running = live.running.size
    while n_running > 1 and live.budget >= 0:
        n_kept = 0
        for i in range(live.running.size):
            search = numbers_in(&live.running)[i]
            if n_running > 1 and search_at(live, search).first != NONE:
                n_running -= take_step(live, search)
            numbers_in(&live.running)[n_kept] = search
            n_kept += search_at(live, search).first != NONE
        live.running.size = n_kept
    if live.budget >= 0:
        cut_off_pieces(live)
    for i in range(live.visits.size):
        cell_at(live, visit_at(live, i).cell).visit = NONE
    return 0


cdef inline int cut_off_pieces(Live* live) except -1 nogil:
    cdef Around around
    cdef Py_ssize_t i, j
    cdef int32_t rest = NONE
    cdef Search* search
    cdef Cell* cell
    for i in range(live.visits.size):  # the search that is left or, if the last two met and ran dry, that one
        if search_at(live, search_of(live, i)).first != NONE:
            rest = <int32_t>i
    if rest == NONE:
        rest = <int32_t>live.visits.size - 1
    for i in range(live.visits.size):
        if search_of(live, i) == search_of(live, rest):
            continue
        search, cell = search_at(live, search_of(live, i)), cell_at(live, visit_at(live, i).cell)
        if search.piece == NONE:
            search.piece = new_group(live)
            group_at(live, search.piece).stand_in = visit_at(live, rest).cell
        find_around(live, entries_of(live, cell).point, &around)
        unsettle_near(live, &around, NULL, cell.group)
        cell.group = search.piece
        live.budget -= 40 * <Py_ssize_t>cell.n_cores
        for j in range(cell.n_cores):
            set_group(live, entries_of(live, cell)[j].slot, cell.group)
    return 0


cdef inline int split_where_cut(Live* live) except -1 nogil:
    cdef int32_t end, root
    cdef Cell* cell
    find_lost_links(live)
    for end in range(live.loose_ends.size):
        cell, root = cell_at(live, end_at(live, end).cell), find(<uint32_t*>live.patches.data, end)
        cell.loss = cell.visit = NONE
        if cell.n_cores == 0:
            cell.group = NONE
        if root != end:
            end_at(live, end).next, end_at(live, root).next = end_at(live, root).next, end
    for end in range(live.loose_ends.size):
        if numbers_in(&live.patches)[end] == end and end_at(live, end).next != NONE and live.budget >= 0:
            search_patch(live, end)
    return 0
