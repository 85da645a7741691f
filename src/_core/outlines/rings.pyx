"""The boundaries of the kept triangles, as closed rings. The vertices are integers, so rings never cross."""

import numpy as np

cimport cython
from cpython.bytearray cimport PyByteArray_FromStringAndSize
from libc.stdint cimport int32_t, int64_t

from gridclust._core.common.vector cimport Vector
from gridclust._core.outlines.delaunay cimport Mesh, Vertex, next_edge, orientation, previous_edge, start_of
from gridclust._core.outlines.lattice cimport Lattice
from gridclust._core.outlines.triangles cimport DROPPED, KEPT


@cython.final
cdef class Rings:
    def __cinit__(self):
        self.points, self.records = Vector(sizeof(Point)), Vector(sizeof(Ring))

    cdef int trace_all(self, Mesh mesh, Lattice lattice, Py_ssize_t cluster) except -1:
        """Each set of kept triangles that their sides connect is a polygon."""
        cdef int32_t* n_visits = mesh.by_vertex
        cdef int32_t* is_boundary = mesh.by_edge
        cdef int32_t seed, triangle, edge, other, n_waiting, n_polygons = 0
        for other in range(mesh.n_vertices):
            n_visits[other] = 0
        for seed in range(mesh.n_edges // 3):
            if mesh.states[seed] != KEPT:
                continue
            mesh.states[seed], mesh.stack[0], n_waiting = n_polygons, seed, 1
            while n_waiting:
                n_waiting -= 1
                triangle = mesh.stack[n_waiting]
                for edge in range(3 * triangle, 3 * triangle + 3):
                    other = mesh.twin[edge] // 3
                    is_boundary[edge] = mesh.states[other] == DROPPED
                    if is_boundary[edge]:
                        n_visits[mesh.origin[edge]] += 1
                    elif mesh.states[other] == KEPT:
                        mesh.states[other], mesh.stack[n_waiting] = n_polygons, other
                        n_waiting += 1
            n_polygons += 1

        for edge in range(mesh.n_edges):
            if mesh.states[edge // 3] != DROPPED and is_boundary[edge]:
                self.trace(mesh, lattice, cluster, edge)
        self.n_polygons += n_polygons
        return 0

    cdef int trace(self, Mesh mesh, Lattice lattice, Py_ssize_t cluster, int32_t edge) except -1:
        """Follow the boundary. Turning round each vertex on the outside keeps a ring from touching itself."""
        cdef int32_t* n_visits = mesh.by_vertex
        cdef int32_t* is_boundary = mesh.by_edge
        cdef int32_t following, polygon = mesh.states[edge // 3]
        cdef Py_ssize_t first = self.points.size
        cdef int64_t area = 0
        cdef Vertex a, b
        cdef Point point
        while is_boundary[edge]:
            is_boundary[edge] = False
            following = mesh.twin[edge]
            while mesh.states[following // 3] != polygon:
                following = mesh.twin[previous_edge(following)]
            a, b = start_of(mesh, edge), start_of(mesh, following)
            area += orientation(Vertex(0, 0), a, b)
            # A vertex on a straight line is left out, unless another ring touches it there.
            if orientation(a, b, start_of(mesh, next_edge(following))) != 0 or n_visits[mesh.origin[following]] > 1:
                point = Point(lattice.left + b.x * lattice.pixel, lattice.bottom + b.y * lattice.pixel)
                (<Point*>self.points.extend(1))[0] = point
            edge = following
        point = (<Point*>self.points.data)[first]
        (<Point*>self.points.extend(1))[0] = point
        cdef Ring ring = Ring(cluster, self.n_polygons + polygon, area < 0, self.points.size - first)
        (<Ring*>self.records.extend(1))[0] = ring
        return 0

    cdef tuple as_arrays(self):
        """The points, and a row for each ring."""
        return copy_rows(self.points, np.float64), copy_rows(self.records, np.int64)


cdef object copy_rows(Vector vector, dtype):
    values = np.frombuffer(PyByteArray_FromStringAndSize(vector.data, vector.size * vector.item_size), dtype)
    return values.reshape(-1, vector.item_size // values.itemsize)
