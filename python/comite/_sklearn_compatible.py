"""Base classes of the estimators that reimplement one of scikit-learn's."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_consistent_length
from sklearn.utils.validation import validate_data

from ._base import BaseClassifier, emit_warnings
from ._comite import Model
from ._inputs import TrainingData, count_rows, get_column_names
from ._labels import (
    check_sample_weight,
    encode_label_batch,
    encode_values,
    format_classes,
    get_label_kind,
)

if TYPE_CHECKING:
    from typing_extensions import Self

# The condition under which weights can be expressed in the units of X.
AFFINE_PREPROCESSING = "numeric columns, and a scaling other than 'asinh' or 'rank'"


class CompatibleClassifier(BaseClassifier):
    """A classifier that replaces the scikit-learn class of the same name."""

    # scikit-learn's classes take no groups, so by default only a splitter receives routed ones.
    __metadata_request__fit = {"groups": False}


class RawScoreClassifier(CompatibleClassifier):
    """A classifier whose decision function is uncalibrated by default, as in scikit-learn."""

    def _compute_decision_scores(self, X: Any) -> NDArray[np.float64]:
        """Return raw scores, or logits if raw scores could contradict `predict` or omit a class."""
        if self.calibrate or len(self._get_attribute("trained_class_indices")) < len(self.classes_):
            return super().decision_function(X)
        scores = self._run_prediction(Model.predict_raw_scores, X)
        return scores[:, 0] if scores.shape[1] == 1 else scores


class IncrementalClassifier(CompatibleClassifier):
    """A classifier that supports `partial_fit` and `warm_start`."""

    def _get_learner_params(self) -> dict[str, Any]:
        params = self.get_params(deep=False)
        del params["warm_start"]
        return params

    def _should_warm_start(self) -> bool:
        return self.warm_start and self.__sklearn_is_fitted__()

    def _fit_incrementally(
        self, X: Any, y: Any, sample_weight: Any, classes: Any, single_epoch: bool
    ) -> Self:
        model = self._model if self.__sklearn_is_fitted__() else None
        if classes is not None:
            classes, _ = encode_values(np.asarray(classes))
        if model is not None:
            if classes is not None and not np.array_equal(classes, self.classes_):
                raise ValueError(f"classes must remain {self.classes_!r}; got {classes!r}")
            classes, data = self.classes_, self._validate_next_batch(X, y, sample_weight)
        elif classes is None:
            raise ValueError("classes must be passed on the first call to partial_fit.")
        else:
            data, _ = self._validate_training_data(X, y, sample_weight)
        # One batch may cover only a part of each column's range.
        options = self._create_schema_options(get_column_names(X))._replace(records_ranges=False)
        data = data._replace(schema_options=options)
        if single_epoch and getattr(self, "class_weight", None) == "balanced":
            raise ValueError(
                "class_weight 'balanced' is not supported for partial_fit, because one batch does "
                "not determine the class frequencies; pass a weight for each class"
            )
        learner = self._create_learner(classes)
        data = _set_labels(data, y, classes)
        model = learner.fit_incrementally(model, data, single_epoch, self._get_n_jobs())
        self._set_model(model)
        emit_warnings(model.get_fit_warnings(), stacklevel=4)
        return self

    def _validate_next_batch(self, X: Any, y: ArrayLike, sample_weight: Any) -> TrainingData:
        """Validate a batch against the first one. The labels are left empty."""
        if y is None:
            validate_data(self, X, y, reset=False, skip_check_array=True)
        features = self._validate_features(X)
        row_count = count_rows(features)
        check_consistent_length(range(row_count), y)
        weights = check_sample_weight(sample_weight, row_count)
        return TrainingData(features, "", "", [], np.empty(0, np.uint32), sample_weight=weights)


def copy_read_only(values: ArrayLike) -> NDArray[np.float64]:
    """Return a read-only copy, because writes would not update the Rust model."""
    copy = np.array(values, np.float64)
    copy.flags.writeable = False
    return copy


def _set_labels(data: TrainingData, y: ArrayLike, classes: NDArray[Any]) -> TrainingData:
    """Encode y against all `classes`, of which a batch may contain only some."""
    batch_classes, codes = encode_label_batch(y)
    indices = {label: index for index, label in enumerate(classes.tolist())}
    unknown = [label for label in batch_classes.tolist() if label not in indices]
    if unknown:
        raise ValueError(f"y has labels {unknown} that are not among the classes {list(indices)}")
    class_indices = np.array([indices[label] for label in batch_classes.tolist()], np.uint32)
    return data._replace(
        label_kind=get_label_kind(classes),
        label_dtype=classes.dtype.str,
        class_names=format_classes(classes),
        label_codes=class_indices[codes],
    )
