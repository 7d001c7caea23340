"""The estimators in scikit-learn's meta-estimators and utilities."""

import joblib
import numpy as np
import sklearn
from numpy.testing import assert_array_equal
from sklearn.calibration import CalibratedClassifierCV
from sklearn.feature_selection import RFE
from sklearn.inspection import permutation_importance
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from comite import CommitteeClassifier

FIXED_PARAMS = {"kernel": "rbf", "gamma": "scale", "softness": 0.1}


def test_pipeline_in_grid_search(moons):
    pipeline = make_pipeline(StandardScaler(), CommitteeClassifier(kernel="rbf", softness=0.3))
    search = GridSearchCV(pipeline, {"committeeclassifier__gamma": [1e-4, 1.0]}, cv=3).fit(*moons)
    assert search.best_params_ == {"committeeclassifier__gamma": 1.0}
    assert search.best_score_ > 0.9


def test_joblib_backends_give_identical_scores(mixed_frame):
    model = CommitteeClassifier(**FIXED_PARAMS)
    expected = cross_val_score(model, *mixed_frame, cv=3, scoring="neg_log_loss")
    for backend in ("loky", "threading"):
        with joblib.parallel_config(backend, n_jobs=2):
            assert_array_equal(
                cross_val_score(model, *mixed_frame, cv=3, scoring="neg_log_loss"), expected
            )


def test_calibrated_classifier_cv(moons):
    model = CalibratedClassifierCV(CommitteeClassifier(**FIXED_PARAMS, calibrate=False), cv=3)
    assert model.fit(*moons).score(*moons) > 0.9


def test_permutation_importance_finds_informative_columns(mixed_frame):
    model = CommitteeClassifier(**FIXED_PARAMS).fit(*mixed_frame)
    importance = permutation_importance(
        model, *mixed_frame, n_repeats=2, random_state=0
    ).importances_mean
    assert set(mixed_frame[0].columns[np.argsort(importance)[-2:]]) == {"price", "color"}


def test_recursive_elimination_with_the_linear_kernel():
    X = np.random.default_rng(0).normal(size=(200, 6))
    selector = RFE(CommitteeClassifier(kernel="linear"), n_features_to_select=2)
    assert_array_equal(selector.fit(X, X[:, 1] > X[:, 4]).get_support(indices=True), [1, 4])


def test_groups_are_routed_as_metadata(moons):
    with sklearn.config_context(enable_metadata_routing=True):
        model = CommitteeClassifier(**FIXED_PARAMS, cv=GroupKFold(3)).set_fit_request(groups=True)
        groups = {"groups": np.arange(300) // 10}
        assert cross_val_score(model, *moons, cv=GroupKFold(3), params=groups).mean() > 0.9
