"""Labels, probabilities and outlier scores against the oracle of the three rules."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn import cluster
from sklearn.cluster._hdbscan._tree import tree_to_labels

import hdbscan_oracle as oracle
from asv_benchmarks.benchmarks.workloads import blobs
from gridclust import DBSCAN, HDBSCAN
from hdbscan_cases import assert_as_oracle, draw_points, draw_selection, in_order_of_rows
from oracle import seeds


def euclidean(X):
    """With no fused multiply-add, which SciPy has on some machines."""
    return np.sqrt(sum(np.square(column[:, None] - column) for column in X.T))


@pytest.mark.parametrize("seed", seeds(60))
def test_the_three_rules(seed):
    rng = np.random.default_rng(seed)
    X = draw_points(rng, int(rng.integers(12, 130)), int(rng.integers(1, 5)))
    metric = rng.choice(["euclidean", "euclidean", "cityblock", "chebyshev"])
    distances = euclidean(X) if metric == "euclidean" else cdist(X, X, metric)
    size, k, alpha = int(rng.integers(2, 9)), int(rng.integers(1, 7)), rng.choice([1, 1, 1, 0.5, 2])
    root = oracle.condense(oracle.reachabilities(distances, k, alpha), size)
    for _ in range(12):
        selection = draw_selection(rng, root)
        for name, table in [(metric, X), ("precomputed", distances)]:
            model = HDBSCAN(size, k, metric=name, alpha=alpha, **selection).fit(table)
            assert_as_oracle(model, oracle.select(root, **selection))
            assert_array_equal(model.predict(table), model.labels_)
    assert_allclose(model.outlier_scores_, oracle.outlier_scores(root), atol=1e-12)


@pytest.mark.parametrize("seed", seeds(25))
def test_without_ties_the_oracle_selects_as_scikit_learn_does(seed):
    """With min_samples=1 no two edges of continuous data are equal."""
    rng = np.random.default_rng(seed)
    X, size = blobs(90, 2, seed, centers=4, noise=0.4), int(rng.choice([2, 3, 6, 40]))
    root = oracle.condense(euclidean(X), size)
    linkage = cluster.HDBSCAN(size, 1, copy=True).fit(X)._single_linkage_tree_
    for _ in range(20):
        selection = draw_selection(rng, root)
        selection["cluster_selection_epsilon"] *= 1.001
        labels, probabilities = oracle.select(root, **selection)
        try:
            theirs = tree_to_labels(linkage, size, **selection)
        except (KeyError, TypeError):  # it fails on a lone cluster that is not the root, and with NumPy 2.4 on epsilon
            continue
        assert_array_equal(labels, in_order_of_rows(theirs[0]))
        assert_allclose(probabilities, theirs[1])


@pytest.mark.parametrize("alpha", [1, 0.7, 1.3])
@pytest.mark.parametrize("rounding", [2, 12])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "canberra"])
def test_the_tree_weighs_what_scikit_learns_does(metric, rounding, alpha):
    X = blobs(1500, 3).round(rounding)
    ours, theirs = (kind(8, metric=metric, alpha=alpha, copy=True).fit(X) for kind in (HDBSCAN, cluster.HDBSCAN))
    assert_allclose(ours._single_linkage_tree_["value"], theirs._single_linkage_tree_["value"], rtol=1e-12)


@pytest.mark.parametrize("seed", seeds(12))
def test_neither_the_order_of_rows_nor_threads_matter(seed, threaded):
    rng = np.random.default_rng(seed)
    X = draw_points(rng, 3000, int(rng.integers(2, 4)))
    options = {"min_cluster_size": int(rng.integers(2, 12)), "cluster_selection_method": ["eom", "leaf"][seed % 3 // 2]}
    plain, order = HDBSCAN(**options).fit(X), rng.permutation(len(X))
    shuffled = HDBSCAN(**options, n_jobs=3).fit(X[order])
    threaded.assert_shared()
    assert_array_equal(shuffled.labels_, in_order_of_rows(plain.labels_[order]))
    assert_array_equal(shuffled.probabilities_, plain.probabilities_[order])
    assert_array_equal(shuffled.outlier_scores_, plain.outlier_scores_[order])
    assert_array_equal(*[np.sort(model._model.selected()[0].tree.stabilities) for model in (plain, shuffled)])


def test_equal_edges_are_cut_at_once():
    """Cut one by one, the row in the middle would go with one of the sides."""
    X = np.array([0, 1, 2, 5, 8, 9, 10])[:, None]
    assert HDBSCAN(3, 1).fit_predict(X).tolist() == [0, 0, 0, -1, 1, 1, 1]


def test_a_tie_in_stability_goes_to_the_parent():
    """Born at 6, the four rows on the left have 4 * (1/3 - 1/6). So have their halves: 2 * 2 * (1/2 - 1/3)."""
    X = np.array([0, 2, 5, 7, 13, 14])[:, None]
    assert HDBSCAN(2, 1).fit_predict(X).tolist() == [0, 0, 0, 0, 1, 1]


def test_piles_of_equal_rows():
    X = np.array([0.0] * 5 + [1, -2] + [10] * 5 + [50])[:, None]
    model = HDBSCAN(3).fit(X)
    assert model.labels_.tolist() == [0] * 7 + [1] * 5 + [-1]
    assert model.probabilities_.tolist() == [1] * 5 + [0, 0] + [1] * 5 + [0]
    assert model.outlier_scores_.tolist() == [0] * 6 + [1 - 1 / 2] + [0] * 5 + [1 - 1 / 40]


@pytest.mark.parametrize("allow_single_cluster", [False, True])
@pytest.mark.parametrize(
    "X", [np.zeros((9, 2)), np.array([[0.0], [1.0]]), np.arange(9.0)[:, None], 2.0 ** np.arange(40)[:, None]]
)
@pytest.mark.parametrize("size", [2, 50, 10**30])
def test_data_that_never_splits(X, size, allow_single_cluster):
    model = HDBSCAN(size, 2, allow_single_cluster=allow_single_cluster, max_cluster_size=10**30).fit(X)
    assert_as_oracle(model, oracle.cluster(euclidean(X), size, 2, allow_single_cluster=allow_single_cluster))


def test_distances_that_overflow_are_infinite():
    X = blobs(80, 2, centers=3)
    with pytest.warns(UserWarning, match="infinity"):
        model = HDBSCAN().fit(np.vstack([X, [[1e300, 0], [-1e300, 0]]]))
    assert model.labels_.tolist() == [*HDBSCAN().fit_predict(X), -1, -1]


@pytest.mark.parametrize("seed", seeds(10))
def test_relabel_equals_a_new_fit(seed):
    rng = np.random.default_rng(seed)
    X = draw_points(rng, 400, 2)
    X[::50] = np.nan
    model = HDBSCAN(4, max_cluster_size=30).fit(X)
    before = model.labels_.copy()
    for size in (2, 7, 30, 500):
        selection = {
            "cluster_selection_method": rng.choice(["eom", "leaf"]),
            "cluster_selection_epsilon": rng.choice([0, 0.03, 2]),
            "max_cluster_size": rng.choice([None, 50]),
            "allow_single_cluster": rng.random() < 0.5,
        }
        assert_array_equal(model.relabel(size, **selection), HDBSCAN(size, 4, **selection).fit_predict(X))
    assert_array_equal(model.set_params(min_cluster_size=50).relabel(), before)
    assert_array_equal(model.labels_, before)


@pytest.mark.parametrize("cut", [0, 1, 2, 2.5, 7, math.inf])
def test_a_cut_gives_the_core_rows_of_dbscan(cut):
    X = (blobs(600, 2, centers=6) * 100).round()
    expected = np.full(len(X), -1)
    if cut:
        flat = DBSCAN(min(cut, 1e6) * (1 - 1e-9), min_samples=4).fit(X)
        expected[flat.core_sample_indices_] = flat.labels_[flat.core_sample_indices_]
        expected[np.bincount(expected + 1)[expected + 1] < 3] = -1
    assert_array_equal(HDBSCAN(4).fit(X).dbscan_clustering(cut, 3), in_order_of_rows(expected))


@pytest.mark.parametrize("seed", seeds(20))
def test_predict_hangs_a_row_on_the_nearest_by_reachability(seed):
    rng = np.random.default_rng(seed)
    rows = blobs(260, 2, seed, centers=4, noise=0.3)
    distances, k, alpha = euclidean(rows), int(rng.integers(1, 6)), rng.choice([1, 1, 2])
    own, new = distances[:100, :100], distances[100:, :100]
    root = oracle.condense(oracle.reachabilities(own, k, alpha), 5)
    selection = draw_selection(rng, root)
    expected = oracle.predict(root, own, new, k, alpha, **selection)
    for metric, fitted, queries in [("euclidean", rows[:100], rows[100:]), ("precomputed", own, new)]:
        assert_array_equal(
            HDBSCAN(5, k, metric=metric, alpha=alpha, **selection).fit(fitted).predict(queries), expected
        )
