"""The stream's object table: who has reported, when, and who has expired. It knows nothing of clusters."""

import numpy as np

cimport cython
from base cimport prefetch, scramble
from column cimport (NONE, Column, extend, fill, free_column, load_column, make_room, new_column, numbers_in, pop, push,
                     save_column)
from livestate cimport EXPIRED, REMOVED
from libc.math cimport INFINITY, fabs, isfinite
from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t


cdef enum:
    FREE
    VACANT   # gone, but named until the call ends
    RESTING  # inactive; its time is remembered, so that an older report does not bring it back
    LIVE


cdef struct Object:
    int64_t name
    double time
    double queued  # its time in the heap, which may be older: the heap catches up when that comes due
    double given[3]
    int16_t state, is_changed
    int32_t source  # if it changed in this call: the row of its position, or why it left


cdef struct Due:
    double time
    int64_t slot


cdef Object an_object
cdef Due a_due
OBJECT, DUE = np.asarray(<Object[:1]>&an_object).dtype, np.asarray(<Due[:1]>&a_due).dtype


def all_valid(const double[:, ::1] coordinates, const double[::1] times, double pole):
    """Whether all values are finite, and no first coordinate is beyond `pole`."""
    cdef Py_ssize_t i, last = coordinates.shape[1] - 1
    for i in range(times.shape[0]):
        if not (isfinite(times[i]) & isfinite(coordinates[i, 0]) & isfinite(coordinates[i, 1])):
            return False
        if not isfinite(coordinates[i, last]) or fabs(coordinates[i, 0]) > pole:
            return False
    return True


