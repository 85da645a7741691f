"""A *careful* clock stays near the time that most objects have reached, though some are a little fast.

Their first reports look like the end of a lull, and the clock follows them; but then the reports of the others come in
half a window behind it, and *lag*. If most objects lag, the clock is careful for as long as fast reports keep coming,
unless the rows agree with each other (agreement.pyx). An object that lags soon expires, so its entry among the held
reports remembers that it did.

Invariant: each object counts once, however often it reports. A pass over all objects is made only once for a fixed
share of their reports.
"""

import numpy as np

cimport cython
from libc.math cimport INFINITY, fabs
from libc.stdint cimport uint8_t

from gridclust._stream.election import lower_median

from gridclust._core.stream.agreement cimport Agreement
from gridclust._core.stream.ballots cimport FALLS, LONGEST_CHAIN, RUNS, Ballots, Move
from gridclust._core.stream.batch cimport Batch
from gridclust._core.stream.held cimport Held
from gridclust._core.stream.objects cimport INACTIVE, Object
from gridclust._core.stream.reach cimport Reach


cdef enum:  # These define the rule of docs/stream-clock.md, and are no matter of speed, but for the last two.
    THIN_PERCENT = 60  # of the rows in a batch's middle half window; if its last has fewer, they may be a minority's
    LEAST_LAGGING = 3  # objects, unless a row is late; fewer may be slow deliveries in a sparse feed
    COUNTS_IN_A_ROUND = 16  # how often the ceiling is worked out while each object reports once
    CHECKS_IN_A_ROUND = 6  # how often those that lag are counted, while no row is late


