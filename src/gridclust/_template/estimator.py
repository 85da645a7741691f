"""TemplateDBSCAN."""

from __future__ import annotations

import threading
from functools import cached_property
from typing import Any

from .._clusters import read_marks
from .._estimator import GridEstimator
from .._inputs.parameters import check_choice, check_count, check_eps, check_n_jobs
from .._inputs.tables import as_floats
from .._space import SPATIAL_METRICS, Space
from .._storage import FORMAT, aligned, check_format
from .._threads import Crew
from .._types import Array
from .counts import Chunk, Counts, Tiling, describe_chunk
from .filter import CoreCells


class Filter:
    """The counts so far and the latest chunk. Core cells are found when someone asks."""

    def __init__(self, tiling: Tiling, min_samples: int, counts: Counts, latest: Chunk) -> None:
        self.tiling, self.min_samples, self.counts, self.latest = tiling, min_samples, counts, latest
        self.cores: CoreCells | None = None
        self.lock = threading.Lock()

    def label(self, chunk: Chunk, crew: Crew) -> Array:
        with self.lock:
            if self.cores is None:
                self.cores = CoreCells(*self.counts.settled(), self.tiling.n_bands, self.min_samples, crew)
            cores = self.cores
        return read_marks(cores.mark(chunk, crew), crew, want_cores=False)[0]


class TemplateDBSCAN(GridEstimator):
    """An approximate DBSCAN for two columns that keeps only a count and a centroid for each cell of side eps/2.

    Its memory follows the occupied cells, not the rows, which suits anomaly filtering on feeds too long to keep.

    Parameters
    ----------
    eps : float, default=0.5
        In metres for ``metric="geographic"``.
    min_samples : int, default=5
    metric : {"euclidean", "geographic", "haversine"}, default="euclidean"
    n_jobs : int, default=None
        The number of threads, as in :class:`DBSCAN`.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    labels_ : ndarray
        The cluster of each row of the latest chunk, or -1 for noise.
    n_cells_ : int
        The number of occupied cells.
    """

    _model: Filter

    def __init__(
        self,
        eps: float = 0.5,
        *,
        min_samples: int = 5,
        metric: str = "euclidean",
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.eps = eps
        self.min_samples = min_samples
        self.metric = metric
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None) -> TemplateDBSCAN:
        """Forget earlier rows, and cluster these."""
        tiling, min_samples, space = self._settings()
        table = space.read(X)
        with Crew(self.n_jobs, len(table), self.verbose) as crew:
            chunk, records = self._describe(table, tiling, crew)
            model = Filter(tiling, min_samples, Counts(chunk.keys, records), chunk)
            labels = model.label(chunk, crew)
        self._remember_columns(X, table, space)
        self._model, self.labels_ = model, labels
        return self

    def partial_fit(self, X: Any, y: Any = None) -> TemplateDBSCAN:
        """Add rows to the counts. Any chunks end in the model that one `fit` of all the rows gives."""
        if not self.__sklearn_is_fitted__():
            return self.fit(X)
        (tiling, min_samples, space), model = self._settings(), self._model
        if tiling != model.tiling:
            raise ValueError("eps or metric has changed, and the counts so far are by the old cells. Call fit instead.")
        table = self._read_like_fitted(X, space)
        with Crew(self.n_jobs, len(table), self.verbose) as crew:
            chunk, records = self._describe(table, tiling, crew)
        with model.lock:
            model.counts.add(chunk.keys, records)
            model.latest, model.min_samples, model.cores = chunk, min_samples, None
        self.__dict__.pop("labels_", None)
        return self

    def predict(self, X: Any) -> Array:
        """The cluster of each row's cell, or of a core cell next to it; else -1. The model does not change."""
        model = self._fitted()
        table = self._read_like_fitted(X, Space.of(model.tiling.metric))
        with Crew(self.n_jobs, len(table)) as crew:
            return model.label(self._describe(table, model.tiling, crew)[0], crew)

    @cached_property
    def labels_(self) -> Array:
        model = self._fitted()
        with Crew(self.n_jobs, len(model.latest.rows)) as crew:
            return model.label(model.latest, crew)

    @property
    def n_cells_(self) -> int:
        with self._fitted().lock:
            return len(self._model.counts.settled()[1])

    def _settings(self) -> tuple[Tiling, int, Space]:
        check_n_jobs(self.n_jobs)
        metric = check_choice(self.metric, "metric", SPATIAL_METRICS)
        return Tiling(check_eps(self.eps), metric), check_count(self.min_samples, "min_samples"), Space.of(metric)

    @staticmethod
    def _describe(table: Array, tiling: Tiling, crew: Crew) -> tuple[Chunk, Array]:
        if table.shape[1] != 2:
            raise ValueError(f"TemplateDBSCAN needs 2 columns, but X has {table.shape[1]} feature(s).")
        return describe_chunk(as_floats(table, crew), tiling, crew)

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if (model := state.get("_model")) is None:
            return state
        with model.lock:
            keys, records = model.counts.settled()
            rules = {"format": FORMAT, **model.tiling._asdict(), "min_samples": model.min_samples}
            return {
                **state,
                "_model": {**rules, "keys": keys, "records": records.copy(), "latest": tuple(model.latest)},
            }

    def __setstate__(self, state: dict[str, Any]) -> None:
        if saved := aligned(state.get("_model")):
            tiling, counts = (
                Tiling(check_format(saved)["eps"], saved["metric"]),
                Counts(saved["keys"], saved["records"]),
            )
            state = {**state, "_model": Filter(tiling, saved["min_samples"], counts, Chunk(*saved["latest"]))}
        super().__setstate__(state)
