"""`predict --explain`, compared with explicit imputation of each feature."""

import io

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import dump_svmlight_file

import comite


def train_and_explain(run_cli, data, reason_count, learner="committee"):
    run_cli("train", data, "-o", "model", "-l", learner)
    stdout = run_cli("predict", "model", data, "--explain", reason_count)
    return pd.read_csv(io.StringIO(stdout))


@pytest.mark.parametrize("learner", ["committee", "kernel-perceptron"])
def test_effects_equal_probability_change_after_imputation(mixed_frame, run_cli, tmp_path, learner):
    X = mixed_frame[0][["price", "color"]].assign(town=[f"t{row**2 % 31}" for row in range(240)])
    X.loc[:40, "town"] = "capital"
    X.assign(target=mixed_frame[1]).to_csv(tmp_path / "data.csv", index=False)
    table = train_and_explain(run_cli, "data.csv", 9, f"{learner}:scaling=standard")
    assert list(table)[-2:] == ["reason_3", "effect_3"]
    model, rows = comite.load(tmp_path / "model"), np.arange(240)
    predicted = np.searchsorted(model.classes_, table["prediction"])
    before = model.predict_proba(X)[rows, predicted]
    names = table.filter(like="reason").to_numpy(object)
    effects = table.filter(like="effect").fillna(0).to_numpy()
    assert (np.diff(abs(effects), axis=1) <= 0).all()
    imputation_values = {"price": X.price.mean(), "color": X.color.mode()[0], "town": "capital"}
    for name, value in imputation_values.items():
        after = model.predict_proba(X.assign(**{name: value}))[rows, predicted]
        assert (effects * (names == name)).sum(axis=1) == pytest.approx(before - after, abs=1e-3)


def test_sparse_columns_are_named_by_their_index(run_cli, tmp_path):
    rng = np.random.default_rng(0)
    X = (rng.random((400, 50)) < 0.08).astype(float)
    dump_svmlight_file(X, X[:, 6], str(tmp_path / "rows.svm"), zero_based=False)
    table = train_and_explain(run_cli, "rows.svm", 1)
    assert set(table.reason_1[X[:, 6] == 1]) == {7}
    assert table.effect_1[X[:, 6] == 1].min() > 0.3
