"""Adding a chunk's records to those of the known cells, in two steps so that a failed call changes nothing."""

from libc.stdint cimport int64_t

from gridclust._core.grid.cells cimport gallop


def total_known(
    const int64_t[::1] keys,  # IN: sorted
    const int64_t[:, ::1] records,  # IN
    const int64_t[::1] known_keys,  # IN: sorted, and followed by sentinels
    const int64_t[:, ::1] known,  # IN
    int64_t[::1] indices,  # OUT: the index of each cell among the known ones, or -1
    int64_t[:, ::1] totals,  # OUT: for each known cell, its record plus the known one
):
    cdef Py_ssize_t cell, k, at = 0
    with nogil:
        for cell in range(records.shape[0]):
            at = gallop(&known_keys[0], known.shape[0], at, keys[cell])
            if known_keys[at] == keys[cell]:
                indices[cell] = at
                for k in range(3):
                    totals[cell, k] = known[at, k] + records[cell, k]
            else:
                indices[cell] = -1


def write_totals(
    const int64_t[::1] indices,  # IN
    const int64_t[:, ::1] totals,  # IN
    int64_t[:, ::1] known,  # OUT
):
    """Store what total_known found. Doing so twice does no harm."""
    cdef Py_ssize_t cell, k
    with nogil:
        for cell in range(indices.shape[0]):
            if indices[cell] >= 0:
                for k in range(3):
                    known[indices[cell], k] = totals[cell, k]
