"""The tree skips a node that is known to be in one cluster. It must not believe that too soon."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.cluster import DBSCAN as Theirs

import oracle
from gridclust import DBSCAN


@pytest.mark.parametrize("seed", oracle.seeds(1))
@pytest.mark.parametrize("n_neighbours", [3, 5])
@pytest.mark.parametrize("sizes", [[32], [1, 31], [1, 1, 1, 30]], ids=str)
def test_nodes_that_are_almost_one_cluster(sizes, n_neighbours, seed, threaded):
    """Tight clumps fill a leaf of 32 points, or all but a few places. Many hang on their cluster by one other clump."""
    rng, n_clumps, unit_ball = np.random.default_rng(seed), 4000, 4.93
    centres = rng.random((n_clumps, 4)) * (n_clumps * unit_ball / n_neighbours) ** (1 / 4)
    clumps = rng.permutation(np.repeat(np.arange(n_clumps), rng.choice(sizes, n_clumps)))
    X = np.column_stack([centres[clumps], np.zeros(len(clumps))]) + rng.normal(0, 1e-12, (len(clumps), 5))
    labels = DBSCAN(1, min_samples=1).fit_predict(X)
    assert threaded.built_a_tree()
    first_rows = np.sort(np.unique(clumps, return_index=True)[1])
    expected = np.empty(n_clumps, int)
    expected[clumps[first_rows]] = Theirs(1, min_samples=1).fit_predict(X[first_rows])
    assert_array_equal(labels, expected[clumps])
