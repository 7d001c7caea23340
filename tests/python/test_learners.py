"""Perceptron, MLPClassifier, AdaBoostClassifier and SVC, compared with scikit-learn's."""

import inspect
import pickle

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble, linear_model, neural_network, svm
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import comite
from comite import SVC, AdaBoostClassifier, MLPClassifier, Perceptron

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

SKLEARN_CLASSES = {
    Perceptron: linear_model.Perceptron,
    MLPClassifier: neural_network.MLPClassifier,
    AdaBoostClassifier: ensemble.AdaBoostClassifier,
    SVC: svm.SVC,
}
DEFAULT_ESTIMATORS = [estimator_class() for estimator_class in SKLEARN_CLASSES]


def make_dataset(class_count=2, row_count=400, seed=0):
    X, y = make_classification(
        row_count, 8, n_informative=5, n_classes=class_count, random_state=seed
    )
    return X + np.arange(8) / 4, y


def get_expected_failures(estimator):
    if isinstance(estimator, AdaBoostClassifier):
        return {}
    reason = "duplicate rows change the update order, or the value of gamma='scale'"
    return {
        "check_sample_weight_equivalence_on_dense_data": reason,
        "check_sample_weight_equivalence_on_sparse_data": reason,
    }


@parametrize_with_checks(
    [*DEFAULT_ESTIMATORS, SVC(probability=True)], expected_failed_checks=get_expected_failures
)
def test_scikit_learn_check(estimator, check):
    check(estimator)


@pytest.mark.parametrize("class_count", [2, 3])
def test_perceptron_class_weight_matches_sklearn(class_count):
    X, y = make_dataset(class_count)
    params = {"class_weight": {0: 4, 1: 0.5}, "shuffle": False, "max_iter": 2, "tol": None}
    actual, reference = (
        estimator_class(**params).fit(X, y)
        for estimator_class in (Perceptron, SKLEARN_CLASSES[Perceptron])
    )
    assert_allclose(actual.coef_, reference.coef_, atol=0.01)


def test_class_weight_scales_adaboost_odds():
    X, y = make_dataset()
    baseline, weighted = (AdaBoostClassifier(class_weight=w).fit(X, y) for w in (None, {1: 4}))
    shift = weighted.decision_function(X) - baseline.decision_function(X)
    assert_allclose(shift * baseline.estimator_weights_.sum() / 2, np.log(4), atol=1e-3)


@pytest.mark.parametrize("estimator_class", SKLEARN_CLASSES)
def test_defaults_match_sklearn(estimator_class):
    actual = estimator_class().get_params()
    for name, parameter in inspect.signature(SKLEARN_CLASSES[estimator_class]).parameters.items():
        assert parameter.default in (actual[name], "deprecated"), name


@pytest.mark.parametrize("class_count", [2, 4])
@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
def test_svc_solution_matches_sklearn(kernel, class_count):
    X, y = make_dataset(class_count)
    weights = np.random.default_rng(0).uniform(0.5, 3, len(y))
    params = {"kernel": kernel, "C": 2, "tol": 1e-5, "class_weight": {1: 2}}
    actual, reference = (
        estimator_class(**params).fit(X, y, weights) for estimator_class in (SVC, svm.SVC)
    )
    assert_array_equal(actual.support_, reference.support_)
    assert_array_equal(actual.n_support_, reference.n_support_)
    assert_array_equal(actual.support_vectors_, reference.support_vectors_)
    assert_array_equal(actual.class_weight_, reference.class_weight_)
    assert_array_equal(actual.predict(X), reference.predict(X))
    assert_allclose(actual.dual_coef_, reference.dual_coef_, atol=0.03)
    assert_allclose(actual.intercept_, reference.intercept_, atol=0.005)
    for actual.decision_function_shape in ("ovr", "ovo"):
        reference.decision_function_shape = actual.decision_function_shape
        assert_allclose(actual.decision_function(X), reference.decision_function(X), atol=0.02)
    if kernel == "linear":
        assert_allclose(actual.coef_, reference.coef_, atol=0.005)
    else:
        assert not hasattr(actual, "coef_")


@pytest.mark.parametrize("shrinking", [True, False])
def test_svc_reaches_the_dual_objective_over_many_working_sets(shrinking):
    X, y = make_dataset(row_count=4000)

    def compute_objective(model):
        signed = model.dual_coef_[0]
        kernel = rbf_kernel(model.support_vectors_, gamma=0.2)
        return np.abs(signed).sum() - signed @ kernel @ signed / 2

    actual, reference = (
        estimator_class(C=5, gamma=0.2, shrinking=shrinking).fit(X, y)
        for estimator_class in (SVC, svm.SVC)
    )
    assert compute_objective(actual) == pytest.approx(compute_objective(reference), rel=1e-5)
    assert abs(actual.dual_coef_.sum()) < 1e-8
    assert np.abs(actual.dual_coef_).max() == 5


