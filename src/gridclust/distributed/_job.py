"""Cludoop's stages, wired together: survey, map, merge, refine, merge, label."""

from __future__ import annotations

from collections.abc import Container
from typing import Any, NamedTuple

import numpy as np

from .._base.types import Array, Floats
from . import _cells as cells
from . import _tiles as tiles
from ._graph import Graph, Key
from ._keys import CellKeys
from ._splits import Tiles, cut_tiles
from ._survey import Overview, Reader, Share, Survey, is_dense, survey_partition

MOST_PIECES = 20_000  # of cell descriptions; beyond that, tiles grow instead


class Tuning(NamedTuple):
    rows_a_tile: int
    narrowest: float = 4.0  # range of cells, in eps: narrower ones are mostly halo
    most_shared: float = 1.0  # of a tile's points with the next; 1 is reached by an even tile 4 eps wide
    always_cells: bool = False


class Deep(NamedTuple):
    """What the cell stages leave for the others."""

    grid: CellKeys
    verdicts: Key
    outposts: list[Key]
    first_masses: list[int]


def _judge_sample(sample: Floats, grid: CellKeys, verdicts: cells.Verdicts, parts: list[cells.Verdicts]) -> Any:
    return verdicts.of_points(sample, grid) < 0, [part.n_masses for part in parts]


def _merge_cells(*arguments: Any) -> dict[str, Any]:
    return dict(zip(("verdicts", "outposts"), cells.merge_cells(*arguments), strict=True))


class Job:
    def __init__(self, graph: Graph, reader: Reader, eps: float, min_samples: int, tuning: Tuning) -> None:
        self.graph, self.min_samples, self.tuning = graph, min(min_samples, 2**62), tuning
        graph.prepare_to_reread()
        count = len(graph.partitions)
        tasks = [
            graph.add(survey_partition, [reader, number, count], key) for number, key in enumerate(graph.partitions)
        ]
        self.surveys: list[Survey] = graph.compute(tasks, "surveying")
        self.overview = Overview.of(self.surveys)
        self.ball = reader.geometry.ball(eps, self.overview.sample.shape[1])
        self.offsets = np.cumsum([0, *[survey.size for survey in self.surveys]])
        self.shares = [
            Share(reader, number, survey.size, int(self.offsets[number]), survey.fingerprint)
            for number, survey in enumerate(self.surveys)
        ]
        self.filled = [(share, graph.partitions[share.number]) for share in self.shares if share.size]
        self.n_clusters = 0

    def run(self) -> list[Key]:
        """Cluster, and return for each partition the task that gives its labels, not yet run."""
        graph, overview = self.graph, self.overview
        deep, fetched = None, np.ones(len(overview.sample), bool)
        if ranges := self._plan_cells():
            deep, fetched = self._decide_by_counts(ranges)
        n_tiles = self._count_tiles(overview.weights[fetched].sum(), self.tuning.rows_a_tile)
        boxes = cut_tiles(
            overview.sample[fetched], overview.weights[fetched], n_tiles, self.ball, self.tuning.most_shared
        )
        answers, masses = self._refine(boxes, deep)
        by_cell = [deep.verdicts, masses] if deep else []
        return [
            graph.add(tiles.label_partition, [share, deep and deep.grid], partition, answer, *by_cell)
            for share, partition, answer in zip(self.shares, graph.partitions, answers, strict=True)
        ]

    def _count_tiles(self, n_rows: float, rows_a_tile: int) -> int:
        return int(max(1, -(-n_rows // rows_a_tile), min(2 * self.graph.n_threads, n_rows // 50_000)))

    def _plan_cells(self) -> cells.CellTiles | None:
        """The grid and its ranges, unless the data is so sparse that counts would decide little."""
        overview, ball, tuning = self.overview, self.ball, self.tuning
        if not ball.is_round or not (tuning.always_cells or is_dense(overview, ball, self.min_samples)):
            return None
        rows_a_range = 2 * tuning.rows_a_tile
        n_tiles = min(self._count_tiles(overview.n_rows, rows_a_range), max(32, MOST_PIECES // len(self.filled)))
        most_cells = 1.5 * max(rows_a_range, overview.n_rows / n_tiles)
        return cells.plan_cell_tiles(overview, ball, n_tiles, most_cells, tuning.narrowest)

    def _decide_by_counts(self, ranges: cells.CellTiles) -> tuple[Deep, Array]:
        """Also returns which of the sampled points will be fetched."""
        graph, overview, grid = self.graph, self.overview, ranges.grid
        described = [
            graph.add(cells.describe_partition, [share, ranges, self.min_samples], key) for share, key in self.filled
        ]
        merged = [
            graph.add(
                _merge_cells, [ranges, tile, self.ball, self.min_samples], [graph.pick(key, tile) for key in described]
            )
            for tile in range(len(ranges.cuts) + 1)
        ]
        parts, outposts = ([graph.pick(key, name) for key in merged] for name in ("verdicts", "outposts"))
        verdicts = graph.add(cells.join_verdicts, [grid.stray_key], parts)
        judged = graph.add(_judge_sample, [overview.sample, grid], verdicts, parts)
        graph.keep([*outposts, verdicts, judged], "counting cells")
        ((fetched, n_masses),) = graph.compute([judged], "")
        return Deep(grid, verdicts, outposts, np.cumsum([0, *n_masses]).tolist()), fetched

    def _refine(self, boxes: Tiles, deep: Deep | None) -> tuple[list[Key], Key]:
        """The labels of each partition's fetched rows, and the numbers of the masses."""
        graph, every_tile = self.graph, range(boxes.n_tiles)
        seen_by = {
            number: boxes.that_see(*np.array(survey.bounds))
            for number, survey in enumerate(self.surveys)
            if survey.bounds
        }
        by_cell = [deep.verdicts] if deep else []
        sent = [
            graph.add(tiles.send_points, [share, boxes, deep and deep.grid], key, *by_cell)
            for share, key in self.filled
        ]
        senders: list[tuple[Key, Container[int]]] = list(zip(sent, map(set, seen_by.values()), strict=True))
        if deep:
            outposts = zip(deep.first_masses, deep.outposts, strict=False)
            senders += [(graph.add(tiles.send_outposts, [boxes, first], key), every_tile) for first, key in outposts]
        refined = [
            graph.add(
                tiles.refine_tile,
                [boxes, tile, self.ball, self.min_samples],
                [graph.pick(key, tile) for key, reached in senders if tile in reached],
            )
            for tile in every_tile
        ]
        seams, kept = ([graph.pick(key, name) for key in refined] for name in ("seams", "tile"))
        sightings = [graph.pick(key, "masses") for key in sent if deep]
        graph.keep([*seams, *kept, *sightings], "refining")

        joins = []
        for tile in every_tile:
            others = [other for other in boxes.that_see(*boxes.owned[tile]) if other != tile]
            joins.append(graph.add(tiles.join_seams, [tile, others], seams[tile], [seams[other] for other in others]))
        numbered = graph.add(tiles.number_clusters, [deep.first_masses[-1] if deep else 0], joins, sightings)
        masses, count = graph.pick(numbered, "masses"), graph.pick(numbered, "count")
        settled = [
            graph.add(tiles.settle_tile, [self.ball, self.offsets], kept[tile], graph.pick(numbered, tile))
            for tile in every_tile
        ]
        answers = [
            graph.add(tiles.gather_answers, [], [graph.pick(settled[tile], number) for tile in seen_by.get(number, ())])
            for number in range(len(self.shares))
        ]
        graph.keep([*answers, masses, count], "numbering")
        (self.n_clusters,) = graph.compute([count], "")
        return answers, masses
