"""The clock of a stream that has times but no window.

Nothing expires, so every row that is not stale is stored at once. Only its date can be doubted. The scale for that is
the *tolerance*, a few times the usual interval between two reports of one object (tolerance.pyx).

                 clock   front
    --a----b---c---d-------e-------------------------------x---y--->
                           |<- tolerance ->|               far

The *front* is the latest trusted time. A report is trusted if steps of at most the tolerance lead to it from the front,
and otherwise *far*. The clock is the latest time that two objects have reached in trusted reports. It jumps by votes,
which are entries among the held reports:

    EARLY    for a later time: a far report
    LAGGING  for an earlier time: a report that was stored, though more than the tolerance behind the front
    STALE    for an earlier time: a stale report from within a very long gap that the clock has jumped
    WAITING  no vote: a far report that gave way to its object's next, and is stored again if the clock reaches it

A fleet that is dated ahead from the start and then corrected looks like a live feed and then an old archive. So stale
reports from before the first time vote only in a long *series* (`follow_series`). Their STALE entries are marked as
suspects', which are counted and opposed apart from the others. The reports that they displace wait, marked `was_live`.

Invariant: an object whose stored report is far has an EARLY entry. So a wild date never makes a good row stale.
"""

import numpy as np

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int64_t, uint8_t

from gridclust._core.common.base cimport prefetch
from gridclust._core.common.heap cimport Heap
from gridclust._core.common.vector cimport NONE
from gridclust._core.stream.batch cimport Batch
from gridclust._core.stream.held cimport AHEAD, BEHIND, EARLY, EMPTY, LAGGING, SERIES_WITH_IDS, STALE, WAITING
from gridclust._core.stream.held cimport Held, HeldReports
from gridclust._core.stream.objects cimport INACTIVE, LIVE, Object
from gridclust._core.stream.tolerance cimport Tolerance


cdef enum:  # These define the rule of docs/stream-clock.md, and are no matter of speed.
    RUN_OF_NEW_OBJECTS = 32  # far reports in a row that are no accident, even if 40% of the clocks are wrong
    LONGEST_BACKFILL = 10000  # in tolerances. Stale rows from further back in a gap say that the gap was not real.
    SHORTEST_SERIES = 8  # reports of one object from before the first time
    LONGEST_HISTORY = 512  # reports an object. A series must be twice as long as the history, which counts up to this.


cdef object sorted_after(const double[::1] times, double start):
    """A loop, since `times[times > start]` was seen to give a wrong result, and no error, if an allocation fails."""
    cdef Py_ssize_t i, n = 0
    array = np.empty(times.shape[0])
    cdef double[::1] later = array
    for i in range(times.shape[0]):
        if times[i] > start:
            later[n] = times[i]
            n += 1
    array = array[:n]
    array.sort()
    return array


cdef inline bint is_in_series(const Held* entry) noexcept:
    return entry.kind == STALE and entry.is_suspect


cdef inline bint is_displaced(const Held* entry) noexcept:
    return entry.kind == WAITING and entry.was_live


