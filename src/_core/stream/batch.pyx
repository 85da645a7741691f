"""The valid rows of one call.

They come from the general reader (gridclust._stream.intake), or through the `read_` methods. Those are a short cut for
plain lists and arrays, since a call with one report cannot afford NumPy. They return False for anything else, and for
any invalid row; the general reader then starts again.
"""

import numpy as np

cimport cython
from cpython.buffer cimport PyBUF_RECORDS_RO, PyBuffer_Release, PyObject_GetBuffer
from cpython.long cimport PyLong_AsLongLongAndOverflow
from libc.math cimport INFINITY, NAN, fabs, isfinite
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcpy

from gridclust._core.common.base cimport greater, lesser
from gridclust._core.common.vector cimport Vector

cdef object ndarray = np.ndarray, FLOAT64 = np.dtype(np.float64), INT64 = np.dtype(np.int64), Int64 = np.int64


def all_valid(const double[:, ::1] coordinates, const double[::1] times, double pole):
    """Whether all values are finite, and no first coordinate is beyond `pole`."""
    cdef Py_ssize_t i, last = coordinates.shape[1] - 1
    for i in range(times.shape[0]):
        if not (isfinite(times[i]) and is_valid(coordinates[i, 0], coordinates[i, 1], coordinates[i, last], pole)):
            return False
    return True


@cython.final
cdef class Batch:
    def __cinit__(self):
        self.reports, self.active = Vector(sizeof(Report)), Vector(sizeof(uint8_t))
        self.numbers, self.slots = Vector(sizeof(int64_t)), Vector()
        self.earliest, self.latest = INFINITY, -INFINITY

    def __init__(
        self, const double[:, ::1] coordinates=None, names=(), const double[::1] times=None,
        const uint8_t[::1] active=None,
    ):
        """From checked arrays. `names` is int64, or a list of text."""
        cdef Py_ssize_t i, n = len(names)
        cdef const int64_t[::1] numbers
        if n == 0:
            return
        if coordinates.shape[0] != n or times.shape[0] != n or (active is not None and active.shape[0] != n):
            raise ValueError("The columns of a batch differ in length.")
        cdef Report* reports = <Report*>self.reports.extend(n)
        for i in range(n):
            reports[i].time = times[i]
            reports[i].coordinates[0], reports[i].coordinates[1] = coordinates[i, 0], coordinates[i, 1]
            reports[i].coordinates[2] = coordinates[i, 2] if coordinates.shape[1] == 3 else 0
            self.earliest, self.latest = lesser(self.earliest, times[i]), greater(self.latest, times[i])
        if isinstance(names, list):
            self.texts = list(names)
        else:
            numbers = names
            memcpy(self.numbers.extend(n), &numbers[0], n * sizeof(int64_t))
        if active is not None:
            memcpy(self.active.extend(n), &active[0], n)
        self.size = n

    cdef bint read_positions(self, positions, Py_ssize_t n_columns, double pole, Py_ssize_t most_rows) except -1:
        """This comes first, and sets the size."""
        cdef Py_buffer view
        cdef Py_ssize_t k
        cdef Report* report
        self.reports.clear()
        if is_array_of(positions, FLOAT64):
            PyObject_GetBuffer(positions, &view, PyBUF_RECORDS_RO)
            try:
                if not 1 <= view.ndim <= 2 or view.shape[view.ndim - 1] != n_columns or view.shape[0] > most_rows:
                    return False
                self.size = view.shape[0] if view.ndim == 2 else 1
                report = <Report*>self.reports.extend(self.size)
                return self.size > 0 and read_rows(&view, self.size, n_columns, pole, report)
            finally:
                PyBuffer_Release(&view)
        if is_sequence(positions) and 0 < len(positions) <= most_rows:
            for row in positions if is_sequence(positions[0]) else (positions,):
                if not is_sequence(row) or len(row) != n_columns:
                    return False
                report = <Report*>self.reports.extend(1)
                report.coordinates[2] = 0
                for k in range(n_columns):
                    report.coordinates[k] = to_float(row[k])
                if not is_valid(report.coordinates[0], report.coordinates[1], report.coordinates[2], pole):
                    return False
        self.size = self.reports.size
        return self.size > 0

    cdef bint read_ids(self, ids, bint are_texts, int64_t lowest) except -1:
        cdef Py_ssize_t i
        cdef int overflow = 0
        self.numbers.clear()
        cdef int64_t* numbers = <int64_t*>self.numbers.extend(self.size)
        if is_array_of(ids, INT64) and not are_texts:
            if not read_column(ids, self.size, <char*>numbers, sizeof(int64_t)):
                return False
        else:
            if type(ids) is ndarray and ids.dtype.kind in "OU":
                ids = ids.tolist()
            if not is_sequence(ids):
                ids = (ids,)
            if len(ids) != self.size:
                return False
            if are_texts:
                self.texts = list(ids)
                for text in self.texts:
                    if type(text) is not str or not text:
                        return False
                return True
            for i in range(self.size):
                number = ids[i]
                if type(number) is not int and type(number) is not Int64:
                    return False
                numbers[i] = PyLong_AsLongLongAndOverflow(number, &overflow)
                if overflow:
                    return False
        for i in range(self.size):
            if numbers[i] < lowest:
                return False
        return True

    cdef int number_from(self, int64_t first) except -1:
        """For rows without ids."""
        cdef Py_ssize_t i
        self.numbers.clear()
        cdef int64_t* numbers = <int64_t*>self.numbers.extend(self.size)
        for i in range(self.size):
            numbers[i] = first + i
        return 0

    cdef bint read_times(self, time) except -1:
        """One number, or an array of one a row."""
        cdef Py_ssize_t i
        cdef double common
        if not is_array_of(time, FLOAT64):
            self.earliest = self.latest = common = to_float(time)
            for i in range(self.size):
                self.report(i).time = common
            return isfinite(common)
        if not read_column(time, self.size, <char*>&self.report(0).time, sizeof(Report)):
            return False
        self.earliest, self.latest = INFINITY, -INFINITY
        for i in range(self.size):
            if not isfinite(self.report(i).time):
                return False
            self.earliest = lesser(self.earliest, self.report(i).time)
            self.latest = greater(self.latest, self.report(i).time)
        return True

    cdef object times(self):
        """A copy, as an array."""
        cdef Py_ssize_t i
        array = np.empty(self.size)
        cdef double[::1] times = array
        for i in range(self.size):
            times[i] = self.report(i).time
        return array


