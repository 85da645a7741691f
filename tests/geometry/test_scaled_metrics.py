"""Weighted Minkowski, seuclidean and Mahalanobis: the fast routes, with the labels of the metric's own formula."""

import pickle
from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import cluster, config_context
from sklearn.neighbors import BallTree, NearestNeighbors

import oracle
from asv_benchmarks.benchmarks.workloads import blobs
from gridclust import DBSCAN, k_distances
from gridclust._base.threads import SERIAL
from gridclust._dbscan import searches
from gridclust._geometry.metrics import geometry_of
from gridclust._results.eps import distances as eps_module
from gridclust._routes import scaled


@pytest.fixture
def calls(monkeypatch):
    """How often each way was taken: "scaled", of which some "settled", or scikit-learn's "search"."""
    counts = Counter()

    def watch(owner, name, key):
        function = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *arguments: counts.update([key]) or function(*arguments))

    watch(searches, "cluster_scaled", "scaled")
    watch(searches, "GeneralFinder", "search")
    watch(scaled, "settle", "settled")
    watch(scaled.ScaledIndex, "_mark_by_pairs", "predicted by pairs")
    watch(eps_module.KthSearch, "_by_search", "search")
    return counts


def by_formula(A, B, eps, metric, metric_params, algorithm):
    """Whether each row of A is near each of B, by scikit-learn's test of every pair."""
    if algorithm == "brute":
        search = NearestNeighbors(radius=eps, algorithm="brute", metric=metric, metric_params=metric_params, p=None)
        return search.fit(np.array(B, float)).radius_neighbors_graph(np.array(A, float)).toarray() > 0
    leaf = np.vstack([B, A, B[:1] + 1000])  # one leaf round all queries and wider than eps, so no bound decides
    found = BallTree(leaf, len(leaf), metric=metric, **metric_params).query_radius(A, eps)
    return np.array([np.bincount(near, minlength=len(leaf))[: len(B)] > 0 for near in found])


def draw_metric(rng, dim):
    """Options with round numbers, for which lattices have ties."""
    numbers, kind = rng.choice([1, 1, 2, 3, 0.1, 0.7, 9, 0.25], dim), rng.integers(3)
    if kind == 0:
        numbers[1:] *= rng.random(dim - 1) < 0.85
        return {"metric": "minkowski", "metric_params": {"w": numbers, "p": rng.choice([1, 2, 2, 3, 1.5])}}
    if kind == 1:
        return {"metric": "seuclidean", "metric_params": {"V": numbers}}
    mixing = np.eye(dim) + np.tril(rng.integers(-1, 2, (dim, dim)), -1) * (rng.random((dim, dim)) < 2 / dim)
    return {"metric": "mahalanobis", "metric_params": {"VI": (mixing * numbers) @ mixing.T}}


def draw_case(seed):
    """Rounded rows, new ones like them, and an eps that is the distance of some pair."""
    rng = np.random.default_rng(seed)
    n, dim = rng.choice([30, 200, 500]), rng.choice([1, 2, 2, 2, 3, 3, 5, 17])
    width = max(2, round((n / rng.choice([0.3, 1, 4])) ** (1 / dim)))
    rows = rng.integers(0, width, (n + 100, dim)) * rng.choice([1, 0.1, 0.3]) + rng.choice([0, 0, -7, 1e6])
    options = draw_metric(rng, dim)
    distances = NearestNeighbors(algorithm="brute", p=None, **options).fit(rows).kneighbors(n_neighbors=8)[0]
    eps = rng.choice(distances[distances > 0]) if distances.any() else 1.0
    return rng, rows[:n], rows[n:], {"eps": float(eps), "algorithm": str(rng.choice(["brute", "ball_tree"])), **options}


def check_case(seed):
    rng, X, new, options = draw_case(seed)
    choices = [None, None, rng.integers(0, 4, len(X)), rng.choice([0.1, 0.7, 2], len(X)), rng.integers(-1, 4, len(X))]
    min_samples, weights = rng.choice([1, 2, 3, 5, 9]), choices[rng.integers(5)]
    model = DBSCAN(min_samples=min_samples, **options).fit(X, sample_weight=weights)
    expected = oracle.cluster(by_formula(X, X, **options), min_samples, weights)
    oracle.assert_same(model, expected)
    assert_array_equal(model.predict(new), oracle.lowest_label(by_formula(new, X, **options), *expected))
    assert_array_equal(model.predict(X), model.labels_)


@pytest.mark.parametrize("seed", oracle.seeds(10))
def test_ties_are_decided_by_the_formula(seed, calls):
    for case in range(25 * seed, 25 * seed + 25):
        check_case(case)
    assert (calls["scaled"], calls["search"]) == (25, 0)
    assert calls["settled"] > 5
    assert calls["predicted by pairs"] > 5


