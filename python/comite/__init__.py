"""A classifier for tables: a committee of balanced kernel perceptrons.

>>> from sklearn.datasets import load_wine
>>> from comite import CommitteeClassifier
>>> X, y = load_wine(return_X_y=True)
>>> CommitteeClassifier().fit(X, y).predict(X[:2])
array([0, 0])
"""

# ruff: noqa: F405

from ._comite import VERSION

# Importing scikit-learn takes about a second, which would delay the `comite` command. So the
# estimators are imported lazily, and `typing` is not imported here.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._estimators import *  # noqa: F403

__version__ = VERSION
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


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'comite' has no attribute {name!r}")
    from . import _estimators

    return getattr(_estimators, name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
