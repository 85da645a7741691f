"""TemplateDBSCAN."""

from __future__ import annotations

from typing import Any

from .._base.storage import Saved
from .._base.threads import ThreadPool
from .._base.types import Array, Floats
from .._estimator.whole_calls import WholeCallEstimator, lazy_attribute, takes_turns
from .._geometry.metrics import SPATIAL_METRICS, geometry_of
from .._inputs.parameters import check_choice, check_count, check_eps, check_n_jobs
from .._inputs.tables import as_floats
from .chunks import describe_chunk
from .filter import CoreCells
from .model import MIGRATIONS, Filter
from .tiling import Tiling


class TemplateDBSCAN(WholeCallEstimator):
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
    _lazy_attributes = ("labels_",)
    _migrations = MIGRATIONS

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

    @takes_turns
    def fit(self, X: Any, y: Any = None) -> TemplateDBSCAN:
        """Forget earlier rows, and cluster these."""
        tiling, min_samples = self._settings()
        table = tiling.geometry.read(X)
        with ThreadPool(self.n_jobs, len(table), self.verbose) as pool:
            model = Filter.fit(_as_points(table, pool), tiling, min_samples, pool)
            labels = model.cores(pool).label(model.latest, pool)
        draft = self._draft(model)
        draft._remember_columns(X, table, tiling.geometry)
        draft.labels_ = labels
        return self._commit(draft)

    @takes_turns
    def fit_predict(self, X: Any, y: Any = None) -> Array:
        """Forget earlier rows, cluster these, and return their labels."""
        return self.fit(X).labels_

    @takes_turns
    def partial_fit(self, X: Any, y: Any = None) -> TemplateDBSCAN:
        """Add rows to the counts. Any chunks end in the model that one `fit` of all the rows gives."""
        if not self.__sklearn_is_fitted__():
            return self.fit(X)
        (tiling, min_samples), model = self._settings(), self._model
        if tiling.eps != model.tiling.eps or not tiling.geometry.is_same(model.tiling.geometry):
            raise ValueError("eps or metric has changed, and the counts so far are by the old cells. Call fit instead.")
        table = self._read_like_fitted(X, tiling.geometry)
        with ThreadPool(self.n_jobs, len(table), self.verbose) as pool:
            model = model.added(_as_points(table, pool), min_samples, pool)
        return self._commit(self._draft(model))

    def predict(self, X: Any) -> Array:
        """The cluster of each row's cell, or of a core cell next to it; else -1. The model does not change."""
        cores, table = self._start_predict(X)
        # The core cells are only read, so other threads need not wait.
        with ThreadPool(self.n_jobs, len(table)) as pool:
            return cores.label(describe_chunk(_as_points(table, pool), cores.tiling, pool)[0], pool)

    @takes_turns
    def _start_predict(self, X: Any) -> tuple[CoreCells, Array]:
        model = self._fitted()
        table = self._read_like_fitted(X, model.tiling.geometry)
        with ThreadPool(self.n_jobs, len(table)) as pool:
            return model.cores(pool), table

    @lazy_attribute
    def labels_(self) -> Array:
        model = self._fitted()
        with ThreadPool(self.n_jobs, model.latest.n_rows) as pool:
            return model.cores(pool).label(model.latest, pool)

    @property
    @takes_turns
    def n_cells_(self) -> int:
        return self._fitted().n_cells

    def _settings(self) -> tuple[Tiling, int]:
        check_n_jobs(self.n_jobs)
        geometry = geometry_of(check_choice(self.metric, "metric", SPATIAL_METRICS))
        return Tiling(check_eps(self.eps), geometry), check_count(self.min_samples, "min_samples")

    def _load_model(self, saved: Saved) -> Filter:
        return Filter.load(saved)


def _as_points(table: Array, pool: ThreadPool) -> Floats:
    if table.shape[1] != 2:
        raise ValueError(f"TemplateDBSCAN needs 2 columns, but X has {table.shape[1]} feature(s).")
    return as_floats(table, pool)
