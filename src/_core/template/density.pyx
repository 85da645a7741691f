"""How many points are round each cell. `keys` are sorted, and followed by sentinels.

Each row of a stencil is read as if it were full, with a count of 0 for the cells past its end. A loop that stopped
there would cost a mispredicted branch.
"""

from libc.stdint cimport int64_t, uint32_t, uint64_t

from gridclust._core.template.cells cimport FINE, Record
from gridclust._core.template.stencil cimport REACH, WIDTH, Neighbour, Stencil, centre_on, from_left, start_stencil


def aggregate(
    const int64_t[::1] keys,  # IN
    const int64_t[:, ::1] records,  # IN
    int64_t n_bands,
    const double[:, :, :, ::1] templates,  # IN
    double[::1] sums,  # OUT
    Py_ssize_t first, Py_ssize_t last,
):
    """M ⊗ G: the nine counts round each cell, weighted by the template of its centroid's quadrant.

    The weights are multiples of 2**-20, so up to 2**33 points the sum is exact. It is always taken in one order.
    """
    cdef const Record* cells = <const Record*>&records[0, 0]
    cdef Stencil stencil
    cdef Neighbour wrapped
    cdef Py_ssize_t cell, other, row, k
    cdef int64_t half, is_inside, count
    cdef uint64_t column
    cdef const double* template
    cdef double total
    start_stencil(&stencil, keys, n_bands)
    with nogil:
        for cell in range(first, last):
            centre_on(&stencil, keys[cell], 1, 1)
            half, total = cells[cell].count * (FINE // 2), 0
            template = &templates[<int>(cells[cell].y_sum >= half), <int>(cells[cell].x_sum >= half), 1, 1]
            for row in range(REACH - 1, REACH + 2):
                for k in range(3):
                    other = stencil.firsts[row] + k
                    column = from_left(&stencil, row, other)
                    is_inside = column < 3
                    count = is_inside * cells[is_inside * other].count
                    total += template[3 * (row - REACH) + is_inside * <int64_t>column - 1] * count
            for k in range(stencil.n_wrapped):
                wrapped = stencil.wrapped[k]
                total += template[3 * wrapped.up + wrapped.across] * cells[wrapped.cell].count
            sums[cell] = total


def count_in_reach(
    const int64_t[::1] keys,  # IN
    const int64_t[:, ::1] records,  # IN
    int64_t n_bands,
    const int64_t[::1] centres,  # IN: indices of cells, in order
    int64_t[::1] counts,  # OUT
    Py_ssize_t first, Py_ssize_t last,
):
    """Write how many points lie in the 5×5 cells round each of the centres."""
    cdef const Record* cells = <const Record*>&records[0, 0]
    cdef Stencil stencil
    cdef Py_ssize_t i, row, k, other
    cdef int64_t total, is_inside
    start_stencil(&stencil, keys, n_bands)
    with nogil:
        for i in range(first, last):
            centre_on(&stencil, keys[centres[i]], REACH, REACH)
            total = 0
            for row in range(WIDTH):
                for k in range(WIDTH):
                    other = min(stencil.firsts[row] + k, stencil.size)
                    is_inside = from_left(&stencil, row, other) < WIDTH
                    total += is_inside * cells[is_inside * other].count
            for k in range(stencil.n_wrapped):
                if not is_in_a_run(&stencil, stencil.wrapped[k].cell):
                    total += cells[stencil.wrapped[k].cell].count
            counts[i] = total


cdef bint is_in_a_run(const Stencil* stencil, uint32_t cell) noexcept nogil:
    """At a pole a band is narrower than the stencil, which then wraps round to cells that it has covered."""
    cdef Py_ssize_t row
    for row in range(WIDTH):
        if from_left(stencil, row, cell) < WIDTH:
            return True
    return False
