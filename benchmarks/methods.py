"""The methods on real logs and on independent errors, and their speed beside river and MAPIE.

Usage: python -m benchmarks.methods FOLDER [SECTION ...]

FOLDER holds Parquet logs with `y_pred` and `y`; a `ticker` column gives each ticker its own window,
and a `time` column gives `adaptive` the calendar.
A ratio is a mean interval score over that of `split`, so lower is better.
"""

import sys
import warnings
from functools import cache, partial
from pathlib import Path
from statistics import fmean, geometric_mean

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from mapie.regression import TimeSeriesRegressor
from river import conf, dummy, stats
from sklearn.dummy import DummyRegressor

import stream_conformal as sc
from benchmarks.quality import SKIPPED, Quality, judge
from benchmarks.timing import race, report
from stream_conformal.engine.methods import METHODS

PUBLISHED = {
    "aci": sc.ACI(),
    "dtaci": sc.DtACI(),
    "pid": sc.PID(),
    "tracking": sc.PID(integrator=False, scorecaster=False),
    "weighted": sc.Weighted(),
}
EVENTS, ROWS = 50_000, 500_000


def regression_logs(folder: Path) -> list[Path]:
    return [
        log for log in sorted(folder.glob("*.parquet")) if "y_pred" in pq.read_schema(log).names
    ]


@cache
def contest(path: Path, alpha: float, late: bool = False) -> dict[str, Quality]:
    """Run `split`, `adaptive`, and each published method with both scores."""
    log = pq.read_table(path)
    group = "ticker" if "ticker" in log.column_names else None
    wanted = "y_pred", "y", "ticker", "time", *["label_time"] * late
    log = log.select([name for name in wanted if name in log.column_names])
    results = {name: judge(log, alpha, group, method=name) for name in ("split", "adaptive")}
    for name, method in PUBLISHED.items():
        results[name] = judge(log, alpha, group, method=method)
        results[f"{name}, signed"] = judge(log, alpha, group, method=method, score="signed")
    return results


def ratios(results: dict[str, Quality]) -> dict[str, float]:
    return {name: quality.score / results["split"].score for name, quality in results.items()}


def best_published(results: dict[str, Quality]) -> tuple[float, str]:
    rivals = ratios(results).items()
    return min((ratio, name) for name, ratio in rivals if name not in ("split", "adaptive"))


def describe(name: str, results: dict[str, Quality]) -> tuple[object, ...]:
    ours, (ratio, rival) = results["adaptive"], best_published(results)
    figures = ratios(results)["adaptive"], ours.coverage, ours.worst_stretch
    return name, f"{ratio:.3f} {rival}", *(f"{each:.3f}" for each in figures), ours.unbounded


def by_log(folder):
    contests = {path.stem: contest(path, 0.1) for path in regression_logs(folder)}
    yield from (describe(name, results) for name, results in contests.items())
    ours = [results["adaptive"] for results in contests.values()]
    means = (
        geometric_mean(best_published(results)[0] for results in contests.values()),
        geometric_mean(ratios(results)["adaptive"] for results in contests.values()),
        fmean(quality.coverage for quality in ours),
        fmean(quality.worst_stretch for quality in ours),
    )
    yield "mean", *(f"{mean:.3f}" for mean in means), sum(quality.unbounded for quality in ours)


def late_labels(folder):
    for path in regression_logs(folder):
        if "label_time" in pq.read_schema(path).names:
            results, log = contest(path, 0.1, late=True), pq.read_table(path)
            yield describe(path.stem, results)
            context = [name for name in ("carrier", "origin") if name in log.column_names]
            ours = judge(log, 0.1, context=context, method="adaptive")
            yield describe(f"with {' and '.join(context)}", results | {"adaptive": ours})


def by_carrier(folder):
    for path in regression_logs(folder):
        if "carrier" in pq.read_schema(path).names:
            log = pq.read_table(path, columns=["y_pred", "y", "carrier", "time", "label_time"])
            for method in METHODS:
                carriers = judge(log, 0.1, "carrier", method=method).group_coverage
                large = carriers["mean"][carriers["size"] + SKIPPED >= 1000]
                yield method, len(large), f"{large.min():.3f}", f"{large.max():.3f}"


