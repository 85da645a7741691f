# Square cells on the sphere: bands of latitude, each with a whole number of columns that wrap.
# Places are in turns: latitude from 0 at the south pole to 1/2 at the north, longitude from 0 to 1.

from libc.math cimport M_PI, floor, sin
from libc.stdint cimport int64_t


cdef inline int64_t band_at(double latitude, int64_t n_bands) noexcept nogil:
    return min(max(<int64_t>(latitude * 2 * n_bands), 0), n_bands - 1)


cdef inline int64_t columns_in(int64_t band, int64_t n_bands) noexcept nogil:
    return max(1, <int64_t>(2 * n_bands * sin(M_PI * (band + 0.5) / n_bands) + 0.5))


cdef inline int64_t column_at(double longitude, int64_t n_columns) noexcept nogil:
    """The longitude may be outside 0 to 1, and then so is the column: see `wrapped`."""
    return <int64_t>floor(longitude * n_columns)


cdef inline int64_t wrapped(int64_t column, int64_t n_columns) noexcept nogil:
    return column if 0 <= column < n_columns else (column % n_columns + n_columns) % n_columns
