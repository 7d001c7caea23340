"""Type inference, and the reading of new data by the training schema, in both interfaces."""

import io
import json
from datetime import timedelta

import duckdb
import numpy as np
import onnxruntime
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import comite
from comite import CommitteeClassifier
from comite._comite import run_cli
from comite._estimators import ESTIMATOR_CLASSES

pytestmark = pytest.mark.filterwarnings(
    "error::UserWarning", "ignore::sklearn.exceptions.ConvergenceWarning", "ignore:.*fastparquet"
)

LEARNER = "committee:kernel=rbf,gamma=scale,softness=0.1"
STAND_INS = [comite.SVC, comite.Perceptron, comite.MLPClassifier, comite.AdaBoostClassifier]


def create_classifier(**params):
    return CommitteeClassifier(kernel="rbf", gamma="scale", softness=0.1, **params)


def create_frame(values):
    return pd.DataFrame({"v": values})


def fit_column(values, y, **params):
    return create_classifier(**params).fit(create_frame(values), y)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


class CommandLine:
    """Runs commands in this process, on files in the working directory."""

    def __init__(self, capfd):
        self.capfd = capfd

    def run(self, *arguments, status=0):
        actual_status = run_cli(["comite", *arguments])
        output = self.capfd.readouterr()
        assert actual_status == status, output.err
        return output

    def inspect_column(self, path, *flags):
        output = self.run("inspect", path, "--json", *flags)
        return json.loads(output.out)["columns"][0]

    def predict_proba(self, path, *flags):
        output = self.run("predict", "model", path, "--proba", "--strict", *flags)
        return pd.read_csv(io.StringIO(output.out)).iloc[:, 1:].to_numpy()


