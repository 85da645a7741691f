# From points to fixed point, and from there to keys. gridclust._routes.grid.frame has a drawing of both.

from libc.stdint cimport int64_t, uint32_t, uint64_t


cdef struct Frame:  # see gridclust._routes.grid.frame.Frame. The arrays are in the order of the grid's axes.
    Py_ssize_t n_axes
    Py_ssize_t columns[3]
    double origin[3]
    double scales[3]
    double pad, low
    double high[3]
    int places[3]
    int place_of_group, width_bits, cell_bits, split_bits
    int64_t stray_key
    bint holds_all


cdef struct Record:  # a point on its way through the sort
    int64_t key
    uint64_t fields  # the low 16 bits of each coordinate, x lowest. The sort keeps the top 16 for itself.


cdef inline Frame view_frame(frame) except *:
    cdef Frame view
    cdef Py_ssize_t axis
    view.n_axes, view.pad, view.low = len(frame.columns), frame.pad, frame.low
    _, view.width_bits, view.cell_bits, view.split_bits = frame.cell_shape
    view.stray_key, view.holds_all, view.place_of_group = frame.stray_key, frame.holds_all, frame.place_of_group
    view.scales[0], view.scales[1], view.scales[2] = frame.scale, frame.scale, frame.time_scale or frame.scale
    for axis in range(view.n_axes):
        view.columns[axis], view.origin[axis] = frame.columns[axis], frame.origin[axis]
        view.high[axis], view.places[axis] = frame.high[axis], frame.places[axis]
    return view


cdef inline Record locate(const Frame* frame, const double* point, Py_ssize_t n_axes, bint holds_all) noexcept nogil:
    """The one cell key. A point outside the frame gets the stray key."""
    cdef Record record = Record(0, 0)
    cdef Py_ssize_t axis
    cdef double place
    cdef int64_t fixed, cell
    for axis in range(n_axes):
        place = (point[frame.columns[axis]] - frame.origin[axis]) * frame.scales[axis] + frame.pad
        if not holds_all and not frame.low <= place < frame.high[axis]:
            return Record(frame.stray_key, 0)
        fixed = <int64_t>place
        record.fields |= <uint64_t>(fixed & 0xFFFF) << 16 * axis
        if axis == 0:
            record.key = fixed >> frame.width_bits << frame.places[0]
        else:
            cell = fixed >> frame.cell_bits
            record.key |= cell >> frame.split_bits << frame.places[axis]
            record.key |= (cell & ((1 << frame.split_bits) - 1)) << (axis - 1) * frame.split_bits
    return record


cdef inline int64_t key_in_group(const Frame* frame, int64_t key, uint32_t group) noexcept nogil:
    return min(key | <int64_t>group << frame.place_of_group, frame.stray_key)
