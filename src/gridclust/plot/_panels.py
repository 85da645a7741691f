"""Panels beside the plot of clusters, with time or the groups across, in which clusters on one spot come apart."""

from __future__ import annotations

import datetime as dt
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from .._base.extras import require
from .._base.types import Array, Floats
from .._inputs.categories import Levels, read_groups
from .._inputs.row_times import DURATIONS, Times, read_row_times
from .._inputs.times import NUMBERS, ZONED
from .._results.cluster_keywords import find_zone, list_group_columns, to_users_kind
from ._dates import show_dates

MOST_NAMED_GROUPS, MOST_DATE_TICKS = 24, 6
GROUP_WIDTH = 0.8  # of the step from one group to the next


class TimePanel:
    def __init__(self, time: Any, n_rows: int) -> None:
        self.times, self.zone = read_row_times(time, n_rows), find_zone(time)

    def place(self, panel: Any, x: Floats, x_range: Floats) -> Array:
        """Prepare the panel's horizontal axis, and give each row's place along it. `x` is that in the main plot."""
        values, kind = self.times.to_numpy(), self.times.kind
        panel.set_xlabel("time (s)" if kind == DURATIONS else "time")
        if kind == NUMBERS:
            return values.astype(np.float64)
        if kind == DURATIONS:
            return values / np.timedelta64(1, "s")
        show_dates(panel, (self.zone or dt.timezone.utc) if kind == ZONED else None, MOST_DATE_TICKS)
        return require("matplotlib.dates", "plot").date2num(values)


class GroupPanel:
    """Each group has a strip, which is the main plot made narrow."""

    def __init__(self, groups: Any, n_rows: int) -> None:
        self.groups = read_groups(groups, n_rows)
        self.zones = [zone for _, zone in list_group_columns(groups, self.groups)]
        self.order = np.lexsort([_rank(levels) for levels in reversed(self.groups.levels)])

    def place(self, panel: Any, x: Floats, x_range: Floats) -> Array:
        ticker = require("matplotlib.ticker", "plot")
        panel.set_xlabel(", ".join(self.groups.names or ["group"]), parse_math=False)
        panel.xaxis.set_major_locator(ticker.MaxNLocator(MOST_NAMED_GROUPS + 3, integer=True, min_n_ticks=1))
        levels = [one.take(self.order) for one in self.groups.levels]
        panel.xaxis.set_major_formatter(partial(_name_group, levels, self.zones))
        panel.tick_params(axis="x", labelrotation=90, labelsize="small")
        across = np.interp(x, x_range, [-GROUP_WIDTH / 2, GROUP_WIDTH / 2]) if np.ptp(x_range) else 0.0
        return np.argsort(self.order)[self.groups.numbers] + across


def _rank(levels: Levels) -> Array:
    with suppress(TypeError):  # objects that have no order
        return np.unique(levels.values, return_inverse=True)[1]
    return np.arange(len(levels.values))


def _name_group(columns: list[Levels], zones: list[Any], place: float, _: Any) -> str:
    if place % 1 or not 0 <= place < len(columns[0].values):
        return ""
    names = []
    for levels, zone in zip(columns, zones, strict=True):
        (value,) = to_users_kind(Times(*levels.take(np.array([int(place)]))), zone)
        names.append(np.datetime_as_string(value, "auto") if isinstance(value, np.datetime64) else value)
    return ", ".join(map(str, names)).replace("$", r"\$")


def add_panels(ax: Any, count: int) -> list[Any]:
    """Axes to the right of these, in a part of their space, with the same vertical axis."""
    figure, box = ax.figure, ax.get_position(original=True)
    whole = ax.get_subplotspec() or figure.add_gridspec(left=box.x0, right=box.x1, bottom=box.y0, top=box.y1)[0]
    cells = whole.subgridspec(1, 1 + count)
    ax.set_subplotspec(cells[0])
    ax.set_anchor("E")
    panels = [figure.add_subplot(cells[1 + number], sharey=ax) for number in range(count)]
    for panel in panels:
        panel.set_axes_locator(partial(_match_height, ax))
        panel.tick_params(labelleft=False)
    figure.sca(ax)
    return panels


def _match_height(ax: Any, panel: Any, renderer: Any) -> Any:
    """The main axes shrink to stay to scale."""
    box = panel.get_position(original=True).frozen()
    box.intervaly = ax.get_position().intervaly
    return box
