"""Which reports count, once the clock is set: a call's rows, and those held from before.

Invariant: each valid row ends up stored, held, replaced by a later report of its object, or counted as skipped. Every
present object is less than a window from the clock.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t

from gridclust._core.common.base cimport prefetch
from gridclust._core.common.heap cimport Heap
from gridclust._core.common.vector cimport NONE
from gridclust._core.incremental.grouping cimport EXPIRED, REMOVED
from gridclust._core.stream.ballots cimport FALLS, LEAPS, RISES, RUNS, Move
from gridclust._core.stream.batch cimport Batch, Report
from gridclust._core.stream.care cimport Care
from gridclust._core.stream.held cimport BEHIND, EARLY, EMPTY, FEW, IN_TIME, LATE, LEFT_BEHIND, REPLACED, STALE
from gridclust._core.stream.held cimport WAITING, Held
from gridclust._core.stream.objects cimport CAME_AHEAD, INACTIVE, LIVE, UNCHANGED, Object
from gridclust._core.stream.spans cimport Spans


cdef enum:
    ROWS_OF_A_START = 64  # after so many, the wrong clocks are hardly ever most of those heard


@cython.final
cdef class Admission:
    def __cinit__(self, Care care, Spans spans):
        self.care, self.ballots, self.held, self.objects = care, care.ballots, care.held, care.objects
        self.spans, self.status, self.window, self.admitted = spans, care.status, care.window, Heap()
        self.repeats = care.repeats

    cdef int take(self, Batch batch, Move move, double old_clock) except -1:
        """Set the clock, and store or hold the rows."""
        self.status.clock = move.time
        if move.how == RUNS:
            if -self.held.near.first_time() - batch.earliest >= self.window:
                self.held.contradict(self.earliest_in_time(batch))
            # An object that is still far ahead replaces its held report first, lest the clock has just run into it.
            self.hold_early_rows(batch)
            self.held.release_due(self.admitted)
            self.admit_held()
            return self.take_rows(batch, old_clock)
        cdef bint was_young = move.how == RISES and old_clock - self.status.steady_since < self.window
        if move.how == FALLS:
            self.status.steady_since = min(self.status.steady_since, move.time)
        else:
            self.status.steady_since = move.time
        if move.how == FALLS or old_clock == -INFINITY:
            # A fall without rows is for the few who go on. Those who have long been silent must not vote it back.
            self.withdraw_ahead(move.how == FALLS, move.how != FALLS or batch.size > 0)
        self.sort_held(move, move.how == LEAPS or self.has_rows_in_time(batch), was_young)
        self.admit_held()
        self.hold_early_rows(batch)
        return self.take_rows(batch, min(old_clock, move.time))

    cdef bint has_rows_in_time(self, Batch batch) noexcept:
        cdef Py_ssize_t i
        for i in range(batch.size):
            if -self.window < batch.report(i).time - self.status.clock < self.window:
                return True
        return False

    cdef double earliest_in_time(self, Batch batch) noexcept:
        """Of the rows that speak for the clock; or infinity."""
        cdef Py_ssize_t i, slot
        cdef double time, earliest = INFINITY
        for i in range(batch.size):
            slot, time = batch.slots.ints()[i], batch.report(i).time
            if time < earliest and self.ballots.side_of(slot, time, self.status.clock) == IN_TIME:
                if not self.is_catching_up(slot, time):
                    earliest = time
        return earliest

    cdef int hold_early_rows(self, Batch batch) except -1:
        """Their slots become NONE."""
        cdef double time, clock = self.status.clock
        cdef Py_ssize_t i, slot, n_others = 0
        cdef bint is_close
        cdef const Held* entry
        if clock == -INFINITY or batch.latest - clock < self.window:
            return 0
        for i in range(batch.size):
            n_others += batch.report(i).time - clock < self.window
        cdef double earliest = -INFINITY if self.held.is_time_given() else self.earliest_in_time(batch)
        for i in range(batch.size):
            slot, time = batch.slots.ints()[i], batch.report(i).time
            if time - clock < self.window:
                continue
            batch.slots.ints()[i], entry = NONE, self.held.of(slot)
            if entry != NULL and entry.kind == EARLY and time < entry.report.time:
                # It is out of order, unless the held one is from an earlier call, and far later or contradicted.
                is_close = entry.report.time - time < self.window and not self.held.is_contradicted(entry)
                if entry.row >= self.held.first_row or is_close:
                    self.status.n_stale += 1
                    continue
            self.held.hold(slot, batch.report(i), batch.is_active(i), self.held.first_row + i, EARLY, True)
            self.held.of(slot).stands_out = time - earliest >= self.window
            if not self.held.of(slot).is_contradicted:  # the batch may span a gap, so its rows say nothing against it
                self.held.of(slot).n_taken += n_others
        if n_others > max(<Py_ssize_t>FEW, batch.size - n_others):  # a few fast devices tell no time of a gap
            self.status.back_time = -INFINITY
        return 0

    cdef int take_rows(self, Batch batch, double old_clock) except -1:
        """A row votes for an earlier time only if it was late by `old_clock` too, before this call moved the clock."""
        cdef Objects objects = self.objects
        cdef const int32_t* slots = batch.slots.ints()
        cdef Py_ssize_t i, slot
        cdef const Report* report
        cdef Py_ssize_t n_new = 0
        cdef bint is_repeat, is_late, may_expire, may_be_in_gap = self.held.may_be_in_gap()
        for i in range(batch.size):
            prefetch(objects.at(max(slots[min(i + 16, batch.size - 1)], 0)))
            slot, report = slots[i], batch.report(i)
            if slot == NONE:
                continue
            may_expire = may_be_in_gap or self.status.clock - report.time >= self.window / 2
            if may_expire or objects.at(slot).held != NONE:
                self.care.note_row(slot, report.time, old_clock)
                is_repeat = self.repeats.is_repeat(slot, report.time)
                is_late = self.status.clock - report.time >= self.window or self.held.is_still_slow(slot, report.time)
                if is_late:
                    self.skip_late_row(batch, i, old_clock, is_repeat)
                self.repeats.note_row(slot, report.time, is_repeat, is_late, may_expire)
                if is_late:
                    continue
            if objects.is_stale(slot, report.time):
                self.status.n_stale += 1
                continue
            if not self.is_catching_up(slot, report.time):
                n_new += objects.at(slot).state < INACTIVE or report.time > objects.at(slot).report.time
            if objects.at(slot).held != NONE:
                self.give_way(slot, report.time)
            self.accept(slot, report, batch.is_active(i))
        if n_new:
            self.held.note_taken(n_new)
        return 0

    cdef bint is_catching_up(self, Py_ssize_t slot, double time) noexcept:
        """Whether an object that was late has yet to reach a clock that may stand in a gap. It opposes no vote."""
        cdef const Held* entry = self.held.of(slot)
        return entry != NULL and entry.kind == LATE and time < self.status.clock and self.held.may_be_in_gap()

    cdef int skip_late_row(self, Batch batch, Py_ssize_t row, double old_clock, bint is_repeat) except -1:
        """Count it, but unless it has been sent before, keep it in case the clock falls."""
        cdef Py_ssize_t slot = batch.slots.ints()[row]
        cdef const Report* report = batch.report(row)
        cdef const Held* entry = self.held.of(slot)
        cdef bint is_stale = self.objects.is_stale(slot, report.time)
        cdef bint votes = self.ballots.side_of(slot, report.time, old_clock) == BEHIND
        if is_stale:
            self.status.n_stale += 1
        else:
            self.status.n_late += 1
        if is_repeat:
            return 0
        if is_stale and (not votes or self.objects.at(slot).before != UNCHANGED):  # a backlog, or out of order
            return 0
        cdef int kind = STALE if is_stale else LATE
        cdef Held passed_over
        # It does not take the place of a report ahead, or of a newer late one.
        if entry != NULL and entry.kind != EMPTY:
            if entry.kind in (WAITING, EARLY) or (entry.row >= self.held.first_row and entry.report.time > report.time):
                passed_over = entry[0]
                passed_over.report, passed_over.is_active, passed_over.was_live = report[0], batch.is_active(row), False
                passed_over.row, passed_over.kind, passed_over.seen = self.held.first_row + row, kind, self.status.clock
                passed_over.call = self.held.first_row
                return self.held.keep(&passed_over, 1)
        return self.held.hold(slot, report, batch.is_active(row), self.held.first_row + row, kind, votes)

    cdef int give_way(self, Py_ssize_t slot, double time) except -1:
        """An object with a held report has a new one that is in time."""
        cdef Py_ssize_t index = self.objects.at(slot).held
        cdef Held* entry = self.held.at(index)
        cdef double clock = self.status.clock
        if not self.held.is_remembered(entry):
            return 0
        if entry.kind == WAITING and max(time, entry.report.time) > clock:  # the new one may be held back too
            return 0
        # If the new one lags too, the clock may yet fall.
        if entry.kind == LATE and (clock - time >= self.window / 2 or self.is_catching_up(slot, time)):
            entry = self.held.open(index)
            entry.votes = entry.is_suspect = entry.was_outvoted = False
            return self.held.close(index)
        if entry.kind == EARLY and self.held.is_refuted(entry):
            self.held.drop(index)
        elif entry.kind == EARLY and entry.report.time > time:
            if self.held.first_row <= entry.row < self.held.end_row:
                return 0
            if entry.report.time - max(clock, time) < self.window and not entry.is_suspect:  # they came out of order
                return 0
            self.held.drop(index)
        return self.held.clear(index)

    cdef int accept(self, Py_ssize_t slot, const Report* report, bint is_active) except -1:
        if report.time <= self.status.clock:
            return self.objects.store(slot, report, is_active)
        if report.time > self.status.leader_time:
            self.status.leader, self.status.leader_time = slot, report.time
        if is_active and self.window < INFINITY:
            self.spans.note(slot, report.time)
        cdef bint was_present = self.objects.at(slot).state >= INACTIVE
        self.objects.store(slot, report, is_active)
        if not was_present and self.objects.at(slot).state >= INACTIVE:
            self.objects.at(slot).marks |= CAME_AHEAD
        return 0

    cdef int admit_held(self) except -1:
        """Store the held reports in `admitted`, unless their objects have newer ones."""
        cdef Py_ssize_t index
        cdef const Held* entry
        cdef const Object* found
        while self.admitted.entries.size:
            index = self.admitted.pop().item
            entry = self.held.at(index)
            if entry.kind == EMPTY:  # it was listed twice
                continue
            self.uncount(entry)
            self.held.clear(index)
            found = self.objects.at(entry.slot)
            if found.state < INACTIVE or entry.report.time > found.report.time:
                self.accept(entry.slot, &entry.report, entry.is_active)
        return 0

    cdef void uncount(self, const Held* entry) noexcept:
        """It was the clock that was wrong, so the report was not skipped after all."""
        if entry.kind in (LATE, STALE):
            self.held.count_skipped(entry.kind, -entry.n_rows)

    cdef int keep_left_behind(self, double time, Batch batch) except -1:
        """Before the clock rises to `time`, hold the live reports that will expire, if the vote may be an accident.

        A clock that has not run for a window may know too few of the objects, and the wrong ones may be most of those.
        If the rest then vote for the old time, these reports vote with them and come back.
        """
        cdef Py_ssize_t slot
        cdef const Held* entry
        cdef const Object* found
        if self.status.clock - self.status.steady_since >= self.window or not self.held.have_ids:
            return 0
        if batch.size > max(1, self.objects.n_present // 2):  # then the vote was no accident of their order
            return 0
        for slot in range(self.objects.records.size):
            found, entry = self.objects.at(slot), self.held.of(slot)
            if entry != NULL and entry.kind != EMPTY:
                continue
            if found.state == LIVE and time - found.report.time >= self.window:
                self.held.hold(slot, &found.report, True, self.status.n_rows, LEFT_BEHIND, False)
                self.status.n_rows += 1
        return 0

    cdef int withdraw_ahead(self, bint has_fallen, bint votes) except -1:
        """The clock has started or fallen, so stored reports may be too far ahead of it. Those are held instead."""
        cdef Py_ssize_t slot
        cdef const Held* entry
        cdef Report report
        cdef double lead
        if has_fallen or self.status.leader_time - self.status.clock >= self.window:
            self.status.leader, self.status.leader_time = NONE, -INFINITY
        self.spans.newest = -INFINITY
        for slot in range(self.objects.records.size):
            report, entry = self.objects.at(slot).report, self.held.of(slot)
            lead = report.time - self.status.clock
            if self.objects.at(slot).state < INACTIVE or lead <= 0:
                continue
            if lead < self.window:
                self.spans.note(slot, report.time)
                continue
            if self.objects.at(slot).state == LIVE and (entry == NULL or entry.kind == EMPTY):
                self.held.hold(slot, &report, True, self.status.n_rows, EARLY, votes)
                self.held.of(slot).was_live = True
                self.status.n_rows += 1
            self.objects.leave(slot, EXPIRED)
        return 0

    cdef int sort_held(self, Move move, bint keeps_none, bint was_young) except -1:
        """After a jump, each held report is admitted, dropped, or waits anew.

        One that is still ahead after a jump forward keeps its vote only if it came after all that the clock has gone
        to. Else, if it is trusted, it waits without one, since a slow device may have made the jump too short.
        A clock that `was_young` may be rising by accident (keep_left_behind), so at the start those behind it stay.
        """
        cdef HeldReports held = self.held
        cdef Py_ssize_t index
        cdef int64_t first_kept = self.held.first_row if keeps_none else 0
        cdef Held* entry
        cdef double lead
        cdef bint is_believed, is_kept
        others = []
        for index in range(held.entries.size):
            entry = held.at(index)
            lead = entry.report.time - move.time
            if entry.kind == EMPTY:
                continue
            # A fall shows that those behind were right. A rise shows that of suspects only if it took their votes.
            is_believed = not entry.is_suspect or (entry.kind != EARLY if move.how == FALLS else move.by_suspects)
            if is_believed and -self.window < lead < self.window:
                self.admitted.push(entry.row, index)
                first_kept = max(first_kept, min(entry.row, self.held.first_row))
            else:
                others.append(index)
        for index in others:
            entry = held.at(index)
            lead = entry.report.time - move.time
            is_kept = was_young and held.have_ids and entry.kind in (LATE, LEFT_BEHIND) and not entry.is_suspect
            is_kept &= self.held.first_row <= ROWS_OF_A_START
            is_kept |= entry.kind == LEFT_BEHIND and entry.row >= self.held.end_row  # by this very jump
            if move.how != FALLS and not is_kept and (lead < self.window or entry.row < first_kept):
                if move.how == LEAPS or lead < 0 or entry.is_suspect:
                    held.drop(index)
                    if entry.row >= self.status.unopposed_from[0]:  # it came in the gap, which is no part of its offset
                        entry.seen = move.time
                    continue
                held.outvote(held.open(index))
                held.close(index)
            if lead > 0 and entry.kind not in (EARLY, REPLACED):  # the clock has fallen past it
                self.uncount(entry)
                held.open(index)
                entry.kind, entry.votes, entry.n_series, entry.series_start = EARLY, True, 1, entry.report.time
                held.close(index)
            held.restart(index)
        return 0

    cdef int remove(self, Py_ssize_t slot) except -1:
        cdef Py_ssize_t index = self.objects.at(slot).held
        if index != NONE:
            self.held.drop(index)
            self.held.clear(index)
            self.held.drop_replaced(index)
            self.care.set_lags(slot, 0, 0, 0)
            self.repeats.remember(slot, 0, 0, 0)
        if self.status.leader != NONE and self.objects.current(self.status.leader) == slot:
            self.status.leader, self.status.leader_time = NONE, -INFINITY
        return self.objects.leave(slot, REMOVED)
