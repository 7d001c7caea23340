"""The base class of the estimators that can be exported to ONNX."""

import os

from ._base import BaseClassifier


class ExportableClassifier(BaseClassifier):
    def to_onnx(self, path: str | os.PathLike[str]) -> None:
        """Export the model, with its preprocessing, as an ONNX graph.

        The input is the float32 matrix `X` or, if some columns are text, one input of shape
        (n_samples, 1) per column. The outputs are `label` and `probabilities`.
        """
        self._get_model().to_onnx(path)
