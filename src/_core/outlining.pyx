"""The outline of each cluster: a union of Delaunay triangles, on a lattice of pixels.

1. Each pixel that holds a member becomes one vertex, its *site*, at its lower left corner. The sites are triangulated.
2. The longest step that connects the sites sets how long a triangle's sides may be.
3. The pixels that the outline could pass through get vertices at their other corners too. No Delaunay edge crosses a
   unit square between four vertices, so each such pixel is two small triangles, and its members are covered.
4. The triangles with short sides are kept, notches are filled, and the boundary is traced.

The vertices are integers, so the rings never cross. Lengths are in pixels. On the sphere the plane is a stereographic
projection, which keeps circles, and so the triangulation.
"""

import numpy as np

cimport cython
from base cimport greater, lesser, scramble
from cpython.exc cimport PyErr_CheckSignals
from delaunay cimport (N_FRAME, Mesh, Vertex, insert, next_edge, orientation, previous_edge, squared_distance,
                       start_mesh, start_of)
from libc.math cimport INFINITY, asin, pow, sqrt
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from unionfind cimport find, join


cdef enum:
    PIXELS = 320  # across a cluster, at least
    MOST_PIXELS = 2048
    MEMBERS_A_SITE = 3  # pixels are made finer while they keep this many on average, which bounds the time a member
    BORDER_PIXELS = 5  # empty ones round it, on both sides together

cdef enum:  # what the canvas says of a lattice point, and of the pixel to its upper right
    IS_VERTEX = 1
    NEAR_LEFT = 2  # a member is within CLEARANCE of that side, so the next pixel must be covered too
    NEAR_RIGHT = 4
    NEAR_BOTTOM = 8
    NEAR_TOP = 16
    IS_EXPOSED = 32  # the outline could pass through it

cdef enum:  # a triangle's state; later, the number of its polygon
    DROPPED = -2
    KEPT = -1

cdef double CLEARANCE = 1.0 / 16  # every member is at least this far inside its outline
cdef double SLACK = 1.51  # no vertex is further from a member: (1 + CLEARANCE) times the root of 2
cdef double USUAL_CONCAVITY = 0.7  # the default


cdef struct Lattice:
    double left, bottom, pixel  # in the units of the points
    int32_t size
    double width  # of the cluster
    double curvature, centre_x, centre_y  # lengths at r from the centre are stretched by 1 + curvature * r * r


def group_points(
    const double[:, ::1] points,
    const int64_t[::1] groups,
    const double[:, :, ::1] axes,
    int64_t[::1] places,  # IN and OUT: where the next point of each group goes
    double[:, ::1] grouped,  # OUT
):
    """Sort points by group. Given each group's east, north and up, they are unit vectors, and are projected."""
    cdef Py_ssize_t i, k, group, place
    cdef double[3] along
    cdef bint projects = axes is not None
    with nogil:
        for i in range(points.shape[0]):
            group = groups[i]
            if group < 0:
                continue
            place = places[group]
            places[group] += 1
            if projects:
                for k in range(3):
                    along[k] = axes[group, k, 0] * points[i, 0] + axes[group, k, 1] * points[i, 1]
                    along[k] += axes[group, k, 2] * points[i, 2]
                grouped[place, 0], grouped[place, 1] = 2 * along[0] / (1 + along[2]), 2 * along[1] / (1 + along[2])
            else:
                grouped[place, 0], grouped[place, 1] = points[i, 0], points[i, 1]


def trace_outlines(
    const double[:, ::1] points,
    const int64_t[::1] starts,
    const double[::1] least_pixels,
    double step,
    bint on_sphere,
    double concavity,
    double[::1] pixels,  # OUT
):
    """Outline each points[starts[k]:starts[k + 1]], none empty, with this longest step, or if it is 0, with its own.

    Returns the vertices of closed rings, and a row a ring: its group, its polygon, whether it is a hole, and its number
    of vertices. Shells run counterclockwise.
    """
    cdef Outliner outliner = Outliner(np.diff(starts).max(initial=0), on_sphere)
    cdef Py_ssize_t group
    cdef double longest_side
    for group in range(starts.shape[0] - 1):
        PyErr_CheckSignals()
        outliner.choose_sites(&points[starts[group], 0], starts[group + 1] - starts[group], least_pixels[group])
        outliner.reserve_mesh()
        with nogil:
            outliner.triangulate_sites()
            pixels[group] = outliner.lattice.pixel
            longest_side = outliner.choose_longest_side(step / pixels[group], concavity)
            outliner.find_exposed_sites(longest_side / 2)
            outliner.add_corners()
            outliner.keep_triangles(longest_side)
        outliner.trace_rings(group)
        outliner.clear_canvas()
    return np.asarray(outliner.traced[:outliner.n_traced]), np.asarray(outliner.rings[:outliner.n_rings])