def test_svc_supports_sigmoid_precomputed_and_callable_kernels():
    X, y = make_dataset(3)
    actual, reference = (
        estimator_class(kernel="sigmoid", gamma=0.005).fit(X, y)
        for estimator_class in (SVC, svm.SVC)
    )
    assert np.mean(actual.predict(X) == reference.predict(X)) >= 0.995
    weights = (np.arange(len(y)) % 7 > 0).astype(float)
    direct = SVC(gamma=1 / 8).fit(X, y, weights)
    precomputed = SVC(kernel="precomputed", probability=True).fit(rbf_kernel(X), y, weights)
    callable_kernel = SVC(kernel=rbf_kernel).fit(X, y, weights)
    expected = direct.decision_function(X[:50])
    assert_allclose(precomputed.decision_function(rbf_kernel(X[:50], X)), expected, atol=0.01)
    assert_allclose(callable_kernel.decision_function(X[:50]), expected, atol=0.01)
    assert cross_val_score(SVC(kernel="precomputed"), rbf_kernel(X), y).mean() > 0.6
    with pytest.raises(ValueError, match="square"):
        SVC(kernel="precomputed").fit(X, y)


@pytest.mark.parametrize("class_count", [2, 5])
def test_svc_probabilities_agree_with_its_predictions(class_count):
    X, y = make_dataset(class_count, row_count=1500)
    baseline, model = (SVC(probability=enabled).fit(X[:600], y[:600]) for enabled in (False, True))
    probabilities = model.predict_proba(X[600:])
    assert not hasattr(baseline, "predict_proba")
    assert_array_equal(model.predict(X[600:]), baseline.predict(X[600:]))
    assert_array_equal(probabilities.argmax(axis=1), baseline.predict(X[600:]))
    assert probabilities.max(axis=1).mean() == pytest.approx(
        model.score(X[600:], y[600:]), abs=0.05
    )


def test_svc_warns_at_max_iter():
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        model = SVC(max_iter=3).fit(*make_dataset())
    assert (model.fit_status_, model.n_iter_.tolist()) == (1, [3])


@pytest.mark.parametrize("class_count", [2, 3])
def test_perceptron_updates_match_sklearn(class_count):
    X, y = make_dataset(class_count)
    X = np.round(X * 4)
    hyperplane_count = 1 if class_count == 2 else class_count
    actual, reference = (
        estimator_class(shuffle=False, eta0=0.5).fit(
            X, y, np.ones((hyperplane_count, 8)), np.ones(hyperplane_count), 1.0 + y
        )
        for estimator_class in (Perceptron, linear_model.Perceptron)
    )
    assert actual.n_iter_ == reference.n_iter_ == len(actual.error_curve_)
    assert_allclose(actual.coef_, reference.coef_, rtol=1e-4, atol=1e-2)
    assert_allclose(
        actual.decision_function(X), reference.decision_function(X), rtol=1e-3, atol=0.1
    )


def test_averaged_perceptron_matches_averaged_sgd():
    X, y = make_dataset()
    params = {"shuffle": False, "tol": None, "max_iter": 2}
    reference = linear_model.SGDClassifier(
        "perceptron", penalty=None, learning_rate="constant", eta0=1, average=True, **params
    ).fit(X, y)
    unbatched, batched = (Perceptron(variant="averaged", **params) for _ in range(2))
    for indices in 2 * np.array_split(np.arange(len(y)), 3):
        batched.partial_fit(X[indices], y[indices], classes=[0, 1])
    assert_allclose(unbatched.fit(X, y).coef_, reference.coef_, atol=1e-3)
    assert_allclose(batched.coef_, reference.coef_, atol=1e-3)


def test_pocket_keeps_the_best_epoch_and_l1_drops_columns():
    X, y = make_dataset()
    scores = [Perceptron(max_iter=n, tol=None).fit(X, y).score(X, y) for n in range(1, 9)]
    assert Perceptron(variant="pocket", max_iter=8, tol=None).fit(X, y).score(X, y) == max(scores)
    magnitudes = [
        np.abs(Perceptron(penalty=p, alpha=0.05).fit(X, y).coef_) for p in (None, "l2", "l1")
    ]
    assert magnitudes[1].sum() < magnitudes[0].sum()
    assert (magnitudes[2] == 0).any()


@pytest.mark.parametrize("solver", ["adam", "sgd"])
@pytest.mark.parametrize("activation", ["relu", "tanh", "logistic"])
def test_mlp_updates_match_sklearn(activation, solver):
    X, y = make_dataset(3)
    params = {"solver": solver, "shuffle": False, "batch_size": 64, "alpha": 0.1}
    actual = MLPClassifier((20, 7), activation, learning_rate_init=1e-30, max_iter=1, **params)
    actual.fit(X, y).set_params(learning_rate_init=1e-3)
    reference = neural_network.MLPClassifier((20, 7), activation, **params)
    reference.partial_fit(X, y, classes=[0, 1, 2])
    reference.coefs_ = [weights.copy() for weights in actual.coefs_]
    reference.intercepts_ = [biases.copy() for biases in actual.intercepts_]
    del reference._optimizer
    for _ in range(3):
        actual.partial_fit(X, y)
        reference.partial_fit(X, y)
    assert_allclose(actual.predict_proba(X), reference.predict_proba(X), atol=1e-3)
    assert actual.loss_ == pytest.approx(reference.loss_, rel=1e-2)


