cimport cython
from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t, uint8_t

from gridclust._core.common.heap cimport Heap
from gridclust._core.common.vector cimport NONE, Vector
from gridclust._core.stream.batch cimport Report
from gridclust._core.stream.kept cimport Kept, KeptReports
from gridclust._core.stream.objects cimport Objects
from gridclust._core.stream.status cimport Status


cdef enum:  # what an entry holds; see gridclust._stream.saving.HELD_KINDS
    EMPTY
    WAITING  # a report less than a window ahead, which spans.pyx has held back
    EARLY    # one too far ahead
    LATE     # one too far behind, already counted as late
    STALE    # the same, counted as stale
    LEFT_BEHIND  # one that was in time until the clock, not yet a window old, jumped forward
    LAGGING  # only without a window: one that was stored, though far behind
    REPLACED  # one to be played, though its object may have a newer; it is not the object's own entry


cdef enum:  # the side that an object is on; see gridclust._stream.election
    AHEAD
    BEHIND
    IN_TIME
    NO_VOTE
    FORMER  # counts only in a vote for an earlier time


cdef enum:
    MEMORY = 1 << 17  # rows for which a silent suspect, or an old time, is remembered
    LATE_ROWS_KEPT = 1 << 14  # however few the objects
    COPIES_IN_A_WINDOW = 4  # of a contested object's reports; enough to keep it live
    UNCONTRADICTED_WINDOWS = 4  # for fewer, the reports of a device may stand out only because batches are long
    FEW = 8  # so many objects may all be wrong, and make a suspect of a right one
    # The reports in a lasting series:
    SERIES_WITH_IDS = 3
    SERIES_WITHOUT_IDS = 8  # more than a handful, since each may be from another device


cdef struct Held:
    Report report
    int64_t row     # the report's number
    int64_t call    # that of the first row of its call
    int64_t n_rows  # itself and those it replaced, to count as early if it is dropped, or no more as late if admitted
    int64_t n_taken  # at least Status.n_taken after the call in which it, or the one that it goes on from, came
    double seen     # the clock when it came
    double since    # the clock when its object first took this side
    double series_start  # the time of the first of the unopposed rising reports that lead up to it,
    int64_t n_series     # and their number
    double offset   # how far its object's clock was off when it could last be compared, or 0
    double lag_time, lag_seen  # the date of its object's last row, and the clock after it, if it lagged
    double old_time    # the date of a row that its object may send again,
    double old_seen    # Status.windows_passed when it last came,
    int64_t old_until  # and the number of rows until which it counts; see repeats.pyx
    double queued   # when it is in the heap for, or infinity
    int32_t support  # the most objects behind any clock that its object has voted against, since it was in time
    int32_t slot    # that its object had
    int32_t next_replaced  # links an object's own entry and those of its replaced reports; NONE ends the list
    uint8_t kind, votes, is_active, is_suspect
    uint8_t was_outvoted  # a vote of its object has been dropped, and no report of it taken since
    uint8_t was_live      # the report was live until the clock fell, or started, far behind it
    uint8_t n_lags        # how many of its object's last two rows, held or not, lagged; see care.pyx
    uint8_t is_contradicted  # a later call had a row a window before it, or before one that it goes on from
    uint8_t stands_out       # its own call had a row a window before it, or the time is given


