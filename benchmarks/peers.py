"""Speed beside river, crepes, polars and MAPIE. A ratio is their processor time over ours."""

import os
import sys
import time
from functools import partial

os.environ["POLARS_MAX_THREADS"] = "1"

import crepes
import numpy as np
import polars as pl
from mapie.classification import SplitConformalClassifier
from river import base, conf, drift, linear_model, preprocessing
from sklearn.base import BaseEstimator, ClassifierMixin

import stream_conformal as sc
from benchmarks import streams, timing
from stream_conformal.river import ConformalRegressor

EVENTS, ROWS = 50_000, 1_000_000

race = partial(timing.race, clock=time.process_time)


class Idle(base.Regressor):
    def learn_one(self, x, y):
        pass

    def predict_one(self, x):
        return 0.0


def linear():
    return preprocessing.StandardScaler() | linear_model.LinearRegression()


def river_loops(make_model, window):
    """Return microseconds an event for the bare model, for river's tools and for ours."""
    rng = np.random.default_rng(0)
    count = max(EVENTS, window)
    features = rng.normal(size=(window + count, 5))
    ys = rng.normal(size=len(features)) + (make_model is linear) * features.sum(axis=1)
    events = [
        (dict(zip("abcde", row, strict=True)), y)
        for row, y in zip(features.tolist(), ys.tolist(), strict=True)
    ]

    def bare(model, events):
        for x, y in events:
            model.predict_one(x)
            model.learn_one(x, y)

    def theirs(model, detector, events):
        for x, y in events:
            interval = model.predict_one(x, with_interval=True)
            model.learn_one(x, y)
            detector.update(abs(y - interval.center))

    def ours(model, events):
        for x, y in events:
            model.predict_one(x, with_interval=True)
            model.learn_one(x, y)

    def filled(loop, *parts):
        loop(*parts, events[:window])
        return partial(loop, *parts, events[window:])

    jobs = {
        "bare": lambda: filled(bare, make_model()),
        "theirs": lambda: filled(
            theirs, conf.RegressionJackknife(make_model(), 0.9, window), drift.ADWIN()
        ),
        "ours": lambda: filled(ours, ConformalRegressor(make_model(), window=window)),
    }
    return [1e6 * seconds / count for seconds in race(jobs, 7).values()]


def per_event():
    for window in (1000, 100_000):
        _, theirs, ours = river_loops(Idle, window)
        yield (
            f"idle model, window {window:,}",
            f"{theirs:.2f}",
            f"{ours:.2f}",
            f"{theirs / ours:.2f}",
        )
    bare, theirs, ours = river_loops(linear, 1000)
    theirs, ours = theirs - bare, ours - bare
    name = f"scaler + linear regression, above its own {bare:.2f}"
    yield name, f"{theirs:.2f}", f"{ours:.2f}", f"{theirs / ours:.2f}"


