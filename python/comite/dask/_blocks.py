"""Conversion of Dask collections to lists of delayed row blocks."""

import itertools
import math
from typing import Any

import dask
import dask.array as da
import numpy as np


def is_dask_collection(collection: object) -> bool:
    return isinstance(collection, da.Array) or _is_dask_frame(collection)


def to_delayed_blocks(collection: Any) -> list[Any]:
    if not isinstance(collection, da.Array):
        return collection.to_delayed()
    row_chunked = collection.rechunk(dict.fromkeys(range(1, collection.ndim), -1))
    return row_chunked.to_delayed().ravel().tolist()


def get_block_lengths(collection: Any) -> tuple[float, ...]:
    """Return the row count of each block, or NaN where it is unknown."""
    if isinstance(collection, da.Array):
        return collection.chunks[0]
    return (math.nan,) * collection.npartitions


def align_blocks(X: Any, **columns: Any) -> list[list[Any]]:
    """Return the blocks of X, followed by the matching blocks of each of `columns`.

    Rows are matched by index if both X and the column have one, and otherwise by position.
    """
    blocks = [to_delayed_blocks(X), *(_align_column(*item, X) for item in columns.items())]
    frames = {
        index: frame
        for index, frame in enumerate([X, *columns.values()])
        if _is_dask_frame(X) and _is_dask_frame(frame) and frame.npartitions == X.npartitions
    }
    if len(frames) > 1:
        # Computed separately, each frame would repeat an upstream shuffle in a different row order.
        tuples = X.map_partitions(
            _pack_blocks, *list(frames.values())[1:], meta=(None, object), enforce_metadata=False
        ).to_delayed()
        for tuple_index, index in enumerate(frames):
            blocks[index] = [packed[tuple_index] for packed in tuples]
    for index, (name, column) in enumerate(columns.items(), start=1):
        if _is_dask_frame(X) and _has_index(column):
            pairs = zip(blocks[index], blocks[0], strict=True)
            blocks[index] = [dask.delayed(_reindex_block)(name, *pair) for pair in pairs]
    return blocks


def _pack_blocks(*blocks: Any) -> tuple[Any, ...]:
    return blocks


def _is_dask_frame(collection: object) -> bool:
    return hasattr(collection, "map_partitions")


def _has_index(column: object) -> bool:
    return _is_dask_frame(column) or hasattr(column, "iloc")


def _reindex_column(name: str, column: Any, index: Any) -> Any:
    """Return the pandas object `column` in the order of `index`."""
    if column.index.equals(index):
        return column
    if len(column) != len(index):
        raise ValueError(f"X has {len(index)} rows, and {name} has {len(column)}")
    if column.index.is_unique and index.is_unique:
        positions = column.index.get_indexer(index)
        if positions.min() >= 0:
            return column.iloc[positions]
    raise ValueError(
        f"{name} cannot be aligned with X: their indexes differ, and are not the same unique "
        f"values; select {name} from the Dask frame of X, or pass an array in the row order of X"
    )


def _reindex_block(name: str, block: Any, X_block: Any) -> Any:
    return _reindex_column(name, block, X_block.index)


def _split_by_index(name: str, column: Any, X: Any) -> list[Any]:
    """Split an indexed column into the rows of each partition of the frame X."""
    indexes = dask.compute(*map(dask.delayed(_get_index), to_delayed_blocks(X)))
    column = column.compute() if _is_dask_frame(column) else column
    column = _reindex_column(name, column, indexes[0].append(list(indexes[1:])))
    offsets = np.cumsum([0, *map(len, indexes)])
    return [dask.delayed(column.iloc[start:end]) for start, end in itertools.pairwise(offsets)]


def _get_index(block: Any) -> Any:
    return block.index


def _align_column(name: str, column: Any, X: Any) -> list[Any]:
    """Return the blocks of `column`, rechunked to match X."""
    lengths = get_block_lengths(X)
    if column is None:
        return [None] * len(lengths)
    if _is_dask_frame(X) and _has_index(column):
        is_copartitioned = _is_dask_frame(column) and column.npartitions == X.npartitions
        return to_delayed_blocks(column) if is_copartitioned else _split_by_index(name, column, X)
    if not is_dask_collection(column):
        column = da.from_array(np.asarray(column), chunks=-1)
    column_lengths = get_block_lengths(column)
    if len(column_lengths) == len(lengths) and math.isnan(sum(column_lengths)):
        # Probably columns of one frame. Each task verifies the lengths of its own blocks.
        return to_delayed_blocks(column)
    if math.isnan(sum(lengths)):
        lengths = dask.compute(*map(dask.delayed(_count_rows), to_delayed_blocks(X)))
    if not isinstance(column, da.Array):
        column = column.to_dask_array(lengths=True)
    elif math.isnan(column.shape[0]):
        column = column.copy().compute_chunk_sizes()
    if len(column) != sum(lengths):
        raise ValueError(f"X has {sum(lengths)} rows, and {name} has {len(column)}")
    return to_delayed_blocks(column.rechunk({0: tuple(lengths)}))


def _count_rows(block: Any) -> int:
    return block.shape[0]
