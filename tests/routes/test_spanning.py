"""Core distances, the spanning tree and the nearest reachable row, against all pairs."""

import math

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from gridclust import k_distances
from gridclust._base.threads import SERIAL, ThreadPool
from gridclust._geometry.ball import EUCLIDEAN, Ball
from gridclust._geometry.minkowski import root_upward
from gridclust._routes import nearest, spanning
from gridclust._routes.kdtree import build_tree
from gridclust._routes.spanning import CoreTree, find_reachable, span
from oracle import seeds

NORMS = [2.0, 1.0, math.inf, 3.0, 1.5]
power = np.vectorize(math.pow)  # NumPy's own may round otherwise than the C library's


def reduced_distances(A, B, p):
    totals = np.zeros((len(A), len(B)))
    with np.errstate(over="ignore"):
        for a, b in zip(A.T, B.T, strict=True):
            gaps = np.abs(a[:, None] - b)
            if p == math.inf:
                totals = np.maximum(totals, gaps)
            else:
                totals += gaps if p == 1 else gaps * gaps if p == 2 else power(gaps, p)
    return totals


def prim(weights):
    """The sorted weights of a minimal spanning tree."""
    outside, nearest, found = np.arange(1, len(weights)), weights[0, 1:], []
    while len(outside):
        best = nearest.argmin()
        found.append(nearest[best])
        nearest = np.delete(np.minimum(nearest, weights[outside[best], outside]), best)
        outside = np.delete(outside, best)
    return np.sort(found)


def check_tree(X, p, k, pool=SERIAL):
    found, distances = span(X, Ball(1.0, X.shape[1], p), k, pool), reduced_distances(X, X, p)
    core = np.sort(distances, axis=1)[:, k - 1]
    weights = np.maximum(distances, np.maximum.outer(core, core))
    assert_array_equal(found.core, core)
    assert_array_equal(found.weight, weights[found.first, found.second])
    assert_array_equal(np.sort(found.weight), prim(weights))
    graph = sparse.coo_matrix((np.ones(len(X) - 1), (found.first, found.second)), shape=weights.shape)
    assert connected_components(graph, directed=False)[0] == 1


def draw(rng, n, dim):
    """Clusters of mixed widths in noise: continuous, rounded so that distances tie, or with piles of equal rows."""
    centres, widths = rng.random((6, dim)), 10 ** rng.uniform(-3, -0.5, (6, 1))
    which = rng.integers(0, 6, n)
    X = np.where(rng.random((n, 1)) < 0.1, rng.random((n, dim)), centres[which])
    X += widths[which] * rng.normal(size=(n, dim))
    kind = rng.integers(4)
    if kind == 1:
        return np.round(X * rng.choice([4, 30, 200]))
    if kind == 2:
        return X[np.minimum(rng.zipf(1.3, n), n) - 1]
    return X * 10 ** rng.uniform(-6, 6)


@pytest.mark.parametrize("seed", seeds(12))
@pytest.mark.parametrize("p", NORMS)
def test_the_tree_is_minimal(seed, p):
    rng = np.random.default_rng([seed, NORMS.index(p)])
    n = rng.integers(100, 900 if p in NORMS[:3] else 300)
    check_tree(draw(rng, n, rng.choice([2, 2, 3, 3, 5, 9])), p, rng.choice([1, 2, 3, 5, 10, 17, 22, 23, 90]))


@pytest.mark.parametrize("n", [1, 2, 3, 31, 32, 33, 64, 65])
def test_few_points(n):
    X = np.random.default_rng(n).random((n, 2))
    for k in {1, min(2, n), n}:
        check_tree(X, 2.0, k)


@pytest.mark.parametrize("k", [1, 4, 5, 6, 40])
@pytest.mark.parametrize("p", NORMS[:3])
def test_a_lattice_where_all_edges_tie(p, k):
    check_tree(np.random.default_rng(0).permutation(np.indices((25, 25), float).reshape(2, -1).T), p, k)


