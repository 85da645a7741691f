"""The working tree against an earlier commit: each in its own process, their calls taken in turn.

GRIDCLUST_EARLIER is a commit, which is built once into build/earlier, or a folder that holds a built `gridclust`.

This module must not import gridclust until a worker has chosen which one.
"""

import os
import subprocess
import sys
import tempfile
import zlib
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from ..benchmarks.hard_inputs import HARD, LATTICES, PILES
from ..benchmarks.tracks import PLANAR_TRACKS, TRACKS
from ..benchmarks.workloads import GRID, NoData
from .measure import chosen, geometric_mean, header, ms, row, timed

ROOT = Path(__file__).parents[2]
RELEASE = "c0f1c16"
SECONDS_A_ROW = 3
INPUTS = {**GRID, **HARD, **LATTICES, **PILES, **PLANAR_TRACKS}
LARGE = ["uniform 2-D 1M", "blobs 2-D 1M sparse", "blobs 2-D 1M dense", "blobs 3-D 1M", "buses"]
CROWDED = ["blobs 2-D 1M dense", "walks 2-D 1M", "buses", "ships"]
STREAM_CALLS = {  # the input, the objects in a call, the calls, and the window
    "1,000 calls of one report, among 10,000": ("blobs 2-D 10k", 1, 1000, None),
    "the same with a window": ("blobs 2-D 10k", 1, 1000, 300),
    "500 calls of 20 moves, among 10,000": ("blobs 2-D 10k", 20, 500, None),
    "the same with times and a window": ("blobs 2-D 10k", 20, 500, 300),
    "all of 1M uniform objects move": ("uniform 2-D 1M", 10**6, 1, None),
}
PAPER = {
    f"{n:,} objects, {eps} m, {method}": (n, eps, method)
    for n in (1000, 5000, 10_000, 25_000, 50_000)
    for eps in (10, 50, 250)
    for method in ("exact", "dg2cep")
}


# A job is a generator that prepares a call, untimed, and yields it. Both sides must get the same result from the call.


def _fit(name):
    from gridclust import DBSCAN

    X, eps, min_samples = INPUTS[name]()
    while True:
        yield lambda: DBSCAN(eps, min_samples=min_samples, n_jobs=-1).fit(X).labels_


def _fit_template(name):
    """Its labels are approximate, and may differ between commits. The result is only their number."""
    from gridclust import TemplateDBSCAN

    X, eps, min_samples = INPUTS[name]()
    while True:
        yield lambda: TemplateDBSCAN(eps, min_samples=min_samples, n_jobs=-1).fit(X).labels_.shape


def _fit_geographic(name):
    from gridclust import DBSCAN

    tracks = TRACKS[name]()
    frame, options = tracks.frame(), {"min_samples": tracks.min_samples, "metric": "geographic", "n_jobs": -1}
    while True:
        yield lambda: DBSCAN(tracks.eps, **options).fit(frame).labels_


def _predict(name, is_first=False):
    """As many new rows as were fitted, each near one of them."""
    from gridclust import DBSCAN

    X, eps, min_samples = INPUTS[name]()
    new = X + np.random.default_rng(0).normal(0, eps / 2, X.shape)
    model = DBSCAN(eps, min_samples=min_samples, n_jobs=-1).fit(X)
    while True:
        yield lambda: model.predict(new)
        if is_first:
            model.fit(X)


def _first_predict(name):
    return _predict(name, is_first=True)


def _refit_stream(name):
    """Every object moves about eps/2 on each axis, to and fro. The result is the number of events."""
    from gridclust import ClusterStream

    X, eps, min_samples = INPUTS[name]()
    other = X + np.random.default_rng(0).normal(0, eps / 2, X.shape)
    stream, ids = ClusterStream(eps, min_samples), np.arange(len(X))
    stream.update(X, ids)
    while True:
        X, other = other, X
        yield lambda: [len(stream.update(X, ids))]


def _move_in_stream(name):
    """Calls in which some objects step about eps/2 on each axis. The result is the number of live objects.

    A border object may be in either of two clusters, so the events may differ between commits.
    """
    from gridclust import ClusterStream

    data, size, n_calls, window = STREAM_CALLS[name]
    (X, eps, min_samples), rng = INPUTS[data](), np.random.default_rng(0)
    stream = ClusterStream(eps, min_samples, window)
    stream.update(X, np.arange(len(X)), window and 0)

    def play(calls):
        for call in calls:
            stream.update(*call)
        return [len(stream)]

    while True:
        calls = []
        for _ in range(n_calls):
            ids = np.arange(size) if size == len(X) else np.unique(rng.integers(0, len(X), size))
            X[ids] += rng.normal(0, eps / 2, X[ids].shape)
            calls.append((X[ids], ids, window and 1))
        yield partial(play, calls)


def _play_paper(name):
    """A cell of the table `paper`. The result is the number of live objects."""
    from gridclust import ClusterStream
    from gridclust.datasets import simulate_crowds

    n, eps, method = PAPER[name]
    rounds = list(simulate_crowds(n))

    def play():
        stream = ClusterStream(eps, 150, 30, metric="geographic", method=method)
        for positions, ids, time, _ in rounds:
            stream.update(positions, ids, time)
        return [len(stream)]

    while True:
        yield play


