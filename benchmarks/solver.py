"""Solver speed: the committee versus the faster of two SVCs, with the same kernel and matrix."""

import argparse
from dataclasses import dataclass
from operator import attrgetter
from statistics import geometric_mean

import datasets
import sklearn.svm
import sklearnex.svm
import tables
from sklearn.base import BaseEstimator

from comite import CommitteeClassifier

ERROR_TOLERANCE = 0.003


@dataclass
class Measurement:
    fit_seconds: float
    predict_seconds: float
    error: float


def measure_model(model: BaseEstimator, data: datasets.Split) -> Measurement:
    _, fit = tables.measure_best_time(lambda: model.fit(data.X, data.y))
    predicted, predict = tables.measure_best_time(lambda: model.predict(data.X_test))
    return Measurement(fit, predict, float((predicted != data.y_test).mean()))


def compare_solvers(name: str, all_baselines: bool) -> tuple[Measurement, Measurement]:
    """Measure the committee, and the baselines' fastest fit and fastest prediction."""
    data = datasets.load_preprocessed(name)
    gamma = datasets.compute_scale_gamma(data.X)
    committee = CommitteeClassifier(
        kernel="rbf",
        gamma=gamma,
        softness=datasets.SOLVER_SOFTNESS[name],
        scaling="none",
        calibrate=False,
        cell_size=0,
    )
    comite = measure_model(committee, data)
    baselines = [measure_model(sklearnex.svm.SVC(C=3, gamma=gamma, cache_size=2000), data)]
    if all_baselines or name != "mnist":
        baselines.append(measure_model(sklearn.svm.SVC(C=3, gamma=gamma, cache_size=2000), data))
    fastest = min(baselines, key=lambda baseline: baseline.fit_seconds)
    return comite, Measurement(
        fastest.fit_seconds, min(baseline.predict_seconds for baseline in baselines), fastest.error
    )


def format_times(seconds: float, baseline_seconds: float) -> list[str]:
    times = map(tables.format_seconds, [baseline_seconds, seconds])
    return [*times, f"{baseline_seconds / seconds:.1f}×"]


def compute_speedups(results: dict[str, tuple[Measurement, Measurement]], step: str) -> list[float]:
    get_seconds = attrgetter(f"{step}_seconds")
    return [get_seconds(baseline) / get_seconds(comite) for comite, baseline in results.values()]


def plot_speedups(results: dict[str, tuple[Measurement, Measurement]], path: str) -> None:
    import matplotlib.pyplot as plt

    figure, axes = plt.subplots(1, 2, figsize=(9, 3.2), sharey=True, layout="constrained")
    for axis, step in zip(axes, ["fit", "predict"], strict=True):
        speedups = compute_speedups(results, step)
        axis.bar_label(axis.barh(list(results), speedups), fmt="%.1f×", padding=2)
        axis.axvline(1, color="black", linewidth=0.8)
        axis.set(title=step, xlabel="times faster than the faster SVC")
        axis.margins(x=0.12)
        axis.spines[["top", "right"]].set_visible(False)
    axes[0].invert_yaxis()
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=list(datasets.SOLVER_SOFTNESS))
    parser.add_argument("--plot", metavar="FILE.png")
    parser.add_argument(
        "--all-peers", action="store_true", help="add scikit-learn on mnist, which takes minutes"
    )
    arguments = parser.parse_args()
    time_columns = ["baseline fit", "fit", "ratio", "baseline predict", "predict", "ratio"]
    tables.print_header(["set", *time_columns, "baseline error", "error"])
    results = {}
    for name in arguments.sets:
        comite, baseline = results[name] = compare_solvers(name, arguments.all_peers)
        fit = format_times(comite.fit_seconds, baseline.fit_seconds)
        predict = format_times(comite.predict_seconds, baseline.predict_seconds)
        errors = map(tables.format_percent, [baseline.error, comite.error])
        tables.print_row([name, *fit, *predict, *errors])
    fit_speedups = compute_speedups(results, "fit")
    predict_speedups = compute_speedups(results, "predict")
    print("\n" + tables.format_speedups("Fit", fit_speedups), end=" ")
    print(tables.format_speedups("Predict", predict_speedups), end="\n\n")
    is_within_tolerance = all(
        comite.error <= baseline.error + ERROR_TOLERANCE for comite, baseline in results.values()
    )
    tables.print_target("every error within 0.3 points of the baseline's", is_within_tolerance)
    tables.print_target(
        "fit 10×, and 4× on every set",
        geometric_mean(fit_speedups) >= 10 and min(fit_speedups) >= 4,
    )
    tables.print_target(
        "predict 5×, and 2× on every set",
        geometric_mean(predict_speedups) >= 5 and min(predict_speedups) >= 2,
    )
    if arguments.plot:
        plot_speedups(results, arguments.plot)


if __name__ == "__main__":
    main()
