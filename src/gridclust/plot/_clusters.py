"""The plot of labelled points."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .._base.extras import require
from .._base.types import Array, Floats, Rows
from .._inputs.parameters import check_count
from .._results.labelled import Labelled, flatten_rows, read_labelled
from .._results.outlines import CONCAVITY, draw_outlines
from .._results.summary import Statistics, measure_clusters
from ._colours import GREY
from ._coordinates import Coordinates, choose_coordinates, choose_view
from ._panels import GroupPanel, TimePanel, add_panels

MOST_RECOLOURED = 1000  # of the largest clusters
PANEL_WIDTH = 0.7  # of Matplotlib's usual figure
OUTLINE_SHADE = 0.6  # of the colour of the cluster


def clusters(
    X: Any,
    labels: Any,
    metric: Any = "euclidean",
    ax: Any = None,
    *,
    time: Any = None,
    groups: Any = None,
    boxsize: Any = None,
    outlines: bool = False,
    annotate: int = 0,
) -> Any:
    """Draw the clusters in colour over the noise in grey, to scale.

    The plot is drawn anew for each view, so it stays sharp when it is zoomed. A cluster that would be too small to see
    gets a dot. A few very far points are left out, with a note of how many.

    Parameters
    ----------
    X : array-like or table of shape (n_samples, n_features)
        The rows that were clustered. Of three columns the first two are drawn, and of more, the first two principal
        components.
    labels : array-like of shape (n_samples,)
        The cluster of each row, or -1 for noise.
    metric : str or callable, default="euclidean"
        That of the fit. On the sphere the plot is a map.
    ax : matplotlib.axes.Axes, default=None
        Where to draw. By default, in a new figure.
    time : array-like of shape (n_samples,), default=None
        Numbers or dates. Adds a panel with time across and the same vertical axis, in which clusters that share a
        place come apart. It shows the rows that are in view in the main plot.
    groups : array-like of shape (n_samples,) or table, default=None
        Adds such a panel with a strip for each group.
    boxsize : float or sequence of float, default=None
        That of the fit. The points are then drawn within the box, and outlines are cut at its faces.
    outlines : bool, default=False
        Also draw the :func:`gridclust.outlines`. This needs Shapely.
    annotate : int, default=0
        Write the label and the size beside this many clusters, the largest in view.

    Returns
    -------
    ax : matplotlib.axes.Axes
        The axes of the main plot.

    Examples
    --------
    >>> import gridclust
    >>> X = [[48.1, 11.5], [48.2, 11.5], [48.1, 11.6], [48.4, 11.9]]
    >>> ax = gridclust.plot.clusters(X, [0, 0, 0, -1], "geographic", outlines=True, annotate=1)
    >>> ax.get_ylabel()
    'latitude (°)'
    """
    pyplot = require("matplotlib.pyplot", "plot")
    from . import _artists as artists

    if not isinstance(outlines, (bool, np.bool_)):
        raise ValueError(f"outlines must be True or False, not {type(outlines).__name__}.")
    if getattr(ax, "name", None) == "3d":
        raise ValueError("ax must be 2-D axes. For a view from the side, pass two columns, such as x and z.")
    annotate, rows = check_count(annotate, "annotate", least=0), read_labelled(X, labels, metric, boxsize)
    sides: list[Any] = [
        kind(values, len(rows.table))
        for kind, values in ((TimePanel, time), (GroupPanel, groups))
        if values is not None
    ]
    if len(rows.table) == 0:
        return ax or pyplot.subplots(layout="constrained")[1]
    coordinates = choose_coordinates(rows.geometry, rows)
    flat = flatten_rows(rows, coordinates.x, coordinates.y, coordinates.periods)
    stats = measure_clusters(flat)
    shapes = _outline(rows if coordinates.is_map else flat) if outlines else None

    if ax is None:
        width, height = pyplot.rcParams["figure.figsize"]
        ax = pyplot.subplots(figsize=(width * (1 + PANEL_WIDTH * len(sides)), height), layout="constrained")[1]
    shown = _prepare_axes(ax, coordinates)
    x, y = coordinates.x[shown], coordinates.y[shown]
    by_size = np.argsort(-stats.sizes, kind="stable")[: np.count_nonzero(stats.sizes)]
    tab20 = pyplot.get_cmap("tab20")
    palette = np.array([GREY, *[tab20(k) for k in (*range(0, 20, 2), *range(1, 20, 2)) if k // 2 != 7]])
    colours = rows.labels % (len(palette) - 1)
    if sides:
        _recolour_overlapping(colours, len(palette) - 1, stats, by_size[:MOST_RECOLOURED])
    colours += 1
    paints = _stack_in_layers(colours, stats.sizes, artists.COLOURS)[rows.cluster_of[shown].clip(-1)]

    points = artists.Points(ax, x, y, paints, palette)
    sizes, dot_colours = stats.sizes[by_size], palette[colours[by_size]]
    dots = artists.Dots(ax, *_locate(flat, stats, by_size), sizes, dot_colours)
    if shapes is not None:
        _add_outlines(ax, shapes, palette[colours[stats.sizes > 0]], coordinates.is_map and x.max() > 180)
    if annotate:
        artists.Labels(ax, dots.places, rows.labels[by_size], sizes, annotate)
    if sides:
        for side, panel in zip(sides, add_panels(ax, len(sides)), strict=True):
            across = side.place(panel, coordinates.x, np.array([x.min(), x.max()]))
            artists.Points(panel, across[shown], y, paints, palette, points)
            flat = flatten_rows(rows, across, coordinates.y, (0, coordinates.periods[1]))
            artists.Dots(panel, *_locate(flat, measure_clusters(flat), by_size), sizes, dot_colours, dots)
    return ax


def _locate(flat: Labelled, stats: Statistics, chosen: Array) -> tuple[Floats, Floats]:
    """A member in the middle of each of these clusters, and the cluster's width and height."""
    extents = stats.highs[chosen] - stats.lows[chosen]
    if flat.periods is not None:
        extents += flat.periods * (extents < 0)
    return flat.table[stats.medoids[chosen]], extents


