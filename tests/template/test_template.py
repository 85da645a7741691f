import pickle
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import oracle
from asv_benchmarks.benchmarks.workloads import blobs
from gridclust import DBSCAN, TemplateDBSCAN
from gridclust._base.threads import SERIAL
from gridclust._geometry.metrics import PLANE
from gridclust._template import estimator as template_estimator
from gridclust._template import far, filter
from gridclust._template.chunks import describe_chunk
from gridclust._template.tiling import Tiling


def plain_filter(X, eps, min_samples):
    """M ⊗ G for the cells in order of row and column, and each point's label."""
    places = (np.floor(X * (2 / eps) * 2**16) + 0.5) / 2**16
    members = defaultdict(list)
    for place in places:
        members[int(np.floor(place[1])), int(np.floor(place[0]))].append(place)
    cells = np.array(sorted(members))
    centroids = np.array([np.mean(members[tuple(cell)], axis=0) for cell in cells])
    sums = []
    for (row, column), (right, upper) in zip(cells, centroids % 1 >= 0.5, strict=True):
        counts = [[len(members.get((row + up, column + across), [])) for across in (-1, 0, 1)] for up in (-1, 0, 1)]
        sums.append((filter.derive_templates()[int(upper), int(right)] * counts).sum())
    in_reach = oracle.neighbours(cells, cells, 2, p=np.inf) @ [len(members[tuple(cell)]) for cell in cells]
    cores = np.flatnonzero(np.minimum(filter.estimate_neighbours(np.array(sums)), in_reach) >= min_samples)
    touching = oracle.neighbours(cells, cells, 1, p=np.inf)
    labels = np.full(len(cells), -1)
    labels[cores] = oracle.cluster((touching | oracle.neighbours(centroids, centroids, 2))[np.ix_(cores, cores)], 1)[0]
    by_cell = dict(zip(map(tuple, cells), oracle.lowest_label(touching, labels, cores), strict=True))
    return sums, [by_cell[int(np.floor(y)), int(np.floor(x))] for x, y in places]


@pytest.mark.parametrize("seed", oracle.seeds(20))
def test_the_kernels_match_plain_numpy(seed):
    rng = np.random.default_rng(seed)
    X, eps, min_samples = blobs(900, 2, seed, centers=8) - 0.5, rng.choice([0.008, 0.02, 0.06]), rng.choice([1, 4, 15])
    sums, labels = plain_filter(X, eps, min_samples)
    chunk, records, _ = describe_chunk(X, Tiling(eps, PLANE), SERIAL)
    assert_array_equal(filter.aggregate(chunk.keys, records, 0, SERIAL), sums)
    assert_array_equal(TemplateDBSCAN(eps, min_samples=min_samples).fit_predict(X), labels)


def test_the_templates_are_shares_of_area():
    points = np.random.default_rng(0).uniform(-1, 2, (900_000, 2))
    near = np.hypot(*(points - [0.25, 0.75]).T) <= 2  # from the upper left quadrant
    shares = np.histogram2d(points[near, 1], points[near, 0], 3, [[-1, 2]] * 2)[0] / 100_000
    assert filter.derive_templates()[1, 0] == pytest.approx(shares, abs=0.012)
    assert filter.derive_templates()[1, 0, 0, 2] == pytest.approx(0.75, abs=0.03)


def test_figure_1_a_core_point_with_no_dense_cell_near():
    X = [[0.25, 0.25], [-0.1, 0.2], [0.6, 0.3], [0.2, -0.1], [0.3, 0.6], [7, 7]]
    assert np.unique(np.floor(np.array(X) * 2), axis=0).shape == (6, 2)
    assert TemplateDBSCAN(1, min_samples=4).fit_predict(X).tolist() == [0, 0, 0, 0, 0, -1]


@pytest.mark.parametrize("metric", ["euclidean", "geographic"])
@pytest.mark.parametrize("seed", oracle.seeds(6))
def test_any_chunks_end_in_the_model_of_one_fit(seed, metric, threaded):
    rng = np.random.default_rng(seed)
    X = blobs(40_000, 2, seed) + [50, 179.5]
    parameters = {"eps": 0.004 if metric == "euclidean" else 400, "min_samples": 12, "metric": metric}
    whole, model = TemplateDBSCAN(**parameters, n_jobs=2).fit(X), TemplateDBSCAN(**parameters)
    threaded.assert_shared("filtering", "linking", "borders")
    for chunk in np.split(rng.permutation(X), np.unique(rng.integers(1, len(X), 12))):
        model.partial_fit(chunk)
        if rng.random() < 0.3:
            model = pickle.loads(pickle.dumps(model))
        if rng.random() < 0.3:
            assert_array_equal(model.labels_, model.predict(chunk))
    assert model.n_cells_ == whole.n_cells_
    assert_array_equal(model.predict(X), whole.labels_)
    assert_array_equal(model.labels_, whole.predict(chunk))


