# From points to keys. A key holds the cell's index on each axis in a field of bits.

from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy


cdef struct Frame:  # see gridclust._routes.grid.frame.Frame
    Py_ssize_t dim
    bint turned, holds_all
    double origin[3]
    double axes[3][3]
    double shift[3]
    double extents[3]
    int places[3]
    int64_t first_key, stray_key


cdef inline Frame view_frame(frame) except *:
    cdef Frame view
    cdef Py_ssize_t axis, k
    view.dim, view.turned, view.holds_all = len(frame.origin), frame.turned, frame.holds_all
    view.first_key, view.stray_key = frame.first_key, frame.stray_key
    for axis in range(view.dim):
        view.origin[axis], view.shift[axis] = frame.origin[axis], frame.shift[axis]
        view.extents[axis], view.places[axis] = frame.extents[axis], frame.places[axis]
        for k in range(view.dim):
            view.axes[axis][k] = frame.axes[axis][k]
    return view


cdef inline void hash_in(
    const double* points, Py_ssize_t n, Py_ssize_t dim, bint turned, bint holds_all, Frame frame, int64_t* keys
) noexcept nogil:
    # Adding 1.5 * 2**52 rounds an index and leaves it in the low bits, which every vector unit can do.
    # A point on the edge between two cells may go to either.
    cdef double index, rounder = 6755399441055744.0
    cdef Py_ssize_t i, axis, k
    cdef uint64_t key, inside, bits, first_key = frame.first_key
    memcpy(&bits, &rounder, 8)
    for axis in range(dim):
        first_key -= bits << frame.places[axis]
    for i in range(n):
        key, inside = first_key, 1
        for axis in range(dim):
            index = frame.shift[axis] - 0.5
            for k in range(dim):
                if turned or k == axis:
                    index += (points[i * dim + k] - frame.origin[k]) * frame.axes[axis][k]
            inside &= holds_all | ((index >= -0.5) & (index < frame.extents[axis] - 0.5))
            index += rounder
            memcpy(&bits, &index, 8)
            key += bits << frame.places[axis]
        keys[i] = <int64_t>key if inside else frame.stray_key


cdef inline void hash_rows(const double* points, Py_ssize_t n, const Frame* frame, int64_t* keys) noexcept nogil:
    """Write the key of each point's cell. Points outside the frame get its stray key."""
    if frame.turned:
        hash_in(points, n, 3, True, False, frame[0], keys)
    elif frame.dim == 2 and frame.holds_all:
        hash_in(points, n, 2, False, True, frame[0], keys)
    elif frame.dim == 2:
        hash_in(points, n, 2, False, False, frame[0], keys)
    elif frame.holds_all:
        hash_in(points, n, 3, False, True, frame[0], keys)
    else:
        hash_in(points, n, 3, False, False, frame[0], keys)
