"""A finished fit: the rows, their marks, and an index of the core points once someone predicts."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn import config_context, get_config
from sklearn.cluster import DBSCAN as ReferenceDBSCAN

from .._base.storage import FORMAT
from .._base.thread_limits import count_openmp_threads
from .._base.threads import ThreadPool
from .._base.types import BORDER, NOISE, Array, Floats, Marks
from .._geometry.space import Space
from .._inputs.tables import as_floats, not_finite
from .._routes.choose import Index, cluster_points, index_cores, mark_by
from .._routes.general import GeneralFinder, complete_parameters
from .._stages.density import Density
from .._stages.numbering import is_core, read_marks
from .._stages.pairs import PairIndex, cluster_streamed
from .fitted_rows import FittedRows, digest_rows


@dataclass(frozen=True)
class Settings:
    """The parameters that decide the labels, as they were at the fit."""

    eps: float
    min_samples: int
    space: Space
    search: dict[str, Any]  # for scikit-learn's neighbour search, where it is used

    @property
    def is_delegated(self) -> bool:
        """Such distances need not be symmetric, so the labels depend on scikit-learn's order of work."""
        return self.space.metric == "precomputed" or callable(self.space.metric)

    def has_kernel(self, table: Any) -> bool:
        return self.space.p == 2 or (self.space.p is not None and not self.space.keeps_sparse(table))

    def check_finite(self, table: Any) -> None:
        """scikit-learn's `assume_finite` lets NaN and infinity through to its own metrics. Our kernels take none."""
        if self.space.p is None and get_config()["assume_finite"]:
            return
        if not np.isfinite(table.data if sparse.issparse(table) else table).all():
            raise not_finite(table)

    def thread_pool(self, table: Any, n_jobs: Any, verbose: bool = False) -> ThreadPool:
        n_rows, n_columns = table.shape
        if n_columns > 15 and n_rows > 500:  # here scikit-learn searches by brute force, on OpenMP's threads
            n_jobs = count_openmp_threads(n_jobs)
        return ThreadPool(n_jobs, n_rows * (1 if n_columns <= 3 and self.space.p else max(20, n_columns)), verbose)


class Lookup(NamedTuple):
    """What `predict` builds on its first call."""

    indexes: list[Index]
    fitted_rows: FittedRows | None  # None if the indexes give each fitted row its label