@cython.final
@cython.auto_pickle(False)
cdef class ObjectTable:
    """Objects by slot. Each call returns its changes: slots, and for each the row of its position, or why it left."""

    cdef Column objects, index, heap, free, vacated, changed
    cdef dict slot_of_text  # with text for names; numbers use `index`, by open addressing
    cdef list texts
    cdef readonly double clock
    cdef double window
    cdef Py_ssize_t leader  # the one object that may be ahead of the clock
    cdef double leader_seen  # the clock when it reported

    def __cinit__(self):
        self.objects, self.heap = new_column(sizeof(Object)), new_column(sizeof(Due))
        self.index = self.free = self.vacated = self.changed = new_column(sizeof(int32_t))

    def __init__(self, double window, bint has_texts):
        self.window, self.clock, self.leader, self.leader_seen = window, -INFINITY, NONE, -INFINITY
        if has_texts:
            self.slot_of_text, self.texts = {}, []
        self.reindex()

    def __dealloc__(self):
        free_column(&self.objects)
        free_column(&self.index)
        free_column(&self.heap)
        free_column(&self.free)
        free_column(&self.vacated)
        free_column(&self.changed)

    def save(self):
        return {
            "objects": save_column(&self.objects, np, OBJECT),
            "heap": save_column(&self.heap, np, DUE),
            "free": save_column(&self.free, np, np.int32),
            "texts": self.texts and list(self.texts),
            "clock": (self.clock, self.leader, self.leader_seen),
        }

    def load(self, state):
        cdef Py_ssize_t slot
        load_column(&self.objects, np, OBJECT, state["objects"])
        load_column(&self.heap, np, DUE, state["heap"])
        load_column(&self.free, np, np.int32, state["free"])
        self.clock, self.leader, self.leader_seen = state["clock"]
        if self.texts is not None:
            self.texts = list(state["texts"])
            self.slot_of_text = {text: slot for slot, text in enumerate(self.texts) if text is not None}
        for slot in range(self.objects.size):
            if self.at(slot).state == VACANT:
                push(&self.vacated, slot)
        self.reindex()

    cdef inline Object* at(self, Py_ssize_t slot) noexcept:
        return <Object*>self.objects.data + slot

    # Names

    cdef inline Py_ssize_t home(self, int64_t name) noexcept:
        return (scramble(name) >> 32) & (self.index.size - 1)

    cdef inline Py_ssize_t probe(self, int64_t name) noexcept:
        """Where the name stands in the index, or would."""
        cdef int32_t* index = numbers_in(&self.index)
        cdef Py_ssize_t place = self.home(name)
        while index[place] != NONE and self.at(index[place]).name != name:
            place = (place + 1) & (self.index.size - 1)
        return place

    cdef int reindex(self, Py_ssize_t n_new=0) except -1:
        cdef Py_ssize_t slot, place, size = 16
        while self.texts is None and size < 2 * (self.objects.size + n_new + 1):
            size *= 2
        fill(&self.index, size, 0xFF)
        for slot in range(self.objects.size if self.texts is None else 0):
            if self.at(slot).state != FREE:
                place = self.probe(self.at(slot).name)
                numbers_in(&self.index)[place] = <int32_t>slot
        return 0

    cdef void unindex(self, int64_t name) noexcept:
        cdef int32_t* index = numbers_in(&self.index)
        cdef Py_ssize_t mask = self.index.size - 1, hole = self.probe(name), place = (hole + 1) & mask
        while index[place] != NONE:  # close the hole, so that searches need no tombstones
            if (place - self.home(self.at(index[place]).name)) & mask >= (place - hole) & mask:
                index[hole], hole = index[place], place
            place = (place + 1) & mask
        index[hole] = NONE

    cdef Py_ssize_t new_slot(self, int64_t name) except -1:
        cdef Py_ssize_t slot = pop(&self.free) if self.free.size else extend(&self.objects, 1)
        cdef Object* found = self.at(slot)
        found.name, found.time, found.queued, found.state = name, -INFINITY, INFINITY, VACANT
        found.is_changed = found.source = 0
        found.given[0] = found.given[1] = found.given[2] = 0
        push(&self.vacated, slot)
        return slot

    def find(self, names, bint create):
        """The slot of each name: int64, or a list of text. Unknown ones get a new slot, or -1."""
        cdef Py_ssize_t i, place, slot = NONE, n = len(names)
        cdef const int64_t[::1] numbers
        cdef bint is_shuffled = False
        found = np.empty(n, np.int32)
        cdef int32_t[::1] slots = found
        if self.texts is not None:
            for i, text in enumerate(<list?>names):
                slot += 1
                if not (slot < len(self.texts) and self.texts[slot] == text):
                    slot = self.slot_of_text.get(text, NONE)
                if slot == NONE and create:
                    self.slot_of_text[text] = slot = self.new_slot(0)
                    self.texts[slot : slot + 1] = [text]
                slots[i] = <int32_t>slot
            return found
        numbers = names
        if create and n > self.free.size + self.objects.size:
            make_room(&self.objects, n)
            self.reindex(n)
        for i in range(n):
            if is_shuffled and i + 16 < n:  # in two steps: the place in the index, then the object that it names
                prefetch(numbers_in(&self.index) + self.home(numbers[i + 16]))
                prefetch(self.at(max(0, numbers_in(&self.index)[self.home(numbers[i + 8])])))
            is_shuffled = False
            slot += 1  # fleets tend to report in the same order each time
            if not (slot < self.objects.size and self.at(slot).name == numbers[i] and self.at(slot).state != FREE):
                place, is_shuffled = self.probe(numbers[i]), True
                slot = numbers_in(&self.index)[place]
                if slot == NONE and create:
                    slot = self.new_slot(numbers[i])
                    numbers_in(&self.index)[place] = <int32_t>slot
                    if 2 * self.objects.size > self.index.size:
                        self.reindex(n - i)
            slots[i] = <int32_t>slot
        return found

    def names_of(self, const int32_t[::1] slots):
        """As a list."""
        cdef Py_ssize_t i
        if self.texts is not None:
            return [self.texts[slots[i]] for i in range(slots.shape[0])]
        cdef int64_t[::1] numbers = np.empty(slots.shape[0], np.int64)
        for i in range(slots.shape[0]):  # on its own, this loop overlaps its cache misses
            numbers[i] = self.at(slots[i]).name
        return numbers.base.tolist()

    def read(self, const int32_t[::1] slots):
        """The records of these slots."""
        found = np.empty(slots.shape[0] * sizeof(Object) + 1, np.uint8)
        cdef uint8_t[::1] raw = found
        cdef Py_ssize_t i
        for i in range(slots.shape[0]):
            (<Object*>&raw[0])[i] = self.at(slots[i])[0]
        return found[: raw.shape[0] - 1].view(OBJECT)

    def release(self):
        """Forget the names of those who left, now that the call's events have been written."""
        cdef Py_ssize_t slot
        make_room(&self.free, self.free.size + self.vacated.size)
        while self.vacated.size:
            slot = pop(&self.vacated)
            if self.at(slot).state != VACANT:
                continue
            if self.texts is None:
                self.unindex(self.at(slot).name)
            else:
                del self.slot_of_text[self.texts[slot]]
                self.texts[slot] = None
            self.at(slot).state = FREE
            push(&self.free, slot)

    # Changes

    cdef int note(self, Py_ssize_t slot, Py_ssize_t source, int16_t state) except -1:
        cdef Object* found = self.at(slot)
        if not found.is_changed and (state == LIVE or found.state == LIVE):
            push(&self.changed, slot)
            found.is_changed = True
        found.source, found.state = <int32_t>source, state
        if state == VACANT:
            found.queued = INFINITY
            push(&self.vacated, slot)
            if slot == self.leader:
                self.leader = NONE
        return 0

    cdef take_changes(self):
        """Many changes come in the order of their slots, so that all later passes run straight through memory."""
        cdef Py_ssize_t i, slot, n = 0
        cdef bint in_order = 16 * self.changed.size > self.objects.size
        cdef Object* changed
        found = np.empty(self.changed.size, np.int32), np.empty(self.changed.size, np.int32)
        cdef int32_t[::1] slots = found[0], sources = found[1]
        for i in range(self.objects.size if in_order else self.changed.size):
            slot = i if in_order else numbers_in(&self.changed)[i]
            changed = self.at(slot)
            if changed.is_changed:
                slots[n], sources[n], changed.is_changed = <int32_t>slot, changed.source, False
                n += 1
        self.changed.size = 0
        return found

    def remove(self, const int32_t[::1] slots):
        cdef Py_ssize_t i
        for i in range(slots.shape[0]):
            if slots[i] != NONE:
                self.note(slots[i], REMOVED, VACANT)
        return self.take_changes()

    def report(
        self, const int32_t[::1] slots, const double[::1] times, const double[:, ::1] given, const uint8_t[::1] active,
        double now,
    ):
        """Take valid rows, move the clock and expire. Returns the changes, and how many rows were stale and late."""
        cdef Py_ssize_t i, k, n_stale = 0, n_late = 0
        cdef Py_ssize_t first = self.move_clock(slots, times, now)
        cdef bint is_large = 16 * slots.shape[0] > self.objects.size
        cdef Object* found
        for i in range(slots.shape[0]):
            prefetch(self.at(slots[min(i + 16, slots.shape[0] - 1)]))
            found = self.at(slots[i])
            if not self.is_ahead(found):
                if times[i] < found.time:
                    n_stale += 1
                    continue
                if self.clock - times[i] >= self.window:
                    n_late += 1
                    continue
            found.time = times[i]
            for k in range(given.shape[1]):
                found.given[k] = given[i, k]
            if active is None or active[i]:
                self.note(slots[i], i, LIVE)
            else:
                self.note(slots[i], REMOVED, RESTING if self.window < INFINITY else VACANT)
            if slots[i] == first:
                self.leader_seen = self.clock
            if times[i] < found.queued and not is_large and self.window < INFINITY:
                self.enqueue(slots[i])
        self.leader = first if first != NONE and self.at(first).state > VACANT else NONE
        self.expire(is_large)
        return self.take_changes(), n_stale, n_late

    # The clock

    cdef inline bint is_ahead(self, const Object* found) noexcept:
        return self.clock > -INFINITY and found.time - self.clock > self.window

    cdef Py_ssize_t move_clock(self, const int32_t[::1] slots, const double[::1] times, double now) noexcept:
        """Raise the clock to the latest time that two objects have reached. Returns the one that is furthest on."""
        cdef Py_ssize_t i, first = self.leader
        cdef double latest = self.at(first).time if first != NONE else -INFINITY
        if first != NONE and self.is_ahead(self.at(first)):
            for i in range(slots.shape[0]):
                if slots[i] == first:  # it gives way to this report
                    latest = -INFINITY
        for i in range(slots.shape[0]):
            if slots[i] != first:
                now = max(now, min(latest, times[i]))
            if times[i] > latest:
                first, latest = slots[i], times[i]
        self.clock = max(self.clock, now)
        return first

    @property
    def latest_time(self):
        """The clock or, before two objects have set it, the time of the only one."""
        return self.clock if self.clock > -INFINITY or self.leader == NONE else self.at(self.leader).time

    @property
    def next_expiry(self):
        """No object expires before this."""
        cdef double first = (<Due*>self.heap.data).time if self.heap.size else INFINITY
        if self.leader != NONE and self.is_ahead(self.at(self.leader)):
            first = min(first, self.leader_seen)
        return first + self.window

    # Expiry

    cdef int enqueue(self, Py_ssize_t slot) except -1:
        cdef Py_ssize_t place = extend(&self.heap, 1)
        cdef Due* heap = <Due*>self.heap.data
        cdef double time = self.at(slot).time
        self.at(slot).queued = time
        while place and heap[(place - 1) // 2].time > time:
            heap[place] = heap[(place - 1) // 2]
            place = (place - 1) // 2
        heap[place] = Due(time, slot)
        return 0

    cdef void sink(self, Py_ssize_t place, Due due) noexcept:
        cdef Due* heap = <Due*>self.heap.data
        cdef Py_ssize_t child = 2 * place + 1
        while child < self.heap.size:
            child += child + 1 < self.heap.size and heap[child + 1].time < heap[child].time
            if heap[child].time >= due.time:
                break
            heap[place], place, child = heap[child], child, 2 * child + 1
        heap[place] = due

    cdef int requeue(self) except -1:
        """Expire by a scan and build the heap anew, which is faster than many single steps."""
        cdef Py_ssize_t slot, place
        cdef Object* found
        self.heap.size = 0
        make_room(&self.heap, self.objects.size)
        for slot in range(self.objects.size if self.window < INFINITY else 0):
            found = self.at(slot)
            if found.state > VACANT and self.clock - found.time >= self.window:
                self.note(slot, EXPIRED, VACANT)
            elif found.state > VACANT:
                found.queued = found.time
                (<Due*>self.heap.data)[self.heap.size] = Due(found.time, slot)
                self.heap.size += 1
        for place in range(self.heap.size // 2 - 1, -1, -1):
            self.sink(place, (<Due*>self.heap.data)[place])
        return 0

    cdef int expire(self, bint all_at_once) except -1:
        cdef Py_ssize_t steps_left = 64 + self.objects.size // 32
        cdef Due due
        if self.leader != NONE and self.is_ahead(self.at(self.leader)):
            if self.leader_seen == -INFINITY:
                self.leader_seen = self.clock
            if self.clock - self.leader_seen >= self.window:
                self.note(self.leader, EXPIRED, VACANT)
        all_at_once |= self.heap.size > 2 * self.objects.size + 64
        while not all_at_once and self.heap.size and self.clock - (<Due*>self.heap.data).time >= self.window:
            due = (<Due*>self.heap.data)[0]
            self.heap.size -= 1
            self.sink(0, (<Due*>self.heap.data)[self.heap.size])
            if self.at(due.slot).queued == due.time and self.at(due.slot).state > VACANT:
                if self.clock - self.at(due.slot).time >= self.window:
                    self.note(due.slot, EXPIRED, VACANT)
                else:
                    self.enqueue(due.slot)
            steps_left -= 1
            all_at_once = steps_left == 0
        if all_at_once:
            self.requeue()
        return 0
