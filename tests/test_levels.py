"""Further levels, one side and limits, and the answers that must agree with `predict`."""

import itertools
import logging
import math

import numpy as np
import pyarrow as pa
import pytest
from prometheus_client import CollectorRegistry

import stream_conformal as sc
from stream_conformal.engine import METHODS
from stream_conformal.prometheus import Collector

SIDES = "both", "upper", "lower"
ALPHAS = 0.5, 0.2, 0.02


def skewed(count, seed=0):
    rng = np.random.default_rng(seed)
    y_pred = rng.uniform(0, 4, count)
    return {"y_pred": y_pred, "y": y_pred * rng.gamma(2, 0.5, count)}


def ends(table, suffix=""):
    return table[f"lower{suffix}"].to_numpy(), table[f"upper{suffix}"].to_numpy()


def fed(count=1500, **options):
    engine = sc.Engine(**options)
    engine.process(skewed(count))
    return engine


@pytest.mark.parametrize("side", SIDES)
@pytest.mark.parametrize("method", METHODS)
def test_levels_nest_and_each_covers_independent_errors(method, side):
    """Within four binomial errors, or up to two points over: `weighted` is conservative."""
    log, engine = skewed(20_000), sc.Engine(method=method, side=side, alphas=ALPHAS, y_min=0)
    table, y = engine.process(log), log["y"]
    bands = [ends(table, suffix) for suffix in ("_50", "_80", "", "_98")]
    for (lower, upper), (wider_lower, wider_upper) in itertools.pairwise(bands):
        assert ((wider_lower <= lower) & (lower <= upper) & (upper <= wider_upper)).all()
    status = engine.status()
    counted = [*status.levels.values()]
    counted.insert(2, status)
    for (lower, upper), figures in zip(bands, counted, strict=True):
        covered, target = (lower <= y) & (y <= upper), figures.target
        assert covered.sum() == figures.covered
        assert -4 * math.sqrt(target * (1 - target) / len(y)) < covered.mean() - target < 0.02


@pytest.mark.parametrize("method", METHODS)
def test_further_levels_leave_the_first_alone(method):
    log = skewed(3000)
    alone, among = (sc.Engine(method=method, alphas=a).process(log) for a in ((), ALPHAS))
    assert among.select(alone.column_names) == alone


@pytest.mark.parametrize("window", [50, sc.Fixed(70), sc.Timed(40), sc.Expanding()], ids=str)
@pytest.mark.parametrize("score", ["absolute", "signed"])
def test_under_split_a_further_level_is_an_engine_of_its_own(score, window):
    log = skewed(900) | {"time": np.arange(900)}
    log["y"][500:] *= 9
    options = {"score": score, "window": window, "on_alarm": "trim", "arl": 500}
    table = sc.Engine(alphas=ALPHAS, **options).process(log)
    for alpha, suffix in zip(ALPHAS, ("_50", "_80", "_98"), strict=True):
        alone = sc.Engine(alpha=alpha, **options).process(log)
        np.testing.assert_array_equal(ends(table, suffix), ends(alone))


@pytest.mark.parametrize("method", ["adaptive", "aci", "pid"])
def test_each_level_is_steered_through_drift(method):
    """Errors that keep growing leave `split` far short, so only steering can hold the level."""
    y = np.random.default_rng(0).normal(size=12_000) * np.exp(np.arange(12_000) / 1500)
    engines = [sc.Engine(method=each, alphas=[0.5, 0.2]) for each in ("split", method)]
    for engine in engines:
        engine.process({"y_pred": 0 * y, "y": y})
    for alpha in (0.5, 0.2):
        unsteered, steered = (engine.status().levels[alpha].coverage for engine in engines)
        assert unsteered < 1 - alpha - 0.08 < 1 - alpha - 0.015 < steered


def test_levels_wait_with_an_id_and_a_duplicate_gets_the_first_answer():
    engine = fed(alphas=[0.5, 0.1], method="adaptive")
    first = engine.predict(2.0, id="a")
    engine.process(skewed(300, 1))
    engine = sc.Engine.from_bytes(engine.to_bytes())
    assert engine.predict(2.0).levels != first.levels == engine.predict(2.0, id="a").levels
    assert first.levels[0.1] == first
    before = engine.status()
    engine.observe("a", first.levels[0.5].upper + 1e-9)
    after = engine.status()
    assert after.covered == after.levels[0.1].covered == before.covered + 1
    assert after.levels[0.5].covered == before.levels[0.5].covered


