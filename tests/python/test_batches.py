"""Columns and categories that first occur in a later batch of `partial_fit`."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

from comite import MLPClassifier, Perceptron

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

MODELS = [Perceptron(variant="averaged"), MLPClassifier(8, learning_rate_init=0.03, batch_size=10)]


def make_late_column(kind):
    """A frame whose middle column predicts the label, except in the first 50 rows."""
    rng = np.random.default_rng(0)
    y = rng.random(150) < 0.5
    numbers, strings = y + rng.normal(size=150) * 0.2, np.where(y, "high", "low")
    first_value, values = {
        "empty number": (np.nan, numbers),
        "constant number": (0.5, numbers),
        "empty category": (None, strings),
        "new category": ("medium", strings),
    }[kind]
    columns = {
        "noise": rng.normal(size=150),
        "late": [first_value] * 50 + values[50:].tolist(),
        "color": rng.choice(["red", "blue"], 150),
    }
    return pd.DataFrame(columns), y


@pytest.mark.parametrize("scaling", ["none", "standard"])
@pytest.mark.parametrize(
    "kind", ["empty number", "constant number", "empty category", "new category", "array"]
)
@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_late_column_is_learned(model, kind, scaling):
    X, y = make_late_column("empty number" if kind == "array" else kind)
    X = X[["noise", "late"]].to_numpy() if kind == "array" else X
    model = clone(model).set_params(scaling=scaling)
    for start in [0] + [50, 100] * 5:
        model.partial_fit(X[start : start + 50], y[start : start + 50], classes=[False, True])
        model = pickle.loads(pickle.dumps(model))
    assert model.score(X[50:], y[50:]) > 0.9


@pytest.mark.parametrize("kind", ["empty number", "new category"])
def test_new_outputs_preserve_the_previous_weights(kind):
    X, y = make_late_column(kind)
    model = MLPClassifier(8, scaling="standard").partial_fit(X[:50], y[:50], classes=[False, True])
    expected = model.predict_proba(X[:50])
    model.set_params(learning_rate_init=1e-12).partial_fit(X[50:], y[50:])
    assert_allclose(model.predict_proba(X[:50]), expected, atol=1e-6)
