cimport cython

from gridclust._core.common.vector cimport Vector
from gridclust._core.incremental.engine cimport Engine
from gridclust._core.incremental.grouping cimport Grouping
from gridclust._core.stream.admission cimport Admission
from gridclust._core.stream.backing cimport Backing
from gridclust._core.stream.ballots cimport Move
from gridclust._core.stream.batch cimport Batch
from gridclust._core.stream.held cimport HeldReports
from gridclust._core.stream.objects cimport Objects
from gridclust._core.stream.outbox cimport Outbox
from gridclust._core.stream.recall cimport Recall
from gridclust._core.stream.spans cimport Spans
from gridclust._core.stream.status cimport Status
from gridclust._core.stream.tracker cimport Tracker
from gridclust._core.stream.voting cimport Voting
from gridclust._core.stream.windowless cimport WindowlessClock


@cython.final
cdef class Window:
    cdef readonly object settings  # gridclust._stream.settings.Settings
    cdef readonly object schema    # gridclust._stream.intake.Schema, as of the last commit
    cdef readonly Engine engine
    cdef readonly bint is_in_call  # a call is running, or one has raised
    cdef Outbox outbox
    cdef Status status, committed
    cdef Objects objects
    cdef HeldReports held
    cdef Voting voting
    cdef Backing backing
    cdef Admission admission
    cdef Recall recall
    cdef WindowlessClock windowless  # takes the place of those four if there are times but no window; else None
    cdef Spans spans
    cdef Grouping grouping
    cdef Tracker tracker
    cdef double length, pole
    cdef bint on_sphere, in_degrees, has_times
    cdef Py_ssize_t n_remembered  # silent suspects, when the window was loaded
    cdef Py_ssize_t n_old_times   # objects with only an old time then
    cdef Py_ssize_t n_lagging     # objects whose last rows had lagged then
    cdef Py_ssize_t loaded_at     # the number of rows then
    cdef double loaded_clock      # the clock,
    cdef double loaded_windows    # and the windows that had passed
    cdef Vector moves
    cdef list events              # of this call
    cdef Batch no_rows

    cdef int run(self, Batch batch, double now, bint is_given) except -1
    cdef int run_without_window(self, Batch batch, double now, bint is_given) except -1
    cdef int begin(self) except -1
    cdef int commit(self, schema) except -1
    cdef bint void_vote(self, Batch batch, Move move) except -1
    cdef int take(self, Batch batch, Move move) except -1
    cdef int prepare_jump(self, Batch batch, Move move) except -1
    cdef int play_passed(self, double time, Batch batch) except -1
    cdef int cross_gap(self, double time, Batch batch) except -1
    cdef int settle(self, bint ends_gap) except -1
    cdef int place(self, Vector slots) except -1
