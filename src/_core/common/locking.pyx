"""Holding a lock for the length of one call."""

from os import getpid
from threading import RLock

cimport cython


def call_locked(lock, function, tuple arguments, dict keywords):
    """Return function(*arguments, **keywords), with the lock held.

    In Python, Ctrl-C can come between the body of a `with` block and its exit, and the exit itself can lack memory.
    Either leaves the lock held for good. Here no bytecode runs, and nothing is allocated, on the way to the release.
    """
    return call_in_turn(lock, None, function, arguments, keywords)


cdef object call_in_turn(lock, Turns turns, function, tuple arguments, dict keywords):
    release = lock.release
    lock.acquire()
    try:
        if turns is None:
            return function(*arguments, **keywords)
        return turns.enter(function, arguments, keywords)
    finally:
        release()


@cython.final
cdef class Turns:
    """Lets one thread at a time into an object's methods."""

    cdef object lock, process
    cdef bint is_reentrant, is_inside

    def __cinit__(self, bint is_reentrant):
        self.is_reentrant = is_reentrant

    def call(self, function, *arguments, **keywords):
        process = getpid()
        if process != self.process:  # a forked child gets its own lock: the thread that held the parent's is not there
            lock = RLock()
            if process != self.process:  # another thread may have run while the lock was made
                self.lock, self.process, self.is_inside = lock, process, False
        return call_in_turn(self.lock, self, function, arguments, keywords)

    cdef object enter(self, function, tuple arguments, dict keywords):
        """With the lock held."""
        cdef bint was_inside = self.is_inside
        if was_inside and not self.is_reentrant:
            raise RuntimeError("This call was made in the middle of another, as from a signal handler.")
        self.is_inside = True
        try:
            return function(*arguments, **keywords)
        finally:
            self.is_inside = was_inside