@pytest.mark.parametrize("k", [1, 5, 50])
def test_equal_rows_alone(k):
    check_tree(np.ones((300, 3)), 2.0, k)


@pytest.mark.parametrize("dim", [2, 7])
@pytest.mark.parametrize("k", [2, 60, 120])
def test_distances_that_overflow_are_infinite(k, dim):
    X = np.random.default_rng(0).random((250, dim))
    X[:100, 0] = 1e200
    X[100:150, 1] = -1e300
    check_tree(X, 2.0, k)


@pytest.mark.parametrize("scale", [1e-170, 1e-160, 1e-22, 1e-18, 1e14, 1e19, 1e153])
@pytest.mark.parametrize(("p", "dim", "k"), [(2.0, 2, 40), (2.0, 7, 4), (1.9, 2, 4)])
def test_scales_near_the_ends_of_float32_and_float64(scale, p, dim, k):
    check_tree(np.random.default_rng(0).normal(size=(200, dim)) * scale, p, k)


@pytest.fixture
def spaces(monkeypatch):
    """The spaces that were searched. No input goes to the matrix of products instead."""
    made = []
    monkeypatch.setattr(spanning, "_is_matrix_faster", lambda *_: False)
    monkeypatch.setattr(spanning, "prepare_space", lambda *args: made.append(nearest.prepare_space(*args)) or made[-1])
    return made


@pytest.mark.parametrize("seed", seeds(16))
def test_many_columns_on_rough_leaves(seed, spaces):
    rng = np.random.default_rng(seed)
    n, dim = rng.integers(300, 900), rng.choice([6, 11, 24, 65])
    X = rng.normal(size=(n, dim)) if seed % 4 == 0 else draw(rng, n, dim)
    check_tree(X + rng.choice([0, 1e6]) * np.ptp(X), 2.0, rng.choice([1, 2, 6, 30]))
    assert spaces[0].rough_leaves is not None


@pytest.mark.parametrize("seed", seeds(6))
def test_near_ties_that_float32_cannot_tell_apart(seed, spaces):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, 3, (600, 7)) * 0.7 + rng.normal(0, 1e-9, (600, 7))
    X[:20] += rng.choice([0, 300]) * rng.normal(size=(20, 7))
    check_tree(X, 2.0, rng.choice([1, 4, 25]))
    assert spaces[0].rough_leaves is not None


@pytest.mark.parametrize("seed", seeds(6))
@pytest.mark.parametrize("p", NORMS[:3])
def test_a_large_min_samples(seed, p):
    rng = np.random.default_rng([seed, NORMS.index(p)])
    check_tree(draw(rng, 1500, rng.choice([2, 3, 7])), p, rng.choice([200, 512, 900, 1500]))


def test_windows_spare_a_large_min_samples_most_leaves():
    tree, k = build_tree(np.random.default_rng(0).random((20_000, 2)), SERIAL), 10_000
    space = nearest.prepare_space(tree, EUCLIDEAN, 2.0, 640, SERIAL)
    _, n_leaves, n_kept = nearest.find_kth(space, k, np.empty(20_000), None, 0, 640)
    assert n_leaves / 640 < k / 32 / 2 and n_kept / 640 < k / 4


def test_a_search_ends_at_an_edge_that_weighs_just_the_core_distance(monkeypatch):
    """With a large min_samples, most points are within a point's core distance. They need not all be looked at."""
    n_boxes, find_edges = [], spanning.in_tree.find_edges
    monkeypatch.setattr(spanning.in_tree, "find_edges", lambda *given: n_boxes.append(find_edges(*given)[0]))
    span(np.random.default_rng(0).normal(size=(20_000, 2)), Ball(1.0, 2), 4000, SERIAL)
    assert 0 < sum(n_boxes) / 20_000 < 10


