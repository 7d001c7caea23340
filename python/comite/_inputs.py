"""Conversion of X to the containers that the Rust extension reads. X is never modified."""

import sys
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
from numpy.typing import NDArray
from sklearn.utils import check_array

from ._columns import (
    Column,
    NumericColumn,
    StringColumn,
    as_float64,
    convert_numpy_column,
    convert_pandas_column,
    convert_polars_column,
    exceeds_exact_integers,
    is_frame,
)
from ._schema_options import SchemaOptions, get_text_formats, resolve_column_types

# From this many numeric columns, one bulk conversion is faster than one per column.
MIN_BULK_COLUMNS = 8


class CsrMatrix(NamedTuple):
    column_count: int
    indptr: NDArray[np.int64]
    indices: NDArray[np.uint32]
    data: NDArray[np.float64]


Features = NDArray[np.float32] | NDArray[np.float64] | CsrMatrix | list[Column]


class Split(NamedTuple):
    train_indices: NDArray[np.uintp]
    test_indices: NDArray[np.uintp]


class TrainingData(NamedTuple):
    """The validated arguments of `fit`."""

    features: Features
    label_kind: str
    label_dtype: str
    class_names: list[str]
    label_codes: NDArray[np.uint32]
    feature_names: list[str] | None = None
    target_name: str | None = None
    sample_weight: NDArray[np.float64] | None = None
    group_codes: NDArray[np.uint32] | None = None
    splits: list[Split] | None = None
    schema_options: SchemaOptions = SchemaOptions()


class Partition(NamedTuple):
    """One k-means partition of a distributed fit. `row_indices` refer to the full data set."""

    partition_index: int
    data: TrainingData
    row_indices: NDArray[np.uintp]


def is_float_matrix(X: object) -> bool:
    """Return whether the Rust extension can read X without conversion."""
    return (
        type(X) is np.ndarray
        and X.ndim == 2
        and X.size > 0
        and X.dtype in (np.float64, np.float32)
        and X.flags.aligned
    )


def get_column_names(X: Any) -> list[Any] | None:
    if is_frame(X, "pandas"):
        return X.columns.tolist()
    return X.columns if is_frame(X, "polars") else None


def select_columns(frame: Any, indices: list[int]) -> Any:
    return frame.iloc[:, indices] if is_frame(frame, "pandas") else frame[:, indices]


def count_rows(features: Features) -> int:
    if isinstance(features, CsrMatrix):
        return len(features.indptr) - 1
    if isinstance(features, list):
        column = features[0]
        return len(column.values if isinstance(column, NumericColumn) else column.codes)
    return len(features)


def count_columns(features: Features) -> int:
    if isinstance(features, CsrMatrix):
        return features.column_count
    return len(features) if isinstance(features, list) else features.shape[1]


def convert_features(X: Any, estimator: object = None) -> Features:
    """Convert X, without copying a float array or densifying a sparse matrix."""
    if is_float_matrix(X):
        return X
    features = _convert_container(X, estimator)
    if not isinstance(features, list) or not (formats := get_text_formats(estimator)):
        return features
    return [
        column._replace(vocabulary=column.vocabulary._replace(**formats))
        if isinstance(column, StringColumn)
        else column
        for column in features
    ]


def _clear_ignored_columns(frame: Any, estimator: object) -> Any:
    """Replace the ignored columns with NaN, since they may have a type that cannot be converted."""
    if getattr(estimator, "column_types", None) is None:
        return frame
    types = resolve_column_types(estimator, get_column_names(frame), frame.shape[1])
    indices = [index for index, column_type in types.items() if column_type == "ignore"]
    if is_frame(frame, "polars"):
        missing = sys.modules["polars"].lit(np.nan)
        return frame.with_columns(missing.alias(frame.columns[index]) for index in indices)
    frame = frame.copy(deep=False)
    for index in indices:
        frame.isetitem(index, np.nan)
    return frame


