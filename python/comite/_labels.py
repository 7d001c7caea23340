"""Validation and encoding of the per-row arguments: labels, weights and groups."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import assert_all_finite, check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from ._comite import validate_label_codes

LABEL_KINDS = {"b": "boolean", "i": "integer", "u": "integer", "f": "float"}

# Arrays of these dtype kinds contain only valid labels, so they skip scikit-learn's slow checks.
DISCRETE_DTYPE_KINDS = "biuU"


def encode_values(values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.uint32]]:
    """Return the sorted unique values, and the index of each value among them."""
    if values.dtype.kind not in "OU":
        uniques = np.unique(values)
        return uniques, np.searchsorted(uniques, values).astype(np.uint32)
    # Hashing strings is several times faster than sorting them.
    items = values.tolist()
    indices = {item: index for index, item in enumerate(sorted(set(items)))}
    codes = np.fromiter(map(indices.__getitem__, items), np.uint32, len(items))
    return np.fromiter(indices, values.dtype, len(indices)), codes


def encode_labels(y: Any) -> tuple[NDArray[Any], NDArray[np.uint32]]:
    """Return the classes and each row's class index. Reject ids, and what scikit-learn rejects."""
    classes, codes = encode_label_batch(y)
    validate_label_codes(codes, len(classes))
    return classes, codes


def encode_label_batch(y: Any) -> tuple[NDArray[Any], NDArray[np.uint32]]:
    """`encode_labels` for a part of a data set, in which all labels may be distinct."""
    labels = as_label_vector(y)
    try:
        classes, codes = encode_values(labels)
    except TypeError:
        type_names = sorted({type(label).__name__ for label in labels})
        raise ValueError(
            f"Input y contains NaN or labels of mixed types: {', '.join(type_names)}"
        ) from None
    if classes.dtype.kind not in DISCRETE_DTYPE_KINDS:
        assert_all_finite(classes, input_name="y")
        # Checking the classes suffices. Repeating them avoids a warning that all are unique.
        check_classification_targets(np.tile(classes, 2))
    return classes, codes


def as_label_vector(y: Any) -> NDArray[Any]:
    if type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in DISCRETE_DTYPE_KINDS:
        return y
    dtype = getattr(y, "dtype", None)
    if getattr(dtype, "kind", None) == "T":
        y = y.astype(object)
    # scikit-learn would convert pandas' nullable integers and booleans to floats.
    elif hasattr(dtype, "numpy_dtype") and not y.isna().any():
        y = y.to_numpy()
    return column_or_1d(y, warn=True)


def get_label_kind(classes: NDArray[Any]) -> str:
    return LABEL_KINDS.get(classes.dtype.kind, "text")


def format_classes(classes: NDArray[Any]) -> list[str]:
    return [str(label) for label in classes]


def parse_classes(metadata: dict[str, Any]) -> NDArray[Any]:
    """Return a model's classes, with their original dtype if it was trained in Python."""
    names, kind, dtype = metadata["class_names"], metadata["label_kind"], metadata["label_dtype"]
    if kind == "boolean":
        return np.array([name.lower() == "true" for name in names])
    if kind == "text":
        return np.array(names, dtype=dtype or object)
    return np.array([int(name) if kind == "integer" else float(name) for name in names], dtype)


def check_sample_weight(sample_weight: Any, row_count: int) -> NDArray[np.float64] | None:
    if sample_weight is None:
        return None
    if np.isscalar(sample_weight):
        return np.full(row_count, sample_weight, dtype=np.float64)
    weights = check_array(
        sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight"
    )
    if weights.shape != (row_count,):
        raise ValueError(f"sample_weight must have shape ({row_count},); got {weights.shape}")
    return np.require(weights, requirements="A")


def encode_groups(groups: Any) -> tuple[NDArray[Any], NDArray[np.uint32]]:
    values = column_or_1d(groups, warn=True)
    try:
        uniques, codes = encode_values(values)
        if np.all(uniques == uniques):
            return uniques, codes
    except TypeError:
        pass
    raise ValueError("groups must not contain missing values or values of mixed types")
