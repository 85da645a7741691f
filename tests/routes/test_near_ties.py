"""Fit and predict where single pairs, just either side of eps, decide the result. near_ties.py draws the data."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import near_ties
import oracle
from asv_benchmarks.benchmarks.tracks import CITIES
from gridclust import DBSCAN
from near_ties import Plane, Sphere

NORMS = [2, 1, np.inf, 3, 1.5]
WEIGHINGS = [None, None, None, "whole", "fractions", "signed"]
CROWDING = {"sparse": [3, 4, 6], "crowded": [12, 40, 150]}  # min_samples, which is about the size of a pile
PLACES = {
    "a city": [(48.14, 11.58)],
    "on the equator": [(0, 0)],
    "two cities": [(40.7, -74), (-33.9, 151.2)],
    "twenty cities": CITIES,
    "the north pole": [(90, 0)],
    "both poles": [(90, 0), (-90, 0)],
    "near a pole": [(-89.99, 40)],
    "the date line": [(-17, 180)],
}


def check(space, n_rows, min_samples, rng, weighing=None, extra_rows=()):
    """Fit all rows. Then fit without the lone partners, and predict them."""
    data = near_ties.draw(space, n_rows, min_samples, rng, weighing)
    for rows in extra_rows:
        data = with_scene(data, rows)
    model = DBSCAN(min_samples=min_samples, n_jobs=rng.choice([1, 3]), **space.parameters)
    for fitted in (np.ones(len(data.X), bool), ~data.is_alone):
        labels, core_rows = near_ties.expect(space, data, fitted, min_samples)
        model.fit(data.X[fitted], sample_weight=None if data.weights is None else data.weights[fitted])
        oracle.assert_same(model, (labels[fitted], core_rows))
        assert_array_equal(model.predict(data.X), labels)


def with_scene(data, rows):
    """Add rows that are out of reach of the others."""
    n = len(rows)
    return data._replace(
        X=np.vstack([data.X, rows]).astype(data.X.dtype),
        weights=None if data.weights is None else np.append(data.weights, np.ones(n)),
        scenes=np.append(data.scenes, np.full(n, data.scenes.max() + 1)),
        is_alone=np.append(data.is_alone, np.zeros(n, bool)),
    )


def draw_eps(rng):
    return float(rng.choice([30, 30 / 1024, 1, 0.3, rng.uniform(1, 2) * 10.0 ** rng.integers(-12, 12)]))


@pytest.mark.parametrize("seed", oracle.seeds(2))
@pytest.mark.parametrize("offset", [0, -1e4, 1e8, 1e12])
@pytest.mark.parametrize("crowding", CROWDING)
@pytest.mark.parametrize("p", NORMS)
@pytest.mark.parametrize("dim", [2, 3])
def test_each_norm_at_each_offset(dim, p, crowding, offset, seed, threaded):
    rng = np.random.default_rng([seed, dim, NORMS.index(p), len(crowding), int(abs(offset))])
    weighing = rng.choice(WEIGHINGS[3:]) if seed % 2 else None
    check(Plane(draw_eps(rng), dim, p, offset), 2500, rng.choice(CROWDING[crowding]), rng, weighing)
    assert not threaded.built_a_tree()


@pytest.mark.parametrize("seed", oracle.seeds(40))
def test_wide_data_with_far_rows(seed):
    """Coordinates that are counted from the edge of the data are large here, whatever the offset."""
    rng = np.random.default_rng(seed)
    eps, dim = draw_eps(rng), rng.choice([2, 3])
    space = Plane(eps, dim, rng.choice([2, *NORMS]), rng.choice([0, 1e6]), stretch=10 ** rng.integers(0, 9))
    far = np.zeros((rng.choice([1, 200]), dim))
    far[:, rng.integers(1, dim) :] = -eps * 10.0 ** rng.choice([3, 5, 7, 9, 13, 30])
    check(space, 2500, rng.choice([3, 5, 12, 40]), rng, rng.choice(WEIGHINGS), [far])


@pytest.mark.parametrize("seed", oracle.seeds(12))
def test_float32_rows(seed):
    rng = np.random.default_rng(seed)
    space = Plane(draw_eps(rng), rng.choice([2, 3]), rng.choice([2, *NORMS]), rng.choice([0, 3000]), dtype=np.float32)
    check(space, 2500, rng.choice([3, 5, 12, 40]), rng, rng.choice(WEIGHINGS))


@pytest.mark.parametrize("seed", oracle.seeds(4))
@pytest.mark.parametrize("crowding", CROWDING)
@pytest.mark.parametrize("place", PLACES)
def test_the_sphere(place, crowding, seed, threaded):
    rng = np.random.default_rng([seed, list(PLACES).index(place), len(crowding)])
    metres = [20, 0.05, 300, 5000][seed % 4] * rng.uniform(1, 2)
    space = Sphere(metres, PLACES[place], rng.choice(["geographic", "geographic", "haversine"]))
    far = [space.move(oracle.unit_vectors([[-55, -120]]), np.zeros((1, 2)))] if rng.random() < 0.5 else []
    check(space, 2500, rng.choice(CROWDING[crowding]), rng, rng.choice(WEIGHINGS), far)
    if metres > 20:
        assert not threaded.built_a_tree()


@pytest.mark.parametrize("seed", oracle.seeds(1))
@pytest.mark.parametrize(("min_samples", "pile"), [(4, 0), (4, 800), (30, 0), (300, 0)])
@pytest.mark.parametrize(
    "space",
    [Plane(0.3, 2, offset=1e7), Plane(30, 3), Sphere(20, PLACES["a city"]), Sphere(20, CITIES)],
    ids=["2-D", "3-D", "a city", "twenty cities"],
)
def test_enough_rows_for_the_usual_thresholds(space, min_samples, pile, seed):
    rng = np.random.default_rng(seed)
    aside = space.move(space.draw_anchors(1, rng), rng.normal(-400, 0.5, (pile, space.dim)))
    check(space, 60_000 if min_samples < 10 else 32_000, min_samples, rng, None, [aside] if pile else [])


@pytest.mark.parametrize("weighing", WEIGHINGS[2:])
@pytest.mark.parametrize(
    "space",
    [Plane(30, 2, offset=1e8), Plane(30, 3, p=1), Plane(30, 3, p=3), Sphere(20, PLACES["both poles"])],
    ids=["Euclidean", "Manhattan", "p=3", "sphere"],
)
def test_the_data_is_as_delicate_as_it_claims(space, weighing):
    data = near_ties.draw(space, 300, 4, np.random.default_rng(0), weighing)
    points = space.embed(data.X)
    near = oracle.neighbours(points, points, space.radius, space.p)
    labels, core_rows = oracle.cluster(near, 4, data.weights)
    by_scenes = near_ties.expect(space, data, np.ones(len(points), bool), 4)
    assert_array_equal(by_scenes[0], labels)
    assert_array_equal(by_scenes[1], core_rows)

    first, second = data.pairs.T
    gaps = np.linalg.norm(points[first] - points[second], space.p, axis=1) / space.radius - 1
    assert np.abs(gaps).max() < 1.001e-3
    assert np.mean(np.abs(gaps) < 1e-7) > 0.3
    assert 0.25 < near[first, second].mean() < 0.75
    if isinstance(space, Plane) and space.p != 3:
        assert (gaps == 0).any()

    decisive = []
    for i, j in data.pairs:
        wrong = near.copy()
        wrong[i, j] = wrong[j, i] = not near[i, j]
        other_labels, other_cores = oracle.cluster(wrong, 4, data.weights)
        decisive.append(not (np.array_equal(labels, other_labels) and np.array_equal(core_rows, other_cores)))
    assert np.mean(decisive) > 0.6  # in a ring only the pairs on one side decide, and a copy can stand in for a row
