"""Each way in which the grid can decide a point, with evidence that it was taken.

Only doubtful pairs and crowded cells read the float64 rows. So a stage took one of those paths if false rows change
its answer.
"""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import grid_parts
import grid_settings
import oracle
from grid_parts import spy_on, with_false_rows
from gridclust import DBSCAN
from gridclust._base.threads import SERIAL, ThreadPool
from gridclust._base.types import NOISE
from gridclust._core.grid import interior, listing
from gridclust._routes.grid import route, sparse, stages, tuning
from gridclust._stages.density import Density
from gridclust._stages.numbering import Forest, read_marks

NO_CROWD = 10**9


def count_cores(grid, layout, min_samples, pool=SERIAL):
    return int(stages.find_cores(grid, layout, Density(min_samples), pool)[0].sum())


def link(cores, layout, pool=SERIAL):
    """The runs, and the cluster number of each."""
    runs, first_rows = stages.list_runs(cores, stages.find_runs(cores, layout, pool), pool)
    forest = Forest(first_rows)
    stages.link_runs(cores, layout, runs, forest, pool)
    return runs, forest.number(len(cores.exact), pool)


def count_clusters(cores, layout, pool=SERIAL):
    return int(link(cores, layout, pool)[1].max()) + 1


def count_borders(grid, layout, n_cores, pool=SERIAL):
    """How many of the other rows are near one of the first n_cores."""
    is_core = grid.rows[: grid.size] < n_cores
    cores, others = stages.select_points(grid, [is_core.view(np.uint8), (~is_core).view(np.uint8)], SERIAL)
    marks = np.full(grid.size, NOISE)
    stages.attach_borders(others, cores, layout, *link(cores, layout), marks, pool)
    return int((read_marks(marks, SERIAL)[0] >= 0).sum())


def two_piles(size, gap):
    """One above the other, in strips that are next to each other. The last two rows only set the frame."""
    return np.array([[0.0, 0.75]] * size + [[0.0, 0.75 + gap]] * size + [[-50, 0], [50, 0]])


def ask_each_stage(grid, layout, size):
    """Whether counting, linking and borders each find the two piles to be neighbours."""
    return [
        count_cores(grid, layout, size + 1) > size,
        count_clusters(grid, layout) == 3,
        count_borders(grid, layout, size) > size / 2,
    ]


@pytest.mark.parametrize("size", [1, 5, 20, 100])
@pytest.mark.parametrize("gap", [1.0, 1 + 1e-9])
@pytest.mark.parametrize("p", [2.0, 1.0, np.inf, 3.0])
def test_doubtful_pairs_are_decided_by_the_rows(p, gap, size):
    layout, grid = grid_parts.grid_of(two_piles(size, gap), p=p)
    assert ask_each_stage(grid, layout, size) == [gap == 1] * 3
    assert ask_each_stage(with_false_rows(grid, are_near=gap != 1), layout, size) == [gap != 1] * 3


@pytest.mark.parametrize("gap", [0.99, 1.01])
def test_other_pairs_never_read_the_rows(gap):
    layout, grid = grid_parts.grid_of(two_piles(tuning.CROWD, gap))
    assert ask_each_stage(with_false_rows(grid, are_near=gap > 1), layout, tuning.CROWD) == [gap < 1] * 3


def test_crowded_cells_are_decided_by_the_rows():
    size = 2 * tuning.CROWD
    layout, grid = grid_parts.grid_of(two_piles(size, 1.01))
    assert ask_each_stage(grid, layout, size) == [False] * 3
    assert ask_each_stage(with_false_rows(grid, are_near=True), layout, size) == [True] * 3


