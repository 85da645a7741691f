"""Find hot spots among GPS positions, and write them as a GeoJSON map.

With no arguments it takes simulated taxis; or give it a CSV or Parquet file with lat and lon columns.
"""

import argparse
import json
from pathlib import Path

import pandas as pd

import gridclust
from tables import add_options, read_table

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("file", nargs="?")
parser.add_argument("--eps", type=float, help="in metres; by default, suggested from the data")
parser.add_argument("--min-samples", type=int, help="20, or 200 for the simulated taxis")
parser.add_argument("--output", default="hot_spots.geojson")
add_options(parser, "lat", "lon", "id")
options = parser.parse_args()

if options.file:
    table, min_samples = read_table(options, ["lat", "lon"], optional=["id"]), options.min_samples or 20
else:
    table, min_samples = pd.DataFrame(gridclust.datasets.simulate_taxis()), options.min_samples or 200
if len(table) < min_samples:
    raise SystemExit(f"That is too few: a hot spot needs {min_samples} points (--min-samples).")
try:
    eps = options.eps or gridclust.suggest_eps(table, min_samples, metric="geographic")
except ValueError as error:
    raise SystemExit(f"{error} Choose one with --eps.") from None
labels = gridclust.DBSCAN(eps, min_samples=min_samples, metric="geographic", n_jobs=-1).fit_predict(table)
spots = gridclust.to_geojson(table, labels, ids=table.get("id"))
Path(options.output).write_text(json.dumps(spots))

print(f"With eps {eps:.0f} m there are {labels.max() + 1:,} hot spots.")
for spot in sorted((feature["properties"] for feature in spots["features"]), key=lambda spot: -spot["size"])[:5]:
    print("{size:9,} points within {radius:6,.0f} m of {center_lat:.5f}, {center_lon:.5f}".format(**spot))