@cython.final
cdef class Care:
    def __cinit__(self, Ballots ballots):
        self.ballots, self.held, self.objects = ballots, ballots.held, ballots.objects
        self.repeats, self.status, self.window = ballots.repeats, ballots.status, ballots.window
        self.agreement, self.reach = Agreement(ballots), Reach(ballots)

    cdef int note_jump(self, Move move) except -1:
        """Before the clock jumps. A short fall undoes the pull of fast clocks; after a long jump all starts afresh."""
        if fabs(move.time - self.status.clock) >= LONGEST_CHAIN * self.window:
            self.status.careful_since = -INFINITY
            self.status.recent_fleet_at = -2 * self.status.recent_fleet - 1  # so that this call ends with a new count
            if move.how == FALLS:
                self.status.recent_fleet = 0
        elif self.held.is_careful() or (move.how == FALLS and self.held.have_ids):
            self.status.careful_since = move.time
        if move.how == FALLS:
            self.agreement.note_fall(move.time)
            self.carry_lags(move.time)
        self.status.counted_at = 0
        return 0

    cdef int carry_lags(self, double time) except -1:
        """Before the clock falls to `time`. Those that still count, and are not beyond it, count from there."""
        cdef Py_ssize_t slot, n_lags
        cdef const Held* entry
        for slot in range(self.objects.records.size):
            entry = self.held.of(slot)
            if entry != NULL and entry.n_lags and self.objects.current(slot) == slot:
                n_lags = self.held.count_lags(slot) if entry.lag_time - time < self.window else 0
                self.set_lags(slot, n_lags, entry.lag_time, time)
        return 0

    cdef int note_row(self, Py_ssize_t slot, double time, double old_clock) except -1:
        """Before a row is stored or held as late, by a call that has moved the clock from `old_clock`."""
        if not self.repeats.is_news(slot, time):
            return 0
        if self.held.have_ids and self.is_lag(time, old_clock, self.status.clock):
            return self.set_lags(slot, min(2, self.held.count_lags(slot) + 1), time, self.status.clock)
        return self.set_lags(slot, 0, 0, 0) if self.held.count_lags(slot) else 0

    cdef int set_lags(self, Py_ssize_t slot, Py_ssize_t n_lags, double time, double seen) except -1:
        cdef Held* entry = <Held*>self.held.entries.edit(self.held.index_for(slot), sizeof(Held))
        entry.n_lags, entry.lag_time, entry.lag_seen = <uint8_t>n_lags, time, seen
        return 0

    cdef bint is_lag(self, double time, double clock, double target) noexcept:
        """A row that is two windows behind says nothing of fast clocks, and is left to the vote."""
        return 0 < clock - time < 2 * self.window and target - time >= self.window / 2

    cdef int watch_for_fast_clocks(self, Batch batch, double target) except -1:
        """Become or stay careful if the rows show such clocks. `target` is where they would take the clock."""
        if self.held.is_careful():
            if self.has_fast_rows(batch):
                self.status.careful_since = self.status.clock
        elif target - batch.earliest >= self.window / 2:
            is_guess = self.makes_own_rows_late(batch, target)
            if is_guess or self.is_pulled(batch, target):
                self.status.careful_since, self.status.counted_at = self.status.clock, 0
                self.agreement.begin(batch, is_guess)
        return 0

    cdef bint has_fast_rows(self, Batch batch) noexcept:
        cdef Py_ssize_t i
        for i in range(batch.size if batch.latest - self.status.clock >= self.window / 2 else 0):
            if self.window / 2 <= batch.report(i).time - self.status.clock < 2 * self.window:
                return True
        return False

    cdef bint makes_own_rows_late(self, Batch batch, double target) except -1:
        """Whether a minority would, by taking the clock to `target`."""
        cdef Py_ssize_t i
        cdef double time
        cdef bint is_long = False
        for i in range(batch.size):
            time = batch.report(i).time
            if self.status.clock - time < self.window / 2 and target - time >= self.window:
                is_long |= self.ballots.is_near_and_new(batch, i)
        if not (is_long and self.may_end_in_fast_rows(batch, target)):
            return False
        return target - self.reach.by_most(batch, -INFINITY) >= self.window / 2

    cdef bint is_pulled(self, Batch batch, double target) except -1:
        """Whether a clock that went to `target` would be too far ahead of most objects."""
        cdef Py_ssize_t i, slot
        cdef double time, clock = self.status.clock
        cdef bint has_lags = False, is_late = False
        for i in range(batch.size):
            slot, time = batch.slots.ints()[i], batch.report(i).time
            if self.is_lag(time, clock, target) and self.repeats.is_news(slot, time):
                has_lags = True
                is_late |= target - time >= self.window and not self.held.is_suspect(self.held.of(slot))
        if has_lags and self.is_count_due(COUNTS_IN_A_ROUND if is_late else CHECKS_IN_A_ROUND):
            self.status.counted_at = self.status.n_rows
            return self.do_most_lag(batch, target, is_late)
        return False

    cdef bint may_end_in_fast_rows(self, Batch batch, double target) except -1:
        """False for a batch that only took long to collect: it goes on from the last, with no break or thin end."""
        cdef Py_ssize_t i
        cdef double time, latest = max(self.status.clock, self.status.leader_time)
        times = []
        for i in range(batch.size):
            time = batch.report(i).time
            if time <= target and latest - time < 2 * self.window and self.ballots.is_near_and_new(batch, i):
                if latest - time >= self.window / 2:
                    return True
                times.append(time)
        times = np.sort(times)
        if np.any(np.diff(times) >= self.window / 4):
            return True
        n_in_middle = np.count_nonzero(np.abs(times - lower_median(times)) < self.window / 4)
        return 100 * np.count_nonzero(target - times < self.window / 2) < THIN_PERCENT * n_in_middle

    cdef bint is_count_due(self, Py_ssize_t n_in_a_round) noexcept:
        return n_in_a_round * (self.status.n_rows - self.status.counted_at) >= self.objects.n_present

    cdef bint do_most_lag(self, Batch batch, double target, bint is_late) except -1:
        """Of the trusted objects. Those that `target` would make expire do not speak for it.

        Where objects seldom report, a minority with slow deliveries is at times most of those heard. So unless a row
        is late, which no such delivery is, most of those that lag must have done so twice.
        """
        cdef Py_ssize_t i, slot, n_once = 0, n_twice = 0, n_others = 0
        cdef double time, clock = self.status.clock
        cdef const Object* found
        cdef uint8_t[::1] is_heard = np.zeros(self.objects.records.size, np.uint8)
        cdef uint8_t[::1] n_lags = np.zeros(self.objects.records.size, np.uint8)
        for slot in range(n_lags.shape[0]):
            if self.objects.current(slot) == slot:
                found, n_lags[slot] = self.objects.at(slot), <uint8_t>self.held.count_lags(slot)
                is_heard[slot] = found.state >= INACTIVE and target - found.report.time < self.window
        for i in range(batch.size):
            slot, time = batch.slots.ints()[i], batch.report(i).time
            if -2 * self.window < time - clock < self.window and self.repeats.is_news(slot, time):
                is_heard[slot] = True
                n_lags[slot] = min(2, n_lags[slot] + 1) if self.is_lag(time, clock, target) else 0
        for slot in range(n_lags.shape[0]):
            if not self.held.is_suspect(self.held.of(slot)):
                n_once += n_lags[slot] == 1
                n_twice += n_lags[slot] == 2
                n_others += n_lags[slot] == 0 and is_heard[slot]
        if is_late:
            return n_once + n_twice > n_others
        return n_twice > max(n_once, n_others) and n_twice >= LEAST_LAGGING

    cdef Move limit(self, Batch batch, double target) except *:
        """Follow the rows up to a quarter window beyond most objects, and fall if most lag by half a window."""
        cdef double time, clock = self.status.clock
        if self.is_count_due(COUNTS_IN_A_ROUND):
            time, self.status.counted_at = self.reach.by_most(batch, -INFINITY), self.status.n_rows
            self.status.ceiling = max(time, self.reach.by_batch(batch)) + self.window / 4
            if clock - time >= self.window / 2 and not self.held.is_time_given():
                if clock - self.reach.by_most(batch, clock) >= self.window / 2:
                    return Move(time, FALLS, False, 0)
        return Move(max(clock, min(target, self.status.ceiling)), RUNS, False, 0)
