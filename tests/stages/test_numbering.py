"""The numbering rule: clusters count up in the order of their lowest core rows."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import oracle
from gridclust._base.threads import SERIAL, ThreadPool
from gridclust._base.types import BORDER, NOISE
from gridclust._core.stages.numbering import raise_first_rows
from gridclust._stages.numbering import Forest, merge_apart, read_marks, unsort

SIZES = [1, 2, 63, 64, 65, 129, 5000]  # ranks are counted in words of 64 rows


@pytest.fixture(params=[1, 3], ids="{} threads".format)
def pool(request, threaded):
    with ThreadPool(request.param, 10**6) as pool:
        yield pool


def check_sharing(threaded, pool, n):
    if pool.n_threads > 1 and n > 2:
        threaded.assert_shared()


def in_order_of_first_core(groups, is_core):
    """The label of each row, from any names for the clusters; -1 where its group has no core row."""
    numbers = {}
    for group in groups[is_core].tolist():
        numbers.setdefault(group, len(numbers))
    return np.array([numbers.get(group, -1) for group in groups.tolist()], int)


def as_marks(labels, is_core):
    return np.where(labels < 0, NOISE, np.where(is_core, labels, labels + int(BORDER))).astype(np.uint32)


def draw_rows(n, rng):
    """A group and a core flag for each row."""
    return rng.integers(0, 1 + n // rng.choice([1, 3, 50]), n), rng.random(n) < rng.choice([0.1, 0.7, 1])


def test_the_lowest_row_of_a_set_counts_and_not_its_root():
    first_rows = np.array([9, 4, NOISE, 7, 2, 0], np.uint32)
    parent = np.array([0, 1, 2, 1, 0, 5], np.uint32)
    assert Forest(first_rows, parent).number(10, SERIAL).tolist() == [1, 2, NOISE, 2, 1, 0]


def test_an_empty_forest():
    assert len(Forest(np.empty(0, np.uint32)).number(5, SERIAL)) == 0


@pytest.mark.parametrize("seed", oracle.seeds(3))
@pytest.mark.parametrize("n", SIZES)
def test_forests_of_any_depth_over_sorted_rows(n, seed, pool, threaded):
    rng = np.random.default_rng([seed, n])
    (groups, is_core), rows = draw_rows(n, rng), rng.permutation(n).astype(np.uint32)
    forest = Forest.of_points(rows, is_core[rows].view(np.uint8), pool)
    members = {}
    for node in np.flatnonzero(is_core[rows]):
        earlier = members.setdefault(groups[rows[node]], [])
        if earlier:
            forest.parent[node] = rng.choice(earlier[-3:])
        earlier.append(node)
    marks = unsort(forest.number(n, pool), rows, n, pool)
    assert_array_equal(marks, as_marks(np.where(is_core, in_order_of_first_core(groups, is_core), -1), is_core))
    check_sharing(threaded, pool, n)


def test_rows_that_were_left_out_are_noise():
    marks = unsort(np.array([0, 1], np.uint32), np.array([3, 1], np.uint32), 4, SERIAL)
    assert marks.tolist() == [NOISE, 1, NOISE, 0]


@pytest.mark.parametrize("seed", oracle.seeds(3))
@pytest.mark.parametrize("n", SIZES)
def test_rows_clustered_apart_are_numbered_with_the_rest(n, seed, pool):
    groups, is_core = draw_rows(n, np.random.default_rng([seed, n]))
    is_apart = groups % 3 == 0
    ours = as_marks(in_order_of_first_core(groups, is_core & ~is_apart), is_core)
    theirs = as_marks(in_order_of_first_core(groups[is_apart], is_core[is_apart]), is_core[is_apart])
    merged = merge_apart(ours, np.flatnonzero(is_apart).astype(np.uint32), theirs, pool)
    assert_array_equal(merged, as_marks(in_order_of_first_core(groups, is_core), is_core))


@pytest.mark.parametrize("n", SIZES)
def test_marks_give_labels_and_core_rows(n, pool, threaded):
    groups, is_core = draw_rows(n, np.random.default_rng(n))
    expected = in_order_of_first_core(groups, is_core)
    labels, core_rows = read_marks(as_marks(expected, is_core), pool)
    assert_array_equal(labels, expected)
    assert_array_equal(core_rows, np.flatnonzero(is_core))
    check_sharing(threaded, pool, n)


def test_the_highest_cluster_number_is_not_taken_for_noise():
    highest = 2**31 - 3  # each of the most rows that a call takes is a cluster
    labels, core_rows = read_marks(np.array([highest, highest + 2**31, NOISE, BORDER], np.uint32), SERIAL)
    assert (labels.tolist(), core_rows.tolist()) == ([highest, highest, -1, 0], [0])


def test_no_lowest_row_is_lost_when_threads_contend_for_one_root(threaded):
    """Each thread has one node of every set, in the same order, so the threads meet at the same roots.

    The chunks are long, so that on a busy machine too a thread is often stopped between a read and a write.
    """
    n_sets, n_threads = 1_000_000, 4
    rows = np.random.default_rng(0).integers(0, 2**31, (n_threads, n_sets), np.uint32)
    parent, lowest = np.tile(np.arange(n_sets, dtype=np.uint32), n_threads), rows.min(axis=0)
    with ThreadPool(n_threads, 10**6) as pool:
        for _ in range(40):
            first_rows = rows.flatten()
            pool.map(partial(raise_first_rows, parent, first_rows), pool.ranges(rows.size, n_sets, 1))
            assert np.array_equal(first_rows[:n_sets], lowest)
            threaded.assert_shared()
