"""Holding a lock for the length of one call."""


def call_locked(lock, function, tuple arguments, dict keywords):
    """Return function(*arguments, **keywords), with the lock held.

    In Python, Ctrl-C can come between the body of a `with` block and its exit, and the exit itself can lack memory.
    Either leaves the lock held for good. Here no bytecode runs, and nothing is allocated, on the way to the release.
    """
    release = lock.release
    lock.acquire()
    try:
        return function(*arguments, **keywords)
    finally:
        release()
