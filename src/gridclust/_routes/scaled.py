"""Exact labels for a metric that scaled columns give only up to rounding (_geometry/scaling.py).

The true neighbours of a point include all within the shell's inner ball, and none beyond its outer one. With weights
that are not negative, more neighbours only ever add core points, links and offers of a cluster. So if the fast routes
give the same marks for both balls, those are the true marks, whatever lies in the shell. That is the usual case.

If they differ, as on a lattice with pairs at exactly eps, only the rows in doubt have their neighbours listed, and the
metric's own formula decides the pairs in the shell.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from .._base.threads import SERIAL, ThreadPool
from .._base.types import BORDER, NOISE, Array, Floats, Marks, Rows
from .._core.stages import numbering
from .._core.stages import pairs as kernels
from .._core.stages.ids import IdCounter
from .._geometry.ball import Ball
from .._geometry.scaling import Scaling, Shell
from .._inputs.tables import Bounds, find_bounds, try_bounds
from .._stages.density import Density, Tally
from .._stages.numbering import Forest, is_core
from .._stages.pairs import attach_all
from .._stages.scope import NO_SCOPE, Scope
from .choose import Index, cluster_points, index_cores, mark_by
from .widening import GROUP_SPACING, Widening

WORTH_LEAVING_OUT = 0.05  # the share of noise from which a second pass gains by it (the table `scaled`)
MOST_QUERIES = 1 << 14  # in one search for pairs
MOST_VALUES = 1 << 23  # in the differences of the pairs of one search
FARTHEST = 1e150  # times and groups are clipped to this, so that their squares stay finite. That parts no pair.
MOST_KEPT = 1 << 24  # pairs held between the stages; more are found again


class ScaledRows(NamedTuple):
    """Rows, for the formula, and their points, for the search."""

    rows: Floats
    points: Floats
    scope: Scope

    @classmethod
    def of(cls, table: Array, scaling: Scaling, scope: Scope, pool: ThreadPool) -> ScaledRows:
        rows = scaling.read(table, pool)
        return cls(rows, scaling.embed(rows, pool), scope)

    def take(self, places: Array) -> ScaledRows:
        return ScaledRows(self.rows.take(places, axis=0), self.points.take(places, axis=0), self.scope.take(places))

    def merge_equal(self, ids: Rows | None = None) -> tuple[ScaledRows, Array]:
        """The different rows, and the place of each row among them. Without this, piles would be quadratic."""
        direction = np.pi ** -np.linspace(0, 1, self.points.shape[1])  # along which lattice points seldom coincide
        along = np.einsum("ij,j->i", self.points, direction)
        tags = self.scope.columns() if ids is None else [*self.scope.columns(), ids]
        order = np.lexsort([*tags, along]) if tags else np.argsort(along)
        rows = (np.column_stack([self.rows, *tags]) if tags else self.rows).take(order, axis=0)
        is_first = np.append(True, (rows[1:] != rows[:-1]).any(axis=1))
        places = np.empty(len(order), np.intp)
        places[order] = is_first.cumsum() - 1
        return self.take(order[is_first]), places

    def cluster(self, ball: Ball, density: Density, pool: ThreadPool, bounds: Bounds | None = None) -> Marks:
        return cluster_points(self.points, ball, density, pool, bounds, scope=self.scope)

    def make_indexes(self, numbers: Marks, ball: Ball, pool: ThreadPool) -> list[Index]:
        return index_cores(self.points, numbers, ball, pool, scope=self.scope)

    def mark_by(self, indexes: list[Index], pool: ThreadPool) -> Marks:
        return mark_by(indexes, self.points, pool, self.scope)


def cluster_scaled(
    table: Array, scaling: Scaling, shell: Shell, density: Density, pool: ThreadPool, scope: Scope = NO_SCOPE
) -> Marks:
    scaled = ScaledRows.of(table, scaling, scope, pool)
    n_rows = len(scaled.points)
    if density.lightest < 0:  # a neighbour more may unmake a core point, so every row is in doubt
        inner, outer = np.full(n_rows, NOISE), np.zeros(n_rows, np.uint32)
        return settle(scaled, shell, density, inner, outer, pool)
    bounds = find_bounds(scaled.points, pool)
    outer = scaled.cluster(shell.outer, density, pool, bounds)
    is_member = outer != NOISE
    n_members = np.count_nonzero(is_member)
    if n_members == 0:
        return outer
    if n_members > (1 - WORTH_LEAVING_OUT) * n_rows:
        inner = scaled.cluster(shell.inner, density, pool, bounds)
    else:  # noise stays noise, and is no core point's neighbour
        members, inner = np.flatnonzero(is_member), outer.copy()
        points = scaled.points.take(members, axis=0)
        inner[members] = cluster_points(points, shell.inner, density.take(members), pool, scope=scope.take(members))
    if np.array_equal(inner, outer):
        return outer
    return settle(scaled, shell, density, inner, outer, pool)


def settle(scaled: ScaledRows, shell: Shell, density: Density, inner: Marks, outer: Marks, pool: ThreadPool) -> Marks:
    """The true marks, from those by the inner and by the outer ball. `inner` is overwritten."""
    first_rows = numbering.find_first_rows(inner)
    in_doubt = _find_rows_in_doubt(scaled, shell, inner, outer, first_rows, pool)
    rows = _with_their_neighbours(in_doubt, scaled, shell, pool)
    distinct, place_of = scaled.take(rows).merge_equal(None if density.ids is None else density.ids[rows])
    row_of = np.full(len(distinct.rows), NOISE)  # the lowest
    np.minimum.at(row_of, place_of, rows)
    neighbours = _OwnPairs(ShellSearch(distinct, shell), in_doubt[row_of], pool)

    def count(tally: Tally) -> None:
        weights, sums = np.zeros((2, len(row_of)), np.int64)
        np.add.at(weights, place_of, 1 if tally.weights is None else tally.weights)
        for pairs in neighbours:
            np.add.at(sums, pairs[:, 0], weights[pairs[:, 1]])
        kernels.judge_sums(tally, sums[place_of], False, 0, len(rows))

    def count_ids(tally: Tally) -> None:
        assert density.ids is not None
        counts = np.empty(len(row_of), np.int64)
        counter = IdCounter(density.ids[row_of], tally.need, counts)
        for pairs in neighbours:
            counter.add_pairs(pairs)
        kernels.judge_sums(tally, counts[place_of], False, 0, len(rows))

    was_core, has_enough = is_core(inner[row_of]), np.zeros(len(row_of), bool)
    has_enough[place_of] = density.find_cores(rows, count if density.ids is None else count_ids, pool)
    is_new_core = has_enough & in_doubt[row_of] & ~was_core

    # The forest has a node for each inner cluster, and then one for each distinct row, which only a new core uses.
    node_of = np.where(was_core, inner[row_of], len(first_rows) + np.arange(len(row_of))).astype(np.uint32)
    forest = Forest(np.concatenate([first_rows, np.where(is_new_core, row_of, NOISE)]))
    has_core = (forest.first_rows != NOISE).view(np.uint8)
    for pairs in neighbours:
        kernels.link_pairs(node_of[pairs], has_core, forest.parent)
    numbers = forest.number(len(inner), pool)

    marks = attach_all(neighbours, numbers[node_of], numbers[node_of])
    pool.over(len(inner), numbering.renumber, inner, numbers)
    inner[rows[in_doubt[rows]]] = marks[place_of[in_doubt[rows]]]
    return inner


def _find_rows_in_doubt(
    scaled: ScaledRows, shell: Shell, inner: Marks, outer: Marks, first_rows: Rows, pool: ThreadPool
) -> Array:
    """The rows whose neighbours must be listed. Each outer cluster holds whole inner ones, its parts.

    - A core point by the inner ball is in doubt only if the outer ball reaches a part with a lower number. Any link
      that is missing has such a point, or a new core point, at one end.
    - A border point is not in doubt if its part has the first row of its outer cluster: all other offers come later.
    - Noise by the outer ball is not in doubt. Every other row is.
    """
    in_doubt = outer != NOISE
    if len(first_rows) == 0:
        return in_doubt
    wholes = outer[first_rows]  # of each part
    is_first_part = first_rows == numbering.find_first_rows(outer)[wholes]
    borders = np.flatnonzero((inner != NOISE) & ~is_core(inner))
    parts = inner[borders] & ~BORDER
    in_doubt[borders] = ~is_first_part[parts] | (outer[borders] != (wholes[parts] | BORDER))

    cores = np.flatnonzero(is_core(inner))
    in_doubt[cores] = False
    cores = cores[(np.bincount(wholes) > 1)[outer[cores]]]
    if len(cores):
        core_rows, parts = scaled.take(cores), inner[cores]
        lowest = core_rows.mark_by(core_rows.make_indexes(parts, shell.outer, pool), pool)
        in_doubt[cores] = lowest != (parts | BORDER)
    return in_doubt


def _with_their_neighbours(chosen: Array, scaled: ScaledRows, shell: Shell, pool: ThreadPool) -> Rows:
    """The chosen rows, and at least all that are within the outer ball of one."""
    centres = np.flatnonzero(chosen)
    if 2 * len(centres) > len(chosen):
        return np.arange(len(chosen), dtype=np.uint32)
    indexes = scaled.take(centres).make_indexes(np.zeros(len(centres), np.uint32), shell.outer, pool)
    return np.flatnonzero(scaled.mark_by(indexes, pool) != NOISE).astype(np.uint32)


class ShellSearch:
    """Lists the true neighbours among some rows."""

    def __init__(self, targets: ScaledRows, shell: Shell) -> None:
        self.targets, self.shell = targets, shell
        self.radius, self.p, self.widening = shell.outer.eps, shell.outer.p, None
        if not targets.scope.is_empty:  # the radius then holds every pair that is near in space and in time
            self.widening = Widening.of(shell.outer, targets.scope)
            # The column of groups repeats the first coordinate, and rounds it to 2**-22 eps for each group.
            if targets.scope.groups is not None:
                self.radius *= 2 + targets.scope.n_groups * GROUP_SPACING * 2.0**-51
            if targets.scope.times is not None:
                self.radius += self.widening.ball.limits[0]
            self.radius, self.p = self.radius * (1 + 1e-9), self.p if self.p <= 2 else np.inf
        self.tree = self._build_tree(targets)

    def _build_tree(self, scaled: ScaledRows) -> KDTree:
        points = scaled.points
        if self.widening is not None:
            points = self.widening.apply(points, scaled.scope, SERIAL)
            further = points[:, self.shell.outer.dim :]
            further.clip(-FARTHEST, FARTHEST, out=further)
        return KDTree(points, balanced_tree=False)  # quicker to build, and as quick to search

    def pairs_with(self, queries: ScaledRows, pool: ThreadPool) -> Iterator[Rows]:
        """The pairs (query, target), in parts of bounded size."""
        waiting = pool.ranges(len(queries.rows), MOST_QUERIES)[::-1]
        while waiting:
            chunks = [waiting.pop() for _ in range(min(pool.n_threads, len(waiting)))]
            found = pool.map(partial(self._search, queries), chunks)
            for (start, stop), pairs in zip(chunks, found, strict=True):
                if pairs is None:
                    waiting += [((start + stop) // 2, stop), (start, (start + stop) // 2)]
                else:
                    yield pairs

    def _search(self, queries: ScaledRows, start: int, stop: int) -> Rows | None:
        """None if these queries have too many pairs to hold."""
        inner, outer = self.shell.inner, self.shell.outer
        tree, most_pairs = self._build_tree(queries.take(np.arange(start, stop))), MOST_VALUES // outer.dim
        may_be_many = stop - start > 1 and (stop - start) * self.tree.n > most_pairs
        if may_be_many and tree.count_neighbors(self.tree, self.radius, self.p) > most_pairs:
            return None
        found = tree.sparse_distance_matrix(self.tree, self.radius, self.p, output_type="ndarray")
        pairs = np.column_stack([found["i"] + start, found["j"]]).astype(np.uint32)
        are_near = (found["v"] <= inner.eps) & (self.widening is None)
        if len(in_shell := np.flatnonzero(~are_near)):
            ours, theirs = pairs.take(in_shell, axis=0).T
            differences = queries.rows.take(ours, axis=0) - self.targets.rows.take(theirs, axis=0)
            are_near[in_shell] = self.shell.are_near(differences)
        pairs = pairs.compress(are_near, axis=0)
        return pairs if self.widening is None else queries.scope.keep_pairs(pairs, self.targets.scope)


class _OwnPairs:
    """The pairs (asked target, target), a target with itself too. They are found once if few, and else each time."""

    def __init__(self, search: ShellSearch, is_asked: Array, pool: ThreadPool) -> None:
        self.search, self.pool = search, pool
        order = search.tree.indices  # in which the queries of one search are close together
        self.asked = order[is_asked[order]].astype(np.uint32)
        self.kept: list[Rows] | None = None

    def __iter__(self) -> Iterator[Rows]:
        if self.kept is not None:
            yield from self.kept
            return
        kept, n_pairs = [], 0
        for pairs in self.search.pairs_with(self.search.targets.take(self.asked), self.pool):
            pairs[:, 0] = self.asked[pairs[:, 0]]
            n_pairs += len(pairs)
            if n_pairs <= MOST_KEPT:
                kept.append(pairs)
            yield pairs
        if n_pairs <= MOST_KEPT:
            self.kept = kept


class ScaledIndex:
    """Core rows with their cluster numbers. It marks a table, not points."""

    def __init__(
        self, cores: Array, numbers: Marks, scaling: Scaling, shell: Shell, pool: ThreadPool, scope: Scope = NO_SCOPE
    ) -> None:
        self.cores = ScaledRows.of(cores, scaling, scope, pool)
        self.numbers, self.scaling, self.shell = numbers, scaling, shell
        self.inner, self.outer = (self.cores.make_indexes(numbers, ball, pool) for ball in (shell.inner, shell.outer))
        self._search: tuple[ShellSearch, Marks] | None = None  # made for the first row in doubt

    def mark(self, points: Array, pool: ThreadPool, scope: Scope = NO_SCOPE) -> Marks:
        queries = ScaledRows.of(points, self.scaling, scope, pool)
        ignores_columns = self.scaling.map.columns is not None
        if try_bounds(queries.points, pool) and (not ignores_columns or np.isfinite(points).all()):
            return self._mark_finite(queries, pool)
        # Overflow, or NaN and infinity that `assume_finite` has let in. Such a row is near none.
        marks, finite = np.full(len(points), NOISE), np.flatnonzero(_are_finite(queries.points) & _are_finite(points))
        if len(finite):
            marks[finite] = self._mark_finite(queries.take(finite), pool)
        return marks

    def _mark_finite(self, queries: ScaledRows, pool: ThreadPool) -> Marks:
        marks = queries.mark_by(self.outer, pool)
        members = np.flatnonzero(marks != NOISE)  # noise stays noise
        if len(members) == 0:
            return marks
        inner = mark_by(self.inner, queries.points.take(members, axis=0), pool, queries.scope.take(members))
        if len(in_doubt := members[inner != marks.take(members)]):
            marks[in_doubt] = self._mark_by_pairs(queries.take(in_doubt), pool)
        return marks

    def _mark_by_pairs(self, queries: ScaledRows, pool: ThreadPool) -> Marks:
        if self._search is None:
            cores, place_of = self.cores.merge_equal()
            numbers = np.full(len(cores.rows), NOISE)
            np.minimum.at(numbers, place_of, self.numbers)
            self._search = ShellSearch(cores, self.shell), numbers
        (search, numbers), (distinct, place_of) = self._search, queries.merge_equal()
        return attach_all(search.pairs_with(distinct, pool), numbers, np.full(len(distinct.rows), NOISE))[place_of]


def _are_finite(table: Array) -> Array:
    return np.asarray(np.isfinite(table).all(axis=1))
