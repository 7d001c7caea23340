"""The base estimator: scikit-learn's API around one Rust model."""

from __future__ import annotations

import functools
import inspect
import json
import os
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_consistent_length
from sklearn.utils.validation import check_is_fitted, validate_data

from ._comite import Learner, Model, get_attribute
from ._docstrings import add_parameters_section
from ._inputs import (
    Features,
    Split,
    TrainingData,
    convert_features,
    count_columns,
    count_rows,
    get_column_names,
    is_float_matrix,
    select_columns,
)
from ._labels import (
    check_sample_weight,
    encode_groups,
    encode_labels,
    format_classes,
    get_label_kind,
    parse_classes,
)
from ._params import (
    check_n_jobs,
    check_probability_threshold,
    decode_params,
    encode_params,
    is_splitter,
)
from ._progress import show_progress
from ._schema_options import (
    SchemaOptions,
    deserialize_schema_params,
    resolve_column_types,
    serialize_schema_params,
)

if TYPE_CHECKING:
    from typing_extensions import Self

    from ._comite import WarningRecord

Output = TypeVar("Output")


class BaseClassifier(ClassifierMixin, BaseEstimator):
    """A subclass sets `_learner_name`, and lists that learner's parameters in its constructor.

    Saved pickles contain each estimator's module and class name and its instance attributes,
    private ones included. Renaming one requires a migration in `__setstate__`.
    """

    _learner_name: ClassVar[str]
    # A drop-in replacement must use every column, as scikit-learn's class does.
    _keeps_all_columns: ClassVar[bool] = False
    _default_params: ClassVar[dict[str, Any]] = {}
    _model: Model

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        parameters = inspect.signature(cls.__init__).parameters.values()
        defaults = {p.name: p.default for p in parameters if p.default is not p.empty}
        # Inherited defaults take precedence, so a subclass cannot change the meaning of None.
        cls._default_params = defaults | cls._default_params
        if "_learner_name" in vars(cls) and cls.__doc__:
            cls.__doc__ = add_parameters_section(cls.__doc__, cls._learner_name, defaults)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Set each parameter that was added after the pickle was written to its default."""
        super().__setstate__(self._default_params | state)

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Fit the model to X and y.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            Text, categories, booleans, dates and missing values need no preprocessing.
        y : array-like of shape (n_samples,)
            Class labels.
        sample_weight : array-like of shape (n_samples,), optional
            Relative weights. A weight of 0 excludes the row.
        groups : array-like of shape (n_samples,), optional
            Rows of one group share a fold. If `cv` is a splitter, it receives the groups.

        Returns
        -------
        self
        """
        self._clear_model()
        data, classes = self._validate_training_data(X, y, sample_weight, groups)
        learner = self._create_learner(classes)
        with show_progress(self._learner_name, getattr(self, "verbose", False)) as callback:
            model = learner.fit(data, self._get_n_jobs(), callback)
        self._set_model(model)
        emit_warnings(model.get_fit_warnings(), stacklevel=3)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """Predict each row's class: the most probable one, unless `threshold` is set."""
        codes = self._run_prediction(Model.predict, X)
        return self.classes_[codes]

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Predict class probabilities, in the order of `classes_`."""
        return self._run_prediction(Model.predict_proba, X)

    def predict_log_proba(self, X: Any) -> NDArray[np.float64]:
        """Return the logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """Return the logits: of `classes_[1]` for two classes, otherwise one column per class."""
        logits = self._run_prediction(Model.predict_logits, X)
        return logits[:, 0] if logits.shape[1] == 1 else logits

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file that `comite.load` and the CLI can read."""
        self._get_model().save(path)

    @property
    def threshold_(self) -> float | None:
        """The probability from which the positive class is predicted.

        Assigning it changes `predict`, and sets `held_out_error_` to None.
        """
        return get_attribute(self._get_model(), "threshold")

    @threshold_.setter
    def threshold_(self, value: float | None) -> None:
        self._model = self._get_model().replace_threshold(check_probability_threshold(value))
        self.held_out_error_: float | None = None

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        tags.input_tags.string = True
        return tags

    @classmethod
    @functools.cache
    def _get_param_names(cls) -> list[str]:
        """Cached, because inspecting the signature takes longer than a small fit."""
        return super()._get_param_names()

    def _store_params(self, arguments: dict[str, Any]) -> None:
        """Store a constructor's `locals()` as attributes."""
        for name, value in arguments.items():
            if name != "self":
                setattr(self, name, value)

    def _get_learner_params(self) -> dict[str, Any]:
        """Return the parameters under their Rust names. Override it if the names differ."""
        return self.get_params(deep=False)

    @classmethod
    def _to_estimator_params(cls, params: dict[str, Any]) -> dict[str, Any]:
        """Invert `_get_learner_params`, for a loaded model."""
        return {name: params[name] for name in cls._get_param_names() if name in params}

    def _create_learner(self, classes: NDArray[Any]) -> Learner:
        params = encode_params(self._get_learner_params(), self._default_params, classes)
        return Learner(self._learner_name, json.dumps(params))

    def _get_n_jobs(self) -> int | None:
        return check_n_jobs(getattr(self, "n_jobs", None))

    def _validate_training_data(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None
    ) -> tuple[TrainingData, NDArray[Any]]:
        """Validate the arguments of `fit`, and return them with the classes."""
        features = convert_features(X, self)
        validate_data(self, X, y, skip_check_array=True)
        classes, codes = encode_labels(y)
        row_count = count_rows(features)
        if len(codes) != row_count or groups is not None:
            check_consistent_length(range(row_count), codes, groups)
        names, target_name = getattr(self, "feature_names_in_", None), getattr(y, "name", None)
        splits = self._create_splits(X, classes[codes], groups)
        data = TrainingData(
            features,
            label_kind=get_label_kind(classes),
            label_dtype=classes.dtype.str,
            class_names=format_classes(classes),
            label_codes=codes,
            feature_names=None if names is None else names.tolist(),
            target_name=target_name if isinstance(target_name, str) and target_name else None,
            sample_weight=check_sample_weight(sample_weight, row_count),
            group_codes=None if groups is None else encode_groups(groups)[1],
            splits=splits,
            schema_options=self._create_schema_options(get_column_names(X)),
        )
        return data, classes

    def _create_schema_options(self, names: list[Any] | None) -> SchemaOptions:
        kernel = getattr(self, "kernel", None)
        is_kernel_matrix = callable(kernel) or (isinstance(kernel, str) and kernel == "precomputed")
        return SchemaOptions(
            column_types=tuple(resolve_column_types(self, names, self.n_features_in_).items()),
            keep_all_columns=self._keeps_all_columns,
            records_ranges=not is_kernel_matrix,
            serialized_params=serialize_schema_params(self),
        )

    def _create_splits(self, X: Any, y: NDArray[Any], groups: Any) -> list[Split] | None:
        cv: Any = getattr(self, "cv", None)
        if not is_splitter(cv):
            return None
        pairs = cv.split(X, y, groups) if hasattr(cv, "split") else cv
        # Indexing resolves boolean masks and negative indices as scikit-learn does.
        row_indices = np.arange(len(y), dtype=np.uintp)
        try:
            splits = [Split(row_indices[train], row_indices[test]) for train, test in pairs]
        except IndexError as error:
            raise ValueError(f"cv must yield row indices; {error}") from None
        if not splits:
            raise ValueError(f"cv must yield at least one split; got none from {cv!r}")
        return splits

    def _clear_model(self) -> None:
        """Prevent a failed fit from leaving the previous model with the new feature names."""
        if self.__sklearn_is_fitted__():
            del self._model

    def _set_model(self, model: Model, metadata: dict[str, Any] | None = None) -> None:
        """Set the fitted attributes from `model`."""
        metadata = metadata or json.loads(model.get_metadata())
        names = metadata["feature_names"]
        self._model = model
        self.classes_ = parse_classes(metadata)
        self.n_features_in_: int = metadata["feature_count"]
        if names is not None:
            self.feature_names_in_ = np.array(names, dtype=object)
        self.held_out_error_ = metadata["held_out_error"]
        self.best_params_: dict[str, Any] = metadata["best_params"]
        # A model trained by the CLI must accept frames with extra columns, such as the target.
        self._matches_by_name = metadata["label_dtype"] is None and names is not None

    @classmethod
    def _from_model(cls, model: Model, metadata: dict[str, Any]) -> Self:
        params = decode_params(metadata["params"], metadata["class_names"], parse_classes(metadata))
        params |= deserialize_schema_params(metadata["schema_params"])
        estimator = cls(**cls._to_estimator_params(params))
        estimator._set_model(model, metadata)
        return estimator

    def _get_model(self) -> Model:
        if "_model" not in vars(self):
            check_is_fitted(self)
        return self._model

    def _get_attribute(self, name: str, requirement: str = "a model of this class") -> Any:
        value = get_attribute(self._get_model(), name)
        if value is None:
            raise AttributeError(f"this attribute requires {requirement}")
        return value

    def _validate_features(self, X: Any) -> Features:
        """Validate X against the training data. Matching input skips scikit-learn's slow checks."""
        model = self._get_model()
        names = None if is_float_matrix(X) else get_column_names(X)
        if self._matches_by_name and names and all(isinstance(name, str) for name in names):
            return convert_features(select_columns(X, model.find_features(names)), self)
        features = convert_features(X, self)
        expected_names = getattr(self, "feature_names_in_", None)
        names_match = names == (None if expected_names is None else expected_names.tolist())
        if not names_match or count_columns(features) != self.n_features_in_:
            validate_data(self, X, reset=False, skip_check_array=True)
        return features

    def _run_prediction(
        self,
        method: Callable[[Model, Features, int | None], tuple[Output, list[WarningRecord]]],
        X: Any,
    ) -> Output:
        features = self._validate_features(X)
        output, records = method(self._model, features, self._get_n_jobs())
        emit_warnings(records, stacklevel=4)
        return output


def emit_warnings(records: list[WarningRecord], stacklevel: int) -> None:
    for record in records:
        category = ConvergenceWarning if record["is_convergence"] else UserWarning
        warnings.warn(record["message"], category, stacklevel=stacklevel)
