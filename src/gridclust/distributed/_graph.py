"""A task graph that is built and run stage by stage, on whichever scheduler is current.

It stands on what Dask documents for other libraries: tasks as tuples, HighLevelGraph, and the collection protocol.
"""

from __future__ import annotations

import sys
import uuid
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, nullcontext
from functools import partial
from typing import Any

import dask
import dask.array as da
import dask.threaded
import joblib
import numpy as np
from dask.base import get_scheduler
from dask.callbacks import Callback
from dask.highlevelgraph import HighLevelGraph, MaterializedLayer
from dask.optimization import cull
from dask.typing import Key
from tqdm.auto import tqdm

from .._base.storage import aligned
from ._lineage import Lineage


def _call(function: Callable[..., Any], *arguments: Any) -> Any:
    return function(*(arguments if function is _pick else aligned(arguments)))


def _pick(name: Any, parts: dict[Any, Any]) -> Any:
    return parts.get(name)


def _identity(value: Any) -> Any:
    return value


def _report_lost() -> None:
    raise RuntimeError(
        "The Client that held this data has closed or restarted. Compute or store the labels while the Client of the "
        "fit is open, or fit again."
    )


def _find_futures(holder: Any) -> list[Any]:
    distributed = sys.modules.get("distributed")  # which local threads do without
    return distributed.futures_of(holder) if distributed else []


class _Layer(Mapping[Key, Any]):
    """Tasks, and results on a cluster. Once such a result is gone, it reads as a task that says so."""

    def __init__(self, name: str, tasks: dict[Key, Any], futures: dict[Key, Any]) -> None:
        self.name, self.tasks = name, tasks
        self.futures = {key: future for key, future in futures.items() if key in tasks}

    def __getitem__(self, key: Key) -> Any:
        if key not in self.futures:
            return self.tasks[key]
        return (_report_lost,) if self.futures[key].cancelled() else self.futures[key]

    def __iter__(self) -> Iterator[Key]:
        return iter(self.tasks)

    def __len__(self) -> int:
        return len(self.tasks)

    def __dask_tokenize__(self) -> str:
        return self.name

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)  # only the client can tell what is gone


