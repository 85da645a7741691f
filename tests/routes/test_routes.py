"""Every route against the all-pairs oracle."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

import grid_settings
import oracle
from asv_benchmarks.benchmarks.hard_inputs import CASES
from asv_benchmarks.benchmarks.workloads import blobs
from gridclust import DBSCAN
from gridclust._base import threads as _threads
from gridclust._geometry.ball import Ball
from gridclust._inputs.tables import find_bounds, read_weights
from gridclust._routes import choose as _routes
from gridclust._routes import products as _products
from gridclust._routes import tree as _tree
from gridclust._routes import tuning
from gridclust._routes.grid.route import cluster_on_grid
from gridclust._stages import pairs as _pairs
from gridclust._stages.density import Density
from gridclust._stages.numbering import merge_apart, read_marks

SERIAL = _threads.SERIAL


def draw_weights(rng, n):
    return [
        None,
        None,
        rng.integers(0, 4, n) + (np.arange(n) == 0),
        rng.choice([0.1, 0.2, 0.3, 0.7], n),
        rng.choice([-1.1, 0, 0.1, 1, 2], n) + (np.arange(n) == 0),
        rng.choice([1, 1, 1, 1e-300, -1e-300, 1e200, -1e200], n),
        np.full(n, 0.1),
    ][rng.integers(7)]


@pytest.mark.parametrize("seed", oracle.seeds(300))
def test_fit_and_predict(seed, threaded):
    rng = np.random.default_rng(seed)
    n, dim = int(rng.choice([1, 2, 30, 200, 700])), int(rng.choice([1, 2, 2, 2, 3, 3, 4, 7, 20]))
    X, eps = oracle.awkward_points(rng, n + 40, dim)
    X, new = X[:n], X[n:]
    p, min_samples, weights = (
        rng.choice([2, 2, 2, 1, np.inf, 3, 1.5]),
        rng.choice([1, 2, 5, 20, 90]),
        draw_weights(rng, n),
    )
    model = DBSCAN(eps, min_samples=min_samples, metric="minkowski", p=p, n_jobs=rng.choice([1, 3]))
    expected = oracle.dbscan(X, eps, min_samples, weights, p)
    oracle.assert_same(model.fit(X, sample_weight=weights), expected)
    assert_array_equal(model.predict(X), expected[0])
    assert_array_equal(model.predict(new), oracle.lowest_label(oracle.neighbours(new, X, eps, p), *expected))
    if dim <= 3 and np.ptp(X, axis=0).max() < 1e6 * eps:
        assert not threaded.built_a_tree()


@pytest.mark.parametrize("seed", oracle.seeds(60))
def test_all_routes_and_cell_shapes_agree(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    n, dim = int(rng.choice([60, 900])), int(rng.choice([2, 3]))
    X, eps = oracle.awkward_points(rng, n, dim)
    min_samples, weights = int(rng.choice([2, 6, 50, 200])), draw_weights(rng, n)
    ball, density = Ball(eps, dim), Density.of(min_samples, *read_weights(weights, n, SERIAL))
    found = [
        _tree.cluster_in_tree(X, _tree.build_tree(X, SERIAL), ball, density, SERIAL),
        _pairs.cluster_streamed(_products.ProductFinder(X, ball), n, density, SERIAL),
        _pairs.cluster_streamed(_products.ProductFinder(sparse.csr_matrix(X), ball), n, density, SERIAL),
    ]
    has_far_rows = np.ptp(X, axis=0).max() > 1e6 * eps
    for setting in grid_settings.SETTINGS:
        grid_settings.tune(monkeypatch, *setting)
        marks, strays = cluster_on_grid(X, find_bounds(X, SERIAL), ball, density, SERIAL)
        if len(strays):
            assert has_far_rows and len(strays) <= 1 + n // 20
            far_marks = _routes.cluster_points(X[strays], ball, density.take(strays), SERIAL, grids=0)
            marks = merge_apart(marks, strays, far_marks, SERIAL)
        found.append(marks)
    labels, core_rows = oracle.dbscan(X, eps, min_samples, weights)
    for marks in found:
        assert_array_equal(read_marks(marks, SERIAL)[0], labels)
        assert_array_equal(read_marks(marks, SERIAL)[1], core_rows)


@pytest.mark.parametrize("seed", oracle.seeds(20))
def test_a_few_heavy_points_in_several_strips(seed):
    """Their weights fill 61 bits between them, so no sum may take a point once for each row of the stencil."""
    rng = np.random.default_rng(seed)
    X, weights = rng.random((6, 3)) * 3, rng.choice([876, 1022], 6)
    oracle.assert_same(DBSCAN(1, min_samples=1000).fit(X, sample_weight=weights), oracle.dbscan(X, 1, 1000, weights))


@pytest.mark.parametrize("seed", oracle.seeds(60))
def test_the_sphere(seed, threaded):
    rng = np.random.default_rng(seed)
    centre = [rng.choice([0, 48, -33, 89.99, -90]), rng.choice([0, 11, 180, -179.99, 731])]
    spread = rng.choice([0.0001, 0.03, 3, 100])
    X = centre + (blobs(540, 2, seed, centers=5, noise=0.3) - 0.5) * spread
    X[: rng.choice([0, 3, 200])] = rng.choice([0, 25])  # fill values, or a second city
    X[:, 0] = np.degrees(np.arcsin(np.sin(np.radians(X[:, 0]))))
    X, new, eps = X[:500], X[500:], spread * rng.choice([700, 3000, 300_000])
    expected = oracle.cluster(oracle.geographic_neighbours(X, X, eps), 6)
    for model, unit in [
        (DBSCAN(eps, min_samples=6, metric="geographic"), np.asarray),
        (DBSCAN(eps / oracle.EARTH_RADIUS, min_samples=6, metric="haversine", algorithm="ball_tree"), np.radians),
    ]:
        oracle.assert_same(model.fit(unit(X)), expected)
        near = oracle.geographic_neighbours(new, X, eps)
        assert_array_equal(model.predict(unit(new)), oracle.lowest_label(near, *expected))
    if eps > 20:
        assert not threaded.built_a_tree()


@pytest.mark.parametrize("name", CASES)
def test_hard_inputs_against_the_oracle(name):
    X, eps, min_samples = CASES[name](2000)
    model = DBSCAN(eps, min_samples=min_samples).fit(X)
    oracle.assert_same(model, oracle.dbscan(X, eps, min_samples))
    assert_array_equal(model.predict(X), model.labels_)


@pytest.mark.parametrize("name", CASES)
def test_hard_inputs_at_400_000_rows(name, threaded):
    X, eps, min_samples = CASES[name](400_000)
    model = DBSCAN(eps, min_samples=min_samples, n_jobs=2).fit(X)
    threaded.assert_shared("counting")
    rows = np.random.default_rng(0).integers(0, len(X), 25)
    near = oracle.neighbours(X[rows], X, eps)
    assert_array_equal(np.isin(rows, model.core_sample_indices_), near.sum(axis=1) >= min_samples)
    assert_array_equal(model.labels_[rows], oracle.lowest_label(near, model.labels_, model.core_sample_indices_))
    if name in ("diagonal_lanes", "tilted_sheets"):
        assert np.bincount(model.labels_) == pytest.approx([200_000] * 2, rel=0.01)
    else:
        with _threads.ThreadPool(2, len(X)) as pool:
            marks = _routes.cluster_points(X, Ball(eps, X.shape[1]), Density(min_samples), pool, grids=0)
            assert_array_equal(model.labels_, read_marks(marks, pool)[0])


@pytest.mark.parametrize("eps", [5e-324, 1e-200, 1e-160, 1e160, 1e200, 1.7e308])
@pytest.mark.parametrize("dim", [2, 20])
def test_an_eps_whose_square_is_out_of_range(eps, dim):
    X = np.random.default_rng(0).choice([0, 1e-170, 1e-161, 1e-150, 1, 1e155, 1e300, -1.7e308], (80, 1)) * np.ones(dim)
    oracle.assert_same(DBSCAN(eps, min_samples=9).fit(X), oracle.dbscan(X, eps, 9))


def test_pairs_beyond_the_budget_are_found_again(monkeypatch):
    monkeypatch.setattr(_pairs, "LEAST_BUDGET", 0)
    X, weights = blobs(900, 16, centers=3), np.random.default_rng(0).normal(0.1, 0.3, 900)
    model = DBSCAN(0.08, min_samples=20).fit(X, sample_weight=weights)
    oracle.assert_same(model, oracle.dbscan(X, 0.08, 20, weights))
    assert 0 < len(model.core_sample_indices_) < 800


@pytest.mark.parametrize("metric", ["euclidean", "canberra"])
@pytest.mark.parametrize("algorithm", ["brute", "ball_tree"])
def test_block_edges(metric, algorithm, monkeypatch, threaded):
    X = blobs(700, 14, centers=6) + 1
    whole = DBSCAN(0.06, metric=metric, algorithm=algorithm).fit_predict(X)
    monkeypatch.setattr(tuning, "BLOCK_ROWS", 100)
    monkeypatch.setattr(tuning, "BLOCK_COLUMNS", 200)
    monkeypatch.setattr(tuning, "MOST_PAIRS", 1)
    model = DBSCAN(0.06, metric=metric, algorithm=algorithm, n_jobs=2).fit(X)
    threaded.assert_shared()
    assert whole.max() > 1
    assert_array_equal(model.labels_, whole)
    assert_array_equal(model.predict(X), whole)
