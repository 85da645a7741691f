"""Before the clock jumps: which of the reports that it refused were right after all.

When few objects are heard, those with wrong clocks may be most of them and take the clock. The others' reports are then
skipped, but kept (kept.pyx). The jump that takes the clock back bears them out, and they are played on the way.

Invariant: a report that comes back is no longer counted as skipped, and is held as REPLACED until it is played.
"""

cimport cython
from libc.math cimport INFINITY, fabs
from libc.string cimport memset

from gridclust._core.common.base cimport lesser
from gridclust._core.common.heap cimport Heap
from gridclust._core.stream.ballots cimport RISES, Move
from gridclust._core.stream.held cimport AHEAD, EARLY, EMPTY, FEW, LATE, REPLACED, STALE, Held, HeldReports
from gridclust._core.stream.kept cimport Kept
from gridclust._core.stream.objects cimport INACTIVE
from gridclust._core.stream.order cimport GapClock


cdef enum:  # These define the rule of docs/stream-clock.md, and are no matter of speed.
    FEW_FOR_A_VOTE = 4  # besides the FEW, so many objects may all be wrong for each vote against them
    LONG_LEAD = 1024  # in windows: an outage is hardly ever as long as this and as some device's offset too
    LONGEST_SHORTFALL = 16  # in windows: by how much slow devices may have cut a jump short
    TIMES_NEARER = 8  # it is hardly by chance that a report is so much nearer to the new clock than to the old


