"""How the Dask job divides space: tiles near their size, and cells whose counts decide wherever the data lies."""

import itertools

import dask
import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gridclust
import oracle
from asv_benchmarks.benchmarks.spread import cities, roads
from gridclust._base.threads import SERIAL
from gridclust._base.types import BORDER, NOISE
from gridclust._core import cell_summaries
from gridclust._geometry.ball import Ball
from gridclust._routes.choose import cluster_points
from gridclust._routes.grid.cells import with_sentinels
from gridclust._routes.grid.points import PADDING
from gridclust._stages.density import Density
from gridclust.distributed import DBSCAN, _borders, _cells, _keys, _splits


def check(model, X):
    with dask.config.set(scheduler="sync"):
        labels = model.fit_predict(da.from_array(X, chunks=(len(X) // 4, -1), name=False)).compute()
    assert_array_equal(
        labels, gridclust.DBSCAN(model.eps, min_samples=model.min_samples, metric=model.metric).fit_predict(X)
    )
    return labels


@pytest.mark.parametrize("seed", oracle.seeds(30))
def test_the_tree_gives_each_point_to_the_boxes_that_hold_it(seed):
    rng = np.random.default_rng(seed)
    points, eps = oracle.awkward_points(rng, 500, int(rng.choice([2, 3])))
    ball = Ball(eps * rng.choice([0.01, 0.5]), points.shape[1])
    reach = _splits.Reach.of(ball, ball.dim)
    tiles = _splits.cut_tiles(points[:200], rng.random(200) + 0.1, int(rng.choice([1, 2, 7, 40])), reach, np.inf)
    owns, sees = (
        ((points >= boxes[:, :1]) & (points < boxes[:, 1:])).all(axis=2) for boxes in (tiles.owned, tiles.seen)
    )
    owners, shared = tiles.locate(points)
    assert_array_equal(owns, np.arange(tiles.n_tiles)[:, None] == owners)
    assert_array_equal(shared, sees.sum(axis=0) > 1)
    dealt = tiles.distribute(points)
    for tile in range(tiles.n_tiles):
        assert_array_equal(dealt.get(tile, []), np.flatnonzero(sees[tile]))
        rows, their_owners = tiles.list_shared(tile, points[sees[tile]])
        assert_array_equal(rows, np.flatnonzero(shared[sees[tile]]))
        assert_array_equal(their_owners, owners[sees[tile] & shared])
    assert tiles.that_see(points[0], points[0]) == np.flatnonzero(sees[:, 0]).tolist()
    assert sees[owners][oracle.neighbours(points, points, 2 * ball.eps)].all()


def poles(n):
    """Four upright lines, far apart."""
    rng = np.random.default_rng(0)
    return np.column_stack([rng.integers(0, 2, (n, 2)) * 1e7, rng.random(n) * n / 8])


@pytest.mark.parametrize(
    "make",
    [
        lambda n: roads(n, "parallel"),
        lambda n: roads(n, "parallel")[:, ::-1],
        lambda n: roads(n, "crossing"),
        poles,
    ],
)
def test_tiles_stay_near_their_size(make, tile_sizes):
    labels = check(DBSCAN(1, tile_size=10_000), make(160_000))
    assert labels.max() > 100
    assert sum(tile_sizes) >= 160_000
    assert max(tile_sizes) < 14_000


def test_no_cut_goes_through_an_undecided_pile(tile_sizes):
    X = np.random.default_rng(0).random((60_000, 2)) * 300
    X[:24_000] = 150
    check(DBSCAN(1, min_samples=30_000, tile_size=5000), X)
    assert sum(tile_sizes) < 70_000
    assert sorted(tile_sizes)[-2] < 8000


def test_tiles_are_not_mostly_halo(tile_sizes):
    check(DBSCAN(1, min_samples=10**6, tile_size=100), np.random.default_rng(0).random((20_000, 2)) * 20)
    assert 4 <= len(tile_sizes) <= 25
    assert sum(tile_sizes) < 4 * 20_000


@pytest.fixture
def grids(monkeypatch):
    """For each range of cells that is merged, the grid and the number of cells."""
    found, merge = [], _cells.merge_cells

    def merge_cells(tiles, tile, ball, min_samples, descriptions):
        found.append((tiles.grid, len(_cells._add_up([part for part in descriptions if part])[0])))
        return merge(tiles, tile, ball, min_samples, descriptions)

    monkeypatch.setattr(_cells, "merge_cells", merge_cells)
    return found


@pytest.mark.parametrize("eps", [1e-6, 0.01, 1, 20, 30, 5000])
def test_counts_decide_cities_all_over_the_world(eps, tile_sizes, grids):
    labels = check(DBSCAN(eps, metric="geographic", tile_size=90_000), cities(100_000, radius=4 * eps))
    assert labels.max() == 19
    assert (grids[0][0].blocks is not None) == (eps <= 20)
    assert sum(tile_sizes) < 5000


@pytest.mark.parametrize("dim", [2, 3])
@pytest.mark.parametrize("far", [1e12, 1e15, 1e30, 1e300])
def test_counts_decide_far_clumps_and_fill_values(dim, far, tile_sizes, grids):
    rng = np.random.default_rng(0)
    X = rng.random((60_000, dim)) * 3 + rng.integers(-1, 2, (60_000, 1)) * far
    assert check(DBSCAN(1, tile_size=50_000), X).min() == 0
    assert grids[0][0].blocks is not None
    assert sum(tile_sizes) < 3000


def test_rows_that_fit_one_tile_are_not_counted(grids):
    X = np.random.default_rng(0).random((20_000, 2)) * 10
    check(DBSCAN(1, tile_size=20_000), X)
    assert not grids
    check(DBSCAN(1, tile_size=19_999), X)
    assert grids


@pytest.mark.parametrize("dim", [2, 3])
def test_an_array_by_key_counts_and_labels_as_the_sort_does(dim, monkeypatch, tile_sizes, grids):
    X = np.random.default_rng(dim).normal(0, 1.5, (40_000, dim))
    sent = []
    for keys_a_point in (0, 1000):
        monkeypatch.setattr(_keys, "KEYS_A_POINT", keys_a_point)
        check(DBSCAN(1, tile_size=30_000), X)
        assert grids[-1][0].suits_a_table(10_000) == (keys_a_point > 0)
        sent.append((sum(tile_sizes), grids[-1][1]))
        tile_sizes.clear()
    assert sent[0] == sent[1]
    assert sent[0][0] < len(X)


@pytest.mark.parametrize("seed", oracle.seeds(20))
def test_alike_around(seed):
    rng = np.random.default_rng(seed)
    keys = np.flatnonzero(rng.random(600) < rng.choice([0.1, 0.5, 1])).astype(np.int64)
    values = (np.cumsum(rng.random(len(keys)) < 0.03) % 2).astype(np.int32)
    asked, edges = rng.random(len(keys)) < 0.9, np.array([[-20, -19], [-2, 3], [19, 22]])
    steps = keys - keys[:, None]
    under = np.any([(low <= steps) & (steps < high) for low, high in edges], axis=0)
    found = cell_summaries.alike_around(with_sentinels(keys, PADDING), values, asked.view(np.uint8), edges)
    assert_array_equal(found, asked & ~(under & (values != values[:, None])).any(axis=1))


@pytest.mark.parametrize("seed", oracle.seeds(20))
def test_a_contest_finds_every_border_point_that_an_open_cluster_can_win(seed):
    rng = np.random.default_rng(seed)
    dim = 2 + seed % 2
    X = rng.random((2000, dim)) * (2000 / (1.4 if dim == 2 else 0.8)) ** (1 / dim)
    X[:3] = rng.choice([0, 1e9, -1e300], (3, dim))  # beyond the boxes
    ball = Ball(1, dim)
    marks = cluster_points(X, ball, Density(5), SERIAL)
    cores, borders = marks < BORDER, (marks >= BORDER) & (marks != NOISE)
    is_open = rng.random(marks[cores].max() + 1) < 0.5
    numbers = np.arange(len(is_open), dtype=np.uint32)
    numbers[is_open] = rng.integers(0, numbers[is_open] + 1)
    near = oracle.neighbours(X[borders], X[cores], 1)
    expected = np.where(near, numbers[marks[cores]], NOISE).min(axis=1)

    contest = _borders.find_contest(X, marks, is_open.view(np.uint8), ball)
    labels = np.zeros(len(X), np.uint32)
    labels[borders] = numbers[marks[borders] & ~BORDER]
    assert (labels[borders] != expected).any()
    labels[contest.places] = contest.decide(marks, numbers, ball)
    assert_array_equal(labels[borders], expected)
    assert len(contest.rivals) < cores.sum()


def test_a_pile_on_the_edge_of_a_block_moves_the_blocks():
    sample = np.full((100, 2), 1024 * (1 - _keys.SHIFTS[0]))
    blocks = _keys._list_blocks(sample, 1024, 1)
    assert not blocks.in_rim(blocks.split(sample)[1]).any()


@pytest.mark.parametrize(("plan", "needs_blocks"), [("parallel", False), ("crossing", True)])
def test_ranges_of_cells_stay_near_their_size(plan, needs_blocks, tile_sizes, grids):
    check(DBSCAN(1, min_samples=3, tile_size=3000), roads(400_000, plan, per_unit=60))
    assert (grids[0][0].blocks is not None) == needs_blocks
    assert sum(n_cells for _, n_cells in grids) > 60_000
    assert max(n_cells for _, n_cells in grids) < 9000
    assert sum(tile_sizes) < 100_000


@pytest.mark.parametrize("seed", oracle.seeds(40))
def test_blocks_give_the_labels_of_the_definition(seed, monkeypatch, grids):
    monkeypatch.setattr(_keys, "MOST_CELLS", 16)
    monkeypatch.setattr(_keys, "FEWEST_CELLS", 16)
    monkeypatch.setattr("gridclust.distributed._job.is_dense", lambda *_: True)
    rng = np.random.default_rng(seed)
    X, eps = oracle.awkward_points(rng, 1200, int(rng.choice([2, 3])))
    X[::2] += 40 * eps
    min_samples = int(rng.choice([1, 2, 6]))
    labels = check(DBSCAN(eps, min_samples=min_samples, tile_size=300), X)
    assert_array_equal(labels, oracle.dbscan(X, eps, min_samples)[0])
    assert grids[0][0].blocks is not None


@pytest.mark.parametrize("seed", oracle.seeds(10))
def test_find_rows(seed):
    rng = np.random.default_rng(seed)
    rows = rng.integers(-3, 3, (700, 2 + seed % 2)).astype(float)
    table = np.unique(rows[: rng.choice([1, 2, 9, 100])], axis=0)
    places = {tuple(row): place for place, row in enumerate(table)}
    assert cell_summaries.find_rows(table, rows).tolist() == [places.get(tuple(row), -1) for row in rows]


def test_every_order_of_two_piles_has_its_own_fingerprint():
    orders = np.array(list(itertools.product([0, 1], repeat=12)))
    piles = np.array([[0.0, 0], [1, 2]])
    assert len({cell_summaries.fingerprint(piles[order]) for order in orders}) == len(orders)


@pytest.mark.parametrize("n_rows", [1, 3, 8, 11])
def test_every_bit_of_a_table_counts_in_its_fingerprint(n_rows):
    table = np.random.default_rng(0).random((n_rows, 3))
    bits, original = table.view(np.uint64).ravel(), cell_summaries.fingerprint(table)
    for place, bit in itertools.product(range(table.size), range(64)):
        bits[place] ^= np.uint64(1 << bit)
        assert cell_summaries.fingerprint(table) != original
        bits[place] ^= np.uint64(1 << bit)
