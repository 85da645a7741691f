"""Rule 5 on marks, against sizes that are summed one cluster at a time."""

import math

import numpy as np
import pytest

import oracle
from gridclust._base.threads import SERIAL
from gridclust._base.types import BORDER
from gridclust._stages import sizes
from gridclust._stages.numbering import read_marks
from gridclust._stages.sizes import SizeLimits, apply_limits, check_size_limits

WEIGHTS = {
    "none": None,
    "whole": [0, 1, 2, -1],
    "equal": [0.1],
    "tenths": [0.1, 0.2, 0.7],
    "cancelling": [1e100, -1e100, 1e50, -1e50, 1, 1e-30],
    "halfway": [1, 2.0**-53, 2.0**-200, -(2.0**-200)],
}


@pytest.mark.parametrize("seed", oracle.seeds(5))
@pytest.mark.parametrize("kind", WEIGHTS)
def test_against_fsum(kind, seed, monkeypatch):
    rng, summed = np.random.default_rng(seed), []
    monkeypatch.setattr(sizes, "_sum_exactly", lambda weights: summed.append(1) or math.fsum(weights))
    labels, is_core = rng.integers(-1, 100, 900), rng.random(900) < 0.7
    marks = labels.astype(np.uint32) | np.where(is_core, np.uint32(0), BORDER)
    weights = WEIGHTS[kind] and rng.choice(np.array(WEIGHTS[kind], float), 900)
    totals = [math.fsum(np.ones(900)[labels == k] if weights is None else weights[labels == k]) for k in range(100)]
    for _ in range(20):
        limits = SizeLimits(*sorted(rng.choice([*totals, -math.inf, math.inf], 2)))
        found = read_marks(apply_limits(marks, limits.renumbering(marks, weights), SERIAL), SERIAL)
        new_labels = oracle.limit_sizes(labels, weights, *limits)[labels]
        np.testing.assert_array_equal(found[0], new_labels)
        np.testing.assert_array_equal(found[1], np.flatnonzero(is_core & (new_labels >= 0)))
    assert bool(summed) == (kind in ("cancelling", "halfway"))


def test_sums_beyond_the_largest_float():
    marks, weights = np.array([0, 0, 1, 1, 1, 1, 1], np.uint32), np.array([1, 1, 1, 1, -1, -1, 1e-308]) * 1e308
    assert apply_limits(marks, SizeLimits(0.5, 2).renumbering(marks, weights), SERIAL)[2:].tolist() == [0] * 5


@pytest.mark.parametrize(("least", "most"), [(-1, None), (None, math.nan), ("3", None), (3, 2)])
def test_bad_limits(least, most):
    with pytest.raises(ValueError, match="_cluster_size"):
        check_size_limits(least, most)
