# Window counts: which objects are core, and which cluster a border object is in.
#
# An entry keeps a bound on its neighbours rather than their number, so that a refit need not supply one. Only when
# changes nearby push the bound past `need` is the point counted again. Cells that hold `need` points are skipped.

from column cimport NONE, extend, numbers_in, push
from libc.stdint cimport int32_t
from libc.string cimport memcpy
from livegrid cimport (Around, add_entry, cell_at, entries_of, find_around, has_core_near, is_near, may_reach,
                       swap_entries)
from livestate cimport CORE, PLAIN, Cell, Entry, Live, Loss, Spot, current, group_before, set_group, spot_at
from metric cimport near


cdef enum:
    UNKNOWN = 1 << 30  # as an upper bound


cdef inline int unsettle(Live* live, Py_ssize_t slot) except -1 nogil:
    if not (spot_at(live, slot).is_unsettled or live.only_grows):
        push(&live.unsettled, slot)
        spot_at(live, slot).is_unsettled = True
    return 0


cdef inline int32_t shift_bounds(Live* live, const double* point, int32_t step) except -1 nogil:
    """Tell the points near one that came (1) or went (-1). Returns an upper bound on their number."""
    cdef Around around
    cdef Py_ssize_t i, j, first
    cdef const Cell* cell
    cdef Entry* entries
    cdef int32_t found, count = 0, crossed = <int32_t>live.need - (step < 0)
    cdef bint skipped = False
    find_around(live, point, &around)
    for i in range(around.size):
        cell = cell_at(live, around.cells[i])
        first = cell.size if cell.size >= live.need else cell.n_cores if live.only_grows else 0
        entries, skipped = entries_of(live, cell), skipped | (first > 0)
        if first == cell.size or not may_reach(live, cell, point):
            continue
        live.budget -= 2 * (cell.size - first)
        for j in range(first, cell.size):
            found = near(&live.shape, point, entries[j].point)
            count += found
            entries[j].bound += step * found
            if (entries[j].bound == crossed) & found & ((j < cell.n_cores) == (step < 0)):
                push(&live.doubted, entries[j].slot)
    return UNKNOWN if skipped else count


cdef inline int doubt_cell(Live* live, const Cell* cell) except -1 nogil:
    """The cell has just reached `need` points, or fallen below."""
    cdef Entry* entries = entries_of(live, cell)
    cdef Py_ssize_t j
    for j in range(cell.n_cores if cell.size == live.need else 0, cell.size):
        entries[j].bound = cell.size if j < cell.n_cores else UNKNOWN
        push(&live.doubted, entries[j].slot)
    live.budget -= cell.size
    return 0


cdef inline int demote(Live* live, Py_ssize_t slot) except -1 nogil:
    cdef Spot* spot = spot_at(live, slot)
    cdef Cell* cell = cell_at(live, spot.cell)
    cdef Py_ssize_t place = extend(&live.losses, 1)
    cdef Loss* loss = <Loss*>live.losses.data + place
    memcpy(loss.point, spot.point, 3 * sizeof(double))
    loss.cell = spot.cell
    cell.n_cores -= 1
    swap_entries(live, cell, spot.place, cell.n_cores)
    spot.kind = PLAIN
    return 0


cdef inline int promote(Live* live, Py_ssize_t slot) except -1 nogil:
    cdef Spot* spot = spot_at(live, slot)
    cdef Cell* cell = cell_at(live, spot.cell)
    set_group(live, slot, NONE)
    swap_entries(live, cell, spot.place, cell.n_cores)
    cell.n_cores += 1
    spot.kind = CORE
    return push(&live.promoted, slot)


cdef inline int take_out(Live* live, Py_ssize_t slot) except -1 nogil:
    cdef Spot* spot = spot_at(live, slot)
    cdef Cell* cell = cell_at(live, spot.cell)
    if spot.kind == CORE:
        demote(live, slot)
    cell.size -= 1
    swap_entries(live, cell, spot.place, cell.size)
    if not live.by_counts:
        shift_bounds(live, spot.point, -1)
    if cell.size == live.need - 1:
        doubt_cell(live, cell)
    return 0


