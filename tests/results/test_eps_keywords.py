"""k_distances, eps_profile and suggest_eps with groups and in a periodic box."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

import oracle
from asv_benchmarks.benchmarks.workloads import blobs
from gridclust import DBSCAN, eps_profile, k_distances, plot, suggest_eps
from gridclust._results.eps import distances as distances_module
from gridclust._results.eps import tuning

NORMS = [("euclidean", 2), ("cityblock", 1), ("chebyshev", np.inf)]


@pytest.fixture
def small_batches(monkeypatch):
    """Few rows then fill several batches. It lists, for each search, whether that had several groups."""
    for name, limits in {"DENSE_BATCHES": (90, 120), "SPARSE_BATCHES": (90, 120), "PAIR_BATCHES": (30, 25)}.items():
        monkeypatch.setattr(tuning, name, limits)
    are_mixed, measure = [], distances_module.KthSearch.measure

    def noting(self, table, asked, groups):
        are_mixed.append(groups is not None)
        return measure(self, table, asked, groups)

    monkeypatch.setattr(distances_module.KthSearch, "measure", noting)
    return are_mixed


def draw_case(seed):
    """Boxes go from far shorter than the k-distances to far longer, and groups from one row to most rows."""
    rng = np.random.default_rng(seed)
    n, dim = int(rng.choice([3, 50, 300])), int(rng.choice([1, 2, 3, 5, 20]))
    X, scale = oracle.awkward_points(rng, n, dim)
    groups = rng.zipf(rng.choice([1.1, 1.5, 3]), n) % 60 if seed % 4 else None
    boxsize = (
        rng.choice([0, 0.1, 0.5, 1, 3, 8, 1000], rng.choice([1, dim])).squeeze() * scale if seed % 4 != 1 else None
    )
    return X, scale, int(rng.choice([1, 2, 3, 7, 40]).clip(max=n)), groups, boxsize


def near(X, eps, p, groups, boxsize):
    is_near = oracle.neighbours(X, X, eps, p, 0 if boxsize is None else boxsize)
    return is_near if groups is None else is_near & (groups[:, None] == groups)


@pytest.mark.parametrize("seed", oracle.seeds(90))
def test_a_row_is_core_exactly_from_its_k_distance_on(seed, small_batches):
    (X, _, k, groups, boxsize), (metric, p) = draw_case(seed), NORMS[seed % 3]
    distances = k_distances(X, k, metric, groups=groups, boxsize=boxsize, n_jobs=2)
    if groups is not None:
        assert np.isinf(distances[np.bincount(groups)[groups] < k]).all()
    tried = np.unique(distances[(distances > 0) & np.isfinite(distances)])
    tried = tried[:: 1 + len(tried) // 8]
    for eps in [*tried, *np.nextafter(tried, 0), 1e-150, 1e150]:
        is_core = near(X, eps, p, groups, boxsize).sum(axis=1) >= k
        np.testing.assert_array_equal(distances <= eps, is_core)


@pytest.mark.parametrize("seed", oracle.seeds(24))
def test_the_profile_is_the_oracles(seed):
    (X, scale, k, groups, boxsize), (metric, p) = draw_case(seed), NORMS[seed % 3]
    values = np.array([0.01, 0.1, 0.25, 0.5, 1, 3]) * scale
    for line in eps_profile(X, k, metric, values, groups=groups, boxsize=boxsize):
        labels = oracle.cluster(near(X, line["eps"], p, groups, boxsize), k)[0]
        sizes = np.bincount(labels[labels >= 0])
        assert line.item()[1:] == (len(sizes), np.mean(labels < 0), sizes.max(initial=0) / len(X))


RNG = np.random.default_rng(0)
GROUPS = RNG.permutation(np.concatenate([np.zeros(150, int), np.ones(50, int), RNG.integers(2, 50, 300)]))
ROWS = RNG.normal(size=(500, 4)) * (1 + GROUPS % 3)[:, None]
WIDE = RNG.random((500, 200)) * (RNG.random((500, 200)) < 0.03) + 0.5 * np.eye(200)[0]
CASES = {
    "sphere": (ROWS[:, :2], "geographic"),
    "cosine": (ROWS, "cosine"),
    "cosine with zero rows": (ROWS * (np.arange(500) % 50 > 0)[:, None], "cosine"),
    "many columns": (WIDE, "euclidean"),
    "sparse": (sparse.csr_matrix(WIDE), "sqeuclidean"),
    "sparse cosine": (sparse.csr_matrix(WIDE), "cosine"),
    "sparse manhattan": (sparse.csr_matrix(WIDE), "cityblock"),
    "variances of all rows": (ROWS, "seuclidean"),
    "covariance of all rows": (ROWS, "mahalanobis"),
    "hamming": (WIDE > 0, "hamming"),
    "jaccard": (WIDE > 0.6, "jaccard"),
    "sparse jaccard": (sparse.csr_matrix(WIDE), "jaccard"),
    "searched": (ROWS, "canberra"),
}


@pytest.mark.parametrize("name", CASES)
def test_groups_with_each_kind_of_metric(name, small_batches):
    X, metric = CASES[name]
    distances = k_distances(X, 5, metric, groups=GROUPS)
    assert any(small_batches) and not all(small_batches)
    np.testing.assert_array_equal(np.isinf(distances), np.bincount(GROUPS)[GROUPS] < 5)
    for eps in np.quantile(distances[np.isfinite(distances)], [0.1, 0.4, 0.7, 0.95], method="lower"):
        if name in ("cosine with zero rows", "sparse manhattan", "searched"):  # scikit-learn's searches round unalike
            eps *= 1 + 1e-9
        cores = DBSCAN(eps, metric=metric).fit(X, groups=GROUPS).core_sample_indices_
        np.testing.assert_array_equal(np.flatnonzero(distances <= eps), cores)
    for eps, n_clusters, noise_share, _ in eps_profile(X, 5, metric, groups=GROUPS):
        labels = DBSCAN(eps, metric=metric).fit_predict(X, groups=GROUPS)
        assert (n_clusters, noise_share) == (labels.max() + 1, np.mean(labels < 0))


def test_a_box_shorter_than_twice_the_distance_counts_each_row_once():
    assert k_distances([[0.0], [0.25], [2.5]], 3, boxsize=1).tolist() == [0.5, 0.25, 0.5]
    assert k_distances([[0.0, 0], [0.75, 9]], 2, "cityblock", boxsize=[1, 0]).tolist() == [9.25, 9.25]


def test_a_fill_value_does_not_join_groups():
    largest = np.finfo(float).max
    distances = k_distances([[0], [-largest], [1], [2], [3], [5]], 2, "cityblock", groups=[0, 0, 1, 1, 2, 2])
    assert distances.tolist() == [largest, largest, 1, 1, 2, 2]


def test_many_groups_take_few_searches(monkeypatch):
    calls, find = [], distances_module.find_kth_within
    monkeypatch.setattr(distances_module, "find_kth_within", lambda *given: calls.append(0) or find(*given))
    X, groups = np.random.default_rng(0).random((90_000, 2)), np.arange(90_000) % 30_000
    distances = k_distances(X, 3, groups=groups, boxsize=1, n_jobs=2)
    differences = np.abs(X.reshape(3, 1, -1, 2) - X.reshape(1, 3, -1, 2))
    expected = np.linalg.norm(np.minimum(differences, 1 - differences), axis=3).max(axis=1).ravel()
    np.testing.assert_allclose(distances, expected, rtol=1e-14)
    assert len(calls) == 3


def test_groups_as_users_hold_them():
    X, table = ROWS[:40], pd.DataFrame({"who": list("ab") * 20, "day": np.arange(40) // 20})
    expected = np.sort(
        np.where((key := np.arange(40) % 2 + 2 * table["day"].to_numpy())[:, None] == key, cdist(X, X), 99)
    )
    np.testing.assert_allclose(k_distances(X, 4, groups=table), expected[:, 3])
    assert np.isinf(k_distances(X, 41, groups=table["who"])).all()


@pytest.mark.parametrize("function", [k_distances, suggest_eps, eps_profile])
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": [1, 2]}, "2 values for 4 rows"),
        ({"groups": [1, None, 1, 1]}, "Row 1 has no group"),
        ({"groups": [1, 1, 2, 2], "metric": "precomputed"}, "named metric"),
        ({"boxsize": [1, 2]}, "2 lengths"),
        ({"boxsize": -1}, "boxsize"),
        ({"boxsize": 1, "metric": "cosine"}, "Minkowski"),
    ],
)
def test_bad_keywords(function, options, message):
    with pytest.raises(ValueError, match=message):
        function(np.eye(4), 2, **options)


@pytest.mark.parametrize("function", [suggest_eps, eps_profile])
def test_all_groups_too_small(function):
    with pytest.raises(ValueError, match="largest group has only 2 rows"):
        function(np.eye(4), 3, groups=[1, 1, 2, 2])


@pytest.mark.parametrize(("n_groups", "size"), [(4, 1200), (400, 60)])
def test_the_suggestion_finds_the_clusters_within_groups(n_groups, size):
    """All groups together are one even cloud. Rows in groups of their own are noise, and change nothing."""
    rng = np.random.default_rng(0)
    truth = np.arange(n_groups * size) % (3 * n_groups)
    groups = truth // 3
    centres = rng.random((n_groups, 2))[groups] + np.array([[0, 0], [0.3, 0], [0, 0.3]])[truth % 3]
    X = centres + rng.normal(0, 0.02, centres.shape)
    eps = suggest_eps(X, groups=groups)
    assert adjusted_rand_score(truth, DBSCAN(eps).fit_predict(X, groups=groups)) > 0.9
    assert suggest_eps(np.vstack([X, X]), groups=np.append(groups, -1 - np.arange(len(X)))) == eps


def test_even_groups_become_a_cluster_each():
    X, groups = np.random.default_rng(0).random((6000, 2)), np.arange(6000) % 20
    labels = DBSCAN(suggest_eps(X, groups=groups)).fit_predict(X, groups=groups)
    assert adjusted_rand_score(groups, labels) > 0.85


def test_the_suggestion_in_a_box_does_not_depend_on_where_the_faces_are():
    X = np.round(blobs(3000, 3, centers=8) * 2**20) / 2**20  # so that the shift is exact
    assert suggest_eps(X + 0.375, boxsize=1) == suggest_eps(X, boxsize=1)


@pytest.mark.parametrize("n_groups", [3, 2000])
def test_the_default_range_follows_the_groups(n_groups):
    X = np.random.default_rng(0).random((30_000, 2))
    noise = eps_profile(X, groups=np.arange(len(X)) % n_groups, boxsize=1)["noise_share"]
    assert noise[0] > 0.7 and noise[-1] < 0.05


def test_the_plots_take_the_keywords():
    options = {"groups": GROUPS, "boxsize": 3}
    ax = plot.k_distance(ROWS, ax=Figure().subplots(), **options)
    np.testing.assert_array_equal(ax.lines[0].get_ydata(), np.sort(k_distances(ROWS, **options)))
    assert ax.lines[1].get_ydata()[0] == suggest_eps(ROWS, **options)
    ax = plot.eps_profile(ROWS, ax=Figure().subplots(), **options)
    np.testing.assert_array_equal(ax.lines[0].get_ydata(), 100 * eps_profile(ROWS, **options)["noise_share"])