@cython.final
cdef class Outliner:
    """The steps for one cluster, and the memory that all clusters use in turn."""

    cdef bint on_sphere
    cdef Lattice lattice
    cdef Mesh mesh
    cdef list arrays  # own the memory that the pointers below point to
    cdef Py_ssize_t capacity  # in vertices
    cdef uint8_t[::1] canvas  # all zero between clusters
    cdef Vertex[::1] sites
    cdef int32_t n_sites
    cdef int32_t* edge_from  # by vertex
    cdef int32_t* by_vertex  # scratch
    cdef int32_t* by_edge  # scratch
    cdef double* shortest  # by vertex
    cdef int32_t* states  # by triangle
    cdef double[:, ::1] traced
    cdef int64_t[:, ::1] rings
    cdef Py_ssize_t n_traced, n_rings, n_polygons

    def __init__(self, Py_ssize_t most_points, bint on_sphere):
        cdef Py_ssize_t most_size = MOST_PIXELS + BORDER_PIXELS
        self.on_sphere = on_sphere
        self.canvas = np.zeros(1, np.uint8)
        self.sites = np.empty(min(most_points, most_size * most_size), "i4, i4")
        self.traced, self.rings = np.empty((64, 2)), np.empty((64, 4), np.int64)

    cdef int reserve_mesh(self) except -1:
        """Make room for the sites and all their corners."""
        cdef Py_ssize_t i, n = 0
        cdef uint8_t flags
        for i in range(self.n_sites):
            flags = self.flags_of(self.sites[i])[0]
            n += (2 + (flags & NEAR_LEFT != 0) + (flags & NEAR_RIGHT != 0)) * (
                2 + (flags & NEAR_BOTTOM != 0) + (flags & NEAR_TOP != 0)
            )
        n = N_FRAME + min(n, self.lattice.size * self.lattice.size)
        if n <= self.capacity:
            return 0
        self.capacity = n = n + n // 4
        self.arrays = []
        self.mesh.vertices = <Vertex*>self.keep(np.empty(2 * n, np.int32))
        self.mesh.origin = <int32_t*>self.keep(np.empty(6 * n, np.int32))
        self.mesh.twin = <int32_t*>self.keep(np.empty(6 * n, np.int32))
        self.mesh.stack = <int32_t*>self.keep(np.empty(2 * n, np.int32))
        self.edge_from = <int32_t*>self.keep(np.empty(n, np.int32))
        self.by_vertex = <int32_t*>self.keep(np.empty(n, np.int32))
        self.by_edge = <int32_t*>self.keep(np.empty(6 * n, np.int32))
        self.shortest = <double*>self.keep(np.empty(n))
        self.states = <int32_t*>self.keep(np.empty(2 * n, np.int32))
        return 0

    cdef void* keep(self, array) except NULL:
        cdef uint8_t[::1] memory = array.view(np.uint8)
        self.arrays.append(array)
        return &memory[0]

    cdef inline uint8_t* flags_of(self, Vertex vertex) noexcept nogil:
        return &self.canvas[vertex.y * self.lattice.size + vertex.x]

    cdef void clear_canvas(self) noexcept nogil:
        cdef int32_t vertex
        for vertex in range(N_FRAME, self.mesh.n_vertices):
            self.flags_of(self.mesh.vertices[vertex])[0] = 0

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
        self.place_lattice(left, bottom, extent, width, pixel)
        self.find_sites(points, n_points)
        finer = greater(pixel * sqrt(MEMBERS_A_SITE * <double>self.n_sites / n_points), least_pixel)
        if finer < 0.7 * pixel:
            for i in range(self.n_sites):
                self.flags_of(self.sites[i])[0] = 0
            self.place_lattice(left, bottom, extent, width, finer)
            self.find_sites(points, n_points)
        return 0

    cdef int place_lattice(self, double left, double bottom, double extent, double width, double pixel) except -1:
        cdef int32_t size = <int32_t>(extent / pixel) + BORDER_PIXELS
        left, bottom = left - 1.5 * pixel, bottom - 1.5 * pixel
        self.lattice = Lattice(left, bottom, pixel, size, greater(width / pixel, PIXELS), 0, 0, 0)
        if self.on_sphere:
            self.lattice.curvature = pixel * pixel / 4
            self.lattice.centre_x, self.lattice.centre_y = -left / pixel, -bottom / pixel
        if size * size > self.canvas.shape[0]:
            self.canvas = np.zeros(2 * size * size, np.uint8)
        return 0

    cdef void find_sites(self, const double* points, Py_ssize_t n_points) noexcept nogil:
        cdef double x, y, left = self.lattice.left, bottom = self.lattice.bottom, scale = 1 / self.lattice.pixel
        cdef Py_ssize_t i
        cdef Vertex site
        cdef uint8_t* flags
        cdef int32_t n_sites = 0
        for i in range(n_points):
            x, y = (points[2 * i] - left) * scale, (points[2 * i + 1] - bottom) * scale
            site = Vertex(<int32_t>x, <int32_t>y)
            flags = self.flags_of(site)
            self.sites[n_sites] = site
            n_sites += flags[0] == 0
            x, y = x - site.x, y - site.y
            flags[0] |= IS_VERTEX | NEAR_LEFT * (x < CLEARANCE) | NEAR_RIGHT * (x > 1 - CLEARANCE)
            flags[0] |= NEAR_BOTTOM * (y < CLEARANCE) | NEAR_TOP * (y > 1 - CLEARANCE)
        self.n_sites = n_sites

    cdef void triangulate_sites(self) noexcept nogil:
        """Insert the sites in random rounds, each four times the last, and within a round along a winding path.

        The rounds keep the flips few, and the path keeps each search short. The order comes from a counting sort.
        """
        cdef int32_t* buckets = self.by_vertex
        cdef int32_t* starts = self.by_edge
        cdef int32_t* order = self.edge_from
        cdef int32_t i, n_buckets, n_strips, row, column, most_strips = 1, near = 0
        cdef uint64_t bits
        while 8 * most_strips * most_strips <= self.n_sites:
            most_strips *= 2
        n_buckets = (4 * most_strips * most_strips - 1) // 3
        for i in range(n_buckets + 1):
            starts[i] = 0
        for i in range(self.n_sites):
            n_strips, bits = most_strips, scramble(self.sites[i].y * self.lattice.size + self.sites[i].x) >> 32
            while n_strips > 1 and bits % 4 == 0:
                n_strips, bits = n_strips // 2, bits // 4
            row = self.sites[i].y * n_strips // self.lattice.size
            column = self.sites[i].x * n_strips // self.lattice.size
            if row % 2:
                column = n_strips - 1 - column
            buckets[i] = (n_strips * n_strips - 1) // 3 + row * n_strips + column
            starts[buckets[i] + 1] += 1
        for i in range(n_buckets):
            starts[i + 1] += starts[i]
        for i in range(self.n_sites):
            order[starts[buckets[i]]] = i
            starts[buckets[i]] += 1
        start_mesh(&self.mesh)
        for i in range(self.n_sites):
            near = insert(&self.mesh, self.sites[order[i]], near)
        for i in range(self.mesh.n_edges):
            self.edge_from[self.mesh.origin[i]] = i

    cdef double find_longest_step(self, double step) noexcept nogil:
        """The longest edge of the sites' minimum spanning tree, or `step` if that is more.

        Every component must be left by some edge, so the answer is at least the longest of their shortest ways out.
        Joining all edges up to that length at least halves the components.
        """
        cdef uint32_t* parent = <uint32_t*>self.by_vertex
        cdef int32_t* edges = self.by_edge  # those that may still join two components
        cdef const Mesh* mesh = &self.mesh
        cdef int32_t i, edge, n_left, n_edges = 0
        cdef uint32_t a, b
        cdef double length, limit = step * step
        for i in range(mesh.n_vertices):
            parent[i] = i
        for edge in range(mesh.n_edges):
            edges[n_edges] = edge
            n_edges += N_FRAME <= mesh.origin[edge] < mesh.origin[next_edge(edge)]
        while n_edges:
            for i in range(n_edges):
                if self.squared_chord(edges[i]) <= limit:
                    join(parent, mesh.origin[edges[i]], mesh.origin[next_edge(edges[i])])
            for i in range(mesh.n_vertices):
                self.shortest[i] = INFINITY
            n_left = 0
            for i in range(n_edges):
                a, b = find(parent, mesh.origin[edges[i]]), find(parent, mesh.origin[next_edge(edges[i])])
                if a != b:
                    length = self.squared_chord(edges[i])
                    self.shortest[a] = lesser(self.shortest[a], length)
                    self.shortest[b] = lesser(self.shortest[b], length)
                    edges[n_left] = edges[i]
                    n_left += 1
            n_edges = n_left
            for i in range(mesh.n_vertices):
                if self.shortest[i] < INFINITY:
                    limit = greater(limit, self.shortest[i])
        return arc_of(sqrt(limit), self.lattice.curvature)

    cdef inline double squared_chord(self, int32_t edge) noexcept nogil:
        cdef Vertex a = start_of(&self.mesh, edge), b = start_of(&self.mesh, next_edge(edge))
        cdef double curvature = self.lattice.curvature
        return squared_distance(a, b) / (
            (1 + curvature * self.squared_from_centre(a)) * (1 + curvature * self.squared_from_centre(b))
        )

    cdef inline double squared_from_centre(self, Vertex vertex) noexcept nogil:
        cdef double x = vertex.x - self.lattice.centre_x, y = vertex.y - self.lattice.centre_y
        return x * x + y * y

    cdef double choose_longest_side(self, double given_step, double concavity) noexcept nogil:
        """No point of a triangle is further from a vertex than its longest side over the root of 3."""
        cdef double step = greater(given_step, 2) if given_step else self.find_longest_step(2)
        cdef double allowed = greater(self.lattice.width / 50, step - SLACK) - SLACK  # a step is between sites
        cdef double loosest = 1.5 * self.lattice.size  # over its diagonal, yet every triangle on the frame is larger
        cdef double usual = lesser(sqrt(3) * lesser(step, allowed), loosest)
        cdef double tightest = lesser(usual, step + SLACK)
        if concavity < USUAL_CONCAVITY:
            return usual * pow(loosest / usual, 1 - concavity / USUAL_CONCAVITY)
        return usual * pow(tightest / usual, (concavity - USUAL_CONCAVITY) / (1 - USUAL_CONCAVITY))

    cdef void find_exposed_sites(self, double radius) noexcept nogil:
        """Flag each site whose pixel meets an empty disc of this radius.

        A triangle with a side of over twice the radius is covered by such discs, whatever vertices are added, so the
        other pixels end up inside the outline. The union of the discs is bounded by the vertices of triangles with
        larger circles, and by the discs that rest on both ends of a short side of such a triangle.
        """
        cdef const Mesh* mesh = &self.mesh
        cdef int32_t first, k, edge
        cdef Vertex a, b, c
        cdef double area, height
        cdef double[3] sides  # squared
        for k in range(mesh.n_vertices):
            self.by_vertex[k] = -1
        for first in range(0, mesh.n_edges, 3):
            a, b, c = start_of(mesh, first), start_of(mesh, first + 1), start_of(mesh, first + 2)
            sides[0], sides[1], sides[2] = squared_distance(a, b), squared_distance(b, c), squared_distance(c, a)
            area = orientation(a, b, c) / 2.0
            if sides[0] * sides[1] * sides[2] < 15.99 * area * area * radius * radius:  # its circle is smaller
                continue
            for k in range(3):
                edge = first + k
                if mesh.origin[edge] < N_FRAME:
                    continue
                a, b = start_of(mesh, edge), start_of(mesh, next_edge(edge))
                self.flags_of(a)[0] |= IS_EXPOSED
                # The disc is empty only if the triangle's own circle has its centre on this side of the edge.
                if sides[k] <= 4 * radius * radius and sides[k] <= sides[(k + 1) % 3] + sides[(k + 2) % 3]:
                    height = sqrt(greater(radius * radius / sides[k] - 0.25, 0))
                    self.expose_disc(
                        edge, (a.x + b.x) / 2.0 - height * (b.y - a.y), (a.y + b.y) / 2.0 + height * (b.x - a.x),
                        radius + SLACK,
                    )

    cdef void expose_disc(self, int32_t start, double x, double y, double radius) noexcept nogil:
        """Flag the sites in a disc, from the origin of `start`. Delaunay edges connect the vertices of any disc."""
        cdef const Mesh* mesh = &self.mesh
        cdef int32_t* seen_from = self.by_vertex
        cdef int32_t edge, first, other, n_waiting = 1
        cdef Vertex site
        mesh.stack[0] = mesh.origin[start]
        seen_from[mesh.origin[start]] = start
        while n_waiting:
            n_waiting -= 1
            edge = first = self.edge_from[mesh.stack[n_waiting]]
            while True:
                other = mesh.origin[next_edge(edge)]
                site = mesh.vertices[other]
                if seen_from[other] != start and other >= N_FRAME:
                    seen_from[other] = start
                    if (site.x - x) * (site.x - x) + (site.y - y) * (site.y - y) <= radius * radius:
                        self.flags_of(site)[0] |= IS_EXPOSED
                        mesh.stack[n_waiting] = other
                        n_waiting += 1
                edge = mesh.twin[previous_edge(edge)]
                if edge == first:
                    break

    cdef void add_corners(self) noexcept nogil:
        cdef int32_t vertex, near, x, y
        cdef uint8_t flags
        cdef Vertex site
        for vertex in range(N_FRAME, N_FRAME + self.n_sites):
            site, near = self.mesh.vertices[vertex], self.edge_from[vertex]
            flags = self.flags_of(site)[0]
            if not flags & IS_EXPOSED:
                continue
            for y in range(site.y - (flags & NEAR_BOTTOM != 0), site.y + 2 + (flags & NEAR_TOP != 0)):
                for x in range(site.x - (flags & NEAR_LEFT != 0), site.x + 2 + (flags & NEAR_RIGHT != 0)):
                    if self.flags_of(Vertex(x, y))[0] == 0:
                        self.flags_of(Vertex(x, y))[0] = IS_VERTEX
                        near = insert(&self.mesh, Vertex(x, y), near)

    cdef void keep_triangles(self, double longest_side) noexcept nogil:
        """Keep those with short sides. Then fill notches: triangles between two kept ones, no further from a vertex."""
        cdef const Mesh* mesh = &self.mesh
        cdef int32_t triangle, edge, n_beside, n_waiting = 0
        cdef double limit = longest_side * longest_side
        for triangle in range(mesh.n_edges // 3):
            self.states[triangle] = KEPT
            if self.is_on_frame(triangle):
                self.states[triangle] = DROPPED
            elif self.is_too_large(triangle, limit, False):
                self.states[triangle] = DROPPED
                mesh.stack[n_waiting] = triangle
                n_waiting += 1
        while n_waiting:
            n_waiting -= 1
            triangle, n_beside = mesh.stack[n_waiting], 0
            if self.states[triangle] == KEPT or self.is_on_frame(triangle):
                continue
            for edge in range(3 * triangle, 3 * triangle + 3):
                n_beside += self.states[mesh.twin[edge] // 3] == KEPT
            if n_beside < 2 or self.is_too_large(triangle, limit / 3, True):
                continue
            self.states[triangle] = KEPT
            for edge in range(3 * triangle, 3 * triangle + 3):
                if self.states[mesh.twin[edge] // 3] == DROPPED:  # at most one, which takes this one's place
                    mesh.stack[n_waiting] = mesh.twin[edge] // 3
                    n_waiting += 1

    cdef inline bint is_on_frame(self, int32_t triangle) noexcept nogil:
        cdef const int32_t* corners = self.mesh.origin + 3 * triangle
        return min(corners[0], corners[1], corners[2]) < N_FRAME

    cdef inline bint is_too_large(self, int32_t triangle, double limit, bint by_gap) noexcept nogil:
        """Whether a square is over the limit: of its longest side, or else of its furthest point from the corners."""
        cdef Vertex a = start_of(&self.mesh, 3 * triangle), b = start_of(&self.mesh, 3 * triangle + 1)
        cdef Vertex c = start_of(&self.mesh, 3 * triangle + 2)
        cdef double ab = squared_distance(a, b), bc = squared_distance(b, c), ca = squared_distance(c, a)
        cdef double longest = greater(greater(ab, bc), ca), shortest = lesser(lesser(ab, bc), ca)
        cdef double middle = ab + bc + ca - longest - shortest, size = longest, nearest, stretch
        if by_gap and longest < middle + shortest:  # acute: the centre of its circle
            size = ab * bc * ca / (4.0 * orientation(a, b, c) * orientation(a, b, c))
        elif by_gap:  # where the bisector of the middle side meets the longest
            size = longest * middle * middle / ((longest + middle - shortest) * (longest + middle - shortest))
        if size <= limit:
            return False
        # Allow for the least that the projection can have stretched any part of it.
        nearest = lesser(lesser(self.squared_from_centre(a), self.squared_from_centre(b)), self.squared_from_centre(c))
        nearest = greater(sqrt(nearest) - sqrt(longest / 3), 0)
        stretch = 1 + self.lattice.curvature * nearest * nearest
        return size > limit * stretch * stretch

    cdef int trace_rings(self, Py_ssize_t group) except -1:
        """Each set of kept triangles that their sides connect is a polygon."""
        cdef const Mesh* mesh = &self.mesh
        cdef int32_t* n_visits = self.by_vertex
        cdef int32_t* is_boundary = self.by_edge
        cdef int32_t seed, triangle, edge, other, n_waiting, n_polygons = 0, n_boundary = 0
        for other in range(mesh.n_vertices):
            n_visits[other] = 0
        for seed in range(mesh.n_edges // 3):
            if self.states[seed] != KEPT:
                continue
            self.states[seed], mesh.stack[0], n_waiting = n_polygons, seed, 1
            while n_waiting:
                n_waiting -= 1
                triangle = mesh.stack[n_waiting]
                for edge in range(3 * triangle, 3 * triangle + 3):
                    other = mesh.twin[edge] // 3
                    is_boundary[edge] = self.states[other] == DROPPED
                    if is_boundary[edge]:
                        n_visits[mesh.origin[edge]] += 1
                        n_boundary += 1
                    elif self.states[other] == KEPT:
                        self.states[other], mesh.stack[n_waiting] = n_polygons, other
                        n_waiting += 1
            n_polygons += 1

        if self.n_traced + 2 * n_boundary > self.traced.shape[0]:
            self.traced = np.resize(self.traced, (2 * self.n_traced + 2 * n_boundary, 2))
        if self.n_rings + n_boundary // 3 > self.rings.shape[0]:
            self.rings = np.resize(self.rings, (2 * self.n_rings + n_boundary // 3, 4))
        for edge in range(mesh.n_edges):
            if self.states[edge // 3] != DROPPED and is_boundary[edge]:
                self.trace_ring(group, edge)
        self.n_polygons += n_polygons
        return 0

    cdef void trace_ring(self, Py_ssize_t group, int32_t edge) noexcept:
        """Follow the boundary. Turning round each vertex on the outside keeps a ring from touching itself."""
        cdef const Mesh* mesh = &self.mesh
        cdef int32_t* n_visits = self.by_vertex
        cdef int32_t* is_boundary = self.by_edge
        cdef int32_t following, polygon = self.states[edge // 3]
        cdef Py_ssize_t first = self.n_traced
        cdef int64_t area = 0
        cdef Vertex a, b
        while is_boundary[edge]:
            is_boundary[edge] = False
            following = mesh.twin[edge]
            while self.states[following // 3] != polygon:
                following = mesh.twin[previous_edge(following)]
            a, b = start_of(mesh, edge), start_of(mesh, following)
            area += orientation(Vertex(0, 0), a, b)
            # A vertex on a straight line is left out, unless another ring touches it there.
            if orientation(a, b, start_of(mesh, next_edge(following))) != 0 or n_visits[mesh.origin[following]] > 1:
                self.traced[self.n_traced, 0] = self.lattice.left + b.x * self.lattice.pixel
                self.traced[self.n_traced, 1] = self.lattice.bottom + b.y * self.lattice.pixel
                self.n_traced += 1
            edge = following
        self.traced[self.n_traced, 0], self.traced[self.n_traced, 1] = self.traced[first, 0], self.traced[first, 1]
        self.n_traced += 1
        self.rings[self.n_rings, 0], self.rings[self.n_rings, 1] = group, self.n_polygons + polygon
        self.rings[self.n_rings, 2], self.rings[self.n_rings, 3] = area < 0, self.n_traced - first
        self.n_rings += 1


cdef inline double arc_of(double chord, double curvature) noexcept nogil:
    """The distance along a sphere whose diameter is one over the root of `curvature`; 0 is the plane."""
    if curvature == 0:
        return chord
    return asin(lesser(chord * sqrt(curvature), 1)) / sqrt(curvature)
