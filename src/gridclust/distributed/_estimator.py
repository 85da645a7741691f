"""gridclust.distributed.DBSCAN."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import dask
import dask.array as da
import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin

from .._base.extras import require
from .._base.storage import open_saved, stamp
from .._base.types import Array
from .._geometry.base import Geometry
from .._geometry.metrics import SPATIAL_METRICS, geometry_of
from .._inputs.parameters import check_choice, check_count, check_eps
from ._graph import Graph
from ._job import Job, Tuning
from ._survey import Reader

MOST_PICKLED = 100_000_000  # labels


class DBSCAN(ClusterMixin, BaseEstimator):
    """DBSCAN on Dask arrays and frames, with the labels that :class:`gridclust.DBSCAN` gives in memory.

    It runs on the current scheduler: local threads, or a cluster when a ``Client`` is open. The clustering is done
    during the call; the result reads the data once more when it is computed.

    Parameters
    ----------
    eps : float, default=0.5
        In metres for ``metric="geographic"``.
    min_samples : int, default=5
    metric : {"euclidean", "geographic", "haversine"}, default="euclidean"
        Euclidean data has up to 3 columns.
    tile_size : int, default=2_000_000
        About how many points one task clusters. It needs some 200 bytes for each.
    verbose : bool, default=False
        Show a progress bar for each stage.

    Attributes
    ----------
    labels_ : Dask array
        After `fit` or `fit_predict`.
    n_clusters_ : int
    """

    def __init__(
        self,
        eps: float = 0.5,
        *,
        min_samples: int = 5,
        metric: str = "euclidean",
        tile_size: int = 2_000_000,
        verbose: bool = False,
    ) -> None:
        self.eps = eps
        self.min_samples = min_samples
        self.metric = metric
        self.tile_size = tile_size
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None) -> DBSCAN:
        """Cluster the rows of a Dask array, as they are chunked."""
        geometry = self._checked_geometry()
        if dask.is_dask_collection(X) and not isinstance(X, da.Array):
            raise ValueError(
                "fit and fit_predict take Dask arrays. For a frame use label(frame, columns=[...]): Dask may fuse and "
                "reorder its partitions, so labels assigned by position would land on the wrong rows."
            )
        reader = Reader(geometry, None)
        if not isinstance(X, da.Array):
            X = da.from_array(geometry.read(X), chunks=(self._tuning().rows_a_tile, -1), name=False)
        if X.ndim != (1 if X.dtype.names else 2):
            raise ValueError(f"Expected a 2-D array, got {X.ndim}-D. For one column use X[:, None].")
        if X.ndim == 2 and X.numblocks[1] > 1:
            X = X.rechunk({1: -1})
        if not np.isnan(X.shape[1:]).any():
            reader.read(np.empty((0, *X.shape[1:]), X.dtype))  # refuse wrong columns before anything is computed
        job, keys = self._run(X, reader)
        labels = job.graph.to_array(keys, [info.size for info in job.infos])
        self._replace_fit(labels_=labels, n_clusters_=job.n_clusters)
        return self

    def fit_predict(self, X: Any, y: Any = None) -> Any:
        """Cluster the rows of a Dask array, and return their labels as one that is chunked like them."""
        return self.fit(X).labels_

    def label(self, frame: Any, columns: Sequence[Any] | None = None, name: str = "cluster") -> Any:
        """Cluster the rows of a Dask frame by these columns, and return it with their labels as one more.

        The columns, or else all of them, are read as :class:`gridclust.DBSCAN` reads a table: on the sphere, latitude
        and longitude are found by name.
        """
        dd, geometry = require("dask.dataframe", "dask"), self._checked_geometry()
        if not isinstance(frame, dd.DataFrame):
            raise ValueError(f"label takes a Dask DataFrame, not {type(frame).__name__}. For arrays use fit_predict.")
        if not isinstance(name, str):
            raise ValueError(f"name must be text. Got {name!r}.")
        chosen = list(frame.columns) if columns is None else [columns] if isinstance(columns, str) else list(columns)
        if absent := [column for column in chosen if column not in frame.columns]:
            raise ValueError(f"The frame has no column {absent[0]!r}; it has {list(frame.columns)}.")
        empty, reader = dd.utils.make_meta(frame), Reader(geometry, chosen)
        reader.read(empty)  # refuse wrong columns before anything is computed
        pinned = frame.optimize()  # from here on, no later selection changes how partitions are fused
        job, keys = self._run(pinned, reader)
        graph = job.graph
        keys = [graph.add(_assign_labels, [name], *inputs) for inputs in zip(graph.partitions, keys, strict=True)]
        labelled = graph.to_frame(keys, _assign_labels(name, empty, np.empty(0, np.intp)), pinned.divisions)
        self._replace_fit(n_clusters_=job.n_clusters)
        return labelled

    def __getstate__(self) -> dict[str, Any]:
        """The labels are stored as values, since their tasks would not outlive the scheduler."""
        state = stamp(super().__getstate__())
        if (labels := state.get("labels_")) is None:
            return state
        if len(labels) > MOST_PICKLED:
            raise ValueError(
                f"{len(labels):,} labels are over the limit of {MOST_PICKLED:,} for a pickle. Store labels_ with "
                "to_zarr or to_npy_stack, and pickle sklearn.clone(model)."
            )
        return {**state, "labels_": (labels.compute(), labels.chunks)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = open_saved(state)
        super().__setstate__(state)
        if "labels_" in state:
            labels, chunks = state["labels_"]
            self.labels_ = da.from_array(labels, chunks, name=False)

    def _checked_geometry(self) -> Geometry:
        check_eps(self.eps)
        check_count(self.min_samples, "min_samples")
        return geometry_of(check_choice(self.metric, "metric", SPATIAL_METRICS))

    def _tuning(self) -> Tuning:
        return Tuning(check_count(self.tile_size, "tile_size"))

    def _replace_fit(self, **attributes: Any) -> None:
        """In one step, so that an interrupted call leaves the whole of the old fit."""
        self.__dict__ = {**{name: value for name, value in vars(self).items() if name != "labels_"}, **attributes}

    def _run(self, data: Any, reader: Reader) -> tuple[Job, list[Any]]:
        tuning = self._tuning()
        job = Job(Graph(data, self.verbose), reader, float(self.eps), int(self.min_samples), tuning)
        return job, job.run()


def _assign_labels(name: str, partition: Any, labels: Array) -> Any:
    return partition.assign(**{name: labels})
