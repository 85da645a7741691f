cimport cython
from libc.stdint cimport int64_t, uint8_t

from gridclust._core.common.heap cimport Heap
from gridclust._core.common.vector cimport Vector
from gridclust._core.incremental.grouping cimport Grouping
from gridclust._core.stream.batch cimport Report
from gridclust._core.stream.held cimport HeldReports
from gridclust._core.stream.objects cimport Objects
from gridclust._core.stream.status cimport Status


cdef struct Replaced:  # what an object was before it took a report from ahead of the clock
    Report report
    int64_t slot
    uint8_t state


@cython.final
cdef class Spans:
    cdef HeldReports held
    cdef Objects objects
    cdef Grouping grouping
    cdef Status* status
    cdef Heap ahead       # the times and slots of the live reports that are ahead of the clock, and of some others
    cdef double newest    # no live report is newer
    cdef Vector replaced  # in this step
    cdef Vector groups, candidates, ends  # for list_candidates
    cdef bint has_all_old  # the candidates hold all old members of their groups, and not just the oldest

    cdef int note(self, Py_ssize_t slot, double time) except -1
    cdef int hold_back(self, Vector slots) except -1
    cdef int expire_outnumbered(self, set too_new, Vector slots) except -1
    cdef bint list_candidates(self, Vector moved) except -1
    cdef int list_oldest(self) except -1
    cdef double add_groups(self, Vector slots, double room) except? -1
    cdef int withdraw(self, Py_ssize_t slot, const Replaced* replaced) except -1
    cdef int end_step(self) except -1
