"""The condensed tree, the clusters that are selected from it, and what those say about each row."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._base.memory import empty_on_large_pages
from .._base.threads import ThreadPool
from .._base.types import NOISE, Array, Flags, Floats, Marks, Rows
from .._core.hierarchy import condensing, selecting
from .._core.stages.numbering import renumber
from .._stages.numbering import Forest
from .dendrogram import Dendrogram


class Selection(NamedTuple):
    """The parameters that need no new spanning tree."""

    min_cluster_size: int
    cluster_selection_method: str
    cluster_selection_epsilon: float
    max_cluster_size: int | None
    allow_single_cluster: bool


class CondensedTree(NamedTuple):
    """Each cluster comes after its children, so the root is the last. A cluster is born where its parent dies."""

    homes: Rows  # by place: the cluster that the row falls out of
    exits: Floats  # by place: the distance at which it does
    parents: Rows  # by cluster, as are the rest. NOISE for the root.
    sizes: Rows  # at birth
    deaths: Floats  # the distance at which it splits or vanishes
    stabilities: Floats

    def births(self) -> Floats:
        return np.append(self.deaths.take(self.parents[:-1]), np.inf)


class Selected(NamedTuple):
    """A condensed tree with a choice of its clusters."""

    tree: CondensedTree
    owners: Rows  # by cluster: the selected cluster that its rows belong to, or NOISE
    root_limit: float  # a selected root has only the rows that fall out at this distance or below


class Members(NamedTuple):
    marks: Marks  # by row
    probabilities: Floats  # by row, if they were asked for
    numbers: Marks  # by cluster of the tree: its label if it is selected and has rows, or else NOISE


def condense(dendrogram: Dendrogram, min_cluster_size: int) -> CondensedTree:
    """Going down, all gaps of one width are cut at once. The root is a cluster however small it is."""
    n_rows = len(dendrogram.places)
    min_cluster_size = min(min_cluster_size, n_rows)
    most = 2 * (n_rows // min_cluster_size)
    homes, exits = empty_on_large_pages(n_rows, np.uint32), empty_on_large_pages(n_rows, np.float64)
    by_cluster: list[Array] = [np.empty(most, dtype) for dtype in (np.uint32, np.uint32, np.float64, np.float64)]
    n_clusters = condensing.condense(dendrogram.gaps, min_cluster_size, homes, exits, *by_cluster)
    return CondensedTree(homes, exits, *[values[:n_clusters] for values in by_cluster])


def select(dendrogram: Dendrogram, selection: Selection) -> Selected:
    tree, epsilon = condense(dendrogram, selection.min_cluster_size), selection.cluster_selection_epsilon
    is_selected = _by_mass(tree, selection) if selection.cluster_selection_method == "eom" else _leaves(tree)
    if epsilon:
        selecting.raise_to_epsilon(tree.parents, tree.deaths, epsilon, selection.allow_single_cluster, is_selected)
        if is_selected[:-1].any():
            is_selected[-1] = False  # the root has rows only if it is the single cluster
    owners = np.empty_like(tree.parents)
    selecting.find_owners(tree.parents, is_selected, owners)
    return Selected(tree, owners, epsilon or float(tree.deaths[-1]))


def _by_mass(tree: CondensedTree, selection: Selection) -> Flags:
    root, most = len(tree.parents) - 1, min(selection.max_cluster_size or len(tree.homes), len(tree.homes))
    is_selected = (tree.sizes <= most).view(np.uint8)
    # As in scikit-learn, the size of the root is that of its children.
    is_selected[root] = selection.allow_single_cluster and tree.sizes[tree.parents == root].sum() <= most
    selecting.select_by_mass(tree.parents, tree.stabilities, is_selected)
    return is_selected


def _leaves(tree: CondensedTree) -> Flags:
    """As in scikit-learn, the root is never a leaf."""
    is_leaf = np.ones(len(tree.parents), np.uint8)
    is_leaf.put(tree.parents[:-1], 0)
    is_leaf[-1] = 0
    return is_leaf


def find_members(places: Rows, selected: Selected, pool: ThreadPool, want_probabilities: bool = False) -> Members:
    """The selected clusters are numbered by their lowest rows."""
    (tree, owners, root_limit), n_rows = selected, len(places)
    records = empty_on_large_pages(n_rows * (3 if want_probabilities else 1), np.uint32).reshape(n_rows, -1)
    pool.over(n_rows, selecting.mark_places, tree.homes, tree.exits, owners, tree.deaths, root_limit, records)
    marks, first_rows = empty_on_large_pages(n_rows, np.uint32), np.full(len(owners) + 1, NOISE)
    probabilities = empty_on_large_pages(n_rows if want_probabilities else 0, np.float64)
    pool.over(n_rows, selecting.mark_rows, places, records, marks, probabilities, first_rows)
    numbers = Forest(first_rows[:-1]).number(n_rows, pool)
    pool.over(n_rows, renumber, marks, numbers)
    return Members(marks, probabilities, numbers)


def attach(places: Rows, reaches: Floats, selected: Selected, numbers: Marks) -> Marks:
    """The marks of new rows, each of which hangs on the fitted row at a place by an edge of some length.

    It falls out when that edge is cut, or with that row. So it is in the row's cluster if the edge outlasts its birth.
    """
    (tree, owners, root_limit), root = selected, len(numbers) - 1
    levels, clusters = np.maximum(reaches, tree.exits.take(places)), owners.take(tree.homes.take(places))
    marks, pending = np.full(len(places), NOISE), np.flatnonzero(clusters != NOISE)
    while len(pending):  # a selected cluster may lie in another, if it is born just at cluster_selection_epsilon
        inner, level = clusters.take(pending), levels.take(pending)
        parents = tree.parents.take(inner).clip(max=root)
        is_inside = np.where(inner == root, level <= root_limit, level < tree.deaths.take(parents))
        marks[pending[is_inside]] = numbers.take(inner[is_inside])
        clusters[pending] = outer = owners.take(parents)
        pending = pending[~is_inside & (inner != root) & (outer != NOISE)]
    return marks


def score_outliers(places: Rows, tree: CondensedTree) -> Floats:
    """GLOSH: 1 less the ratio of the distance at which the last row of a row's cluster falls out, to the row's own.

    A pile of equal rows falls out at 0, which would give all rows near it a score of 1. So 0 does not count as a last.
    """
    last_deaths = np.where(tree.deaths > 0, tree.deaths, np.inf)
    beside_piles = np.flatnonzero((tree.deaths == 0).take(tree.homes) & (tree.exits > 0))
    np.minimum.at(last_deaths, tree.homes.take(beside_piles).astype(np.intp), tree.exits.take(beside_piles))
    selecting.find_last_deaths(tree.parents, last_deaths)
    least = last_deaths.take(tree.homes)
    ratios = np.divide(least, tree.exits, out=np.ones(len(places)), where=least < tree.exits)
    return (1 - ratios).take(places)
