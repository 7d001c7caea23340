"""Conversion of parameter values to and from the JSON that Rust validates."""

import math
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._labels import format_classes
from ._schema_options import SCHEMA_PARAMS

# These affect execution only, so a model does not store them.
RUNTIME_PARAMS = ("n_jobs", "verbose")


def is_splitter(cv: object) -> bool:
    return not isinstance(cv, str) and (hasattr(cv, "split") or hasattr(cv, "__iter__"))


def encode_params(
    params: dict[str, Any], defaults: dict[str, Any], classes: NDArray[Any]
) -> dict[str, Any]:
    """Convert `params` to JSON values. A default of None selects the default in Rust."""
    encoded = {
        name: value
        for name, value in params.items()
        if name not in RUNTIME_PARAMS + SCHEMA_PARAMS
        and not (value is None and defaults.get(name, ...) is None)
    }
    if is_splitter(encoded.get("cv")):
        del encoded["cv"]
    encoded["random_state"] = _resolve_seed(encoded.get("random_state"))
    _map_labels(encoded, dict(zip(classes, format_classes(classes), strict=True)))
    return {name: _to_json_value(value) for name, value in encoded.items()}


def decode_params(
    params: dict[str, Any], class_names: list[str], classes: NDArray[Any]
) -> dict[str, Any]:
    decoded = {name: value for name, value in params.items() if name not in RUNTIME_PARAMS}
    _map_labels(decoded, dict(zip(class_names, classes.tolist(), strict=True)))
    return decoded


def check_n_jobs(n_jobs: object) -> int | None:
    if n_jobs is None:
        return None
    if not isinstance(n_jobs, Integral):
        raise TypeError(f"n_jobs must be an integer or None; got {n_jobs!r}")
    return int(n_jobs)


def check_probability_threshold(threshold: object) -> float | None:
    if threshold is None:
        return None
    if not isinstance(threshold, Real) or not 0 <= float(threshold) <= 1:
        raise ValueError(f"threshold_ must be a probability from 0 to 1 or None; got {threshold!r}")
    return float(threshold)


def _resolve_seed(random_state: object) -> object:
    if isinstance(random_state, np.random.RandomState):
        return random_state.randint(2**31 - 1)
    if isinstance(random_state, np.random.Generator):
        return random_state.integers(2**31 - 1)
    return 0 if random_state is None else random_state


def _map_labels(params: dict[str, Any], mapping: dict[Any, Any]) -> None:
    """Map labels in place. An unknown label becomes a string, which the validator reports."""

    def map_label(label: object) -> object:
        return mapping.get(label, str(label)) if np.isscalar(label) else str(label)

    if params.get("pos_label") is not None:
        params["pos_label"] = map_label(params["pos_label"])
    if isinstance(weights := params.get("class_weight"), Mapping):
        params["class_weight"] = {map_label(label): weight for label, weight in weights.items()}


def _to_json_value(value: object) -> object:
    """Convert a value that JSON cannot represent to its repr, which the validator reports."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _to_json_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_to_json_value(item) for item in value]
    if isinstance(value, float) and math.isfinite(value):
        return value
    return value if value is None or isinstance(value, str | int) else repr(value)
