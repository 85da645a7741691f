"""The stencil, against the distances between the corners of cells."""

import itertools

import numpy as np
import pytest

import grid_parts
from gridclust._routes.grid import tuning
from gridclust._routes.grid.fixed_point import shape_cells
from gridclust._routes.grid.stencil import build_pattern, clique_side

NORMS = [2.0, 1.0, np.inf, 1.5, 3.0]
SHAPES = [(n_axes, *choice[1:]) for n_axes, choices in tuning.STRIPS_BY_LOAD.items() for choice in choices]


def cells_of(rows):
    """The offsets of the cells in the rows of a pattern."""
    return [(x, *first[1:]) for first, past in rows.tolist() for x in range(first[0], past[0])]


def corner_distances(sides, p):
    """The offsets of all cells nearby, and the least and the most distance from a corner of each to one of cell 0."""
    offsets = np.array(list(itertools.product(*[range(-int(1 / side) - 3, int(1 / side) + 4) for side in sides])))
    between_corners = np.array(list(itertools.product((-1, 0, 1), repeat=len(sides))))
    distances = np.linalg.norm((offsets[:, None] + between_corners) * sides, p, axis=2)
    return offsets, distances.min(axis=1), distances.max(axis=1)


def check_pattern(n_axes, p, side, stretch, width):
    pattern = build_pattern(n_axes, p, side, stretch, width)
    offsets, least, most = corner_distances([width, *[side] * (n_axes - 1)], p)

    def where(mask):
        return set(map(tuple, offsets[mask].tolist()))

    outer, inner = cells_of(pattern.outer), cells_of(pattern.inner)
    assert len(outer) == len(set(outer))
    assert where(least <= 1 + 1e-6) <= set(outer) <= where(least <= 1 + 1e-4)
    assert where(most * stretch <= 1 - 1e-4) <= set(inner) <= where(most * stretch <= 1 - 1e-6)


@pytest.mark.parametrize("stretch", [1.0, 1.03])
@pytest.mark.parametrize("p", NORMS)
@pytest.mark.parametrize(("n_axes", "n_strips", "n_halvings"), SHAPES)
def test_the_stencils_in_use_hold_the_right_cells(n_axes, n_strips, n_halvings, p, stretch):
    shape = shape_cells(n_strips, n_halvings, n_axes, p, stretch)
    check_pattern(n_axes, p, shape.strip_height, stretch, shape.width)


@pytest.mark.parametrize("side", [1.0, 0.5, 0.25, 0.2, 0.5**0.5, 0.37])
@pytest.mark.parametrize("p", NORMS)
@pytest.mark.parametrize("n_axes", [2, 3])
def test_cells_whose_corners_are_just_eps_apart(n_axes, p, side):
    check_pattern(n_axes, p, side, 1.0, side)


@pytest.mark.parametrize("p", NORMS)
@pytest.mark.parametrize(("n_axes", "n_strips", "n_halvings"), SHAPES)
def test_the_order_of_rows_that_the_kernels_rely_on(n_axes, n_strips, n_halvings, p):
    X = np.random.default_rng(0).random((9, n_axes)) * 50
    layout = grid_parts.lay_over(X, 1.0, p, n_strips, n_halvings)
    outer, inner, behind, ahead = (rows.tolist() for rows in layout.stencil)
    assert outer[0] == behind[0] == ahead[0]
    assert outer[0][0] <= inner[0][0] <= 0 < inner[0][1] <= outer[0][1]
    assert sorted(behind[1:]) == sorted(row for row in outer if row[1] <= 0)
    assert sorted(ahead[1:]) == sorted(row for row in outer if row[0] > 0)
    assert all(wide[0] <= row[0] < row[1] <= wide[1] for row, wide in zip(inner, outer, strict=False))
    assert (np.diff(np.ravel(sorted(outer))) > 0).all()  # no two rows share a key


@pytest.mark.parametrize("stretch", [1.0, 1.03])
@pytest.mark.parametrize("p", [*NORMS, 1.01, 40.0])
@pytest.mark.parametrize(("n_axes", "n_strips", "n_halvings"), SHAPES)
def test_a_cell_is_the_largest_whose_points_are_all_neighbours(n_axes, n_strips, n_halvings, p, stretch):
    shape = shape_cells(n_strips, n_halvings, n_axes, p, stretch)
    diagonal = np.linalg.norm(np.ones(n_axes), p) * stretch
    assert 0.999 < clique_side(n_axes, p, stretch) * diagonal < 1
    assert 2**shape.cell_bits * diagonal < shape.eps
    assert shape.split_bits == 0 or 2 * 2**shape.cell_bits * diagonal > 0.999 * shape.eps
    assert 1 < n_strips * shape.strip_height < 1.001
    assert (n_strips + 1) * 2 ** (shape.cell_bits + shape.split_bits) <= 2**15  # so differences of y fit int16
