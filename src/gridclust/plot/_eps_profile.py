"""The plot of DBSCAN's figures against eps."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._base.extras import require
from .._base.types import Array
from .._geometry.metrics import geometry_of
from .._inputs.frames import open_frame
from .._results.eps import profile as profiles
from ._k_distance import write_distance

WIDE_RANGE = 30  # a ratio of the ends, above which an axis has fewer ticks or is logarithmic
SHORT_LABEL = 4  # characters


def eps_profile(
    X: Any,
    min_samples: int = 5,
    metric: Any = "euclidean",
    eps: Any = None,
    ax: Any = None,
    *,
    groups: Any = None,
    boxsize: Any = None,
    n_jobs: int | None = None,
) -> Any:
    """Draw the shares of noise and of the largest cluster, and the number of clusters, against eps.

    Parameters
    ----------
    X : table of shape (n_samples, n_features), or a profile
        The rows, or the table that :func:`gridclust.eps_profile` returned, which is then drawn as it is. Such a
        table needs only `metric`, for the unit of eps, and `ax`.
    min_samples : int, default=5
        That of the fit.
    metric : str or callable, default="euclidean"
        That of the fit. Distances are in metres for ``"geographic"``.
    eps : float or sequence of floats, default=None
        The values to try, as in :func:`gridclust.eps_profile`.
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
        Those of the shares. The number of clusters has an axis of its own, on the right.

    Examples
    --------
    >>> from gridclust import plot
    >>> ax = plot.eps_profile([[0], [1], [4], [6], [20]], min_samples=2, eps=[1, 2, 3])
    >>> ax.lines[0].get_ydata()
    array([60., 20., 20.])
    """
    pyplot, ticker = require("matplotlib.pyplot", "plot"), require("matplotlib.ticker", "plot")
    unit = geometry_of(metric).eps_unit
    profile: Array
    if _is_profile(X):
        profile = np.rec.fromarrays([np.asarray(X[name]) for name in profiles.Line._fields], profiles.FIELDS)
    else:
        profile = profiles.eps_profile(X, min_samples, metric, eps, groups=groups, boxsize=boxsize, n_jobs=n_jobs)
    profile = np.sort(profile, order="eps")
    values, counts = profile["eps"], profile["n_clusters"]

    ax = ax or pyplot.subplots(layout="constrained")[1]
    ax.plot(values, 100 * profile["noise_share"], ".-", color="0.45", label="noise")
    ax.plot(values, 100 * profile["largest_share"], ".-", color="C3", label="largest cluster")
    ax.set(xscale="log", xlabel=f"eps ({unit})" if unit else "eps", ylabel="share of rows (%)", ylim=(-3, 103))
    ax.xaxis.set_major_locator(_choose_ticks(values[0], values[-1], ticker))
    ax.xaxis.set_major_formatter(lambda value, _: write_distance(value))
    ax.xaxis.set_minor_formatter(ticker.NullFormatter())

    right = ax.twinx()
    right.plot(values, counts, ".--", color="C0", label="clusters")
    right.set_ylabel("clusters", color="C0")
    most = max(counts.max(), 1)
    if most > WIDE_RANGE * np.median(counts.clip(1)):
        right.set_yscale("symlog", linthresh=1, linscale=0.3)
        right.set_ylim(-0.3, 1.3 * most)
    else:
        right.set_ylim(-0.03 * most, 1.03 * most)
        right.yaxis.set_major_locator(ticker.MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    right.yaxis.set_major_formatter("{x:,.0f}")
    handles = [*ax.lines[-2:], *right.lines]
    ax.legend(handles=handles, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False, borderaxespad=0)
    return ax


def _choose_ticks(low: float, high: float, ticker: Any) -> Any:
    """Long labels have no room at 1, 2 and 5 times each power of ten."""
    ratio, are_long = high / low, max(len(write_distance(float(f"{end:.1g}"))) for end in (low, high)) > SHORT_LABEL
    if ratio > WIDE_RANGE ** (1.5 if are_long else 2):
        return ticker.LogLocator(numticks=7 if are_long else None)
    if ratio > WIDE_RANGE**0.5:
        return ticker.LogLocator(subs=(1, 3) if are_long and ratio > WIDE_RANGE else (1, 2, 5))
    return ticker.MaxNLocator(4 if are_long else 6, steps=[1, 2, 5, 10])


def _is_profile(X: Any) -> bool:
    """As a structured array, or as a frame made from one."""
    frame = open_frame(X)
    names = frame.names if frame is not None else getattr(getattr(X, "dtype", None), "names", None)
    return tuple(names or ()) == profiles.Line._fields
