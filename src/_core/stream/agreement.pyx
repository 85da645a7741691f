"""Ends the care (care.pyx) if a clock that followed the latest row would not have needed it.

In a sparse feed a careful clock may be half a window behind the newest rows, which look fast and keep it so. So here
a row lags only if it is behind the latest row of an earlier call, and half a window behind the latest of all. The care
ends soon if no row does, and after a long time if few do.

Invariant: rows that come in order never lag, wherever the clock is and however they are cut into calls.
"""

cimport cython
from libc.math cimport INFINITY

from gridclust._core.stream.ballots cimport Ballots
from gridclust._core.stream.batch cimport Batch
from gridclust._core.stream.held cimport FEW
from gridclust._core.stream.status cimport Status


cdef enum:  # These define the rule of docs/stream-clock.md, and are no matter of speed.
    WINDOWS_IN_ORDER = 2  # if no row lags the latest for so long, none has been fast
    LONG_AGREEMENT = 64  # in windows: so long that even a fast device that seldom reports would have shown
    AGREEING_FOR_ONE = 2  # rows, for each that lags: delays make some lag, but fast devices most


@cython.final
cdef class Agreement:
    def __cinit__(self, Ballots ballots):
        self.ballots, self.held, self.status, self.window = ballots, ballots.held, ballots.status, ballots.window

    cdef void begin(self, Batch batch, bint is_guess) noexcept:
        """With the care. If that rests on this batch alone, a quarter window of rows in order ends it."""
        self.status.in_order_for = WINDOWS_IN_ORDER * self.window - self.window / 4 if is_guess else 0
        self.note_latest(batch)

    cdef void note_fall(self, double time) noexcept:
        self.status.latest_near, self.status.in_order_since, self.status.in_order_for = -INFINITY, time, 0
        self.count_from(time)

    cdef void watch(self, Batch batch) noexcept:
        """Before a call."""
        cdef Status* status = self.status
        cdef Py_ssize_t i
        cdef double time, share, latest_before = status.latest_near
        cdef bint is_late = False, lags
        if not self.held.is_careful():
            status.in_order_since = status.clock
            self.count_from(status.clock)
            return
        self.note_latest(batch)
        if status.latest_near > latest_before:  # a gap, or a few rows that are ever faster, count for little
            share = min(0.5, <double>batch.size / max(<Py_ssize_t>FEW, status.recent_fleet))
            status.in_order_for += min(share * self.window, status.latest_near - latest_before)
        for i in range(batch.size):
            if self.ballots.is_near_and_new(batch, i):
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
            self.count_from(status.clock)
        elif status.clock - status.agreeing_since >= LONG_AGREEMENT * self.window:
            if status.disagreement < 0:
                status.careful_since = -INFINITY
            self.count_from(status.clock)

    cdef void note_latest(self, Batch batch) noexcept:
        cdef Py_ssize_t i
        for i in range(batch.size):
            if self.ballots.is_near_and_new(batch, i):
                self.status.latest_near = max(self.status.latest_near, batch.report(i).time)

    cdef void count_from(self, double time) noexcept:
        self.status.agreeing_since, self.status.disagreement = time, 0
