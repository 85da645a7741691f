"""A *careful* clock stays near the time that most objects have reached, though some are a little fast.

Their first reports look like the end of a lull, and the clock follows them; but then the reports of the others come in
half a window behind it, and *lag*. If most objects lag, the clock is careful for as long as fast reports keep coming,
unless most rows agree with each other for a long time. An object that lags soon expires, so its entry among the held
reports remembers that it did.

Invariant: each object counts once, however often it reports. A pass over all objects is made only once for a fixed
share of their reports.
"""

import numpy as np

cimport cython
from libc.math cimport INFINITY, fabs
from libc.stdint cimport int8_t, uint8_t

from gridclust._stream.election import lower_median

from gridclust._core.stream.ballots cimport FALLS, RUNS, Ballots, Move
from gridclust._core.stream.batch cimport Batch
from gridclust._core.stream.held cimport AHEAD, BEHIND, FEW, NO_VOTE, Held
from gridclust._core.stream.objects cimport CAME_AHEAD, INACTIVE, Object
from gridclust._core.stream.status cimport Status


cdef enum:  # These define the rule of docs/stream-clock.md, and are no matter of speed, but for the last two.
    LONGEST_CHAIN = 16  # in windows: how far ever faster devices may have pulled the clock
    WINDOWS_IN_ORDER = 2  # if no row lags the latest for so long, none has been fast
    LONG_AGREEMENT = 64  # in windows: so long that even a fast device that seldom reports would have shown
    AGREEING_FOR_ONE = 2  # rows, for each that lags: delays make some lag, but fast devices most
    THIN_PERCENT = 60  # of the rows in a batch's middle half window; if its last has fewer, they may be a minority's
    LEAST_LAGGING = 3  # objects, unless a row is late; fewer may be slow deliveries in a sparse feed
    COUNTS_IN_A_ROUND = 16  # how often the ceiling is worked out while each object reports once
    CHECKS_IN_A_ROUND = 6  # how often those that lag are counted, while no row is late


