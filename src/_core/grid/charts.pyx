"""The passes over all unit vectors that gridclust._routes.grid.charts needs."""

from libc.math cimport INFINITY
from libc.stdint cimport uint32_t

from gridclust._core.common.base cimport load, store


cdef enum:
    SIDE = 64  # tiles along each axis of the cube from -1 to 1
    STEP = 128  # rows. Two short loops over them keep more in flight than one long loop.

TILES_A_SIDE = SIDE


cdef struct Chart:  # a row of gridclust._routes.grid.charts.Atlas.charts
    double east[3]
    double north[3]
    double offset, radius_squared


cdef inline Py_ssize_t tile_of(const double* vector) noexcept nogil:
    cdef Py_ssize_t k, tile = 0
    for k in range(3):
        tile = tile * SIDE + min(<Py_ssize_t>((vector[k] + 1) * (SIDE // 2)), SIDE - 1)
    return tile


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
    cdef const double* vector
    cdef const Chart* chosen[STEP]
    cdef double x, y
    with nogil:
        while start < stop:
            n = min(<Py_ssize_t>STEP, stop - start)
            for i in range(n):
                chosen[i] = <const Chart*>&charts[chart_of_tile[tile_of(&vectors[start + i, 0])], 0]
            for i in range(n):
                vector, chart = &vectors[start + i, 0], chosen[i]
                x = vector[0] * chart.east[0] + vector[1] * chart.east[1]  # east is level
                y = vector[0] * chart.north[0] + vector[1] * chart.north[1] + vector[2] * chart.north[2]
                places[start + i, 0] = x if x * x + y * y <= chart.radius_squared else INFINITY
                places[start + i, 1] = y + chart.offset
            start += n
