# From points to keys. A key holds the cell's index on each axis in a field of bits.

from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy


cdef struct Frame:  # see gridclust._grid.frame.Frame
    Py_ssize_t dim
    bint turned
    double origin[3]
    double axes[3][3]
    double shift[3]
    double extents[3]
    int places[3]
    int64_t first_key, stray_key


cdef inline Frame view_frame(frame) except *:
    cdef Frame view
    cdef Py_ssize_t axis, k
    view.dim, view.turned = len(frame.origin), frame.turned
    view.first_key, view.stray_key = frame.first_key, frame.stray_key
    for axis in range(view.dim):
        view.origin[axis], view.shift[axis] = frame.origin[axis], frame.shift[axis]
        view.extents[axis], view.places[axis] = frame.extents[axis], frame.places[axis]
        for k in range(view.dim):
            view.axes[axis][k] = frame.axes[axis][k]
    return view


cdef inline uint64_t whole_part(double index) noexcept nogil:
    """Of 0 <= index < 2**31, in a way that every vector unit has. A whole number may go to either of its cells."""
    cdef double shifted = (index - 0.5) + 6755399441055744.0  # 1.5 * 2**52 leaves no room for a fraction
    cdef uint64_t bits
    memcpy(&bits, &shifted, 8)
    return bits & 0x7FFFFFFFULL


cdef inline void hash_in(
    const double* points, Py_ssize_t n, Py_ssize_t dim, bint turned, Frame frame, int64_t* keys
) noexcept nogil:
    cdef Py_ssize_t i, axis, k
    cdef uint64_t key, inside
    cdef double index
    for i in range(n):
        key, inside = frame.first_key, 1
        for axis in range(dim):
            index = frame.shift[axis]
            for k in range(dim):
                if turned or k == axis:
                    index += (points[i * dim + k] - frame.origin[k]) * frame.axes[axis][k]
            key += whole_part(index) << frame.places[axis]
            inside &= (index >= 0) & (index < frame.extents[axis])
        keys[i] = <int64_t>key if inside else frame.stray_key


cdef inline void hash_rows(const double* points, Py_ssize_t n, const Frame* frame, int64_t* keys) noexcept nogil:
    """Write the key of each point's cell. Points outside the frame get its stray key."""
    if frame.dim == 2:
        hash_in(points, n, 2, False, frame[0], keys)
    elif frame.turned:
        hash_in(points, n, 3, True, frame[0], keys)
    else:
        hash_in(points, n, 3, False, frame[0], keys)
