"""A Delaunay triangulation of integer points, built one point at a time. Every test is exact in 64 bits.

Triangle t owns the half-edges 3t, 3t + 1 and 3t + 2, counterclockwise, so it lies on the left of each.
Vertices 0 to 3 are the corners of a large square, which every other vertex must lie strictly inside.
"""

cimport cython
from libc.stdint cimport int32_t, uint64_t

from gridclust._core.common.base cimport scramble
from gridclust._core.common.vector cimport Vector


@cython.final
cdef class Mesh:
    def __cinit__(self):
        self.storage = Vector(sizeof(double) + sizeof(Vertex) + 24 * sizeof(int32_t))  # an item for each vertex

    cdef int reserve(self, Py_ssize_t n_points) except -1:
        """Make room for so many points, and forget the old ones. A vertex brings two triangles and six half-edges."""
        cdef Py_ssize_t n = N_FRAME + n_points
        self.storage.reserve(n)
        self.shortest = <double*>self.storage.data
        self.vertices = <Vertex*>(self.shortest + n)
        self.origin = <int32_t*>(self.vertices + n)
        self.twin = self.origin + 6 * n
        self.edge_from = self.twin + 6 * n
        self.states = self.edge_from + n
        self.stack = self.states + 2 * n
        self.by_vertex = self.stack + 2 * n
        self.by_edge = self.by_vertex + n
        return 0

    cdef void triangulate(self, const Vertex* points, int32_t n_points, int32_t size) noexcept nogil:
        """Start again with these points, which are all different, and from 0 to `size` on both axes.

        They are inserted in random rounds, each four times the last, and within a round along a winding path.
        The rounds keep the flips few, and the path keeps each search short. The order comes from a counting sort.
        """
        cdef int32_t* buckets = self.by_vertex
        cdef int32_t* starts = self.by_edge
        cdef int32_t* order = self.edge_from
        cdef int32_t i, n_buckets, n_strips, row, column, most_strips = 1, near = 0
        cdef uint64_t bits
        while 8 * most_strips * most_strips <= n_points:
            most_strips *= 2
        n_buckets = (4 * most_strips * most_strips - 1) // 3
        for i in range(n_buckets + 1):
            starts[i] = 0
        for i in range(n_points):
            n_strips, bits = most_strips, scramble(points[i].y * size + points[i].x) >> 32
            while n_strips > 1 and bits % 4 == 0:
                n_strips, bits = n_strips // 2, bits // 4
            row = points[i].y * n_strips // size
            column = points[i].x * n_strips // size
            if row % 2:
                column = n_strips - 1 - column
            buckets[i] = (n_strips * n_strips - 1) // 3 + row * n_strips + column
            starts[buckets[i] + 1] += 1
        for i in range(n_buckets):
            starts[i + 1] += starts[i]
        for i in range(n_points):
            order[starts[buckets[i]]] = i
            starts[buckets[i]] += 1
        start_mesh(self)
        for i in range(n_points):
            near = self.insert(points[order[i]], near)
        for i in range(self.n_edges):
            self.edge_from[self.origin[i]] = i

    cdef int32_t insert(self, Vertex point, int32_t near) noexcept nogil:
        """Add a point that is not yet a vertex, searching from the half-edge `near`. Return a half-edge beside it.

        Its triangle is split in three, and each side that faces the point is flipped while the point is in the circle
        of the triangle beyond. A point on a side makes a flat triangle, which the first flip removes. In every triangle
        round the new vertex, the first half-edge faces it and the last one leaves it.
        """
        cdef int32_t vertex = self.n_vertices, first = locate(self, point, near) // 3 * 3
        cdef int32_t[3] triangles = [first, self.n_edges, self.n_edges + 3]
        cdef int32_t[3] corners, beyond
        cdef int32_t k, edge, twin, other, a, b, apex, left, right, outer, n_waiting = 3
        self.vertices[vertex] = point
        self.n_vertices += 1
        self.n_edges += 6
        for k in range(3):
            corners[k], beyond[k] = self.origin[first + k], self.twin[first + k]
        for k in range(3):
            set_edge(self, triangles[k], corners[k], beyond[k])
            set_edge(self, triangles[k] + 1, corners[(k + 1) % 3], triangles[(k + 1) % 3] + 2)
            self.origin[triangles[k] + 2] = vertex
            self.stack[k] = triangles[k]

        while n_waiting:
            n_waiting -= 1
            edge = self.stack[n_waiting]
            twin = self.twin[edge]
            if twin < 0:
                continue
            a, b, apex = self.origin[edge], self.origin[twin], self.origin[previous_edge(twin)]
            if not in_circle(self.vertices[b], self.vertices[a], self.vertices[apex], point):
                continue
            # (a, b, vertex) and (b, a, apex) become (a, apex, vertex) and (apex, b, vertex).
            other = twin // 3 * 3
            left, right, outer = self.twin[next_edge(twin)], self.twin[previous_edge(twin)], self.twin[edge + 1]
            set_edge(self, edge, a, left)
            set_edge(self, other, apex, right)
            set_edge(self, other + 1, b, outer)
            set_edge(self, other + 2, vertex, edge + 1)
            self.origin[edge + 1] = apex
            self.stack[n_waiting], self.stack[n_waiting + 1] = edge, other
            n_waiting += 2
        return first


cdef inline bint in_circle(Vertex a, Vertex b, Vertex c, Vertex point) noexcept nogil:
    """Whether the point is strictly inside the circle through a counterclockwise triangle."""
    return (
        squared_distance(a, point) * orientation(point, b, c)
        + squared_distance(b, point) * orientation(point, c, a)
        + squared_distance(c, point) * orientation(point, a, b)
    ) > 0


cdef inline void set_edge(Mesh mesh, int32_t edge, int32_t origin, int32_t twin) noexcept nogil:
    mesh.origin[edge], mesh.twin[edge] = origin, twin
    if twin >= 0:
        mesh.twin[twin] = edge


cdef inline void start_mesh(Mesh mesh) noexcept nogil:
    """The square alone, as two triangles."""
    cdef int32_t k
    mesh.vertices[0], mesh.vertices[1] = Vertex(-FRAME, -FRAME), Vertex(FRAME, -FRAME)
    mesh.vertices[2], mesh.vertices[3] = Vertex(FRAME, FRAME), Vertex(-FRAME, FRAME)
    for k in range(3):
        set_edge(mesh, k, k, -1)
        set_edge(mesh, 3 + k, (2 + k) % 4, -1)
    set_edge(mesh, 5, 0, 2)
    mesh.n_vertices, mesh.n_edges = N_FRAME, 6


cdef inline int32_t locate(Mesh mesh, Vertex point, int32_t edge) noexcept nogil:
    """A half-edge of a triangle that holds the point. Walk from `edge` across any side that the point is beyond."""
    cdef int n_passed = 0
    cdef int32_t following
    while n_passed < 3:
        following = next_edge(edge)
        if orientation(start_of(mesh, edge), start_of(mesh, following), point) < 0:
            edge, n_passed = next_edge(mesh.twin[edge]), 1
        else:
            edge, n_passed = following, n_passed + 1
    return edge
