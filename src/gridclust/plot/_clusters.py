"""The plot of labelled points."""

from __future__ import annotations

import math
from functools import singledispatch
from typing import Any, NamedTuple

import numpy as np

from .._base.extras import require
from .._base.types import Array, Floats
from .._geometry.base import Geometry
from .._geometry.sphere import Sphere
from .._results.labelled import Labelled, read_labelled
from ._colours import GREY

MOST_MARKERS = 60_000  # more points are drawn as an image
PIXELS = 900


def clusters(X: Any, labels: Any, metric: Any = "euclidean", ax: Any = None) -> Any:
    """Draw the clusters in colour over the noise in grey, to scale, and return the axes.

    Of three columns the first two are drawn, and of more, the first two principal components. The view leaves out a
    few very far points, and says so.
    """
    pyplot = require("matplotlib.pyplot", "plot")
    rows = read_labelled(X, labels, metric)
    table, cluster_of, names = rows.table, rows.cluster_of, rows.labels
    ax = ax or pyplot.subplots(layout="constrained")[1]
    if len(table) == 0:
        return ax
    ticker = require("matplotlib.ticker", "plot")
    ax.xaxis.set_major_locator(ticker.MaxNLocator(5, steps=[1, 2, 5, 10]))  # a narrow map has room for few
    ax.yaxis.set_major_formatter(ticker.ScalarFormatter(useOffset=False))
    ax.yaxis.get_major_formatter().set_powerlimits((-5, 9))
    x, y, titles, is_map = _choose_axes(rows.geometry, rows)
    ax.set_xlabel(titles[0], parse_math=False)
    ax.set_ylabel(titles[1], parse_math=False)
    if is_map:
        ax.xaxis.set_major_formatter(lambda value, _: f"{value - 360 * (value > 180):.7g}".replace("-", "−"))
    x_range, y_range = _view(x), _view(y)
    aspect = 1 / max(math.cos(math.radians(sum(y_range) / 2)), 0.02) if is_map else 1.0
    shown = (x >= x_range[0]) & (x <= x_range[1]) & (y >= y_range[0]) & (y <= y_range[1])
    if n_hidden := len(x) - np.count_nonzero(shown):
        x, y, cluster_of = x[shown], y[shown], cluster_of[shown]
        ax.text(0.99, 0.01, f"{n_hidden:,} far points not shown", transform=ax.transAxes, ha="right", size="x-small")

    tab20 = pyplot.get_cmap("tab20")
    palette = np.array([GREY, *[tab20(k) for k in (*range(0, 20, 2), *range(1, 20, 2)) if k // 2 != 7]])
    colours = np.append(1 + names % (len(palette) - 1), 0).astype(np.uint8)[cluster_of.clip(-1)]
    if len(x) <= MOST_MARKERS:
        order, size = np.argsort(colours > 0, kind="stable"), float(np.clip(20_000 / len(x), 1.5, 30))
        ax.scatter(x[order], y[order], s=size, c=palette[colours[order]], linewidths=0, rasterized=len(x) > 5000)
    else:
        _paint(ax, x, y, colours, palette, aspect)
    ax.set_aspect(aspect, adjustable="box" if np.ptp(y) and np.ptp(x) else "datalim")
    return ax


class _Axes(NamedTuple):
    """What to draw across and up, and the title of each."""

    x: Floats
    y: Floats
    titles: list[str]
    is_map: bool = False  # of longitudes and latitudes in degrees


@singledispatch
def _choose_axes(geometry: Geometry, rows: Labelled) -> _Axes:
    table, n_columns = rows.table, rows.table.shape[1]
    if n_columns <= 3:
        titles = [*(rows.names or [""] * n_columns), ""]
        return _Axes(table[:, 0], table[:, 1] if n_columns > 1 else np.zeros(len(table)), titles)

    from sklearn.utils.extmath import randomized_svd

    table = geometry.for_projection(table)
    sample = table[np.random.default_rng(0).choice(len(table), min(len(table), 5000), replace=False)]
    centre = sample.mean(axis=0)
    sample = np.vstack([sample - centre, np.zeros(n_columns)])  # so that one row has two components too
    with np.errstate(all="ignore"):  # Apple's BLAS raises false warnings
        _, spreads, components = randomized_svd(sample, 2, random_state=0)
        x, y = (table @ components.T - components @ centre).T
    shares = spreads**2 / (np.square(sample).sum() or 1)
    titles = [f"principal component {k + 1} of {n_columns} columns ({shares[k]:.0%} of variance)" for k in range(2)]
    return _Axes(x, y, titles)


@_choose_axes.register
def _choose_map_axes(geometry: Sphere, rows: Labelled) -> _Axes:
    latitudes, longitudes = geometry.to_degrees(rows.table).T
    return _Axes(_in_one_piece(longitudes), latitudes, ["longitude (°)", "latitude (°)"], is_map=True)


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
