"""The choice between tree and products, the hand-over between them, merged rows and projections."""

from unittest.mock import Mock

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist

import oracle
from asv_benchmarks.benchmarks.route_inputs import FORCED, forced, on_subspace, one_hot, random_case
from gridclust import DBSCAN, k_distances
from gridclust._base.threads import SERIAL, ThreadPool
from gridclust._geometry.ball import CHEBYSHEV, EUCLIDEAN, MANHATTAN, Ball
from gridclust._routes import choose, costs, duplicates, nearest, tree, tuning
from gridclust._routes.kdtree import LEAF, build_tree
from gridclust._routes.products import ProductFinder
from gridclust._stages.density import Density
from gridclust._stages.numbering import read_marks


@pytest.fixture
def spy(monkeypatch):
    def watch(module, name):
        monkeypatch.setattr(module, name, mock := Mock(wraps=getattr(module, name)))
        return mock

    return watch


@pytest.mark.parametrize("seed", oracle.seeds(12))
def test_a_tree_holds_each_point_once_in_boxes_that_fit(seed):
    rng = np.random.default_rng(seed)
    X, _ = oracle.awkward_points(rng, int(rng.choice([1, 32, 33, 1000])), int(rng.choice([2, 5, 20])))
    built = build_tree(X, SERIAL)
    assert_array_equal(np.sort(built.rows), np.arange(len(X)))
    assert_array_equal(built.leaves.transpose(0, 2, 1).reshape(-1, built.dim)[: len(X)], X[built.rows])

    def check(first, last):
        middle, inside = (first + last) // 2, X[built.rows[first * LEAF : last * LEAF]]
        box = built.boxes[2 * first if last - first == 1 else 2 * middle - 1]
        assert_array_equal(box, np.concatenate([inside.min(axis=0), inside.max(axis=0)]))
        if last - first > 1:
            check(first, middle)
            check(middle, last)

    check(0, len(built.leaves))


@pytest.mark.parametrize("k", [1, 3, 40, 500])
def test_one_tree_serves_every_norm(k):
    X = np.round(np.random.default_rng(k).normal(size=(500, 5)), 1)
    built, asked = build_tree(X, SERIAL), np.arange(0, 500, 3)
    for norm, metric in [(EUCLIDEAN, "sqeuclidean"), (MANHATTAN, "cityblock"), (CHEBYSHEV, "chebyshev")]:
        expected = np.sort(cdist(X[asked], X, metric))[:, k - 1]
        assert_allclose(nearest.find_in_tree(built, asked, k, norm, SERIAL), expected, rtol=1e-14)


@pytest.mark.parametrize("seed", oracle.seeds(15))
def test_either_route_gives_the_same(seed):
    _, X, eps, min_samples = random_case(seed, most_work=5e7)
    new = X[:300] + np.random.default_rng(seed).normal(0, eps / np.sqrt(X.shape[1]), X[:300].shape)
    expected = oracle.dbscan(X, eps, min_samples)
    for route in FORCED:
        with forced(route):
            model = DBSCAN(eps, min_samples=min_samples, n_jobs=2).fit(X)
            oracle.assert_same(model, expected)
            assert_array_equal(model.predict(new), oracle.lowest_label(oracle.neighbours(new, X, eps), *expected))
            assert_allclose(k_distances(X, min_samples), np.sort(cdist(X, X))[:, min_samples - 1], rtol=1e-9)


@pytest.mark.parametrize(
    ("dim", "intrinsic", "eps", "in_tree"),
    [(13, 13, 4, True), (64, 64, 11, True), (40, 2, 0.3, True), (12, 12, 1.5, False), (64, 64, 6, False)],
)
def test_a_fit_takes_the_route_with_less_work(dim, intrinsic, eps, in_tree, spy):
    """The first two have so many neighbours that counting stops at once, though the tree can prune nothing."""
    by_tree = spy(choose, "cluster_in_tree")
    DBSCAN(eps, n_jobs=1).fit(on_subspace(5000, dim, intrinsic, np.random.default_rng(0)))
    assert by_tree.called == in_tree


