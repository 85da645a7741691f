"""What the planner chooses: the region, the cells, charts, and whether pairs are listed."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import grid_parts
import oracle
from gridclust._base.threads import SERIAL
from gridclust._geometry.ball import Ball
from gridclust._routes.grid import tuning
from gridclust._routes.grid.planning import estimate_crowding, plan_grid
from gridclust._routes.grid.sparse import list_pairs


def plan(X, rows_needed=5, eps=1.0, **options):
    return plan_grid(X, Ball(eps, X.shape[1], **options), rows_needed, SERIAL)


def uniform(n, *lengths):
    return np.random.default_rng(0).random((n, len(lengths))) * lengths


def strips_of(planned):
    return round(1 / planned[0].layout.frame.cell_shape.strip_height)


@pytest.mark.parametrize(
    ("lengths", "columns"), [((90, 20), [0, 1]), ((20, 90), [1, 0]), ((50, 90, 20), [1, 2, 0]), ((1e9, 1e8), [0, 1])]
)
def test_the_whole_box_with_strips_along_its_longest_side(lengths, columns):
    (layout, atlas, *_), grid, strays = plan(uniform(500, *lengths))
    assert layout.frame.holds_all and list(layout.frame.columns) == columns
    assert (grid.size, len(strays), atlas) == (500, 0, None)


@pytest.mark.parametrize("fill", [1e30, -1.7e308, 1e10])
@pytest.mark.parametrize("dim", [2, 3])
def test_fill_values_become_strays(dim, fill):
    X = uniform(2000, *[30] * dim)
    X[::10, -1] = fill
    (layout, *_), grid, strays = plan(X)
    assert not layout.frame.holds_all and grid.size == 1800
    assert_array_equal(strays, np.arange(0, 2000, 10))


@pytest.mark.parametrize(("n_short", "fill", "n_strays"), [(0, -9999, 5000), (1, -9999, 0), (0, -500, 0)])
def test_many_rows_leave_out_far_piles_that_the_keys_could_hold(n_short, fill, n_strays):
    X = uniform(tuning.LEAST_ROWS_TO_PART - n_short, 30, 30)
    X[:5000] = fill
    assert_array_equal(plan(X)[2], np.arange(n_strays))


@pytest.mark.parametrize(("gap", "has_grid"), [(1.0, False), (3.0, True)])
@pytest.mark.parametrize("side", [-1, 1])
def test_no_grid_if_a_stray_may_have_a_neighbour_in_it(side, gap, has_grid):
    X = np.zeros((100, 2))
    X[:3, 0] = side * np.array([2.0**24, 2.0**24 + gap, 1e30])  # the region ends 2**24 eps from the median
    planned = plan(X)
    assert (planned is not None) == has_grid
    if has_grid:
        assert planned[2].tolist() == [1, 2]


@pytest.mark.parametrize("lengths", [(1e12, 1e12), (1e7, 1e7, 1e7)])
def test_no_grid_if_most_rows_would_be_strays(lengths):
    assert plan(uniform(500, *lengths)) is None


@pytest.mark.parametrize("dim", [2, 3])
def test_strips_are_thinner_the_more_neighbours_are_needed(dim):
    X, least = uniform(20_000, *[1.5] * dim), 1
    for most, n_strips, _ in tuning.STRIPS_BY_LOAD[dim]:
        assert strips_of(plan(X, least)) == strips_of(plan(X, most)) == n_strips
        least = most + 1


@pytest.mark.parametrize("dim", [2, 3])
def test_sparse_data_keeps_the_widest_strips_whatever_is_needed(dim):
    assert strips_of(plan(uniform(5000, *[100] * dim), 10_000)) == 1


def test_wider_strips_where_the_keys_of_thin_ones_would_overflow():
    X = uniform(20_000, 1.5, 1.5)
    finest = strips_of(plan(X, 10_000))
    X[0] = 4e8
    planned = plan(X, 10_000)
    assert 1 < strips_of(planned) < finest and len(planned[2]) == 0


@pytest.mark.parametrize("length", [3, 10, 30])
def test_crowding_is_estimated_from_a_sample(length):
    sample = uniform(1500, length, length)
    assert estimate_crowding(sample, 50_000, 1.0) == pytest.approx(50_000 / length**2, rel=0.15)


@pytest.mark.parametrize(
    ("n", "degrees", "chord", "is_charted"),
    [
        pytest.param(tuning.LEAST_ROWS_TO_CHART_A_BOX, 1, 1e-4, True, id="a city"),
        pytest.param(tuning.LEAST_ROWS_TO_CHART_A_BOX - 1, 1, 1e-4, False, id="too few rows for a city"),
        pytest.param(tuning.LEAST_ROWS_TO_CHART, 8, 1e-4, True, id="a country"),
        pytest.param(tuning.LEAST_ROWS_TO_CHART - 1, 8, 1e-4, False, id="too few rows for a country"),
        pytest.param(tuning.LEAST_ROWS_TO_CHART, 80, 1e-4, False, id="a continent"),
        pytest.param(tuning.LEAST_ROWS_TO_CHART, 1, 0.05, False, id="eps too large"),
        pytest.param(tuning.LEAST_ROWS_TO_CHART, 1e-4, 1e-10, False, id="eps too small"),
    ],
)
def test_when_the_sphere_is_charted(n, degrees, chord, is_charted):
    vectors = oracle.unit_vectors(uniform(n, degrees, degrees))
    (layout, atlas, *_), grid, _ = plan(vectors, eps=chord, on_sphere=True)
    assert (atlas is not None) == is_charted
    assert len(layout.frame.columns) == (2 if is_charted else 3) and grid.exact is vectors
    assert plan(vectors, eps=chord)[0].atlas is None


@pytest.mark.parametrize("dim", [2, 3])
@pytest.mark.parametrize(
    ("n_short", "load", "pile", "is_listed"),
    [(0, 0.5, 0, True), (1, 0.5, 0, False), (0, 2, 0, False), (0, 0.1, 300, False)],
    ids=["sparse", "too few rows", "dense", "a pile"],
)
def test_when_pairs_are_listed(n_short, load, pile, is_listed, dim):
    n = tuning.LEAST_ROWS_TO_LIST - n_short
    half_a_ball = {2: np.pi / 2, 3: 2 * np.pi / 3}[dim]
    X = uniform(n, *[(n * half_a_ball / (load * tuning.PAIRS_A_POINT[dim])) ** (1 / dim)] * dim)
    X[:pile] = X[0]
    layout, grid = grid_parts.grid_of(X)
    assert (list_pairs(grid, layout, SERIAL) is not None) == is_listed
