"""Reading partitions, and an overview of the data from a sample of each."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._base.threads import SERIAL
from .._base.types import Array, Floats
from .._core import cell_summaries
from .._core.common import sampling
from .._dbscan.metadata import NO_METADATA, Metadata, read_metadata
from .._geometry.ball import Ball
from .._geometry.base import Geometry
from .._inputs.tables import Bounds, as_floats, find_bounds
from .._routes.grid import planning
from ._keywords import list_checked, list_kinds, list_places

MOST_COLUMNS = 3
# A partition's sample grows with the root of its rows, as the grid's does, so that all hold enough close pairs.
SAMPLED_A_ROOT, LEAST_SAMPLED = 8, 16
# Counting pays from so many times min_samples, and so many more, in a point's inner cells (see the table `in_memory`).
DENSE_FACTOR, DENSE_MARGIN = 1.5, 10
INNER_VOLUME = 7 / 6**1.5  # of those cells in space, in cubes of side eps. In the plane their area is 1.


class Reader(NamedTuple):
    """From a partition to its table and its points. Errors name the partition."""

    geometry: Geometry
    columns: Any = None  # those of a frame, or the key of X in a dict of blocks; None if the partition is X
    keywords: Any = None  # a dict: for each keyword that is given, its column or columns, or its key
    index: Any = None  # the name of the frame's index, if a keyword names it

    def read(self, partition: Any) -> Floats:
        """The numbers that the same rows would give in memory."""
        table = self.geometry.read(partition if self.columns is None else partition[self.columns], min_rows=0)
        self.geometry.check_columns(table.shape[1])
        if table.shape[1] > MOST_COLUMNS:
            raise ValueError(
                f"gridclust.distributed takes 1 to 3 columns, not {table.shape[1]}; for more, use gridclust.DBSCAN."
            )
        return as_floats(table, SERIAL)

    def read_all(self, partition: Any, number: int) -> tuple[Floats, Metadata]:
        try:
            table = self.read(partition)
            if not self.keywords:
                return table, NO_METADATA
            if self.index is not None:
                partition = partition.reset_index()
            given = {keyword: partition[columns] for keyword, columns in self.keywords.items()}
            if len(table) == 0 and not any(map(len, given.values())):
                return table, NO_METADATA
            return table, read_metadata(len(table), **given)
        except (ValueError, TypeError) as error:
            raise ValueError(f"In partition {number}: {error}") from None

    def place(self, table: Floats, keywords: Metadata, number: int) -> tuple[Floats, Bounds | None]:
        """The points, with a further column for each axis that the keywords give the tiles; and any known bounds."""
        try:
            points, bounds = self.geometry.embed(table, 1, SERIAL)
        except ValueError as error:
            raise ValueError(f"In partition {number}: {error}") from None
        if further := list_places(keywords):
            return np.column_stack([points, *further]), None
        return points, bounds


def take_fingerprint(table: Floats, keywords: Metadata) -> tuple[int, ...]:
    columns = [column[:, None] for column in list_checked(keywords)]
    return tuple(map(cell_summaries.fingerprint, [table, *columns]))


class PartitionInfo(NamedTuple):
    """One partition's place in the whole. It reads the partition again, and checks that it has not changed."""

    reader: Reader
    number: int
    size: int
    offset: int
    fingerprint: tuple[int, ...]

    def read(self, partition: Any) -> tuple[Floats, Metadata]:
        table, keywords = self.reader.read_all(partition, self.number)
        if take_fingerprint(table, keywords) != self.fingerprint:
            raise RuntimeError(
                f"Partition {self.number} has other rows, or another order, than when it was first read, so labels "
                "would land on the wrong rows. Call persist() on the data first, or write it to Parquet."
            )
        return table, keywords

    def points(self, partition: Any) -> Floats:
        return self.reader.place(*self.read(partition), self.number)[0]


class Survey(NamedTuple):
    """What the first read of a partition finds."""

    size: int
    fingerprint: tuple[int, ...]
    n_columns: int
    kinds: dict[str, str]  # of the keywords
    bounds: Bounds | None = None  # these two have a column for each axis of the tiles
    sample: Floats | None = None


def survey_partition(reader: Reader, number: int, n_partitions: int, partition: Any) -> Survey:
    table, keywords = reader.read_all(partition, number)
    survey = Survey(len(table), take_fingerprint(table, keywords), table.shape[1], list_kinds(keywords))
    if len(table) == 0:
        return survey
    places, bounds = reader.place(table, keywords, number)
    rows = sampling.draw_rows(len(places), SAMPLED_A_ROOT * math.isqrt(len(places) // n_partitions) + LEAST_SAMPLED)
    return survey._replace(bounds=bounds or find_bounds(places, SERIAL), sample=places[rows])


class Overview(NamedTuple):
    """The surveys of all partitions, as one."""

    n_rows: int
    n_columns: int
    kinds: dict[str, str]
    bounds: Bounds
    sample: Floats
    weights: Floats  # the rows that each sampled point stands for
    axes: list[int]  # first that along which the data spreads most

    @classmethod
    def of(cls, surveys: Sequence[Survey]) -> Overview:
        seen = [(survey.size, survey.bounds, survey.sample) for survey in surveys if survey.bounds]
        if not seen:
            raise ValueError("The data has no rows.")
        sizes, bounds, samples = zip(*seen, strict=True)
        first = _check_alike(surveys)
        lows, highs = zip(*bounds, strict=True)
        sample = np.concatenate(samples)
        weights = np.concatenate([np.full(len(part), n / len(part)) for n, part in zip(sizes, samples, strict=True)])
        low, high = np.quantile(sample, [0.1, 0.9], axis=0, method="nearest")
        whole = np.min(lows, axis=0).tolist(), np.max(highs, axis=0).tolist()
        axes = np.argsort(low / 2 - high / 2, kind="stable").tolist()
        return cls(sum(sizes), first.n_columns, first.kinds, whole, sample, weights, axes)


def _check_alike(surveys: Sequence[Survey]) -> Survey:
    """Returns the first that has rows."""
    (first_number, first), *others = [(number, survey) for number, survey in enumerate(surveys) if survey.size]
    for number, survey in others:
        if survey.n_columns != first.n_columns:
            raise ValueError("Some partitions have more coordinates than others. Give all points a z, or none.")
        for keyword, kind in survey.kinds.items():
            if kind != first.kinds[keyword]:
                raise ValueError(
                    f"{keyword} holds {first.kinds[keyword]} in partition {first_number}, but {kind} in partition "
                    f"{number}."
                )
    return first


def is_dense(overview: Overview, ball: Ball, min_samples: int) -> bool:
    """Whether counts would decide enough points to pay for the stages that count."""
    crowding = planning.estimate_crowding(overview.sample, overview.n_rows, ball.eps)
    if ball.n_filled_dims == 3:
        crowding *= INNER_VOLUME
    return crowding >= DENSE_FACTOR * min_samples + DENSE_MARGIN


def cut_evenly(values: Array, weights: Floats, n_parts: int, least_gap: float) -> Array:
    """Up to n_parts - 1 values that part the others into equal weights."""
    order = np.argsort(values)
    totals = np.cumsum(weights[order])
    cuts: list[Any] = []
    if len(values):
        for cut in values[order[totals.searchsorted(np.arange(1, n_parts) * totals[-1] / n_parts)]].tolist():
            if cut - (cuts[-1] if cuts else values[order[0]].item()) > least_gap:
                cuts.append(cut)
    return np.array(cuts, values.dtype)
