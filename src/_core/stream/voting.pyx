"""What time it is, given a call's rows and the held reports. Nothing here changes the window.

The clock follows the latest time that two objects have reached, among the reports less than a window ahead of it. It
goes anywhere else only by a vote. Invariant: ballots are drawn up, which costs a pass over all objects, only when the
running counts say that a side may win.
"""

import numpy as np

cimport cython
from libc.math cimport INFINITY, fabs
from libc.stdint cimport int8_t, uint8_t

from gridclust._stream.election import elect

from gridclust._core.common.vector cimport NONE
from gridclust._core.stream.batch cimport Batch
from gridclust._core.stream.held cimport AHEAD, BEHIND, FORMER, IN_TIME, LAGGING, LATE, LEFT_BEHIND, NO_VOTE
from gridclust._core.stream.held cimport Held, HeldReports
from gridclust._core.stream.objects cimport INACTIVE


cdef enum:
    LARGEST_FLEET = 64  # suspects must be most of the fleet at its largest, or of this many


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
                    return Move(now, FALLS, move.by_suspects)
            return Move(max(clock, now), LEAPS if now - clock > self.window or clock == -INFINITY else RUNS, False)
        if clock == -INFINITY:
            move = Move(clock, LEAPS, False)
            if self.status.leader == NONE and batch.latest - batch.earliest < self.window:  # nothing to vote on
                move.time = self.reached_by_two(batch, batch.earliest)
            else:
                move.time = self.count_ballots(batch, True, False).time
            return move if move.time > clock else Move(clock, RUNS, False)
        move = self.vote(batch, True, clock - self.status.last_now >= self.window)
        return Move(self.follow(batch), RUNS, False) if move.how == RUNS else move

    cdef Move reconsider(self, bint may_fall) except *:
        """Where the clock goes after a batch. Those who were silent may have expired, or been silent for too long."""
        cdef HeldReports held = self.held
        cdef Py_ssize_t index
        cdef int are_suspects, side
        cdef const Held* entry
        cdef Move move = self.vote(self.no_rows, True, False)
        if move.how != RUNS:
            return move
        may_fall &= self.status.clock - self.status.last_now >= self.window
        for are_suspects in range(2):
            for side in range(AHEAD, BEHIND + may_fall):
                if held.n_lasting[are_suspects][side] == 0 or held.n_unopposed[are_suspects][side] < 2:
                    continue
                times = []
                for index in range(held.entries.size):
                    entry = held.at(index)
                    if held.is_unopposed(entry) and entry.is_suspect == are_suspects and held.side(entry) == side:
                        times.append(entry.report.time)
                sides, no_suspects = np.full(len(times), side), np.zeros(len(times), bool)
                move.time = elect(np.array(times), sides, no_suspects, self.window, 0, True, True)[0]
                return Move(move.time, RISES if side == AHEAD else FALLS, are_suspects)
        return move

    cdef int side_of(self, Py_ssize_t slot, double time, double clock, bint may_lag) noexcept:
        """The side that a report puts its object on, or NO_VOTE if it says nothing new."""
        cdef const Held* entry = self.held.of(slot)
        cdef bint is_stale = self.objects.is_stale(slot, time)
        if time - clock >= self.held.reach(entry):
            return AHEAD
        if clock - time >= self.window:
            # Rows from a time that the clock has run through are a backlog, unless a known object has nothing newer.
            if self.status.steady_since - time < self.window and (is_stale or not self.held.have_ids):
                return NO_VOTE
            return BEHIND
        if is_stale:
            return NO_VOTE
        # Once may be a slow delivery. Twice in a row, the clock may be ahead by less than a window.
        if may_lag and clock - time >= self.window / 2 and entry != NULL and entry.kind in (LATE, LAGGING):
            if time > entry.report.time:
                return BEHIND
        return IN_TIME

    cdef Move vote(self, Batch batch, bint may_rise, bint may_fall) except *:
        may_rise, may_fall = may_rise and self.may_win(batch, AHEAD), may_fall and self.may_win(batch, BEHIND)
        if may_rise or may_fall:
            return self.count_ballots(batch, may_rise, may_fall)
        return Move(self.status.clock, RUNS, False)

    cdef bint may_win(self, Batch batch, int side) noexcept:
        """False if the side has too few votes, even if no row of the batch is a new vote against it."""
        cdef HeldReports held = self.held
        cdef double clock = self.status.clock
        cdef Py_ssize_t i, slot, n_rows = 0
        cdef Py_ssize_t n_for[2]  # trusted objects, and suspects
        n_for[0], n_for[1] = held.n_votes[0][side], held.n_votes[1][side]
        if max(batch.latest - clock, clock - batch.earliest) >= self.window / 4:
            n_rows = batch.size
        for i in range(n_rows):
            slot = batch.slots.ints()[i]
            if self.side_of(slot, batch.report(i).time, clock, True) == side and held.side(held.of(slot)) != side:
                n_for[held.is_suspect(held.of(slot))] += 1
        cdef bint loses_ties = side == BEHIND
        cdef Py_ssize_t n_trusted = held.count_voters(False), n_all = held.count_voters(True)
        if side == BEHIND and n_for[0] + n_for[1] >= 2:
            n_for[0] += held.n_left_behind
        if n_for[0] >= 2 and 2 * n_for[0] >= n_trusted + loses_ties:
            return True
        n_for[1] += n_for[0]
        return n_for[1] >= 2 and 2 * n_for[1] >= max(n_all + loses_ties, min(self.status.fleet_size, LARGEST_FLEET) + 1)

    cdef Move count_ballots(self, Batch batch, bint may_rise, bint may_fall) except *:
        """Each object votes by its rows in the batch; else by its held report; else, if present, for the clock."""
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
            elif entry != NULL and entry.kind == LEFT_BEHIND:
                times[slot], sides[slot] = entry.report.time, FORMER
            elif self.objects.at(slot).state >= INACTIVE:
                times[slot], sides[slot] = self.objects.at(slot).report.time, AHEAD if clock == -INFINITY else IN_TIME
        for i in range(batch.size):
            slot, time = batch.slots.ints()[i], batch.report(i).time
            side = AHEAD if clock == -INFINITY else self.side_of(slot, time, clock, True)
            if side != NO_VOTE and not (is_in_batch[slot] and time < times[slot]):
                times[slot], sides[slot], is_in_batch[slot] = time, side, True
                are_suspects[slot] = side != IN_TIME and self.held.is_suspect(self.held.of(slot))
        fleet_size = min(self.status.fleet_size, LARGEST_FLEET)
        result = elect(ballots[0], ballots[1], ballots[2].view(bool), self.window, fleet_size, may_rise, may_fall)
        if result is None:
            return Move(clock, RUNS, False)
        return Move(result[0], RISES if result[0] > clock else FALLS, result[1])

    cdef double follow(self, Batch batch) except? -1:
        """The clock, if there is no vote. A batch may take it on by up to a window beyond its own middle."""
        cdef double clock = self.status.clock, reached = self.reached_by_two(batch, clock), time
        cdef Py_ssize_t i
        cdef bint goes_on = False
        if reached > clock and batch.latest - clock >= self.window:
            for i in range(batch.size):
                time = batch.report(i).time
                goes_on |= time - clock >= self.window > time - reached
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
        cdef bint has_suspects = self.held.entries.size > 0
        if leader != NONE:
            leader = self.objects.current(leader)
        for i in range(batch.size):
            slot, time = batch.slots.ints()[i], batch.report(i).time
            if time <= reached or time - start >= self.window:
                continue
            if has_suspects and self.held.reach(self.held.of(slot)) < self.window:
                continue
            if slot != leader:
                reached = max(reached, min(latest, time))
            if time > latest:
                leader, latest = slot, time
        return reached
