# A Delaunay triangulation of integer points, built one point at a time. Every test is exact in 64 bits.
#
# Triangle t owns the half-edges 3t, 3t + 1 and 3t + 2, counterclockwise, so it lies on the left of each.
# Vertices 0 to 3 are the corners of a large square, which every other vertex must lie strictly inside.

from libc.stdint cimport int32_t, int64_t, uint32_t


cdef enum:
    N_FRAME = 4  # vertices
    FRAME = 8192  # their coordinates are plus or minus this, which keeps in_circle below 2**61


cdef struct Vertex:
    int32_t x, y


cdef struct Mesh:  # for n vertices, room for 6n half-edges and a stack of 2n
    Vertex* vertices
    int32_t* origin  # the vertex that a half-edge leaves
    int32_t* twin  # the same edge in the neighbouring triangle; -1 on the square's sides
    int32_t* stack
    int32_t n_vertices, n_edges


cdef inline int32_t next_edge(int32_t edge) noexcept nogil:
    return edge - 2 if <uint32_t>edge % 3 == 2 else edge + 1


cdef inline int32_t previous_edge(int32_t edge) noexcept nogil:
    return edge + 2 if <uint32_t>edge % 3 == 0 else edge - 1


cdef inline Vertex start_of(const Mesh* mesh, int32_t edge) noexcept nogil:
    return mesh.vertices[mesh.origin[edge]]


cdef inline int64_t squared_distance(Vertex a, Vertex b) noexcept nogil:
    return <int64_t>(a.x - b.x) * (a.x - b.x) + <int64_t>(a.y - b.y) * (a.y - b.y)


cdef inline int64_t orientation(Vertex a, Vertex b, Vertex c) noexcept nogil:
    """Twice the area of the triangle: positive if c is to the left of the line from a to b."""
    return <int64_t>(b.x - a.x) * (c.y - a.y) - <int64_t>(b.y - a.y) * (c.x - a.x)


cdef inline bint in_circle(Vertex a, Vertex b, Vertex c, Vertex point) noexcept nogil:
    """Whether the point is strictly inside the circle through a counterclockwise triangle."""
    return (
        squared_distance(a, point) * orientation(point, b, c)
        + squared_distance(b, point) * orientation(point, c, a)
        + squared_distance(c, point) * orientation(point, a, b)
    ) > 0


cdef inline void set_edge(Mesh* mesh, int32_t edge, int32_t origin, int32_t twin) noexcept nogil:
    mesh.origin[edge], mesh.twin[edge] = origin, twin
    if twin >= 0:
        mesh.twin[twin] = edge


cdef inline void start_mesh(Mesh* mesh) noexcept nogil:
    """The square alone, as two triangles."""
    cdef int32_t k
    mesh.vertices[0], mesh.vertices[1] = Vertex(-FRAME, -FRAME), Vertex(FRAME, -FRAME)
    mesh.vertices[2], mesh.vertices[3] = Vertex(FRAME, FRAME), Vertex(-FRAME, FRAME)
    for k in range(3):
        set_edge(mesh, k, k, -1)
        set_edge(mesh, 3 + k, (2 + k) % 4, -1)
    set_edge(mesh, 5, 0, 2)
    mesh.n_vertices, mesh.n_edges = N_FRAME, 6


cdef inline int32_t locate(const Mesh* mesh, Vertex point, int32_t edge) noexcept nogil:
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


cdef inline int32_t insert(Mesh* mesh, Vertex point, int32_t near) noexcept nogil:
    """Add a point that is not yet a vertex, searching from the half-edge `near`. Return a half-edge beside it.

    Its triangle is split in three, and each side that faces the point is flipped while the point is in the circle of
    the triangle beyond. A point on a side makes a flat triangle, which the first flip removes. In every triangle
    round the new vertex, the first half-edge faces it and the last one leaves it.
    """
    cdef int32_t vertex = mesh.n_vertices, first = locate(mesh, point, near) // 3 * 3
    cdef int32_t[3] triangles = [first, mesh.n_edges, mesh.n_edges + 3]
    cdef int32_t[3] corners, beyond
    cdef int32_t k, edge, twin, other, a, b, apex, left, right, outer, n_waiting = 3
    mesh.vertices[vertex] = point
    mesh.n_vertices += 1
    mesh.n_edges += 6
    for k in range(3):
        corners[k], beyond[k] = mesh.origin[first + k], mesh.twin[first + k]
    for k in range(3):
        set_edge(mesh, triangles[k], corners[k], beyond[k])
        set_edge(mesh, triangles[k] + 1, corners[(k + 1) % 3], triangles[(k + 1) % 3] + 2)
        mesh.origin[triangles[k] + 2] = vertex
        mesh.stack[k] = triangles[k]

    while n_waiting:
        n_waiting -= 1
        edge = mesh.stack[n_waiting]
        twin = mesh.twin[edge]
        if twin < 0:
            continue
        a, b, apex = mesh.origin[edge], mesh.origin[twin], mesh.origin[previous_edge(twin)]
        if not in_circle(mesh.vertices[b], mesh.vertices[a], mesh.vertices[apex], point):
            continue
        # (a, b, vertex) and (b, a, apex) become (a, apex, vertex) and (apex, b, vertex).
        other = twin // 3 * 3
        left, right, outer = mesh.twin[next_edge(twin)], mesh.twin[previous_edge(twin)], mesh.twin[edge + 1]
        set_edge(mesh, edge, a, left)
        set_edge(mesh, other, apex, right)
        set_edge(mesh, other + 1, b, outer)
        set_edge(mesh, other + 2, vertex, edge + 1)
        mesh.origin[edge + 1] = apex
        mesh.stack[n_waiting], mesh.stack[n_waiting + 1] = edge, other
        n_waiting += 2
    return first
