"""Runs of core points, and the choice of points that comes before them, against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import grid_parts
import oracle
from gridclust._base.threads import SERIAL, ThreadPool
from gridclust._routes.grid.cells import SENTINEL
from gridclust._routes.grid.stages import find_runs, list_runs, select_points


def draw_flags(rng, n):
    """Long stretches of one value, and stretches where it keeps changing."""
    chances = rng.choice([0, 0.05, 0.5, 0.95, 1], n).repeat(rng.choice([1, 20, 400]))[:n]
    return (rng.random(n) < chances).view(np.uint8)


@pytest.mark.parametrize("seed", oracle.seeds(40))
def test_a_run_goes_on_while_points_are_neighbours_in_one_strip(seed):
    rng = np.random.default_rng(seed)
    n, dim, p = rng.choice([1, 2, 9, 10, 700]), rng.choice([2, 3]), rng.choice([2, 2, 1, np.inf, 3])
    X = rng.random((n, dim)) * n ** (1 / dim) * rng.choice([0.2, 1])
    X[: n // 3] = X[rng.integers(0, 3, n // 3) % n]
    X = np.round(X * 2) / 2 if seed % 2 else X
    layout, grid = grid_parts.grid_of(X, 1.0, p, rng.choice([1, 2, 4]))
    in_order, strips = X[grid.rows[:n]], grid.keys[:n] >> layout.frame.places[1]
    goes_on = oracle.neighbours(in_order, in_order, 1.0, p).diagonal(1) & (strips[1:] == strips[:-1])
    assert_array_equal(find_runs(grid, layout, SERIAL), np.append(True, ~goes_on))


@pytest.mark.parametrize("n_before", range(1, 19))
def test_a_run_ends_where_x_wraps_round_to_the_same_value(n_before):
    X = np.zeros((n_before + 12, 2))
    X[n_before:, 0] = grid_parts.WRAP + 0.25
    layout, grid = grid_parts.grid_of(X)
    assert grid.x[n_before] - grid.x[n_before - 1] < grid_parts.UNITS / 2
    assert np.flatnonzero(find_runs(grid, layout, SERIAL)).tolist() == [0, n_before]


@pytest.mark.parametrize("seed", oracle.seeds(20))
def test_the_starts_and_the_lowest_rows_of_runs(seed, threaded):
    rng = np.random.default_rng(seed)
    n = rng.choice([1, 16, 17, 33, 1500])
    _, grid = grid_parts.grid_of(rng.random((n, 2)) * 30)
    begins_run = draw_flags(rng, n)
    with ThreadPool(rng.choice([1, 3]), n) as pool:
        starts = np.union1d(np.flatnonzero(begins_run), [start for start, _ in pool.even_ranges(n)])
        runs, first_rows = list_runs(grid, begins_run, pool)
    assert_array_equal(runs.starts, [*starts, n])
    assert_array_equal(runs.of_point[: n + 1], runs.starts.searchsorted(np.arange(n + 1), "right") - 1)
    assert_array_equal(first_rows, np.minimum.reduceat(grid.rows[:n], starts))


@pytest.mark.parametrize("seed", oracle.seeds(30))
def test_chosen_points_keep_their_order(seed, threaded):
    rng = np.random.default_rng(seed)
    n = rng.choice([1, 7, 8, 9, 3000, 3001])
    _, grid = grid_parts.grid_of(rng.random((n, rng.choice([2, 3]))) * 30)
    is_chosen = draw_flags(rng, n)
    with ThreadPool(rng.choice([1, 3]), n) as pool:
        (chosen,) = select_points(grid, [is_chosen], pool)
    if not is_chosen.any():
        assert chosen is None
        return
    for name in ("keys", "x", "y", "z", "rows"):
        assert_array_equal(getattr(chosen, name)[: chosen.size], getattr(grid, name)[:n][is_chosen == 1])
    assert chosen.keys[chosen.size] == SENTINEL
