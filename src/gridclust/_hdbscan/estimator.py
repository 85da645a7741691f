"""The estimator that stands in for scikit-learn's."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import cluster

from .._base.storage import Saved
from .._base.threads import SERIAL, ThreadPool
from .._base.types import Array, Floats
from .._estimator.whole_calls import WholeCallEstimator, lazy_attribute, takes_turns
from .._geometry.metrics import names_given_distances
from .._geometry.pairwise import TREES, geometry_of_finite_rows
from .._inputs.parameters import check_choice, check_count, check_eps, check_n_jobs, is_number
from .centres import find_centroids, find_medoids
from .condensed import Selection
from .model import Model, fit_model, load_model
from .settings import Settings, check_flag, check_selection, copy_arrays
from .spaces import MeasuredRows

ALGORITHMS = ("auto", "ball_tree", "kd_tree", "brute")
CENTERS = ("centroid", "medoid", "both")
COPY = inspect.signature(cluster.HDBSCAN).parameters["copy"].default  # it differs between versions
FITTED: Any = "fitted"  # as an argument: the value that the fit used


class HDBSCAN(WholeCallEstimator, cluster.HDBSCAN):
    """Clusters of varying density: an exact :class:`sklearn.cluster.HDBSCAN` that does not depend on the rows' order.

    It is a subclass of that class. scikit-learn cuts edges of equal length one by one, and this cuts them all at once.

    Parameters
    ----------
    min_cluster_size : int, default=5
        Smaller groups of rows are not clusters.
    min_samples : int, default=None
        A row's core distance is that to its `min_samples`-th nearest row, itself included. None means
        `min_cluster_size`.
    cluster_selection_epsilon : float, default=0.0
        Clusters that split at a shorter distance stay whole. In metres for ``metric="geographic"``.
    max_cluster_size : int, default=None
        ``"eom"`` selects no larger cluster.
    metric : str or callable, default="euclidean"
        Any of scikit-learn's, or ``"geographic"`` for (latitude, longitude) in degrees.
    metric_params : dict, default=None
        Further arguments of the metric, such as the ``p`` of ``"minkowski"``.
    alpha : float, default=1.0
        Distances are divided by it, but core distances are not.
    algorithm : {"auto", "ball_tree", "kd_tree", "brute"}, default="auto"
        It is checked as in scikit-learn, and changes nothing.
    leaf_size : int, default=40
        It is checked as in scikit-learn, and changes nothing.
    n_jobs : int, default=None
        The number of threads; -1 is all. None is one unless joblib's ``parallel_config`` says otherwise.
    cluster_selection_method : {"eom", "leaf"}, default="eom"
        Select the most stable clusters, or those that do not split.
    allow_single_cluster : bool, default=False
        Whether the root of the tree may be selected.
    store_centers : {"centroid", "medoid", "both"}, default=None
        Which of `centroids_` and `medoids_` to compute.
    copy : bool
        It changes nothing, since `X` is never written to.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        The cluster of each row, numbered in the order of their first rows. -1 is noise, -2 a row with infinity, and
        -3 one with a missing value.
    probabilities_ : ndarray of shape (n_samples,)
        How long each row stays in its cluster, from 0 to 1. It is 0 for noise and infinity, and NaN for label -3.
    outlier_scores_ : ndarray of shape (n_samples,)
        GLOSH: from 0 at the densest place of a cluster toward 1 far from any. It is 1 for label -2 and NaN for -3.
    centroids_ : ndarray of shape (n_clusters, n_features)
        The mean of each cluster, weighted by `probabilities_`. That of latitudes and longitudes is taken on the sphere.
    medoids_ : ndarray of shape (n_clusters, n_features)
        The member whose distances to the others, weighted in the same way, are least.
    n_features_in_ : int
        The number of columns that were clustered.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only if the columns of `X` have names.

    Examples
    --------
    >>> from gridclust import HDBSCAN
    >>> X = [[0, 0], [0, 1], [1, 0], [20, 20], [20, 24], [24, 20], [90, 0]]
    >>> model = HDBSCAN(min_cluster_size=3).fit(X)
    >>> model.labels_
    array([ 0,  0,  0,  1,  1,  1, -1])
    >>> model.predict([[22, 22]])
    array([1])
    """

    _model: Model
    _lazy_attributes = ("outlier_scores_", "_single_linkage_tree_", "centroids_", "medoids_")
    verbose = False  # for subclasses that set only scikit-learn's parameters

    def __init__(
        self,
        min_cluster_size: int = 5,
        min_samples: int | None = None,
        cluster_selection_epsilon: float = 0.0,
        max_cluster_size: int | None = None,
        metric: str | Callable[..., float] = "euclidean",
        metric_params: dict[str, Any] | None = None,
        alpha: float = 1.0,
        algorithm: str = "auto",
        leaf_size: int = 40,
        n_jobs: int | None = None,
        cluster_selection_method: str = "eom",
        allow_single_cluster: bool = False,
        store_centers: str | None = None,
        copy: bool | str = COPY,
        *,
        verbose: bool = False,
    ) -> None:
        self.min_cluster_size = min_cluster_size
        self.min_samples = min_samples
        self.cluster_selection_epsilon = cluster_selection_epsilon
        self.max_cluster_size = max_cluster_size
        self.metric = metric
        self.metric_params = metric_params
        self.alpha = alpha
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.n_jobs = n_jobs
        self.cluster_selection_method = cluster_selection_method
        self.allow_single_cluster = allow_single_cluster
        self.store_centers = store_centers
        self.copy = copy
        self.verbose = verbose

    @takes_turns
    def fit(self, X: Any, y: Any = None) -> HDBSCAN:
        """Cluster the rows of `X`.

        Parameters
        ----------
        X : table or sparse matrix of shape (n_samples, n_features)
            The rows to cluster. With ``metric="precomputed"``, the symmetric matrix of their distances.
        y : None
            Ignored. It is there for scikit-learn's pipelines.

        Returns
        -------
        self : HDBSCAN
            The fitted estimator.

        Examples
        --------
        >>> from gridclust import HDBSCAN
        >>> HDBSCAN(min_cluster_size=2).fit([[0], [1], [20], [24]]).labels_
        array([0, 0, 1, 1])
        """
        settings = self._settings()
        geometry = settings.geometry
        table = geometry.read(X, accept_sparse=True)
        if sparse.issparse(table) and self.algorithm in TREES:
            raise ValueError("Sparse data matrices only support algorithm `brute`.")
        with settings.thread_pool(table, self.n_jobs, self.verbose) as pool:
            model = fit_model(settings, table, pool)
            members = model.find_members(settings.selection, pool, want_probabilities=True)
            space, draft = model.space, self._draft(model)
            draft.labels_ = model.labels_of(members.marks, pool)
            draft.probabilities_ = model.left_out.put_back(members.probabilities, 0, np.nan)
            if self.store_centers in ("centroid", "both"):
                draft.centroids_ = find_centroids(space.table, members, geometry)
            if self.store_centers in ("medoid", "both"):
                assert isinstance(space, MeasuredRows)
                draft.medoids_ = find_medoids(space.table, members, space.pairwise, pool)
        draft._remember_columns(X, table, geometry)
        return self._commit(draft)

    @takes_turns
    def fit_predict(self, X: Any, y: Any = None) -> Array:
        """Cluster the rows of `X`, and return their labels.

        Parameters
        ----------
        X : table or sparse matrix of shape (n_samples, n_features)
            The rows to cluster. With ``metric="precomputed"``, the symmetric matrix of their distances.
        y : None
            Ignored. It is there for scikit-learn's pipelines.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            The cluster of each row. -1 is noise, -2 a row with infinity, and -3 one with a missing value.

        Examples
        --------
        >>> from gridclust import HDBSCAN
        >>> HDBSCAN(min_cluster_size=2).fit_predict([[0], [1], [20], [24], [99]])
        array([ 0,  0,  1,  1, -1])
        """
        return self.fit(X).labels_

    def predict(self, X: Any) -> Array:
        """Label new rows by the fitted clusters. The model does not change, and the fitted rows get `labels_`.

        A row hangs on the fitted row that is nearest by mutual reachability. It gets that row's label if they are
        closer than the distance at which the cluster is born.

        Parameters
        ----------
        X : table or sparse matrix of shape (n_rows, n_features)
            With ``metric="precomputed"``, the distances to the fitted rows.

        Returns
        -------
        labels : ndarray of shape (n_rows,)
            The cluster of each row, or a negative label as in `labels_`.

        Examples
        --------
        >>> from gridclust import HDBSCAN
        >>> HDBSCAN(2).fit([[0], [1], [10], [11]]).predict([[2], [12], [50]])
        array([ 0,  1, -1])
        """
        model, table = self._start_predict(X)
        with model.settings.thread_pool(table, self.n_jobs) as pool:  # a fit is only read, so no thread need wait
            return model.predict(table, pool)

    @takes_turns
    def _start_predict(self, X: Any) -> tuple[Model, Any]:
        model = self._fitted()
        return model, self._read_like_fitted(X, model.settings.geometry, accept_sparse=True)

    def relabel(
        self,
        min_cluster_size: int = FITTED,
        *,
        cluster_selection_method: str = FITTED,
        cluster_selection_epsilon: float = FITTED,
        max_cluster_size: int | None = FITTED,
        allow_single_cluster: bool = FITTED,
    ) -> Array:
        """The labels that a fit with other parameters of selection would give. The model does not change.

        `min_samples` stays what it was in the fit, even if that took it from `min_cluster_size`.

        Parameters
        ----------
        min_cluster_size : int, optional
            Smaller groups of rows are not clusters. Like each of the others, it is by default that of the fit.
        cluster_selection_method : {"eom", "leaf"}, optional
            Select the most stable clusters, or those that do not split.
        cluster_selection_epsilon : float, optional
            Clusters that split at a shorter distance stay whole.
        max_cluster_size : int or None, optional
            ``"eom"`` selects no larger cluster.
        allow_single_cluster : bool, optional
            Whether the root of the tree may be selected.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            The cluster of each fitted row, as in `labels_`.

        Examples
        --------
        >>> from gridclust import HDBSCAN
        >>> model = HDBSCAN(2).fit([[0], [1], [5], [6], [30], [31], [35], [36]])
        >>> model.labels_, model.relabel(min_cluster_size=3)
        (array([0, 0, 1, 1, 2, 2, 3, 3]), array([0, 0, 0, 0, 1, 1, 1, 1]))
        """
        model = self._fitted()
        given = Selection(
            min_cluster_size,
            cluster_selection_method,
            cluster_selection_epsilon,
            max_cluster_size,
            allow_single_cluster,
        )
        changes = {name: value for name, value in given._asdict().items() if value is not FITTED}
        selection = check_selection(model.settings.selection._replace(**changes))
        with ThreadPool(self.n_jobs, len(model.dendrogram.places)) as pool:
            return model.labels_of(model.find_members(selection, pool).marks, pool)

    def dbscan_clustering(self, cut_distance: float, min_cluster_size: int = 5) -> Array:
        """The clusters of DBSCAN's core rows for an eps just below `cut_distance`. All other rows are noise.

        Parameters
        ----------
        cut_distance : float
            Edges of this length or more are cut. In metres for ``metric="geographic"``.
        min_cluster_size : int, default=5
            Smaller clusters are noise.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            The cluster of each fitted row, or a negative label as in `labels_`.

        Examples
        --------
        >>> from gridclust import HDBSCAN
        >>> HDBSCAN(2).fit([[0], [1], [5], [6], [30]]).dbscan_clustering(2, min_cluster_size=2)
        array([ 0,  0,  1,  1, -1])
        """
        model = self._fitted()
        if not is_number(cut_distance) or cut_distance != cut_distance:
            raise ValueError(f"The 'cut_distance' parameter must be a number. Got {cut_distance!r} instead.")
        least = check_count(min_cluster_size, "min_cluster_size", least=0)
        return model.labels_of(model.dendrogram.cut(cut_distance, least, SERIAL), SERIAL)

    @lazy_attribute
    def outlier_scores_(self) -> Floats:
        return self._fitted().score_outliers()

    @lazy_attribute
    def _single_linkage_tree_(self) -> Array:
        """scikit-learn's private attribute, which programs read to draw dendrograms."""
        return self._fitted().linkage()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = names_given_distances(self.metric)  # so that cross-validation splits the columns too
        return tags

    def _load_model(self, saved: Saved) -> Model:
        return load_model(saved)

    def _settings(self) -> Settings:
        selection = check_selection(Selection(*[getattr(self, name) for name in Selection._fields]))
        min_samples = selection.min_cluster_size if self.min_samples is None else self.min_samples
        check_n_jobs(self.n_jobs)
        check_count(self.leaf_size, "leaf_size")
        if not (isinstance(self.copy, str) and self.copy == "warn"):
            check_flag(self.copy, "copy")
        algorithm = check_choice(self.algorithm, "algorithm", ALGORITHMS)
        geometry = geometry_of_finite_rows(self.metric, copy_arrays(self.metric_params), algorithm)
        if self.store_centers is not None:
            check_choice(self.store_centers, "store_centers", CENTERS)
            if not geometry.has_coordinates:
                raise ValueError("Cannot store centers when using a precomputed distance matrix.")
        return Settings(check_count(min_samples, "min_samples"), check_eps(self.alpha, "alpha"), geometry, selection)
