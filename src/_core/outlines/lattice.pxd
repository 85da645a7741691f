cimport cython
from libc.math cimport asin, sqrt
from libc.stdint cimport int32_t, uint8_t

from gridclust._core.common.vector cimport Vector
from gridclust._core.outlines.delaunay cimport Vertex


cdef enum:  # what the canvas says of a lattice point, and of the pixel to its upper right
    IS_VERTEX = 1
    NEAR_LEFT = 2  # a member is within CLEARANCE of that side, so the next pixel must be covered too
    NEAR_RIGHT = 4
    NEAR_BOTTOM = 8
    NEAR_TOP = 16
    IS_EXPOSED = 32  # the outline could pass through it


@cython.final
cdef class Lattice:
    cdef bint on_sphere
    cdef double left, bottom, pixel  # in the units of the points
    cdef int32_t size
    cdef double width  # of the cluster
    cdef double curvature, centre_x, centre_y  # lengths at r from the centre are stretched by 1 + curvature * r * r
    cdef Vector canvas  # of flags; all zero between clusters
    cdef Vector sites  # of Vertex

    cdef int choose_sites(self, const double* points, Py_ssize_t n_points, double least_pixel) except -1
    cdef int place(self, double left, double bottom, double extent, double width, double pixel) except -1
    cdef int find_sites(self, const double* points, Py_ssize_t n_points) except -1
    cdef Py_ssize_t count_corners(self) noexcept
    cdef void clear(self, const Vertex* vertices, Py_ssize_t n_vertices) noexcept

    cdef inline uint8_t* flags_of(self, Vertex vertex) noexcept nogil:
        return <uint8_t*>self.canvas.data + vertex.y * self.size + vertex.x

    cdef inline double squared_from_centre(self, Vertex vertex) noexcept nogil:
        cdef double x = vertex.x - self.centre_x, y = vertex.y - self.centre_y
        return x * x + y * y


cdef inline double snapping_error() noexcept nogil:
    """No vertex is further from a member: (1 + CLEARANCE) times the root of 2."""
    return 1.51


cdef inline double arc_of(double chord, double curvature) noexcept nogil:
    """The distance along a sphere whose diameter is one over the root of `curvature`; 0 is the plane."""
    if curvature == 0:
        return chord
    return asin(min(chord * sqrt(curvature), 1.0)) / sqrt(curvature)
