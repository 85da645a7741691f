"""eps_profile and its plot."""

from itertools import pairwise

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure
from scipy import sparse
from scipy.spatial.distance import cdist

import oracle
from asv_benchmarks.benchmarks.workloads import blobs
from gridclust import DBSCAN, eps_profile, plot
from gridclust._results.eps import fits


def figures(eps, labels):
    sizes = np.bincount(labels[labels >= 0])
    return eps, len(sizes), np.mean(labels < 0), sizes.max(initial=0) / len(labels)


@pytest.fixture
def fitted_rows(monkeypatch):
    """The number of rows in each fit."""
    counts, choose_search = [], fits.choose_search

    def counting(settings, table, *arguments):
        counts.append(table.shape[0])
        return choose_search(settings, table, *arguments)

    monkeypatch.setattr(fits, "choose_search", counting)
    return counts


@pytest.mark.parametrize("seed", oracle.seeds(30))
def test_the_figures_are_the_oracles(seed):
    rng = np.random.default_rng(seed)
    X, scale = oracle.awkward_points(rng, int(rng.choice([1, 30, 400])), int(rng.choice([1, 2, 3, 5, 20])))
    metric, p = [("euclidean", 2), ("cityblock", 1), ("chebyshev", np.inf)][seed % 3]
    min_samples, values = int(rng.integers(1, 12)), rng.choice([0.01, 0.1, 0.25, 0.5, 0.7, 1, 2, 5], 7) * scale
    expected = [figures(eps, oracle.dbscan(X, eps, min_samples, p=p)[0]) for eps in values]
    assert eps_profile(X, min_samples, metric, values).tolist() == expected


ROWS = blobs(500, 4, centers=5, noise=0.3) - 0.5
WIDE = np.hstack([ROWS, np.zeros((500, 60))])
BITS = np.random.default_rng(0).random((500, 40)) < np.linspace(0.02, 0.5, 500)[:, None]
CASES = {
    "sphere": (ROWS[:, :2] * [180, 360], "geographic"),
    "cosine with zero rows": (ROWS * (np.arange(500) % 50 > 0)[:, None], "cosine"),
    "squares": (ROWS.astype(np.float32), "sqeuclidean"),
    "many columns": (WIDE, "euclidean"),
    "sparse": (sparse.csr_matrix(WIDE), "euclidean"),
    "variances of all rows": (ROWS, "seuclidean"),
    "covariance of all rows": (ROWS, "mahalanobis"),
    "hamming": (BITS, "hamming"),
    "jaccard": (sparse.csr_matrix(BITS), "jaccard"),
    "searched": (ROWS, "canberra"),
    "precomputed": (cdist(ROWS, ROWS), "precomputed"),
    "function": (ROWS[:60], lambda a, b: abs(a - b).sum()),
}


@pytest.mark.parametrize("name", CASES)
def test_the_default_values_have_the_figures_of_a_fit(name):
    X, metric = CASES[name]
    profile = eps_profile(X, 4, metric)
    assert len(profile) == 8 and (np.diff(profile["eps"]) > 0).all()
    assert np.ptp(profile["noise_share"]) > 0.5
    expected = [figures(eps, DBSCAN(eps, min_samples=4, metric=metric).fit_predict(X)) for eps in profile["eps"]]
    assert profile.tolist() == expected


def test_a_sparse_graph_of_distances():
    graph = sparse.csr_matrix(np.where((distances := cdist(ROWS, ROWS)) < 0.2, distances, 0))
    assert eps_profile(graph, 4, "precomputed", [0.02, 0.1]).tolist() == eps_profile(ROWS, 4, eps=[0.02, 0.1]).tolist()