class _WithFutures:
    """A task's function that keeps futures alive: Dask's optimiser drops them from the graphs that it rewrites."""

    def __init__(self, function: Callable[..., Any], futures: list[Any]) -> None:
        self.function, self.futures = function, futures

    def __call__(self, *arguments: Any) -> Any:
        return self.function(*arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        return _identity, (self.function,)  # workers get the function alone


class _Stage:
    """Some tasks of a graph, as a Dask collection."""

    __dask_scheduler__ = staticmethod(dask.threaded.get)

    def __init__(self, graph: Mapping[Key, Any], keys: Sequence[Key]) -> None:
        self.graph, self.keys = graph, list(keys)

    def __dask_graph__(self) -> Mapping[Key, Any]:
        return self.graph

    def __dask_keys__(self) -> list[Key]:
        return self.keys

    def __dask_tokenize__(self) -> list[Key]:
        return self.keys

    @staticmethod
    def __dask_optimize__(graph: Any, keys: Any, **options: Any) -> Any:
        return graph

    def __dask_postcompute__(self) -> tuple[Any, ...]:
        return list, ()

    def __dask_postpersist__(self) -> tuple[Any, ...]:
        return _Stage, (self.keys,)


class Graph:
    def __init__(self, data: Any, verbose: bool) -> None:
        """`data` is a Dask frame, or an array whose blocks are whole rows."""
        self.verbose, self.token = verbose, uuid.uuid4().hex
        self.client: Any = None  # known after the first stage
        self.is_one_process = get_scheduler() in (None, dask.threaded.get, dask.get)
        self._held: dict[Key, Any] = {}  # the results that are kept here, and not on a cluster
        self.partitions: list[Key] = [key[0] if isinstance(key, list) else key for key in data.__dask_keys__()]
        self._counts: Counter[str] = Counter()

        self.futures = {future.key: future for future in _find_futures(data)}
        self._annotated: HighLevelGraph | None = None
        # Dask fuses the tasks of an array at each compute, and its scheduler warns if a key then has other inputs
        # than it had in our stages. So the result gets the input's tasks as they were before fusion.
        self._unfused: dict[Key, Any] = {}
        graph = data.__dask_graph__()
        if isinstance(data, da.Array):
            with dask.config.set({"optimization.fuse.active": False}):
                graph = data.__dask_optimize__(graph, data.__dask_keys__())
            if any(layer.annotations for layer in graph.layers.values()):
                self._annotated = graph  # fusion would drop them
            else:
                self._unfused = {key: task for key, task in graph.items() if key not in self.futures}
                graph = data.__dask_optimize__(dict(graph), data.__dask_keys__())
        self.tasks: dict[Key, Any] = {**graph, **dict.fromkeys(self.futures)}  # a future's task is None

    @property
    def n_threads(self) -> int:
        return max(1, sum(self.client.nthreads().values())) if self.client else joblib.cpu_count()

    def prepare_to_reread(self) -> None:
        """Hold what should not be computed at each read: the partitions after a shuffle, else only aggregates."""
        lineage = Lineage(cull(self.tasks, self.partitions)[1])
        if lineage.is_shuffled(len(self.partitions)):
            self.keep(self.partitions, "shuffling")
        else:
            for keys in lineage.list_aggregates():
                self.keep(keys, "aggregating")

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

    def pick_input(self, key: Key, name: Any) -> Any:
        """The same as an input for `add`. Within one process nothing travels, so it needs no task of its own."""
        return (partial(_pick, name), key) if self.is_one_process else self.pick(key, name)

    def read(self, key: Key) -> Any:
        """A result that has been kept."""
        return aligned(self.futures[key].result()) if self.client else self._held[key]

    def compute(self, keys: Sequence[Key], stage: str) -> list[Any]:
        results = self._run(keys, stage)
        return aligned(self.client.gather(results)) if self.client else results

    def keep(self, keys: Sequence[Key], stage: str) -> None:
        """Run these tasks, and hold their results for later ones."""
        for key, result in zip(keys, self._run(keys, stage), strict=True):
            self._unfused.pop(key, None)
            if self.client:
                self.tasks[key], self.futures[key] = None, result
            else:
                self.tasks[key], self._held[key] = (partial(_identity, result),), result

    def to_array(self, keys: Sequence[Any], sizes: Sequence[int]) -> da.Array:
        """A lazy array of labels whose blocks are these tasks, which must be all that `add` made of their function."""
        name = keys[0][0]
        return da.Array(self._in_layers(self._select_result(keys)), name, (tuple(sizes),), meta=np.empty(0, np.intp))

    def to_frame(self, keys: Sequence[Any], meta: Any, divisions: Sequence[Any]) -> Any:
        """A lazy frame whose partitions are these tasks.

        from_delayed would turn lists, bytes and dates into text, and its frames fail in to_dask_array.
        """
        import dask.dataframe as dd

        return dd.from_graph(self._select_result(keys), meta, tuple(divisions), list(keys), "labelled")

    def _select_result(self, keys: Sequence[Any]) -> _Layer:
        layer = _Layer(keys[0][0], cull({**self.tasks, **self._unfused}, list(keys))[0], self.futures)
        futures = list(layer.futures.values())
        for key in keys:
            function, *inputs = layer.tasks[key]
            layer.tasks[key] = (_WithFutures(function, futures), *inputs)
        return layer

    def _in_layers(self, selected: _Layer) -> HighLevelGraph:
        """Annotations belong to layers, so the tasks of an annotated input go back into theirs."""
        rest, layers, below = dict(selected.tasks), {}, {}
        if self._annotated is not None:
            for name, layer in self._annotated.layers.items():
                tasks = {key: rest.pop(key) for key in layer if key in rest}
                layers[name] = MaterializedLayer(_Layer(name, tasks, self.futures), annotations=layer.annotations)
                below[name] = self._annotated.dependencies[name] & self._annotated.layers.keys()
        below[selected.name] = set(layers)
        layers[selected.name] = MaterializedLayer(_Layer(selected.name, rest, self.futures))
        return HighLevelGraph(layers, below)

    def _run(self, keys: Sequence[Key], stage: str) -> list[Any]:
        """The results or, on a cluster, their finished futures."""
        needed = _Layer(f"stage-{uuid.uuid4().hex}", cull(self.tasks, list(keys))[0], self.futures)
        graph, wanted = self._in_layers(needed), set(keys)
        with closing(tqdm(total=len(wanted), desc=stage, disable=not self.verbose)) as bar:
            with Callback(posttask=lambda key, *_: bar.update(key in wanted)) if self.verbose else nullcontext():
                (done,) = dask.persist(_Stage(graph, keys))
            results = [done.graph[key] for key in keys]
            distributed = sys.modules.get("distributed")
            if distributed and isinstance(results[0], distributed.Future):
                self.client = results[0].client
                _wait_for(results, bar)
            bar.update(bar.total - bar.n)
        return results


def _wait_for(futures: list[Any], bar: tqdm) -> None:
    """Raise the first error. After one, or after Ctrl-C, the cluster drops the rest of the stage."""
    from distributed import as_completed

    try:
        for future in as_completed(futures, loop=futures[0].client.loop):
            if future.status != "finished":
                future.result()
            bar.update()
    except BaseException:
        for future in futures:
            future.release()
        raise
