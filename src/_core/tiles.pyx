"""The passes over the points of Dask's tiles: dealing them out, and what is left to do once a tile is clustered."""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

from gridclust._core.common.base cimport BORDER, NOISE, greater, lesser


def locate_tiles(const double[:, ::1] points, const int32_t[:, ::1] links, const double[:, ::1] cuts, int depth):
    """The tile that owns each point, and whether another sees it too. See gridclust.distributed._splits.Tiles."""
    # All points take `depth` steps from the root, which is the last node; a leaf leads to itself. So no branch depends
    # on the data. Another tile sees a point exactly if it is near one of the cuts on its own way down.
    found = np.full(points.shape[0], links.shape[0] - 1, np.int32), np.zeros(points.shape[0], np.uint8)
    cdef int32_t[::1] nodes = found[0]
    cdef uint8_t[::1] shared = found[1]
    cdef Py_ssize_t block, i, node, _level
    cdef int32_t lower, upper
    cdef double value
    with nogil:
        for block in range(0, points.shape[0], 256):
            for _level in range(depth):
                for i in range(block, min(block + 256, points.shape[0])):
                    node = nodes[i]
                    value = points[i, links[node, 0]]
                    shared[i] |= (value >= cuts[node, 0]) & (value < cuts[node, 2])
                    lower, upper = links[node, 1], links[node, 2]  # GCC would branch on a choice of index
                    nodes[i] = lower + (upper - lower) * (value >= cuts[node, 1])
    return found[0], found[1].view(bool)


cdef Py_ssize_t list_tiles(
    const double* point, const int32_t* links, const double* cuts, int32_t node, int32_t* tiles  # OUT
) noexcept nogil:
    """List the tiles under a node that see a point, and return how many."""
    cdef const int32_t* link = links + 3 * node
    cdef Py_ssize_t size = 0
    if link[1] == node:
        tiles[0] = node
        return 1
    if point[link[0]] < cuts[3 * node + 2]:
        size += list_tiles(point, links, cuts, link[1], tiles)
    if point[link[0]] >= cuts[3 * node]:
        size += list_tiles(point, links, cuts, link[2], tiles + size)
    return size


def distribute_rows(
    const double[:, ::1] points, const int32_t[:, ::1] links, const double[:, ::1] cuts, int depth, Py_ssize_t n_tiles
):
    """List each row under every tile that sees it. Returns the rows, and where those of each tile start."""
    located = locate_tiles(points, links, cuts, depth)
    cdef const int32_t[::1] owners = located[0]
    cdef const uint8_t[::1] shared = located[1].view(np.uint8)
    cdef int32_t[::1] tiles = np.empty(n_tiles, np.int32)
    cdef int32_t root = <int32_t>links.shape[0] - 1
    # A counting sort. Tile t is counted at t + 2, so its place to write is at t + 1, and ends as the next one's start.
    starts = np.zeros(n_tiles + 2, np.int64)
    cdef int64_t[::1] places = starts
    cdef Py_ssize_t i, k
    with nogil:
        for i in range(points.shape[0]):
            if not shared[i]:
                places[owners[i] + 2] += 1
                continue
            for k in range(list_tiles(&points[i, 0], &links[0, 0], &cuts[0, 0], root, &tiles[0])):
                places[tiles[k] + 2] += 1
        for k in range(n_tiles):
            places[k + 2] += places[k + 1]
    found = np.empty(places[n_tiles + 1], np.uint32)
    cdef uint32_t[::1] rows = found
    with nogil:
        for i in range(points.shape[0]):
            if not shared[i]:
                rows[places[owners[i] + 1]] = <uint32_t>i
                places[owners[i] + 1] += 1
                continue
            for k in range(list_tiles(&points[i, 0], &links[0, 0], &cuts[0, 0], root, &tiles[0])):
                rows[places[tiles[k] + 1]] = <uint32_t>i
                places[tiles[k] + 1] += 1
    return found, starts[: n_tiles + 1].tolist()


def list_outside(const double[:, ::1] points, const double[::1] low, const double[::1] high):
    """The rows that are not in the box from `low` up to `high`. For 2 or 3 columns."""
    found = np.empty(points.shape[0] + 1, np.intp)
    cdef Py_ssize_t[::1] rows = found
    cdef Py_ssize_t i, size = 0, last = points.shape[1] - 1
    cdef double x0 = low[0], y0 = low[1], z0 = low[last], x1 = high[0], y1 = high[1], z1 = high[last], x, y, z
    with nogil:
        for i in range(points.shape[0]):
            x, y, z = points[i, 0], points[i, 1], points[i, last]
            rows[size] = i
            size += 1 - ((x >= x0) & (x < x1) & (y >= y0) & (y < y1) & (z >= z0) & (z < z1))
    return found[:size].copy()


