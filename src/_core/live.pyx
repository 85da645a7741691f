"""The incremental engine behind ClusterStream and partial_fit. The logic is in the live*.pxd headers."""

import numpy as np

cimport cython
from base cimport BORDER, NOISE, prefetch
from column cimport NONE, Column, extend, free_column, load_column, make_room, new_column, numbers_in, push, save_column
from libc.stdint cimport INT64_MAX, int32_t, int64_t, uint32_t
from libc.string cimport memcmp, memcpy, memset
from livecounts cimport UNKNOWN, attach_borders, find_cores, put_in, take_out
from livegrid cimport Around, add_entry, cell_at, cell_for, find_around, has_core_near, swap_entries
from liveidentity cimport Overlap, close_call, overlap_at, pass_on_ids, touch_at
from livelinks cimport LooseEnd, Search, Visit, link_promoted, split_where_cut
from livestate cimport (ABSENT, CORE, EXPIRED, MOVED, PLAIN, STAYED, WAS_EXPIRED, WAS_REMOVED, Block, Cell, Change,
                        Counters, Entry, Group, Live, Loss, Reach, Spot, Touch, enlist, first_cores_before, group_at,
                        new_group, note_change, offer_first_core, set_group, spot_at, touch_of)
from metric cimport view_ball


cdef double space[64]
INDEX = np.dtype(np.int32)
# The columns of a Live, in its order: first those that last, by name, then the sizes of the scratch ones.
LASTING = {
    "spots": np.asarray(<Spot[:1]><Spot*>space).dtype,
    "groups": np.asarray(<Group[:1]><Group*>space).dtype,
    "free_groups": INDEX,
    "journal": np.asarray(<Change[:1]><Change*>space).dtype,
    "touched": np.dtype((np.void, sizeof(Touch))),
    "first_cores": INDEX,
    "blocks": np.asarray(<Block[:1]><Block*>space).dtype,
    "cell_lists": INDEX,
    "cells": np.asarray(<Cell[:1]><Cell*>space).dtype,
    "entries": np.asarray(<Entry[:1]><Entry*>space).dtype,
    "boxes": np.dtype([("low", "f8", 3), ("high", "f8", 3)]),
}
SCRATCH = [4, 4, 4, sizeof(Loss), sizeof(LooseEnd), 4, sizeof(Visit), sizeof(Search), 4, 4, sizeof(Overlap), 4]
REASONS = {MOVED: "moved", WAS_EXPIRED: "expired", WAS_REMOVED: "removed"}


cdef enum:
    FIRST_OF_GRID = 6
    N_LASTING = 11
    N_COLUMNS = 23


cdef inline void read_point(const double[:, ::1] points, Py_ssize_t row, double* point) noexcept:
    point[0], point[1], point[2] = points[row, 0], points[row, 1], points[row, 2] if points.shape[1] == 3 else 0


cdef inline tuple describe(const Group* group):
    """id, size, mean point, since, announced."""
    cdef double size = group.size
    mean = group.total[0] / size, group.total[1] / size, group.total[2] / size
    return group.id, group.size, mean, group.since, group.announced


