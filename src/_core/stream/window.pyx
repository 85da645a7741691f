"""The state of a stream, and the order of work in a call.

    rows → the clock (voting) → objects (admission) → groups (engine, spans) → ids and events (tracker)

If there are times but no window, windowless.pyx takes the place of voting and admission.

A call is one such *step*, or several if it crosses a gap. It is all or nothing. What lasts between calls is in five
vectors with journals, the clusters in their grace, and the Status; everything else is a cache of those. The call's last
act is `commit`, which cannot fail halfway. If it raises before that, `is_in_call` stays set, and the owner must call
`roll_back`, save what lasts, and load that into a new window (tables.pyx).
"""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, M_PI, NAN, fabs
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memcpy

from gridclust._inputs.names import DEGREES

from gridclust._core.common.vector cimport NONE, Vector
from gridclust._core.geometry.sphere cimport embed
from gridclust._core.incremental.engine cimport MOST_AT_ONCE, Engine
from gridclust._core.incremental.grouping cimport STAYED
from gridclust._core.stream.admission cimport Admission
from gridclust._core.stream.backing cimport Backing
from gridclust._core.stream.ballots cimport FALLS, RISES, RUNS, Move
from gridclust._core.stream.batch cimport Batch
from gridclust._core.stream.held cimport MEMORY, Held, HeldReports
from gridclust._core.stream.objects cimport LIVE, Object, Objects
from gridclust._core.stream.order cimport GapClock
from gridclust._core.stream.outbox cimport Outbox
from gridclust._core.stream.recall cimport Recall
from gridclust._core.stream.repeats cimport WINDOWS_REMEMBERED
from gridclust._core.stream.spans cimport Spans
from gridclust._core.stream.tracker cimport Tracker
from gridclust._core.stream.voting cimport Voting
from gridclust._core.stream.windowless cimport WindowlessClock
from gridclust._core.stream.wording cimport Wording


cdef enum:
    SPARE_SLOTS = 1000  # so few are not worth a new window


