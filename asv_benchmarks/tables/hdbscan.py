"""HDBSCAN's whole fit: beside the fastest other packages, and as its input grows.

The peers are `hdbscan-rs`, `fast_hdbscan` and `quitefastmst`. One that is not installed is left out.
"""

import os
from importlib.util import find_spec

import numpy as np

import gridclust

from ..benchmarks import hard_inputs
from ..benchmarks.tracks import twenty_cities
from ..benchmarks.workloads import NoData, blobs, in_metres, real, uniform, walks
from .measure import apart, best, chosen, geometric_mean, header, ms, peak_memory, row, timed

MIN_SAMPLES, MIN_CLUSTER_SIZE = 10, 50
PEERS = "hdbscan_rs", "fast_hdbscan", "quitefastmst"
EARTH = 6_371_009  # metres

# ``name: function -> (X, metric)``. The thresholds were set on the first group, and not on the second.
TUNED = {
    "blobs 2-D 1M": lambda: (blobs(10**6, 2), "euclidean"),
    "blobs 3-D 500k": lambda: (blobs(500_000, 3), "euclidean"),
    "blobs 8-D 100k": lambda: (blobs(100_000, 8), "euclidean"),
    "buses, geographic": lambda: (real("bus_austin", ["lat", "lon"]), "geographic"),
    "buses, metres": lambda: (in_metres("bus_austin"), "euclidean"),
    "lidar": lambda: (real("lidar_airborne", ["x", "y", "z"]), "euclidean"),
}
UNTUNED = {
    "ships, metres": lambda: (in_metres("ais_ny_harbor"), "euclidean"),
    "walks 2-D 200k": lambda: (walks(200_000, 2, 1), "euclidean"),
    "uniform 4-D 100k": lambda: (uniform(100_000, 4, 1), "euclidean"),
    "shuttle 9-D": lambda: (real("uci_shuttle", [f"f{i}" for i in range(9)]), "euclidean"),
    "letters 16-D": lambda: (real("uci_letter", [f"f{i}" for i in range(16)]), "euclidean"),
}


def _fit(X, metric="euclidean", min_samples=MIN_SAMPLES, **parameters):
    return gridclust.HDBSCAN(MIN_CLUSTER_SIZE, min_samples, metric=metric, n_jobs=-1, **parameters).fit(X)


def _in_space(degrees):
    """What a user gives a peer for points on the Earth. The peer is not charged for it."""
    lat, lon = np.radians(degrees).T
    return EARTH * np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])


def _peer(package):
    """Its fit. fast_hdbscan and quitefastmst do not count a point among its own neighbours."""
    module = __import__(package)
    if package == "hdbscan_rs":
        return lambda X: module.HDBSCAN(MIN_CLUSTER_SIZE, MIN_SAMPLES).fit_predict(X)
    if package == "fast_hdbscan":
        return lambda X: module.HDBSCAN(min_cluster_size=MIN_CLUSTER_SIZE, min_samples=MIN_SAMPLES - 1).fit(X)
    return lambda X: module.mst_euclid(X, M=MIN_SAMPLES - 1)


def _time_package(package, names):
    """The least time on each input. A peer's fit of over a second runs once."""
    seconds, peer = [], None if package == "gridclust" else _peer(package)
    if peer:
        peer(blobs(2000, 2))  # fast_hdbscan is compiled in its first call
    for name in names:
        X, metric = {**TUNED, **UNTUNED}[name]()
        if peer is None:
            seconds.append(best(lambda: _fit(X, metric))[0])
            continue
        X = _in_space(X) if metric == "geographic" else X
        first = timed(lambda: peer(X))[0]
        seconds.append(first if first > 1 else best(lambda: peer(X), 0)[0])
    return np.array(seconds)


def _has_data(make):
    try:
        make()
    except NoData:
        return False
    return True


