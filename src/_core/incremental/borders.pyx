"""Which group a non-core point is in.

It takes the first cell around it that has a core neighbour with which it shared a cluster before the step; failing
that, the first with any core neighbour. So it stays where it was, if it still may. By counts it always takes the first.

Invariant: applied to a point that was not queued, the rule would change nothing. So the result does not depend on which
further points were queued, nor on how the grid came about.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t

from gridclust._core.common.vector cimport NONE, Vector
from gridclust._core.incremental.grid cimport MOST_AROUND, Around, Cell, Entry, LiveGrid
from gridclust._core.incremental.grouping cimport CORE_POINT, NON_CORE_POINT, Point


cdef enum:
    MANY_CORES = 16  # in a cell; among fewer, the nearest spares too few borders to repay the search (table cliffs)


cdef const double* nearest_mate(LiveGrid grid, const Cell* cell, const double* position, int32_t old_group) noexcept:
    """Where a cell's core point nearest to a position is, if it was in this group before the step; else NULL."""
    cdef const Entry* entries = grid.entries_of(cell)
    cdef Py_ssize_t i, k, nearest = 0
    cdef double square, least = INFINITY
    grid.budget -= cell.n_cores
    for i in range(cell.n_cores):
        square = 0
        for k in range(3):
            square += (entries[i].position[k] - position[k]) * (entries[i].position[k] - position[k])
        if square < least:
            nearest, least = i, square
    if grid.grouping.group_before(entries[nearest].slot) != old_group:
        return NULL
    return entries[nearest].position


@cython.final
cdef class Borders:
    def __cinit__(self, LiveGrid grid):
        self.grid, self.grouping, self.queued = grid, grid.grouping, Vector()

    cdef int queue(self, Py_ssize_t slot) except -1:
        cdef Point* point = self.grouping.point(slot)
        if not (point.is_queued or self.grid.rules.append_only):
            self.queued.push(slot)
            point.is_queued = True
        return 0

    cdef bint may_skip(self) noexcept:
        """Whether old mates show that a border needs no look. In a step's later moves, it may have left them."""
        return self.grouping.is_first_move and not self.grid.rules.by_counts

    cdef int queue_for_new_core(self, const Around* around, Py_ssize_t slot, int32_t group) except -1:
        """It matters to noise, and to its old mates if it has left them. A cell that has a group has no noise."""
        cdef LiveGrid grid = self.grid
        cdef int32_t old_group = self.grouping.after_merges(self.grouping.group_before(slot))
        cdef bint only_noise = (old_group == NONE or old_group == group) and self.may_skip()
        cdef const Cell* cell
        cdef Py_ssize_t i
        cdef bint may_have_noise
        if grid.rules.append_only:
            return 0
        for i in range(around.size):
            cell = grid.cell(around.cells[i])
            may_have_noise = (cell.group == NONE) & grid.may_have_noise.data[around.cells[i]]
            if (cell.n_cores < cell.size) & (may_have_noise | (not only_noise)):
                self.queue_in_cell(cell, self.grouping.point(slot).position, NULL, group, False)
        return 0

    cdef int queue_for_lost_core(
        self, const Around* around, const double* position, Py_ssize_t slot, const Cell* own
    ) except -1:
        """It matters to the borders in its group, unless an old mate is in their cell or is seen to be near them.

        That mate is the point itself if it is core again, or else the nearest one in the cell that it was in.
        """
        cdef LiveGrid grid = self.grid
        cdef const Cell* cell
        cdef Point* point = self.grouping.point(slot)
        cdef const double* again = NULL
        if point.kind == CORE_POINT and self.may_skip():
            again = point.position
        elif own.n_cores >= MANY_CORES and self.may_skip():
            again = nearest_mate(grid, own, position, point.old_group)
        cdef int32_t mixed[MOST_AROUND]
        cdef Py_ssize_t i, n_mixed = 0
        for i in range(around.size):  # those with non-core points, without branches
            cell, mixed[n_mixed] = grid.cell(around.cells[i]), around.cells[i]
            n_mixed += cell.n_cores < cell.size
        for i in range(n_mixed):
            cell = grid.cell(mixed[i])
            if cell.n_cores and self.grouping.is_first_move:
                if self.grouping.group_before(grid.entries_of(cell).slot) == point.old_group:
                    continue
            self.queue_in_cell(cell, position, again, own.group, True)
        return 0

    cdef int queue_in_cell(
        self, const Cell* cell, const double* position, const double* unless, int32_t group, bint are_in_it
    ) except -1:
        """Queue the non-core points near a position that are in a group, or that are not. NULL is near them all.

        Those that are near `unless` are left out, if that is given.
        """
        cdef LiveGrid grid = self.grid
        cdef const Entry* entries = grid.entries_of(cell)
        cdef Py_ssize_t j
        grid.budget -= cell.size - cell.n_cores
        for j in range(cell.n_cores, cell.size):
            if position == NULL or grid.rules.by_counts or grid.are_near(position, entries[j].position):
                if unless != NULL and grid.are_near(unless, entries[j].position):
                    continue
                if (self.grouping.point(entries[j].slot).group == group) == are_in_it:
                    self.queue(entries[j].slot)
        return 0

    cdef int attach_queued(self) except -1:
        cdef Py_ssize_t i, slot
        for i in range(self.queued.size):
            slot = self.queued.ints()[i]
            self.grouping.point(slot).is_queued = False
            if self.grouping.point(slot).kind == NON_CORE_POINT and self.grid.budget >= 0:
                self.grouping.set_group(slot, self.choose_group(slot))
                if self.grouping.point(slot).group == NONE:
                    self.grid.may_have_noise.data[self.grouping.point(slot).cell] = True
        self.queued.clear()
        return 0

    cdef int32_t choose_group(self, Py_ssize_t slot) except -2:
        cdef LiveGrid grid = self.grid
        cdef const Point* point = self.grouping.point(slot)
        if point.is_counted and grid.entries_of(grid.cell(point.cell))[point.place].bound == 1:  # it is alone
            return NONE
        cdef const Around* around = grid.around(point.cell, point.position)
        cdef bint may_stay = self.grouping.group_before(slot) != NONE and not grid.rules.by_counts
        cdef int32_t first = NONE
        cdef const Cell* cell
        cdef Py_ssize_t i, j
        cdef bint has_choice = False
        if grid.cell(point.cell).n_cores and not grid.rules.by_counts:  # those are near, so only another group matters
            for i in range(around.size):
                cell = grid.cell(around.cells[i])
                has_choice |= (cell.group != grid.cell(point.cell).group) & (cell.n_cores > 0)
            if not has_choice:
                return grid.cell(point.cell).group
        for i in range(around.size):
            cell = grid.cell(around.cells[i])
            if (cell.group == first) | (cell.n_cores == 0) or not grid.has_core_near(cell, point.position):
                continue
            if first == NONE:
                first = cell.group
                if not may_stay:
                    break
            else:  # it has a choice, which is rare
                for j in range(around.size):
                    if self.has_old_mate_near(around.cells[j], slot):
                        return grid.cell(around.cells[j]).group
                break
        return first

    cdef bint has_old_mate_near(self, int32_t cell, Py_ssize_t slot) noexcept:
        cdef const Entry* entries = self.grid.entries_of(self.grid.cell(cell))
        cdef Py_ssize_t i
        self.grid.budget -= self.grid.cell(cell).n_cores
        for i in range(self.grid.cell(cell).n_cores):
            if self.grid.are_near(self.grouping.point(slot).position, entries[i].position):
                if self.grouping.group_before(entries[i].slot) == self.grouping.group_before(slot):
                    return True
        return False
