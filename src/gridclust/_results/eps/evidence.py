"""Which clusters are real: rows that are scattered at random form clusters too, but those soon merge as eps grows.

When clusters merge, the largest goes on and the others end. The last one left in a group is its main cluster.

    eps
     ^     main
     |      |____________        b ends here
     |      |____        |       a ends here
     |      |    |       |
     |      |    a       |
     |      |            b
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ..._base.types import Array, Floats
from . import tuning
from .levels import Level, flag_largest
from .scales import Scales


class Evidence(NamedTuple):
    """For each cluster of a level."""

    is_main: Array
    strength: Floats  # that it is apart from the others. Chance rarely gives 1 or more. The main cluster has 0.


def weigh_evidence(levels: list[Level], min_samples: int, scales: Scales) -> list[Evidence]:
    """A cluster's strength grows with its size, and with the growth of eps that it outlasts. It keeps its greatest."""
    goes_on = [flag_largest(level.sizes, level.parents) for level in levels]
    ends = [np.where(goes_on[-1], math.inf, math.log(levels[-1].eps))]  # as logarithms of eps
    for level, flags in zip(levels[-2::-1], goes_on[-2::-1], strict=True):
        ends.insert(0, np.where(flags, ends[0].take(level.parents), math.log(level.eps) + scales.step / 2))

    # In few dimensions and with a small min_samples, gaps that come by chance are wide even beside the spread.
    by_chance = scales.chance * (tuning.CHANCE_LEAST + tuning.CHANCE_FACTOR * math.sqrt(scales.chance))
    found: list[Evidence] = []
    for place, (level, end) in enumerate(zip(levels, ends, strict=True)):
        is_main = end == math.inf
        weights = np.minimum(level.sizes / min_samples, tuning.LARGEST_SIZE) ** tuning.SIZE_POWER
        strength = np.where(is_main, 0, end - math.log(level.eps)) * weights / by_chance
        if place:
            flags = goes_on[place - 1]
            heirs = levels[place - 1].parents[flags]
            strength[heirs] = np.maximum(strength[heirs], found[-1].strength[flags])
        found.append(Evidence(is_main, strength))
    return found
