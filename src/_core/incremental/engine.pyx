"""The incremental engine behind ClusterStream and partial_fit.

A *move* is `begin_move`, `apply` for its changes, and `end_move`. A small move is worked out on the live grid. A large
one is left to a batch fit, and so is a small one that runs out of its budget of steps.

Invariant: after a move, the core points and their groups are DBSCAN's. The grid is only a cache of the grouping. If a
move raises, the engine is unusable: its owner rolls the grouping back, and makes a new one.
"""

import numpy as np

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport INT64_MAX, int32_t, int64_t, uint8_t
from libc.string cimport memcmp, memcpy

from gridclust._core.common.base cimport prefetch
from gridclust._core.common.vector cimport NONE
from gridclust._core.geometry.metric cimport view_ball
from gridclust._core.incremental.borders cimport Borders
from gridclust._core.incremental.cores cimport Cores
from gridclust._core.incremental.grid cimport FITS_CACHE, Around, BlockStep, Cell, LiveGrid
from gridclust._core.incremental.grouping cimport ABSENT, MOVED, NON_CORE_POINT, STAYED, Group, Grouping, Point
from gridclust._core.incremental.merges cimport link_promoted
from gridclust._core.incremental.ranks cimport Ranks
from gridclust._core.incremental.splits cimport Splits


cdef enum:
    IDLE_A_CHANGE = 256  # idle slots that cost a refit as much as one change costs a small move
    FETCHED_TOGETHER = 32  # changes whose surroundings stay in the cache (table gain_stream_calls)


