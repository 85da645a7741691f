"""The splits of the k-d tree. A wrong one would only make searches slow, so no test of their results would notice."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gridclust._base.threads import SERIAL
from gridclust._geometry.ball import EUCLIDEAN
from gridclust._routes.kdtree import LEAF, build_tree
from gridclust._routes.nearest import Space, find_kth

WITHOUT_FAR_VALUES = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "many ties": lambda rng, shape: rng.integers(0, 1000, shape).astype(float),
    "sorted": lambda rng, shape: np.sort(rng.random(shape), axis=0),
}
COLUMNS = WITHOUT_FAR_VALUES | {
    "heavy tails": lambda rng, shape: rng.standard_cauchy(shape) ** 3,
    "few values": lambda rng, shape: rng.integers(0, 4, shape).astype(float),
    "mostly zero": lambda rng, shape: rng.normal(size=shape) * (rng.random(shape) < 0.2),
    "every scale": lambda rng, shape: rng.choice([-1, 1], shape) * 10 ** rng.uniform(-300, 308, shape),
}


@pytest.mark.parametrize("dim", [2, 6])
@pytest.mark.parametrize("name", COLUMNS)
def test_the_leaves_hold_each_given_row_once(name, dim):
    rng = np.random.default_rng(0)
    X, rows = COLUMNS[name](rng, (12_000, dim)), np.flatnonzero(rng.random(12_000) < 0.8).astype(np.uint32)
    tree = build_tree(X, SERIAL, rows.copy())
    assert_array_equal(np.sort(tree.rows), rows)
    assert_array_equal(tree.leaves.transpose(0, 2, 1).reshape(-1, dim)[: len(rows)], X[tree.rows])


@pytest.mark.parametrize("dim", [2, 6])
@pytest.mark.parametrize("name", WITHOUT_FAR_VALUES)
def test_the_halves_of_each_node_lie_apart_in_some_column(name, dim):
    X = COLUMNS[name](np.random.default_rng(0), (9600, dim))
    tree = build_tree(X, SERIAL)
    points, nodes = X[tree.rows], [(0, len(tree.leaves))]
    for first, last in nodes:
        if last - first > 1:
            middle = (first + last) // 2
            lower, upper = points[first * LEAF : middle * LEAF], points[middle * LEAF : last * LEAF]
            assert (lower.max(axis=0) <= upper.min(axis=0)).any()
            nodes += [(first, middle), (middle, last)]


@pytest.mark.parametrize("share", [0.003, 0.02, 0.3])
def test_columns_that_are_mostly_zero_do_not_spoil_the_search(share):
    rng, n = np.random.default_rng(0), 20_000
    X = np.hstack([rng.random((n, 2)), rng.normal(0, 1e4, (n, 3)) * (rng.random((n, 3)) < share)])
    space = Space(build_tree(X, SERIAL), EUCLIDEAN, 2.0, SERIAL.poll)
    _, n_leaves, _ = find_kth(space, 10, np.empty(n), None, 0, n)
    assert n_leaves / n < 15  # splits at the median of the most varied column make that 30 to 140
