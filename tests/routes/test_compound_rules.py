"""Times, groups, ids and periods in each route, against all pairs. Each case asserts the route that it took."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

import grid_settings
import oracle
from gridclust import DBSCAN
from gridclust._base.threads import ThreadPool
from gridclust._dbscan.searches import choose_search
from gridclust._dbscan.settings import Settings
from gridclust._geometry.metrics import geometry_of
from gridclust._routes import choose, products, scaled, tuning, windows
from gridclust._routes.grid import ids as grid_ids
from gridclust._routes.grid import planning, route
from gridclust._routes.grid import tuning as grid_tuning
from gridclust._stages.density import Density
from gridclust._stages.numbering import is_core, read_marks
from gridclust._stages.scope import Scope

NORMS = [2, 2, 2, 1, np.inf, 3, 1.5]


def draw_points(rng, n, dim, side):
    """On a lattice, so that there are ties, or not; with piles in some."""
    X = rng.uniform(0, side, (n, dim))
    if rng.random() < 0.5:
        X = X.round() if rng.random() < 0.5 else (X * 4).round() / 4
    for _ in range(rng.integers(3)):
        rows = rng.random(n) < 0.25
        X[rows] = X[rng.integers(n)] + rng.normal(size=(rows.sum(), dim)) * rng.choice([0, 0.05, 0.4])
    return X


def draw_scope(rng, n, wants_times, wants_groups):
    n_groups, limit = int(rng.choice([2, 5, 100])), float(rng.choice([1, 2.5, 7]))
    times = rng.uniform(0, limit * rng.choice([1.5, 4, 30]), n)
    times = (times.round() if rng.random() < 0.6 else times) + rng.choice([0, 1.6e9])
    unit = 2.0 ** rng.integers(-20, 20)
    groups = rng.integers(0, n_groups, n).astype(np.uint32)
    return Scope(times * unit if wants_times else None, limit * unit, groups if wants_groups else None, n_groups)


def draw_density(rng, n, wants_ids):
    min_samples = int(rng.choice([1, 2, 3, 5, 12]))
    if wants_ids:
        n_ids = int(rng.choice([3, 8, 30, n]))
        ids = (rng.random(n) ** rng.choice([1, 8]) * n_ids).astype(np.uint32)
        return Density(min_samples, ids=ids, n_ids=n_ids)
    if rng.random() < 0.7:
        return Density(min_samples)
    weights = rng.uniform(rng.choice([0, -1]), 2, n)
    return Density(min_samples, weights, weights.min(), weights.max())


def check(X, near, eps, geometry, density, scope, n_jobs=1):
    """Fit all but the last fifth of the rows, and label that fifth."""
    if scope.times is not None:
        near = near & (np.abs(scope.times[:, None] - scope.times) <= scope.time_limit)
    if scope.groups is not None:
        near = near & (scope.groups[:, None] == scope.groups)
    n = X.shape[0] * 4 // 5
    fitted, new = np.arange(n), np.arange(n, X.shape[0])
    density, own = density.take(fitted), near[:n, :n]
    expected = oracle.cluster(own, density.min_samples, density.weights, density.ids)
    options = {"metric": geometry.metric, "algorithm": "auto", "leaf_size": 30}
    with ThreadPool(n_jobs, 10**6) as pool:
        search = choose_search(Settings(eps, density.min_samples, geometry, options), X[:n], 1, pool)
        marks = search.cluster(density, pool, scope.take(fitted))
        labels, cores = read_marks(marks, pool)
        np.testing.assert_array_equal(cores, expected[1])
        np.testing.assert_array_equal(labels, expected[0])
        if len(cores):
            indexes = search.index(X[cores], marks[is_core(marks)], pool, scope.take(cores))
            predicted = read_marks(search.mark(indexes, X[n:], pool, scope.take(new)), pool)[0]
            np.testing.assert_array_equal(predicted, oracle.lowest_label(near[n:, :n], labels, cores))


def count_calls(monkeypatch, owner, name):
    calls, original = [], getattr(owner, name)

    def counted(*arguments, **keywords):
        calls.append(result := original(*arguments, **keywords))
        return result

    monkeypatch.setattr(owner, name, counted)
    return calls


MIXES = [mix for mix in np.ndindex(2, 2, 2, 2) if any(mix)]  # times, groups, ids, periods


@pytest.mark.parametrize("mix", MIXES, ids=lambda mix: "".join(np.array(list("tgip"))[np.array(mix, bool)]))
@pytest.mark.parametrize("seed", oracle.seeds(12))
def test_grid(monkeypatch, mix, seed):
    rng = np.random.default_rng([seed, *mix])
    has_times, has_groups, has_ids, has_periods = mix
    grid_settings.tune(monkeypatch, *grid_settings.SETTINGS[seed % len(grid_settings.SETTINGS)])
    thresholds = grid_tuning.CountingIds(*[(512, 255, 16), (0, 2, 16), (0, 1, 0)][seed % 3])
    monkeypatch.setattr(grid_tuning, "COUNTING_IDS", thresholds)
    n, dim, side = 500, int(rng.integers(1, 3 if has_times else 4)), float(rng.choice([7, 12, 30]))
    X, eps, p = draw_points(rng, n, dim, side), float(rng.choice([0.5, 1, 1.25, 2**0.5])), rng.choice(NORMS)
    periods = np.where(rng.random(dim) < 0.8, side + rng.choice([0, 0.1]), 0) * has_periods
    X -= rng.choice([0, side / 2, 3 * side])
    on_grid = count_calls(monkeypatch, choose, "cluster_on_grid")
    geometry = geometry_of("minkowski", p, None, periods if has_periods else None)
    density, scope = draw_density(rng, n, has_ids), draw_scope(rng, n, has_times, has_groups)
    check(X, oracle.neighbours(X, X, eps, p, periods), eps, geometry, density, scope, 1 + seed % 2)
    assert on_grid[0] is not None


@pytest.mark.parametrize("mix", MIXES, ids=lambda mix: "".join(np.array(list("tgip"))[np.array(mix, bool)]))
@pytest.mark.parametrize("seed", oracle.seeds(6))
def test_tree(monkeypatch, mix, seed):
    """Some of the boxes are shorter than twice eps."""
    rng = np.random.default_rng([seed, *mix])
    has_times, has_groups, has_ids, has_periods = mix
    monkeypatch.setattr(choose, "_suits_grid", lambda *_: False)
    n, dim, side = 400, int(rng.integers(2, 7)), float(rng.choice([1.5, 3, 6]))
    X, eps, p = draw_points(rng, n, dim, side), float(rng.choice([0.5, 1, 2])), rng.choice(NORMS)
    periods = np.where(rng.random(dim) < 0.8, side, 0) * has_periods
    in_tree = count_calls(monkeypatch, choose, "cluster_in_tree")
    geometry = geometry_of("minkowski", p, None, periods if has_periods else None)
    density, scope = draw_density(rng, n, has_ids), draw_scope(rng, n, has_times, has_groups)
    check(X, oracle.neighbours(X, X, eps, p, periods), eps, geometry, density, scope, 1 + seed % 2)
    assert in_tree or not (has_times or has_groups)


@pytest.mark.parametrize("mix", [mix[:3] for mix in MIXES if not mix[3]], ids=str)
@pytest.mark.parametrize("seed", oracle.seeds(6))
def test_charts(monkeypatch, mix, seed):
    rng = np.random.default_rng([seed, *mix])
    grid_settings.tune(monkeypatch, *grid_settings.SETTINGS[seed % len(grid_settings.SETTINGS)])
    monkeypatch.setattr(grid_tuning, "COUNTING_IDS", grid_tuning.CountingIds(0, 1, 16 * (seed % 3)))
    monkeypatch.setattr(grid_tuning, "LEAST_ROWS_TO_CHART", 0)
    monkeypatch.setattr(grid_tuning, "LEAST_TIMED_ROWS_TO_CHART", 0)
    monkeypatch.setattr(grid_tuning, "LEAST_ROWS_AS_ANGLES", 0 if seed % 2 else np.inf)
    X = draw_points(rng, 500, 2, 10) / 1000 + np.array([[40, -74], [-33, 179.995]])[rng.integers(0, 2, 500)]
    plans = count_calls(monkeypatch, route, "plan_angles" if seed % 2 else "plan_grid")
    density, scope = draw_density(rng, 500, mix[2]), draw_scope(rng, 500, *mix[:2])
    check(X, oracle.geographic_neighbours(X, X, 120), 120, geometry_of("geographic"), density, scope)
    assert len(plans[0][1].frame.columns) == 2 + (scope.simplified().times is not None)


def other_metric(rng, kind):
    """The rows, their neighbours, eps and the geometry."""
    centres = rng.integers(0, 2, (12, 40))
    bits = centres[rng.integers(0, 12, 400)] ^ (rng.random((400, 40)) < rng.choice([0.005, 0.04]))
    if kind in ("products", "sparse"):
        bits = np.pad(bits, [(0, 0), (0, 400 * (kind == "sparse"))]).astype(float)
        table = sparse.csr_matrix(bits) if kind == "sparse" else bits
        return table, oracle.neighbours(bits, bits, 2), 2, geometry_of("euclidean")
    if kind in ("hamming", "jaccard", "canberra"):
        eps = 2.5 if kind == "canberra" else 0.13
        return bits.astype(bool if kind == "jaccard" else float), cdist(bits, bits, kind) <= eps, eps, geometry_of(kind)
    X, weights = rng.integers(0, 12, (400, 2)).astype(float), np.array([1, 0.25])
    near = oracle.neighbours(X * weights**0.5, X * weights**0.5, 1)
    return X, near, 1, geometry_of("minkowski", 2, {"w": weights})


@pytest.mark.parametrize("kind", ["products", "sparse", "hamming", "jaccard", "canberra", "scaled"])
@pytest.mark.parametrize("mix", [mix[:3] for mix in MIXES if not mix[3]], ids=str)
@pytest.mark.parametrize("seed", oracle.seeds(2))
def test_routes_that_list_pairs(monkeypatch, kind, mix, seed):
    rng = np.random.default_rng([seed, *mix])
    monkeypatch.setattr(tuning, "LEAST_WINDOW", 20)
    monkeypatch.setattr(tuning, "LEAST_ROWS_TO_MERGE", 100)
    monkeypatch.setattr(choose, "_tree_if_faster", lambda *_: None)
    X, near, eps, geometry = other_metric(rng, kind)
    in_windows = count_calls(monkeypatch, windows.WindowFinder, "own_pairs")
    in_shell = count_calls(monkeypatch, scaled, "cluster_points")
    density, scope = draw_density(rng, 400, mix[2]), draw_scope(rng, 400, *mix[:2])
    check(X, near, eps, geometry, density, scope)
    if kind == "scaled":
        assert in_shell or density.lightest < 0
    else:
        assert in_windows or scope.take(np.arange(320)).simplified().is_empty


def test_windows_measure_few_pairs():
    rng = np.random.default_rng(0)
    n = 20_000
    for scope in Scope(rng.uniform(0, 1000, n), 1.0), Scope(groups=rng.integers(0, 500, n).astype(np.uint32)):
        assert windows.WindowFinder(np.zeros((n, 2)), scope, None).count_pairs() < n**2 / 2 / 20


def test_two_parked_vehicles_go_to_the_tree(monkeypatch):
    """They are about eps apart, so the few rows that are kept of each decide only some of the other's."""
    rng = np.random.default_rng(0)
    monkeypatch.setattr(grid_tuning, "COUNTING_IDS", grid_tuning.CountingIds(512, 4, 1))
    ids = rng.integers(0, 2, 2000).astype(np.uint32)
    X = rng.normal(0, 0.03, (2000, 2)) + np.column_stack([ids * 1.1, np.zeros(2000)])
    finished = count_calls(monkeypatch, grid_ids, "_finish_in_tree")
    check(X, oracle.neighbours(X, X, 1), 1, geometry_of("euclidean"), Density(2, ids=ids, n_ids=2), Scope())
    assert finished


