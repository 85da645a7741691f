"""The questions that the rest of the package may ask about a metric.

    X --read--> table --embed--> points --a route, with the ball--> marks, or reduced distances --to_distances--> eps

A *table* holds the user's numbers. *Points* are what the kernels measure, by a p-norm: the table itself, its rows at
length 1, or unit vectors. A *reduced distance* is the kernels' sum before its root is taken.

No code outside this folder tests a metric's name. For a new kind of metric, subclass `Geometry` in a new file, override
the answers that differ, and name it in metrics.py.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics import pairwise_distances
from sklearn.metrics.pairwise import PAIRWISE_BOOLEAN_FUNCTIONS
from sklearn.neighbors import BallTree

from .._base.threads import SERIAL, ThreadPool
from .._base.types import Array, Floats, Keys
from .._inputs.tables import Bounds, Header, Table, find_bounds, not_finite, read_header, read_table
from .angles import Angles
from .ball import Ball
from .modes import find_modes
from .scaling import Scaling

Metric = str | Callable[..., float]

SEARCHED_SPARSE = ("cityblock", "cosine", "euclidean", "l1", "l2", "manhattan", "minkowski")  # by scikit-learn
# A sparse table is made dense if it has at most this many columns, or this many for each value stored in a mean row.
DENSE_COLUMNS, DENSE_COLUMNS_A_VALUE = 16, 6


class Geometry:
    """The answers here are those for plain columns of numbers that no kernel of ours measures."""

    p: float | None = None  # of the norm by which the kernels measure the points; None if they cannot
    angle_unit: str | None = None  # of latitudes and longitudes; None if the columns are something else
    eps_unit: str | None = None  # None if it is that of the columns
    boxsize: Floats | None = None  # of a periodic box: one length, or one a column
    pole = math.inf  # the largest first coordinate that exists
    turn = 0.0  # the period of the second coordinate; 0 if it has none
    has_coordinates = True  # False if a row holds distances to the other rows
    is_symmetric = True  # if not, the labels depend on the order of work
    finds_columns_by_name = False  # if so, two tables need not name their columns alike
    embeds_rows_alone = False  # a row's point does not depend on the other rows, so points can be appended
    measures_straight_lines = False  # the distance grows with the straight line between two of `positions`
    is_usually_scaled = False  # see `scaling`
    threads_share_ball_tree = True  # scikit-learn's distance has no scratch memory

    def __init__(self, metric: Metric, parameters: dict[str, Any] | None = None) -> None:
        """`parameters` are the metric's, as scikit-learn takes them."""
        self.metric, self.parameters = metric, parameters or {}

    def is_same(self, other: Geometry) -> bool:
        ours, theirs = self.parameters, other.parameters
        if self.metric != other.metric or ours.keys() != theirs.keys():
            return False
        if self.boxsize is not other.boxsize and not np.array_equal(np.array(self.boxsize), np.array(other.boxsize)):
            return False
        return all(np.array_equal(ours[name], theirs[name]) for name in ours)

    # Reading

    def read(self, X: Any, accept_sparse: bool = False, min_rows: int = 1) -> Any:
        """The table of X, with NaN for each gap."""
        return read_table(X, self.angle_unit, accept_sparse, min_rows).values

    def read_table(self, X: Any, accept_sparse: bool = False, min_rows: int = 1) -> Table:
        """That table, with the names of its columns and the CRS of a GeoDataFrame."""
        return read_table(X, self.angle_unit, accept_sparse, min_rows)

    def read_header(self, X: Any) -> Header:
        """The names and the CRS alone."""
        return read_header(X, self.angle_unit)

    def crs_of_table(self, given: Any) -> Any:
        """The CRS of the numbers that are read from points in the `given` one, which may be None."""
        return given

    def crs_to_match(self, given: Any) -> Any:
        """The CRS that later points must have, after points in the `given` one. None if any will do."""
        return given

    def coordinate_names(self, n_columns: int) -> list[str]:
        """For columns that have none."""
        return list("xyz"[:n_columns]) if n_columns <= 3 else [f"x{k}" for k in range(n_columns)]

    def periods(self, n_columns: int) -> Floats | None:
        """Of a periodic box: one for each column of a table, or 0 if that is open."""
        return None

    def check_columns(self, n_columns: int) -> None:
        """Refuse a number of columns that the metric cannot measure."""

    def check_values(self, table: Any) -> None:
        """Refuse values that the metric cannot measure. `embed` and `positions` do so too, as they read."""
        if not np.isfinite(table.data if sparse.issparse(table) else table).all():
            raise not_finite(table)

    def bad_values(self, table: Floats) -> ValueError:
        """The error for a table that is known to hold such values."""
        return not_finite(table)

    # The neighbour rule, for our kernels

    def has_kernel(self, table: Any) -> bool:
        """Whether `embed` and `ball` serve this table. If not, scikit-learn searches it."""
        return False

    def keeps_sparse(self, table: Any) -> bool:
        """Whether a table is sparse, and too large for dense points."""
        if not sparse.issparse(table):
            return False
        return table.shape[1] > max(DENSE_COLUMNS, DENSE_COLUMNS_A_VALUE * table.nnz / table.shape[0])

    def embed(self, table: Any, eps: float, pool: ThreadPool, are_new: bool = False) -> tuple[Any, Bounds | None]:
        """Finite float64 points with at least two columns, sparse if the table is, and any bounds known for them.

        `are_new` says that they will be measured against the points of an earlier call.
        """
        raise NotImplementedError

    def as_angles(self, table: Any, pool: ThreadPool) -> Angles | None:
        """The rows as latitudes and longitudes, if the points are their unit vectors."""
        return None

    def ball(self, eps: float, n_columns: int) -> Ball:
        """The neighbourhood of a point, for a table of this many columns."""
        raise NotImplementedError

    def keeps_distances(self, table: Any) -> bool:
        """Whether `to_distances` is right for every pair of the table's points, however far apart."""
        return True

    def to_distances(self, reduced: Floats) -> Floats:
        """Reduced distances in the unit of eps, rounded so that a pair are neighbours at an eps of their distance."""
        raise NotImplementedError

    def finds_own_cores(self, table: Any, is_core: Array) -> bool:
        """Whether a search among the core rows is sure to give each fitted row its own label again."""
        return False

    def count_bands(self, side: float) -> int:
        """Into how many bands of latitude a grid with cells of this side is cut. 0 for a plain square grid."""
        return 0

    # The neighbour rule, for scikit-learn's search

    def search_parameters(self, table: Any) -> dict[str, Any]:
        """The metric's parameters, with any that come from all the rows: each chunk would otherwise find its own."""
        if sparse.issparse(table) and self.metric not in SEARCHED_SPARSE:
            raise ValueError(f"metric={self.metric!r} does not take sparse rows; pass X.toarray().")
        return dict(self.parameters)

    def scaling(self, table: Any, parameters: dict[str, Any], pool: ThreadPool) -> Scaling | None:
        """A map of the rows to points that the kernels can measure instead, up to rounding. None if there is none."""
        return None

    def as_bits(self, table: Any) -> Any:
        """The rows as bits to count instead: a boolean array, or a CSR matrix of those set. None if they are not."""
        return None

    def divisor(self, n_columns: int) -> int:
        """Of the number of bits in which two such rows differ (bits.py)."""
        raise NotImplementedError

    @property
    def suits_ball_tree(self) -> bool:
        return self.metric in BallTree.valid_metrics and self.parameters.get("p", 1) >= 1

    # Centres

    def positions(self, table: Floats) -> Floats:
        """The rows, checked, in the space where their mean is taken."""
        if len(table):
            find_bounds(table, SERIAL)
        return table

    def centres(self, means: Floats, members: Floats) -> tuple[Floats, Floats]:
        """Each cluster's centre as a position and as a row, from the mean of its positions and from one of them."""
        return means, means

    def from_straight_lines(self, lengths: Floats) -> Floats:
        """Lengths between positions in the unit of eps, if `measures_straight_lines`."""
        return lengths

    def distances_to_centres(self, table: Floats, rows: Keys, centres: Floats, clusters: Keys) -> Floats:
        """From each table[rows[i]] to centres[clusters[i]]. A metric of booleans measures to the cluster's mode."""
        if self.metric in PAIRWISE_BOOLEAN_FUNCTIONS:
            table = table.astype(bool)
            centres = find_modes(table[rows], clusters, len(centres))
        parameters, distances = self.search_parameters(table), np.empty(len(rows))
        by_cluster = np.split(np.argsort(clusters, kind="stable"), np.bincount(clusters).cumsum())
        for centre, places in zip(centres, by_cluster, strict=False):
            if len(places):
                members = table[rows[places]]
                distances[places] = pairwise_distances(members, centre[None], self.metric, **parameters)[:, 0]
        return distances

    def for_projection(self, table: Floats) -> Floats:
        """The rows without what the metric ignores, for a plot of their principal components."""
        return table
