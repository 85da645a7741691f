"""The routes other than the grid: the choice between them, rows of bits, and near-duplicate embeddings.

The tables that compare with an earlier commit need this module not to import gridclust at its top.
"""

import numpy as np
from scipy import sparse
from scipy.optimize import nnls

from ..benchmarks.route_inputs import FORCED, forced, on_subspace, one_hot, random_case
from ..benchmarks.sentences import sentence_embeddings
from .earlier import _compare
from .measure import best, geometric_mean, header, ms, row

UNSEEN_SEEDS = range(2000, 2060)  # the thresholds were set on lower ones


def _rng():
    return np.random.default_rng(0)


def _bits(n, width, density, flips):
    """Noisy copies of one row in a hundred."""
    rng = _rng()
    X = (rng.random((n // 100, width)) < density)[rng.integers(0, n // 100, n)]
    return X ^ (rng.random((n, width)) < flips)


def _cosine(make, eps):
    return lambda: (make(), {"eps": eps, "min_samples": 2, "metric": "cosine"})


def _random_rows():
    return _rng().normal(size=(20_000, 384)).astype(np.float32)


# name: X, and the parameters of a fit, or None for k_distances
CLIFFS = {
    "80,000 normal rows, 12 columns, eps 4": lambda: (_rng().normal(size=(80_000, 12)), {"eps": 4}),
    "the same in 13": lambda: (_rng().normal(size=(80_000, 13)), {"eps": 4}),
    "`k_distances`, 60,000 rows on a plane in 12 columns": lambda: (on_subspace(60_000, 12, 2, _rng()), None),
    "the same plane in 13": lambda: (on_subspace(60_000, 13, 2, _rng()), None),
    "20,000 one-hot rows, 1,000 different": lambda: (one_hot(20_000), {"eps": 1.5}),
    "80,000 of them": lambda: (one_hot(80_000), {"eps": 1.5}),
}
BITS = {
    "Hamming, 20,000 × 64": lambda: (_bits(20_000, 64, 0.5, 0.06), {"eps": 6 / 64, "metric": "hamming"}),
    "Jaccard, 1,500 × 2,048": lambda: (_bits(1500, 2048, 0.03, 0.005), {"eps": 0.25, "metric": "jaccard"}),
    "Jaccard, the same half full": lambda: (_bits(1500, 2048, 0.5, 0.1), {"eps": 0.3, "metric": "jaccard"}),
}
EMBEDDINGS = {
    **{f"sentences, eps {eps}": _cosine(sentence_embeddings, eps) for eps in (0.05, 0.1, 0.2)},
    **{f"random rows, eps {eps}": _cosine(_random_rows, eps) for eps in (0.1, 0.8)},
}


def _job(name):
    import gridclust

    X, parameters = {**CLIFFS, **BITS, **EMBEDDINGS}[name]()
    while True:
        if parameters is None:
            yield lambda: np.round(gridclust.k_distances(X, n_jobs=-1) * 1e6)
        else:
            yield lambda: gridclust.DBSCAN(**parameters, n_jobs=-1).fit(X).labels_


def route_cliffs():
    _compare("input", _job, CLIFFS)


def near_duplicates():
    _compare("20,000 × 384, cosine", _job, EMBEDDINGS)


def bits():
    """Against the earlier commit; then sparse rows in each form; then against faiss, which lists neighbours only."""
    from gridclust import DBSCAN

    _compare("rows of bits", _job, BITS)
    header("sparse Jaccard, 10,000 × 2,048", "packed (ms)", "inverted index (ms)", "chosen (ms)")
    for density in (0.003, 0.01, 0.03, 0.1):
        X, times = sparse.csr_matrix(_bits(10_000, 2048, density, density / 6)), []
        for form in ("packed", "inverted", "chosen"):
            with forced(form):
                times.append(best(lambda: DBSCAN(0.25, metric="jaccard", n_jobs=-1).fit(X), 0.3)[0])
        row(f"{density:.1%} set", *map(ms, times))
    import faiss

    X = BITS["Hamming, 20,000 × 64"]()[0]
    index, packed = faiss.IndexBinaryFlat(64), np.packbits(X, axis=1)
    index.add(packed)
    print()
    header("Hamming, 20,000 × 64", "neighbours a row", "our fit (ms)", "faiss's range search (ms)", "times as fast")
    for radius in (3, 6, 20, 26):
        ours, model = best(lambda: DBSCAN(radius / 64, metric="hamming", n_jobs=-1).fit(X))
        theirs, (starts, _, _) = best(lambda: index.range_search(packed, radius + 1))  # its radius is exclusive
        assert np.array_equal(model.core_sample_indices_, np.flatnonzero(np.diff(starts) >= 5))
        row(f"within {radius} bits", f"{starts[-1] / len(X):,.0f}", ms(ours), ms(theirs), f"{theirs / ours:.1f}")


def route_choice(seeds=UNSEEN_SEEDS):
    """The time of the chosen route over that of the better one, on random inputs that no threshold was set on."""
    from gridclust import DBSCAN, k_distances

    inputs = "rows", "columns", "intrinsic", "clusters", "copies", "`min_samples`", "neighbours"
    header(*inputs, *["tree (ms)", "products (ms)", "`fit`"], *["tree (ms)", "products (ms)", "`k_distances`"])
    ratios = []
    for seed in seeds:
        description, X, eps, min_samples = random_case(seed)
        cells = []
        for call in (
            lambda: DBSCAN(eps, min_samples=min_samples, n_jobs=-1).fit(X).labels_,
            lambda: k_distances(X, min_samples, n_jobs=-1),
        ):
            times, results = [], []
            for route in FORCED:
                with forced(route):
                    seconds, result = best(call, 0.02)
                times.append(seconds)
                results.append(result)
            assert all(np.allclose(result, results[0], rtol=1e-9) for result in results), seed
            ratios.append(times[2] / min(times[:2]))
            cells += [ms(times[0]), ms(times[1]), f"{ratios[-1]:.2f}"]
        row(*description, *cells)
    for name, summary in [("**geometric mean**", geometric_mean), ("**worst**", max)]:
        row(name, *[""] * 8, f"**{summary(ratios[::2]):.2f}**", "", "", f"**{summary(ratios[1::2]):.2f}**")


def unit_times():
    """The nanoseconds of _routes/tuning.py, fitted to the kernels' times on one thread by relative least squares."""
    from threadpoolctl import threadpool_limits

    samples = {}
    with threadpool_limits(1):
        for seed in range(45):
            _, X, eps, min_samples = random_case(seed, 6e8)
            for units, seconds in _time_kernels(np.unique(X, axis=0), eps, min_samples):
                samples.setdefault(tuple(units), []).append(np.array(list(units.values())) / (seconds * 1e9))
    from gridclust._routes import tuning

    header("unit", "measured (ns)", "in use")
    for names, shares in samples.items():
        for name, value in zip(names, nnls(np.array(shares), np.ones(len(shares)))[0], strict=True):
            row(f"`{name}`", f"{value:,.3f}", getattr(tuning, name))


def _time_kernels(X, eps, k):
    """For each kernel, its units of work by name, and its time."""
    from gridclust._base.threads import SERIAL
    from gridclust._core.products import keep_near
    from gridclust._core.tree import searching
    from gridclust._geometry.ball import Ball
    from gridclust._routes import kdtree, nearest, products, tree
    from gridclust._stages.density import Density, Tally
    from gridclust._stages.pairs import cluster_streamed

    def time(call):
        return best(call, 0)[0]

    (n, dim), ball, k = X.shape, Ball(eps, X.shape[1]), min(k, len(X))
    seconds, built = best(lambda: kdtree.build_tree(X, SERIAL), 0)
    yield {"TREE_CALL": 1, "BUILD_LEVEL": n * np.log2(1 + n / kdtree.LEAF), "BUILD_COLUMN": n * dim}, seconds

    search, places, m = tree.RangeSearch.of(built, ball), np.arange(n, dtype=np.uint32), n // 4
    tally = Tally(np.empty(n, np.uint8), k, np.ones(n, np.int64), np.empty(n, np.int64))
    gains = Density(k).weigh_groups(tally, np.append(places[:: kdtree.LEAF], np.uint32(n)), SERIAL)
    seconds, (boxes, leaves, points) = best(lambda: searching.find_cores(search, tally, *gains, places, 0, m), 0)
    yield (
        {"BOX": boxes, "BOX_COLUMN": boxes * dim, "LEAF": leaves, "LEAF_COLUMN": leaves * dim, "POINT": points},
        seconds,
    )

    for ball in (Ball(eps, dim), Ball(eps / 1000, dim)):
        n_near = sum(map(len, products.ProductFinder(X, ball).own_pairs(SERIAL)))
        units = {"PRODUCTS_CALL": 1, "SCALE_VALUE": n * dim, "PRODUCT": n * n / 2, "PRODUCT_COLUMN": n * n / 2 * dim}
        seconds = time(lambda: cluster_streamed(products.ProductFinder(X, ball), n, Density(k), SERIAL))
        yield {**units, "NEAR_PAIR": n_near}, seconds
    pairs = _rng().integers(0, n, (5000, 2), np.uint32)
    yield {"RECHECK_COLUMN": len(pairs) * dim}, time(lambda: keep_near(X, X, ball, pairs.copy()))

    units = {"NEAREST_CALL": 1, "NEAREST_VALUE": n * dim, "NEAREST_PAIR": m * n, "NEAREST_COLUMN": m * n * dim}
    units |= {"HEAP_LEVEL": m * k * (1 + np.log(n / k)) * k.bit_length(), "CANDIDATE_COLUMN": m * (k + 1) * dim}
    yield units, time(lambda: nearest.find_by_products(X, np.arange(m), k, SERIAL))
