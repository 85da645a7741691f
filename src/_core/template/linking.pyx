"""Joining core cells into clusters."""

from libc.stdint cimport int64_t, uint32_t

from gridclust._core.stages.unionfind cimport find, join
from gridclust._core.template.cells cimport FINE, Record, column_of
from gridclust._core.template.stencil cimport REACH, WIDTH, Neighbour, Stencil, centre_on, from_left, start_stencil


cdef struct Cores:
    const int64_t* keys
    const int64_t* indices  # among the records
    const Record* records
    uint32_t* parent


def link_cells(
    const int64_t[::1] keys,  # IN: of the core cells, followed by sentinels
    const int64_t[::1] indices,  # IN: of each core cell's record
    const int64_t[:, ::1] records,  # IN
    int64_t n_bands,
    uint32_t[::1] parent,  # IN, OUT: the union-find of the core cells
    Py_ssize_t first, Py_ssize_t last,
):
    """Join core cells that touch, or whose centroids are within eps. Each pair is tested once:

        c t *            t  touches
        c t t t c        c  goes by its centroid
        c c c c c

    A pair is skipped only if it is already in one set, so the sets depend on neither the order nor the threads.
    """
    cdef Cores cores = Cores(&keys[0], &indices[0], <const Record*>&records[0, 0], &parent[0])
    cdef Stencil stencil
    cdef Py_ssize_t cell, row, k
    cdef Neighbour neighbour
    cdef uint32_t root, other
    start_stencil(&stencil, keys, n_bands)
    with nogil:
        for cell in range(first, last):
            centre_on(&stencil, keys[cell], REACH, 0)
            root = find(cores.parent, <uint32_t>cell)
            for row in range(REACH, -1, -1):
                other = <uint32_t>stencil.firsts[row]
                while other < cell and from_left(&stencil, row, other) < WIDTH:
                    neighbour = Neighbour(other, <int64_t>from_left(&stencil, row, other) - REACH, row - REACH)
                    root = link(&cores, &stencil, cell, root, neighbour)
                    other += 1
            for k in range(stencil.n_wrapped):
                neighbour = stencil.wrapped[k]
                if neighbour.up < 0 or neighbour.across < 0:
                    root = link(&cores, &stencil, cell, root, neighbour)


cdef inline uint32_t link(
    const Cores* cores, const Stencil* stencil, Py_ssize_t cell, uint32_t root, Neighbour other
) noexcept nogil:
    """Join the cell to the other if they belong together. Returns the cell's root."""
    if find(cores.parent, other.cell) == root:
        return root
    if stencil.n_bands:
        other.across = shorter_way(stencil, cores.keys[other.cell], other.up)
    if (other.up > -2 and -2 < other.across < 2) or centroids_are_near(cores, stencil, cell, other):
        return join(cores.parent, root, other.cell)
    return root


cdef inline int64_t shorter_way(const Stencil* stencil, int64_t key, int64_t up) noexcept nogil:
    """The columns from the centre to a cell. Near a pole, the stencil may have reached it the long way round."""
    cdef int64_t n_columns = stencil.n_columns[REACH + up], across = column_of(key) - stencil.middles[REACH + up]
    if 2 * across > n_columns:
        return across - n_columns
    if 2 * across < -n_columns:
        return across + n_columns
    return across


cdef inline bint centroids_are_near(
    const Cores* cores, const Stencil* stencil, Py_ssize_t cell, Neighbour other
) noexcept nogil:
    cdef const Record* ours = cores.records + cores.indices[cell]
    cdef const Record* theirs = cores.records + cores.indices[other.cell]
    cdef double our_scale = 1.0 / (FINE * ours.count), their_scale = 1.0 / (FINE * theirs.count)
    cdef double x = ours.x_sum * our_scale
    if stencil.n_bands:  # in the columns of the other's band
        x = (column_of(cores.keys[cell]) + x) * stencil.n_columns[REACH + other.up] / stencil.n_columns[REACH]
        x -= stencil.middles[REACH + other.up]
    x = other.across + theirs.x_sum * their_scale - x
    cdef double y = other.up + theirs.y_sum * their_scale - ours.y_sum * our_scale
    return x * x + y * y <= 4  # eps is two cells
