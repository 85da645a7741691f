cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t

from gridclust._core.common.hashtable cimport HashTable
from gridclust._core.common.heap cimport Heap
from gridclust._core.common.vector cimport Vector
from gridclust._core.stream.batch cimport Batch, Report


cdef enum:  # an object's state; from INACTIVE up it is *present*, and its report counts
    GONE
    RELOCATED  # its name is now the slot that it went to
    INACTIVE   # in no cluster; its time is kept, so that an older report does not bring it back
    LIVE


cdef enum:  # what an object was before this step
    UNCHANGED
    WAS_LIVE
    WAS_NOT_LIVE
    WAS_NOT_LIVE_AND_LISTED  # during order_arrivals


cdef enum:  # the bits of an object's marks
    DISSENTS = 1    # its held report is a vote against the clock
    CAME_AHEAD = 2  # it was not present before its report, and that was ahead of the clock; see care.pyx


cdef struct Object:
    Report report
    int64_t name
    int32_t held  # its entry among the held reports, or NONE
    uint8_t state, before
    uint8_t fate  # if it has left in this step: EXPIRED or REMOVED
    uint8_t marks


@cython.final
cdef class Objects:
    cdef Vector records  # has a journal
    cdef list texts      # by slot, if the ids are text; else None
    cdef dict slot_of_text
    cdef HashTable slot_of_number
    cdef double window
    cdef bint keeps_inactive, are_unsigned
    cdef Py_ssize_t n_present, n_in_time  # the latter are present and do not dissent
    cdef Py_ssize_t end_of_live           # no live object has this slot, or a later one
    cdef Heap expiries                    # or None
    cdef double oldest                    # without the heap: no present object is older
    cdef Vector changed, arrivals         # slots, in this step
    cdef Py_ssize_t n_were_live           # among the changed

    cdef int find_slots(self, Batch batch, bint create) except -1
    cdef Py_ssize_t new_slot(self, int64_t number, text) except -1
    cdef Object* change(self, Py_ssize_t slot, uint8_t state) except NULL
    cdef int store(self, Py_ssize_t slot, const Report* report, bint is_active) except -1
    cdef int leave(self, Py_ssize_t slot, uint8_t fate) except -1
    cdef int set_dissent(self, Py_ssize_t slot, bint dissents) except -1
    cdef int order_arrivals(self) except -1
    cdef int list_moves(self, Vector moves) except -1
    cdef void end_step(self) noexcept
    cdef int expire(self, double clock) except -1
    cdef int expire_by_scan(self, double clock, const uint8_t* is_spared) except -1
    cdef int list_older(self, double time, Vector slots) except -1
    cdef Py_ssize_t pop_older(self, double time) except -2
    cdef int push_back(self, Vector slots) except -1
    cdef int need_heap(self) except -1
    cdef list names_of(self, const int32_t* slots, Py_ssize_t n)
    cdef tuple sorted_names(self, const int32_t* slots, Py_ssize_t n)

    cdef inline Object* at(self, Py_ssize_t slot) noexcept:
        return <Object*>self.records.data + slot

    cdef inline Py_ssize_t current(self, Py_ssize_t slot) noexcept:
        """Where the object is now that once had this slot."""
        while self.at(slot).state == RELOCATED:
            slot = self.at(slot).name
        return slot

    cdef inline bint is_stale(self, Py_ssize_t slot, double time) noexcept:
        return self.at(slot).state >= INACTIVE and time < self.at(slot).report.time

    cdef inline double earliest(self) noexcept:
        """No present object is older than this."""
        return self.oldest if self.expiries is None else self.expiries.first_time()

    cdef inline bint is_large(self, Py_ssize_t n_changes) noexcept:
        """Whether a pass over all slots is cheaper than going to this many one by one."""
        return 16 * n_changes > self.records.size
