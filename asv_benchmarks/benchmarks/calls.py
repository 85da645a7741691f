"""Every public call, at each size, in each form that users hold their data."""

import pickle

import numpy as np
import pandas as pd

import gridclust

from .workloads import blobs

SIZES = [100, 10_000, 1_000_000, 10_000_000]
FORMS = ["float64", "float32", "frame", "geographic", "geographic frame"]


class City:
    """Hot spots over noise in a city 20 km wide, with about as many neighbours a point at every size."""

    def __init__(self, n, form, n_jobs):
        metres = blobs(n, 2, seed=2027, centers=25, noise=0.15) * 20_000
        self.geographic, self.eps = form.startswith("geographic"), 30_000 / n**0.5
        self.X = (
            metres / [111_195, 83_900] + [41, 29] if self.geographic else metres.astype(form.replace("frame", "f8"))
        )
        if form.endswith("frame"):
            self.X = pd.DataFrame(self.X, columns=["lat", "lon"] if self.geographic else ["x", "y"])
        self.metric = "geographic" if self.geographic else "euclidean"
        self.options = {"min_samples": 12, "metric": self.metric, "n_jobs": n_jobs}
        self.ids, self.few = np.arange(n), slice(0, 100)
        rng = np.random.default_rng(2027)
        self.when = {"time": np.datetime64("2027-01-01", "us") + rng.integers(0, 7200, n).astype("m8[s]")}
        self.when["groups"], self.vehicles = rng.integers(0, 2, n), rng.integers(0, 20 + n // 1000, n)

    def prepare(self, call):
        """A function that makes the call, with what it needs made beforehand."""
        return CALLS[call](self)

    def model(self, kind=gridclust.DBSCAN):
        return kind(self.eps, **self.options)

    def fit_when_and_who(self):
        return self.model().set_params(time_eps=3600).fit(self.X, **self.when, ids=self.vehicles)

    def fit_hierarchy(self):
        return gridclust.HDBSCAN(20, **self.options).fit(self.X)

    def labels(self):
        return self.model().fit_predict(self.X)

    def stream(self, filled=True):
        stream = gridclust.ClusterStream(self.eps, window=60, **self.options)
        if filled:
            stream.update(self.X, self.ids, 0)
        return stream


def _with(make, call):
    def prepare(city):
        made = make(city)
        return lambda: call(city, made)

    return prepare


def _plain(call):
    return lambda city: lambda: call(city)


def _draw(plot):
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    canvas = FigureCanvasAgg(Figure())
    plot(canvas.figure.subplots())
    canvas.draw()


def _on_dask(city):
    import dask
    import dask.array as da
    import dask.dataframe as dd

    from gridclust.distributed import DBSCAN

    model, size = DBSCAN(city.eps, min_samples=12, metric=city.metric), max(len(city.ids) // 8, 100_000)
    is_frame = isinstance(city.X, pd.DataFrame)
    lazy = dd.from_pandas(city.X, chunksize=size) if is_frame else da.from_array(city.X, (size, -1), name=False)

    def call():
        with dask.config.set(num_workers=1 if city.options["n_jobs"] == 1 else None):
            return (model.label(lazy) if is_frame else model.fit_predict(lazy)).compute()

    return call


def _geojson(city):
    if not city.geographic:
        raise NotImplementedError  # asv skips it
    labels = city.labels()
    return lambda: gridclust.to_geojson(city.X, labels)


def _in_box(city):
    if city.geographic:
        raise NotImplementedError
    return lambda: city.model().set_params(boxsize=20_000, min_cluster_size=50).fit(city.X)


def _template(city):
    return city.model(gridclust.TemplateDBSCAN)


CALLS = {
    "DBSCAN.fit": _plain(lambda city: city.model().fit(city.X)),
    "dbscan": _plain(lambda city: gridclust.dbscan(city.X, city.eps, **city.options)),
    "DBSCAN.predict": _with(lambda city: city.model().fit(city.X), lambda city, model: model.predict(city.X)),
    "DBSCAN.partial_fit": _plain(lambda city: city.model().partial_fit(city.X[city.few]).partial_fit(city.X).labels_),
    "DBSCAN.fit, time, groups, ids": _plain(City.fit_when_and_who),
    "DBSCAN.predict, time, groups": _with(
        City.fit_when_and_who, lambda city, model: model.predict(city.X, **city.when)
    ),
    "DBSCAN.fit, box, size limit": _in_box,
    "DBSCAN, pickled and opened": _with(
        lambda city: city.model().fit(city.X), lambda _, model: pickle.loads(pickle.dumps(model)).labels_
    ),
    "HDBSCAN.fit": _plain(City.fit_hierarchy),
    "HDBSCAN.predict": _with(City.fit_hierarchy, lambda city, model: model.predict(city.X)),
    "HDBSCAN.relabel": _with(City.fit_hierarchy, lambda _, model: model.relabel(50)),
    "TemplateDBSCAN.fit": _plain(lambda city: _template(city).fit(city.X)),
    "TemplateDBSCAN.predict": _with(
        lambda city: _template(city).fit(city.X), lambda city, model: model.predict(city.X)
    ),
    "TemplateDBSCAN.partial_fit": _with(
        lambda city: _template(city).fit(city.X), lambda city, model: model.partial_fit(city.X)
    ),
    "ClusterStream.update": _plain(lambda city: city.stream()),
    "ClusterStream.replay": _plain(
        lambda city: list(city.stream(False).replay(city.X, city.ids, city.ids % 2, step=1))
    ),
    "ClusterStream.update, advance": _plain(lambda city: city.stream().advance(60)),
    "ClusterStream.update, remove": _plain(lambda city: city.stream().remove(city.ids)),
    "ClusterStream.labels": _with(City.stream, lambda city, stream: stream.labels(city.ids)),
    "ClusterStream.members": _with(City.stream, lambda city, stream: stream.members(0)),
    "ClusterStream.snapshot": _with(City.stream, lambda city, stream: stream.snapshot()),
    "ClusterStream.clusters": _with(City.stream, lambda city, stream: stream.clusters()),
    "ClusterStream.alerts": _with(City.stream, lambda city, stream: stream.alerts()),
    "ClusterStream, pickled and opened": _with(City.stream, lambda _, stream: pickle.loads(pickle.dumps(stream))),
    "ClusterStream.predict": _with(City.stream, lambda city, stream: stream.predict(city.X)),
    "distributed.DBSCAN": _on_dask,
    "summarize": _with(City.labels, lambda city, labels: gridclust.summarize(city.X, labels, city.metric)),
    "summarize, time, groups, ids": _with(
        lambda city: city.fit_when_and_who().labels_,
        lambda city, labels: gridclust.summarize(city.X, labels, city.metric, **city.when, ids=city.vehicles),
    ),
    "outlines": _with(City.labels, lambda city, labels: gridclust.outlines(city.X, labels, city.metric)),
    "to_geodataframe": _with(City.labels, lambda city, labels: gridclust.to_geodataframe(city.X, labels, city.metric)),
    "to_geojson": _geojson,
    "k_distances": _plain(lambda city: gridclust.k_distances(city.X, **city.options)),
    "eps_profile": _plain(lambda city: gridclust.eps_profile(city.X, **city.options)),
    "suggest_eps": _plain(lambda city: gridclust.suggest_eps(city.X, **city.options)),
    "plot.clusters": _with(
        City.labels, lambda city, labels: _draw(lambda ax: gridclust.plot.clusters(city.X, labels, city.metric, ax))
    ),
    "plot.k_distance": _plain(lambda city: _draw(lambda ax: gridclust.plot.k_distance(city.X, ax=ax, **city.options))),
    "plot.eps_profile": _plain(
        lambda city: _draw(lambda ax: gridclust.plot.eps_profile(city.X, ax=ax, **city.options))
    ),
    "plot.hierarchy": _with(City.fit_hierarchy, lambda _, model: _draw(lambda ax: gridclust.plot.hierarchy(model, ax))),
    "simulate_lidar": _plain(lambda city: gridclust.datasets.simulate_lidar(len(city.ids))),
    "simulate_crowds": _plain(lambda city: list(gridclust.datasets.simulate_crowds(len(city.ids), 1, n_in_crowds=50))),
}


class PublicCalls:
    params = (list(CALLS), SIZES, FORMS, [1, -1])
    param_names = ("call", "rows", "form", "n_jobs")
    timeout = 300

    def setup(self, call, n, form, n_jobs):
        self.call = City(n, form, n_jobs).prepare(call)

    def time_call(self, *_):
        self.call()
