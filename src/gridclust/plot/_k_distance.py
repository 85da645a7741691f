"""The plot of sorted k-distances."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._base.extras import require
from .._geometry.metrics import geometry_of
from .._results.eps import ENOUGH_FOR_A_CURVE, find_knee, measure


def k_distance(X: Any, min_samples: int = 5, metric: Any = "euclidean", ax: Any = None, *, n_jobs: Any = None) -> Any:
    """Draw the sorted k-distances with the eps that :func:`gridclust.suggest_eps` gives, and return the axes."""
    pyplot = require("matplotlib.pyplot", "plot")
    curve = np.sort(measure(X, min_samples, metric, n_jobs, ENOUGH_FOR_A_CURVE))
    knee = find_knee(curve)
    ax = ax or pyplot.subplots(layout="constrained")[1]
    ax.plot(np.linspace(0, 100, len(curve)), curve)
    ax.axhline(knee, color="0.4", linestyle="--", label=f"suggested eps: {knee:.3g}")
    top = min(curve[-1], max(curve[int(0.99 * (len(curve) - 1))], 2 * knee))
    ax.set(xlabel="share of points that are core (%)", xlim=(0, 100), ylim=(0, 1.1 * top))
    unit = geometry_of(metric).eps_unit
    title = f"eps ({unit})" if unit else "eps"
    ax.set_ylabel(f"{title}, with min_samples={min_samples}")
    ax.legend(loc="upper left")
    return ax
