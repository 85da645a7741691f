"""Which points are core, as points come and go.

An entry keeps a bound on its number of neighbours rather than the number, so that a refit need not supply one.
Invariant, between moves: a core point's bound is a lower one and at least `need`; any other's is an upper one and below
`need`. A change nearby shifts the bound, and only if that breaks the invariant is the point counted again.
A bound that is known to be the exact number (`is_counted`) stays so, and then decides without a new count.

A cell with `need` points is core by itself. Its bounds are not kept up, and are reset when it falls below that.
"""

cimport cython
from libc.stdint cimport int32_t
from libc.string cimport memcpy

from gridclust._core.common.base cimport prefetch
from gridclust._core.common.vector cimport NONE, Vector
from gridclust._core.geometry.metric cimport AnyNorm3D
from gridclust._core.incremental.borders cimport Borders
from gridclust._core.incremental.grid cimport MOST_AROUND, Around, Cell, Entry, LiveGrid, are_near
from gridclust._core.incremental.grouping cimport ABSENT, CORE_POINT, NON_CORE_POINT, Point


cdef enum:
    UNKNOWN = 1 << 30  # as an upper bound
    FEW = 8            # points in a cell


# Most cells hold a few points, and a loop over each would end in a mispredicted branch. So the places of their entries
# are gathered first, and measured in one loop.
cdef struct Gathered:
    Py_ssize_t size
    int32_t places[FEW * (MOST_AROUND + 1)]


cdef inline void gather(Gathered* few, int32_t start, int32_t size) noexcept:
    cdef int32_t* places = few.places + few.size
    cdef int32_t j
    for j in range(FEW):
        places[j] = start + j
    few.size += size


