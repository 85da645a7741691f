"""A finished fit: the rows, their marks, and an index of the core points once someone predicts."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.cluster import DBSCAN as ReferenceDBSCAN

from .._base.digests import digest_rows
from .._base.threads import ThreadPool
from .._base.types import BORDER, NOISE, Array, Floats, Marks
from .._inputs.tables import as_floats, copy_table
from .._routes.choose import Index
from .._stages.density import Density
from .._stages.numbering import is_core, read_marks
from .fitted_rows import FittedRows
from .searches import Search, choose_search
from .settings import Settings


class Lookup(NamedTuple):
    """What `predict` builds on its first call."""

    search: Search
    indexes: list[Index]
    fitted_rows: FittedRows | None  # None if the indexes give each fitted row its label


class Model:
    def __init__(
        self, settings: Settings, table: Any, weights: Floats | None, marks: Marks, digests: Any = None
    ) -> None:
        """`table` is ours to keep, in the dtype that it was given in. Only a `PrecomputedModel` has `digests`."""
        self.settings, self.table, self.weights, self.marks = settings, table, weights, marks
        self.digests = digests
        self._lookup: Lookup | None = None

    def components(self) -> Any:
        cores = is_core(self.marks)
        if not cores.any():
            return np.empty((0, self.table.shape[1]))
        return _take(self.table, cores)

    def save(self) -> dict[str, Any]:
        return {**save_rows(self.settings, self.table, self.weights, self.marks), "digests": self.digests}

    def predict(self, table: Any, n_jobs: Any, pool: ThreadPool) -> Array:
        self.settings.check_values(table, self.table)
        return read_marks(self._mark(table, n_jobs, pool), pool, want_cores=False)[0]

    def _mark(self, table: Any, n_jobs: Any, pool: ThreadPool) -> Marks:
        if self._lookup is None:
            self._lookup = self._build_lookup(n_jobs, pool)
        search, indexes, fitted_rows = self._lookup
        if fitted_rows is None:
            return search.mark(indexes, table, pool)
        return fitted_rows.mark(table, lambda: search.mark(indexes, table, pool))

    def _build_lookup(self, n_jobs: Any, pool: ThreadPool) -> Lookup:
        search, cores = choose_search(self.settings, self.table, n_jobs, pool), is_core(self.marks)
        indexes = search.index(_take(self.table, cores), _take(self.marks, cores), pool) if cores.any() else []
        if search.finds_own_cores(cores):
            return Lookup(search, indexes, None)
        return Lookup(search, indexes, FittedRows(digest_rows(self.table), self.marks))


class PrecomputedModel(Model):
    """A fit of distances. `table` holds the core rows only, and `digests` stands for the others.

    If the distances are sparse, `digests` stands for all rows, since scikit-learn adds a diagonal to those that it
    keeps. A pickle of format 1 has no digests.
    """

    _fitted_rows: FittedRows | None = None

    def components(self) -> Any:
        return self.table

    def _mark(self, table: Any, n_jobs: Any, pool: ThreadPool) -> Marks:
        if self.digests is None:
            return self._mark_by_distances(table)
        if self._fitted_rows is None:
            self._fitted_rows = FittedRows(self._digest_all_rows(), self.marks, self.settings.eps)
        return self._fitted_rows.mark(table, lambda: self._mark_by_distances(table))

    def _digest_all_rows(self) -> Array:
        if len(self.digests) == len(self.marks):
            return self.digests
        digests, cores = np.empty(len(self.marks), np.uint64), is_core(self.marks)
        digests[cores], digests[~cores] = digest_rows(self.table, self.settings.eps), self.digests
        return digests

    def _mark_by_distances(self, distances: Any) -> Marks:
        offers = np.where(is_core(self.marks), self.marks | BORDER, NOISE)
        if not sparse.issparse(distances):
            near = distances <= self.settings.eps
            return np.broadcast_to(offers, near.shape).min(axis=1, where=near, initial=NOISE)
        stored, marks = distances.tocoo(), np.full(distances.shape[0], NOISE)
        near = stored.data <= self.settings.eps
        np.minimum.at(marks, stored.row[near], offers.take(stored.col[near]))
        return marks


def fit_model(
    settings: Settings,
    table: Any,
    weights: tuple[Floats | None, float, float],
    n_jobs: Any,
    pool: ThreadPool,
    copy: bool = True,
) -> Model:
    """The table has passed `settings.check_values`, and `weights` are as `read_weights` gives them."""
    if weights[1] == weights[2] == 0:
        raise ValueError("Every sample_weight is zero; at least one must be non-zero.")
    if not settings.geometry.is_symmetric:
        return _fit_by_scikit_learn(settings, table, weights[0], n_jobs)
    given = table
    if isinstance(table, np.ndarray) and table.dtype == np.float64 and settings.geometry.has_kernel(table):
        table = as_floats(table, pool)  # if the kernels need a copy, it is the one to keep
    marks = choose_search(settings, table, n_jobs, pool).cluster(Density.of(settings.min_samples, *weights), pool)
    if copy and table is given:
        table = copy_table(table, pool)  # last, when the memory of the search is free again
    return Model(settings, table, weights[0], marks)


def _fit_by_scikit_learn(settings: Settings, table: Any, weights: Floats | None, n_jobs: Any) -> Model:
    """Where distances need not be symmetric, only scikit-learn's own order of work gives its labels."""
    reference = ReferenceDBSCAN(settings.eps, min_samples=settings.min_samples, n_jobs=n_jobs, **settings.options)
    with config_context(assume_finite=True, skip_parameter_validation=True):
        reference.fit(table, sample_weight=weights)
    marks = reference.labels_.astype(np.uint32) | BORDER
    marks[reference.core_sample_indices_] &= ~BORDER
    if settings.geometry.has_coordinates:
        return Model(settings, table.copy(), weights, marks)
    digests = digest_rows(table if sparse.issparse(table) else _take(table, ~is_core(marks)), settings.eps)
    return PrecomputedModel(settings, reference.components_, weights, marks, digests)


def save_rows(settings: Settings, table: Any, weights: Floats | None, marks: Marks | None) -> dict[str, Any]:
    """Plain values for a pickle. Marks are None if rows have come since the last fit."""
    eps, min_samples, geometry, options = settings
    rules = {"eps": eps, "min_samples": min_samples, "p": geometry.p, "search": options}
    return {**rules, "table": table, "dtype": table.dtype, "weights": weights, "marks": marks}


def _take(table: Any, mask: Any) -> Any:
    return table[mask] if sparse.issparse(table) else table.compress(mask, axis=0)
