"""Shuffles rows by partition, in tasks that Dask can spill to disk and recompute."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from dask import delayed

from ._rows import RowBlock, concatenate_blocks

# The maximum number of outputs of one split. Splitting every block by every partition in one
# stage would make the task count quadratic in the data size.
MAX_FAN_OUT = 16


class Shard(NamedTuple):
    """A range of partitions, and the delayed blocks that contain all their rows."""

    partitions: range
    blocks: list[Any]


def shuffle_blocks(blocks: list[Any], partitions: range, max_shard_size: int) -> Iterator[Shard]:
    """Yield shards of at most `max_shard_size` partitions."""
    if len(partitions) <= max_shard_size:
        yield Shard(partitions, blocks)
        return
    step = max_shard_size * math.ceil(len(partitions) / max_shard_size / MAX_FAN_OUT)
    ranges = [partitions[start : start + step] for start in range(0, len(partitions), step)]
    fan_out = len(ranges)
    outputs = [delayed(_split_block, nout=fan_out)(block, ranges) for block in blocks]
    for subrange, chunks in zip(ranges, zip(*outputs, strict=True), strict=True):
        batches = [chunks[start : start + fan_out] for start in range(0, len(chunks), fan_out)]
        merged = [delayed(concatenate_blocks)(batch) for batch in batches]
        yield from shuffle_blocks(merged, subrange, max_shard_size)


def _split_block(block: RowBlock, ranges: list[range]) -> list[RowBlock]:
    indices = block.partition_indices
    return [block.filter_rows((indices >= r.start) & (indices < r.stop)) for r in ranges]
