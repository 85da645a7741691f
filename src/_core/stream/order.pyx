"""Before a gap is crossed: which of the reports that wait in it came too late for their dates.

The clock stands in a gap, so a device that is slow by less than the gap is ahead of it like any other. But its reports
come after those of others with later dates. A rising curve through the dates, in the order of their calls, tells what
a running clock would have shown. A report that is a window behind that is late.

Invariant: the rows of one call never count against each other, and no report is skipped if its object has a later one
that came in turn, as when a device uploads its backlog.
"""

import numpy as np

from libc.math cimport INFINITY, fabs
from libc.stdint cimport int64_t, uint8_t

from gridclust._core.common.heap cimport Heap
from gridclust._core.stream.held cimport LATE, Held, HeldReports


cdef int skip_out_of_turn(HeldReports held, double time) except -1:
    """The clock is about to jump to `time`."""
    cdef const int64_t[::1] indices = sort_by_turn(held, time)
    if indices.shape[0] == 0:
        return 0
    cdef const double[::1] clocks = fit_clock(held, indices)
    cdef uint8_t[::1] has_caught_up = np.zeros(held.objects.records.size, np.uint8)
    cdef Py_ssize_t i, slot
    cdef Held* entry
    for i in range(indices.shape[0] - 1, -1, -1):
        slot = held.objects.current(held.at(indices[i]).slot)
        has_caught_up[slot] |= clocks[i] - held.at(indices[i]).report.time < held.window
        if not has_caught_up[slot]:
            entry = held.open(indices[i])
            entry.kind, entry.seen = LATE, min(clocks[i], time)
            held.count_skipped(LATE, entry.n_rows)
            held.close(indices[i])
            held.drop(indices[i])
    return 0


cdef object sort_by_turn(HeldReports held, double time):
    """The trusted reports from the gap that a jump to `time` would play, by call and date; or none, if none is late."""
    cdef Py_ssize_t index, n = 0, size = held.entries.size
    cdef const Held* entry
    columns = np.empty(size, np.int64), np.empty(size), np.empty(size, np.int64), np.empty(size, np.int64)
    cdef int64_t[::1] rows = columns[0], calls = columns[2], indices = columns[3]
    cdef double[::1] times = columns[1]
    for index in range(size):
        entry = held.at(index)
        if held.is_from_gap(entry) and not entry.is_suspect and entry.report.time - time < held.window:
            rows[n], times[n], calls[n], indices[n] = entry.row, entry.report.time, entry.call, index
            n += 1
    if n == 0 or np.ptp(columns[1][:n]) < held.window or np.ptp(columns[2][:n]) == 0:
        return columns[3][:0]
    return columns[3][np.lexsort([column[:n] for column in columns[:3]])]


cdef double[::1] fit_clock(HeldReports held, const int64_t[::1] indices):
    """The lowest of the rising curves with the least absolute error: an isotonic median regression of the dates.

    An object counts once in half a window, however often it reports. The heap holds the points at which the slope of
    the least error so far changes, as a function of the curve's end. So the highest of them is the best end.
    """
    cdef double[::1] clocks = np.empty(indices.shape[0]), counted_at = np.full(held.objects.records.size, -INFINITY)
    cdef Heap points = Heap()  # negated, so that the highest is first
    cdef Py_ssize_t i, slot
    cdef double time
    for i in range(indices.shape[0]):
        slot, time = held.objects.current(held.at(indices[i]).slot), held.at(indices[i]).report.time
        if fabs(time - counted_at[slot]) >= held.window / 2:
            counted_at[slot] = time
            points.push(-time, 0)
            if -points.first_time() > time:
                points.pop()
                points.push(-time, 0)
        clocks[i] = -points.first_time()
    for i in range(indices.shape[0] - 2, -1, -1):
        clocks[i] = min(clocks[i], clocks[i + 1])
    return clocks
