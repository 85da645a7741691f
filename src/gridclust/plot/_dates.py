"""Dates along a horizontal axis."""

from __future__ import annotations

import datetime as dt
from typing import Any

from .._base.extras import require


def show_dates(ax: Any, zone: Any, most_ticks: int = 8) -> None:
    """In this zone, which the title then names, or in none."""
    dates = require("matplotlib.dates", "plot")
    shown = zone or dt.timezone.utc  # Matplotlib reads dates with no zone as UTC
    ax.xaxis_date(shown)
    ax.xaxis.set_major_locator(locator := dates.AutoDateLocator(shown, minticks=3, maxticks=most_ticks))
    ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator, shown))
    if zone:
        ax.set_xlabel(f"time ({zone})")
