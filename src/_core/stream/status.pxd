from libc.stdint cimport int64_t


cdef struct Status:  # the single numbers of a window, which are rolled back as one
    double clock
    double steady_since  # the clock after its last jump
    double last_now      # the last `now` that was given
    double leader_time   # the latest report that was taken,
    int64_t leader       # and the slot that its object had; or NONE
    int64_t n_rows       # valid rows so far; their numbers order the held reports
    int64_t n_unnamed    # rows without ids so far, invalid ones too
    int64_t fleet_size   # the most voters there have been since the clock last fell
    int64_t unopposed_from[2]  # row numbers, for trusted objects and for suspects: see held.pyx
    int64_t n_stale, n_late, n_early, n_invalid
    int64_t next_id      # of a cluster
