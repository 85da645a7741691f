"""The passes over all points that gridclust._routes.grid.charts needs."""

import numpy as np

from libc.math cimport INFINITY, M_PI, fabs
from libc.stdint cimport uint32_t

from gridclust._core.common.base cimport greater, lesser, load, store
from gridclust._core.geometry.sphere cimport BLOCK, embed


cdef enum:
    SIDE = 64  # tiles along each axis of the cube from -1 to 1
    STEP = 128  # rows. Two short loops over them keep more in flight than one long loop.
    N_LATITUDES = 181  # of patches: from -90 degrees up
    N_LONGITUDES = 721  # from -360

TILES_A_SIDE = SIDE
PATCHES_SHAPE = N_LATITUDES, N_LONGITUDES


cdef struct Chart:  # a row of gridclust._routes.grid.charts.Atlas.charts
    double east[3]
    double north[3]
    double offset, radius_squared


cdef inline Py_ssize_t tile_of(const double* vector) noexcept nogil:
    cdef Py_ssize_t k, tile = 0
    for k in range(3):
        tile = tile * SIDE + min(<Py_ssize_t>((vector[k] + 1) * (SIDE // 2)), SIDE - 1)
    return tile


cdef inline Py_ssize_t patch_of(const double* angles, double to_degrees) noexcept nogil:
    cdef Py_ssize_t row = <Py_ssize_t>(angles[0] * to_degrees + N_LATITUDES // 2)
    return row * N_LONGITUDES + <Py_ssize_t>(angles[1] * to_degrees + N_LONGITUDES // 2)


cdef inline (double, double) shadow_of(const double* vector, const Chart* chart) noexcept nogil:
    return (
        vector[0] * chart.east[0] + vector[1] * chart.east[1],  # east is level
        vector[0] * chart.north[0] + vector[1] * chart.north[1] + vector[2] * chart.north[2],
    )


def mark_patches(
    const double[:, ::1] angles, bint in_degrees, double pole,
    uint32_t[:, ::1] is_occupied,  # OUT: 1 for each patch that holds a point
    Py_ssize_t start, Py_ssize_t stop,
):
    """False if a latitude does not exist, or a longitude is beyond a whole turn."""
    cdef double to_degrees = 1 if in_degrees else 180 / M_PI, turn = 360 / to_degrees
    cdef uint32_t* patches = &is_occupied[0, 0]
    cdef Py_ssize_t i, patch
    cdef bint are_usual = True
    with nogil:
        for i in range(start, stop):
            if not (fabs(angles[i, 0]) <= pole and fabs(angles[i, 1]) <= turn):
                are_usual = False
                break
            patch = patch_of(&angles[i, 0], to_degrees)
            if not load(patches + patch):
                store(patches + patch, 1)
    return are_usual


def find_images(
    const double[:, ::1] angles, bint in_degrees, const uint32_t[:, ::1] chart_of_patch, double along,
    const double[::1] across, Py_ssize_t start, Py_ssize_t stop,
):
    """The pairs (row, chart), each once, for the charts other than 0 and its own that a box round the row touches.

    The box reaches so many degrees `along` the meridian and, by the row's latitude, `across` it. It is smaller than a
    sector, so it has a corner in each one that it touches.
    """
    found = np.empty((3 * (stop - start) + 1, 2), np.uint32)
    cdef uint32_t[:, ::1] pairs = found
    cdef double latitude, longitude, to_degrees = 1 if in_degrees else 180 / M_PI
    cdef uint32_t corners[4]
    cdef uint32_t own
    cdef Py_ssize_t i, k, j, south, north, west, east, n_found = 0
    cdef bint is_new
    with nogil:
        for i in range(start, stop):
            latitude, longitude = angles[i, 0] * to_degrees + N_LATITUDES // 2, angles[i, 1] * to_degrees + 720
            south, north = max(<Py_ssize_t>(latitude - along), 0), min(<Py_ssize_t>(latitude + along), N_LATITUDES - 1)
            west = <Py_ssize_t>(longitude - across[<Py_ssize_t>latitude])
            east = <Py_ssize_t>(longitude + across[<Py_ssize_t>latitude])
            if south == north and west == east:
                continue
            own = (&chart_of_patch[0, 0])[patch_of(&angles[i, 0], to_degrees)]
            for k in range(4):
                corners[k] = chart_of_patch[north if k & 2 else south, (east if k & 1 else west) % 360]
                is_new = corners[k] != 0 and corners[k] != own
                for j in range(k):
                    is_new &= corners[k] != corners[j]
                pairs[n_found, 0], pairs[n_found, 1] = <uint32_t>i, corners[k]
                n_found += is_new
    return found[:n_found].copy()


def project_angles(
    const double[:, ::1] angles, bint in_degrees, double pole, const uint32_t[:, ::1] chart_of_patch,
    const uint32_t[::1] charts_of_images, const double[:, ::1] charts,
    double[:, ::1] places,  # OUT
    Py_ssize_t start, Py_ssize_t stop,
):
    """Put each point on its patch's chart, and return the lowest and the highest place. The last rows are images."""
    cdef Py_ssize_t n_given = angles.shape[0] - charts_of_images.shape[0]
    cdef double to_degrees = 1 if in_degrees else 180 / M_PI
    cdef double x, y, low_x = INFINITY, low_y = INFINITY, high_x = -INFINITY, high_y = -INFINITY
    cdef const uint32_t* patches = &chart_of_patch[0, 0]
    cdef double vectors[3 * BLOCK]
    cdef const Chart* chosen[BLOCK]
    cdef Py_ssize_t i, n
    with nogil:
        while start < stop:
            n = min(<Py_ssize_t>BLOCK, stop - start)
            for i in range(n):
                chosen[i] = <const Chart*>&charts[patches[patch_of(&angles[start + i, 0], to_degrees)], 0]
            for i in range(max(0, n_given - start), n):
                chosen[i] = <const Chart*>&charts[charts_of_images[start + i - n_given], 0]
            embed(&angles[start, 0], n, in_degrees, pole, vectors)
            for i in range(n):
                x, y = shadow_of(vectors + 3 * i, chosen[i])
                y += chosen[i].offset
                places[start + i, 0], places[start + i, 1] = x, y
                low_x, high_x = lesser(low_x, x), greater(high_x, x)
                low_y, high_y = lesser(low_y, y), greater(high_y, y)
            start += n
    return (low_x, low_y), (high_x, high_y)


def mark_tiles(
    const double[:, ::1] vectors,
    uint32_t[::1] is_occupied,  # OUT: 1 for each tile that holds a vector
    Py_ssize_t start, Py_ssize_t stop,
):
    cdef Py_ssize_t i, tile
    with nogil:
        for i in range(start, stop):
            tile = tile_of(&vectors[i, 0])
            if not load(&is_occupied[tile]):
                store(&is_occupied[tile], 1)


def project(
    const double[:, ::1] vectors, const uint32_t[::1] chart_of_tile, const double[:, ::1] charts,
    double[:, ::1] places,  # OUT
    Py_ssize_t start, Py_ssize_t stop,
):
    """Put each vector on its tile's chart. If it is beyond that chart's radius, put it at infinity."""
    cdef Py_ssize_t i, n
    cdef const Chart* chart
    cdef const Chart* chosen[STEP]
    cdef double x, y
    with nogil:
        while start < stop:
            n = min(<Py_ssize_t>STEP, stop - start)
            for i in range(n):
                chosen[i] = <const Chart*>&charts[chart_of_tile[tile_of(&vectors[start + i, 0])], 0]
            for i in range(n):
                chart = chosen[i]
                x, y = shadow_of(&vectors[start + i, 0], chart)
                places[start + i, 0] = x if x * x + y * y <= chart.radius_squared else INFINITY
                places[start + i, 1] = y + chart.offset
            start += n
