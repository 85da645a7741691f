"""Reading the examples' input files."""

import re
import warnings

import numpy as np
import pandas as pd

PLAIN_NAMES = {"lat": "lat|latitude", "lon": "lon|lng|long|longitude", "time": "time|timestamp"}
LONGER_NAMES = {
    **PLAIN_NAMES,
    "lat": r"(.*[\W_])?lat|.*latitude|(?-i:.*Lat)",
    "lon": r"(.*[\W_])?(lon|lng|long)|.*longitude|(?-i:.*(Lon|Lng|Long))",
}


def add_options(parser, *columns):
    for column in columns:
        parser.add_argument(f"--{column}", metavar="COLUMN", help=f"the column that holds {column}")
    parser.add_argument("--decimal", default=".", choices=[".", ","], metavar="MARK", help="the decimal mark: . or ,")
    parser.add_argument(
        "--encoding", default="utf-8-sig", help="of a text file, if not UTF-8: such as cp1252 or utf-16"
    )


def read_table(options, coordinates, others=(), optional=()):
    """These columns of a CSV or Parquet file, under these names, in the rows that have a position."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", pd.errors.ParserWarning)  # of rows that are longer than the header
            if options.file.lower().endswith(".parquet"):
                file = pd.read_parquet(options.file)
            else:  # as text, so that the ids 007 and 7 stay apart
                as_text = {"dtype": str, "keep_default_na": False, "encoding": options.encoding}
                file = pd.read_csv(options.file, sep=None, engine="python", index_col=False, **as_text)
    except Exception as error:
        raise SystemExit(f"Cannot read {options.file} as a table: {error}") from None

    table = pd.DataFrame()
    are_plain = all(any(matches(PLAIN_NAMES.get(column, column), name) for name in file) for column in coordinates)
    usual = PLAIN_NAMES if are_plain else LONGER_NAMES
    for column in (*coordinates, *others, *optional):
        given = getattr(options, column)
        pattern = re.escape(given) if given else usual.get(column, column)
        found = [name for name in file if matches(pattern, name)]
        if len(found) == 1:
            table[column] = file[found[0]].reset_index(drop=True)
        elif found or given or column not in optional:
            raise SystemExit(f"Which column holds {column}? Name one with --{column}. The first line has {list(file)}.")
    for column in coordinates:
        table[column] = to_numbers(table[column], options.decimal)

    placed = np.isfinite(table[coordinates]).all(axis=1) & table[coordinates].any(axis=1)  # all zeros: no fix
    if "lat" in coordinates:  # ships send 91 and 181 for none
        placed &= table["lat"].between(-90, 90) & table["lon"].between(-180, 360) & (table["lon"] != 181)
    print(f"{placed.sum():,} rows have a position; {(~placed).sum():,} have none, and are skipped.")
    return table[placed]


def matches(pattern, name):
    return re.fullmatch(pattern, str(name).strip(), re.IGNORECASE)


def to_numbers(column, decimal):
    """Text without a digit, such as n/a, is a gap. Other text must be a number."""
    if pd.api.types.is_numeric_dtype(column):
        return column.astype(float)
    text = column.astype(str)
    numbers = pd.to_numeric(text.str.replace(decimal, "."), errors="coerce").astype(float)
    unread = text[numbers.isna()]
    if len(unread := unread[unread.str.contains(r"\d", na=False)]):
        raise SystemExit(
            f"In row {unread.index[0] + 1}, {column.name} is {unread.iloc[0]!r}, which is not a plain number. "
            f"It must be written like -1234{decimal}5; --decimal sets the mark."
        )
    return numbers
