from libc.stdint cimport int64_t


cdef enum:
    N_INTERVALS = 15  # enough for a steady median


cdef struct Status:  # the single numbers of a window, which are rolled back as one
    double clock
    double steady_since  # the clock after its last jump
    double last_now      # the last `now` that was given
    double leader_time   # the latest report that was taken,
    int64_t leader       # and the slot that its object had; or NONE
    int64_t n_rows       # valid rows so far; their numbers order the held reports
    int64_t n_taken      # those of them that were new and in time when they came
    int64_t n_opposing   # those of these that came since votes were last opposed; see held.pyx
    int64_t series_from  # the end of the last call that had one
    int64_t taken_until  # the first row of the last call that opposed the votes; or the end of the last with `now`
    double back_time     # of the last vote of a trusted object for a later time, if it may be from a gap
    int64_t n_unnamed    # rows without ids so far, invalid ones too
    int64_t fleet_size   # the most voters there have been since the clock last fell
    int64_t unopposed_from[2]  # row numbers, for trusted objects and for suspects: see held.pyx
    int64_t n_stale, n_late, n_early, n_invalid
    int64_t jumped_at    # the number of the first row of the call in which the clock last jumped
    int64_t most_in_time  # objects, after any call since then; or SUPPORT_OF_NOW (backing.pyx)
    double windows_passed  # by the clock, forward or back, and at most one in a call; see repeats.pyx
    int64_t next_id      # of a cluster
    # After the last call that took a row or made a jump; see backing.pyx:
    int64_t n_against[2]  # the votes on each side, with those of suspects
    int64_t is_contested  # whether the objects that are ahead may be the right ones
    # Against clocks that are a little fast; see care.pyx and agreement.pyx:
    double careful_since  # the clock when such clocks last showed, or -infinity
    double latest_near    # the latest row that a careful clock has seen since it last fell, but for far ones
    double in_order_since  # the clock when it became careful or fell, or a row last came a window behind that one
    double in_order_for    # how far the latest has moved on since a row last lagged it
    double agreeing_since  # the clock when it began to count the rows that lag the latest,
    int64_t disagreement   # and how far they are above their allowed share
    double ceiling        # how far a careful clock may run,
    int64_t counted_at    # and the number of rows when that, or who lags, was worked out
    int64_t recent_fleet, recent_fleet_at  # the most voters of late, and the number of rows then
    # Only without a window; see windowless.pyx:
    double intervals[N_INTERVALS]  # the last few between two reports of one object, in a ring
    int64_t n_intervals
    double previous_time   # of the last row
    int64_t has_turns      # whether an object has come back after another's row, as none does in a table sorted by id
    double jumped_from     # the front before the last jump forward; infinity if there was none, or a fall since
    int64_t support        # the votes for the last jump, and the reports since that agreed with the clock
    int64_t lasting_until  # the number of rows after the last that ended a lasting series
    double first_time      # the front after the first call, or the time of a fall to before that; infinity until then
    int64_t n_since_first  # stored reports that were not before it
