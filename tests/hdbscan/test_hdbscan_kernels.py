"""The sort of the edges and the dendrogram, on inputs that reach their rarer paths."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from gridclust._base.threads import SERIAL, ThreadPool
from gridclust._hdbscan import dendrogram
from gridclust._hdbscan.dendrogram import Edges, build_dendrogram, sort_edges
from hdbscan_cases import in_order_of_rows
from oracle import seeds

LENGTHS = {
    "even": lambda rng, n: rng.random(n),
    "equal": lambda rng, n: np.ones(n),
    "zero": lambda rng, n: np.zeros(n),
    "few": lambda rng, n: rng.choice([0, 5e-324, 1, 2, np.inf], n),
    "all exponents": lambda rng, n: 2.0 ** rng.uniform(-1070, 1020, n),
    "last bits": lambda rng, n: 1 + rng.integers(0, 50, n) * 2.0**-52,
    "nested crowds": lambda rng, n: 1 + rng.random(n) * 2.0 ** -rng.integers(0, 52, n),
    "beyond the sample": lambda rng, n: np.where(np.arange(n) % (1 + n // 1000), rng.random(n) * 2, 1),
}


@pytest.mark.parametrize("n", [1, 24, 25, 700, 40_000])
@pytest.mark.parametrize("kind", LENGTHS)
def test_the_sort(kind, n, threaded):
    lengths, rows = LENGTHS[kind](np.random.default_rng(n), n), np.arange(n, dtype=np.uint32)
    with ThreadPool(3, n) as pool:
        edges = sort_edges(Edges(rows, rows + 1, lengths), pool)
    if n > 1:
        threaded.assert_shared("sorting")
    first, second = edges.view(np.uint32)[:, 2:].T
    assert_array_equal(edges.view(np.float64)[:, 0], np.sort(lengths))
    assert_array_equal(lengths[first], np.sort(lengths))
    assert_array_equal(np.sort(first), rows)
    assert_array_equal(second, first + 1)


@pytest.mark.parametrize("seed", seeds(9))
def test_each_cut_of_the_dendrogram_gives_the_parts_of_the_graph(seed, monkeypatch):
    monkeypatch.setattr(dendrogram, "JOINS_A_CHUNK", 150)
    rng, n = np.random.default_rng(seed), 500
    later = np.arange(1, n)
    earlier = [later - 1, later * 0, rng.integers(0, later)][seed % 3]  # a path, a star, any tree
    ends = rng.permutation(n)[np.hstack([[earlier, later], rng.integers(0, n, (2, 100 * (seed // 3)))])]
    lengths = rng.integers(0, 20, ends.shape[1]).astype(float)
    found = build_dendrogram(sort_edges(Edges(*ends.astype(np.uint32, order="C"), lengths), SERIAL), n, SERIAL)
    assert_array_equal(np.sort(found.places), np.arange(n))
    for cut in range(21):
        graph = sparse.coo_matrix((np.ones((lengths < cut).sum()), ends[:, lengths < cut]), (n, n))
        assert_array_equal(found.cut(cut, 1, SERIAL), in_order_of_rows(connected_components(graph, directed=False)[1]))