@pytest.fixture
def cli(capfd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return CommandLine(capfd)


def write_column(values, path="data.csv"):
    frame = create_frame(values).assign(label=np.resize(["a", "b"], len(values)))
    frame.to_csv(path, index=False)
    return path


def generate_typed_table(rng, row_count):
    """A random subset of the column types, with missing values."""

    def choose(values):
        return rng.choice(values, row_count)

    seconds = rng.integers(0, 10**8, row_count)
    columns = {
        "real": rng.normal(size=row_count) * 10.0 ** rng.integers(-3, 6),
        "single": rng.normal(size=row_count).astype(np.float32),
        "count": pd.array(rng.integers(-5, 30, row_count), "Int64"),
        "flag": pd.array(choose([True, False]), "boolean"),
        "word": choose(["red", "light blue", "café", "a,b"]),
        "declared": pd.Categorical(choose(["NA", "Pip", "PIP", "1", "01", "1.10", "1.1"])),
        "postcode": choose(["01234", "00501", "90210"]),
        "comma": choose(["1,005", "0,50", "12,250", "7,25", "3,5"]),
        "limited": [f"{x:.2f}" if x > 1 else "<1" for x in rng.uniform(0, 9, row_count)],
        "day_first": pd.to_datetime(seconds, unit="s").strftime("%d/%m/%y"),
        "timestamp": pd.to_datetime(1_600_000_000 + seconds, unit="s"),
        "duration": pd.to_timedelta(seconds // 100, unit="s"),
    }
    frame = pd.DataFrame({name: columns[name] for name in rng.permutation(list(columns))[:9]})
    frame = frame.mask(rng.random(frame.shape) < 0.05)
    return frame.assign(signal=rng.normal(size=row_count).round(4))


WRITERS = {
    "data.csv": lambda frame, path: frame.to_csv(path, index=False),
    "data.xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "pandas.parquet": lambda frame, path: frame.to_parquet(path, index=False),
    "polars.parquet": lambda frame, path: pl.from_pandas(frame).write_parquet(path),
}


@pytest.mark.parametrize("seed", range(6))
def test_formats_interfaces_and_batches_give_the_same_predictions(cli, seed):
    frame = generate_typed_table(np.random.default_rng(seed), 80)
    y = np.where(frame.signal + np.resize([-1, 1], len(frame)) > 0, "high", "low")
    if seed % 2:
        create_classifier().fit(frame, y).save("model")
    else:
        frame.assign(label=y).to_parquet("train.parquet")
        cli.run("train", "train.parquet", "-l", LEARNER, "-o", "model", "--strict")
    model = comite.load("model")
    expected = model.predict_proba(frame)
    assert np.ptp(expected[:, 0]) > 0.1
    for rows in [slice(None), *(slice(row, row + 1) for row in range(8))]:
        for batch in (frame[rows], frame[rows].astype(object), pl.from_pandas(frame[rows])):
            assert_allclose(model.predict_proba(batch), expected[rows], atol=1e-6)
        for path, write in WRITERS.items():
            write(frame[rows], path)
            assert_allclose(cli.predict_proba(path), expected[rows], atol=1e-4, err_msg=path)


def test_decimal_separator_of_training_applies_to_every_batch(rng):
    numbers = rng.uniform(0, 500, 100).round(2)
    model = fit_column([str(number).replace(".", ",") for number in numbers], numbers > 250)
    expected = model.predict_proba(create_frame([1.005]))[0]
    for values in (["1,005"], ["1,005", "0,50"], np.array([1.005, "0,50"], object)):
        assert_array_equal(model.predict_proba(create_frame(values))[0], expected)
    with pytest.raises(ValueError, match='"0.5" does not match.*parameter decimal'):
        model.predict(create_frame(["1.005", "0.5"]))
    model.set_params(decimal=".")
    assert_array_equal(model.predict_proba(create_frame(["1.005", "0.5"]))[0], expected)


def test_ambiguous_decimal_separator_names_the_parameter():
    values, y = ["1,005", "2,500", "900", "800"] * 5, [0, 0, 1, 1] * 5
    with pytest.warns(UserWarning, match='column v: .*"1,005".*parameter decimal'):
        fit_column(values, y)
    assert fit_column(values, y, decimal=",").predict(create_frame([2.0])) == 0


def test_date_order_of_training_applies_to_every_batch(cli):
    days = pd.date_range("2024-01-01", periods=60, freq="5D")
    model = fit_column(days.strftime("%d/%m/%Y"), days.month > 5)
    expected = model.predict_proba(create_frame(days))
    assert_array_equal(model.predict_proba(create_frame(["05/02/2024"])), expected[[7]])
    assert_array_equal(model.predict_proba(create_frame(days.strftime("%m/%d/%Y"))), expected)
    with pytest.raises(ValueError, match="12/25/2024.*date_order="):
        model.predict(create_frame(["05/02/2024", "12/25/2024"]))
    model.save("model")
    output = cli.run("predict", "model", write_column(["05/02/2024", "12/25/2024"]), status=1)
    assert "--date-order" in output.err


def test_date_order_parameter_resolves_ambiguous_dates():
    values, y = ["01/02/2024", "01/11/2024"] * 5, [0, 1] * 5
    with pytest.raises(ValueError, match="ambiguous.*date_order=") as error:
        fit_column(values, y)
    assert "--" not in str(error.value)
    model = fit_column(values, y, date_order="mdy")
    assert model.predict(create_frame(["2024-01-02", "2024-01-11"])).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("values", "flags", "expected"),
    [
        (["01/15/28", "06/20/29", "01/15/30", "03/25/35"], [], "2028-01-15 to 2035-03-25"),
        (["01/15/65", "06/20/99", "01/15/20"], [], "1965-01-15 to 2020-01-15"),
        (["01.02.2024", "03.04.2024"], [], "2024-02-01 to 2024-04-03"),
        (["01.02.2024", "03.04.2024"], ["--date-order", "mdy"], "2024-01-02 to 2024-03-04"),
        (["01.02.2024", "12.25.2024"], [], "2024-01-02 to 2024-12-25"),
        (["24/01/31", "24/02/15", "99/12/25"], ["--date-order", "ymd"], "1999-12-25 to 2024-02-15"),
        ([20240131, 20231201], ["--date", "v"], "2023-12-01 to 2024-01-31"),
        ([1704067200, 1706659200000], ["--date", "v"], "2024-01-01 to 2024-01-31"),
    ],
)
def test_text_dates_are_resolved(cli, values, flags, expected):
    column = cli.inspect_column(write_column(values), "--strict", *flags)
    assert expected in column.values()


def test_dates_that_may_start_with_the_year_are_rejected(cli):
    path = write_column(["24/01/31", "24/02/15", "23/12/25"])
    assert "the year may be first" in cli.run("train", path, "-o", "model", status=1).err


def test_century_and_dotted_order_of_training_apply_at_prediction():
    days = pd.date_range("2026-01-01", periods=40, freq="QS")
    model = fit_column(days.strftime("%m.%d.%y"), days.year > 2030, date_order="mdy")
    actual = model.set_params(date_order=None).predict_proba(create_frame(["04.01.33"]))
    assert_array_equal(actual, model.predict_proba(create_frame(["2033-04-01"])))


def test_conflicting_column_flags_are_rejected(cli):
    output = cli.run("inspect", write_column([1, 2]), "--date", "v", "--numeric", "v", status=2)
    assert "cannot be both --numeric and --date" in output.err


def test_categories_match_across_dtypes():
    for levels, converted in [
        (["0.1", "0.7"], np.array([0.1, 0.7], np.float32)),
        (["2024-01-05", "2024-02-05"], pd.to_datetime(["2024-01-05", "2024-02-05"])),
        ([str(2**60), str(2**60 + 1)], [2**60, 2**60 + 1]),
    ]:
        model = fit_column(pd.Categorical(levels * 10), [0, 1] * 10)
        assert model.predict(create_frame(converted)).tolist() == [0, 1]
        assert model.predict(pl.from_pandas(create_frame(converted))).tolist() == [0, 1]


def test_timedelta_objects_are_days():
    model = fit_column(pd.to_timedelta([1, 40] * 10, unit="h"), [0, 1] * 10)
    objects = pd.Series([timedelta(hours=1), timedelta(hours=40)], dtype=object)
    assert model.predict(create_frame(objects)).tolist() == [0, 1]


def test_sparse_frame_model_stores_column_names(rng, tmp_path):
    dense = pd.DataFrame(rng.integers(0, 2, (60, 2)), columns=["a", "b"])
    frame = dense.astype(pd.SparseDtype(float, 0))
    create_classifier().fit(frame, dense.a).save(tmp_path / "model")
    model = comite.load(tmp_path / "model")
    assert model.score(frame, dense.a) == 1
    with pytest.raises(ValueError, match="feature names should match"):
        model.predict(frame[["b", "a"]])


def test_many_categories_match_as_few_do():
    codes = [f"{letter}{index}" for letter in "Aa" for index in range(2500)]
    towns = [f"Town{index}" for index in range(5000)]
    y = np.tile(np.repeat([0, 1], 2500), 3)
    for levels, transform in [(codes, str), (towns, str.upper)]:
        model = comite.Perceptron().fit(create_frame(levels * 3), y)
        assert model.score(create_frame(list(map(transform, levels))), y[:5000]) == 1


def test_unencoded_categories_are_reported():
    values = [f"s{index}" for index in range(10_500)] * 2
    with pytest.warns(UserWarning, match="column v: only the 10000 most frequent of 10500"):
        comite.Perceptron(max_iter=20).fit(create_frame(values), np.arange(21_000) % 2)


MASSES = np.linspace(500, 3000, 60).round()
INCOMES = np.linspace(0, 90_000, 60).round()
PRICES = [f"${price:.0f}" for price in MASSES]


@pytest.mark.parametrize(
    ("training", "new", "fragment"),
    [
        (MASSES, MASSES / 1000, "such as 0.5,"),
        (MASSES, MASSES[:1] / 1000, "such as 0.5,"),
        (MASSES, MASSES * 1000, "such as 500000,"),
        (INCOMES, INCOMES / 1000, "1000 times smaller"),
        (MASSES, [np.nan] * 3, "all 3 values are missing"),
        (["red", "blue"] * 30, [None] * 3, "all 3 values are missing"),
        (["red", "blue"] * 30, ["red", "teal"], '"teal"'),
        (PRICES, ["¥900"], '"¥900"'),
        (MASSES / 100, ["12%"], '"12%"'),
    ],
)
def test_drift_warning_names_the_column_and_a_value(cli, training, new, fragment):
    other = np.arange(60) % 7
    model = create_classifier().fit(create_frame(training).assign(x=other), np.arange(60) % 3 == 0)
    frame = create_frame(new).assign(x=other[: len(new)])
    with pytest.warns(UserWarning, match="column v") as records:
        model.predict(frame)
    (message,) = [str(record.message) for record in records]
    assert fragment in message
    model.save("model")
    frame.to_csv("new.csv", index=False)
    assert message in cli.run("predict", "model", "new.csv", "--strict", status=1).err


def test_drift_is_detected_in_arrays():
    model = comite.SVC().fit(MASSES[:, None], MASSES > 1500)
    with pytest.warns(UserWarning, match="column 1: .* 0.5,"):
        model.decision_function(MASSES[:, None] / 1000)


def test_usual_rates_of_new_categories_and_missing_values_do_not_warn(cli, rng):
    frame = create_frame([f"shop{index}" for index in rng.zipf(1.4, 900)])
    frame["rare"] = np.where(np.arange(900) % 10, np.nan, rng.normal(size=900))
    model = create_classifier().fit(frame[:400], np.arange(400) % 3 == 0)
    assert not frame.v[400:].isin(frame.v[:400]).all()
    assert len(model.predict(frame[401:405])) == 4
    model.save("model")
    frame[400:].to_csv("new.csv", index=False)
    assert_allclose(cli.predict_proba("new.csv"), model.predict_proba(frame[400:]), atol=1e-4)


@pytest.mark.parametrize("values", [1.7e9 + np.arange(0.0, 600, 10), 20240101.0 + np.arange(14)])
def test_onnx_input_has_double_precision_for_large_offsets(tmp_path, values):
    X = np.tile(values, 3)[:, None]
    model = create_classifier().fit(X, X[:, 0] > np.median(X))
    model.to_onnx(path := tmp_path / "model.onnx")
    (probabilities,) = onnxruntime.InferenceSession(path).run(["probabilities"], {"X": X})
    assert_allclose(probabilities, model.predict_proba(X), atol=1e-4)


@pytest.mark.parametrize("estimator_class", ESTIMATOR_CLASSES)
def test_column_types_override_inference_and_are_saved(estimator_class, rng, tmp_path):
    frame = pd.DataFrame(
        {"n": np.arange(30), "tags": [[]] * 30, "zone": [1, 2, 3] * 10, "day": 20240101}
    )
    column_types = {"n": "numeric", "tags": "ignore", 2: "categorical", "day": "date"}
    estimator = estimator_class(column_types=column_types, decimal=",", date_order="dmy")
    clone(estimator).fit(frame, rng.random(30) < 0.5).save(tmp_path / "model")
    model = comite.load(tmp_path / "model")
    assert (model.column_types, model.decimal, model.date_order) == (column_types, ",", "dmy")
    expected = model.predict(frame)
    assert_array_equal(model.predict(frame.assign(tags=1, day="01/01/2024")), expected)
    assert_array_equal(model.predict(pl.from_pandas(frame.assign(tags=[[1]] * 30))), expected)
    with pytest.warns(UserWarning, match="column zone: .*unknown category"):
        model.predict(frame.assign(zone=4))


def test_column_types_apply_to_arrays():
    X = np.column_stack([np.arange(30), [1, 2, 3] * 10])
    model = CommitteeClassifier(kernel="linear", column_types={0: "ignore", 1: "categorical"})
    assert model.fit(X, X[:, 1] == 2).score(X * [1000, 1], X[:, 1] == 2) == 1


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"column_types": {"v": "text"}}, "text features are not supported"),
        ({"column_types": {"v": "float"}}, r"column_types\['v'\] must be one of"),
        ({"column_types": {"w": "date"}}, "column_types has the key 'w'"),
        ({"column_types": {"v": "date", 0: "ignore"}}, "two types"),
        ({"decimal": ";"}, "decimal must be"),
        ({"date_order": "ydm"}, "date_order must be"),
    ],
)
def test_invalid_schema_parameters_are_rejected(params, message):
    with pytest.raises(ValueError, match=message):
        fit_column([1.0, 2.0] * 5, [0, 1] * 5, **params)


