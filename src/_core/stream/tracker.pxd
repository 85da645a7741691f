cimport cython
from libc.stdint cimport int32_t, int64_t

from gridclust._core.common.hashtable cimport HashTable
from gridclust._core.common.heap cimport Heap
from gridclust._core.common.vector cimport Vector
from gridclust._core.incremental.grouping cimport EXPIRED, Group, Grouping
from gridclust._core.stream.grace cimport Ended, Grace
from gridclust._core.stream.identity cimport Identity
from gridclust._core.stream.objects cimport Objects
from gridclust._core.stream.status cimport Status
from gridclust._core.stream.wording cimport Summary, Wording


@cython.final
cdef class Tracker:
    cdef Grouping grouping
    cdef Objects objects
    cdef Status* status
    cdef Identity identity
    cdef Grace grace
    cdef Wording wording
    cdef double min_duration, eps
    cdef int64_t min_samples
    cdef Heap unannounced     # ids by `since`, and some that have ended
    cdef HashTable group_of   # by id, with some that no longer hold; or None
    cdef Heap order
    cdef Vector groups, members, ends  # for list_members
    cdef double now           # of this step
    cdef object shown_now
    cdef bint is_in_doubt     # a gap may have passed, so this step starts no min_duration or grace
    cdef list undated         # the ids of the clusters whose `since` is infinity for that reason

    cdef int settle(self, double now, bint ends_gap, list events) except -1
    cdef int name_new_groups(self, list events) except -1
    cdef bint revive(self, Py_ssize_t listed) except -1
    cdef int list_ended(self, bint ends_gap, list found) except -1
    cdef double find_end(self, Py_ssize_t listed) except? -1
    cdef int announce(self, list events) except -1
    cdef int tell_ends(self, list found, list events) except -1
    cdef int name(self, int32_t group, int64_t id, double since, bint is_announced) except -1
    cdef int32_t find_group(self, int64_t id) except -2
    cdef bint describe(self, int64_t id, Summary* summary) except -1
    cdef int date_undated(self, double clock) except -1
    cdef int rewind(self, double clock) except -1
    cdef int rewind_group(self, int32_t group, double clock) except -1
    cdef Summary summarize(self, const Group* group) noexcept
    cdef object formed(self, Py_ssize_t listed)
    cdef tuple names(self, Py_ssize_t listed)

    cdef inline const int32_t* listed_members(self, Py_ssize_t listed) noexcept:
        return self.members.ints() + (self.ends.ints()[listed - 1] if listed else 0)

    cdef inline Py_ssize_t n_listed(self, Py_ssize_t listed) noexcept:
        return self.members.ints() + self.ends.ints()[listed] - self.listed_members(listed)

    cdef inline bint has_expired(self, Py_ssize_t slot) noexcept:
        return self.grouping.point(slot).is_changed and self.grouping.point(slot).fate == EXPIRED
