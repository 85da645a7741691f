"""The metrics that scale their columns, beside a fit of columns that were scaled beforehand."""

import numpy as np

import gridclust

from ..benchmarks.workloads import GRID, MANY_COLUMNS
from .measure import best, chosen, header, ms, row


def lattice(n, width, min_samples):
    """Whole numbers with neighbours at exactly eps, so that the metric's own formula decides most links."""
    return np.random.default_rng(0).integers(0, width, (n, 2)).astype(float), 1, min_samples


WORKLOADS = {
    **{name: GRID[name] for name in GRID if "10M" not in name},
    **MANY_COLUMNS,
    "ties: sparse lattice 200k": lambda: lattice(200_000, 500, 4),
    "ties: piles on a lattice 1M": lambda: lattice(10**6, 100, 10),
}


def stretched(X):
    """For each metric: rows whose distances by it are the Euclidean ones of X, and its options."""
    dim = X.shape[1]
    widths = np.arange(dim) % 3 * 2 + 1.0
    unmixing = np.eye(dim) - np.eye(dim, k=1)
    return {
        "weighted": (X * widths, {"metric": "minkowski", "metric_params": {"w": widths**-2}}),
        "`seuclidean`": (X * widths, {"metric": "seuclidean", "metric_params": {"V": widths**2}}),
        "Mahalanobis": (X.cumsum(axis=1), {"metric": "mahalanobis", "metric_params": {"VI": unmixing @ unmixing.T}}),
    }


def scaled():
    """The time of `fit` on all cores, as a multiple of that for the scaled columns."""
    header("Data", "Scaled columns (ms)", "Weighted", "`seuclidean`", "Mahalanobis")
    for name in chosen(WORKLOADS):
        X, eps, min_samples = WORKLOADS[name]()
        plain = best(lambda: gridclust.DBSCAN(eps, min_samples=min_samples, n_jobs=-1).fit(X), 0.5)[0]
        times = [
            best(lambda: gridclust.DBSCAN(eps, min_samples=min_samples, n_jobs=-1, **options).fit(rows), 0.5)[0]
            for rows, options in stretched(X).values()
        ]
        row(name, ms(plain), *[f"{time / plain:.1f}" for time in times])


def scaled_calls():
    """The other calls under Mahalanobis, in the same way."""
    X, eps, min_samples = GRID["blobs 2-D 1M sparse"]()
    rows, options = stretched(X)["Mahalanobis"]
    white = (rows - rows.mean(axis=0)) @ np.linalg.cholesky(np.linalg.inv(np.cov(rows.T)))

    def time_calls(table, for_distances, metric="euclidean", metric_params=None):
        model = gridclust.DBSCAN(eps, min_samples=min_samples, metric=metric, metric_params=metric_params, n_jobs=-1)
        return {
            "`predict`": best(lambda fitted=model.fit(table): fitted.predict(table))[0],  # noqa: B008
            "`partial_fit`, `labels_`": best(lambda: model.fit(table[:10]).partial_fit(table[10:]).labels_)[0],
            "`k_distances`": best(lambda: gridclust.k_distances(for_distances, min_samples, metric, n_jobs=-1))[0],
        }

    plain, ours = time_calls(X, white), time_calls(rows, rows, **options)
    header("1M rows, 2-D", "Scaled columns (ms)", "Mahalanobis")
    for call, time in plain.items():
        row(call, ms(time), f"{ours[call] / time:.1f}")
