"""A record of how each stage was shared between threads. The fixture `threaded` in conftest.py keeps one."""

import threading
from typing import NamedTuple

from gridclust._base.threads import ThreadPool


class Run(NamedTuple):
    """One call of ThreadPool.map."""

    stage: str  # as on the progress bar, or "" for the steps between stages
    n_chunks: int
    n_threads: int  # that took a chunk


class ChunkLog:
    def __init__(self, monkeypatch):
        self.runs = []
        plain_map = ThreadPool.map

        def logged_map(pool, task, chunks, stage=""):
            chunks, threads, has_company = list(chunks), set(), threading.Event()

            def logged_task(*chunk):
                # Small chunks would all be done before a helper woke, so the first thread waits for a second.
                threads.add(threading.get_ident())
                if len(threads) > 1:
                    has_company.set()
                elif pool.n_threads > 1 and len(chunks) > 1:
                    assert has_company.wait(60), "no helper thread took a chunk"
                return task(*chunk)

            results = plain_map(pool, logged_task, chunks, stage)
            self.runs.append(Run(stage, len(chunks), len(threads)))
            return results

        monkeypatch.setattr(ThreadPool, "map", logged_map)

    def built_a_tree(self):
        """Since the last check. Up to three columns, that means that the grid declined some rows."""
        return any(run.stage == "building" for run in self.runs)

    def assert_shared(self, *stages):
        """Since the last check, each of these stages ran in several chunks, on several threads. So did some step."""
        runs, self.runs = self.runs, []
        shared = {run.stage for run in runs if run.n_chunks > 1 and run.n_threads > 1}
        assert shared and shared >= set(stages), runs

    def assert_all_shared(self, *stages):
        """The same for every stage that ran, too."""
        self.assert_shared(*stages, *[run.stage for run in self.runs if run.stage and run.n_chunks])
