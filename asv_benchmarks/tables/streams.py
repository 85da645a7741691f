"""ClusterStream and partial_fit."""

import warnings

import numpy as np
from sklearn.metrics import rand_score

from gridclust import DBSCAN, ClusterStream
from gridclust.datasets import simulate_crowds

from ..benchmarks import workloads
from ..benchmarks.workloads import GRID, uniform
from .measure import apart, best, header, ms, peak_memory, row, timed

LARGE = ["uniform 2-D 1M", "blobs 2-D 1M sparse", "blobs 2-D 1M dense", "blobs 3-D 1M"]


def _play_paper(rounds, eps, method):
    stream = ClusterStream(eps, 150, 30, metric="geographic", method=method)
    seconds = 0
    for positions, ids, time, crowd in rounds:
        elapsed, _ = timed(lambda: stream.update(positions, ids, time))
        seconds += elapsed
        if time == 100:  # the crowds appear
            labels, model = stream.labels(ids), DBSCAN(eps, min_samples=150, metric="geographic").fit(positions)
            cores = model.core_sample_indices_
            seen = sum((labels[crowd == number] >= 0).all() for number in range(4))
            found = f"{seen} of 4", ms(elapsed), f"{rand_score(model.labels_[cores], labels[cores]):.3f}"
    return f"{sum(len(part.ids) for part in rounds) / seconds / 1e6:.1f}", *found


def paper():
    figures = "M reports/s", "crowds seen at once", "that call (ms)", "Rand index"
    header("objects", "eps (m)", *[f"{method}: {figure}" for method in ("exact", "dg2cep") for figure in figures])
    for n in (1000, 5000, 10_000, 25_000, 50_000):
        rounds = list(simulate_crowds(n))
        for eps in (10, 50, 250):
            row(f"{n:,}", eps, *_play_paper(rounds, eps, "exact"), *_play_paper(rounds, eps, "dg2cep"))


def _moves(X, eps, size, count, rng):
    """Random objects step about eps/2 on each axis."""
    for _ in range(count):
        ids = np.arange(size) if size == len(X) else np.unique(rng.integers(0, len(X), size))
        old = X[ids]
        X[ids] += rng.normal(0, eps / 2, old.shape)
        yield ids, old, X[ids]


def _time_moves(package):
    X, eps, min_samples = GRID["blobs 2-D 10k"]()
    if package == "incdbscan":
        from incdbscan import IncrementalDBSCAN

        model = IncrementalDBSCAN(eps, min_samples).insert(X)
        moves = list(_moves(X, eps, 20, 200, np.random.default_rng(0)))
        seconds, _ = timed(lambda: [model.delete(old).insert(new) for _, old, new in moves])
    else:
        stream = ClusterStream(eps, min_samples)
        stream.update(X, np.arange(len(X)))
        moves = list(_moves(X, eps, 20, 200, np.random.default_rng(0)))
        seconds, _ = timed(lambda: [stream.update(new, ids) for ids, _, new in moves])
    return sum(len(ids) for ids, _, _ in moves) / seconds


def small_moves():
    header("moves a second, 20 a call, among 10,000", "gridclust", "incdbscan", "ratio")
    ours, theirs = apart(_time_moves, "gridclust"), apart(_time_moves, "incdbscan")
    row("blobs 2-D 10k", f"{ours:,.0f}", f"{theirs:,.0f}", f"{ours / theirs:.0f}")


def large_window():
    """Times are over that of one fit of the window, on one thread like the stream."""
    batches = (
        "first call",
        "next small call",
        "100 moves",
        "8,000 moves",
        "100,000 moves",
        "all, in order",
        "all, shuffled",
    )
    header("1M live objects", "fit (ms)", *batches, "1 report, integer ids (µs)", "text ids (µs)")
    for name in LARGE:
        X, eps, min_samples = GRID[name]()
        fit, rng = best(lambda: DBSCAN(eps, min_samples=min_samples).fit(X))[0], np.random.default_rng(0)
        stream, names = ClusterStream(eps, min_samples, 1e9), np.arange(len(X))

        def calls(size, count, shuffled=False):
            for ids, _, new in _moves(X, eps, size, count, rng):
                order = rng.permutation(len(ids)) if shuffled else slice(None)
                reports = new[order], names[ids[order]]
                yield timed(lambda: stream.update(*reports, time=1))[0]

        def singles():
            return " / ".join(f"{seconds * 1e6:.0f}" for seconds in np.quantile(list(calls(1, 3000)), [0.5, 0.99]))

        first, next_call = timed(lambda: stream.update(X, names, time=0))[0], max(calls(1, 1))
        hundred, by_number = np.median(list(calls(100, 300))), singles()
        large = [
            np.median(list(calls(size, 3, shuffled)))
            for size, shuffled in ((8000, 0), (10**5, 0), (10**6, 0), (10**6, 1))
        ]
        stream, names = ClusterStream(eps, min_samples, 1e9), np.array([f"vehicle {k}" for k in names], object)
        stream.update(X, names, time=0)
        list(calls(100, 300))
        ratios = [
            f"{first / fit:.1f}",
            f"{next_call / fit:.1f}",
            f"1/{fit / hundred:.0f}",
            *[f"{t / fit:.1f}" for t in large],
        ]
        row(name, ms(fit), *ratios, by_number, singles())


