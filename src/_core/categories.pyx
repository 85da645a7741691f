"""Numbering the different values of a column in the order in which they first come.

Integers of a small range index a table. Other values are numbered by their digests (duplicates.pyx), and each is then
compared with the first that has its digest. In such separate passes the memory for many rows is fetched at once.
"""

from cpython.list cimport PyList_GET_ITEM
from cpython.object cimport Py_EQ, PyObject_RichCompareBool
from cpython.sequence cimport PySequence_Fast_ITEMS
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy

from gridclust._core.common.base cimport prefetch, scramble

ctypedef fused Integer:
    int8_t
    int16_t
    int32_t
    int64_t

cdef enum:
    AHEAD = 16  # rows between asking for memory and using it


def number_small_range(
    const Integer[::1] values,  # IN: from `low` to low + len(seen) - 1
    int64_t low,
    uint32_t[::1] seen,         # IN: zeros. OUT: for each value, its number plus 1
    uint32_t[::1] numbers,      # OUT
    uint32_t[::1] firsts,       # OUT: the first row of each number
):
    """Returns how many numbers there are."""
    cdef Py_ssize_t row
    cdef uint32_t count = 0
    cdef uint32_t* place
    with nogil:
        for row in range(values.shape[0]):
            place = &seen[values[row] - low]
            if place[0] == 0:
                firsts[count] = <uint32_t>row
                count += 1
                place[0] = count
            numbers[row] = place[0] - 1
    return count


def digest_texts(
    const uint8_t[::1] data,    # IN: the bytes of all the texts
    const int64_t[::1] starts,  # IN: of each text, and the end of the last
    uint64_t[::1] digests,      # OUT
):
    cdef Py_ssize_t row, place, stop
    cdef uint64_t word, digest
    with nogil:
        for row in range(digests.shape[0]):
            place, stop = starts[row], starts[row + 1]
            digest = scramble(stop - place)
            while place + 8 <= stop:
                memcpy(&word, &data[place], 8)
                digest = scramble(digest ^ word)
                place += 8
            word = 0
            while place < stop:
                word = (word << 8) | data[place]
                place += 1
            digests[row] = digest ^ word


def texts_match(const uint8_t[::1] data, const int64_t[::1] starts, const uint32_t[::1] others):
    """Whether the text of each row is that of its other row."""
    cdef Py_ssize_t row, length, n_rows = others.shape[0]
    cdef const uint8_t* texts = &data[0]
    cdef uint32_t other
    cdef bint match = True
    with nogil:
        for row in range(n_rows):
            prefetch(&starts[others[min(row + 2 * AHEAD, n_rows - 1)]])
            prefetch(texts + starts[others[min(row + AHEAD, n_rows - 1)]])
            other, length = others[row], starts[row + 1] - starts[row]
            match = starts[other + 1] - starts[other] == length
            match = match and memcmp(texts + starts[row], texts + starts[other], length) == 0
            if not match:
                break
    return match


def digest_objects(
    list values,           # IN: a private list of values that have a hash
    int64_t[::1] digests,  # OUT
):
    cdef Py_ssize_t row, n_rows = len(values)
    for row in range(n_rows):
        prefetch(PyList_GET_ITEM(values, min(row + AHEAD, n_rows - 1)))
        digests[row] = hash(values[row])


def objects_match(list values, const uint32_t[::1] others):
    """Whether the value of each row is that of its other row, as a dict sees it."""
    cdef Py_ssize_t row, n_rows = len(values)
    for row in range(n_rows):
        prefetch(PySequence_Fast_ITEMS(values) + others[min(row + 2 * AHEAD, n_rows - 1)])
        prefetch(PyList_GET_ITEM(values, others[min(row + AHEAD, n_rows - 1)]))
        prefetch(PyList_GET_ITEM(values, min(row + AHEAD, n_rows - 1)))
        if not PyObject_RichCompareBool(values[row], values[others[row]], Py_EQ):
            return False
    return True


def are_plain_texts(values):
    """Whether each value of this array is a str, and none is empty."""
    cdef list texts = values.tolist()
    for text in texts:
        if type(text) is not str or not text:
            return False
    return True
