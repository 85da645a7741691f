"""The plot of HDBSCAN's condensed tree."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._base.extras import require
from .._base.types import NOISE, Array, Floats
from .._hdbscan.condensed import CondensedTree
from .._hdbscan.estimator import HDBSCAN
from ._colours import GREY
from ._k_distance import write_distance

MOST_DRAWN = 4_000  # clusters: several for each pixel across
MOST_STEPS = 80  # in the side of one
MOST_NAMED = 30  # labels
GAPS = 0.25  # between the clusters, all together, as a share of the rows
MARGIN = 0.04  # of the height


def hierarchy(model: HDBSCAN, ax: Any = None) -> Any:
    """Draw the condensed tree of a fitted :class:`gridclust.HDBSCAN`.

    Going down, the distance shrinks. Each cluster is as wide as the rows that it still has, until it splits or
    vanishes. The selected clusters and their descendants are in colour, and if they are few, show their labels.
    Of a very large tree, the 4,000 largest clusters are drawn.

    Parameters
    ----------
    model : gridclust.HDBSCAN
        A fitted model.
    ax : matplotlib.axes.Axes, default=None
        None makes a new figure.

    Returns
    -------
    ax : matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from gridclust import HDBSCAN, plot
    >>> plot.hierarchy(HDBSCAN(2).fit([[0], [1], [5], [7], [30], [31]])).get_ylabel()
    'distance'
    """
    pyplot, collections = require("matplotlib.pyplot", "plot"), require("matplotlib.collections", "plot")
    if not isinstance(model, HDBSCAN):
        raise ValueError(
            f"model must be a fitted gridclust.HDBSCAN, not {type(model).__module__}.{type(model).__name__}."
        )
    fitted = model._fitted()
    (tree, owners, _), numbers = fitted.selected()
    ax = ax or pyplot.subplots(layout="constrained")[1]

    drawn = np.sort(np.argsort(tree.sizes, kind="stable")[-MOST_DRAWN:])  # a parent is larger, so it is among them
    bottom, top = _choose_range(tree, drawn)
    middles, width = _lay_out(tree, drawn)
    births, deaths = tree.births().clip(bottom, top), tree.deaths.clip(bottom, top)
    exits = _group_exits(tree, drawn)
    shapes = [
        _outline(middles[c], int(tree.sizes[c]), births[c], deaths[c], own.clip(bottom, top))
        for c, own in zip(drawn, exits, strict=True)
    ]
    labels = np.append(numbers, NOISE).take(owners[drawn].clip(max=len(numbers)))
    palette = np.delete(pyplot.get_cmap("tab10")(range(10)), 7, axis=0)  # all but its grey
    colours = np.where((labels == NOISE)[:, None], GREY, palette[labels % len(palette)])
    ax.add_collection(collections.PolyCollection(shapes, facecolors=colours, edgecolors="face", linewidths=0.5))
    links = [[(middles[c], births[c]), (middles[tree.parents[c]], births[c])] for c in drawn[:-1]]
    ax.add_collection(collections.LineCollection(links, colors="0.45", linewidths=0.6))
    if len(named := drawn[numbers[drawn] != NOISE]) <= MOST_NAMED:
        for c in named:
            place = middles[c], births[c]
            ax.annotate(
                str(numbers[c]), place, (0, -2), textcoords="offset points", ha="center", va="top", size="small"
            )

    unit = fitted.settings.geometry.eps_unit
    title = "rows" if len(drawn) == len(owners) else f"rows, in the {len(drawn):,} largest of {len(owners):,} branches"
    ax.set(xlabel=title, ylabel=f"distance ({unit})" if unit else "distance", yscale="log")
    ax.set(xlim=(0, width), ylim=(bottom, top))
    ax.xaxis.set_major_locator(require("matplotlib.ticker", "plot").MaxNLocator(6, integer=True))
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.yaxis.set_major_formatter(lambda value, _: write_distance(value))
    ax.yaxis.set_minor_formatter(lambda value, _: write_distance(value) if _is_labelled(value, top / bottom) else "")
    return ax


def _is_labelled(tick: float, ratio: float) -> bool:
    """Of the ticks between powers of ten: all on a short axis, 2 and 5 on a longer one."""
    return ratio < 5 or (ratio < 300 and f"{tick:.0e}"[0] in "25")


def _choose_range(tree: CondensedTree, drawn: Array) -> tuple[float, float]:
    """Distances of 0 and infinity reach the ends of the axis. Far rows that fall out of the root get little of it."""
    levels = np.concatenate([tree.deaths[drawn], tree.exits[:: 1 + len(tree.exits) // 10_000]])
    levels = levels[(levels > 0) & (levels < np.inf)]
    if len(levels) == 0:
        return 0.1, 1.0
    low, high = float(levels.min()), float(levels.max())
    if len(drawn) > 1 and tree.deaths[-1] > low:
        high = min(high, 10 * float(tree.deaths[-1]))
    margin = max(high**MARGIN / low**MARGIN, 1.1)
    return low / margin, high * margin


def _lay_out(tree: CondensedTree, drawn: Array) -> tuple[Floats, float]:
    """The middle of each cluster, and the width of all. Children stand side by side under their parent."""
    gap = GAPS * float(tree.sizes[-1]) / len(drawn)
    widths, below, middles, used = np.zeros((4, len(tree.sizes)))
    for c in drawn:
        widths[c] = max(tree.sizes[c], below[c]) + gap
        if c != drawn[-1]:
            below[tree.parents[c]] += widths[c]
    middles[-1] = widths[-1] / 2
    for c in drawn[-2::-1]:
        parent = tree.parents[c]
        middles[c] = middles[parent] + below[parent] / 2 - used[parent] - widths[c] / 2
        used[parent] += widths[c]
    return middles, float(widths[-1])


def _group_exits(tree: CondensedTree, drawn: Array) -> list[Floats]:
    """For each drawn cluster, the distances at which rows fall out of it, descending."""
    places = np.flatnonzero(np.isin(tree.homes, drawn, kind="table"))
    places = places[np.argsort(tree.homes[places], kind="stable")]
    groups = np.split(tree.exits[places], np.searchsorted(tree.homes[places], drawn[1:]))
    return [np.sort(group)[::-1] for group in groups]


def _outline(middle: float, size: int, birth: float, death: float, exits: Floats) -> Floats:
    """Steps down the right side, and up the left."""
    levels = np.unique(np.append(exits, [birth, death]))[::-1]
    if len(levels) > MOST_STEPS:
        levels = np.geomspace(birth, death, MOST_STEPS)
    half_widths = (size - np.searchsorted(-exits, -levels[:-1], side="right")) / 2
    x, y = half_widths.repeat(2), levels.repeat(2)[1:-1]
    if len(x) == 0:
        x, y = np.array([size / 2]), levels
    return np.column_stack([middle + np.concatenate([x, -x[::-1]]), np.concatenate([y, y[::-1]])])
