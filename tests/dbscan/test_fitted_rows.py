"""`predict` gives the fitted rows their labels, even where the distances alone would not."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.neighbors import kneighbors_graph, radius_neighbors_graph

import oracle
from asv_benchmarks.benchmarks.workloads import blobs
from gridclust import DBSCAN
from gridclust._base.digests import digest_rows

X = blobs(200, 2, centers=4, noise=0.3)


def assert_recognised(model, table, subset=slice(None, None, -3)):
    model = pickle.loads(pickle.dumps(model))
    assert_array_equal(model.predict(table), model.labels_)
    assert_array_equal(model.predict(table[subset]), model.labels_[subset])


@pytest.mark.parametrize("container", [np.array, np.float32, sparse.csr_matrix])
@pytest.mark.parametrize("n_columns", [2, 5, 40])
def test_zero_rows_under_cosine(n_columns, container):
    rows = np.eye(3, n_columns, -1)[[1, 0, 2, 1]]  # row 1 is zero
    model = DBSCAN(0.1, min_samples=1, metric="cosine").fit(container(rows))
    assert model.labels_.tolist() == [0, 1, 2, 0]
    assert_recognised(model, container(rows), [1, 3])
    assert model.predict(-rows[1:2]).tolist() == [1]

    rows = rows[[0, 1, 2, 1]]
    model = DBSCAN(0.1, min_samples=1, metric="cosine").fit(container(rows[:2])).partial_fit(container(rows[2:]))
    assert model.predict(container(rows)).tolist() == model.labels_.tolist() == [0, 1, 2, 3]
    assert model.predict(container(rows[:2])).tolist() == [0, -1]  # which of the two zero rows is it?


def test_a_zero_row_that_is_core_by_its_weight():
    rows = [[0, 0], [1, 0], [0, 1]]
    assert DBSCAN(0.1, metric="cosine").fit(rows, sample_weight=[5, 5, 1]).predict(rows).tolist() == [0, 1, -1]


@pytest.mark.parametrize("min_samples", [1, 3])
def test_a_sparse_graph_without_a_diagonal(min_samples):
    graph = radius_neighbors_graph(X, 0.04, mode="distance")
    model = DBSCAN(0.04, min_samples=min_samples, metric="precomputed").fit(graph)
    assert_array_equal(model.labels_, DBSCAN(0.04, min_samples=min_samples).fit_predict(X))
    assert_recognised(model, graph, np.flatnonzero(np.diff(graph.indptr)))
    assert model.predict(sparse.csr_matrix((1, len(X)))).tolist() == [-1]


def test_one_empty_row_is_not_taken_for_a_new_point():
    graph = radius_neighbors_graph([[0], [1], [9]], 2, mode="distance")
    model = DBSCAN(2, min_samples=1, metric="precomputed").fit(graph)
    assert (model.predict(graph).tolist(), model.predict(graph[2]).tolist()) == ([0, 0, 1], [-1])


@pytest.mark.parametrize("is_sparse", [False, True])
def test_distances_that_are_not_symmetric(is_sparse):
    distances = cdist(X, X) * np.random.default_rng(0).uniform(0.3, 3, (len(X), len(X)))
    table = kneighbors_graph(distances, 6, mode="distance", metric="precomputed") if is_sparse else distances
    model = DBSCAN(0.04, metric="precomputed").fit(table)
    assert_recognised(model, table)
    assert (model.predict(table * (1 - 1e-12)) != model.labels_).any()  # as new points, they go by rule 4


def uphill(a, b):
    return abs(a[0] - b[0]) + max(a[1] - b[1], 0)


def test_a_function_that_is_not_symmetric():
    model = DBSCAN(0.02, metric=uphill, algorithm="brute").fit(X[:90])
    assert_recognised(model, X[:90])
    assert (model.predict(X[:90] + 1e-12) != model.labels_).any()


def test_rows_that_are_not_their_own_neighbours():
    rows = np.array([[1, 1, 1, 1], [1, 0, 0, 0], [0, 1, 0, 0]], bool)
    model = DBSCAN(0.1, min_samples=1, metric="russellrao").fit(rows)
    assert model.labels_.tolist() == [0, 1, 2]
    assert_recognised(model, rows)


@pytest.mark.parametrize("seed", oracle.seeds(5))
def test_digests_are_equal_just_for_equal_rows(seed):
    table = np.random.default_rng(seed).choice([0, 0, 1, -1, 2, 0.5], (20_000, 7))
    digests = digest_rows(table)
    assert len(np.unique(digests)) == len(np.unique(table, axis=0))
    for same in (sparse.csr_matrix(table), np.asfortranarray(table, np.float32), np.where(table == 0, -0.0, table)):
        assert_array_equal(digest_rows(same), digests)
