"""Hamming and Jaccard neighbours among rows of bits: packed into bytes or, if very sparse, in an inverted index.

*Bits* are a boolean array, or a CSR matrix of the set bits. `divisor` is that of the geometry (_geometry/bits.py).
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._base.threads import ThreadPool
from .._base.types import Array, Floats, Keys, Marks, Rows
from .._core.bits import lists, packed
from .._stages.density import Density
from .._stages.pairs import cluster_streamed
from .._stages.scope import NO_SCOPE, Scope
from . import tuning
from .duplicates import cluster_merged, find_kth_merged, merge_cores
from .nearest import find_places
from .windows import PairIndex, finder_within

BLOCK = 64  # rows, as in src/_core/bits/packed.pyx
BITS_IN_BYTE = np.array([byte.bit_count() for byte in range(256)], np.uint8)

# A kernel that writes pairs for start to stop until `out` is full, and returns their number and where to go on.
PairKernel = Callable[[Rows, int, int], tuple[int, int]]


def cluster_bits(
    bits: Any, divisor: int, eps: float, density: Density, pool: ThreadPool, scope: Scope = NO_SCOPE
) -> Marks:
    def cluster(rows: Any, density: Density, scope: Scope) -> Marks:
        finder = finder_within(scope, rows, partial(_finder_of, divisor=divisor, eps=eps))
        return cluster_streamed(finder, rows.shape[0], density, pool)

    return cluster_merged(_pack_if_faster(_as_seen_at(eps, bits)), density, scope, cluster)


class BitIndex:
    """Core rows of bits, with their cluster numbers."""

    def __init__(self, cores: Any, numbers: Marks, divisor: int, eps: float, scope: Scope = NO_SCOPE) -> None:
        rows, numbers, scope = merge_cores(_pack_if_faster(_as_seen_at(eps, cores)), numbers, scope)
        finder = finder_within(scope, rows, partial(_finder_of, divisor=divisor, eps=eps))
        self.eps, self.index = eps, PairIndex(finder, numbers)

    def mark(self, points: Any, pool: ThreadPool, scope: Scope = NO_SCOPE) -> Marks:
        return self.index.mark(_as_seen_at(self.eps, points), pool, scope)


def find_kth_of_bits(bits: Any, divisor: int, asked: Array, k: int, pool: ThreadPool) -> Floats:
    """The distance from each of bits[asked] to its k-th nearest row, itself included."""

    def find_kth(rows: Any, asked: Array) -> Floats:
        return _finder_of(rows, divisor, 0).find_kth(asked, k, pool)

    return find_kth_merged(_pack_if_faster(bits), asked, k, find_kth)


def _as_seen_at(eps: float, bits: Any) -> Any:
    """No distance is above 1, so from there on all rows are as good as equal."""
    return bits if eps < 1 else np.zeros((bits.shape[0], 1), bool)


def _pack_if_faster(bits: Any) -> Any:
    """Packed rows cost each pair all their bytes. An inverted index costs it a step for each column that it shares."""
    if sparse.issparse(bits):
        n_rows, n_columns = bits.shape
        lengths = np.bincount(bits.indices) if n_columns <= bits.nnz else np.unique(bits.indices, return_counts=True)[1]
        n_steps = np.square(lengths, dtype=np.float64).sum()
        if n_steps * tuning.LIST_STEP_BYTES < n_rows**2 * (n_columns / 8):
            return bits
    return _pack(bits)


def _pack(bits: Any) -> Array:
    if not sparse.issparse(bits):
        return np.ascontiguousarray(np.packbits(bits, axis=1))
    step = 1 + tuning.UNPACKED_BITS // bits.shape[1]
    return np.concatenate([_pack(bits[start : start + step].toarray()) for start in range(0, bits.shape[0], step)])


def _finder_of(rows: Any, divisor: int, eps: float) -> PackedFinder | ListFinder:
    return ListFinder(rows, eps) if sparse.issparse(rows) else PackedFinder(rows, divisor, eps)


def _find_in_parts(tasks: list[tuple[PairKernel, int, int]], room: int, pool: ThreadPool) -> Iterator[Rows]:
    """The pairs of a few tasks at a time. A task that has found about `room` of them goes on in the next round."""

    def run(kernel: PairKernel, start: int, stop: int) -> tuple[Rows, int]:
        out = np.empty((room, 2), np.uint32)
        n_found, start = kernel(out, start, stop)
        return out[:n_found], start

    step = tuning.TASKS_A_THREAD * pool.n_threads
    for first in pool.each(range(0, len(tasks), step), "measuring"):
        waiting = tasks[first : first + step]
        while waiting:
            parts, starts = zip(*pool.map(run, waiting), strict=True)
            yield np.concatenate(parts)
            waiting = [
                (task[0], start, task[2]) for task, start in zip(waiting, starts, strict=True) if start < task[2]
            ]


class Packed(NamedTuple):
    """Rows of bytes in the order of their size, which is the number of bits that they have set."""

    rows: Rows  # the input row at each place
    sizes: Rows
    packed: Array  # by place and byte
    blocks: Array  # the same by block, byte, and place in the block

    @classmethod
    def of(cls, rows: Array) -> Packed:
        sizes = BITS_IN_BYTE[rows].sum(axis=1, dtype=np.uint32)
        order = np.argsort(sizes, kind="stable")
        padded = np.zeros((-(-len(rows) // BLOCK) * BLOCK, rows.shape[1]), np.uint8)
        padded[: len(rows)] = rows.take(order, axis=0)
        blocks = padded.reshape(-1, BLOCK, rows.shape[1]).transpose(0, 2, 1).copy()
        return cls(order.astype(np.uint32), sizes.take(order), padded[: len(rows)], blocks)


class PackedFinder:
    """Compares every pair of rows whose sizes allow it."""

    def __init__(self, rows: Array, divisor: int, eps: float) -> None:
        self.own, self.divisor, self.eps = Packed.of(rows), divisor, eps

    def own_pairs(self, pool: ThreadPool) -> Iterator[Rows]:
        return self._pairs(self.own, pool)

    def pairs_with(self, queries: Any, pool: ThreadPool) -> Iterator[Rows]:
        return self._pairs(Packed.of(_pack(queries)), pool)

    def _pairs(self, queries: Packed, pool: ThreadPool) -> Iterator[Rows]:
        """A task compares a group of queries, which stay in the cache, with a range of blocks."""
        n_queries, (n_blocks, n_bytes, _) = len(queries.rows), self.own.blocks.shape
        height = min(tuning.GROUP_QUERIES, -(-n_queries // pool.n_threads))
        width = 1 + tuning.TASK_BYTES // (height * BLOCK * n_bytes)
        tasks: list[tuple[PairKernel, int, int]] = []
        for first in range(0, n_queries, height):
            last = min(first + height, n_queries)
            kernel = partial(packed.find_pairs, self.own, queries, self.divisor, self.eps, first, last)
            starts = range(first // BLOCK if queries is self.own else 0, n_blocks, width)
            tasks += [(kernel, start, min(start + width, n_blocks)) for start in starts]
        return _find_in_parts(tasks, tuning.TASK_PAIRS + height * BLOCK, pool)

    def find_kth(self, asked: Array, k: int, pool: ThreadPool) -> Floats:
        places = find_places(self.own.rows, asked)
        distances = np.empty(len(self.own.rows))
        most = min(tuning.GROUP_QUERIES, tuning.CHUNK_NEIGHBOURS // k, tuning.CHUNK_BYTES // self.own.blocks.size)
        pool.map(
            partial(packed.find_kth, self.own, self.divisor, k, places, distances), pool.ranges(len(places), 1 + most)
        )
        return distances.take(asked)


class Lists(NamedTuple):
    """List i is items[starts[i] : starts[i + 1]]."""

    starts: Keys
    items: Rows

    @classmethod
    def of(cls, matrix: Any) -> Lists:
        return cls(matrix.indptr.astype(np.int64), matrix.indices.astype(np.uint32))


class ListFinder:
    """Meets only the pairs that share a column. For the Jaccard distance, and an eps below 1.

    If there are more columns than set bits, only those in use get a list. After the columns' lists come an empty one,
    for all other columns, and one of the empty rows, which are at distance 0 from each other.
    """

    def __init__(self, bits: Any, eps: float) -> None:
        self.eps, self.columns = eps, None if bits.shape[1] <= bits.nnz else np.unique(bits.indices)
        numbered = self._number_columns(bits)
        self.own, self.inverted = Lists.of(numbered), Lists.of(numbered.tocsc())
        self.sizes = np.diff(self.own.starts).astype(np.uint32)

    def own_pairs(self, pool: ThreadPool) -> Iterator[Rows]:
        return self._pairs(self.own, pool)

    def pairs_with(self, queries: Any, pool: ThreadPool) -> Iterator[Rows]:
        return self._pairs(Lists.of(self._number_columns(sparse.csr_matrix(queries))), pool)

    def _pairs(self, queries: Lists, pool: ThreadPool) -> Iterator[Rows]:
        kernel = partial(lists.find_pairs, self.inverted, self.sizes, queries, queries is self.own, self.eps)
        tasks: list[tuple[PairKernel, int, int]] = [
            (kernel, *chunk) for chunk in self._chunks(len(queries.starts) - 1, pool)
        ]
        return _find_in_parts(tasks, tuning.TASK_PAIRS + 2 * len(self.sizes), pool)

    def find_kth(self, asked: Array, k: int, pool: ThreadPool) -> Floats:
        distances = np.empty(len(self.sizes))
        kernel = partial(lists.find_kth, self.inverted, self.sizes, self.own, k, asked.astype(np.uint32), distances)
        pool.map(kernel, self._chunks(len(asked), pool))
        return distances.take(asked)

    def _chunks(self, n_queries: int, pool: ThreadPool) -> list[tuple[int, int]]:
        steps_a_query = np.square(np.diff(self.inverted.starts), dtype=np.float64).sum() / len(self.sizes)
        return pool.ranges(n_queries, 1 + int(tuning.TASK_STEPS / steps_a_query))

    def _number_columns(self, bits: Any) -> Any:
        n_used, numbers, are_empty = bits.shape[1], bits.indices, np.diff(bits.indptr) == 0
        if self.columns is not None:
            n_used, numbers = len(self.columns), np.searchsorted(self.columns, bits.indices)
            numbers[np.append(self.columns, np.int32(-1)).take(numbers) != bits.indices] = n_used
        numbers = np.insert(numbers, bits.indptr[:-1][are_empty], n_used + 1)
        starts = bits.indptr + np.append(0, are_empty.cumsum())
        return sparse.csr_matrix((np.ones(len(numbers), bool), numbers, starts), (bits.shape[0], n_used + 2))
