"""gridclust.distributed."""

import os
import tempfile
import tracemalloc
from contextlib import contextmanager

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster

import gridclust
from gridclust.distributed import DBSCAN

from ..benchmarks.spread import cities, roads
from ..benchmarks.workloads import blobs, uniform
from .measure import apart, best, chosen, header, ms, peak_memory, row, timed

PARTITION = 2_000_000


def in_memory():
    header("data, in 10 chunks", "rows", "in memory (ms)", "Dask threads (ms)", "ratio", "over a tenth of the rows")
    for name, make, eps, min_samples in [
        ("uniform 2-D, sparse", lambda n: uniform(n, 2, 1), lambda n: 1.2 / n**0.5, 5),
        ("blobs 2-D, mixed", lambda n: blobs(n, 2, 1), lambda n: 1 / n**0.5, 20),
        ("blobs 2-D, dense", lambda n: blobs(n, 2, 1), lambda n: 5 / n**0.5, 100),
        ("blobs 3-D", lambda n: blobs(n, 3, 1), lambda n: 0.4 / n ** (1 / 3), 10),
    ]:
        times = []
        for n in (10**6, 10**7):
            X = make(n)
            lazy = da.from_array(X, chunks=(n // 10, -1), name=False)
            local, labels = best(lambda: gridclust.DBSCAN(eps(n), min_samples=min_samples, n_jobs=-1).fit_predict(X))
            spread, ours = best(lambda: DBSCAN(eps(n), min_samples=min_samples).fit_predict(lazy).compute())
            assert np.array_equal(labels, ours)
            times.append(spread)
            row(
                name, f"{n:,}", ms(local), ms(spread), f"{spread / local:.1f}", f"{spread / times[0]:.1f}" * (n > 10**6)
            )


HELD_ROWS, HELD_PARTITION = 8_000_000, 250_000


def _generated(make):
    """A Dask array whose partitions are made anew from their numbers at each read."""
    numbers = da.arange(HELD_ROWS // HELD_PARTITION, chunks=1)[:, None]
    chunks = ((HELD_PARTITION,) * len(numbers), (2,))
    return numbers.map_blocks(lambda block: make(HELD_PARTITION, block.item()), chunks=chunks, meta=np.empty((0, 2)))


def _square():
    return _generated(lambda n, seed: uniform(n, 2, seed))


def _centred():
    points = _square()
    return points - points.mean(0)


def _filtered():
    frame = dd.from_dask_array(_square(), columns=["x", "y"])
    return frame[frame["x"] < frame["x"].max()]


def _world(eps):
    points = _generated(lambda n, seed: cities(n, 30 * eps, seed))
    return points, DBSCAN(eps, min_samples=10, metric="geographic")


def _roads(plan):
    return _generated(lambda n, seed: roads(n, plan, HELD_ROWS, seed)), DBSCAN(1, tile_size=250_000)


HELD = {
    "dense square": lambda: (_square(), DBSCAN(0.005)),
    "the same, as `X - X.mean(0)`": lambda: (_centred(), DBSCAN(0.005)),
    "the same, as a frame filtered by its maximum": lambda: (_filtered(), DBSCAN(0.005)),
    "20 dense cities, eps 30 m": lambda: _world(30),
    "20 dense cities, eps 20 m": lambda: _world(20),
    "20 dense cities, eps 1 cm": lambda: _world(0.01),
    "one sparse road": lambda: _roads("single"),
    "two distant parallel roads": lambda: _roads("parallel"),
    "two crossing roads": lambda: _roads("crossing"),
}


def _measure_held(name):
    data, model = HELD[name]()

    def cluster():
        labels = model.fit_predict(data) if isinstance(data, da.Array) else model.label(data)["cluster"]
        return labels.max().compute() + 1

    with dask.config.set(scheduler="sync"):
        elapsed, n_clusters = timed(cluster)
        tracemalloc.start()
        cluster()
    return f"{tracemalloc.get_traced_memory()[1] / 1e6:.0f}", f"{elapsed:.1f}", f"{n_clusters:,}"


def held():
    """The peak of NumPy's and Python's allocations on one thread, while 128 MB of coordinates are clustered."""
    header(f"{HELD_ROWS:,} rows, in partitions of {HELD_PARTITION:,}", "peak (MB)", "time (s)", "clusters")
    for name in HELD:
        row(name, *apart(_measure_held, name))


KEYWORD_SIZES, KEYWORD_TILE = (1_000_000, 4_000_000), 250_000
BY_TIME, BY_GROUP, BY_ID = {"time": "time"}, {"groups": "group"}, {"ids": "id"}
# The parameters, the keywords, and the other columns from a partition's row numbers and its random generator.
KEYWORD_CASES = {
    "none": ({}, {}, lambda rows, rng: {}),
    "`time`": ({"time_eps": 200_000}, BY_TIME, lambda rows, rng: {"time": rows}),
    "one huge group": ({}, BY_GROUP, lambda rows, rng: {"group": np.where(rows % 100, 0, rows % 7)}),
    "500,000 groups": ({}, BY_GROUP, lambda rows, rng: {"group": rng.integers(0, 500_000, len(rows))}),
    "text groups and ids": (
        {},
        BY_GROUP | BY_ID,
        lambda rows, rng: {"group": _as_text(rng.integers(0, 3, len(rows))), "id": _as_text(rows % 10_000)},
    ),
    "`ids`, a quarter of the rows parked": ({}, BY_ID, lambda rows, rng: {"id": np.where(rows % 4, rows % 10_000, 0)}),
    "`boxsize` and `min_cluster_size`": ({"boxsize": 1000, "min_cluster_size": 20}, {}, lambda rows, rng: {}),
}


def _as_text(numbers):
    return pd.array([f"vehicle {number}" for number in range(numbers.max() + 1)], "string").take(numbers)


def _measure_keywords(name, n_rows):
    parameters, keywords, make_columns = KEYWORD_CASES[name]

    def partition(number):
        rng, rows = np.random.default_rng(number), number * KEYWORD_TILE + np.arange(KEYWORD_TILE)
        points = rng.random((KEYWORD_TILE, 2)) * 1000
        if "parked" in name:
            points[rows % 4 == 0] = 500
        return pd.DataFrame({"x": points[:, 0], "y": points[:, 1], **make_columns(rows, rng)})

    frame = dd.from_map(partition, range(n_rows // KEYWORD_TILE))
    model = DBSCAN(1200 / n_rows**0.5, tile_size=KEYWORD_TILE, **parameters)
    with dask.config.set(scheduler="sync"):
        model.label(frame.head(1000, compute=False), **keywords)  # for the imports
        before = peak_memory()
        elapsed, _ = timed(lambda: model.label(frame, **keywords)["cluster"].max().compute())
    return f"{elapsed:.1f}", f"{(peak_memory() - before) / 1e6:.0f}"


def dask_keywords():
    """Sparse points on one thread, which holds all that a cluster would share out. Memory is the growth of the peak."""
    titles = [f"{n_rows:,} rows: {title}" for n_rows in KEYWORD_SIZES for title in ("time (s)", "peak (MB)")]
    header(f"partitions and tiles of {KEYWORD_TILE:,}", *titles)
    for name in chosen(KEYWORD_CASES):
        row(name, *[figure for n_rows in KEYWORD_SIZES for figure in apart(_measure_keywords, name, n_rows)])


@contextmanager
def two_workers(memory):
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1, "memory_limit": memory}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        first = set(client.run(os.getpid).values())

        def costs(n_rows):
            sent = sum(client.run(lambda dask_worker: dask_worker.transfer_outgoing_bytes_total).values())
            restarts = len(set(client.run(os.getpid).values()) - first)
            peaks = max(client.run(peak_memory).values()), peak_memory()
            return *[f"{peak / 1e9:.2f}" for peak in peaks], f"{sent / (16 * n_rows):.1%}", restarts

        yield costs


def _partition(number, kind):
    rng = np.random.default_rng(number)
    points = rng.random((PARTITION, 2))
    if kind == "dense":  # the same 40 blobs in every partition, over 5% noise
        shapes, which = np.random.default_rng(0).random((40, 3)), rng.integers(0, 40, PARTITION)
        inside = shapes[which, :2] + rng.normal(size=(PARTITION, 2)) * (0.003 + 0.017 * shapes[which, 2:])
        points = np.where(rng.random((PARTITION, 1)) < 0.05, points, inside)
    return pd.DataFrame(points, columns=["x", "y"])


COSTS = "time (s)", "clusters", "worker peak (GB)", "client peak (GB)", "sent, of the coordinates", "restarts"


def parquet(n_rows=200_000_000):
    header(f"{n_rows:,} rows, Parquet to Parquet", *COSTS)
    for kind, eps, min_samples in [("dense", 0.001, 100), ("sparse", 1.2 / n_rows**0.5, 5)]:
        with tempfile.TemporaryDirectory() as folder:
            for number in range(n_rows // PARTITION):
                _partition(number, kind).to_parquet(f"{folder}/{number:04}.parquet", use_dictionary=False)
            with two_workers("1.5GB") as costs:
                model, frame = DBSCAN(eps, min_samples=min_samples), dd.read_parquet(f"{folder}/*.parquet")
                elapsed, _ = timed(lambda: model.label(frame).to_parquet(f"{folder}/out", use_dictionary=False))
                row(kind, f"{elapsed:.0f}", f"{model.n_clusters_:,}", *costs(n_rows))
                written = dd.read_parquet(f"{folder}/out", columns=["cluster"])["cluster"]
                assert (len(written), written.max().compute()) == (n_rows, model.n_clusters_ - 1)


def two_billion(n_rows=2_000_000_000):
    header(f"{n_rows:,} rows", *COSTS)
    with two_workers("4GB") as costs:
        points = da.random.default_rng(0).random((n_rows, 2), chunks=(10_000_000, 2))
        model = DBSCAN(0.001, min_samples=200)
        elapsed, n_clustered = timed(lambda: (model.fit_predict(points) >= 0).sum().compute())
        row(f"unit square, {n_rows - n_clustered:,} noise", f"{elapsed:.0f}", model.n_clusters_, *costs(n_rows))
