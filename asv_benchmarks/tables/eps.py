"""Choosing eps: what a profile costs, and how good the suggestion is."""

from functools import cache

import numpy as np
from sklearn.metrics import adjusted_rand_score

from gridclust import DBSCAN, eps_profile, k_distances, suggest_eps

from ..benchmarks import labelled
from ..benchmarks.sentences import sentence_embeddings
from ..benchmarks.workloads import NoData, blobs, read, real
from .measure import best, chosen, header, ms, row, timed

GPS = {"buses": "bus_austin", "ships": "ais_ny_harbor", "earthquakes": "earthquakes"}


@cache
def _positions(name):
    return real(GPS[name], ["lat", "lon"])


_sentences = cache(sentence_embeddings)


def _sample(X, n, seed):
    return X[np.random.default_rng(seed).choice(len(X), n, replace=False)]


# name: X, min_samples and the metric
TIMED = {
    "buses": lambda: (_positions("buses"), 5, "geographic"),
    "buses, `min_samples=30`": lambda: (_positions("buses"), 30, "geographic"),
    "ships": lambda: (_positions("ships"), 10, "geographic"),
    "lidar": lambda: (real("lidar_airborne", ["x", "y", "z"]), 8, "euclidean"),
    "500 in 2-D blobs": lambda: (blobs(500, 2), 5, "euclidean"),
    "10,000 in 2-D blobs": lambda: (blobs(10_000, 2), 10, "euclidean"),
    "1M in 2-D blobs": lambda: (blobs(10**6, 2), 10, "euclidean"),
    "2,000 in 3-D blobs": lambda: (blobs(2000, 3), 10, "euclidean"),
    "500,000 in 3-D blobs": lambda: (blobs(500_000, 3), 10, "euclidean"),
    "2,000 in 8-D blobs": lambda: (blobs(2000, 8), 10, "euclidean"),
    "50,000 in 8-D blobs": lambda: (blobs(50_000, 8), 10, "euclidean"),
    "1,000 embeddings": lambda: (_sentences()[:1000], 5, "cosine"),
    "5,000 embeddings": lambda: (_sentences()[:5000], 5, "cosine"),
}


def _least_time(call):
    """Only a short call is repeated."""
    seconds, result = timed(call)
    return best(call, 0.1) if seconds < 0.3 else (seconds, result)


def _time_in_fits(X, min_samples, metric, groups=None, boxsize=None):
    """A fit's time is the mean over the profile's values."""
    options = {"min_samples": min_samples, "metric": metric, "boxsize": boxsize, "n_jobs": -1}
    seconds, profile = _least_time(lambda: eps_profile(X, groups=groups, **options))
    fits = _least_time(lambda: [DBSCAN(eps, **options).fit(X, groups=groups).n_features_in_ for eps in profile["eps"]])
    fit = fits[0] / len(profile)
    suggesting = timed(lambda: suggest_eps(X, groups=groups, **options))[0]
    return ms(fit), f"{seconds / fit:.1f}", f"{suggesting / fit:.0f}"


def _costs():
    header("data", "a fit (ms)", "`eps_profile`, in fits", "`suggest_eps`, in fits")
    for name, make in TIMED.items():
        row(name, *_time_in_fits(*make()))


def _keywords():
    """On 1M rows in 2-D blobs, in random groups. The fits have the same keywords."""
    header("1M rows", "`k_distances` (ms)", "a fit (ms)", "`eps_profile`, in fits", "`suggest_eps`, in fits")
    X, rng = blobs(10**6, 2), np.random.default_rng(0)
    for n_groups, boxsize in ((0, None), (10, None), (1000, None), (500_000, None), (0, 1), (1000, 1)):
        options = {"groups": rng.integers(0, n_groups, len(X)) if n_groups else None, "boxsize": boxsize}
        min_samples = 2 if n_groups > 1000 else 5
        seconds = timed(lambda: k_distances(X, min_samples, n_jobs=-1, **options))[0]
        name = (f"{n_groups:,} groups" if n_groups else "no groups") + (", periodic" if boxsize else "")
        row(name, ms(seconds), *_time_in_fits(X, min_samples, "euclidean", **options))


def _at_suggestion(X, min_samples, metric="euclidean"):
    """The row of the profile at the suggested eps."""
    return eps_profile(X, min_samples, metric, suggest_eps(X, min_samples, metric, n_jobs=-1), n_jobs=-1)[0]


