"""The estimator and the function that stand in for scikit-learn's."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from sklearn import cluster

from .._base.storage import Saved
from .._base.threads import SERIAL
from .._base.types import Array
from .._estimator.whole_calls import WholeCallEstimator, lazy_attribute, takes_turns
from .._geometry.metrics import geometry_of, warn_if_p_is_overruled
from .._inputs.parameters import check_choice, check_count, check_eps, check_n_jobs
from .._inputs.tables import read_weights
from .._stages.numbering import read_marks
from .growing import GrowingModel, as_growing, load_model, start_growing
from .model import Model, fit_model
from .settings import Settings

ALGORITHMS = ("auto", "ball_tree", "kd_tree", "brute")


class DBSCAN(WholeCallEstimator, cluster.DBSCAN):
    """Density-based clustering with the labels of :class:`sklearn.cluster.DBSCAN`, in linear memory.

    It is a subclass of that class, and follows scikit-learn's ``assume_finite`` and its limits on threads.

    Parameters
    ----------
    eps : float, default=0.5
        Points at most this far apart are neighbours. In metres for ``metric="geographic"``.
    min_samples : int, default=5
        A point is core if its neighbours, itself included, weigh at least this much.
    metric : str or callable, default="euclidean"
        Any of scikit-learn's, or ``"geographic"`` for (latitude, longitude) in degrees.
    metric_params : dict, default=None
        Further arguments of the metric.
    algorithm : {"auto", "ball_tree", "kd_tree", "brute"}, default="auto"
    leaf_size : int, default=30
        These two matter only for metrics that scikit-learn's neighbour search has to serve.
    p : float, default=None
        The power of the Minkowski metric. None means 2.
    n_jobs : int, default=None
        The number of threads; -1 is all. As in scikit-learn, None is one unless joblib's ``parallel_config`` says
        otherwise. Above 15 columns it is all that ``threadpoolctl`` allows OpenMP.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        The cluster of each row, or -1 for noise.
    core_sample_indices_ : ndarray of shape (n_core_samples,)
    components_ : ndarray of shape (n_core_samples, n_features)
        A copy of the core rows.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only if the columns of `X` have names.

    Examples
    --------
    >>> from gridclust import DBSCAN
    >>> model = DBSCAN(eps=3, min_samples=2).fit([[1, 2], [2, 2], [8, 7], [8, 8], [25, 80]])
    >>> model.labels_
    array([ 0,  0,  1,  1, -1])
    >>> model.predict([[7, 7]])
    array([1])
    """

    _model: Model | GrowingModel
    _lazy_attributes = ("labels_", "core_sample_indices_", "components_")
    verbose = False  # for subclasses that set only scikit-learn's parameters

    def __init__(
        self,
        eps: float = 0.5,
        *,
        min_samples: int = 5,
        metric: str | Callable[..., float] = "euclidean",
        metric_params: dict[str, Any] | None = None,
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.eps = eps
        self.min_samples = min_samples
        self.metric = metric
        self.metric_params = metric_params
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.p = p
        self.n_jobs = n_jobs
        self.verbose = verbose

    @takes_turns
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> DBSCAN:
        """Cluster the rows of `X`. `sample_weight` is one number, or one a row, of any sign."""
        settings = self._settings()
        table = settings.geometry.read(X, accept_sparse=True)
        settings.check_values(table, table)
        with settings.thread_pool(table, self.n_jobs, self.verbose) as pool:
            model = fit_model(settings, table, read_weights(sample_weight, table.shape[0], pool), self.n_jobs, pool)
            labels, core_rows = read_marks(model.marks, pool)
        draft = self._draft(model)
        draft._remember_columns(X, table, settings.geometry)
        draft.labels_, draft.core_sample_indices_ = labels, core_rows
        return self._commit(draft)

    @takes_turns
    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Array:
        """Cluster the rows of `X`, and return their labels."""
        return self.fit(X, sample_weight=sample_weight).labels_

    @takes_turns
    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> DBSCAN:
        """Append rows. The fitted attributes then equal those of one `fit` on all rows so far."""
        settings = self._settings()
        is_fitted = self.__sklearn_is_fitted__()
        if not settings.geometry.has_coordinates or (is_fitted and not self._model.settings.geometry.has_coordinates):
            raise ValueError("partial_fit cannot append to precomputed distances; call fit with the whole matrix.")
        if not is_fitted:
            if sample_weight is not None or self.verbose or not settings.geometry.embeds_rows_alone:
                return self.fit(X, sample_weight=sample_weight)
            table = settings.geometry.read(X, accept_sparse=True)
            draft = self._draft(start_growing(settings, table, self.n_jobs))
            draft._remember_columns(X, table, settings.geometry)
            return self._commit(draft)
        table = self._read_like_fitted(X, settings.geometry, accept_sparse=True)
        weights = read_weights(sample_weight, table.shape[0], SERIAL)[0]
        return self._commit(self._draft(as_growing(self._model).appended(settings, table, weights, self.n_jobs)))

    def predict(self, X: Any) -> Array:
        """Give each row the lowest label among the core points within `eps`, or -1. The model does not change.

        The fitted rows get `labels_`.
        """
        model, table, labels = self._start_predict(X)
        if model is None:
            return labels
        # A finished fit is only read, so other threads need not wait.
        with model.settings.thread_pool(table, self.n_jobs) as pool:
            return model.predict(table, self.n_jobs, pool)

    @takes_turns
    def _start_predict(self, X: Any) -> tuple[Model | None, Any, Any]:
        """The table of X, with either a finished fit to label it by, or its labels from the incremental engine."""
        model = self._fitted()
        table = self._read_like_fitted(X, model.settings.geometry, accept_sparse=True)
        if isinstance(model, GrowingModel) and model.predicts_by_steps(table.shape[0]):
            return None, table, model.predict_by_steps(table, self.n_jobs)
        return self._finished(), table, None

    @lazy_attribute
    def labels_(self) -> Array:
        return read_marks(self._finished().marks, SERIAL, want_cores=False)[0]

    @lazy_attribute
    def core_sample_indices_(self) -> Array:
        return read_marks(self._finished().marks, SERIAL)[1]

    @lazy_attribute
    def components_(self) -> Any:
        return self._finished().components()

    def _finished(self) -> Model:
        model = self._fitted()
        return model.finished(self.n_jobs) if isinstance(model, GrowingModel) else model

    def _load_model(self, saved: Saved) -> Model | GrowingModel:
        return load_model(saved)

    def _settings(self) -> Settings:
        check_n_jobs(self.n_jobs)
        options = {
            "metric": self.metric,
            "metric_params": dict(self.metric_params) if isinstance(self.metric_params, dict) else None,
            "algorithm": check_choice(self.algorithm, "algorithm", ALGORITHMS),
            "leaf_size": check_count(self.leaf_size, "leaf_size"),
            "p": self.p,
        }
        geometry = geometry_of(self.metric, self.p, self.metric_params)
        warn_if_p_is_overruled(self.metric, self.p, self.metric_params, stacklevel=4)
        return Settings(check_eps(self.eps), check_count(self.min_samples, "min_samples"), geometry, options)


def dbscan(
    X: Any,
    eps: float = 0.5,
    *,
    min_samples: int = 5,
    metric: str | Callable[..., float] = "minkowski",
    metric_params: dict[str, Any] | None = None,
    algorithm: str = "auto",
    leaf_size: int = 30,
    p: float | None = 2,
    sample_weight: Any = None,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> tuple[Array, Array]:
    """Cluster the rows of `X` as :class:`DBSCAN` does. Returns the indices of the core rows, and all the labels."""
    model = DBSCAN(
        eps,
        min_samples=min_samples,
        metric=metric,
        metric_params=metric_params,
        algorithm=algorithm,
        leaf_size=leaf_size,
        p=p,
        n_jobs=n_jobs,
        verbose=verbose,
    ).fit(X, sample_weight=sample_weight)
    return model.core_sample_indices_, model.labels_
