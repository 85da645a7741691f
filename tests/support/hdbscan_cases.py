"""Inputs and comparisons that the tests of HDBSCAN share."""

import math

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal


def draw_points(rng, n, dim):
    """Clusters of mixed widths in noise: continuous, whole numbers, tenths, or with piles of equal rows."""
    n_centres = 3 + n // 60
    centres, widths = rng.random((n_centres, dim)), 10 ** rng.uniform(-2, -1, (n_centres, 1))
    which = rng.integers(0, n_centres, n)
    X = np.where(rng.random((n, 1)) < 0.2, rng.random((n, dim)), centres[which])
    X += widths[which] * rng.normal(size=(n, dim))
    kind, steps = rng.integers(4), rng.choice([1, 3, 10]) * n ** (1 / dim)
    if kind == 1:
        return np.round(X * steps)
    if kind == 2:
        return np.round(X * steps) / 10
    return X[rng.integers(0, n, n) // rng.choice([1, 9], n)] if kind == 3 else X


def draw_selection(rng, root):
    """Limits that lie just at the births and sizes of the oracle's clusters."""
    some, other = rng.choice(root.family(), 2)
    epsilon = some.death if some.death < math.inf else 1
    return {
        "cluster_selection_method": str(rng.choice(["eom", "eom", "leaf"])),
        "cluster_selection_epsilon": epsilon * rng.choice([0, 0, 1, 1, 1.2]),
        "max_cluster_size": rng.choice([None, None, len(other.rows), len(other.rows) - 1]),
        "allow_single_cluster": rng.random() < 0.4,
    }


def in_order_of_rows(labels):
    numbers = {label: number for number, label in enumerate(dict.fromkeys(labels[labels >= 0].tolist()))}
    return np.array([numbers.get(label, label) for label in labels.tolist()])


def assert_as_oracle(model, expected, tolerance=1e-12):
    assert_array_equal(model.labels_, expected[0])
    assert_allclose(model.probabilities_, expected[1], rtol=tolerance, atol=tolerance)
