"""All estimators, and loading a model file as an estimator."""

import json
import os

from ._adaboost import AdaBoostClassifier
from ._base import BaseClassifier
from ._boosted_trees import BoostedTreesClassifier
from ._comite import load_model
from ._committee import CommitteeClassifier, KernelPerceptron
from ._mlp import MLPClassifier
from ._perceptron import Perceptron
from ._svm import SVC

__all__ = [
    "SVC",
    "AdaBoostClassifier",
    "BoostedTreesClassifier",
    "CommitteeClassifier",
    "KernelPerceptron",
    "MLPClassifier",
    "Perceptron",
    "load",
]

ESTIMATOR_CLASSES: list[type[BaseClassifier]] = [
    CommitteeClassifier,
    KernelPerceptron,
    Perceptron,
    MLPClassifier,
    AdaBoostClassifier,
    SVC,
    BoostedTreesClassifier,
]


def load(path: str | os.PathLike[str]) -> BaseClassifier:
    """Read a model that `save` or `comite train` wrote, as a fitted estimator of its class.

    Unlike a pickle, the file contains no code. A corrupt file raises `ValueError`.
    """
    model = load_model(path)
    metadata = json.loads(model.get_metadata())
    classes_by_learner = {cls._learner_name: cls for cls in ESTIMATOR_CLASSES}
    return classes_by_learner[metadata["learner"]]._from_model(model, metadata)
