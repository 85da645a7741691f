# The one union-find. Lock-free: a parent is always lower than its child, so no order of writes makes a cycle.

from libc.stdint cimport uint32_t

from gridclust._core.common.base cimport load, rarely, replace, store


cdef inline uint32_t find(uint32_t* parent, uint32_t node) noexcept nogil:
    cdef uint32_t above = load(parent + node)
    cdef uint32_t top = load(parent + above)
    while above != top:
        store(parent + node, top)
        node = top
        above = load(parent + node)
        top = load(parent + above)
    return above


cdef inline uint32_t join(uint32_t* parent, uint32_t a, uint32_t b) noexcept nogil:
    """Put a and b in one set, and return its root."""
    cdef uint32_t low, high
    while True:
        a = find(parent, a)
        b = find(parent, b)
        low, high = min(a, b), max(a, b)
        if low == high or replace(parent + high, high, low):
            return low


cdef inline void join_alone(uint32_t* parent, uint32_t a, uint32_t b) noexcept nogil:
    """The same while no other thread can reach these sets. Most nodes are within two steps of their roots, and then it
    takes no branch that is hard to predict.
    """
    cdef uint32_t a_root = parent[parent[a]], b_root = parent[parent[b]]
    if rarely((parent[a_root] != a_root) | (parent[b_root] != b_root)):
        a_root, b_root = find(parent, a_root), find(parent, b_root)
    parent[max(a_root, b_root)] = parent[a] = parent[b] = min(a_root, b_root)
