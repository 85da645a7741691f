"""The outline of each cluster: a union of Delaunay triangles, on a lattice of pixels.

1. Each pixel that holds a member becomes one vertex, its *site* (lattice.pyx).
2. The sites are triangulated (delaunay.pyx).
3. The longest step that connects the sites sets how long a triangle's sides may be (sides.pyx).
4. The triangles with short sides are kept, and notches are filled (triangles.pyx).
5. Their boundary is traced (rings.pyx).

Lengths are in pixels. On the sphere the plane is a stereographic projection, which keeps circles, and so the
triangulation.
"""

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int32_t, int64_t

from gridclust._core.outlines.delaunay cimport N_FRAME, Mesh, Vertex
from gridclust._core.outlines.lattice cimport Lattice
from gridclust._core.outlines.rings cimport Rings
from gridclust._core.outlines.sides cimport choose_longest_side
from gridclust._core.outlines.triangles cimport choose_triangles


def sort_by_cluster(
    const double[:, ::1] points,
    const int64_t[::1] cluster_of,
    const double[:, :, ::1] axes,
    int64_t[::1] places,  # IN and OUT: where the next point of each cluster goes
    double[:, ::1] in_order,  # OUT
):
    """Sort points by cluster. Given each cluster's east, north and up, they are unit vectors, and are projected."""
    cdef Py_ssize_t i, k, cluster, place
    cdef double[3] along
    cdef bint projects = axes is not None
    with nogil:
        for i in range(points.shape[0]):
            cluster = cluster_of[i]
            if cluster < 0:
                continue
            place = places[cluster]
            places[cluster] += 1
            if projects:
                for k in range(3):
                    along[k] = axes[cluster, k, 0] * points[i, 0] + axes[cluster, k, 1] * points[i, 1]
                    along[k] += axes[cluster, k, 2] * points[i, 2]
                in_order[place, 0], in_order[place, 1] = 2 * along[0] / (1 + along[2]), 2 * along[1] / (1 + along[2])
            else:
                in_order[place, 0], in_order[place, 1] = points[i, 0], points[i, 1]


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

    Returns the vertices of closed rings, and a row a ring: its cluster, its polygon, whether it is a hole, and its
    number of vertices. Shells run counterclockwise.
    """
    cdef Lattice lattice = Lattice(on_sphere)  # all clusters use the memory of these two in turn
    cdef Mesh mesh = Mesh()
    cdef Rings rings = Rings()
    cdef Py_ssize_t cluster
    for cluster in range(starts.shape[0] - 1):
        PyErr_CheckSignals()
        lattice.choose_sites(&points[starts[cluster], 0], starts[cluster + 1] - starts[cluster], least_pixels[cluster])
        pixels[cluster] = lattice.pixel
        mesh.reserve(lattice.count_corners())
        with nogil:
            mesh.triangulate(<Vertex*>lattice.sites.data, <int32_t>lattice.sites.size, lattice.size)
            choose_triangles(mesh, lattice, choose_longest_side(mesh, lattice, step / lattice.pixel, concavity))
        rings.trace_all(mesh, lattice, cluster)
        lattice.clear(mesh.vertices + N_FRAME, mesh.n_vertices - N_FRAME)
    return rings.as_arrays()
