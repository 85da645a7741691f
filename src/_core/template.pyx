"""The 3×3 template filter, on cells of side eps/2.

A cell's key is its row, then 31 bits of its column. Its record is its count, and the sums of its points' places
within it, in units of 2**-16: whole numbers, so that no order of chunks changes them.
"""

from libc.math cimport fabs, floor, fmod, isfinite
from libc.stdint cimport int64_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from gridclust._core.common.base cimport BORDER, NOISE, scramble
from gridclust._core.geometry.bands cimport band_at, column_at, columns_in, wrapped
from gridclust._core.grid.cells cimport MOST_LISTED, Walk, gallop, list_runs, start_walk, walk_to
from gridclust._core.stages.unionfind cimport find, join


cdef enum:
    COLUMN_BITS = 31
    MIDDLE = 1 << 30  # the index of the cell at the origin
    NEAR = 1 << 29    # the indices further from MIDDLE are for far cells: see gridclust._template.far
    FINE = 1 << 16


cdef inline double placed(double index, double fraction) noexcept nogil:
    """Off the cell's edges, so that no later rounding moves a point to the next cell."""
    return index + (min(floor(fraction * FINE), FINE - 1.0) + 0.5) / FINE


def place_on_plane(
    const double[:, ::1] points, double per_side, double column, double row, double[:, ::1] out,
    Py_ssize_t start, Py_ssize_t stop,
):
    """Write each point in units of cells, with the cell (column, row) at MIDDLE.

    Returns how many values are NEAR cells or more from there, or are not finite. Their places are -1.
    """
    cdef const double* values = &points[0, 0]
    cdef double* places = &out[0, 0]
    cdef Py_ssize_t i, axis, n_far = 0
    cdef double fine
    cdef double[2] origin = [column * FINE, row * FINE]
    with nogil:
        for i in range(start, stop):
            for axis in range(2):
                fine = floor(values[2 * i + axis] * per_side * FINE) - origin[axis] + 0.5
                places[2 * i + axis] = fine * (1.0 / FINE) + MIDDLE if fabs(fine) < <double>NEAR * FINE else -1.0
                n_far += 0 if fabs(fine) < <double>NEAR * FINE else 1
    return n_far


def place_repeating(
    const double[:, ::1] points, double per_side, double[:, ::1] out, Py_ssize_t start, Py_ssize_t stop
):
    """Write each point in units of cells whose indices wrap at 2**31. Returns False if one is not finite."""
    cdef Py_ssize_t i, axis
    cdef double value, cells
    cdef uint64_t bits
    cdef bint valid = True
    with nogil:
        for i in range(start, stop):
            for axis in range(2):
                value = points[i, axis]
                cells = value * per_side
                if fabs(cells) < MIDDLE:
                    out[i, axis] = (floor(cells * FINE) + (0.5 + <double>MIDDLE * FINE)) * (1.0 / FINE)
                elif fabs(cells) < 4e15:
                    out[i, axis] = placed((<int64_t>floor(cells) + MIDDLE) & (2LL * MIDDLE - 1), cells - floor(cells))
                else:  # too large to have neighbours, so it is scattered
                    valid &= isfinite(value) != 0
                    memcpy(&bits, &value, 8)
                    out[i, axis] = placed(scramble(bits) >> 33, 0.5)
    return valid


def place_on_sphere(
    const double[:, ::1] coordinates, double turn, double pole, int64_t n_bands, double[:, ::1] out,
    Py_ssize_t start, Py_ssize_t stop,
):
    """Write each point as (column, band). Returns False if one is not finite, or has a latitude beyond `pole`."""
    cdef int64_t known[2048][2]  # the columns of recent bands, which spares a sine
    cdef Py_ssize_t i
    cdef int64_t band, column, n_columns
    cdef double latitude, longitude, per_turn = 1 / turn
    cdef bint valid = True
    with nogil:
        memset(known, 0xFF, sizeof(known))
        for i in range(start, stop):
            latitude, longitude = coordinates[i, 0], coordinates[i, 1]
            if not (fabs(latitude) <= pole and isfinite(longitude)):
                valid = False
                break
            latitude = latitude * per_turn + 0.25
            longitude = (longitude if fabs(longitude) <= turn else fmod(longitude, turn)) * per_turn + 0.5
            band = band_at(latitude, n_bands)
            if known[band & 2047][0] != band:
                known[band & 2047][0], known[band & 2047][1] = band, columns_in(band, n_bands)
            n_columns = known[band & 2047][1]
            column = column_at(longitude, n_columns)
            out[i, 0] = placed(wrapped(column, n_columns), longitude * n_columns - column)
            out[i, 1] = placed(band, max(0.0, latitude * 2 * n_bands - band))
    return valid


