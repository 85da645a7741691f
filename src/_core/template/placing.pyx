"""From coordinates to places (see cells.pxd), with a class for each kind of surface.

A point that has no place, being far, not finite or off the globe, is put in a cell above all others, with key NO_KEY.
So it is counted and sorted like any point, and the caller finds all such points in the last cell.
"""

from libc.math cimport fabs, floor, fmod, isfinite
from libc.stdint cimport int64_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from gridclust._core.common.base cimport scramble
from gridclust._core.geometry.bands cimport band_at, column_at, columns_in, wrapped
from gridclust._core.template.cells cimport COLUMN_BITS, FINE, FINE_BITS, MIDDLE, NEAR, Item, Place, key_of


cdef enum:
    RECENT_BANDS = 2048  # a power of two


cdef double TWO_TO_52 = 4503599627370496.0


cdef inline Place no_place() noexcept nogil:
    return Place(0, 1LL << (COLUMN_BITS + FINE_BITS))


NO_KEY = key_of(no_place())


cdef inline int64_t place_in(int64_t index, double fraction) noexcept nogil:
    """The place a fraction of the way across a cell. A fraction that was rounded up to 1 stays in the cell."""
    return index * FINE + min(<int64_t>(fraction * FINE), FINE - 1)


cdef inline uint64_t bits_of(double value) noexcept nogil:
    cdef uint64_t bits
    memcpy(&bits, &value, sizeof(bits))
    return bits


cdef class Placer:
    """Each is for one thread at a time."""

    cdef void place(self, const double* points, Py_ssize_t n, Place* places) noexcept nogil:
        """Write the places of n points."""

    def list_points(
        self,
        const double[:, ::1] points,  # IN
        int64_t[:, ::1] items,  # OUT
        Py_ssize_t start, Py_ssize_t stop,
    ):
        """Write an Item for each point."""
        cdef Item* out = <Item*>&items[0, 0]
        cdef Place places[BLOCK]
        cdef Py_ssize_t block, first, i, n
        with nogil:
            for block in range(count_blocks(stop - start)):
                first = start + block * BLOCK
                n = min(<Py_ssize_t>BLOCK, stop - first)
                self.place(&points[first, 0], n, places)
                for i in range(n):
                    out[first + i] = Item(
                        key_of(places[i]), <uint32_t>(first + i), <uint16_t>places[i].x, <uint16_t>places[i].y
                    )


cdef class PlanePlacer(Placer):
    """Puts the cell (column, row) at MIDDLE. Points that are NEAR cells or more from there have no place.

    The loop has no branch and no conversion, so that it is vectorised. The doubles from 2**52 to 2**53 are the whole
    numbers, and their bits count up by one. `shifts` moves the first near place to 2**52, exactly. So a near value's
    bits, less those of 2**52, are its distance from that place. For any other value, NaN included, they are too large.
    """

    cdef double per_side
    cdef double shifts[2]

    def __init__(self, double per_side, double column, double row):
        self.per_side = per_side
        self.shifts[0], self.shifts[1] = TWO_TO_52 + (NEAR - column) * FINE, TWO_TO_52 + (NEAR - row) * FINE

    cdef void place(self, const double* points, Py_ssize_t n, Place* places) noexcept nogil:
        cdef double per_side = self.per_side, x_shift = self.shifts[0], y_shift = self.shifts[1]
        cdef uint64_t first = <uint64_t>(MIDDLE - NEAR) * FINE, width = <uint64_t>NEAR * 2 * FINE  # a power of two
        cdef uint64_t x, y, x_bits = 0, y_bits = 0, base = bits_of(TWO_TO_52)
        cdef Py_ssize_t i
        for i in range(n):
            x = bits_of(floor(points[2 * i] * per_side * FINE) + x_shift) - base
            y = bits_of(floor(points[2 * i + 1] * per_side * FINE) + y_shift) - base
            places[i].x, places[i].y = <int64_t>(first + x), <int64_t>(first + y)
            x_bits |= x
            y_bits |= y
        if x_bits | y_bits >= width:
            for i in range(n):
                if <uint64_t>places[i].x - first >= width or <uint64_t>places[i].y - first >= width:
                    places[i] = no_place()


cdef class RepeatingPlacer(Placer):
    """A plane whose indices wrap at 2**31, so that every finite point has a place."""

    cdef double per_side

    def __init__(self, double per_side):
        self.per_side = per_side

    cdef void place(self, const double* points, Py_ssize_t n, Place* places) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(n):
            if isfinite(points[2 * i]) and isfinite(points[2 * i + 1]):
                places[i].x = place_repeating(points[2 * i], self.per_side)
                places[i].y = place_repeating(points[2 * i + 1], self.per_side)
            else:
                places[i] = no_place()


cdef inline int64_t place_repeating(double value, double per_side) noexcept nogil:
    cdef double cells = value * per_side
    if fabs(cells) < MIDDLE:
        return <int64_t>floor(cells * FINE) + <int64_t>MIDDLE * FINE
    if fabs(cells) < 4e15:
        return place_in((<int64_t>floor(cells) + MIDDLE) & (2LL * MIDDLE - 1), cells - floor(cells))
    # It is too large to have neighbours, so any cell will do.
    return place_in(scramble(bits_of(value)) >> (64 - COLUMN_BITS), 0.5)


cdef struct Band:
    int64_t index, n_columns


cdef class SpherePlacer(Placer):
    """Rows are bands of latitude (see geometry/bands.pxd). Points with a latitude beyond `pole` have no place."""

    cdef double turn, pole
    cdef int64_t n_bands
    cdef Band recent[RECENT_BANDS]  # spares a sine for most points

    def __init__(self, double turn, double pole, int64_t n_bands):
        self.turn, self.pole, self.n_bands = turn, pole, n_bands
        memset(self.recent, 0xFF, sizeof(self.recent))

    cdef void place(self, const double* points, Py_ssize_t n, Place* places) noexcept nogil:
        cdef double latitude, longitude, turn = self.turn, per_turn = 1 / self.turn, pole = self.pole
        cdef int64_t index, column, n_bands = self.n_bands
        cdef Band* band
        cdef Py_ssize_t i
        for i in range(n):
            latitude, longitude = points[2 * i], points[2 * i + 1]
            if not (fabs(latitude) <= pole and fabs(longitude) <= turn):
                if not (fabs(latitude) <= pole and isfinite(longitude)):
                    places[i] = no_place()
                    continue
                longitude = fmod(longitude, turn)
            latitude, longitude = latitude * per_turn + 0.25, longitude * per_turn + 0.5
            index = band_at(latitude, n_bands)
            band = &self.recent[index & (RECENT_BANDS - 1)]
            if band.index != index:
                band[0] = Band(index, columns_in(index, n_bands))
            column = column_at(longitude, band.n_columns)
            places[i] = Place(
                place_in(wrapped(column, band.n_columns), longitude * band.n_columns - column),
                place_in(index, max(0.0, latitude * 2 * n_bands - index)),
            )
