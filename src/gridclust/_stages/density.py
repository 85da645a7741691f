"""The core test: do the neighbours' weights, summed and correctly rounded, reach min_samples?

Kernels add whole numbers, which is exact in any order. So weights are cut into groups of binary digits. The leading
group decides all rows but those within its error of min_samples, and only those are counted again with the next.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np

from .._base.threads import ThreadPool
from .._base.types import Array, Flags, Floats, Keys, Rows
from .._core.stages.ids import gather_numbers
from .._core.stages.weights import take_digits, weigh_groups

OPEN = 2


@dataclass
class Tally:
    """One round of counting (src/_core/stages/density.pxd). Afterwards `states` holds 0, 1 for core, or OPEN."""

    states: Flags
    need: int
    weights: Keys | None = None
    deficits: Keys | None = None
    slack: int = 0
    fresh: bool = True
    ids: Rows | None = None  # by place. With them, `need` is a number of different ids.
    n_ids: int = 0


@dataclass(frozen=True)
class Density:
    """What makes a row core. Without weights, `min_samples` is a number of rows, or of different `ids`."""

    min_samples: int
    weights: Floats | None = None
    lightest: float = 1.0
    heaviest: float = 1.0
    known_cores: Array | None = None  # rows that are core by neighbours held elsewhere
    ids: Rows | None = None  # each below n_ids; not with weights
    n_ids: int = 0

    @classmethod
    def of(cls, min_samples: int, weights: Floats | None, lightest: float = 1.0, heaviest: float = 1.0) -> Density:
        if lightest != heaviest:
            return cls(min_samples, weights, lightest, heaviest)
        if lightest != 1:
            min_samples = math.ceil(_least_sum(min_samples) / Fraction(lightest)) if lightest > 0 else 2**62
        return cls(min(min_samples, 2**62))

    def take(self, rows: Array) -> Density:
        by_row: dict[str, Any] = {"weights": self.weights, "known_cores": self.known_cores, "ids": self.ids}
        return replace(self, **{name: values.take(rows) for name, values in by_row.items() if values is not None})

    @property
    def rows_needed(self) -> float:
        """About how many neighbours make a core point."""
        if self.weights is None:
            return self.min_samples
        usual = np.abs(self.weights[:: 1 + len(self.weights) // 256]).clip(1e-9, 1e18).mean()
        return min(self.min_samples, 2**62) / float(usual)

    def find_cores(self, rows: Rows, count: Callable[[Tally], object], pool: ThreadPool) -> Flags:
        """Flag the core points. `count` runs one round on the points, which stand in the order of `rows`."""
        states = np.empty(len(rows), np.uint8)
        if self.weights is None:
            if self.ids is None:
                count(Tally(states, self.min_samples))
            else:
                need = min(self.min_samples, len(rows) + 1)
                count(Tally(states, need, ids=_take_in_parts(self.ids, rows, pool), n_ids=self.n_ids))
            return states if self.known_cores is None else states | self.known_cores.take(rows)
        digits, deficits = np.empty(len(rows), np.int64), np.empty(len(rows), np.int64)
        slack = len(rows) + 1  # each weight is cut short by less than one unit, and so is the target
        width = 61 - slack.bit_length()
        scale = width - math.frexp(max(self.heaviest, -self.lightest))[1]
        target, fresh = _least_sum(self.min_samples) * Fraction(2) ** scale, True
        while True:
            more = any(pool.over(len(rows), take_digits, self.weights, rows, scale, scale - width, fresh, digits))
            need = math.floor(target) if more else math.ceil(target)
            if not fresh:
                still_open = np.flatnonzero(states == OPEN)
                deficits[still_open] = (deficits[still_open] << width) + need
            count(Tally(states, min(need, 2**62), digits, deficits, slack * more, fresh))
            if not more or states.max() < OPEN:
                return states
            target, scale, fresh = (target - need) * 2**width, scale + width, False

    def weigh_groups(self, tally: Tally, starts: Rows, pool: ThreadPool) -> tuple[Keys | None, Keys | None]:
        """The positive and the negative weight before each of `starts`; None where there is none to tell."""
        if tally.weights is None:
            return None, None
        signed = self.lightest < 0
        sums = np.zeros((1 + signed, len(starts)), np.int64)
        pool.over(len(starts) - 1, weigh_groups, tally.weights, starts, sums[0, 1:], sums[1, 1:] if signed else None)
        np.cumsum(sums, axis=1, out=sums)
        return sums[0], sums[1] if signed else None

    def weigh_points(self, tally: Tally) -> tuple[Keys | None, Keys | None]:
        """The same before each point, and after the last."""
        if tally.weights is None:
            return None, None
        if self.lightest >= 0:
            return _sums_before(tally.weights), None
        return _sums_before(tally.weights.clip(min=0)), _sums_before(tally.weights.clip(max=0))


def _take_in_parts(values: Rows, rows: Rows, pool: ThreadPool) -> Rows:
    taken = np.empty(len(rows), np.uint32)
    pool.over(len(rows), gather_numbers, values, rows, taken)
    return taken


def _sums_before(values: Keys) -> Keys:
    sums = np.zeros(len(values) + 1, np.int64)
    np.cumsum(values, out=sums[1:])
    return sums


def _least_sum(min_samples: int) -> Fraction:
    """The least exact sum that rounds to min_samples or more."""
    goal = float(min(min_samples, 1e308))
    return (Fraction(goal) + Fraction(math.nextafter(goal, 0))) / 2
