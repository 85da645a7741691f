"""DBSCAN in memory, beside its peers."""

import resource
from functools import partial

import joblib
import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from ..benchmarks import workloads
from ..benchmarks.hard_inputs import CASES
from ..benchmarks.tracks import PLANAR_TRACKS, TRACKS
from ..benchmarks.workloads import GRID, MANY_COLUMNS, NoData, blobs, embeddings, uniform
from .measure import apart, best, chosen, geometric_mean, header, ms, peak_memory, row, timed

OTHERS = {
    "blobs 2-D 1k": lambda: (blobs(1000, 2), 0.01, 5),
    "embeddings 384-D 50k, cosine": lambda: (embeddings(50_000), 0.25, 5),
}
OTHER_SIZES = {
    "blobs 2-D 300k": lambda: (blobs(300_000, 2, 7, centers=15, noise=0.25), 0.002, 25),
    "blobs 2-D 3M": lambda: (blobs(3_000_000, 2, 8, centers=100), 0.0008, 15),
    "uniform 2-D 200k": lambda: (uniform(200_000, 2, 9), 0.004, 8),
    "walks 3-D 500k": lambda: (workloads.walks(500_000, 3, 10), 150, 40),
    "blobs 3-D 400k": lambda: (blobs(400_000, 3, 11, centers=200), 0.006, 6),
}
INPUTS = {**GRID, **MANY_COLUMNS, **OTHERS, **OTHER_SIZES, **PLANAR_TRACKS}
FAST_PEERS = "dbscan", "dbscan-torch"
SCIKIT_LEARN_MEMORY = 10 * 2**30


def _time_one(package, name):
    """In a process of its own: the time, labels and core rows. None if the package cannot take the input."""
    X, eps, min_samples = INPUTS[name]()
    metric = "cosine" if "cosine" in name else "euclidean"
    if package == "dbscan":
        from dbscan import DBSCAN

        return (best(lambda: DBSCAN(X, eps, min_samples))[0],) if metric == "euclidean" else None
    if package == "dbscan-torch":
        return _time_torch(X, eps, min_samples) if X.shape[1] == 2 else None
    if package == "gridclust":
        from gridclust import DBSCAN
    else:
        from sklearn.cluster import DBSCAN

        resource.setrlimit(resource.RLIMIT_AS, (SCIKIT_LEARN_MEMORY, SCIKIT_LEARN_MEMORY))
    try:
        seconds, model = best(lambda: DBSCAN(eps, min_samples=min_samples, metric=metric, n_jobs=-1).fit(X))
    except MemoryError:
        return None
    return seconds, model.labels_, model.core_sample_indices_


def _time_torch(X, eps, min_samples):
    """It takes only float32, so it gets centred rows. The centring and the conversion are not timed."""
    import torch
    from dbscan_torch import dbscan2d

    torch.set_num_threads(joblib.cpu_count())
    centred = torch.from_numpy(np.ascontiguousarray(X - np.median(X, axis=0), np.float32))
    return (best(lambda: dbscan2d(centred, eps, min_samples))[0],)


def _by_tree(name):
    """Where scikit-learn's neighbour lists do not fit, our k-d tree, which shares no search with the grid, checks."""
    from gridclust._base import threads as _threads
    from gridclust._geometry import ball as _ball
    from gridclust._routes import choose as _routes
    from gridclust._stages import density as _density
    from gridclust._stages import numbering as _clusters

    X, eps, min_samples = INPUTS[name]()
    with _threads.ThreadPool(-1, len(X)) as pool:
        marks = _routes.cluster_points(X, _ball.Ball(eps, X.shape[1]), _density.Density(min_samples), pool, grids=0)
        return _clusters.read_marks(marks, pool)