def test_times_far_from_the_rest_are_strays(monkeypatch):
    rng = np.random.default_rng(0)
    X, times = rng.uniform(0, 8, (600, 2)), rng.integers(0, 9, 600) + np.where(rng.random(600) < 0.2, 2.0**50, 0)
    found = count_calls(monkeypatch, choose, "cluster_on_grid")
    check(X, oracle.neighbours(X, X, 1), 1, geometry_of("euclidean"), Density(2), Scope(times, 2.0))
    assert len(found[0][1]) == np.count_nonzero(times[:480] > 9)


@pytest.mark.parametrize(("limit", "unit"), [(1e-300, 1), (1, 1e300), (1e300, 1e299), (5e-324, 5e-324), (0, 1)])
def test_extreme_times(limit, unit):
    rng = np.random.default_rng(0)
    X, scope = rng.uniform(0, 5, (300, 2)), Scope(rng.integers(-6, 6, 300) * float(unit), float(limit))
    check(X, oracle.neighbours(X, X, 1), 1, geometry_of("euclidean"), Density(3), scope)


@pytest.mark.parametrize("seed", oracle.seeds(18))
def test_episodes_laid_end_to_end(monkeypatch, seed):
    """Space, time and groups each need over 20 bits."""
    rng = np.random.default_rng(seed)
    grid_settings.tune(monkeypatch, *grid_settings.SETTINGS[seed % len(grid_settings.SETTINGS)])
    monkeypatch.setattr(grid_tuning, "COUNTING_IDS", grid_tuning.CountingIds(0, 1, 16 * (seed % 4)))
    X, scope = draw_points(rng, 600, 2, 4), draw_scope(rng, 600, True, False)
    X[0] += 2000
    times = scope.times + scope.time_limit * 2**22 * rng.integers(0, 2, 600)
    scope = Scope(times, scope.time_limit, rng.integers(0, 3, 600).astype(np.uint32), 2**20)
    moved, on_grid = count_calls(monkeypatch, planning, "lay_end_to_end"), count_calls(monkeypatch, route, "plan_grid")
    check(X, oracle.neighbours(X, X, 1), 1, geometry_of("euclidean"), draw_density(rng, 600, seed % 2), scope)
    assert moved[0] is not None
    assert len(on_grid[0][2]) == 0