@pytest.mark.parametrize("centre", [(0, 0), (48, 11), (-70, 180), (90, 0), (-89.99, -180)])
def test_the_sphere_agrees_with_exact_dbscan(centre):
    middle = oracle.unit_vectors([centre])[0]
    offsets = (
        (blobs(6000, 2, 1, centers=6) - blobs(1, 2, 1, centers=6, noise=0)) * 0.002 @ np.linalg.svd([middle])[2][1:]
    )
    x, y, z = (middle + offsets).T
    X = np.degrees([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)]).T
    ours, exact = (kind(150, min_samples=10, metric="geographic").fit_predict(X) for kind in (TemplateDBSCAN, DBSCAN))
    assert adjusted_rand_score(ours, exact) > 0.97
    assert_array_equal(
        TemplateDBSCAN(150 / oracle.EARTH_RADIUS, min_samples=10, metric="haversine").fit_predict(np.radians(X)), ours
    )


def test_fill_values_do_no_harm():
    X = np.array([[0, 0], [1e30, 0], [5e9, 5e9], [-1.7e308, 1.7e308]]).repeat([5, 5, 5, 1], axis=0)
    labels = TemplateDBSCAN(1).fit_predict(X)
    assert sorted(np.unique(labels, return_counts=True)[1]) == [1, 5, 5, 5]


def test_cells_do_not_repeat():
    model = TemplateDBSCAN().fit(np.random.default_rng(0).uniform(-1.4, 1.4, (900, 2)))
    assert model.predict([[2**31 - 1, 0], [0, 2**29], [-(2**40), 2**40], [0, 0]]).tolist() == [-1, -1, -1, 0]


@pytest.mark.parametrize("seed", oracle.seeds(30))
def test_groups_anywhere_on_the_plane_match_plain_numpy(seed):
    """Groups lie across the rim of the near cells, and at multiples of the range of the keys."""
    rng = np.random.default_rng(seed)
    centres = rng.choice([0, 0, 1, -1, 2, -2, 4, -4, 8, 64], (8, 2)) * far.NEAR / 2
    X = centres.repeat(60, axis=0) + rng.normal(0, 1.3, (480, 2))
    labels = plain_filter(X, 1, 6)[1]
    assert_array_equal(TemplateDBSCAN(1, min_samples=6).fit_predict(X), labels)
    model = TemplateDBSCAN(1, min_samples=6)
    for chunk in np.array_split(X[:: rng.choice([1, -1])], rng.choice([3, 8, 100])):
        model.partial_fit(chunk)
        if rng.random() < 0.2:
            model = pickle.loads(pickle.dumps(model))
    assert len(model._model.far.settled()[0]) > 0
    assert_array_equal(model.predict(X), labels)
    assert_array_equal(model.labels_, model.predict(chunk))
    assert model.n_cells_ == len(np.unique(np.floor(X * 2), axis=0))


@pytest.mark.parametrize("offset", [2**28 - 1, 2**28, -(2**28), -(2**28) - 1, 2**40])
def test_new_points_beside_far_cells(offset):
    X = np.array([[0, 0], [offset, 0], [offset + 2.5, 0], [offset + 9, 7]]).repeat([20, 5, 5, 5], axis=0)
    queries = np.mgrid[-3:12:0.5, -2:9:0.5].reshape(2, -1).T
    expected = TemplateDBSCAN(1).fit(X[20:] - [offset, 0]).predict(queries)
    found = TemplateDBSCAN(1).fit(X).predict(queries + [offset, 0])
    assert_array_equal(found < 0, expected < 0)
    assert adjusted_rand_score(found, expected) == 1


def test_data_far_from_zero_has_no_far_cells():
    X = np.round(blobs(2000, 2) * 2**10) / 8
    model = TemplateDBSCAN(1).fit(X + [1.7e12, -5e9])
    assert_array_equal(model.labels_, TemplateDBSCAN(1).fit_predict(X))
    assert len(model._model.far.settled()[0]) == 0


@pytest.mark.parametrize("eps", [1, 1e-300, 1e-320])
def test_huge_values_are_near_only_their_equals(eps):
    values = np.array([-1.7e308, -1e308, -1e30, 1e30, np.nextafter(1e30, 2e30), 1e308, 1.7e308])
    X = np.column_stack([values, np.zeros(7)])
    model = TemplateDBSCAN(eps).fit(X.repeat(5, axis=0))
    assert model.predict(X).tolist() == list(range(7))
    assert model.predict([[np.nextafter(1e30, 0), 0], [1e30, 9]]).tolist() == [-1, -1]


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_values_that_are_not_finite_are_no_far_cells(value):
    with pytest.raises(ValueError, match="in row 2"):
        TemplateDBSCAN().fit([[0, 0], [1e30, 0], [0, value]])


