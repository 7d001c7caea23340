"""Rosenblatt's perceptron."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._schema_options import ColumnTypes, DateOrder, DecimalSeparator
from ._sklearn_compatible import (
    AFFINE_PREPROCESSING,
    IncrementalClassifier,
    RawScoreClassifier,
    copy_read_only,
)

if TYPE_CHECKING:
    from typing_extensions import Self


class Perceptron(IncrementalClassifier, RawScoreClassifier):
    """The perceptron, with the parameters and defaults of scikit-learn's `Perceptron`.

    Multiclass problems are trained one-vs-rest.
    """

    _learner_name = "perceptron"
    _keeps_all_columns = True
    initial_weights: Any

    def __init__(
        self,
        *,
        penalty: str | None = None,
        alpha: float = 1e-4,
        l1_ratio: float = 0.15,
        fit_intercept: bool = True,
        max_iter: int = 1000,
        tol: float | None = 1e-3,
        shuffle: bool = True,
        eta0: float = 1.0,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 5,
        warm_start: bool = False,
        variant: str = "plain",
        initial_weights: Any = 0.0,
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
        random_state: Any = 0,
        verbose: bool | int = False,
    ) -> None:
        self._store_params(locals())

    def fit(  # type: ignore[override]
        self,
        X: Any,
        y: ArrayLike,
        coef_init: ArrayLike | None = None,
        intercept_init: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Fit the model to X and y, starting from `coef_init` and `intercept_init` if specified."""
        if coef_init is None and intercept_init is None:
            if self._should_warm_start():
                return self._fit_incrementally(X, y, sample_weight, None, single_epoch=False)
            return super().fit(X, y, sample_weight, groups)
        intercepts = np.ravel(0.0 if intercept_init is None else intercept_init)
        zeros = np.zeros((len(intercepts), np.shape(X)[1])) if coef_init is None else None
        weights = np.atleast_2d(np.asarray(zeros if coef_init is None else coef_init))
        hyperplanes = np.column_stack([weights, np.broadcast_to(intercepts, len(weights))])
        original_weights, self.initial_weights = self.initial_weights, hyperplanes.ravel()
        try:
            return super().fit(X, y, sample_weight, groups)
        finally:
            self.initial_weights = original_weights

    def partial_fit(
        self,
        X: Any,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Train for one epoch on a batch, without calibrating.

        The first call requires `classes`. A column is scaled by the first batch in which it varies.
        """
        return self._fit_incrementally(X, y, sample_weight, classes, single_epoch=True)

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """Return `X @ coef_.T + intercept_`; with `calibrate=True`, the logits."""
        return self._compute_decision_scores(X)

    @property
    def coef_(self) -> NDArray[np.float64]:
        """Each hyperplane's weights, in the units of X."""
        return copy_read_only(self._get_attribute("hyperplanes", AFFINE_PREPROCESSING)[:, :-1])

    @property
    def intercept_(self) -> NDArray[np.float64]:
        """Each hyperplane's intercept."""
        return copy_read_only(self._get_attribute("hyperplanes", AFFINE_PREPROCESSING)[:, -1])

    @property
    def error_curve_(self) -> NDArray[np.float64]:
        """The training error rate of each epoch, averaged over the hyperplanes."""
        return np.asarray(self._get_attribute("training_curve"))

    @property
    def n_iter_(self) -> int:
        """The epoch count of the last fit; the maximum over the hyperplanes."""
        return int(self._get_attribute("epoch_count"))

    @property
    def t_(self) -> float:
        """One more than the number of training samples seen."""
        return float(self._get_attribute("samples_seen")) + 1
