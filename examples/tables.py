"""Reading the examples' input files."""

import pandas as pd

ALIASES = {"latitude": "lat", "longitude": "lon", "lng": "lon", "long": "lon", "timestamp": "time"}


def read_table(path, numbers, others=()):
    """A CSV or Parquet file, with lower-case column names. The named columns must be there."""
    try:
        is_parquet = path.lower().endswith(".parquet")
        table = pd.read_parquet(path) if is_parquet else pd.read_csv(path, converters={"id": str, "ID": str, "Id": str})
    except (OSError, ValueError) as error:
        raise SystemExit(f"Cannot read {path}: {error}") from None
    table = table.rename(columns=lambda name: ALIASES.get(name.strip().lower(), name.strip().lower()))
    if absent := [name for name in (*others, *numbers) if name not in table]:
        raise SystemExit(f"{path} has no column {absent[0]!r}. Its header, split at commas, is {list(table)}.")
    try:
        return table.assign(**{name: pd.to_numeric(table[name]) for name in numbers})
    except ValueError as error:
        raise SystemExit(f"{path}: a coordinate is not a number with a decimal point. {error}") from None
