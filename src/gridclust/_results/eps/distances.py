"""The distance from each row to its k-th nearest."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.metrics import pairwise_distances
from sklearn.neighbors import NearestNeighbors
from sklearn.utils.validation import check_non_negative

from ..._base.thread_limits import count_openmp_threads
from ..._base.threads import ThreadPool
from ..._base.types import Array, Floats
from ..._core.common import sampling
from ..._dbscan.settings import BRUTE_COLUMNS
from ..._geometry.base import Geometry
from ..._geometry.metrics import PLANE, geometry_of
from ..._hdbscan.all_pairs import find_kth
from ..._hdbscan.rows import make_dense_if_narrow
from ..._routes.bits import find_kth_of_bits
from ..._routes.nearest_within import LARGEST_IN_GROUPS, find_kth_within
from ..._routes.tuning import NEAREST_WORK_A_ROW
from . import tuning
from .batches import measure_in_batches
from .problem import Problem, read_problem

LARGEST_EPS = 1e305  # that is tried, which leaves room for a step beyond it
ROUGHEST = 1e-6  # the share of a distance that scaling the columns may add to it


def k_distances(
    X: Any,
    min_samples: int = 5,
    metric: Any = "euclidean",
    *,
    groups: Any = None,
    boxsize: Any = None,
    n_jobs: int | None = None,
) -> Floats:
    """For each row, the distance to its `min_samples`-th nearest row, itself included.

    That is the least eps at which the row is core.

    Parameters
    ----------
    X : table of shape (n_samples, n_features)
        The rows that you will cluster.
    min_samples : int, default=5
        That of the fit.
    metric : str or callable, default="euclidean"
        That of the fit. Distances are in metres for ``"geographic"``.
    groups : array-like of shape (n_samples,), or a table of such columns, default=None
        Neighbours are also in the same group, as in :meth:`DBSCAN.fit`.
    boxsize : float or array-like of shape (n_features,), default=None
        The lengths of a periodic box, as in :class:`DBSCAN`.
    n_jobs : int, default=None
        The number of threads, as in :class:`DBSCAN`.

    Returns
    -------
    distances : ndarray of shape (n_samples,)
        In the unit of eps. It is infinite for a row that no eps makes core, such as one whose group has fewer than
        `min_samples` rows.

    Examples
    --------
    >>> from gridclust import k_distances
    >>> k_distances([[0], [1], [3], [7]], min_samples=2)
    array([1., 1., 2., 4.])
    >>> k_distances([[0], [1], [3], [7]], min_samples=2, groups=["a", "b", "a", "a"], boxsize=8)
    array([ 1., inf,  3.,  1.])
    """
    problem = read_problem(X, min_samples, metric, n_jobs, groups, boxsize)
    if groups is None:
        problem.check_enough_rows()
    return measure(problem, problem.min_samples)


def measure(problem: Problem, k: int, most_rows: int | None = None) -> Floats:
    """The distance to the k-th nearest row, from all rows or from about `most_rows` of them, always the same ones."""
    asked = sampling.draw_rows(problem.n_rows, most_rows or problem.n_rows)
    table, geometry, groups = problem.table, problem.geometry, problem.scope.groups
    if sparse.issparse(table) and not geometry.has_coordinates:
        return _measure_in_graph(table, asked, k)
    table = make_dense_if_narrow(table, geometry)
    if groups is None:
        return KthSearch(k, geometry, problem.n_jobs).measure(table, asked, None)
    if geometry.is_usually_scaled:  # by the variances of all the rows, not of a batch
        geometry = geometry_of(geometry.metric, None, geometry.search_parameters(table))
    search, too_large = KthSearch(k, geometry, problem.n_jobs), None
    limits = tuning.SPARSE_BATCHES if sparse.issparse(table) else tuning.DENSE_BATCHES
    if max(float(table.max()), -float(table.min())) > LARGEST_IN_GROUPS:
        too_large = (abs(table) > LARGEST_IN_GROUPS).nonzero()[0]
    return measure_in_batches(search.measure, table, asked, k, groups, limits, too_large)


def _measure_in_graph(graph: Any, asked: Array, k: int) -> Floats:
    """As in a fit, only stored distances count, and a row is at 0 from itself unless another distance is stored."""
    if graph.shape[0] != graph.shape[1]:
        raise ValueError(f"Precomputed matrix must be square. Input is a {graph.shape[0]}x{graph.shape[1]} matrix.")
    check_non_negative(graph, "the precomputed distances")
    stored, own = graph[asked].tocoo(), np.arange(len(asked))
    values = np.concatenate([stored.data, np.zeros(len(asked))], dtype=np.float64)
    places = np.concatenate([stored.row, own]), np.concatenate([stored.col, asked])
    return find_kth(sparse.csr_matrix((values, places), stored.shape), k)  # which adds up values at the same place


def no_scale(distances: Floats, advice: str = "") -> ValueError:
    """The error for k-distances of which none is `positive`."""
    if (distances == 0).all():
        return ValueError(f"Every row has min_samples - 1 copies of itself, so any eps makes all rows core.{advice}")
    return ValueError(
        "Every k-distance is 0 or infinite, so the same rows are core at any eps. Distances are infinite if they are "
        f"missing, undefined or too large for float64.{advice}"
    )


def positive(distances: Floats) -> Floats:
    """Those that say something of the scale of eps: a row at 0 is core at any eps, and one at infinity at none."""
    return distances[(distances > 0) & (distances < LARGEST_EPS)]


class KthSearch(NamedTuple):
    """Each method gives the k-distances of table[asked]. If there are groups, each has at least k rows."""

    k: int
    geometry: Geometry
    n_jobs: int | None

    def measure(self, table: Any, asked: Array, groups: Array | None) -> Floats:
        geometry = self.geometry
        if groups is None and (bits := geometry.as_bits(table)) is not None:
            with self._thread_pool(table) as pool:
                return find_kth_of_bits(bits, geometry.divisor(table.shape[1]), asked, self.k, pool)
        if geometry.has_kernel(table):
            return self._by_kernels(table, asked, groups)
        return self._by_scaling(table, asked, groups)

    def _by_kernels(self, table: Any, asked: Array, groups: Array | None) -> Floats:
        geometry = self.geometry
        table = make_dense_if_narrow(table, geometry)  # a batch may be fuller than the rest
        with self._thread_pool(table) as pool:
            points, ball = geometry.embed(table, 1, pool)[0], geometry.ball(1, table.shape[1])
            if not geometry.keeps_distances(table):
                return self._by_search(table.astype(np.float64), asked, groups)
            return geometry.to_distances(find_kth_within(points, asked, self.k, ball, groups, pool))

    def _by_scaling(self, table: Any, asked: Array, groups: Array | None) -> Floats:
        """From scaled columns, rounded up by their error. If there are none, or they are too rough, by search."""
        geometry = self.geometry
        if not geometry.is_usually_scaled:
            return self._by_search(table, asked, groups)
        with ThreadPool(self.n_jobs, table.shape[0]) as pool:
            scaling = geometry.scaling(table, geometry.search_parameters(table), pool)
            if scaling is None or scaling.map.p != 2:
                return self._by_search(table, asked, groups)
            points = scaling.embed(scaling.read(table, pool), pool)
        distances = self._replace(geometry=PLANE).measure(points, asked, groups)
        errors = np.where(distances > 0, scaling.error_at(distances), 0)
        distances += errors
        if (are_rough := errors > ROUGHEST * distances).any():
            distances[are_rough] = self._by_search(table, asked[are_rough], groups)
        return distances

    def _by_search(self, table: Any, asked: Array, groups: Array | None) -> Floats:
        if groups is not None:
            return measure_in_batches(self._by_all_pairs, table, asked, self.k, groups, tuning.PAIR_BATCHES)
        geometry = self.geometry
        options = {"metric": geometry.metric, "metric_params": geometry.search_parameters(table) or None, "p": None}
        search = NearestNeighbors(n_neighbors=self.k, n_jobs=self.n_jobs, **options).fit(table)
        distances, step = np.empty(len(asked)), max(tuning.LEAST_QUERIES, len(asked) // tuning.MOST_SEARCHES)
        for start in range(0, len(asked), step):
            distances[start : start + step] = search.kneighbors(table[asked[start : start + step]])[0][:, -1]
        return np.where(np.isnan(distances), np.inf, distances)

    def _by_all_pairs(self, table: Any, asked: Array, groups: Array | None) -> Floats:
        """For a few small groups."""
        bits = self.geometry.as_bits(table)
        if groups is None:
            return (self._by_search if bits is None else self.measure)(table, asked, None)
        if bits is not None:
            table = bits[:, np.union1d(bits.indices, 0)].toarray() if sparse.issparse(bits) else bits
        with config_context(assume_finite=True, skip_parameter_validation=True):
            distances = pairwise_distances(table, metric=self.geometry.metric, **self.geometry.search_parameters(table))
        distances = distances.take(asked, axis=0)
        distances = np.where((groups.take(asked)[:, None] == groups) & ~np.isnan(distances), distances, np.inf)
        return np.partition(distances, self.k - 1, axis=1)[:, self.k - 1]

    def _thread_pool(self, table: Any) -> ThreadPool:
        n_rows, n_columns = table.shape
        n_threads = count_openmp_threads(self.n_jobs) if n_columns > BRUTE_COLUMNS else self.n_jobs  # as in a fit
        return ThreadPool(n_threads, n_rows * max(NEAREST_WORK_A_ROW, n_columns))
