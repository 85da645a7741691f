from gridclust._core.outlines.delaunay cimport Mesh
from gridclust._core.outlines.lattice cimport Lattice


cdef enum:  # a triangle's state; later, the number of its polygon
    DROPPED = -2
    KEPT = -1


cdef void choose_triangles(Mesh mesh, Lattice lattice, double longest_side) noexcept nogil