def _convert_container(X: Any, estimator: object) -> Features:
    if scipy.sparse.issparse(X) and X.ndim == 2 and 0 not in X.shape and X.dtype.kind in "biuf":
        return _convert_sparse(X)
    if is_frame(X, "pandas") and 0 not in X.shape:
        return _convert_pandas(_clear_ignored_columns(X, estimator))
    if is_frame(X, "polars") and 0 not in X.shape:
        return _convert_polars(_clear_ignored_columns(X, estimator))
    if isinstance(X, np.ma.MaskedArray):
        X = np.ma.filled(X.astype(np.float64 if X.dtype.kind in "biuf" else object), np.nan)
    # The Rust extension rejects infinities itself, and reports their row and column.
    X = check_array(
        X,
        accept_sparse=True,
        dtype=None,
        ensure_all_finite=False,
        estimator=estimator,
        input_name="X",
    )
    return _convert_sparse(X) if scipy.sparse.issparse(X) else _convert_array(X)


def _convert_array(X: NDArray[Any]) -> Features:
    if X.dtype.kind in "biuf":
        return np.require(X, np.float32 if np.can_cast(X.dtype, np.float32) else np.float64, "A")
    if X.dtype == object and not any(
        issubclass(value_type, str | bytes) for value_type in set(map(type, X.flat))
    ):
        try:
            return X.astype(np.float64)
        except (TypeError, ValueError):
            pass  # Datetimes and pandas.NA are converted per column.
    return [convert_numpy_column(column) for column in X.T]


def _convert_sparse(X: Any) -> CsrMatrix:
    csr = X.tocsr()
    # A negative or overflowing index becomes an out-of-range one, which Rust rejects.
    if csr.indices.dtype == np.int32:
        indices = csr.indices.view(np.uint32)
    else:
        indices = csr.indices.clip(-1, 2**32 - 1).astype(np.uint32)
    indptr = csr.indptr.astype(np.int64, copy=False)
    return CsrMatrix(csr.shape[1], indptr, indices, as_float64(csr.data))


def _convert_pandas(frame: Any) -> Features:
    dtypes = frame.dtypes.tolist()
    unique_dtypes = set(dtypes)
    has_integers = any(dtype.kind in "iu" for dtype in unique_dtypes)
    if all(isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in unique_dtypes):
        matrix = frame.to_numpy()
        if not (has_integers and exceeds_exact_integers(matrix)):
            return _convert_array(matrix)
    if all(getattr(dtype, "fill_value", None) == 0 for dtype in unique_dtypes):
        return _convert_sparse(frame.sparse.to_coo())
    numeric_indices = [index for index, dtype in enumerate(dtypes) if _is_numpy_numeric(dtype)]
    if len(numeric_indices) < MIN_BULK_COLUMNS:
        return [convert_pandas_column(series) for _, series in frame.items()]
    numeric = frame if len(numeric_indices) == len(dtypes) else frame.iloc[:, numeric_indices]
    matrix = numeric.to_numpy(np.float64)
    is_exact = not (has_integers and exceeds_exact_integers(matrix))
    values = dict(zip(numeric_indices, matrix.T, strict=True)) if is_exact else {}
    return [
        NumericColumn("boolean" if dtype.kind == "b" else "number", values[index])
        if index in values
        else convert_pandas_column(frame.iloc[:, index])
        for index, dtype in enumerate(dtypes)
    ]


def _is_numpy_numeric(dtype: object) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "biuf"


def _convert_polars(frame: Any) -> Features:
    dtypes = set(frame.dtypes)
    if all(dtype.is_float() or dtype.is_integer() for dtype in dtypes):
        matrix = frame.to_numpy()
        if not (any(dtype.is_integer() for dtype in dtypes) and exceeds_exact_integers(matrix)):
            return _convert_array(matrix)
    if dtypes == {sys.modules["polars"].Boolean} and frame.width >= MIN_BULK_COLUMNS:
        return [NumericColumn("boolean", column) for column in frame.cast(float).to_numpy().T]
    return [convert_polars_column(series) for series in frame.get_columns()]
