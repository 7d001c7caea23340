"""The committee classifier and the single kernel perceptron."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ._base import BaseClassifier
from ._comite import describe_committees
from ._schema_options import ColumnTypes, DateOrder, DecimalSeparator

Kernel = Literal["rbf", "laplace", "poly", "linear"]
Gamma = float | Literal["scale"]
Scaling = Literal["standard", "range", "asinh", "rank", "none"]
ClassWeight = Literal["balanced"] | Mapping[Any, float]


@dataclass(frozen=True, eq=False)
class Committee:
    """The members for one class pair, hyperparameter set and k-means partition (`cell`)."""

    cell: int
    classes: tuple[Any, Any]
    kernel: Kernel
    gamma: float | None
    softness: float
    margin: float
    n_members: int
    min_distance: float
    distances: NDArray[np.float64] = field(repr=False)


class KernelClassifier(BaseClassifier):
    """The fitted attributes of a model made of kernel perceptrons."""

    @property
    def committees_(self) -> list[Committee]:
        """One committee per partition, hyperparameter set and class pair."""
        items = json.loads(describe_committees(self._get_model()))
        for item in items:
            item["classes"] = tuple(self.classes_[item["classes"]].tolist())
            item["distances"] = np.reshape(item["distances"], (item["n_members"],) * 2)
        return [Committee(**item) for item in items]

    @property
    def support_(self) -> NDArray[np.intp]:
        """The indices of the training rows with a nonzero coefficient."""
        return self._get_attribute("support_indices").astype(np.intp)

    @property
    def coef_(self) -> NDArray[np.float64]:
        """For the linear kernel, the weights of each class pair, in the units of X."""
        return self._get_hyperplanes()[:, :-1].copy()

    @property
    def intercept_(self) -> NDArray[np.float64]:
        """For the linear kernel, the intercept of each class pair."""
        return self._get_hyperplanes()[:, -1].copy()

    def to_onnx(self, path: str | os.PathLike[str]) -> None:
        """Export the model, with its preprocessing, as an ONNX graph.

        The input is the float32 matrix `X` or, if some columns are text, one input of shape
        (n_samples, 1) per column. The outputs are `label` and `probabilities`.
        """
        self._get_model().to_onnx(path)

    def _get_hyperplanes(self) -> NDArray[np.float64]:
        return self._get_attribute(
            "hyperplanes",
            "kernel='linear', combine='mean', cell_size=0, numeric columns, "
            "and a scaling other than 'asinh' or 'rank'",
        )


class CommitteeClassifier(KernelClassifier):
    """A committee of balanced kernel perceptrons with a built-in hyperparameter search.

    A parameter that is None is selected from the data; a specified value is used unchanged. For
    `kernel`, `gamma`, `softness` and `margin`, a list specifies one value per blended model.
    `scoring` also accepts scikit-learn's names, such as "neg_log_loss" and "roc_auc".

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Defined only if all column names of X are strings.
    held_out_error_ : float or None
        The estimated generalization error; None if no rows were held out.
    best_params_ : dict
        The selected hyperparameters. `set_params(**best_params_)` skips the search.
    threshold_ : float or None
        The probability threshold that `threshold` resolved to.
    committees_ : list of Committee
    support_ : ndarray of shape (n_support,)
    coef_ : ndarray of shape (n_pairs, n_features)
        Only for the linear kernel. A pair's score is positive for its second class.
    intercept_ : ndarray of shape (n_pairs,)
    """

    _learner_name = "committee"

    def __init__(
        self,
        *,
        kernel: Kernel | Sequence[Kernel] | None = None,
        gamma: Gamma | Sequence[Gamma] | None = None,
        degree: int = 3,
        coef0: float = 1.0,
        softness: float | Sequence[float] | None = None,
        margin: float | Sequence[float] | None = None,
        n_members: int = 10,
        min_distance: float | None = None,
        balance: bool = True,
        combine: Literal["mean", "vote", "weighted-vote"] = "mean",
        scaling: Scaling | None = None,
        calibrate: bool = True,
        class_weight: ClassWeight | None = None,
        threshold: float | str | None = None,
        pos_label: Any = None,
        cv: Any = None,
        scoring: str | None = None,
        cell_size: int | None = None,
        max_epochs: int | None = None,
        column_types: ColumnTypes | None = None,
        decimal: DecimalSeparator | None = None,
        date_order: DateOrder | None = None,
        time_limit: float | None = None,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
        verbose: bool | int = False,
    ) -> None:
        self._store_params(locals())


class KernelPerceptron(KernelClassifier):
    """A single kernel perceptron, which is not balanced by default.

    It has the parameters and attributes of `CommitteeClassifier`, except for `n_members`,
    `min_distance` and `combine`.
    """

    _learner_name = "kernel-perceptron"

    def __init__(
        self,
        *,
        kernel: Kernel | Sequence[Kernel] | None = None,
        gamma: Gamma | Sequence[Gamma] | None = None,
        degree: int = 3,
        coef0: float = 1.0,
        softness: float | Sequence[float] | None = None,
        margin: float | Sequence[float] | None = None,
        balance: bool = False,
        scaling: Scaling | None = None,
        calibrate: bool = True,
        class_weight: ClassWeight | None = None,
        threshold: float | str | None = None,
        pos_label: Any = None,
        cv: Any = None,
        scoring: str | None = None,
        cell_size: int | None = None,
        max_epochs: int | None = None,
        column_types: ColumnTypes | None = None,
        decimal: DecimalSeparator | None = None,
        date_order: DateOrder | None = None,
        time_limit: float | None = None,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
        verbose: bool | int = False,
    ) -> None:
        self._store_params(locals())
