"""DBSCAN.fit on the workloads and on the hard inputs."""

from gridclust import DBSCAN

from .hard_inputs import CASES
from .workloads import GRID, MANY_COLUMNS

INPUTS = {**GRID, **MANY_COLUMNS, **{name: lambda make=make: make(400_000) for name, make in CASES.items()}}


class Fit:
    params = (list(INPUTS), [1, -1])
    param_names = ("input", "n_jobs")

    def setup(self, name, n_jobs):
        self.X, eps, min_samples = INPUTS[name]()
        self.model = DBSCAN(eps, min_samples=min_samples, n_jobs=n_jobs)

    def time_fit(self, *_):
        self.model.fit(self.X)

    def peakmem_fit(self, *_):
        self.model.fit(self.X)
