"""The blend's parameters and fitted attributes."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import comite
from comite import CommitteeClassifier, KernelPerceptron

COMPONENTS = ["committee", "metric_committee", "linear_committee", "boosted_trees"]
FULL_BLEND = {"metric_learning": True, "boosting": True}


def list_components(model):
    return {committee.component for committee in model.committees_}


@pytest.mark.parametrize("params", [{}, FULL_BLEND], ids=str)
def test_weights_and_committees_describe_the_same_components(mixed_frame, params):
    model = CommitteeClassifier(**params).fit(*mixed_frame)
    weights = model.blend_weights_
    assert list(weights) == COMPONENTS
    assert sum(weights.values()) == pytest.approx(1)
    assert list_components(model) == set(np.atleast_1d(model.best_params_["components"]))
    assert {name for name in COMPONENTS[:3] if weights[name] > 0} <= list_components(model)
    assert_array_equal(model.support_, np.unique(model.support_))
    assert 0 <= model.support_[0] <= model.support_[-1] < len(mixed_frame[1])


@pytest.mark.parametrize(
    "params",
    [
        {"kernel": "rbf"},
        {"gamma": 1.0},
        {"softness": 0.3},
        {"combine": "mean"},
        {"metric_learning": False, "boosting": False},
    ],
    ids=str,
)
def test_parameters_that_select_the_plain_committee(moons, params):
    model = CommitteeClassifier(**params).fit(*moons)
    assert model.blend_weights_ == dict.fromkeys(COMPONENTS, 0.0) | {"committee": 1.0}
    assert list_components(model) == {"committee"}


def test_support_is_the_union_over_committees(moons):
    def fit_support(**params):
        shared = {"gamma": "scale", "softness": 0.3, "scaling": "standard"}
        return CommitteeClassifier(**shared, **params).fit(*moons).support_

    plain = fit_support(components="committee", kernel="rbf")
    blended = fit_support(components=["committee", "linear_committee"], kernel=["rbf", "linear"])
    assert set(plain) < set(blended)


def test_only_a_single_linear_committee_has_coefficients(moons):
    assert CommitteeClassifier(kernel="linear").fit(*moons).coef_.shape == (1, 2)
    blend = CommitteeClassifier(kernel="linear", boosting=True).fit(*moons)
    assert not hasattr(blend, "coef_")
    assert not hasattr(blend, "intercept_")


@pytest.mark.parametrize("params", [{}, FULL_BLEND, {"boosting": False}], ids=str)
@pytest.mark.parametrize("data_name", ["moons", "mixed_frame"])
def test_best_params_reproduce_the_predictions(request, data_name, params):
    X, y = request.getfixturevalue(data_name)
    model = CommitteeClassifier(**params).fit(X, y)
    refitted = CommitteeClassifier(**model.best_params_).fit(X, y)
    assert refitted.best_params_ == model.best_params_
    assert_array_equal(refitted.predict_proba(X), model.predict_proba(X))


def test_saved_and_pickled_blends_are_unchanged(mixed_frame, tmp_path):
    X, y = mixed_frame
    model = CommitteeClassifier(**FULL_BLEND).fit(X, y)
    model.save(tmp_path / "model.comite")
    for loaded in (comite.load(tmp_path / "model.comite"), pickle.loads(pickle.dumps(model))):
        assert loaded.blend_weights_ == model.blend_weights_
        assert (loaded.metric_learning, loaded.boosting, loaded.combine) == (True, True, None)
        assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))


def test_kernel_perceptron_is_never_blended(moons):
    model = KernelPerceptron().fit(*moons)
    assert list_components(model) == {"committee"}
    assert not {"metric_learning", "boosting", "components"} & set(model.get_params())


def test_best_params_reproduce_an_uncalibrated_blend():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 5))
    y = X[:, 0] * X[:, 1] + 0.3 * rng.normal(size=300) > 0
    model = CommitteeClassifier(calibrate=False, metric_learning=True, boosting=True).fit(X, y)
    refitted = CommitteeClassifier(calibrate=False, **model.best_params_).fit(X, y)
    np.testing.assert_allclose(refitted.predict_proba(X), model.predict_proba(X), atol=1e-6)
