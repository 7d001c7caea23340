"""AdaBoost."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._schema_options import ColumnTypes, DateOrder, DecimalSeparator
from ._sklearn_compatible import RawScoreClassifier


class AdaBoostClassifier(RawScoreClassifier):
    """AdaBoost (SAMME), with the parameters and defaults of scikit-learn's `AdaBoostClassifier`.

    `base` selects the weak learner. The perceptrons train on a weighted resample, and the kernel
    parameters are never searched.
    """

    _learner_name = "adaboost"
    _keeps_all_columns = True

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 50,
        learning_rate: float = 1.0,
        base: str = "stump",
        base_epochs: int = 5,
        kernel: str = "rbf",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 1.0,
        softness: float = 0.0,
        scaling: str = "none",
        calibrate: bool = False,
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

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """Return the weighted vote, on scikit-learn's scale; with `calibrate=True`, the logits."""
        return self._compute_decision_scores(X)

    def staged_predict(self, X: Any) -> Iterator[NDArray[Any]]:
        """Yield `predict` after each round."""
        return (stage.predict(X) for stage in self._iterate_stages())

    def staged_predict_proba(self, X: Any) -> Iterator[NDArray[np.float64]]:
        """Yield `predict_proba` after each round."""
        return (stage.predict_proba(X) for stage in self._iterate_stages())

    def staged_decision_function(self, X: Any) -> Iterator[NDArray[np.float64]]:
        """Yield `decision_function` after each round."""
        return (stage.decision_function(X) for stage in self._iterate_stages())

    def staged_score(
        self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Iterator[float]:
        """Yield `score` after each round."""
        return (stage.score(X, y, sample_weight) for stage in self._iterate_stages())

    @property
    def n_estimators_(self) -> int:
        """The number of rounds that were used."""
        return len(self.estimator_weights_)

    @property
    def estimator_weights_(self) -> NDArray[np.float64]:
        """The weight of each round that was used."""
        return np.asarray(self._get_attribute("estimator_weights"))

    @property
    def estimator_errors_(self) -> NDArray[np.float64]:
        """The weighted error of each round that was used."""
        return np.asarray(self._get_attribute("training_curve"))

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        """The fraction of the total stump weight on each feature."""
        return np.asarray(self._get_attribute("feature_importances", "base='stump'"))

    @property
    def n_classes_(self) -> int:
        """The number of classes."""
        return len(self.classes_)

    def _iterate_stages(self) -> Iterator[AdaBoostClassifier]:
        for round_count in range(1, self.n_estimators_ + 1):
            stage = copy.copy(self)
            stage._model = self._model.truncate_rounds(round_count)
            yield stage

    def _get_learner_params(self) -> dict[str, Any]:
        params = self.get_params(deep=False)
        estimator = params.pop("estimator")
        if estimator is not None and not _is_stump(estimator):
            raise ValueError(
                "estimator must be None or DecisionTreeClassifier(max_depth=1) (use base for "
                f"another weak learner); got {estimator!r}"
            )
        return params


def _is_stump(estimator: Any) -> bool:
    from sklearn.tree import DecisionTreeClassifier  # Slow to import, and rarely needed.

    if not isinstance(estimator, DecisionTreeClassifier):
        return False
    stump = DecisionTreeClassifier(max_depth=1, random_state=estimator.random_state)
    return bool(estimator.get_params() == stump.get_params())
