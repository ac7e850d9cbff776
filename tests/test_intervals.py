"""Cases with known answers, each through single events and through a table."""

import itertools
import math

import numpy as np
import pyarrow as pa
import pytest

import stream_conformal as sc

RESIDUALS = [0.05, 0.12, 0.19, 0.27, 0.31, 0.45, 0.53, 0.62, 0.74, 0.88]


def by_events(engine, y_preds, ys, **inputs):
    rows = zip(y_preds, ys, *inputs.values(), strict=True)
    return [engine.step(p, y, **dict(zip(inputs, rest, strict=True))) for p, y, *rest in rows]


def by_table(engine, y_preds, ys, **inputs):
    table = engine.process(pa.table({"y_pred": y_preds, "y": ys, **inputs}), strict=True)
    return [sc.Interval(row["lower"], row["upper"], row["state"]) for row in table.to_pylist()]


@pytest.fixture(params=[by_events, by_table])
def feed(request):
    return request.param


def ends(interval):
    return pytest.approx((interval.lower, interval.upper))


@pytest.mark.parametrize(
    ("alpha", "expected"), [(0.1, (4.12, 5.88)), (0.2, (4.26, 5.74)), (0.05, (-math.inf, math.inf))]
)
def test_the_worked_example(feed, alpha, expected):
    interval = feed(sc.Engine(alpha=alpha), [0.0] * 10 + [5.0], [*RESIDUALS, 5.5])[-1]
    assert ends(interval) == expected
    assert 5.5 in interval
    assert (6.2 in interval) == (alpha == 0.05)


def test_status_says_how_many_more_scores_are_needed(feed):
    blind, watched = sc.Engine(alpha=0.05, monitor=False), sc.Engine(alpha=0.05)
    for engine in (blind, watched):
        feed(engine, [0.0] * 10, RESIDUALS)
    assert (blind.status().state, blind.status().needed) == ("warming_up", 9)
    assert watched.status().needed == 118
    assert [i.state for i in feed(blind, [0.0] * 10, RESIDUALS)][-2:] == ["warming_up", "ok"]


def test_signed_tails_are_finite_from_19_scores(feed):
    intervals = feed(sc.Engine(score="signed"), [0.0] * 20, list(range(1, 21)))
    assert ends(intervals[18]) == (-math.inf, math.inf)
    assert ends(intervals[19]) == (1, 19)


@pytest.mark.parametrize("score", ["absolute", "signed", "scaled", "relative", "cqr"])
def test_a_label_whose_score_equals_the_threshold_is_covered(feed, score):
    rng = np.random.default_rng(0)
    y_preds, scales = rng.lognormal(0, 2, (2, 2000)).round(2).repeat(4, axis=1) + 0.01
    ys = rng.normal(0, 10, 2000).round(1).repeat(4)
    inputs = {"scaled": {"y_scale": scales}, "cqr": {"y_low": y_preds, "y_high": y_preds + scales}}
    engine = sc.Engine(alpha=0.5, window=3, score=score)
    intervals = feed(engine, y_preds, ys, **inputs.get(score, {}))
    assert all(y in interval for y, interval in zip(ys[3::4], intervals[3::4], strict=True))


def test_the_case_that_plain_arithmetic_misses(feed):
    assert 0.9 in feed(sc.Engine(window=20), [0.2] * 21, [0.9] * 21)[-1]


def test_perfect_predictions_are_covered_and_raise_no_alarm(feed):
    engine = sc.Engine()
    interval = feed(engine, [3.0] * 20_000, [3.0] * 20_000)[-1]
    assert interval.width < 1e-12
    assert (engine.status().coverage, engine.status().n_alarms) == (1, 0)


def test_missing_labels_are_skipped_and_counted(feed):
    engine = sc.Engine(alpha=0.25, window=3)
    feed(engine, [0.0] * 5, [2, math.nan, 1, 3, 4])
    levels = engine.predict_levels(0, alphas=[0.75, 0.5, 0.25])
    assert [interval.upper for interval in levels.values()] == pytest.approx([1, 3, 4])
    assert engine.status().skipped == 1

    engine = sc.Engine()
    feed(engine, [0.0] * 39, [*range(1, 20), *[None] * 20])
    assert engine.predict(0).upper == pytest.approx(18)
    assert engine.status().skipped == 20


