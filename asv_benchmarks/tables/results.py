"""Outlines and plots."""

import numpy as np

import gridclust

from ..benchmarks.calls import _draw
from ..benchmarks.workloads import blobs, real
from .measure import best, header, ms, row

REAL = {"ships": ("ais_ny_harbor", 100, 10), "buses": ("bus_austin", 50, 30), "earthquakes": ("earthquakes", 1e5, 5)}


def _time_outlines(name, X, labels):
    seconds = [best(lambda: call(X, labels, "geographic"))[0] for call in (gridclust.outlines, gridclust.to_geojson)]
    row(name, f"{len(X):,}", f"{labels.max() + 1:,}", *map(ms, seconds))


def outlines():
    """Round clusters of each size, then more and more of one size, then real data."""
    header("data", "rows", "clusters", "`outlines` (ms)", "`to_geojson` (ms)")
    rng = np.random.default_rng(0)
    for n_clusters, size in [(1, 10**6), (100, 10**4), (1000, 1000), (1000, 10), (10_000, 10), (100_000, 10)]:
        labels = np.arange(n_clusters).repeat(size)
        _time_outlines(
            "normal", rng.uniform(0, 10, (n_clusters, 2))[labels] + rng.normal(0, 1e-3, (len(labels), 2)), labels
        )
    for name, (file, eps, min_samples) in REAL.items():
        X = real(file, ["lat", "lon"])
        _time_outlines(name, X, gridclust.DBSCAN(eps, min_samples=min_samples, metric="geographic").fit_predict(X))


def plots():
    """A first drawing, and one more after each change of the view."""
    header("rows", "`plot.clusters`, drawn (ms)", "after a pan (ms)", "zoomed to a hundredth of the area (ms)")
    for n in (10_000, 60_000, 10**6, 10**7):
        X, drawn = blobs(n, 2), []
        labels = gridclust.DBSCAN(1 / n**0.5, min_samples=20).fit_predict(X)

        def draw(ax):
            drawn[:] = [gridclust.plot.clusters(X, labels, ax=ax)]

        def move(width):
            low = np.random.default_rng().uniform(0.499, 0.501) - width / 2
            drawn[0].set(xlim=(low, low + width), ylim=(low, low + width))
            drawn[0].figure.canvas.draw()

        row(f"{n:,}", *[ms(best(call)[0]) for call in (lambda: _draw(draw), lambda: move(1), lambda: move(0.1))])


def timeline():
    header("alerts", "`plot.timeline`, drawn (ms)")
    rng = np.random.default_rng(0)
    for n_alerts in (100, 10_000, 100_000):
        starts = np.sort(rng.uniform(0, 86_400, n_alerts))
        spans = zip(starts.tolist(), (starts + rng.exponential(600, n_alerts)).tolist(), strict=True)
        events = [gridclust.Event("dispersed", end, k, (), 9, (0, 0), start) for k, (start, end) in enumerate(spans)]
        row(f"{n_alerts:,}", ms(best(lambda: _draw(lambda ax: gridclust.plot.timeline(events, ax)))[0]))
