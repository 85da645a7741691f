# The core test, on whole-number weights. gridclust._stages.density turns any weights into these.

from libc.stdint cimport int64_t, uint8_t


cdef enum:
    NOT_CORE = 0
    CORE = 1
    OPEN = 2


cdef struct WeightBounds:  # on a sum of weights
    int64_t least, most


cdef struct Tally:  # see gridclust._stages.density.Tally
    const int64_t* weights  # NULL: all weigh 1
    int64_t* deficits       # NULL without weights. What each row still lacks; exact if it stays OPEN.
    uint8_t* states
    int64_t need, slack
    bint fresh              # every row is OPEN and lacks `need`, whatever the arrays hold


cdef inline Tally view_tally(tally) except *:
    cdef uint8_t[::1] states = tally.states
    cdef const int64_t[::1] weights
    cdef int64_t[::1] deficits
    cdef Tally view = Tally(NULL, NULL, &states[0], tally.need, tally.slack, tally.fresh)
    if tally.weights is not None:
        weights, deficits = tally.weights, tally.deficits
        view.weights, view.deficits = &weights[0], &deficits[0]
    return view


cdef inline const int64_t* view_sums(const int64_t[::1] sums) except? NULL:
    if sums is None:
        return NULL
    return &sums[0]


cdef inline bint is_open(const Tally* tally, Py_ssize_t row) noexcept nogil:
    return tally.fresh or tally.states[row] == OPEN


cdef inline int64_t deficit_of(const Tally* tally, Py_ssize_t row) noexcept nogil:
    return tally.need if tally.fresh else tally.deficits[row]


cdef inline uint8_t verdict(const Tally* tally, int64_t deficit, int64_t least, int64_t most) noexcept nogil:
    """The state of a row whose uncounted neighbours weigh between least and most."""
    cdef bint has_enough = deficit - least <= -tally.slack
    cdef bint may_have_enough = deficit - most <= tally.slack
    # CORE if it has enough, else OPEN if it may have, else NOT_CORE. A branch here would often be mispredicted.
    return CORE * has_enough + OPEN * (may_have_enough & (not has_enough))


cdef inline void conclude(const Tally* tally, Py_ssize_t row, int64_t deficit) noexcept nogil:
    """Record a row whose neighbours have all been counted."""
    tally.states[row] = verdict(tally, deficit, 0, 0)
    if tally.slack:
        tally.deficits[row] = deficit
