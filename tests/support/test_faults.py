"""The helpers that cut calls short do find a call that is not whole."""

import signal
import threading
import time
from concurrent.futures import TimeoutError

import pytest

import faults


def append_two(items):
    items.append(bytearray(100))
    time.sleep(0.002)
    items.append(bytearray(100))


def lengths(trials):
    return {len(trial.subject) for trial in trials if trial.error is not None}


def test_each_line_is_interrupted():
    assert [len(trial.subject) for trial in faults.at_each_line(list, append_two, under=__file__)] == [0, 1, 1]


def check_allocations():
    assert lengths(faults.at_each_allocation(list, append_two)) >= {0, 1}


def test_each_allocation_is_failed():
    faults.in_a_subprocess(check_allocations)


def test_signals_arrive_within_the_call():
    assert 1 in lengths(faults.at_signals(list, append_two))


def test_a_late_signal_stays_inside_its_trial():
    """Two signals in one call, as when an earlier trial's is handled late, and one more after it."""
    cleaned = []

    def call(items):
        try:
            time.sleep(0.002)
        except KeyboardInterrupt:
            signal.raise_signal(signal.SIGALRM)
            cleaned.append(items)
            raise

    for _ in faults.at_signals(list, call):
        signal.raise_signal(signal.SIGALRM)
    signal.raise_signal(signal.SIGALRM)
    assert cleaned


def test_signals_arrive_although_the_call_was_timed_on_a_busy_machine():
    pauses = iter([0.3, 0.3])
    assert any(trial.error for trial in list(faults.at_signals(list, lambda _: time.sleep(next(pauses, 0.005)), 8)))


def test_a_lock_that_was_left_held_is_found():
    def hold(lock):
        with lock:
            time.sleep(0)

    *_, last = faults.at_each_line(threading.RLock, hold, under=__file__)
    if "<locked" not in repr(last.subject):
        pytest.skip("this Python leaves no gap before the exit of a with block")
    with pytest.raises(TimeoutError):
        faults.in_another_thread(last.subject.acquire, timeout=0.05)
    last.subject.release()
