"""gridclust.distributed.DBSCAN."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar

import dask.array as da
import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin

from .._base.extras import require
from .._base.storage import open_saved, stamp
from .._base.types import Array
from .._dbscan.metadata import NOT_REQUESTED, check_time_goes_with
from .._geometry.base import Geometry
from .._geometry.metrics import SPATIAL_METRICS, geometry_of
from .._inputs.parameters import check_choice, check_count, check_eps
from .._inputs.times import check_duration
from .._stages.sizes import check_size_limits
from ._arguments import open_arrays, open_frame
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
        The largest distance between two neighbours. In metres for ``metric="geographic"``.
    min_samples : int, default=5
        How many neighbours, itself included, make a point core. With `ids`, how many different ids among them.
    metric : {"euclidean", "geographic", "haversine"}, default="euclidean"
        Euclidean data has up to 3 columns.
    time_eps : float or timedelta, default=None
        Neighbours are also at most this far apart in `time`. A number is in the unit of the times, or in seconds if
        they are dates.
    boxsize : float or sequence of float, default=None
        The length of a periodic box, for all columns or for each; 0 leaves a column open. Euclidean data only.
    min_cluster_size, max_cluster_size : int, default=None
        A cluster with fewer or more rows than this becomes noise.
    tile_size : int, default=2_000_000
        About how many points one task clusters. It needs some 200 bytes for each.
    verbose : bool, default=False
        Show a progress bar for each stage.

    Attributes
    ----------
    labels_ : Dask array of shape (n_samples,)
        The cluster of each row, or -1 for noise. After `fit` or `fit_predict`.
    n_clusters_ : int
        How many clusters there are.

    Examples
    --------
    >>> import dask.array as da
    >>> from gridclust.distributed import DBSCAN
    >>> X = da.from_array([[0, 0], [0, 1], [9, 9], [9, 8], [5, 5]], chunks=(2, 2))
    >>> DBSCAN(eps=1.5, min_samples=2).fit_predict(X).compute().tolist()
    [0, 0, 1, 1, -1]
    """

    __metadata_request__fit: ClassVar = {**NOT_REQUESTED, "ids": False}

    # For older pickles:
    time_eps: Any = None
    boxsize: Any = None
    min_cluster_size: int | None = None
    max_cluster_size: int | None = None

    def __init__(
        self,
        eps: float = 0.5,
        *,
        min_samples: int = 5,
        metric: str = "euclidean",
        time_eps: Any = None,
        boxsize: Any = None,
        min_cluster_size: int | None = None,
        max_cluster_size: int | None = None,
        tile_size: int = 2_000_000,
        verbose: bool = False,
    ) -> None:
        self.eps = eps
        self.min_samples = min_samples
        self.metric = metric
        self.time_eps = time_eps
        self.boxsize = boxsize
        self.min_cluster_size = min_cluster_size
        self.max_cluster_size = max_cluster_size
        self.tile_size = tile_size
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None, *, time: Any = None, groups: Any = None, ids: Any = None) -> DBSCAN:
        """Cluster the rows of a Dask array, as they are chunked.

        Parameters
        ----------
        X : Dask array of shape (n_samples, n_features)
            The rows. For a Dask DataFrame, use :meth:`label`.
        y : None
            Not used.
        time : Dask array of shape (n_samples,), default=None
            Numbers or dates. It goes with `time_eps`.
        groups : Dask array of shape (n_samples,) or (n_samples, n_columns), default=None
            Integers, text or dates. Neighbours are also in the same group.
        ids : Dask array of shape (n_samples,), default=None
            Integers or text. A point is core if its neighbours have `min_samples` different ids.

        Returns
        -------
        self : DBSCAN
            With `labels_` and `n_clusters_`.

        Examples
        --------
        >>> import dask.array as da
        >>> from gridclust.distributed import DBSCAN
        >>> X, time = da.zeros((4, 2), chunks=2), da.from_array([0, 1, 50, 51], chunks=2)
        >>> DBSCAN(min_samples=2, time_eps=10).fit(X, time=time).n_clusters_
        2
        """
        keywords = self._checked_keywords(time, groups, ids)
        job, keys = self._run(*open_arrays(X, keywords, self._checked_geometry(), self._tuning().rows_a_tile))
        labels = job.graph.to_array(keys, [info.size for info in job.infos])
        self._replace_fit(labels_=labels, n_clusters_=job.n_clusters)
        return self

    def fit_predict(self, X: Any, y: Any = None, *, time: Any = None, groups: Any = None, ids: Any = None) -> Any:
        """Cluster the rows of a Dask array, and return their labels.

        Parameters
        ----------
        X : Dask array of shape (n_samples, n_features)
            The rows. For a Dask DataFrame, use :meth:`label`.
        y : None
            Not used.
        time, groups, ids : Dask array, default=None
            As in :meth:`fit`.

        Returns
        -------
        labels : Dask array of shape (n_samples,)
            The cluster of each row, or -1 for noise. It is chunked like the rows.

        Examples
        --------
        >>> import dask.array as da
        >>> from gridclust.distributed import DBSCAN
        >>> X, groups = da.zeros((4, 2), chunks=2), da.from_array([7, 3, 7, 3], chunks=2)
        >>> DBSCAN(min_samples=2).fit_predict(X, groups=groups).compute().tolist()
        [0, 1, 0, 1]
        """
        return self.fit(X, time=time, groups=groups, ids=ids).labels_

    def label(
        self,
        frame: Any,
        columns: Sequence[Any] | None = None,
        name: str = "cluster",
        *,
        time: Any = None,
        groups: Any = None,
        ids: Any = None,
    ) -> Any:
        """Cluster the rows of a Dask DataFrame, and return it with their labels as one more column.

        Parameters
        ----------
        frame : Dask DataFrame
            The rows.
        columns : list of str, default=None
            The coordinates. By default, all columns that `time`, `groups` and `ids` do not name. They are read as
            :class:`gridclust.DBSCAN` reads a table: on the sphere, latitude and longitude are found by name.
        name : str, default="cluster"
            The name of the new column.
        time : str, default=None
            The name of a column, or of the index, of numbers or dates. It goes with `time_eps`.
        groups : str or list of str, default=None
            The same for integers, text or dates. Neighbours are also equal in all of these.
        ids : str, default=None
            The same for integers or text. A point is core if its neighbours have `min_samples` different ids.

        Returns
        -------
        labelled : Dask DataFrame
            The frame with each row's cluster, or -1 for noise.

        Examples
        --------
        >>> import dask.dataframe as dd
        >>> from gridclust.distributed import DBSCAN
        >>> frame = dd.from_dict({"x": [0, 0, 9, 9], "taxi": ["a", "b", "c", "c"]}, npartitions=2)
        >>> DBSCAN(min_samples=2).label(frame, ids="taxi")["cluster"].compute().tolist()
        [0, 0, -1, -1]
        """
        dd, geometry = require("dask.dataframe", "dask"), self._checked_geometry()
        if not isinstance(frame, dd.DataFrame):
            raise ValueError(f"label takes a Dask DataFrame, not {type(frame).__name__}. For arrays use fit_predict.")
        if not isinstance(name, str):
            raise ValueError(f"name must be text. Got {name!r}.")
        reader = open_frame(frame, columns, self._checked_keywords(time, groups, ids), geometry)
        empty = dd.utils.make_meta(frame)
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
        return geometry_of(check_choice(self.metric, "metric", SPATIAL_METRICS), boxsize=self.boxsize)

    def _checked_keywords(self, time: Any, groups: Any, ids: Any) -> dict[str, Any]:
        """Those that are given."""
        if self.time_eps is not None:
            check_duration(self.time_eps, "time_eps", may_be_zero=True)
        check_time_goes_with(self.time_eps, has_time=time is not None)
        given = {"time": time, "groups": groups, "ids": ids}
        return {name: values for name, values in given.items() if values is not None}

    def _tuning(self) -> Tuning:
        return Tuning(check_count(self.tile_size, "tile_size"))

    def _replace_fit(self, **attributes: Any) -> None:
        """In one step, so that an interrupted call leaves the whole of the old fit."""
        self.__dict__ = {**{name: value for name, value in vars(self).items() if name != "labels_"}, **attributes}

    def _run(self, data: Any, reader: Reader) -> tuple[Job, list[Any]]:
        tuning, limits = self._tuning(), check_size_limits(self.min_cluster_size, self.max_cluster_size)
        graph = Graph(data, self.verbose)
        job = Job(graph, reader, float(self.eps), int(self.min_samples), self.time_eps, limits, tuning)
        return job, job.run()


def _assign_labels(name: str, partition: Any, labels: Array) -> Any:
    return partition.assign(**{name: labels})
