"""Cludoop's stages, wired together.

1. Survey: each partition gives its size, bounds and a sample (_survey.py).
2. In large, dense data, counts by cell decide the interior of the clusters, whose points stay put (_cells.py).
   Counts know nothing of times, groups or ids, so this is skipped where there are any.
3. The other points go (_parcels.py) to boxes of space, time and groups, the *tiles* (_splits.py), each of which is
   clustered in memory (_tiles.py).
4. Clusters that share a core point or a component of cells are joined, and all are numbered (_labels.py). Those of a
   size that is not allowed become noise.
5. Each partition gets its labels, lazily.
"""

from __future__ import annotations

from collections.abc import Container
from typing import Any, NamedTuple

import numpy as np

from .._base.types import Array, Floats
from .._stages.sizes import SizeLimits
from . import _cells as cells
from . import _labels as labels
from . import _parcels as parcels
from . import _tiles as tiles
from ._graph import Graph, Key
from ._keys import CellKeys
from ._keywords import measure_time_eps
from ._rules import Rules, list_periods
from ._splits import Reach, Tiles, cut_tiles
from ._survey import Overview, PartitionInfo, Reader, Survey, is_dense, survey_partition

# Sizes of tasks (timed by the tables `in_memory` and `parquet`)
MOST_DESCRIPTIONS = 20_000  # partitions times ranges of keys; beyond that, ranges grow instead,
RANGES_ALWAYS_ALLOWED = 32  # but this many are never too many
LEAST_ROWS_A_TASK = 50_000  # where tasks are cut only to fill the threads
TILES_A_RANGE = 2  # cells take less memory than points
RANGE_SLACK = 1.5  # a range may hold this many times its share
OVERFULL = 1.5  # times its size: if a tile would be larger, repeated rows are left out (the table `dask_keywords`)
SHORTEST_PERIOD = 8  # in eps, for counts: cells within 2 eps of a face decide nothing


class Tuning(NamedTuple):
    rows_a_tile: int
    narrowest: float = 4.0  # of a range of keys, in eps: a narrower one mostly counts the cells of others
    most_shared: float = 1.0  # of a tile's points with the next; 1 is reached by an even tile 4 eps wide
    always_cells: bool = False  # count cells even in small or sparse data


class CellResults(NamedTuple):
    """What the cell stages leave for the others."""

    grid: CellKeys
    cell_labels: Key
    representatives: list[Key]  # of each range
    first_components: list[int]  # of each range, and then their number


class TileResults(NamedTuple):
    """What the tile stages leave for the partitions."""

    tile_labels: list[Key]  # of the rows that each partition sent
    components: Key  # their labels
    repeats: dict[int, Key]  # of each partition that has rows, if repeats were left out
    new_labels: Key | None  # of the clusters, if their sizes are limited


def _find_fetched(sample: Floats, grid: CellKeys, cell_labels: cells.CellLabels, parts: list[cells.CellLabels]) -> Any:
    """Which of the sampled points will be fetched, and how many components each range has."""
    return cell_labels.of_points(sample, grid) < 0, [part.n_components for part in parts]


def _merge_cells(*arguments: Any) -> dict[str, Any]:
    return dict(zip(("cell_labels", "representatives"), cells.merge_cells(*arguments), strict=True))


