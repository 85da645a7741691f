"""Pickles: those of this release, and those that earlier ones wrote.

tests/pickles holds a set for each format as it was first written, and from 0.2.0 on, a set for each release, since a
format may gain optional values. Never rewrite one. Run this file to add those that are missing.
"""

import datetime as dt
import pickle
import re
from pathlib import Path

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gridclust import DBSCAN, HDBSCAN, ClusterStream, Event, TemplateDBSCAN, __version__, distributed
from gridclust._base import storage
from gridclust._base.storage import FORMAT
from public_names import CLASSES

FOLDER = Path(__file__).parents[1] / "pickles"
NOON = dt.datetime(2027, 1, 1, 12)
PLACES = np.array([[48 + step * 1e-4, 11] for step in (0, 1, 2, 50, 51, 52, 99)])
OPTIONS = {"eps": 30, "min_samples": 3, "metric": "geographic"}

KEYWORDS = {
    "time": np.datetime64(NOON) + np.array([0, 1, 2, 3, 4, 5, 6], "m8[m]"),
    "groups": {"line": list("aaaaaaa"), "day": np.array([NOON] * 7, "M8[D]")},
    "ids": list("uvwuvwx"),
}


def make(name):
    if name == "dbscan with keywords":
        rules = {"time_eps": dt.timedelta(minutes=2), "boxsize": [0, 4], "min_cluster_size": 3, "max_cluster_size": 3}
        return DBSCAN(3e-4, min_samples=3, **rules).fit(PLACES, **KEYWORDS)
    if name.endswith("stream"):
        stream = ClusterStream(window=60, grace=20, method="dg2cep" if "dg2cep" in name else "exact", **OPTIONS)
        stream.update(np.vstack([PLACES[[0] * 4], PLACES[[3] * 4]]), ids=list("abcdefgh"), time=NOON)
        stream.remove(["g", "h"])
        return stream
    return {
        "dbscan": lambda: DBSCAN(**OPTIONS).fit(PLACES, sample_weight=[1] * 6 + [0.5]),
        "growing dbscan": lambda: DBSCAN(**OPTIONS).fit(PLACES[:4]).partial_fit(PLACES[4:]),
        "geographic hdbscan": lambda: HDBSCAN(3, 2, metric="geographic").fit(PLACES),
        "template": lambda: TemplateDBSCAN(**OPTIONS).fit(PLACES[:4]).partial_fit(PLACES[4:]),
        "distributed dbscan": lambda: distributed.DBSCAN(**OPTIONS).fit(PLACES),
        "event": lambda: ClusterStream(1, 2).update([[0, 0], [0, 1]], time=5)[0],
    }[name]()


def check(name, loaded):
    if name == "event":
        assert loaded._replace(peak_size=None) == Event("formed", 5, 0, (), 2, (0, 0.5), 5, (0, 1))
    elif name == "dbscan with keywords":
        time, groups = KEYWORDS["time"], KEYWORDS["groups"]
        assert loaded.predict(PLACES + [0, 4], time=time, groups=groups).tolist() == [0, 0, 0, 1, 1, 1, -1]
        assert loaded.predict(PLACES, time=time[::-1], groups=groups).tolist() == [-1, -1, 0, 1, 1, 1, -1]
        assert loaded.partial_fit(PLACES[[0] + [6] * 6], **KEYWORDS).labels_.tolist()[:6] == [-1, -1, -1, 0, 0, 0]
    elif name == "geographic hdbscan":
        assert loaded.labels_.tolist()[:6] == loaded.predict(PLACES[:6] + 1e-6).tolist() == [0, 0, 0, 1, 1, 1]
        assert loaded.relabel(min_cluster_size=4).tolist() == [-1] * 7
    elif name == "distributed dbscan":
        assert (loaded.eps, loaded.n_clusters_, loaded.labels_.compute().tolist()) == (30, 2, [0, 0, 0, 1, 1, 1, -1])
    elif name.endswith("stream"):
        assert (loaded.clock, loaded.labels(list("aeg")).tolist()) == (NOON, [0, -1, -1])
        assert loaded.update(PLACES[[3, 3]], ids=["x", "y"], time=NOON + dt.timedelta(seconds=10)) == []
        assert loaded.members(1).tolist() == ["e", "f", "x", "y"]
        assert loaded.advance(NOON + dt.timedelta(seconds=60)) == []
        ends = loaded.advance(NOON + dt.timedelta(seconds=80))
        assert [(event.kind, event.members) for event in ends] == [
            ("dispersed", tuple(ids)) for ids in ("abcd", "efxy")
        ]
    else:
        assert loaded.labels_.tolist()[-3:] == [1, 1, -1]
        assert loaded.predict(PLACES).tolist() == [0, 0, 0, 1, 1, 1, -1]
        assert loaded.partial_fit(PLACES[[6] * 3]).labels_.tolist()[-3:] == [2, 2, 2]
        if name != "template":
            assert_array_equal(loaded.components_[:7], PLACES)


NAMES = ["dbscan", "growing dbscan", "template", "stream", "dg2cep stream", "distributed dbscan", "event"]
STORED = [(name, number) for name in NAMES for number in range(1, FORMAT + 1)]
STORED += [("dbscan with keywords", number) for number in range(2, FORMAT + 1)]
NAMES += ["dbscan with keywords", "geographic hdbscan"]
THIS_RELEASE = FOLDER / f"release-{__version__}"


def path_of(name, number):
    return FOLDER / f"format-{number}" / f"{name.replace(' ', '_')}.pickle"


