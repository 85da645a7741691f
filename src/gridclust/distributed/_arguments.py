"""X and the keywords of a call, as one Dask collection and a reader of its partitions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import dask
import dask.array as da
import numpy as np

from .._base.types import Array
from .._dbscan.metadata import read_metadata
from .._geometry.base import Geometry
from ._survey import Reader


def open_arrays(X: Any, keywords: dict[str, Any], geometry: Geometry, rows_a_chunk: int) -> tuple[da.Array, Reader]:
    """With keywords, each block of the result is a dict of the blocks of all arrays."""
    if any(dask.is_dask_collection(one) and not isinstance(one, da.Array) for one in [X, *keywords.values()]):
        raise ValueError(
            "fit and fit_predict take Dask arrays. For a frame use label(frame, columns=[...]): Dask may fuse and "
            "reorder its partitions, so labels assigned by position would land on the wrong rows."
        )
    if not isinstance(X, da.Array):
        X = da.from_array(geometry.read(X), chunks=(rows_a_chunk, -1), name=False)
    if X.ndim != (1 if X.dtype.names else 2):
        raise ValueError(f"Expected a 2-D array, got {X.ndim}-D. For one column use X[:, None].")
    X = _in_whole_rows(X)
    if not np.isnan(X.shape[1:]).any():
        Reader(geometry).read(np.empty((0, *X.shape[1:]), X.dtype))  # refuse wrong columns before anything is computed
    if not keywords:
        return X, Reader(geometry)

    arrays = {"X": X, **{name: _chunk_like(X, values, name) for name, values in keywords.items()}}
    indexed = [item for name, array in arrays.items() for item in (array, ("row", name)[: array.ndim])]
    meta = np.empty(0, object)
    blocks = da.blockwise(_name_blocks, ("row",), *indexed, align_arrays=False, meta=meta, names=list(arrays))
    return blocks, Reader(geometry, "X", {name: name for name in keywords})


def _name_blocks(*blocks: Any, names: Sequence[str]) -> dict[str, Any]:
    """The block of a 2-D array comes in a list."""
    return {name: block[0] if isinstance(block, list) else block for name, block in zip(names, blocks, strict=True)}


def _in_whole_rows(array: da.Array) -> da.Array:
    return array.rechunk({1: -1}) if array.ndim == 2 and array.numblocks[1] > 1 else array


def _chunk_like(X: da.Array, values: Any, name: str) -> da.Array:
    if isinstance(values, str):
        raise ValueError(f"{name} must be one value a row; got {values!r}. Names of columns are for label(frame).")
    if isinstance(values, (list, tuple)) and any(map(dask.is_dask_collection, values)):
        raise ValueError(f"{name} must be one Dask array. Join several columns with dask.array.stack(..., axis=1).")
    is_lazy = isinstance(values, da.Array)
    if is_lazy and values.ndim not in (1, 2):
        raise ValueError(f"{name} must be one value a row; got shape {values.shape}.")
    if np.isnan(X.shape[0]) or (is_lazy and np.isnan(values.shape[0])):
        if is_lazy and values.numblocks[0] == X.numblocks[0]:
            return _in_whole_rows(values)  # the lengths of the blocks are compared when they are read
        raise ValueError(f"{name} cannot be chunked like X, as the lengths are unknown. Call compute_chunk_sizes().")
    if not is_lazy:
        return da.from_array(_read_in_memory(values, name, len(X)), chunks=X.chunks[:1], name=False)
    if len(values) != len(X):
        raise ValueError(f"{name} has {len(values)} values for {len(X)} rows.")
    return _in_whole_rows(values).rechunk({0: X.chunks[0]})


def _read_in_memory(values: Any, name: str, n_rows: int) -> Array:
    read = getattr(read_metadata(n_rows, **{name: values}), name)
    return read.to_numpy() if name == "time" else read.numbers


def open_frame(frame: Any, columns: Any, keywords: dict[str, Any], geometry: Geometry) -> Reader:
    """A keyword may also name the index. Without `columns`, X is all columns that no keyword names."""
    wanted, named = {}, []
    for keyword, given in keywords.items():
        names = list(given) if keyword == "groups" and isinstance(given, (list, tuple)) else [given]
        if not names or not all(isinstance(name, (str, int)) for name in names):
            raise ValueError(f"In label, {keyword} is the name of a column; got {type(given).__name__}.")
        wanted[keyword] = list(dict.fromkeys(names)) if len(names) > 1 else names[0]
        named += names
    if columns is None:
        chosen = [column for column in frame.columns if column not in named]
    else:
        chosen = [columns] if isinstance(columns, str) else list(columns)
    index = frame.index.name if frame.index.name in named and frame.index.name not in frame.columns else None
    needed = chosen + [name for name in named if name != index]
    if absent := [column for column in needed if column not in frame.columns]:
        raise ValueError(f"The frame has no column {absent[0]!r}; it has {list(frame.columns)}.")
    return Reader(geometry, chosen, wanted, index)
