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
from gridclust._core.stream.batch cimport Batch, Report
from gridclust._core.stream.held cimport BEHIND, EARLY, EMPTY, LAGGING, LATE, LEFT_BEHIND, STALE, WAITING, Held
from gridclust._core.stream.objects cimport INACTIVE, LIVE, UNCHANGED, Object
from gridclust._core.stream.spans cimport Spans
from gridclust._core.stream.voting cimport FALLS, LEAPS, RUNS, Move, Voting


@cython.final
cdef class Admission:
    def __cinit__(self, Voting voting, Spans spans):
        self.voting, self.spans, self.held, self.objects = voting, spans, voting.held, voting.objects
        self.status, self.window, self.admitted = voting.status, voting.window, Heap()

    cdef int take(self, Batch batch, Move move, double old_clock, bint may_lag) except -1:
        """Set the clock, and store or hold the rows. `may_lag` is False if the clock does not go by the reports."""
        self.status.clock = move.time
        if move.how == FALLS:
            self.status.steady_since, self.status.fleet_size = min(self.status.steady_since, move.time), 0
            self.withdraw_ahead(True)
        elif move.how != RUNS:
            self.status.steady_since = move.time
            if old_clock == -INFINITY:
                self.withdraw_ahead(False)
        # An object that is still far ahead replaces its held report first, lest the clock has just run into that one.
        cdef bint has_rows_in_time = self.hold_early_rows(batch)
        if move.how == RUNS:
            self.held.release_due(self.admitted)
        else:
            self.sort_held(move, has_rows_in_time or move.how == LEAPS)
        self.admit_held()
        return self.take_rows(batch, min(old_clock, move.time), may_lag)

    cdef bint hold_early_rows(self, Batch batch) except -1:
        """Their slots become NONE. Returns whether any row is less than a window from the clock."""
        cdef double time, clock = self.status.clock
        cdef Py_ssize_t i, slot
        cdef const Held* entry
        cdef bint has_rows_in_time = False
        if clock == -INFINITY or batch.latest - clock < self.window / 4:
            return clock - batch.latest < self.window
        for i in range(batch.size):
            slot, time = batch.slots.ints()[i], batch.report(i).time
            if time - clock < self.window / 4 or time - clock < self.held.reach(self.held.of(slot)):
                has_rows_in_time |= clock - time < self.window
                continue
            batch.slots.ints()[i], entry = NONE, self.held.of(slot)
            if entry != NULL and entry.kind == EARLY and time < entry.report.time:
                if entry.row >= self.first_row or entry.report.time - time < self.window:
                    self.status.n_stale += 1
                    continue
            self.held.hold(slot, batch.report(i), batch.is_active(i), self.first_row + i, EARLY, True)
        return has_rows_in_time

    cdef int take_rows(self, Batch batch, double lag_from, bint may_lag) except -1:
        """A row votes for an earlier time only if it was behind `lag_from` too, the clock before this call moved it."""
        cdef Objects objects = self.objects
        cdef const int32_t* slots = batch.slots.ints()
        cdef Py_ssize_t i, slot
        cdef const Report* report
        cdef const Held* entry
        cdef bint has_news = False, lags, votes = False
        for i in range(batch.size):
            prefetch(objects.at(max(slots[min(i + 16, batch.size - 1)], 0)))
            slot, report = slots[i], batch.report(i)
            if slot == NONE:
                continue
            if self.status.clock - report.time >= self.window:
                self.hold_late_row(batch, i, lag_from)
                continue
            if objects.is_stale(slot, report.time):
                self.status.n_stale += 1
                continue
            has_news |= objects.at(slot).state < INACTIVE or report.time > objects.at(slot).report.time
            lags = may_lag and self.held.have_ids and lag_from - report.time >= self.window / 2
            if lags:
                entry = self.held.of(slot)
                votes = self.voting.side_of(slot, report.time, lag_from, True) == BEHIND
                votes = votes and (entry.votes or entry.row < self.first_row)
            if objects.at(slot).held != NONE:
                self.give_way(slot, report.time)
            self.accept(slot, report, batch.is_active(i))
            if lags and (objects.at(slot).held == NONE or self.held.of(slot).kind == EMPTY):
                self.held.hold(slot, report, batch.is_active(i), self.first_row + i, LAGGING, votes)
        if has_news:
            self.held.oppose(False)
        return 0

    cdef int hold_late_row(self, Batch batch, Py_ssize_t row, double lag_from) except -1:
        """Count it as skipped, but keep it in case the clock falls."""
        cdef Py_ssize_t slot = batch.slots.ints()[row]
        cdef const Report* report = batch.report(row)
        cdef const Held* entry = self.held.of(slot)
        cdef bint is_stale = self.objects.is_stale(slot, report.time)
        cdef bint votes = lag_from - report.time >= self.window
        votes = votes and self.voting.side_of(slot, report.time, lag_from, False) == BEHIND
        if is_stale:
            self.status.n_stale += 1
        else:
            self.status.n_late += 1
        if is_stale and (not votes or self.objects.at(slot).before != UNCHANGED):
            return 0
        if entry != NULL and entry.kind != EMPTY:
            if entry.kind in (WAITING, EARLY) or (entry.row >= self.first_row and entry.report.time > report.time):
                return 0
        cdef int kind = STALE if is_stale else LATE
        return self.held.hold(slot, report, batch.is_active(row), self.first_row + row, kind, votes)

    cdef int give_way(self, Py_ssize_t slot, double time) except -1:
        """An object with a held report has a new one that is in time."""
        cdef Py_ssize_t index = self.objects.at(slot).held
        cdef const Held* entry = self.held.at(index)
        cdef double clock = self.status.clock
        if entry.kind == EMPTY and not entry.is_suspect:
            return 0
        if entry.kind == WAITING and max(time, entry.report.time) > clock:  # the new one may be held back too
            return 0
        if entry.kind == EARLY and entry.report.time > time:
            if self.first_row <= entry.row < self.end_row:
                return 0
            if entry.report.time - clock < self.window and not entry.is_suspect:  # they came out of order
                return 0
            self.held.drop(index)
        return self.held.clear(index)

    cdef int accept(self, Py_ssize_t slot, const Report* report, bint is_active) except -1:
        if report.time > self.status.clock:
            if report.time > self.status.leader_time:
                self.status.leader, self.status.leader_time = slot, report.time
            if is_active and self.window < INFINITY:
                self.spans.note(slot, report.time)
        return self.objects.store(slot, report, is_active)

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
        if entry.kind == LATE:
            self.status.n_late -= entry.n_rows
        elif entry.kind == STALE:
            self.status.n_stale -= entry.n_rows

    cdef int keep_left_behind(self, double time, Batch batch) except -1:
        """Before the clock rises to `time`. One that has not run for a window may have known too few of the objects."""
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

    cdef int withdraw_ahead(self, bint has_fallen) except -1:
        """The clock has started, and reports a window ahead of it are held; or it has fallen.

        Then all that are ahead of it are held, unless they lagged the old clock too. Those that are near enough to drag
        it along again make their objects suspects.
        """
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
            if lead < self.window and (not has_fallen or (entry != NULL and entry.kind == LAGGING)):
                self.spans.note(slot, report.time)
                continue
            if self.objects.at(slot).state == LIVE and (entry == NULL or entry.kind in (EMPTY, LAGGING)):
                self.held.hold(slot, &report, True, self.status.n_rows, EARLY, True)
                self.status.n_rows += 1
                self.held.open(self.objects.at(slot).held).is_suspect = has_fallen and lead < 2 * self.window
                self.held.close(self.objects.at(slot).held)
            self.objects.leave(slot, EXPIRED)
        return 0

    cdef int sort_held(self, Move move, bint keeps_none) except -1:
        """After a jump, each held report is admitted, dropped, or waits anew.

        One that is still ahead after a jump forward is kept only if it came after all that the clock has gone to.
        """
        cdef HeldReports held = self.held
        cdef Py_ssize_t index
        cdef int64_t first_kept = self.first_row if keeps_none else 0
        cdef Held* entry
        cdef double lead
        cdef bint is_believed, is_new
        others = []
        for index in range(held.entries.size):
            entry = held.at(index)
            lead = entry.report.time - move.time
            if entry.kind == EMPTY:
                continue
            if entry.kind == LAGGING and not (move.how == FALLS and -self.window < lead < self.window):
                held.clear(index)
                continue
            is_believed = not entry.is_suspect or (entry.kind != EARLY if move.how == FALLS else move.by_suspects)
            if is_believed and -self.window < lead < held.reach(entry):
                self.admitted.push(entry.row, index)
                first_kept = max(first_kept, min(entry.row, self.first_row))
            else:
                others.append(index)
        for index in others:
            entry = held.at(index)
            lead = entry.report.time - move.time
            is_new = entry.kind == LEFT_BEHIND and entry.row >= self.end_row
            if move.how != FALLS and not is_new and (lead < held.reach(entry) or entry.row < first_kept):
                held.drop(index)
                continue
            if lead > 0 and entry.kind != EARLY:  # the clock has fallen past it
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
        if self.status.leader != NONE and self.objects.current(self.status.leader) == slot:
            self.status.leader, self.status.leader_time = NONE, -INFINITY
        return self.objects.leave(slot, REMOVED)
