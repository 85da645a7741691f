"""What a sample of the k-distances says of the values of eps that are worth trying, and of what is a large change."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from . import tuning
from .distances import LARGEST_EPS, measure, no_scale, positive
from .problem import Problem

QUARTILES_APART = 1.35  # standard deviations, in a normal distribution


class Scales(NamedTuple):
    least: float  # eps at which few rows are core,
    middle: float  # half are,
    most: float  # nearly all have been for a whole window,
    far: float  # and for several
    # The others are natural logarithms of a ratio of two values of eps.
    window: float  # between the quartiles of the k-distances, within limits
    chance: float  # what that would be if the density were the same everywhere
    step: float


def find_scales(problem: Problem) -> Scales:
    k = problem.min_samples
    distances = positive(measure(problem, k, tuning.ROWS_FOR_SPREAD))
    if len(distances) == 0:
        distances = positive(of_all := measure(problem, k))
        if len(distances) == 0:
            raise no_scale(of_all)
    least, lower, middle, upper, most = np.quantile(distances, [0.005, 0.25, 0.5, 0.75, 0.99], method="lower").tolist()
    spread, chance = math.log(upper) - math.log(lower), _spread_by_chance(problem)
    # The spread is at least that of chance, so it corrects a high estimate. On a lattice it is 0, and no guide.
    chance = max(min(chance, spread), chance / 3, tuning.LEAST_WINDOW)
    window = min(max(spread, chance), tuning.MOST_WINDOW)
    step = min(max(spread, chance) / tuning.STEPS_A_WINDOW, tuning.LONGEST_STEP)
    most, far = (min(most * math.exp(n * window), LARGEST_EPS) for n in (1, tuning.FAR_WINDOWS))
    return Scales(least, middle, most, far, window, chance, step)


def _spread_by_chance(problem: Problem) -> float:
    """Among rows that are scattered at random in d dimensions, d times the logarithm of the distance to the j-th other
    row has the variance trigamma(j), and a mean of digamma(j) plus a constant. So two ranks tell d, whatever the
    density is.
    """
    rank = problem.min_samples - 1
    outer = min(max(rank, 2), problem.n_rows - 1)
    inner = max(outer // 2, 1)
    near, far = (measure(problem, 1 + j, tuning.ROWS_FOR_CHANCE) for j in (inner, outer))
    are_usable = (near > 0) & (far < np.inf)
    if inner == outer or not are_usable.any():
        return 0.0
    ratios = np.log(far[are_usable]) - np.log(near[are_usable])
    mean_ratio = ratios.clip(max=np.quantile(ratios, 0.9)).mean()  # near copies of a row would lift the plain mean
    per_dimension = mean_ratio / (special.digamma(outer) - special.digamma(inner))
    return float(QUARTILES_APART * math.sqrt(special.polygamma(1, rank)) * per_dimension)
