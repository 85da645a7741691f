"""Inputs for the choice between the tree and matrix products, and a way to force either."""

import math
from unittest import mock

import numpy as np
from scipy.spatial.distance import cdist

FORCED = {
    "tree": {"PRODUCTS_CALL": math.inf, "NEAREST_CALL": math.inf, "TREE_WITHOUT_TRIAL": math.inf},
    "products": {"TREE_CALL": math.inf, "BOX": 1e30, "ALWAYS_TREE": 0, "TREE_WITHOUT_TRIAL": 0, "MANY_NEAR": 1},
    "chosen": {},
}
FORCED_BITS = {"packed": {"LIST_STEP_BYTES": math.inf}, "inverted": {"LIST_STEP_BYTES": 0}}


def forced(route):
    """A context in which the other route seems to take for ever."""
    from gridclust._routes import tuning

    return mock.patch.dict(vars(tuning), {**FORCED, **FORCED_BITS}[route])


def on_subspace(n, dim, intrinsic, rng, n_clusters=1):
    """Normal clusters in a tilted subspace of `intrinsic` dimensions. If they are several, a tenth lies in none."""
    points = rng.normal(size=(n, intrinsic))
    if n_clusters > 1:
        centres = rng.normal(size=(n_clusters, intrinsic)) * rng.choice([1, 2, 6])
        points += centres[rng.integers(0, n_clusters, n)]
        points[: n // 10] = rng.normal(size=(n // 10, intrinsic)) * points.std()
    return rng.permutation(points if intrinsic == dim else points @ rng.normal(size=(intrinsic, dim)))


def one_hot(n, n_different=1000, seed=0):
    """Three categories of ten values each, as 30 columns."""
    codes = np.random.default_rng(seed).integers(0, n_different, n)
    return np.hstack([np.eye(10)[codes // 10**k % 10] for k in range(3)])


def random_case(seed, most_work=3e9):
    """A description, X, eps and min_samples. `most_work` bounds rows² × columns, so that the slower route ends."""
    rng = np.random.default_rng(seed)
    dim = round(math.exp(rng.uniform(math.log(4), math.log(300))))
    most_rows = math.sqrt(most_work / dim)
    n = round(most_rows * rng.choice([0.06, 0.2, 0.6, 1]) * rng.uniform(0.7, 1))
    intrinsic = min(dim, int(rng.choice([2, 4, 7, 12, dim, dim])))
    n_clusters, copies = int(rng.choice([1, 1, 4, 30, 300])), int(rng.choice([1, 1, 1, 3, 20]))
    X = on_subspace(n, dim, intrinsic, rng, n_clusters)
    if copies > 1:
        X = X[rng.integers(0, n // copies + 1, n)]
    min_samples = min(int(rng.choice([2, 5, 5, 20, 100, 600])), n // 3)
    neighbours = min(n - 1, round(min_samples * rng.choice([0.3, 1, 3, 30, 300])))
    eps = 1e-9 + float(np.median(np.sort(cdist(X[:40], X))[:, neighbours]))
    return (f"{n:,}", dim, intrinsic, n_clusters, copies, min_samples, neighbours), X, eps, min_samples
