"""The threads and the progress bar of one call."""

from __future__ import annotations

import _thread
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from functools import partial
from itertools import pairwise
from queue import SimpleQueue
from typing import Any, TypeVar

from .._core.common.locking import call_locked
from .thread_limits import count_threads

T = TypeVar("T")

# None of these changes a result. The table `every_call` sets them: it times each call from 100 rows to 10 million.
ROWS_A_THREAD = 15_000  # with less work, waking a thread costs more than it saves
MOST_THREADS = 1024
CHUNKS_A_THREAD = 4  # of a stage whose chunks differ in cost, so that the threads end together
LARGEST_CHUNK = 1 << 17  # Ctrl-C is seen between chunks
# A plain pass does the same small work for each item.
QUICK = 60_000  # over fewer items, it is over before a helper has woken
LONG_PASS = 500_000  # over more, each thread gets two chunks, in case one of the threads is held up
LARGEST_PASS_CHUNK = 1 << 20


class HelperThreads:
    """Threads that take jobs from a queue, started as they are needed.

    ThreadPoolExecutor and Thread.start wait on conditions that are written in Python. Ctrl-C or a lack of memory inside
    one leaves its lock held, and the call then hangs. Here a thread holds a lock only through `call_locked`, and nobody
    waits for a thread that has not begun.
    """

    def __init__(self) -> None:
        self._jobs: SimpleQueue = SimpleQueue()
        self._alive: list[Any] = []  # a lock for each thread, held until it ends

    def share(self, work: Callable[[], None], n_helpers: int) -> None:
        """Run `work` here and on the helpers. It must do nothing if it starts after another run has returned."""
        while len(self._alive) < n_helpers:
            self._alive.append(alive := _thread.allocate_lock())
            try:
                _thread.start_new_thread(call_locked, (alive, _serve, (self._jobs,), {}))
            except RuntimeError as error:
                raise MemoryError("could not start a thread; lower n_jobs") from error
        running = [_thread.allocate_lock() for _ in range(n_helpers)]
        for lock in running:
            self._jobs.put((lock, work, (), {}))
        work()
        _wait_for(running)

    def close(self) -> None:
        self._jobs.put(None)
        _wait_for(self._alive)

    def __del__(self) -> None:
        if hasattr(self, "_jobs"):  # the threads must end even if `close` was never reached
            self._jobs.put(None)


def _serve(jobs: SimpleQueue) -> None:
    while job := jobs.get():
        call_locked(*job)
        del job  # it holds the call's arrays
    jobs.put(None)  # for the next helper


def _wait_for(locks: list[Any]) -> None:
    for lock in locks:
        call_locked(lock, lambda: None, (), {})


class ThreadPool:
    """Runs range kernels on the calling thread and on helpers that live no longer than the call.

    So a forked child inherits no pool, and calls from several threads share nothing.
    """

    def __init__(self, n_jobs: int | None = 1, work: float = 0, verbose: bool = False) -> None:
        """`work` is the size of the job, in rows of the grid route."""
        most = int(min(work // ROWS_A_THREAD, MOST_THREADS))
        self.n_jobs = n_jobs
        self.n_threads = min(count_threads(n_jobs), most) if most > 1 else 1
        self._helpers = HelperThreads() if self.n_threads > 1 else None
        self._stopped = False
        self._bar: Any = None
        if verbose:
            from tqdm.auto import tqdm

            self._bar = tqdm(total=1, desc="reading", unit="chunk")

    def __enter__(self) -> ThreadPool:
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        self._stopped = error_type is not None
        if self._helpers:
            self._helpers.close()
        if self._bar is not None:
            if error_type is None:
                self._bar.set_description("done", refresh=False)
                self._bar.update(self._bar.total - self._bar.n)
            self._bar.close()

    def poll(self) -> None:
        """Long kernels call this. It lets the main thread see Ctrl-C, and stops the others after that."""
        if self._stopped:
            raise CancelledError

    def ranges(self, n: int, largest: int = LARGEST_CHUNK, per_thread: int = CHUNKS_A_THREAD) -> list[tuple[int, int]]:
        """Non-empty ranges that cover 0 to n."""
        count = max(-(-n // largest), per_thread * self.n_threads if self._helpers else 1)
        if count == 1 or n <= 1:
            return [(0, n)] if n else []
        count = min(count, n)
        return list(pairwise(n * k // count for k in range(count + 1)))

    def even_ranges(self, n: int) -> list[tuple[int, int]]:
        """Ranges for a plain pass over 0 to n."""
        per_thread = 2 if n > LONG_PASS else 1
        return [(0, n)] if 0 < n < QUICK else self.ranges(n, LARGEST_PASS_CHUNK, per_thread)

    def over(self, n: int, kernel: Callable[..., T], *arguments: Any) -> list[T]:
        """Make a plain pass: call kernel(*arguments, start, stop) on ranges that cover 0 to n."""
        return self.map(partial(kernel, *arguments), self.even_ranges(n))

    def map(self, task: Callable[..., T], chunks: Iterable[tuple[Any, ...]], stage: str = "") -> list[T]:
        """Return task(*chunk) for each chunk. A named stage is shown on the progress bar."""
        chunks = list(chunks)
        if stage and self._bar is not None:
            task = self._shown(task, stage, len(chunks))
        if self._helpers is None or len(chunks) < 2:
            return [task(*chunk) for chunk in chunks]
        results: list[Any] = [None] * len(chunks)
        waiting = list(enumerate(chunks))[::-1]
        failure: BaseException | None = None

        def work() -> None:
            nonlocal failure
            try:
                while not self._stopped:
                    try:
                        place, chunk = waiting.pop()
                    except IndexError:
                        return
                    results[place] = task(*chunk)
            except CancelledError:
                pass  # the thread that stopped us reports why
            except BaseException as error:
                failure = failure or error
                self._stopped = True

        self._helpers.share(work, min(self.n_threads, len(chunks)) - 1)
        if failure is not None:
            try:
                raise failure
            finally:
                failure = None  # or the error and this frame would keep each other alive, with all the arrays
        return results

    def each(self, items: Sequence[T], stage: str) -> Iterator[T]:
        """Go through items on this thread, moving the progress bar."""
        take = self._shown(items.__getitem__, stage, len(items)) if self._bar is not None else items.__getitem__
        return map(take, range(len(items)))

    def _shown(self, task: Callable[..., T], stage: str, n_chunks: int) -> Callable[..., T]:
        self._bar.set_description(stage, refresh=False)
        self._bar.reset(max(n_chunks, 1))

        def shown(*chunk: Any) -> T:
            result = task(*chunk)
            self._bar.update()
            return result

        return shown


SERIAL = ThreadPool()  # for steps too short to share


def with_scratch(kernel: Callable[..., T], make_scratch: Callable[[], tuple[Any, ...]]) -> Callable[[int, int], T]:
    """The task kernel(*scratch, start, stop), for scratch memory too large to make for each chunk.

    Each thread that is at work has its own. It passes from chunk to chunk, unless a chunk raises.
    """
    spare: list[tuple[Any, ...]] = []

    def task(start: int, stop: int) -> T:
        try:
            scratch = spare.pop()
        except IndexError:
            scratch = make_scratch()
        result = kernel(*scratch, start, stop)
        spare.append(scratch)
        return result

    return task
