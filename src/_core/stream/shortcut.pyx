"""`update` for calls in plain lists and arrays, which go round the general reader.

Invariant: it takes a call only if that reader would find every row valid, give no warning and keep the schema.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport INT64_MIN, int64_t

from gridclust._core.stream.batch cimport Batch
from gridclust._core.stream.window cimport Window


cdef enum:
    MOST_ROWS = 1 << 22  # the batch's room is kept for the next call

# A call whose times span more may be a table that wants `replay`, so the general reader checks it.
MANY_WINDOWS = 4


@cython.final
cdef class Shortcut:
    cdef Window window
    cdef readonly object schema
    cdef object read_time
    cdef Batch batch
    cdef Py_ssize_t n_columns
    cdef bint has_ids, has_texts, has_times, has_numbers_for_times
    cdef int64_t lowest_id
    cdef double longest_span

    def __cinit__(self, Window window not None, read_time):
        """It holds while the window keeps its schema. `read_time` gives floats, or None."""
        schema, settings = window.schema, window.settings
        self.window, self.schema, self.read_time, self.batch = window, schema, read_time, Batch()
        self.n_columns, self.lowest_id = schema.n_columns or 0, INT64_MIN if schema.has_negative_ids else 0
        self.has_ids, self.has_texts, self.has_times = settings.has_ids, settings.has_texts, window.has_times
        self.has_numbers_for_times = self.has_times and settings.show_time is None
        self.longest_span = MANY_WINDOWS * window.length

    def update(self, positions, ids, time, active, now):
        """Make the call and return True, or change nothing and return False."""
        cdef Window window = self.window
        cdef Batch batch = self.batch
        cdef double moment = -INFINITY
        if window.is_in_call or self.n_columns == 0:
            return False
        if (ids is not None) != self.has_ids or (time is not None or now is not None) != self.has_times:
            return False
        if not (active is None or active is True or active is False):
            return False
        if not batch.read_positions(positions, self.n_columns, window.pole, MOST_ROWS):
            return False
        if ids is None:
            batch.number_from(window.status.n_unnamed)
        elif not batch.read_ids(ids, self.has_texts, self.lowest_id):
            return False
        if now is not None:
            if not self.take_times(now) or batch.earliest != batch.latest or hasattr(now, "__len__"):
                return False
            moment = batch.latest
        if time is not None and not self.take_times(time):
            return False
        if not self.has_times:
            batch.read_times(0.0)
        if batch.latest - batch.earliest > self.longest_span:
            return False
        batch.active.fill(batch.size if active is False else 0, 0)
        window.begin()
        if ids is None:
            window.status.n_unnamed += batch.size
        window.run(batch, moment, True)
        window.commit(self.schema)
        return True

    cdef bint take_times(self, time) except -1:
        if self.has_numbers_for_times and self.batch.read_times(time):
            return True
        return self.batch.read_times(self.read_time(time))
