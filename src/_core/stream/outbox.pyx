"""The events that calls have made, and that the user has not had yet.

No Python code runs inside these methods, and each either fails before it changes anything or does all its work.
"""

cimport cython
from cpython.list cimport PyList_SetSlice


@cython.final
cdef class Outbox:
    def __cinit__(self):
        self.events = []

    def __len__(self):
        return len(self.events)

    cpdef add(self, list events):
        if events:
            self.events = events[::-1] + self.events

    def peek(self):
        return self.events[::-1]

    def hand_over(self, list empty, bint only_one):
        """Move events to an empty list of the caller's, which it still has if it is interrupted on return."""
        cdef Py_ssize_t n = len(self.events)
        if n == 0:
            return
        if only_one:
            empty.append(self.events[n - 1])
            try:
                del self.events[n - 1]
            except MemoryError:
                empty.clear()
                raise
        else:
            none, in_order = [], self.events[::-1]
            PyList_SetSlice(empty, 0, 0, in_order)
            self.events = none

    def take_back(self, list events):
        """Undo `hand_over`. The list is used up."""
        if self.events:
            self.events.extend(events[::-1])
        else:  # this way needs no memory
            events.reverse()
            self.events = events
