"""How the Dask job divides space: tiles near their size, and cells whose counts decide wherever the data lies."""

import dask
import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gridclust
import oracle
from asv_benchmarks.benchmarks.spread import roads
from gridclust._ball import Ball
from gridclust.distributed import DBSCAN, _splits, _tiles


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
    dealt = tiles.deal(points)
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
