"""From rows to cells: by tile or by sorting the rows, on one thread or several."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import faults
import oracle
from asv_benchmarks.benchmarks.workloads import blobs
from gridclust import TemplateDBSCAN
from gridclust._base.threads import SERIAL, ThreadPool
from gridclust._geometry.metrics import PLANE
from gridclust._template import chunks, sorting, subtotals
from gridclust._template.far import COLUMN_BITS, FINE, MIDDLE, NEAR
from gridclust._template.tiling import Tiling

UNIT_CELLS = Tiling(2, PLANE)


def count_by(monkeypatch, way):
    monkeypatch.setattr(subtotals, "FEWEST_FOR_TILES", 0 if way == "tiles" else np.inf)
    monkeypatch.setattr(subtotals, "MOST_TILES_IN_SAMPLE", 1)
    monkeypatch.setattr(subtotals, "ROWS_A_TILE", 1)
    monkeypatch.setattr(sorting, "ITEMS_A_BUCKET", 20)


def way_of(chunk):
    return "rows" if chunk.slot_of_row is None else "tiles"


def check_cells(X, pool=SERIAL, tiling=UNIT_CELLS):
    """Compare the cells of side 1 with plain NumPy's, and return the way in which they were counted."""
    cells = np.floor(X) - tiling.origin
    is_near = ((cells >= -NEAR) & (cells < NEAR)).all(axis=1)
    columns, rows = cells[is_near].astype(np.int64).T + MIDDLE
    keys, cell_of_row, counts = np.unique(rows << COLUMN_BITS | columns, return_inverse=True, return_counts=True)
    sums = [np.bincount(cell_of_row, np.floor(values * FINE) - np.floor(values) * FINE) for values in X[is_near].T]

    chunk, records, _ = chunks.describe_chunk(X, tiling, pool)
    assert_array_equal(records, np.column_stack([counts, *sums]))
    found = chunk.spread(np.arange(len(keys), dtype=np.int32), pool)
    assert_array_equal(found[is_near], cell_of_row)
    assert_array_equal(found[~is_near], -1)
    saved_keys, starts, saved_rows, far_rows, _ = chunk.save()
    assert_array_equal(saved_keys, [*keys, *[2**63 - 1] * 4])
    assert_array_equal(starts, np.append(0, counts.cumsum()))
    assert_array_equal(saved_rows, np.flatnonzero(is_near)[np.argsort(cell_of_row, kind="stable")])
    assert_array_equal(far_rows, np.flatnonzero(~is_near))
    return way_of(chunk)


def mixed_rows(rng):
    """Blobs, a track, a pile that fills its slot, rows all over the near cells, and far rows."""
    parts = [
        (blobs(3000, 2, rng.integers(99)) - 0.5) * rng.choice([3, 100, 3000]),
        rng.normal(0, 0.4, (2000, 2)).cumsum(axis=0),
        rng.random((rng.integers(3000), 2)) + [7, -8],
        rng.uniform(-NEAR, NEAR, (rng.choice([0, 300]), 2)),
        rng.uniform(-3 * NEAR, 3 * NEAR, (rng.choice([0, 1, 1500]), 2)),
    ]
    return rng.permutation(np.vstack(parts)) if rng.random() < 0.5 else np.vstack(parts)


@pytest.mark.parametrize("way", ["tiles", "rows"])
@pytest.mark.parametrize("seed", oracle.seeds(12))
def test_cells_match_plain_numpy(seed, way, monkeypatch):
    count_by(monkeypatch, way)
    assert check_cells(mixed_rows(np.random.default_rng(seed))) == way


@pytest.mark.parametrize("way", ["tiles", "rows"])
@pytest.mark.parametrize("seed", oracle.seeds(6))
def test_cells_on_several_threads(seed, way, monkeypatch, threaded):
    count_by(monkeypatch, way)
    monkeypatch.setattr("gridclust._base.threads.count_threads", lambda n_jobs: n_jobs)
    with ThreadPool(2 + seed % 4, 100) as pool:
        assert check_cells(mixed_rows(np.random.default_rng(seed)), pool) == way
    threaded.assert_all_shared("sorting", *["counting"] * (way == "tiles"))


@pytest.mark.parametrize("size", [1023, 1024, 1025, 2048, 70_000])
def test_the_largest_offsets_never_carry(size, monkeypatch):
    count_by(monkeypatch, "tiles")
    assert check_cells(np.full((size, 2), np.nextafter(8, 0))) == "tiles"


