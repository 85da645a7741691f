# The state of Borůvka's algorithm. gridclust._routes.spanning_forest.Forest says what each array holds.

from libc.stdint cimport uint32_t


cdef struct Forest:
    const double* core
    double* floors
    uint32_t* targets
    uint32_t* components
    double* lightest
    uint32_t* parent
    uint32_t* first
    uint32_t* second
    double* weight


cdef inline Forest view_forest(forest) except *:
    cdef const double[::1] core = forest.core
    cdef double[::1] floors = forest.floors, lightest = forest.lightest, weight = forest.weight
    cdef uint32_t[::1] targets = forest.targets, components = forest.components, parent = forest.parent
    cdef uint32_t[::1] first = forest.first, second = forest.second
    return Forest(
        &core[0], &floors[0], &targets[0], &components[0], &lightest[0], &parent[0], &first[0], &second[0], &weight[0]
    )
