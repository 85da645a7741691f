"""A model that partial_fit appends to. Rows are clustered when someone asks: step by step for `predict`."""

from __future__ import annotations

import threading
from typing import Any

import numpy as np
from scipy import sparse

from ._incremental.clusters import LiveClusters
from ._inputs.tables import check_row_count, read_weights
from ._model import Model, Settings, check_finite, embed, in_format_of, save_rows
from ._space import Space
from ._storage import aligned, check_format
from ._threads import ALONE, Crew
from ._types import Array, Floats


class GrowingModel:
    def __init__(self, start: Model, is_current: bool = True) -> None:
        self.settings, self.dtype = start.settings, start.dtype
        self._tables, self._weights = [start.table], [start.weights]
        self._n_rows = start.table.shape[0]
        self._has_weights = start.weights is not None
        self._model = start if is_current else None  # of the first table
        self._live: LiveClusters | None = None  # of the first _n_absorbed tables
        self._n_absorbed = 0
        self._lock = threading.RLock()  # readers do the work, and there may be several

    def append(self, settings: Settings, table: Any, weights: Floats | None, n_jobs: Any) -> None:
        check_row_count(self._n_rows + table.shape[0])
        if settings.space.on_sphere:
            embed(settings, table, table, ALONE)
        else:
            check_finite(table)
        with self._lock:
            if not _same_rules(settings, self.settings):  # the old rows may not suit them: find out before any change
                self._refit(settings, n_jobs, keep_live=False)
            self.dtype = np.result_type(self.dtype, table.dtype)
            self._tables.append(in_format_of(table, self._tables[0]).copy())
            self._weights.append(weights)
            self._has_weights |= weights is not None
            self._n_rows += table.shape[0]

    def finished(self, n_jobs: Any) -> Model:
        """One fit of all the rows."""
        with self._lock:
            if self._model is None or len(self._tables) > 1:
                self._refit(self.settings, n_jobs, keep_live=True)
            assert self._model is not None
            return self._model

    def _refit(self, settings: Settings, n_jobs: Any, keep_live: bool) -> None:
        table, weights = self._joined()
        with settings.crew(table, n_jobs) as crew:
            model = Model.fit(settings, table, read_weights(weights, self._n_rows, crew), n_jobs, crew)
        model.dtype = self.dtype
        if not (keep_live and self._live and self._catch_up(n_jobs)):
            self._live = None
        self.settings, self._model, self._tables, self._weights = settings, model, [model.table], [model.weights]
        self._n_absorbed = 1

    def predict(self, table: Any, n_jobs: Any, crew: Crew) -> Array:
        with self._lock:
            is_small = table.shape[0] <= 64 + self._n_rows // 8
            if is_small and (self._live or len(self._tables) > 1) and self._catch_up(n_jobs):
                assert self._live is not None
                return self._live.predict(embed(self.settings, table, self._tables[0], crew)[0], n_jobs)
            model = self.finished(n_jobs)
        return model.predict(table, n_jobs, crew)

    def save(self) -> dict[str, Any]:
        with self._lock:
            if self._model is not None and len(self._tables) == 1:
                return self._model.save()
            table, weights = self._joined()
            return save_rows(self.settings, table, self.dtype, weights, None)

    def _joined(self) -> tuple[Any, Floats | None]:
        weights = None
        if self._has_weights:
            parts = zip(self._tables, self._weights, strict=True)
            weights = np.concatenate([np.ones(table.shape[0]) if given is None else given for table, given in parts])
        if sparse.issparse(self._tables[0]):
            return sparse.vstack(self._tables, format="csr"), weights
        return np.concatenate(self._tables), weights

    def _catch_up(self, n_jobs: Any) -> bool:
        """Bring the incremental engine up to date, if it can take these rows."""
        settings, first = self.settings, self._tables[0]
        if self._has_weights or first.shape[1] > 3 or settings.space.p is None or settings.space.metric == "cosine":
            return False
        ball = settings.space.ball(settings.eps, first.shape[1])
        if not ball.is_round:
            return False
        live, self._live = self._live, None  # if we are interrupted, the next call starts afresh
        if live is None:
            live, self._n_absorbed = LiveClusters(ball, settings.min_samples, only_grows=True), 0
        if tables := self._tables[self._n_absorbed :]:
            points = np.concatenate([embed(settings, table, first, ALONE)[0] for table in tables])
            rows = np.arange(len(points), dtype=np.int32)
            live.apply(rows + np.int32(live.engine.n_live), rows, points, n_jobs)
            live.engine.close()
        self._live, self._n_absorbed = live, len(self._tables)
        return True


def _same_rules(a: Settings, b: Settings) -> bool:
    ours, theirs = (settings.search["metric_params"] or {} for settings in (a, b))
    same_parameters = ours.keys() == theirs.keys() and all(np.array_equal(ours[name], theirs[name]) for name in ours)
    same_metric = a.space == b.space and a.search["p"] == b.search["p"] and same_parameters
    return same_metric and a.eps == b.eps and a.min_samples == b.min_samples


def load_model(state: dict[str, Any]) -> Model | GrowingModel:
    search = check_format(state)["search"]
    settings = Settings(state["eps"], state["min_samples"], Space(search["metric"], state["p"]), search)
    model = Model(settings, state["table"], state["dtype"], state["weights"], aligned(state["marks"]))
    return model if state["marks"] is not None else GrowingModel(model, is_current=False)