@cython.final
cdef class Window:
    def __cinit__(self, settings, route, schema, Outbox outbox not None):
        self.settings, self.schema, self.outbox, self.length = settings, schema, outbox, settings.window
        angle_unit = settings.geometry.angle_unit
        self.on_sphere, self.in_degrees = angle_unit is not None, angle_unit == DEGREES
        self.pole, self.has_times = settings.pole, settings.time_kind is not None
        self.status.clock = self.status.steady_since = self.status.last_now = self.status.leader_time = -INFINITY
        self.status.careful_since = self.status.ceiling = self.status.back_time = -INFINITY
        self.status.latest_near = self.status.agreeing_since = self.status.in_order_since = -INFINITY
        self.status.leader, self.status.previous_time, self.status.jumped_from = NONE, -INFINITY, INFINITY
        self.status.first_time = INFINITY
        self.committed = self.status
        self.engine = Engine(route)
        self.grouping = self.engine.grouping
        self.objects = Objects(self.length, settings.has_texts, self.has_times)
        self.objects.are_unsigned = schema.is_unsigned
        self.held = HeldReports(self.objects, settings.has_ids)
        self.held.status = self.held.kept.status = &self.status
        self.voting, self.backing, self.spans = Voting(self.held), Backing(self.held), Spans(self.held, self.grouping)
        self.admission, self.recall = Admission(self.voting.care, self.spans), Recall(self.held)
        if self.has_times and self.length == INFINITY:
            self.windowless = WindowlessClock(self.held, settings.day)
        per_radian = 180 / M_PI if self.in_degrees else self.on_sphere
        wording = Wording(settings.show_time, per_radian, settings.n_columns)
        self.tracker = Tracker(self.grouping, self.objects, wording, route, settings.min_duration, settings.grace)
        self.tracker.status = &self.status
        self.moves, self.no_rows = Vector(), self.voting.no_rows

    def __len__(self):
        return self.grouping.n_live

    @property
    def numbers(self):
        """The Status as of the last commit, as a dict."""
        return self.committed

    @property
    def clock(self):
        return self.committed.clock

    @property
    def n_unnamed(self):
        return self.committed.n_unnamed

    @property
    def next_due(self):
        """Without reports, nothing happens before this time."""
        return min(
            self.objects.earliest() + self.length,
            self.tracker.unannounced.first_time() + self.tracker.min_duration,
            self.tracker.grace.ends.first_time() + self.tracker.grace.duration,
        )

    @property
    def is_sparse(self):
        """Whether so many slots are unused that loading a new window would pay."""
        cdef Py_ssize_t n_used = self.objects.n_present + self.held.n_in_use + self.tracker.grace.n_members // 8
        n_used += min(self.held.kept.size(), self.held.kept.n_filled)
        if self.status.n_rows - self.loaded_at <= MEMORY:
            n_used += self.n_remembered
            if self.status.windows_passed - self.loaded_windows < <int>WINDOWS_REMEMBERED:
                n_used += self.n_old_times
        if fabs(self.status.clock - self.loaded_clock) < self.length:  # for so long a lag counts
            n_used += self.n_lagging
        return max(self.objects.records.size, self.held.entries.size) > 2 * n_used + SPARE_SLOTS and not self.is_in_call

    # Calls

    def update(self, Batch batch not None, double now, bint is_given, schema, int64_t n_invalid, int64_t n_unnamed):
        """`now` is -infinity if there is none; `is_given` says that it is the user's, and not a step of a replay."""
        self.begin()
        self.objects.are_unsigned = schema.is_unsigned
        self.status.n_invalid += n_invalid
        self.status.n_unnamed += n_unnamed
        self.run(batch, now, is_given)
        self.commit(schema)

    def remove(self, const int32_t[::1] slots):
        """Slots of NONE are ignored."""
        cdef Py_ssize_t i
        self.begin()
        for i in range(slots.shape[0]):
            if slots[i] != NONE:
                self.admission.remove(slots[i])
        self.held.forget(slots)
        self.settle(False)
        self.commit(self.schema)

    def roll_back(self):
        """Undo a call that raised, in all that lasts. If this raises too, call it again."""
        self.objects.records.roll_back()
        self.held.entries.roll_back()
        self.held.kept.ring.roll_back()
        self.grouping.points.roll_back()
        self.grouping.groups.roll_back()
        self.status = self.committed
        self.engine.drop_grid()
        self.events = None
        self.tracker.grace.roll_back()

    cdef int begin(self) except -1:
        if self.is_in_call:
            raise RuntimeError("The window has not been rolled back.")
        self.events = []
        self.is_in_call = True
        return 0

    cdef int commit(self, schema) except -1:
        cdef list empty = []
        self.outbox.add(self.events)  # the last thing that can fail
        self.objects.records.commit()
        self.held.entries.commit()
        self.held.kept.ring.commit()
        self.grouping.points.commit()
        self.grouping.groups.commit()
        self.tracker.grace.journal, self.events = empty, None
        self.committed, self.schema, self.is_in_call = self.status, schema, False
        return 0

    cdef int run(self, Batch batch, double now, bint is_given) except -1:
        self.held.first_row = self.status.n_rows
        self.held.end_row = self.status.n_rows = self.status.n_rows + batch.size
        self.held.latest = self.held.newest
        self.objects.find_slots(batch, True)
        self.objects.records.expect_edits(batch.size)
        if self.windowless is not None:
            return self.run_without_window(batch, now, is_given)
        self.voting.care.agreement.watch(batch)
        cdef Move move = self.voting.choose(batch, now)
        while self.void_vote(batch, move):
            move = self.voting.choose(batch, now)
        cdef bint may_fall = move.how == RUNS, has_jumped_again = False
        if is_given and now > -INFINITY:
            self.status.last_now = now
        self.take(batch, move)
        if is_given and now > -INFINITY and batch.size:  # `now` says that these rows did not come in a gap
            self.held.oppose(False)
            self.status.taken_until = self.status.n_rows
        while now == -INFINITY and self.held.n_in_use:
            move = self.voting.reconsider(may_fall)
            if move.how == RUNS:
                break
            if self.void_vote(self.no_rows, move):
                continue
            self.take(self.no_rows, move)
            may_fall = False  # from here each move is forward and uses up votes, so this ends
            has_jumped_again = True
        if has_jumped_again:
            self.admission.repeats.note_passed_rows(batch)
        self.admission.repeats.note_clock(self.committed.clock)
        self.held.drop_oldest_late()
        self.backing.note_fleet_size()
        self.backing.note_sides()
        return 0

    cdef int run_without_window(self, Batch batch, double now, bint is_given) except -1:
        """Far rows alone do not tell whether a gap has passed, so what they begin or end is dated by a later step."""
        cdef bint had_clock = self.status.clock > -INFINITY
        self.windowless.update(batch, now, is_given)
        if self.status.clock > -INFINITY and (self.windowless.has_fallen or not had_clock):
            self.tracker.rewind(self.status.clock)
        self.tracker.is_in_doubt = self.held.may_be_in_gap() and not self.windowless.has_trusted_rows
        self.tracker.is_in_doubt &= now == -INFINITY
        self.settle(False)
        self.tracker.is_in_doubt = False
        return 0

    # Steps

    cdef bint void_vote(self, Batch batch, Move move) except -1:
        """Drop the refuted reports before a gap is crossed. True if there were any: they may have swung the vote."""
        if not self.backing.may_end_gap(move, batch):
            return False
        self.backing.weigh(move)
        return self.held.drop_refuted(move.by_suspects) > 0

    cdef int take(self, Batch batch, Move move) except -1:
        cdef double old_clock = self.status.clock
        self.backing.weigh(move)
        if move.how != RUNS:
            self.voting.care.note_jump(move)
            if old_clock > -INFINITY:
                self.prepare_jump(batch, move)
        elif move.time - old_clock > self.length:  # a long batch
            self.play_passed(move.time, batch)
        self.cross_gap(move.time, batch)
        if move.how == FALLS or old_clock == -INFINITY < move.time:
            self.tracker.rewind(move.time)
        self.admission.take(batch, move, old_clock)
        self.objects.expire(move.time)
        return self.settle(False)

    cdef int prepare_jump(self, Batch batch, Move move) except -1:
        """Play what lies on the way: the reports that have waited, and the skipped ones that the jump bears out."""
        cdef bint is_correction = self.backing.is_correction(move, batch)
        self.recall.pardon(move.time)
        cdef double first = self.recall.bring_back(move, is_correction, self.voting.ballots.count(batch))
        if move.how != FALLS and not is_correction and self.held.have_ids and self.held.n_in_use > 1:
            GapClock(self.held, move.time).skip_late_reports(batch)
        self.status.jumped_at = self.held.first_row
        if move.how == RISES:
            self.admission.keep_left_behind(move.time, batch)
        if min(move.time, self.status.clock) - first >= self.length:  # all leave first, and the clock goes back
            self.cross_gap(move.time, self.no_rows)
            self.status.clock = move.time
            self.admission.withdraw_ahead(True, batch.size > 0)
            self.status.clock = first
            self.tracker.rewind(first)
        return self.play_passed(move.time, batch)

    cdef int play_passed(self, double time, Batch batch) except -1:
        """Before the clock goes to `time`, play the reports that it would pass over."""
        cdef Py_ssize_t index, start = 0, stop = 0
        cdef const Held* entry
        cdef list passed = []
        for index in range(self.held.entries.size):
            entry = self.held.at(index)
            if time - entry.report.time >= self.length and self.held.is_played(entry):
                passed.append((entry.report.time, entry.row, index))
        passed.sort()
        while start < len(passed):
            while stop < len(passed) and passed[stop][0] - passed[start][0] < self.length:
                self.admission.admitted.push(passed[stop][1], passed[stop][2])
                stop += 1
            self.cross_gap(passed[stop - 1][0], self.no_rows)
            self.status.clock = max(self.status.clock, <double>passed[stop - 1][0])
            self.admission.admit_held()
            self.objects.expire(self.status.clock)
            self.settle(False)
            start = stop
        if passed:
            self.objects.find_slots(batch, True)  # some have moved
        return 0

    cdef int cross_gap(self, double time, Batch batch) except -1:
        """If the clock is about to move by more than a window, first expire all who have not reported in time."""
        cdef Py_ssize_t i
        cdef double row_time
        cdef const Object* found
        if self.status.clock == -INFINITY or time - self.status.clock <= self.length:
            return 0
        self.status.clock = time
        if batch.size == 0:  # one call may play a report after each of many gaps, so this must not scan
            self.objects.expire(time)
            return self.settle(True)
        cdef Vector is_spared = Vector(sizeof(uint8_t))
        is_spared.fill(self.objects.records.size, 0)
        for i in range(batch.size):
            row_time, found = batch.report(i).time, self.objects.at(batch.slots.ints()[i])
            if time - row_time < self.length and row_time - found.report.time < self.length:
                is_spared.data[batch.slots.ints()[i]] = True
        self.objects.expire_by_scan(time, <uint8_t*>is_spared.data)
        return self.settle(True)

    cdef int settle(self, bint ends_gap) except -1:
        """Cluster the objects as they now are, and add the events."""
        cdef double now = self.status.clock if self.status.clock > -INFINITY else self.status.leader_time
        cdef Py_ssize_t n_idle
        self.tracker.date_undated(now)
        self.objects.order_arrivals()
        self.objects.list_moves(self.moves)
        while self.moves.size:
            n_idle = max(0, self.objects.n_present - self.grouping.n_live - self.moves.size)
            self.engine.begin_move(self.moves.size, self.objects.end_of_live, n_idle)
            self.place(self.moves)
            self.engine.end_move()
            if ends_gap:  # those that were spared have yet to report
                break
            self.spans.hold_back(self.moves)
        self.tracker.settle(now if self.has_times else NAN, ends_gap, self.events)
        self.grouping.end_step()
        self.objects.end_step()
        return self.spans.end_step()

    cdef int place(self, Vector slots) except -1:
        """Tell the engine where these objects are, or why they have left."""
        cdef double positions[3 * MOST_AT_ONCE]
        cdef double angles[2 * MOST_AT_ONCE]
        cdef uint8_t fates[MOST_AT_ONCE]
        cdef Py_ssize_t i, n, start = 0
        cdef const Object* found
        while start < slots.size:
            n = min(<Py_ssize_t>MOST_AT_ONCE, slots.size - start)
            for i in range(n):
                found = self.objects.at(slots.ints()[start + i])
                fates[i] = STAYED if found.state == LIVE else found.fate
                if self.on_sphere:
                    memcpy(angles + 2 * i, found.report.coordinates, 2 * sizeof(double))
                else:
                    memcpy(positions + 3 * i, found.report.coordinates, 3 * sizeof(double))
            if self.on_sphere:
                embed(angles, n, self.in_degrees, self.pole, positions)
            self.engine.apply(slots.ints() + start, positions, fates, n)
            start += n
            if start < slots.size:
                PyErr_CheckSignals()
        return 0
