"""Hamming and Jaccard on rows of bits, against scikit-learn's distances on all pairs."""

import pickle
from unittest.mock import Mock

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn import cluster
from sklearn.metrics import pairwise_distances

import oracle
from gridclust import DBSCAN, k_distances, suggest_eps
from gridclust._base import threads
from gridclust._dbscan import searches
from gridclust._results.eps import distances as eps_module
from gridclust._routes import bits, tuning

WIDTHS = [1, 7, 8, 9, 24, 64, 239, 240, 241, 500, 2100]  # 240 bits are one piece of the kernel


def draw_bits(rng, n, width):
    """Noisy copies of a few rows, with some that are empty and some that are full."""
    centres = rng.random((int(rng.choice([1, 6, 40])), width)) < rng.choice([0.02, 0.2, 0.5])
    X = centres[rng.integers(0, len(centres), n)] ^ (rng.random((n, width)) < rng.choice([0, 0.003, 0.03, 0.3], (n, 1)))
    X[rng.random(n) < 0.03], X[rng.random(n) < 0.01] = False, True
    return X


@pytest.fixture
def only_our_kernels(monkeypatch):
    monkeypatch.setattr(searches, "GeneralFinder", None)
    monkeypatch.setattr(eps_module, "NearestNeighbors", None)


@pytest.mark.parametrize("seed", oracle.seeds(44))
@pytest.mark.parametrize("kind", ["hamming", "jaccard", "sparse, packed", "sparse, in lists"])
def test_fit_predict_and_k_distances(kind, seed, only_our_kernels, monkeypatch):
    rng, metric = np.random.default_rng(seed), "hamming" if kind == "hamming" else "jaccard"
    small = {"LEAST_ROWS_TO_MERGE": 0, "TASK_PAIRS": 0, "TASK_BYTES": 9000, "GROUP_QUERIES": 50, "UNPACKED_BITS": 999}
    for name, value in small.items():
        if rng.random() < 0.5:
            monkeypatch.setattr(tuning, name, value)
    monkeypatch.setattr(threads, "ROWS_A_THREAD", 20)
    monkeypatch.setattr(tuning, "LIST_STEP_BYTES", 1e-9 if kind == "sparse, in lists" else 1e12)
    monkeypatch.setattr(bits, "ListFinder", lists := Mock(wraps=bits.ListFinder))
    n = int(rng.choice([1, 63, 64, 65, 300]))
    both = draw_bits(rng, n + 70, WIDTHS[seed % len(WIDTHS)])
    distances = pairwise_distances(both, both[:n].copy(), metric=metric)
    tie = max(np.quantile(distances, rng.choice([0.02, 0.1, 0.4]), method="lower"), 1e-3)
    form = sparse.csr_matrix if "sparse" in kind else np.asarray
    table = form(both.astype(rng.choice([bool, np.uint8, np.int64, np.float32, np.float64])))
    weights, k = rng.choice([0.1, 0.7, 2], n) if rng.random() < 0.3 else None, int(rng.choice([1, 3, 10]))
    for eps in (tie, np.nextafter(tie, 0)):
        model = DBSCAN(eps, min_samples=k, metric=metric, n_jobs=1 + seed % 3).fit(table[:n], sample_weight=weights)
        expected = oracle.cluster(distances[:n] <= eps, k, weights)
        oracle.assert_same(model, expected)
        for queries in (table, both, sparse.csr_array(both)):
            assert_array_equal(model.predict(queries), oracle.lowest_label(distances <= eps, *expected))
    k = min(n, int(rng.choice([1, 2, 9, 999])))
    assert_array_equal(k_distances(table[:n], k, metric, n_jobs=2), np.sort(distances[:n])[:, k - 1])
    if both[:n].any():
        assert lists.called == (kind == "sparse, in lists")


