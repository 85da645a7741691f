"""suggest_eps, and the plot that shows it."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import sparse
from scipy.spatial.distance import cdist, pdist
from sklearn import cluster, datasets
from sklearn.metrics import adjusted_rand_score

import oracle
from asv_benchmarks.benchmarks import labelled
from asv_benchmarks.benchmarks.sentences import sentence_embeddings
from asv_benchmarks.benchmarks.workloads import NoData, blobs, read, real
from gridclust import DBSCAN, k_distances, plot, suggest_eps
from gridclust._results.eps.evidence import weigh_evidence
from gridclust._results.eps.levels import find_levels
from gridclust._results.eps.problem import read_problem
from gridclust._results.eps.scales import find_scales


def labels_at_suggestion(X, min_samples=5, metric="euclidean"):
    return DBSCAN(suggest_eps(X, min_samples, metric), min_samples=min_samples, metric=metric).fit_predict(X)


def largest_share(labels):
    return np.bincount(labels + 1)[1:].max() / len(labels)


def or_skip(load, *arguments):
    try:
        return load(*arguments)
    except NoData as error:
        pytest.skip(str(error))


@pytest.mark.parametrize("seed", oracle.seeds(4))
def test_the_levels_are_dbscans_clusters_each_within_its_parent(seed):
    X, min_samples = blobs(400, 2 + seed % 3, seed, centers=6), 3 + seed % 5
    problem = read_problem(X, min_samples, "euclidean", None)
    scales = find_scales(problem)
    levels = find_levels(problem, scales)
    assert len(levels) > 10 and (np.diff([level.eps for level in levels]) > 0).all()
    fits = [oracle.dbscan(X, level.eps, min_samples) for level in levels]
    for level, (labels, cores), (above, _) in zip(levels, fits, fits[1:], strict=False):
        np.testing.assert_array_equal(level.sizes, np.bincount(labels + 1)[1:])
        np.testing.assert_array_equal(level.parents[labels[cores]], above[cores])
    for one in weigh_evidence(levels, min_samples, scales):
        assert one.is_main.sum() <= 1 and not one.strength[one.is_main].any()


def test_the_suggested_eps_is_no_pairs_distance():
    X = datasets.load_breast_cancer().data
    eps = suggest_eps(X)
    assert np.abs(pdist(X) / eps - 1).min() > 1e-9
    np.testing.assert_array_equal(DBSCAN(eps).fit_predict(X), cluster.DBSCAN(eps).fit_predict(X))


@pytest.mark.parametrize("n", [2000, 60_000])
def test_the_suggested_eps_finds_plain_clusters(n):
    rng = np.random.default_rng(0)
    truth = rng.choice([-1, 0, 1, 2], n, p=[0.1, 0.3, 0.3, 0.3])
    X = np.where(truth[:, None] < 0, rng.uniform(-20, 40, (n, 2)), truth[:, None] * 10 + rng.random((n, 2)) * 3)
    X[0] = 1e6
    assert adjusted_rand_score(truth, DBSCAN(suggest_eps(X, 10), min_samples=10).fit_predict(X)) > 0.97


def test_eps_cannot_be_suggested():
    with pytest.raises(ValueError, match="only 3 rows"):
        suggest_eps(np.eye(3))
    with pytest.raises(ValueError, match="any eps"):
        suggest_eps(np.ones((9, 2)))


@pytest.mark.parametrize("seed", oracle.seeds(20))
def test_on_awkward_rows_it_gives_a_cluster_and_no_tie(seed):
    rng = np.random.default_rng(seed)
    X, _ = oracle.awkward_points(rng, int(rng.choice([8, 60, 400])), int(rng.choice([1, 2, 3, 6])))
    min_samples, metric = int(rng.integers(1, 7)), rng.choice(["euclidean", "cityblock", "chebyshev"]).item()
    distances = k_distances(X, max(min_samples, 2), metric)
    if not ((distances > 0) & (distances < 1e305)).any():
        with pytest.raises(ValueError, match="any eps"):
            suggest_eps(X, min_samples, metric)
        return
    eps = suggest_eps(X, min_samples, metric)
    assert DBSCAN(eps, min_samples=min_samples, metric=metric).fit_predict(X).max() >= 0
    assert np.abs(pdist(X, metric) - eps).min() > 1e-10 * eps


@pytest.mark.parametrize("name", [name for name in labelled.TUNING if name != "three close blobs"])
def test_simulated_clusters_are_found(name):
    X, truth = labelled.TUNING[name](np.random.default_rng(1))
    tried = suggest_eps(X, 10) * 1.3 ** np.arange(-4, 5)
    scores = [adjusted_rand_score(truth, DBSCAN(eps, min_samples=10).fit_predict(X)) for eps in tried]
    assert scores[4] > max(0.95 * max(scores), 0.8)


@pytest.mark.parametrize(("seed", "min_samples"), [(1, 5), (1, 20), (2, 10)])
def test_thin_shapes_are_not_cut_at_their_gaps(seed, min_samples):
    X, truth = labelled.linked_rings(np.random.default_rng(seed))
    assert adjusted_rand_score(truth, labels_at_suggestion(X, min_samples)) > 0.9


@pytest.mark.parametrize("draw", ["random", "standard_normal"])
@pytest.mark.parametrize(("n", "dim"), [(300, 1), (300, 2), (30_000, 2), (3000, 3), (1000, 10)])
@pytest.mark.parametrize("min_samples", [5, 20])
def test_rows_without_clusters_are_not_cut_into_pieces(draw, n, dim, min_samples):
    X = getattr(np.random.default_rng(0), draw)((n, dim))
    assert largest_share(labels_at_suggestion(X, min_samples)) > 0.75


def test_one_cluster_is_told_from_the_noise_round_it():
    rng = np.random.default_rng(0)
    X = np.vstack([rng.normal(size=(2000, 2)), rng.uniform(-20, 20, (1000, 2))])
    labels = labels_at_suggestion(X, 10)
    assert labels.max() == 0 and np.mean(labels[:2000] == 0) > 0.9 and np.mean(labels[2000:] == 0) < 0.05


@pytest.mark.parametrize("n_in_pile", [8, 100])
def test_a_pile_of_equal_rows_does_not_cost_the_main_cluster(n_in_pile):
    X = np.vstack([np.random.default_rng(0).normal(size=(3000, 2)), np.full((n_in_pile, 2), 50)])
    assert largest_share(labels_at_suggestion(X)) > 0.85


def test_a_few_rows():
    assert labels_at_suggestion([[0], [1], [2], [20], [21], [22]], 3).tolist() == [0, 0, 0, 1, 1, 1]
    assert labels_at_suggestion([[0], [1]], 2).tolist() == [0, 0]
    assert labels_at_suggestion([[0], [1], [2], [20], [21], [22]], 1).tolist() == [0, 0, 0, 1, 1, 1]


def test_lattices():
    square = np.indices((20, 20)).reshape(2, -1).T
    assert largest_share(labels_at_suggestion(square)) > 0.95
    labels = labels_at_suggestion(np.vstack([square, square + [25, 0], square + [0, 25]]))
    assert labels.max() == 2 and np.mean(labels < 0) < 0.05


def test_it_follows_the_unit_and_not_the_form_of_the_rows():
    X = blobs(600, 3, centers=5)
    eps = suggest_eps(X)
    assert suggest_eps(X * 2.0**-40) == pytest.approx(eps * 2.0**-40)
    assert suggest_eps(sparse.csr_matrix(X), n_jobs=2) == eps
    assert suggest_eps(cdist(X, X), metric="precomputed") == pytest.approx(eps)


@pytest.mark.parametrize("name", ["bus_austin", "ais_ny_harbor", "earthquakes"])
def test_no_cluster_swallows_real_positions(name):
    X = or_skip(real, name, ["lat", "lon"])
    for rows in (X[:20_000], X[:: len(X) // 5000]):
        labels = labels_at_suggestion(rows, 10, "geographic")
        assert largest_share(labels) < 0.4 and np.mean(labels < 0) < 0.6


def test_it_is_steady_on_embeddings():
    X = or_skip(sentence_embeddings)
    small, large = (suggest_eps(X[:n], metric="cosine") for n in (1500, 3000))
    assert 1 / 1.4 < small / large < 1.4
    assert largest_share(DBSCAN(large, metric="cosine").fit_predict(X[:3000])) < 0.4


def test_the_chameleon_shapes_are_found():
    shapes = or_skip(read, "chameleon").groupby("name")
    scores = [adjusted_rand_score(rows["label"], labels_at_suggestion(rows[["x", "y"]])) for _, rows in shapes]
    assert np.mean(scores) > 0.87  # 95% of what the best eps gives


def test_the_k_distance_plot_shows_the_suggestion():
    X = blobs(900, 2)
    ax = plot.k_distance(X, 5, ax=Figure().subplots())
    assert ax.lines[0].get_ydata() == pytest.approx(np.sort(k_distances(X, 5)))
    assert ax.lines[1].get_ydata()[0] == suggest_eps(X, 5) < ax.get_ylim()[1]
