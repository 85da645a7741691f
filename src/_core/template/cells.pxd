# The template filter's cells, of side eps/2.
#
# A place is a coordinate in fixed point: the index of a cell, then FINE_BITS of offset within it.
# A cell's key is its row, then COLUMN_BITS of its column, so keys run along each row from the south-west.
# A cell's record holds whole numbers only, so no order of rows, chunks or threads changes it.

from libc.stdint cimport int64_t, uint16_t, uint32_t


cdef enum:
    FINE_BITS = 16
    FINE = 1 << 16
    COLUMN_BITS = 31
    MIDDLE = 1 << 30  # the index of the cell at the origin
    NEAR = 1 << 29    # the indices further from MIDDLE are for far cells: see gridclust._template.far


cdef struct Place:
    int64_t x, y


cdef struct Record:  # a row of an int64 array of three columns
    int64_t count
    int64_t x_sum, y_sum  # of the offsets of the cell's points


cdef struct Item:  # what is sorted: a point or a subtotal. It is a row of an int64 array of two columns.
    int64_t key
    uint32_t source  # the index of the point or subtotal
    uint16_t x, y    # a point's offsets


cdef inline int64_t key_at(int64_t column, int64_t row) noexcept nogil:
    return row * (1LL << COLUMN_BITS) + column


cdef inline int64_t key_of(Place place) noexcept nogil:
    return key_at(place.x >> FINE_BITS, place.y >> FINE_BITS)


cdef inline int64_t column_of(int64_t key) noexcept nogil:
    return key & ((1LL << COLUMN_BITS) - 1)


cdef inline int64_t row_of(int64_t key) noexcept nogil:
    return key >> COLUMN_BITS
