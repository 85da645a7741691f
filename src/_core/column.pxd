# A growable array of records, for state that lives between calls.

from base cimport resized, use_large_pages
from cpython.mem cimport PyMem_RawFree
from libc.stdint cimport int32_t
from libc.string cimport memcpy, memset


cdef enum:
    NONE = -1


cdef struct Column:
    char* data
    Py_ssize_t size, capacity, item_size


cdef inline Column new_column(Py_ssize_t item_size) noexcept nogil:
    return Column(NULL, 0, 0, item_size)


cdef inline void free_column(Column* column) noexcept nogil:
    PyMem_RawFree(column.data)
    column[0] = new_column(column.item_size)


cdef inline int make_room(Column* column, Py_ssize_t size) except -1 nogil:
    cdef char* larger
    if size > column.capacity:
        if size > 0x7FFFFFFF:
            with gil:
                raise MemoryError("a table has reached its limit of 2**31 records")
        size += size // 2 + 16
        larger = <char*>resized(NULL, size * column.item_size)  # realloc would keep the small pages
        use_large_pages(larger, size * column.item_size)
        if column.size:
            memcpy(larger, column.data, column.size * column.item_size)
        PyMem_RawFree(column.data)
        column.data, column.capacity = larger, size
    return 0


cdef inline Py_ssize_t extend(Column* column, Py_ssize_t count) except -1 nogil:
    """Add records, not initialised, and return the index of the first. Pointers into the column become invalid."""
    make_room(column, column.size + count)
    column.size += count
    return column.size - count


cdef inline int fill(Column* column, Py_ssize_t size, int byte) except -1 nogil:
    column.size = 0
    make_room(column, size + 1)
    column.size = size
    memset(column.data, byte, size * column.item_size)
    return 0


cdef inline int push(Column* column, Py_ssize_t value) except -1 nogil:
    cdef Py_ssize_t place = extend(column, 1)
    numbers_in(column)[place] = <int32_t>value
    return 0


cdef inline int32_t pop(Column* column) noexcept nogil:
    column.size -= 1
    return numbers_in(column)[column.size]


cdef inline int32_t* numbers_in(const Column* column) noexcept nogil:
    return <int32_t*>column.data


cdef inline object save_column(const Column* column, numpy, dtype):
    cdef unsigned char[::1] raw = numpy.empty(column.size * column.item_size, numpy.uint8)
    if column.size:
        memcpy(&raw[0], column.data, raw.shape[0])
    return raw.base.view(dtype)


cdef inline int load_column(Column* column, numpy, dtype, records) except -1:
    cdef const unsigned char[::1] raw = numpy.ascontiguousarray(records, dtype).view(numpy.uint8)
    make_room(column, len(records))
    column.size = len(records)
    if column.size:
        memcpy(column.data, &raw[0], column.size * column.item_size)
    return 0
