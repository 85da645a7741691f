"""Dask collections as people hold them: persisted, converted, annotated, shuffled, and outliving their Client."""

import gc
import logging
import pickle
import time
import weakref

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client
from numpy.testing import assert_array_equal

import gridclust
from asv_benchmarks.benchmarks.workloads import blobs
from gridclust.distributed import DBSCAN, _graph

X = blobs(12_000, 2, centers=5)
TABLE = pd.DataFrame({"x": X[:, 0], "y": X[:, 1], "group": np.arange(len(X)) % 50})


def model():
    return DBSCAN(0.01, tile_size=5000)


def expected(points):
    return gridclust.DBSCAN(0.01).fit_predict(np.asarray(points))


def array(n_chunks=12):
    return da.from_array(X, chunks=(len(X) // n_chunks, -1)).map_blocks(np.copy)


def frame(n_partitions=12):
    return dd.from_pandas(TABLE, npartitions=n_partitions)


def open_client(**options):
    return Client(
        n_workers=2, threads_per_worker=1, protocol="tcp", host="127.0.0.1", dashboard_address=None, **options
    )


def check(data):
    if isinstance(data, da.Array):
        assert_array_equal(model().fit_predict(data).compute(), expected(data.compute()))
    else:
        labelled = model().label(data, ["x", "y"])
        for _ in range(2):
            table = labelled.compute()
            assert_array_equal(table["cluster"], expected(table[["x", "y"]]))


@pytest.fixture
def held(monkeypatch):
    """For each stage that held something of the input, its name and the number of results."""
    stages, keep = [], _graph.Graph.keep

    def note_and_keep(graph, keys, stage):
        if stage in ("shuffling", "aggregating"):
            stages.append((stage, len(keys)))
        keep(graph, keys, stage)

    monkeypatch.setattr(_graph.Graph, "keep", note_and_keep)
    return stages


def centred(points):
    return points - points.mean(0)


def below_maximum(table):
    return table[table["x"] < table["x"].max()]


def scaled(points):
    return points / (4 * points.std(0))


def by_delayed():
    parts = [dask.delayed(np.copy)(part) for part in np.split(X, 6)]
    mean = dask.delayed(np.mean)([dask.delayed(np.mean)(part) for part in parts])
    return da.concatenate([da.from_delayed(part - mean, (2000, 2), float) for part in parts])


NOT_SHUFFLED = {  # with the number of aggregates in each round
    "centred": (lambda: centred(array()), [1]),
    "centred, in two chunks": (lambda: centred(array(2)), [1]),
    "centred, by column": (lambda: centred(array().rechunk({1: 1})), [2]),
    "centred, then cut smaller": (lambda: centred(array()).rechunk({0: 300}), [1]),
    "centred, then scaled": (lambda: scaled(centred(array())), [1, 1]),
    "centred by delayed calls": (by_delayed, [1]),
    "filtered by its maximum": (lambda: below_maximum(frame()), [1]),
    "filtered, as an array": (lambda: below_maximum(frame())[["x", "y"]].to_dask_array(), [1]),
    "stacked and cut smaller": (lambda: da.stack([array()[:, 0], array()[:, 1]], 1).rechunk((400, 2)), []),
    "rechunked": (lambda: array().rechunk({0: 1700}), []),
    "repartitioned": (lambda: frame().repartition(npartitions=5), []),
    "shifted": (lambda: frame().shift(1).dropna(), []),
}


@pytest.mark.parametrize("name", NOT_SHUFFLED)
def test_only_aggregates_are_held_of_data_that_was_not_shuffled(name, held):
    make, rounds = NOT_SHUFFLED[name]
    check(make())
    assert held == [("aggregating", size) for size in rounds]


def test_centred_partitions_are_never_all_in_memory():
    alive, counts = weakref.WeakValueDictionary(), []

    def read(block):
        copy = block.copy()
        alive[id(copy)] = copy
        counts.append(len(alive))
        return copy

    data = centred(da.from_array(X, chunks=(500, -1)).map_blocks(read, meta=X[:0]))
    with dask.config.set(scheduler="sync"):
        model().fit_predict(data).compute()
    assert len(counts) >= 4 * 24
    assert max(counts) <= 3


SHUFFLED = {
    "shuffle": lambda method: frame().shuffle("group", shuffle_method=method),
    "set_index": lambda method: frame().set_index("group", shuffle_method=method),
    "merge": lambda method: frame().merge(frame(5)[["x"]], on="x", shuffle_method=method, broadcast=False),
    "then filtered": lambda method: below_maximum(frame().shuffle("group", shuffle_method=method)),
}


@pytest.mark.parametrize("method", ["disk", "tasks"])
@pytest.mark.parametrize("name", SHUFFLED)
def test_shuffled_data_is_read_once(name, method, held):
    check(SHUFFLED[name](method))
    assert [stage for stage, _ in held] == ["shuffling"]


def test_one_partition_of_a_shuffle_is_read_once(held):
    check(SHUFFLED["shuffle"]("disk").partitions[3])
    assert held == [("shuffling", 1)]


@pytest.mark.parametrize("make", [array, frame])
def test_persisted_on_threads(make):
    check(make().persist())


def test_a_labelled_frame_converts_to_an_array_on_threads():
    assert_array_equal(model().label(frame(), ["x", "y"])["cluster"].to_dask_array().compute(), expected(X))


@pytest.mark.parametrize("step", ["compute", "keep", "_select_result"])
@pytest.mark.parametrize("call", [lambda fitted: fitted.fit(array()), lambda fitted: fitted.label(frame(), ["x", "y"])])
def test_an_interrupted_call_leaves_the_old_fit(step, call, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    fitted = model().fit(np.zeros((9, 2)))
    before = dict(vars(fitted))
    monkeypatch.setattr(_graph.Graph, step, interrupt)
    with pytest.raises(KeyboardInterrupt):
        call(fitted)
    assert vars(fitted).keys() == before.keys()
    assert all(getattr(fitted, name) is value for name, value in before.items())


def test_a_refused_call_leaves_the_old_fit():
    fitted = model().fit(np.zeros((9, 2)))
    with pytest.raises(ValueError, match="NaN"):
        fitted.label(frame().shift(1), ["x", "y"])
    assert (fitted.n_clusters_, fitted.labels_.compute().tolist()) == (1, [0] * 9)


@pytest.mark.parametrize("reopened", [False, True])
def test_a_result_says_when_its_client_has_closed(reopened):
    with open_client(processes=False):
        fitted, labelled = model().fit(array()), model().label(frame(), ["x", "y"])
        assert fitted.labels_.max().compute() == labelled["cluster"].max().compute() == expected(X).max()
    with open_client(processes=False) if reopened else dask.config.set(scheduler="threads"):
        for use in (fitted.labels_.compute, fitted.labels_.max().compute, labelled.compute):
            with pytest.raises(RuntimeError, match=r"Client .* has closed"):
                use()
        with pytest.raises(RuntimeError, match=r"Client .* has closed"):
            pickle.dumps(fitted)


class TestOnCluster:
    @pytest.fixture(scope="class")
    @staticmethod
    def client():
        with open_client() as client:
            yield client

    @staticmethod
    def drop_unused(client):
        """Let the scheduler hear of every future that has been dropped."""
        gc.collect()
        client.submit(time.sleep, 0.05, pure=False).result()

    @pytest.mark.parametrize("change", [lambda points: points, lambda points: points * 1.0, centred])
    def test_persisted_array(self, client, change):
        labels = model().fit_predict(change(array().persist()))
        self.drop_unused(client)
        assert_array_equal(labels.compute(), expected(change(array()).compute()))

    def test_persisted_frame(self, client):
        labelled = model().label(frame().persist(), ["x", "y"])
        self.drop_unused(client)
        assert_array_equal(labelled["cluster"].compute(), expected(X))

    @pytest.mark.parametrize("persisted", [False, True])
    def test_converted_results(self, client, persisted):
        def given(data):
            return data.persist() if persisted else data

        series = dd.from_dask_array(model().fit_predict(given(array())))
        blocks = model().fit_predict(given(array())).to_delayed()
        values = model().label(given(frame()), ["x", "y"])["cluster"].to_dask_array()
        self.drop_unused(client)
        for labels in (series.compute(), np.concatenate(dask.compute(*blocks)), values.compute()):
            assert_array_equal(labels, expected(X))

    @pytest.mark.parametrize("name", SHUFFLED)
    def test_shuffled_data_is_read_once(self, client, name, held):
        check(SHUFFLED[name]("p2p"))
        assert [stage for stage, _ in held] == ["shuffling"]

    @pytest.mark.parametrize("name", ["centred, then scaled", "filtered by its maximum"])
    def test_only_aggregates_are_held(self, client, name, held):
        test_only_aggregates_are_held_of_data_that_was_not_shuffled(name, held)

    def test_no_key_reaches_the_scheduler_with_two_meanings(self, client, caplog):
        logger = logging.getLogger("distributed.scheduler")
        logger.addHandler(caplog.handler)
        try:
            check(da.from_array(X[::-1], chunks=(3000, -1)).map_blocks(np.copy) * 0.5)
        finally:
            logger.removeHandler(caplog.handler)
        assert "run_spec" not in caplog.text

    def test_retries_of_the_input_are_kept(self, client, tmp_path):
        def fail_every_other_time(block, block_id=None):
            with open(tmp_path / str(block_id[0]), "a") as log:
                log.write("x")
                if log.tell() % 2:
                    raise OSError("try again")
            return block

        with dask.annotate(retries=3):
            flaky = array(3).map_blocks(fail_every_other_time, meta=X[:0])
        labels = model().fit_predict(flaky + 0.0)
        assert_array_equal(labels.compute(optimize_graph=False), expected(X))
        assert len((tmp_path / "0").read_text()) >= 6

    def test_the_cluster_holds_nothing_once_the_result_is_dropped(self, client):
        def new_keys():
            return set(client.who_has()) - before

        before = set(client.who_has())
        labels = model().fit_predict(centred(array()))
        assert new_keys()
        del labels
        for _ in range(100):
            self.drop_unused(client)
            if not new_keys():
                break
        assert not new_keys()
