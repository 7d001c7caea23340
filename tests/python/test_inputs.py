"""All supported containers and dtypes of X and y."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal

from comite import CommitteeClassifier


def create_classifier(**params):
    return CommitteeClassifier(kernel="rbf", gamma="scale", softness=0.1, **params)


def make_read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


def make_unaligned(X):
    records = np.zeros(X.shape, dtype=[("flag", "u1"), ("value", "f8")])
    records["value"] = X
    return records["value"]


def make_int64_csr(X):
    csr = scipy.sparse.csr_array(X)
    csr.indices, csr.indptr = csr.indices.astype(np.int64), csr.indptr.astype(np.int64)
    return csr


def make_unsorted_csr(X):
    csr = scipy.sparse.csr_matrix(X[:, ::-1])
    return scipy.sparse.csr_matrix((csr.data, X.shape[1] - 1 - csr.indices, csr.indptr), X.shape)


CONVERTERS = {
    "fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "reversed": lambda X: X[::-1].copy()[::-1],
    "read-only": make_read_only,
    "unaligned": make_unaligned,
    "masked": np.ma.masked_invalid,
    "list": np.ndarray.tolist,
    **{name: lambda X, name=name: X.astype(name) for name in ["f4", "f2", ">f8", "i1", "u8", "O"]},
    "text": lambda X: X.astype(str),
    "csr": scipy.sparse.csr_matrix,
    "csr-int64": make_int64_csr,
    "csr-unsorted": make_unsorted_csr,
    "csc": scipy.sparse.csc_array,
    "coo": scipy.sparse.coo_matrix,
    "pandas": pd.DataFrame,
    "pandas-nullable": lambda X: pd.DataFrame(X).astype("Int32"),
    "pandas-sparse": lambda X: pd.DataFrame(X).astype(pd.SparseDtype(float, 0.0)),
    "polars": pl.DataFrame,
}


@pytest.mark.parametrize("convert", CONVERTERS.values(), ids=CONVERTERS)
def test_all_containers_give_identical_scores(convert):
    rng = np.random.default_rng(1)
    X = rng.integers(0, 9, (150, 6)) * (rng.random((150, 6)) < [1, 1, 0.5, 0.5, 0.1, 0.1])
    X, y = X.astype(float), X[:, 0] > X[:, 1]
    converted = convert(X)
    assert_array_equal(
        create_classifier().fit(converted, y).decision_function(converted),
        create_classifier().fit(X, y).decision_function(X),
    )


def test_input_is_not_modified(moons):
    X, y = moons
    csr = make_unsorted_csr(X)
    before = X.copy(), csr.indices.copy(), csr.data.copy()
    create_classifier().fit(X, y).predict(X)
    create_classifier().fit(csr, y).predict(csr)
    for actual, expected in zip((X, csr.indices, csr.data), before, strict=True):
        assert_array_equal(actual, expected)


def test_wide_sparse_matrix_is_not_densified():
    y = np.arange(400) % 2
    columns = np.column_stack([y, 2 + np.arange(400) * 100_000]).ravel()
    X = scipy.sparse.csr_array((np.ones(800), columns, np.arange(0, 801, 2)), (400, 40_000_000))
    assert create_classifier(scaling="none").fit(X, y).score(X, y) == 1


def test_out_of_range_sparse_index_is_rejected(moons):
    X = scipy.sparse.csr_matrix(moons[0])
    X.indices[3] = -5
    with pytest.raises(ValueError, match="index|indices"):
        create_classifier().fit(X, moons[1])


def as_polars(frame):
    values = frame.astype(object).where(frame.notna(), None).to_dict("list")
    return pl.DataFrame(values).with_columns(pl.col("size").cast(pl.Categorical))


@pytest.mark.parametrize(
    "convert", [as_polars, pd.DataFrame.convert_dtypes, lambda X: X.astype(object), np.asarray]
)
def test_mixed_columns_are_equivalent_across_libraries(mixed_frame, convert):
    X, y = mixed_frame
    model = create_classifier().fit(X[:180], y[:180])
    assert model.score(X[180:], y[180:]) > 0.8
    other = create_classifier().fit(convert(X[:180]), y[:180])
    assert_array_equal(other.predict_proba(convert(X[180:])), model.predict_proba(X[180:]))


def test_single_frame_row_scores_match_batch_scores(mixed_frame):
    X, y = mixed_frame
    model = create_classifier().fit(X, y)
    row_scores = [model.decision_function(X.iloc[[row]])[0] for row in range(25)]
    assert_array_equal(row_scores, model.decision_function(X)[:25])


def test_categories_match_by_value_and_not_by_code():
    X = pd.DataFrame({"zone": pd.Categorical([10, 20, 30] * 20)})
    model = create_classifier().fit(X, ["a", "b", "a"] * 20)
    for zones in [pd.Categorical([20, 30], categories=[30, 20]), [20, 30], [20.0, 30.0]]:
        assert model.predict(pd.DataFrame({"zone": zones})).tolist() == ["b", "a"]


@pytest.mark.parametrize(
    "convert",
    [
        lambda days: pd.DataFrame({"day": days}),
        lambda days: pd.DataFrame({"day": days.tz_localize("UTC").tz_convert("Asia/Tokyo")}),
        lambda days: pd.DataFrame({"day": days.strftime("%Y-%m-%d")}),
        lambda days: pl.DataFrame({"day": days.to_numpy()}),
        lambda days: pl.DataFrame({"day": days.to_numpy()}).cast(pl.Date),
    ],
)
def test_date_representations_are_equivalent(convert):
    days = pd.date_range("2020-01-01", periods=60, freq="3D").insert(5, pd.NaT)
    y = np.arange(61) > 30
    model = create_classifier().fit(pd.DataFrame({"day": days}), y)
    assert model.score(convert(days), y) > 0.9
    assert_array_equal(
        model.predict_proba(convert(days)), model.predict_proba(days.to_frame(name="day"))
    )


def test_id_column_is_dropped_from_frame_but_not_from_array(moons):
    X, y = moons[0][np.argsort(moons[1])], np.sort(moons[1])
    frame = pd.DataFrame({"number": np.arange(300), "a": X[:, 0], "b": X[:, 1]})
    with pytest.warns(UserWarning, match=": number"):
        model = create_classifier().fit(frame, y)
    assert model.n_features_in_ == 3
    assert_array_equal(model.predict_proba(frame), create_classifier().fit(X, y).predict_proba(X))
    assert create_classifier().fit(frame.to_numpy(), y).predict(
        [[0, *X[-1]], [299, *X[-1]]]
    ).tolist() == [0, 1]


def test_unknown_categories_and_all_missing_columns_warn(mixed_frame):
    X, y = mixed_frame
    model = create_classifier().fit(X, y)
    with pytest.warns(UserWarning, match='color: 7 of 7 values .* "mauve"'):
        assert len(model.predict(X[:7].assign(color="mauve"))) == 7
    with pytest.warns(UserWarning, match="all 7 values are missing in column price"):
        assert np.isfinite(model.predict_proba(X[:7].assign(price=np.nan))).all()


@pytest.mark.parametrize("columns", [["b", "a"], ["a", "b", "c"], ["a"]])
def test_mismatched_columns_are_rejected(moons, columns):
    frame = pd.DataFrame(moons[0], columns=["a", "b"])
    model = create_classifier().fit(frame, moons[1])
    with pytest.raises(ValueError, match="feature names should match"):
        model.predict(frame.assign(c=1)[columns])


def test_infinity_error_names_row_and_column(moons):
    frame = pd.DataFrame(moons[0], columns=["a", "b"])
    frame.loc[6, "b"] = np.inf
    with pytest.raises(ValueError, match="row 7, column b"):
        create_classifier().fit(frame, moons[1])
    with pytest.raises(ValueError, match="row 7, column 2"):
        create_classifier().fit(frame.to_numpy(), moons[1])


@pytest.mark.parametrize(
    "classes",
    [
        np.array([-1, 1], dtype=np.int8),
        np.array([2**63, 2**63 + 1], dtype=np.uint64),
        np.array([1.0, 2.0], dtype=np.float32),
        np.array([False, True]),
        np.array(["hId", "hid"]),
        np.array(["+1", "1.0"], dtype=object),
    ],
    ids=str,
)
def test_labels_keep_dtype_and_values(moons, classes):
    X, codes = moons
    predicted = create_classifier().fit(X, classes[codes]).predict(X)
    assert predicted.dtype == classes.dtype
    assert np.mean(predicted == classes[codes]) > 0.9


@pytest.mark.parametrize(("dtype", "kind"), [("Int64", "i"), ("boolean", "b"), ("string", "O")])
def test_nullable_labels_keep_their_kind(moons, dtype, kind):
    y = pd.Series(moons[1]).astype(dtype)
    assert create_classifier().fit(moons[0], y).classes_.dtype.kind == kind


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (np.linspace(0, 1, 300), "Unknown label type: continuous"),
        (np.tile([0, 1, np.nan], 100), "contains NaN"),
        (pd.Series(["a", "b", None] * 100), "contains NaN"),
        (np.arange(300), "is it an id"),
        (np.arange(300) % 200, "or a measurement"),
        (np.zeros(300), "(one|1) class"),
        (np.arange(299) % 2, "inconsistent numbers of samples"),
    ],
)
def test_invalid_labels_are_rejected(moons, y, message):
    with pytest.raises(ValueError, match=message):
        create_classifier().fit(moons[0], y)


def test_durations_are_equivalent_in_frames_and_files(run_cli, tmp_path):
    durations = pd.to_timedelta(np.random.default_rng(0).integers(0, 200, 60), unit="h")
    frame = pd.DataFrame({"wait": durations.astype("timedelta64[ms]")})
    model = CommitteeClassifier().fit(frame, durations.days >= 4)
    model.save(tmp_path / "model")
    frame.to_csv(tmp_path / "new.csv", index=False)
    column = {"field_name": "wait", "numpy_type": "timedelta64[ms]"}
    metadata = {"pandas": json.dumps({"index_columns": [], "columns": [column]})}
    pl.DataFrame({"wait": frame.wait.to_numpy()}).write_parquet(
        tmp_path / "new.parquet", metadata=metadata
    )
    for name in ["new.csv", "new.parquet"]:
        run_cli("predict", "model", name, "--proba", "-o", "out.csv")
        actual = pd.read_csv(tmp_path / "out.csv").iloc[:, -1]
        np.testing.assert_allclose(actual, model.predict_proba(frame)[:, 1], atol=1e-4)


@pytest.mark.parametrize("with_text", [False, True])
def test_bulk_converted_dummies_match_string_columns(with_text):
    codes = np.random.default_rng(0).integers(0, 12, 300)
    dummies = pd.get_dummies(pd.Series(codes), prefix="is")
    if with_text:
        dummies.insert(3, "town", np.where(codes % 2, "Faro", "Lima"))
        dummies["size"] = codes % 5
    strings, y = dummies.astype(str), codes % 3
    expected = create_classifier().fit(strings, y).predict_proba(strings)
    polars = pl.DataFrame({name: column.tolist() for name, column in dummies.items()})
    for frame in (dummies, polars):
        model = create_classifier().fit(frame, y)
        assert np.array_equal(model.predict_proba(frame), expected)
        assert np.array_equal(model.predict_proba(strings), expected)
