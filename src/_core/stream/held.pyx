"""Reports that disagree with the clock: at most one for each object, kept in case the clock proves wrong.

Most of them are votes, for a later time or an earlier one. A vote is *unopposed* if no report has been taken since it
came, and *lasting* if it ends a series of such votes that spans a window: by its own clock, all others have been silent
for that long. An object that has voted for a whole window while the clock ran on is a *suspect*. It stays one until a
report of its own is taken, and any trusted object's vote opposes its votes too.

Invariant: the counts are those of the entries. An entry is written only between `open` and `close`, which see to that.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from gridclust._core.common.heap cimport Heap, Timed
from gridclust._core.common.vector cimport NONE, Vector
from gridclust._core.stream.batch cimport Report
from gridclust._core.stream.objects cimport Object, Objects


cdef inline bint may_be_reached(const Held* entry) noexcept:
    """Whether a report is taken if the clock simply runs up to its time."""
    return entry.kind in (WAITING, EARLY) and not entry.is_suspect


@cython.final
cdef class HeldReports:
    def __cinit__(self, Objects objects, bint have_ids):
        self.objects, self.window, self.have_ids = objects, objects.window, have_ids
        self.entries, self.due, self.latest = Vector(sizeof(Held)), Heap(), NONE

    cdef Py_ssize_t index_for(self, Py_ssize_t slot) except -1:
        """An object's entry, made if need be."""
        cdef Held* entry
        if self.objects.at(slot).held == NONE:
            entry = <Held*>self.entries.extend(1)
            memset(entry, 0, sizeof(Held))
            entry.slot, entry.queued = <int32_t>slot, INFINITY
            (<Object*>self.objects.records.edit(slot, sizeof(Object))).held = <int32_t>self.entries.size - 1
        return self.objects.at(slot).held

    cdef Held* open(self, Py_ssize_t index) except NULL:
        cdef Held* entry = <Held*>self.entries.edit(index, sizeof(Held))
        self.tally(entry, -1)
        entry.slot, entry.is_suspect = <int32_t>self.objects.current(entry.slot), self.is_suspect(entry)
        return entry

    cdef int close(self, Py_ssize_t index) except -1:
        cdef Held* entry = self.at(index)
        self.tally(entry, 1)
        self.objects.set_dissent(entry.slot, entry.votes)
        if self.due_time(entry) < entry.queued:
            entry.queued = self.due_time(entry)
            self.due.push(entry.queued, index)
        return 0

    cdef int hold(
        self, Py_ssize_t slot, const Report* report, bint is_active, int64_t row, int kind, bint votes
    ) except -1:
        """Put a report in the place of whatever its object had held."""
        cdef Py_ssize_t index = self.index_for(slot)
        cdef Held* entry = self.open(index)
        cdef double clock = self.status.clock
        cdef int side = AHEAD if kind == EARLY else BEHIND
        # Without ids, a series is one of rows that come one after another.
        cdef const Held* previous = entry if self.have_ids or self.latest == NONE else self.at(self.latest)
        if (
            self.side(previous) == side and self.is_unopposed(previous) and report.time >= previous.report.time
            and (self.have_ids or previous.row == row - 1)
        ):
            entry.series_start = previous.series_start
            entry.n_series = previous.n_series + (report.time > previous.report.time)
        else:
            entry.series_start, entry.n_series = report.time, 1
        if entry.kind == kind == EARLY and entry.seen == clock:
            entry.n_rows += 1
        elif entry.kind == kind != EARLY and entry.votes and clock - entry.since < self.window:
            entry.n_rows += 1
        else:
            self.status.n_early += entry.n_rows if entry.kind == EARLY else 0
            entry.n_rows = 1
        if self.side(entry) != side or LAGGING in (entry.kind, kind):
            entry.since = clock
        entry.is_suspect |= votes and clock - max(entry.since, self.status.steady_since) >= self.window
        entry.report, entry.is_active, entry.row, entry.seen = report[0], is_active, row, clock
        entry.kind, entry.votes, self.latest = kind, votes, index
        if votes and not entry.is_suspect:
            self.oppose(only_suspects=True)
        return self.close(index)

    cdef int clear(self, Py_ssize_t index) except -1:
        """Empty an entry whose object is in time again."""
        cdef Held* entry = self.open(index)
        entry.kind, entry.votes, entry.is_suspect = EMPTY, False, False
        return self.close(index)

    cdef int drop(self, Py_ssize_t index) except -1:
        """Give a report up. An object that has voted at two times of the clock has not just slipped once."""
        cdef Held* entry = self.open(index)
        if entry.kind in (WAITING, EARLY):
            self.status.n_early += entry.n_rows
        entry.is_suspect |= entry.votes and entry.since < entry.seen
        entry.kind, entry.votes = EMPTY, False
        return self.close(index)

    cdef int restart(self, Py_ssize_t index) except -1:
        """Let a report wait anew, after the clock has jumped."""
        cdef Held* entry = self.open(index)
        entry.seen = entry.since = self.status.clock
        return self.close(index)

    cdef int release_due(self, Heap reached) except -1:
        """Drop the reports that have waited long enough. Those that the clock has reached go to `reached`, by row."""
        cdef double clock = self.status.clock
        cdef Timed first
        cdef Held* entry
        while self.due.first_time() <= clock:
            first = self.due.pop()
            entry = self.at(first.item)
            if entry.queued != first.time:
                continue
            entry.queued = INFINITY
            if self.due_time(entry) > clock:
                self.open(first.item)
                self.close(first.item)
            elif may_be_reached(entry) and 0 <= clock - entry.report.time < self.window:
                reached.push(entry.row, first.item)
            else:
                self.drop(first.item)
        return 0

    cdef void oppose(self, bint only_suspects) noexcept:
        """No vote so far, this call's included, is unopposed any more."""
        cdef int are_suspects
        for are_suspects in range(only_suspects, 2):
            self.status.unopposed_from[are_suspects] = self.status.n_rows
            memset(self.n_unopposed[are_suspects], 0, 2 * sizeof(Py_ssize_t))
            memset(self.n_lasting[are_suspects], 0, 2 * sizeof(Py_ssize_t))

    cdef void tally(self, const Held* entry, int step) noexcept:
        cdef int side = self.side(entry), least = SERIES_OF_SUSPECT if entry.is_suspect else SERIES_OF_TRUSTED
        if entry.kind != EMPTY:
            self.n_in_use += step
        if entry.kind == LEFT_BEHIND:
            self.n_left_behind += step
        if entry.votes:
            self.n_votes[entry.is_suspect][side] += step
        if self.is_unopposed(entry):
            self.n_unopposed[entry.is_suspect][side] += step
            if entry.n_series >= (least if self.have_ids else SERIES_WITHOUT_IDS):
                if entry.report.time - entry.series_start >= self.window:
                    self.n_lasting[entry.is_suspect][side] += step

    cdef double due_time(self, const Held* entry) noexcept:
        """A report waits for a window; or for its own time, if by then the clock is less than a window from it."""
        if entry.kind == EMPTY:
            return INFINITY
        if may_be_reached(entry) and entry.report.time - entry.seen < 2 * self.window:
            return entry.report.time
        return entry.seen + self.window

    cdef double reach(self, const Held* entry) noexcept:
        """How far ahead of the clock an object's report is too far. The entry may be NULL.

        A suspect that runs only a little fast would otherwise be taken again, and would drag the clock along.
        """
        if self.is_suspect(entry) and 0 < entry.report.time - entry.seen < 2 * self.window:
            return self.window / 4
        return self.window
