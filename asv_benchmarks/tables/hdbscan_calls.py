"""HDBSCAN's calls beside its fit, and the inputs off the k-d tree beside scikit-learn."""

import tracemalloc
import warnings
from functools import partial

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import cluster
from sklearn.neighbors import kneighbors_graph

import gridclust
from gridclust._base.threads import ThreadPool
from gridclust._geometry.ball import Ball
from gridclust._routes.spanning import span

from ..benchmarks.workloads import blobs, embeddings
from .measure import best, chosen, header, ms, row, timed


def bits(n, dim):
    return blobs(n, dim) + np.random.default_rng(0).normal(0, 0.1, (n, dim)) > 0.5


def words(n):
    """Like the rows of a text's terms: 40 of 20,000 columns, most of them from the row's topic."""
    rng = np.random.default_rng(0)
    columns = (rng.integers(0, 40, (n, 1)) * 500 + rng.zipf(1.3, (n, 40))) % 20_000
    return sparse.csr_matrix((rng.random(n * 40), (np.arange(n).repeat(40), columns.ravel())), (n, 20_000))


def graph(n):
    near = kneighbors_graph(blobs(n, 2, noise=0.5), 20, mode="distance")
    return near.maximum(near.T)


def manhattan(a, b):
    return np.abs(a - b).sum()


BESIDE = {
    "2-D, 100 rows": lambda: (blobs(100, 2), "euclidean"),
    "2-D, 1,000 rows": lambda: (blobs(1000, 2), "euclidean"),
    "2-D, 10,000 rows": lambda: (blobs(10_000, 2), "euclidean"),
    "cosine, 3,000 × 384": lambda: (embeddings(3000), "cosine"),
    "canberra, 300 × 4": lambda: (blobs(300, 4), "canberra"),
    "canberra, 6,000 × 4": lambda: (blobs(6000, 4), "canberra"),
    "braycurtis, 6,000 × 4": lambda: (blobs(6000, 4), "braycurtis"),
    "braycurtis, 3,000 × 30": lambda: (blobs(3000, 30), "braycurtis"),
    "hamming, 3,000 × 64": lambda: (bits(3000, 64), "hamming"),
    "hamming of categories, 3,000 × 20": lambda: ((blobs(3000, 20) * 8).round(), "hamming"),
    "jaccard, 3,000 × 64": lambda: (bits(3000, 64), "jaccard"),
    "dice, 3,000 × 64": lambda: (bits(3000, 64), "dice"),
    "correlation, 3,000 × 30": lambda: (blobs(3000, 30), "correlation"),
    "a function, 400 × 4": lambda: (blobs(400, 4), manhattan),
    "sparse, 3,000 rows": lambda: (words(3000), "euclidean"),
    "sparse cosine, 3,000 rows": lambda: (words(3000), "cosine"),
    "sparse manhattan, 1,500 rows": lambda: (words(1500), "manhattan"),
    "precomputed, 4,000 rows": lambda: (cdist(*[blobs(4000, 2)] * 2), "precomputed"),
    "sparse precomputed, 50,000 rows": lambda: (graph(50_000), "precomputed"),
}


def _peak(call):
    """Bytes, as Python and NumPy count them."""
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def _calls():
    X, new = blobs(10**6, 2), blobs(10**6 + 1, 2)
    model = gridclust.HDBSCAN(10, n_jobs=-1)
    fit = best(lambda: model.fit(X))[0]
    with ThreadPool(-1, len(X)) as pool:
        spanning = best(lambda: span(X, Ball(1, 2), 10, pool))[0]
    header("1M rows, 2-D, all cores", "ms", "share of `fit`")
    for name, seconds in {
        "`fit`": fit,
        "of that, after the spanning tree": fit - spanning,
        "`relabel`": best(lambda: model.relabel(50), 0.3)[0],
        "`predict`, first call": timed(lambda: model.predict(new))[0],
        "`predict`": best(lambda: model.predict(new))[0],
        "`outlier_scores_`": timed(lambda: model.outlier_scores_)[0],
        "`dbscan_clustering`": best(lambda: model.dbscan_clustering(0.001), 0.3)[0],
    }.items():
        row(name, ms(seconds), f"{seconds / fit:.2f}")
    print()


def hdbscan_calls():
    """Beside scikit-learn, both have their default of one job. It is given copy=False, which spares it memory."""
    if chosen(["calls"]):
        _calls()
    header("Input", "ms", "scikit-learn (ms)", "MB", "scikit-learn (MB)")
    for name in chosen(BESIDE):
        X, metric = BESIDE[name]()
        models = [kind(metric=metric, copy=False) for kind in (gridclust.HDBSCAN, cluster.HDBSCAN)]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            # scikit-learn writes to given distances, so each call gets a copy, made before the measuring starts.
            times = [min(timed(partial(model.fit, X.copy()))[0] for _ in range(2)) for model in models]
            peaks = [_peak(partial(model.fit, X.copy())) for model in models]
        row(name, *map(ms, times), *[f"{peak / 1e6:.3g}" for peak in peaks])
