"""The scale by which a stream without a window judges dates: a few times the usual interval between two reports.

Invariant: the last intervals are in the Status, so they are rolled back and stored with it.
"""

cimport cython

from gridclust._core.stream.batch cimport Batch
from gridclust._core.stream.held cimport HeldReports
from gridclust._core.stream.objects cimport INACTIVE, Object
from gridclust._core.stream.status cimport N_INTERVALS


cdef enum:  # These define the rule of docs/stream-clock.md, and are no matter of speed.
    INTERVALS_TOLERATED = 5  # a fleet that misses this many rounds has had a gap
    STEPS_IN_AN_INTERVAL = 50  # a new object has no interval, so this many of its step beyond the front stand for one


@cython.final
cdef class Tolerance:
    def __cinit__(self, HeldReports held, double first_length):
        self.objects, self.status, self.first_length = held.objects, held.status, first_length

    cdef void learn(self, Batch batch, double front) noexcept:
        """Take intervals from a sample of the rows. One that is far, or that spans a jump, says nothing of the pace."""
        cdef Py_ssize_t row = 0, stride = (batch.size + N_INTERVALS - 1) // N_INTERVALS
        cdef double time, length = self.length
        cdef const Object* found
        while row < batch.size:
            time, found = batch.report(row).time, self.objects.at(batch.slots.ints()[row])
            if time - front <= length:
                if found.state < INACTIVE:
                    self.add_interval(STEPS_IN_AN_INTERVAL * (time - front))
                elif not found.report.time < self.status.steady_since <= time:
                    self.add_interval(time - found.report.time)
            row += stride
        self.refresh()

    cdef void add_interval(self, double interval) noexcept:
        cdef double* oldest = &self.status.intervals[self.status.n_intervals % N_INTERVALS]
        if interval > 0:
            if interval != oldest[0]:
                oldest[0], self.length = interval, 0
            self.status.n_intervals += 1

    cdef void refresh(self) noexcept:
        """From the median of the last intervals. Those not yet seen count as if they gave the first length."""
        cdef double ordered[N_INTERVALS]
        cdef double interval
        cdef Py_ssize_t i, place
        if self.length > 0:
            return
        for i in range(N_INTERVALS):
            interval, place = self.status.intervals[i], i
            if i >= self.status.n_intervals:
                interval = self.first_length / INTERVALS_TOLERATED
            while place > 0 and ordered[place - 1] > interval:
                ordered[place], place = ordered[place - 1], place - 1
            ordered[place] = interval
        self.length = INTERVALS_TOLERATED * ordered[N_INTERVALS // 2]
