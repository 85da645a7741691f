"""The parameters of a fit, as its tasks take them."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from .._base.types import Floats
from .._geometry.ball import Ball
from .._stages.sizes import SizeLimits


class Rules(NamedTuple):
    ball: Ball
    min_samples: int
    time_eps: Any = None
    size_limits: SizeLimits | None = None


def list_periods(ball: Ball) -> Floats:
    """The length of the box along each column, or 0 where it is open."""
    return np.zeros(ball.dim) if ball.periods is None else ball.periods