def test_levels_survive_recalibration_and_idle_groups():
    engine = sc.Engine(alphas=[0.5])
    engine.process(skewed(400) | {"time": np.arange(400), "g": np.arange(400) // 200}, group="g")
    before = engine.status().levels
    assert engine.expire_groups(100) == 1
    assert engine.status().levels[0.5].covered == before[0.5].covered
    engine.recalibrate()
    for group in (1, "in a lane that was freed"):
        assert engine.step(0.0, 7.0, group=group).levels[0.5].width == math.inf
        assert engine.predict(0.0, group=group).levels[0.5].upper == pytest.approx(7)


def test_levels_are_in_every_summary():
    engine, metrics = fed(alphas=[0.025]), CollectorRegistry()
    metrics.register(Collector(engine))
    status, labels = engine.status(), {"model": "default", "alpha": "0.025"}
    covered = metrics.get_sample_value("stream_conformal_level_covered_total", labels)
    assert covered == status.to_dict()["levels"][0]["covered"] == status.levels[0.025].covered
    assert "(target 97.5%)" in str(status)
    assert "upper_97.5" in engine.process(skewed(1)).column_names


@pytest.mark.parametrize("side", ["upper", "lower"])
def test_one_side_is_the_conformal_quantile_of_the_signed_errors(side):
    log, sign = skewed(199), 1 if side == "upper" else -1
    engine = sc.Engine(side=side)
    table = engine.process(log)
    bound = sign * np.sort(sign * (log["y"] - log["y_pred"]))[179]
    assert (*engine.predict(0.0),)[::sign] == (-sign * math.inf, pytest.approx(bound))
    status = engine.status()
    assert (status.unbounded, status.level) == (9, "ok")
    cleared = sign * (table[side].to_numpy() - log["y"])[9:]
    pinball = np.maximum(0.1 * cleared, -0.9 * cleared).mean()
    assert status.interval_score == pytest.approx(pinball / 0.1)


def test_limits_only_cut_and_a_full_range_counts_as_unbounded():
    log = skewed(2000)
    log["y"] = np.minimum(log["y"], 9)
    engine = sc.Engine(y_min=0, y_max=9)
    limited, free = engine.process(log), sc.Engine().process(log)
    np.testing.assert_array_equal(ends(limited), np.clip(ends(free), 0, 9))
    assert limited["covered"] == free["covered"]
    assert engine.status().unbounded == 9


@pytest.mark.parametrize("method", ["split", "adaptive", "aci"])
def test_labels_outside_the_limits_are_reported_and_do_not_run_the_steering_away(method, caplog):
    y = np.random.default_rng(0).normal(1, 1, 5000)  # a sixth are negative
    engine = sc.Engine(method=method, y_min=0)
    with caplog.at_level(logging.WARNING):
        table = engine.process({"y_pred": 1 + 0 * y, "y": y})
    assert engine.status().outside_limits == (y < 0).sum()
    assert not table["covered"].to_numpy()[y < 0].any()
    assert caplog.text.count("outside y_min and y_max") == 1
    assert engine.predict(1.0).upper < 4


@pytest.mark.parametrize("count", [25, 1500])
@pytest.mark.parametrize("side", SIDES)
@pytest.mark.parametrize("method", METHODS)
def test_other_answers_agree_with_predict(method, side, count):
    engine = fed(count, method=method, side=side, alphas=ALPHAS, y_min=0, y_max=12)
    for y_pred in (0.1, 3.0):
        issued = engine.predict(y_pred)
        expected = issued.levels | {0.1: issued}
        levels = engine.predict_levels(y_pred, alphas=[0.7, 0.5, 0.3, 0.2, 0.1, 0.05, 0.02, 0.01])
        assert {alpha: levels[alpha] for alpha in expected} == expected
        for narrow, wide in itertools.pairwise(levels.values()):
            assert wide.lower <= narrow.lower <= narrow.upper <= wide.upper
        for y in [-1.0, 0.0, 12.0, *np.linspace(0.013, 9, 25)]:
            p_value = engine.p_value(y_pred, y)
            assert [p_value > a for a in levels] == [y in each for each in levels.values()]
        if count > 1000:
            law = engine.distribution(y_pred)
            assert law.cdf(-1e-9) == 0
            assert law.quantile(0.9999) <= 12
            for alpha, (lower, upper) in expected.items():
                strictly = law.cdf(math.nextafter(upper, 0)) - law.cdf(lower)
                loosely = law.cdf(upper) - law.cdf(math.nextafter(lower, -1))
                assert strictly - 0.003 <= 1 - alpha <= loosely + 0.003


def test_adaptive_gives_no_chance_to_negative_counts():
    rng, engine = np.random.default_rng(0), sc.Engine(method="adaptive")
    y_pred = rng.uniform(1, 100, 3000)
    engine.process({"y_pred": y_pred, "y": np.maximum(0, y_pred + rng.normal(0, 20, 3000)).round()})
    assert engine.predict(1.0).lower == engine.predict_levels(1.0, alphas=[0.05])[0.05].lower == 0
    assert engine.distribution(1.0).cdf(-0.001) == 0


@pytest.mark.parametrize("method", ["split", "adaptive"])
def test_a_table_gives_each_label_its_p_value(method):
    log = skewed(600) | {"time": np.arange(600), "label_time": np.arange(600) + 3.5}
    log["y"][7] = math.nan
    table = sc.Engine(method=method).process(log, p_values=True)
    assert table.drop_columns("p_value").drop_columns("y") == sc.Engine(method=method).process(
        log
    ).drop_columns("y")
    rows = table.to_pylist()
    assert rows.pop(7)["p_value"] is None
    assert all((row["p_value"] > 0.1) == row["covered"] for row in rows)


def test_a_dict_of_arrays_is_a_table_and_an_interval_unpacks():
    log, engine = skewed(50), sc.Engine()
    assert engine.process(log) == sc.Engine().process(pa.table(log))
    lower, upper = interval = engine.predict(1.0)
    assert (lower, upper, interval.levels) == (interval.lower, interval.upper, {})
    with pytest.raises(ValueError, match="'y_pred' has 2, 'y' has 1"):
        engine.process({"y_pred": [1, 2], "y": [1]})
    with pytest.raises(ValueError, match="'y_pred' must be one flat array"):
        engine.process({"y_pred": np.zeros((3, 1))})


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"alphas": 0.05}, "must be a list"),
        ({"alphas": [95]}, "each of alphas must be a number strictly between"),
        ({"alphas": np.linspace(0.01, 0.9, 21)}, "limit of 20"),
        ({"side": "up"}, "side"),
        ({"side": "upper", "score": "cqr"}, "needs a sign"),
        ({"y_min": 1, "y_max": 1}, "y_min must be below y_max"),
        ({"y_min": math.nan}, "y_min"),
        ({"y_min": 0, "score": "lac"}, "apply to intervals"),
    ],
)
def test_bad_options_are_named(options, cause):
    with pytest.raises(ValueError, match=cause):
        sc.Engine(**options)


@pytest.mark.parametrize("method", METHODS)
def test_the_most_levels_fit(method):
    log, options = skewed(300), {"method": method, "alphas": np.linspace(0.04, 0.8, 20)}
    engine, table = sc.Engine(**options), sc.Engine(**options).process(log)
    answers = [engine.step(*row) for row in zip(log["y_pred"], log["y"], strict=True)]
    assert [each.levels[0.8].upper for each in answers] == table["upper_20"].to_pylist()


@pytest.mark.parametrize("count", [3, 8, 15])
def test_a_new_group_too_short_to_rank_still_has_levels_that_agree(count):
    engine = sc.Engine(method="adaptive")
    engine.process(skewed(500) | {"shop": np.arange(500) % 5}, group="shop")
    engine.process(skewed(count, 1) | {"shop": ["new"] * count}, group="shop")
    narrow, usual, wide = engine.predict_levels(2.0, alphas=[0.5, 0.1, 0.02], group="new").values()
    assert usual == engine.predict(2.0, group="new")
    assert wide.lower <= usual.lower < narrow.lower < narrow.upper < usual.upper <= wide.upper
    assert usual.width < math.inf