@cython.final
cdef class Cores:
    def __cinit__(self, Borders borders):
        self.grid, self.grouping, self.borders = borders.grid, borders.grouping, borders
        self.to_recount, self.promoted, self.losses = Vector(), Vector(), Vector(sizeof(Loss))

    cdef int take_out(self, Py_ssize_t slot) except -1:
        cdef Point* point = self.grouping.point(slot)
        cdef Cell* cell = self.grid.cell(point.cell)
        if point.kind == CORE_POINT:
            self.demote(slot)
        cell.size -= 1
        self.grid.swap_entries(cell, point.place, cell.size)
        if not self.grid.rules.by_counts:
            self.shift_bounds(point, -1)
        if cell.size == self.grid.rules.need - 1:
            self.recount_cell(point.cell)
        return 0

    cdef int put_in(self, Py_ssize_t slot, int32_t cell) except -1:
        """Add a point as non-core; `find_cores` then decides."""
        cdef Point* point = self.grouping.point(slot)
        point.cell = cell
        cdef int32_t bound = UNKNOWN if self.grid.rules.by_counts else 1 + self.shift_bounds(point, 1)
        point.is_counted = bound < UNKNOWN
        self.grid.add_entry(slot, bound)
        if self.grid.cell(cell).size == self.grid.rules.need:
            self.recount_cell(cell)
        self.to_recount.push(slot)
        return self.borders.queue(slot)

    cdef int recount_cell(self, int32_t cell) except -1:
        """For a cell that has just reached `need` points, or fallen below."""
        cdef const Cell* record = self.grid.cell(cell)
        cdef Entry* entries = self.grid.entries_of(record)
        cdef Py_ssize_t j, first = record.n_cores if record.size >= self.grid.rules.need else 0
        for j in range(first, record.size):
            entries[j].bound = record.size if j < record.n_cores else UNKNOWN
            self.grouping.point(entries[j].slot).is_counted = False
            self.to_recount.push(entries[j].slot)
        self.grid.budget -= record.size
        return 0

    cdef int find_cores(self) except -1:
        """Count the points whose bounds no longer decide, and promote or demote them."""
        cdef LiveGrid grid = self.grid
        cdef Py_ssize_t i, slot
        cdef Point* point
        cdef Entry* entry
        for i in range(self.to_recount.size):
            prefetch(self.grouping.point(self.to_recount.ints()[i]))
        for i in range(self.to_recount.size):
            slot = self.to_recount.ints()[i]
            point = self.grouping.point(slot)
            if point.kind == ABSENT or grid.budget < 0:
                continue
            entry = grid.entries_of(grid.cell(point.cell)) + point.place
            if (entry.bound >= grid.rules.need) == (point.kind == CORE_POINT):
                continue
            if not point.is_counted or grid.cell(point.cell).size >= grid.rules.need:
                entry.bound = self.count_neighbours(point)
            if entry.bound >= grid.rules.need and point.kind == NON_CORE_POINT:
                self.promote(slot)
            elif entry.bound < grid.rules.need and point.kind == CORE_POINT:
                self.demote(slot)
                self.borders.queue(slot)
        self.to_recount.clear()
        return 0

    cdef int32_t shift_bounds(self, const Point* point, int32_t step) except -1:
        """Tell the neighbours of a point that came (1) or went (-1). Returns their number, or UNKNOWN."""
        cdef LiveGrid grid = self.grid
        cdef const Around* around = grid.around(point.cell, point.position)
        cdef Gathered few
        cdef Py_ssize_t i
        cdef const Cell* cell
        cdef int32_t first, count = 0, need = <int32_t>grid.rules.need
        cdef bint has_skipped = False
        few.size = 0
        for i in range(around.size):
            cell = grid.cell(around.cells[i])
            first = cell.n_cores if grid.rules.append_only else 0  # there, core points stay core
            first = cell.size if cell.size >= need else first
            has_skipped |= first > 0
            if cell.size - first <= FEW:
                gather(&few, cell.start + first, cell.size - first)
            elif grid.may_reach(cell, point.position):
                count += shift_entries(self, point.position, step, NULL, cell.start + first, cell.size - first)
        count += shift_entries(self, point.position, step, few.places, 0, few.size)
        return UNKNOWN if has_skipped else count

    cdef int32_t count_neighbours(self, Point* point) except -1:
        """Exact below `need`. Above, it goes on a little, so that the next departure needs no new count."""
        cdef LiveGrid grid = self.grid
        cdef Gathered few
        cdef Py_ssize_t i, first
        cdef const Cell* cell = grid.cell(point.cell)
        cdef int32_t count = cell.size
        cdef Py_ssize_t need = grid.rules.need, enough = need if grid.rules.append_only else need + need // 2 + 4
        point.is_counted = False
        if count >= need or grid.rules.by_counts:
            return count
        cdef const Around* around = grid.around(point.cell, point.position)
        few.size = 0
        for i in range(around.size):
            cell = grid.cell(around.cells[i])
            if around.cells[i] == point.cell:
                continue
            if cell.size <= FEW:
                gather(&few, cell.start, cell.size)
                if few.size >= 32:
                    count += count_entries(grid, point.position, few.places, 0, few.size)
                    few.size = 0
            elif grid.may_reach(cell, point.position):
                for first in range(0, cell.size, 32):
                    count += count_entries(grid, point.position, NULL, cell.start + first, min(32, cell.size - first))
                    if count >= enough:
                        break
            if count >= enough:
                return count
        point.is_counted = True
        return count + count_entries(grid, point.position, few.places, 0, few.size)

    cdef int promote(self, Py_ssize_t slot) except -1:
        cdef Point* point = self.grouping.change(slot)
        cdef Cell* cell = self.grid.cell(point.cell)
        self.grouping.set_group(slot, NONE)  # until it is linked
        self.grid.swap_entries(cell, point.place, cell.n_cores)
        cell.n_cores += 1
        point.kind = CORE_POINT
        return self.promoted.push(slot)

    cdef int demote(self, Py_ssize_t slot) except -1:
        cdef Point* point = self.grouping.change(slot)
        cdef Cell* cell = self.grid.cell(point.cell)
        cdef Loss* loss = <Loss*>self.losses.extend(1)
        memcpy(loss.position, point.position, sizeof(point.position))
        loss.cell, loss.slot = point.cell, <int32_t>slot
        cell.n_cores -= 1
        self.grid.swap_entries(cell, point.place, cell.n_cores)
        point.kind = NON_CORE_POINT
        return 0


cdef inline int32_t shift_entries(
    Cores cores, const double* position, int32_t step, const int32_t* places, Py_ssize_t start, Py_ssize_t n
) except -1:
    """Shift the bounds of those near a position, among n entries: at `places`, or else from `start`. Count them."""
    cdef Entry* entries = <Entry*>cores.grid.entries.data + start
    cdef Entry* entry
    cdef AnyNorm3D shape = cores.grid.rules.shape
    cdef double centre[3]
    cdef int32_t is_near, count = 0, crossed = <int32_t>cores.grid.rules.need - (step < 0)
    cdef Py_ssize_t i
    memcpy(centre, position, sizeof(centre))
    cores.grid.budget -= 2 * n
    for i in range(n):
        entry = entries + (i if places == NULL else places[i])
        is_near = are_near(&shape, centre, entry.position)
        count += is_near
        entry.bound += step * is_near
        if (entry.bound == crossed) & is_near:
            cores.to_recount.push(entry.slot)
    return count


cdef inline int32_t count_entries(
    LiveGrid grid, const double* position, const int32_t* places, Py_ssize_t start, Py_ssize_t n
) noexcept:
    """How many are near a position, among n entries: at `places`, or else from `start`."""
    cdef const Entry* entries = <Entry*>grid.entries.data + start
    cdef int32_t count = 0
    cdef Py_ssize_t i
    grid.budget -= 2 * n
    for i in range(n):
        count += grid.are_near(position, entries[i if places == NULL else places[i]].position)
    return count
