"""All distances between two sets of rows, by any metric, from SciPy and scikit-learn."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn import config_context
from sklearn.metrics import pairwise_distances
from sklearn.metrics.pairwise import PAIRWISE_BOOLEAN_FUNCTIONS, manhattan_distances
from sklearn.neighbors import BallTree, KDTree

from .._base.digests import digest_rows
from .._base.threads import SERIAL
from .._base.types import Array, Floats
from .._core.hierarchy.bits import measure_bits
from .base import Geometry
from .metrics import geometry_of
from .minkowski import Minkowski
from .sphere import Sphere

# scikit-learn's HDBSCAN takes these names too. It measures only finite rows.
OTHER_NAMES = {
    "p": "minkowski",
    "infinity": "chebyshev",
    "nan_euclidean": "euclidean",
    "matching": "hamming",
    "sokalmichener": "rogerstanimoto",
}
SCIPY_NAMES = {"l1": "cityblock", "manhattan": "cityblock", "l2": "euclidean"}
# The weights above and below the line, for the columns in which two rows differ, both are set, and neither is
BIT_RATIOS = {
    "hamming": ((1, 0, 0), (1, 1, 1)),
    "jaccard": ((1, 0, 0), (1, 1, 0)),
    "dice": ((1, 0, 0), (1, 2, 0)),
    "rogerstanimoto": ((2, 0, 0), (2, 1, 1)),
    "russellrao": ((1, 0, 1), (1, 1, 1)),
    "sokalsneath": ((2, 0, 0), (2, 1, 0)),
}
TREES = {"kd_tree": KDTree, "ball_tree": BallTree}
LEAST_TRUSTED = 1e-6  # of the two rows' squared lengths: a squared distance above it keeps some ten digits in products
SUBTRACTED_VALUES = 1 << 18  # at a time


def geometry_of_finite_rows(metric: Any, metric_params: Any, algorithm: str) -> Geometry:
    """The parameters are those of scikit-learn's HDBSCAN, which refuses a tree that does not serve the metric."""
    name = metric if isinstance(metric, str) else None
    if algorithm in TREES and name not in [*TREES[algorithm].valid_metrics, "geographic"]:
        raise ValueError(
            f"{metric} is not a valid metric for a {TREES[algorithm].__name__}-based algorithm. Please select a "
            "different metric."
        )
    if name == "pyfunc" and isinstance(metric_params, dict) and callable(metric_params.get("func")):
        return geometry_of(metric_params["func"], None, {k: v for k, v in metric_params.items() if k != "func"})
    return geometry_of(OTHER_NAMES.get(name or "", metric), None, metric_params)


