"""The grid's sort, against keys that NumPy works out and sorts."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import grid_parts
import oracle
from gridclust._base.threads import SERIAL, ThreadPool
from gridclust._core.grid import sorting
from gridclust._routes.grid import points
from gridclust._routes.grid.cells import SENTINEL


def keys_of(fixed, frame):
    _, width_bits, cell_bits, split_bits = frame.cell_shape
    keys = fixed[:, 0] // 2**width_bits * 2 ** frame.places[0]
    for axis in range(1, fixed.shape[1]):
        strips, cells = np.divmod(fixed[:, axis] // 2**cell_bits, 2**split_bits)
        keys += strips * 2 ** frame.places[axis] + cells * 2 ** (split_bits * (axis - 1))
    return keys


def check_sort(X, frame, pool=SERIAL, strays=()):
    grid, found_strays = points.build_grid(X, frame, pool)
    assert_array_equal(found_strays, strays)
    n, rows = grid.size, grid.rows[: grid.size]
    assert_array_equal(np.sort(rows), np.delete(np.arange(len(X)), list(strays)))
    fixed = grid_parts.fixed_point_of(X[rows], frame)
    keys = keys_of(fixed, frame)
    assert_array_equal(grid.keys[:n], keys)
    assert_array_equal(keys, np.sort(keys))
    assert_array_equal(sorting.find_keys(X[rows], frame), keys)
    assert grid.keys[n : n + points.PADDING].tolist() == [SENTINEL] * points.PADDING
    width_bits = frame.cell_shape.width_bits
    along_all_strips = (keys >> frame.places[0] << width_bits) + fixed[:, 0] % 2**width_bits
    assert_array_equal(grid.x[:n], along_all_strips.astype(np.uint32))
    assert_array_equal(grid.y[:n], fixed[:, 1].astype(np.int16))
    assert_array_equal(grid.z[:n], fixed[:, -1].astype(np.int16))
    return grid


@pytest.fixture
def buckets(monkeypatch):
    """The size and the span of keys of each bucket that has been sorted."""
    found, sort_buckets = [], sorting.sort_buckets

    def spy(records, batch_size, piece_starts, starts, grid, first, last):
        sort_buckets(records, batch_size, piece_starts, starts, grid, first, last)
        parts = [grid.keys[starts[k] : starts[k + 1]] for k in range(first, last)]
        found.extend((len(keys), int(np.ptp(keys))) for keys in parts if len(keys))

    monkeypatch.setattr(sorting, "sort_buckets", spy)
    return found


@pytest.mark.parametrize("seed", oracle.seeds(60))
def test_any_points_in_any_cells(seed, threaded, buckets):
    rng = np.random.default_rng(seed)
    n, dim = rng.choice([1, 2, 9, 100, 101, 211, 212, 3000]), rng.choice([2, 3])
    X = rng.random((n, dim)) ** rng.choice([1, 9]) * 10 ** rng.uniform(-1, 5, dim)
    X = [X, np.sort(X, axis=0), X[rng.integers(0, 1 + n // 50, n)]][rng.integers(3)]
    layout = grid_parts.lay_over(X, 1.0, rng.choice([1.0, 2.0]), rng.choice([1, 2, 4]), int(rng.integers(2)))
    with ThreadPool(3, n) as pool:
        check_sort(X, layout.frame, pool)
    assert sum(size for size, _ in buckets) == n
    if n == 3000:
        threaded.assert_shared("hashing")


@pytest.mark.parametrize("n", [30_000, 30_001, 32_261, 32_262, 70_000])
def test_at_the_edges_of_the_usual_batches(n, buckets):
    X = np.random.default_rng(n).random((n, 2)) * 300
    check_sort(X, grid_parts.lay_over(X).frame)
    assert max(size for size, _ in buckets) < (n + 1 if len(buckets) == 1 else 0.7 * n)


@pytest.mark.parametrize("length", [100, 1e8])
def test_a_bucket_too_large_to_copy(length, buckets):
    """The rows that are sampled to cut the buckets all lie in one corner."""
    X = np.random.default_rng(0).random((96_000, 2)) * length
    X[::1000] = 0
    check_sort(X, grid_parts.lay_over(X).frame)
    size, span = max(buckets)
    assert size > 2**16 and (span > 2**32) == (length > 100)


@pytest.mark.parametrize("n", [2, 50, 40_000])
@pytest.mark.parametrize("lengths", [(1.07e9, 5.3e8), (5e5, 5e5, 5e5)])
def test_keys_of_62_bits_take_a_second_round(lengths, n, buckets):
    rng = np.random.default_rng(n)
    X = rng.integers(0, 5, (n, len(lengths))) / 4 * lengths + rng.random((n, len(lengths))) * 20
    X[:2] = np.outer([0, 1], lengths)
    frame = grid_parts.lay_over(X).frame
    assert frame.stray_key >= 2**60
    check_sort(X, frame)
    assert max(span for _, span in buckets) > 2**32


@pytest.mark.parametrize("share", [0.01, 0.7, 1])
@pytest.mark.parametrize("dim", [2, 3])
def test_strays_are_left_out(dim, share, threaded):
    rng = np.random.default_rng(0)
    X = rng.random((2000, dim)) * 30
    frame = grid_parts.lay_over(X).frame._replace(holds_all=False)
    strays = np.flatnonzero(rng.random(len(X)) < share)
    X[strays, rng.integers(0, dim, len(strays))] = rng.choice([-0.01, 30.01, 1e30, -1.7e308, np.inf], len(strays))
    with ThreadPool(2, len(X)) as pool:
        check_sort(X, frame, pool, strays)


@pytest.mark.parametrize("n_strips", [1, 3])
@pytest.mark.parametrize("dim", [2, 3])
def test_the_wider_frame_holds_what_is_within_eps(dim, n_strips):
    layout = grid_parts.lay_over(np.outer([0.0, 10.0], np.ones(dim)), n_strips=n_strips)
    X = np.random.default_rng(0).choice([-2, -1, 0, 10, 11, 12.0], (500, dim))
    grid = check_sort(X, layout.wider, strays=np.flatnonzero((np.abs(X - 5) > 6).any(axis=1)))
    assert grid.keys[0] + layout.stencil.outer.min() >= 0
    assert grid.keys[grid.size - 1] + layout.stencil.outer.max() <= layout.frame.stray_key
