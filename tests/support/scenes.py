"""Small random problems with any mix of time, groups, ids, a box and size limits, and the oracle's answers to them.

Coordinates and times lie on lattices wherever the metric is exact there, so that many pairs are ties.
"""

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

import oracle

MINKOWSKI = {"plane": [2], "line": [1], "space": [3], "some columns": [4, 5, 8], "many columns": [20, 70]}
OTHERS = ["sphere", "cosine", "wide cosine", "sparse", "seuclidean", "weighted", "mahalanobis", "bits", "searched"]
FAMILIES = [*MINKOWSKI, *OTHERS]
MIXES = ("time", "groups", "ids", "box", "limits")


class Scene:
    """The first `n_fitted` rows are to be fitted, and all rows to be predicted."""

    def __init__(self, rng, family, mix, n_rows=None):
        self.rng, self.n_rows = rng, n_rows or int(rng.choice([8, 60, 250, 500]))
        self.n_fitted = self.n_rows - self.n_rows // 4
        self.parameters, self.keywords, self.weights = {}, {}, None
        self.near = self._draw_points(family, "box" in mix)
        self.is_sparse = family == "sparse" or (family == "bits" and self.parameters["metric"] == "jaccard")
        self.is_sparse &= rng.random() < 0.8
        if "time" in mix:
            self.near &= self._draw_times()
        if "groups" in mix:
            self.near &= self._draw_groups()
        counts = self.near[:, : self.n_fitted].sum(axis=1)
        if "ids" in mix:
            counts = self._draw_ids()
        elif rng.random() < 0.3:
            self.weights = rng.choice([0, 0.1, 0.5, 1, 1, 3, -1][: rng.choice([6, 7])], self.n_rows)
            self.weights[0] = 1
        self.parameters["min_samples"] = max(1, int(np.quantile(counts, rng.choice([0, 0.3, 0.6, 0.9]))))
        if "limits" in mix:
            self._draw_limits()

    def rows(self, start, stop, is_fit=True):
        """X and the keywords of a call."""
        keywords = {name: values[start:stop] for name, values in self.keywords.items() if is_fit or name != "ids"}
        if is_fit and self.weights is not None:
            keywords["sample_weight"] = self.weights[start:stop]
        return sparse.csr_matrix(self.X[start:stop]) if self.is_sparse else self.X[start:stop], keywords

    def answer(self, n_fitted):
        """The labels and the core rows of a fit of the first rows, and what it predicts for all rows."""
        weights, ids = (None if some is None else some[:n_fitted] for some in (self.weights, self.keywords.get("ids")))
        labels, cores = oracle.cluster(self.near[:n_fitted, :n_fitted], self.parameters["min_samples"], weights, ids)
        limits = [self.parameters.get(f"{end}_cluster_size") for end in ("min", "max")]
        new_labels = oracle.limit_sizes(labels, weights, *limits)
        predicted = oracle.lowest_label(self.near[:, :n_fitted], labels, cores)
        return (new_labels[labels], cores[new_labels[labels[cores]] >= 0]), new_labels[predicted]

    def _draw_points(self, family, has_box):
        rng, n = self.rng, self.n_rows
        if family in MINKOWSKI:
            return self._draw_minkowski(int(rng.choice(MINKOWSKI[family])), has_box)
        if family == "sparse":
            self.X = (rng.random((5, 200)) < 0.02)[rng.integers(0, 5, n)] * rng.integers(0, 3, (n, 200)).astype(float)
            p = rng.choice([1, 2])
            self.parameters = {"eps": 1.0, "metric": "manhattan" if p == 1 else "euclidean"}
            return oracle.neighbours(self.X, self.X, 1, p)
        if family == "sphere":
            centres = np.array([[48, 11], [0, 180], [89.999, 0], [-60, -179.9999]])[
                rng.integers(0, 4, rng.integers(1, 4))
            ]
            eps = rng.choice([30.0, 3000.0, 3e6])
            self.X = self._around(centres / (eps / 1e5), rng.choice([0.3, 2, 6])) * (eps / 1e5)
            self.X[:, 0] = self.X[:, 0].clip(-90, 90)
            self.parameters = {"eps": eps, "metric": "geographic"}
            return oracle.geographic_neighbours(self.X, self.X, eps)
        if family == "bits":
            self.X = (rng.random((4, 64)) < 0.2)[rng.integers(0, 4, n)] ^ (rng.random((n, 64)) < 0.03)
            return self._by_scipy(str(rng.choice(["hamming", "jaccard"])))
        dim = 40 if family == "wide cosine" else int(rng.choice([2, 3, 6]))
        self.X = self._around(rng.normal(0, 5, (4, dim)), 1)
        scales = rng.uniform(0.5, 3, dim)
        if family == "seuclidean":
            return self._by_scipy("seuclidean", V=scales)
        if family == "weighted":
            return self._by_scipy("minkowski", w=scales, p=float(rng.choice([1, 2, 3])))
        if family == "mahalanobis":
            return self._by_scipy("mahalanobis", VI=np.diag(scales) + 0.3)
        if family == "searched":
            self.X = np.abs(self.X)  # for other values, scikit-learn's Bray-Curtis is not SciPy's
            return self._by_scipy(str(rng.choice(["canberra", "braycurtis"])))
        return self._by_scipy("cosine")

    def _around(self, centres, spread):
        rng, n = self.rng, self.n_rows
        X = centres[rng.integers(0, len(centres), n)] + rng.normal(0, spread, (n, centres.shape[1]))
        X[rng.integers(0, n, n // 3)] = X[rng.integers(0, rng.choice([2, n]), n // 3)]
        return X

    def _draw_minkowski(self, dim, has_box):
        rng, p = self.rng, self.rng.choice([2, 2, 2, 1, np.inf, 3])
        if dim <= 3 and rng.random() < 0.4:
            self.X, eps = oracle.awkward_points(rng, self.n_rows, dim)
        else:
            eps = rng.choice([1, 1, 0.1, 3])
            self.X = self._around(rng.normal(0, 4, (4, dim)), rng.choice([0.3, 1, 3]) / dim ** (1 / p))
            self.X = (np.round(self.X * 4) / 4 if rng.random() < 0.6 else self.X) * eps
        self.parameters = {"eps": float(eps), "metric": "minkowski", "p": float(p)}
        if has_box:
            lengths = [0, 0.5, 1, 1.75, 2, 2.25, 3, 4.1, 7, 7, 30, 1e6]
            self.parameters["boxsize"] = rng.choice(lengths, dim if rng.random() < 0.6 else None) * eps
        return oracle.neighbours(self.X, self.X, eps, p, self.parameters.get("boxsize", 0))

    def _by_scipy(self, metric, **parameters):
        """With an eps that is far from any distance, since SciPy rounds otherwise."""
        distances = cdist(self.X, self.X, metric, **parameters)
        steps = np.unique(distances.round(6))
        steps = np.append(steps, steps[-1] + 1)
        place = min(np.searchsorted(steps, np.quantile(distances, self.rng.choice([0.03, 0.2]))), len(steps) - 2)
        place += np.argmax(np.diff(steps[place:]) > 3e-6)
        eps = float(steps[place : place + 2].mean())
        self.parameters = {"eps": eps, "metric": metric, "metric_params": parameters or None}
        return distances <= eps

    def _draw_times(self):
        rng, n = self.rng, self.n_rows
        reach = int(rng.choice([0, 1, 3, 3, 10, 1000]))
        ticks = rng.integers(0, rng.choice([1, 4, 12, 100]), n) + rng.choice([0, 0, 0, 10**6]) * rng.integers(0, 3, n)
        ticks = np.sort(ticks) if rng.random() < 0.3 else ticks
        kind = rng.choice(["whole", "tenths", "floats", "far", "seconds", "nanoseconds"])
        if kind == "whole":
            time, time_eps = ticks + 2**60, reach
        elif kind == "tenths":
            time, time_eps = ticks * 0.1 + rng.choice([0, 1.7e9]), reach * 0.1
        elif kind == "floats":
            time, time_eps = ticks + rng.random(n), float(reach)
        elif kind == "far":
            time, time_eps = np.where(rng.random(n) < 0.1, rng.choice([1e30, -1e300], n), ticks), float(reach)
        elif kind == "seconds":
            time, time_eps = ticks.astype("M8[s]"), np.timedelta64(reach, "s")
        else:
            years = rng.integers(0, 2, n) * 10**18
            time, time_eps = (ticks * 10**9 + years + rng.integers(0, 2, n)).astype("M8[ns]"), reach * 10**9
            time_eps = np.timedelta64(time_eps, "ns")
        self.keywords["time"], self.parameters["time_eps"] = time, time_eps
        return oracle.near_in_time(time, time, time_eps)

    def _draw_groups(self):
        rng = self.rng
        numbers = rng.integers(0, rng.choice([1, 2, 5, self.n_rows // 3]), self.n_rows)
        numbers[-1] += 10**6  # a group that is not fitted
        forms = [numbers, numbers.astype(str), numbers.astype("M8[h]"), np.column_stack([numbers % 2, numbers // 2])]
        self.keywords["groups"] = forms[rng.integers(0, 4)]
        return oracle.in_same_group(numbers, numbers)

    def _draw_ids(self):
        """Returns the number of different ids near each row."""
        rng, n = self.rng, self.n_rows
        ids = rng.integers(0, rng.choice([2, 6, 40, 10**12]), n)
        ids[rng.random(n) < rng.choice([0, 0.8])] = 0  # one object that reports far more than the others
        self.keywords["ids"] = ids if rng.random() < 0.7 else ids.astype(str)
        return np.array([len(set(ids[: self.n_fitted][row[: self.n_fitted]])) for row in self.near])

    def _draw_limits(self):
        """Each is the size of a cluster, so that it matters whether it is inclusive."""
        labels = self.answer(self.n_fitted)[0][0]
        weights = np.ones(self.n_fitted) if self.weights is None else self.weights[: self.n_fitted]
        sizes = np.append(np.bincount(labels + 1, weights)[1:].clip(0), 2)
        least, most = np.sort(self.rng.choice(sizes, 2)).tolist()
        choices = [(least, most), (most, None), (None, least)]
        self.parameters["min_cluster_size"], self.parameters["max_cluster_size"] = choices[self.rng.integers(0, 3)]
