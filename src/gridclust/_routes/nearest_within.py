"""The reduced distance to the k-th nearest point, within groups and in a periodic box."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from .._base.threads import ThreadPool
from .._base.types import Array, Floats
from .._core.tree.nearest_periodic import shorten_by_periods
from .._geometry.ball import Ball
from .choose import find_kth_distances
from .kdtree import build_tree
from .nearest import batches, find_in_tree, find_places

LARGEST_IN_GROUPS = 1e290  # of a coordinate, so that the column of the groups stays finite


def find_kth_within(points: Any, asked: Array, k: int, ball: Ball, groups: Array | None, pool: ThreadPool) -> Floats:
    """The group of each asked point has at least k points. Only the ball's norm and periods matter.

    The groups become one more column, in which they are further apart than any two points are in the others. Within a
    group it adds exactly 0. A tree cuts a group into pieces that overlap, so large groups are better searched alone.
    """
    if groups is not None:
        points = _with_group_column(points, groups)
    if ball.periods is None:
        return find_kth_distances(points, asked, k, ball.norm, pool)
    if groups is not None:
        ball = Ball(ball.eps, ball.dim + 1, ball.p).with_periods(np.append(ball.periods, 0))
    tree, distances = build_tree(points, pool), np.empty(len(points))
    distances[asked] = find_in_tree(tree, asked, k, ball.norm, pool)
    shorten = partial(shorten_by_periods, tree, ball, pool.poll, k, distances, find_places(tree.rows, asked))
    pool.map(shorten, batches(tree, len(asked), pool))
    return distances.take(asked)


def _with_group_column(points: Any, groups: Array) -> Any:
    """No distance is more than twice the greatest sum of a row's absolute values."""
    if sparse.issparse(points):
        spacing = 4 * float(abs(points).sum(axis=1).max()) or 1.0
        return sparse.hstack([points, sparse.csr_matrix(groups[:, None] * spacing)], format="csr")
    spacing = 4 * points.shape[1] * max(float(points.max()), -float(points.min())) or 1.0
    return np.column_stack([points, groups * spacing])