class Job:
    def __init__(
        self,
        graph: Graph,
        reader: Reader,
        eps: float,
        min_samples: int,
        time_eps: Any,
        size_limits: SizeLimits | None,
        tuning: Tuning,
    ) -> None:
        self.graph, self.min_samples, self.tuning = graph, min(min_samples, 2**62), tuning
        graph.prepare_to_reread()
        count = len(graph.partitions)
        tasks = [
            graph.add(survey_partition, [reader, number, count], key) for number, key in enumerate(graph.partitions)
        ]
        self.surveys: list[Survey] = graph.compute(tasks, "surveying")
        self.overview = Overview.of(self.surveys)
        self.ball = reader.geometry.ball(eps, self.overview.n_columns)
        self.rules = Rules(self.ball, self.min_samples, time_eps, size_limits)
        in_time = None if time_eps is None else measure_time_eps(time_eps, self.overview.kinds["time"])
        self.reach = Reach.of(self.ball, self.overview.sample.shape[1], in_time)
        self.offsets = np.cumsum([0, *[survey.size for survey in self.surveys]], dtype=np.int64)
        self.infos = [
            PartitionInfo(reader, number, survey.size, int(self.offsets[number]), survey.fingerprint)
            for number, survey in enumerate(self.surveys)
        ]
        self.filled = [(info, graph.partitions[info.number]) for info in self.infos if info.size]
        self.n_clusters = 0

    def run(self) -> list[Key]:
        """Cluster, and return for each partition the task that gives its labels, not yet run."""
        graph, overview = self.graph, self.overview
        by_cells, fetched = None, np.ones(len(overview.sample), bool)
        if ranges := self._plan_cells():
            by_cells, fetched = self._decide_by_counts(ranges)
        n_tiles = self._count_tasks(overview.weights[fetched].sum(), self.tuning.rows_a_tile)
        boxes = cut_tiles(
            overview.sample[fetched], overview.weights[fetched], n_tiles, self.reach, self.tuning.most_shared
        )
        found = self._refine(boxes, by_cells)
        grid, cell_inputs = (
            (by_cells.grid, [by_cells.cell_labels, found.components]) if by_cells else (None, [None] * 2)
        )
        return [
            graph.add(
                labels.label_partition,
                [info, grid],
                partition,
                part,
                *cell_inputs,
                found.repeats.get(info.number),
                found.new_labels,
            )
            for info, partition, part in zip(self.infos, graph.partitions, found.tile_labels, strict=True)
        ]

    def _count_tasks(self, n_rows: float, rows_a_task: int) -> int:
        return int(max(1, -(-n_rows // rows_a_task), min(2 * self.graph.n_threads, n_rows // LEAST_ROWS_A_TASK)))

    def _plan_cells(self) -> cells.KeyRanges | None:
        """The grid and its ranges, unless counts would decide little, or all rows fit one tile.

        Counts take about as long as clustering the points that they decide. What they save is memory and traffic.
        """
        overview, ball, tuning = self.overview, self.ball, self.tuning
        periods = list_periods(ball)
        if overview.kinds or ((periods > 0) & (periods < SHORTEST_PERIOD * ball.eps)).any():
            return None
        are_worth_it = overview.n_rows > tuning.rows_a_tile and is_dense(overview, ball, self.min_samples)
        if not ball.is_round or not (tuning.always_cells or are_worth_it):
            return None
        rows_a_range = TILES_A_RANGE * tuning.rows_a_tile
        most_ranges = max(RANGES_ALWAYS_ALLOWED, MOST_DESCRIPTIONS // len(self.filled))
        n_ranges = min(self._count_tasks(overview.n_rows, rows_a_range), most_ranges)
        most_cells = RANGE_SLACK * max(rows_a_range, overview.n_rows / n_ranges)
        return cells.plan_key_ranges(overview, ball, n_ranges, most_cells, tuning.narrowest)

    def _decide_by_counts(self, ranges: cells.KeyRanges) -> tuple[CellResults, Array]:
        """Also returns which of the sampled points will be fetched."""
        graph, overview, grid = self.graph, self.overview, ranges.grid
        described = [
            graph.add(cells.describe_partition, [info, ranges, self.min_samples], key) for info, key in self.filled
        ]
        merged = [
            graph.add(
                _merge_cells,
                [ranges, number, self.ball, self.min_samples],
                [graph.pick_input(key, number) for key in described],
            )
            for number in range(len(ranges.cuts) + 1)
        ]
        parts, representatives = (
            [graph.pick(key, name) for key in merged] for name in ("cell_labels", "representatives")
        )
        cell_labels = graph.add(cells.join_cell_labels, [grid.stray_key], parts)
        found = graph.add(_find_fetched, [overview.sample, grid], cell_labels, parts)
        graph.keep([*representatives, cell_labels, found], "counting cells")
        fetched, n_components = graph.read(found)
        return CellResults(grid, cell_labels, representatives, np.cumsum([0, *n_components]).tolist()), fetched

    def _send(self, boxes: Tiles, by_cells: CellResults | None) -> tuple[list[Key], list[Key], dict[int, Key]]:
        """The tasks that give the parcels of each partition that has rows; its rows by component; and its repeats."""
        graph, overview = self.graph, self.overview
        if by_cells:
            fixed = [boxes, self.rules, by_cells.grid]
            sent = [
                graph.add(parcels.send_undecided, [info, *fixed], key, by_cells.cell_labels)
                for info, key in self.filled
            ]
            return sent, [graph.pick(key, "components") for key in sent], {}
        if np.bincount(boxes.locate(overview.sample)[0], overview.weights).max() <= OVERFULL * self.tuning.rows_a_tile:
            return [graph.add(parcels.send_points, [info, boxes], key) for info, key in self.filled], [], {}
        sent = [graph.add(parcels.send_without_repeats, [info, boxes, self.rules], key) for info, key in self.filled]
        numbers = [info.number for info, _ in self.filled]
        return sent, [], {number: graph.pick(key, "repeats") for number, key in zip(numbers, sent, strict=True)}

    def _refine(self, boxes: Tiles, by_cells: CellResults | None) -> TileResults:
        graph, every_tile = self.graph, range(boxes.n_tiles)
        seen_by = {
            number: boxes.that_see(*np.array(survey.bounds))
            for number, survey in enumerate(self.surveys)
            if survey.bounds
        }
        sent, component_rows, repeats = self._send(boxes, by_cells)
        senders: list[tuple[Key, Container[int]]] = list(zip(sent, map(set, seen_by.values()), strict=True))
        if by_cells:
            representatives = zip(by_cells.first_components, by_cells.representatives, strict=False)
            senders += [
                (graph.add(parcels.send_representatives, [boxes, first], key), every_tile)
                for first, key in representatives
            ]
        refined = [
            graph.add(
                tiles.refine_tile,
                [boxes, tile, self.rules],
                [graph.pick_input(key, tile) for key, reached in senders if tile in reached],
            )
            for tile in every_tile
        ]
        clusters, kept = ([graph.pick(key, name) for key in refined] for name in ("clusters", "tile"))
        graph.keep([*clusters, *kept, *component_rows, *repeats.values()], "refining")

        tile_links = []
        for tile in every_tile:
            others = [other for other in boxes.that_see(*boxes.owned[tile]) if other != tile]
            tile_links.append(
                graph.add(labels.link_tiles, [tile, others], clusters[tile], [clusters[other] for other in others])
            )
        numbered = graph.add(
            labels.number_clusters, [by_cells.first_components[-1] if by_cells else 0], tile_links, component_rows
        )
        components, count = graph.pick(numbered, "components"), graph.pick(numbered, "count")
        labelled = [
            graph.add(labels.label_tile, [self.rules, self.offsets], kept[tile], graph.pick_input(numbered, tile))
            for tile in every_tile
        ]
        tile_labels = [
            graph.add(
                labels.gather_labels, [], [graph.pick_input(labelled[tile], number) for tile in seen_by.get(number, ())]
            )
            for number in range(len(self.infos))
        ]
        results, new_labels = [*tile_labels, components], None
        if limits := self.rules.size_limits:
            sizes = [graph.pick_input(key, "sizes") for key in labelled]
            limited = graph.add(labels.limit_sizes, [limits], count, sizes, components, component_rows)
            new_labels, count = graph.pick(limited, "labels"), graph.pick(limited, "count")
            results.append(new_labels)
        graph.keep([*results, count], "numbering")
        self.n_clusters = graph.read(count)
        return TileResults(tile_labels, components, repeats, new_labels)