def _compare(names, packages=(*FAST_PEERS, "scikit-learn")):
    times = [f"{package} (ms)" for package in ("gridclust", *packages)]
    header("workload", "times the fastest peer", *times, "labels equal")
    ratios = []
    for name in chosen(names):
        try:
            ours = apart(_time_one, "gridclust", name)
        except NoData:
            row(name, "needs GRIDCLUST_DATA")
            continue
        found = {package: apart(_time_one, package, name) for package in packages}
        reference = found.get("scikit-learn")
        expected = reference[1:] if reference else apart(_by_tree, name)
        assert all(map(np.array_equal, ours[1:], expected)), f"the labels of {name} differ"
        ratios.append(min(peer[0] for peer in found.values() if peer) / ours[0])
        times = [
            ms(peer[0]) if peer else "over 10 GB" if package == "scikit-learn" else ""
            for package, peer in found.items()
        ]
        row(name, f"**{ratios[-1]:.1f}**", ms(ours[0]), *times, "scikit-learn's" if reference else "the tree's")
    if len(ratios) > 1:
        row("**geometric mean**", f"**{geometric_mean(ratios):.1f}**", *[""] * (len(packages) + 2))


def peers():
    _compare(GRID)


def fast_peers():
    """The same without scikit-learn, which takes most of the time."""
    _compare(GRID, FAST_PEERS)


def track_peers():
    _compare(TRACKS, FAST_PEERS)


def other_sizes():
    _compare(OTHER_SIZES)
    print()
    _compare(["blobs 2-D 1k"])


def many_columns():
    _compare([*MANY_COLUMNS, "embeddings 384-D 50k, cosine"], ("dbscan", "scikit-learn"))


def tracks():
    """The geographic fit of a frame beside the Euclidean fit of the same rows in metres, taken in turn."""
    from gridclust import DBSCAN

    header("workload", "planar array (ms)", "geographic frame (ms)", "ratio", "clusters", "noise")
    for name in chosen(TRACKS):
        data = TRACKS[name]()
        inputs = {"euclidean": data.metres, "geographic": data.frame()}
        times = {metric: [] for metric in inputs}
        while len(times["geographic"]) < 3 or sum(times["geographic"]) < 1.5:
            for metric, X in inputs.items():
                model = DBSCAN(data.eps, min_samples=data.min_samples, metric=metric, n_jobs=-1)
                times[metric].append(timed(lambda: model.fit(X))[0])
        planar, geographic = map(min, times.values())
        found = f"{model.labels_.max() + 1:,}", f"{np.mean(model.labels_ < 0):.0%}"
        row(name, ms(planar), ms(geographic), f"{geographic / planar:.2f}", *found)


def routes():
    """With default parameters, as someone who has only changed the import."""
    from sklearn.cluster import DBSCAN as Theirs

    from gridclust import DBSCAN

    sizes = 100, 1000, 10_000
    header("our time over scikit-learn's", *[f"{n:,} rows" for n in sizes])

    def words(n):
        rng = np.random.default_rng(0)
        topics = sparse.random(50, 5000, 0.006, format="csr", random_state=0)[rng.integers(0, 50, n)]
        topics.data *= rng.uniform(0.5, 1.5, topics.nnz)
        return topics

    for name, make, parameters in [
        ("2 columns", lambda n: blobs(n, 2), {"eps": 0.005}),
        ("8 columns", lambda n: blobs(n, 8), {"eps": 0.03}),
        ("64 columns", lambda n: blobs(n, 64), {"eps": 0.12}),
        ("64 uniform columns", lambda n: uniform(n, 64), {"eps": 2.4}),
        ("64 uniform columns, Manhattan", lambda n: uniform(n, 64), {"eps": 15, "metric": "manhattan"}),
        ("8 columns, p=3", lambda n: blobs(n, 8), {"eps": 0.025, "metric": "minkowski", "p": 3}),
        ("384 columns, cosine", embeddings, {"eps": 0.25, "metric": "cosine"}),
        ("sparse, cosine", words, {"eps": 0.08, "metric": "cosine"}),
        ("sparse, Euclidean", words, {"eps": 1.2}),
        ("sparse, Manhattan", words, {"eps": 5, "metric": "manhattan"}),
        ("4 columns, Canberra", lambda n: blobs(n, 4), {"eps": 0.06, "metric": "canberra"}),
        ("30 columns, Hamming", lambda n: uniform(n, 30) < 0.5, {"eps": 0.21, "metric": "hamming"}),
        ("8 columns, correlation", lambda n: blobs(n, 8), {"eps": 0.001, "metric": "correlation"}),
        ("precomputed", lambda n: cdist(blobs(n, 2), blobs(n, 2)), {"eps": 0.005, "metric": "precomputed"}),
    ]:
        ratios = []
        for n in sizes:
            X = make(n)
            (ours, labels), (theirs, expected) = (
                best(lambda: kind(**parameters).fit_predict(X), 0.3) for kind in (DBSCAN, Theirs)
            )
            assert np.array_equal(labels, expected), name
            ratios.append(f"{ours / theirs:.2f}")
        row(name, *ratios)