@pytest.mark.parametrize("algorithm", ["brute", "ball_tree"])
@pytest.mark.parametrize("metric", ["hamming", "jaccard"])
def test_every_tie_falls_as_in_scikit_learn(metric, algorithm):
    """Such as 1 - 0.7, which is above 3 / 10, and 0.7 - 0.4, which is below."""
    for width in (10, 49):
        for count in range(1, width + 1):
            X = np.array([[True] * width, [False] * count + [True] * (width - count)])
            for eps in {
                count / width,
                1 - (width - count) / width,
                count * (1 / width),
                np.nextafter(count / width, 0),
            }:
                options = {"min_samples": 2, "metric": metric, "algorithm": algorithm}
                assert_array_equal(DBSCAN(eps, **options).fit_predict(X), cluster.dbscan(X, eps, **options, p=None)[1])


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("eps", [1, 1e300])
def test_rows_with_nothing_in_common_are_neighbours_at_1(eps, form):
    X = np.eye(40, 4000, dtype=bool)
    model = DBSCAN(eps, min_samples=30, metric="jaccard").fit(form(X[:30]))
    assert model.labels_.tolist() + model.predict(form(X[30:])).tolist() == [0] * 40
    assert k_distances(form(X), 2, "jaccard").tolist() == [1] * 40


def test_very_wide_sparse_rows(only_our_kernels):
    columns = np.array([[5, 9, 2**40], [5, 9, 2**40 + 1], [7, 8, 2**33]])
    X = sparse.csr_matrix((np.ones(9), columns.ravel(), [0, 3, 6, 9]), (3, 2**41))
    model = DBSCAN(0.5, min_samples=2, metric="jaccard").fit(X)
    assert model.labels_.tolist() == model.predict(X).tolist() == [0, 0, -1]
    assert k_distances(X, 2, "jaccard").tolist() == [0.5, 0.5, 1]


def test_stored_zeros_and_repeated_entries_count_by_their_sum():
    X = sparse.csr_matrix(([3.0, 0, 1, -1, -2, 1, 1], [0, 1, 2, 2, 0, 9, 9], [0, 4, 5, 7]), (3, 900))
    before = X.copy()
    assert DBSCAN(0.1, min_samples=2, metric="jaccard").fit_predict(X).tolist() == [0, 0, -1]
    assert_array_equal(X.data, before.data)


def test_hamming_on_other_values_than_bits():
    rng = np.random.default_rng(0)
    X = draw_bits(rng, 200, 20).astype(int)
    other = np.where(rng.random(X.shape) < 0.1, 2, X)
    for fitted, new in [(X, other), (other, X)]:
        model = DBSCAN(0.1, metric="hamming").fit(fitted)
        expected = oracle.cluster(pairwise_distances(fitted, metric="hamming") <= 0.1, 5)
        oracle.assert_same(model, expected)
        near = pairwise_distances(new, fitted, metric="hamming") <= 0.1
        assert_array_equal(model.predict(new), oracle.lowest_label(near, *expected))
    assert (DBSCAN(0.1, min_samples=999, metric="hamming").fit(X).predict(other) == -1).all()


@pytest.mark.parametrize("form", [np.asfortranarray, sparse.csc_matrix])
def test_a_model_of_bits_grows_and_pickles(form):
    X = draw_bits(np.random.default_rng(1), 400, 300)
    whole = DBSCAN(suggest_eps(form(X), metric="jaccard") / 2, metric="jaccard").fit(X)
    grown = DBSCAN(whole.eps, metric="jaccard").fit(form(X[:150])).partial_fit(form(X[150:]))
    assert -1 in whole.labels_ and 0 in whole.labels_
    assert_array_equal(pickle.loads(pickle.dumps(grown)).predict(X), whole.labels_)


@pytest.mark.parametrize("metric", ["jaccard", "euclidean"])
def test_half_precision_queries_of_a_sparse_fit(metric):
    X = np.eye(3, 900, dtype=np.float16)
    model = DBSCAN(0.5, min_samples=1, metric=metric).fit(sparse.csr_matrix(X.astype(float)))
    assert model.predict(X).tolist() == [0, 1, 2]


def test_bad_values_are_refused():
    with pytest.raises(ValueError, match="NaN"):
        DBSCAN(metric="jaccard").fit(sparse.csr_matrix([[1, np.nan], [1, 0]]))
    with pytest.raises(ValueError, match="NaN"):
        k_distances([[1, np.nan], [1, 0]], 1, "jaccard")
    with pytest.raises(ValueError, match="does not take sparse rows"):
        DBSCAN(metric="hamming").fit(sparse.eye(5, format="csr"))