@cython.final
cdef class Engine:
    def __cinit__(self, route):
        cdef const int64_t[:, ::1] stencil = route.stencil.steps
        cdef const int32_t[::1] starts = route.stencil.starts
        self.route, self.refit_share = route, route.refit_share
        self.least_steps, self.steps_a_point = route.least_steps, route.steps_a_point
        self.rules.shape.ball, self.rules.need, self.rules.side = view_ball(route.ball), route.need, route.side
        self.rules.by_counts, self.rules.n_bands = route.by_counts, route.n_bands
        self.rules.append_only, self.rules.block_bits = route.append_only, route.stencil.block_bits
        self.rules.stencil, self.rules.stencil_starts = <const BlockStep*>&stencil[0, 0], &starts[0]
        self.grouping = Grouping(route.ball.dim, route.ball.eps)
        if route.append_only:
            self.grouping.ranks = Ranks()

    @property
    def n_live(self):
        return self.grouping.n_live

    # Moves

    cdef int begin_move(self, Py_ssize_t n_changes, Py_ssize_t n_slots, Py_ssize_t n_idle) except -1:
        """`n_idle` slots are kept for objects that are not live. A refit would pass over them too."""
        self.ran_out, self.grouping.is_first_move = False, self.grouping.changed.size == 0
        if self.refit_share and n_changes <= 32 + self.grouping.n_live // self.refit_share + n_idle // IDLE_A_CHANGE:
            self.need_grid()
            self.grid.budget = self.least_steps + self.steps_a_point * self.grouping.n_live
            if self.rules.by_counts:  # a refit would take the same steps
                self.grid.budget = INT64_MAX
        else:
            self.drop_grid()
            self.grouping.empty_all_groups()
            self.grouping.points.expect_edits(self.grouping.n_live)
        return self.grouping.add_slots(n_slots)

    cdef int apply(self, const int32_t* slots, const double* positions, const uint8_t* fates, Py_ssize_t n) except -1:
        """Points whose fate is STAYED go to their positions, which have three numbers each. The others leave."""
        cdef int32_t cells[MOST_AT_ONCE]
        cdef int stage
        cdef Py_ssize_t i
        if n > 1 and self.grid is not None and self.grid.cells.size > FITS_CACHE and not self.rules.n_bands:
            for stage in range(3):
                for i in range(n):
                    self.grid.expect(positions + 3 * i, stage)
        for i in range(n):  # all new cells first, so that the lists of cells stay valid
            prefetch(self.grouping.point(slots[i]))
            cells[i] = self.grid.cell_for(positions + 3 * i) if self.grid is not None and fates[i] == STAYED else NONE
        for i in range(n):
            if self.grid is not None and self.grid.budget < 0:
                self.drop_grid()
                self.grouping.empty_all_groups()
                self.ran_out = True
            if i % FETCHED_TOGETHER == 0 and self.grid is not None:
                self.expect_moves(slots + i, positions + 3 * i, cells + i, min(<Py_ssize_t>FETCHED_TOGETHER, n - i))
            if fates[i] == STAYED:
                self.place(slots[i], positions + 3 * i, cells[i])
            else:
                self.leave(slots[i], fates[i])
            if self.rules.append_only and self.grid is not None and self.cores.to_recount.size >= 16:
                self.cores.find_cores()  # nothing is ever undone, so this need not wait until the cells are cold
                link_promoted(self.cores)
        return 0

    cdef int expect_moves(
        self, const int32_t* slots, const double* positions, const int32_t* cells, Py_ssize_t n
    ) except -1:
        """List the cells around those that these points leave and enter, and start to fetch them and their points.

        The moves would do the same one by one, and wait for memory each time. The budget is charged then.
        """
        cdef int32_t listed[2 * FETCHED_TOGETHER]
        cdef Py_ssize_t i, size = 0
        cdef int64_t budget = self.grid.budget
        cdef const Point* point
        if n == 1 or self.rules.by_counts or self.grid.cells.size > FITS_CACHE:
            return 0
        for i in range(n):
            point = self.grouping.point(slots[i])
            if cells[i] != NONE and memcmp(positions + 3 * i, point.position, sizeof(point.position)) != 0:
                self.grid.around(cells[i], positions + 3 * i)
                listed[size], size = cells[i], size + 1
            if point.kind != ABSENT and point.cell != cells[i]:
                self.grid.around(point.cell, point.position)
                listed[size], size = point.cell, size + 1
        self.grid.expect_around(listed, size)
        self.grid.budget = budget
        return 0

    cdef int place(self, Py_ssize_t slot, const double* position, int32_t cell) except -1:
        cdef Point* point = self.grouping.point(slot)
        cdef bint was_there = point.kind != ABSENT
        cdef int32_t group = point.group
        cdef double squared_step = 0
        cdef Py_ssize_t k
        if was_there and memcmp(position, point.position, sizeof(point.position)) == 0:
            return 0
        for k in range(3):
            squared_step += (position[k] - point.position[k]) * (position[k] - point.position[k])
        # A step of up to eps/2 is the jitter of standing still.
        self.grouping.change(slot).fate = MOVED if 4 * squared_step > self.rules.shape.ball.limit else STAYED
        if not was_there:
            point.kind = NON_CORE_POINT
            self.grouping.n_live += 1
        if self.grid is None:
            memcpy(point.position, position, sizeof(point.position))
            return 0
        cdef bint keeps_its_place = was_there and self.rules.by_counts and cell == point.cell
        self.grouping.set_group(slot, NONE)
        if was_there and not keeps_its_place:
            self.cores.take_out(slot)
        memcpy(point.position, position, sizeof(point.position))
        if keeps_its_place:
            return self.grouping.set_group(slot, group)
        return self.cores.put_in(slot, cell)

    cdef int leave(self, Py_ssize_t slot, uint8_t fate) except -1:
        cdef Point* point = self.grouping.point(slot)
        if point.kind == ABSENT:
            return 0
        self.grouping.change(slot).fate = fate
        if self.grid is not None:
            self.grouping.set_group(slot, NONE)
            self.cores.take_out(slot)
        point.kind, point.group = ABSENT, NONE
        self.grouping.n_live -= 1
        return 0

    cdef int end_move(self) except -1:
        cdef Py_ssize_t i
        cdef Group* group
        if self.grid is not None:
            self.cores.find_cores()
            link_promoted(self.cores)
            self.splits.split_where_cut(self.cores.losses)
            self.borders.attach_queued()
            if self.grid.budget < 0:
                self.drop_grid()
                self.grouping.empty_all_groups()
                self.ran_out = True
        if self.grid is None:
            self.refit()
        for i in range(self.grouping.touched.size):
            group = self.grouping.group(self.grouping.touch(i).group)
            group.merged_into = group.cut_from = NONE
        return 0

    cdef int refit(self) except -1:
        """Group all points anew. There is no grid, and the groups have been emptied."""
        cdef Py_ssize_t i
        if self.rules.by_counts:
            self.grouping.regroup(None)
            self.need_grid()
            self.grid.budget = INT64_MAX
            for i in range(self.grid.cells.size):
                if self.grid.cell(i).size >= self.rules.need:
                    self.cores.recount_cell(<int32_t>i)
            self.cores.find_cores()
            link_promoted(self.cores)
            return self.borders.attach_queued()
        self.grouping.regroup(self.route.mark(self.list_live()[1]))
        if self.ran_out and not self.rules.append_only:
            # Whether a move runs out depends on the grid's past. Its result must not, so the borders are as ever.
            self.need_grid()
            self.grid.budget = INT64_MAX
            for i in range(self.grouping.points.size):
                if self.grouping.point(i).kind == NON_CORE_POINT and self.grouping.point(i).group != NONE:
                    self.borders.queue(i)
            self.borders.attach_queued()
        return 0

    # The grid

    cdef int need_grid(self) except -1:
        cdef Py_ssize_t size = self.grouping.n_live + 1000
        if self.grid is not None and self.grid.entries.size <= 6 * size and self.grid.cells.size <= 3 * size:
            return 0
        self.drop_grid()
        slots, bounds = self.route.plan_grid(*self.list_live(), self.ran_out)
        cdef LiveGrid grid = LiveGrid(self.grouping)
        grid.rules = self.rules
        grid.fill(slots, bounds, self.route.margin)
        self.grouping.build_lists()
        cdef Borders borders = Borders(grid)
        self.cores, self.splits, self.borders, self.grid = Cores(borders), Splits(borders), borders, grid
        return 0

    cdef void drop_grid(self) noexcept:
        self.grid, self.cores, self.splits, self.borders = None, None, None, None

    cdef tuple list_live(self):
        """The live slots, in order, and their positions."""
        cdef Grouping grouping = self.grouping
        cdef Py_ssize_t slot, k, n = 0
        found = np.empty(grouping.n_live, np.int32), np.empty((grouping.n_live, grouping.dim))
        cdef int32_t[::1] slots = found[0]
        cdef double[:, ::1] positions = found[1]
        for slot in range(grouping.points.size):
            if grouping.point(slot).kind != ABSENT:
                slots[n] = <int32_t>slot
                for k in range(grouping.dim):
                    positions[n, k] = grouping.point(slot).position[k]
                n += 1
        return found

    # For Python

    def append(self, const double[:, ::1] points):
        """Add points after the last, in one step. This is all that partial_fit needs."""
        cdef int32_t slots[MOST_AT_ONCE]
        cdef double positions[3 * MOST_AT_ONCE]
        cdef uint8_t fates[MOST_AT_ONCE]
        cdef Py_ssize_t i, n, start = 0, first_slot = self.grouping.points.size
        self.begin_move(points.shape[0], first_slot + points.shape[0], 0)
        while start < points.shape[0]:
            n = min(<Py_ssize_t>MOST_AT_ONCE, points.shape[0] - start)
            for i in range(n):
                slots[i], fates[i] = <int32_t>(first_slot + start + i), STAYED
                read_position(points, start + i, positions + 3 * i)
            self.apply(slots, positions, fates, n)
            start += n
            PyErr_CheckSignals()
        self.end_move()
        self.grouping.end_step()

    def predict(self, const double[:, ::1] points):
        """The lowest id among the clusters with a core point near each point, or -1. With ranks, the lowest number."""
        cdef double position[3]
        cdef Py_ssize_t i
        found = np.empty(points.shape[0], np.intp)
        cdef Py_ssize_t[::1] labels = found
        self.need_grid()
        for i in range(points.shape[0]):
            read_position(points, i, position)
            labels[i] = self.lowest_near(position)
        return found

    cdef int64_t lowest_near(self, const double* position) except -2:
        cdef const Around* around = self.grid.list_around(NONE, position)
        cdef Ranks ranks = self.grouping.ranks
        cdef int64_t rank, lowest = INT64_MAX
        cdef const Cell* cell
        cdef const Group* group
        cdef Py_ssize_t k
        for k in range(around.size):
            cell = self.grid.cell(around.cells[k])
            if cell.n_cores:
                group = self.grouping.group(cell.group)
                rank = group.id if ranks is None else group.first_core
                if rank < lowest and self.grid.has_core_near(cell, position):
                    lowest = rank
        if lowest == INT64_MAX:
            return NONE
        return lowest if ranks is None else ranks.count_before(lowest)


cdef inline void read_position(const double[:, ::1] points, Py_ssize_t row, double* position) noexcept:
    position[0], position[1] = points[row, 0], points[row, 1]
    position[2] = points[row, 2] if points.shape[1] == 3 else 0