cdef inline bint is_valid(double x, double y, double z, double pole) noexcept:
    return (fabs(x) < INFINITY) & (fabs(y) < INFINITY) & (fabs(z) < INFINITY) & (fabs(x) <= pole)


cdef inline bint is_sequence(value) noexcept:
    return type(value) is list or type(value) is tuple


cdef inline bint is_array_of(value, dtype) except -1:
    return type(value) is ndarray and value.dtype is dtype


cdef inline double to_float(value) except? -1:
    """NaN for anything but a float or an integer of 64 bits."""
    cdef int overflow = 0
    cdef double number = NAN
    if isinstance(value, float):
        return value
    if type(value) is int or type(value) is Int64:
        number = PyLong_AsLongLongAndOverflow(value, &overflow)
    return NAN if overflow else number


cdef bint read_rows(
    const Py_buffer* view, Py_ssize_t size, Py_ssize_t n_columns, double pole,
    Report* reports,  # OUT: their coordinates
) noexcept:
    """Copy the rows of an array of float64, and return whether all are valid."""
    cdef const char* row = <const char*>view.buf
    cdef Py_ssize_t i, row_step = view.strides[0], column_step = view.strides[view.ndim - 1]
    cdef double x, y, z = 0
    cdef bint are_valid = True
    for i in range(size):
        memcpy(&x, row, sizeof(double))
        memcpy(&y, row + column_step, sizeof(double))
        if n_columns == 3:
            memcpy(&z, row + 2 * column_step, sizeof(double))
        are_valid &= is_valid(x, y, z, pole)
        reports[i].coordinates[0], reports[i].coordinates[1], reports[i].coordinates[2] = x, y, z
        row += row_step
    return are_valid


cdef bint read_column(array, Py_ssize_t size, char* out, Py_ssize_t out_stride) except -1:
    """Copy an array of 8-byte numbers, if it is flat and of this size."""
    cdef Py_buffer view
    cdef Py_ssize_t i
    PyObject_GetBuffer(array, &view, PyBUF_RECORDS_RO)
    cdef bint fits = view.ndim == 1 and view.shape[0] == size
    if fits:
        for i in range(size):
            memcpy(out + i * out_stride, <char*>view.buf + i * view.strides[0], 8)
    PyBuffer_Release(&view)
    return fits
