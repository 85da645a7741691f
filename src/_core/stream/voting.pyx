"""What time it is, given a call's rows and the held reports. Nothing here changes an object or a report.

The clock moves in one of three ways.

1. It *follows* the latest time that two objects have reached, among the reports less than a window ahead of it.
2. It jumps by a *vote* of the reports that are a window or more away.
3. It is *careful*: it stays close to the time that most objects have reached, however fast the others are (care.pyx).

Invariant: ballots are drawn up, which costs a pass over all objects, only when the running counts say that a side may
win.
"""

import numpy as np

cimport cython
from libc.math cimport INFINITY, fabs

from gridclust._stream.election import elect, lower_median

from gridclust._core.common.vector cimport NONE
from gridclust._core.stream.ballots cimport FALLS, LEAPS, RISES, RUNS, UNOPPOSED, Ballots, Move
from gridclust._core.stream.batch cimport Batch
from gridclust._core.stream.care cimport Care
from gridclust._core.stream.held cimport AHEAD, BEHIND, Held, HeldReports
from gridclust._core.stream.objects cimport INACTIVE


cdef enum:  # These define the rule of docs/stream-clock.md, and are no matter of speed.
    ROUNDS_OF_SUSPECTS = 16  # suspects are followed if they alone send so many rows for each object of that fleet


@cython.final
cdef class Voting:
    def __cinit__(self, HeldReports held):
        self.held, self.objects, self.status, self.window = held, held.objects, held.status, held.window
        self.no_rows, self.ballots = Batch(), Ballots(held)
        self.care = Care(self.ballots)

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
            self.care.watch_for_fast_clocks(batch, move.time)
        return self.care.limit(batch, move.time) if self.held.is_careful() else move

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
                sides, recency = np.full(n_votes, side), np.full(n_votes, <int>UNOPPOSED)
                no_suspects = np.zeros(n_votes, bool)
                move.time = elect(np.array(times), sides, no_suspects, recency, self.window, 0, (True, True), True)[0]
                return Move(move.time, RISES if side == AHEAD else FALLS, are_suspects, n_votes)
        return move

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
                if self.ballots.side_of(slot, batch.report(i).time, clock) == side != held.side(held.of(slot)):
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
        times, sides, are_suspects, recency = self.ballots.draw_up(batch)
        may_rise = may_rise and np.count_nonzero(sides == AHEAD) >= self.quorum_to_rise()
        rises = may_rise, may_rise and self.may_suspects_rise(batch)
        fleet_size, is_careful = self.status.fleet_size, self.held.is_careful()
        result = elect(times, sides, are_suspects, recency, self.window, fleet_size, rises, may_fall, is_careful)
        if result is None:
            return Move(self.status.clock, RUNS, False, 0)
        return Move(result[0], RISES if result[0] > self.status.clock else FALLS, result[1], result[2])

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
        times = []
        for i in range(batch.size):
            time = batch.report(i).time
            if clock - time < self.window and time - reached < self.window:
                if time > clock or not self.ballots.repeats.is_repeat(batch.slots.ints()[i], time):
                    times.append(time)
        return self.reached_by_two(batch, min(max(lower_median(np.array(times)), clock), reached))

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