def describe_cells(
    const double[:, ::1] places, const uint32_t[::1] starts, int64_t[::1] keys, int64_t[:, ::1] records,
    Py_ssize_t first, Py_ssize_t last,
):
    cdef Py_ssize_t cell, i
    cdef int64_t x, y, x_sum, y_sum
    with nogil:
        for cell in range(first, last):
            x = y = x_sum = y_sum = 0
            for i in range(starts[cell], starts[cell + 1]):
                x, y = <int64_t>(places[i, 0] * FINE), <int64_t>(places[i, 1] * FINE)
                x_sum += x & (FINE - 1)
                y_sum += y & (FINE - 1)
            keys[cell] = (y >> 16) << COLUMN_BITS | x >> 16
            records[cell, 0], records[cell, 1], records[cell, 2] = starts[cell + 1] - starts[cell], x_sum, y_sum


def total_known(
    const int64_t[::1] keys, const int64_t[:, ::1] records, const int64_t[::1] known_keys,
    const int64_t[:, ::1] known, int64_t[::1] places, int64_t[:, ::1] totals,
):
    """For each of the sorted keys, write its place among the known cells, or -1, and its record plus the known one."""
    cdef Py_ssize_t cell, k, at = 0
    with nogil:
        for cell in range(records.shape[0]):
            at = gallop(&known_keys[0], known.shape[0], at, keys[cell])
            if known_keys[at] == keys[cell]:
                places[cell] = at
                for k in range(3):
                    totals[cell, k] = known[at, k] + records[cell, k]
            else:
                places[cell] = -1


def write_totals(const int64_t[::1] places, const int64_t[:, ::1] totals, int64_t[:, ::1] known):
    """Store what total_known found. Doing so twice does no harm."""
    cdef Py_ssize_t cell, k
    with nogil:
        for cell in range(places.shape[0]):
            if places[cell] >= 0:
                for k in range(3):
                    known[places[cell], k] = totals[cell, k]


cdef struct Around:
    Walk walk
    int64_t n_bands, band
    const int64_t* pattern  # the edges on a plane
    int64_t edges[10]       # on the sphere, where each band is shifted against the next
    int64_t n_columns[5]    # these two by band, from two below to two above
    int64_t middles[5]      # the column under the middle of our cell
    uint32_t cells[MOST_LISTED]
    Py_ssize_t size


cdef int start_around(Around* around, const int64_t[::1] keys, const int64_t[:, ::1] edges, int64_t n_bands) except -1:
    start_walk(&around.walk, keys, edges)
    around.n_bands, around.band, around.pattern = n_bands, -1, &edges[0, 0]
    if n_bands:
        around.walk.edges = around.edges
    return 0


cdef inline int64_t column_of(int64_t key) noexcept nogil:
    return key & ((1LL << COLUMN_BITS) - 1)


cdef inline int64_t rows_up(int64_t offset) noexcept nogil:
    return (offset + MIDDLE) >> COLUMN_BITS


cdef inline void look_around(Around* around, int64_t key) noexcept nogil:
    if around.n_bands:
        look_across_bands(around, key)
    else:
        walk_to(&around.walk, key)
        around.size = list_runs(&around.walk, NULL, around.cells)


cdef void look_across_bands(Around* around, int64_t key) noexcept nogil:
    cdef Py_ssize_t k, row, cell
    cdef int64_t up, step, n, shift, wanted, band = key >> COLUMN_BITS, column = column_of(key)
    if band != around.band:
        around.band = band
        for k in range(5):
            around.n_columns[k] = columns_in(min(max(band + k - 2, 0), around.n_bands - 1), around.n_bands)
    for k in range(5):
        around.middles[k] = <int64_t>((column + 0.5) * around.n_columns[k] / around.n_columns[2])
    for k in range(2 * around.walk.n_rows):
        around.edges[k] = around.pattern[k] + around.middles[2 + rows_up(around.pattern[k])] - column
    walk_to(&around.walk, key)
    around.size = list_runs(&around.walk, NULL, around.cells)
    for row in range(around.walk.n_rows):  # what lies over the antimeridian
        up = rows_up(around.pattern[2 * row])
        n, shift = around.n_columns[2 + up], around.middles[2 + up] - up * (1LL << COLUMN_BITS)
        if 2 <= around.middles[2 + up] < n - 2 or band + up < 0:
            continue
        for step in range(around.pattern[2 * row] + shift, around.pattern[2 * row + 1] + shift):
            if not 0 <= step < n and n >= 3:
                wanted = (band + up) << COLUMN_BITS | wrapped(step, n)
                cell = gallop(around.walk.keys, around.walk.size, 0, wanted)
                around.cells[around.size] = <uint32_t>cell
                around.size += around.walk.keys[cell] == wanted


cdef inline int64_t columns_apart(const Around* around, int64_t key, int64_t other, int64_t up) noexcept nogil:
    if not around.n_bands:
        return other - key - up * (1LL << COLUMN_BITS)
    cdef int64_t n = around.n_columns[2 + up], step = column_of(other) - around.middles[2 + up]
    return step - n if 2 * step > n else step + n if 2 * step < -n else step


cdef inline int64_t rows_apart(const Around* around, int64_t key, int64_t other) noexcept nogil:
    return (other >> COLUMN_BITS) - (key >> COLUMN_BITS) if around.n_bands else rows_up(other - key)