def _outline(rows: Labelled) -> Array:
    return draw_outlines(rows, measure_clusters(rows), CONCAVITY)


def _prepare_axes(ax: Any, coordinates: Coordinates) -> Any:
    """Set the titles, the ticks and the scale. Returns an index of the rows that are near enough to be shown."""
    from ._ticks import SpacedTicks

    ticker, (x, y, titles, is_map, periods) = require("matplotlib.ticker", "plot"), coordinates
    ax.xaxis.set_major_locator(SpacedTicks())
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(ticker.ScalarFormatter(useOffset=False))
        axis.get_major_formatter().set_powerlimits((-5, 9))
    ax.set_xlabel(titles[0], parse_math=False)
    ax.set_ylabel(titles[1], parse_math=False)
    if is_map:
        ax.xaxis.set_major_formatter(_write_longitude)
    (left, right), (bottom, top) = choose_view(x, periods[0]), choose_view(y, periods[1])
    aspect = 1 / max(math.cos(math.radians((bottom + top) / 2)), 0.02) if is_map else 1.0
    ax.set_aspect(aspect, adjustable="box" if left < right and bottom < top else "datalim")
    is_shown = (x >= left) & (x <= right) & (y >= bottom) & (y <= top)
    if n_hidden := len(x) - np.count_nonzero(is_shown):
        note = f"{n_hidden:,} far {'point' if n_hidden == 1 else 'points'} not shown"
        ax.text(0.99, 0.01, note, transform=ax.transAxes, ha="right", size="x-small")
        return is_shown
    return slice(None)


def _write_longitude(value: float, _: Any) -> str:
    return f"{value - 360 * (value > 180):.9g}".replace("-", "−")


def _recolour_overlapping(colours: Array, n_colours: int, stats: Statistics, by_size: Array) -> None:
    """Give each of these clusters the next colour that the fewest larger ones have whose bounds meet its own."""
    lows, highs = stats.lows[by_size], stats.highs[by_size]
    for place, cluster in enumerate(by_size):
        meets = ((lows[:place] <= highs[place]) & (highs[:place] >= lows[place])).all(axis=1)
        uses = np.bincount(colours[by_size[:place][meets]], minlength=n_colours)
        colours[cluster] = (colours[cluster] + np.roll(uses, -colours[cluster]).argmin()) % n_colours


def _stack_in_layers(colours: Array, sizes: Array, step: int) -> Rows:
    """The paint of each cluster, and then that of noise. Smaller clusters lie on larger ones, and all lie on noise."""
    layers = 66 - np.log2(sizes.clip(1)).astype(np.int64)
    return np.append(layers * step + colours, step).astype(np.uint32)


def _add_outlines(ax: Any, shapes: Array, colours: Floats, runs_past_180: Any) -> None:
    shapely = require("shapely", "geo")
    if runs_past_180:  # a copy lies a turn further east, which also closes the cut at the antimeridian
        shapes, is_western = shapes.copy(), shapely.bounds(shapes)[:, 0] < 0
        copies = shapely.transform(shapes[is_western], lambda vertices: vertices + [360, 0])
        copies = shapely.make_valid(copies, method="structure", keep_collapsed=False)  # the sums are rounded
        shapes[is_western] = shapely.union(shapes[is_western], copies)
    polygons, clusters = shapely.get_parts(shapes, return_index=True)
    rings, owners = shapely.get_rings(polygons, return_index=True)
    ends = shapely.get_num_coordinates(rings).cumsum()
    lines = np.split(shapely.get_coordinates(rings), ends)[:-1]
    shades = colours[clusters[owners], :3] * OUTLINE_SHADE
    collection = require("matplotlib.collections", "plot").LineCollection(lines, colors=shades, linewidths=0.8)
    ax.add_collection(collection, autolim=False)