def test_pairs_too_many_to_hold_are_found_in_parts_and_again(monkeypatch, calls):
    monkeypatch.setattr(scaled, "MOST_VALUES", 600)
    monkeypatch.setattr(scaled, "MOST_KEPT", 50)
    search, refusals = scaled.ShellSearch._search, []

    def watched(*arguments):
        refusals.append((pairs := search(*arguments)) is None)
        return pairs

    monkeypatch.setattr(scaled.ShellSearch, "_search", watched)
    for case in range(8):
        check_case(case)
    assert any(refusals)


def test_scaling_alone_would_give_other_labels(calls):
    X, V = np.arange(40.0)[:, None] * 3, np.array([9.0])
    assert DBSCAN(1, min_samples=2).fit_predict(X * (1 / 3) + 0.1).max() > 0  # rounding parts some steps
    assert not DBSCAN(1, min_samples=2, metric="seuclidean", metric_params={"V": V}).fit_predict(X).any()
    assert calls == {"scaled": 1, "settled": 1}


def options_for(metric, X):
    if metric == "minkowski":
        return {"metric": metric, "p": 2, "metric_params": {"w": 1 / X.var(axis=0)}}
    parameters = {"V": X.var(axis=0, ddof=1)} if metric == "seuclidean" else {"VI": np.linalg.inv(np.cov(X.T))}
    return {"metric": metric, "metric_params": parameters}


def skewed(n, dim):
    rng = np.random.default_rng(dim)
    return blobs(n, dim, centers=5) @ (np.eye(dim) + 0.3 * rng.random((dim, dim))) * 10.0 ** rng.integers(-3, 4, dim)


METRICS = ["minkowski", "seuclidean", "mahalanobis"]


@pytest.mark.parametrize("dim", [2, 3, 6, 20])
@pytest.mark.parametrize("metric", METRICS)
def test_usual_data_gives_scikit_learns_labels_from_the_fast_routes_alone(metric, dim, calls):
    X = skewed(1500, dim)
    options = {"eps": 0.02 * dim**1.3, **options_for(metric, X)}
    theirs, model = cluster.DBSCAN(**options).fit(X), DBSCAN(**options).fit(X)
    assert theirs.labels_.min() == -1 < theirs.labels_.max()
    oracle.assert_same(model, (theirs.labels_, theirs.core_sample_indices_))
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X[::-1]), theirs.labels_[::-1])
    assert_array_equal(DBSCAN(**options).fit(X[:700]).partial_fit(X[700:]).predict(X), theirs.labels_)
    assert calls == {"scaled": 3}


@pytest.mark.parametrize(
    "options",
    [
        {"eps": 3, "metric": "minkowski", "p": 2, "metric_params": {"w": [9, 1]}},
        {"eps": 3, "metric": "minkowski", "p": 1, "metric_params": {"w": [3, 2]}, "algorithm": "brute"},
        {"eps": 1, "metric": "seuclidean", "metric_params": {"V": np.array([1.0, 9])}},
        {"eps": 3, "metric": "mahalanobis", "metric_params": {"VI": np.array([[5.0, 1], [1, 2]])}},
    ],
)
def test_a_lattice_on_threads_gives_scikit_learns_labels(options, calls, monkeypatch):
    monkeypatch.setattr("gridclust._base.threads.ROWS_A_THREAD", 100)
    threads, search = set(), scaled.ShellSearch.pairs_with
    monkeypatch.setattr(
        scaled.ShellSearch, "pairs_with", lambda *given: threads.add(given[2].n_threads) or search(*given)
    )
    X = np.random.default_rng(0).integers(0, 100, (5000, 2))
    theirs = cluster.DBSCAN(min_samples=4, **options).fit(X)
    oracle.assert_same(DBSCAN(min_samples=4, n_jobs=2, **options).fit(X), (theirs.labels_, theirs.core_sample_indices_))
    assert (calls, threads) == ({"scaled": 1, "settled": 1}, {2})


def test_piles_at_exactly_eps_are_measured_once(monkeypatch):
    are_near, sizes = scaled.Shell.are_near, []
    monkeypatch.setattr(scaled.Shell, "are_near", lambda *given: sizes.append(len(given[1])) or are_near(*given))
    X = np.repeat([[0, 0], [3, 0], [7, 0]], 5000, axis=0)
    labels = DBSCAN(1, metric="seuclidean", metric_params={"V": [9, 1]}).fit_predict(X)
    assert (labels[::5000].tolist(), sizes) == ([0, 0, 1], [1])


@pytest.mark.parametrize("metric", ["seuclidean", "mahalanobis"])
def test_scales_from_the_data_follow_partial_fit(metric, calls):
    X = skewed(900, 2).astype(np.float32)
    theirs = cluster.DBSCAN(0.05, **options_for(metric, X.astype(float))).fit(X)
    assert_array_equal(DBSCAN(0.05, metric=metric).fit(X[:100]).partial_fit(X[100:]).labels_, theirs.labels_)
    assert calls == {"scaled": 2}


