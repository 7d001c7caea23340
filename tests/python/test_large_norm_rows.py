"""Unscaled data whose magnitudes cause float32 cancellation or underflow."""

import numpy as np
import pytest
import scipy.sparse
from sklearn import svm
from sklearn.datasets import make_classification

from comite import SVC, CommitteeClassifier


def make_offset_data(fraction, offset):
    X, y = make_classification(1200, 6, n_informative=4, class_sep=1.5, random_state=0)
    X[: round(fraction * 600), 0] += offset
    X[600 : 600 + round(fraction * 600), 0] += offset
    return X[:600], y[:600], X[600:], y[600:]


@pytest.mark.parametrize("convert", [np.asarray, scipy.sparse.csr_matrix])
@pytest.mark.parametrize(("fraction", "offset"), [(1 / 600, 1e12), (0.02, -999_999), (0.5, 1e4)])
def test_large_norm_rows_do_not_reduce_accuracy(fraction, offset, convert):
    X, y, X_test, y_test = make_offset_data(fraction, offset)
    reference = svm.SVC(gamma=0.15).fit(X, y)
    actual = SVC(gamma=0.15).fit(convert(X), y)
    assert np.mean(actual.predict(convert(X_test)) == reference.predict(X_test)) >= 0.995
    for kernel in ("rbf", "laplace"):
        committee = CommitteeClassifier(kernel=kernel, gamma=0.15, softness=1).fit(convert(X), y)
        assert committee.score(convert(X_test), y_test) >= reference.score(X_test, y_test) - 0.02


def test_majority_sentinel_value_preserves_precision_of_other_rows():
    X, y, X_test, _ = make_offset_data(0, 0)
    X[np.arange(600) % 5 < 3, 0] = -1e9
    actual = SVC(gamma=0.15).fit(X, y).decision_function(X_test)
    X[X == -1e9] = -100
    reference = svm.SVC(gamma=0.15).fit(X, y).decision_function(X_test)
    assert np.abs(actual - reference).max() < 0.01


def test_underflowing_data_is_rejected_unless_scaled():
    X, y, X_test, _ = make_offset_data(0, 0)
    with pytest.raises(ValueError, match="scaling"):
        SVC().fit(X * 1e-25, y)
    actual, expected = (
        SVC(scaling="standard").fit(X * scale, y).predict(X_test * scale) for scale in (1e-25, 1)
    )
    assert np.array_equal(actual, expected)
