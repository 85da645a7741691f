"""What times, groups, ids, size limits and periodic boxes add to a fit."""

from datetime import timedelta
from functools import partial

import numpy as np
import pandas as pd

from gridclust import DBSCAN

from ..benchmarks import fleets, workloads
from .measure import apart, best, chosen, header, ms, peak_memory, row


def _fit(fleet, parameters, keywords):
    model = DBSCAN(fleet.eps, metric="geographic", n_jobs=-1, **{"min_samples": fleet.min_samples, **parameters})
    return model.fit(fleet.degrees, **keywords)


def keywords():
    """In plain fits of the same rows."""
    tried = {name: fleets.FLEETS[name]() for name in chosen(fleets.FLEETS)}
    cases = {name: fleets.keyword_cases(fleet) for name, fleet in tried.items()}
    header("Fit with", *tried)
    plain = {name: best(partial(_fit, fleet, {}, {}), 0.6)[0] for name, fleet in tried.items()}
    row("nothing, ms", *map(ms, plain.values()))
    for case in list(next(iter(cases.values())))[1:]:
        times = {name: best(partial(_fit, fleet, *cases[name][case]), 0.6)[0] for name, fleet in tried.items()}
        row(case, *[f"{times[name] / plain[name]:.2f}" for name in tried])


def keyword_columns():
    """The same for the kinds of column that users hold, on a fleet that nothing was tuned on."""
    fleet = fleets.city_fleet(1_500_000, seed=7, n_days=40)._replace(eps=35, min_samples=8)
    names = pd.Series(np.char.add("cab-", fleet.ids.astype(str)))
    dates, minutes = pd.Series(fleet.time), {"time_eps": timedelta(minutes=10)}
    plain = best(partial(_fit, fleet, {}, {}))[0]
    header("Keyword", "Plain fits")
    for name, parameters, given in [
        ("time, nanoseconds with a zone", minutes, {"time": dates.dt.as_unit("ns").dt.tz_localize("Asia/Tokyo")}),
        ("time, float seconds", {"time_eps": 600}, {"time": fleet.time.astype(np.int64) / 1e6}),
        ("ids, pandas text", {}, {"ids": names}),
        ("ids, Python strings", {}, {"ids": names.to_numpy(object)}),
        ("ids, categorical", {}, {"ids": names.astype("category")}),
        ("ids, all different", {}, {"ids": np.arange(len(names)) * 1_000_003}),
        ("groups, text and day", {}, {"groups": pd.DataFrame({"id": names, "day": dates.dt.floor("D")})}),
        ("groups, 500,000 at random", {}, {"groups": np.random.default_rng(0).integers(0, 500_000, len(names))}),
    ]:
        row(name, f"{best(partial(_fit, fleet, parameters, given), 0.6)[0] / plain:.2f}")


def keyword_routes():
    """Off the grid, in plain fits."""
    rng = np.random.default_rng(0)
    bits = rng.integers(0, 2, (400, 64))[rng.integers(0, 400, 30_000)] ^ (rng.random((30_000, 64)) < 0.05)
    header("Input", "Plain, ms", "Time", "20 groups", "5,000 groups", "Ids")
    for name, X, eps, metric in [
        ("3-D blobs 500k", workloads.blobs(500_000, 3), 0.005, "euclidean"),
        ("8-D blobs 100k", workloads.blobs(100_000, 8), 0.025, "euclidean"),
        ("embeddings 20k", workloads.embeddings(20_000), 0.2, "cosine"),
        ("64 bits 30k", bits.astype(bool), 0.1, "hamming"),
    ]:
        model, numbers = partial(DBSCAN, eps, min_samples=10, metric=metric, n_jobs=-1), rng.integers(0, 5000, len(X))
        fits = [partial(model(time_eps=250).fit, time=numbers)]
        fits += [partial(model().fit, groups=numbers % n) for n in (20, 5000)] + [
            partial(model().fit, ids=numbers % 50)
        ]
        plain = best(partial(model().fit, X), 0.5)[0]
        row(name, ms(plain), *[f"{best(partial(fit, X), 0.5)[0] / plain:.2f}" for fit in fits])


def keyword_cliffs():
    small, large = fleets.hard_cases(100_000), fleets.hard_cases(400_000)
    header("Input", "100,000 rows, ms", "4 times the rows")
    for name in chosen(small):
        first, second = (
            best(partial(DBSCAN(1, n_jobs=-1, **parameters).fit, X, **given), 0.3)[0]
            for X, parameters, given in (small[name], large[name])
        )
        row(name, ms(first), f"{second / first:.1f}")


def _added_memory(n_rows, case):
    fleet = fleets.city_fleet(n_rows)
    arguments = fleets.keyword_cases(fleet)[case]
    with open("/proc/self/clear_refs", "w") as control:  # the peak starts again from here
        control.write("5")
    before = peak_memory()
    _fit(fleet, *arguments)
    return (peak_memory() - before) / n_rows


def keyword_memory():
    """On Linux."""
    header("Bytes a row", "4M rows", "8M rows")
    for case in ("plain", "all, 1 h and 10 groups", "all, 30 s and groups of 4"):
        row(case, *[round(apart(_added_memory, n_rows, case)) for n_rows in (4_000_000, 8_000_000)])


def _by_freud(X, eps, side):
    import freud

    points = (X - side / 2).astype(np.float32)
    cluster = freud.cluster.Cluster
    return best(lambda: cluster().compute((freud.Box.cube(side), points), neighbors={"r_max": eps}).num_clusters)


def _by_scipy(X, eps, side):
    from scipy import sparse
    from scipy.spatial import cKDTree

    def count_groups():
        pairs = cKDTree(X, boxsize=side).query_pairs(eps, output_type="ndarray")
        graph = sparse.coo_matrix((np.ones(len(pairs), bool), pairs.T), (len(X), len(X)))
        return sparse.csgraph.connected_components(graph, directed=False)[0]

    return best(count_groups)


def periodic():
    """Friends of friends. freud works in float32, so its count of groups may differ a little."""
    haloes, eps, side = fleets.particles()
    header("1M particles", "Box, ms", "In open fits", "Times freud", "Times SciPy", "Groups: ours, freud, SciPy")
    for name, X, length in [
        ("haloes", haloes, eps),
        ("other haloes, half as long a link", fleets.particles(seed=5)[0], eps / 2),
        ("liquid", workloads.uniform(1_000_000, 3, seed=2) * side, 4 * eps),
    ]:
        fit = partial(DBSCAN, length, min_samples=1, n_jobs=-1)
        ours, model = best(partial(fit(boxsize=side).fit, X))
        opened = best(partial(fit().fit, X))[0]
        peers = [apart(peer, X, length, side) for peer in (_by_freud, _by_scipy)]
        counts = ", ".join(f"{count:,}" for count in (model.labels_.max() + 1, *[count for _, count in peers]))
        row(name, ms(ours), f"{ours / opened:.2f}", *[f"{time / ours:.1f}" for time, _ in peers], counts)
