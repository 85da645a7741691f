"""An airborne scan of houses and trees."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._base.types import Array
from .._inputs.parameters import check_count

# Lengths are in metres. The land is cut into square plots, and each holds one house or one tree.
PLOT, PLOTS_A_SIDE = 25, 6
SLOPE, ROOF_PITCH, ERROR = 0.02, 0.5, 0.05


def simulate_lidar(n_points: int = 100_000, *, random_state: Any = 0) -> Array:
    """Simulate an airborne lidar scan of 36 houses and trees, on a gentle slope of 150 by 150 m.

    Parameters
    ----------
    n_points : int, default=100_000
        The number of points. Most of them lie on the ground.
    random_state : int, numpy.random.Generator or None, default=0
        The seed. None gives other data on each call.

    Returns
    -------
    cloud : structured ndarray of shape (n_points,)
        With the fields ``x``, ``y`` and ``z``, in metres. pandas and Polars take it directly.

    Examples
    --------
    >>> from gridclust import DBSCAN, datasets
    >>> cloud = datasets.simulate_lidar()
    >>> above_ground = cloud[cloud["z"] > 4]
    >>> print(DBSCAN(eps=2).fit_predict(above_ground).max() + 1)
    36
    """
    n_points, rng = check_count(n_points, "n_points"), np.random.default_rng(random_state)
    n_plots = PLOTS_A_SIDE**2
    is_house = rng.random(n_plots) < 0.5
    centres, half_widths = PLOT / 2 + rng.uniform(-3, 3, (n_plots, 2)), rng.uniform(3, 7, (n_plots, 2))
    tops = rng.uniform(9, 14, n_plots)

    xy = rng.uniform(0, PLOT * PLOTS_A_SIDE, (n_points, 2))
    plot = (xy // PLOT).astype(int) @ [PLOTS_A_SIDE, 1]
    offsets, reach = np.abs(xy % PLOT - centres[plot]), half_widths[plot]
    roof = np.where((offsets < reach).all(axis=1), tops[plot] - ROOF_PITCH * offsets[:, 0], 0)
    outward = np.hypot(*offsets.T) / reach[:, 0]  # 0 at a tree's trunk, 1 at the rim of its crown
    crown = np.where(outward < 1, tops[plot] - 3 * outward**2 - rng.random(n_points), 0)

    cloud = np.empty(n_points, [("x", float), ("y", float), ("z", float)])
    cloud["x"], cloud["y"] = xy.T
    cloud["z"] = SLOPE * xy[:, 0] + np.where(is_house[plot], roof, crown) + rng.normal(0, ERROR, n_points)
    return cloud