class Model:
    def __init__(
        self, settings: Settings, table: Any, dtype: Any, weights: Floats | None, marks: Marks, digests: Any = None
    ) -> None:
        """`table` is ours to keep.

        With precomputed distances it holds the core rows only, and `digests` stands for the others. If they are sparse
        it stands for all rows, since scikit-learn adds a diagonal to those that it keeps.
        """
        self.settings, self.table, self.dtype, self.weights, self.marks = settings, table, dtype, weights, marks
        self.digests = digests
        self._lookup: Lookup | None = None

    @classmethod
    def fit(
        cls, settings: Settings, table: Any, weights: tuple[Floats | None, float, float], n_jobs: Any, pool: ThreadPool
    ) -> Model:
        """If the table is for no kernel, its values must have passed `settings.check_finite`."""
        dtype, given = table.dtype, table
        if weights[1] == weights[2] == 0:
            raise ValueError("Every sample_weight is zero; at least one must be non-zero.")
        density = Density.of(settings.min_samples, *weights)
        if settings.is_delegated:
            reference = ReferenceDBSCAN(
                settings.eps, min_samples=settings.min_samples, n_jobs=n_jobs, **settings.search
            )
            with config_context(assume_finite=True, skip_parameter_validation=True):
                reference.fit(table, sample_weight=weights[0])
            marks = reference.labels_.astype(np.uint32) | BORDER
            marks[reference.core_sample_indices_] &= ~BORDER
            if settings.space.metric == "precomputed":
                digests = digest_rows(table if sparse.issparse(table) else _take(table, ~is_core(marks)), settings.eps)
                return cls(settings, reference.components_, dtype, weights[0], marks, digests)
            return cls(settings, table.copy(), dtype, weights[0], marks)
        is_lossless = isinstance(table, np.ndarray) and (dtype.itemsize < 8 or dtype == np.float64)
        if settings.has_kernel(table):
            table = as_floats(table, pool) if is_lossless else table
            points, bounds = embed(settings, table, table, pool)
            marks = cluster_points(points, settings.space.ball(settings.eps, table.shape[1]), density, pool, bounds)
            del points
        else:
            finder = _general_finder(settings, table, table, n_jobs)
            marks = cluster_streamed(finder, table.shape[0], density, pool)
        if table is given:  # copied last, when the grid's memory is free again
            table = as_floats(table, pool, copy=True) if is_lossless and dtype == np.float64 else table.copy()
        return cls(settings, table, dtype, weights[0], marks)

    def components(self) -> Any:
        cores = is_core(self.marks)
        if self.settings.space.metric == "precomputed":
            return self.table
        if not cores.any():
            return np.empty((0, self.table.shape[1]))
        return _take(self.table, cores).astype(self.dtype, copy=False)

    def save(self) -> dict[str, Any]:
        return {**save_rows(self.settings, self.table, self.dtype, self.weights, self.marks), "digests": self.digests}

    def predict(self, table: Any, n_jobs: Any, pool: ThreadPool) -> Array:
        return read_marks(self._mark(table, n_jobs, pool), pool, want_cores=False)[0]

    def _mark(self, table: Any, n_jobs: Any, pool: ThreadPool) -> Marks:
        if self.settings.has_kernel(self.table):
            points, _ = embed(self.settings, table, self.table, pool, are_new=True)
        else:
            self.settings.check_finite(table)
            points = table if self.settings.space.metric == "precomputed" else in_format_of(table, self.table)
        if self._lookup is None:
            self._lookup = Lookup(self._index_cores(n_jobs, pool), self._index_fitted_rows())
        indexes, fitted_rows = self._lookup

        def by_rule() -> Marks:
            if self.settings.space.metric == "precomputed":
                return self._predict_from_distances(points)
            return mark_by(indexes, points, pool)

        return by_rule() if fitted_rows is None else fitted_rows.mark(table, by_rule)

    def _index_fitted_rows(self) -> FittedRows | None:
        space = self.settings.space
        if space.metric == "precomputed":
            digests, cores, eps = self.digests, is_core(self.marks), self.settings.eps
            if digests is not None and len(digests) < len(cores):
                digests = np.empty(len(cores), np.uint64)
                digests[cores], digests[~cores] = digest_rows(self.table, eps), self.digests
            return None if digests is None else FittedRows(digests, self.marks, eps)
        if space.metric == "cosine":
            if not (is_core(self.marks) & _find_zero_rows(self.table)).any():
                return None
        elif space.p is not None:
            return None
        return FittedRows(digest_rows(self.table), self.marks)

    def _index_cores(self, n_jobs: Any, pool: ThreadPool) -> list[Index]:
        settings, cores = self.settings, is_core(self.marks)
        if not cores.any() or settings.space.metric == "precomputed":
            return []
        table, numbers = _take(self.table, cores), _take(self.marks, cores)
        if not settings.has_kernel(self.table):
            return [PairIndex(_general_finder(settings, table, self.table, n_jobs), numbers)]
        points, _ = embed(settings, table, self.table, pool)
        return index_cores(points, numbers, settings.space.ball(settings.eps, table.shape[1]), pool)

    def _predict_from_distances(self, distances: Any) -> Marks:
        offers = np.where(is_core(self.marks), self.marks | BORDER, NOISE)
        if not sparse.issparse(distances):
            near = distances <= self.settings.eps
            return np.broadcast_to(offers, near.shape).min(axis=1, where=near, initial=NOISE)
        stored, marks = distances.tocoo(), np.full(distances.shape[0], NOISE)
        near = stored.data <= self.settings.eps
        np.minimum.at(marks, stored.row[near], offers.take(stored.col[near]))
        return marks


def save_rows(
    settings: Settings, table: Any, dtype: Any, weights: Floats | None, marks: Marks | None
) -> dict[str, Any]:
    """Plain values for a pickle. Marks are None if rows have come since the last fit."""
    space = settings.space
    rules = {"eps": settings.eps, "min_samples": settings.min_samples, "p": space.p, "search": settings.search}
    return {"format": FORMAT, **rules, "table": table, "dtype": dtype, "weights": weights, "marks": marks}


def _take(table: Any, mask: Any) -> Any:
    return table[mask] if sparse.issparse(table) else table.compress(mask, axis=0)


def _find_zero_rows(table: Any) -> Array:
    return np.diff((table != 0).indptr) == 0 if sparse.issparse(table) else ~table.any(axis=1)


def in_format_of(table: Any, fitted: Any) -> Any:
    if sparse.issparse(table) == sparse.issparse(fitted):
        return table
    return table.toarray() if sparse.issparse(table) else sparse.csr_matrix(table)


def embed(settings: Settings, table: Any, fitted: Any, pool: ThreadPool, are_new: bool = False) -> Any:
    """Points for the kernels: sparse only if the fitted rows stay sparse."""
    if settings.space.keeps_sparse(fitted):
        table = in_format_of(table, fitted)
    elif sparse.issparse(table):
        table = table.toarray()
    return settings.space.embed(table, settings.eps, pool, are_new)


def _general_finder(settings: Settings, table: Any, fitted: Any, n_jobs: Any) -> GeneralFinder:
    search = dict(settings.search)
    parameters = complete_parameters(search["metric"], search["metric_params"], fitted)
    if search["metric"] == "minkowski":
        parameters.setdefault("p", 2 if search["p"] is None else search["p"])
    search.update(metric_params=parameters or None, p=None, n_jobs=n_jobs)
    return GeneralFinder(table, settings.eps, search)
