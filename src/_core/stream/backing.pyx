"""How many objects stand behind the clock, and so what it may conclude of those that disagree with it.

A few objects may all be wrong. While only a few are for the clock, it makes no suspects and refutes no report
(held.pyx). Nothing here changes an object or a report.

Invariant: `weigh` is called before each step, so all reports in a step are judged by the same counts.
"""

cimport cython
from libc.math cimport INFINITY

from gridclust._core.stream.ballots cimport LEAPS, RISES, RUNS, Move
from gridclust._core.stream.batch cimport Batch
from gridclust._core.stream.held cimport AHEAD, BEHIND, FEW, Held, HeldReports
from gridclust._core.stream.status cimport Status


cdef enum:  # These define the rule of docs/stream-clock.md, and are no matter of speed.
    ROWS_TO_FORGET_ONE = 1024  # the fleet at its largest counts one object less after so many rows
    SUPPORT_OF_NOW = 1 << 29  # a `now` that any report agrees with counts as more objects than a fleet has
    ROUNDS_OF_A_LULL = 4  # of the objects that are still heard, after which the others no longer count as recent
    FLEET_TO_LULL = 8  # the fleet at its largest is more than so many times what is heard in a lull


@cython.final
cdef class Backing:
    def __cinit__(self, HeldReports held):
        self.held, self.objects, self.status, self.window = held, held.objects, held.status, held.window

    cdef void weigh(self, Move move) noexcept:
        self.note_doubt(move)
        self.note_refuted()

    cdef void note_doubt(self, Move move) noexcept:
        """The clock is in doubt in a lull, or if the count is close.

        It is also in doubt in a rise that leaves half of its votes ahead, since slow devices may have cast the others.
        """
        cdef HeldReports held = self.held
        cdef Py_ssize_t n_for = self.objects.n_in_time, n_against = max(held.n_votes[0][AHEAD], held.n_votes[0][BEHIND])
        held.is_in_doubt = move.how == RISES and 2 * self.count_votes_beyond(move.time) >= move.n_votes
        if move.how == RUNS and not held.is_time_given():
            held.is_in_doubt = self.is_close(n_for, n_against)
        held.is_in_doubt |= FLEET_TO_LULL * self.status.recent_fleet < self.status.fleet_size
        held.is_in_doubt &= held.have_ids
        held.was_backed = move.how == RUNS and self.status.most_in_time > max(<Py_ssize_t>FEW, 2 * n_against)

    cdef void note_sides(self) noexcept:
        """After a call; but not in a gap, where all objects are ahead."""
        cdef HeldReports held = self.held
        cdef Status* status = self.status
        cdef Py_ssize_t side, n_for = self.objects.n_in_time
        if max(status.taken_until, status.jumped_at) < held.first_row:
            return
        for side in range(AHEAD, BEHIND + 1):
            status.n_against[side] = held.n_votes[0][side] + held.n_votes[1][side]
        status.is_contested = self.is_close(n_for, held.n_votes[0][AHEAD]) or status.n_against[AHEAD] >= max(2, n_for)
        status.is_contested &= not held.is_time_given()

    cdef bint is_close(self, Py_ssize_t n_for, Py_ssize_t n_against) noexcept:
        """Whether half of the fleet at most is for the clock, and as many oppose. Against a few, half as many do."""
        return n_for <= n_against * (2 if n_for <= FEW else 1) and 2 * n_for <= self.status.fleet_size

    cdef void note_refuted(self) noexcept:
        """Slow devices can contradict a right report, so most objects must be in time to refute one.

        Those that are back after a gap count with them. In a gap the silent ones still do too, so the rows taken since
        the report must be more than half of the objects in time, and more than the other votes for a later time.
        If many rows were taken among unopposed votes, that may be no gap, but a wrong clock that most are against.
        """
        cdef HeldReports held = self.held
        cdef Py_ssize_t n_for = self.objects.n_in_time, n_back = held.n_unopposed[0][AHEAD]
        cdef bint are_most = n_for + n_back > FEW and 2 * (n_for + n_back) > self.status.recent_fleet
        cdef bint is_contested = self.status.is_contested or self.status.n_opposing > FEW
        held.refuted_before = 0
        if (are_most or 2 * n_for > self.status.fleet_size) and not is_contested:
            held.refuted_before = self.status.n_taken - max(n_for // 2, held.n_votes[0][AHEAD] - n_back)

    cdef bint is_correction(self, Move move, Batch batch) noexcept:
        """Whether a move is a rise that looks like no gap.

        It looks like one if half of its votes are unopposed, or are still a window ahead of it.
        """
        if move.how != RISES or 2 * self.count_from_gap(batch) >= move.n_votes:
            return False
        cdef Py_ssize_t i, n_beyond = self.count_votes_beyond(move.time)
        for i in range(batch.size):
            n_beyond += batch.report(i).time - move.time >= self.window
        return 2 * n_beyond < move.n_votes

    cdef bint may_end_gap(self, Move move, Batch batch) noexcept:
        """Even a correction may, if two objects are just back and wrong ones make up the rest of its votes."""
        if move.how != RISES:
            return move.how == LEAPS and self.status.clock > -INFINITY
        return self.count_from_gap(batch) >= 2 or not self.is_correction(move, batch)

    cdef Py_ssize_t count_from_gap(self, Batch batch) noexcept:
        """The unopposed votes of trusted objects for a later time, the batch's included."""
        cdef bint is_all_ahead = batch.earliest - self.status.clock >= self.window
        return self.held.n_unopposed[0][AHEAD] + (batch.size if is_all_ahead else 0)

    cdef Py_ssize_t count_votes_beyond(self, double time) noexcept:
        """The held votes of trusted objects that are a window or more ahead of `time`."""
        cdef Py_ssize_t index, n = 0
        cdef const Held* entry
        for index in range(self.held.entries.size):
            entry = self.held.at(index)
            n += entry.votes and not entry.is_suspect and entry.report.time - time >= self.window
        return n

    cdef void note_fleet_size(self) noexcept:
        """After a call. The recent size leaves out suspects. It lasts for two rounds of itself, or a few of a lull."""
        cdef Status* status = self.status
        cdef Py_ssize_t n_voters = self.held.count_voters(False), first_row = self.held.first_row
        status.fleet_size -= status.n_rows // ROWS_TO_FORGET_ONE - first_row // ROWS_TO_FORGET_ONE
        status.fleet_size = max(status.fleet_size, self.held.count_voters(True))
        if status.jumped_at == first_row or status.most_in_time < self.objects.n_in_time:
            status.most_in_time = self.objects.n_in_time
        if self.objects.n_in_time and self.held.is_time_given():
            status.most_in_time = SUPPORT_OF_NOW
        cdef Py_ssize_t n_rows = min(2 * status.recent_fleet, ROUNDS_OF_A_LULL * max(<Py_ssize_t>FEW, n_voters))
        if n_voters >= status.recent_fleet or status.n_rows - status.recent_fleet_at > n_rows:
            status.recent_fleet, status.recent_fleet_at = n_voters, status.n_rows
