"""The stencil on the sphere.

Each band has its own number of columns, so each row of the stencil is centred on the column in line with the middle of
the centre cell. A row that passes the antimeridian goes on at the other end of its band:

    band + 1   | w |    ...    |   | o | o |        o  in the row's run
    band       | w  |   ...     | o  | *  |         w  wrapped
    band - 1   | w |    ...    |   | o | o |
"""

from libc.stdint cimport int64_t, uint32_t
from libc.string cimport memset

from gridclust._core.geometry.bands cimport columns_in, wrapped
from gridclust._core.grid.cells cimport gallop
from gridclust._core.template.cells cimport column_of, key_at, row_of


cdef int start_stencil(Stencil* stencil, const int64_t[::1] keys, int64_t n_bands) except -1:
    memset(stencil, 0, sizeof(Stencil))
    stencil.keys, stencil.size = &keys[0], keys.shape[0] - 4  # the sentinels
    stencil.n_bands, stencil.band = n_bands, -1
    return 0


cdef void place_on_bands(Stencil* stencil, int64_t key, int reach, int top) noexcept nogil:
    """Write the left key of each row, and list the wrapped cells."""
    cdef int64_t middle, band = row_of(key), n_bands = stencil.n_bands
    cdef Py_ssize_t row
    if band != stencil.band:
        stencil.band = band
        for row in range(WIDTH):
            stencil.n_columns[row] = columns_in(min(max(band + row - REACH, 0), n_bands - 1), n_bands)
    stencil.n_wrapped = 0
    for row in range(REACH - reach, REACH + top + 1):
        middle = <int64_t>((column_of(key) + 0.5) * stencil.n_columns[row] / stencil.n_columns[REACH])
        stencil.middles[row], stencil.left_keys[row] = middle, key_at(middle - reach, band + row - REACH)
        if not reach <= middle < stencil.n_columns[row] - reach:
            list_wrapped(stencil, row, reach)


cdef void list_wrapped(Stencil* stencil, Py_ssize_t row, int reach) noexcept nogil:
    cdef int64_t across, key, up = row - REACH, n_columns = stencil.n_columns[row], middle = stencil.middles[row]
    cdef Py_ssize_t cell
    if stencil.band + up < 0 or n_columns < 3:  # beyond the pole, or a band that the run covers
        return
    for across in range(-reach, reach + 1):
        if not 0 <= middle + across < n_columns:
            key = key_at(wrapped(middle + across, n_columns), stencil.band + up)
            cell = gallop(stencil.keys, stencil.size, 0, key)
            if stencil.keys[cell] == key:
                stencil.wrapped[stencil.n_wrapped] = Neighbour(<uint32_t>cell, across, up)
                stencil.n_wrapped += 1
