"""The time that most objects have reached, which a careful clock (care.pyx) stays near. Nothing here changes state.

Invariant: each object counts once, however often it reports.
"""

import numpy as np

cimport cython
from libc.math cimport INFINITY, fabs
from libc.stdint cimport int8_t, uint8_t

from gridclust._stream.election import lower_median

from gridclust._core.stream.ballots cimport Ballots
from gridclust._core.stream.batch cimport Batch
from gridclust._core.stream.held cimport AHEAD, BEHIND, FEW, IN_TIME, NO_VOTE, WAITING, Held
from gridclust._core.stream.objects cimport CAME_AHEAD, INACTIVE, Object


@cython.final
cdef class Reach:
    def __cinit__(self, Ballots ballots):
        self.ballots, self.held, self.status, self.window = ballots, ballots.held, ballots.status, ballots.window
        self.objects = ballots.objects

    cdef double by_most(self, Batch batch, double least_if_silent) except? -1:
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
            entry = self.held.of(slot)
            if entry != NULL and entry.kind == WAITING and self.objects.current(slot) == slot:
                if sides[slot] == NO_VOTE or (sides[slot] == IN_TIME and times[slot] < entry.report.time):
                    times[n] = entry.report.time  # it waits only for the clock, so the clock must not wait for it
                    n += 1
                    continue
            if sides[slot] < NO_VOTE and fabs(self.status.clock - times[slot]) < 2 * self.window:
                times[n] = self.by_one(slot, times[slot], least_if_silent)
                n += 1
            elif sides[slot] == NO_VOTE and self.objects.current(slot) == slot and self.held.count_lags(slot) == 2:
                if not self.held.is_suspect(entry) and self.status.clock - entry.lag_time < 2 * self.window:
                    times[n] = entry.lag_time
                    n += 1
        return lower_median(ballots[0][:n]) if n else self.status.clock

    cdef double by_batch(self, Batch batch) except? -1:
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
            if self.ballots.is_near_and_new(batch, i) and not self.held.is_suspect(self.held.of(slot)):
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

    cdef double by_one(self, Py_ssize_t slot, double time, double least_if_silent) noexcept:
        """The time that an object has reached, if its ballot is for `time`. It may have gone on since, in silence.

        Where objects report less than once a window, the reports that are present are half a window old on average. A
        clock that waited for them would keep them longer, and so fall ever further behind. Such objects then come ahead
        of it, so those that do are taken to have gone on for half a window.
        """
        cdef const Object* found = self.objects.at(slot)
        if found.state < INACTIVE or found.report.time != time or self.held.count_lags(slot):
            return time
        return max(least_if_silent, time + self.window / 2 if found.marks & CAME_AHEAD else time)
