"""The support vector classifier."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse
from sklearn.utils import Tags, _safe_indexing, compute_class_weight
from sklearn.utils.metaestimators import available_if

from ._comite import Model, get_attribute
from ._inputs import Features
from ._schema_options import ColumnTypes, DateOrder, DecimalSeparator
from ._sklearn_compatible import CompatibleClassifier

if TYPE_CHECKING:
    from typing_extensions import Self


def _resolve_probability(probability: object) -> object:
    """scikit-learn's default is "deprecated" from version 1.9, which means False."""
    return False if isinstance(probability, str) and probability == "deprecated" else probability


def _has_probabilities(model: SVC) -> bool:
    if not _resolve_probability(model.probability):
        raise AttributeError("predict_proba is not available when probability=False")
    return True


class SVC(CompatibleClassifier):
    """A C-support vector classifier, with the parameters and defaults of scikit-learn's `SVC`.

    `kernel` may also be a callable.

    Attributes
    ----------
    support_vectors_ : rows of X
        Set by `fit` and preserved by pickle, but not by `save`.
    """

    _learner_name = "svm"
    _keeps_all_columns = True

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: str | Callable[[Any, Any], Any] = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool = False,
        tol: float = 1e-3,
        cache_size: float = 200,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        scaling: str = "none",
        class_weight: Any = None,
        threshold: float | str | None = None,
        pos_label: Any = None,
        cv: Any = None,
        column_types: ColumnTypes | None = None,
        decimal: DecimalSeparator | None = None,
        date_order: DateOrder | None = None,
        time_limit: float | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool | int = False,
    ) -> None:
        self._store_params(locals())

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Fit the model to X and y. `sample_weight` scales C per row, and 0 excludes the row."""
        if self.kernel == "precomputed" and issparse(X):
            raise TypeError("Sparse precomputed kernels are not supported.")
        self._training_rows = X if callable(self.kernel) else None
        super().fit(self._apply_callable_kernel(X), y, sample_weight, groups)
        self.shape_fit_ = (len(np.asarray(y)), self.n_features_in_)
        self.class_weight_ = self._compute_class_weights(y)
        if callable(self.kernel) or self.kernel == "precomputed":
            self.support_vectors_ = np.empty((0, 0))
        else:
            self.support_vectors_ = _take_rows(X, self.support_)
        return self

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """Return the decision values; for multiclass 'ovr', the votes per class."""
        self._get_model()
        if len(self.classes_) == 2:
            return self._run_prediction(Model.predict_raw_scores, X)[:, 0]
        if self.decision_function_shape == "ovo":
            return -self._run_prediction(Model.predict_raw_scores, X)
        return self._run_prediction(Model.predict_votes, X)

    @available_if(_has_probabilities)
    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Predict class probabilities, in the order of `classes_`."""
        return super().predict_proba(X)

    @available_if(_has_probabilities)
    def predict_log_proba(self, X: Any) -> NDArray[np.float64]:
        """Return the logarithm of `predict_proba`."""
        return super().predict_log_proba(X)

    @property
    def support_(self) -> NDArray[np.int32]:
        """The indices of the support vectors in X, grouped by class."""
        return np.asarray(self._get_attribute("support_indices"), np.int32)

    @property
    def n_support_(self) -> NDArray[np.int32]:
        """The number of support vectors of each class."""
        support_counts = self._get_attribute("support_counts")
        counts = np.zeros(len(self.classes_), np.int32)
        counts[self._get_attribute("trained_class_indices")] = support_counts
        return counts

    @property
    def dual_coef_(self) -> NDArray[np.float64]:
        """The signed coefficients, of shape (n_classes - 1, n_SV), in scikit-learn's layout."""
        return np.asarray(-self._get_sign() * self._get_attribute("dual_coefficients"))

    @property
    def coef_(self) -> NDArray[np.float64]:
        """For the linear kernel, the weights of each class pair, in the units of X."""
        hyperplanes = self._get_attribute("hyperplanes", "kernel='linear' and numeric columns")
        return np.asarray(self._get_sign() * hyperplanes[:, :-1])

    @property
    def intercept_(self) -> NDArray[np.float64]:
        """The intercept of each class pair."""
        hyperplanes = get_attribute(self._get_model(), "hyperplanes")
        biases = self._get_attribute("biases") if hyperplanes is None else hyperplanes[:, -1]
        return self._get_sign() * np.array(biases)

    @property
    def n_iter_(self) -> NDArray[np.int32]:
        """The solver's iteration count for each class pair."""
        return np.array(self._get_attribute("iteration_counts"), np.int32)

    @property
    def fit_status_(self) -> int:
        """0 if the solver converged, else 1."""
        return int(not self._get_attribute("converged"))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if self.kernel == "precomputed":
            tags.input_tags.pairwise = True
            tags.input_tags.sparse = False
        return tags

    def _get_sign(self) -> float:
        """In scikit-learn, a positive multiclass value predicts the pair's first class."""
        self._get_model()
        return 1.0 if len(self.classes_) == 2 else -1.0

    def _compute_class_weights(self, y: ArrayLike) -> NDArray[np.float64]:
        if self.class_weight is None:
            return np.ones(len(self.classes_))
        return compute_class_weight(self.class_weight, classes=self.classes_, y=np.ravel(y))

    def _apply_callable_kernel(self, X: Any) -> Any:
        training_rows = vars(self).get("_training_rows")
        if training_rows is None or not callable(self.kernel):
            return X
        values = self.kernel(X, training_rows)
        return values.toarray() if issparse(values) else values

    def _validate_features(self, X: Any) -> Features:
        return super()._validate_features(self._apply_callable_kernel(X))

    def _get_learner_params(self) -> dict[str, Any]:
        params = self.get_params(deep=False)
        shape = params.pop("decision_function_shape")
        if shape not in ("ovr", "ovo"):
            raise ValueError(f"decision_function_shape must be ovr or ovo; got {shape!r}")
        params["calibrate"] = _resolve_probability(params.pop("probability"))
        if not isinstance(params["calibrate"], bool | np.bool_):
            raise ValueError(f"probability must be True or False; got {self.probability!r}")
        del params["cache_size"]
        return params | ({"kernel": "precomputed"} if callable(self.kernel) else {})

    @classmethod
    def _to_estimator_params(cls, params: dict[str, Any]) -> dict[str, Any]:
        converted = {"probability": params["calibrate"], "C": float(params["C"])}
        return super()._to_estimator_params(params) | converted


def _take_rows(X: Any, indices: NDArray[np.int32]) -> Any:
    """Return rows of X, as float64 if X is dense and numeric. Sparse input stays sparse."""
    if issparse(X):
        return X.tocsr()[indices]
    rows = np.asarray(
        _safe_indexing(X, indices) if hasattr(X, "columns") else np.asarray(X)[indices]
    )
    return rows.astype(np.float64) if rows.dtype.kind in "biuf" else rows