def test_censored_values_are_read_as_their_limits(cli):
    numbers = np.linspace(0.1, 100, 60).round(1)
    censored = ["<0.1", *numbers[1:-1].astype(str), "≥ 100"]
    model = fit_column(censored, numbers > 50)
    expected = fit_column(numbers, numbers > 50).predict_proba(create_frame([0.1, 100, 100]))
    assert_array_equal(model.predict_proba(create_frame(["<=0.1", ">100", "100+"])), expected)
    column = cli.inspect_column(write_column(censored), "--strict")
    assert "0.1 to 100" in column.values()
    assert "category" in cli.inspect_column(write_column(["1", "2", ">2"] * 9)).values()


def test_zero_padded_codes_are_categories(cli):
    codes, y = ["01234", "01235", "01236", "90210"] * 10, [0, 1] * 20
    model = CommitteeClassifier(kernel="linear").fit(create_frame(codes), y)
    assert model.score(create_frame(codes), y) == 1
    assert model.score(create_frame(list(map(int, codes))), y) == 1
    assert "01234, 01235, 01236, 90210" in cli.inspect_column(write_column(codes)).values()
    assert "1234 to 90210" in cli.inspect_column("data.csv", "--numeric", "v").values()


def test_zero_padded_labels_are_distinct_classes(cli):
    labels = ["1", "01", "001", "2"]
    create_frame([1, 2, 3, 4] * 10).assign(y=labels * 10).to_csv("data.csv", index=False)
    cli.run("train", "data.csv", "-l", LEARNER, "-o", "model", "--strict")
    assert comite.load("model").predict(create_frame([1, 2, 3, 4])).tolist() == labels


