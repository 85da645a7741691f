"""The single-linkage dendrogram, as an order of the rows and the gaps between them."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np

from .._base.memory import empty_on_large_pages
from .._base.threads import ThreadPool
from .._base.types import NOISE, Array, Floats, Marks, Rows
from .._core.hierarchy import ordering, sorting
from .._stages.numbering import Forest

# None of these changes a result. The table `hdbscan_calls` times them, as "after the spanning tree".
EDGES_A_BUCKET = 256
MOST_BUCKETS = 2048  # more would not stay in the cache while they are filled
SAMPLED_EDGES = 1000
JOINS_A_CHUNK = 1 << 20

# scikit-learn's, for its `_single_linkage_tree_`
LINKAGE = np.dtype([("left_node", np.intp), ("right_node", np.intp), ("value", np.float64), ("cluster_size", np.intp)])


class Edges(NamedTuple):
    """Edges among which is a minimum spanning tree, in any order."""

    first: Rows
    second: Rows
    lengths: Floats  # mutual reachabilities, in the metric's unit: 0 to infinity, and never -0


class Dendrogram(NamedTuple):
    """The rows that are connected at any distance have consecutive places, with no wider gap between them."""

    places: Rows  # of each row
    gaps: Floats  # between each place and the next

    def cut(self, distance: float, min_cluster_size: int, pool: ThreadPool) -> Marks:
        """The clusters that edges shorter than `distance` connect."""
        is_cut = np.concatenate([[True], self.gaps >= distance, [True]])
        bounds = np.flatnonzero(is_cut)
        sizes, first_rows = np.diff(bounds), np.minimum.reduceat(self.rows(), bounds[:-1])
        first_rows[sizes < min_cluster_size] = NOISE
        return Forest(first_rows).number(len(self.places), pool).repeat(sizes).take(self.places)

    def rows(self) -> Rows:
        """At each place."""
        rows = np.empty_like(self.places)
        rows.put(self.places, np.arange(len(rows), dtype=np.uint32))
        return rows


def build_dendrogram(edges: Array, n_rows: int, pool: ThreadPool) -> Dendrogram:
    """From what `sort_edges` gives, which this uses up."""
    sets, places = empty_on_large_pages(2 * n_rows, np.uint32), empty_on_large_pages(n_rows, np.uint32)
    pool.over(n_rows, ordering.start_sets, sets)
    n_joins = 0
    for start in pool.each(range(0, len(edges), JOINS_A_CHUNK), "joining"):
        n_joins = ordering.join_sets(edges, sets, n_joins, start, min(start + JOINS_A_CHUNK, len(edges)))
    if n_joins < n_rows - 1:
        raise ValueError(
            f"The sparse distances have {n_rows - n_joins} connected components. HDBSCAN cannot be performed on a "
            "disconnected graph: store distances that connect them."
        )
    places[:] = sets[1::2]
    del sets
    joins, gaps = edges[:n_joins], empty_on_large_pages(n_joins, np.float64)
    ordering.place_rows(joins, places)
    pool.over(n_joins, ordering.write_gaps, joins, gaps.view(np.uint64))
    return Dendrogram(places, gaps)


def sort_edges(edges: Edges, pool: ThreadPool) -> Array:
    """The edges in order of length, as the kernels hold them (src/_core/hierarchy/edges.pxd)."""
    keys, n_edges = edges.lengths.view(np.uint64), len(edges.lengths)
    out = empty_on_large_pages(2 * n_edges, np.uint64).reshape(n_edges, 2)
    if n_edges == 0:
        return out
    # The buckets divide the range of a sample evenly. The first and the last also take what lies beyond, such as 0.
    sample = keys[:: 1 + n_edges // SAMPLED_EDGES]
    high = int(sample.max())
    low = int(sample.min(where=sample > 0, initial=high))
    shift = ((high - low) // min(1 + n_edges // EDGES_A_BUCKET, MOST_BUCKETS)).bit_length()
    n_buckets, chunks = ((high - low) >> shift) + 1, pool.even_ranges(n_edges)

    counts = np.zeros((len(chunks), n_buckets), np.int64)
    count = partial(sorting.count_buckets, keys, low, high, shift)
    pool.map(count, [(row, *chunk) for row, chunk in zip(counts, chunks, strict=True)])
    starts = np.concatenate([[0], counts.sum(axis=0).cumsum()])
    heads = starts[:-1] + counts.cumsum(axis=0) - counts
    fill = partial(sorting.fill_buckets, keys, edges.first, edges.second, low, high, shift, out)
    pool.map(fill, [(row, *chunk) for row, chunk in zip(heads, chunks, strict=True)])
    pool.map(partial(sorting.sort_buckets, out, starts), starts.searchsorted(pool.ranges(n_edges)).tolist(), "sorting")
    return out


def as_linkage(rows: Array, gaps: Floats) -> Array:
    """The merges of pairs, as scikit-learn keeps them, for these rows in order and the gaps between them."""
    closed, merges = np.argsort(gaps, kind="stable").astype(np.int64), np.empty((len(gaps), 3), np.int64)
    ordering.list_merges(closed, rows.astype(np.int64), np.arange(len(rows), dtype=np.int64), merges)
    linkage = np.empty(len(gaps), LINKAGE)
    linkage["left_node"], linkage["right_node"], linkage["cluster_size"] = merges.T
    linkage["value"] = gaps.take(closed)
    return linkage
