"""A task graph that is built and run stage by stage, on whichever scheduler is current."""

from __future__ import annotations

import uuid
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from typing import Any

import dask
from dask.base import get_scheduler
from dask.callbacks import Callback
from dask.core import get_dependencies, literal
from dask.delayed import Delayed
from dask.optimization import cull
from dask.typing import Key
from tqdm.auto import tqdm

from .._storage import aligned


def _call(function: Callable[..., Any], *arguments: Any) -> Any:
    return function(*(arguments if function is _pick else aligned(arguments)))


def _pick(name: Any, parts: dict[Any, Any]) -> Any:
    return parts.get(name)


class Graph:
    def __init__(self, partitions: Sequence[Delayed], verbose: bool) -> None:
        self.verbose, self.token = verbose, uuid.uuid4().hex
        self.get = get_scheduler() or dask.threaded.get
        self.client: Any = getattr(self.get, "__self__", None)
        graphs = {id(partition.dask): partition.dask for partition in partitions}
        self.tasks: dict[Key, Any] = {key: task for graph in graphs.values() for key, task in graph.items()}
        self.partitions: list[Key] = [partition.key for partition in partitions]
        self._counts: Counter[str] = Counter()

    @property
    def n_threads(self) -> int:
        return max(1, sum(self.client.nthreads().values())) if self.client else dask.system.CPU_COUNT

    def mixes_partitions(self) -> bool:
        """Whether many tasks wait for one that has many inputs: a shuffle, whose order may change on each run."""
        needs = [get_dependencies(self.tasks, key) for key in self.tasks]
        n_users = Counter(key for keys in needs for key in keys)
        return any(len(keys) > 1 and n_users[key] > 1 for key, keys in zip(self.tasks, needs, strict=True))

    def add(self, function: Callable[..., Any], fixed: Sequence[Any], *inputs: Any) -> Key:
        """The task function(*fixed, *inputs), where inputs are keys or lists of keys."""
        name = function.__name__.strip("_")
        key = (f"{name}-{self.token}", self._counts[name])
        self._counts[name] += 1
        self.tasks[key] = (partial(_call, function, *fixed), *inputs)
        return key

    def pick(self, key: Key, name: Any) -> Key:
        """One item of a task's dict, or None, so that only that item travels."""
        return self.add(_pick, [name], key)

    def compute(self, keys: Sequence[Key], stage: str) -> list[Any]:
        results = self._run(keys, stage)
        return aligned(self.client.gather(results)) if self.client else results

    def keep(self, keys: Sequence[Key], stage: str) -> None:
        """Run these tasks, and hold their results for later ones."""
        for key, result in zip(keys, self._run(keys, stage), strict=True):
            self.tasks[key] = result if self.client else (literal(result),)

    def needed_for(self, keys: Sequence[Key]) -> dict[Key, Any]:
        return cull(self.tasks, list(keys))[0]

    def delayed(self, key: Key) -> Delayed:
        return Delayed(key, self.needed_for([key]))

    def _run(self, keys: Sequence[Key], stage: str) -> list[Any]:
        tasks = self.needed_for(keys)
        with closing(
            tqdm(total=len(keys) if self.client else len(tasks), desc=stage, disable=not (self.verbose and stage))
        ) as bar:
            if not self.client:
                shown = {"callbacks": [Callback(posttask=lambda *_: bar.update())._callback]} if self.verbose else {}
                results = list(self.get(tasks, list(keys), **shown))
                bar.update(bar.total - bar.n)
                return results
            from distributed import as_completed

            futures = self.client.get(tasks, list(keys), sync=False)
            for future in as_completed(futures, loop=self.client.loop):
                if future.status != "finished":
                    future.result()
                bar.update()
            return futures
