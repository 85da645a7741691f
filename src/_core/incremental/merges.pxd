from gridclust._core.incremental.cores cimport Cores


cdef int link_promoted(Cores cores) except -1
