"""What it costs to read small tables."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

import gridclust

from .measure import best, header, row

TABLES = {
    "list": lambda columns: np.column_stack(list(columns.values())).tolist(),
    "array": lambda columns: np.column_stack(list(columns.values())),
    "pandas": pd.DataFrame,
    "Polars": pl.DataFrame,
    "Arrow": pa.table,
}
COLUMNS = {"list": np.ndarray.tolist, "array": np.asarray, "pandas": pd.Series, "Polars": pl.Series, "Arrow": pa.array}


def small_calls(form, metric):
    """A fit and a stream's update, of 10 rows."""
    names = ["lat", "lon"] if metric == "geographic" else ["x", "y"]
    X = TABLES[form](dict(zip(names, np.random.default_rng(0).random((2, 10)), strict=True)))
    ids, times = COLUMNS[form](np.arange(10)), COLUMNS[form](np.zeros(10))
    model, stream = gridclust.DBSCAN(0.1, metric=metric), gridclust.ClusterStream(0.1, window=60, metric=metric)
    return {"fit": lambda: model.fit(X), "update": lambda: stream.update(X, ids, times)}


def small_tables():
    """Microseconds a call, by the form of the table."""
    header("10 rows (µs)", *TABLES)
    for metric in ("euclidean", "geographic"):
        for call in ("fit", "update"):
            row(
                f"`{call}`, {metric}",
                *[f"{best(small_calls(form, metric)[call], 0.2)[0] * 1e6:.0f}" for form in TABLES],
            )
