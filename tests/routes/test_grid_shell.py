"""Whole-number distances against true ones: what they decide is right, and they leave only a thin shell in doubt."""

import os
import platform
from fractions import Fraction

import numpy as np
import pytest

import grid_parts
import oracle
from gridclust import DBSCAN
from gridclust._base.threads import SERIAL
from gridclust._core.grid import listing
from gridclust._geometry.ball import Ball
from gridclust._routes.grid.fixed_point import AXIS_ERROR
from gridclust._routes.grid.planning import plan_grid

N_PAIRS = 6000


def draw_pairs(rng, dim, p, gaps):
    """Rows 2k and 2k + 1 are 1 + gaps[k] apart, some along an axis or a diagonal, and far from all other rows."""
    steps = rng.normal(size=(N_PAIRS, dim))
    steps[::3] = np.sign(steps[::3])
    steps[::6, rng.integers(dim)] = 0
    steps *= ((1 + gaps) / np.linalg.norm(steps, p, axis=1))[:, None]
    firsts = 6.0 * np.column_stack(np.unravel_index(np.arange(N_PAIRS), (80,) * dim)) + rng.random((N_PAIRS, dim))
    return np.stack([firsts, firsts + steps], axis=1).reshape(-1, dim)


def are_listed(grid, layout):
    pairs = np.empty((2 * N_PAIRS, 2), np.uint32)
    found = grid.rows[pairs[: listing.list_pairs(grid, layout, pairs, 0, grid.size)]] // 2
    assert (found[:, 0] == found[:, 1]).all() and len(np.unique(found)) == len(found)
    return np.isin(np.arange(N_PAIRS), found)


@pytest.mark.parametrize("n_strips", [1, 3, 4])
@pytest.mark.parametrize("p", [2.0, 1.0, np.inf, 1.5, 3.0])
@pytest.mark.parametrize("dim", [2, 3])
def test_pairs_either_side_of_eps(dim, p, n_strips):
    rng = np.random.default_rng([dim, n_strips])
    gaps = rng.choice([-1, 1], N_PAIRS) * 10 ** rng.uniform(-8, -0.3, N_PAIRS)
    layout, grid = grid_parts.grid_of(draw_pairs(rng, dim, p, gaps), 1.0, p, n_strips)
    is_sure = are_listed(grid_parts.with_false_rows(grid, are_near=False), layout)
    is_possible = are_listed(grid_parts.with_false_rows(grid, are_near=True), layout)
    assert (gaps[is_sure] < 0).all() and (gaps[~is_possible] > 0).all()
    doubtful = gaps[is_possible & ~is_sure]
    assert doubtful.min() < 0 < doubtful.max()
    assert np.abs(doubtful).max() < (0.0015 if p in (1, 2, np.inf) else 0.25)
    np.testing.assert_array_equal(are_listed(grid, layout), gaps < 0)


@pytest.mark.parametrize("eps", [0.3, 1e-9, 7e11])
def test_the_error_of_an_axis_at_the_end_of_the_longest_frame(eps):
    rng = np.random.default_rng(0)
    X = np.column_stack([1.0737e9 - rng.random(2000) * 2, rng.random(2000)]) * eps
    X[0, 0] = -eps / 3
    layout, grid = grid_parts.grid_of(X, eps)
    assert grid_parts.lay_over(X * 1.01, eps) is None
    rows, x = grid.rows[: grid.size], grid.x[: grid.size].astype(np.int64)
    in_first_strip = (grid.keys[: grid.size] >> layout.frame.places[1] == grid.keys[0] >> layout.frame.places[1]) & (
        rows > 0
    )
    rows, x = rows[in_first_strip], x[in_first_strip]
    units = Fraction(layout.frame.cell_shape.eps) / Fraction(eps)
    true = [float((Fraction(value) - Fraction(X[rows[0], 0])) * units) for value in X[rows, 0]]
    assert 0.9 < np.ptp(x - x[0] - true) < AXIS_ERROR


@pytest.mark.parametrize("eps", [0.3, 0.999, 1, 2**0.5, 3**0.5, 2, 2.9999, 5, 13])
@pytest.mark.parametrize("p", [2.0, 1.0, np.inf])
@pytest.mark.parametrize("dim", [2, 3])
def test_whole_numbers_leave_no_pair_in_doubt(dim, p, eps):
    X = np.random.default_rng(0).integers(0, 5 * eps + 3, (300, dim)) - 1e6
    (layout, *_), grid, _ = plan_grid(X, Ball(eps, dim, p), 5, SERIAL)
    in_order, pairs = X[grid.rows[:300]], np.empty((300**2, 2), np.uint32)
    expected = np.argwhere(np.triu(oracle.neighbours(in_order, in_order, eps, p), 1)).tolist()
    for are_near in (False, True):
        n_pairs = listing.list_pairs(grid_parts.with_false_rows(grid, are_near), layout, pairs, 0, 300)
        assert sorted(pairs[:n_pairs].tolist()) == expected


@pytest.mark.parametrize(("p", "eps"), [(2.0, 30), (2.0, 5000), (1.0, 1000), (1.0, 10**6), (np.inf, 10**6)])
def test_whole_numbers_that_are_finer_than_fixed_point(p, eps):
    """Pairs at eps, and at the next distance that whole numbers can have."""
    rng = np.random.default_rng(0)
    firsts = rng.integers(0, eps, (200, 2)) + np.arange(200)[:, None] * 5 * eps
    is_near = rng.random(200) < 0.5
    seconds = firsts + np.array([eps, 0]) + np.outer(~is_near, [0, 1] if p == 2 else [1, 0])
    labels = DBSCAN(eps, min_samples=2, metric="minkowski", p=p).fit_predict(np.vstack([firsts, seconds]))
    np.testing.assert_array_equal(labels[:200] >= 0, is_near)


@pytest.mark.parametrize("offset", [0, 3e15, -3e15])
@pytest.mark.parametrize("n_whole", [2, 100])
def test_one_half_among_whole_numbers(n_whole, offset):
    """The last row is 1.118 from the first, and a shell for whole numbers would take that for 1."""
    X = np.vstack([np.zeros((n_whole, 2)), [[0.5, 1]]]) + offset
    assert DBSCAN(1.05, min_samples=2).fit_predict(X).tolist() == [0] * n_whole + [-1]
    assert DBSCAN(1.05, min_samples=2).fit(X[:-1]).predict(X).tolist() == [0] * n_whole + [-1]


def test_the_lanes_are_those_of_the_machine():
    """Plain C gives the same labels, so nothing else would show that a build fell back on it."""
    by_machine = {"aarch64": "NEON", "arm64": "NEON", "x86_64": "SSE2", "amd64": "SSE2"}
    expected = os.environ.get("GRIDCLUST_LANES") or by_machine.get(platform.machine().lower(), "plain C")
    assert expected == listing.LANES_IN_USE
