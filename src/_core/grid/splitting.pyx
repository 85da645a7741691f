"""Between the stages: the core points of each cell become a grid of their own."""

from libc.stdint cimport int64_t, uint8_t, uint32_t

from gridclust._core.grid.batch cimport swap_points


def move_cores_forward(
    double[:, ::1] points, uint32_t[::1] rows, const uint32_t[::1] starts, const uint8_t[::1] is_core,
    uint32_t[::1] core_stops, Py_ssize_t first, Py_ssize_t last,
):
    """Put each cell's core points first, in their old order. Returns the number of cells that have any."""
    cdef Py_ssize_t cell, i, start, stop, n_cores, place, n_core_cells = 0
    with nogil:
        for cell in range(first, last):
            start, stop, n_cores = starts[cell], starts[cell + 1], 0
            for i in range(start, stop):
                n_cores += is_core[i]
            core_stops[cell] = <uint32_t>(start + n_cores)
            n_core_cells += n_cores > 0
            if (n_cores == 0) | (n_cores == stop - start):
                continue
            place = start
            for i in range(start, stop):
                if points.shape[1] == 2:
                    swap_points(&points[0, 0], i, place, 2)
                else:
                    swap_points(&points[0, 0], i, place, 3)
                rows[i], rows[place] = rows[place], rows[i]
                place += is_core[i]
    return n_core_cells


def list_core_cells(
    cells, const uint32_t[::1] core_stops, const uint32_t[::1] rows, cores, uint32_t[::1] first_rows,
    Py_ssize_t first, Py_ssize_t last, Py_ssize_t out, Py_ssize_t out_stop,
):
    """Copy the cells that have core points into `cores`, with the lowest core row of each."""
    cdef const int64_t[::1] keys = cells.keys
    cdef const uint32_t[::1] starts = cells.starts
    cdef int64_t[::1] new_keys = cores.keys
    cdef uint32_t[::1] new_starts = cores.starts, new_stops = cores.stops
    cdef Py_ssize_t cell
    with nogil:
        for cell in range(first, last):
            if out == out_stop:
                break
            new_keys[out], new_starts[out], new_stops[out] = keys[cell], starts[cell], core_stops[cell]
            first_rows[out] = rows[starts[cell]]  # the sort was stable
            out += core_stops[cell] > starts[cell]
