"""Data that is awkward to divide between tasks. Parts with other seeds and the same `total` make one set."""

import numpy as np


def roads(n, plan, total=None, seed=0, per_unit=4):
    """Strips 2 wide, with `per_unit` points a unit of length: "single", "parallel" and distant, or "crossing"."""
    rng = np.random.default_rng(seed)
    length = (total or n) / per_unit / (1 if plan == "single" else 2)
    points = (rng.random((n, 2)) - 0.5) * [2, length]
    second = rng.random(n) < 0.5
    if plan == "parallel":
        points[second, 0] += 10 * length
    elif plan == "crossing":
        points[second] = points[second, ::-1]
    return points


def cities(n, radius, seed=0):
    """Latitudes and longitudes in 20 even discs of this many metres, all over the world."""
    places, rng = np.random.default_rng(0), np.random.default_rng(seed + 1)
    centres = np.column_stack([places.uniform(-60, 70, 20), places.uniform(-180, 180, 20)])
    centres[:3] = [[0, 0], [-17, 180], [89, 90]]
    centres = centres[rng.integers(0, 20, n)]
    distance, angle = radius / 111_195 * np.sqrt(rng.random(n)), rng.random(n) * 2 * np.pi
    return (
        centres
        + np.column_stack([np.sin(angle), np.cos(angle) / np.cos(np.radians(centres[:, 0]))]) * distance[:, None]
    )
