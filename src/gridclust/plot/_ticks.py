"""Ticks along the horizontal axis of a plot that is to scale, and so may be narrow."""

from __future__ import annotations

from typing import Any

from matplotlib.ticker import MaxNLocator

MOST_STEPS = 5
ROOM_A_LABEL = 6  # times the size of the font: a longitude or an easting, and a gap


class SpacedTicks(MaxNLocator):
    """As many as have room for their labels. Matplotlib's own choice assumes labels half as long."""

    def __init__(self) -> None:
        super().__init__(MOST_STEPS, steps=[1, 2, 5, 10])

    def __call__(self) -> Any:
        axis: Any = self.axis
        room = axis.get_tick_space() * 3 // ROOM_A_LABEL  # Matplotlib allows 3 times the size of the font
        self.set_params(nbins=min(max(room, 1), MOST_STEPS))
        return super().__call__()
