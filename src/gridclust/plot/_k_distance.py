"""The plot of sorted k-distances."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._base.extras import require
from .._results.eps.distances import measure
from .._results.eps.problem import read_problem
from .._results.eps.suggestion import suggest

ENOUGH_FOR_A_CURVE = 20_000


def k_distance(
    X: Any,
    min_samples: int = 5,
    metric: Any = "euclidean",
    ax: Any = None,
    *,
    groups: Any = None,
    boxsize: Any = None,
    n_jobs: int | None = None,
) -> Any:
    """Draw the sorted k-distances, with the eps that :func:`gridclust.suggest_eps` gives.

    Parameters
    ----------
    X : table of shape (n_samples, n_features)
        The rows that you will cluster.
    min_samples : int, default=5
        That of the fit.
    metric : str or callable, default="euclidean"
        That of the fit. Distances are in metres for ``"geographic"``.
    ax : matplotlib.axes.Axes, default=None
        Where to draw. By default, in a new figure.
    groups : array-like of shape (n_samples,), or a table of such columns, default=None
        Neighbours are also in the same group, as in :meth:`DBSCAN.fit`.
    boxsize : float or array-like of shape (n_features,), default=None
        The lengths of a periodic box, as in :class:`DBSCAN`.
    n_jobs : int, default=None
        The number of threads, as in :class:`DBSCAN`.

    Returns
    -------
    ax : matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from gridclust import plot
    >>> plot.k_distance([[0], [1], [3], [7]], min_samples=2).get_ylabel()
    'eps, with min_samples=2'
    """
    pyplot = require("matplotlib.pyplot", "plot")
    problem = read_problem(X, min_samples, metric, n_jobs, groups, boxsize)
    suggested = suggest(problem)
    curve = np.sort(measure(problem, problem.min_samples, ENOUGH_FOR_A_CURVE))
    ax = ax or pyplot.subplots(layout="constrained")[1]
    ax.plot(np.linspace(0, 100, len(curve)), curve)
    ax.axhline(suggested, color="0.4", linestyle="--", label=f"suggested eps: {write_distance(suggested, 3)}")
    finite = np.sort(np.append(curve[curve < np.inf], suggested))
    top = min(finite[-1], max(finite[int(0.99 * (len(finite) - 1))], 2 * suggested))
    ax.set(xlabel="share of points that are core (%)", xlim=(0, 100), ylim=(0, 1.1 * top))
    unit = problem.geometry.eps_unit
    title = f"eps ({unit})" if unit else "eps"
    ax.set_ylabel(f"{title}, with min_samples={min_samples}")
    ax.yaxis.set_major_formatter(lambda value, _: write_distance(value))
    ax.legend(loc="upper left")
    return ax


def write_distance(distance: float, n_digits: int = 10) -> str:
    """Rounded to so many digits. Any distance on Earth in metres is written out, without an exponent."""
    return f"{float(f'{distance:.{n_digits}g}'):,.10g}"