def growing():
    header("1,000 rounds of partial_fit and predict", "time (s)", "over one single-threaded fit")
    for name in LARGE:
        X, eps, min_samples = GRID[name]()
        fit, labels = best(lambda: DBSCAN(eps, min_samples=min_samples).fit_predict(X))
        model = DBSCAN(eps, min_samples=min_samples)
        seconds, found = timed(lambda: [model.partial_fit(chunk).predict(chunk) for chunk in np.split(X, 1000)])
        assert np.array_equal(found[-1], labels[-1000:])
        row(name, f"{seconds:.1f}", f"{seconds / fit:.0f}")


def calming():
    """A gathering is a raw cluster id; it counts as announced if a calmed one held some of its members meanwhile."""
    table = workloads.read("bus_austin").sort_values("time", kind="stable")
    raw = ClusterStream(150, 3, 300, metric="geographic")
    calm = ClusterStream(150, 3, 300, metric="geographic", min_duration=600, grace=300)
    counts, announced, born, lasting, covered = [0, 0], set(), {}, set(), set()
    for _, rows in table.groupby(table["time"].dt.floor("30s")):
        for place, stream in enumerate((raw, calm)):
            events = [] if stream.clock is None else list(_through_gap(stream, rows["time"].min()))
            events += stream.update(rows, rows["id"], rows["time"])
            counts[place] += len(events)
        announced |= {event.cluster for event in events if event.kind == "formed"}
        objects = raw.snapshot()
        for cluster, calmed in set(zip(objects["label"].tolist(), calm.labels(objects["id"]).tolist(), strict=True)):
            if cluster >= 0:
                if (raw.clock - born.setdefault(cluster, raw.clock)).total_seconds() >= 900:
                    lasting.add(cluster)
                if calmed in announced:
                    covered.add(cluster)
    header("bus feed", "raw events", "calmed events", "ratio", "gatherings of three windows", "of them announced")
    row(
        "150 m, 3 buses",
        *[f"{n:,}" for n in counts],
        f"1/{counts[0] / counts[1]:.1f}",
        len(lasting),
        len(lasting & covered),
    )


def _through_gap(stream, until):
    step = np.timedelta64(30, "s").item()
    for _ in range(25):
        if stream.clock + 2 * step < until:
            yield from stream.advance(stream.clock + step)


