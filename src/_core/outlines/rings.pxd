cimport cython
from libc.stdint cimport int32_t, int64_t

from gridclust._core.common.vector cimport Vector
from gridclust._core.outlines.delaunay cimport Mesh
from gridclust._core.outlines.lattice cimport Lattice


cdef struct Point:
    double x, y


cdef struct Ring:
    int64_t cluster, polygon, is_hole, size


@cython.final
cdef class Rings:
    cdef Vector points, records  # of Point and of Ring
    cdef Py_ssize_t n_polygons

    cdef int trace_all(self, Mesh mesh, Lattice lattice, Py_ssize_t cluster) except -1
    cdef int trace(self, Mesh mesh, Lattice lattice, Py_ssize_t cluster, int32_t edge) except -1
    cdef tuple as_arrays(self)
