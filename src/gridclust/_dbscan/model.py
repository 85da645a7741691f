"""A finished fit: the rows, their marks, and an index of the core points once someone predicts."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.cluster import DBSCAN as ReferenceDBSCAN

from .._base.digests import digest_rows, digest_with_tags
from .._base.threads import SERIAL, ThreadPool
from .._base.types import BORDER, NOISE, Array, Floats, Marks, Rows
from .._inputs.categories import Categories, GroupMatcher
from .._inputs.row_times import Times, join_times
from .._inputs.tables import as_floats, copy_table
from .._inputs.time_axis import TimeAxis
from .._routes.choose import Index
from .._stages.density import Density
from .._stages.numbering import is_core, read_marks
from .._stages.scope import NO_SCOPE, Scope
from .._stages.sizes import apply_limits
from .fitted_rows import FittedRows
from .metadata import NO_METADATA, Metadata
from .searches import Search, choose_search
from .settings import Settings


class Lookup(NamedTuple):
    """What `predict` builds on its first call."""

    search: Search
    indexes: list[Index]
    fitted_rows: FittedRows | None  # None if the indexes give each fitted row its label
    scope: Scope  # of the fitted rows
    axis: TimeAxis | None  # on which that has their times


class Model:
    def __init__(
        self,
        settings: Settings,
        table: Any,
        weights: Floats | None,
        marks: Marks,
        metadata: Metadata = NO_METADATA,
        digests: Any = None,
    ) -> None:
        """`table` is ours to keep, in the dtype that it was given in. Only a `PrecomputedModel` has `digests`.

        `marks` are those before the size limits. New rows are marked by them too, and the limits applied after. Else a
        border row of a cluster that became noise could join another one in `predict`.
        """
        self.settings, self.table, self.weights, self.marks = settings, table, weights, marks
        self.metadata, self.digests = metadata, digests
        self._renumbering = settings.size_limits and settings.size_limits.renumbering(marks, weights)
        self._lookup: Lookup | None = None
        self._matcher: GroupMatcher | None = None

    def read_labels(self, pool: ThreadPool, want_cores: bool = True) -> tuple[Array, Array]:
        """The labels and the core rows."""
        return read_marks(apply_limits(self.marks, self._renumbering, pool), pool, want_cores)

    def components(self) -> Any:
        cores = is_core(apply_limits(self.marks, self._renumbering, SERIAL))
        if not cores.any():
            return np.empty((0, self.table.shape[1]))
        return _take(self.table, cores)

    def save(self) -> dict[str, Any]:
        rows = save_rows(self.settings, self.table, self.weights, self.metadata, self.marks)
        return {**rows, "digests": self.digests}

    def predict(self, table: Any, metadata: Metadata, n_jobs: Any, pool: ThreadPool) -> Array:
        """`metadata` is like that of the fit, without ids."""
        self.settings.check_values(table, self.table)
        marks = apply_limits(self._mark(table, metadata, n_jobs, pool), self._renumbering, pool)
        return read_marks(marks, pool, want_cores=False)[0]

    def _mark(self, table: Any, metadata: Metadata, n_jobs: Any, pool: ThreadPool) -> Marks:
        lookup, times = self._find_lookup(metadata.time, n_jobs, pool)
        scope = NO_SCOPE
        if metadata is not NO_METADATA:
            scope = lookup.scope._replace(times=times, groups=self._match(metadata.groups))

        def by_rule() -> Marks:
            return lookup.search.mark(lookup.indexes, table, pool, scope)

        return by_rule() if lookup.fitted_rows is None else lookup.fitted_rows.mark(table, by_rule, scope)

    def _match(self, groups: Categories | None) -> Rows | None:
        if groups is None or self.metadata.groups is None:
            return None
        if self._matcher is None:
            self._matcher = GroupMatcher(self.metadata.groups)
        return self._matcher.match(groups)

    def _find_lookup(self, times: Times | None, n_jobs: Any, pool: ThreadPool) -> tuple[Lookup, Floats | None]:
        """A lookup whose axis has an exact place for each of these new times, and those places."""
        lookup = self._lookup
        if times is None or self.metadata.time is None:
            self._lookup = lookup = lookup or self._build_lookup(*self.metadata.scope(None), n_jobs, pool)
            return lookup, None
        if lookup and lookup.axis and (places := lookup.axis.place(times)) is not None:
            return lookup, places
        together = self.metadata._replace(time=join_times([self.metadata.time, times]))
        scope, axis = together.scope(self.settings.time_eps)
        assert scope.times is not None
        fitted_places, places = np.split(scope.times, [len(self.marks)])
        self._lookup = lookup = self._build_lookup(scope._replace(times=fitted_places), axis, n_jobs, pool)
        return lookup, places

    def _build_lookup(self, scope: Scope, axis: TimeAxis | None, n_jobs: Any, pool: ThreadPool) -> Lookup:
        search, cores, indexes = choose_search(self.settings, self.table, n_jobs, pool), is_core(self.marks), []
        if cores.any():
            core_scope = scope if scope.is_empty else scope.take(np.flatnonzero(cores))
            indexes = search.index(_take(self.table, cores), _take(self.marks, cores), pool, core_scope)
        if search.finds_own_cores(cores):
            return Lookup(search, indexes, None, scope, axis)
        return Lookup(
            search, indexes, FittedRows(digest_with_tags(self.table, scope.columns()), self.marks), scope, axis
        )


class PrecomputedModel(Model):
    """A fit of distances. `table` holds the core rows only, and `digests` stands for the others.

    If the distances are sparse, `digests` stands for all rows, since scikit-learn adds a diagonal to those that it
    keeps. A pickle of format 1 has no digests.
    """

    _fitted_rows: FittedRows | None = None

    def components(self) -> Any:
        if self._renumbering is None:
            return self.table
        return _take(
            self.table, is_core(apply_limits(_take(self.marks, is_core(self.marks)), self._renumbering, SERIAL))
        )

    def _mark(self, table: Any, metadata: Metadata, n_jobs: Any, pool: ThreadPool) -> Marks:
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
    metadata: Metadata = NO_METADATA,
) -> Model:
    """The table has passed `settings.check_values`, and `weights` are as `read_weights` gives them."""
    settings.check_metadata(metadata, has_weights=weights[0] is not None)
    if weights[1] == weights[2] == 0:
        raise ValueError("Every sample_weight is zero; at least one must be non-zero.")
    if not settings.geometry.is_symmetric:
        return _fit_by_scikit_learn(settings, table, weights[0], n_jobs)
    given = table
    if isinstance(table, np.ndarray) and table.dtype == np.float64 and settings.geometry.has_kernel(table):
        table = as_floats(table, pool)  # if the kernels need a copy, it is the one to keep
    density = Density.of(settings.min_samples, *weights)
    if metadata.ids is not None:
        density = replace(density, ids=metadata.ids.numbers, n_ids=metadata.ids.n_values)
    marks = choose_search(settings, table, n_jobs, pool).cluster(density, pool, metadata.scope(settings.time_eps)[0])
    if copy and table is given:
        table = copy_table(table, pool)  # last, when the memory of the search is free again
    return Model(settings, table, weights[0], marks, metadata)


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
    return PrecomputedModel(settings, reference.components_, weights, marks, digests=digests)


def save_rows(
    settings: Settings, table: Any, weights: Floats | None, metadata: Metadata, marks: Marks | None
) -> dict[str, Any]:
    """Plain values for a pickle. Marks are None if rows have come since the last fit."""
    eps, min_samples, geometry, options, time_eps, size_limits = settings
    rules = {"eps": eps, "min_samples": min_samples, "p": geometry.p, "search": options, "time_eps": time_eps}
    rules |= {"boxsize": geometry.boxsize, "size_limits": size_limits and tuple(size_limits)}
    return {**rules, "table": table, "dtype": table.dtype, "weights": weights, **metadata.save(), "marks": marks}


def _take(table: Any, mask: Any) -> Any:
    return table[mask] if sparse.issparse(table) else table.compress(mask, axis=0)