@pytest.mark.parametrize(
    ("score", "y_pred", "y", "inputs", "cause"),
    [
        ("absolute", math.inf, 1.0, {}, "y_pred"),
        ("absolute", math.nan, 1.0, {}, "y_pred"),
        ("absolute", 1.0, math.inf, {}, "y must"),
        ("absolute", 1.0, "7", {}, "y"),
        ("scaled", 1.0, 1.0, {"y_scale": 0.0}, "y_scale"),
        ("scaled", 1.0, 1.0, {"y_scale": -2.0}, "y_scale"),
        ("scaled", 1.0, 1.0, {}, "y_scale"),
        ("relative", 0.0, 1.0, {}, "y_pred"),
        ("cqr", 1.0, 1.0, {"y_low": 0.0}, "y_high"),
        ("cqr", 1.0, 1.0, {"y_low": math.nan, "y_high": 2.0}, "y_low"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(feed, score, y_pred, y, inputs, cause):
    engine = sc.Engine(score=score)
    before = engine.to_bytes()
    with pytest.raises(ValueError, match=cause):
        feed(engine, [y_pred], [y], **{name: [value] for name, value in inputs.items()})
    with pytest.raises(ValueError, match=cause):
        engine.step(y_pred, y, time=100, **inputs)
    assert engine.to_bytes() == before


def test_an_input_that_the_score_does_not_read_is_refused():
    with pytest.raises(ValueError, match="does not read y_scale"):
        sc.Engine().predict(1.0, y_scale=2.0)


def test_an_overflowing_residual_leaves_no_nan(feed):
    engine = sc.Engine(alpha=0.5, window=2)
    intervals = feed(engine, [0.0, -1.7e308, 0.0, 0.0, 0.0], [1.0, 1.7e308, 1.0, 1.0, 1.0])
    assert [interval.upper for interval in intervals[2:]] == pytest.approx([math.inf, math.inf, 1])
    assert math.isfinite(engine.status().width)


def test_an_unseen_group_is_unbounded_and_reading_keeps_nothing():
    engine = sc.Engine(monitor=False)
    for y in RESIDUALS:
        engine.step(0, y, group="UA")
    before = engine.to_bytes()
    interval = engine.predict(5.0, group="new")
    assert (interval.width, interval.state) == (math.inf, "warming_up")
    assert (engine.status("new").state, engine.status("new").coverage) == ("warming_up", None)
    assert engine.predict(5.0, group="UA").state == "ok"
    assert engine.to_bytes() == before


def test_crossed_quantiles_are_swapped_and_never_give_a_reversed_interval(feed):
    engine = sc.Engine(alpha=0.5, score="cqr")
    inputs = {"y_low": [-5.0, 9.0, 1.0], "y_high": [5.0, -9.0, 3.0]}
    _, crossed, closed = feed(engine, [0.0] * 3, [0.0] * 3, **inputs)
    assert ends(crossed) == (-4, 4)
    assert ends(closed) == (2, 2)


@pytest.mark.parametrize("window", [sc.Sliding(50), sc.Fixed(50), sc.Timed(50), sc.Expanding()])
@pytest.mark.parametrize("score", ["absolute", "signed"])
def test_levels_are_nested_and_agree_with_an_engine_at_that_level(window, score):
    alphas, ys = [0.5, 0.2, 0.05], np.random.default_rng(1).normal(size=300).round(1)
    engines = [sc.Engine(alpha=alpha, window=window, score=score) for alpha in alphas]
    for time, y in enumerate(ys):
        singly = [engine.predict(1.0, time=time) for engine in engines]
        if time % 100 < 30:  # gaps, so that the deferred writes have some catching up to do
            together = list(engines[0].predict_levels(1.0, alphas=alphas).values())
            assert together == singly
            assert all(
                b.lower <= a.lower <= a.upper <= b.upper for a, b in itertools.pairwise(together)
            )
            assert (engines[1].p_value(1.0, y + 0.01) > 0.2) == (y + 0.01 in singly[1])
        for engine in engines:
            engine.step(1.0, y, time=time)
        if time == 210:
            for engine in engines:
                engine.recalibrate()


def test_the_distribution_inverts_itself_and_ignores_later_labels():
    engine = sc.Engine(score="scaled")
    for y in np.random.default_rng(2).normal(size=99):
        engine.step(0.0, y, y_scale=1.0)
    law = engine.distribution(10.0, y_scale=3.0)
    quantiles = {p: law.quantile(p) for p in (0.01, 0.07, 0.5, 0.99)}
    engine.step(0.0, -50.0, y_scale=1.0)
    assert {p: law.cdf(y) for p, y in quantiles.items()} == {p: p for p in quantiles}
    assert law.quantile(0.995) == math.inf
    assert (law.cdf(-1e9), law.sf(1e9)) == (0, 0.01)
    with pytest.raises(ValueError, match="sign"):
        sc.Engine(score="cqr").distribution(0.0, y_low=0.0, y_high=1.0)


class Cubed(sc.Score):
    inputs = positive = ("weight",)

    def residual(self, y, y_pred, inputs):
        return ((y - y_pred) / inputs[0]) ** 3

    def bounds(self, low, high, y_pred, inputs):
        return y_pred + math.cbrt(low) * inputs[0], y_pred + math.cbrt(high) * inputs[0]


def test_a_custom_score_works_like_the_built_in_one_that_ranks_alike(feed):
    rng = np.random.default_rng(3)
    y_preds, ys, weights = rng.normal(size=200), rng.normal(size=200), rng.uniform(1, 2, 200)
    engine = sc.Engine(score=Cubed(), window=30)
    custom = feed(engine, y_preds, ys, weight=weights)
    built_in = feed(sc.Engine(score="scaled", window=30), y_preds, ys, y_scale=weights)
    assert [(i.lower, i.upper) for i in custom] == [ends(interval) for interval in built_in]
    with pytest.raises(ValueError, match="pass score=Cubed"):
        sc.Engine.from_bytes(engine.to_bytes())
    restored = sc.Engine.from_bytes(engine.to_bytes(), score=Cubed())
    assert restored.predict(0.0, weight=2.0) == engine.predict(0.0, weight=2.0)


@pytest.mark.parametrize(
    "option",
    [
        {"window": None},
        {"score": "abs"},
        {"method": "best"},
        {"monitor": "yes"},
        {"arl": 0},
        {"tolerance": 0.95},
        {"on_alarm": print},
        {"seed": -1},
        {"max_pending": 0},
        {"max_age": -3},
        {"class_conditional": True},
        {"alarm_callback": 3},
    ],
    ids=str,
)
def test_a_bad_setting_is_named(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        sc.Engine(**option)


class LogRatio(sc.Score):
    positive = ("y_pred",)

    def __init__(self, unit=1.0):
        self.unit = unit

    def residual(self, y, y_pred, inputs):
        return math.log(y / y_pred) / self.unit

    def bounds(self, low, high, y_pred, inputs):
        return y_pred * math.exp(low * self.unit), y_pred * math.exp(high * self.unit)


def test_a_custom_score_covers_its_ties(feed):
    y_preds, ys = np.random.default_rng(4).lognormal(0, 2, (2, 1000)).repeat(2, axis=1)
    intervals = feed(sc.Engine(alpha=0.5, window=1, score=LogRatio()), y_preds, ys)
    assert all(y in interval for y, interval in zip(ys[1::2], intervals[1::2], strict=True))


def test_a_label_outside_a_custom_scores_domain_spoils_nothing_else():
    engine, bad = sc.Engine(score=LogRatio()), {}
    with pytest.raises(ValueError, match=r"not defined for y=0\.0"):
        engine.step(1.0, 0.0)
    engine.observe("early", 0.0)
    engine.predict(1.0, id="early")
    table = pa.table({"id": [1, 1, 1], "y_pred": [1.0, None, None], "y": [None, 0.0, 2.0]})
    assert engine.process(table, on_bad_row=bad.__setitem__)["covered"].to_pylist() == [
        None,
        None,
        True,
    ]
    assert (list(bad), engine.status().labels, engine.status().waiting_labels) == ([1], 1, 0)


def test_a_custom_score_must_be_loaded_with_the_same_parameters():
    saved = sc.Engine(score=LogRatio(unit=2.0)).to_bytes()
    with pytest.raises(ValueError, match=r"score=LogRatio\(unit=2\.0\)"):
        sc.Engine.from_bytes(saved, score=LogRatio(unit=100.0))
