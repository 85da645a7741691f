"""From the groups that one step has changed to cluster ids and events, calmed by min_duration and grace.

Invariant: after a step every group has an id, and the events so far, replayed, give the ids of the announced groups and
of the announced clusters in their grace. Their order depends on ids and arrivals alone, never on group numbers.
"""

cimport cython
from libc.math cimport INFINITY, sqrt
from libc.stdint cimport INT32_MAX, int32_t, int64_t

from gridclust._core.common.base cimport prefetch
from gridclust._core.common.hashtable cimport HashTable
from gridclust._core.common.heap cimport Heap, Timed
from gridclust._core.common.vector cimport NONE, Vector
from gridclust._core.incremental.grouping cimport EXPIRED, MOVED, Group, Grouping
from gridclust._core.stream.grace cimport Ended, Grace
from gridclust._core.stream.identity cimport Identity
from gridclust._core.stream.objects cimport Objects
from gridclust._core.stream.wording cimport Summary, Wording


@cython.final
cdef class Tracker:
    def __cinit__(self, Grouping grouping, Objects objects, Wording wording, route, double min_duration, double grace):
        self.grouping, self.objects, self.wording, self.identity = grouping, objects, wording, Identity(grouping)
        self.eps, self.min_samples = route.ball.eps, route.need
        self.min_duration, self.grace = min_duration, Grace(grace)
        self.unannounced, self.order, self.undated = Heap(), Heap(), []
        self.groups, self.members, self.ends = Vector(), Vector(), Vector()

    cdef int settle(self, double now, bint ends_gap, list events) except -1:
        """Add the step's events. A step that `ends_gap` has only expired what the gap outlasted."""
        cdef Py_ssize_t i
        cdef int32_t group
        if not (self.grouping.touched.size or self.unannounced.entries.size or self.grace.ends.entries.size):
            return 0
        cdef list found = []
        self.now, self.shown_now = now, self.wording.time(now)
        self.identity.pass_on_ids(self.min_duration > 0)
        if self.group_of is not None and self.group_of.size > 4 * self.grouping.groups.size + 64:
            self.group_of = None
        if self.group_of is not None:
            for i in range(self.grouping.touched.size):
                group = self.grouping.touch(i).group
                if self.grouping.group(group).id != NONE:
                    self.group_of.put(self.grouping.group(group).id, group)
        self.grace.take_due(now, False, found)
        self.name_new_groups(events)
        self.list_ended(ends_gap, found)
        if ends_gap:  # what was never announced is not revived, or the gap would count toward min_duration
            for id in sorted(self.grace.waiting):
                if not (<Ended>self.grace.waiting[id]).last.is_announced:
                    found.append(self.grace.take(id))
        else:
            self.announce(events)
        self.grace.take_due(now, True, found)
        return self.tell_ends(found, events) if found else 0

    cdef int name_new_groups(self, list events) except -1:
        """In the order of their earliest members."""
        cdef Grouping grouping = self.grouping
        cdef Py_ssize_t i, listed
        cdef int32_t group, earliest, source, successor
        cdef Summary about
        self.groups.clear()
        for i in range(grouping.touched.size):
            group = grouping.touch(i).group
            if grouping.group(group).size and grouping.group(group).id == NONE:
                self.groups.push(group)
        if self.groups.size == 0:
            return 0
        grouping.list_members(self.groups, False, self.members, self.ends)
        for listed in range(self.groups.size):
            earliest = INT32_MAX
            for i in range(self.n_listed(listed)):
                earliest = min(earliest, self.listed_members(listed)[i])
            self.order.push(earliest, listed)
        cdef list formed = []
        cdef dict splits = {}
        cdef double since = INFINITY if self.is_in_doubt and self.min_duration > 0 else self.now
        while self.order.entries.size:
            listed = self.order.pop().item
            if self.grace.waiting and self.revive(listed):
                continue
            group = self.groups.ints()[listed]
            self.name(group, self.status.next_id, since, self.min_duration == 0)
            source = self.identity.source_of(grouping.touch_of(group))
            if self.min_duration == 0 and source == NONE:
                formed.append(self.formed(listed))
            elif self.min_duration == 0:
                splits.setdefault(source, []).append(self.status.next_id)
            self.status.next_id += 1
        for source, ids in splits.items():
            successor = self.identity.lineage(source).successor
            if successor == NONE:
                about = self.summarize(&grouping.touch(source).before)
            else:
                about = self.summarize(grouping.group(grouping.touch(self.identity.overlap(successor).new).group))
            events.append(self.wording.event("split", self.shown_now, &about, tuple(ids), None, None, None))
        events.extend(formed)
        return 0

    cdef bint revive(self, Py_ssize_t listed) except -1:
        """Give a new group the id of a waiting cluster that was near it and shares a member, if there is one."""
        cdef int32_t group = self.groups.ints()[listed]
        cdef Summary new = self.summarize(self.grouping.group(group))
        cdef Py_ssize_t i, k
        cdef double square, largest = 0
        for i in range(self.n_listed(listed)):
            square = 0
            for k in range(3):
                square += (self.grouping.point(self.listed_members(listed)[i]).position[k] - new.mean[k]) ** 2
            largest = max(largest, square)
        cdef Ended old = self.grace.take_nearest(self.names(listed), new.mean, 2 * self.eps + sqrt(largest))
        if old is None:
            return False
        self.name(group, old.last.id, old.last.since, old.last.is_announced)
        self.grouping.group(group).peak_size = <int32_t>max(new.size, old.last.peak_size)
        return True

    cdef int list_ended(self, bint ends_gap, list found) except -1:
        """The clusters that the step has ended go to `found`, or begin their grace, in the order of their ids."""
        cdef Grouping grouping = self.grouping
        cdef Py_ssize_t i, touch
        cdef int32_t absorber
        cdef Ended ended
        cdef int reason
        cdef Vector touches
        for i in range(grouping.touched.size):
            if grouping.touch(i).before.size and self.identity.lineage(i).successor == NONE:
                self.order.push(grouping.touch(i).before.id, i)
        if self.order.entries.size == 0:
            return 0
        # One that is absorbed at once never has its members named.
        cdef bint is_calmed = self.min_duration > 0 or self.grace.duration > 0
        touches = Vector()
        self.groups.clear()
        while self.order.entries.size:
            touch = self.order.pop().item
            touches.push(touch)
            if is_calmed or self.identity.absorber_of(touch) == NONE:
                self.groups.push(grouping.touch(touch).group)
        grouping.list_members(self.groups, True, self.members, self.ends)
        cdef Py_ssize_t listed = 0
        for i in range(touches.size):
            touch = touches.ints()[i]
            ended = Ended.__new__(Ended)
            absorber, reason = self.identity.absorber_of(touch), self.identity.lineage(touch).reason
            ended.last, ended.until = self.summarize(&grouping.touch(touch).before), self.now
            ended.absorbed_by = NONE if absorber == NONE else grouping.group(grouping.touch(absorber).group).id
            ended.reason = "moved" if reason == MOVED else "expired" if reason == EXPIRED else "removed"
            if is_calmed or absorber == NONE:
                ended.members = self.names(listed)
                if reason == EXPIRED:
                    ended.until = max(ended.last.since, self.find_end(listed))
                listed += 1
            ended.grace_from = ended.until if ends_gap else self.now
            if self.grace.duration:
                if self.is_in_doubt:
                    ended.until = ended.grace_from = INFINITY
                self.grace.add(ended)
            else:
                found.append(ended)
        return 0

    cdef double find_end(self, Py_ssize_t listed) except? -1:
        """When expiry ended a cluster: when too few members were left, or else when the last one expired."""
        cdef const int32_t* slots = self.listed_members(listed)
        cdef Py_ssize_t i, n_left = 0
        cdef double time
        for i in range(self.n_listed(listed)):
            n_left += not self.has_expired(slots[i])
        cdef Py_ssize_t n_newest = max(1, self.min_samples - n_left)
        for i in range(self.n_listed(listed)):
            if self.has_expired(slots[i]):
                time = self.objects.at(slots[i]).report.time
                if self.order.entries.size < n_newest or time > self.order.first_time():
                    self.order.push(time, 0)
                if self.order.entries.size > n_newest:
                    self.order.pop()
        cdef double end = self.order.first_time() + self.objects.window
        self.order.entries.clear()
        return min(end, self.now)

    cdef int announce(self, list events) except -1:
        cdef Timed first
        cdef int32_t group
        cdef Py_ssize_t listed
        cdef Group* record
        self.groups.clear()
        while self.now - self.unannounced.first_time() >= self.min_duration:
            first = self.unannounced.pop()
            group = self.find_group(first.item)
            if group != NONE and not self.grouping.group(group).is_announced:
                record = <Group*>self.grouping.groups.edit(group, sizeof(Group))
                record.is_announced = record.since == first.time
                if record.is_announced:
                    self.groups.push(group)
        if self.groups.size:
            if self.grouping.changed.size == 0:  # or each call that only moves the clock would scan all points
                self.grouping.build_lists()
            self.grouping.list_members(self.groups, False, self.members, self.ends)
        for listed in range(self.groups.size):
            events.append(self.formed(listed))
        return 0

    cdef int tell_ends(self, list found, list events) except -1:
        """An announced cluster has merged if its absorber, or that one's in turn, is announced and still there."""
        cdef Ended ended
        cdef Summary into
        cdef int64_t absorber
        cdef dict merges = {}, absorber_of = {}
        cdef list dispersed = []
        if self.grace.duration:
            absorber_of = {ended.last.id: ended.absorbed_by for ended in found}
        for ended in found:
            if not ended.last.is_announced:
                continue
            absorber = ended.absorbed_by
            for _ in range(len(absorber_of)):  # revived ids can make a cycle
                if absorber not in absorber_of:
                    break
                absorber = absorber_of[absorber]
            if absorber != NONE and self.describe(absorber, &into) and into.is_announced:
                merges.setdefault(absorber, []).append(ended.last.id)
            else:
                until = self.wording.time(ended.until)
                dispersed.append(
                    self.wording.event("dispersed", self.shown_now, &ended.last, (), ended.members, ended.reason, until)
                )
        for absorber, ids in merges.items():
            self.describe(absorber, &into)
            events.append(self.wording.event("merged", self.shown_now, &into, tuple(ids), None, None, None))
        events.extend(dispersed)
        return 0

    # Ids

    cdef int name(self, int32_t group, int64_t id, double since, bint is_announced) except -1:
        """The group must have been touched."""
        cdef Group* record = self.grouping.group(group)
        record.id, record.since, record.is_announced = id, since, is_announced
        if self.group_of is not None:
            self.group_of.put(id, group)
        if since == INFINITY:
            self.undated.append(id)
            return 0
        return 0 if is_announced else self.unannounced.push(since, id)

    cdef int32_t find_group(self, int64_t id) except -2:
        cdef Py_ssize_t group
        cdef HashTable group_of = self.group_of
        if group_of is None:
            group_of = HashTable(self.grouping.groups.size)
            for group in range(self.grouping.groups.size):
                if self.grouping.group(group).id != NONE:
                    group_of.put(self.grouping.group(group).id, group)
            self.group_of = group_of
        group = group_of.get(id)
        return <int32_t>group if group != NONE and self.grouping.group(group).id == id else NONE

    cdef bint describe(self, int64_t id, Summary* summary) except -1:
        """Summarize the cluster with this id, live or in its grace. False if there is none."""
        cdef int32_t group = self.find_group(id)
        if group != NONE:
            summary[0] = self.summarize(self.grouping.group(group))
        elif id in self.grace.waiting:
            summary[0] = (<Ended>self.grace.waiting[id]).last
        else:
            return False
        return True

    cdef int date_undated(self, double clock) except -1:
        """Date what began or ended in doubt, if that is over. This comes before the step touches any group."""
        cdef int32_t group
        if self.is_in_doubt or not (self.undated or self.grace.undated) or clock == -INFINITY:
            return 0
        for id in self.undated:
            group = self.find_group(id)
            if group != NONE:
                self.rewind_group(group, clock)
        self.grace.rewind(self.grace.undated, clock)
        self.undated, self.grace.undated = [], []
        return 0

    cdef int rewind(self, double clock) except -1:
        """Date nothing later than a clock that has fallen. This comes before the step touches any group."""
        cdef int32_t group
        for group in range(self.grouping.groups.size):
            self.rewind_group(group, clock)
        return self.grace.rewind(list(self.grace.waiting), clock)

    cdef int rewind_group(self, int32_t group, double clock) except -1:
        cdef Group* record
        if self.grouping.group(group).size and self.grouping.group(group).since > clock:
            record = <Group*>self.grouping.groups.edit(group, sizeof(Group))
            self.name(group, record.id, clock, record.is_announced)
        return 0

    cdef Summary summarize(self, const Group* group) noexcept:
        cdef Summary summary
        summary.id, summary.size, summary.peak_size = group.id, group.size, group.peak_size
        summary.since, summary.is_announced = group.since, group.is_announced
        self.grouping.find_mean(group, summary.mean)
        return summary

    cdef object formed(self, Py_ssize_t listed):
        cdef Summary about = self.summarize(self.grouping.group(self.groups.ints()[listed]))
        return self.wording.event("formed", self.shown_now, &about, (), self.names(listed), None, None)

    cdef tuple names(self, Py_ssize_t listed):
        cdef Py_ssize_t i
        for i in range(min(self.n_listed(listed), 32)):
            prefetch(&self.objects.at(self.listed_members(listed)[i]).name)
        return self.objects.sorted_names(self.listed_members(listed), self.n_listed(listed))