def variants():
    """Each figure but the last is a time over that of the plain fit."""
    from gridclust import DBSCAN

    columns = "weights 0 to 3", "weights of any sign", "Manhattan", "Chebyshev", "p=3", "first predict", "predict"
    header("workload", *columns, "geographic", "1 thread")
    for name in ["blobs 2-D 1M sparse", "blobs 2-D 1M dense", "uniform 3-D 1M", "buses", "ships", "blobs 8-D 100k"]:
        X, eps, min_samples = {**GRID, **MANY_COLUMNS}[name]()
        rng = np.random.default_rng(0)

        def fit(X=X, weights=None, **parameters):
            model = DBSCAN(**{"eps": eps, "min_samples": min_samples, "n_jobs": -1, **parameters})
            return best(lambda: model.fit(X, sample_weight=weights), 0.5)

        plain, model = fit()
        times = [fit(weights=weights)[0] for weights in (rng.integers(0, 4, len(X)), rng.normal(1, 1, len(X)))]
        times += [fit(metric="minkowski", p=p)[0] for p in (1, np.inf, 3)]
        times += [min(timed(partial(model.fit(X).predict, X))[0] for _ in range(3))]
        times += [best(lambda: model.predict(X))[0]]
        figures = [f"{seconds / plain:.2f}" for seconds in times]
        if X.shape[1] == 2:  # the unit square stands for a city 30 km wide
            source = {"buses": "bus_austin", "ships": "ais_ny_harbor"}.get(name)
            degrees = workloads.real(source, ["lat", "lon"]) if source else X * [0.2698, 0.4032] + [48, 11]
            figures.append(f"{fit(degrees, eps=eps if source else eps * 30_000, metric='geographic')[0] / plain:.2f}")
        row(name, *figures, *[""] * (X.shape[1] != 2), f"{fit(n_jobs=1)[0] / plain:.2f}")


def hard():
    from gridclust import DBSCAN

    header("input", "100,000 rows (ms)", "400,000 rows (ms)", "ratio")
    for name, make in CASES.items():
        small, large = (
            best(lambda: DBSCAN(eps, min_samples=min_samples, n_jobs=-1).fit(X), 0.5)[0]
            for X, eps, min_samples in (make(100_000), make(400_000))
        )
        row(name, ms(small), ms(large), f"{large / small:.1f}")


def _bytes_a_point(n, neighbours, pile):
    from gridclust import DBSCAN

    X = uniform(n, 2)
    X[: int(pile * n)] = 0.5
    before = peak_memory()
    seconds, _ = timed(lambda: DBSCAN((neighbours / np.pi / n) ** 0.5, n_jobs=-1).fit(X))
    return f"{seconds:.2f}", f"{(peak_memory() - before) / n:.0f}"


def memory():
    header("uniform points", "neighbours", "time (s)", "peak bytes a point, beyond the input")
    for neighbours in (0.1, 4, 8, 11, 12, 100, 10**4, 10**8):
        row("10M", f"{neighbours:g}", *apart(_bytes_a_point, 10**7, neighbours, 0))
    row("10M, 1% on one spot", 4, *apart(_bytes_a_point, 10**7, 4, 0.01))
    row("10M, half on one spot", 4, *apart(_bytes_a_point, 10**7, 4, 0.5))
    row("100M", 4, *apart(_bytes_a_point, 10**8, 4, 0))
