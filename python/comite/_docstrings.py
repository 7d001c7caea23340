"""Generates the Parameters section of an estimator's docstring from the help text in Rust."""

import inspect
import textwrap
from typing import Any

from ._comite import Learner

# The parameters that Python interprets itself.
PYTHON_PARAMETER_HELP = {
    "cache_size": "Ignored; accepted for compatibility with scikit-learn.",
    "column_types": "A dict from a column's name or index to 'numeric', 'categorical', 'date' or "
    "'ignore'. It overrides type inference.",
    "cv": "The cross-validation folds: a count, a splitter, or a list of (train, test) indices. "
    "By default 5 stratified folds, with duplicate rows in the same fold.",
    "date_order": "The order of a date such as 01/02/03 in text: 'dmy', 'mdy' or 'ymd'.",
    "decimal": "The decimal separator of numbers in text: '.' or ','.",
    "decision_function_shape": "'ovr' for one column per class, or 'ovo' for one per class pair.",
    "estimator": "None or DecisionTreeClassifier(max_depth=1). Use `base` for another learner.",
    "n_jobs": "The thread count. None or -1 is all cores, within OpenMP's thread limit.",
    "probability": "Enable `predict_proba`, calibrated on held-out scores. `predict` is unchanged.",
    "random_state": "The seed: an integer, a RandomState or a Generator. None is seed 0.",
    "verbose": "Show a progress bar on standard error.",
    "warm_start": "Start `fit` from the weights of the previous fit.",
}


def add_parameters_section(docstring: str, learner_name: str, defaults: dict[str, Any]) -> str:
    descriptions = {
        entry["name"]: f"{entry['description'][:1].upper()}{entry['description'][1:]}. "
        f"Must be {entry['range']}."
        for entry in Learner(learner_name, "{}").describe_params()
    } | PYTHON_PARAMETER_HELP
    lines = ["Parameters", "----------"]
    for name, default in defaults.items():
        lines.append(f"{name} : default={default!r}")
        lines += [f"    {line}" for line in textwrap.wrap(descriptions.get(name, ""), 84)]
    summary, heading, attributes = inspect.cleandoc(docstring).partition("\n\nAttributes\n")
    return summary + "\n\n" + "\n".join(lines) + heading + attributes
