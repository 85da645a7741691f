"""Core distances and spanning trees from all pairs: for given distances, and for metrics that are no p-norm."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.neighbors import BallTree

from .._base.threads import ThreadPool
from .._base.types import Array, Floats, Keys
from .._core.hierarchy import pairs
from .._geometry.pairwise import Pairwise
from .._routes.general import wants_ball_tree
from .dendrogram import Edges

# The first four change no result. The table `hdbscan_calls` sets them.
BLOCK = 1 << 15  # distances that are held or handled at a time
LEAST_ROWS_A_BLOCK = 128  # of a matrix that is measured, since each block prepares its columns anew
LEAST_COLUMNS = 2048  # as if a block had these, so that little of a small table is measured twice
TREE_QUERIES = 1024  # Ctrl-C is seen between these
ROUNDED_ZERO = -1e-5  # a given distance between this and 0 counts as 0, as does 1 - cosine in float32

NOT_SYMMETRIC = "The precomputed distance matrix is expected to be symmetric, however "  # scikit-learn's words


def blocks(n_rows: int, n_columns: int, least: int = 1) -> list[tuple[int, int]]:
    step = max(least, BLOCK // max(n_columns, 1))
    return [(start, min(start + step, n_rows)) for start in range(0, n_rows, step)]


def flatten(distances: Any) -> tuple[Floats, Keys]:
    """The values of an array or a CSR matrix, and where each row starts among them."""
    if sparse.issparse(distances):
        return distances.data, distances.indptr.astype(np.int64)
    return distances.reshape(-1), np.arange(len(distances) + 1, dtype=np.int64) * distances.shape[1]


def find_kth(distances: Any, k: int) -> Floats:
    """The k-th least of each row."""
    kth = np.empty(distances.shape[0])
    pairs.find_kth_of_rows(*flatten(distances), k, kth, 0, len(kth))
    return kth


def check_distances(distances: Any, must_be_square: bool) -> None:
    least = (distances.data if sparse.issparse(distances) else distances).min(initial=0)
    if np.isnan(least):
        raise ValueError(f"np.nan values found in precomputed-{'sparse' if sparse.issparse(distances) else 'dense'}.")
    if must_be_square and distances.shape[0] != distances.shape[1]:
        raise ValueError(f"{NOT_SYMMETRIC}it has shape {distances.shape}.")
    _refuse_negative(least, "The precomputed distances")


def _refuse_negative(least: float, name: str) -> None:
    if least < ROUNDED_ZERO:
        raise ValueError(f"{name} must not be negative, but one is {least:.3g}.")


def span_given(distances: Any, k: int, alpha: float, max_distance: float, pool: ThreadPool) -> tuple[Floats, Edges]:
    """Where rounding has left a pair with two distances, the lesser counts."""
    if sparse.issparse(distances):
        return _span_graph(_as_symmetric_graph(distances), k, alpha, max_distance)
    chunks = blocks(len(distances), len(distances), least=32)
    are_equal, are_close = np.all(pool.map(partial(pairs.compare_halves, distances), chunks, "checking"), axis=0)
    if not are_close:
        raise ValueError(f"{NOT_SYMMETRIC}its values appear to be asymmetric.")
    if not are_equal:
        distances = distances.copy()
        pool.map(partial(pairs.keep_lesser_half, distances), chunks)
    return _span_matrix(distances, k, alpha, pool)


def span_measured(table: Any, pairwise: Pairwise, k: int, alpha: float, pool: ThreadPool) -> tuple[Floats, Edges]:
    """Quick distances are measured as they are needed, in linear memory. Others are measured once, into a matrix."""
    rows, n_rows = pairwise.prepare(table)[0], table.shape[0]
    if not pairwise.is_quick(table):
        return _span_matrix(_measure_matrix(rows, pairwise, pool), k, alpha, pool)
    core, rows = _measure_core(rows, pairwise, k, pool), rows.copy()
    prim, edges = _start_prim(core, rows.view(np.float64), alpha)
    for newest in pool.each(range(n_rows - 1, 0, -1), "spanning"):
        prim.add_by_distances(pairwise.between(rows[newest : newest + 1], rows[:newest]))
    return core, edges


def _measure_core(rows: Array, pairwise: Pairwise, k: int, pool: ThreadPool) -> Floats:
    n_rows = len(rows)
    if pairwise.suits_ball_tree(rows) and wants_ball_tree((n_rows, pairwise.n_columns), "auto"):
        tree = BallTree(rows, metric=pairwise.geometry.metric, **pairwise.parameters)

        def search(start: int, stop: int) -> Floats:
            return tree.query(rows[start:stop], k, sort_results=False)[0].max(axis=1)

        chunks = pool.ranges(n_rows, max(1, min(TREE_QUERIES, BLOCK // k)))
        return np.concatenate(pool.map(search, chunks, "core distances"))

    # Each pair is measured once, and offered to both of its rows. Each thread keeps the k least that it has seen.
    heaps = np.full((n_rows, pool.n_threads, k + 1), np.inf)
    heaps[:, :, k] = 0
    chunks = blocks(n_rows, max(n_rows, LEAST_COLUMNS))

    def measure(thread: int) -> None:
        own = chunks[thread :: pool.n_threads]
        for start, stop in own if thread else pool.each(own, "core distances"):
            pool.poll()
            pairs.offer_distances(pairwise.between(rows[start:stop], rows[:stop]), heaps[:, thread])

    pool.map(measure, zip(range(pool.n_threads)))
    heaps[:, :, k] = np.inf
    return find_kth(heaps.reshape(n_rows, -1), k)


def _measure_matrix(rows: Any, pairwise: Pairwise, pool: ThreadPool) -> Floats:
    n_rows = rows.shape[0]
    matrix = np.empty((n_rows, n_rows))

    def measure(start: int, stop: int) -> None:
        block = rows[start:stop]
        matrix[start:stop, start:stop] = pairwise.within(block)
        if start:
            matrix[start:stop, :start] = distances = pairwise.between(block, rows[:start])
            matrix[:start, start:stop] = distances.T
        _refuse_negative(np.fmin.reduce(matrix[start:stop, :stop], axis=None), "The metric's distances")

    pool.map(measure, blocks(n_rows, n_rows, LEAST_ROWS_A_BLOCK)[::-1], "measuring")
    np.fill_diagonal(matrix, 0)
    return matrix


def _span_matrix(matrix: Floats, k: int, alpha: float, pool: ThreadPool) -> tuple[Floats, Edges]:
    n_rows = len(matrix)
    core = np.empty(n_rows)
    pool.map(partial(pairs.find_kth_of_rows, *flatten(matrix), k, core), blocks(n_rows, n_rows), "core distances")
    prim, edges = _start_prim(core, np.empty((n_rows, 0)), alpha)
    for start, stop in pool.each(blocks(n_rows - 1, n_rows), "spanning"):
        prim.add_by_matrix(matrix, stop - start)
    return core, edges


def _start_prim(core: Floats, points: Floats, alpha: float) -> tuple[pairs.Prim, Edges]:
    """The edges are complete once it has added all rows."""
    n_rows = len(core)
    rows, sources = np.arange(n_rows, dtype=np.uint32), np.full(n_rows, n_rows - 1, np.uint32)
    lengths = np.full(n_rows, np.inf)
    return pairs.Prim(rows, sources, lengths, core.copy(), points, alpha), Edges(rows[:-1], sources[:-1], lengths[:-1])


def _as_symmetric_graph(graph: Any) -> Any:
    mirrored = graph.T.tocsr()
    if np.array_equal(graph.indptr, mirrored.indptr) and np.array_equal(graph.indices, mirrored.indices):
        if np.array_equal(graph.data, mirrored.data):
            return graph
        if np.allclose(graph.data, mirrored.data, rtol=1e-7, atol=1e-9):
            np.minimum(graph.data, mirrored.data, out=mirrored.data)
            return mirrored
    raise ValueError(
        f"{NOT_SYMMETRIC}its values appear to be asymmetric. For a graph of neighbours, pass X.maximum(X.T)."
    )


def _span_graph(graph: Any, k: int, alpha: float, max_distance: float) -> tuple[Floats, Edges]:
    """As in scikit-learn, only stored distances count, so a row is its own neighbour only if its diagonal is stored."""
    if not max_distance and np.diff(graph.indptr).min() < k:
        raise ValueError(
            f"There exists points with fewer than {k} neighbors. Store min_samples distances in each row, or give a "
            "`max_distance` in `metric_params` to use for those that are missing."
        )
    core, (values, starts), most = find_kth(graph, k), flatten(graph), graph.nnz // 2
    edges = Edges(np.empty(most, np.uint32), np.empty(most, np.uint32), np.empty(most))
    n_edges = pairs.list_edges(values, graph.indices, starts, core, alpha, *edges)
    if max_distance:
        edges.lengths[edges.lengths == np.inf] = max_distance
    return core, Edges(edges.first[:n_edges], edges.second[:n_edges], edges.lengths[:n_edges])