@pytest.mark.parametrize(("dim", "intrinsic", "in_tree"), [(13, 2, True), (64, 3, True), (64, 64, False)])
def test_k_distances_take_the_route_with_less_work(dim, intrinsic, in_tree, spy, monkeypatch):
    monkeypatch.setattr(nearest, "count_openmp_threads", lambda _: 1)
    by_products = spy(nearest, "find_by_products")
    k_distances(on_subspace(3000, dim, intrinsic, np.random.default_rng(0)), n_jobs=1)
    assert by_products.called != in_tree


@pytest.mark.parametrize(("eps", "in_tree"), [(4, False), (9, True)])
def test_few_rows_take_the_tree_if_many_pairs_are_near(eps, in_tree, spy):
    by_tree = spy(choose, "cluster_in_tree")
    DBSCAN(eps).fit(np.random.default_rng(0).normal(size=(200, 20)))
    assert by_tree.called == in_tree


def test_k_distances_are_tried_on_the_rows_that_need_a_search(spy, monkeypatch):
    """A row with a copy finds it at once in the tree. But those are not searched, and the others read every leaf."""
    monkeypatch.setattr(nearest, "count_openmp_threads", lambda _: 1)
    monkeypatch.setattr(tuning, "ROUGH_LEAF", 1)  # so that products beat reading every leaf
    X, by_products = np.random.default_rng(0).normal(size=(3000, 80)), spy(nearest, "find_by_products")
    k_distances(np.vstack([X, X[:2200]]), 2, n_jobs=1)
    assert by_products.called


def test_nearest_rows_that_products_cannot_tell_apart_go_to_the_tree(spy):
    rng, by_tree = np.random.default_rng(0), spy(nearest, "find_in_tree")
    X = rng.random((2000, 13))
    X[:, 0] = rng.choice(rng.uniform(0, 1e9, 40), 2000)
    with forced("products"):
        assert_allclose(k_distances(X), np.sort(cdist(X, X))[:, 4], rtol=1e-14)
    by_tree.assert_called_once()


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_linking_and_borders_hand_over_to_products(n_jobs, spy):
    X = np.random.default_rng(0).normal(size=(2500, 40))
    linked, attached = spy(tree, "link_pairs"), spy(tree, "PairIndex")
    with ThreadPool(n_jobs, 1e9) as pool:
        marks = tree.cluster_in_tree(X, build_tree(X, pool), Ball(5.9, 40), Density(3), pool, may_hand_over=True)
    assert linked.called and attached.called
    labels, core_rows = oracle.dbscan(X, 5.9, 3)
    assert 500 < len(core_rows) < np.count_nonzero(labels >= 0) < 2400
    assert_array_equal(read_marks(marks, SERIAL)[0], labels)


def test_linking_goes_on_in_the_tree_after_one_slow_chunk(spy, monkeypatch):
    X, trial = on_subspace(3000, 20, 2, np.random.default_rng(0)), spy(costs, "try_searches")
    monkeypatch.setattr(costs.ProductPlan, "beats", lambda *_: True)
    monkeypatch.setattr(tree, "link_pairs", None)
    marks = tree.cluster_in_tree(X, build_tree(X, SERIAL), Ball(0.3, 20), Density(1), SERIAL, may_hand_over=True)
    trial.assert_called_once()
    assert_array_equal(read_marks(marks, SERIAL)[0], oracle.dbscan(X, 0.3, 1)[0])


def test_predict_chooses_by_its_queries(spy):
    X, by_products = np.random.default_rng(0).normal(size=(4000, 40)), spy(tree, "PairIndex")
    model = DBSCAN(5.5, min_samples=1, n_jobs=1).fit(X)
    assert (model.predict(X[:400] + 100) == -1).all()  # outside the root's box
    assert not by_products.called
    assert_array_equal(model.predict(X[:400]), model.labels_[:400])
    assert_array_equal(model.predict(X[7:9]), model.labels_[7:9])
    assert by_products.call_count == 2


WEIGHTS = [[1], [0, 1, 3], [0.1], [0.1, 0.2, 0.7], [-1.1, 0, 0.1, 1, 2], [1, 1, 1e-300, -1e-300, 1e200, -1e200]]


