"""TemplateDBSCAN."""

import tracemalloc
from unittest import mock

import numpy as np
from scipy import ndimage
from sklearn.metrics import adjusted_rand_score

from gridclust import DBSCAN, TemplateDBSCAN
from gridclust._core.template.subtotals import count_tiles
from gridclust._template import subtotals

from ..benchmarks import workloads
from ..benchmarks.workloads import GRID
from .measure import apart, best, header, ms, peak_memory, row, timed


def agreement_sets():
    names = "buses", "ships", "blobs 2-D 10k", "blobs 2-D 1M sparse", "blobs 2-D 1M dense"
    return {**workloads.chameleon(), **{name: GRID[name]() for name in names}}


def compare(X, eps, min_samples):
    exact, rough = (kind(eps, min_samples=min_samples).fit_predict(X) for kind in (DBSCAN, TemplateDBSCAN))
    return np.mean((exact < 0) == (rough < 0)), adjusted_rand_score(exact, rough)


def agreement():
    header("data", "eps", "min_samples", "noise or not agrees", "adjusted Rand index", "times as fast as exact")

    def report(name, X, eps, min_samples):
        noise, rand = compare(X, eps, min_samples)
        exact, rough = (
            best(lambda: kind(eps, min_samples=min_samples, n_jobs=-1).fit(X))[0] for kind in (DBSCAN, TemplateDBSCAN)
        )
        row(name, eps, min_samples, f"{noise:.1%}", f"{rand:.3f}", f"{exact / rough:.1f}")
        return noise, rand

    found = [report(name, *arguments) for name, arguments in agreement_sets().items()]
    row("**mean**", "", "", "**{:.1%}** | **{:.3f}**".format(*np.mean(found, axis=0)), "")
    for name in ("walks 2-D 1M", "uniform 2-D 1M"):
        report(name, *GRID[name]())


def template_counting():
    """The two ways to count rows by cell, on one thread. This sets the thresholds in gridclust._template.tuning."""
    ways = {
        "as chosen": {"SAMPLE_STEP": subtotals.SAMPLE_STEP},
        "by tile": {"FEWEST_FOR_TILES": 0, "MOST_TILES_IN_SAMPLE": 1, "ROWS_A_TILE": 1, "TILES_IN_CACHE": np.inf},
        "by sorting the rows": {"FEWEST_FOR_TILES": np.inf},
    }
    names = "walks 2-D 1M", "blobs 2-D 1M dense", "buses", "ships", "blobs 2-D 1M sparse"
    sets = {name: GRID[name]() for name in names}
    for n, crowding in [(2_000, 4), (8_000, 4), *[(10**6, crowding) for crowding in (4, 2, 1, 0.5, 0.25)]]:
        sets[f"{n:,} uniform, {crowding} a cell"] = workloads.uniform(n, 2), 2 * (crowding / n) ** 0.5, 10
    sets["4M in hot spots"] = workloads.blobs(4 * 10**6, 2, seed=3, centers=25), 7e-4, 12
    header("fit (ns a row)", "rows a cell", "tiles a sampled row", *ways)
    for name, (X, eps, min_samples) in sets.items():
        model, times = TemplateDBSCAN(eps, min_samples=min_samples), []
        for thresholds in ways.values():
            with mock.patch.multiple(subtotals, **thresholds):
                times.append(f"{best(lambda: model.fit(X))[0] / len(X) * 1e9:.1f}")
        sample = X[:: subtotals.SAMPLE_STEP]
        n_tiles = count_tiles(model._model.tiling.placer(), sample)
        row(name, f"{len(X) / model.n_cells_:.1f}", f"{n_tiles / len(sample):.2f}", *times)


def per_cell_threshold(X, eps, min_samples):
    """The paper's CLIQUE baseline: cells of side eps/2 that hold min_samples points, joined if they touch."""
    cells = np.floor(X / (eps / 2)).astype(np.int64)
    for axis in range(2):  # close the gaps, so that far rows do not blow up the grid
        values, places = np.unique(cells[:, axis], return_inverse=True)
        cells[:, axis] = np.diff(values, prepend=values[0]).clip(max=2).cumsum()[places]
    shape = cells.max(axis=0) + 1
    flat = np.ravel_multi_index(cells.T, shape)
    dense = np.bincount(flat, minlength=shape.prod()).reshape(shape) >= min_samples
    return ndimage.label(dense, np.ones((3, 3)))[0].ravel()[flat] - 1


def against_clique():
    header("data", "method", "wrongly discarded", "clusters", "time (ms)", "peak memory (MB)")
    for name in ("buses", "ships", "blobs 2-D 1M dense"):
        X, eps, min_samples = GRID[name]()
        methods = {
            "exact DBSCAN": lambda: DBSCAN(eps, min_samples=min_samples).fit_predict(X),
            "template": lambda: TemplateDBSCAN(eps, min_samples=min_samples).fit_predict(X),
            "per-cell threshold (NumPy)": lambda: per_cell_threshold(X, eps, min_samples),
        }
        clustered = methods["exact DBSCAN"]() >= 0
        for method, call in methods.items():
            seconds, labels = best(call)
            tracemalloc.start()
            call()
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            row(
                name,
                method,
                f"{np.sum(clustered & (labels < 0)):,}",
                labels.max() + 1,
                ms(seconds),
                f"{peak / 1e6:.0f}",
            )


def _feed(eps, n_chunks):
    buses, rng = workloads.real("bus_austin", ["lat", "lon"]), np.random.default_rng(0)
    model, times, peaks = TemplateDBSCAN(eps, min_samples=30, metric="geographic"), [], []
    for number in range(1, n_chunks + 1):
        chunk = buses.take(rng.integers(0, len(buses), 100_000), axis=0) + rng.uniform(-0.002, 0.002, (100_000, 2))
        times.append(timed(lambda: model.partial_fit(chunk))[0])
        if number in (n_chunks // 10, n_chunks):
            peaks.append(f"{peak_memory() / 1e6:.0f}")
    return (
        f"{model.n_cells_:,}",
        f"{0.1 / np.mean(times):.0f}",
        ms(np.mean(times[1:100])),
        ms(np.mean(times[-100:])),
        *peaks,
    )


def feed():
    """The bus positions, drawn at random and scattered by up to 200 m."""
    times = "first 100 calls (ms each)", "last 100"
    header("a billion rows, 100,000 a call", "cells", "M rows/s", *times, "peak at 100M rows (MB)", "at the end")
    row("eps 50 m", *apart(_feed, 50, 10_000))
