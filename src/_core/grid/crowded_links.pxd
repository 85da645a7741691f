from gridclust._core.grid.batch cimport Workspace
from gridclust._core.grid.measuring cimport GridShape
from gridclust._core.grid.points cimport Grid
from gridclust._core.grid.ranges cimport Range


cdef int crowds_touch(
    const GridShape* shape, const Grid* grid, Py_ssize_t start, Py_ssize_t stop, Range among, Workspace* workspace
) except -1 nogil
