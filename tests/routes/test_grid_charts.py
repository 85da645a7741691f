"""Charts of the sphere: they keep neighbours together, shorten no chord by more than they say, and never overlap."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist

import grid_parts
import grid_settings
import oracle
from asv_benchmarks.benchmarks.tracks import CITIES
from gridclust import DBSCAN
from gridclust._base.threads import SERIAL
from gridclust._geometry.angles import Angles
from gridclust._inputs.tables import find_bounds
from gridclust._routes.grid import charts, planning, route, sectors, tuning
from gridclust._routes.grid.charts import chart_angles, draw_atlas, draw_one_chart


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


PLACES = {
    "a city": oracle.unit_vectors([(48.14, 11.58)]),
    "twenty cities": oracle.unit_vectors(CITIES),
    "both poles": np.array([[0, 0, 1.0], [0, 0, -1.0]]),
    "the date line": oracle.unit_vectors([(-17, 180)]),
    "antipodes": oracle.unit_vectors([(40, -4), (-40, 176)]),
    "a long road": oracle.unit_vectors([(10 + k / 5, 20 + k / 5) for k in range(70)]),
    "towns a few tiles apart": oracle.unit_vectors([(0, 0), (0, 3.7), (0, 9.3), (7.5, 0), (-5.5, 5.5)]),
    "the corners of tiles": unit(np.array([v for v in itertools.product((-1.0, 0, 1), repeat=3) if any(v)])),
}


def step_from(vectors, chords, rng):
    """A point at each of these chords from each vector, in any direction."""
    angles = 2 * np.arcsin(np.reshape(chords, (-1, 1)) / 2)
    return vectors * np.cos(angles) + unit(np.cross(vectors, rng.normal(size=vectors.shape))) * np.sin(angles)


def scatter(place, n, radius, rng):
    return step_from(rng.choice(PLACES[place], n), radius * np.sqrt(rng.random(n)), rng)


@pytest.mark.parametrize("chord", [1e-9, 3e-6, 1e-3, 1 / 64])
@pytest.mark.parametrize("place", PLACES)
def test_distances_on_the_charts(place, chord):
    rng = np.random.default_rng(0)
    vectors = scatter(place, 400, 0.02, rng)
    check_distances(draw_atlas(vectors, chord, SERIAL), vectors, chord, rng)


@pytest.mark.parametrize("chord", [1e-9, 3e-6, 1e-3, 1 / 64])
@pytest.mark.parametrize("radius", [0, 1e-4, 0.015])
@pytest.mark.parametrize("place", PLACES)
def test_distances_on_the_chart_of_a_box(place, radius, chord):
    rng = np.random.default_rng(0)
    for centre in PLACES[place][::3]:
        vectors = step_from(np.tile(centre, (400, 1)), radius * np.sqrt(rng.random(400)), rng)
        atlas = draw_one_chart(find_bounds(vectors, SERIAL), chord)
        check_distances(atlas, vectors, chord, rng)
        assert np.isinf(atlas.project(-vectors, SERIAL)[:, 0]).all()


def test_no_chart_for_a_large_box():
    assert draw_one_chart(find_bounds(PLACES["a long road"], SERIAL), 1e-4) is None


def check_distances(atlas, vectors, chord, rng):
    new = np.vstack([vectors, step_from(vectors, chord, rng), unit(rng.normal(size=(400, 3)))])
    new = np.vstack([new, step_from(vectors, rng.random(400) * 0.15, rng)])
    places = atlas.project(new, SERIAL)
    assert np.isfinite(places[:800]).all() and np.isinf(places[800:]).any()
    true, flat = cdist(vectors, new), cdist(places[:400], places)
    rounding = 1e-14
    assert (flat <= true + rounding)[true <= chord * (1 + 1e-6)].all()
    assert (true <= flat * atlas.stretch + rounding)[flat < 1.9 * chord].all()
    assert 1 < atlas.stretch < 1.04


@pytest.mark.parametrize(
    ("place", "n_charts"),
    [("a city", 1), ("both poles", 2), ("the date line", 1), ("a long road", 1), ("antipodes", 2)],
)
def test_one_chart_for_each_place(place, n_charts):
    atlas = draw_atlas(scatter(place, 500, 0.02, np.random.default_rng(0)), 1e-4, SERIAL)
    assert len(atlas.charts) == 1 + n_charts


def test_no_charts_for_what_is_too_wide():
    equator = oracle.unit_vectors([(0, longitude) for longitude in range(360)])
    assert draw_atlas(equator[:20], 1e-4, SERIAL) is not None
    assert draw_atlas(equator[:40], 1e-4, SERIAL) is None
    assert draw_atlas(equator, 1e-4, SERIAL) is None
    assert draw_atlas(unit(np.random.default_rng(0).normal(size=(5000, 3))), 1e-4, SERIAL) is None


@pytest.mark.parametrize("metres", [0.5, 20_000, 99_000])
@pytest.mark.parametrize("place", PLACES)
def test_fit_and_predict_out_to_the_rim(place, metres, threaded, monkeypatch):
    rng, chord = np.random.default_rng(1), 2 * np.sin(metres / oracle.EARTH_RADIUS / 2)
    vectors = scatter(place, 300, min(8 * chord, 0.02), rng)
    gaps = rng.choice([-1, 1], 900) * 10 ** rng.uniform(-6, -1, 900)
    vectors = np.vstack([vectors, step_from(np.tile(vectors, (3, 1)), chord * (1 + gaps), rng)])
    degrees = np.degrees([np.arctan2(vectors[:, 2], np.hypot(*vectors.T[:2])), np.arctan2(*vectors.T[1::-1])]).T
    X, new = degrees[:400], degrees[400:]
    plans = grid_parts.spy_on(monkeypatch, planning, "Plan")
    model = DBSCAN(metres, min_samples=2, metric="geographic", n_jobs=2).fit(X)
    expected = oracle.cluster(oracle.geographic_neighbours(X, X, metres), 2)
    oracle.assert_same(model, expected)
    assert_array_equal(model.predict(new), oracle.lowest_label(oracle.geographic_neighbours(new, X, metres), *expected))
    if (place, metres) != ("a long road", 99_000):  # which is too wide
        assert [len(plan.layout.frame.columns) for plan in plans] == [2, 2]


@pytest.mark.parametrize("seed", oracle.seeds(24))
@pytest.mark.parametrize("metric", ["geographic", "haversine"])
def test_a_fit_from_angles_equals_one_from_stored_vectors(metric, seed, threaded, monkeypatch):
    """Places lie on the edges of patches, and are rounded so that piles make crowded cells."""
    rng = np.random.default_rng(seed)
    centres = np.array([[48, 11], [-90, 0], [90, 77], [0, 180], [0, -180], [-33, 359.9], [20, -359.9]])
    X = centres[rng.choice(len(centres), 3)][rng.integers(0, 3, 900)] + rng.normal(0, 0.002, (900, 2)).round(3)
    X[:, 0] = X[:, 0].clip(-90, 90)
    eps, min_samples = rng.choice([60, 111.195, 250]), int(rng.choice([3, 25, 70]))
    if metric == "haversine":
        X, eps = np.radians(X), eps / oracle.EARTH_RADIUS
    grid_settings.tune(monkeypatch, *grid_settings.SETTINGS[seed % len(grid_settings.SETTINGS)])
    plans = grid_parts.spy_on(monkeypatch, route, "plan_angles")
    from_angles = DBSCAN(eps, min_samples=min_samples, metric=metric, n_jobs=2).fit(X)
    assert plans[0][1].exact.shape == (900, 2)
    monkeypatch.setattr(tuning, "LEAST_ROWS_AS_ANGLES", np.inf)
    stored = DBSCAN(eps, min_samples=min_samples, metric=metric).fit(X)
    assert plans[1] is None
    oracle.assert_same(from_angles, (stored.labels_, stored.core_sample_indices_))


def test_unusual_angles_take_the_ordinary_way(threaded, monkeypatch):
    plans = grid_parts.spy_on(monkeypatch, route, "plan_angles")
    model = DBSCAN(100, min_samples=2, metric="geographic")
    assert model.fit_predict([[10, 20], [10, 740], [10, 21]]).tolist() == [0, 0, -1]
    for latitude, message in [(91, "Row 1 has latitude 91"), (np.nan, "NaN in row 1")]:
        with pytest.raises(ValueError, match=message):
            model.fit([[10, 20], [latitude, 20]])
    assert plans == [None] * 3


def test_scattered_far_rows_do_not_widen_the_charts():
    far = np.random.default_rng(0).uniform([-80, -180], [80, 180], (200, 2))
    stretch = chart_angles(Angles(np.vstack([[[40.7, -74]], far]), True, 90), 3e-6, SERIAL).stretch
    assert 1 < stretch < 1.002


@pytest.mark.parametrize("seed", oracle.seeds(24))
def test_sectors_cover_the_globe(monkeypatch, seed):
    """Crowds on the corners and edges of sectors, the rims of the caps, the poles and the antimeridian."""
    rng = np.random.default_rng(seed)
    grid_settings.tune(monkeypatch, *grid_settings.SETTINGS[seed % len(grid_settings.SETTINGS)])
    monkeypatch.setattr(tuning, "LEAST_ROWS_AS_ANGLES", 0)
    monkeypatch.setattr(charts, "MOST_TILES", 0)
    metres = [99_000, 30_000, 500, 20][seed % 4]
    latitudes = np.append(rng.integers(-14, 15, 6) * 6, [90, -90, 84, -84, 78, 0])
    middles = oracle.unit_vectors(np.column_stack([latitudes, rng.integers(-6, 7, 12) * 30]))
    x, y, z = (middles.repeat(80, axis=0) + rng.normal(0, 1.8 * metres / oracle.EARTH_RADIUS, (960, 3))).T
    X = np.degrees(np.column_stack([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)]))
    X[:, 1] -= 360 * np.sign(X[:, 1]) * (rng.random(960) < 0.3)
    found, find_images = [], sectors.find_images
    monkeypatch.setattr(sectors, "find_images", lambda *given: found.append(find_images(*given)) or found[-1])
    if seed % 3:
        model = DBSCAN(metres, min_samples=8, metric="geographic").fit(X)
    else:
        model = DBSCAN(metres / oracle.EARTH_RADIUS, min_samples=8, metric="haversine").fit(np.radians(X))
    oracle.assert_same(model, oracle.cluster(oracle.geographic_neighbours(X, X, metres), 8))
    assert np.bincount(found[0][:, 0]).max() > 1


def test_a_sector_is_wider_than_the_box_round_a_point():
    """Or the box could touch a sector with none of its corners. That holds for points in the next band too."""
    sector_of = sectors.number_sectors()[:180, :360]
    widths = np.array([np.bincount(row).max() for row in sector_of])
    latitudes = np.minimum(abs(np.arange(180) - 89.5) + 1.5, 85)
    assert (2 * np.degrees(np.arcsin(charts.MOST_CHORD / np.cos(np.radians(latitudes)))) < widths).all()
