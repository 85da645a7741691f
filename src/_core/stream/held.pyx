"""Reports that disagree with the clock, kept in case the clock proves wrong.

Each object has at most one entry, with its newest such report. Most are votes, for a later or an earlier time.

- A vote is *unopposed* until as many reports have been taken as there are unopposed votes for a later time.
- It is *lasting* if it ends a series of votes that spans a window, with no report taken in between: by its own clock,
  all others have been silent for that long. That is how a few objects end an outage.
- An object that has voted for a whole window while the clock ran on, or has been outvoted twice, is a *suspect*, until
  a report of its own is taken, or its side is larger than the clock's has ever been against it. Any trusted object's
  vote opposes its votes too. That is how a device that stays wrong cannot end an outage.
- The clock is *in doubt* when so few stand behind it that it may be the one that is wrong (backing.pyx). Then nobody
  becomes a suspect, but those that are refuted, or far from a clock that many stood behind since its last jump.
- A report less than two windows ahead is taken when the clock runs up to it, as after a lull, unless it is *refuted*:
  a later row is dated a window before it, which no delay under a window explains, and the fleet has gone on since.
- The clock is *contested* when about as many are ahead of it as in time. Then it takes such reports even of suspects,
  so that neither side loses its rows.
- An object *may deliver first* while no row of its call or a later one is a window before its report. Its near reports
  are all played, and make it no suspect.

An early report is counted as skipped only when it is dropped, or its object is a suspect. Until then, one that gives
way to a newer counts with that one, as in a batch; but it keeps an entry of its own if it would have expired first,
or, a few times a window, if the clock is contested or its object may deliver first. A report that gives way or is
dropped goes to the kept ones (kept.pyx), in case a later jump bears it out.

Invariant: the counts are those of the entries, so a field that they read is written only between `open` and `close`.
The lags (care.pyx), the old time (repeats.pyx), and `stands_out`, `n_taken` and `was_live` of a report just held
(admission.pyx) are set directly.
"""

cimport cython
from libc.math cimport INFINITY, fabs, floor
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from gridclust._core.common.hashtable cimport HashTable
from gridclust._core.common.heap cimport Heap, Timed
from gridclust._core.common.vector cimport NONE, Vector
from gridclust._core.stream.batch cimport Report
from gridclust._core.stream.kept cimport Kept, KeptReports
from gridclust._core.stream.objects cimport Object, Objects


