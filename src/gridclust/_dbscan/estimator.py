"""The estimator and the function that stand in for scikit-learn's."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, ClassVar

from sklearn import cluster

from .._base.storage import Saved
from .._base.threads import SERIAL
from .._base.types import Array
from .._estimator.whole_calls import WholeCallEstimator, lazy_attribute, takes_turns
from .._geometry.metrics import geometry_of, warn_if_p_is_overruled
from .._inputs.parameters import check_choice, check_count, check_eps, check_n_jobs
from .._inputs.tables import read_weights
from .._inputs.times import check_duration
from .._stages.sizes import check_size_limits
from .growing import GrowingModel, as_growing, load_model, start_growing
from .metadata import NOT_REQUESTED, read_metadata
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
        The method of scikit-learn's neighbour search, for the few metrics that are left to it.
    leaf_size : int, default=30
        The size of a leaf of that search's tree. It matters only for those metrics too.
    p : float, default=None
        The power of the Minkowski metric. None means 2.
    n_jobs : int, default=None
        The number of threads; -1 is all. As in scikit-learn, None is one unless joblib's ``parallel_config`` says
        otherwise. Above 15 columns it is all that ``threadpoolctl`` allows OpenMP.
    verbose : bool, default=False
        Show a progress bar.
    time_eps : float or timedelta, default=None
        Neighbours are also at most this far apart in the `time` that is passed to `fit`. It is in the unit of numeric
        times; for dates it is a timedelta or seconds.
    boxsize : float or array-like of shape (n_features,), default=None
        The lengths of a periodic box, where 0 leaves a column open. Only for Minkowski metrics.
    min_cluster_size : float, default=None
        A cluster with fewer members than this becomes noise, its core rows too. With `sample_weight`, the limit is
        on the sum of the members' weights.
    max_cluster_size : float, default=None
        The same for a cluster with more members than this.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        The cluster of each row, or -1 for noise.
    core_sample_indices_ : ndarray of shape (n_core_samples,)
        The positions of the core rows, in order.
    components_ : ndarray of shape (n_core_samples, n_features)
        A copy of the core rows.
    n_features_in_ : int
        The number of columns that were clustered.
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

    Two visits to one place are two clusters if they are more than `time_eps` apart:

    >>> DBSCAN(eps=3, min_samples=2, time_eps=10).fit_predict([[1, 2]] * 4, time=[0, 5, 60, 62])
    array([0, 0, 1, 1])
    """

    _model: Model | GrowingModel
    _lazy_attributes = ("labels_", "core_sample_indices_", "components_")
    __metadata_request__fit: ClassVar = {**NOT_REQUESTED, "ids": False}
    __metadata_request__partial_fit: ClassVar = {**NOT_REQUESTED, "ids": False}
    __metadata_request__predict: ClassVar = NOT_REQUESTED

    # For older pickles, and for subclasses that set only scikit-learn's parameters:
    verbose = False
    time_eps: Any = None
    boxsize: Any = None
    min_cluster_size: float | None = None
    max_cluster_size: float | None = None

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
        time_eps: Any = None,
        boxsize: Any = None,
        min_cluster_size: float | None = None,
        max_cluster_size: float | None = None,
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
        self.time_eps = time_eps
        self.boxsize = boxsize
        self.min_cluster_size = min_cluster_size
        self.max_cluster_size = max_cluster_size

    @takes_turns
    def fit(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, time: Any = None, groups: Any = None, ids: Any = None
    ) -> DBSCAN:
        """Cluster the rows of `X`.

        Parameters
        ----------
        X : table or sparse matrix of shape (n_samples, n_features)
            The rows to cluster. With ``metric="precomputed"``, the distances between them.
        y : None
            Ignored. It is there for scikit-learn's pipelines.
        sample_weight : float or array-like of shape (n_samples,), default=None
            How much each row counts toward `min_samples`. Weights may be negative.
        time : array-like of shape (n_samples,), default=None
            Numbers or dates; one value stands for all rows. It needs `time_eps`.
        groups : array-like of shape (n_samples,), or a table or list of such columns, default=None
            Integers, text or dates. Neighbours are also in the same group, and labels are unique across groups.
        ids : array-like of shape (n_samples,), default=None
            Integers or text. A point is then core if its neighbours have `min_samples` different ids. Not with
            `sample_weight`.

        Returns
        -------
        self : DBSCAN
            The fitted estimator.

        Examples
        --------
        >>> from gridclust import DBSCAN
        >>> DBSCAN(eps=1, min_samples=3).fit([[0], [1], [9]], sample_weight=[2, 1, 1]).labels_
        array([ 0,  0, -1])
        """
        settings = self._settings()
        table = settings.geometry.read(X, accept_sparse=True)
        settings.check_values(table, table)
        metadata = read_metadata(table.shape[0], time, groups, ids)
        with settings.thread_pool(table, self.n_jobs, self.verbose) as pool:
            weights = read_weights(sample_weight, table.shape[0], pool)
            model = fit_model(settings, table, weights, self.n_jobs, pool, metadata=metadata)
            labels, core_rows = model.read_labels(pool)
        draft = self._draft(model)
        draft._remember_columns(X, table, settings.geometry)
        draft.labels_, draft.core_sample_indices_ = labels, core_rows
        return self._commit(draft)

    @takes_turns
    def fit_predict(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, time: Any = None, groups: Any = None, ids: Any = None
    ) -> Array:
        """Cluster the rows of `X`, and return their labels.

        Parameters
        ----------
        X : table or sparse matrix of shape (n_samples, n_features)
            The rows to cluster.
        y : None
            Ignored. It is there for scikit-learn's pipelines.
        sample_weight : float or array-like of shape (n_samples,), default=None
            How much each row counts toward `min_samples`.
        time, groups, ids : array-like of shape (n_samples,), default=None
            As in :meth:`fit`.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            The cluster of each row, or -1 for noise.

        Examples
        --------
        >>> from gridclust import DBSCAN
        >>> DBSCAN(eps=1, min_samples=2).fit_predict([[0], [1], [8], [9]], ids=["a", "b", "c", "c"])
        array([ 0,  0, -1, -1])
        """
        return self.fit(X, sample_weight=sample_weight, **_those_given(time, groups, ids)).labels_

    @takes_turns
    def partial_fit(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, time: Any = None, groups: Any = None, ids: Any = None
    ) -> DBSCAN:
        """Add rows to those that were fitted.

        The attributes then equal those of one :meth:`fit` on all the rows so far. That work is done when you read one.

        Parameters
        ----------
        X : table or sparse matrix of shape (n_samples, n_features)
            The rows to add.
        y : None
            Ignored. It is there for scikit-learn's pipelines.
        sample_weight : float or array-like of shape (n_samples,), default=None
            How much each row counts toward `min_samples`.
        time, groups, ids : array-like of shape (n_samples,), default=None
            As in :meth:`fit`. Each call must pass the same ones of these.

        Returns
        -------
        self : DBSCAN
            The fitted estimator.

        Examples
        --------
        >>> from gridclust import DBSCAN
        >>> DBSCAN(eps=1, min_samples=2).fit([[0], [9]]).partial_fit([[1]]).labels_
        array([ 0, -1,  0])
        """
        settings = self._settings()
        is_fitted = self.__sklearn_is_fitted__()
        if not settings.geometry.has_coordinates or (is_fitted and not self._model.settings.geometry.has_coordinates):
            raise ValueError("partial_fit cannot append to precomputed distances; call fit with the whole matrix.")
        if not is_fitted:
            keywords = _those_given(time, groups, ids)
            if keywords or sample_weight is not None or self.verbose or not settings.geometry.embeds_rows_alone:
                return self.fit(X, sample_weight=sample_weight, **keywords)
            table = settings.geometry.read(X, accept_sparse=True)
            draft = self._draft(start_growing(settings, table, self.n_jobs))
            draft._remember_columns(X, table, settings.geometry)
            return self._commit(draft)
        table = self._read_like_fitted(X, settings.geometry, accept_sparse=True)
        weights = read_weights(sample_weight, table.shape[0], SERIAL)[0]
        metadata = read_metadata(table.shape[0], time, groups, ids)
        model = as_growing(self._model).appended(settings, table, weights, metadata, self.n_jobs)
        return self._commit(self._draft(model))

    def predict(self, X: Any, *, time: Any = None, groups: Any = None) -> Array:
        """Give each row the lowest label among the core points that are its neighbours, or -1.

        The model does not change, and the fitted rows get `labels_`.

        Parameters
        ----------
        X : table or sparse matrix of shape (n_queries, n_features)
            The rows to label. With ``metric="precomputed"``, their distances to the fitted rows.
        time, groups : array-like of shape (n_queries,), default=None
            As in :meth:`fit`. Each is needed if the fit had it. A row of a group that was not fitted is noise.

        Returns
        -------
        labels : ndarray of shape (n_queries,)
            The cluster of each row, or -1 for noise.

        Examples
        --------
        >>> from gridclust import DBSCAN
        >>> DBSCAN(eps=1, min_samples=2).fit([[0], [1]]).predict([[2], [3]])
        array([ 0, -1])
        """
        model, table, labels = self._start_predict(X, is_plain=time is None and groups is None)
        if model is None:
            return labels
        # A finished fit is only read, so other threads need not wait.
        metadata = read_metadata(table.shape[0], time, groups)
        metadata.check_like(model.metadata, ("time", "groups"))
        with model.settings.thread_pool(table, self.n_jobs) as pool:
            return model.predict(table, metadata, self.n_jobs, pool)

    @takes_turns
    def _start_predict(self, X: Any, is_plain: bool) -> tuple[Model | None, Any, Any]:
        """The table of X, with either a finished fit to label it by, or its labels from the incremental engine."""
        model = self._fitted()
        table = self._read_like_fitted(X, model.settings.geometry, accept_sparse=True)
        if is_plain and isinstance(model, GrowingModel) and model.predicts_by_steps(table.shape[0]):
            return None, table, model.predict_by_steps(table, self.n_jobs)
        return self._finished(), table, None

    @lazy_attribute
    def labels_(self) -> Array:
        return self._finished().read_labels(SERIAL, want_cores=False)[0]

    @lazy_attribute
    def core_sample_indices_(self) -> Array:
        return self._finished().read_labels(SERIAL)[1]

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
        geometry = geometry_of(self.metric, self.p, self.metric_params, self.boxsize)
        warn_if_p_is_overruled(self.metric, self.p, self.metric_params, stacklevel=4)
        if self.time_eps is not None:
            check_duration(self.time_eps, "time_eps", may_be_zero=True)
        eps, min_samples = check_eps(self.eps), check_count(self.min_samples, "min_samples")
        size_limits = check_size_limits(self.min_cluster_size, self.max_cluster_size)
        return Settings(eps, min_samples, geometry, options, self.time_eps, size_limits)