def independent(folder, count=50_000):
    rng = np.random.default_rng(0)
    cases = {
        "normal": (rng.normal(size=count), "absolute"),
        "t3": (rng.standard_t(3, count), "absolute"),
        "exponential": (rng.exponential(size=count) - 1, "signed"),
        "lognormal": (rng.lognormal(size=count) - 1, "signed"),
    }
    for name, (errors, score) in cases.items():
        y_pred = rng.normal(size=count)
        log = pa.table({"y_pred": y_pred, "y": y_pred + errors})
        ours, split = judge(log, 0.1, method="adaptive"), judge(log, 0.1, score=score)
        yield name, score, f"{ours.score / split.score:.4f}", f"{ours.coverage:.3f}"


def by_alpha(folder):
    for alpha in (0.2, 0.1, 0.05, 0.01):
        contests = {path.stem: contest(path, alpha) for path in regression_logs(folder)}
        scored = [ratios(results) for results in contests.values()]
        means = {name: geometric_mean(each[name] for each in scored) for name in scored[0]}
        # A published method is ranked by the better of its two scores.
        ranking = sorted(
            (min(means[name], means.get(f"{name}, signed", np.inf)), name)
            for name in ("split", "adaptive", *PUBLISHED)
        )
        losses = [
            f"{log} by {lead - 1:.1%} to {best_published(results)[1]}"
            for log, results in contests.items()
            if (lead := ratios(results)["adaptive"] / best_published(results)[0]) >= 1
        ]
        order = ", ".join(f"{name} {mean:.3f}" for mean, name in ranking)
        yield alpha, order, "; ".join(losses) or "none"


def speed(folder):
    rng = np.random.default_rng(0)
    errors = rng.normal(size=ROWS)
    log, labels = pa.table({"y_pred": 0 * errors, "y": errors}), errors[:EVENTS].tolist()

    def events(engine):
        for y in labels:
            engine.step(0.0, y)

    def jackknife(model):
        for y in labels:
            model.predict_one({}, with_interval=True)
            model.learn_one({}, y)

    def mapie_aci(model):
        for y in errors[1000:1100, None]:
            model.predict([[0.0]], confidence_level=0.9, allow_infinite_bounds=True)
            model.adapt_conformal_inference([[0.0]], y, gamma=0.005)

    def fitted_aci():
        features, first = np.zeros((1000, 1)), errors[:1000]
        model = TimeSeriesRegressor(DummyRegressor().fit(features, first), "aci", cv="prefit")
        return partial(mapie_aci, model.fit(features, first))

    idle = dummy.StatisticRegressor(stats.Mean())
    idle.learn_one, idle.predict_one = lambda x, y: None, lambda x: 0.0
    jobs = {"river": lambda: partial(jackknife, conf.RegressionJackknife(idle, 0.9, 1000))}
    jobs["mapie"] = fitted_aci
    for name in METHODS:
        jobs[f"{name} events"] = lambda name=name: partial(events, sc.Engine(method=name))
        jobs[f"{name} rows"] = lambda name=name: partial(sc.Engine(method=name).process, log)
    with warnings.catch_warnings(action="ignore"):
        times = race(jobs)

    def against_river(seconds):
        return f"{1e6 * seconds:.2f}", f"{seconds * EVENTS / times['river']:.2f}"

    yield "river's RegressionJackknife", *against_river(times["river"] / EVENTS), "", ""
    yield "MAPIE's ACI", *against_river(times["mapie"] / 100), "", ""
    for name in METHODS:
        event, row = times[f"{name} events"] / EVENTS, times[f"{name} rows"] / ROWS
        yield name, *against_river(event), *against_river(row)


AGAINST_RIVALS = ["best published", "adaptive", "coverage", "worst 200 rows", "unbounded"]
SECTIONS = {
    "logs": (["log", *AGAINST_RIVALS], by_log),
    "late": (["late labels", *AGAINST_RIVALS], late_labels),
    "carriers": (["by carrier", "carriers of 1,000", "lowest coverage", "highest"], by_carrier),
    "independent": (["independent errors", "split's score", "adaptive", "coverage"], independent),
    "alphas": (["alpha", "geometric mean ratios", "where adaptive loses"], by_alpha),
    "speed": (["method", "us an event", "over river", "us a row", "over river"], speed),
}

if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    report("Methods", SECTIONS, sys.argv[2:], Path(sys.argv[1]))