cdef inline int put_in(Live* live, Py_ssize_t slot, int32_t into) except -1 nogil:
    cdef Spot* spot = spot_at(live, slot)
    spot.cell = into
    add_entry(live, slot, UNKNOWN if live.by_counts else 1 + shift_bounds(live, spot.point, 1))
    if cell_at(live, into).size == live.need:
        doubt_cell(live, cell_at(live, into))
    push(&live.doubted, slot)
    return unsettle(live, slot)


cdef inline int32_t count_neighbours(Live* live, const Spot* spot) noexcept nogil:
    """Exact below `need`. Above, it goes on a little, so that the next departure needs no new count."""
    cdef Around around
    cdef Py_ssize_t i, j = 0, first
    cdef const Cell* cell = cell_at(live, spot.cell)
    cdef const Entry* entries
    cdef int32_t count = cell.size
    cdef Py_ssize_t enough = live.need if live.only_grows else live.need + live.need // 2 + 4
    if count >= live.need or live.by_counts:
        return count
    find_around(live, spot.point, &around)
    for i in range(around.size):
        cell = cell_at(live, around.cells[i])
        if around.cells[i] == spot.cell or not may_reach(live, cell, spot.point):
            continue
        entries = entries_of(live, cell)
        for first in range(0, cell.size, 32):
            for j in range(first, min(first + 32, cell.size)):
                count += near(&live.shape, spot.point, entries[j].point)
            live.budget -= 2 * (j + 1 - first)
            if count >= enough:
                return count
    return count


cdef inline int find_cores(Live* live) except -1 nogil:
    cdef Py_ssize_t i, slot
    cdef Spot* spot
    cdef Entry* entry
    for i in range(live.doubted.size):
        slot = numbers_in(&live.doubted)[i]
        spot = spot_at(live, slot)
        if spot.kind < PLAIN or live.budget < 0:
            continue
        entry = entries_of(live, cell_at(live, spot.cell)) + spot.place
        if (entry.bound >= live.need) == (spot.kind == CORE):
            continue
        entry.bound = count_neighbours(live, spot)
        if entry.bound >= live.need and spot.kind == PLAIN:
            promote(live, slot)
        elif entry.bound < live.need and spot.kind == CORE:
            demote(live, slot)
            unsettle(live, slot)
    return 0


cdef inline int unsettle_near(Live* live, const Around* around, const double* point, int32_t group) except -1 nogil:
    """Have the non-core points of a group looked at again: those near a point or, without one, all in the cells."""
    cdef Py_ssize_t i, j
    cdef const Cell* cell
    cdef const Entry* entries
    for i in range(0 if live.only_grows else around.size):
        cell = cell_at(live, around.cells[i])
        entries = entries_of(live, cell)
        live.budget -= cell.size - cell.n_cores
        for j in range(cell.n_cores, cell.size):
            if point == NULL or is_near(live, point, entries[j].point):
                if spot_at(live, entries[j].slot).group == group:
                    unsettle(live, entries[j].slot)
    return 0


cdef inline int attach_borders(Live* live) except -1 nogil:
    """A border object stays in the cluster that it was in, if it still may."""
    cdef Around around
    cdef Py_ssize_t i, k, slot
    cdef Spot* spot
    cdef const Cell* cell
    cdef int32_t preferred, chosen
    for i in range(live.unsettled.size):
        slot = numbers_in(&live.unsettled)[i]
        spot = spot_at(live, slot)
        spot.is_unsettled = False
        if spot.kind != PLAIN or live.budget < 0:
            continue
        preferred, chosen = current(live, group_before(live, slot)), NONE
        find_around(live, spot.point, &around)
        for k in range(around.size):
            cell = cell_at(live, around.cells[k])
            if (chosen == NONE or cell.group == preferred) and has_core_near(live, cell, spot.point):
                chosen = cell.group
                if chosen == preferred or preferred == NONE:
                    break
        set_group(live, slot, chosen)
    return 0