class Pairwise:
    """A distance depends on its two rows alone, not on their order or on the rows that are measured with them."""

    def __init__(self, geometry: Geometry, parameters: dict[str, Any], n_columns: int) -> None:
        """`parameters` are the metric's, with any that come from all the rows."""
        self.geometry, self.parameters, self.n_columns = geometry, parameters, n_columns
        if geometry.p is not None and geometry.metric != "minkowski":
            self.parameters = {}  # a `p` that such a metric ignores

    @property
    def obeys_triangle_inequality(self) -> bool:
        return isinstance(self.geometry, (Minkowski, Sphere))

    def is_quick(self, table: Any) -> bool:
        """Whether scikit-learn's HDBSCAN would rather measure a pair again than store its distance."""
        return not sparse.issparse(table) and self.geometry.metric in BallTree.valid_metrics

    def prepare(self, *tables: Any) -> list[Any]:
        """Tables of float64 rows, as `between` takes them. Bits are packed into uint64."""
        metric = self.geometry.metric
        if isinstance(self.geometry, Sphere):
            return [self.geometry.embed(table, 1, SERIAL)[0] for table in tables]
        if not isinstance(metric, str):
            return list(tables)
        is_boolean = metric in PAIRWISE_BOOLEAN_FUNCTIONS
        is_ratio = metric in BIT_RATIOS and not self.parameters
        if is_ratio and (is_boolean or all(self.geometry.as_bits(table) is not None for table in tables)):
            return [_pack(table != 0) for table in tables]
        return [(table != 0).astype(np.float64) if is_boolean else table for table in tables]

    def suits_ball_tree(self, rows: Array) -> bool:
        """Whether a tree that threads share can search these prepared rows."""
        return rows.dtype != np.uint64 and self.geometry.suits_ball_tree and self.geometry.threads_share_ball_tree

    def within(self, rows: Any) -> Floats:
        """Between all these rows. A user's function is called once for each pair."""
        if callable(self.geometry.metric) and not sparse.issparse(rows):
            return squareform(pdist(rows, partial(self.geometry.metric, **self.parameters)))
        return self.between(rows, rows)

    def between(self, A: Any, B: Any) -> Floats:
        """From each row of A to each of B. NaN where the metric is undefined."""
        geometry, metric = self.geometry, self.geometry.metric
        if A.dtype == np.uint64:
            distances = np.empty((len(A), len(B)))
            measure_bits(A, B, self.n_columns, *BIT_RATIOS[str(metric)], distances)
            return distances
        if isinstance(geometry, Sphere):
            return geometry.from_straight_lines(cdist(A, B))
        if isinstance(A, np.ndarray) and metric != "cosine":  # SciPy's cosine is undefined for zero rows
            if callable(metric):  # without its name, by which SciPy would take it for one of its own
                return cdist(A, B, partial(metric, **self.parameters))
            return cdist(A, B, SCIPY_NAMES.get(metric, metric), **self.parameters)
        if geometry.measures_straight_lines:
            with np.errstate(over="ignore", invalid="ignore"):
                return _between_sparse(A, B)
        if metric == "minkowski" and geometry.p == 1 and "w" not in self.parameters:  # by that name, sparse is refused
            return np.ascontiguousarray(manhattan_distances(A, B), np.float64)
        with config_context(assume_finite=True, skip_parameter_validation=True):
            return np.ascontiguousarray(pairwise_distances(A, B, metric, **self.parameters), np.float64)


def _pack(bits: Array) -> Array:
    packed = np.zeros((len(bits), -(-bits.shape[1] // 64) * 8), np.uint8)
    packed[:, : -(-bits.shape[1] // 8)] = np.packbits(bits, axis=1)
    return packed.view(np.uint64)


def _between_sparse(A: Any, B: Any) -> Floats:
    """Euclidean. Unlike scikit-learn's, the sum is the same both ways, and equal rows are at distance 0.

    Products lose the digits of a short distance between long rows, so such pairs are measured again by subtraction.
    """
    squares = np.add.outer(squared_lengths(A), squared_lengths(B))
    distances = (A @ B.T).toarray(order="C")
    distances *= -2
    distances += squares
    squares *= LEAST_TRUSTED
    in_a, in_b = np.nonzero(~(distances >= squares) | (squares == np.inf))
    del squares
    distances[in_a, in_b] = 0
    if len(in_a):
        differ = digest_rows(A).take(in_a) != digest_rows(B).take(in_b)  # which spares a pile its pairs
        in_a, in_b = in_a[differ], in_b[differ]
    step = 1 + SUBTRACTED_VALUES // (1 + A.nnz // A.shape[0] + B.nnz // B.shape[0])
    for start in range(0, len(in_a), step):
        rows, columns = in_a[start : start + step], in_b[start : start + step]
        distances[rows, columns] = squared_lengths(A[rows] - B[columns])
    return np.sqrt(distances, out=distances)


def squared_lengths(points: Any) -> Floats:
    """Of each row, summed in column order if sparse."""
    if not sparse.issparse(points):
        return np.einsum("ij,ij->i", points, points)
    points.sort_indices()
    owners = np.arange(points.shape[0]).repeat(np.diff(points.indptr))
    return np.bincount(owners, points.data**2, points.shape[0]).astype(np.float64)