def batch_jobs(shape, window):
    errors = streams.errors(shape, ROWS)
    log = streams.regression_log(ROWS, shape).select(["y_pred", "y"])
    frame = pl.from_arrow(log)
    threshold = (pl.col("y") - pl.col("y_pred")).abs().rolling_quantile(0.9, "higher", window)
    sample = errors[: ROWS // 100]  # its window only grows, so a short run flatters it

    def online():
        regressor = crepes.ConformalRegressor().fit(errors[-window:])
        return partial(regressor.predict_int_online, 0 * sample, sample, confidence=0.9)

    return {
        "crepes": online,
        "on": lambda: partial(sc.Engine(window=window).process, log),
        "polars": lambda: partial(frame.select, threshold),
        "off": lambda: partial(sc.Engine(window=window, monitor=False).process, log),
    }


def in_batch():
    for shape in streams.SHAPES:
        for window in (1000, 100_000):
            times = race(batch_jobs(shape, window), 5)
            times["crepes"] *= 100
            slow, on, fast, off = (1e9 * seconds / ROWS for seconds in times.values())
            against_crepes = f"{slow:,.0f}", f"{on:.0f}", f"{slow / on:.1f}"
            yield (
                shape,
                f"{window:,}",
                *against_crepes,
                f"{fast:.0f}",
                f"{off:.0f}",
                f"{fast / off:.2f}",
            )


def score_jobs(score):
    log = streams.regression_log(ROWS)
    inputs = {"scaled": {"y_scale": 1.0}, "cqr": {"y_low": 63.0, "y_high": 65.0}}.get(score, {})
    ys = log["y"].to_pylist()[:EVENTS]

    def events(engine):
        for y in ys:
            engine.step(64.0, y, **inputs)

    return {
        f"{score} events": lambda: partial(events, sc.Engine(score=score)),
        f"{score} rows": lambda: partial(sc.Engine(score=score).process, log),
    }


def by_score():
    scores = ("absolute", "signed", "scaled", "relative", "cqr")
    times = race({name: job for score in scores for name, job in score_jobs(score).items()})
    for score in scores:
        event, row = times[f"{score} events"], times[f"{score} rows"]
        yield (
            score,
            f"{1e6 * event / EVENTS:.2f}",
            f"{event / times['absolute events']:.2f}",
            f"{1e9 * row / ROWS:.0f}",
            f"{row / times['absolute rows']:.2f}",
        )


class Given(ClassifierMixin, BaseEstimator):
    """A classifier whose features are its probabilities, so that only calibration is timed."""

    def fit(self, X, y):
        self.classes_, self.n_features_in_ = np.arange(X.shape[1]), X.shape[1]
        return self

    def predict_proba(self, X):
        return X

    def predict(self, X):
        return X.argmax(axis=1)


def set_jobs(score, count):
    probabilities, labels = streams.class_probabilities(1000 + count)
    log = streams.classifier_log(probabilities, labels)
    model = Given().fit(probabilities, labels)
    theirs = SplitConformalClassifier(model, confidence_level=0.9, conformity_score=score)
    theirs.conformalize(probabilities[:1000], labels[:1000])
    cases = [
        (dict(enumerate(row)), y)
        for row, y in zip(probabilities[:10_000].tolist(), labels.tolist(), strict=False)
    ]

    def calibrated():
        engine = sc.Engine(score=score, window=sc.Fixed(1000))
        engine.process(log.slice(0, 1000))
        return engine

    def events(engine):
        for y_pred, y in cases:
            engine.step(y_pred, y)

    return {
        "mapie": lambda: partial(theirs.predict_set, probabilities[1000:]),
        "unlabelled": lambda: partial(calibrated().process, log.slice(1000).drop_columns("y")),
        "labelled": lambda: partial(calibrated().process, log.slice(1000)),
        "events": lambda: partial(events, calibrated()),
    }


def label_sets(count=200_000):
    for score in ("lac", "aps", "raps"):
        theirs, ours, labelled, events = race(set_jobs(score, count)).values()
        rows = (f"{1e9 * seconds / count:.0f}" for seconds in (theirs, ours, labelled))
        yield score, *rows, f"{theirs / ours:.2f}", f"{100 * events:.1f}"


SECTIONS = {
    "river": (["river loop", "Jackknife + ADWIN, us", "ours, us", "ratio"], per_event),
    "batch": (
        [
            "errors",
            "window",
            "crepes, ns",
            "ours, ns",
            "ratio",
            "polars, ns",
            "ours, monitor off",
            "ratio",
        ],
        in_batch,
    ),
    "scores": (["score", "us an event", "over absolute", "ns a row", "over absolute"], by_score),
    "sets": (
        [
            "ten classes",
            "MAPIE, ns",
            "ours, ns",
            "ours, also learning",
            "ratio",
            "ours, us an event",
        ],
        label_sets,
    ),
}

if __name__ == "__main__":
    timing.report("Speed against peers", SECTIONS, sys.argv[1:])