def test_noise_is_left_out_of_the_fits_below(fitted_rows):
    X = blobs(40_000, 2)
    profile = eps_profile(X, eps=[1e-9, 1e-8, 0.0003, 0.001, 0.1], n_jobs=2)
    clustered = np.round(len(X) * (1 - profile["noise_share"]))
    assert fitted_rows == [len(X), len(X), clustered[3], clustered[2]]  # and none below a fit that is all noise
    assert profile.tolist() == [figures(eps, DBSCAN(eps).fit_predict(X)) for eps in profile["eps"]]


@pytest.mark.parametrize(("n", "dim"), [(300, 2), (50_000, 2), (20_000, 3), (3000, 8)])
def test_the_default_values_run_from_noise_to_one_cluster(n, dim, fitted_rows):
    profile = eps_profile(blobs(n, dim))
    assert profile["noise_share"][0] > 0.6 and profile["largest_share"][-1] > 0.6
    assert len(fitted_rows) <= 8 and min(fitted_rows) < n


@pytest.mark.parametrize("eps", [[2, 1, 2], (2.0, 1.0, 2.0), np.float32([2, 1, 2]), pd.Series([2, 1, 2])])
def test_given_values_keep_their_order(eps):
    assert eps_profile([[0], [2]], 2, eps=eps).tolist() == [(2, 1, 0, 1), (1, 0, 1, 0), (2, 1, 0, 1)]
    assert eps_profile([[0], [2]], 2, eps=2).tolist() == [(2, 1, 0, 1)]


@pytest.mark.parametrize("eps", [0, [], [1, -1], [1, np.nan], [np.inf], [1, None], "1", ["1"], [[1, 2], [3, 4]]])
def test_bad_values(eps):
    with pytest.raises(ValueError, match="eps"):
        eps_profile([[0], [2]], eps=eps)


def test_rows_that_give_no_range():
    with pytest.raises(ValueError, match="only 3 rows"):
        eps_profile(np.eye(3))
    with pytest.raises(ValueError, match="Pass eps"):
        eps_profile(np.ones((900, 2)))
    assert eps_profile(np.vstack([np.ones((9000, 2)), [[4, 5]]]))["noise_share"].max() == 1 / 9001


@pytest.mark.parametrize("metric", ["euclidean", "geographic", "canberra"])
def test_an_error_names_the_row_of_the_whole_table(metric):
    X = blobs(5000, 2)
    X[4000:, 1] = np.nan
    with pytest.raises(ValueError, match="NaN in row 4000"):
        eps_profile(X, metric=metric)


@pytest.mark.parametrize("form", [None, np.asarray, pd.DataFrame, pl.DataFrame])
def test_the_plot_draws_rows_or_a_finished_profile(form):
    X = blobs(900, 2)
    profile = eps_profile(X, 5, "geographic")
    given = X if form is None else form(profile[::-1].copy())
    ax = plot.eps_profile(given, 5, "geographic", ax=Figure().subplots())
    ax.figure.draw_without_rendering()
    lines = [*ax.lines, *ax.figure.axes[1].lines]
    expected = 100 * profile["noise_share"], 100 * profile["largest_share"], profile["n_clusters"]
    for line, values in zip(lines, expected, strict=True):
        np.testing.assert_array_equal(line.get_xydata().T, [profile["eps"], values])
    assert ax.get_xlabel() == "eps (m)"


@pytest.mark.parametrize("low", [2e-9, 3e-4, 0.02, 7, 4000, 60_000])
@pytest.mark.parametrize("ratio", [1.3, 5, 25, 130, 850, 20_000])
def test_the_labels_of_eps_do_not_overlap(low, ratio):
    ax = plot.eps_profile([[0], [1]], 2, eps=[low, low * ratio], ax=Figure(layout="constrained").subplots())
    ax.figure.draw_without_rendering()
    left, right = ax.get_xlim()
    boxes = [text.get_window_extent() for text in ax.get_xticklabels() if left <= text.get_position()[0] <= right]
    assert len(boxes) >= 2 and all(a.x1 + 2 < b.x0 for a, b in pairwise(boxes))
