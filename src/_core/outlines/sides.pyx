"""How long the sides of an outline's triangles may be, in pixels."""

from libc.math cimport INFINITY, pow, sqrt
from libc.stdint cimport int32_t, uint32_t

from gridclust._core.common.base cimport greater, lesser
from gridclust._core.outlines.delaunay cimport N_FRAME, Mesh, Vertex, next_edge, squared_distance, start_of
from gridclust._core.outlines.lattice cimport Lattice, arc_of, snapping_error
from gridclust._core.stages.unionfind cimport find, join


cdef double USUAL_CONCAVITY = 0.7  # the default


cdef double choose_longest_side(Mesh mesh, Lattice lattice, double given_step, double concavity) noexcept nogil:
    """No point of a triangle is further from a vertex than its longest side over the root of 3."""
    cdef double step = greater(given_step, 2) if given_step else find_longest_step(mesh, lattice, 2)
    # The documented gap: a fiftieth of the width, or the longest step between members rather than sites.
    cdef double allowed = greater(lattice.width / 50, step - snapping_error()) - snapping_error()
    cdef double loosest = 1.5 * lattice.size  # over its diagonal, yet every triangle on the frame is larger
    cdef double usual = lesser(sqrt(3) * lesser(step, allowed), loosest)
    cdef double tightest = lesser(usual, step + snapping_error())
    if concavity < USUAL_CONCAVITY:
        return usual * pow(loosest / usual, 1 - concavity / USUAL_CONCAVITY)
    return usual * pow(tightest / usual, (concavity - USUAL_CONCAVITY) / (1 - USUAL_CONCAVITY))


cdef double find_longest_step(Mesh mesh, Lattice lattice, double step) noexcept nogil:
    """The longest edge of the sites' minimum spanning tree, or `step` if that is more.

    Every component must be left by some edge, so the answer is at least the longest of their shortest ways out.
    Joining all edges up to that length at least halves the components.
    """
    cdef uint32_t* parent = <uint32_t*>mesh.by_vertex
    cdef int32_t* edges = mesh.by_edge  # those that may still join two components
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
            if squared_chord(mesh, lattice, edges[i]) <= limit:
                join(parent, mesh.origin[edges[i]], mesh.origin[next_edge(edges[i])])
        for i in range(mesh.n_vertices):
            mesh.shortest[i] = INFINITY
        n_left = 0
        for i in range(n_edges):
            a, b = find(parent, mesh.origin[edges[i]]), find(parent, mesh.origin[next_edge(edges[i])])
            if a != b:
                length = squared_chord(mesh, lattice, edges[i])
                mesh.shortest[a] = lesser(mesh.shortest[a], length)
                mesh.shortest[b] = lesser(mesh.shortest[b], length)
                edges[n_left] = edges[i]
                n_left += 1
        n_edges = n_left
        for i in range(mesh.n_vertices):
            if mesh.shortest[i] < INFINITY:
                limit = greater(limit, mesh.shortest[i])
    return arc_of(sqrt(limit), lattice.curvature)


cdef inline double squared_chord(Mesh mesh, Lattice lattice, int32_t edge) noexcept nogil:
    cdef Vertex a = start_of(mesh, edge), b = start_of(mesh, next_edge(edge))
    cdef double curvature = lattice.curvature
    return squared_distance(a, b) / (
        (1 + curvature * lattice.squared_from_centre(a)) * (1 + curvature * lattice.squared_from_centre(b))
    )
