"""Gradient-boosted trees."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._onnx import ExportableClassifier
from ._schema_options import ColumnTypes, DateOrder, DecimalSeparator


class BoostedTreesClassifier(ExportableClassifier):
    """Gradient-boosted trees on histograms, with the number of trees selected on held-out rows.

    A parameter that is None is selected from the size of the data. Missing values, categorical
    columns and sparse matrices need no preprocessing.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Defined only if all column names of X are strings.
    held_out_error_ : float or None
        The estimated generalization error; None if no rows were held out.
    best_params_ : dict
        The selected number of trees. `set_params(**best_params_)` skips early stopping.
    n_estimators_ : int
    loss_curve_ : ndarray of shape (n_estimators_,)
    feature_importances_ : ndarray of shape (n_features_in_,)
    """

    _learner_name = "boosted-trees"

    def __init__(
        self,
        *,
        n_estimators: int | None = None,
        learning_rate: float = 0.1,
        max_leaf_nodes: int | None = None,
        min_samples_leaf: int | None = None,
        l2_regularization: float = 0.3,
        max_features: float | None = None,
        early_stopping: bool = True,
        scaling: str | None = None,
        calibrate: bool = True,
        class_weight: Any = None,
        threshold: float | str | None = None,
        pos_label: Any = None,
        cv: Any = None,
        time_limit: float | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool | int = False,
        column_types: ColumnTypes | None = None,
        decimal: DecimalSeparator | None = None,
        date_order: DateOrder | None = None,
    ) -> None:
        self._store_params(locals())

    @property
    def n_estimators_(self) -> int:
        """The number of trees."""
        return len(self.loss_curve_)

    @property
    def loss_curve_(self) -> NDArray[np.float64]:
        """The mean log loss of the training rows after each round."""
        return np.asarray(self._get_attribute("training_curve"))

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        """Each column's fraction of the total split gain; all zero if no tree has a split."""
        return np.asarray(self._get_attribute("feature_importances"))
