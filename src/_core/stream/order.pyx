"""What a running clock would have shown in a gap, told from the order in which the waiting reports came.

The clock stands in a gap, so a device that is slow by less than the gap is ahead of it like any other. But its reports
come after those of others with later dates. A rising curve through the dates, in the order of their calls, takes the
place of the clock. A report that is a window behind that is late.

Invariant: the rows of one call never count against each other, and no report is skipped if its object has a later one
that is not late, as when a device uploads its backlog.
"""

import numpy as np

cimport cython
from libc.math cimport INFINITY, fabs
from libc.stdint cimport int64_t, uint8_t

from gridclust._core.common.heap cimport Heap
from gridclust._core.stream.batch cimport Batch
from gridclust._core.stream.held cimport LATE, Held, HeldReports


@cython.final
cdef class GapClock:
    def __cinit__(self, HeldReports held, double end):
        self.held, self.end = held, end
        self.sort_reports()
        self.fit()

    cdef int sort_reports(self) except -1:
        cdef HeldReports held = self.held
        cdef Py_ssize_t index, n = 0, size = held.entries.size
        cdef const Held* entry
        cdef int64_t[::1] indices = np.empty(size, np.int64), rows = np.empty(size, np.int64)
        cdef int64_t[::1] calls = np.empty(size, np.int64)
        cdef double[::1] times = np.empty(size)
        for index in range(size):
            entry = held.at(index)
            if held.is_from_gap(entry) and not entry.is_suspect and entry.report.time - self.end < held.window:
                indices[n], rows[n], times[n], calls[n] = index, entry.row, entry.report.time, entry.call
                n += 1
        order = np.lexsort((rows.base[:n], times.base[:n], calls.base[:n]))
        self.indices, self.calls = indices.base[order], calls.base[order]
        return 0

    cdef int fit(self) except -1:
        """The lowest of the rising curves with the least absolute error: an isotonic median regression of the dates.

        An object counts once in half a window, however often it reports. The heap holds the points at which the slope
        of the least error so far changes, as a function of the curve's end. So the highest of them is the best end.
        """
        cdef HeldReports held = self.held
        cdef Py_ssize_t i, slot, n = self.indices.shape[0]
        cdef double time
        cdef double[::1] counted_at = np.full(held.objects.records.size, -INFINITY)
        cdef Heap points = Heap()  # negated, so that the highest is first
        self.clocks = np.empty(n)
        for i in range(n):
            slot, time = held.objects.current(held.at(self.indices[i]).slot), held.at(self.indices[i]).report.time
            if fabs(time - counted_at[slot]) >= held.window / 2:
                counted_at[slot] = time
                points.push(-time, 0)
                if -points.first_time() > time:
                    points.pop()
                    points.push(-time, 0)
            self.clocks[i] = -points.first_time()
        for i in range(n - 2, -1, -1):
            self.clocks[i] = min(self.clocks[i], self.clocks[i + 1])
        return 0

    cdef double after_call(self, int64_t call) except? -1:
        """The clock when the first report of a later call came; or infinity if none did."""
        cdef Py_ssize_t i = self.calls.base.searchsorted(call, "right")
        return self.clocks[i] if i < self.clocks.shape[0] else INFINITY

    cdef int skip_late_reports(self, Batch batch) except -1:
        """`batch` has the rows of the call that ends the gap, if they are not yet held."""
        cdef HeldReports held = self.held
        cdef uint8_t[::1] has_caught_up = self.find_objects_at_end(batch)
        cdef Py_ssize_t i, slot, index
        cdef Held* entry
        for i in range(self.indices.shape[0] - 1, -1, -1):
            index = self.indices[i]
            slot = held.objects.current(held.at(index).slot)
            has_caught_up[slot] |= self.clocks[i] - held.at(index).report.time < held.window
            if not has_caught_up[slot]:
                entry = held.open(index)
                entry.kind, entry.seen = LATE, min(self.clocks[i], self.end)
                entry.since = entry.seen  # one such report makes no suspect
                held.count_skipped(LATE, entry.n_rows)
                held.close(index)
                held.drop(index)
        return 0

    cdef uint8_t[::1] find_objects_at_end(self, Batch batch):
        """For each slot, whether its object has a report that is not late at the end of the gap."""
        cdef HeldReports held = self.held
        cdef uint8_t[::1] is_at_end = np.zeros(held.objects.records.size, np.uint8)
        cdef Py_ssize_t i
        for i in range(batch.size):
            is_at_end[batch.slots.ints()[i]] |= self.end - batch.report(i).time < held.window
        for i in range(held.entries.size):
            if held.is_from_gap(held.at(i)):
                is_at_end[held.objects.current(held.at(i).slot)] |= self.end - held.at(i).report.time < held.window
        return is_at_end
