"""The splits of the k-d tree. A wrong one would only make searches slow, so no test of their results would notice."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gridclust._base.threads import SERIAL
from gridclust._routes.kdtree import LEAF, build_tree

COLUMNS = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "heavy tails": lambda rng, shape: rng.standard_cauchy(shape) ** 3,
    "few values": lambda rng, shape: rng.integers(0, 4, shape).astype(float),
    "sorted": lambda rng, shape: np.sort(rng.random(shape), axis=0),
    "every scale": lambda rng, shape: rng.choice([-1, 1], shape) * 10 ** rng.uniform(-300, 308, shape),
}


@pytest.mark.parametrize("dim", [2, 6])
@pytest.mark.parametrize("name", COLUMNS)
def test_the_halves_of_each_node_lie_apart_in_some_column(name, dim):
    rng = np.random.default_rng(0)
    X, rows = COLUMNS[name](rng, (12_000, dim)), np.flatnonzero(rng.random(12_000) < 0.8).astype(np.uint32)
    tree = build_tree(X, SERIAL, rows.copy())
    assert_array_equal(np.sort(tree.rows), rows)
    points, nodes = X[tree.rows], [(0, len(tree.leaves))]
    assert_array_equal(tree.leaves.transpose(0, 2, 1).reshape(-1, dim)[: len(rows)], points)
    for first, last in nodes:
        if last - first > 1:
            middle = (first + last) // 2
            lower, upper = points[first * LEAF : middle * LEAF], points[middle * LEAF : last * LEAF]
            assert (lower.max(axis=0) <= upper.min(axis=0)).any()
            nodes += [(first, middle), (middle, last)]