@pytest.mark.parametrize("levels", [["NA", None, "EU"], ["Pip", "PIP", "zed"]])
def test_declared_categories_remain_distinct(cli, levels):
    y = [1, 0, 0] * 10
    assert fit_column(pd.Categorical(levels * 10), y).score(create_frame(levels * 10), y) == 1
    model = fit_column(levels * 10, y, column_types={"v": "categorical"})
    assert model.score(create_frame(levels * 10), y) == 1
    create_frame(levels * 10).assign(x=1, y=y).to_csv("data.csv", index=False)
    cli.run("train", "data.csv", "--categorical", "v", "-l", LEARNER, "-o", "model")
    assert_array_equal(cli.predict_proba("data.csv").argmax(axis=1), y)


def test_declared_class_named_na_is_a_class(cli, tmp_path):
    rows = "".join(f"{index % 7},{['NA', 'Asia', '?'][index % 3]}\n" for index in range(30))
    header = "@relation r\n@attribute x numeric\n@attribute class {NA,Asia}\n@data\n"
    (tmp_path / "data.arff").write_text(header + rows)
    cli.run("train", "data.arff", "-l", LEARNER, "-o", "model")
    assert comite.load("model").classes_.tolist() == ["Asia", "NA"]


def write_with_duckdb(frame, path):
    duckdb.from_df(frame).write_parquet(path)


