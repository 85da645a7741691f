"""Reading the examples' input files."""

import pandas as pd

ALIASES = {"latitude": "lat", "longitude": "lon", "lng": "lon", "long": "lon", "timestamp": "time"}


def read_table(path, numbers, others=()):
    """A CSV or Parquet file, with lower-case column names. The named columns must be there."""
    table = (
        pd.read_parquet(path) if path.lower().endswith(".parquet") else pd.read_csv(path, dtype=str, na_filter=False)
    )
    table = table.rename(columns=lambda name: ALIASES.get(name.strip().lower(), name.strip().lower()))
    if absent := [name for name in (*others, *numbers) if name not in table]:
        raise SystemExit(f"{path} has no column {absent[0]!r}. Its header, split at commas, is {list(table)}.")
    try:
        return table.assign(**{name: pd.to_numeric(table[name]) for name in numbers})
    except ValueError as error:
        raise SystemExit(f"{path}: a coordinate is not a number with a decimal point. {error}") from None