@pytest.mark.parametrize("seed", oracle.seeds(12))
@pytest.mark.parametrize("crowd", [8, NO_CROWD], ids=["crowded cells", "long ranges"])
def test_one_pair_between_two_crowds_decides(crowd, seed, monkeypatch):
    """Without the path for crowds, ranges of so many points are measured against one point at a time."""
    monkeypatch.setattr(tuning, "CROWD", crowd)
    rng = np.random.default_rng(seed)
    size, dim, p = 1200 + seed, 2 + seed % 2, [2.0, 1.0, np.inf][seed % 3]
    assert size > 32 * tuning.tune_counting(size, False, 1).long_range
    X = np.pad(two_piles(size, 1.1), [(0, 0), (0, dim - 2)])
    X[:-2] += rng.random((2 * size, dim)) * 0.02
    X[:-2, 0] += 0.1
    first, second = rng.integers(size), size + rng.integers(size)
    X[[first, second]] = np.pad([[0.11, 0.8], [0.11, 1.799]], [(0, 0), (0, dim - 2)])
    layout, grid = grid_parts.grid_of(X, p=p)
    assert count_cores(grid, layout, size + 1) == 2
    assert count_clusters(grid, layout) == 3
    assert count_borders(grid, layout, size) == 1
    assert (count_cores(with_false_rows(grid, are_near=True), layout, size + 1) > 2) == (crowd == 8)


@pytest.mark.parametrize("stage", ["counting", "linking", "borders"])
def test_a_crowded_cell_can_be_interrupted(stage):
    class Interrupted(ThreadPool):
        def poll(self):
            raise KeyboardInterrupt

    size = 140_000
    layout, grid = grid_parts.grid_of(two_piles(size, 1.01))
    with pytest.raises(KeyboardInterrupt):
        if stage == "counting":
            count_cores(grid, layout, size + 1, Interrupted())
        elif stage == "linking":
            count_clusters(grid, layout, Interrupted())
        else:
            count_borders(grid, layout, size, Interrupted())


@pytest.mark.parametrize("min_samples", [255, 256, 257, 32_767, 32_768, 65_536, 65_537])
@pytest.mark.parametrize("crowd", [128, NO_CROWD])
def test_counts_beyond_a_byte_and_beyond_16_bits(crowd, min_samples, monkeypatch):
    """The first row has just enough neighbours, and the second one too few."""
    monkeypatch.setattr(tuning, "CROWD", crowd)
    X = np.array([[0.1, 0.1], [1.9, 0.1], [-0.8, 0.1]] + [[1, 0.1]] * (min_samples - 2))
    layout, grid = grid_parts.grid_of(X)
    assert count_cores(grid, layout, min_samples) == min_samples - 1