@pytest.mark.parametrize("seed", oracle.seeds(30))
def test_the_error_bound_holds_far_from_the_centre_and_for_skewed_matrices(seed):
    rng = np.random.default_rng(seed)
    dim, metric = rng.choice([2, 3, 8]), METRICS[seed % 3]
    mixing = (np.eye(dim) + rng.choice([0, 1, 300])) * 10.0 ** rng.integers(-6, 7, dim)
    A = (rng.normal(size=(200, dim)) + rng.choice([0, 1e3, 1e8]) * rng.integers(0, 2, (200, 1))) @ mixing
    B = A + rng.normal(size=A.shape) @ mixing
    options = options_for(metric, B - A)
    geometry = geometry_of(metric, options.get("p"), options["metric_params"])
    scaling = geometry.scaling(np.vstack([A, B]), geometry.search_parameters(A), SERIAL)
    search = NearestNeighbors(algorithm="brute", metric=metric, metric_params=geometry.parameters, p=None)
    exact = search.fit(np.zeros((1, dim))).kneighbors(A - B, 1)[0][:, 0]
    rough = np.linalg.norm(scaling.embed(A, SERIAL) - scaling.embed(B, SERIAL), axis=1)
    assert (np.abs(rough - exact) <= scaling.error_at(exact) / 2).all()


def outcome(call):
    try:
        return call().tolist()
    except Exception as error:
        return type(error), str(error)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("metric", "parameters"),
    [
        *[("minkowski", {"w": w}) for w in ([0, 0], [1, -1], [1, 2, 3], [1, np.nan], 2, ["a", "b"], [1e-300, 1])],
        *[("minkowski", {"w": [1, 2], **more}) for more in ({"p": 0.5}, {"p": np.inf}, {"p": 400}, {"q": 1})],
        *[("seuclidean", {"V": np.array(V)}) for V in ([0.0, 1], [-1.0, 1], [1.0], [np.inf, 1])],
        *[("mahalanobis", {"VI": np.array(VI, float)}) for VI in ([[1, 1], [1, 1]], [[1, 2], [2, 1]], np.eye(3))],
        *[("mahalanobis", {"VI": VI}) for VI in ([[1, 0], [0, 1]], np.full((2, 2), np.nan), np.ones(2))],
        ("mahalanobis", {"V": np.ones((2, 2))}),
    ],
)
def test_unsound_parameters_are_left_to_scikit_learns_search(metric, parameters, calls, monkeypatch):
    X, model = blobs(200, 2), DBSCAN(0.02, metric=metric, metric_params=parameters)
    found = outcome(lambda: model.fit_predict(X))
    assert calls["scaled"] == 0
    monkeypatch.setattr(type(geometry_of(metric, None, parameters)), "scaling", lambda *_: None)
    assert found == outcome(lambda: model.fit_predict(X))


def test_rows_that_scaling_cannot_serve_are_left_to_it_too(calls):
    X, options = blobs(300, 2), {"eps": 0.02, "metric": "minkowski", "p": 2, "metric_params": {"w": np.array([2.0, 1])}}
    far = np.vstack([X, [1e30, 0]])
    assert_array_equal(
        DBSCAN(**options).fit_predict(far), cluster.DBSCAN(algorithm="brute", **options).fit_predict(far)
    )
    with config_context(assume_finite=True):
        assert DBSCAN(**options).fit_predict(np.vstack([X, [np.nan, 0]]))[-1] == -1
    assert calls == {"search": 2}


def test_new_rows_of_any_kind():
    X = np.zeros((5, 2))
    model = DBSCAN(1, metric="minkowski", metric_params={"w": [1e20, 0]}).fit(X)
    assert model.predict(sparse.csr_matrix([[0, 9], [1, 0], [1e308, 0]])).tolist() == [0, -1, -1]
    with pytest.raises(ValueError, match="NaN in row 1"):
        model.predict([[0, 0], [0, np.nan]])
    with config_context(assume_finite=True):
        assert model.predict([[0, 0], [0, np.nan], [np.inf, 0]]).tolist() == [0, -1, -1]


@pytest.mark.parametrize("dim", [1, 2, 5, 20])
@pytest.mark.parametrize("metric", ["seuclidean", "mahalanobis"])
def test_k_distances(metric, dim, calls):
    X = np.vstack([skewed(400, dim), np.zeros((4, dim))])
    parameters = geometry_of(metric).search_parameters(X)
    expected = NearestNeighbors(algorithm="brute", metric=metric, metric_params=parameters).fit(X).kneighbors(X, 4)[0]
    distances = k_distances(X, 4, metric)
    assert_allclose(distances, expected[:, -1], rtol=1e-6)
    assert not calls
    for row in range(0, 400, 40):
        assert row in DBSCAN(distances[row], min_samples=4, metric=metric).fit(X).core_sample_indices_


def test_k_distances_too_short_for_the_scaling_are_measured_by_the_formula(calls):
    X = np.array([[1e-13], [4e-13], [5.0], [6.0], [8.0]])
    assert_allclose(k_distances(X, 2, "seuclidean") * X.std(ddof=1), [3e-13, 3e-13, 1, 1, 2], rtol=1e-9)
    assert calls == {"search": 1}