@cython.final
cdef class WindowlessClock:
    def __cinit__(self, HeldReports held, double first_tolerance):
        self.held, self.objects, self.status = held, held.objects, held.status
        self.tolerance, self.admitted = Tolerance(held, first_tolerance), Heap()

    cdef int update(self, Batch batch, double now, bint is_given) except -1:
        """Store the rows, which have their slots and numbers, and set the clock. `now` is as in Window.update."""
        cdef Py_ssize_t row, n_behind, n_long
        cdef bint is_opposed = False
        self.goes_by_rows = now == -INFINITY
        self.has_fallen = self.has_trusted_rows = self.ends_series = False
        self.tolerance.refresh()
        if self.status.steady_since == -INFINITY and (batch.size or not self.goes_by_rows):
            self.status.steady_since = batch.earliest if self.goes_by_rows else min(batch.earliest, now)
        if not self.goes_by_rows:
            if self.front() > -INFINITY and now - self.front() > self.tolerance.length:
                self.note_jump(now, self.objects.n_present)
            self.status.clock = max(self.status.clock, now)
            if is_given:
                self.status.last_now = now
        self.tolerance.learn(batch, self.front())
        self.old_front = self.front()

        cdef double limit = self.find_limit(batch)
        for row in range(batch.size):
            prefetch(self.objects.at(batch.slots.ints()[min(row + 16, batch.size - 1)]))
            is_opposed |= self.take_row(batch, row, limit)
        if is_opposed or self.ends_series:
            self.held.oppose(only_suspects=not is_opposed)
        if self.status.first_time == INFINITY and self.front() > -INFINITY:
            self.status.first_time = self.front()
        if self.held.n_in_use == 0:
            return 0

        if self.goes_by_rows:
            self.rise_if_unopposed()
        # The clock falls for most of the objects; or for more objects than it has had reports since it last jumped.
        n_behind, n_long = self.held.n_votes[0][BEHIND], self.held.n_unopposed[1][BEHIND]
        if n_long and n_long + n_behind > self.objects.n_present // 2:
            self.fall(True)
        elif n_behind >= 2 and n_behind > min(self.objects.n_present // 2, self.status.support):
            self.fall(False)
        self.held.release_due(self.admitted)
        return self.admit(False)

    cdef double front(self) noexcept:
        return max(self.status.clock, self.status.leader_time)

    # Rows

    cdef double find_limit(self, Batch batch) except? -1:
        """The time beyond which the rows of the batch are far. The first batch of all is trusted from its middle."""
        cdef double limit = self.front(), before = -INFINITY
        if batch.size == 0 or batch.latest - (limit if limit > -INFINITY else batch.earliest) <= self.tolerance.length:
            return batch.latest
        if batch.earliest - limit <= self.tolerance.length or limit == -INFINITY:
            times = batch.times()
            if limit == -INFINITY:
                limit = np.partition(times, (batch.size - 1) // 2)[(batch.size - 1) // 2]
            limit = self.walk(limit, times)
        while self.goes_by_rows and before < limit < batch.latest:
            before, limit = limit, self.rise_by_half(batch, limit)
        return limit

    cdef double walk(self, double start, times) except? -1:
        """The latest time that steps of at most the tolerance lead to."""
        cdef const double[::1] later = sorted_after(times, start)
        cdef Py_ssize_t i
        for i in range(later.shape[0]):
            if later[i] - start > self.tolerance.length:
                break
            start = later[i]
        return start

    cdef bint take_row(self, Batch batch, Py_ssize_t row, double limit) except -1:
        """Returns whether the row shows that the clock is still current, and so opposes the votes for a later time."""
        cdef Py_ssize_t slot = batch.slots.ints()[row]
        cdef double time = batch.report(row).time, old_time = self.objects.at(slot).report.time
        cdef bint is_known = self.objects.at(slot).state >= INACTIVE
        cdef bint goes_on = is_known and old_time == self.status.previous_time  # it follows a row of its own object
        cdef bint is_far = time > limit and time - self.front() > self.tolerance.length
        cdef Held* entry = self.held.of(slot)
        self.status.previous_time = time
        self.status.has_turns |= is_known and not goes_on
        if is_far and self.goes_by_rows and self.held.first_row > 0 and not self.status.has_turns:
            # In a table sorted by id, a track may begin at any time.
            if entry != NULL and entry.kind == EARLY and entry.row == self.held.first_row + row - 1:
                is_far = not 0 < time - old_time <= self.tolerance.length
        if self.is_stale(slot, time, is_far):
            self.status.n_stale += 1
            self.vote_stale(batch, row)
            return False
        self.objects.store(slot, batch.report(row), batch.is_active(row))
        cdef bint is_behind = self.old_front - time > self.tolerance.length, is_new = not is_known or time != old_time
        self.status.n_since_first += time >= self.status.first_time
        self.ends_series |= is_new and not is_behind
        if is_far:
            self.vote_ahead(batch, row)
            return False

        # In a table sorted by id, each object begins behind the front. So a new object votes only if it is older than
        # the clock's whole run, and takes that back if it goes on at once. Only one that reports in turn keeps a vote.
        cdef bint lags = is_behind
        if not is_known:
            lags = self.status.steady_since - time > self.tolerance.length
        elif goes_on and (entry == NULL or entry.kind == EMPTY or entry.n_series == 0 or entry.is_suspect):
            lags = False
        cdef bint has_later = entry != NULL and entry.kind in (EARLY, WAITING) and time < entry.report.time
        if has_later and not (lags and is_displaced(entry)):
            if entry.kind == EARLY and entry.row < self.held.first_row:
                entry = self.held.open(self.objects.at(slot).held)
                entry.kind, entry.votes = WAITING, False
                self.held.close(self.objects.at(slot).held)
        elif lags:
            self.open_vote(batch, row, LAGGING).n_series = is_known
            self.held.close(self.objects.at(slot).held)
        elif entry != NULL and entry.kind != EMPTY:
            self.held.clear(self.objects.at(slot).held)

        cdef bint opposes = time >= self.status.clock and is_new
        self.status.support += not is_behind
        self.has_trusted_rows = True
        self.trust(slot, time, self.goes_by_rows)
        return opposes

    cdef bint is_stale(self, Py_ssize_t slot, double time, bint is_far) except -1:
        """Whether a row is older than its object's newest report, unless that is far and gives way to the row."""
        cdef const Held* entry = self.held.of(slot)
        if entry == NULL or entry.kind != EARLY or time >= entry.report.time:
            return self.objects.is_stale(slot, time)
        if entry.series_start - time <= self.tolerance.length:  # it goes with the far ones, as if newest first
            self.held.open(self.objects.at(slot).held).series_start = min(entry.series_start, time)
            self.held.close(self.objects.at(slot).held)
            return True
        if self.status.clock - time > self.tolerance.length or (is_far and self.held.is_unopposed(entry)):
            return True
        return self.objects.at(slot).report.time != entry.report.time and self.objects.is_stale(slot, time)

    cdef void trust(self, Py_ssize_t slot, double time, bint moves_clock) noexcept:
        if time <= self.status.clock:
            return
        if moves_clock and self.status.leader != NONE and self.objects.current(self.status.leader) != slot:
            self.status.clock = max(self.status.clock, min(self.status.leader_time, time))
        if time > self.status.leader_time:
            self.status.leader, self.status.leader_time = slot, time

    # Votes

    cdef Held* open_vote(self, Batch batch, Py_ssize_t row, int kind) except NULL:
        """Make a row its object's vote. The caller closes the entry."""
        cdef Held* entry = self.held.open(self.held.index_for(batch.slots.ints()[row]))
        entry.report, entry.is_active, entry.row = batch.report(row)[0], batch.is_active(row), self.held.first_row + row
        entry.seen = entry.since = entry.series_start = entry.report.time
        entry.kind, entry.votes, entry.n_rows, entry.n_series = kind, True, 0, 0
        entry.is_suspect = entry.was_live = False
        return entry

    cdef int vote_ahead(self, Batch batch, Py_ssize_t row) except -1:
        """A series of unopposed far reports *lasts* once it spans the tolerance: the others were silent so long."""
        cdef Py_ssize_t index = self.held.index_for(batch.slots.ints()[row])
        cdef Held old = self.held.at(index)[0]
        cdef Held* entry = self.open_vote(batch, row, EARLY)
        cdef double time = entry.report.time
        entry.since, entry.n_series = old.since if old.kind == EARLY else self.status.clock, 1
        if old.kind == EARLY and self.held.is_unopposed(&old) and time >= old.report.time:
            entry.series_start, entry.n_series = old.series_start, old.n_series + (time > old.report.time)
        if entry.n_series >= SERIES_WITH_IDS and time - entry.series_start >= self.tolerance.length:
            if not self.is_suspect(entry):
                self.status.lasting_until = entry.row + 1
        return self.held.close(index)

    cdef int vote_stale(self, Batch batch, Py_ssize_t row) except -1:
        """A stale row is a backfill, unless the clock has jumped over it and further than any backfill would fill."""
        cdef double time = batch.report(row).time
        if time < self.status.first_time - self.tolerance.length < INFINITY:
            return self.follow_series(batch, row)
        if time < self.status.jumped_from - self.tolerance.length:
            return 0
        if time >= self.status.steady_since - LONGEST_BACKFILL * self.tolerance.length:
            return 0
        cdef Py_ssize_t index = self.held.index_for(batch.slots.ints()[row])
        cdef Held old = self.held.at(index)[0]
        if is_in_series(&old) or is_displaced(&old):
            old.kind = EMPTY
        if old.kind == STALE and time < old.report.time:
            self.held.open(index).n_rows += 1
        elif old.kind in (EMPTY, STALE):
            self.open_vote(batch, row, STALE).n_rows = old.n_rows + 1 if old.kind == STALE else 1
        else:
            return 0
        return self.held.close(index)

    cdef int follow_series(self, Batch batch, Py_ssize_t row) except -1:
        """Count an object's rising reports from before the first time, since the last call with a report in time.

        They vote once they are over twice the stored reports of an average object. Only those since the first time are
        capped. So a backlog never wins by being sent again: most objects cannot have over twice the average.
        """
        cdef Py_ssize_t index = self.held.index_for(batch.slots.ints()[row]), n_objects = self.objects.n_present
        cdef Held old = self.held.at(index)[0]
        cdef double step = batch.report(row).time - old.report.time
        if not (old.kind in (EMPTY, LAGGING) or is_in_series(&old) or is_displaced(&old)):
            return 0
        cdef bint is_unopposed = old.row >= self.status.unopposed_from[1]
        cdef bint goes_on = is_in_series(&old) and is_unopposed and -step <= self.tolerance.length
        if goes_on and step < 0:
            self.held.open(index).n_rows += 1
            return self.held.close(index)
        cdef Held* entry = self.open_vote(batch, row, STALE)
        cdef int64_t history = entry.row + 1 - self.status.n_stale
        history -= max(0, self.status.n_since_first - LONGEST_HISTORY * <int64_t>n_objects)
        entry.n_rows = old.n_rows + 1 if goes_on else 1
        entry.n_series = old.n_series + (step > 0) if goes_on else 1
        entry.votes = entry.n_series >= SHORTEST_SERIES and entry.n_series * n_objects > 2 * history
        entry.is_suspect = True
        return self.held.close(index)

    cdef bint is_suspect(self, const Held* entry) noexcept:
        """Whether an object has stayed far while the clock ran on for more than the tolerance."""
        return self.status.clock - max(entry.since, self.status.steady_since) > self.tolerance.length

    # Jumps

    cdef double rise_by_half(self, Batch batch, double limit) except? -1:
        """Jump if half of the objects are beyond the limit, by their entries or their rows. Returns the new limit."""
        cdef Py_ssize_t i, slot, n_voters = self.objects.n_present, most_votes = self.held.n_votes[0][AHEAD]
        cdef const Held* entry
        for i in range(batch.size):
            entry = self.held.of(batch.slots.ints()[i])
            most_votes += batch.report(i).time > limit and (entry == NULL or entry.kind != EARLY)
        if most_votes < 2 or 2 * most_votes < n_voters:
            return limit
        ballots = np.full(self.objects.records.size, -INFINITY)
        cdef double[::1] latest = ballots
        cdef uint8_t[::1] is_counted = np.zeros(self.objects.records.size, np.uint8)
        for i in range(self.held.entries.size):
            if self.held.at(i).kind == EARLY:
                latest[self.objects.current(self.held.at(i).slot)] = self.held.at(i).report.time
        for i in range(batch.size):
            slot = batch.slots.ints()[i]
            n_voters += self.objects.at(slot).state < INACTIVE and not is_counted[slot]
            latest[slot], is_counted[slot] = max(latest[slot], batch.report(i).time), True
        votes = sorted_after(ballots, limit)
        if len(votes) < 2 or 2 * len(votes) < n_voters:
            return limit
        return self.rise(votes, n_voters, batch.times())

    cdef int rise_if_unopposed(self) except -1:
        """Follow a few if nobody else is heard. Objects that report only once have no series, so it takes many."""
        cdef Py_ssize_t index, n_unopposed = self.held.n_unopposed[0][AHEAD]
        cdef const Held* entry
        cdef bint lasts = self.status.lasting_until > self.status.unopposed_from[0]
        cdef bint are_mostly_new = 2 * self.status.n_rows < 3 * self.objects.n_present
        if n_unopposed < 2 or not (lasts or (are_mostly_new and n_unopposed >= RUN_OF_NEW_OBJECTS)):
            return 0
        votes = []
        for index in range(self.held.entries.size):
            entry = self.held.at(index)
            if entry.kind == EARLY and self.held.is_unopposed(entry):
                if entry.report.time > self.front() and not self.is_suspect(entry):
                    votes.append(entry.report.time)
        if len(votes) >= 2:
            self.rise(sorted(votes), len(votes), np.empty(0))
            self.status.lasting_until = 0
        return 0

    cdef double rise(self, votes, Py_ssize_t n_voters, row_times) except? -1:
        """Trust the time that half have reached, by the sorted votes, and all it leads to. Returns the new limit."""
        cdef Py_ssize_t index, place = len(votes) - max(2, (n_voters + 1) // 2)
        cdef double time = votes[place]
        cdef list ahead = [], held_times = []
        for index in range(self.held.entries.size):
            if self.held.at(index).kind in (EARLY, WAITING):
                ahead.append(index)
                held_times.append(self.held.at(index).report.time)
        cdef double limit = self.walk(time, np.append(row_times, held_times))
        self.note_jump(time, len(votes))
        for index in ahead:
            if self.held.at(index).report.time <= limit:
                self.admitted.push(self.held.at(index).row, index)
        self.admit(True)
        self.has_trusted_rows = True
        return limit

    cdef int note_jump(self, double time, Py_ssize_t support) except -1:
        """Before a jump forward. It counts as an interval, since a slow feed may move by nothing else at first."""
        cdef Py_ssize_t index
        self.tolerance.add_interval(time - self.front())
        self.tolerance.refresh()
        self.status.jumped_from, self.status.steady_since, self.status.support = self.front(), time, support
        if self.held.n_votes[0][BEHIND] or self.held.n_late:
            for index in range(self.held.entries.size):
                if self.held.at(index).kind in (LAGGING, STALE):
                    self.held.clear(index)
        return 0

    cdef int admit(self, bint moves_clock) except -1:
        """Trust the reports in `admitted`, and store again those that gave way to an older one."""
        cdef Py_ssize_t index
        cdef const Held* entry
        while self.admitted.entries.size:
            index = self.admitted.pop().item
            self.held.clear(index)
            entry = self.held.at(index)
            if entry.was_live and entry.report.time - self.status.steady_since > self.tolerance.length:
                continue  # the clock ran up to it and did not jump back, so its date was wrong
            if entry.report.time > self.objects.at(entry.slot).report.time:
                self.objects.store(entry.slot, &entry.report, entry.is_active)
            self.trust(entry.slot, entry.report.time, moves_clock)
        return 0

    cdef int fall(self, bint with_series) except -1:
        """Trust only what the middle vote for an earlier time leads to. The clock stays at or after the last `now`."""
        cdef Py_ssize_t index, slot
        cdef Held* entry
        cdef const Object* found
        cdef double old_clock = self.status.clock
        all_times, votes, stale = np.full(self.objects.records.size, -INFINITY), [], []
        cdef double[::1] times = all_times
        for slot in range(self.objects.records.size):
            if self.objects.at(slot).state >= INACTIVE:
                times[slot] = self.objects.at(slot).report.time
        for index in range(self.held.entries.size):
            entry = self.held.at(index)
            if is_in_series(entry) and not (with_series and entry.row >= self.status.unopposed_from[1]):
                self.held.clear(index)
            if entry.kind == STALE:
                stale.append((entry.row, index, entry.is_suspect))
            if entry.kind in (LAGGING, STALE):
                self.held.clear(index)
                times[entry.slot] = entry.report.time
                votes.append(entry.report.time)
        cdef double time = sorted(votes)[len(votes) // 2], limit = self.walk(time, all_times)
        if limit >= self.front() or self.status.last_now - limit > self.tolerance.length:
            return 0

        for _, index, was_in_series in sorted(stale):
            entry = self.held.at(index)
            if not was_in_series:
                self.status.n_stale -= entry.n_rows
                self.objects.store(entry.slot, &entry.report, entry.is_active)
            elif entry.report.time <= limit:
                self.status.n_stale -= entry.n_rows
                self.displace(index)
        self.status.clock, self.status.leader, self.status.leader_time = self.status.last_now, NONE, -INFINITY
        for slot in range(self.objects.records.size):
            if -INFINITY < times[slot] <= limit:
                self.trust(slot, times[slot], self.goes_by_rows)
        self.status.clock = min(self.status.clock, old_clock)
        for slot in range(self.objects.records.size):
            if times[slot] > limit and (self.held.of(slot) == NULL or self.held.of(slot).kind != EARLY):
                entry, found = self.held.open(self.held.index_for(slot)), self.objects.at(slot)
                entry.report, entry.is_active, entry.kind, entry.votes = found.report, found.state == LIVE, EARLY, True
                entry.seen = entry.series_start = found.report.time
                entry.row, entry.n_rows, entry.n_series, entry.since = 0, 0, 1, self.status.clock
                entry.was_live = False
                self.held.close(found.held)
        self.status.steady_since, self.status.jumped_from = min(self.status.steady_since, time), INFINITY
        self.status.support, self.has_fallen, self.has_trusted_rows = len(votes), True, True
        self.status.first_time = min(self.status.first_time, time)
        self.held.oppose(False)
        return 0

    cdef int displace(self, Py_ssize_t index) except -1:
        """Store an entry's report. The one that was stored waits in its place, in case the series was an archive."""
        cdef Held* entry = self.held.open(index)
        cdef Object old = self.objects.at(entry.slot)[0]
        self.objects.store(entry.slot, &entry.report, entry.is_active)
        entry.report, entry.is_active, entry.kind, entry.was_live = old.report, old.state == LIVE, WAITING, True
        entry.n_rows = entry.n_series = 0
        return self.held.close(index)
