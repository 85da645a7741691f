"""The lock-free union-find, through the kernel that joins pairs."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.sparse.csgraph import connected_components

import oracle
from gridclust._base.threads import ThreadPool
from gridclust._base.types import BORDER, NOISE
from gridclust._core.stages.pairs import attach_pairs, link_pairs


def join_all(parts, n_nodes):
    """The parents after each part has been joined by a thread of its own."""
    parent, is_core = np.arange(n_nodes, dtype=np.uint32), np.ones(n_nodes, np.uint8)
    with ThreadPool(len(parts), 10**6) as pool:
        pool.map(
            link_pairs,
            [(np.array(part, np.uint32, order="C"), is_core, parent, True, True) for part in parts],
            "linking",
        )
    return parent


def roots_of(parent):
    assert (parent <= np.arange(len(parent))).all(), "a parent must never be above its child"
    while not np.array_equal(parent, parent[parent]):
        parent = parent[parent]
    return parent


def lowest_of_component(pairs, n_nodes):
    graph = sparse.coo_matrix((np.ones(len(pairs)), tuple(pairs.T)), (n_nodes, n_nodes))
    components = connected_components(graph, directed=False)[1]
    return np.unique(components, return_index=True)[1][components]


@pytest.mark.parametrize("seed", oracle.seeds(30))
def test_each_set_is_a_component_with_its_lowest_node_for_a_root(seed, threaded):
    rng = np.random.default_rng(seed)
    n_nodes, n_threads = rng.choice([1, 2, 50, 3000, 40_000]), rng.choice([1, 2, 5])
    pairs = rng.integers(0, n_nodes, (5 + int(n_nodes * rng.choice([0.2, 0.5, 1, 4])), 2))
    parent = join_all(np.array_split(pairs, n_threads), n_nodes)
    assert_array_equal(roots_of(parent), lowest_of_component(pairs, n_nodes))
    if n_threads > 1:
        threaded.assert_shared("linking")


def test_a_search_halves_the_path():
    n = 1024
    chain = np.column_stack([np.arange(n - 1), np.arange(1, n)])[::-1]
    assert join_all([chain], n)[-1] == n - 2
    assert join_all([np.vstack([chain, [[n - 1, 0]] * 10])], n)[-1] == 0


def test_only_pairs_of_core_points_are_joined():
    pairs = np.array([[0, 1], [1, 2], [2, 3], [3, 4], [5, 4], [5, 6]], np.uint32)
    parent = np.arange(7, dtype=np.uint32)
    n_borders = link_pairs(pairs, np.array([1, 1, 0, 1, 1, 0, 0], np.uint8), parent)
    assert parent.tolist() == [0, 0, 2, 3, 3, 5, 6]
    assert pairs[:n_borders].tolist() == [[2, 1], [2, 3], [5, 4]]


def test_no_join_is_lost_when_threads_contend_for_one_root(threaded):
    """All threads join ever lower nodes to one set, so each join replaces the root that the others are replacing.

    A node is named only once, so a write that is overwritten leaves it outside for good. A thread that falls behind
    meets no contention and catches up, which keeps the threads together.
    """
    n_nodes, n_threads = 400_000, 4
    pairs = np.column_stack([np.full(n_nodes, n_nodes - 1), np.arange(n_nodes)[::-1]])
    for _ in range(40):
        parent = join_all([pairs[first::n_threads] for first in range(n_threads)], n_nodes)
        assert np.count_nonzero(parent == np.arange(n_nodes)) == 1
        threaded.assert_shared("linking")


def test_no_offer_is_lost_when_threads_contend_for_one_border_point(threaded):
    """Each thread offers its own cluster to the same points, in the same order."""
    n_points, n_threads = 400_000, 4
    numbers = np.arange(n_threads, dtype=np.uint32)
    parts = [np.column_stack([np.arange(n_points), np.full(n_points, core)]).astype(np.uint32) for core in numbers]
    with ThreadPool(n_threads, 10**6) as pool:
        for _ in range(100):
            marks = np.full(n_points, NOISE)
            pool.map(attach_pairs, [(part, numbers, marks, True) for part in parts], "borders")
            assert (marks == BORDER).all()
            threaded.assert_shared("borders")