def test_too_many_far_cells_are_refused(monkeypatch):
    monkeypatch.setattr(far, "MOST_FAR", 3)
    model = TemplateDBSCAN().fit([[0, 0]]).partial_fit([[1e12, 0], [2e12, 0], [3e12, 0]] * 9)
    with pytest.raises(ValueError, match="limit"):
        model.partial_fit([[0, 9], [4e12, 0]])
    assert model.n_cells_ == 4


def test_format_1_with_cells_far_from_zero():
    """Written by 0.1.0: TemplateDBSCAN(1).fit(X[:15]).partial_fit(X[15:])."""
    X = np.array([[0, -4e8], [0, 0], [2**28 - 0.25, 0], [2**28, 0], [-5e8, 3], [7, 7], [9, 5e8]]).repeat(5, axis=0)[:-1]
    model = pickle.loads((Path(__file__).parents[1] / "pickles/format-1/wide_template.pickle").read_bytes())
    assert model.predict(X[::5]).tolist() == [0, 1, 2, 2, 3, 4, -1]
    assert_array_equal(model.labels_, model.predict(X[15:]))
    assert model.partial_fit(X[-1:]).labels_.tolist() == [5]
    assert model.n_cells_ == 7


def test_format_1_with_rows_beyond_the_period_of_its_cells():
    """Written by 0.1.0, as TemplateDBSCAN(1).fit(X[:15]).partial_fit(X[15:-2]). The labels are those that it gave."""
    X = np.array([[1.7e9, 3], [0, 0], [-4e12, 7e11], [9.97e36] * 2, [2**29, -(2**29) - 1], [3e9, 3e9]]).repeat(5, 0)
    opened = pickle.loads((Path(__file__).parents[1] / "pickles/format-1/repeating_template.pickle").read_bytes())
    for model in (pickle.loads(pickle.dumps(opened)), opened):
        assert model.predict(X[::5]).tolist() == model.predict(X[::5] + 0.5).tolist() == [2, 1, 0, 3, 4, -1]
        assert model.labels_.tolist() == [3] * 5 + [4] * 5 + [-1] * 3
        with pytest.raises(ValueError, match="NaN"):
            model.partial_fit([[np.nan, 0]])
        assert model.partial_fit(X[-2:]).predict(X[::5]).tolist() == [3, 2, 1, 4, 5, 0]
        assert model.n_cells_ == 6
    assert opened.fit([[0, 0]] * 5).predict([[2**30, 0]]).tolist() == [-1]  # the cells of a new fit do not repeat


@pytest.mark.parametrize("place", [(0, 0), (48, 11), (0, 180), (90, 0), (-90, 0), (89.999995, 130)])
@pytest.mark.parametrize("metric", ["euclidean", "geographic"])
@pytest.mark.parametrize("min_samples", [5, 100])
def test_fewer_points_than_min_samples_are_no_cluster(min_samples, metric, place):
    model = TemplateDBSCAN(1, min_samples=min_samples, metric=metric)
    assert set(model.fit_predict([place] * (min_samples - 1))) == {-1}
    assert set(model.fit_predict([place] * min_samples)) == {0}


def test_no_point_counts_twice_round_a_pole():
    X = [[90, longitude] for longitude in (-120, 0, 120)] * 3
    assert set(TemplateDBSCAN(1, min_samples=10, metric="geographic").fit_predict(X)) == {-1}
    assert set(TemplateDBSCAN(1, min_samples=9, metric="geographic").fit_predict(X)) == {0}


def test_the_cells_cannot_change_under_the_counts():
    with pytest.raises(ValueError, match="Call fit"):
        TemplateDBSCAN(1).fit([[0, 0]]).set_params(eps=2).partial_fit([[0, 0]])


def test_agreement_on_real_data(real):
    from asv_benchmarks.tables.template import agreement_sets, compare

    noise, rand = np.mean([compare(*arguments) for arguments in agreement_sets().values()], axis=0)
    assert noise >= 0.97
    assert rand >= 0.89


@parametrize_with_checks([TemplateDBSCAN()])
def test_estimator_checks(estimator, check, monkeypatch):
    """A third of the checks bring other than two columns. Their tables are read and checked whole, as any is; then
    the cells are made from the first and the last column."""
    as_points = template_estimator._as_points
    monkeypatch.setattr(template_estimator, "_as_points", lambda table, *rest: as_points(table[:, [0, -1]], *rest))
    check(estimator)


@pytest.mark.parametrize("call", ["fit", "partial_fit"])
@pytest.mark.parametrize("n_columns", [1, 3])
def test_other_than_two_columns_are_refused(call, n_columns):
    with pytest.raises(ValueError, match=f"needs 2 columns, but X has {n_columns}"):
        getattr(TemplateDBSCAN(), call)(np.ones((9, n_columns)))
