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
from gridclust._core import cell_summaries
from gridclust._geometry.ball import Ball
from gridclust.distributed import DBSCAN, _cells, _keys, _splits, _tiles


@pytest.fixture
def tile_sizes(monkeypatch):
    """How many points each tile is sent."""
    sizes, refine = [], _tiles.refine_tile

    def refine_tile(*arguments):
        sizes.append(sum(len(parcel.points) for parcel in arguments[-1] if parcel))
        return refine(*arguments)

    monkeypatch.setattr(_tiles, "refine_tile", refine_tile)
    return sizes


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
    tiles = _splits.cut_tiles(points[:200], rng.random(200) + 0.1, int(rng.choice([1, 2, 7, 40])), ball, np.inf)
    owns, sees = (
        ((points >= boxes[:, :1]) & (points < boxes[:, 1:])).all(axis=2) for boxes in (tiles.owned, tiles.seen)
    )
    owners, shared = tiles.locate(points)
    assert_array_equal(owns, np.arange(tiles.n_tiles)[:, None] == owners)
    assert_array_equal(shared, sees.sum(axis=0) > 1)
    dealt = tiles.distribute(points)
    for tile in range(tiles.n_tiles):
        assert_array_equal(dealt.get(tile, []), np.flatnonzero(sees[tile]))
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
    labels = check(DBSCAN(eps, metric="geographic"), cities(100_000, radius=4 * eps))
    assert labels.max() == 19
    assert (grids[0][0].blocks is not None) == (eps <= 20)
    assert sum(tile_sizes) < 5000


@pytest.mark.parametrize("dim", [2, 3])
@pytest.mark.parametrize("far", [1e12, 1e15, 1e30, 1e300])
def test_counts_decide_far_clumps_and_fill_values(dim, far, tile_sizes, grids):
    rng = np.random.default_rng(0)
    X = rng.random((60_000, dim)) * 3 + rng.integers(-1, 2, (60_000, 1)) * far
    assert check(DBSCAN(1), X).min() == 0
    assert grids[0][0].blocks is not None
    assert sum(tile_sizes) < 3000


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
