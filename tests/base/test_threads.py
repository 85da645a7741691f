"""The threads of one call."""

import _thread
import gc
import threading
import time

import pytest

import faults
from gridclust._base.threads import ThreadPool


def square_all(_=None):
    with ThreadPool(3, 10**6) as pool:
        for _ in range(3):
            assert pool.map(pow, [(number, 2) for number in range(9)]) == [number**2 for number in range(9)]


def assert_threads_end(n_before):
    deadline = time.monotonic() + 30
    while _thread._count() > n_before:
        assert time.monotonic() < deadline
        time.sleep(0.001)


def test_the_helpers_work_and_then_end():
    n_before, barrier = _thread._count(), threading.Barrier(3)
    with ThreadPool(3, 10**6) as pool:
        assert sorted(pool.map(barrier.wait, [(30,)] * 3)) == [0, 1, 2]
    assert_threads_end(n_before)


def test_an_error_on_a_helper_reaches_the_caller():
    barrier, caller = threading.Barrier(2), threading.get_ident()

    def task():
        barrier.wait(30)
        if threading.get_ident() != caller:
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError), ThreadPool(2, 10**6) as pool:
        pool.map(task, [(), ()])


@pytest.mark.parametrize("cut_short", [faults.at_each_line, lambda *given: faults.at_signals(*given, n_trials=3000)])
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")  # raised in __del__
def test_ctrl_c_leaves_no_thread_waiting(cut_short):
    n_before = _thread._count()
    assert sum(trial.error is not None for trial in cut_short(list, square_all)) > 0
    gc.collect()
    assert_threads_end(n_before)


def check_allocations():
    assert any(trial.error for trial in faults.at_each_allocation(list, square_all))


def test_no_memory_on_any_thread_is_no_hang():
    faults.in_a_subprocess(check_allocations, timeout=120)