cdef inline int32_t step_of(double value, double low, double scale, double last) noexcept nogil:
    return <int32_t>lesser(greater((value - low) * scale, 0), last)


def place_in_boxes(const double[:, ::1] points, const double[::1] low, double scale, shape):
    """Each point's box in a C-ordered array of boxes. Those at its edges take all points beyond. For 2 or 3 columns."""
    found = np.empty(points.shape[0], np.int32)
    cdef int32_t[::1] boxes = found
    cdef int32_t n_x = shape[0], n_y = shape[1], n_z = shape[len(shape) - 1], box
    cdef double x0 = low[0], y0 = low[1], z0 = low[low.shape[0] - 1]
    cdef Py_ssize_t i
    with nogil:
        for i in range(points.shape[0]):
            box = step_of(points[i, 0], x0, scale, n_x - 1) * n_y + step_of(points[i, 1], y0, scale, n_y - 1)
            if points.shape[1] == 3:
                box = box * n_z + step_of(points[i, 2], z0, scale, n_z - 1)
            boxes[i] = box
    return found


def raise_boxes(
    const int32_t[::1] boxes, const uint32_t[::1] values,
    uint32_t[::1] highest,  # IN, OUT
):
    """np.maximum.at(highest, boxes, values), which is slow before NumPy 1.25 and holds the GIL."""
    cdef Py_ssize_t i
    with nogil:
        for i in range(values.shape[0]):
            highest[boxes[i]] = max(highest[boxes[i]], values[i])


# In the next three, mark ^ BORDER is the cluster of a border point, and above every cluster for any other point.


def lower_to_borders(
    const int32_t[::1] boxes, const uint32_t[::1] marks,
    uint32_t[::1] lowest,  # IN, OUT
):
    """Lower each box's value to the clusters of the border points in it."""
    cdef Py_ssize_t i
    with nogil:
        for i in range(marks.shape[0]):
            lowest[boxes[i]] = min(lowest[boxes[i]], <uint32_t>(marks[i] ^ BORDER))


def list_cores_above(
    const int32_t[::1] boxes, const uint32_t[::1] marks, const uint8_t[::1] is_asked, const uint32_t[::1] limits
):
    """The core points whose clusters are asked about and above their boxes' limits. `is_asked` ends in an extra 0."""
    found = np.empty(marks.shape[0] + 1, np.intp)
    cdef Py_ssize_t[::1] rows = found
    cdef Py_ssize_t i, size = 0
    cdef uint32_t no_cluster = <uint32_t>is_asked.shape[0] - 1
    with nogil:
        for i in range(marks.shape[0]):
            rows[size] = i
            size += is_asked[min(marks[i], no_cluster)] & (marks[i] > limits[boxes[i]])
    return found[:size].copy()


def list_borders_below(const int32_t[::1] boxes, const uint32_t[::1] marks, const uint32_t[::1] limits):
    """The border points whose clusters are below their boxes' limits."""
    found = np.empty(marks.shape[0] + 1, np.intp)
    cdef Py_ssize_t[::1] rows = found
    cdef Py_ssize_t i, size = 0
    with nogil:
        for i in range(marks.shape[0]):
            rows[size] = i
            size += <uint32_t>(marks[i] ^ BORDER) < limits[boxes[i]]
    return found[:size].copy()


def label_rows(const uint32_t[::1] rows, const uint32_t[::1] marks, const uint32_t[::1] numbers):
    """The rows that are not noise, and the numbers of their clusters. `numbers` ends in an extra NOISE."""
    found = np.empty((2, marks.shape[0] + 1), np.uint32)
    cdef uint32_t[:, ::1] out = found
    cdef Py_ssize_t i, size = 0
    cdef uint32_t no_cluster = <uint32_t>numbers.shape[0] - 1
    with nogil:
        for i in range(marks.shape[0]):
            out[0, size], out[1, size] = rows[i], numbers[min(<uint32_t>(marks[i] & ~BORDER), no_cluster)]
            size += marks[i] != NOISE
    return found[0, :size].copy(), found[1, :size].copy()


def put_labels(
    const uint32_t[::1] rows, const uint32_t[::1] numbers,
    Py_ssize_t[::1] labels,  # OUT, at these rows
):
    cdef Py_ssize_t i
    with nogil:
        for i in range(rows.shape[0]):
            labels[rows[i]] = numbers[i]
