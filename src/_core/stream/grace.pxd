cimport cython
from libc.stdint cimport int64_t

from gridclust._core.common.heap cimport Heap
from gridclust._core.stream.wording cimport Summary


@cython.final
@cython.no_gc
cdef class Ended:  # a cluster that has ended; it never changes
    cdef Summary last
    cdef double until       # when it ended
    cdef double grace_from  # when that was noticed
    cdef tuple members
    cdef str reason
    cdef int64_t absorbed_by  # an id, or NONE


@cython.final
cdef class Grace:
    cdef double duration
    cdef dict waiting  # Ended by id
    cdef list journal  # (id, what it had in `waiting`, or None) for each change since the last commit
    cdef Heap ends
    cdef list undated  # ids whose grace is from infinity until the tracker dates them; the heap lacks these
    cdef dict ids_of_member
    cdef Py_ssize_t n_members

    cdef int add(self, Ended ended) except -1
    cdef Ended take(self, int64_t id)
    cdef int take_due(self, double now, bint at_the_end_too, list found) except -1
    cdef Ended take_nearest(self, tuple members, const double* mean, double reach)
    cdef int rewind(self, list ids, double clock) except -1
    cdef int roll_back(self) except -1