def hdbscan():
    peers = [package for package in PEERS if find_spec(package)]
    names = [name for name in chosen({**TUNED, **UNTUNED}) if _has_data({**TUNED, **UNTUNED}[name])]
    times = {package: apart(_time_package, package, names) for package in ["gridclust", *peers]}
    leads = {}
    if whole_fits := [times[package] for package in peers if package != "quitefastmst"]:
        leads["times the fastest peer"] = np.min(whole_fits, axis=0) / times["gridclust"]
    if "quitefastmst" in peers:
        leads["times the tree alone"] = times["quitefastmst"] / times["gridclust"]
    print(f"min_samples={MIN_SAMPLES}, {os.cpu_count()} cores. quitefastmst finds only the spanning tree.\n")
    header("data", *(f"{package} (ms)" for package in times), *leads)
    for group in TUNED, UNTUNED:
        places = [place for place, name in enumerate(names) if name in group]
        for place in places:
            cells = [ms(seconds[place]) for seconds in times.values()]
            row(names[place], *cells, *(f"{lead[place]:.1f}" for lead in leads.values()))
        if places:
            means = (f"{geometric_mean(lead[places]):.1f}" for lead in leads.values())
            row("geometric mean", *[""] * len(times), *means)


def _time_and_bytes(n, min_samples):
    """The bytes are the growth of the process's peak, from when it holds the input."""
    X = twenty_cities(n).degrees.copy()
    _fit(X[:1000], "geographic")
    with open("/proc/self/clear_refs", "w") as peak:
        peak.write("5")  # Linux forgets the peak of making the input
    before, seconds = peak_memory(), timed(lambda: _fit(X, "geographic", min_samples))[0]
    n_bytes = peak_memory() - before
    return min(seconds, timed(lambda: _fit(X, "geographic", min_samples))[0]), n_bytes / n


def _ring(n):
    """Half the rows are on a circle, and half in a tight pile at its centre, so all are about equally far from it."""
    rng = np.random.default_rng(0)
    angles = rng.uniform(0, 2 * np.pi, n // 2)
    return np.vstack([np.column_stack([np.cos(angles), np.sin(angles)]), rng.normal(0, 1e-6, (n // 2, 2))]), 1, 5


HARD = {
    **hard_inputs.CASES,
    "one row repeated": lambda n: (np.ones((n, 2)), 1, 5),
    "100 rows repeated": lambda n: (uniform(100, 3)[np.arange(n) % 100], 1, 5),
    "a lattice": lambda n: (np.column_stack(np.divmod(np.arange(n), 300)).astype(np.float64), 1, 5),
    "a pile in a ring": _ring,
}
NORMS = {"euclidean": {}, "manhattan": {}, "chebyshev": {}, "minkowski": {"metric_params": {"p": 3}}, "cosine": {}}


def hdbscan_scale():
    header("geographic, twenty cities", "min_samples", "fit (ms)", "over the first", "bytes a point")
    times = []
    for n, min_samples in [(10**6, 5), (10**7, 5), (10**6, 22), (10**6, 23), (10**6, 500)]:
        seconds, n_bytes = apart(_time_and_bytes, n, min_samples)
        times.append(seconds)
        row(f"{n:,}", min_samples, ms(seconds), f"{seconds / times[0]:.1f}", f"{n_bytes:.0f}")
    print()
    header("hard input", "min_samples at 200,000", "50,000 rows (ms)", "200,000 rows (ms)", "ratio")
    for name in chosen(HARD):
        times = []
        for n in 50_000, 200_000:
            X, _, min_samples = HARD[name](n)
            times.append(best(lambda: _fit(X, min_samples=min_samples), 0.3)[0])
        row(name, min_samples, *map(ms, times), f"{times[1] / times[0]:.1f}")
    print()
    header("blobs 3-D 200k", "fit (ms)")
    X = blobs(200_000, 3, 1)
    for metric, parameters in NORMS.items():
        row(f"{metric} {parameters or ''}".strip(), ms(best(lambda: _fit(X, metric, **parameters), 0.3)[0]))
