"""From the numbers of the core cells to the label of each point."""

from libc.stdint cimport int32_t, int64_t, uint32_t

from gridclust._core.common.base cimport NOISE
from gridclust._core.grid.cells cimport gallop
from gridclust._core.template.stencil cimport REACH, Stencil, centre_on, from_left, start_stencil


def label_cells(
    const int64_t[::1] keys,  # IN: sorted
    const int64_t[::1] core_keys,  # IN: sorted, and followed by sentinels
    const uint32_t[::1] numbers,  # IN: the cluster of each core cell
    int64_t n_bands,
    int32_t[::1] labels,  # OUT
    Py_ssize_t first, Py_ssize_t last,
):
    """A core cell gets its number. Any other takes the lowest among the core cells next to it, or -1."""
    cdef Stencil stencil
    cdef Py_ssize_t cell, row, other, k, at = 0
    cdef uint32_t lowest
    start_stencil(&stencil, core_keys, n_bands)
    with nogil:
        for cell in range(first, last):
            if core_keys[at] < keys[cell]:
                at = gallop(&core_keys[0], numbers.shape[0], at, keys[cell])
            if core_keys[at] == keys[cell]:
                labels[cell] = <int32_t>numbers[at]
                continue
            centre_on(&stencil, keys[cell], 1, 1)
            lowest = NOISE  # as a label, -1
            for row in range(REACH - 1, REACH + 2):
                other = stencil.firsts[row]
                while from_left(&stencil, row, other) < 3:
                    lowest = min(lowest, numbers[other])
                    other += 1
            for k in range(stencil.n_wrapped):
                lowest = min(lowest, numbers[stencil.wrapped[k].cell])
            labels[cell] = <int32_t>lowest


def spread_to_sources(
    const int32_t[::1] values,  # IN: one for each cell
    const uint32_t[::1] starts,  # IN
    const uint32_t[::1] sources,  # IN
    int32_t[::1] out,  # OUT: one for each source
    Py_ssize_t first, Py_ssize_t last,
):
    """Give each cell's value to its sources, sources[starts[cell]:starts[cell + 1]]. No cell may be empty.

    A source may be listed twice, but only by one cell.
    """
    cdef Py_ssize_t i, cell = first
    with nogil:
        for i in range(starts[first], starts[last]):  # one loop, so that no branch hangs on the size of a cell
            out[sources[i]] = values[cell]
            cell += starts[cell + 1] == i + 1


def look_up(
    const int32_t[::1] values,  # IN
    const uint32_t[::1] indices,  # IN: None takes the values in order
    Py_ssize_t[::1] out,  # OUT: values[indices]
    Py_ssize_t start, Py_ssize_t stop,
):
    cdef Py_ssize_t i
    with nogil:
        if indices is None:
            for i in range(start, stop):
                out[i] = values[i]
        else:
            for i in range(start, stop):
                out[i] = values[indices[i]]