@pytest.mark.parametrize("way", ["tiles", "rows"])
@pytest.mark.parametrize("origin", [(0, 0), (2**33 + 5, -(2**31)), (1 - 2**51, 2**51 - 1)])
def test_the_rim_of_the_near_cells(origin, way, monkeypatch):
    count_by(monkeypatch, way)
    rim = np.array([-NEAR - 1, -NEAR, 0, NEAR - 1, NEAR], float)
    X = np.stack(np.meshgrid(rim, rim), axis=-1).reshape(-1, 2) + origin
    X = np.vstack([X, np.nextafter(X, np.inf), np.nextafter(X, -np.inf), [[1e300, origin[1]], [origin[0], -1e300]]])
    assert check_cells(X, tiling=Tiling(2, PLANE, origin)) == way


@pytest.mark.parametrize("way", ["tiles", "rows"])
def test_only_far_rows(way, monkeypatch):
    count_by(monkeypatch, way)
    assert check_cells(np.full((1500, 2), 1e12)) == way


def test_crowded_rows_take_tiles_and_sparse_rows_do_not():
    X = np.random.default_rng(0).random((50_000, 2))
    assert check_cells(X * 50) == "tiles"
    assert check_cells(X * 5000) == "rows"


def test_a_sample_that_misleads_costs_no_tile_for_each_row():
    X = np.random.default_rng(0).random((50_000, 2)) * 1e6
    X[:: subtotals.SAMPLE_STEP] = 0
    assert check_cells(X) == "rows"


@pytest.mark.parametrize("metric", ["euclidean", "geographic"])
@pytest.mark.parametrize("seed", oracle.seeds(4))
def test_labels_and_pickles_are_the_same_either_way(seed, metric, monkeypatch, threaded):
    X = blobs(6000, 2, seed) + [50, 179.5]
    eps = 0.01 if metric == "euclidean" else 1000
    found = []
    for way, n_jobs in [("rows", 1), ("tiles", 1), ("tiles", 2)]:
        count_by(monkeypatch, way)
        model = TemplateDBSCAN(eps, min_samples=12, metric=metric, n_jobs=n_jobs).fit(X[:2000]).partial_fit(X[2000:])
        assert way_of(model._model.latest) == way
        assert_array_equal(pickle.loads(pickle.dumps(model)).labels_, model.labels_)
        found.append((pickle.dumps(model._model.save()), model.predict(X).tolist()))
    assert found[0] == found[1] == found[2]
    assert max(found[0][1]) > 5


@pytest.mark.parametrize(
    ("metric", "row", "message"),
    [("euclidean", [0, np.nan], "NaN in row 9000"), ("geographic", [91, 0], "Row 9000 has latitude 91")],
)
def test_a_bad_row_among_crowded_ones_changes_nothing(metric, row, message):
    X = np.zeros((10_000, 2))
    model = TemplateDBSCAN(metric=metric).fit(X)
    assert way_of(model._model.latest) == "tiles"
    before, X[9000] = pickle.dumps(model), row
    with pytest.raises(ValueError, match=message):
        model.partial_fit(X)
    assert pickle.dumps(model) == before


def check_whole(cut_short):
    X = blobs(10_000, 2)
    X[::500] += 1e12

    def make():
        return TemplateDBSCAN(0.05, min_samples=50).fit(X[:5000])

    def describe(model):
        return pickle.dumps(model._model.save()), model.labels_.tolist()

    model = make().partial_fit(X[5000:])
    assert way_of(model._model.latest) == "tiles"
    before, after = describe(make()), describe(model)
    with np.errstate(**np.geterr()):  # an error raised on the way out of such a block leaves it in force
        for trial in cut_short(make, lambda model: model.partial_fit(X[5000:])):
            assert describe(trial.subject) in ([before, after] if trial.error else [after]), trial.where


def test_ctrl_c_while_counting_by_tile():
    check_whole(faults.at_each_line)


def check_allocations():
    check_whole(faults.at_each_allocation)


def test_no_memory_while_counting_by_tile():
    faults.in_a_subprocess(check_allocations)


def test_many_tiles_are_used_only_for_rows_in_some_order(monkeypatch):
    monkeypatch.setattr(subtotals, "TILES_IN_CACHE", 50)
    monkeypatch.setattr(subtotals, "STRETCH", 100)
    rng = np.random.default_rng(0)
    tracks = (rng.uniform(0, 500, (100, 1, 2)) + rng.uniform(0, 0.1, (100, 600, 2))).reshape(-1, 2)
    for X, by_tile in (tracks, True), (rng.permutation(tracks), False):
        assert (TemplateDBSCAN(1).fit(X)._model.latest.slot_of_row is not None) == by_tile
