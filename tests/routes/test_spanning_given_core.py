"""The spanning tree for core distances that are given."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist

from gridclust._base.threads import SERIAL
from gridclust._geometry.ball import Ball
from gridclust._routes.spanning import span


@pytest.mark.parametrize("factor", [0.3, 4])
@pytest.mark.parametrize("dim", [2, 3, 20])
def test_given_core_distances_replace_the_measured_ones(dim, factor):
    X = np.random.default_rng(dim).integers(0, 200, (700, dim)).astype(float)
    X[:150] = X[150:300]
    distances = cdist(X, X, "sqeuclidean")
    core = np.sort(distances, axis=1)[:, 4] * factor
    expected = minimum_spanning_tree(np.maximum(distances, np.maximum.outer(core, core)))
    assert_array_equal(np.sort(span(X, Ball(1.0, dim), 5, SERIAL, core).weight), np.sort(expected.data))
