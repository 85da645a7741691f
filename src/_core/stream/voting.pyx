"""What time it is, given a call's rows and the held reports. Nothing here changes an object or a report.

The clock moves in one of three ways.

1. It *follows* the latest time that two objects have reached, among the reports less than a window ahead of it.
2. It jumps by a *vote* of the reports that are a window or more away.
3. It is *careful*: it stays close to the time that most objects have reached, however far the others are ahead.

The third is for devices that are fast by less than a window. Their first reports look like the end of a lull, and the
clock follows them; but then the reports of the others come in half a window behind it, and *lag*. Each time that it has
run for half a window, and before it makes a report late, it checks whether most reports did. If so, it is careful for
as long as fast reports keep coming, unless most rows agree with each other for a long time.

Invariant: ballots are drawn up, which costs a pass over all objects, only when the running counts say that a side may
win, or, by a careful clock, once for a fixed share of the objects' reports.
"""

import numpy as np

cimport cython
from libc.math cimport INFINITY, fabs
from libc.stdint cimport int8_t, uint8_t

from gridclust._stream.election import elect

from gridclust._core.common.vector cimport NONE
from gridclust._core.stream.batch cimport Batch
from gridclust._core.stream.held cimport AHEAD, BEHIND, EMPTY, FORMER, IN_TIME, LEFT_BEHIND, NO_VOTE
from gridclust._core.stream.held cimport Held, HeldReports
from gridclust._core.stream.objects cimport INACTIVE
from gridclust._core.stream.status cimport Status


cdef enum:  # These define the rule of docs/stream-clock.md, and are no matter of speed, but for the last.
    ROUNDS_OF_SUSPECTS = 16  # suspects are followed if they alone send so many rows for each object of that fleet
    LONGEST_CHAIN = 16  # in windows: how far ever faster devices may have pulled the clock
    LONG_AGREEMENT = 64  # in windows: so long that even a fast device that seldom reports would have shown
    AGREEING_FOR_ONE = 2  # rows, for each that lags: delays make some lag, but fast devices most
    LEAST_LAG_BALANCE = 4  # fewer may be slow deliveries in a sparse feed
    COUNTS_IN_A_ROUND = 16  # how often the ceiling is worked out while each object reports once