@cython.final
cdef class Care:
    def __cinit__(self, Ballots ballots):
        self.ballots, self.held, self.objects = ballots, ballots.held, ballots.objects
        self.repeats, self.status, self.window = ballots.repeats, ballots.status, ballots.window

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
            self.status.latest_near, self.status.in_order_since, self.status.in_order_for = -INFINITY, move.time, 0
            self.count_agreement_from(move.time)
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
                n_lags = self.count_lags(slot) if entry.lag_time - time < self.window else 0
                self.set_lags(slot, n_lags, entry.lag_time, time)
        return 0

    cdef int note_row(self, Py_ssize_t slot, double time, double old_clock) except -1:
        """Before a row is stored or held as late, by a call that has moved the clock from `old_clock`."""
        if not self.repeats.is_news(slot, time):
            return 0
        if self.held.have_ids and self.is_lag(time, old_clock, self.status.clock):
            return self.set_lags(slot, min(2, self.count_lags(slot) + 1), time, self.status.clock)
        return self.set_lags(slot, 0, 0, 0) if self.count_lags(slot) else 0

    cdef int set_lags(self, Py_ssize_t slot, Py_ssize_t n_lags, double time, double seen) except -1:
        cdef Held* entry = <Held*>self.held.entries.edit(self.held.index_for(slot), sizeof(Held))
        entry.n_lags, entry.lag_time, entry.lag_seen = <uint8_t>n_lags, time, seen
        return 0

    cdef bint is_lag(self, double time, double clock, double target) noexcept:
        """A row that is two windows behind says nothing of fast clocks, and is left to the vote."""
        return 0 < clock - time < 2 * self.window and target - time >= self.window / 2

    cdef Py_ssize_t count_lags(self, Py_ssize_t slot) noexcept:
        """An object's lagging rows in a row, up to two. They count for a window, as a row that is on time does."""
        cdef const Held* entry = self.held.of(slot)
        return entry.n_lags if entry != NULL and self.status.clock - entry.lag_seen < self.window else 0

    cdef int watch_for_fast_clocks(self, Batch batch, double target) except -1:
        """Become or stay careful if the rows show such clocks. `target` is where they would take the clock."""
        if self.held.is_careful():
            if self.has_fast_rows(batch):
                self.status.careful_since = self.status.clock
        elif target - batch.earliest < self.window / 2:
            pass
        elif self.makes_own_rows_late(batch, target):  # a guess, which the next rows soon bear out or not
            self.begin(batch, self.window / 4)
        elif self.is_pulled(batch, target):
            self.begin(batch, WINDOWS_IN_ORDER * self.window)
        return 0

    cdef void begin(self, Batch batch, double duration) noexcept:
        """The care ends if the rows go on in order for `duration`."""
        self.status.careful_since, self.status.counted_at = self.status.clock, 0
        self.status.in_order_for = WINDOWS_IN_ORDER * self.window - duration
        self.note_latest(batch)

    cdef bint has_fast_rows(self, Batch batch) noexcept:
        cdef Py_ssize_t i
        for i in range(batch.size if batch.latest - self.status.clock >= self.window / 2 else 0):
            if self.window / 2 <= batch.report(i).time - self.status.clock < 2 * self.window:
                return True
        return False

    cdef bint makes_own_rows_late(self, Batch batch, double target) except -1:
        """Which a minority must not do."""
        cdef Py_ssize_t i
        cdef double time
        cdef bint is_long = False
        for i in range(batch.size):
            time = batch.report(i).time
            if self.status.clock - time < self.window / 2 and target - time >= self.window:
                is_long |= self.is_near_and_new(batch, i)
        if not (is_long and self.may_end_in_fast_rows(batch, target)):
            return False
        return target - self.reached_by_most(batch, -INFINITY) >= self.window / 2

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
            if time <= target and latest - time < 2 * self.window and self.is_near_and_new(batch, i):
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
                found, n_lags[slot] = self.objects.at(slot), <uint8_t>self.count_lags(slot)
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

    cdef void watch_for_agreement(self, Batch batch) noexcept:
        """Before a call. End the care if a clock that followed the latest row would not have needed it.

        In a sparse feed a careful clock may be half a window behind the newest rows, which look fast and keep it so.
        It ends soon if no row lags the latest of earlier calls, and after a long time if few do.
        """
        cdef Status* status = self.status
        cdef Py_ssize_t i
        cdef double time, share, latest_before = status.latest_near
        cdef bint is_late = False, lags
        if not self.held.is_careful():
            status.in_order_since = status.clock
            self.count_agreement_from(status.clock)
            return
        self.note_latest(batch)
        if status.latest_near > latest_before:  # a gap, or a few rows that are ever faster, count for little
            share = min(0.5, <double>batch.size / max(<Py_ssize_t>FEW, status.recent_fleet))
            status.in_order_for += min(share * self.window, status.latest_near - latest_before)
        for i in range(batch.size):
            if self.is_near_and_new(batch, i):
                time = batch.report(i).time
                lags = time < latest_before and status.latest_near - time >= self.window / 2
                status.disagreement += AGREEING_FOR_ONE if lags else -1
                is_late |= latest_before - time >= self.window
                if lags:
                    status.in_order_for = 0
        if status.in_order_for >= WINDOWS_IN_ORDER * self.window:
            status.careful_since = -INFINITY
        if is_late:
            status.in_order_since = status.clock
            self.count_agreement_from(status.clock)
        elif status.clock - status.agreeing_since >= LONG_AGREEMENT * self.window:
            if status.disagreement < 0:
                status.careful_since = -INFINITY
            self.count_agreement_from(status.clock)

    cdef void note_latest(self, Batch batch) noexcept:
        cdef Py_ssize_t i
        for i in range(batch.size):
            if self.is_near_and_new(batch, i):
                self.status.latest_near = max(self.status.latest_near, batch.report(i).time)

    cdef bint is_near_and_new(self, Batch batch, Py_ssize_t row) noexcept:
        cdef double time = batch.report(row).time
        if not self.repeats.is_news(batch.slots.ints()[row], time):
            return False
        return fabs(time - self.status.clock) < LONGEST_CHAIN * self.window

    cdef void count_agreement_from(self, double time) noexcept:
        self.status.agreeing_since, self.status.disagreement = time, 0

    cdef Move limit(self, Batch batch, double target) except *:
        """Follow the rows up to a quarter window beyond most objects, and fall if most lag by half a window."""
        cdef double time, clock = self.status.clock
        if self.is_count_due(COUNTS_IN_A_ROUND):
            time, self.status.counted_at = self.reached_by_most(batch, -INFINITY), self.status.n_rows
            self.status.ceiling = max(time, self.reached_by_batch(batch)) + self.window / 4
            if clock - time >= self.window / 2 and not self.held.is_time_given():
                if clock - self.reached_by_most(batch, clock) >= self.window / 2:
                    return Move(time, FALLS, False, 0)
        return Move(max(clock, min(target, self.status.ceiling)), RUNS, False, 0)

    cdef double reached_by_most(self, Batch batch, double least_if_silent) except? -1:
        """Among the objects that vote for a time less than two windows from the clock, or that keep lagging.

        Suspects count only if most objects are late. Else slow ones would hold the clock until they were in time.
        """
        cdef Py_ssize_t slot, n = 0
        cdef const Held* entry
        ballots = self.ballots.draw_up(batch)
        cdef double[::1] times = ballots[0]
        cdef const int8_t[::1] sides = ballots[1]
        cdef const uint8_t[::1] are_suspects = ballots[2]
        cdef bint with_suspects = 2 * np.count_nonzero(ballots[1] == BEHIND) > np.count_nonzero(ballots[1] < NO_VOTE)
        for slot in range(times.shape[0]):
            if (are_suspects[slot] and not with_suspects) or (sides[slot] == AHEAD and not self.is_newly_ahead(slot)):
                continue
            if sides[slot] < NO_VOTE and fabs(self.status.clock - times[slot]) < 2 * self.window:
                times[n] = self.reached_by(slot, times[slot], least_if_silent)
                n += 1
            elif sides[slot] == NO_VOTE and self.objects.current(slot) == slot and self.count_lags(slot) == 2:
                entry = self.held.of(slot)
                if not self.held.is_suspect(entry) and self.status.clock - entry.lag_time < 2 * self.window:
                    times[n] = entry.lag_time
                    n += 1
        return lower_median(ballots[0][:n]) if n else self.status.clock

    cdef double reached_by_batch(self, Batch batch) except? -1:
        """The time that most of its trusted objects have reached, if it is half a window ahead; else -infinity.

        A long batch leaves the silent objects far behind, and their old reports must not hold the clock. In a short
        one a busy minority may be most of the objects, so they must be most of the recent fleet too.
        """
        cdef Py_ssize_t i, slot, least = max(<Py_ssize_t>FEW, self.status.recent_fleet // 2) + 1
        if batch.size < least:
            return -INFINITY
        cdef double[::1] latest = np.full(self.objects.records.size, -INFINITY)
        for i in range(batch.size):
            slot = batch.slots.ints()[i]
            if self.is_near_and_new(batch, i) and not self.held.is_suspect(self.held.of(slot)):
                latest[slot] = max(latest[slot], batch.report(i).time)
        times = latest.base[latest.base > -INFINITY]
        i = len(times) - max(least, len(times) // 2 + 1)
        cdef double time = np.partition(times, i)[i] if i >= 0 else -INFINITY
        return time if time - self.status.clock >= self.window / 2 else -INFINITY

    cdef bint is_newly_ahead(self, Py_ssize_t slot) noexcept:
        """Whether a vote for a later time may only show that the clock has stood for too long.

        It does not if its object has slipped from a report that is present, or has stayed ahead while the clock ran.
        """
        cdef const Held* entry = self.held.of(slot)
        return self.objects.at(slot).state < INACTIVE and (self.held.side(entry) != AHEAD or entry.since == entry.seen)

    cdef double reached_by(self, Py_ssize_t slot, double time, double least_if_silent) noexcept:
        """The time that an object has reached, if its ballot is for `time`. It may have gone on since, in silence.

        Where objects report less than once a window, the reports that are present are half a window old on average. A
        clock that waited for them would keep them longer, and so fall ever further behind. Such objects then come ahead
        of it, so those that do are taken to have gone on for half a window.
        """
        cdef const Object* found = self.objects.at(slot)
        if found.state < INACTIVE or found.report.time != time or self.count_lags(slot):
            return time
        return max(least_if_silent, time + self.window / 2 if found.marks & CAME_AHEAD else time)
