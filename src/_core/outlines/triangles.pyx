"""Which triangles make up an outline.

The pixels that the outline could pass through get vertices at all their corners. No Delaunay edge crosses a unit square
between four vertices, so each such pixel is two small triangles, and its members are covered.
"""

from libc.math cimport sqrt
from libc.stdint cimport int32_t, uint8_t

from gridclust._core.common.base cimport greater, lesser
from gridclust._core.outlines.delaunay cimport (
    N_FRAME, Mesh, Vertex, next_edge, orientation, previous_edge, squared_distance, start_of,
)
from gridclust._core.outlines.lattice cimport (
    IS_EXPOSED, IS_VERTEX, NEAR_BOTTOM, NEAR_LEFT, NEAR_RIGHT, NEAR_TOP, Lattice, snapping_error,
)


cdef void choose_triangles(Mesh mesh, Lattice lattice, double longest_side) noexcept nogil:
    """Given a mesh of the sites, add the corners and set the state of each triangle."""
    find_exposed_sites(mesh, lattice, longest_side / 2)
    add_corners(mesh, lattice)
    keep_triangles(mesh, lattice, longest_side)


cdef void find_exposed_sites(Mesh mesh, Lattice lattice, double radius) noexcept nogil:
    """Flag each site whose pixel meets an empty disc of this radius.

    A triangle with a side of over twice the radius is covered by such discs, whatever vertices are added, so the
    other pixels end up inside the outline. The union of the discs is bounded by the vertices of triangles with
    larger circles, and by the discs that rest on both ends of a short side of such a triangle.
    """
    cdef int32_t first, k, edge
    cdef Vertex a, b, c
    cdef double area, height
    cdef double[3] sides  # squared
    for k in range(mesh.n_vertices):
        mesh.by_vertex[k] = -1
    for first in range(0, mesh.n_edges, 3):
        a, b, c = start_of(mesh, first), start_of(mesh, first + 1), start_of(mesh, first + 2)
        sides[0], sides[1], sides[2] = squared_distance(a, b), squared_distance(b, c), squared_distance(c, a)
        area = orientation(a, b, c) / 2.0
        # The radius of its circle is the product of its sides over four times its area. 15.99 allows for rounding.
        if sides[0] * sides[1] * sides[2] < 15.99 * area * area * radius * radius:
            continue
        for k in range(3):
            edge = first + k
            if mesh.origin[edge] < N_FRAME:
                continue
            a, b = start_of(mesh, edge), start_of(mesh, next_edge(edge))
            lattice.flags_of(a)[0] |= IS_EXPOSED
            # The disc is empty only if the triangle's own circle has its centre on this side of the edge.
            if sides[k] <= 4 * radius * radius and sides[k] <= sides[(k + 1) % 3] + sides[(k + 2) % 3]:
                height = sqrt(greater(radius * radius / sides[k] - 0.25, 0))
                expose_disc(
                    mesh, lattice, edge,
                    (a.x + b.x) / 2.0 - height * (b.y - a.y), (a.y + b.y) / 2.0 + height * (b.x - a.x),
                    radius + snapping_error(),
                )


cdef void expose_disc(Mesh mesh, Lattice lattice, int32_t start, double x, double y, double radius) noexcept nogil:
    """Flag the sites in a disc, from the origin of `start`. Delaunay edges connect the vertices of any disc."""
    cdef int32_t* seen_from = mesh.by_vertex
    cdef int32_t edge, first, other, n_waiting = 1
    cdef Vertex site
    mesh.stack[0] = mesh.origin[start]
    seen_from[mesh.origin[start]] = start
    while n_waiting:
        n_waiting -= 1
        edge = first = mesh.edge_from[mesh.stack[n_waiting]]
        while True:
            other = mesh.origin[next_edge(edge)]
            site = mesh.vertices[other]
            if seen_from[other] != start and other >= N_FRAME:
                seen_from[other] = start
                if (site.x - x) * (site.x - x) + (site.y - y) * (site.y - y) <= radius * radius:
                    lattice.flags_of(site)[0] |= IS_EXPOSED
                    mesh.stack[n_waiting] = other
                    n_waiting += 1
            edge = mesh.twin[previous_edge(edge)]
            if edge == first:
                break


cdef void add_corners(Mesh mesh, Lattice lattice) noexcept nogil:
    cdef int32_t vertex, near, x, y
    cdef uint8_t flags
    cdef Vertex site
    for vertex in range(N_FRAME, N_FRAME + lattice.sites.size):
        site, near = mesh.vertices[vertex], mesh.edge_from[vertex]
        flags = lattice.flags_of(site)[0]
        if not flags & IS_EXPOSED:
            continue
        for y in range(site.y - (flags & NEAR_BOTTOM != 0), site.y + 2 + (flags & NEAR_TOP != 0)):
            for x in range(site.x - (flags & NEAR_LEFT != 0), site.x + 2 + (flags & NEAR_RIGHT != 0)):
                if lattice.flags_of(Vertex(x, y))[0] == 0:
                    lattice.flags_of(Vertex(x, y))[0] = IS_VERTEX
                    near = mesh.insert(Vertex(x, y), near)


cdef void keep_triangles(Mesh mesh, Lattice lattice, double longest_side) noexcept nogil:
    """Keep those with short sides. Then fill notches: triangles between two kept ones, no further from a vertex."""
    cdef int32_t triangle, edge, n_beside, n_waiting = 0
    cdef double limit = longest_side * longest_side
    for triangle in range(mesh.n_edges // 3):
        mesh.states[triangle] = KEPT
        if is_on_frame(mesh, triangle):
            mesh.states[triangle] = DROPPED
        elif is_too_large(mesh, lattice, triangle, limit, False):
            mesh.states[triangle] = DROPPED
            mesh.stack[n_waiting] = triangle
            n_waiting += 1
    while n_waiting:
        n_waiting -= 1
        triangle, n_beside = mesh.stack[n_waiting], 0
        if mesh.states[triangle] == KEPT or is_on_frame(mesh, triangle):
            continue
        for edge in range(3 * triangle, 3 * triangle + 3):
            n_beside += mesh.states[mesh.twin[edge] // 3] == KEPT
        if n_beside < 2 or is_too_large(mesh, lattice, triangle, limit / 3, True):
            continue
        mesh.states[triangle] = KEPT
        for edge in range(3 * triangle, 3 * triangle + 3):
            if mesh.states[mesh.twin[edge] // 3] == DROPPED:  # at most one, which takes this one's place
                mesh.stack[n_waiting] = mesh.twin[edge] // 3
                n_waiting += 1


cdef inline bint is_on_frame(Mesh mesh, int32_t triangle) noexcept nogil:
    cdef const int32_t* corners = mesh.origin + 3 * triangle
    return min(corners[0], corners[1], corners[2]) < N_FRAME


cdef inline bint is_too_large(Mesh mesh, Lattice lattice, int32_t triangle, double limit, bint by_gap) noexcept nogil:
    """Whether a square is over the limit: of its longest side, or else of its furthest point from the corners."""
    cdef Vertex a = start_of(mesh, 3 * triangle), b = start_of(mesh, 3 * triangle + 1)
    cdef Vertex c = start_of(mesh, 3 * triangle + 2)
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
    nearest = lesser(lattice.squared_from_centre(a), lattice.squared_from_centre(b))
    nearest = lesser(nearest, lattice.squared_from_centre(c))
    nearest = greater(sqrt(nearest) - sqrt(longest / 3), 0)
    stretch = 1 + lattice.curvature * nearest * nearest
    return size > limit * stretch * stretch
