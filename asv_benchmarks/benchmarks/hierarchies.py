"""HDBSCAN's fit, and the calls that follow it."""

from gridclust import HDBSCAN

from .workloads import GRID, MANY_COLUMNS, blobs

INPUTS = {
    "blobs 2-D 100": lambda: (blobs(100, 2),),
    **{name: GRID[name] for name in ("blobs 2-D 10k", "blobs 2-D 1M sparse", "blobs 3-D 1M", "buses", "lidar")},
    "blobs 8-D 100k": MANY_COLUMNS["blobs 8-D 100k"],
}


class HierarchyFit:
    params = (list(INPUTS), [1, -1])
    param_names = ("input", "n_jobs")

    def setup(self, name, n_jobs):
        self.X, self.model = INPUTS[name]()[0], HDBSCAN(10, n_jobs=n_jobs)

    def time_fit(self, *_):
        self.model.fit(self.X)

    def peakmem_fit(self, *_):
        self.model.fit(self.X)


class HierarchyByAllPairs:
    params = (["canberra", "correlation", "jaccard"],)
    param_names = ("metric",)

    def setup(self, metric):
        self.X = blobs(3000, 64) > 0.5 if metric == "jaccard" else blobs(3000, 8)

    def time_fit(self, metric):
        HDBSCAN(10, metric=metric).fit(self.X)


class HierarchyCalls:
    def setup(self):
        self.model, self.new = HDBSCAN(10, n_jobs=-1).fit(blobs(10**6, 2)), blobs(10**5, 2)
        self.model.predict(self.new[:1])  # builds the tree

    def time_predict(self):
        self.model.predict(self.new)

    def time_relabel(self):
        self.model.relabel(50)

    def time_dbscan_clustering(self):
        self.model.dbscan_clustering(0.001)
