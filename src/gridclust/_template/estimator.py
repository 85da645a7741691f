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

    Its memory grows with the number of occupied cells and not with the number of rows. Use it to flag anomalies in a
    feed that is too long to keep. If the rows fit in memory, :class:`DBSCAN` gives the exact result.

    Parameters
    ----------
    eps : float, default=0.5
        The radius of a neighbourhood. It is in metres for ``metric="geographic"``. On the sphere, cells must be at
        least 4 cm wide.
    min_samples : int, default=5
        A cell is core if about this many points lie within `eps` of it.
    metric : {"euclidean", "geographic", "haversine"}, default="euclidean"
        ``"geographic"`` takes latitude and longitude in degrees, and ``"haversine"`` in radians.
    n_jobs : int, default=None
        The number of threads, as in :class:`DBSCAN`. It does not change the result.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        The cluster of each row of the latest chunk, or -1 for noise.
    n_cells_ : int
        The number of occupied cells.
    n_features_in_ : int
        The number of coordinates, which is 2.
    feature_names_in_ : ndarray of shape (2,)
        The names of the coordinates, if the fitted table had names.

    Examples
    --------
    >>> from gridclust import TemplateDBSCAN
    >>> model = TemplateDBSCAN(eps=1, min_samples=3).fit([[0, 0], [0, 0.1], [0.1, 0], [9, 9]])
    >>> model.labels_
    array([ 0,  0,  0, -1])
    >>> model.n_cells_
    2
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
        """Forget earlier rows, and cluster these.

        Parameters
        ----------
        X : array-like or table of shape (n_samples, 2)
            The rows to cluster.
        y : None
            Ignored. It is there for scikit-learn's pipelines.

        Returns
        -------
        self : TemplateDBSCAN
            The fitted estimator.

        Examples
        --------
        >>> from gridclust import TemplateDBSCAN
        >>> TemplateDBSCAN(eps=1, min_samples=2).fit([[0, 0], [0, 0.1], [9, 9]]).labels_
        array([ 0,  0, -1])
        """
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
        """Forget earlier rows, cluster these, and return their labels.

        Parameters
        ----------
        X : array-like or table of shape (n_samples, 2)
            The rows to cluster.
        y : None
            Ignored. It is there for scikit-learn's pipelines.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            The cluster of each row, or -1 for noise.

        Examples
        --------
        >>> from gridclust import TemplateDBSCAN
        >>> TemplateDBSCAN(eps=1, min_samples=2).fit_predict([[0, 0], [0, 0.1], [9, 9]])
        array([ 0,  0, -1])
        """
        return self.fit(X).labels_

    @takes_turns
    def partial_fit(self, X: Any, y: Any = None) -> TemplateDBSCAN:
        """Add a chunk of rows to the counts.

        However the rows are cut into chunks, the result is that of one `fit` of them all. `eps` and `metric` cannot
        change between chunks.

        Parameters
        ----------
        X : array-like or table of shape (n_samples, 2)
            The rows to add. `labels_` then covers these rows only.
        y : None
            Ignored. It is there for scikit-learn's pipelines.

        Returns
        -------
        self : TemplateDBSCAN
            The fitted estimator.

        Examples
        --------
        >>> from gridclust import TemplateDBSCAN
        >>> model = TemplateDBSCAN(eps=1, min_samples=2)
        >>> model.partial_fit([[0, 0], [9, 9]]).labels_
        array([-1, -1])
        >>> model.partial_fit([[0, 0.1]]).labels_
        array([0])
        """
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
        """Label new rows, without adding them to the model.

        Parameters
        ----------
        X : array-like or table of shape (n_samples, 2)
            The rows to label.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            The cluster of each row's cell or of a core cell next to it, or -1 if there is none.

        Examples
        --------
        >>> from gridclust import TemplateDBSCAN
        >>> model = TemplateDBSCAN(eps=1, min_samples=2).fit([[0, 0], [0, 0.1]])
        >>> model.predict([[0.2, 0.2], [9, 9]])
        array([ 0, -1])
        """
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
