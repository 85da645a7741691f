"""Building the k-d tree: each node is split at the middle of its most varied column, down to the leaves."""

from cpython.mem cimport PyMem_RawFree
from libc.stdint cimport uint32_t

from gridclust._core.common.base cimport greater, lesser, resized, scramble
from gridclust._core.tree.nodes cimport LEAF, Node, is_leaf, lower_half, slot_of, upper_half


cdef struct Builder:
    const double* points
    Py_ssize_t n_points, dim
    uint32_t* rows
    double* values  # scratch, one a point
    double* sums    # scratch, two a column


cdef Py_ssize_t most_varied_axis(const Builder* builder, Py_ssize_t start, Py_ssize_t n) noexcept nogil:
    """The column with the greatest variance in a sample of the n rows from `start` on."""
    cdef Py_ssize_t i, k, best = 0, dim = builder.dim, n_sampled = min(n, 24 + n // 64, 256)
    cdef const double* origin = builder.points + builder.rows[start] * dim
    cdef const double* point
    cdef double* sums = builder.sums
    cdef double* squares = builder.sums + dim
    for k in range(dim):
        sums[k] = squares[k] = 0
    for i in range(n_sampled):
        point = builder.points + builder.rows[start + i * n // n_sampled] * dim
        for k in range(dim):
            sums[k] += point[k] - origin[k]
            squares[k] += (point[k] - origin[k]) * (point[k] - origin[k])
    for k in range(dim):
        squares[k] = n_sampled * squares[k] - sums[k] * sums[k]
        if squares[k] > squares[best] or squares[k] != squares[k]:  # NaN: so wide that it overflowed
            best = k
    return best


cdef inline Py_ssize_t partition(
    double* values, uint32_t* rows, Py_ssize_t start, Py_ssize_t stop, double pivot, bint or_equal
) noexcept nogil:
    """Move the values below the pivot to the front, with their rows, and return where they end.

    Every value is swapped, and only the end depends on the comparison, so there is no branch to mispredict.
    """
    cdef Py_ssize_t i
    cdef double value
    for i in range(start, stop):
        value = values[i]
        values[i], values[start] = values[start], value
        rows[i], rows[start] = rows[start], rows[i]
        start += value <= pivot if or_equal else value < pivot
    return start


cdef void split(const Builder* builder, Node node) noexcept nogil:
    """Order the node's rows so that its lower half holds the lower values of one column.

    This is quickselect: nothing before `start` is greater than anything after it, and likewise at `stop`.
    """
    cdef Py_ssize_t i, start = node.first * LEAF, stop = min(node.last * LEAF, builder.n_points)
    cdef Py_ssize_t middle = upper_half(node).first * LEAF, axis = most_varied_axis(builder, start, stop - start)
    cdef double* values = builder.values
    cdef double a, b, pivot
    for i in range(start, stop):
        values[i] = builder.points[builder.rows[i] * builder.dim + axis]
    while start < middle < stop:
        a, b = values[start + (scramble(start + stop) >> 32) % (stop - start)], values[middle]
        pivot = greater(lesser(a, b), lesser(greater(a, b), values[stop - 1]))
        i = partition(values, builder.rows, start, stop, pivot, False)
        if i == start:  # the pivot is the least value, so its copies go first
            i = partition(values, builder.rows, start, stop, pivot, True)
            if i >= middle:
                return
        if i > middle:
            stop = i
        else:
            start = i


cdef void build_below(const Builder* builder, Node node, double* leaves, double* boxes) noexcept nogil:
    cdef Py_ssize_t j, k, dim = builder.dim
    cdef double* box = boxes + slot_of(node) * 2 * dim
    cdef const double* point
    if not is_leaf(node):
        split(builder, node)
        build_below(builder, lower_half(node), leaves, boxes)
        build_below(builder, upper_half(node), leaves, boxes)
        return
    for j in range(LEAF):
        point = builder.points + builder.rows[min(node.first * LEAF + j, builder.n_points - 1)] * dim
        for k in range(dim):
            leaves[(node.first * dim + k) * LEAF + j] = point[k]
            box[k] = lesser(box[k], point[k]) if j else point[k]
            box[dim + k] = greater(box[dim + k], point[k]) if j else point[k]


def build_node(
    const double[:, ::1] points,  # IN
    tree,                         # OUT: the node's rows and, if `whole`, its leaves and their boxes
    double[::1] scratch,          # OUT, by place
    bint whole,
    Py_ssize_t first,
    Py_ssize_t last,
):
    """Split the node of leaves first to last - 1 once, or all the way down to its filled leaves."""
    cdef uint32_t[::1] rows = tree.rows
    cdef double[:, :, ::1] leaves = tree.leaves
    cdef double[:, ::1] boxes = tree.boxes
    cdef Builder builder = Builder(&points[0, 0], rows.shape[0], points.shape[1], &rows[0], &scratch[0], NULL)
    builder.sums = <double*>resized(NULL, 2 * builder.dim * sizeof(double))
    with nogil:
        if whole:
            build_below(&builder, Node(first, last), &leaves[0, 0, 0], &boxes[0, 0])
        else:
            split(&builder, Node(first, last))
    PyMem_RawFree(builder.sums)


cdef const double* enclose(double* boxes, Py_ssize_t dim, Node node) noexcept nogil:
    cdef double* box = boxes + slot_of(node) * 2 * dim
    cdef Py_ssize_t k
    if is_leaf(node):
        return box
    cdef const double* a = enclose(boxes, dim, lower_half(node))
    cdef const double* b = enclose(boxes, dim, upper_half(node))
    for k in range(dim):
        box[k], box[dim + k] = lesser(a[k], b[k]), greater(a[dim + k], b[dim + k])
    return box


def fill_boxes(double[:, ::1] boxes):  # IN and OUT
    """Given the boxes of the leaves, fill in the others."""
    with nogil:
        enclose(&boxes[0, 0], boxes.shape[1] // 2, Node(0, (boxes.shape[0] + 1) // 2))


cdef uint32_t lowest_below(uint32_t* lowest, Node node) noexcept nogil:
    if not is_leaf(node):
        lowest[slot_of(node)] = min(lowest_below(lowest, lower_half(node)), lowest_below(lowest, upper_half(node)))
    return lowest[slot_of(node)]


def fill_lowest(uint32_t[::1] lowest):  # IN and OUT
    """Given the lowest number in each leaf's slot, fill in the others."""
    with nogil:
        lowest_below(&lowest[0], Node(0, (lowest.shape[0] + 1) // 2))
