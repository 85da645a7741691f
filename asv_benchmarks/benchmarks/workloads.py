"""The workloads that the speed targets refer to. ``name: function -> (X, eps, min_samples)``.

Tune on these, then check on other seeds, sizes and parameters: the targets hold for data of these kinds.
"""

import os
from pathlib import Path

import numpy as np


def blobs(n, dim, seed=0, centers=40, noise=0.1):
    """Gaussian blobs of mixed widths over uniform noise, shuffled."""
    rng = np.random.default_rng(seed)
    middle, width = rng.random((centers, dim)), rng.uniform(0.003, 0.02, centers)
    which = rng.integers(0, centers, int(n * (1 - noise)))
    inside = middle[which] + rng.normal(size=(len(which), dim)) * width[which, None]
    return rng.permutation(np.vstack([inside, rng.random((n - len(which), dim))]))


def uniform(n, dim, seed=0):
    return np.random.default_rng(seed).random((n, dim))


def walks(n, dim, seed=0):
    """A few dense random walks, 100 points a step: thousands of points a cell."""
    rng = np.random.default_rng(seed)
    step = rng.normal(size=(n // 100, dim))
    step *= 25 * dim / np.linalg.norm(step, axis=1, keepdims=True)
    walk = np.cumsum(rng.random(len(step)) < 10 / len(step))
    path = np.cumsum(step, axis=0)
    path += rng.uniform(0, 1e5, (walk[-1] + 1, dim))[walk] - path[np.searchsorted(walk, walk)]
    return np.repeat(path, 100, axis=0) + rng.uniform(-100, 100, (len(path) * 100, dim))


class NoData(NotImplementedError):
    """asv skips a benchmark whose set-up raises this."""


def read(name):
    if "GRIDCLUST_DATA" not in os.environ:
        raise NoData("set GRIDCLUST_DATA to the folder of real data")
    import pandas as pd

    return pd.read_parquet(Path(os.environ["GRIDCLUST_DATA"]) / f"{name}.parquet")


def chameleon():
    """The four shape sets, with parameters that find their shapes."""
    parameters = {"t4_8k": (10, 20), "t5_8k": (10, 20), "t7_10k": (10, 12), "t8_8k": (10, 10)}
    table = read("chameleon")
    return {
        name: (table.loc[table["name"] == f"chameleon_{name}", ["x", "y"]].to_numpy(), *values)
        for name, values in parameters.items()
    }


def embeddings(n, dim=384, seed=0):
    """Like sentence embeddings: float32 rows round 200 topics, a fifth of them on no topic."""
    rng = np.random.default_rng(seed)
    topics = rng.normal(size=(200, dim))[rng.integers(0, 200, n)] * (rng.random((n, 1)) < 0.8)
    return (topics + rng.normal(size=(n, dim)) * rng.uniform(0.3, 0.8, (n, 1))).astype(np.float32)


def real(name, columns):
    return np.ascontiguousarray(read(name)[columns].to_numpy(float))


def in_metres(name):
    degrees = real(name, ["lat", "lon"])
    return degrees * [111_195, 111_195 * np.cos(np.radians(np.median(degrees[:, 0])))]


GRID = {
    "blobs 2-D 10k": lambda: (blobs(10**4, 2), 0.005, 10),
    "blobs 2-D 1M sparse": lambda: (blobs(10**6, 2), 0.0005, 10),
    "blobs 2-D 1M dense": lambda: (blobs(10**6, 2), 0.005, 100),
    "blobs 2-D 10M": lambda: (blobs(10**7, 2), 0.0003, 20),
    "uniform 2-D 1M": lambda: (uniform(10**6, 2), 0.0012, 5),
    "walks 2-D 1M": lambda: (walks(10**6, 2), 400, 100),
    "blobs 3-D 1M": lambda: (blobs(10**6, 3), 0.004, 10),
    "uniform 3-D 1M": lambda: (uniform(10**6, 3), 0.01, 5),
    "buses": lambda: (in_metres("bus_austin"), 50, 30),
    "ships": lambda: (in_metres("ais_ny_harbor"), 100, 10),
    "lidar": lambda: (real("lidar_airborne", ["x", "y", "z"]), 1.5, 8),
}

MANY_COLUMNS = {
    "blobs 5-D 200k": lambda: (blobs(200_000, 5), 0.015, 10),
    "blobs 8-D 100k": lambda: (blobs(100_000, 8), 0.025, 10),
    "blobs 16-D 50k": lambda: (blobs(50_000, 16), 0.05, 10),
    "shuttle 9-D": lambda: (real("uci_shuttle", [f"f{i}" for i in range(9)]), 4.5, 10),
    "letters 16-D": lambda: (real("uci_letter", [f"f{i}" for i in range(16)]), 3.1, 10),
}
