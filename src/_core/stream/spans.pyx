"""Keeping reports that are more than a window apart out of one cluster.

All live reports are less than a window behind the clock, so only one that is ahead of it can be that far from another:

        clock - window        clock
    ----------|--a--------------|-----b------>    a is about to expire, and b is more than a window after it

Invariant, between steps: no group holds such a pair. If a move has made one, b is held back until the clock reaches it.
If b came in this step, its object goes back to its earlier report; otherwise, or if it has none, the object leaves.
But if `now` sets the clock, it may run behind all devices; then, if most of the group are like b, it is a that leaves.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int64_t

from gridclust._core.common.hashtable cimport HashTable
from gridclust._core.common.heap cimport Heap, Timed
from gridclust._core.common.vector cimport NONE, Vector
from gridclust._core.incremental.grouping cimport EXPIRED, Grouping
from gridclust._core.stream.batch cimport Report
from gridclust._core.stream.held cimport EARLY, WAITING, Held, HeldReports
from gridclust._core.stream.objects cimport INACTIVE, LIVE, UNCHANGED, Object


@cython.final
cdef class Spans:
    def __cinit__(self, HeldReports held, Grouping grouping):
        self.held, self.objects, self.status, self.grouping = held, held.objects, held.status, grouping
        self.ahead, self.newest = Heap(), -INFINITY
        self.replaced = Vector(sizeof(Replaced))
        self.groups, self.candidates, self.ends = Vector(), Vector(), Vector()

    cdef int note(self, Py_ssize_t slot, double time) except -1:
        """An object is about to take an active report from ahead of the clock."""
        cdef const Object* found = self.objects.at(slot)
        (<Replaced*>self.replaced.extend(1))[0] = Replaced(found.report, slot, found.state)
        self.newest = max(self.newest, time)
        return self.ahead.push(time, slot)

    cdef int hold_back(self, Vector slots) except -1:
        """`slots` are those just moved. They are replaced by the objects held back, which must then be moved too."""
        cdef Objects objects = self.objects
        cdef Py_ssize_t i, slot
        cdef int64_t* first
        cdef int64_t group, found
        cdef bint may_span = self.newest > self.status.clock and self.newest - objects.earliest() > objects.window
        may_span = may_span and self.list_candidates(slots)
        slots.clear()
        if not may_span:
            return 0
        cdef HashTable oldest_in = HashTable()  # by group
        for i in range(self.candidates.size):
            slot = self.candidates.ints()[i]
            if objects.at(slot).state != LIVE or self.newest - objects.at(slot).report.time <= objects.window:
                continue
            if self.grouping.point(slot).group != NONE:
                first = oldest_in.setdefault(self.grouping.point(slot).group, slot)
                if objects.at(slot).report.time < objects.at(first[0]).report.time:
                    first[0] = slot
        if oldest_in.size == 0:
            return 0
        too_new = set()
        for i in range(self.candidates.size):
            slot = self.candidates.ints()[i]
            group = self.grouping.point(slot).group if objects.at(slot).state == LIVE else NONE
            found = NONE if group == NONE else oldest_in.get(group)
            if found != NONE and objects.at(slot).report.time - objects.at(found).report.time > objects.window:
                too_new.add(slot)
        if not too_new:
            return 0
        if self.held.is_time_given():
            self.expire_outnumbered(too_new, slots)
        cdef Replaced* replaced = <Replaced*>self.replaced.data
        cdef HashTable first_replaced = HashTable()
        for i in range(self.replaced.size):
            first_replaced.setdefault(objects.current(replaced[i].slot), i)
        for slot in sorted(too_new):
            found = first_replaced.get(slot)
            self.withdraw(slot, NULL if found == NONE else replaced + found)
            slots.push(slot)
        return 0

    cdef int expire_outnumbered(self, set too_new, Vector slots) except -1:
        """Where most of a group are too new, expire those over a window before the time that most of it has reached.

        Only the few that are also too new for the oldest one left stay in `too_new`.
        """
        cdef Objects objects = self.objects
        cdef Py_ssize_t i, slot, most
        cdef double time
        cdef dict times_in = {}, reached = {}, oldest_left = {}  # by group
        for slot in too_new:
            times_in.setdefault(self.grouping.point(slot).group, []).append(objects.at(slot).report.time)
        for group, times in times_in.items():
            most = self.grouping.group(group).size // 2 + 1
            if len(times) >= most:
                reached[group], oldest_left[group] = sorted(times)[len(times) - most], INFINITY
        if not reached:
            return 0
        if not self.has_all_old:
            objects.list_older(self.newest, self.candidates)
        for i in range(self.candidates.size):
            slot = self.candidates.ints()[i]
            group, time = self.grouping.point(slot).group, objects.at(slot).report.time
            if objects.at(slot).state != LIVE or group not in reached:
                continue
            if reached[group] - time > objects.window:
                self.status.n_late += objects.at(slot).before != UNCHANGED  # it has only just come
                objects.leave(slot, EXPIRED)
                slots.push(slot)
            else:
                oldest_left[group] = min(oldest_left[group], time)
        for slot in list(too_new):
            group = self.grouping.point(slot).group
            if group in reached and objects.at(slot).report.time - oldest_left[group] <= objects.window:
                too_new.remove(slot)
        return 0

    cdef bint list_candidates(self, Vector moved) except -1:
        """List objects among which are the newer end of every such pair and the oldest of its group; or return False.

        One end of a new pair has moved or changed its group. So the members of those groups will do, and so will all
        objects that are ahead of the clock or over a window before the newest. It takes whichever seem fewer.
        """
        cdef Objects objects = self.objects
        cdef Py_ssize_t i
        cdef double share_of_old = (self.newest - self.status.clock) / objects.window  # if times are spread evenly
        cdef double room = self.ahead.entries.size + share_of_old * objects.n_present if self.grouping.has_lists else 0
        self.groups.clear()
        room = self.add_groups(self.grouping.changed, self.add_groups(moved, room))
        if self.groups.size == 0:
            return False
        self.has_all_old = room >= 0 or objects.is_large(moved.size + self.grouping.changed.size)
        if room >= 0:
            self.grouping.list_members(self.groups, False, self.candidates, self.ends)
            return True
        if self.has_all_old:
            objects.list_older(self.newest, self.candidates)
        else:
            self.add_groups(self.grouping.changed, self.add_groups(moved, INFINITY))
            self.list_oldest()
        for i in range(self.ahead.entries.size):
            self.candidates.push(objects.current((<Timed*>self.ahead.entries.data)[i].item))
        return True

    cdef int list_oldest(self) except -1:
        """List the old objects from the oldest on, and stop when each of `groups` has one. A large group soon has."""
        cdef Objects objects = self.objects
        cdef Py_ssize_t i, slot
        lacking = {self.groups.ints()[i] for i in range(self.groups.size)}
        self.candidates.clear()
        while lacking:
            slot = objects.pop_older(self.newest)
            if slot == NONE:
                break
            self.candidates.push(slot)
            if objects.at(slot).state == LIVE:
                lacking.discard(self.grouping.point(slot).group)
        return objects.push_back(self.candidates)

    cdef double add_groups(self, Vector slots, double room) except? -1:
        """Add the groups of those that may be an end of a pair. Returns `room` less their sizes, and stops below 0."""
        cdef Py_ssize_t i, group
        cdef double time
        for i in range(slots.size):
            if room < 0:
                break
            group = self.grouping.point(slots.ints()[i]).group
            if group != NONE:
                time = self.objects.at(slots.ints()[i]).report.time
                if time > self.status.clock or self.newest - time > self.objects.window:
                    self.groups.push(group)
                    room -= self.grouping.group(group).size
        return room

    cdef int withdraw(self, Py_ssize_t slot, const Replaced* replaced) except -1:
        cdef Report report = self.objects.at(slot).report
        cdef const Held* entry = self.held.of(slot)
        cdef Py_ssize_t index = self.objects.at(slot).held
        if entry != NULL and entry.kind in (WAITING, EARLY) and report.time < entry.report.time:
            self.held.open(index).n_rows += 1  # it gives way to the newer one, and counts with it
            self.held.close(index)
        else:
            # While the clock runs, a report that waits is still played: if each replaced the last, none might get in.
            if entry != NULL and entry.kind == WAITING and entry.seen != self.status.clock:
                self.held.keep_replaced(index)
            self.held.hold(slot, &report, True, self.status.n_rows, WAITING, False)
            self.status.n_rows += 1
        if replaced == NULL or replaced.state < INACTIVE or replaced.report.time >= report.time:
            return self.objects.leave(slot, EXPIRED)
        if self.status.clock - replaced.report.time >= self.objects.window:
            return self.objects.leave(slot, EXPIRED)
        return self.objects.store(slot, &replaced.report, replaced.state == LIVE)

    cdef int end_step(self) except -1:
        """Forget what was replaced, and what the clock has passed."""
        cdef Py_ssize_t slot
        cdef const Object* found
        self.replaced.clear()
        while self.ahead.first_time() <= self.status.clock:
            self.ahead.pop()
        if self.ahead.entries.size > 2 * self.objects.records.size + 64:
            self.ahead = Heap()
            for slot in range(self.objects.records.size):
                found = self.objects.at(slot)
                if found.state == LIVE and found.report.time > self.status.clock:
                    self.ahead.push(found.report.time, slot)
        return 0
