"""Print alerts as crowds form, merge, split and disperse.

With no arguments it follows a simulation; or give it a CSV or Parquet file with id, time, lat and lon columns.
"""

import argparse

import pandas as pd

from gridclust import ClusterStream
from gridclust.datasets import simulate_crowds
from tables import add_options, read_table, to_numbers

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("file", nargs="?")
parser.add_argument("--eps", type=float, help="in metres: 150, or 30 in the simulation")
parser.add_argument("--min-samples", type=int, help="3, or 150 in the simulation")
parser.add_argument("--window", type=float, help="in seconds: 300, or 30 in the simulation")
parser.add_argument("--raw", action="store_true", help="announce clusters at once, however brief")
parser.add_argument("--time-format", default="ISO8601", help="as for pandas.to_datetime")
parser.add_argument("--time-unit", choices=["s", "ms", "us", "ns"], help="of times that count from 1970")
add_options(parser, "id", "time", "lat", "lon")
options = parser.parse_args()

eps, min_samples, window = (150, 3, 300) if options.file else (30, 150, 30)
window = options.window or window
calm = {"min_duration": 2 * window, "grace": window} if options.file and not options.raw else {}
stream = ClusterStream(options.eps or eps, options.min_samples or min_samples, window, metric="geographic", **calm)

if options.file:
    table = read_table(options, ["lat", "lon"], ["id", "time"])
    text = table["time"].astype("string").str.strip()
    if options.time_unit:
        times = pd.to_datetime(to_numbers(text, options.decimal), unit=options.time_unit, utc=True, errors="coerce")
    else:
        times = pd.to_datetime(text, format=options.time_format, utc=True, errors="coerce")
    if len(unread := text[times.isna() & text.str.contains(r"\d", na=False)]):
        raise SystemExit(
            f"In row {unread.index[0] + 1}, the time is {unread.iloc[0]!r}, which is not {options.time_format}. "
            "Name its form, as in --time-format '%d.%m.%Y %H:%M:%S', or the unit of a count, as in --time-unit s."
        )
    if len(times) and times.isna().all():
        raise SystemExit("No row has a time. Choose a column with --time.")
    moments = times.groupby(table["id"].replace("", None), observed=True).nunique()  # of each object
    if len(moments) < stream.min_samples:
        raise SystemExit(f"{len(moments)} objects are too few: a crowd needs {stream.min_samples} (--min-samples).")
    if 2 * moments[moments > 1].sum() <= moments.sum():  # one parked vehicle would count as a crowd
        raise SystemExit("Most ids occur only once, so the ids name rows, not objects. Choose a column with --id.")
    try:
        events = stream.replay(table, ids=table["id"], time=times, step=window / 10)
    except ValueError as error:
        raise SystemExit(f"{options.file}: {error}") from None
else:
    events = (event for positions, ids, time, _ in simulate_crowds() for event in stream.update(positions, ids, time))

for event in events:
    detail = {"split": f" off {event.others}", "merged": f" with {event.others}", "dispersed": f" ({event.reason})"}
    place = "{:.5f}, {:.5f}".format(*event.center)
    news = event.kind + detail.get(event.kind, "")
    print(f"{event.time}  cluster {event.cluster} {news}: {event.size} objects at {place}")
print(f"Skipped rows: {stream.skipped}")
