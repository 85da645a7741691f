"""The stream's objects by slot: who has reported, where and when. It knows nothing of clusters or of wrong clocks.

Invariant: between steps, the live objects' slots are in the order of their arrival. So no slot is used twice, and an
object that becomes live again moves to a new slot at the end. The window is built anew when most slots are unused.
"""

cimport cython
from gridclust._core.common.base cimport lesser, prefetch
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memset

import numpy as np

from gridclust._core.common.hashtable cimport HashTable
from gridclust._core.common.heap cimport Heap, Timed
from gridclust._core.common.vector cimport NONE, Vector
from gridclust._core.stream.batch cimport Batch, Report
from gridclust._core.incremental.grouping cimport EXPIRED, REMOVED


cdef enum:
    FEW_NAMES = 32  # up to here, sorting a list beats a call to NumPy
    # Expiry by the heap or by a scan; see the tables small_moves and large_window:
    CHANGES_THAT_KEEP_THE_HEAP = 4  # however few the objects
    STEPS_BEFORE_A_SCAN = 64
    SPARE_HEAP_ENTRIES = 64  # a heap is dropped at this many more than two for each slot


@cython.final
cdef class Objects:
    def __cinit__(self, double window, bint have_texts, bint keeps_inactive):
        self.window, self.keeps_inactive, self.oldest = window, keeps_inactive, INFINITY
        self.records, self.changed, self.arrivals = Vector(sizeof(Object)), Vector(), Vector()
        if have_texts:
            self.texts, self.slot_of_text = [], {}
        else:
            self.slot_of_number = HashTable()

    # Names

    cdef int find_slots(self, Batch batch, bint create) except -1:
        """Fill in the batch's slots. An unknown id gets a new slot, or NONE."""
        cdef Py_ssize_t i, slot = NONE, n = batch.size
        cdef const int64_t* numbers = <int64_t*>batch.numbers.data
        cdef bint is_expected
        batch.slots.clear()
        cdef int32_t* slots = <int32_t*>batch.slots.extend(n)
        if create and self.records.size == 0 and self.texts is None:
            self.records.reserve(n)
            self.slot_of_number.reserve(n)
        for i in range(min(n, 16) if self.texts is None else 0):  # the loop below fetches those after them
            self.slot_of_number.expect(numbers[i])
        for i in range(n):
            slot += 1  # fleets tend to report in the same order each time
            is_expected = i > 0 and slot < self.records.size and self.at(slot).state != RELOCATED
            if self.texts is not None:
                if not (is_expected and self.texts[slot] == batch.texts[i]):
                    slot = self.slot_of_text.get(batch.texts[i], NONE)
                if slot == NONE and create:
                    slot = self.new_slot(0, batch.texts[i])
            elif not (is_expected and self.at(slot).name == numbers[i]):
                self.slot_of_number.expect(numbers[min(i + 16, n - 1)])
                slot = self.slot_of_number.get(numbers[i])
                if slot == NONE and create:
                    slot = self.new_slot(numbers[i], None)
                elif i + 8 < n:
                    prefetch(self.at(self.slot_of_number.get(numbers[i + 8]) + 1))
            slots[i] = <int32_t>slot
        return 0

    cdef Py_ssize_t new_slot(self, int64_t number, text) except -1:
        cdef Py_ssize_t slot = self.records.size
        cdef Object* new = <Object*>self.records.extend(1)
        memset(new, 0, sizeof(Object))
        new.name, new.held = number, NONE
        if self.texts is None:
            self.slot_of_number.put(number, slot)
        else:
            self.texts.append(text)
            self.slot_of_text[text] = slot
        return slot

    cdef list names_of(self, const int32_t* slots, Py_ssize_t n):
        cdef Py_ssize_t i
        cdef list names = []
        for i in range(n):
            if self.texts is not None:
                names.append(self.texts[slots[i]])
            elif self.are_unsigned:
                names.append(<uint64_t>self.at(slots[i]).name)
            else:
                names.append(self.at(slots[i]).name)
        return names

    cdef tuple sorted_names(self, const int32_t* slots, Py_ssize_t n):
        cdef Py_ssize_t i
        cdef int64_t[::1] numbers
        if self.texts is not None or n <= FEW_NAMES:
            names = self.names_of(slots, n)
            names.sort()
            return tuple(names)
        array = np.empty(n, np.int64)
        numbers = array
        for i in range(n):
            numbers[i] = self.at(slots[i]).name
        if self.are_unsigned:
            array = array.view(np.uint64)
        array.sort()
        return tuple(array.tolist())

    # Changes

    cdef Object* change(self, Py_ssize_t slot, uint8_t state) except NULL:
        cdef Object* found = self.at(slot)
        if found.before == UNCHANGED:
            self.records.edit(slot, sizeof(Object))
            self.changed.push(slot)
            self.n_were_live += found.state == LIVE
            found.before = WAS_LIVE if found.state == LIVE else WAS_NOT_LIVE
        cdef int n_more = (state >= INACTIVE) - (found.state >= INACTIVE)
        self.n_present += n_more
        if not found.marks & DISSENTS:
            self.n_in_time += n_more
        found.state = state
        return found

    cdef int store(self, Py_ssize_t slot, const Report* report, bint is_active) except -1:
        if not (is_active or self.keeps_inactive):
            return self.leave(slot, REMOVED)
        if self.expiries is None:
            self.oldest = lesser(self.oldest, report.time)
        elif self.at(slot).state < INACTIVE or report.time < self.at(slot).report.time:
            self.expiries.push(report.time, slot)
        cdef Object* found = self.change(slot, LIVE if is_active else INACTIVE)
        found.report, found.fate, found.marks = report[0], REMOVED, found.marks & DISSENTS
        if is_active and found.before == WAS_NOT_LIVE:
            self.arrivals.push(slot)
        return 0

    cdef int leave(self, Py_ssize_t slot, uint8_t fate) except -1:
        cdef bint was_live = self.at(slot).state == LIVE
        if self.at(slot).state >= INACTIVE:
            self.change(slot, GONE)
        if was_live:
            self.at(slot).fate = fate
        return 0

    cdef int set_dissent(self, Py_ssize_t slot, bint dissents) except -1:
        cdef Object* found = self.at(slot)
        if (found.marks & DISSENTS != 0) != dissents:
            self.records.edit(slot, sizeof(Object))
            found.marks ^= DISSENTS
            if found.state >= INACTIVE:
                self.n_in_time += -1 if dissents else 1
        return 0

    cdef int order_arrivals(self) except -1:
        """Move those who have become live to the end, in the order of their last rows, unless they stand so."""
        cdef int32_t* slots = self.arrivals.ints()
        cdef Py_ssize_t i, slot, next_slot = self.records.size
        cdef bint is_in_order = True
        for i in range(self.arrivals.size - 1, -1, -1):
            if self.at(slots[i]).before == WAS_NOT_LIVE_AND_LISTED or self.at(slots[i]).state != LIVE:
                slots[i] = NONE
            else:
                self.at(slots[i]).before = WAS_NOT_LIVE_AND_LISTED
                is_in_order &= self.end_of_live <= slots[i] < next_slot
                next_slot = slots[i]
        for i in range(self.arrivals.size):
            if slots[i] == NONE:
                continue
            slot = slots[i]
            if not is_in_order:
                slot = self.new_slot(self.at(slots[i]).name, None if self.texts is None else self.texts[slots[i]])
                self.at(slot)[0] = self.at(slots[i])[0]
                self.at(slots[i]).state, self.at(slots[i]).name = RELOCATED, slot
                self.changed.push(slot)
                if self.expiries is not None:
                    self.expiries.push(self.at(slot).report.time, slot)
            self.end_of_live = slot + 1
        self.arrivals.clear()
        return 0

    cdef int list_moves(self, Vector moves) except -1:
        """The changed objects that are or were live. Many come by slot, so that later passes run through memory."""
        cdef bint by_slot = self.is_large(self.changed.size)
        cdef Py_ssize_t i, slot
        cdef const Object* found
        cdef int32_t* slots
        moves.clear()
        moves.reserve(self.changed.size)
        if self.n_were_live == self.records.size:  # a whole fleet has reported, so no record need be read
            slots = <int32_t*>moves.extend(self.records.size)
            for i in range(self.records.size):
                slots[i] = <int32_t>i
            return 0
        for i in range(self.records.size if by_slot else self.changed.size):
            slot = i if by_slot else self.changed.ints()[i]
            found = self.at(slot)
            if found.before == WAS_LIVE or (found.before != UNCHANGED and found.state == LIVE):
                moves.push(slot)
        return 0

    cdef void end_step(self) noexcept:
        cdef Py_ssize_t i
        cdef bint by_slot = self.is_large(self.changed.size)
        for i in range(self.records.size if by_slot else self.changed.size):
            self.at(i if by_slot else self.changed.ints()[i]).before = UNCHANGED
        self.n_were_live = 0
        self.changed.clear()
        self.arrivals.clear()

    # Expiry. Small steps use a heap. Invariant: it has an entry for each present object, no later than its time.

    cdef int expire(self, double clock) except -1:
        cdef Py_ssize_t slot, n_steps = 0
        cdef bint is_bloated
        if self.expiries is not None:
            is_bloated = self.expiries.entries.size > 2 * self.records.size + SPARE_HEAP_ENTRIES
            if is_bloated or self.is_large(self.changed.size - CHANGES_THAT_KEEP_THE_HEAP):
                self.oldest, self.expiries = self.earliest(), None
        while clock - self.earliest() >= self.window:
            if self.is_large(self.changed.size + 2 * n_steps - STEPS_BEFORE_A_SCAN):
                return self.expire_by_scan(clock, NULL)
            self.need_heap()
            if clock - self.earliest() < self.window:
                break
            slot, n_steps = self.expiries.pop().item, n_steps + 1
            if self.at(slot).state < INACTIVE:
                continue
            if clock - self.at(slot).report.time >= self.window:
                self.leave(slot, EXPIRED)
            else:
                self.expiries.push(self.at(slot).report.time, slot)
        return 0

    cdef int expire_by_scan(self, double clock, const uint8_t* is_spared) except -1:
        cdef Py_ssize_t slot
        cdef const Object* found
        self.oldest, self.expiries = INFINITY, None
        for slot in range(self.records.size):
            found = self.at(slot)
            if found.state < INACTIVE:
                continue
            if clock - found.report.time >= self.window and not (is_spared != NULL and is_spared[slot]):
                self.leave(slot, EXPIRED)
            else:
                self.oldest = lesser(self.oldest, found.report.time)
        return 0

    cdef int need_heap(self) except -1:
        cdef Py_ssize_t slot
        if self.expiries is None:
            self.expiries = Heap()
            self.expiries.entries.reserve(self.n_present)
            for slot in range(self.records.size):
                if self.at(slot).state >= INACTIVE:
                    self.expiries.push(self.at(slot).report.time, slot)
        return 0

    cdef int list_older(self, double time, Vector slots) except -1:
        """The present objects whose reports are more than a window before this time. Some may come twice."""
        cdef Py_ssize_t slot = self.pop_older(time)
        slots.clear()
        while slot != NONE:
            slots.push(slot)
            slot = self.pop_older(time)
        return self.push_back(slots)

    cdef Py_ssize_t pop_older(self, double time) except -2:
        """Take the oldest of those out of the heap, or return NONE. The caller must `push_back` all that it took."""
        cdef Timed first
        self.need_heap()
        while time - self.expiries.first_time() > self.window:
            first = self.expiries.pop()
            if self.at(first.item).state < INACTIVE:
                continue
            if self.at(first.item).report.time <= first.time:
                return first.item
            self.expiries.push(self.at(first.item).report.time, first.item)
        return NONE

    cdef int push_back(self, Vector slots) except -1:
        cdef Py_ssize_t i
        for i in range(slots.size):
            self.expiries.push(self.at(slots.ints()[i]).report.time, slots.ints()[i])
        return 0