def test_mlp_early_stopping_warm_start_and_lbfgs(moons):
    X, y = moons
    stopped = MLPClassifier(early_stopping=True, learning_rate_init=0.03).fit(X, y)
    assert stopped.n_iter_ == len(stopped.validation_scores_) < 200
    assert stopped.best_validation_score_ > 0.85
    warm = MLPClassifier(max_iter=5, warm_start=True).fit(X, y).fit(X, y)
    assert len(warm.loss_curve_) == 10
    assert np.all(np.diff(warm.loss_curve_) < 0)
    assert MLPClassifier(20, solver="lbfgs").fit(X, y).score(X, y) > 0.96


@pytest.mark.parametrize("estimator_class", [Perceptron, MLPClassifier])
def test_partial_fit_learns_classes_and_columns_absent_from_first_batch(estimator_class):
    X, labels = scipy.sparse.eye(3, 50, format="csr"), np.array(["a", "b", "c"])
    model = (
        estimator_class()
        if estimator_class is Perceptron
        else estimator_class(learning_rate_init=0.03)
    )
    model.partial_fit(X[:1], labels[:1], classes=labels)
    for _ in range(30):
        model = pickle.loads(pickle.dumps(model)).partial_fit(X, labels)
    assert_array_equal(model.predict(X), labels)
    with pytest.raises(ValueError, match="not among the classes"):
        model.partial_fit(X[:1], ["d"])
    with pytest.raises(ValueError, match="classes must be passed"):
        estimator_class().partial_fit(X, labels)


@pytest.mark.parametrize("class_count", [2, 4])
def test_boosted_stumps_match_sklearn(class_count):
    X, y = make_dataset(class_count)
    X[np.abs(X) < 0.7] = 0
    actual, reference = (
        estimator_class(n_estimators=20, learning_rate=0.7).fit(X, y)
        for estimator_class in (AdaBoostClassifier, ensemble.AdaBoostClassifier)
    )
    assert_allclose(actual.estimator_weights_, reference.estimator_weights_)
    assert_allclose(actual.feature_importances_, reference.feature_importances_)
    assert_allclose(actual.decision_function(X), reference.decision_function(X), atol=1e-12)
    assert_allclose(actual.predict_proba(X), reference.predict_proba(X))
    assert_allclose(list(actual.staged_score(X, y)), list(reference.staged_score(X, y)))


@pytest.mark.parametrize("model", [Perceptron(), MLPClassifier(), AdaBoostClassifier()], ids=repr)
@pytest.mark.parametrize("class_count", [2, 3])
def test_calibrated_confidence_matches_accuracy(model, class_count):
    X, y = make_dataset(class_count, row_count=4000)
    model = clone(model).set_params(calibrate=True, scaling="standard").fit(X[:1000], y[:1000])
    probabilities = model.predict_proba(X[1000:])
    assert log_loss(y[1000:], probabilities) < np.log(class_count)
    accuracy = model.score(X[1000:], y[1000:])
    assert probabilities.max(axis=1).mean() == pytest.approx(accuracy, abs=0.08)


@pytest.mark.parametrize("model", DEFAULT_ESTIMATORS, ids=repr)
def test_frame_model_round_trips(model, mixed_frame, tmp_path):
    X, y = mixed_frame
    model = clone(model).fit(X, y)
    model.save(tmp_path / "model.comite")
    loaded = comite.load(tmp_path / "model.comite")
    assert type(loaded) is type(model)
    assert_array_equal(loaded.decision_function(X), model.decision_function(X))
    assert_array_equal(clone(loaded).fit(X, y).predict(X), model.predict(X))


@pytest.mark.parametrize("model", DEFAULT_ESTIMATORS, ids=repr)
def test_zero_weight_class_keeps_its_score_column(model):
    X, y = np.array([[0], [0.1], [5], [5.1], [10], [10.1]]), np.array(list("aabbcc"))
    model = clone(model).fit(X - 5, y, sample_weight=[1, 1, 0, 0, 1, 1])
    assert_array_equal(
        model.classes_[model.decision_function(X - 5).argmax(1)], model.predict(X - 5)
    )
    assert model.predict(X - 5)[[0, 1, 4, 5]].tolist() == list("aacc")


def test_constant_first_batch_is_rejected_with_scaling():
    with pytest.raises(ValueError, match="first batch"):
        Perceptron(scaling="standard").partial_fit([[1.0, 2.0]], [0], classes=[0, 1])


def test_weight_attributes_are_read_only():
    X, y = make_classification(random_state=0)
    for weights in Perceptron().fit(X, y).coef_, MLPClassifier(max_iter=1).fit(X, y).coefs_[0]:
        with pytest.raises(ValueError, match="read-only"):
            weights[0] = 0
