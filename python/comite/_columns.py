"""Conversion of data frame columns and mixed-type arrays for type inference in Rust."""

import sys
from collections.abc import Iterable
from datetime import timedelta
from decimal import Decimal
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

# Integers from this magnitude may round to the same float.
MAX_EXACT_INTEGER = 2**53

# Objects of these types are numbers, whatever the decimal separator of the strings among them.
NUMBER_TYPES = (float, np.floating, Decimal, timedelta, np.timedelta64)


class NumericColumn(NamedTuple):
    """NaN is a missing value. Datetimes are Unix seconds, and durations are days."""

    kind: Literal["number", "boolean", "datetime"]
    values: NDArray[np.float64]


class Vocabulary(NamedTuple):
    """The distinct values of a column. Those at `number_indices` were numbers, not strings."""

    is_categorical: bool
    strings: list[str]
    number_indices: tuple[int, ...] = ()
    decimal: str | None = None
    date_order: str | None = None


class StringColumn(NamedTuple):
    """`codes` are indices into the vocabulary, with -1 for a missing value."""

    codes: NDArray[np.int64]
    vocabulary: Vocabulary


Column = NumericColumn | StringColumn


def is_frame(X: object, library: str) -> bool:
    """Return whether X is a data frame of `library`, without importing the library."""
    return isinstance(X, getattr(sys.modules.get(library), "DataFrame", ()))


def as_float64(values: Any) -> NDArray[np.float64]:
    return np.require(values, np.float64, "A")


def exceeds_exact_integers(values: NDArray[Any]) -> bool:
    """Return whether converting integers to the floats `values` may have merged distinct codes."""
    bounds = np.fmax.reduce(values, axis=None), np.fmin.reduce(values, axis=None)
    return any(abs(float(bound)) >= MAX_EXACT_INTEGER for bound in bounds)


def convert_numpy_column(values: NDArray[Any]) -> Column:
    kind = values.dtype.kind
    if kind == "c":
        raise ValueError("Complex data not supported")
    if kind in "biuf":
        return NumericColumn("boolean" if kind == "b" else "number", as_float64(values))
    if kind == "M":
        since_epoch = values.astype("datetime64[us]") - np.datetime64(0, "s")
        return NumericColumn("datetime", since_epoch / np.timedelta64(1, "s"))
    if kind == "m":
        return NumericColumn("number", values / np.timedelta64(1, "D"))
    return _factorize_objects(values.tolist())


def convert_pandas_column(series: Any) -> Column:
    dtype = series.dtype
    if dtype.kind in "biuf":
        values = as_float64(series.to_numpy(np.float64, na_value=np.nan))
        if dtype.kind in "bf" or not exceeds_exact_integers(values):
            return NumericColumn("boolean" if dtype.kind == "b" else "number", values)
    if dtype.kind == "M":
        utc = sys.modules["pandas"].to_datetime(series, utc=True).dt.tz_localize(None)
        missing = np.datetime64("NaT", "us")
        return convert_numpy_column(utc.to_numpy("datetime64[us]", na_value=missing))
    if dtype.kind in "mc":
        return convert_numpy_column(series.to_numpy())
    try:
        codes, categories = series.factorize()
    except TypeError as error:
        raise TypeError(f"column {series.name} must hold numbers or text; {error}") from None
    is_categorical = dtype.name == "category" or dtype.name.startswith("dictionary<")
    vocabulary = _create_vocabulary(categories.tolist(), is_categorical)
    return StringColumn(codes.astype(np.int64, copy=False), vocabulary)


def convert_polars_column(series: Any) -> Column:
    pl, dtype = sys.modules["polars"], series.dtype
    if dtype.is_numeric() or dtype == pl.Boolean:
        values = as_float64(series.cast(pl.Float64).to_numpy())
        if not (dtype.is_integer() and exceeds_exact_integers(values)):
            return NumericColumn("boolean" if dtype == pl.Boolean else "number", values)
    if dtype in (pl.Date, pl.Datetime, pl.Duration, pl.Object, pl.Binary):
        return convert_numpy_column(series.to_numpy())
    if dtype.is_nested():
        raise TypeError(f"column {series.name} must hold numbers or text; got {dtype}")
    strings = series.cast(pl.String)
    categories = strings.drop_nulls().unique(maintain_order=True)
    codes = strings.cast(pl.Enum(categories)).to_physical().cast(pl.Int64).fill_null(-1).to_numpy()
    is_categorical = dtype in (pl.Categorical, pl.Enum)
    return StringColumn(codes, Vocabulary(is_categorical, categories.to_list()))


def _factorize_objects(values: Iterable[object]) -> StringColumn:
    # The type is part of the key, because 1.5 and "1.5" may be parsed differently.
    indices: dict[tuple[type, str], int] = {}
    distinct_values: list[object] = []
    codes = []
    for value in values:
        codes.append(code := indices.setdefault((type(value), _format_value(value)), len(indices)))
        if code == len(distinct_values):
            distinct_values.append(value)
    return StringColumn(np.array(codes, np.int64), _create_vocabulary(distinct_values, False))


def _create_vocabulary(values: list[object], is_categorical: bool) -> Vocabulary:
    indices = (index for index, value in enumerate(values) if isinstance(value, NUMBER_TYPES))
    return Vocabulary(is_categorical, list(map(_format_value, values)), tuple(indices))


def _format_value(value: object) -> str:
    """Format a value as a CSV field. The strings for NaN and NA are parsed as missing."""
    if type(value) is str:
        return value
    if isinstance(value, timedelta):
        return str(value / timedelta(days=1))
    if isinstance(value, np.timedelta64):
        return str(value / np.timedelta64(1, "D"))
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return "" if value is None else str(value)
