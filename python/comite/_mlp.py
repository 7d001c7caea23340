"""The multi-layer perceptron."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.metaestimators import available_if

from ._schema_options import ColumnTypes, DateOrder, DecimalSeparator
from ._sklearn_compatible import AFFINE_PREPROCESSING, IncrementalClassifier, copy_read_only

if TYPE_CHECKING:
    from typing_extensions import Self

    from ._comite import Model


class MLPClassifier(IncrementalClassifier):
    """A multi-layer perceptron, with the parameters and defaults of scikit-learn's `MLPClassifier`.

    Multilabel targets are not supported. `tol=None` runs all `max_iter` epochs. Textbook
    backpropagation is `loss="squared_error", solver="sgd", batch_size=1, momentum=0`.
    """

    _learner_name = "mlp"
    # The epochs before the last call to `fit` or `partial_fit`.
    _previous_epoch_count = 0
    _keeps_all_columns = True

    def __init__(
        self,
        hidden_layer_sizes: int | Sequence[int] = (100,),
        activation: str = "relu",
        *,
        solver: str = "adam",
        alpha: float = 1e-4,
        batch_size: int | str = "auto",
        learning_rate: str = "constant",
        learning_rate_init: float = 1e-3,
        power_t: float = 0.5,
        max_iter: int = 200,
        shuffle: bool = True,
        tol: float | None = 1e-4,
        warm_start: bool = False,
        momentum: float = 0.9,
        nesterovs_momentum: bool = True,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-8,
        n_iter_no_change: int = 10,
        max_fun: int = 15000,
        loss: str = "log_loss",
        initial_weights: tuple[float, float] | None = None,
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

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Fit the model to X and y; with `warm_start`, from the weights of the previous fit."""
        if self._should_warm_start():
            return self._fit_incrementally(X, y, sample_weight, None, single_epoch=False)
        return super().fit(X, y, sample_weight, groups)

    @available_if(lambda self: self.solver != "lbfgs")
    def partial_fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        classes: ArrayLike | None = None,
    ) -> Self:
        """Train for one epoch on a batch, without calibrating.

        The first call requires `classes`. A column is scaled by the first batch in which it varies.
        """
        return self._fit_incrementally(X, y, sample_weight, classes, single_epoch=True)

    @property
    def coefs_(self) -> list[NDArray[np.float64]]:
        """Each layer's weights, of shape (inputs, units). The first are in the units of X."""
        return [
            copy_read_only(layer[:-1])
            for layer in self._get_attribute("layers", AFFINE_PREPROCESSING)
        ]

    @property
    def intercepts_(self) -> list[NDArray[np.float64]]:
        """Each layer's biases."""
        return [
            copy_read_only(layer[-1])
            for layer in self._get_attribute("layers", AFFINE_PREPROCESSING)
        ]

    @property
    def loss_curve_(self) -> list[float]:
        """Each epoch's mean loss, penalty included."""
        return list(self._get_attribute("training_curve").tolist())

    @property
    def loss_(self) -> float:
        """The last epoch's loss."""
        return self.loss_curve_[-1]

    @property
    def best_loss_(self) -> float | None:
        """The minimum loss; None with `early_stopping`."""
        return None if self.validation_scores_ else min(self.loss_curve_)

    @property
    def validation_scores_(self) -> list[float] | None:
        """With `early_stopping`, each epoch's accuracy on the validation set."""
        return self._get_attribute("validation_scores") or None

    @property
    def best_validation_score_(self) -> float | None:
        """With `early_stopping`, the validation accuracy of the restored weights."""
        return max(self._get_attribute("validation_scores"), default=None)

    @property
    def n_iter_(self) -> int:
        """The number of epochs of the last call to `fit` or `partial_fit`."""
        return len(self._get_attribute("training_curve")) - self._previous_epoch_count

    @property
    def t_(self) -> int:
        """The number of training samples seen."""
        return int(self._get_attribute("samples_seen"))

    @property
    def n_layers_(self) -> int:
        """The number of layers, with the input and the output."""
        return len(self.coefs_) + 1

    @property
    def n_outputs_(self) -> int:
        """The number of output units: 1 for two classes."""
        class_count = len(self._get_attribute("trained_class_indices"))
        return 1 if class_count == 2 else class_count

    def _set_model(self, model: Model, metadata: dict[str, Any] | None = None) -> None:
        curve = self._get_attribute("training_curve") if self.__sklearn_is_fitted__() else []
        self._previous_epoch_count = len(curve)
        super()._set_model(model, metadata)

    @classmethod
    def _to_estimator_params(cls, params: dict[str, Any]) -> dict[str, Any]:
        sizes = np.ravel(params["hidden_layer_sizes"] or []).tolist()
        return super()._to_estimator_params(params) | {"hidden_layer_sizes": tuple(sizes)}
