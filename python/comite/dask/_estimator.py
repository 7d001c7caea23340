"""The estimator for Dask collections."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any

import dask
import dask.array as da
import numpy as np
from dask import delayed

from .._base import emit_warnings
from .._comite import create_plan
from .._committee import CommitteeClassifier
from .._labels import format_classes
from .._params import is_splitter
from .._progress import show_progress
from ._blocks import align_blocks, get_block_lengths, is_dask_collection, to_delayed_blocks
from ._training import (
    DistributedDataset,
    TrainingJob,
    create_dataset,
    sample_dataset,
    train_model,
    wrap_in_task,
)

if TYPE_CHECKING:
    from typing_extensions import Self


class DaskCommitteeClassifier(CommitteeClassifier):
    """`CommitteeClassifier` for Dask arrays and data frames, on the current scheduler.

    The calling process fits the preprocessor and the k-means partitions on a sample. The workers
    shuffle the rows by partition and train the partitions. The model does not depend on the worker
    count, and a lost worker's tasks are recomputed. Predictions for a Dask collection are lazy.

    The parameters are those of `CommitteeClassifier`, except that `cv` must be an integer and
    `time_limit` is not supported. `n_jobs` applies to the search; other tasks use one thread.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit on a Dask array or frame. The other arguments may be lazy or in memory.

        The data is read more than once, so persist it first if it is expensive to compute.
        """
        self._clear_model()
        self._check_fit_arguments(X, y)
        with show_progress(self._learner_name, self.verbose) as callback:
            update_progress = callback or (lambda fraction, stage: None)
            update_progress(0.0, "sampling")
            dataset = create_dataset(X, y, sample_weight, groups)
            target_name = None if isinstance(y, da.Array) else getattr(y, "name", None)
            job = self._create_job(dataset, target_name, has_groups=groups is not None)
            update_progress(0.0, f"training {job.plan.partition_count} partitions")
            model = train_model(dataset, job, self._get_n_jobs())
        self._set_model(model)
        emit_warnings(model.get_fit_warnings(), stacklevel=3)
        return self

    def to_local(self) -> CommitteeClassifier:
        """Return the fitted model as a `CommitteeClassifier`, which does not need Dask."""
        local = CommitteeClassifier(**self.get_params(deep=False))
        local._set_model(self._get_model())
        return local

    def predict(self, X: Any) -> Any:
        """Predict each row's class, as a Dask array if X is a Dask collection."""
        return self._predict_blockwise("predict", X, per_class=False)

    def predict_proba(self, X: Any) -> Any:
        """Predict class probabilities, as a Dask array if X is a Dask collection."""
        return self._predict_blockwise("predict_proba", X, per_class=True)

    def predict_log_proba(self, X: Any) -> Any:
        """Return the logarithm of `predict_proba`."""
        return self._predict_blockwise("predict_log_proba", X, per_class=True)

    def decision_function(self, X: Any) -> Any:
        """Return the logits: of `classes_[1]` for two classes, otherwise one column per class."""
        is_multiclass = len(self.to_local().classes_) > 2
        return self._predict_blockwise("decision_function", X, per_class=is_multiclass)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy, computed blockwise."""
        if not is_dask_collection(X):
            return self.to_local().score(X, y, sample_weight)
        model = wrap_in_task(self.to_local())
        blocks = zip(*align_blocks(X, y=y, sample_weight=sample_weight), strict=True)
        sums = dask.compute(*(delayed(_score_block)(model, *block) for block in blocks))
        correct_weight, total_weight = np.sum(sums, axis=0)
        return float(correct_weight / total_weight)

    def _check_fit_arguments(self, X: Any, y: Any) -> None:
        if not is_dask_collection(X) or X.ndim != 2:
            raise TypeError(f"X must be a 2-D Dask array or a Dask data frame; got {type(X)}")
        if y is None:
            raise ValueError("fit requires y to be passed, but the target y is None")
        if is_splitter(self.cv):
            raise ValueError(f"cv must be an integer on Dask; got {self.cv!r}")

    def _create_job(
        self, dataset: DistributedDataset, target_name: object, has_groups: bool
    ) -> TrainingJob:
        _, classes, counts, weight_sums = dataset.class_counts
        learner = self._create_learner(classes)
        sample = sample_dataset(dataset, json.loads(learner.get_params())["random_state"])
        template, _ = self._validate_training_data(sample.X, classes[sample.label_codes])
        template = template._replace(
            features=[],
            label_codes=template.label_codes[:0],
            # The sample omits a class of zero weight, so use the classes of the full data set.
            class_names=format_classes(classes),
            target_name=target_name if isinstance(target_name, str) else None,
        )
        data = sample.to_training_data(template, has_groups)
        row_count = int(counts.sum())
        plan = create_plan(learner, data, row_count, weight_sums.tolist(), self._get_n_jobs())
        return TrainingJob(plan, template, has_groups)

    def _predict_blockwise(self, method: str, X: Any, per_class: bool) -> Any:
        local = self.to_local()
        if not is_dask_collection(X):
            return getattr(local, method)(X)
        dtype = local.classes_.dtype if method == "predict" else np.float64
        meta = np.empty((0, len(local.classes_)) if per_class else 0, dtype)
        model = wrap_in_task(local.set_params(n_jobs=1))
        tasks = [delayed(_predict_block)(model, method, b, meta) for b in to_delayed_blocks(X)]
        arrays = [
            da.from_delayed(task, (length, *meta.shape[1:]), meta=meta)
            for task, length in zip(tasks, get_block_lengths(X), strict=True)
        ]
        return da.concatenate(arrays)


def _predict_block(model: CommitteeClassifier, method: str, block: Any, empty: Any) -> Any:
    return getattr(model, method)(block) if block.shape[0] else empty


def _score_block(
    model: CommitteeClassifier, X: Any, y: Any, sample_weight: Any
) -> tuple[float, float]:
    """Return the weight of the correctly classified rows, and the total weight."""
    total = len(y) if sample_weight is None else float(np.sum(sample_weight))
    return (model.score(X, y, sample_weight) * total if total else 0.0), total
