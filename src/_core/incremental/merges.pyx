"""New core points join, and merge, the groups that they touch.

Invariant afterwards: any two core points that are neighbours are in one group. A group may still hold parts that lost
core points have disconnected; splits.pyx deals with those.
"""

from libc.stdint cimport int32_t

from gridclust._core.common.vector cimport NONE
from gridclust._core.incremental.cores cimport Cores
from gridclust._core.incremental.grid cimport Around, Cell, LiveGrid
from gridclust._core.incremental.grouping cimport CORE_POINT, Grouping, Point


cdef int link_promoted(Cores cores) except -1:
    cdef LiveGrid grid = cores.grid
    cdef Grouping grouping = cores.grouping
    cdef const Around* around
    cdef Py_ssize_t i, k, slot
    cdef const Point* point
    cdef const Cell* cell
    cdef int32_t group, other
    for i in range(cores.promoted.size):
        if grid.budget < 0:
            break
        slot = cores.promoted.ints()[i]
        point = grouping.point(slot)
        group = grouping.after_merges(grid.cell(point.cell).group)
        if group == NONE or not grid.rules.by_counts:  # by counts, a cell's first core point does all there is to do
            around = grid.around(point.cell, point.position)
            for k in range(around.size):
                cell = grid.cell(around.cells[k])
                if (cell.group == NONE) | (cell.group == group):  # a cell with no group yet will find us in its turn
                    continue
                other = grouping.after_merges(cell.group)
                if other != group and grid.has_core_near(cell, point.position):
                    group = other if group == NONE else merge(grid, group, other)
            if group == NONE:
                group = grouping.new_group()
            cores.borders.queue_for_new_core(around, slot, group)
        grid.cell(point.cell).group = group
        grouping.set_group(slot, group)
        grouping.offer_first_core(group, <int32_t>slot)
    cores.promoted.clear()
    return 0


cdef int32_t merge(LiveGrid grid, int32_t a, int32_t b) except -1:
    """Move the members of the smaller group to the larger, and return that."""
    cdef Grouping grouping = grid.grouping
    cdef int32_t slot
    if grouping.group(a).size < grouping.group(b).size:
        a, b = b, a
    grouping.touch_group(b)
    grid.budget -= 40 * <Py_ssize_t>grouping.group(b).size
    while grouping.group(b).first_member != NONE:
        slot = grouping.group(b).first_member
        grouping.set_group(slot, a)
        if grouping.point(slot).kind == CORE_POINT:
            grid.cell(grouping.point(slot).cell).group = a
    grouping.group(b).merged_into = a
    if grouping.group(b).first_core != NONE:
        grouping.ranks.add(grouping.group(b).first_core, -1)
        grouping.offer_first_core(a, grouping.group(b).first_core)
    return a
