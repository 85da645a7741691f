"""Grids with cells of a given shape, for the tests of the grid's parts."""

import numpy as np

from gridclust._base.threads import SERIAL
from gridclust._geometry.ball import Ball
from gridclust._routes.grid.fixed_point import shape_cells
from gridclust._routes.grid.frame import Region, lay_out
from gridclust._routes.grid.points import build_grid

UNITS = 16380  # to an eps, unless that is three strips
WRAP = 2**32 / UNITS  # in eps: points so far apart have the same x in fixed point


def lay_over(X, eps=1.0, p=2.0, n_strips=1, n_halvings=0):
    """A layout for the box of the points."""
    region = Region(X.min(axis=0).tolist(), np.ptp(X, axis=0).tolist(), is_whole=True)
    shape = shape_cells(int(n_strips), int(n_halvings), X.shape[1], float(p), 1.0)
    return lay_out(region, Ball(eps, X.shape[1], float(p)), shape)


def grid_of(X, *arguments, **options):
    layout = lay_over(X, *arguments, **options)
    return layout, build_grid(X, layout.frame, SERIAL)[0]


def fixed_point_of(X, frame):
    """The whole coordinates of points within the frame, in the order of its axes."""
    return ((X[:, frame.columns] - frame.origin) * frame.scale + frame.pad).astype(np.int64)


def with_false_rows(grid, are_near):
    """The grid, but with float64 rows by which all pairs are near, or none. It shows what those rows decide."""
    places = np.arange(len(grid.exact))[:, None] * (0.0 if are_near else 1e6)
    return grid._replace(exact=places * np.ones(grid.exact.shape))


def spy_on(monkeypatch, owner, name):
    """A list that gets the result of each call of this function."""
    results, function = [], getattr(owner, name)

    def spy(*arguments):
        results.append(result := function(*arguments))
        return result

    monkeypatch.setattr(owner, name, spy)
    return results
