"""The parameters that control type inference: `column_types`, `decimal` and `date_order`."""

import json
from collections.abc import Mapping
from numbers import Integral
from typing import Any, Literal, NamedTuple

ColumnTypes = Mapping[Any, str]
DecimalSeparator = Literal[".", ","]
DateOrder = Literal["dmy", "mdy", "ymd"]

SCHEMA_PARAMS = ("column_types", "decimal", "date_order")
COLUMN_TYPES = ("numeric", "categorical", "date", "ignore")
TEXT_FORMATS = {"decimal": (".", ","), "date_order": ("dmy", "mdy", "ymd")}


class SchemaOptions(NamedTuple):
    """`column_types` pairs a column index with its type."""

    column_types: tuple[tuple[int, str], ...] = ()
    keep_all_columns: bool = False
    records_ranges: bool = True
    serialized_params: str | None = None


def get_text_formats(estimator: object) -> dict[str, Any]:
    """Return `decimal` and `date_order`, where they are specified."""
    formats = {}
    for name, allowed in TEXT_FORMATS.items():
        if (value := getattr(estimator, name, None)) is None:
            continue
        if not isinstance(value, str) or value not in allowed:
            raise ValueError(f"{name} must be None or one of {allowed}; got {value!r}")
        formats[name] = value
    return formats


def resolve_column_types(
    estimator: object, names: list[Any] | None, column_count: int
) -> dict[int, str]:
    """Return `column_types` by column index. A key is a column's name, or else its index."""
    column_types = getattr(estimator, "column_types", None)
    if column_types is None:
        return {}
    if not isinstance(column_types, Mapping):
        raise TypeError(f"column_types must be a dict or None; got {column_types!r}")
    indices = {name: index for index, name in enumerate(names or [])}
    resolved: dict[int, str] = {}
    for column, column_type in column_types.items():
        if column_type not in COLUMN_TYPES:
            reason = "text features are not supported yet, so " if column_type == "text" else ""
            raise ValueError(
                f"{reason}column_types[{column!r}] must be one of {COLUMN_TYPES}; "
                f"got {column_type!r}"
            )
        index = indices.get(column, int(column) if isinstance(column, Integral) else -1)
        if not 0 <= index < column_count:
            raise ValueError(
                f"column_types has the key {column!r}, which is neither a column name of X nor an "
                f"index from 0 to {column_count - 1}"
            )
        if resolved.setdefault(index, column_type) != column_type:
            raise ValueError(f"column_types specifies two types for column {column!r}")
    return resolved


def serialize_schema_params(estimator: object) -> str | None:
    """Return the specified parameters as JSON. Pairs preserve the keys that are integers."""
    params = get_text_formats(estimator)
    if (column_types := getattr(estimator, "column_types", None)) is not None:
        params["column_types"] = [
            (int(key) if isinstance(key, Integral) else str(key), value)
            for key, value in column_types.items()
        ]
    return json.dumps(params) if params else None


def deserialize_schema_params(serialized: str | None) -> dict[str, Any]:
    params = json.loads(serialized or "{}")
    if "column_types" in params:
        params["column_types"] = dict(params["column_types"])
    return params