def _partial_fit(name):
    """Ten chunks, and then `labels_`."""
    from gridclust import DBSCAN

    X, eps, min_samples = INPUTS[name]()

    def call():
        model = DBSCAN(eps, min_samples=min_samples, n_jobs=-1)
        for chunk in np.array_split(X, 10):
            model.partial_fit(chunk)
        return model.labels_

    while True:
        yield call


def _fit_on_dask(name):
    import dask.array as da

    from gridclust.distributed import DBSCAN

    X, eps, min_samples = INPUTS[name]()
    lazy = da.from_array(X, chunks=(-(-len(X) // 10), -1), name=False)
    while True:
        yield lambda: DBSCAN(eps, min_samples=min_samples).fit_predict(lazy).compute()


_calls = None  # in a worker: its job


def _start(folder, job, name):
    global _calls
    sys.path.insert(0, str(folder))
    import gridclust

    assert Path(gridclust.__file__).is_relative_to(folder), f"{folder} holds no gridclust"
    _calls = job(name)


def _time_next():
    seconds, labels = timed(next(_calls))
    return seconds, zlib.crc32(np.ascontiguousarray(labels, np.int64))


def _earlier_folder():
    earlier = os.environ.get("GRIDCLUST_EARLIER", RELEASE)
    if Path(earlier, "gridclust").is_dir():
        return Path(earlier).resolve()
    commit = subprocess.check_output(["git", "rev-parse", "--short", earlier], cwd=ROOT, text=True).strip()
    folder = ROOT / "build" / "earlier" / commit
    if not folder.is_dir():
        with tempfile.TemporaryDirectory() as scratch:
            archive = Path(scratch, "source.tar.gz")
            subprocess.run(["git", "archive", "--prefix=source/", "-o", archive, commit], cwd=ROOT, check=True)
            install = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-build-isolation"]
            subprocess.run([*install, "--target", folder, archive], check=True)
    return folder


def _take_turns(name, *sides):
    """The least time of each side, which is a folder and a job. Sides with the same job must get the same labels."""
    workers = [ProcessPoolExecutor(1, get_context("spawn")) for _ in sides]
    try:
        for started in [worker.submit(_start, *side, name) for worker, side in zip(workers, sides, strict=True)]:
            started.result()
        rounds = []
        while len(rounds) < 4 or np.sum(rounds) < SECONDS_A_ROW:
            results = [worker.submit(_time_next).result() for worker in workers]
            labels = {}
            for (_, job), (_, digest) in zip(sides, results, strict=True):
                assert labels.setdefault(job, digest) == digest, f"the labels of {name} differ"
            rounds.append([seconds for seconds, _ in results])
        return np.min(rounds[1:], axis=0)  # the first round warms up, and builds the index of a later predict
    finally:
        for worker in workers:
            worker.shutdown()


def _rows(names, *sides):
    """Each chosen name, with its times."""
    for name in chosen(names):
        try:
            yield name, _take_turns(name, *sides)
        except NoData:
            row(name, "needs GRIDCLUST_DATA")


def _compare(title, job, names):
    sides = (_earlier_folder(), job), (ROOT / "src", job)
    header(title, "earlier (ms)", "now (ms)", "times as fast")
    gains = []
    for name, (earlier, now) in _rows(names, *sides):
        gains.append(earlier / now)
        row(name, ms(earlier), ms(now), f"{gains[-1]:.2f}")
    if len(gains) > 1:
        row("**geometric mean**", "", "", f"**{geometric_mean(gains):.2f}**")
    print()


def gain_fit():
    _compare("fit", _fit, GRID)


def gain_tracks():
    _compare("fit of the planar array", _fit, TRACKS)
    _compare("geographic fit of the frame", _fit_geographic, TRACKS)


def gain_hard():
    _compare("hard inputs, 400,000 rows", _fit, HARD)
    _compare("lattices", _fit, LATTICES)
    _compare("a pile in sparse data", _fit, PILES)


def gain_predict():
    _compare("first predict", _first_predict, LARGE)
    _compare("later predict", _predict, LARGE)


def gain_stream():
    _compare("a stream in which all objects move", _refit_stream, LARGE)


def gain_stream_calls():
    _compare("calls of a stream", _move_in_stream, STREAM_CALLS)


def gain_paper():
    _compare("the DG2CEP paper's Table 1", _play_paper, PAPER)


def gain_partial_fit():
    _compare("partial_fit of ten chunks, then labels_", _partial_fit, LARGE)


def gain_dask():
    _compare("Dask threads, ten chunks in memory", _fit_on_dask, [*LARGE, "blobs 2-D 10M"])


def gain_template():
    now = ROOT / "src"
    sides = (_earlier_folder(), _fit_template), (now, _fit_template), (now, _fit)
    header("TemplateDBSCAN", "earlier (ms)", "now (ms)", "times as fast", "exact fit (ms)", "times as fast as exact")
    for name, (earlier, rough, exact) in _rows(CROWDED, *sides):
        row(name, ms(earlier), ms(rough), f"{earlier / rough:.2f}", ms(exact), f"{exact / rough:.2f}")
