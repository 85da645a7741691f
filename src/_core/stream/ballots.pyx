"""What time each object votes for. Nothing here changes an object or a report.

Invariant: an object has one ballot, however often it reports.
"""

import numpy as np

cimport cython
from libc.math cimport INFINITY, fabs
from libc.stdint cimport int8_t, uint8_t

from gridclust._core.stream.batch cimport Batch
from gridclust._core.stream.held cimport AHEAD, BEHIND, FORMER, IN_TIME, LEFT_BEHIND, NO_VOTE, Held, HeldReports
from gridclust._core.stream.objects cimport INACTIVE
from gridclust._core.stream.repeats cimport Repeats


@cython.final
cdef class Ballots:
    def __cinit__(self, HeldReports held):
        self.held, self.objects, self.status, self.window = held, held.objects, held.status, held.window
        self.repeats = Repeats(held)

    cdef int side_of(self, Py_ssize_t slot, double time, double clock) noexcept:
        """The side that a report puts its object on, or NO_VOTE if it says nothing new."""
        cdef bint is_stale = self.objects.is_stale(slot, time)
        if time - clock >= self.window:
            return AHEAD
        if self.repeats.is_repeat(slot, time):
            return NO_VOTE
        if clock - time >= self.window:
            # Rows from a time that the clock has run through are a backlog, unless a known object has nothing newer.
            if self.status.steady_since - time < self.window and (is_stale or not self.held.have_ids):
                return NO_VOTE
            return BEHIND
        return NO_VOTE if is_stale or self.held.is_still_slow(slot, time) else IN_TIME

    cdef bint is_near_and_new(self, Batch batch, Py_ssize_t row) noexcept:
        cdef double time = batch.report(row).time
        if not self.repeats.is_news(batch.slots.ints()[row], time):
            return False
        return fabs(time - self.status.clock) < LONGEST_CHAIN * self.window

    cdef tuple draw_up(self, Batch batch):
        """Each slot's time and side, whether it is a suspect, and how recent its vote is.

        Each object votes by its rows in the batch; else by its held report; else, if present, for the clock.
        """
        cdef Py_ssize_t i, slot, n = self.objects.records.size
        cdef double time, clock = self.status.clock
        cdef const Held* entry
        cdef int side
        ballots = np.zeros(n), np.full(n, <int>NO_VOTE, np.int8), np.zeros(n, bool), np.zeros(n, np.uint8)
        cdef double[::1] times = ballots[0]
        cdef int8_t[::1] sides = ballots[1]
        cdef uint8_t[::1] are_suspects = ballots[2], recency = ballots[3]
        for slot in range(n):
            entry = self.held.of(slot)
            if self.objects.current(slot) != slot:
                continue
            if self.held.side(entry) != NO_VOTE:
                times[slot], sides[slot] = entry.report.time, self.held.side(entry)
                are_suspects[slot] = entry.is_suspect
                recency[slot] = UNOPPOSED if self.held.is_unopposed(entry) else OPPOSED
            elif self.objects.at(slot).state >= INACTIVE:
                times[slot], sides[slot] = self.objects.at(slot).report.time, AHEAD if clock == -INFINITY else IN_TIME
            elif entry != NULL and entry.kind == LEFT_BEHIND:
                times[slot], sides[slot] = entry.report.time, FORMER
        for i in range(batch.size):
            slot, time = batch.slots.ints()[i], batch.report(i).time
            side = AHEAD if clock == -INFINITY else self.side_of(slot, time, clock)
            if side != NO_VOTE and not (recency[slot] == IN_BATCH and time < times[slot]):
                times[slot], sides[slot], recency[slot] = time, side, IN_BATCH
                are_suspects[slot] = side != IN_TIME and self.held.is_suspect(self.held.of(slot))
        return ballots

    cdef Py_ssize_t count(self, Batch batch) except -1:
        """The objects that vote, for the clock or against it."""
        return np.count_nonzero(self.draw_up(batch)[1] < NO_VOTE)