@cython.final
cdef class HeldReports:
    cdef Objects objects
    cdef Status* status
    cdef double window
    cdef bint have_ids
    cdef int64_t first_row, end_row  # the numbers of this call's rows
    cdef Vector entries  # has a journal
    cdef KeptReports kept
    cdef Heap due
    cdef Heap near  # has each entry that may yet be contradicted, the latest time first
    cdef Py_ssize_t newest  # the entry with the highest row, or NONE
    cdef Py_ssize_t latest  # the entry last written in this call; until there is one, `newest`
    cdef bint is_in_doubt   # set for each step: whether so few stand behind the clock that it may be the wrong one
    cdef bint was_backed    # set for each step: whether many stood behind it since its last jump
    cdef int64_t refuted_before  # set for each step: a contradicted report with a lower `n_taken` is refuted
    cdef Py_ssize_t n_in_use, n_late, n_left_behind
    # By whether the voters are suspects, and by side:
    cdef Py_ssize_t n_votes[2][2]
    cdef Py_ssize_t n_unopposed[2][2]
    cdef Py_ssize_t n_lasting[2][2]

    cdef Py_ssize_t index_for(self, Py_ssize_t slot) except -1
    cdef Py_ssize_t new_entry(self, Py_ssize_t slot) except -1
    cdef Held* open(self, Py_ssize_t index) except NULL
    cdef int close(self, Py_ssize_t index) except -1
    cdef int hold(
        self, Py_ssize_t slot, const Report* report, bint is_active, int64_t row, int kind, bint votes
    ) except -1
    cdef void continue_series(self, Held* entry, double time, int side, int64_t row) noexcept
    cdef void judge(self, Held* entry, double time, int side, bint votes) noexcept
    cdef bint goes_on_voting(self, const Held* entry, double time, int side) noexcept
    cdef bint has_voted_too_long(self, const Held* entry) noexcept
    cdef void carry_contradiction(self, Held* entry, double time, int side) noexcept
    cdef int64_t supersede(self, Py_ssize_t index, double time, int kind) except -1
    cdef bint is_to_be_played_late(self, const Held* entry, double time) noexcept
    cdef int keep_replaced(self, Py_ssize_t index) except -1
    cdef Py_ssize_t add_replaced(self, Held entry) except -1
    cdef int keep(self, const Held* entry, int64_t n_rows) except -1
    cdef Kept to_kept(self, const Held* entry) noexcept
    cdef void count_skipped(self, int kind, int64_t n_rows) noexcept
    cdef int forget(self, const int32_t[::1] slots) except -1
    cdef int clear(self, Py_ssize_t index) except -1
    cdef int drop(self, Py_ssize_t index) except -1
    cdef int drop_replaced(self, Py_ssize_t own) except -1
    cdef void outvote(self, Held* entry) noexcept
    cdef int restart(self, Py_ssize_t index) except -1
    cdef int contradict(self, double time) except -1
    cdef bint may_be_contradicted(self, const Held* entry) noexcept
    cdef int drop_refuted(self, bint by_suspects) except -1
    cdef bint is_from_gap(self, const Held* entry) noexcept
    cdef int release_due(self, Heap reached) except -1
    cdef int drop_oldest_late(self) except -1
    cdef void note_taken(self, Py_ssize_t n_rows) noexcept
    cdef void oppose(self, bint only_suspects) noexcept
    cdef void tally(self, const Held* entry, int step) noexcept
    cdef double due_time(self, const Held* entry) noexcept
    cdef bint waits_for_its_time(self, const Held* entry) noexcept
    cdef bint is_near(self, const Held* entry) noexcept
    cdef bint is_explained(self, const Held* entry, double until) noexcept
    cdef bint may_be_reached(self, const Held* entry) noexcept
    cdef bint is_played(self, const Held* entry) noexcept

    cdef inline Held* at(self, Py_ssize_t index) noexcept:
        return <Held*>self.entries.data + index

    cdef inline Held* of(self, Py_ssize_t slot) noexcept:
        """An object's entry, or NULL."""
        cdef int32_t index = self.objects.at(slot).held
        return NULL if index == NONE else self.at(index)

    cdef inline bint is_suspect(self, const Held* entry) noexcept:
        return entry != NULL and entry.is_suspect and self.is_remembered(entry)

    cdef inline bint is_remembered(self, const Held* entry) noexcept:
        """Whether an entry holds a report, or says something of an object that was heard of late."""
        if entry.kind != EMPTY:
            return True
        return (entry.is_suspect or entry.was_outvoted) and self.status.n_rows - entry.row <= MEMORY

    cdef inline int side(self, const Held* entry) noexcept:
        if entry == NULL or not entry.votes:
            return NO_VOTE
        return AHEAD if entry.kind == EARLY else BEHIND

    cdef inline Py_ssize_t count_voters(self, bint with_suspects) noexcept:
        cdef Py_ssize_t n_trusted = self.objects.n_in_time + self.n_votes[0][0] + self.n_votes[0][1]
        return n_trusted + (self.n_votes[1][0] + self.n_votes[1][1] if with_suspects else 0)

    cdef inline bint is_unopposed(self, const Held* entry) noexcept:
        return entry.votes and entry.row >= self.status.unopposed_from[entry.is_suspect]

    cdef inline bint may_be_in_gap(self) noexcept:
        """Whether a trusted object has an unopposed vote for a later time."""
        return self.n_unopposed[0][<int>AHEAD] > 0

    cdef inline bint is_contradicted(self, const Held* entry) noexcept:
        """Any row that a later call has taken is dated about a window or more before a far report."""
        return entry.is_contradicted or (entry.row < self.status.taken_until and not self.is_near(entry))

    cdef inline bint may_blame(self, double lead) noexcept:
        """Whether a vote counts toward making a suspect. A clock that only ran is less than two windows off."""
        return not self.is_in_doubt or (self.was_backed and fabs(lead) >= 2 * self.window)

    cdef inline bint is_refuted(self, const Held* entry) noexcept:
        return self.is_contradicted(entry) and entry.n_taken < self.refuted_before

    cdef inline bint is_time_given(self) noexcept:
        """Whether the clock is within a window of the last `now`."""
        return self.status.clock - self.status.last_now < self.window

    cdef inline double known_offset(self, const Held* entry) noexcept:
        """How far its object's clock was off when it last met a running clock."""
        return entry.report.time - entry.seen if entry.row < self.status.unopposed_from[0] else entry.offset

    cdef bint is_still_slow_suspect(self, const Held* entry, double time) noexcept

    cdef inline bint is_still_slow(self, Py_ssize_t slot, double time) noexcept:
        if self.n_late == 0 and not self.may_be_in_gap():
            return False
        return self.is_suspect(self.of(slot)) and self.is_still_slow_suspect(self.of(slot), time)

    cdef inline bint is_careful(self) noexcept:
        """Whether clocks that are a little fast have shown within the last two windows; see care.pyx."""
        return self.status.clock - self.status.careful_since < 2 * self.window

    cdef inline bint may_deliver_first(self, const Held* entry) noexcept:
        """Whether an early report may be right, and only delivered sooner than the rows of the others."""
        return not entry.is_contradicted and (not entry.stands_out or self.may_trail())

    cdef inline bint may_trail(self) noexcept:
        """Whether the clock is careful though no row of late was a window out of order: all clocks may be right."""
        return self.is_careful() and self.status.clock - self.status.in_order_since >= self.window

    cdef inline Py_ssize_t count_lags(self, Py_ssize_t slot) noexcept:
        """An object's lagging rows in a row, up to two. They count for a window, as a row that is on time does."""
        cdef const Held* entry = self.of(slot)
        return entry.n_lags if entry != NULL and self.status.clock - entry.lag_seen < self.window else 0
