"""Every metric and kind of input, on the route that it should take."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import cluster
from sklearn.metrics.pairwise import cosine_distances, euclidean_distances, haversine_distances
from sklearn.neighbors import kneighbors_graph

import hdbscan_oracle as oracle
from asv_benchmarks.benchmarks.workloads import blobs
from gridclust import HDBSCAN
from gridclust._geometry.pairwise import Pairwise
from gridclust._hdbscan import all_pairs
from hdbscan_cases import assert_as_oracle, in_order_of_rows
from oracle import EARTH_RADIUS, seeds

X = blobs(160, 4, centers=5, noise=0.2)
BITS = (blobs(160, 40, centers=5, noise=0.2) + np.random.default_rng(0).normal(0, 0.1, (160, 40))) > 0.5
WEIGHTS = np.array([1, 4, 0, 9.0])


@pytest.fixture
def routes(monkeypatch):
    """The all-pairs functions that were called. Their blocks are small, so that there are many."""
    monkeypatch.setattr(all_pairs, "BLOCK", 1000)
    monkeypatch.setattr(all_pairs, "LEAST_COLUMNS", 1)
    monkeypatch.setattr(all_pairs, "LEAST_ROWS_A_BLOCK", 7)
    called = set()
    for name in ("_measure_matrix", "_measure_core", "_span_graph"):

        def spy(*arguments, name=name, function=getattr(all_pairs, name)):  # noqa: B008
            called.add(name)
            return function(*arguments)

        monkeypatch.setattr(all_pairs, name, spy)
    return called


def manhattan(a, b, factor=1):
    return factor * np.abs(a - b).sum()


TREE, MATRIX, BY_ROWS = set(), {"_measure_matrix"}, {"_measure_core"}
# The rows, the metric, its parameters, SciPy's name for it, and the route
CASES = [
    *[(X, name, {}, "euclidean", TREE) for name in ("l2", "minkowski", "p", "nan_euclidean")],
    *[(X, name, {}, "cityblock", TREE) for name in ("l1", "manhattan")],
    (X, "infinity", {}, "chebyshev", TREE),
    *[(X, name, {}, name, TREE) for name in ("sqeuclidean", "cosine", "seuclidean", "mahalanobis")],
    (X, "minkowski", {"p": 3}, "minkowski", TREE),
    (X, "minkowski", {"p": 1.5, "w": WEIGHTS}, "minkowski", TREE),
    (X, "mahalanobis", {"VI": np.eye(4) + 0.5}, "mahalanobis", TREE),
    ((X * 40).round(), "seuclidean", {"V": np.array([3, 3, 7, 7.0]) ** [1, 1, 0.5, 0.5]}, "seuclidean", TREE),
    (X, "minkowski", {"p": 0.5}, "minkowski", BY_ROWS),
    (X, "mahalanobis", {"VI": np.diag(WEIGHTS)}, "mahalanobis", BY_ROWS),
    *[(X, name, {}, name, BY_ROWS) for name in ("canberra", "braycurtis")],
    ((X * 3).round(), "hamming", {}, "hamming", BY_ROWS),
    *[(BITS, name, {}, name, BY_ROWS) for name in ("hamming", "jaccard", "dice", "rogerstanimoto", "sokalsneath")],
    (np.tile(BITS, 4)[:, :130], "jaccard", {}, "jaccard", BY_ROWS),
    (BITS, "hamming", {"w": np.arange(40.0)}, "hamming", BY_ROWS),
    (BITS, "russellrao", {}, "russellrao", BY_ROWS),
    (BITS, "yule", {}, "yule", MATRIX),
    (X, "correlation", {}, "correlation", MATRIX),
    (X[:60], manhattan, {"factor": 3}, manhattan, MATRIX),
]


@pytest.mark.parametrize(("rows", "metric", "parameters", "name", "route"), CASES)
@pytest.mark.parametrize("alpha", [1, 0.6])
def test_each_metric(rows, metric, parameters, name, route, alpha, routes, threaded):
    distances = cdist(rows, rows, name, **parameters)
    if name == "seuclidean" and parameters:
        distances = distances.round(9)  # sums of the same terms in another order
    options = {"min_samples": 3, "alpha": alpha, "metric": metric, "metric_params": parameters}
    model = HDBSCAN(**options, n_jobs=2).fit(rows)
    assert routes == route
    assert_as_oracle(model, oracle.cluster(distances, 5, 3, alpha), tolerance=1e-6)
    assert model.labels_.max() > 0

    order = np.random.default_rng(0).permutation(len(rows))
    shuffled = HDBSCAN(**options).fit(rows[order])
    assert_array_equal(shuffled.labels_, in_order_of_rows(model.labels_[order]))
    assert_array_equal(shuffled.probabilities_, model.probabilities_[order])
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(rows[order[:50]]), model.labels_[order[:50]])


@pytest.mark.parametrize("metric", ["canberra", "correlation", "cosine", "cityblock"])
def test_predict_by_each_route(metric):
    rows = blobs(300, 4, centers=5, noise=0.2)
    own, new = cdist(rows[:120], rows[:120], metric), cdist(rows[120:], rows[:120], metric)
    expected = oracle.predict(oracle.condense(oracle.reachabilities(own, 5), 5), own, new, 5, 1)
    assert_array_equal(HDBSCAN(metric=metric).fit(rows[:120]).predict(rows[120:]), expected)
    assert len(set(expected)) > 3


def test_new_rows_need_not_be_bits():
    model, queries = HDBSCAN(metric="hamming").fit(BITS), np.where(np.arange(40) < 2, 7, BITS)
    given = HDBSCAN(metric="precomputed").fit(cdist(BITS, BITS, "hamming"))
    assert_array_equal(model.predict(queries), given.predict(cdist(queries, BITS, "hamming")))


def test_a_function_is_called_no_more_often_than_by_scikit_learn(routes):
    calls = []

    def metric(a, b):
        calls.append(1)
        return manhattan(a, b)

    labels = HDBSCAN(metric=metric).fit_predict(X[:60])
    assert len(calls) <= 60 * 61 // 2
    assert_array_equal(HDBSCAN(metric="pyfunc", metric_params={"func": manhattan}).fit_predict(X[:60]), labels)


def test_rows_for_which_the_metric_is_undefined_are_noise():
    with pytest.warns(UserWarning, match="infinity"):
        labels = HDBSCAN(metric="correlation").fit_predict(np.vstack([X, np.ones((2, 4))]))
    assert labels.tolist() == [*HDBSCAN(metric="correlation").fit_predict(X), -1, -1]


@pytest.mark.parametrize("alpha", [1, 2, 0.5])
@pytest.mark.parametrize("min_samples", [1, 4, 25])
@pytest.mark.parametrize("n_zero", [1, 9, 59])
def test_zero_rows_under_cosine_are_at_distance_one(n_zero, min_samples, alpha, routes):
    rows = blobs(60, 3, centers=3) * [1, 0.3, 0.3] - [0.5, 0.15, 0.15]
    rows[:n_zero] = 0
    distances = cosine_distances(rows)
    model = HDBSCAN(4, min_samples, metric="cosine", alpha=alpha).fit(rows)
    assert routes == TREE or n_zero == 59 or (alpha != 1 and min_samples == 25)
    assert_as_oracle(model, oracle.cluster(distances, 4, min_samples, alpha), tolerance=1e-6)
    expected = oracle.total_weight(oracle.reachabilities(distances, min_samples, alpha))
    assert_allclose(model._single_linkage_tree_["value"].sum(), expected)
    assert_array_equal(model.predict(rows[::-1]), model.labels_[::-1])


def test_a_new_zero_row_under_cosine_is_at_distance_one():
    """It would be in a cluster if it were measured from the origin, at a distance of one half."""
    angles = np.radians([0, 1, 2, 80, 81, 82])
    model = HDBSCAN(3, metric="cosine").fit(np.column_stack([np.cos(angles), np.sin(angles)]))
    assert model.predict([[0, 0], [5, 0.1]]).tolist() == [-1, 0]


@pytest.mark.parametrize("alpha", [1, 3])
@pytest.mark.parametrize("centre", [(48, 11), (0, 180), (89.9, 0)])
def test_the_sphere_in_metres(centre, alpha, routes):
    degrees = (blobs(150, 2, centers=5) - 0.5) * 0.1 + centre
    degrees[:, 1] = (degrees[:, 1] + 180) % 360 - 180
    metres = haversine_distances(np.radians(degrees)) * EARTH_RADIUS
    frame = pd.DataFrame({"name": "a", "lon": degrees[:, 1], "lat": degrees[:, 0]})
    for epsilon in (0, 1500):
        options = {"cluster_selection_epsilon": epsilon, "alpha": alpha}
        model = HDBSCAN(metric="geographic", **options).fit(frame)
        assert_as_oracle(model, oracle.cluster(metres, **options), tolerance=1e-5)
        assert_array_equal(model.predict(frame), model.labels_)
    assert routes == TREE
    given = HDBSCAN(metric="precomputed", alpha=alpha).fit(metres)
    assert_array_equal(model.dbscan_clustering(300), given.dbscan_clustering(300))
    assert_array_equal(HDBSCAN(metric="haversine", alpha=alpha).fit_predict(np.radians(degrees)), given.labels_)


def test_alpha_may_stretch_core_distances_past_the_antipode():
    degrees = np.random.default_rng(0).uniform([-80, -180], [80, 180], (40, 2))
    reach = oracle.reachabilities(haversine_distances(np.radians(degrees)), 8, 5)
    model = HDBSCAN(8, metric="haversine", alpha=5).fit(np.radians(degrees))
    assert_allclose(model._single_linkage_tree_["value"].sum(), oracle.total_weight(reach))


def test_centres_across_the_antimeridian():
    ring = [[0, 179.9], [0, -179.9], [0.1, 180], [-0.1, 180], [0, 180]]
    model = HDBSCAN(4, 1, metric="geographic", store_centers="both").fit([*ring, *np.add(ring, [40, 0])])
    assert_allclose(np.abs(model.centroids_), [[0, 180], [40, 180]], atol=1e-3)
    assert_array_equal(model.medoids_, [[0, 180], [40, 180]])


@pytest.mark.parametrize("metric", ["euclidean", "chebyshev"])
def test_medoids_of_large_clusters_measure_few_pairs(metric, monkeypatch):
    rows, between, sizes = blobs(5000, 2, centers=2, noise=0.01), Pairwise.between, []
    monkeypatch.setattr(Pairwise, "between", lambda self, A, B: sizes.append(len(A) * len(B)) or between(self, A, B))
    model = HDBSCAN(300, 5, metric=metric, store_centers="medoid").fit(rows)
    for label, medoid in enumerate(model.medoids_):
        own, weights = rows[model.labels_ == label], model.probabilities_[model.labels_ == label]
        assert_array_equal(medoid, own[(cdist(own, own, metric) * weights).sum(axis=1).argmin()])
    assert len(model.medoids_) == 2 and sum(sizes) < 2500**2


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
@pytest.mark.parametrize(("n_empty", "route"), [(0, TREE), (200, MATRIX)])
def test_sparse_rows(metric, n_empty, route, routes):
    dense = np.hstack([X, np.zeros((len(X), n_empty))])
    dense[:12] = dense[12]
    rows, order = sparse.csc_array(dense), np.random.default_rng(0).permutation(len(X))
    model, plain = (HDBSCAN(metric=metric, store_centers="both").fit(table) for table in (rows, dense))
    assert routes == route
    assert_as_oracle(model, (plain.labels_, plain.probabilities_), tolerance=1e-6)
    assert_allclose(model.centroids_, plain.centroids_, atol=1e-6)
    assert_allclose(model.medoids_, plain.medoids_)
    for fitted in (model, plain):
        for queries in (sparse.csr_matrix(dense * 1.001), dense * 1.001):
            assert_array_equal(fitted.predict(queries), plain.predict(dense * 1.001))
    assert_array_equal(
        HDBSCAN(metric=metric).fit(sparse.csr_matrix(dense[order])).probabilities_, model.probabilities_[order]
    )


@pytest.mark.parametrize("layout", [np.asarray, np.asfortranarray, np.float32, pd.DataFrame])
def test_given_distances_are_not_written_to(layout):
    distances = layout(cdist(X, X))
    before = np.array(distances)
    model = HDBSCAN(metric="precomputed", alpha=2, copy=False).fit(distances)
    assert_array_equal(distances, before)
    assert_as_oracle(model, oracle.cluster(before.astype(float), alpha=2))


def test_of_two_roundings_of_a_distance_the_lesser_counts():
    distances = euclidean_distances((X * 30).round() / 7)
    assert (distances != distances.T).any()
    before, expected = distances.copy(), oracle.cluster(np.minimum(distances, distances.T))
    assert_as_oracle(HDBSCAN(metric="precomputed").fit(distances), expected)
    assert_array_equal(distances, before)


def test_infinite_and_barely_negative_distances():
    distances = cdist(X, X)
    distances[distances > 0.2] = np.inf
    expected = oracle.cluster(distances)
    np.fill_diagonal(distances, -1e-7)
    with pytest.warns(UserWarning, match="infinity"):
        assert_as_oracle(HDBSCAN(metric="precomputed").fit(distances), expected)


@pytest.mark.parametrize("seed", seeds(6))
def test_a_sparse_graph(seed, routes):
    """Stored zeros are distances, and no diagonal is added."""
    rows = blobs(120, 2, seed, centers=4, noise=0.5).round(1 + seed % 2)
    is_stored = kneighbors_graph(rows, 25, include_self=seed < 3).toarray() > 0
    is_stored |= is_stored.T | np.eye(120, k=1, dtype=bool) | np.eye(120, k=-1, dtype=bool)
    distances = np.where(is_stored, cdist(rows, rows), np.inf)
    graph = sparse.csr_matrix((distances[is_stored], np.nonzero(is_stored)))
    model = HDBSCAN(4, 2, metric="precomputed").fit(graph)
    assert routes == {"_span_graph"}
    assert_as_oracle(model, oracle.cluster(distances, 4, 2))
    assert_array_equal(model.predict(graph), model.labels_)
    assert_array_equal(model.predict(graph[::3]), model.labels_[::3])
    new = sparse.vstack([graph[:40] * 1.01, sparse.csr_matrix((1, 120))])
    assert_array_equal(model.predict(new), model.predict(np.vstack([distances[:40] * 1.01, np.full(120, np.inf)])))


def test_a_sparse_graph_weighs_what_scikit_learns_does():
    graph = kneighbors_graph(X, 60, mode="distance")
    ours, theirs = (
        kind(metric="precomputed", copy=True).fit(graph.maximum(graph.T)) for kind in (HDBSCAN, cluster.HDBSCAN)
    )
    assert_array_equal(ours._single_linkage_tree_["value"], theirs._single_linkage_tree_["value"])


def test_max_distance_stands_for_missing_neighbours():
    path = sparse.diags([[1.0, 2, 3, 4]] * 2, [1, -1], format="csr")
    model = HDBSCAN(2, metric="precomputed", metric_params={"max_distance": 9}).fit(path)
    assert model._single_linkage_tree_["value"].tolist() == [3, 4, 9, 9]


def test_a_stored_zero_tells_a_fitted_row_from_a_new_one():
    """Each pile stores zeros within itself. Rows 2 and 3 also store their distance."""
    pairs = [(a, b) for pile in ([0, 1, 2], [3, 4, 5]) for a in pile for b in pile] + [(2, 3), (3, 2)]
    graph = sparse.csr_matrix(([0.0] * 18 + [9, 9], tuple(np.transpose(pairs))))
    model = HDBSCAN(3, 1, metric="precomputed").fit(graph)
    assert model.predict(graph[::-1]).tolist() == [1, 1, 1, 0, 0, 0]
    for new in (sparse.csr_matrix((1, 6)), sparse.csr_matrix([[0, 0, 0, 9, 0, 0]])):
        assert model.predict(new).tolist() == [-1]


def test_an_error_names_the_sparse_row_that_was_given():
    with pytest.raises(ValueError, match="Row 1 has latitude 95"):
        HDBSCAN(metric="geographic").fit(X[:, :2]).predict(sparse.csr_matrix([[np.nan, 0], [95, 0]]))


@pytest.mark.parametrize("metric", ["hamming", "jaccard", "canberra", "cityblock"])
def test_the_order_of_the_fitted_rows_decides_no_tie_in_predict(metric):
    rng = np.random.default_rng(0)
    rows, new = np.split(rng.random((900, 12)) < 0.4, [150])
    options = {"min_cluster_size": 3, "min_samples": 2, "metric": metric}
    model = HDBSCAN(**options).fit(rows)
    expected = np.concatenate([model.labels_, model.predict(new)])
    assert expected[150:].max() > 1
    for order in (rng.permutation(150) for _ in range(3)):
        assert_array_equal(in_order_of_rows(HDBSCAN(**options).fit(rows[order]).predict([*rows, *new])), expected)


@pytest.mark.parametrize("step", [1, -1])
def test_of_two_rows_as_near_the_denser_one_labels_a_new_row(step):
    """The new row at 0 is 3 from the noise at -3 and from the cluster at 3, and so is its core distance."""
    rows = np.array([[-3, 0], [-3, 3], [3, 0], [4, 0], [5, 0], [9, 0], [10, 0], [11, 0]])[::step]
    for metric, fitted, new in [
        ("cityblock", rows, [[0, 0]]),
        ("precomputed", cdist(rows, rows), cdist([[0, 0]], rows)),
    ]:
        model = HDBSCAN(3, 2, metric=metric).fit(fitted)
        assert model.predict(new)[0] == model.labels_[::step][2] >= 0


def test_a_medoid_in_a_pile_is_measured_once(monkeypatch):
    rows, between, sizes = np.repeat([[0.0], [1], [50], [51]], [20, 4000, 20, 20], axis=0), Pairwise.between, []
    monkeypatch.setattr(Pairwise, "between", lambda self, A, B: sizes.append(len(A) * len(B)) or between(self, A, B))
    model = HDBSCAN(cluster_selection_epsilon=2, store_centers="medoid").fit(rows)
    assert model.medoids_.tolist() == [[1], [50]] and sum(sizes) < 100 * len(rows)


@pytest.mark.parametrize("offset", [0, 1e4, 1.7e9, 1e200])
@pytest.mark.parametrize("p", [1, 2])
def test_wide_sparse_rows_keep_short_distances_beside_large_values(offset, p, routes):
    rows = np.zeros((170, 300))
    rows[:, 5:9], rows[:, 0] = (np.vstack([X, X[:10]]) * 1000).round(), offset
    options = {"metric": "minkowski", "metric_params": {"p": p}}
    model, dense = HDBSCAN(**options).fit(sparse.csr_matrix(rows)), HDBSCAN(**options).fit(rows)
    assert routes == MATRIX and dense.labels_.max() > 0
    assert_array_equal(model.labels_, dense.labels_)
    assert_array_equal(model.predict(sparse.csr_matrix(rows + np.eye(300)[5])), dense.predict(rows + np.eye(300)[5]))