@pytest.mark.parametrize("seed", oracle.seeds(24))
def test_copies_whose_coordinates_wrap_round_to_the_same_values(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    dim, n = 2 + seed % 2, rng.choice([12, 60, 400])
    X = rng.random((n, dim)) * rng.choice([0.5, 2])
    X[:, 0] += rng.integers(0, 4, n) * grid_parts.WRAP
    X[:, 1:] += rng.integers(0, 3, (n, dim - 1)) * 2**16 / grid_parts.UNITS * (seed % 3 == 0)
    min_samples = max(2, n // 25)
    expected = oracle.dbscan(X, 1, min_samples)
    plans = spy_on(monkeypatch, route, "plan_grid")
    for setting in grid_settings.SETTINGS:
        grid_settings.tune(monkeypatch, *setting)
        model = DBSCAN(1, min_samples=min_samples).fit(X)
        oracle.assert_same(model, expected)
        assert_array_equal(model.predict(X), expected[0])
        assert plans[-1][1].size == n


@pytest.mark.parametrize("seed", oracle.seeds(20))
def test_each_pair_is_listed_once(seed):
    """The narrow boxes put blocks across several strips, and the dense ones fill the room for candidates."""
    rng = np.random.default_rng(seed)
    dim = 2 + seed % 2
    X = rng.random((500, dim)) * rng.choice([1.5, 6, 40], dim)
    layout, grid = grid_parts.grid_of(X, n_strips=rng.choice([1, 2, 4]))
    pairs = np.empty((500**2, 2), np.uint32)
    n_pairs = listing.list_pairs(grid, layout, pairs, 0, 500)
    in_order = X[grid.rows[:500]]
    assert (
        sorted(pairs[:n_pairs].tolist()) == np.argwhere(np.triu(oracle.neighbours(in_order, in_order, 1), 1)).tolist()
    )

    pairs[:] = 7
    assert listing.list_pairs(grid, layout, pairs[: n_pairs - 1], 0, 500) == -1
    assert (pairs[n_pairs - 1 :] == 7).all()


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("has_room", [True, False])
@pytest.mark.parametrize("dim", [2, 3])
def test_listed_pairs_and_their_budget(dim, has_room, weighted, threaded, monkeypatch):
    rng = np.random.default_rng(dim)
    X = rng.random((2000, dim)) * {2: 45, 3: 13}[dim]
    weights = rng.choice([-0.3, 0.7, 1.1, 2], 2000) if weighted else None
    monkeypatch.setattr(tuning, "PAIRS_MARGIN", 10 if has_room else 0.2)
    monkeypatch.setattr(tuning, "SPARE_BUDGET", 0)
    looks, lists = spy_on(monkeypatch, sparse, "_looks_sparse"), spy_on(monkeypatch, route, "list_pairs")
    model = DBSCAN(1, min_samples=4, n_jobs=3).fit(X, sample_weight=weights)
    oracle.assert_same(model, oracle.dbscan(X, 1, 4, weights))
    assert looks == [True] and (lists[0] is not None) == has_room
    threaded.assert_shared("measuring", "counting", "linking", "borders")


@pytest.mark.parametrize("seed", oracle.seeds(12))
def test_new_points_are_looked_up_in_interior_cells(seed, threaded, monkeypatch):
    """The piles are just over eps apart, so the cells of one are often within reach of another."""
    rng = np.random.default_rng(seed)
    dim = 2 + seed % 2
    centres = np.unique(rng.integers(0, 4, (10, dim)), axis=0) * 1.2
    X = rng.choice(centres, 900) + rng.random((900, dim)) * 0.15
    new = rng.choice(centres, 600) + rng.normal(0.07, 0.3, (600, dim))
    model = DBSCAN(1, n_jobs=2).fit(X)
    looked_up = spy_on(monkeypatch, interior, "mark_interior")
    assert model.labels_.max() == len(centres) - 1
    expected = oracle.lowest_label(oracle.neighbours(new, X, 1), model.labels_, model.core_sample_indices_)
    assert_array_equal(model.predict(new), expected)
    assert 0 < sum(map(len, looked_up)) < len(new)


@pytest.mark.parametrize("setting", grid_settings.SETTINGS)
def test_a_border_point_takes_a_lower_cluster_than_that_of_its_own_cell(setting, monkeypatch):
    grid_settings.tune(monkeypatch, *setting)
    X = np.array([-1.75] * 3 + [-0.95, 0, 0.1] + [1.05] * 3)[:, None] * [1, 0]
    model = DBSCAN(1, min_samples=4).fit(X)
    assert model.labels_.tolist() == [0] * 5 + [1] * 4
    assert model.predict(X[4:5]).tolist() == [0]


@pytest.mark.parametrize("seed", oracle.seeds(12))
def test_a_ring_round_a_pile(seed, monkeypatch):
    """No box of the ring decides the pile, so the box of the pile has to decide the ring."""
    monkeypatch.setattr(tuning, "CROWD", 8)
    rng = np.random.default_rng(seed)
    angles = rng.random(500) * 0.7
    ring = np.column_stack([np.cos(angles), np.sin(angles)]) * (1 + rng.normal(0, 1e-6, (500, 1)))
    X = np.vstack([rng.random((700, 2)) * [0, 1e-6][seed % 2], ring])
    weights = rng.choice([-0.1, 1.1, 1.3], 1200) if seed % 3 == 0 else None
    oracle.assert_same(DBSCAN(1, min_samples=650).fit(X, sample_weight=weights), oracle.dbscan(X, 1, 650, weights))
    pile = DBSCAN(1).fit(X[:700])
    assert_array_equal(pile.predict(ring) == 0, oracle.neighbours(ring, X[:700], 1).any(axis=1))