def _feed_for_ever(n_calls, size, share_wrong):
    stream, peaks, rng = ClusterStream(1, 8, window=10), [], np.random.default_rng(0)
    for time in range(n_calls):
        offsets = rng.choice([-1e8, -60, 60, 1e8], size) * (rng.random(size) < share_wrong)
        stream.update(uniform(size, 2, time) * size**0.5 + time * 1000, np.arange(size) + time * size, time + offsets)
        if time + 1 in (n_calls // 10, n_calls // 2, n_calls):
            peaks.append(f"{peak_memory() / 1e6:.0f}")
    return f"{len(stream):,}", *peaks


def flat_memory():
    header("100M reports with new ids and places", "live objects", "peak at 10M (MB)", "at 50M", "at 100M")
    row("10,000 a call, 10% from wrong clocks", *apart(_feed_for_ever, 10_000, 10_000, 0.1))


def _after_peak(peak):
    """All of 500 objects report in each call."""
    stream, rng = ClusterStream(0.02, 5, window=10), np.random.default_rng(0)
    if peak:
        stream.update(uniform(peak, 2) * 50 + 9, np.arange(peak) + 500, 0)
    X, ids = uniform(500, 2), np.arange(500)
    return [timed(lambda: stream.update(X + rng.normal(0, 0.005, X.shape), ids, time))[0] for time in range(300)][20:]


def _large_min_samples(X, eps):
    stream = ClusterStream(eps, len(X) // 100)
    stream.update(X, np.arange(len(X)))
    return [
        timed(lambda: stream.update(new, ids))[0] for ids, _, new in _moves(X, eps, 1, 200, np.random.default_rng(0))
    ][1:]


def _calmed_pairs(n_clusters):
    """Each call parts a pair or joins it again, so clusters keep coming due."""
    X = np.repeat(np.mgrid[: n_clusters // 500, :500].reshape(2, -1).T * 10.0, 2, axis=0)
    stream, times = ClusterStream(1, 2, window=1e9, min_duration=50, grace=20), []
    stream.update(X, np.arange(len(X)), 0)
    stream.advance(50)
    pairs = np.random.default_rng(0).permutation(n_clusters)[:1000].tolist()
    for call in range(2000):
        row = 2 * pairs[call // 100 * 50 + call % 50]
        times.append(timed(lambda: stream.update(X[row] + (0 if call // 50 % 2 else 3), row, 50 + call))[0])
    return times[200:]


def _in_fours(n):
    return np.column_stack([np.arange(n) // 4 * 10.0, np.zeros(n)])


def _one_fast_clock(X):
    """Objects whose reports are spread over the window. One goes on reporting from a third of it ahead."""
    n, stream = len(X), ClusterStream(1, 3, window=300)
    stream.update(X, np.arange(n), np.linspace(0, 299, n), now=299)
    return [timed(lambda: stream.update(X[-1], n - 1, 400 + call / 100))[0] for call in range(500)][1:]


def _after_delayed_peak(peak):
    """Two devices in five deliver over half a window late. After the peak only 20 objects go on."""
    stream, times, ids = ClusterStream(1, 3, window=60), [], np.arange(peak + 20)
    for time in range(0, 201, 20):
        stream.update(_in_fours(len(ids)), ids, time - np.where(ids % 5 < 2, 35, 10 * (ids >= 20)))
    for call in range(6000):
        times.append(timed(lambda: stream.update([call % 20 * 5, 0], call % 20, 200 + call - 35 * (call % 5 < 2)))[0])
    return times[1000:]


def _removals(n):
    """A tenth of the objects have two reports that wait for the clock."""
    stream, ids = ClusterStream(1, 3, window=60), np.arange(n)
    stream.update(_in_fours(n), ids, 0)
    for time in (100, 200):
        stream.update(_in_fours(n // 10), ids[: n // 10], time)
    return [timed(lambda: stream.remove([id]))[0] for id in range(0, 5000, 5)][1:]


def _first_list(n):
    """Each object stopped at a time of its own, long ago. The call's time is shared among them."""
    stream, X, times = ClusterStream(1, 3, window=60), _in_fours(n), -120.0 * np.maximum(0, np.arange(n) - 10)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "These reports span")
        return [timed(lambda: stream.update(X, np.arange(n), times))[0] / n]


def cliffs():
    """The mean time of a call that changes little, in a small stream and in a large one."""
    header("stream", "small (µs)", "large (µs)", "ratio")
    rng, sizes = np.random.default_rng(0), (50_000, 400_000)
    cases = {
        "500 objects: never more, and once 1.6M": [_after_peak(0), _after_peak(1_600_000)],
        "20 objects, some delayed: never more, and once 200,000": [_after_delayed_peak(n) for n in (0, 200_000)],
        "min_samples at 1%: 50,000 and 400,000 normal points": [
            _large_min_samples(rng.normal(size=(n, 2)), 0.2) for n in sizes
        ],
        "the same, uniform and all at the threshold": [_large_min_samples(uniform(n, 2), 0.0564) for n in sizes],
        "min_duration and grace: 50,000 and 200,000 clusters": [_calmed_pairs(50_000), _calmed_pairs(200_000)],
        "a clock that is a little fast: 50,000 and 400,000 objects": [_one_fast_clock(_in_fours(n)) for n in sizes],
        "the same, all in one cluster": [_one_fast_clock(uniform(n, 2) * n**0.5 / 3) for n in sizes],
        "a first list of parked objects, for each: 50,000 and 400,000": [_first_list(n) for n in sizes],
        "remove, while reports wait: 50,000 and 400,000 objects": [_removals(n) for n in sizes],
    }
    for name, (small, large) in cases.items():
        row(
            name,
            f"{np.mean(small) * 1e6:,.0f}",
            f"{np.mean(large) * 1e6:,.0f}",
            f"{np.mean(large) / np.mean(small):.1f}",
        )
