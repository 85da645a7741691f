"""The condensed tree, from one pass over the gaps of the dendrogram.

A *part* is a run of places that is connected at some distance, its *level*: the widest gap inside it. Cutting all its
gaps of that width leaves its smaller parts. With min_cluster_size = 3:

    places   a   b   c   d   e   f   g
    gaps       1   1   4   2   1   4          the part of level 4 has the parts abc, def and g
    clusters [    0    ] [    1    ]          so cluster 2 splits into 0 and 1, and g falls out of it

A part ends at the first gap that is wider than its level. So the parts that are still open lie on a stack, narrowest on
top, and each is closed after all its own parts. A closed part of min_cluster_size rows is a cluster, and waits on a
second stack for the part around it. If that finds one cluster in itself, the cluster goes on. If it finds none or
several, it starts a new one. Its other rows fall out of its cluster at its level.

A stability gets one term for each level of its cluster, from the bottom up. Neither the terms nor their order depend on
the order of the rows, so their sum does not.
"""

import numpy as np

from libc.math cimport INFINITY
from libc.stdint cimport uint32_t

from gridclust._core.common.base cimport NOISE


cdef struct OpenPart:
    double level
    Py_ssize_t start


cdef struct Waiting:  # a cluster, as far up as it has been followed
    double density  # 1 / level
    double stability
    uint32_t start, stop, cluster


cdef struct Tree:
    uint32_t* homes
    double* exits
    uint32_t* parents
    uint32_t* sizes
    double* deaths
    double* stabilities
    Py_ssize_t n_clusters
    Waiting* waiting
    Py_ssize_t n_waiting


def condense(
    const double[::1] gaps, Py_ssize_t min_cluster_size,
    uint32_t[::1] homes,  # OUT: by place, the cluster that the row falls out of
    double[::1] exits,  # OUT: by place, the distance at which it does
    uint32_t[::1] parents,  # OUT: by cluster, as are the rest. NOISE for the root.
    uint32_t[::1] sizes,  # OUT
    double[::1] deaths,  # OUT: the distance at which it splits or vanishes
    double[::1] stabilities,  # OUT
):
    """Returns the number of clusters. Each comes after its children. min_cluster_size is from 2 to all rows."""
    cdef Py_ssize_t n_rows = homes.shape[0], stop, start, depth = 0
    cdef unsigned char[::1] open_memory = np.empty((n_rows + 1) * sizeof(OpenPart), np.uint8)
    cdef unsigned char[::1] waiting_memory = np.empty((n_rows // min_cluster_size) * sizeof(Waiting), np.uint8)
    cdef OpenPart* parts = <OpenPart*>&open_memory[0]
    cdef Tree tree = Tree(
        &homes[0], &exits[0], &parents[0], &sizes[0], &deaths[0], &stabilities[0], 0, <Waiting*>&waiting_memory[0], 0
    )
    cdef double gap
    with nogil:
        parts[0] = OpenPart(INFINITY, 0)  # no gap closes it, and it has rows only if some gaps are infinite
        for stop in range(1, n_rows):
            gap, start = gaps[stop - 1], stop - 1
            while parts[depth].level < gap:
                start = parts[depth].start
                if stop - start >= min_cluster_size:
                    close_part(&tree, parts[depth].level, start, stop)
                depth -= 1
            if parts[depth].level > gap:
                depth += 1
                parts[depth] = OpenPart(gap, start)
        start = n_rows
        while start > 0:
            start = parts[depth].start
            if n_rows - start >= min_cluster_size:
                close_part(&tree, parts[depth].level, start, n_rows)
            depth -= 1
        rise_to(tree.waiting, 0)
        finish_cluster(&tree, tree.waiting, NOISE)
    return tree.n_clusters


cdef inline void close_part(Tree* tree, double level, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    cdef double density = 1 / level if level > 0 else INFINITY
    cdef Py_ssize_t i, first = tree.n_waiting, place = start
    cdef Waiting* inner
    cdef uint32_t cluster
    while first > 0 and tree.waiting[first - 1].start >= start:
        first -= 1
    if tree.n_waiting - first == 1:
        inner = tree.waiting + first
        rise_to(inner, density)
        fall_out(tree, start, inner.start, inner.cluster, level)
        fall_out(tree, inner.stop, stop, inner.cluster, level)
        inner.start, inner.stop = <uint32_t>start, <uint32_t>stop
        return
    cluster = <uint32_t>tree.n_clusters
    tree.n_clusters += 1
    tree.deaths[cluster] = level
    for i in range(first, tree.n_waiting):
        inner = tree.waiting + i
        rise_to(inner, density)
        finish_cluster(tree, inner, cluster)
        fall_out(tree, place, inner.start, cluster, level)
        place = inner.stop
    fall_out(tree, place, stop, cluster, level)
    tree.waiting[first] = Waiting(density, 0, <uint32_t>start, <uint32_t>stop, cluster)
    tree.n_waiting = first + 1


cdef inline void rise_to(Waiting* inner, double density) noexcept nogil:
    if inner.density > density:  # both may be infinite
        inner.stability += (inner.stop - inner.start) * (inner.density - density)
    inner.density = density


cdef inline void finish_cluster(Tree* tree, const Waiting* inner, uint32_t parent) noexcept nogil:
    tree.parents[inner.cluster] = parent
    tree.sizes[inner.cluster] = inner.stop - inner.start
    tree.stabilities[inner.cluster] = inner.stability


cdef inline void fall_out(Tree* tree, Py_ssize_t start, Py_ssize_t stop, uint32_t cluster, double level) noexcept nogil:
    cdef Py_ssize_t place
    for place in range(start, stop):
        tree.homes[place], tree.exits[place] = cluster, level
