"""Simulated rows with their true clusters, where -1 is noise. ``name: function of a random generator -> (X, labels)``.

The thresholds of `suggest_eps` were tuned on data like TUNING, and on none like HELD_OUT. Keep it so.
"""

import numpy as np
from sklearn import datasets


def _seed(rng):
    return int(rng.integers(2**31))


def _join(parts, rng, noise=0.0):
    """One cluster a part, and this share more of uniform noise round them."""
    X = np.vstack(parts)
    labels = np.arange(len(parts)).repeat([len(part) for part in parts])
    low, high, n_noise = X.min(axis=0), X.max(axis=0), int(noise * len(X))
    scattered = rng.uniform(low - (high - low) / 10, high + (high - low) / 10, (n_noise, X.shape[1]))
    return np.vstack([X, scattered]), np.append(labels, np.full(n_noise, -1))


def mixed_blobs(rng, n, dim, n_blobs, noise):
    centres, widths = rng.random((n_blobs, dim)), rng.uniform(0.003, 0.02, n_blobs)
    return _join([rng.normal(*blob, (n // n_blobs, dim)) for blob in zip(centres, widths, strict=True)], rng, noise)


def spirals(rng):
    parts = []
    for arm in range(3):
        turned = np.sqrt(rng.uniform(1, 80, 1200))
        angles = turned + arm * 2 * np.pi / 3
        parts.append(rng.normal(turned * [np.cos(angles), np.sin(angles)], 0.15).T)
    return _join(parts, rng, 0.05)


def linked_rings(rng):
    x, y = np.cos(angles := rng.uniform(0, 2 * np.pi, 1000)), np.sin(angles)
    return _join([rng.normal(np.column_stack(ring), 0.06) for ring in ([x, y, 0 * x], [x + 1, 0 * x, y])], rng, 0.1)


def waves(rng):
    xs = rng.uniform(0, 12, (4, 900))
    return _join([rng.normal([x, np.sin(x) + 1.5 * row], 0.08).T for row, x in enumerate(xs)], rng, 0.05)


def stripes(rng):
    return _join([rng.random((800, 2)) * [10, 0.4] + [0, row] for row in range(6)], rng, 0.1)


def squares(rng):
    corners = np.indices((5, 5)).reshape(2, -1).T * 1.5
    return _join([corner + rng.random((rng.integers(150, 300), 2)) for corner in corners], rng, 0.1)


def heavy_tails(rng):
    return _join([centre + rng.standard_t(3, (500, 4)) for centre in rng.uniform(0, 60, (6, 4))], rng)


def unequal_sizes(rng):
    sizes = 4000 // np.arange(1, 13) ** 1.5
    parts = [rng.normal([12 * (k % 4), 12 * (k // 4)], 1, (int(size), 2)) for k, size in enumerate(sizes)]
    return _join(parts, rng, 0.05)


def sheared(rng):
    parts = [centre + rng.normal(size=(400, 6)) @ rng.normal(size=(6, 6)) for centre in rng.uniform(0, 50, (8, 6))]
    return _join(parts, rng, 0.1)


def rounded_blobs(rng):
    X, labels = _join([rng.normal([40 * (k % 3), 40 * (k // 3)], 5, (300, 2)) for k in range(6)], rng, 0.1)
    return X.round(), labels


TUNING = {
    "blobs, 2 columns": lambda rng: mixed_blobs(rng, 9000, 2, 15, 0.1),
    "blobs, 3 columns": lambda rng: mixed_blobs(rng, 4500, 3, 40, 0.1),
    "blobs, 8 columns": lambda rng: mixed_blobs(rng, 2400, 8, 10, 0.25),
    "blobs, 50 columns": lambda rng: datasets.make_blobs(1500, 50, centers=5, cluster_std=4, random_state=_seed(rng)),
    "moons": lambda rng: datasets.make_moons(1500, noise=0.07, random_state=_seed(rng)),
    "linked rings": linked_rings,
    "three close blobs": lambda rng: _join([rng.normal(c, 0.4, (250, 2)) for c in ([1, 1], [-1, -1], [1, -1])], rng),
    "nine tenths in one": lambda rng: _join([rng.normal(0, 1, (4500, 2)), rng.normal([10, 0], 1, (500, 2))], rng),
}
HELD_OUT = {
    "circles": lambda rng: datasets.make_circles(2000, noise=0.05, factor=0.5, random_state=_seed(rng)),
    "spirals": spirals,
    "waves": waves,
    "stripes": stripes,
    "25 squares": squares,
    "heavy tails": heavy_tails,
    "unequal sizes": unequal_sizes,
    "sheared, 6 columns": sheared,
    "rounded blobs": rounded_blobs,
}
