"""Find the objects that stand above the ground in a point cloud.

With no arguments it takes a simulated scan; or give it a CSV or Parquet file with x, y and z in metres.
"""

import argparse

import numpy as np
import pandas as pd

import gridclust
from tables import add_options, read_table

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("file", nargs="?")
parser.add_argument("--eps", type=float, default=2, help="in metres")
parser.add_argument("--min-samples", type=int, default=8)
parser.add_argument("--output", default="lidar_objects.png")
add_options(parser, "x", "y", "z")
options = parser.parse_args()

cloud = read_table(options, ["x", "y", "z"]) if options.file else pd.DataFrame(gridclust.datasets.simulate_lidar())
# The ground would join everything into one cluster. Take the lowest point of each 20 m square for it.
ground = cloud.groupby([cloud["x"] // 20, cloud["y"] // 20])["z"].transform("min")
raised = cloud[cloud["z"] > ground + 2.5]
if len(raised) < options.min_samples:
    raise SystemExit(f"{len(raised)} points are raised, which is too few: an object needs {options.min_samples}.")

labels = gridclust.DBSCAN(options.eps, min_samples=options.min_samples, n_jobs=-1).fit_predict(raised)
objects = pd.DataFrame(gridclust.summarize(raised, labels))
objects["height"] = objects["max_z"] - objects["min_z"]
print(f"{len(raised):,} of {len(cloud):,} points are raised: {len(objects):,} objects, {np.mean(labels < 0):.0%} noise")
if len(objects):
    print(objects.nlargest(5, "size")[["size", "center_x", "center_y", "radius", "height"]].round(1).to_string())
gridclust.plot.clusters(raised, labels).figure.savefig(options.output)
