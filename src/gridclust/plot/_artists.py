"""Artists that look at the view each time they are drawn. This module imports Matplotlib, so it is imported late."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np
from matplotlib.artist import Artist, allow_rasterization
from matplotlib.collections import PathCollection
from matplotlib.markers import MarkerStyle
from matplotlib.text import Annotation
from matplotlib.transforms import Bbox, IdentityTransform
from scipy.ndimage import maximum_filter

from .._base.types import Array, Floats, Rows
from .._core.tiles import raise_boxes

MOST_MARKERS = 60_000  # in view; more points are painted as pixels (the table `plots`)
MOST_VECTOR_MARKERS = 5000  # more become an image in a PDF or SVG
STEP = 1 << 16  # points, whose temporary arrays fit the cache
PIXELS_AN_INCH = 100  # at a higher resolution, a point is painted on several pixels
COLOURS = 256  # a point's paint is its layer times this, plus its colour. Higher paints lie on top.
MOST_DOTS = 500  # in view
DOT_WIDTHS = 3.0, 8.0  # in points: for the smallest cluster, and for the largest in view
LABEL_DISTANCES = 10, 24, 40  # in points
LABEL_SIDES = {1: ("left", "bottom"), 0: ("center", "center"), -1: ("right", "top")}


class Circles(PathCollection):
    """Markers as `scatter` draws them."""

    def __init__(self, ax: Any, **style: Any) -> None:
        marker = MarkerStyle("o")
        path = marker.get_path().transformed(marker.get_transform())
        super().__init__([path], offsets=np.empty((0, 2)), offset_transform=ax.transData, **style)
        self.set_transform(IdentityTransform())


class Points(Circles):
    """Markers if few points are in view, and else an image with the resolution of the screen or file."""

    def __init__(self, ax: Any, x: Floats, y: Floats, paints: Rows, palette: Floats, source: Any = None) -> None:
        """Given the `Points` of other axes as `source`, only the rows that are in view there are drawn."""
        super().__init__(ax, linewidths=0, rasterized=len(x) > MOST_VECTOR_MARKERS)
        self.x, self.y, self.paints, self.palette, self.source = x, y, paints, palette, source
        self._view: Any = None
        self._image: Array | None = None
        if len(x) <= MOST_MARKERS:
            self._set_markers(np.arange(len(x)))
        ax.add_collection(self, autolim=False)
        ax.update_datalim([[x.min(), y.min()], [x.max(), y.max()]])
        ax.autoscale_view()

    @allow_rasterization
    def draw(self, renderer: Any) -> None:
        ax: Any = self.axes
        if not self.get_visible():
            return
        bounds = [ax.bbox.bounds, ax.viewLim.bounds, self.source and self.source.axes.viewLim.bounds]
        if (view := (bounds, ax.get_xscale(), ax.get_yscale())) != self._view:
            self._look(ax)
            self._view = view
        if self._image is None:
            super().draw(renderer)
        else:
            context = renderer.new_gc()
            context.set_clip_rectangle(ax.bbox)
            renderer.draw_image(context, int(ax.bbox.x0), int(ax.bbox.y0), self._image)
            context.restore()
        self.stale = False

    def _look(self, ax: Any) -> None:
        found, n_found = [], 0
        for rows in self._list_rows_in_view():
            found.append(np.r_[rows])
            if (n_found := n_found + len(found[-1])) > MOST_MARKERS:
                self._image = self._paint(ax)
                self._set_markers(found[0][:0])
                return
        self._image = None
        self._set_markers(np.concatenate(found))

    def _list_rows_in_view(self) -> Iterator[Any]:
        """A few at a time, as an array or, if none is left out, as a slice."""
        for start in range(0, len(self.x), STEP):
            part = slice(start, min(start + STEP, len(self.x)))
            is_shown = are_in_view(self.axes, self.x[part], self.y[part])
            if self.source is not None:
                is_shown &= are_in_view(self.source.axes, self.source.x[part], self.source.y[part])
            yield part if is_shown.all() else start + np.flatnonzero(is_shown)

    def _set_markers(self, rows: Array) -> None:
        rows = rows[np.argsort(self.paints[rows], kind="stable")]
        self.set_offsets(np.column_stack([self.x[rows], self.y[rows]]))
        self.set_facecolor(self.palette[self.paints[rows] % COLOURS])  # type: ignore[arg-type]
        self.set_sizes(np.clip([20_000 / max(len(rows), 1)], 1.5, 30))

    def _paint(self, ax: Any) -> Array:
        """Each pixel takes the highest paint of the points in it. The first row of pixels is the lowest."""
        left, bottom = int(ax.bbox.x0), int(ax.bbox.y0)
        width, height = int(ax.bbox.x1) - left + 1, int(ax.bbox.y1) - bottom + 1
        canvas = np.zeros((height, width), np.uint32)
        for rows in self._list_rows_in_view():
            across, up = _to_pixels(ax, self.x[rows], self.y[rows])
            columns, lines = across.astype(np.int32) - left, up.astype(np.int32) - bottom
            pixels = lines.clip(0, height - 1) * np.int32(width) + columns.clip(0, width - 1)
            raise_boxes(pixels, self.paints[rows], canvas.ravel())
        if (size := round(ax.figure.dpi / PIXELS_AN_INCH)) > 1:
            canvas = maximum_filter(canvas, size)
        image = (self.palette * 255).round().astype(np.uint8)[canvas % COLOURS]
        image[canvas == 0] = 0
        return image


def _to_pixels(ax: Any, x: Floats, y: Floats) -> Any:
    if ax.get_xscale() != "linear" or ax.get_yscale() != "linear":
        return ax.transData.transform(np.column_stack([x, y])).T
    matrix = ax.transData.get_affine().get_matrix()  # which is quicker by column
    return x * matrix[0, 0] + matrix[0, 2], y * matrix[1, 1] + matrix[1, 2]


def are_in_view(ax: Any, x: Floats, y: Floats) -> Array:
    (left, right), (bottom, top) = sorted(ax.get_xlim()), sorted(ax.get_ylim())
    return (x >= left) & (x <= right) & (y >= bottom) & (y <= top)


class Dots(Circles):
    """A dot on each cluster that would look smaller than its dot. The clusters come from the largest down."""

    def __init__(
        self, ax: Any, places: Floats, extents: Floats, sizes: Array, colours: Floats, source: Any = None
    ) -> None:
        """Given the `Dots` of other axes as `source`, only the clusters that are in view there are drawn."""
        super().__init__(ax, linewidths=0.3, edgecolors="0.2", zorder=2.2)
        self.places, self.extents, self.n_members, self.colours, self.source = places, extents, sizes, colours, source
        ax.add_collection(self, autolim=False)

    @allow_rasterization
    def draw(self, renderer: Any) -> None:
        ax: Any = self.axes
        chosen = np.flatnonzero(are_in_view(ax, *self.places.T))
        if self.source is not None:
            chosen = chosen[are_in_view(self.source.axes, *self.source.places[chosen].T)]
        corners = [ax.transData.transform(self.places[chosen] + side * self.extents[chosen]) for side in (0, 1)]
        widths = np.abs(corners[1] - corners[0]).max(axis=1) * 72 / ax.figure.dpi
        shares = np.sqrt(self.n_members[chosen] / self.n_members[chosen].max(initial=1))
        dot_widths = np.interp(shares, [0, 1], DOT_WIDTHS)
        small = np.flatnonzero(widths < dot_widths)[:MOST_DOTS][::-1]
        self.set_offsets(self.places[chosen[small]])
        self.set_facecolor(self.colours[chosen[small]])  # type: ignore[arg-type]
        self.set_sizes(dot_widths[small] ** 2)
        super().draw(renderer)


class Labels(Artist):
    """The label and the size of the largest clusters in view. The clusters come from the largest down."""

    def __init__(self, ax: Any, places: Floats, labels: Array, sizes: Array, count: int) -> None:
        super().__init__()
        self.places, self.labels, self.n_members, self.count = places, labels, sizes, count
        self.notes: list[Annotation] = []
        self.set(zorder=4, in_layout=False)
        ax.add_artist(self)

    def get_children(self) -> list[Any]:
        return self.notes

    def draw(self, renderer: Any) -> None:
        if not self.get_visible():
            return
        ax: Any = self.axes
        chosen = np.flatnonzero(are_in_view(ax, *self.places.T))[: self.count]
        taken = [Bbox([place, place]).padded(3) for place in ax.transData.transform(self.places[chosen])]
        self.notes = []
        for cluster in chosen:
            note = Annotation(
                f"{self.labels[cluster]} ({self.n_members[cluster]:,})",
                tuple(self.places[cluster]),
                xytext=(0, 0),
                textcoords="offset points",
                size="small",
                bbox={"boxstyle": "round,pad=0.15", "facecolor": "white", "alpha": 0.85, "linewidth": 0},
                arrowprops={"arrowstyle": "-", "linewidth": 0.6, "shrinkA": 0, "shrinkB": 2},
            )
            note.axes = ax
            note.set_figure(ax.figure)
            taken.append(_move_clear(note, taken, ax.bbox, renderer))
            self.notes.append(note)
            note.draw(renderer)
        self.stale = False


def _move_clear(note: Any, taken: Sequence[Bbox], frame: Bbox, renderer: Any) -> Bbox:
    """Put a note at the nearest place within the frame where it covers the fewest of these boxes. Returns its own."""
    width, height, _ = renderer.get_text_width_height_descent(note.get_text(), note.get_fontproperties(), False)
    x, y = note.axes.transData.transform(note.xy)
    choices = []
    for distance, across, up in product(LABEL_DISTANCES, (1, -1, 0), (1, -1, 0)):
        if across or up:
            step = renderer.points_to_pixels(distance)
            corner = x + across * step + (across - 1) * width / 2, y + up * step + (up - 1) * height / 2
            box = Bbox.from_bounds(*corner, width, height).padded(0.4 * height)
            is_outside = not (frame.contains(*box.min) and frame.contains(*box.max))
            choices.append(((is_outside, box.count_overlaps(taken)), (across * distance, up * distance), box))
            if choices[-1][0] == (False, 0):
                break
    _, offset, box = min(choices, key=lambda choice: choice[0])
    note.set(position=offset, ha=LABEL_SIDES[np.sign(offset[0])][0], va=LABEL_SIDES[np.sign(offset[1])][1])
    return box