@pytest.mark.parametrize("seed", oracle.seeds(72))
def test_merged_rows_keep_labels_cores_and_weights(seed, spy, monkeypatch):
    monkeypatch.setattr(tuning, "LEAST_ROWS_TO_MERGE", 0)
    monkeypatch.setattr(tuning, "LEAST_ROWS_TO_TRY", 64)
    rng, merged = np.random.default_rng(seed), spy(duplicates, "MergedDensity")
    distinct, eps = oracle.awkward_points(rng, int(rng.choice([1, 20, 150])), int(rng.choice([4, 7, 20])))
    X, min_samples = distinct[rng.integers(0, len(distinct), 500)], int(rng.choice([1, 3, 8, 40]))
    weights = rng.choice(WEIGHTS[seed % 6], 500)
    expected = oracle.dbscan(X, eps, min_samples, weights)
    table = sparse.csr_matrix(np.hstack([X, np.zeros((500, 200))])) if rng.random() < 0.3 else X
    with forced(rng.choice(list(FORCED))):
        model = DBSCAN(eps, min_samples=min_samples).fit(table, sample_weight=weights)
        oracle.assert_same(model, expected)
        assert_array_equal(model.predict(table), expected[0])
    assert merged.called


def test_merged_weights_are_not_rounded():
    """As floats, the first row's weights add up to 1e16, and the second row's then cancel it."""
    X, weights = np.zeros((3000, 5)), np.zeros(3000)
    X[2:, 0], weights[:3] = 0.5, [1e16, 1, -1e16]
    assert len(DBSCAN(1, min_samples=1).fit(X, sample_weight=weights).core_sample_indices_) == 3000


def test_one_hot_rows_are_searched_once_each(spy):
    X, searched = one_hot(20_000), spy(choose, "_cluster_off_grid")
    assert (DBSCAN(1.5).fit_predict(X) == 0).all()
    assert len(searched.call_args.args[0]) == 1000


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_rows_with_one_digest_are_not_merged(form, monkeypatch):
    X = form(one_hot(3000, 50))
    assert len(duplicates.find_equal_rows(X).firsts) == 50
    monkeypatch.setattr(duplicates, "digest_with_tags", lambda points, _: np.zeros(points.shape[0], np.uint64))
    assert duplicates.find_equal_rows(X) is None


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("k", [1, 3, 9, 2500])
def test_k_distances_of_merged_rows(k, form, spy):
    rng, grouped = np.random.default_rng(k), spy(duplicates, "EqualRows")
    X = (rng.random((600, 60)) * (rng.random((600, 60)) < 0.05))[rng.integers(0, 600, 2500)]
    assert_allclose(k_distances(form(X), k), np.sort(cdist(X, X))[:, k - 1], rtol=1e-12)
    assert grouped.called


@pytest.mark.parametrize("seed", oracle.seeds(30))
def test_a_projection_loses_no_pair(seed):
    """Half the time the points lie in the span of the axes, so that the bound is tight and ties hang on rounding."""
    rng = np.random.default_rng(seed)
    X, eps = oracle.awkward_points(rng, 400, int(rng.choice([3, 20])))
    X = np.ascontiguousarray(np.hstack([X, np.zeros((400, 30))]))
    axes = np.ascontiguousarray(costs.find_leading_axes(X, 8, eps))
    assert_allclose(axes.T @ axes, np.eye(8), atol=1e-14)
    finder, near = ProductFinder(X, Ball(eps, X.shape[1]), axes), oracle.neighbours(X, X, eps)
    for parts, expected in [(finder.own_pairs(SERIAL), np.triu(near, 1)), (finder.pairs_with(X, SERIAL), near)]:
        found = sorted(pair for part in parts for pair in part.tolist())
        assert found == np.argwhere(expected).tolist()


def test_near_duplicates_are_found_by_projection_and_far_neighbours_without(spy, monkeypatch):
    monkeypatch.setattr(tuning, "AXES_SHARE", 1)
    rng, finders = np.random.default_rng(0), spy(costs, "ProductFinder")
    X = rng.normal(size=(2000, 200)) / np.arange(1, 201) ** 0.3
    X[:600] = X[600:1200] + rng.normal(0, 0.06, (600, 200))
    for eps, is_projected in [(0.03, True), (0.85, False)]:
        with forced("products"):
            model = DBSCAN(eps, min_samples=2, metric="cosine", n_jobs=1).fit(X)
        assert (finders.call_args.args[2] is not None) == is_projected
        oracle.assert_same(model, oracle.cluster(cdist(X, X, "cosine") <= eps, 2))
        assert len(model.core_sample_indices_) > 300
