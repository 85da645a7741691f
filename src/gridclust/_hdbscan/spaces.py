"""The fitted rows with their metric: how they are spanned, and how new rows find their place among them.

precomputed distances -----------------> GivenDistances
a p-norm of dense points (embedding.py) -> EmbeddedRows, on the k-d tree
any other -----------------------------> MeasuredRows, by all pairs
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._base.digests import digest_rows
from .._base.threads import ThreadPool
from .._base.types import Array, Floats, Rows
from .._core.hierarchy.pairs import find_reachable_in_rows
from .._geometry.embedding import Embedding, fit_metric
from .._geometry.pairwise import Pairwise
from .._inputs.parameters import check_eps
from .._routes.spanning import CoreTree, find_reachable, span
from . import all_pairs
from .dendrogram import Edges
from .settings import Settings

CONVERTED = 1 << 15  # distances at a time, so that the steps between stay in the cache


class Matches(NamedTuple):
    """For each new row, the fitted row that is nearest by mutual reachability."""

    rows: Rows
    reaches: Floats  # that reachability, or 0 if the new row is found to be the fitted one


class Space:
    """`core` is set by `span`, or from a pickle."""

    table: Any = None  # the finite rows, as float64
    core: Floats  # by row
    core_is_reduced = False  # if so, all rows are points, and `core` holds the k-d tree's sums before their roots
    digests: Array | None = None  # of the rows, if the table is not kept

    def __init__(self, settings: Settings) -> None:
        self.min_samples, self.alpha, self.geometry = settings.min_samples, settings.alpha, settings.geometry

    def span(self, table: Any, pool: ThreadPool) -> Edges:
        raise NotImplementedError

    def match(self, queries: Any, pool: ThreadPool) -> Matches:
        raise NotImplementedError

    @property
    def finds_own_rows(self) -> bool:
        """Whether `match` tells a fitted row. Distances do not if they round, or have no zero diagonal."""
        return False

    def digest(self, table: Any) -> Array:
        return digest_rows(table)

    def _match_by_distances(self, distances: Any, core: Floats) -> Matches:
        own_core = all_pairs.find_kth(distances, self.min_samples)
        rows, plain = np.empty(len(own_core), np.uint32), np.empty(len(own_core))
        values, starts = all_pairs.flatten(distances)
        columns = distances.indices.astype(np.int64) if sparse.issparse(distances) else None
        find_reachable_in_rows(values, columns, starts, core, own_core, rows, plain)
        return Matches(rows, np.maximum(np.maximum(own_core, core.take(rows)), plain / self.alpha))


class GivenDistances(Space):
    """It keeps no distances. Those of new rows are to the fitted rows."""

    def span(self, table: Any, pool: ThreadPool) -> Edges:
        all_pairs.check_distances(table, must_be_square=True)
        given = self.geometry.parameters.get("max_distance")
        max_distance = check_eps(given, "max_distance") if given else 0.0
        self.digests = self.digest(table)
        self.core, edges = all_pairs.span_given(table, self.min_samples, self.alpha, max_distance, pool)
        return edges

    def match(self, queries: Any, pool: ThreadPool) -> Matches:
        all_pairs.check_distances(queries, must_be_square=False)
        return self._match_by_distances(queries, self.core)

    def digest(self, table: Any) -> Array:
        return digest_rows(table, math.inf if sparse.issparse(table) else 0)  # a stored 0 is a distance


class MeasuredRows(Space):
    def __init__(self, settings: Settings, pairwise: Pairwise) -> None:
        super().__init__(settings)
        self.pairwise = pairwise
        self._by_digest: Array | None = None

    def span(self, table: Any, pool: ThreadPool) -> Edges:
        self.core, edges = all_pairs.span_measured(table, self.pairwise, self.min_samples, self.alpha, pool)
        return edges

    def match(self, queries: Any, pool: ThreadPool) -> Matches:
        return self._match_by_all_pairs(queries, self.core, pool)

    def _match_by_all_pairs(self, queries: Any, core: Floats, pool: ThreadPool) -> Matches:
        """The fitted rows are taken in the order of their digests, so that their own order decides no tie."""
        if self._by_digest is None:
            self._by_digest = np.argsort(self.digest(self.table)).astype(np.uint32)
        order = self._by_digest
        (fitted, new), core = self.pairwise.prepare(self.table[order], queries), core.take(order)

        def match(start: int, stop: int) -> Matches:
            return self._match_by_distances(self.pairwise.between(new[start:stop], fitted), core)

        parts = pool.map(match, all_pairs.blocks(new.shape[0], fitted.shape[0], least=16), "predicting")
        places, reaches = map(np.concatenate, zip(*parts, strict=True))
        return Matches(order.take(places), reaches)


class EmbeddedRows(MeasuredRows):
    """If some rows have no point, as zero rows have none under cosine, new rows are matched by all pairs."""

    def __init__(self, settings: Settings, pairwise: Pairwise, embedding: Embedding) -> None:
        super().__init__(settings, pairwise)
        self.embedding = embedding
        self._index: CoreTree | None = None

    def span(self, table: Any, pool: ThreadPool) -> Edges:
        if (are_apart := self.embedding.find_apart(table)) is not None:
            return self._span_with_apart(table, are_apart, pool) or super().span(table, pool)
        self.core, edges = self._span_points(table, pool)
        self.core_is_reduced = True
        return edges

    def _span_points(self, table: Floats, pool: ThreadPool) -> tuple[Floats, Edges]:
        """The reduced core distances, and the edges."""
        embedding, alpha = self.embedding, self.alpha
        points = embedding.embed(table, pool)
        core, first, second, weight = span(points, embedding.ball, self.min_samples, pool)
        if alpha == 1:
            return core, Edges(first, second, self._convert(weight, pool))
        # Dividing the distances by alpha gives the same tree as multiplying the core distances by it.
        stretched = embedding.to_reduced(embedding.to_distances(core) * alpha)
        _, first, second, weight = span(points, embedding.ball, self.min_samples, pool, stretched)
        cores = embedding.to_distances(np.maximum(core.take(first), core.take(second)))
        return core, Edges(first, second, np.maximum(cores, self._convert(weight, pool) / alpha))

    def _convert(self, reduced: Floats, pool: ThreadPool) -> Floats:
        """To distances, in place."""

        def convert(start: int, stop: int) -> None:
            for first in range(start, stop, CONVERTED):
                block = reduced[first : min(first + CONVERTED, stop)]
                block[:] = self.embedding.to_distances(block)

        pool.over(len(reduced), convert)
        return reduced

    def _span_with_apart(self, table: Floats, are_apart: Array, pool: ThreadPool) -> Edges | None:
        """The tree of the other rows, and an edge from one of these to every row. None if that would miss an edge.

        These rows lower the core distances that are above their own distance. The shortest edge of a row with such a
        core distance is then the one to them, unless alpha is below 1.
        """
        distance, k = self.embedding.apart_distance, self.min_samples
        others, hub = np.flatnonzero(~are_apart).astype(np.uint32), are_apart.argmax()
        if len(others) < max(k, 2):
            return None
        reduced, edges = self._span_points(table.take(others, axis=0), pool)
        core = np.full(len(table), distance if k > 1 else 0.0)
        core.put(others, self.embedding.to_distances(reduced))
        far = np.flatnonzero(core > distance)
        if len(far) and self.alpha != 1:
            return None
        for start, stop in pool.each(all_pairs.blocks(len(far), len(table)), "core distances"):
            core[far[start:stop]] = all_pairs.find_kth(self.pairwise.between(table[far[start:stop]], table), k)
        self.core = core
        return Edges(
            np.concatenate([others.take(edges.first), np.full(len(table), hub, np.uint32)]),
            np.concatenate([others.take(edges.second), np.arange(len(table), dtype=np.uint32)]),
            np.concatenate([edges.lengths, core.clip(min=max(core[hub], distance / self.alpha))]),
        )

    @property
    def finds_own_rows(self) -> bool:
        return self.core_is_reduced

    def match(self, queries: Any, pool: ThreadPool) -> Matches:
        if not self.core_is_reduced:
            return super().match(queries, pool)
        embedding = self.embedding
        if self._index is None:
            self._index = CoreTree.of(embedding.embed(self.table, pool), self.core, pool)
        points = embedding.embed(queries, pool)
        own_core, rows, reaches, plain = find_reachable(self._index, points, embedding.ball, self.min_samples, pool)
        is_fitted = plain == 0
        if self.alpha == 1:
            reaches = self._convert(reaches, pool)
        else:
            cores = embedding.to_distances(np.maximum(own_core, self.core.take(rows)))
            reaches = np.maximum(cores, embedding.to_distances(plain) / self.alpha)
        reaches[is_fitted] = 0
        if (are_apart := embedding.find_apart(queries)) is not None:
            core = embedding.to_distances(self.core)
            rows[are_apart], reaches[are_apart] = self._match_by_all_pairs(queries[are_apart], core, pool)
        return Matches(rows, reaches)


def choose_space(settings: Settings, table: Any, pool: ThreadPool) -> Space:
    """For these finite rows."""
    if not settings.geometry.has_coordinates:
        return GivenDistances(settings)
    parameters, embedding = fit_metric(settings.geometry, table, pool)
    pairwise = Pairwise(settings.geometry, parameters, table.shape[1])
    return MeasuredRows(settings, pairwise) if embedding is None else EmbeddedRows(settings, pairwise, embedding)
