from gridclust._core.outlines.delaunay cimport Mesh
from gridclust._core.outlines.lattice cimport Lattice


cdef double choose_longest_side(Mesh mesh, Lattice lattice, double given_step, double concavity) noexcept nogil