@cython.final
cdef class Voting:
    def __cinit__(self, HeldReports held):
        self.held, self.objects, self.status, self.window = held, held.objects, held.status, held.window
        self.no_rows = Batch()

    cdef Move choose(self, Batch batch, double now) except *:
        """Where the clock goes before the batch is taken. `now` is -infinity if it was not given."""
        cdef double clock = self.status.clock
        cdef Move move
        if now > -INFINITY:
            if clock - now >= self.window / 2:  # the clock goes back to `now` only if most objects agree
                move = self.vote(batch, False, True)
                if move.how == FALLS and fabs(move.time - now) < self.window:
                    return Move(now, FALLS, move.by_suspects, move.n_votes)
            if now - clock > self.window or clock == -INFINITY:
                return Move(now, LEAPS, False, batch.size)
            return Move(max(clock, now), RUNS, False, 0)
        if clock == -INFINITY:
            move = Move(clock, LEAPS, False, 0)
            if self.status.leader == NONE and batch.latest - batch.earliest < self.window:  # nothing to vote on
                move.time = self.reached_by_two(batch, batch.earliest)
            else:
                move.time = self.count_ballots(batch, True, False).time
            return move if move.time > clock else Move(clock, RUNS, False, 0)
        move = self.vote(batch, True, not self.held.is_time_given())
        if move.how != RUNS:
            return move
        move.time = self.follow(batch)
        if self.held.have_ids and self.window < INFINITY:
            self.watch_for_fast_clocks(batch, move.time)
        return self.move_with_care(batch, move.time) if self.held.is_careful() else move

    cdef void note_jump(self, Move move) noexcept:
        """Before the clock jumps. A short fall undoes the pull of fast clocks; after a long jump all starts afresh."""
        if fabs(move.time - self.status.clock) >= LONGEST_CHAIN * self.window:
            self.status.careful_since = -INFINITY
            self.status.recent_fleet_at = -2 * self.status.recent_fleet - 1  # so that this call ends with a new count
            if move.how == FALLS:
                self.status.recent_fleet = 0
        elif self.held.is_careful() or (move.how == FALLS and self.held.have_ids):
            self.status.careful_since = move.time
        if move.how == FALLS:
            self.status.latest_near = -INFINITY
            self.count_agreement_from(move.time)
        self.status.mark, self.status.lag_balance, self.status.counted_at = move.time, 0, 0

    cdef Py_ssize_t quorum_to_rise(self) noexcept:
        """Fast devices may have made the others expire. So but for a gap, it takes half of the recent fleet.

        Against objects that go on reporting in time it takes more than half, as it would to go back.
        """
        if self.held.n_unopposed[0][AHEAD] < self.held.n_votes[0][AHEAD]:
            return self.status.recent_fleet // 2 + 1
        return (self.status.recent_fleet + 1) // 2 if self.held.is_careful() else 0

    cdef bint may_suspects_rise(self, Batch batch) noexcept:
        """Not beside trusted votes that may be ending a gap. Whether a batch's rows are such shows once it is taken."""
        return batch.size == 0 and not self.held.may_be_in_gap()

    cdef Move reconsider(self, bint may_fall) except *:
        """Where the clock goes after a batch. Those who were silent may have expired, or been silent for too long."""
        cdef HeldReports held = self.held
        cdef Py_ssize_t index, n_votes, n_unopposed_rows = self.status.n_rows - self.status.unopposed_from[1]
        cdef int are_suspects, side
        cdef const Held* entry
        cdef Move move = self.vote(self.no_rows, True, False)
        if move.how != RUNS:
            return move
        may_fall &= not held.is_time_given()
        # Two unopposed votes, one of them lasting (held.pyx), win by themselves. Trusted objects come first.
        # To go back they must be most of the unopposed votes, or slow devices would cut in as the rest end a gap.
        for are_suspects in range(2):
            if are_suspects and n_unopposed_rows < ROUNDS_OF_SUSPECTS * self.status.fleet_size:
                break
            for side in range(AHEAD, BEHIND + 1):
                n_votes = held.n_unopposed[are_suspects][side]
                if side == BEHIND and not (may_fall and n_votes > held.n_unopposed[are_suspects][AHEAD]):
                    continue
                if held.n_lasting[are_suspects][side] == 0 or n_votes < 2:
                    continue
                times = []
                for index in range(held.entries.size):
                    entry = held.at(index)
                    if held.is_unopposed(entry) and entry.is_suspect == are_suspects and held.side(entry) == side:
                        times.append(entry.report.time)
                sides, no_suspects = np.full(n_votes, side), np.zeros(n_votes, bool)
                move.time = elect(np.array(times), sides, no_suspects, self.window, 0, (True, True), True)[0]
                return Move(move.time, RISES if side == AHEAD else FALLS, are_suspects, n_votes)
        return move

    cdef int side_of(self, Py_ssize_t slot, double time, double clock) noexcept:
        """The side that a report puts its object on, or NO_VOTE if it says nothing new."""
        cdef bint is_stale = self.objects.is_stale(slot, time)
        if time - clock >= self.window:
            return AHEAD
        if clock - time >= self.window:
            # Rows from a time that the clock has run through are a backlog, unless a known object has nothing newer.
            if self.status.steady_since - time < self.window and (is_stale or not self.held.have_ids):
                return NO_VOTE
            return BEHIND
        return NO_VOTE if is_stale or self.held.is_still_slow(slot, time) else IN_TIME

    cdef Move vote(self, Batch batch, bint may_rise, bint may_fall) except *:
        may_rise, may_fall = may_rise and self.may_win(batch, AHEAD), may_fall and self.may_win(batch, BEHIND)
        if may_rise or may_fall:
            return self.count_ballots(batch, may_rise, may_fall)
        return Move(self.status.clock, RUNS, False, 0)

    cdef bint may_win(self, Batch batch, int side) noexcept:
        """False if the side has too few votes, even if no row of the batch is a new vote against it."""
        cdef HeldReports held = self.held
        cdef double clock = self.status.clock
        cdef Py_ssize_t i, slot, n_trusted = held.count_voters(False), n_all = held.count_voters(True)
        cdef Py_ssize_t n_for[2]  # trusted objects, and suspects
        n_for[0], n_for[1] = held.n_votes[0][side], held.n_votes[1][side]
        if max(batch.latest - clock, clock - batch.earliest) >= self.window:
            for i in range(batch.size):
                slot = batch.slots.ints()[i]
                if self.side_of(slot, batch.report(i).time, clock) == side and held.side(held.of(slot)) != side:
                    n_for[held.is_suspect(held.of(slot))] += 1
                # A suspect that is still present counts as trusted until it votes.
                n_trusted -= held.is_suspect(held.of(slot)) and self.objects.at(slot).state >= INACTIVE
        if side == AHEAD and n_for[0] + n_for[1] < self.quorum_to_rise():
            return False
        # The rest are the two counts of gridclust._stream.election: of the trusted objects, and then of all.
        cdef bint loses_ties = side == BEHIND
        if side == BEHIND and n_for[0] + n_for[1] >= 2:
            n_for[0] += held.n_left_behind
        if n_for[0] >= 2 and 2 * n_for[0] >= n_trusted + loses_ties:
            return True
        if side == AHEAD and not self.may_suspects_rise(batch):
            return False
        n_for[1] += n_for[0]
        return n_for[1] >= 2 and 2 * n_for[1] >= max(n_all + loses_ties, self.status.fleet_size + 1)

    cdef Move count_ballots(self, Batch batch, bint may_rise, bint may_fall) except *:
        times, sides, are_suspects = self.draw_up_ballots(batch)
        may_rise = may_rise and np.count_nonzero(sides == AHEAD) >= self.quorum_to_rise()
        rises = may_rise, may_rise and self.may_suspects_rise(batch)
        fleet_size, is_careful = self.status.fleet_size, self.held.is_careful()
        result = elect(times, sides, are_suspects.view(bool), self.window, fleet_size, rises, may_fall, is_careful)
        if result is None:
            return Move(self.status.clock, RUNS, False, 0)
        return Move(result[0], RISES if result[0] > self.status.clock else FALLS, result[1], result[2])

    cdef tuple draw_up_ballots(self, Batch batch):
        """Each slot's time, side, and whether it is a suspect.

        Each object votes by its rows in the batch; else by its held report; else, if present, for the clock.
        """
        cdef Py_ssize_t i, slot, n = self.objects.records.size
        cdef double time, clock = self.status.clock
        cdef const Held* entry
        cdef int side
        ballots = np.zeros(n), np.full(n, <int>NO_VOTE, np.int8), np.zeros(n, np.uint8)
        cdef double[::1] times = ballots[0]
        cdef int8_t[::1] sides = ballots[1]
        cdef uint8_t[::1] are_suspects = ballots[2], is_in_batch = np.zeros(n, np.uint8)
        for slot in range(n):
            entry = self.held.of(slot)
            if self.objects.current(slot) != slot:
                continue
            if self.held.side(entry) != NO_VOTE:
                times[slot], sides[slot] = entry.report.time, self.held.side(entry)
                are_suspects[slot] = entry.is_suspect
            elif self.objects.at(slot).state >= INACTIVE:
                times[slot], sides[slot] = self.objects.at(slot).report.time, AHEAD if clock == -INFINITY else IN_TIME
            elif entry != NULL and entry.kind == LEFT_BEHIND:
                times[slot], sides[slot] = entry.report.time, FORMER
        for i in range(batch.size):
            slot, time = batch.slots.ints()[i], batch.report(i).time
            side = AHEAD if clock == -INFINITY else self.side_of(slot, time, clock)
            if side != NO_VOTE and not (is_in_batch[slot] and time < times[slot]):
                times[slot], sides[slot], is_in_batch[slot] = time, side, True
                are_suspects[slot] = side != IN_TIME and self.held.is_suspect(self.held.of(slot))
        return ballots

    cdef double follow(self, Batch batch) except? -1:
        """The clock, if there is no vote. A batch may take it on by up to a window beyond its own middle."""
        cdef double clock = self.status.clock, reached = self.reached_by_two(batch, clock), time
        cdef Py_ssize_t i
        cdef bint goes_on = False
        if reached > clock and batch.latest - clock >= self.window:
            for i in range(batch.size):
                time = batch.report(i).time
                goes_on |= time - clock >= self.window and time - reached < self.window
        if not goes_on:
            return reached
        times = batch.times()
        times = times[(clock - times < self.window) & (times - reached < self.window)]
        time = np.partition(times, (len(times) - 1) // 2)[(len(times) - 1) // 2]
        return self.reached_by_two(batch, min(max(time, clock), reached))

    cdef double reached_by_two(self, Batch batch, double start) noexcept:
        """The latest time that two objects have reached, less than a window after `start`; at least the clock."""
        cdef Py_ssize_t i, slot, leader = self.status.leader
        cdef double time, latest = self.status.leader_time, reached = self.status.clock
        if leader != NONE:
            leader = self.objects.current(leader)
        for i in range(batch.size):
            if reached >= batch.latest:
                break
            slot, time = batch.slots.ints()[i], batch.report(i).time
            if time <= reached or time - start >= self.window or self.held.is_still_slow(slot, time):
                continue
            if slot != leader:
                reached = max(reached, min(latest, time))
            if time > latest:
                leader, latest = slot, time
        return reached

    # Clocks that are a little fast

    cdef int watch_for_fast_clocks(self, Batch batch, double target) except -1:
        """Become or stay careful if the rows show such clocks. `target` is where they would take the clock."""
        cdef Status* status = self.status
        cdef Py_ssize_t i, slot
        cdef double time, lead, window = self.window
        cdef bint was_careful = self.held.is_careful(), have_shown = False, is_long = False, is_late = False, is_known
        # A row lags if the clock had passed it and will be half a window beyond it. One that is two windows behind or
        # a window ahead says nothing of such clocks, and is left to the vote. So is a late one of a suspect.
        if max(target - batch.earliest, batch.latest - status.clock) < window / 2:
            status.lag_balance -= batch.size
        else:
            for i in range(batch.size):
                slot, time = batch.slots.ints()[i], batch.report(i).time
                lead = time - status.clock
                if lead <= -window and self.held.is_suspect(self.held.of(slot)):
                    continue
                if -2 * window < lead < 0 and target - time >= window / 2 and not self.objects.is_stale(slot, time):
                    status.lag_balance += 1
                    is_late |= target - time >= window
                elif lead < window:
                    status.lag_balance -= 1
                is_long |= lead > -window / 2 and target - time >= window
                if was_careful and window / 2 <= lead < 2 * window:  # new objects alone do not keep it careful
                    is_known = self.held.of(slot) != NULL and self.held.of(slot).kind != EMPTY
                    have_shown |= is_known or self.objects.at(slot).state >= INACTIVE
        if is_long and not was_careful:  # the batch would make its own rows late, which a minority must not do
            have_shown = target - self.reached_by_most(batch) >= window / 2
        if is_late or target - status.mark >= window / 2:
            have_shown |= status.lag_balance >= LEAST_LAG_BALANCE and not was_careful
        if target - status.mark >= window / 2:
            status.mark = target
            if not 0 < status.lag_balance < LEAST_LAG_BALANCE:  # in a small fleet it builds up over several marks
                status.lag_balance = 0
        if have_shown:
            status.careful_since = status.clock
            if not was_careful:
                status.counted_at = 0
        return 0

    cdef void watch_for_agreement(self, Batch batch) noexcept:
        """Before a call. End the care if, for long, a clock that followed the latest row would not have needed it.

        In a sparse feed a careful clock is well behind the newest rows, so they all look fast and would keep it so.
        """
        cdef Status* status = self.status
        cdef Py_ssize_t i
        cdef double time, latest_before = status.latest_near
        cdef bint is_late = False, lags
        if not self.held.is_careful():
            self.count_agreement_from(status.clock)
            return
        for i in range(batch.size):
            if self.is_near_and_new(batch, i):
                status.latest_near = max(status.latest_near, batch.report(i).time)
        for i in range(batch.size):
            if self.is_near_and_new(batch, i):
                time = batch.report(i).time
                lags = time < latest_before and status.latest_near - time >= self.window / 2
                status.disagreement += AGREEING_FOR_ONE if lags else -1
                is_late |= latest_before - time >= self.window
        if is_late:
            self.count_agreement_from(status.clock)
        elif status.clock - status.agreeing_since >= LONG_AGREEMENT * self.window:
            if status.disagreement < 0:
                status.careful_since = -INFINITY
            self.count_agreement_from(status.clock)

    cdef bint is_near_and_new(self, Batch batch, Py_ssize_t row) noexcept:
        cdef double time = batch.report(row).time
        if self.objects.is_stale(batch.slots.ints()[row], time):
            return False
        return fabs(time - self.status.clock) < LONGEST_CHAIN * self.window

    cdef void count_agreement_from(self, double time) noexcept:
        self.status.agreeing_since, self.status.disagreement = time, 0

    cdef Move move_with_care(self, Batch batch, double target) except *:
        """Follow the rows up to a quarter window beyond most objects, and fall if most are half a window behind."""
        cdef double time, clock = self.status.clock
        if COUNTS_IN_A_ROUND * (self.status.n_rows - self.status.counted_at) >= self.objects.n_present:
            time = self.reached_by_most(batch)
            self.status.counted_at, self.status.ceiling = self.status.n_rows, time + self.window / 4
            if clock - time >= self.window / 2 and not self.held.is_time_given():
                return Move(time, FALLS, False, 0)
        return Move(max(clock, min(target, self.status.ceiling)), RUNS, False, 0)

    cdef double reached_by_most(self, Batch batch) except? -1:
        """Among the objects that are in time, or late by less than another window.

        Suspects count only if most objects are late. Else slow ones would hold the clock until they were in time.
        """
        cdef Py_ssize_t slot, n = 0
        ballots = self.draw_up_ballots(batch)
        cdef double[::1] times = ballots[0]
        cdef const int8_t[::1] sides = ballots[1]
        cdef const uint8_t[::1] are_suspects = ballots[2]
        cdef bint with_suspects = 2 * np.count_nonzero(ballots[1] == BEHIND) > np.count_nonzero(ballots[1] < NO_VOTE)
        for slot in range(times.shape[0]):
            if are_suspects[slot] and not with_suspects:
                continue
            if sides[slot] in (IN_TIME, BEHIND) and self.status.clock - times[slot] < 2 * self.window:
                times[n] = times[slot]
                n += 1
        if n == 0:
            return self.status.clock
        ballots[0][:n].partition((n - 1) // 2)
        return times[(n - 1) // 2]
