"""A distributed fit: count, sample, plan, shuffle, train the partitions, assemble."""

from __future__ import annotations

from typing import Any, NamedTuple

import dask
import numpy as np
from dask import delayed
from numpy.typing import NDArray

from .._comite import Model, TrainingPlan
from .._inputs import Partition, TrainingData, convert_features
from ._blocks import align_blocks
from ._rows import (
    ClassCounts,
    RowBlock,
    concatenate_blocks,
    count_classes,
    create_row_block,
    merge_class_counts,
)
from ._shuffle import shuffle_blocks

# The sample has SAMPLE_ROWS rows, or fewer if it would exceed MAX_SAMPLE_VALUES values.
SAMPLE_ROWS = 200_000
MAX_SAMPLE_VALUES = 2**23
MIN_SAMPLE_ROWS = 10_000
MIN_SAMPLE_ROWS_PER_CLASS = 30
# k-means cannot find the partition centroids from a smaller fraction of the data.
MIN_SAMPLE_FRACTION = 0.01

# A training task has about this many values, unless that leaves fewer than MIN_TASK_COUNT tasks.
VALUES_PER_TASK = 2**21
MIN_TASK_COUNT = 16


class DistributedDataset(NamedTuple):
    """Delayed row blocks, and statistics of the full data set."""

    blocks: list[Any]
    class_counts: ClassCounts
    column_count: int


class TrainingJob(NamedTuple):
    """The state that every training task needs."""

    plan: TrainingPlan
    template: TrainingData
    has_groups: bool

    def gather_partition(self, blocks: list[RowBlock], index: int) -> Partition:
        rows = concatenate_blocks([b.filter_rows(b.partition_indices == index) for b in blocks])
        # Sorting makes the result independent of the order in which blocks arrive.
        rows = rows.take_rows(np.argsort(rows.row_indices))
        data = rows.to_training_data(self.template, self.has_groups)
        return Partition(index, data, rows.row_indices)


def create_dataset(X: Any, y: Any, sample_weight: Any, groups: Any) -> DistributedDataset:
    aligned = align_blocks(X, y=y, sample_weight=sample_weight, groups=groups)
    _, label_blocks, weight_blocks, _ = aligned
    block_counts = dask.compute(*map(delayed(count_classes), label_blocks, weight_blocks))
    class_counts = merge_class_counts(block_counts)
    row_offsets = np.cumsum([0] + [counts.row_count for counts in block_counts[:-1]]).tolist()
    blocks = [
        delayed(create_row_block)(*arguments, class_counts.classes)
        for arguments in zip(*aligned, row_offsets, strict=True)
    ]
    return DistributedDataset(blocks, class_counts, X.shape[1])


def sample_dataset(dataset: DistributedDataset, seed: int) -> RowBlock:
    counts = dataset.class_counts.counts
    if not counts.any():
        raise ValueError("all sample weights are zero, so the training set has no rows")
    size = min(SAMPLE_ROWS, max(MIN_SAMPLE_ROWS, MAX_SAMPLE_VALUES // dataset.column_count))
    fraction = max(size / counts.sum(), MIN_SAMPLE_FRACTION)
    fractions = np.maximum(fraction, MIN_SAMPLE_ROWS_PER_CLASS / np.maximum(counts, 1))
    samples = [delayed(_sample_block)(block, fractions, seed) for block in dataset.blocks]
    return concatenate_blocks(dask.compute(*samples))


def train_model(dataset: DistributedDataset, job: TrainingJob, n_jobs: int | None) -> Model:
    partition_count = job.plan.partition_count
    value_count = dataset.column_count * int(dataset.class_counts.counts.sum())
    partitions_per_task = VALUES_PER_TASK // max(1, value_count // partition_count)
    max_shard_size = max(1, min(partitions_per_task, partition_count // MIN_TASK_COUNT))
    shared_job = wrap_in_task(job)
    blocks = [delayed(_assign_partitions)(shared_job, block) for block in dataset.blocks]
    shards = list(shuffle_blocks(blocks, range(partition_count), max_shard_size))
    search_partitions = [
        delayed(TrainingJob.gather_partition)(
            shared_job, next(shard.blocks for shard in shards if index in shard.partitions), index
        )
        for index in job.plan.get_search_partitions()
    ]
    tuned_job = delayed(_search_hyperparameters)(shared_job, search_partitions, n_jobs)
    tasks = [delayed(_train_shard)(tuned_job, shard.blocks, shard.partitions) for shard in shards]
    job, shard_results = dask.compute(tuned_job, tasks)
    return job.plan.assemble_model([result for results in shard_results for result in results])


def wrap_in_task(value: object) -> Any:
    """Make `value` one graph key, which each worker receives once and Dask does not traverse."""
    return delayed(lambda: value)()


def _sample_block(block: RowBlock, class_fractions: NDArray[np.float64], seed: int) -> RowBlock:
    """Sample by global row index, so that the result is independent of the chunking."""
    indices, uniform = block.row_indices, np.zeros(0)
    if len(indices):
        first_index = int(indices[0])
        rng = np.random.Generator(np.random.PCG64(seed).advance(first_index))
        uniform = rng.random(int(indices[-1]) + 1 - first_index)[indices - indices[0]]
    return block.filter_rows(uniform < class_fractions[block.label_codes])


def _assign_partitions(job: TrainingJob, block: RowBlock) -> RowBlock:
    """Assign each row to its primary partition, and a copy to its overlap partition, if any."""
    if not len(block.row_indices):
        return block
    primary, overlap = job.plan.assign_partitions(convert_features(block.X))
    overlap_rows = np.flatnonzero(overlap >= 0)
    block = block.take_rows(np.concatenate([np.arange(len(primary)), overlap_rows]))
    return block._replace(partition_indices=np.concatenate([primary, overlap[overlap_rows]]))


def _search_hyperparameters(
    job: TrainingJob, partitions: list[Partition], n_jobs: int | None
) -> TrainingJob:
    return job._replace(plan=job.plan.search_hyperparameters(partitions, n_jobs))


def _train_shard(job: TrainingJob, blocks: list[RowBlock], partitions: range) -> list[bytes]:
    merged = [concatenate_blocks(blocks)]
    return [job.plan.train_partition(job.gather_partition(merged, index)) for index in partitions]