@pytest.mark.parametrize(
    ("last", "limit", "expected"), [(3010, 30, 35), (3010, 29.9, 25), (3010, 3, 5), (3011, 30, 30), (3010.5, 30, 30)]
)
def test_a_limit_moves_between_the_ticks_of_a_clock(last, limit, expected):
    """The last time is not in the sample."""
    times = np.append(np.arange(1001) // 2 * 10.0, last)
    assert Scope(times + 1.7e9, limit).simplified().time_limit == expected


@pytest.mark.parametrize("side", [1.5, 2.1, 2.9, 3.5, 4.6])
@pytest.mark.parametrize("seed", oracle.seeds(3))
def test_short_boxes_count_no_point_twice(monkeypatch, side, seed):
    grid_settings.tune(monkeypatch, 1, 0, 8, False)
    X = np.random.default_rng(seed).uniform(0, side, (600, 2))
    near, on_grid = oracle.neighbours(X, X, 1, 2, side), count_calls(monkeypatch, choose, "cluster_on_grid")
    density = Density(int(np.median(near[:480, :480].sum(axis=1))) + 1)
    check(X, near, 1, geometry_of("euclidean", boxsize=side), density, Scope())
    assert (on_grid[0] is not None) == (side > 4.5)


@pytest.mark.parametrize("gap", [0.9999, 1.0001])
@pytest.mark.parametrize("seed", oracle.seeds(3))
def test_tilted_lanes_that_barely_touch_through_a_face(monkeypatch, gap, seed):
    """At most one pair is near, so the quick tests find no link, and boxes do not rule one out."""
    grid_settings.tune(monkeypatch, 1, 0, 8, False)
    along, across = np.random.default_rng(seed).uniform(0, 0.2, 1000), np.arange(1000) % 2 * 1.0002
    along[301], across[301] = along[300], gap
    X = np.outer(along, [-0.6, 0.8]) + np.outer(across, [0.8, 0.6]) + [9.7, 5]
    check(X, oracle.neighbours(X, X, 1, 2, 10), 1, geometry_of("euclidean", boxsize=10), Density(3), Scope())


@pytest.mark.parametrize(("group_size", "n_threads"), [(5, 1), (700, 2)])
def test_only_large_windows_are_multiplied_on_threads(group_size, n_threads, monkeypatch):
    used, multiply = set(), products.multiply
    monkeypatch.setattr(products, "multiply", lambda *given: used.add(given[-1]) or multiply(*given))
    X, groups = np.random.default_rng(0).normal(size=(700, 64)), np.arange(700) // group_size
    monkeypatch.setattr(choose, "_needs_trial", lambda *given: False)
    model = DBSCAN(1, min_samples=1, n_jobs=2).fit(X, groups=groups)
    assert model.predict(X, groups=groups).tolist() == list(range(700))
    assert used == {n_threads}
