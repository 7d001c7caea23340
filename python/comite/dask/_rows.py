"""Blocks of training rows, and their class counts."""

from __future__ import annotations

import sys
import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from .._columns import is_frame
from .._comite import validate_label_codes
from .._inputs import TrainingData, convert_features
from .._labels import (
    as_label_vector,
    check_sample_weight,
    encode_groups,
    encode_label_batch,
    encode_values,
)


class RowBlock(NamedTuple):
    """A block of X and its per-row arrays. `row_indices` refer to the full data set."""

    X: Any
    label_codes: NDArray[np.uint32]
    sample_weight: NDArray[np.float64]
    group_hashes: NDArray[np.uint32]
    row_indices: NDArray[np.uintp]
    partition_indices: NDArray[np.int64]

    def take_rows(self, indices: NDArray[np.intp]) -> RowBlock:
        X, arrays = self.X, self[1:]
        X = X.iloc[indices] if is_frame(X, "pandas") else X[indices]
        return RowBlock._make([X, *(array[indices] for array in arrays)])

    def filter_rows(self, mask: NDArray[np.bool_]) -> RowBlock:
        return self.take_rows(np.flatnonzero(mask))

    def to_training_data(self, template: TrainingData, has_groups: bool) -> TrainingData:
        return template._replace(
            features=convert_features(self.X),
            label_codes=self.label_codes,
            sample_weight=self.sample_weight,
            group_codes=encode_values(self.group_hashes)[1] if has_groups else None,
        )


class ClassCounts(NamedTuple):
    """`row_count` includes rows of zero weight; `counts` and `weight_sums` are per class."""

    row_count: int
    classes: NDArray[Any]
    counts: NDArray[np.int64]
    weight_sums: NDArray[np.float64]


def count_classes(y: Any, sample_weight: Any) -> ClassCounts:
    if len(y) == 0:
        return ClassCounts(0, np.asarray(y).ravel(), np.zeros(0, np.int64), np.zeros(0))
    classes, codes = encode_label_batch(y)
    weights = _check_weights(sample_weight, len(codes))
    counts = np.bincount(codes[weights > 0], minlength=len(classes))
    return ClassCounts(len(codes), classes, counts, np.bincount(codes, weights).astype(float))


def merge_class_counts(blocks: Sequence[ClassCounts]) -> ClassCounts:
    blocks = [block for block in blocks if block.row_count]
    if not blocks:
        raise ValueError("the training set has no rows")
    row_counts, block_classes, counts, weight_sums = zip(*blocks, strict=True)
    classes, codes = encode_values(np.concatenate(block_classes))
    if 2 * len(classes) > sum(row_counts):
        # Ids are mostly distinct, and the check depends only on the class and row counts.
        validate_label_codes(
            np.arange(sum(row_counts), dtype=np.uint32) % len(classes), len(classes)
        )
    return ClassCounts(
        sum(row_counts),
        classes,
        np.bincount(codes, np.concatenate(counts)).astype(np.int64),
        np.bincount(codes, np.concatenate(weight_sums)).astype(float),
    )


def create_row_block(
    X: Any, y: Any, sample_weight: Any, groups: Any, row_offset: int, classes: NDArray[Any]
) -> RowBlock:
    """Return the rows of positive weight, with indices that start at `row_offset`."""
    row_count = X.shape[0]
    if any(array is not None and len(array) != row_count for array in (y, sample_weight, groups)):
        raise ValueError("X, y, sample_weight and groups must have the same chunk sizes")
    block_classes, codes = encode_values(as_label_vector(y))
    block = RowBlock(
        X=X.tocsr() if hasattr(X, "tocsr") else X,
        label_codes=np.searchsorted(classes, block_classes).astype(np.uint32)[codes],
        sample_weight=_check_weights(sample_weight, row_count),
        group_hashes=np.zeros(row_count, np.uint32) if groups is None else _hash_groups(groups),
        row_indices=np.arange(row_offset, row_offset + row_count, dtype=np.uintp),
        partition_indices=np.zeros(row_count, np.int64),
    )
    return block if block.sample_weight.all() else block.filter_rows(block.sample_weight > 0)


def concatenate_blocks(blocks: Sequence[RowBlock]) -> RowBlock:
    matrices, *arrays = zip(*blocks, strict=True)
    return RowBlock(_stack_features(matrices), *map(np.concatenate, arrays))


def _stack_features(blocks: Sequence[Any]) -> Any:
    if scipy.sparse.issparse(blocks[0]):
        return scipy.sparse.vstack(blocks, format="csr")
    if not is_frame(blocks[0], "pandas"):
        return np.concatenate(blocks)
    # pandas.concat drops the categorical dtype if the blocks have different categories.
    dtypes = dict.fromkeys(blocks[0].select_dtypes("category").columns, "category")
    return sys.modules["pandas"].concat(blocks, ignore_index=True).astype(dtypes)


def _check_weights(sample_weight: Any, row_count: int) -> NDArray[np.float64]:
    weights = check_sample_weight(sample_weight, row_count) if row_count else None
    if weights is None:
        return np.ones(row_count)
    if weights.min() < 0:
        raise ValueError(f"sample_weight must not be negative; got {weights.min()}")
    return weights


def _hash_groups(groups: Any) -> NDArray[np.uint32]:
    """Hash groups consistently across blocks. A collision only puts two groups in one fold."""
    uniques, codes = encode_groups(groups)
    return np.array([zlib.crc32(str(group).encode()) for group in uniques], np.uint32)[codes]