@cython.final
cdef class HeldReports:
    def __cinit__(self, Objects objects, bint have_ids):
        self.objects, self.window, self.have_ids = objects, objects.window, have_ids
        self.entries, self.due, self.newest, self.latest = Vector(sizeof(Held)), Heap(), NONE, NONE
        self.kept, self.near = KeptReports(), Heap()

    cdef Py_ssize_t index_for(self, Py_ssize_t slot) except -1:
        """An object's entry, made if need be."""
        cdef Py_ssize_t index = self.objects.at(slot).held
        if index == NONE:
            index = self.new_entry(slot)
            (<Object*>self.objects.records.edit(slot, sizeof(Object))).held = <int32_t>index
        return index

    cdef Py_ssize_t new_entry(self, Py_ssize_t slot) except -1:
        cdef Held* entry = <Held*>self.entries.extend(1)
        memset(entry, 0, sizeof(Held))
        entry.slot, entry.queued, entry.next_replaced = <int32_t>slot, INFINITY, NONE
        return self.entries.size - 1

    cdef Held* open(self, Py_ssize_t index) except NULL:
        cdef Held* entry = <Held*>self.entries.edit(index, sizeof(Held))
        self.tally(entry, -1)
        entry.slot = <int32_t>self.objects.current(entry.slot)
        if not self.is_remembered(entry):
            entry.is_suspect = entry.was_outvoted = False
            entry.offset = entry.support = 0
        return entry

    cdef int close(self, Py_ssize_t index) except -1:
        cdef Held* entry = self.at(index)
        self.tally(entry, 1)
        if self.objects.at(entry.slot).held == index:
            self.objects.set_dissent(entry.slot, entry.votes)
        if self.due_time(entry) < entry.queued:
            entry.queued = self.due_time(entry)
            self.due.push(entry.queued, index)
        if self.may_be_contradicted(entry):
            self.near.push(-entry.report.time, index)
        return 0

    cdef int hold(
        self, Py_ssize_t slot, const Report* report, bint is_active, int64_t row, int kind, bint votes
    ) except -1:
        """Put a report in the place of whatever its object had held."""
        cdef Py_ssize_t index = self.index_for(slot)
        cdef int64_t n_replaced = self.supersede(index, report.time, kind)
        cdef Held* entry = self.open(index)
        if self.is_remembered(entry):
            entry.offset = self.known_offset(entry)
        cdef int side = AHEAD if kind == EARLY else BEHIND
        self.continue_series(entry, report.time, side, row)
        self.judge(entry, report.time, side, votes)
        self.carry_contradiction(entry, report.time, side)
        entry.report, entry.is_active, entry.row, entry.seen = report[0], is_active, row, self.status.clock
        entry.kind, entry.votes, entry.n_rows, self.latest = kind, votes, n_replaced + 1, index
        entry.was_live = entry.stands_out = False
        entry.call = self.first_row
        if self.newest == NONE or row > self.at(self.newest).row:
            self.newest = index
        if votes and not entry.is_suspect:
            self.oppose(only_suspects=True)
            if side == AHEAD:
                self.status.back_time = report.time
        return self.close(index)

    # The next five take an open entry that still has the old report, and the time and side of the new one.

    cdef void continue_series(self, Held* entry, double time, int side, int64_t row) noexcept:
        """If the last vote is on the same side, no newer, and unopposed. Without ids, it is that of the row before."""
        cdef const Held* previous = entry if self.have_ids or self.latest == NONE else self.at(self.latest)
        if (
            self.side(previous) == side and self.is_unopposed(previous) and time >= previous.report.time
            and previous.row >= self.status.series_from
            and (self.have_ids or previous.row == row - 1)
        ):
            entry.series_start = previous.series_start
            entry.n_series = previous.n_series + (time > previous.report.time)
        else:
            entry.series_start, entry.n_series = time, 1

    cdef void judge(self, Held* entry, double time, int side, bint votes) noexcept:
        """Whether the object is a suspect."""
        if not self.goes_on_voting(entry, time, side):
            entry.since = self.status.clock
        if not votes:
            return
        entry.is_suspect |= self.may_blame(time - self.status.clock) and self.has_voted_too_long(entry)
        entry.support = max(entry.support, <int32_t>self.status.most_in_time)
        entry.is_suspect &= self.status.n_against[side] <= entry.support

    cdef bint goes_on_voting(self, const Held* entry, double time, int side) noexcept:
        """An old report that may be right does not count against its object; nor if the new one is far from it."""
        if self.side(entry) != side:
            return False
        cdef bint is_far = time - entry.report.time >= self.window or time - self.status.clock >= 2 * self.window
        return not (self.may_be_contradicted(entry) and (is_far or self.may_deliver_first(entry)))

    cdef bint has_voted_too_long(self, const Held* entry) noexcept:
        """A jump does not count toward the time."""
        cdef double duration = self.status.clock - max(entry.since, self.status.steady_since)
        return duration >= self.window * (UNCONTRADICTED_WINDOWS if self.may_be_contradicted(entry) else 1)

    cdef void carry_contradiction(self, Held* entry, double time, int side) noexcept:
        """A report that goes on from a contradicted one is from the same clock, so the same rows speak against it."""
        cdef bint goes_on = side == AHEAD and entry.kind == EARLY and 0 <= time - entry.report.time < self.window
        entry.is_contradicted = goes_on and self.window < INFINITY and self.is_contradicted(entry)
        if not entry.is_contradicted:
            entry.n_taken = self.status.n_taken

    cdef int64_t supersede(self, Py_ssize_t index, double time, int kind) except -1:
        """See to a held report whose object has a new one. Returns the number of rows that now count with that."""
        cdef const Held* entry = self.at(index)
        cdef bint counts_with_new
        if kind == EARLY and self.is_to_be_played_late(entry, time):
            self.keep_replaced(index)
            return 0
        if entry.kind == EARLY:
            counts_with_new = kind == EARLY and time >= entry.report.time and self.may_be_reached(entry)
        else:
            counts_with_new = entry.kind == kind and entry.votes and self.status.clock - entry.since < self.window
        if not counts_with_new:
            if entry.kind == EARLY:
                self.status.n_early += entry.n_rows
            return self.keep(entry, entry.n_rows)
        if entry.kind == EARLY and time - entry.report.time >= self.window:
            if entry.n_series < SERIES_WITH_IDS:  # a longer series is alone, or has won
                self.keep_replaced(index)
                return 0
        self.keep(entry, 0)
        return entry.n_rows

    cdef bint is_to_be_played_late(self, const Held* entry, double time) noexcept:
        """Whether a near report waits on beside a newer one. Else the clock might never reach any of its object's."""
        if entry.kind != EARLY or not self.is_near(entry):
            return False
        if not (self.status.is_contested or self.may_deliver_first(entry)):
            return False
        cdef double part = self.window / COPIES_IN_A_WINDOW
        return floor(time / part) > floor(entry.report.time / part)

    cdef int keep_replaced(self, Py_ssize_t index) except -1:
        """Copy a report that is ahead to an entry of its own. Pointers to entries become invalid."""
        cdef Held entry = self.at(index)[0]
        entry.votes = entry.is_suspect = entry.was_outvoted = False  # only the object's own entry speaks for it
        self.add_replaced(entry)
        return 0

    cdef Py_ssize_t add_replaced(self, Held entry) except -1:
        """Put it first in its object's list, and return its index."""
        entry.slot = <int32_t>self.objects.current(entry.slot)
        cdef Py_ssize_t own = self.index_for(entry.slot), index = self.new_entry(entry.slot)
        entry.kind, entry.queued, entry.next_replaced = REPLACED, INFINITY, self.at(own).next_replaced
        self.at(index)[0] = entry
        (<Held*>self.entries.edit(own, sizeof(Held))).next_replaced = <int32_t>index
        self.close(index)
        return index

    cdef int keep(self, const Held* entry, int64_t n_rows) except -1:
        """Keep a report that is given up, with the number of rows that were counted as skipped for it."""
        if entry.kind not in (EARLY, REPLACED, LATE, STALE) or self.window == INFINITY:
            return 0
        cdef Kept kept = self.to_kept(entry)
        kept.n_rows = n_rows
        return self.kept.add(&kept)

    cdef Kept to_kept(self, const Held* entry) noexcept:
        return Kept(
            entry.report, entry.row, entry.call, entry.n_rows, entry.seen, entry.offset, entry.slot,
            <int32_t>self.status.most_in_time, entry.kind, entry.is_active, entry.is_suspect, entry.was_live,
        )

    cdef void count_skipped(self, int kind, int64_t n_rows) noexcept:
        if kind == LATE:
            self.status.n_late += n_rows
        elif kind == STALE:
            self.status.n_stale += n_rows
        else:
            self.status.n_early += n_rows

    cdef int forget(self, const int32_t[::1] slots) except -1:
        """Drop the kept reports of objects that have been removed."""
        cdef Py_ssize_t i
        if self.kept.size() == 0:
            return 0
        cdef HashTable removed = HashTable()
        for i in range(slots.shape[0]):
            if slots[i] != NONE:
                removed.put(slots[i], i)
        for i in range(self.kept.size()):
            if self.kept.at(i) != NULL and removed.get(self.objects.current(self.kept.at(i).slot)) != NONE:
                self.kept.edit(i).kind = EMPTY
        return 0

    cdef int clear(self, Py_ssize_t index) except -1:
        """Empty an entry whose object is in time again."""
        cdef Held* entry = self.open(index)
        entry.kind, entry.votes, entry.is_suspect, entry.was_outvoted = EMPTY, False, False, False
        entry.offset = entry.support = 0
        return self.close(index)

    cdef int drop(self, Py_ssize_t index) except -1:
        """Give a report up."""
        cdef Held* entry = self.open(index)
        if entry.kind in (WAITING, EARLY, REPLACED):
            self.status.n_early += entry.n_rows
        self.keep(entry, entry.n_rows)
        self.outvote(entry)
        entry.kind = EMPTY
        return self.close(index)

    cdef int drop_replaced(self, Py_ssize_t own) except -1:
        """Give up the replaced reports of the object that has this entry, and empty its list."""
        cdef Py_ssize_t index = self.at(own).next_replaced
        (<Held*>self.entries.edit(own, sizeof(Held))).next_replaced = NONE
        while index != NONE:
            if self.at(index).kind == REPLACED:
                self.drop(index)
            index = self.at(index).next_replaced
        return 0

    cdef void outvote(self, Held* entry) noexcept:
        """End an open entry's vote. An object that has voted at two times of the clock has not just slipped once."""
        cdef bint is_blamed = self.may_blame(entry.report.time - entry.seen) and not self.may_be_contradicted(entry)
        if entry.votes and self.have_ids and (is_blamed or self.is_refuted(entry)):
            if entry.since < entry.seen or entry.was_outvoted:
                entry.is_suspect = True
            entry.was_outvoted = True
        entry.votes = False

    cdef int restart(self, Py_ssize_t index) except -1:
        """Let a report wait anew, after the clock has jumped. The others were not silent, so its series ends."""
        cdef Held* entry = self.open(index)
        entry.seen = entry.since = self.status.clock
        entry.is_contradicted = False
        if self.have_ids:
            entry.series_start, entry.n_series = entry.report.time, 1
        return self.close(index)

    cdef int contradict(self, double time) except -1:
        """A row of this time is about to be taken. Mark the reports that are a window or more after it."""
        cdef Py_ssize_t index
        while -self.near.first_time() - time >= self.window:
            index = self.near.pop().item
            if self.may_be_contradicted(self.at(index)) and self.at(index).report.time - time >= self.window:
                self.open(index).is_contradicted = True
                self.close(index)
        return 0

    cdef bint may_be_contradicted(self, const Held* entry) noexcept:
        if entry.kind not in (EARLY, REPLACED) or entry.is_contradicted:
            return False
        return self.is_near(entry) and entry.report.time - entry.seen >= self.window

    cdef int drop_refuted(self, bint by_suspects) except -1:
        """Before a gap is crossed. Returns how many.

        A report from the gap is only contradicted through its object's last. If others from the gap are dated as early,
        the device may have been corrected by about the length of the gap, so it is spared. A suspect's is left
        to `pardon` (recall.pyx), unless its vote counts.
        """
        cdef Py_ssize_t index, n_dropped = 0
        cdef double first_back = INFINITY
        cdef const Held* entry
        for index in range(self.entries.size):
            entry = self.at(index)
            if self.is_from_gap(entry) and not (entry.is_suspect or entry.is_contradicted):
                first_back = min(first_back, entry.report.time)
        for index in range(self.entries.size):
            entry = self.at(index)
            if entry.kind not in (EARLY, REPLACED) or not self.is_refuted(entry):
                continue
            if self.is_from_gap(entry) and entry.is_suspect and not by_suspects:
                continue
            if self.is_from_gap(entry) and not entry.is_suspect and first_back - entry.report.time < self.window:
                self.open(index).is_contradicted = False
                self.close(index)
            else:
                self.drop(index)
                n_dropped += 1
        return n_dropped

    cdef bint is_from_gap(self, const Held* entry) noexcept:
        """Whether a report is ahead, and too few have been taken since to oppose it."""
        return entry.kind in (EARLY, REPLACED) and entry.row >= self.status.unopposed_from[0]

    cdef int release_due(self, Heap reached) except -1:
        """Drop the reports that have waited long enough. Those that the clock has reached go to `reached`, by row."""
        cdef double clock = self.status.clock
        cdef Py_ssize_t index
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
            elif self.waits_for_its_time(entry) and entry.report.time > clock:  # only its vote has ended
                self.open(first.item).votes = False
                self.close(first.item)
            elif self.is_refuted(entry):
                self.drop(first.item)
            elif self.may_be_reached(entry) and 0 <= clock - entry.report.time < self.window:
                reached.push(entry.row, first.item)
            else:
                self.drop(first.item)
        if self.near.entries.size > 2 * self.entries.size + 64:  # most of its items are out of date
            self.near = Heap()
            for index in range(self.entries.size):
                if self.may_be_contradicted(self.at(index)):
                    self.near.push(-self.at(index).report.time, index)
        return 0

    cdef int drop_oldest_late(self) except -1:
        """While the clock stands still nothing falls due, so the late reports of ever new objects would pile up.

        None is dropped until they are twice as many as it takes to outvote the objects that are present.
        """
        cdef Py_ssize_t index, n_kept = max(<Py_ssize_t>LATE_ROWS_KEPT, self.objects.n_present)
        if self.n_late > 2 * n_kept:
            for index in range(self.entries.size):
                if self.at(index).kind in (LATE, STALE) and self.status.n_rows - self.at(index).row > n_kept:
                    self.drop(index)
        return 0

    cdef void note_taken(self, Py_ssize_t n_rows) noexcept:
        """After new rows were taken. A few slow devices are in time in a gap, so it takes a row for each vote ahead."""
        cdef Status* status = self.status
        status.n_taken += n_rows
        status.n_opposing += n_rows
        status.series_from = status.n_rows
        cdef bint are_enough = status.n_opposing >= self.n_unopposed[0][<int>AHEAD]
        if are_enough:
            status.taken_until = self.first_row
        self.oppose(only_suspects=not are_enough)

    cdef void oppose(self, bint only_suspects) noexcept:
        """No vote so far, this call's included, is unopposed any more."""
        cdef int are_suspects
        if not only_suspects:
            self.status.n_opposing = 0
        for are_suspects in range(only_suspects, 2):
            self.status.unopposed_from[are_suspects] = self.status.n_rows
            memset(self.n_unopposed[are_suspects], 0, 2 * sizeof(Py_ssize_t))
            memset(self.n_lasting[are_suspects], 0, 2 * sizeof(Py_ssize_t))

    cdef void tally(self, const Held* entry, int step) noexcept:
        cdef int side = self.side(entry)
        if entry.kind != EMPTY:
            self.n_in_use += step
        if entry.kind in (LATE, STALE):
            self.n_late += step
        if entry.kind == LEFT_BEHIND:
            self.n_left_behind += step
        if entry.votes:
            self.n_votes[entry.is_suspect][side] += step
        if self.is_unopposed(entry):
            self.n_unopposed[entry.is_suspect][side] += step
            if entry.n_series >= (SERIES_WITH_IDS if self.have_ids else SERIES_WITHOUT_IDS):
                if entry.report.time - entry.series_start >= self.window:
                    self.n_lasting[entry.is_suspect][side] += step

    cdef bint is_still_slow_suspect(self, const Held* entry, double time) noexcept:
        """Whether a suspect's report is in time only because the clock stands, and it has caught up with that.

        It has if its known offset puts it beside the last trusted vote from a gap. It also has if it did not skip a
        window, as a corrected device would. That the clock is behind then shows in any such vote, or in an object that
        has gone on alone, to a window beyond the report.
        """
        cdef const Status* status = self.status
        if self.is_time_given():
            return False
        cdef double offset = self.known_offset(entry)
        if self.may_be_in_gap() and offset < 0 and fabs(time - offset - status.back_time) < self.window / 2:
            return True
        if entry.kind not in (LATE, STALE) or entry.seen != status.clock:
            return False
        if not 0 <= time - entry.report.time < self.window:
            return False
        if self.may_be_in_gap():
            return True
        return entry.row < status.unopposed_from[0] and status.leader_time - time >= self.window

    cdef double due_time(self, const Held* entry) noexcept:
        """When a report's wait ends, or before that its vote.

        A vote lasts for a window, as an object that is in time does. Else fast devices would count up to twice.
        """
        if entry.kind == EMPTY:
            return INFINITY
        if not self.waits_for_its_time(entry):
            return entry.seen + self.window
        return min(entry.report.time, entry.seen + self.window) if entry.votes else entry.report.time

    cdef bint waits_for_its_time(self, const Held* entry) noexcept:
        """Any other report waits for a window."""
        return self.may_be_reached(entry) and self.is_near(entry)

    cdef bint is_near(self, const Held* entry) noexcept:
        """Whether a report came less than two windows ahead, so that a running clock would take it and not drop it."""
        return entry.report.time - entry.seen < 2 * self.window

    cdef bint is_explained(self, const Held* entry, double until) noexcept:
        """Whether a report, less its object's known offset, is from between the clock that it met and `until`."""
        return entry.seen - self.window < entry.report.time - entry.offset < until + self.window

    cdef bint may_be_reached(self, const Held* entry) noexcept:
        """Whether a report is taken if the clock simply runs up to its time. A suspect must be corrected."""
        if entry.kind not in (WAITING, EARLY, REPLACED):
            return False
        return not entry.is_suspect or (self.is_near(entry) and not self.is_explained(entry, entry.report.time))

    cdef bint is_played(self, const Held* entry) noexcept:
        """Whether a report is played if the clock jumps over it. A far one must not even be contradicted."""
        if entry.kind not in (WAITING, EARLY, REPLACED) or entry.is_suspect or self.is_refuted(entry):
            return False
        return self.is_near(entry) or not self.is_contradicted(entry)
