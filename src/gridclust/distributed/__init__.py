"""Exact DBSCAN on Dask, for data larger than one machine's memory."""

from .._base.extras import require

require("dask.array", "dask")

from ._estimator import DBSCAN  # noqa: E402

__all__ = ["DBSCAN"]

DBSCAN.__module__ = __name__  # for pickles
