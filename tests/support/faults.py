"""Cutting a call short: at each Python line, at each allocation, and by real signals.

Each of the three generators makes a fresh subject with `make()`, runs `call(subject)` with one fault in it, and yields
a `Trial`. The test then checks that the subject is whole::

    for trial in faults.at_each_line(make, lambda model: model.partial_fit(chunk)):
        assert faults.in_another_thread(describe, trial.subject) in (before, after), trial.where
"""

import _warnings
import contextlib
import gc
import itertools
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import Future
from typing import Any, NamedTuple

import pytest

import gridclust

PACKAGE = os.path.dirname(gridclust.__file__)


class Trial(NamedTuple):
    subject: Any
    error: BaseException | None  # None if the call returned in spite of the fault
    result: Any  # what it returned then
    where: str


def at_each_line(make, call, error=KeyboardInterrupt, step=1, by_opcode=False, under=(PACKAGE,)):
    """Raise `error` before each line (or opcode) that the calling thread runs in the files `under` these paths."""
    call(make())  # fills the caches, so that every run takes the same lines
    for number in itertools.count(0, step):
        subject, caught, result = make(), None, None
        tracer, previous = _Tracer(number, error, by_opcode, under), sys.gettrace()
        sys.settrace(tracer.enter)
        try:
            result = call(subject)
        except error as raised:
            caught = raised
        finally:
            sys.settrace(previous)
        if tracer.where is None:
            assert caught is None and number > 0, "no line was interrupted"
            return
        yield Trial(subject, caught, result, tracer.where)


class _Tracer:
    def __init__(self, n_to_skip, error, by_opcode, under):
        self.n_to_skip, self.error, self.by_opcode, self.under = n_to_skip, error, by_opcode, under
        self.where = None

    def enter(self, frame, event, argument):
        if not frame.f_code.co_filename.startswith(self.under):
            return None
        frame.f_trace = self.step  # first, or Python 3.14 ignores the next line
        frame.f_trace_opcodes = self.by_opcode
        return self.step

    def step(self, frame, event, argument):
        if event == ("opcode" if self.by_opcode else "line"):
            if self.n_to_skip == 0:
                self.where = f"{frame.f_code.co_filename}:{frame.f_lineno}"
                raise self.error  # this also ends the tracing
            self.n_to_skip -= 1
        return self.step


def at_each_allocation(make, call, in_a_row=1, step=1):
    """Fail each allocation through Python's allocators, the kernels' scratch included, and `in_a_row` - 1 after it.

    Under such a fault NumPy and CPython may raise any exception, so all are caught. Use it within `in_a_subprocess`,
    where a crash fails one test. It ends after a long run of trials that raise nothing.

    NumPy itself crashes if it cannot cast the indices in `values[rows]`, as for uint32. `take` and `put` do not.
    """
    testcapi = pytest.importorskip("_testcapi")
    call(make())
    n_failed = n_quiet = 0
    for number in itertools.count(0, step):
        subject, caught, result = make(), None, None
        gc.disable()  # a collection would shift the count, and run finalizers without memory
        try:
            testcapi.set_nomemory(number, number + in_a_row)
            try:
                result = call(subject)
            finally:
                testcapi.remove_mem_hooks()
        except Exception as raised:
            caught = raised
        gc.enable()
        n_failed += caught is not None
        n_quiet = n_quiet + step if caught is None else 0
        yield Trial(subject, caught, result, f"allocation {number}")
        if n_quiet >= max(200, 30 * step):
            assert n_failed, "no allocation failed"
            return


def at_signals(make, call, n_trials=40):
    """Send a real signal, handled as Ctrl-C is, at moments spread over the time that the call takes."""
    if not hasattr(signal, "setitimer"):
        pytest.skip("needs interval timers")
    duration = min(_time_of(call, make()) for _ in range(2))
    for _ in range(10):
        n_interrupted = 0
        for number in range(n_trials):
            trial = _with_signal(call, make(), max(1e-6, duration * (number + 0.5) / n_trials))
            n_interrupted += trial.error is not None
            yield trial
        if 4 * n_interrupted >= n_trials:
            return
        duration /= 2  # it was measured while the machine was busy
    raise AssertionError("too few calls were interrupted")


def _with_signal(call, subject, delay):
    """A signal that another thread took may be handled late, even in a later trial. So the handler raises at most once,
    only within the call, and stays installed afterwards: the default one would end the process.
    """
    is_armed, caught, result = False, None, None

    def interrupt(*_):
        nonlocal is_armed
        if is_armed:
            is_armed = False
            raise KeyboardInterrupt

    signal.signal(signal.SIGALRM, interrupt)
    gc.disable()  # or the signal could land in the finalizers of other tests' objects
    try:
        is_armed = True
        signal.setitimer(signal.ITIMER_REAL, delay)
        try:
            result = call(subject)
        finally:
            is_armed = False
    except KeyboardInterrupt as raised:
        caught = raised
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        gc.enable()
        _release_lock_of_warnings()
    return Trial(subject, caught, result, f"after {delay:.6f} s")


def _release_lock_of_warnings():
    """Python 3.14 itself keeps it if Ctrl-C lands in `catch_warnings`, which pandas calls. Other threads then wait."""
    with contextlib.suppress(RuntimeError):
        while hasattr(_warnings, "_release_lock"):
            _warnings._release_lock()


def _time_of(call, subject):
    start = time.perf_counter()
    call(subject)
    return time.perf_counter() - start


def in_another_thread(function, *arguments, timeout=60):
    """Return function(*arguments). It times out if this thread was left holding a lock, even a reentrant one."""
    return _start(function, *arguments).result(timeout)


def at_once(*functions, timeout=120):
    """Start each function on its own thread at the same moment, switch between them often, and return the results."""
    barrier, interval = threading.Barrier(len(functions)), sys.getswitchinterval()

    def run(function):
        barrier.wait()
        return function()

    sys.setswitchinterval(1e-5)
    try:
        return [future.result(timeout) for future in [_start(run, function) for function in functions]]
    finally:
        sys.setswitchinterval(interval)


def _start(function, *arguments):
    future = Future()

    def run():
        try:
            future.set_result(function(*arguments))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()  # so that one that hangs does not hold up the exit
    return future


def in_a_subprocess(function, *arguments, timeout=600):
    """Run a test module's top-level function in a new interpreter. The arguments go by their repr."""
    pytest.importorskip("_testcapi")
    pytest.importorskip("numpy", "2", reason="NumPy 1 itself crashes when a small allocation in a ufunc fails")
    script = f"from {function.__module__} import {function.__name__} as function; function(*{arguments!r})"
    result = subprocess.run(
        [sys.executable, "-X", "faulthandler", "-c", script],
        env={**os.environ, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
        capture_output=True,
        text=True,
        timeout=timeout,
    )
    assert result.returncode == 0, result.stderr.split("Extension modules:")[0][-5000:]
