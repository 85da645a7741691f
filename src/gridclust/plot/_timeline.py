"""The plot of a stream's alerts over time."""

from __future__ import annotations

import datetime as dt
from collections.abc import Iterable
from typing import Any

import numpy as np

from .._base.extras import require
from .._base.types import Array, Floats
from .._stream.alerts import collect_alerts, pack_rows
from .._stream.events import read_event
from ._colours import GREY
from ._dates import show_dates

MOST_NAMED_ALERTS = 25  # more share rows


def timeline(events: Iterable[Any], ax: Any = None) -> Any:
    """Draw each alert of a stream as a bar over time, coloured by its peak size.

    One that has not ended runs to the last event, and ends in an arrow. One whose size no event gives is grey. A few
    alerts get a row each, and many share rows. The events of a stream with no clock are spaced evenly.

    Parameters
    ----------
    events : iterable of Event or dict
        As :class:`gridclust.ClusterStream` gives them, in order. Each may be what its ``to_dict`` gave, as when they
        are read back from a log.
    ax : matplotlib.axes.Axes, default=None
        Where to draw. By default, in a new figure.

    Returns
    -------
    ax : matplotlib.axes.Axes
        The axes with the bars.

    Examples
    --------
    >>> import gridclust
    >>> stream = gridclust.ClusterStream(eps=1, min_samples=2, window=60)
    >>> events = stream.update([[0, 0], [0, 1]], ids=["a", "b"], time=0) + stream.advance(100)
    >>> gridclust.plot.timeline(events).get_ylabel()
    'cluster'
    """
    pyplot = require("matplotlib.pyplot", "plot")
    if hasattr(events, "columns"):
        raise ValueError("events must be a list of events. Pass the list that this table was made from.")
    events = [read_event(event) for event in events]
    has_clock = all(event.time is not None for event in events)
    if not has_clock:
        events = [event._replace(time=number, since=None, until=None) for number, event in enumerate(events)]
    if len({(isinstance(e.time, dt.datetime), getattr(e.time, "tzinfo", None) is None) for e in events}) > 1:
        raise ValueError("The events' times must be all numbers, all dates with a zone, or all dates without one.")
    alerts = collect_alerts(events)
    ax = ax or pyplot.subplots(layout="constrained")[1]
    if not alerts:
        return ax

    times = [alert.start for alert in alerts] + [alert.end for alert in alerts]
    ax.set_xlabel("time" if has_clock else "event")
    starts, ends = _place_times(ax, times, events[0].time).reshape(2, -1)
    if len(alerts) <= MOST_NAMED_ALERTS:
        rows = np.argsort(np.argsort(starts, kind="stable"))
        ax.set_yticks(rows, [str(alert.cluster) for alert in alerts])
        ax.set(ylabel="cluster", ylim=(len(alerts) - 0.3, -0.7))
    else:
        gap = (ends.max() - starts.min()) / 300  # so that the bars of a row do not run together
        rows = pack_rows(starts, ends + gap)
        ax.set(ylabel=f"{len(alerts):,} alerts", yticks=[], ylim=(-0.7, rows.max() + 0.7))
    _draw_bars(ax, starts, ends, rows, np.array([alert.peak_size for alert in alerts]))
    if (is_open := np.array([alert.is_open for alert in alerts])).any():
        size = float(np.clip(200 / (rows.max() + 1), 2, 7))
        ax.plot(ends[is_open], rows[is_open], "k", linestyle="", marker=9, markersize=size, label="still open")
        ax.legend(loc="lower right", bbox_to_anchor=(1, 1), frameon=False, borderaxespad=0, markerscale=7 / size)
    return ax


def _place_times(ax: Any, times: list[Any], example: Any) -> Floats:
    """The times as places along the x axis, which shows dates in the zone of the example."""
    if not isinstance(example, dt.datetime):
        return np.array(times, float)
    show_dates(ax, example.tzinfo)
    return require("matplotlib.dates", "plot").date2num(times)


def _draw_bars(ax: Any, starts: Floats, ends: Floats, rows: Array, sizes: Array) -> None:
    """The larger alerts go on top. Every bar has an edge, which shows even one that lasted no time."""
    colors, ticker = require("matplotlib.colors", "plot"), require("matplotlib.ticker", "plot")
    order, least, most = np.argsort(sizes, kind="stable"), sizes[sizes > 0].min(initial=sizes.max()), sizes.max()
    is_wide = most > 20 * least
    corners = np.array([[starts, starts, ends, ends], [rows - 0.35, rows + 0.35, rows + 0.35, rows - 0.35]]).T
    bars = require("matplotlib.collections", "plot").PolyCollection(
        corners[order],
        array=np.ma.masked_equal(sizes[order], 0),
        cmap=require("matplotlib", "plot").colormaps["viridis_r"].with_extremes(bad=GREY),
        norm=colors.LogNorm(least, most) if is_wide else colors.Normalize(least - 0.5, most + 0.5),
        edgecolors="face",
        linewidths=1 if rows.max() < 60 else 0.4,
        rasterized=len(rows) > 5000,
    )
    ax.add_collection(bars)
    ax.autoscale_view(scaley=False)
    ticks = None if is_wide else ticker.MaxNLocator(6, integer=True, min_n_ticks=1)
    ax.figure.colorbar(bars, ax=ax, label="peak size (objects)", ticks=ticks, format="{x:,.0f}")