@cython.final
cdef class Recall:
    def __cinit__(self, HeldReports held):
        self.held, self.status, self.window = held, held.status, held.window

    cdef int pardon(self, double time) except -1:
        """Trust again the suspects that have been corrected in the gap up to `time`.

        Their reports are dated in the gap, and their known offsets cannot explain that, or only by a coincidence. A
        report was not sent much before those of trusted objects that came ahead of it, or after the next call.
        """
        cdef HeldReports held = self.held
        cdef Py_ssize_t index, n_suspects = 0
        cdef Held* entry
        cdef double sent, reached = -INFINITY
        cdef bint is_in_time, is_out_of_turn
        cdef Heap from_gap = Heap()  # by row
        for index in range(held.entries.size):
            entry = held.at(index)
            if held.is_from_gap(entry) and entry.report.time - time < self.window:
                from_gap.push(entry.row, index)
                n_suspects += entry.is_suspect
        cdef GapClock gap_clock = GapClock(held, time) if n_suspects else None
        while n_suspects:
            index = from_gap.pop().item
            entry = held.at(index)
            n_suspects -= entry.is_suspect
            if not entry.is_suspect:
                reached = max(reached, entry.report.time)
                continue
            # One that came before the gap is in time too, if the gap is as long as its offset.
            sent = entry.report.time - entry.offset
            is_in_time = time - entry.report.time < self.window and sent - entry.seen >= self.window
            is_out_of_turn = reached - sent >= self.window
            is_out_of_turn |= entry.offset < 0 and sent - gap_clock.after_call(entry.call) >= self.window
            if is_in_time or is_out_of_turn or not held.is_explained(entry, time):
                held.open(index)
                entry.is_suspect = entry.is_contradicted = False
                held.close(index)
        return 0

    cdef double bring_back(self, Move move, bint is_correction, Py_ssize_t n_voters) except? -1:
        """Hold again the reports that the move bears out. Returns the earliest of their times, or infinity."""
        cdef HeldReports held = self.held
        cdef Py_ssize_t index, fleet_size = max(self.status.fleet_size, n_voters, move.n_votes)
        cdef const Held* entry
        cdef Kept kept
        cdef double first = INFINITY
        self.reached_by_three, self.is_correction = self.find_reached_by_three(), is_correction
        for index in range(held.kept.size()):
            if held.kept.at(index) == NULL:
                continue
            kept = held.kept.at(index)[0]
            if self.is_borne_out(&kept, move, fleet_size):
                held.kept.edit(index).kind = EMPTY
                first = lesser(first, self.hold_again(&kept))
            elif move.time < self.status.clock and self.came_in_gap(&kept):  # only this fall has refused it
                kept.seen, kept.support = move.time, 0
                held.kept.edit(index)[0] = kept
        for index in range(held.entries.size):  # an object's newest report is still held
            entry = held.at(index)
            if entry.kind not in (EARLY, REPLACED, LATE, STALE):
                continue
            if move.time - entry.report.time < self.window and not (entry.kind == EARLY and entry.is_suspect):
                continue  # the jump takes it anyway, or leaves it to wait
            kept = held.to_kept(entry)
            if not held.is_played(entry) and self.is_borne_out(&kept, move, fleet_size):
                if entry.kind in (EARLY, REPLACED):  # it was not yet counted
                    self.status.n_early += entry.n_rows
                held.clear(index)
                first = lesser(first, self.hold_again(&kept))
        return first

    cdef bint is_borne_out(self, const Kept* kept, Move move, Py_ssize_t fleet_size) noexcept:
        cdef double time = kept.report.time, clock = self.status.clock
        cdef double lead = time - kept.seen, shift = move.time - clock
        cdef bint is_trusted = not self.held.is_suspect(self.held.of(self.held.objects.current(kept.slot)))
        cdef bint has_run = kept.row >= self.status.jumped_at  # the same clock has run on, and may have gained support
        cdef Py_ssize_t support = max(kept.support, self.status.most_in_time) if has_run else kept.support
        cdef bint were_few = support <= max(<Py_ssize_t>FEW, FEW_FOR_A_VOTE * move.n_votes)
        if time - move.time >= self.window:  # a slow device may have made the jump too short
            if move.how != RISES or not self.held.is_in_doubt or time - move.time >= LONGEST_SHORTFALL * self.window:
                return False
            return is_trusted and self.came_in_gap(kept)
        # To play a report from further back, all objects must leave first. They do anyway only in a long jump.
        if min(move.time, clock) - time >= self.window and fabs(shift) < 2 * self.window:
            return False
        if self.is_correction and were_few and self.has_voted_for(kept, shift):
            return True
        if self.came_in_gap(kept):
            if is_trusted:
                return True
            if kept.offset <= 0:
                return False
            lead = kept.offset  # without the part of the gap that had passed
        cdef bint is_off_as_clock = fabs(lead - shift) < self.window
        if is_off_as_clock and were_few and (shift < 0 or move.by_suspects):  # no outage explains such a jump
            return True
        if has_run and 0 < shift <= lead - self.window:  # by the time that has passed, it is still ahead
            return False
        if 2 * support > fleet_size:  # it takes a close fit to overrule most of the fleet
            if support > FEW and not (were_few and fabs(lead) > LONG_LEAD * self.window):
                return False
            return fabs(move.time - time) + self.window < fabs(lead) / TIMES_NEARER
        if kept.was_suspect and not were_few:
            return False
        if move.time - time < max(self.window, fabs(lead)):
            return True
        return has_run and is_off_as_clock

    cdef bint has_voted_for(self, const Kept* kept, double shift) noexcept:
        """Whether a report's object has been ahead ever since, and is now ahead by as much as the clock rises."""
        cdef const Held* entry = self.held.of(self.held.objects.current(kept.slot))
        if self.held.side(entry) != AHEAD or kept.kind != EARLY or kept.seen < entry.since:
            return False
        return fabs(entry.report.time - entry.seen - shift) < self.window

    cdef bint came_in_gap(self, const Kept* kept) noexcept:
        """Whether a report is ahead, and too few have been taken since to oppose it.

        Slow devices are in time in a gap, so for one that only gave way to a newer it is enough that the clock has
        not run for a window, and that at most two objects have gone beyond the time that it showed.
        """
        if kept.report.time <= max(kept.seen, self.status.clock):
            return False
        if kept.row >= self.status.unopposed_from[0]:
            return True
        return kept.n_rows == 0 and kept.seen >= self.reached_by_three and self.status.clock - kept.seen < self.window

    cdef double find_reached_by_three(self) noexcept:
        """The latest time that three objects have reached; or infinity if `now` vouches for the clock."""
        cdef double time, first = -INFINITY, second = -INFINITY, third = -INFINITY
        cdef Py_ssize_t slot
        if self.held.is_time_given():
            return INFINITY
        for slot in range(self.held.objects.records.size):
            if self.held.objects.at(slot).state >= INACTIVE:
                time = self.held.objects.at(slot).report.time
                first, second, third = max(first, time), max(second, min(first, time)), max(third, min(second, time))
        return third

    cdef double hold_again(self, const Kept* kept) except? -1:
        """Returns the report's time; or infinity if it has been live, and so is not played again."""
        self.held.count_skipped(kept.kind, -kept.n_rows)
        if kept.was_live:
            return INFINITY
        cdef Held entry
        memset(&entry, 0, sizeof(Held))
        entry.report, entry.is_active, entry.row, entry.n_rows = kept.report, kept.is_active, kept.row, kept.n_rows
        entry.slot, entry.seen = kept.slot, kept.report.time  # as if it had met the right clock
        entry.n_taken, entry.call = self.status.n_taken, kept.call
        self.held.add_replaced(entry)
        return kept.report.time