def _span(values, form):
    return f"{min(values):{form}} to {max(values):{form}}"


def _swallowing():
    """The subsets are three random ones each of 2,000, 5,000 and 20,000 rows, and the first and last so many."""
    header("data", "`min_samples`", "eps (m)", "clusters", "noise", "largest", "largest in 15 subsets")
    for name in GPS:
        X = _positions(name)
        sizes = 2000, 5000, 20_000
        subsets = [part for n in sizes for part in (X[:n], X[-n:], *(_sample(X, n, seed) for seed in range(3)))]
        for min_samples in (5, 20):
            eps, n_clusters, noise, largest = _at_suggestion(X, min_samples, "geographic")
            shares = [_at_suggestion(part, min_samples, "geographic")["largest_share"] for part in subsets]
            figures = f"{eps:,.0f}", f"{n_clusters:,}", f"{noise:.0%}", f"{largest:.0%}"
            row(name, min_samples, *figures, _span(shares, ".0%"))


def _steadiness():
    """The first so many rows, and random samples."""
    header("embeddings", "samples", "eps", "largest cluster")
    for n, n_seeds in ((5000, 3), (10_000, 1)):
        samples = [_sentences()[:n], *(_sample(_sentences(), n, seed) for seed in range(n_seeds))]
        lines = np.array([_at_suggestion(X, 5, "cosine") for X in samples])
        row(f"{n:,}", len(samples), _span(lines["eps"], ".3f"), _span(lines["largest_share"], ".0%"))


def _share_of_best(X, truth, min_samples):
    """The best eps is sought within a factor of 3 of the suggestion, in steps of 12%, and then of 2%."""

    def score(eps):
        return adjusted_rand_score(truth, DBSCAN(eps, min_samples=min_samples).fit_predict(X))

    suggested = suggest_eps(X, min_samples)
    roughly = max(suggested * np.geomspace(1 / 3, 3, 21), key=score)
    return score(suggested) / max(map(score, [suggested, *roughly * np.geomspace(0.9, 1.11, 11)]))


def _agreement():
    """The adjusted Rand index, with noise as one more class, as a share of that of the best eps."""
    counts = 5, 10, 20
    shapes = read("chameleon").groupby("name")
    kinds = {
        "chameleon": {name: (rows[["x", "y"]].to_numpy(), rows["label"].to_numpy()) for name, rows in shapes},
        "tuning": {name: make(np.random.default_rng(0)) for name, make in labelled.TUNING.items()},
        "held out": {name: make(np.random.default_rng(0)) for name, make in labelled.HELD_OUT.items()},
    }
    header("share of the best index", *[f"`min_samples={count}`" for count in counts], "mean")
    for kind, sets in kinds.items():
        shares = np.array([[_share_of_best(*data, count) for count in counts] for data in sets.values()])
        for name, values in [*zip(sets, shares, strict=True), (f"**{kind}**", shares.mean(axis=0))]:
            row(name, *[f"{share:.1%}" for share in (*values, values.mean())])


def _no_clusters():
    """In 1, 2, 3 and 10 columns, with 100, 1,000 and 5,000 rows, and `min_samples` of 3, 5 and 20."""
    header("rows without clusters", "cases", "one cluster of 80% or more", "its median share")
    rng = np.random.default_rng(0)
    for name, draw in (("uniform", rng.random), ("normal", rng.standard_normal)):
        cases = [(draw((n, dim)), count) for dim in (1, 2, 3, 10) for n in (100, 1000, 5000) for count in (3, 5, 20)]
        shares = np.array([_at_suggestion(*case)["largest_share"] for case in cases])
        row(name, len(shares), np.count_nonzero(shares >= 0.8), f"{np.median(shares):.0%}")


PARTS = {
    "costs": _costs,
    "keywords": _keywords,
    "swallowing": _swallowing,
    "steadiness": _steadiness,
    "agreement": _agreement,
    "no_clusters": _no_clusters,
}


def choosing_eps():
    """GRIDCLUST_ROWS selects among the names of PARTS."""
    for name in chosen(PARTS):
        try:
            PARTS[name]()
        except NoData as error:
            print(f"skipped: {error}")
        print()