def _those_given(time: Any, groups: Any, ids: Any) -> dict[str, Any]:
    """Keywords for `fit`, which in a subclass may have only scikit-learn's."""
    if time is None and groups is None and ids is None:
        return {}
    return {name: value for name, value in (("time", time), ("groups", groups), ("ids", ids)) if value is not None}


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
    time_eps: Any = None,
    boxsize: Any = None,
    min_cluster_size: float | None = None,
    max_cluster_size: float | None = None,
    time: Any = None,
    groups: Any = None,
    ids: Any = None,
) -> tuple[Array, Array]:
    """Cluster the rows of `X` in one call, as :func:`sklearn.cluster.dbscan` does.

    :class:`DBSCAN` and :meth:`DBSCAN.fit` say more about each parameter.

    Parameters
    ----------
    X : table or sparse matrix of shape (n_samples, n_features)
        The rows to cluster. With ``metric="precomputed"``, the distances between them.
    eps : float, default=0.5
        Points at most this far apart are neighbours. In metres for ``metric="geographic"``.
    min_samples : int, default=5
        A point is core if its neighbours, itself included, weigh at least this much.
    metric : str or callable, default="minkowski"
        Any of scikit-learn's, or ``"geographic"`` for (latitude, longitude) in degrees.
    metric_params : dict, default=None
        Further arguments of the metric.
    algorithm : {"auto", "ball_tree", "kd_tree", "brute"}, default="auto"
        The method of scikit-learn's neighbour search, for the few metrics that are left to it.
    leaf_size : int, default=30
        The size of a leaf of that search's tree.
    p : float, default=2
        The power of the Minkowski metric.
    sample_weight : float or array-like of shape (n_samples,), default=None
        How much each row counts toward `min_samples`.
    n_jobs : int, default=None
        The number of threads; -1 is all.
    verbose : bool, default=False
        Show a progress bar.
    time_eps : float or timedelta, default=None
        Neighbours are also at most this far apart in `time`.
    boxsize : float or array-like of shape (n_features,), default=None
        The lengths of a periodic box, where 0 leaves a column open.
    min_cluster_size, max_cluster_size : float, default=None
        A cluster with fewer or more members than this becomes noise.
    time : array-like of shape (n_samples,), default=None
        Numbers or dates. It needs `time_eps`.
    groups : array-like of shape (n_samples,), or a table or list of such columns, default=None
        Neighbours are also in the same group.
    ids : array-like of shape (n_samples,), default=None
        A point is then core if its neighbours have `min_samples` different ids.

    Returns
    -------
    core_samples : ndarray of shape (n_core_samples,)
        The indices of the core rows.
    labels : ndarray of shape (n_samples,)
        The cluster of each row, or -1 for noise.

    Examples
    --------
    >>> from gridclust import dbscan
    >>> dbscan([[0], [1], [2], [3]], eps=1, min_samples=2, groups=["a", "a", "b", "c"])
    (array([0, 1]), array([ 0,  0, -1, -1]))
    """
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
        time_eps=time_eps,
        boxsize=boxsize,
        min_cluster_size=min_cluster_size,
        max_cluster_size=max_cluster_size,
    ).fit(X, sample_weight=sample_weight, time=time, groups=groups, ids=ids)
    return model.core_sample_indices_, model.labels_
