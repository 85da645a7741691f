"""The clusters that have ended, while their ids wait to be revived.

Invariant: each of them is in the heap or in `undated`, and `ids_of_member` lists exactly their members. These are
caches of `waiting`, and only that is rolled back.
"""

cimport cython
from libc.math cimport INFINITY, sqrt
from libc.stdint cimport int64_t

from gridclust._core.common.heap cimport Heap, Timed


@cython.final
@cython.no_gc
cdef class Ended:
    pass


@cython.final
cdef class Grace:
    def __cinit__(self, double duration):
        self.duration, self.waiting, self.journal, self.ends, self.ids_of_member = duration, {}, [], Heap(), {}
        self.undated = []

    cdef int add(self, Ended ended) except -1:
        id = ended.last.id
        self.journal.append((id, None))
        self.waiting[id] = ended
        if ended.grace_from == INFINITY:
            self.undated.append(id)
        else:
            self.ends.push(ended.grace_from, ended.last.id)
        self.n_members += len(ended.members)
        alone = (id,)
        for name in ended.members:
            ids = self.ids_of_member.setdefault(name, alone)
            if ids is not alone:
                self.ids_of_member[name] = <tuple>ids + alone
        return 0

    cdef Ended take(self, int64_t id):
        cdef Ended ended = self.waiting[id]
        self.journal.append((id, ended))
        del self.waiting[id]
        self.n_members -= len(ended.members)
        for name in ended.members:
            ids = self.ids_of_member.pop(name)
            if len(ids) > 1:
                place = ids.index(id)
                self.ids_of_member[name] = ids[:place] + ids[place + 1:]
        return ended

    cdef int take_due(self, double now, bint at_the_end_too, list found) except -1:
        """Those whose grace is over, in the order that they ended."""
        cdef Timed first
        cdef double waited = now - self.ends.first_time()
        while waited > self.duration or (at_the_end_too and waited == self.duration):
            first = self.ends.pop()
            ended = self.waiting.get(first.item)
            if ended is not None and (<Ended>ended).grace_from == first.time:
                found.append(self.take(first.item))
            waited = now - self.ends.first_time()
        return 0

    cdef Ended take_nearest(self, tuple members, const double* mean, double reach):
        """Of those that share a member and were within reach: an announced one, sharing most, with the lowest id."""
        cdef Ended ended
        cdef Py_ssize_t k
        cdef double square
        cdef dict n_shared = {}
        best = None
        for name in members:
            for id in self.ids_of_member.get(name, ()):
                n_shared[id] = n_shared.get(id, 0) + 1
        for id, n in n_shared.items():
            ended, square = self.waiting[id], 0
            for k in range(3):
                square += (ended.last.mean[k] - mean[k]) ** 2
            if sqrt(square) <= reach and (best is None or (ended.last.is_announced, n, -id) > best):
                best = ended.last.is_announced, n, -id
        return None if best is None else self.take(-best[2])

    cdef int rewind(self, list ids, double clock) except -1:
        """Date none of these later than the clock."""
        cdef Ended old, new
        for id in ids:
            old = self.waiting.get(id)
            if old is not None and old.grace_from > clock:
                new = Ended.__new__(Ended)
                new.last, new.members, new.reason, new.absorbed_by = old.last, old.members, old.reason, old.absorbed_by
                new.last.since, new.until, new.grace_from = min(old.last.since, clock), min(old.until, clock), clock
                self.take(old.last.id)
                self.add(new)
        return 0

    cdef int roll_back(self) except -1:
        """This may lack memory. It can then be called again."""
        for id, ended in reversed(self.journal):
            if ended is None:
                self.waiting.pop(id, None)
            else:
                self.waiting[id] = ended
        return 0
