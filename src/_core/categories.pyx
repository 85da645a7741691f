"""Numbering the different values of a column in the order in which they first come.

Each kernel writes every row's number and the first row of each number, and returns how many numbers there are.
"""

from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy

from gridclust._core.common.base cimport scramble
from gridclust._core.common.hashtable cimport HashTable

ctypedef fused Integer:
    int8_t
    int16_t
    int32_t
    int64_t

cdef enum:
    BLOCK = 32  # records whose buckets are fetched together


def number_small_range(
    const Integer[::1] values,  # IN: from `low` to low + len(seen) - 1
    int64_t low,
    uint32_t[::1] seen,         # IN: zeros. OUT: for each value, its number plus 1
    uint32_t[::1] numbers,      # OUT
    uint32_t[::1] firsts,       # OUT
):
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


def number_records(
    const uint8_t[:, ::1] records,  # IN: the bytes of each value
    uint32_t[::1] numbers,          # OUT
    uint32_t[::1] firsts,           # OUT
):
    """A record's number is stored under its hash, or under the next key that no other record has taken."""
    cdef HashTable table = HashTable()
    cdef Py_ssize_t block, start, row, number, count = 0, width = records.shape[1]
    cdef uint64_t keys[BLOCK]
    cdef uint64_t key
    for block in range((records.shape[0] + BLOCK - 1) // BLOCK):
        start = block * BLOCK
        for row in range(start, min(start + BLOCK, records.shape[0])):
            keys[row - start] = hash_bytes(&records[row, 0], width)
            table.expect(keys[row - start])
        for row in range(start, min(start + BLOCK, records.shape[0])):
            key = keys[row - start]
            number = table.setdefault(key, count)[0]
            while number < count and memcmp(&records[row, 0], &records[firsts[number], 0], width) != 0:
                key += 1
                number = table.setdefault(key, count)[0]
            if number == count:
                firsts[count] = <uint32_t>row
                count += 1
            numbers[row] = <uint32_t>number
    return count


cdef inline uint64_t hash_bytes(const uint8_t* record, Py_ssize_t width) noexcept nogil:
    cdef uint64_t word, key = 0
    cdef Py_ssize_t i
    for i in range(width // 8):
        memcpy(&word, record + 8 * i, 8)
        key = scramble(key ^ word)
    word = 0
    for i in range(width - width % 8, width):
        word = (word << 8) | record[i]
    return key ^ word


def number_objects(
    list values,            # IN: a private list of values that have a hash
    uint32_t[::1] numbers,  # OUT
    uint32_t[::1] firsts,   # OUT
):
    cdef dict known = {}
    cdef Py_ssize_t row = 0, count = 0
    cdef object next_number = 0
    for value in values:
        number = known.setdefault(value, next_number)
        if number is next_number:
            firsts[count] = <uint32_t>row
            count += 1
            next_number = count
        numbers[row] = number
        row += 1
    return count
