"""A finished fit: the finite rows in their space, and their dendrogram. All else is derived from those."""

from __future__ import annotations

import warnings
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from .._base.digests import KnownRows
from .._base.storage import Saved
from .._base.threads import SERIAL, ThreadPool
from .._base.types import Array, Floats, Marks
from .._geometry.base import Geometry
from .._geometry.metrics import geometry_of
from .._inputs.tables import copy_table
from .._stages.numbering import read_marks
from . import condensed
from .condensed import Members, Selected, Selection
from .dendrogram import Dendrogram, as_linkage, build_dendrogram, sort_edges
from .rows import NONE_LEFT_OUT, LeftOut, as_float_rows, keep_finite, make_dense_if_narrow
from .settings import Settings
from .spaces import Space, choose_space


class Model:
    def __init__(self, settings: Settings, space: Space, dendrogram: Dendrogram, left_out: LeftOut) -> None:
        self.settings, self.space, self.dendrogram, self.left_out = settings, space, dendrogram, left_out
        self._selected: tuple[Selected, Marks] | None = None
        self._known: KnownRows | None = None

    def find_members(self, selection: Selection, pool: ThreadPool, want_probabilities: bool = False) -> Members:
        selected = condensed.select(self.dendrogram, selection)
        return condensed.find_members(self.dendrogram.places, selected, pool, want_probabilities)

    def selected(self) -> tuple[Selected, Marks]:
        """The fit's clusters in the condensed tree, and the label of each. The fit itself does not keep them."""
        if self._selected is None:
            selected = condensed.select(self.dendrogram, self.settings.selection)
            self._selected = selected, condensed.find_members(self.dendrogram.places, selected, SERIAL).numbers
        return self._selected

    def labels_of(self, marks: Marks, pool: ThreadPool) -> Array:
        """For all rows, from the marks of the finite ones."""
        return self.left_out.put_back_labels(read_marks(marks, pool, want_cores=False)[0])

    def predict(self, table: Any, pool: ThreadPool) -> Array:
        geometry, space = self.settings.geometry, self.space
        if geometry.has_coordinates and sparse.issparse(table) and not sparse.issparse(space.table):
            table = table.toarray()
        queries, left_out = _read_rows(table, geometry, pool)
        if sparse.issparse(space.table):
            queries = sparse.csr_matrix(queries)
        by_rule = partial(self._mark_by_rule, queries, pool)
        marks = by_rule() if space.finds_own_rows else self._known_rows(pool).look_up(space.digest(queries), by_rule)
        return left_out.put_back_labels(read_marks(marks, pool, want_cores=False)[0])

    def _mark_by_rule(self, queries: Any, pool: ThreadPool) -> Marks:
        if queries.shape[0] == 0:
            return np.empty(0, np.uint32)
        rows, reaches = self.space.match(queries, pool)
        return condensed.attach(self.dendrogram.places.take(rows), reaches, *self.selected())

    def _known_rows(self, pool: ThreadPool) -> KnownRows:
        if self._known is None:
            space, places = self.space, self.dendrogram.places
            digests = space.digest(space.table) if space.digests is None else space.digests
            marks = condensed.find_members(places, self.selected()[0], pool).marks
            self._known = KnownRows(digests, marks, are_distances=not self.settings.geometry.has_coordinates)
        return self._known

    def score_outliers(self) -> Floats:
        scores = condensed.score_outliers(self.dendrogram.places, self.selected()[0].tree)
        return self.left_out.put_back(scores, 1, np.nan)

    def linkage(self) -> Array:
        """The rows that are not finite join last, at an infinite distance."""
        n_left_out = len(self.left_out.rows)
        finite_rows = np.delete(np.arange(len(self.dendrogram.places) + n_left_out), self.left_out.rows)
        rows = np.concatenate([finite_rows.take(self.dendrogram.rows()), self.left_out.rows])
        return as_linkage(rows, np.concatenate([self.dendrogram.gaps, np.full(n_left_out, np.inf)]))

    def save(self) -> Saved:
        (min_samples, alpha, geometry, selection), space = self.settings, self.space
        return {
            "min_samples": min_samples,
            "alpha": alpha,
            "metric": geometry.metric,
            "metric_params": geometry.parameters,
            "selection": selection._asdict(),
            "table": space.table,
            "digests": space.digests,
            "core": space.core,
            "core_is_reduced": space.core_is_reduced,
            "dendrogram": self.dendrogram._asdict(),
            "left_out": self.left_out._asdict(),
        }


def load_model(saved: Saved) -> Model:
    geometry = geometry_of(saved["metric"], None, saved["metric_params"])
    settings = Settings(saved["min_samples"], saved["alpha"], geometry, Selection(**saved["selection"]))
    space = choose_space(settings, saved["table"], SERIAL)
    space.table, space.digests = saved["table"], saved["digests"]
    space.core, space.core_is_reduced = saved["core"], saved["core_is_reduced"]
    return Model(settings, space, Dendrogram(**saved["dendrogram"]), LeftOut(**saved["left_out"]))


def fit_model(settings: Settings, table: Any, pool: ThreadPool) -> Model:
    geometry = settings.geometry
    geometry.check_columns(table.shape[1])
    table = make_dense_if_narrow(table, geometry)
    rows, left_out = _read_rows(table, geometry, pool)
    _check_row_count(rows.shape[0], len(left_out.rows), settings.min_samples)

    space, n_rows = choose_space(settings, rows, pool), rows.shape[0]
    edges = space.span(rows, pool)
    if not geometry.has_coordinates:
        del rows  # it may be a copy
    in_order = sort_edges(edges, pool)
    del edges
    dendrogram = build_dendrogram(in_order, n_rows, pool)
    del in_order
    if geometry.has_coordinates:
        space.table = copy_table(rows, pool) if rows is table else rows  # last, when the search's memory is free again
    _warn_of_lost_distances(float(dendrogram.gaps.max()), space.table)
    return Model(settings, space, dendrogram, left_out)


def _warn_of_lost_distances(longest_edge: float, table: Any) -> None:
    if longest_edge == np.inf:
        message = (
            "The minimum spanning tree contains edge weights with value infinity: some distances are missing, "
            "undefined for this metric, or too large for float64."
        )
    elif longest_edge == 0 and table is not None and (table[1:] != table[:-1]).sum():
        message = (
            "All rows are at distance 0, though they differ: the metric ignores their differences, or those are too "
            "small for float64."
        )
    else:
        return
    warnings.warn(message, UserWarning, stacklevel=5)


def _read_rows(table: Any, geometry: Geometry, pool: ThreadPool) -> tuple[Any, LeftOut]:
    rows = as_float_rows(table, pool)
    return keep_finite(rows, geometry, pool) if geometry.has_coordinates else (rows, NONE_LEFT_OUT)


def _check_row_count(n_rows: int, n_left_out: int, min_samples: int) -> None:
    """In scikit-learn's words."""
    note = f", after {n_left_out:,} with NaN or infinity were left out" if n_left_out else ""
    if n_rows <= 1:
        raise ValueError(f"n_samples={n_rows} while HDBSCAN requires more than one sample{note}.")
    if min_samples > n_rows:
        raise ValueError(f"min_samples ({min_samples}) must be at most the number of samples in X ({n_rows}){note}.")
