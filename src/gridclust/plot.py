"""Plots of clusters and of k-distances. They need Matplotlib: ``pip install "gridclust[plot]"``."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ._extras import require
from ._results.eps import ENOUGH_FOR_A_CURVE, find_knee, measure
from ._results.labelled import read_labelled
from ._types import Array, Floats

__all__ = ["clusters", "k_distance"]

MOST_MARKERS = 60_000  # more points are drawn as an image
PIXELS = 900
GREY = (0.8, 0.8, 0.8, 1.0)
UNITS = {"geographic": " (m)", "haversine": " (radians)"}


def clusters(X: Any, labels: Any, metric: Any = "euclidean", ax: Any = None) -> Any:
    """Draw the clusters in colour over the noise in grey, to scale, and return the axes.

    Of three or more columns, the first two are drawn. The view leaves out a few very far points, and says so.
    """
    pyplot = require("matplotlib.pyplot", "plot")
    rows = read_labelled(X, labels, metric)
    space, table, groups, names = rows.space, rows.table, rows.groups, rows.labels
    if len(table) == 0:
        raise ValueError("There are no rows to draw.")
    ax = ax or pyplot.subplots(layout="constrained")[1]
    ticker = require("matplotlib.ticker", "plot")
    ax.xaxis.set_major_locator(ticker.MaxNLocator(5, steps=[1, 2, 5, 10]))  # a narrow map has room for few
    ax.yaxis.set_major_formatter(ticker.ScalarFormatter(useOffset=False))
    ax.yaxis.get_major_formatter().set_powerlimits((-5, 9))
    x, y, aspect = table[:, 0], table[:, 1] if table.shape[1] > 1 else np.zeros(len(table)), 1.0
    if space.on_sphere:
        y, x = (x, y) if metric == "geographic" else (np.degrees(x), np.degrees(y))
        x = _in_one_piece(x)
        ax.set(xlabel="longitude (°)", ylabel="latitude (°)")
        ax.xaxis.set_major_formatter(lambda value, _: f"{value - 360 * (value > 180):.7g}".replace("-", "−"))
    x_range, y_range = _view(x), _view(y)
    if space.on_sphere:
        aspect = 1 / max(math.cos(math.radians(sum(y_range) / 2)), 0.02)
    shown = (x >= x_range[0]) & (x <= x_range[1]) & (y >= y_range[0]) & (y <= y_range[1])
    if n_hidden := len(x) - np.count_nonzero(shown):
        x, y, groups = x[shown], y[shown], groups[shown]
        ax.text(0.99, 0.01, f"{n_hidden:,} far points not shown", transform=ax.transAxes, ha="right", size="x-small")

    tab20 = pyplot.get_cmap("tab20")
    palette = np.array([GREY, *[tab20(k) for k in (*range(0, 20, 2), *range(1, 20, 2)) if k // 2 != 7]])
    colours = np.append(1 + names % (len(palette) - 1), 0).astype(np.uint8)[groups.clip(-1)]
    if len(x) <= MOST_MARKERS:
        order, size = np.argsort(colours > 0, kind="stable"), float(np.clip(20_000 / len(x), 1.5, 30))
        ax.scatter(x[order], y[order], s=size, c=palette[colours[order]], linewidths=0, rasterized=len(x) > 5000)
    else:
        _paint(ax, x, y, colours, palette, aspect)
    ax.set_aspect(aspect, adjustable="box" if np.ptp(y) and np.ptp(x) else "datalim")
    return ax


def _in_one_piece(longitudes: Floats) -> Floats:
    """From -180 to 180, or from 0 to 360 if that is much narrower."""
    usual = longitudes - 360 * np.floor(longitudes / 360 + 0.5)
    sample = usual[:: 1 + len(usual) // 10_000]
    return usual % 360 if np.ptp(sample % 360) < 0.7 * np.ptp(sample) else usual


def _view(values: Floats) -> tuple[float, float]:
    """The range of the values, less those that would squeeze the rest into a corner."""
    low, high = np.quantile(values[:: 1 + len(values) // 10_000], [0.01, 0.99]).tolist()
    reach = 3 * (high - low) or math.inf
    near = values[(values >= low - reach) & (values <= high + reach)]
    return float(near.min()), float(near.max())


def _paint(ax: Any, x: Floats, y: Floats, colours: Array, palette: Floats, aspect: float) -> None:
    """Each pixel takes the colour of a clustered point in it, or else grey if it has noise."""
    left, bottom, width, height = x.min(), y.min(), np.ptp(x), np.ptp(y)
    pixel = max(width, height * aspect) / min(PIXELS, max(ax.bbox.width, ax.bbox.height)) or 1.0
    n_columns, n_rows = int(width / pixel) + 1, int(height / (pixel / aspect)) + 1
    places = ((y - bottom) / (pixel / aspect)).astype(np.int32) * n_columns + ((x - left) / pixel).astype(np.int32)
    canvas = np.full(n_rows * n_columns, len(palette), np.uint8)
    canvas[places] = 0
    canvas[places[colours > 0]] = colours[colours > 0]
    image = np.vstack([palette, [1, 1, 1, 0]])[canvas.reshape(n_rows, n_columns)]
    extent = left, left + n_columns * pixel, bottom, bottom + n_rows * pixel / aspect
    ax.imshow(image, origin="lower", extent=extent, interpolation="nearest")


def k_distance(X: Any, min_samples: int = 5, metric: Any = "euclidean", ax: Any = None, *, n_jobs: Any = None) -> Any:
    """Draw the sorted k-distances with the eps that :func:`gridclust.suggest_eps` gives, and return the axes."""
    pyplot = require("matplotlib.pyplot", "plot")
    curve = np.sort(measure(X, min_samples, metric, n_jobs, ENOUGH_FOR_A_CURVE))
    knee = find_knee(curve)
    ax = ax or pyplot.subplots(layout="constrained")[1]
    ax.plot(np.linspace(0, 100, len(curve)), curve)
    ax.axhline(knee, color="0.4", linestyle="--", label=f"suggested eps: {knee:.3g}")
    top = min(curve[-1], max(curve[int(0.99 * (len(curve) - 1))], 2 * knee))
    ax.set(xlabel="share of points that are core (%)", xlim=(0, 100), ylim=(0, 1.1 * top))
    ax.set_ylabel(f"eps{UNITS.get(metric, '')}, with min_samples={min_samples}")
    ax.legend(loc="upper left")
    return ax