PARQUET_WRITERS = {
    "pyarrow": pd.DataFrame.to_parquet,
    "pyarrow-dtypes": lambda frame, path: frame.convert_dtypes(dtype_backend="pyarrow").to_parquet(
        path
    ),
    "fastparquet": lambda frame, path: frame.to_parquet(path, engine="fastparquet"),
    "polars": WRITERS["polars.parquet"],
    "duckdb": write_with_duckdb,
}


@pytest.mark.parametrize("writer", PARQUET_WRITERS)
def test_parquet_durations_are_days(cli, writer):
    frame = create_frame(pd.to_timedelta([6, 60], unit="h").as_unit("ns")).assign(y=["a", "b"])
    PARQUET_WRITERS[writer](frame, "data.parquet")
    assert "0.25 to 2.5" in cli.inspect_column("data.parquet").values()


@pytest.mark.parametrize("writer", ["pyarrow", "fastparquet", "polars"])
def test_parquet_categoricals_are_categories(cli, writer):
    frame = create_frame(pd.Categorical(["1", "2", "10"])).assign(y=["a", "b", "a"])
    PARQUET_WRITERS[writer](frame, "data.parquet")
    assert "category" in cli.inspect_column("data.parquet").values()


@pytest.mark.parametrize("frequency", ["h", "D", "M", "Q", "Y"])
def test_parquet_periods_equal_their_text(cli, frequency):
    frame = create_frame(pd.period_range("1969-11", periods=4, freq=frequency))
    frame.assign(label=["a", "b"] * 2).to_parquet("data.parquet")
    assert cli.inspect_column("data.parquet") == cli.inspect_column(write_column(frame.v))


