"""What a fitted TemplateDBSCAN holds, and its stored form."""

from __future__ import annotations

from .._base.storage import Migrations, Saved
from .._base.threads import ThreadPool
from .._base.types import Floats
from .._geometry.metrics import geometry_of
from .chunks import Chunk, describe_chunk
from .counts import Counts
from .far import NO_CELLS, NO_RECORDS, FarCounts
from .filter import CoreCells
from .tiling import Tiling


class Filter:
    """The counts so far and the latest chunk. Core cells are found when someone asks. For one thread at a time."""

    def __init__(self, tiling: Tiling, min_samples: int, near: Counts, far: FarCounts, latest: Chunk) -> None:
        self.tiling, self.min_samples, self.near, self.far, self.latest = tiling, min_samples, near, far, latest
        self._cores: CoreCells | None = None

    @classmethod
    def fit(cls, table: Floats, tiling: Tiling, min_samples: int, pool: ThreadPool) -> Filter:
        tiling = tiling.centred_on(table)
        chunk, records, far_records = describe_chunk(table, tiling, pool)
        far = FarCounts(NO_CELLS, NO_RECORDS).added(chunk.far_cells, far_records)
        return cls(tiling, min_samples, Counts(chunk.keys, records), far, chunk)

    def added(self, table: Floats, min_samples: int, pool: ThreadPool) -> Filter:
        """The filter with one more chunk. The two share their counts, so keep only one of them."""
        chunk, records, far_records = describe_chunk(table, self.tiling, pool)
        near, far = self.near.added(chunk.keys, records), self.far.added(chunk.far_cells, far_records)
        return Filter(self.tiling, min_samples, near, far, chunk)

    def cores(self, pool: ThreadPool) -> CoreCells:
        if self._cores is None:
            self._cores = CoreCells(self.near.settled(), self.far.settled(), self.tiling, self.min_samples, pool)
        return self._cores

    @property
    def n_cells(self) -> int:
        return len(self.near.settled()[1]) + len(self.far.settled()[1])

    def save(self) -> Saved:
        (keys, records), (far_cells, far_records) = self.near.settled(), self.far.settled()
        eps, geometry, origin = self.tiling
        rules = {"eps": eps, "metric": geometry.metric, "origin": origin, "min_samples": self.min_samples}
        counts = {"keys": keys, "records": records.copy(), "far_cells": far_cells, "far_records": far_records}
        return {**rules, **counts, "latest": self.latest.save()}

    @classmethod
    def load(cls, saved: Saved) -> Filter:
        near, far = Counts(saved["keys"], saved["records"]), FarCounts(saved["far_cells"], saved["far_records"])
        tiling = Tiling(saved["eps"], geometry_of(saved["metric"]), saved["origin"])
        return cls(tiling, saved["min_samples"], near, far, Chunk(*saved["latest"]))


def _from_format_1(saved: Saved) -> Saved:
    """Its cells repeat along the plane, so it has no origin and no far cells."""
    return {**saved, "origin": None, "far_cells": NO_CELLS, "far_records": NO_RECORDS}


MIGRATIONS: Migrations = {1: _from_format_1}
