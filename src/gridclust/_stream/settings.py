"""A stream's parameters, and what its first rows make of them."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from .._geometry.base import Geometry
from .._geometry.metrics import geometry_of
from .._incremental.route import BatchRoute
from .._inputs.ids import TEXT, UNNAMED, UNSIGNED
from .._inputs.times import EPOCHS, measure_duration, show_time


class Parameters(NamedTuple):
    """As they were given. They are fixed."""

    eps: float
    min_samples: int
    window: Any
    metric: str
    method: str
    min_duration: Any
    grace: Any


class Schema(NamedTuple):
    """The kinds of rows that a stream takes. The first rows fix them; `now` alone fixes the kind of time."""

    id_kind: str | None = None
    time_kind: str | None = None
    n_columns: int | None = None
    columns: list[str] | None = None
    has_negative_ids: bool = False
    crs: str | None = None  # of planar geometry, as WKT

    @property
    def is_unsigned(self) -> bool:
        return self.id_kind == UNSIGNED


class Settings(NamedTuple):
    """What a window is made from. Durations are in the unit of the times."""

    metric: str
    n_columns: int
    has_ids: bool
    has_texts: bool
    time_kind: str | None
    window: float
    min_duration: float
    grace: float

    @classmethod
    def of(cls, parameters: Parameters, schema: Schema) -> Settings:
        kind, window, min_duration, grace = schema.time_kind, math.inf, 0.0, 0.0
        if kind:
            if parameters.window is not None:
                window = measure_duration(parameters.window, "window", kind)
            min_duration = measure_duration(parameters.min_duration, "min_duration", kind)
            grace = measure_duration(parameters.grace, "grace", kind)
        if window == 0:
            raise ValueError("window is shorter than a microsecond.")
        has_ids, has_texts = schema.id_kind != UNNAMED, schema.id_kind == TEXT
        return cls(parameters.metric, schema.n_columns or 2, has_ids, has_texts, kind, window, min_duration, grace)

    @property
    def geometry(self) -> Geometry:
        return geometry_of(self.metric)

    @property
    def pole(self) -> float:
        """The highest first coordinate that exists."""
        return self.geometry.pole

    @property
    def day(self) -> float:
        """In the unit of the times. Numbers are taken for seconds."""
        return measure_duration(86_400, "a day", self.time_kind) if self.time_kind else math.inf

    @property
    def show_time(self) -> Callable[[float], Any] | None:
        return partial(show_time, kind=self.time_kind) if self.time_kind in EPOCHS else None


def choose_route(parameters: Parameters, n_columns: int) -> BatchRoute:
    ball = geometry_of(parameters.metric).ball(parameters.eps, n_columns)
    return BatchRoute(ball, parameters.min_samples, by_counts=parameters.method == "dg2cep")
