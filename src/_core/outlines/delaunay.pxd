cimport cython
from libc.stdint cimport int32_t, int64_t, uint32_t

from gridclust._core.common.vector cimport Vector


cdef enum:
    N_FRAME = 4  # vertices
    FRAME = 8192  # their coordinates are plus or minus this, which keeps in_circle below 2**61


cdef struct Vertex:
    int32_t x, y


@cython.final
cdef class Mesh:
    cdef Vector storage  # of all the arrays below
    cdef int32_t n_vertices, n_edges
    cdef Vertex* vertices
    cdef int32_t* origin  # the vertex that a half-edge leaves
    cdef int32_t* twin  # the same edge in the neighbouring triangle; -1 on the square's sides
    cdef int32_t* edge_from  # a half-edge that leaves each vertex, as `triangulate` left them
    cdef int32_t* states  # by triangle, for the caller

    # Scratch, for any step:
    cdef int32_t* stack  # with room for every triangle
    cdef int32_t* by_vertex
    cdef int32_t* by_edge
    cdef double* shortest  # by vertex

    cdef int reserve(self, Py_ssize_t n_points) except -1
    cdef void triangulate(self, const Vertex* points, int32_t n_points, int32_t size) noexcept nogil
    cdef int32_t insert(self, Vertex point, int32_t near) noexcept nogil


cdef inline int32_t next_edge(int32_t edge) noexcept nogil:
    return edge - 2 if <uint32_t>edge % 3 == 2 else edge + 1


cdef inline int32_t previous_edge(int32_t edge) noexcept nogil:
    return edge + 2 if <uint32_t>edge % 3 == 0 else edge - 1


cdef inline Vertex start_of(Mesh mesh, int32_t edge) noexcept nogil:
    return mesh.vertices[mesh.origin[edge]]


cdef inline int64_t squared_distance(Vertex a, Vertex b) noexcept nogil:
    return <int64_t>(a.x - b.x) * (a.x - b.x) + <int64_t>(a.y - b.y) * (a.y - b.y)


cdef inline int64_t orientation(Vertex a, Vertex b, Vertex c) noexcept nogil:
    """Twice the area of the triangle: positive if c is to the left of the line from a to b."""
    return <int64_t>(b.x - a.x) * (c.y - a.y) - <int64_t>(b.y - a.y) * (c.x - a.x)