@pytest.mark.parametrize("seed", seeds(6))
@pytest.mark.parametrize("p", NORMS[:3])
def test_tight_clusters_far_apart(seed, p):
    """Late in the search, leaves are in one component and small beside its lightest edge, so they walk as boxes."""
    rng = np.random.default_rng(seed)
    dim = rng.choice([2, 3, 8])
    X = rng.random((9, dim)).repeat(120, axis=0) + rng.normal(0, 0.01, (1080, dim))
    check_tree(np.vstack([X, rng.random((rng.choice([0, 40]), dim))]), p, rng.choice([1, 5]))


def test_a_long_search_looks_at_ctrl_c():
    class Interrupted(ThreadPool):
        def poll(self):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        span(np.random.default_rng(0).random((500, 2)), Ball(1.0, 2), 5, Interrupted())


@pytest.mark.parametrize("seed", seeds(8))
def test_threads_share_the_rounds(seed, threaded):
    rng = np.random.default_rng(seed)
    with ThreadPool(4, work=1500) as pool:
        check_tree(draw(rng, 1500, 2 + seed % 3), 2.0, rng.choice([1, 5, 40]), pool)
    threaded.assert_shared("core distances", "spanning")


@pytest.mark.parametrize("dim", [3, 90])
def test_core_distances_are_those_of_k_distances(dim):
    X = np.random.default_rng(3).integers(0, 30 if dim == 3 else 2, (3000, dim)) * 0.1
    assert_array_equal(root_upward(span(X, Ball(1.0, dim), 7, SERIAL).core), k_distances(X, 7))


@pytest.mark.parametrize("seed", seeds(8))
@pytest.mark.parametrize("p", NORMS)
def test_the_nearest_reachable_row(seed, p):
    rng = np.random.default_rng([seed, NORMS.index(p)])
    dim, k = rng.choice([2, 3, 6, 25]), rng.choice([1, 4, 12, 50])
    drawn = draw(rng, 400, dim)
    X, queries = drawn[:300], np.vstack([drawn[270:], drawn[:10] * 3])
    core = np.sort(reduced_distances(X, X, p), axis=1)[:, k - 1].copy()
    own, rows, reach, distance = find_reachable(CoreTree.of(X, core, SERIAL), queries, Ball(1.0, dim, p), k, SERIAL)

    distances = reduced_distances(queries, X, p)
    assert_array_equal(own, np.sort(distances, axis=1)[:, k - 1])
    reaches = np.maximum(distances, np.maximum.outer(own, core))
    best = [np.lexsort([*X.T[::-1], core, plain, mutual])[0] for plain, mutual in zip(distances, reaches, strict=True)]
    assert_array_equal(X[rows], X[best])
    assert_array_equal(reach, reaches.min(axis=1))
    assert_array_equal(distance, distances[np.arange(len(queries)), best])


@pytest.mark.parametrize("seed", seeds(24))
def test_the_matrix_of_products_gives_the_same_tree(seed, monkeypatch):
    rng, spanned, by_matrix = np.random.default_rng(seed), [], spanning.span_by_matrix
    monkeypatch.setattr(spanning, "time_by_matrix", lambda *_: 0)
    monkeypatch.setattr(spanning, "span_by_matrix", lambda *given: spanned.append(1) or by_matrix(*given))
    X = draw(rng, int(rng.integers(200, 600)), int(rng.choice([32, 70])))
    X[0] += rng.choice([0, 1e3, 1e25]) * np.ptp(X)  # beside which the others lose their digits, or underflow
    with ThreadPool(1 + seed % 2, 10**6) as pool:
        check_tree(X, 2.0, int(rng.choice([1, 2, 7, 150])), pool)
    assert spanned


@pytest.mark.parametrize("scale", [0, 1e-170, 1e160])
def test_extreme_points_in_many_columns_stay_in_the_tree(scale, monkeypatch):
    monkeypatch.setattr(spanning, "time_by_matrix", lambda *_: 0)
    monkeypatch.setattr(spanning, "span_by_matrix", None)
    check_tree(np.random.default_rng(0).normal(size=(200, 32)) * scale, 2.0, 3)
