"""k_distances."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn.metrics.pairwise import haversine_distances
from sklearn.neighbors import NearestNeighbors

import oracle
from asv_benchmarks.benchmarks.workloads import blobs
from gridclust import DBSCAN, eps_profile, k_distances, suggest_eps


@pytest.mark.parametrize(
    ("dim", "metric"),
    [(1, "euclidean"), (2, "euclidean"), (3, "cityblock"), (6, "chebyshev"), (30, "cosine"), (4, "seuclidean")],
)
@pytest.mark.parametrize("k", [1, 4, 70])
def test_k_distances(dim, metric, k):
    X = np.round(blobs(500, dim), 2)
    assert k_distances(X, k, metric) == pytest.approx(np.sort(squareform(pdist(X, metric)))[:, k - 1], abs=1e-12)


def test_k_distances_in_many_columns_with_an_offset():
    X = np.random.default_rng(0).random((300, 20)) + np.eye(20)[0] * 1.7e9
    distances = k_distances(X)
    assert distances == pytest.approx(np.sort(cdist(X, X))[:, 4])
    assert all(row in DBSCAN(distances[row]).fit(X).core_sample_indices_ for row in range(40))


def test_k_distances_beside_one_wide_column():
    rng = np.random.default_rng(0)
    X = rng.random((2000, 13))
    X[:, 0] = rng.choice(rng.uniform(0, 1e9, 40), 2000)
    np.testing.assert_allclose(k_distances(X), np.sort(cdist(X, X))[:, 4], rtol=1e-14)


@pytest.mark.parametrize("seed", oracle.seeds(6))
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "cosine"])
def test_k_distances_by_products_at_any_scale(metric, form, seed):
    rng = np.random.default_rng(seed)
    X = rng.choice([rng.random((300, 90)), np.ones((300, 90))]) * (rng.random((300, 90)) < 0.05)
    X[:, 0] = rng.choice(1 + rng.random(rng.choice([2, 30])) * rng.choice([1, 1e5, 1e9]), 300)
    k = int(rng.choice([1, 5, 40, 300]))
    rows = X / np.linalg.norm(X, axis=1, keepdims=True) / np.sqrt(2) if metric == "cosine" else X
    expected = np.sort(cdist(rows, rows, "euclidean" if metric == "euclidean" else "sqeuclidean"))[:, k - 1]
    np.testing.assert_allclose(k_distances(form(X), k, metric), expected, rtol=1e-9, atol=1e-24)


def test_a_row_is_core_from_its_k_distance_on():
    X = blobs(300, 2)
    for metric in ("euclidean", "geographic"):
        distances = k_distances(X, 5, metric)
        for row in range(60):
            assert row in DBSCAN(distances[row], metric=metric).fit(X).core_sample_indices_
    assert distances == pytest.approx(np.sort(haversine_distances(np.radians(X)))[:, 4] * oracle.EARTH_RADIUS)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.EfficiencyWarning")
@pytest.mark.parametrize("radius", [0.03, 0.1, 0.6])
@pytest.mark.parametrize("diagonal", [None, 0, 0.02])
def test_in_a_sparse_graph_only_stored_distances_count(radius, diagonal):
    X = blobs(200, 2, centers=4).round(2)  # some distances are 0
    distances = cdist(X, X)
    np.fill_diagonal(distances, diagonal or 0)
    is_near = distances < radius
    is_stored = is_near & ~np.eye(200, dtype=bool) if diagonal is None else is_near
    graph = sparse.csr_matrix((distances[is_stored], np.nonzero(is_stored)), (200, 200))
    found = k_distances(graph, 5, "precomputed")
    assert found.tolist() == np.sort(np.where(is_near, distances, np.inf))[:, 4].tolist()
    for eps in [suggest_eps(graph, 5, "precomputed"), *eps_profile(graph, 5, "precomputed")["eps"]]:
        cores = DBSCAN(eps, metric="precomputed").fit(graph).core_sample_indices_
        assert cores.tolist() == np.flatnonzero(found <= eps).tolist()


@pytest.mark.parametrize(("graph", "message"), [(np.ones((6, 7)), "square"), (-np.ones((6, 6)), "Negative")])
def test_a_bad_sparse_graph(graph, message):
    with pytest.raises(ValueError, match=message):
        k_distances(sparse.csr_matrix(graph), 2, "precomputed")


@pytest.mark.parametrize("groups", [None, np.arange(63) % 2])
def test_an_undefined_distance_is_infinite(groups):
    X = np.vstack([np.ones((3, 4)), blobs(60, 4)])
    distances = np.nan_to_num(cdist(X, X, "correlation"), nan=np.inf)
    if groups is not None:
        distances[groups[:, None] != groups] = np.inf
    assert k_distances(X, 3, "correlation", groups=groups) == pytest.approx(np.sort(distances)[:, 2])


def test_a_function_gets_the_rows_that_it_gets_in_a_fit():
    X = sparse.csr_matrix(np.float32([[1, 0], [2, 0], [4, 0]]))
    distances = k_distances(X, 2, lambda a, b: abs(a - b).toarray().sum())
    assert distances.tolist() == [1, 1, 2] and distances.dtype == np.float64


@pytest.mark.parametrize("function", [suggest_eps, eps_profile])
def test_infinite_distances_are_not_blamed_on_copies(function):
    for X, metric in [(sparse.csr_matrix((9, 9)), "precomputed"), (blobs(50, 2) * 1e200, "euclidean")]:
        with pytest.raises(ValueError, match="infinite"):
            function(X, 5, metric)


def test_scikit_learn_is_asked_in_parts_so_that_ctrl_c_is_seen(monkeypatch):
    X, search, sizes = blobs(700, 3), NearestNeighbors.kneighbors, []
    monkeypatch.setattr(NearestNeighbors, "kneighbors", lambda self, Q: sizes.append(len(Q)) or search(self, Q))
    assert k_distances(X, 5, "canberra") == pytest.approx(np.sort(cdist(X, X, "canberra"))[:, 4])
    assert sizes == [256, 256, 188]