def test_consecutive_integers_are_dropped_only_if_they_may_count_rows(cli, rng):
    frame = pd.DataFrame({"v": rng.permutation(60), "x": rng.normal(size=60)})
    y = (frame.v > 30) ^ (np.arange(60) % 20 == 0)
    with pytest.warns(UserWarning, match="left out: v .*column_types"):
        create_classifier().fit(frame, y)
    assert create_classifier(column_types={"v": "numeric"}).fit(frame, y).score(frame, y) > 0.85
    years = frame.assign(v=frame.v + 1950)
    assert create_classifier().fit(years, y).score(years, y) > 0.85
    assert "feature" in cli.inspect_column(write_column(np.arange(18, 78))).values()


@pytest.mark.parametrize("estimator_class", STAND_INS)
def test_stand_ins_keep_every_column(estimator_class, rng):
    frame = pd.DataFrame({"id": rng.permutation(40), "x": rng.normal(size=40)})
    y = (frame.id > 20) ^ (np.arange(40) % 10 == 0)
    expected = estimator_class().fit(frame.to_numpy(), y).predict(frame.to_numpy())
    assert_array_equal(estimator_class().fit(frame, y).predict(frame), expected)


@pytest.mark.parametrize("values", [["$100", "¥100", "$90", "$5"], ["45%", "45", "50%", "60"]])
def test_mixed_units_warn_unless_the_type_is_specified(cli, values):
    with pytest.warns(UserWarning, match="column v: .*column_types"):
        fit_column(values * 3, [0, 1] * 6)
    fit_column(values * 3, [0, 1] * 6, column_types={"v": "numeric"})
    output = cli.run("train", write_column(values * 3), "-o", "model", "--strict", status=1)
    assert "column v" in output.err
    assert "--numeric" in output.err
    cli.run("inspect", "data.csv", "--strict", "--numeric", "v")


def test_percentages_among_ratios_do_not_warn():
    model = fit_column(["45%", "0.45", "150%", "1.5"] * 3, [0, 0, 1, 1] * 3)
    assert model.predict(create_frame(["0.45", "150%"])).tolist() == [0, 1]