def aggregate(
    const int64_t[::1] keys, const int64_t[:, ::1] records, const int64_t[:, ::1] edges, int64_t n_bands,
    const double[:, :, :, ::1] templates, double[::1] sums, Py_ssize_t first, Py_ssize_t last,
):
    """M ⊗ G: the nine counts round each cell, weighted by the template of its centroid's quadrant."""
    cdef Around around
    cdef Py_ssize_t cell, other, k
    cdef int64_t up, half
    cdef const double* template
    cdef double total
    start_around(&around, keys, edges, n_bands)
    with nogil:
        for cell in range(first, last):
            look_around(&around, keys[cell])
            half, total = records[cell, 0] * (FINE // 2), 0
            template = &templates[<int>(records[cell, 2] >= half), <int>(records[cell, 1] >= half), 1, 1]
            for k in range(around.size):
                other = around.cells[k]
                up = rows_apart(&around, keys[cell], keys[other])
                total += template[3 * up + columns_apart(&around, keys[cell], keys[other], up)] * records[other, 0]
            sums[cell] = total


def count_in_reach(
    const int64_t[::1] keys, const int64_t[:, ::1] records, const int64_t[:, ::1] edges, int64_t n_bands,
    const int64_t[::1] cells, int64_t[::1] counts, Py_ssize_t first, Py_ssize_t last,
):
    """Write how many points lie under the stencil round each of `cells`, which are in order."""
    cdef Around around
    cdef Py_ssize_t i, k, earlier
    cdef int64_t total
    cdef bint is_repeat
    start_around(&around, keys, edges, n_bands)
    with nogil:
        for i in range(first, last):
            look_around(&around, keys[cells[i]])
            total = 0
            for k in range(around.size):
                is_repeat = False
                if n_bands and min(around.n_columns[0], around.n_columns[4]) < 5:
                    # At a pole a band is narrower than the stencil, which then meets itself.
                    for earlier in range(k):
                        is_repeat |= around.cells[earlier] == around.cells[k]
                if not is_repeat:
                    total += records[around.cells[k], 0]
            counts[i] = total


cdef inline bint centroids_near(
    const Around* around, const int64_t* record, const int64_t* other_record, int64_t key, int64_t across, int64_t up
) noexcept nogil:
    cdef double ours = 1.0 / (FINE * record[0]), theirs = 1.0 / (FINE * other_record[0])
    cdef double x = record[1] * ours
    if around.n_bands:
        x = (column_of(key) + x) * around.n_columns[2 + up] / around.n_columns[2] - around.middles[2 + up]
    x = across + other_record[1] * theirs - x
    cdef double y = up + other_record[2] * theirs - record[2] * ours
    return x * x + y * y <= 4


def link_cells(
    const int64_t[::1] keys, const int64_t[::1] cells, const int64_t[:, ::1] records, const int64_t[:, ::1] edges,
    int64_t n_bands, uint32_t[::1] parent, Py_ssize_t first, Py_ssize_t last,
):
    """Join core cells that touch, or whose centroids are within eps. `cells` gives the record of each."""
    cdef Around around
    cdef Py_ssize_t cell, other, k
    cdef int64_t up, across
    cdef uint32_t root
    start_around(&around, keys, edges, n_bands)
    with nogil:
        for cell in range(first, last):
            look_around(&around, keys[cell])
            root = find(&parent[0], <uint32_t>cell)
            for k in range(around.size):
                other = around.cells[k]
                if find(&parent[0], <uint32_t>other) == root:
                    continue
                up = rows_apart(&around, keys[cell], keys[other])
                across = columns_apart(&around, keys[cell], keys[other], up)
                if (up > -2 and -2 < across < 2) or centroids_near(
                    &around, &records[cells[cell], 0], &records[cells[other], 0], keys[cell], across, up
                ):
                    root = join(&parent[0], root, <uint32_t>other)


def mark_points(
    const int64_t[::1] keys, const uint32_t[::1] starts, const uint32_t[::1] rows, const int64_t[::1] core_keys,
    const uint32_t[::1] numbers, const int64_t[:, ::1] edges, int64_t n_bands, uint32_t[::1] marks,
    Py_ssize_t first, Py_ssize_t last,
):
    """A core cell's points get its number; other cells take the lowest among the core cells next to them."""
    cdef Around around
    cdef Py_ssize_t cell, k, at = 0
    cdef uint32_t mark
    start_around(&around, core_keys, edges, n_bands)
    with nogil:
        for cell in range(first, last):
            at = at if core_keys[at] >= keys[cell] else gallop(&core_keys[0], numbers.shape[0], at, keys[cell])
            if core_keys[at] == keys[cell]:
                mark = numbers[at]
            else:
                look_around(&around, keys[cell])
                mark = NOISE
                for k in range(around.size):
                    mark = min(mark, numbers[around.cells[k]] | BORDER)
            for k in range(starts[cell], starts[cell + 1]):
                marks[rows[k]] = mark
