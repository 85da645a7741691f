"""The incremental engine."""

import numpy as np

from gridclust import DBSCAN, ClusterStream
from gridclust.datasets import simulate_crowds

from .workloads import GRID


class PaperRounds:
    params = (["exact", "dg2cep"], [10, 50, 250])
    param_names = ("method", "eps")

    def setup(self, *_):
        self.rounds = list(simulate_crowds(50_000, 30))

    def time_rounds(self, method, eps):
        stream = ClusterStream(eps, 150, 30, metric="geographic", method=method)
        for positions, ids, time, _ in self.rounds:
            stream.update(positions, ids, time)

    peakmem_rounds = time_rounds


class Moves:
    params = (["blobs 2-D 10k", "blobs 2-D 1M sparse"], [1, 100, 5000])
    param_names = ("input", "moves")

    def setup(self, name, size):
        self.X, self.eps, min_samples = GRID[name]()
        self.stream, self.rng = ClusterStream(self.eps, min_samples), np.random.default_rng(0)
        self.stream.update(self.X, np.arange(len(self.X)))
        self.time_update(name, size)

    def time_update(self, name, size):
        ids = self.rng.integers(0, len(self.X), size)
        self.stream.update(self.X[ids] + self.rng.normal(0, self.eps / 2, (size, 2)), ids)


class Growing:
    def setup(self):
        self.X, self.eps, self.min_samples = GRID["blobs 2-D 1M sparse"]()

    def time_partial_fit_and_predict(self):
        model = DBSCAN(self.eps, min_samples=self.min_samples)
        for chunk in np.split(self.X, 1000):
            model.partial_fit(chunk).predict(chunk)
