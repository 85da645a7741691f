"""A model that partial_fit appends to. Rows are clustered when someone asks: step by step for `predict`."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._base.chain import Chain
from .._base.storage import Saved
from .._base.threads import SERIAL
from .._base.types import Array, Floats
from .._core.incremental.engine import Engine
from .._geometry.metrics import geometry_of
from .._incremental.route import BatchRoute
from .._inputs.row_times import as_exact_floats
from .._inputs.tables import check_row_count, copy_table, read_weights
from .._stages.sizes import SizeLimits
from .metadata import NO_METADATA, Metadata, join_metadata, load_metadata
from .model import Model, PrecomputedModel, fit_model, save_rows
from .searches import KernelSearch, in_format_of
from .settings import Settings

# The incremental engine answers up to this many queries, and one more for so many rows (see the table `growing`).
FEW_QUERIES, ROWS_A_QUERY = 64, 8


class Batch(NamedTuple):
    table: Any
    weights: Floats | None
    metadata: Metadata = NO_METADATA


class AllRows(NamedTuple):
    """All the rows so far. Their batches are all sparse or all dense."""

    batches: Chain[Batch]
    size: int
    dtype: Any
    has_weights: bool
    first_metadata: Metadata = NO_METADATA  # that of later batches must be like it
    has_float_times: bool = False
    model: Model | None = None  # one fit of them all, once it is known

    @classmethod
    def starting_with(cls, batch: Batch, model: Model | None = None) -> AllRows:
        table, weights, metadata = batch
        has_weights, has_float_times = weights is not None, _has_float_times(metadata)
        return cls(Chain(batch), table.shape[0], table.dtype, has_weights, metadata, has_float_times, model)

    @classmethod
    def of(cls, model: Model) -> AllRows:
        return cls.starting_with(Batch(model.table, model.weights, model.metadata), model)

    @property
    def last_table(self) -> Any:
        return self.batches.last.table

    @property
    def is_one_batch(self) -> bool:
        return self.last_table.shape[0] == self.size

    def appended(self, table: Any, weights: Floats | None, metadata: Metadata) -> AllRows:
        has_float_times = self.has_float_times
        if metadata is not NO_METADATA or self.first_metadata is not NO_METADATA:
            metadata.check_like(self.first_metadata)
            has_float_times = self._check_times_join(metadata)
        batches = Chain(
            Batch(copy_table(in_format_of(table, self.last_table), SERIAL), weights, metadata), self.batches
        )
        dtype, has_weights = np.result_type(self.dtype, table.dtype), self.has_weights or weights is not None
        return AllRows(batches, self.size + table.shape[0], dtype, has_weights, self.first_metadata, has_float_times)

    def _check_times_join(self, metadata: Metadata) -> bool:
        """Whether the joined times will be floats. If that would round an integer, now is the time to say so."""
        if _has_float_times(metadata) == self.has_float_times:
            return self.has_float_times
        for whole in [metadata] if self.has_float_times else [batch.metadata for batch in self.batches]:
            assert whole.time is not None
            as_exact_floats(whole.time.values)
        return True

    def joined(self) -> Batch:
        if self.is_one_batch:
            return self.batches.last
        batches, weights = list(self.batches), None
        tables, metadata = [batch.table for batch in batches], join_metadata([batch.metadata for batch in batches])
        if self.has_weights:
            parts = [np.ones(table.shape[0]) if given is None else given for table, given, _ in batches]
            weights = np.concatenate(parts)
        if sparse.issparse(self.last_table):
            return Batch(sparse.vstack(tables, format="csr", dtype=self.dtype), weights, metadata)
        return Batch(np.concatenate(tables, dtype=self.dtype), weights, metadata)

    def tables_from(self, first_row: int) -> list[Any]:
        """The rows from this one on, found without a look at the earlier batches."""
        tables, n_wanted = [], self.size - first_row
        for table, _, _ in reversed(self.batches):
            if n_wanted <= 0:
                break
            tables.append(table[-n_wanted:] if n_wanted < table.shape[0] else table)
            n_wanted -= table.shape[0]
        return tables[::-1]

    def fitted(self, settings: Settings, n_jobs: Any) -> AllRows:
        table, given, metadata = self.joined()
        with settings.thread_pool(table, n_jobs) as pool:
            weights = read_weights(given, self.size, pool)
            model = fit_model(settings, table, weights, n_jobs, pool, copy=False, metadata=metadata)
        return AllRows.of(model)


def _has_float_times(metadata: Metadata) -> bool:
    return metadata.time is not None and metadata.time.values.dtype.kind == "f"


class GrowingModel:
    """Its rows never change: `appended` gives a new model. One thread at a time may use it."""

    def __init__(self, settings: Settings, rows: AllRows, live: Engine | None = None) -> None:
        self.settings, self._rows = settings, rows
        self._live = live  # a cache: the incremental engine, with the first `n_live` rows in it

    def appended(
        self, settings: Settings, table: Any, weights: Floats | None, metadata: Metadata, n_jobs: Any
    ) -> GrowingModel:
        """The model with more rows. The two share their engine, so keep only one of them."""
        check_row_count(self._rows.size + table.shape[0])
        settings.geometry.check_values(table)
        settings.check_metadata(metadata, has_weights=weights is not None)
        if settings.gives_same_labels(self.settings):
            return GrowingModel(self.settings, self._rows.appended(table, weights, metadata), self._live)
        # The old rows may not suit the new rules, and now is the time to say so.
        metadata.check_like(self._rows.first_metadata)
        return GrowingModel(settings, self._rows.fitted(settings, n_jobs).appended(table, weights, metadata))

    def finished(self, n_jobs: Any) -> Model:
        """One fit of all the rows."""
        if self._rows.model is None:
            self._rows = self._rows.fitted(self.settings, n_jobs)
        assert self._rows.model is not None
        return self._rows.model

    def predicts_by_steps(self, n_queries: int) -> bool:
        """Whether the incremental engine can take these rows, and would answer sooner than a fit."""
        rows, settings, n_columns = self._rows, self.settings, self._rows.last_table.shape[1]
        if n_queries > FEW_QUERIES + rows.size // ROWS_A_QUERY or (rows.is_one_batch and self._live is None):
            return False
        if rows.first_metadata is not NO_METADATA or settings.size_limits is not None:
            return False
        if rows.has_weights or n_columns > 3 or not settings.geometry.embeds_rows_alone:
            return False
        return settings.geometry.ball(settings.eps, n_columns).is_round

    def predict_by_steps(self, table: Any, n_jobs: Any) -> Array:
        settings, rows = self.settings, self._rows
        search = KernelSearch(settings, rows.last_table)
        queries = search.embed(table, SERIAL)[0]
        # The engine changes in place, so it is put back only if all goes well. Otherwise the next call starts afresh.
        live, self._live = self._live, None
        if live is None:
            live = Engine(BatchRoute(search.ball, settings.min_samples, append_only=True))
        live.route.n_jobs = n_jobs
        if tables := rows.tables_from(live.n_live):
            live.append(np.concatenate([search.embed(batch, SERIAL)[0] for batch in tables]))
        labels = live.predict(queries)
        self._live = live
        return labels

    def save(self) -> dict[str, Any]:
        if self._rows.model is not None:
            return self._rows.model.save()
        return save_rows(self.settings, *self._rows.joined(), None)


def start_growing(settings: Settings, table: Any, n_jobs: Any) -> GrowingModel:
    """A model of the first rows, without weights or metadata. They wait to be clustered if that cannot refuse them."""
    settings.check_metadata(NO_METADATA, has_weights=False)
    settings.geometry.check_values(table)
    model = GrowingModel(settings, AllRows.starting_with(Batch(copy_table(table, SERIAL), None)))
    if not settings.geometry.has_kernel(table):
        model.finished(n_jobs)
    return model


def as_growing(model: Model | GrowingModel) -> GrowingModel:
    return model if isinstance(model, GrowingModel) else GrowingModel(model.settings, AllRows.of(model))


def load_model(saved: Saved) -> Model | GrowingModel:
    """Older pickles lack the keys that are read with `get`."""
    options, limits = saved["search"], saved.get("size_limits")
    geometry = geometry_of(options["metric"], options["p"], options["metric_params"], saved.get("boxsize"))
    settings = Settings(
        saved["eps"], saved["min_samples"], geometry, options, saved.get("time_eps"), limits and SizeLimits(*limits)
    )
    weights, marks = saved["weights"], saved["marks"]
    if not geometry.has_coordinates:
        return PrecomputedModel(settings, saved["table"], weights, marks, digests=saved.get("digests"))
    table = saved["table"].astype(saved["dtype"], copy=False)  # older pickles hold narrow rows as float64
    if marks is None:
        return GrowingModel(settings, AllRows.starting_with(Batch(table, weights, load_metadata(saved))))
    return Model(settings, table, weights, marks, load_metadata(saved))
