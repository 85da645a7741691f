"""DBSCAN.fit on the workloads and on the hard inputs."""

from gridclust import DBSCAN

from .hard_inputs import HARD, LATTICES, PILES
from .tracks import PLANAR_TRACKS, TRACKS
from .workloads import GRID, MANY_COLUMNS

INPUTS = {**GRID, **MANY_COLUMNS, **HARD, **LATTICES, **PILES, **PLANAR_TRACKS}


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


class GeographicFit:
    params = (list(TRACKS), [1, -1])
    param_names = ("input", "n_jobs")

    def setup(self, name, n_jobs):
        tracks = TRACKS[name]()
        self.frame = tracks.frame()
        self.model = DBSCAN(tracks.eps, min_samples=tracks.min_samples, metric="geographic", n_jobs=n_jobs)

    def time_fit(self, *_):
        self.model.fit(self.frame)
