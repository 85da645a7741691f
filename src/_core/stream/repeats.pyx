"""Rows that have been sent before. They say nothing of what time it is, so they neither vote nor lag.

A feed that lists each object's last known position repeats it long after the object has expired. So the object's entry
among the held reports remembers that *old time*, from a row that was late, or repeated and about to expire: it was
half a window old, or the clock may have been standing in a gap.

Invariant: an old time lasts for MEMORY rows after the call that last had it, and for WINDOWS_REMEMBERED, of which a
call takes at most one. So it lasts from one call to the next, however large they are, and however far the clock jumps.
"""

cimport cython
from libc.math cimport INFINITY, fabs
from libc.stdint cimport int64_t

from gridclust._core.stream.batch cimport Batch
from gridclust._core.stream.held cimport EARLY, MEMORY, WAITING, Held, HeldReports
from gridclust._core.stream.objects cimport INACTIVE, Object


cdef enum:  # This defines the rule of docs/stream-clock.md, and is no matter of speed.
    LONGEST_OVERLAP = 16  # in windows: a row that is older by more may come from a clock that has been set back


@cython.final
cdef class Repeats:
    def __cinit__(self, HeldReports held):
        self.held, self.objects, self.status, self.window = held, held.objects, held.status, held.window

    cdef bint is_repeat(self, Py_ssize_t slot, double time) noexcept:
        """Whether a row has the time of its object's present or waiting report; or its old time, or one before."""
        cdef const Object* found = self.objects.at(slot)
        cdef const Held* entry = self.held.of(slot)
        if found.state >= INACTIVE and time == found.report.time:
            return True
        if entry != NULL and entry.kind in (WAITING, EARLY) and time == entry.report.time:
            return True
        if not self.has_old_time(entry, self.held.first_row):
            return False
        if time == entry.old_time:
            return True
        # Calls that overlap send earlier rows too. But so does a clock that has been set back.
        cdef bint is_run_through = self.status.steady_since - time < self.window
        return is_run_through and found.state < INACTIVE and 0 < entry.old_time - time < LONGEST_OVERLAP * self.window

    cdef bint is_news(self, Py_ssize_t slot, double time) noexcept:
        return not self.objects.is_stale(slot, time) and not self.is_repeat(slot, time)

    cdef int note_row(self, Py_ssize_t slot, double time, bint is_repeat, bint is_late, bint may_expire) except -1:
        """Before a row is stored, or after it has been skipped as late."""
        cdef const Held* entry = self.held.of(slot)
        if self.objects.is_stale(slot, time) or not self.held.have_ids:
            return 0
        if not is_repeat:
            return self.renew(slot, time) if is_late else self.forget(slot)
        if self.has_old_time(entry, self.held.first_row):
            if time < entry.old_time:
                return 0
        elif not may_expire:
            return 0
        return self.renew(slot, time)

    cdef int note_passed_rows(self, Batch batch) except -1:
        """After a call in which the clock has jumped once more, when its rows had been taken."""
        cdef Py_ssize_t i, slot
        cdef double time
        self.objects.find_slots(batch, True)
        for i in range(batch.size):
            slot, time = batch.slots.ints()[i], batch.report(i).time
            if self.status.clock - time >= self.window:
                self.note_row(slot, time, self.is_repeat(slot, time), is_late=True, may_expire=True)
        return 0

    cdef bint has_old_time(self, const Held* entry, int64_t first_row) noexcept:
        """In a call that begins with this row."""
        if entry == NULL or first_row >= entry.old_until:
            return False
        return self.status.windows_passed - entry.old_seen < <int>WINDOWS_REMEMBERED

    cdef void note_clock(self, double old_clock) noexcept:
        """After a call."""
        if old_clock > -INFINITY:
            self.status.windows_passed += min(1.0, fabs(self.status.clock - old_clock) / self.window)

    cdef int renew(self, Py_ssize_t slot, double time) except -1:
        return self.remember(slot, time, self.status.n_rows + MEMORY, self.status.windows_passed)

    cdef int remember(self, Py_ssize_t slot, double time, int64_t until, double seen) except -1:
        cdef Held* entry = <Held*>self.held.entries.edit(self.held.index_for(slot), sizeof(Held))
        entry.old_time, entry.old_until, entry.old_seen = time, until, seen
        return 0

    cdef int forget(self, Py_ssize_t slot) except -1:
        return self.remember(slot, 0, 0, 0) if self.has_old_time(self.held.of(slot), self.held.first_row) else 0