@cython.final
@cython.auto_pickle(False)
cdef class Engine:
    """A call is `move`, then `regroup` if that gave up, then `identify` if ids matter, then `close`."""

    cdef Live live
    cdef Column* columns
    cdef object kept  # what `live` points into

    def __cinit__(self, ball, int64_t need, double side, reaches, bint by_counts, int64_t n_bands, bint only_grows):
        cdef const int64_t[:, ::1] table = reaches.table
        cdef const int32_t[::1] starts = reaches.starts
        self.kept, self.columns = (ball, reaches), &self.live.spots
        for i, size in enumerate([dtype.itemsize for dtype in LASTING.values()] + SCRATCH):
            self.columns[<int>i] = new_column(size)
        self.live.shape.ball, self.live.need, self.live.side = view_ball(ball), need, side
        self.live.by_counts, self.live.n_bands, self.live.only_grows = by_counts, n_bands, only_grows
        self.live.reaches, self.live.reach_starts = <const Reach*>&table[0, 0], &starts[0]
        self.live.block_bits = reaches.block_bits

    def __dealloc__(self):
        for i in range(N_COLUMNS if self.columns else 0):
            free_column(&self.columns[i])

    def save(self):
        state = {name: save_column(&self.columns[<int>i], np, LASTING[name]) for i, name in enumerate(LASTING)}
        return {**state, "counters": self.live.counters}

    def load(self, state):
        for i, name in enumerate(LASTING):
            load_column(&self.columns[<int>i], np, LASTING[name], state[name])
        self.live.counters = <Counters>state["counters"]

    @property
    def n_live(self):
        return self.live.counters.n_live

    @property
    def is_open(self):
        """Whether a call was interrupted before `close`."""
        return self.live.journal.size > 0

    @property
    def needs_grid(self):
        cdef Py_ssize_t n = self.live.counters.n_live + 1000
        return not self.live.counters.has_grid or self.live.entries.size > 6 * n or self.live.cells.size > 3 * n

    def drop_grid(self):
        for i in range(FIRST_OF_GRID, N_LASTING):
            free_column(&self.columns[i])
        self.live.counters.has_grid = self.live.counters.n_blocks = 0

    def build_grid(self, const int32_t[::1] slots):
        """From the live slots. If they come in the order of their places, neighbours end up close in memory."""
        cdef Live* live = &self.live
        cdef Py_ssize_t i, n = slots.shape[0]
        cdef int32_t start = 0
        cdef Spot* spot
        cdef Cell* cell
        self.drop_grid()
        make_room(&live.cells, n)
        for i in range(n):
            prefetch(spot_at(live, slots[min(i + 16, n - 1)]))
            spot = spot_at(live, slots[i])
            spot.cell = cell_for(live, spot.point)
            cell_at(live, spot.cell).capacity += 1
        for i in range(live.cells.size):
            cell = cell_at(live, i)
            cell.start, start = start, start + cell.capacity
        extend(&live.entries, start)
        for i in range(live.groups.size):
            group_at(live, i).head = NONE
        for i in range(n):
            prefetch(spot_at(live, slots[min(i + 16, n - 1)]))
            spot = spot_at(live, slots[i])
            spot.is_unsettled, cell = False, cell_at(live, spot.cell)
            add_entry(live, slots[i], <int32_t>live.need - (spot.kind != CORE))
            if spot.kind == CORE:
                swap_entries(live, cell, spot.place, cell.n_cores)
                cell.n_cores += 1
                cell.group = spot.group
            if spot.group != NONE:
                enlist(live, slots[i])
        live.counters.has_grid = True

    cdef int place(self, Py_ssize_t slot, Py_ssize_t source, const double[:, ::1] points) except -1:
        cdef Live* live = &self.live
        cdef double point[3]
        cdef double step = 0
        cdef Py_ssize_t k
        cdef int32_t cell = NONE, group
        while slot >= live.spots.size:
            k = extend(&live.spots, 1)
            memset(spot_at(live, k), 0, sizeof(Spot))
            spot_at(live, k).group = spot_at(live, k).change = NONE
        cdef Spot* spot = spot_at(live, slot)
        cdef bint was_there = spot.kind != ABSENT, stays_put = False
        cdef int32_t fate = WAS_EXPIRED if source == EXPIRED else WAS_REMOVED
        if source >= 0:
            read_point(points, source, point)
            if was_there and memcmp(point, spot.point, sizeof(point)) == 0:
                return 0
            for k in range(3):
                step += (point[k] - spot.point[k]) * (point[k] - spot.point[k])
            fate = MOVED if 4 * step > live.shape.ball.limit else STAYED  # less is the jitter of standing still
            if live.counters.has_grid:
                cell = cell_for(live, point)
                stays_put = live.by_counts and was_there and cell == spot.cell
        note_change(live, slot).fate = fate
        group = spot.group
        set_group(live, slot, NONE)
        if was_there and live.counters.has_grid and not stays_put:
            take_out(live, slot)
        live.counters.n_live += (source >= 0) - was_there
        if source < 0:
            spot.kind = ABSENT
            return 0
        memcpy(spot.point, point, sizeof(point))
        if stays_put:
            return set_group(live, slot, group)
        if not was_there:
            spot.arrival, spot.kind = live.counters.n_arrived + source, PLAIN
        return put_in(live, slot, cell) if live.counters.has_grid else 0

    def move(
        self, const int32_t[::1] slots, const int32_t[::1] sources, const double[:, ::1] points, int64_t budget,
        bint recount=False,
    ):
        """Apply the changes. Returns False if there is no grid, or it took over `budget` steps: refit then.

        `recount`, on a new grid of noise, counts every point.
        """
        cdef Live* live = &self.live
        cdef Py_ssize_t i
        live.budget = budget
        for i in range(N_LASTING, N_COLUMNS):
            self.columns[i].size = 0
        try:
            make_room(&live.spots, slots.shape[0])
            make_room(&live.journal, slots.shape[0])
            for i in range(slots.shape[0]):
                if i + 16 < slots.shape[0] and sources[i + 16] >= 0:
                    prefetch(&points[sources[i + 16], 0])
                if live.budget < 0 and live.counters.has_grid:
                    self.drop_grid()
                self.place(slots[i], sources[i], points)
                if live.only_grows and live.counters.has_grid and live.doubted.size >= 16:  # while they are in cache
                    find_cores(live)
                    link_promoted(live)
                    live.doubted.size = live.promoted.size = 0
            if recount:
                for i in range(live.entries.size):
                    (<Entry*>live.entries.data)[i].bound = UNKNOWN
                    push(&live.doubted, (<Entry*>live.entries.data)[i].slot)
            if live.counters.has_grid:
                find_cores(live)
                link_promoted(live)
                split_where_cut(live)
                attach_borders(live)
        except MemoryError:
            live.budget = -1
            raise
        finally:
            live.counters.n_arrived += points.shape[0]
            if live.budget < 0:
                self.drop_grid()
        return <bint>live.counters.has_grid

    def list_live(self):
        """The live slots, in order, and their points."""
        cdef Live* live = &self.live
        cdef Py_ssize_t slot, k, n = 0, dim = live.shape.ball.dim
        found = np.empty(live.counters.n_live, np.int32), np.empty((live.counters.n_live, dim))
        cdef int32_t[::1] slots = found[0]
        cdef double[:, ::1] points = found[1]
        for slot in range(live.spots.size):
            if spot_at(live, slot).kind != ABSENT:
                slots[n] = <int32_t>slot
                for k in range(dim):
                    points[n, k] = spot_at(live, slot).point[k]
                n += 1
        return found

    def regroup(self, const int32_t[::1] slots, const uint32_t[::1] marks):
        """Take the grouping of all live slots from a batch fit. There must be no grid."""
        cdef Live* live = &self.live
        cdef Py_ssize_t i, number
        cdef int32_t group
        live.running.size = live.first_cores.size = 0
        for i in range(slots.shape[0]):
            group, number = NONE, marks[i] & ~BORDER
            if marks[i] < (BORDER if live.only_grows else NOISE):
                while live.running.size <= number:
                    push(&live.running, new_group(live))
                group = numbers_in(&live.running)[number]
                offer_first_core(live, group, slots[i])
            spot_at(live, slots[i]).kind = CORE if marks[i] < BORDER else PLAIN
            set_group(live, slots[i], group)

    def identify(self, bint announced_first):
        """Pass ids on. Returns the groups left without one, and the clusters that ended.

        Births come in the order of their earliest members. A birth is (group,
        the group that most of its members came from, or -1).
        A death is (group, the group that most of its members went to, or -1, why they left).
        """
        cdef Live* live = &self.live
        cdef Py_ssize_t i
        cdef const Touch* touch
        cdef const Overlap* overlap
        cdef int32_t other, fate, reason
        births, deaths = [], []
        pass_on_ids(live, announced_first)
        for i in range(live.touched.size):
            touch = touch_at(live, i)
            if group_at(live, touch.group).size and group_at(live, touch.group).id == NONE:
                other = NONE
                if touch.parent != NONE:
                    overlap = overlap_at(live, touch.parent)
                    other = overlap.old if 2 * overlap.shared > group_at(live, touch.group).size else NONE
                births.append((touch.group, other))
            if touch.before.size and not touch.lives_on:
                other, reason = NONE, MOVED
                if touch.heir != NONE:
                    overlap = overlap_at(live, touch.heir)
                    other = overlap.new if 2 * overlap.shared > touch.before.size else NONE
                for fate in (WAS_EXPIRED, WAS_REMOVED):
                    reason = fate if touch.n_fates[fate] > touch.n_fates[reason] else reason
                deaths.append((touch.group, other, REASONS[reason]))
        if len(births) > 1:
            births = [births[i] for i in np.argsort(self.first_arrivals([birth[0] for birth in births])).tolist()]
        return births, deaths

    cdef first_arrivals(self, list groups):
        cdef const int32_t[::1] slots
        cdef Py_ssize_t i, k, start = 0
        slots, ends = self.members(groups, False)
        cdef int64_t[::1] firsts = np.full(len(groups), INT64_MAX)
        for k, end in enumerate(ends):
            for i in range(start, end):
                firsts[k] = min(firsts[k], spot_at(&self.live, slots[i]).arrival)
            start = end
        return firsts.base

    def close(self):
        close_call(&self.live)

    # Groups

    def describe(self, int32_t group):
        return describe(group_at(&self.live, group))

    def describe_old(self, int32_t group):
        """The cluster that a group was before this call: as it is now, or as last known if it has ended."""
        cdef const Touch* touch = touch_of(&self.live, group)
        return self.describe(overlap_at(&self.live, touch.heir).new) if touch.lives_on else describe(&touch.before)

    def radii(self, list groups):
        """How far each group reaches from its mean."""
        cdef const int32_t[::1] slots
        cdef Py_ssize_t i, k, start = 0
        cdef double square, largest
        cdef const Group* record
        slots, ends = self.members(groups, False)
        found = []
        for group, end in zip(groups, ends):
            record, largest = group_at(&self.live, group), 0
            for i in range(start, end):
                square = 0
                for k in range(3):
                    square += (spot_at(&self.live, slots[i]).point[k] - record.total[k] / record.size) ** 2
                largest = max(largest, square)
            found.append(largest ** 0.5)
            start = end
        return found

    def christen(self, int32_t group, int64_t id, double since, bint announced):
        cdef Group* record = group_at(&self.live, group)
        record.id, record.since, record.announced = id, since, announced

    def groups_with(self, ids):
        """The groups of those ids in a set or dict that are in use, by id. None asks for all."""
        cdef Live* live = &self.live
        cdef Py_ssize_t i, group, wanted = -1 if ids is None else len(ids)
        cdef int64_t low = min(ids or [0]), high = max(ids or [INT64_MAX]), id
        found = {}
        for i in range(-live.touched.size, live.groups.size):  # this call's groups first: they are mostly all
            group = touch_at(live, ~i).group if i < 0 else i
            id = group_at(live, group).id
            if low <= id <= high and group_at(live, group).size and (ids is None or id in ids):
                found[id] = group
                if len(found) == wanted:
                    break
        return found

    def members(self, list groups, bint before):
        """The slots of each group, now or before the call, in one array; and where each ends."""
        cdef Live* live = &self.live
        cdef Py_ssize_t i, slot, n = len(groups), total = 0
        cdef int32_t group
        cdef const Change* change
        cdef int64_t[::1] ends = np.empty(n, np.int64)
        for i in range(n):
            group, ends[i] = groups[i], total
            total += touch_of(live, group).before.size if before else group_at(live, group).size
        found = np.empty(total, np.int32)
        cdef int32_t[::1] slots = found
        for i in range(n):
            group = groups[i]
            group_at(live, group).listed_as = <int32_t>i
            slot = group_at(live, group).head if live.counters.has_grid else NONE
            while slot != NONE:
                if not before or spot_at(live, slot).change == NONE:
                    slots[ends[i]] = <int32_t>slot
                    ends[i] += 1
                slot = spot_at(live, slot).next
        for i in range(live.journal.size if before else 0 if live.counters.has_grid else live.spots.size):
            slot, group = i, spot_at(live, i).group
            if before:
                change = <Change*>live.journal.data + i
                slot, group = change.slot, change.old_group
            if group != NONE and group_at(live, group).listed_as != NONE:
                group = group_at(live, group).listed_as
                slots[ends[group]] = <int32_t>slot
                ends[group] += 1
        for i in range(n):
            group_at(live, groups[i]).listed_as = NONE
        return found, ends.base.tolist()

    # Queries

    def read(self, const int32_t[::1] slots):
        """For each slot: its cluster's id or -1, whether it is core, and its arrival."""
        cdef Live* live = &self.live
        cdef Py_ssize_t i
        cdef const Spot* spot
        found = np.full((3, slots.shape[0]), -1, np.int64)
        cdef int64_t[:, ::1] out = found
        for i in range(slots.shape[0]):
            if 0 <= slots[i] < live.spots.size:
                spot = spot_at(live, slots[i])
                out[0, i] = NONE if spot.group == NONE else group_at(live, spot.group).id
                out[1, i], out[2, i] = spot.kind == CORE, spot.arrival
        return found

    def predict(self, const double[:, ::1] points):
        """The lowest id, or number, among the clusters with a core point near each point; or -1. Needs the grid."""
        cdef Live* live = &self.live
        cdef Around around
        cdef double point[3]
        cdef Py_ssize_t i, k
        cdef int64_t best, rank
        cdef const Cell* cell
        found = np.empty(points.shape[0], np.intp)
        cdef Py_ssize_t[::1] labels = found
        for i in range(points.shape[0]):
            read_point(points, i, point)
            find_around(live, point, &around)
            best = INT64_MAX
            for k in range(around.size):
                cell = cell_at(live, around.cells[k])
                if cell.n_cores:
                    rank = group_at(live, cell.group).first_core if live.only_grows else group_at(live, cell.group).id
                    if rank < best and has_core_near(live, cell, point):
                        best = rank
            labels[i] = NONE if best == INT64_MAX else first_cores_before(live, best) if live.only_grows else best
        return found
