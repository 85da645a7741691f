"""Events, in the user's units and kind of time."""

cimport cython
from cpython.object cimport PyTypeObject
from cpython.ref cimport Py_INCREF
from cpython.tuple cimport PyTuple_SET_ITEM
from libc.math cimport NAN, atan2, hypot, isfinite

from gridclust._stream.events import Event


cdef extern from "Python.h":
    object PyType_GenericAlloc(PyTypeObject* type, Py_ssize_t n_items)
    void PyObject_GC_UnTrack(void* value)


cdef Py_ssize_t N_FIELDS = len(Event._fields)
cdef object EVENT = Event


@cython.final
cdef class Wording:
    def __cinit__(self, show_time, double per_radian, Py_ssize_t n_columns):
        self.show_time, self.per_radian, self.n_columns, self.last_time = show_time, per_radian, n_columns, NAN

    cdef object time(self, double time):
        if not isfinite(time):
            return None
        if time != self.last_time:
            self.last_shown = time if self.show_time is None else self.show_time(time)
            self.last_time = time
        return self.last_shown

    cdef tuple center(self, const double* mean):
        if self.per_radian:
            return atan2(mean[2], hypot(mean[0], mean[1])) * self.per_radian, atan2(mean[1], mean[0]) * self.per_radian
        if self.n_columns == 3:
            return mean[0], mean[1], mean[2]
        return mean[0], mean[1]

    cdef object event(self, str kind, time, const Summary* about, tuple others, tuple members, str reason, until):
        cdef Py_ssize_t i
        center, since = self.center(about.mean), self.time(about.since)
        cdef tuple fields = (
            kind, time, about.id, others, about.size, center, since, members, reason, about.peak_size, until
        )
        event = PyType_GenericAlloc(<PyTypeObject*>EVENT, N_FIELDS)  # Event(*fields), without its Python constructor
        for i in range(N_FIELDS):
            Py_INCREF(fields[i])
            PyTuple_SET_ITEM(event, i, fields[i])
        # They hold only numbers, text and dates. Left tracked, thousands of them would set off full collections.
        for part in (event, center, others, members):
            if part:
                PyObject_GC_UnTrack(<void*>part)
        return event