@pytest.mark.parametrize(("name", "number"), STORED)
def test_pickles_of_every_format_open(name, number):
    check(name, pickle.loads(path_of(name, number).read_bytes()))


@pytest.mark.parametrize("path", sorted(FOLDER.glob("release-*/*")), ids=lambda path: f"{path.parent.name} {path.stem}")
def test_pickles_of_every_release_open(path):
    check(path.stem.replace("_", " "), pickle.loads(path.read_bytes()))


def test_this_release_has_a_pickle_of_every_public_class():
    """But for Round, which is only a batch of simulated data."""
    stored = {type(pickle.loads(path.read_bytes())) for path in THIS_RELEASE.glob("*.pickle")}
    assert [name for name, cls in CLASSES.items() if cls not in stored] == ["gridclust.datasets.Round"]


RUNNING = pickle.loads(path_of("running streams", 1).read_bytes())


@pytest.mark.parametrize("name", ["plain", "calmed"])
def test_a_stream_of_format_1_goes_on_with_the_events_that_its_release_gave(name):
    stream = pickle.loads(RUNNING[name]["stream"])
    assert sum(map(len, RUNNING[name]["events"])) > 10
    for (positions, ids, time, active), expected in zip(RUNNING[name]["calls"], RUNNING[name]["events"], strict=True):
        events = stream.update(positions, ids, time, active=active)
        assert [event[:9] for event in events] == [(*old[:5], pytest.approx(old[5]), *old[6:]) for old in expected]


def test_streams_of_format_1_in_trouble():
    def told(events):
        return [(event.kind, event.size) for event in events]

    stream = pickle.loads(RUNNING["far ahead"])  # its third object is a billion seconds ahead
    assert (told(stream.advance(1)), len(stream)) == ([("dispersed", 3)], 2)
    stream = pickle.loads(RUNNING["wrong clock"])
    assert (stream.clock, told(stream.update([[0, 0]] * 3, [1, 2, 3], 10)), stream.clock) == (1e9, [("formed", 3)], 10)
    stream = pickle.loads(RUNNING["no rows"])
    assert (stream.clock, told(stream.update([[0, 0]] * 3, list("abc"), 101))) == (100, [("formed", 3)])
    stream = pickle.loads(RUNNING["interrupted"])
    assert (told(stream.advance(30)), len(stream)) == ([("formed", 50), ("dispersed", 3)], 53)


def test_a_streams_pickle_holds_what_its_user_knows():
    state = make("stream").__getstate__()
    assert state["objects"]["id"] == list("abcdef")
    assert state["objects"]["label"].tolist() == [0] * 4 + [-1] * 2
    assert state["clusters"]["label"].tolist() == [0]
    assert [(ended["label"], ended["members"]) for ended in state["ended"]] == [(1, tuple("efgh"))]
    tables = [table for table in state.values() if isinstance(table, dict)]
    assert not any(getattr(column, "dtype", np.dtype(int)).names for table in tables for column in table.values())


@pytest.mark.parametrize("name", NAMES)
def test_pickles_name_only_public_paths(name):
    assert not re.search(rb"gridclust[.\w]*\._", pickle.dumps(make(name)))


@pytest.mark.parametrize("name", NAMES)
def test_loading_from_read_only_memory(name, tmp_path):
    joblib.dump(make(name), tmp_path / "stored")
    check(name, joblib.load(tmp_path / "stored", mmap_mode="r"))


@pytest.mark.parametrize("name", ["dbscan", "template", "stream", "distributed dbscan"])
def test_a_later_format_is_refused(name, monkeypatch):
    stored = pickle.dumps(make(name))
    monkeypatch.setattr("gridclust._base.storage.FORMAT", 0)
    with pytest.raises(ValueError, match="Upgrade"):
        pickle.loads(stored)


def test_migrations_run_in_order_from_the_format_that_was_found(monkeypatch):
    monkeypatch.setattr(storage, "FORMAT", 5)
    migrations = {number: lambda saved, number=number: {"steps": [*saved["steps"], number]} for number in (4, 1, 2)}
    stamped = {"format": 2, "steps": []}
    assert storage.open_saved(stamped, migrations) == {"steps": [2, 4]}
    assert stamped == {"format": 2, "steps": []}
    assert storage.open_saved(storage.stamp({"steps": []}), migrations) == {"steps": []}


@pytest.mark.parametrize(
    "name", ["dbscan", "dbscan with keywords", "growing dbscan", "template", "stream", "distributed dbscan"]
)
def test_loading_from_unaligned_memory(name):
    buffers = []
    stored = pickle.dumps(make(name), protocol=5, buffer_callback=buffers.append)
    assert buffers
    check(name, pickle.loads(stored, buffers=[memoryview(bytearray(b" " + part.raw()))[1:] for part in buffers]))


def test_too_many_lazy_labels_are_refused(monkeypatch):
    monkeypatch.setattr("gridclust.distributed._estimator.MOST_PICKLED", 6)
    with pytest.raises(ValueError, match="to_zarr"):
        pickle.dumps(make("distributed dbscan"))


if __name__ == "__main__":
    for name in NAMES:
        # Under its old name, which NumPy 2 still reads, so that the oldest NumPy can run these tests too.
        stored = pickle.dumps(make(name), protocol=3).replace(b"numpy._core", b"numpy.core")
        of_format = path_of(name, FORMAT)
        paths = [THIS_RELEASE / of_format.name]
        if (name, FORMAT) in STORED:
            paths.append(of_format)
        for path in paths:
            if not path.exists():
                path.parent.mkdir(exist_ok=True)
                path.write_bytes(stored)
