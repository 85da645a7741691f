"""A cluster on a square lattice of pixels. Each pixel that holds a member has a *site*, at its lower left corner."""

cimport cython
from libc.math cimport INFINITY, sqrt
from libc.stdint cimport int32_t, uint8_t

from gridclust._core.common.base cimport greater, lesser
from gridclust._core.common.vector cimport Vector
from gridclust._core.outlines.delaunay cimport Vertex


cdef enum:
    PIXELS = 320  # across a cluster, at least
    MOST_PIXELS = 2048
    MEMBERS_A_SITE = 3  # pixels are made finer while they keep this many on average, which bounds the time a member
    BORDER_PIXELS = 5  # empty ones round it, on both sides together

cdef double WORTH_REFINING = 0.7  # the share of their size that pixels must shrink to, to repay a second pass
cdef double CLEARANCE = 1.0 / 16  # every member is at least this far inside its outline


@cython.final
cdef class Lattice:
    def __cinit__(self, bint on_sphere):
        self.on_sphere, self.canvas, self.sites = on_sphere, Vector(1), Vector(sizeof(Vertex))

    cdef int choose_sites(self, const double* points, Py_ssize_t n_points, double least_pixel) except -1:
        """Find the sites. If they are few beside the members, as along a network of roads, again with finer pixels."""
        cdef double left = INFINITY, right = -INFINITY, bottom = INFINITY, top = -INFINITY, furthest = 0
        cdef double x, y, extent, width, pixel, finer
        cdef Py_ssize_t i
        for i in range(n_points):
            x, y = points[2 * i], points[2 * i + 1]
            left, right, bottom, top = lesser(left, x), greater(right, x), lesser(bottom, y), greater(top, y)
            furthest = greater(furthest, x * x + y * y)
        width = extent = greater(right - left, top - bottom)
        if self.on_sphere:  # no more than the true width
            width = lesser(extent, arc_of(extent / (1 + furthest / 4), 0.25))
        least_pixel = greater(least_pixel, extent / MOST_PIXELS)
        pixel = greater(width / PIXELS, least_pixel)
        self.place(left, bottom, extent, width, pixel)
        self.find_sites(points, n_points)
        finer = greater(pixel * sqrt(MEMBERS_A_SITE * <double>self.sites.size / n_points), least_pixel)
        if finer < WORTH_REFINING * pixel:
            self.clear(<Vertex*>self.sites.data, self.sites.size)
            self.place(left, bottom, extent, width, finer)
            self.find_sites(points, n_points)
        return 0

    cdef int place(self, double left, double bottom, double extent, double width, double pixel) except -1:
        self.left, self.bottom, self.pixel = left - 1.5 * pixel, bottom - 1.5 * pixel, pixel
        self.size, self.width = <int32_t>(extent / pixel) + BORDER_PIXELS, greater(width / pixel, PIXELS)
        if self.on_sphere:
            self.curvature = pixel * pixel / 4
            self.centre_x, self.centre_y = -self.left / pixel, -self.bottom / pixel
        if self.size * self.size > self.canvas.size:
            self.canvas.fill(max(self.size * self.size, 2 * self.canvas.size), 0)
        return 0

    cdef int find_sites(self, const double* points, Py_ssize_t n_points) except -1:
        cdef double x, y, left = self.left, bottom = self.bottom, scale = 1 / self.pixel
        cdef Py_ssize_t i, n_sites = 0
        cdef Vertex site
        cdef uint8_t* flags
        self.sites.size = 0
        self.sites.reserve(min(n_points, self.size * self.size))
        cdef Vertex* sites = <Vertex*>self.sites.data
        for i in range(n_points):
            x, y = (points[2 * i] - left) * scale, (points[2 * i + 1] - bottom) * scale
            site = Vertex(<int32_t>x, <int32_t>y)
            flags = self.flags_of(site)
            sites[n_sites] = site
            n_sites += flags[0] == 0
            x, y = x - site.x, y - site.y
            flags[0] |= IS_VERTEX | NEAR_LEFT * (x < CLEARANCE) | NEAR_RIGHT * (x > 1 - CLEARANCE)
            flags[0] |= NEAR_BOTTOM * (y < CLEARANCE) | NEAR_TOP * (y > 1 - CLEARANCE)
        self.sites.size = n_sites
        return 0

    cdef Py_ssize_t count_corners(self) noexcept:
        """The most vertices that the sites and all their corners can come to."""
        cdef Py_ssize_t i, n = 0
        cdef uint8_t flags
        for i in range(self.sites.size):
            flags = self.flags_of((<Vertex*>self.sites.data)[i])[0]
            n += (2 + (flags & NEAR_LEFT != 0) + (flags & NEAR_RIGHT != 0)) * (
                2 + (flags & NEAR_BOTTOM != 0) + (flags & NEAR_TOP != 0)
            )
        return min(n, self.size * self.size)

    cdef void clear(self, const Vertex* vertices, Py_ssize_t n_vertices) noexcept:
        cdef Py_ssize_t i
        for i in range(n_vertices):
            self.flags_of(vertices[i])[0] = 0
