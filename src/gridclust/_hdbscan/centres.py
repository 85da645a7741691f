"""Centroids and medoids, with each member weighted by its probability, as in scikit-learn."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np
from scipy import sparse

from .._base.threads import ThreadPool
from .._base.types import NOISE, Array, Floats
from .._geometry.base import Geometry
from .._geometry.pairwise import Pairwise
from .all_pairs import BLOCK, LEAST_ROWS_A_BLOCK, blocks
from .condensed import Members

LEAST_CANDIDATES = 4  # for a medoid, measured at a time
SLACK = 1e-9  # the share of a total distance that rounding may take from it


def find_centroids(table: Any, members: Members, geometry: Geometry) -> Floats:
    rows, starts = _list_members(members)
    weights = members.probabilities.take(rows)
    shares = sparse.csr_matrix((weights, rows, starts), (len(starts) - 1, table.shape[0]))
    totals = np.asarray(shares.sum(axis=1))
    if sparse.issparse(table):
        return (shares @ table).toarray() / totals
    positions = geometry.positions(table)
    return geometry.centres(shares @ positions / totals, positions.take(rows.take(starts[:-1]), axis=0))[1]


def find_medoids(table: Any, members: Members, pairwise: Pairwise, pool: ThreadPool) -> Floats:
    """In each cluster, the member whose distances to the others have the least weighted sum."""
    (rows, starts), prepared = _list_members(members), pairwise.prepare(table)[0]
    search = _find_by_bounds if pairwise.obeys_triangle_inequality else _find_by_all_pairs

    def find(start: int, stop: int) -> int:
        own = rows[start:stop]
        return own[search(prepared[own], members.probabilities.take(own), pairwise, pool)]

    medoids = table[np.array(pool.map(find, itertools.pairwise(starts), "medoids"), np.intp)]
    return medoids.toarray() if sparse.issparse(medoids) else medoids


def _list_members(members: Members) -> tuple[Array, Array]:
    """The clustered rows in order of label, and where each label starts among them."""
    rows = np.flatnonzero(members.marks != NOISE)
    labels = members.marks.take(rows).astype(np.intp)
    return rows.take(np.argsort(labels, kind="stable")), np.concatenate([[0], np.bincount(labels).cumsum()])


def _find_by_all_pairs(rows: Any, weights: Floats, pairwise: Pairwise, pool: ThreadPool) -> int:
    totals = np.empty(len(weights))
    for start, stop in blocks(len(weights), len(weights), LEAST_ROWS_A_BLOCK):
        pool.poll()
        totals[start:stop] = np.einsum("ij,j->i", pairwise.between(rows[start:stop], rows), weights)
    return int(np.argmin(np.where(np.isnan(totals), np.inf, totals)))


def _find_by_bounds(rows: Any, weights: Floats, pairwise: Pairwise, pool: ThreadPool) -> int:
    """By the triangle inequality, a row at distance d from one with some total has at least |total - d * all weights|.

    So each row that is measured gives a floor under the total of every other. Those with the lowest floors are measured
    next, until no floor is below the best total. The copies of a measured row have its total, and need no measuring.
    """
    n_rows, weight = len(weights), weights.sum()
    floors, totals, candidates = np.zeros(n_rows), np.full(n_rows, np.inf), np.arange(n_rows)
    step = max(LEAST_CANDIDATES, BLOCK // n_rows)
    while len(candidates):
        pool.poll()
        chosen = candidates[np.argpartition(floors[candidates], min(step, len(candidates) - 1))[:step]]
        distances = pairwise.between(rows[chosen], rows)
        totals[chosen] = np.einsum("ij,j->i", distances, weights)
        bounds = np.abs(totals[chosen, None] - weight * distances[:, candidates]).max(axis=0)
        floors[candidates] = np.maximum(floors[candidates], bounds)
        originals, copies = np.nonzero(distances == 0)
        totals[copies] = totals[chosen[originals]]
        floors[chosen] = floors[copies] = np.inf
        candidates = candidates[floors[candidates] < totals.min() * (1 + SLACK)]
    return int(np.argmin(totals))
