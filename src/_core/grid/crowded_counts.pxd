from libc.stdint cimport int64_t

from gridclust._core.grid.batch cimport Workspace
from gridclust._core.grid.measuring cimport GridShape
from gridclust._core.grid.points cimport Grid
from gridclust._core.grid.ranges cimport Range
from gridclust._core.stages.density cimport Tally


cdef int count_crowd(
    const GridShape* shape, const Tally* tally, const Grid* grid, Py_ssize_t start, Py_ssize_t stop,
    int64_t inner_weight, const Range* ranges, Py_ssize_t n_ranges, Workspace* workspace,
) except -1 nogil
