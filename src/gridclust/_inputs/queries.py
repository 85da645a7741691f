"""Lazy tables. Labels, ids and times meet their rows by position, so a query must give its rows in one order."""

from __future__ import annotations

import re
import sys
from typing import Any

# Steps in DuckDB's plans, as its older and newer versions spell them. A plan lists the last step first.
SORTS = r"ORDER_BY|Order By|TOP_N|Top N"
SHUFFLES = r"GROUP_BY|Group By|_JOIN|Join\b|CROSS_PRODUCT|Cross Product|WINDOW|Window\b|UNION|Union\b|SAMPLE|Sample\b"
REORDERING = re.compile(f"(?P<sorts>{SORTS})|{SHUFFLES}")


def is_dask_frame(X: Any) -> bool:
    """Narwhals serves Dask only with a further package."""
    return isinstance(X, getattr(sys.modules.get("dask.dataframe"), "DataFrame", ()))


def run_query(query: Any, columns: list[Any] | None) -> Any:
    """A Dask frame or a LazyFrame of Narwhals as an eager table, of all columns or of these."""
    if is_dask_frame(query):
        return (query if columns is None else query[columns]).compute()
    return (query if columns is None else query.select(*columns)).collect().to_native()


def check_row_order(query: Any, name: str, is_column: bool = False) -> None:
    """Refuse a query whose rows may come in another order the next time that it runs.

    A sorted table passes. A column does not, since it is sorted apart from its table, and ties may fall otherwise.
    """
    if is_dask_frame(query):
        if not is_column:
            return  # scikit-learn computes it too
        call = "compute()"
    elif query.implementation.is_duckdb():
        step = REORDERING.search(query.to_native().explain())
        if step is None or (step["sorts"] and not is_column):
            return
        call = "df()"
    elif query.implementation.is_polars():
        call = "collect()"
    else:
        call = "to_pandas()" if query.implementation.is_ibis() else "toPandas()"  # or else Spark
    raise ValueError(
        f"{name} is a query that may give its rows in another order each time, so labels could land on the wrong rows. "
        f"Run it once with .{call}, and use the result."
    )
