"""Choosing eps: the distance from each point to its min_samples-th neighbour."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from sklearn.neighbors import NearestNeighbors

from ._ball import EUCLIDEAN, MINKOWSKI
from ._core import hashing, nearest
from ._input import check_count, check_n_jobs
from ._routes import ALWAYS_TREE
from ._space import Space
from ._sphere import radius_of
from ._threads import Crew
from ._tree import build_tree
from ._types import Floats

ENOUGH_FOR_A_CURVE = 20_000


def k_distances(X: Any, min_samples: int = 5, metric: Any = "euclidean", *, n_jobs: int | None = None) -> Floats:
    """For each row, the distance to its `min_samples`-th nearest row, itself included, in the unit of eps.

    A row is core for any eps at or above its distance.
    """
    return measure(X, min_samples, metric, n_jobs, None)


def suggest_eps(X: Any, min_samples: int = 5, metric: Any = "euclidean", *, n_jobs: int | None = None) -> float:
    """The knee of the sorted k-distances, where clusters end and noise begins. A start, to be checked on a plot."""
    return find_knee(np.sort(measure(X, min_samples, metric, n_jobs, ENOUGH_FOR_A_CURVE)))


def find_knee(curve: Floats) -> float:
    """The point furthest below the straight line from end to end, less the last hundredth, which outliers stretch."""
    positive = curve[(curve > 0) & np.isfinite(curve)]
    if len(positive) == 0:
        raise ValueError("Every row has min_samples - 1 copies of itself, so any eps makes all rows core.")
    top = max(curve[int(0.99 * (len(curve) - 1))], positive[0])
    curve = curve[curve <= min(top, positive[-1])]
    below = np.linspace(0, 1, len(curve)) - (curve - curve[0]) / (curve[-1] - curve[0] or 1)
    return float(max(curve[np.argmax(below)], positive[0]))


def measure(X: Any, k: int, metric: Any, n_jobs: int | None, most_rows: int | None) -> Floats:
    """The k-distances of all rows in order, or of about `most_rows` of them in any."""
    check_n_jobs(n_jobs)
    k, space = check_count(k, "min_samples"), Space.of(metric)
    table = space.read(X, accept_sparse=True)
    n_rows = table.shape[0]
    if k > n_rows:
        raise ValueError(f"min_samples is {k}, but there are only {n_rows} rows.")
    asked = hashing.draw_rows(n_rows, most_rows or n_rows)
    ball = space.ball(1, table.shape[1]) if space.p and metric != "cosine" else None
    if ball is None or ball.norm == MINKOWSKI or ball.dim > ALWAYS_TREE or not isinstance(table, np.ndarray):
        search = NearestNeighbors(n_neighbors=k, metric=metric, n_jobs=n_jobs).fit(table)
        return search.kneighbors(table[asked])[0][:, -1]
    with Crew(n_jobs, 10 * n_rows) as crew:
        tree = build_tree(space.embed(table, 1, crew)[0], np.arange(n_rows, dtype=np.uint32), ball, crew)
        reduced = np.empty(len(asked))
        kernel = partial(nearest.find_kth, tree, ball, k, asked.astype(np.uint32), reduced)
        crew.map(kernel, crew.ranges(len(asked), max(1, 2**18 // k)))
    distances = reduced
    if ball.norm == EUCLIDEAN and metric != "sqeuclidean":
        distances = np.sqrt(reduced)
        short = np.flatnonzero(distances * distances < reduced)  # so that eps at this very distance is enough
        distances[short] = np.nextafter(distances[short], np.inf)
    if space.on_sphere:
        distances = 2 * np.arcsin((distances / 2).clip(max=1)) * (radius_of(metric) * (1 + 2.0**-50))
    if len(asked) < n_rows:
        return distances
    in_order = np.empty(n_rows)
    in_order[tree.rows] = distances
    return in_order
