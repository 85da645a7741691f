from libc.stdint cimport uint32_t

from gridclust._core.grid.batch cimport Workspace
from gridclust._core.grid.measuring cimport GridShape
from gridclust._core.grid.points cimport Grid
from gridclust._core.grid.ranges cimport Ranges
from gridclust._core.grid.reaching cimport Runs


cdef int attach_crowd(
    const GridShape* shape, const Grid* queries, Py_ssize_t start, Py_ssize_t stop, uint32_t best,
    const Ranges* outer, const Runs* runs, const uint32_t* numbers, Workspace* workspace,
    uint32_t* marks,  # OUT: by row
) except -1 nogil
