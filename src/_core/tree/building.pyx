"""Building the k-d tree: each node is split at the middle of its most varied column, down to the leaves."""

from cpython.mem cimport PyMem_RawFree
from libc.math cimport sqrt
from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memcpy, memset

from gridclust._core.common.base cimport greater, lesser, prefetch, resized, scramble
from gridclust._core.tree.nodes cimport LEAF, Node, is_leaf, lower_half, slot_of, upper_half


cdef enum:
    MOST_BINS = 256
    MOST_SPIKY_COLUMNS = 8  # that one split sets aside, which bounds its cost
    # The table `unit_times` sets these.
    LEAST_BINNED = 24  # fewer rows go straight to quickselect
    MOST_COPIED_COLUMNS = 4  # with more, a row fills its lines of the cache anyway


cdef struct Builder:
    const double* points
    Py_ssize_t n_points, dim
    uint32_t* rows
    uint32_t* spare_rows  # scratch, by place
    uint8_t* bins         # scratch, by place
    double* sums          # scratch, two a column


cdef struct Column:  # with the mean and the standard deviation of a sample
    Py_ssize_t axis
    double mean, deviation


cdef struct Range:
    Py_ssize_t start, stop


cdef Column most_varied(const Builder* builder, Range places, Py_ssize_t first, Py_ssize_t last) noexcept nogil:
    """Of the columns first to last - 1, that with the greatest variance in a sample of these places."""
    cdef Py_ssize_t i, k, best = first, dim = builder.dim, n = places.stop - places.start
    cdef Py_ssize_t n_sampled = min(n, 24 + n // 64, 256), step = (n << 16) // n_sampled
    cdef const uint32_t* rows = builder.rows + places.start
    cdef const double* origin = builder.points + rows[0] * dim
    cdef const double* point
    cdef double* sums = builder.sums
    cdef double* squares = builder.sums + dim
    cdef double total, square, value
    if last - first <= 4:  # the sums stay in registers
        for k in range(first, last):
            total = square = 0
            for i in range(n_sampled):
                value = builder.points[rows[(i * step) >> 16] * dim + k] - origin[k]
                total, square = total + value, square + value * value
            sums[k], squares[k] = total, square
    else:
        for k in range(first, last):
            sums[k] = squares[k] = 0
        for i in range(n_sampled):
            point = builder.points + rows[(i * step) >> 16] * dim
            for k in range(first, last):
                sums[k] += point[k] - origin[k]
                squares[k] += (point[k] - origin[k]) * (point[k] - origin[k])
    for k in range(first, last):
        squares[k] = n_sampled * squares[k] - sums[k] * sums[k]
        if squares[k] > squares[best] or squares[k] != squares[k]:  # NaN: so wide that it overflowed
            best = k
    return Column(best, origin[best] + sums[best] / n_sampled, sqrt(squares[best]) / n_sampled)


cdef Range split_by_bins(const Builder* builder, Range places, Py_ssize_t middle, Column column) noexcept nogil:
    """Count the values in bins around their mean, and find the bin that holds the middle place.

    The rows of lower bins move before it and those of higher bins after it. Returns the places of that bin.
    """
    cdef uint32_t counts[MOST_BINS]
    cdef Py_ssize_t i, n = places.stop - places.start, n_bins = min(n // 2, <Py_ssize_t>MOST_BINS), dim = builder.dim
    cdef Py_ssize_t chosen = 0, n_lower = 0, n_higher = 0, last_free = n - 1
    cdef const double* values = builder.points + column.axis
    cdef uint32_t* rows = builder.rows + places.start
    cdef uint32_t* spare = builder.spare_rows + places.start
    cdef uint8_t* bins = builder.bins + places.start
    cdef double reach = 1.25 * column.deviation  # a median is within one deviation of the mean
    cdef double low = column.mean - reach, scale = n_bins / (2 * reach), highest = n_bins - 1
    cdef uint32_t row
    cdef int number
    memset(counts, 0, n_bins * sizeof(uint32_t))
    for i in range(n):
        number = <int>lesser(greater((values[rows[i] * dim] - low) * scale, 0), highest)
        bins[i] = <uint8_t>number
        counts[number] += 1
    while n_lower + counts[chosen] <= middle - places.start:
        n_lower += counts[chosen]
        chosen += 1
    # Each row is written to all three lists, and only their ends depend on its bin, so no branch is mispredicted.
    n_lower = 0
    for i in range(n):
        row, number = rows[i], bins[i]
        rows[n_lower] = spare[n_higher] = spare[last_free] = row
        n_lower += number < chosen
        n_higher += number > chosen
        last_free -= number == chosen
    memcpy(rows + n_lower, spare + last_free + 1, counts[chosen] * sizeof(uint32_t))
    memcpy(rows + n - n_higher, spare, n_higher * sizeof(uint32_t))
    return Range(places.start + n_lower, places.stop - n_higher)


cdef inline double value_at(const Builder* builder, Py_ssize_t place, Py_ssize_t axis) noexcept nogil:
    return builder.points[builder.rows[place] * builder.dim + axis]


cdef inline Py_ssize_t partition(
    const Builder* builder, Py_ssize_t axis, Py_ssize_t start, Py_ssize_t stop, double pivot, bint or_equal
) noexcept nogil:
    """Move the rows whose values are below the pivot to the front, and return where they end.

    Every row is swapped, and only the end depends on the comparison, so there is no branch to mispredict.
    """
    cdef uint32_t* rows = builder.rows
    cdef Py_ssize_t i
    cdef double value
    for i in range(start, stop):
        value = value_at(builder, i, axis)
        rows[i], rows[start] = rows[start], rows[i]
        start += value <= pivot if or_equal else value < pivot
    return start


cdef void quickselect(const Builder* builder, Range places, Py_ssize_t middle, Py_ssize_t axis) noexcept nogil:
    """Nothing before `start` is greater than anything after it, and likewise at `stop`."""
    cdef Py_ssize_t end, start = places.start, stop = places.stop
    cdef double a, b, pivot
    while start < middle < stop:
        a = value_at(builder, start + (((scramble(start + stop) >> 32) * (stop - start)) >> 32), axis)
        b = value_at(builder, middle, axis)
        pivot = greater(lesser(a, b), lesser(greater(a, b), value_at(builder, stop - 1, axis)))
        end = partition(builder, axis, start, stop, pivot, False)
        if end == start:  # the pivot is the least value, so its copies go first
            end = partition(builder, axis, start, stop, pivot, True)
            if end >= middle:
                return
        if end > middle:
            stop = end
        else:
            start = end


cdef inline Py_ssize_t size_of(Range places) noexcept nogil:
    return places.stop - places.start


cdef Range narrow_down(const Builder* builder, Range places, Py_ssize_t middle, Column column) noexcept nogil:
    """Split by bins for as long as each round halves the places around the middle, and return those."""
    cdef Py_ssize_t n
    while 1e-150 < column.deviation < 1e150:
        n, places = size_of(places), split_by_bins(builder, places, middle, column)
        if not LEAST_BINNED <= size_of(places) <= n // 2:
            break
        column = most_varied(builder, places, column.axis, column.axis + 1)
    return places


cdef Range move_to_front(uint32_t* rows, Py_ssize_t front, Range part) noexcept nogil:
    """Swap the rows before a part with its last rows. They are fewer than it has. Returns its new places."""
    cdef Py_ssize_t i
    for i in range(part.start - front):
        rows[front + i], rows[part.stop - 1 - i] = rows[part.stop - 1 - i], rows[front + i]
    return Range(front, front + size_of(part))


cdef void split(const Builder* builder, Node node) noexcept nogil:
    """Order the node's rows so that its lower half holds the lower values of one column.

    Bins narrow down the places around the middle, and quickselect does the rest.

    If most rows fall in one bin, the column owes its variance to the few others, and its halves would lie on top of
    each other. So those few go to the end of the upper half, and the bulk is split on its own. They stay together
    from level to level, and widen the boxes of only one path.
    """
    cdef Range bulk = Range(node.first * LEAF, min(node.last * LEAF, builder.n_points))
    cdef Py_ssize_t middle = upper_half(node).first * LEAF
    cdef Column column = most_varied(builder, bulk, 0, builder.dim)
    cdef Range places = narrow_down(builder, bulk, middle, column)
    for _ in range(MOST_SPIKY_COLUMNS):
        if not max(size_of(bulk) // 2, middle - bulk.start) < size_of(places) < size_of(bulk):
            break
        bulk = move_to_front(builder.rows, bulk.start, places)
        column = most_varied(builder, bulk, 0, builder.dim)
        places = narrow_down(builder, bulk, middle, column)
    quickselect(builder, places, middle, column.axis)


cdef void build_below(const Builder* builder, Node node, double* leaves, double* boxes) noexcept nogil:
    cdef const double* points[LEAF]
    cdef Py_ssize_t j, k, dim = builder.dim
    cdef double* box = boxes + slot_of(node) * 2 * dim
    cdef double low, high, value
    if not is_leaf(node):
        split(builder, node)
        build_below(builder, lower_half(node), leaves, boxes)
        build_below(builder, upper_half(node), leaves, boxes)
        return
    for j in range(LEAF):
        points[j] = builder.points + builder.rows[min(node.first * LEAF + j, builder.n_points - 1)] * dim
    for k in range(dim):
        low = high = points[0][k]
        for j in range(LEAF):
            value = leaves[(node.first * dim + k) * LEAF + j] = points[j][k]
            low, high = lesser(low, value), greater(high, value)
        box[k], box[dim + k] = low, high


cdef void build_from_copy(Builder builder, Node node, double* leaves, double* boxes, double* copy) noexcept nogil:
    """build_below on a copy of the node's points, which stays in the cache. `copy` has room for their rows too."""
    cdef Py_ssize_t i, k, dim = builder.dim, start = node.first * LEAF
    cdef Py_ssize_t n = min(node.last * LEAF, builder.n_points) - start
    cdef uint32_t* rows = builder.rows + start
    cdef uint32_t* true_rows = <uint32_t*>(copy + n * dim)
    for i in range(n):
        if i + 16 < n:
            prefetch(builder.points + rows[i + 16] * dim)
        for k in range(dim):
            copy[i * dim + k] = builder.points[rows[i] * dim + k]
        true_rows[i], rows[i] = rows[i], <uint32_t>i
    builder.points = copy
    build_below(&builder, node, leaves, boxes)
    for i in range(n):
        rows[i] = true_rows[rows[i]]


def build_node(
    const double[:, ::1] points,  # IN
    tree,                         # OUT: the node's rows and, if `whole`, its leaves and their boxes
    uint32_t[::1] spare_rows,     # OUT: scratch, by place
    uint8_t[::1] bins,            # OUT: scratch, by place
    bint whole,
    Py_ssize_t first,
    Py_ssize_t last,
):
    """Split the node of leaves first to last - 1 once, or all the way down to its filled leaves."""
    cdef uint32_t[::1] rows = tree.rows
    cdef double[:, :, ::1] leaves = tree.leaves
    cdef double[:, ::1] boxes = tree.boxes
    cdef Builder builder = Builder(
        &points[0, 0], rows.shape[0], points.shape[1], &rows[0], &spare_rows[0], &bins[0], NULL
    )
    cdef Py_ssize_t n_copied = (last - first) * LEAF if whole and builder.dim <= MOST_COPIED_COLUMNS else 0
    builder.sums = <double*>resized(NULL, (2 * builder.dim + n_copied * (builder.dim + 1)) * sizeof(double))
    with nogil:
        if n_copied:
            build_from_copy(builder, Node(first, last), &leaves[0, 0, 0], &boxes[0, 0], builder.sums + 2 * builder.dim)
        elif whole:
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
