"""`target_time`: a window for each step ahead, and no label before its time."""

import datetime as dt
import logging

import numpy as np
import pandas as pd
import pytest

import stream_conformal as sc

NAMES = {"group": "unique_id", "time": "cutoff", "target_time": "ds"}
CALENDARS = {
    "hours": {"freq": "h"},
    "days": {"freq": "D"},
    "local days": {"freq": "D", "tz": "America/New_York"},
    "weekdays": {"freq": "B"},
    "weekdays in Berlin": {"freq": "B", "tz": "Europe/Berlin", "start": "2021-03-19"},
    "weekdays in London": {"freq": "B", "tz": "Europe/London", "start": "2021-03-17"},
    "weekdays in Tokyo": {"freq": "B", "tz": "Asia/Tokyo"},
    "six days": {"freq": pd.offsets.CustomBusinessDay(weekmask="1111110")},
    "Sunday to Thursday": {"freq": pd.offsets.CustomBusinessDay(weekmask="1111001")},
    "weeks": {"freq": "W"},
    "four weeks": {"freq": "4W"},
    "month starts": {"freq": "MS"},
    "month ends": {"freq": "ME"},
    "quarters": {"freq": "QS"},
    "years": {"freq": "YS"},
}


def frame(series=3, cutoffs=60, horizon=4, every=1, start="2021-01-29", **calendar):
    """Naive forecasts of random walks, in the order in which statsforecast gives them."""
    rng, rows = np.random.default_rng(0), []
    dates = pd.date_range(start, periods=cutoffs * every + horizon, **calendar or {"freq": "D"})
    for name in range(series):
        walk = rng.normal(size=len(dates)).cumsum()
        rows += [
            (f"s{name}", dates[at + step], dates[at], walk[at + step], walk[at], step)
            for at in range(0, cutoffs * every, every)
            for step in range(1, horizon + 1)
        ]
    return pd.DataFrame(rows, columns=["unique_id", "ds", "cutoff", "y", "y_pred", "h"])


def by_hand(log):
    """Each row's half width, from its series' errors at its step that were known by its cutoff."""
    widths = pd.Series(np.inf, log.index)
    for _, rows in log.groupby(["unique_id", "h"]):
        errors, targets = (rows.y - rows.y_pred).abs().to_numpy(), rows.ds.to_numpy()
        for index, cutoff in zip(rows.index, rows.cutoff.to_numpy(), strict=True):
            known = np.r_[np.sort(errors[targets <= cutoff]), np.inf]
            widths[index] = known[len(known) - len(known) // 5 - 1]
    return widths.to_numpy()


def widths(log, **options):
    table = sc.Engine(alpha=0.2, **options).process(log, **NAMES, strict=True)
    return table["upper"].to_numpy() - log.y_pred.to_numpy()


@pytest.mark.parametrize(("horizon", "every"), [(4, 1), (2, 3), (32, 1)])
@pytest.mark.parametrize("calendar", CALENDARS)
def test_each_step_has_its_own_window_and_sees_no_future(calendar, horizon, every):
    log = frame(1 + (horizon < 9), 12 + horizon, horizon, every, **CALENDARS[calendar])
    np.testing.assert_allclose(widths(log), by_hand(log))


HOLIDAYS = ["2021-02-15", "2021-03-04", "2021-03-05", "2021-03-09", "2021-04-02", "2021-04-05"]
CLOSURES = {
    "holidays": pd.offsets.CustomBusinessDay(holidays=HOLIDAYS),
    "trading hours": pd.offsets.BusinessHour(start="09:00", end="16:00"),
}


@pytest.mark.parametrize("horizon", [2, 4])
@pytest.mark.parametrize("closure", CLOSURES)
def test_holidays_and_nights_are_no_steps(closure, horizon):
    log = frame(2, 90, horizon, freq=CLOSURES[closure], start="2021-02-01 09:00")
    np.testing.assert_allclose(widths(log), by_hand(log))


def test_a_lone_question_to_a_series_with_holidays_keeps_its_own_steps():
    log, engine = frame(1, 60, freq=CLOSURES["holidays"]), sc.Engine(alpha=0.2)
    is_last = log.cutoff == log.cutoff.max()
    engine.process(log[~is_last], **NAMES)
    for row in log[is_last].itertuples():
        case = {"group": "s0", "time": row.cutoff, "target_time": row.ds}
        lone = sc.Engine.from_bytes(engine.to_bytes()).predict(0.0, **case)
        assert lone.upper == pytest.approx(by_hand(log)[row.Index])


def test_shuffled_rows_missing_rows_and_mixed_calendars():
    log = pd.concat([frame(), frame(1, freq="MS").assign(unique_id="monthly")], ignore_index=True)
    log = log.drop(log.index[(log.index % 240 > 8) & (log.index % 7 == 0)])
    log = log.sample(frac=1, random_state=0)
    np.testing.assert_allclose(widths(log), by_hand(log))


@pytest.mark.parametrize("horizons", [[1, 7], [7], [3, 4, 5]], ids=str)
def test_a_few_horizons_keep_their_own_numbers(horizons):
    log = frame(1, 100, 7)
    engine = sc.Engine()
    engine.process(log[log.h.isin(horizons)], **NAMES)
    for steps in horizons:  # the first cutoffs cannot show the spacing
        assert engine.status(("s0", f"step {steps}")).labels >= 100 - 7 - steps


def test_a_series_is_not_answered_without_its_target():
    log, engine = frame(), sc.Engine(alpha=0.2)
    engine.process(log, **NAMES)
    before = engine.to_bytes()
    for call in [
        lambda: engine.process(log[["unique_id", "y_pred"]], group="unique_id"),
        lambda: engine.predict(0.0, group="s0"),
        lambda: engine.step(0.0, 1.0, group="s0"),
        lambda: engine.p_value(0.0, 1e6, group="s0"),
        lambda: engine.distribution(0.0, group="s0"),
    ]:
        with pytest.raises(ValueError, match=r"series 's\d' .* need a target_time"):
            call()
    assert engine.to_bytes() == before
    now = log.cutoff.max()
    case = {"group": "s0", "time": now, "target_time": now + dt.timedelta(2)}
    assert engine.p_value(0.0, 1e6, **case) < 0.05
    assert engine.predict_levels(0.0, alphas=[0.2], **case)[0.2] == engine.predict(0.0, **case)


def test_other_levels_are_asked_for_at_a_time_without_moving_the_clock():
    hours = np.arange(5000)
    y = np.random.default_rng(0).normal(size=5000) * np.where(hours % 24 < 6, 8, 1)
    engine = sc.Engine(method="adaptive")
    engine.process({"y_pred": y * 0, "y": y, "time": 1_735_689_600 + 3600 * hours})
    night, before = 1_735_689_600 + 3600 * (24 * 209 + 3), engine.to_bytes()
    asked = engine.predict_levels(0.0, alphas=[0.1], time=night)[0.1]
    assert engine.to_bytes() == before
    assert asked.width > 4 * engine.predict(0.0).width
    assert asked.width == pytest.approx(engine.predict(0.0, time=night).width)


def test_whole_numbers_as_times():
    log = frame()
    numbered = log.assign(**{name: log[name].dt.day_of_year for name in ("ds", "cutoff")})
    np.testing.assert_array_equal(widths(numbered), widths(log))


@pytest.mark.parametrize("freq", ["MS", "QS", "YS"])
def test_months_written_as_202101(freq):
    log, engine = frame(1, freq=freq, start="2020-11-01"), sc.Engine(alpha=0.2)
    months = log.assign(**{n: log[n].dt.strftime("%Y%m").astype(int) for n in ("ds", "cutoff")})
    np.testing.assert_array_equal(widths(months), widths(log))
    singly = [
        engine.step(row.y_pred, row.y, time=row.cutoff, target_time=row.ds).upper - row.y_pred
        for row in months.itertuples()
    ]
    np.testing.assert_array_equal(singly, widths(log))


def test_a_counter_that_passes_through_202101_is_not_taken_for_months():
    log = frame(cutoffs=250, start="2021-01-01")
    counted = {name: 202_000 + log[name].dt.day_of_year for name in ("ds", "cutoff")}
    np.testing.assert_array_equal(widths(log.assign(**counted)), widths(log))


def test_cutoffs_between_the_targets_as_prophet_makes_them():
    log = frame(1, freq="MS")
    log["cutoff"] += pd.to_timedelta(np.arange(len(log)) // 4 % 3 * 9, "D")
    np.testing.assert_allclose(widths(log), by_hand(log))


def test_each_step_covers():
    """Cutoffs a horizon apart have independent errors. The bound is four binomial errors."""
    log, engine = frame(30, 120, 3, 3), sc.Engine()
    table = engine.process(log, **NAMES).to_pandas()
    late = table[table.cutoff > table.cutoff.quantile(0.3)]
    for _, rows in late.groupby("h"):
        assert 0.9 - 4 * np.sqrt(0.09 / len(rows)) < rows.covered.mean() < 0.94


def test_a_series_is_summed_up_recalibrated_and_expired_as_one():
    engine = sc.Engine()
    engine.process(frame(2), **NAMES)
    engine.flush()
    assert (engine.status("s0").labels, engine.status(("s0", "step 2")).labels) == (240, 60)
    assert sum(engine.history("s0")["labels"].to_pylist()) == 240
    engine.recalibrate("s0")
    assert (engine.status("s0").n_scores, engine.status("s1").n_scores) == (0, 240)
    engine.step(0.0, 0.0, time=dt.date(2021, 4, 20))
    assert engine.expire_groups(86_400) == 8
    assert engine.status("s1").labels == 0


def test_a_future_frame_is_answered_from_the_windows_of_its_steps():
    log, engine = frame(), sc.Engine(alpha=0.2)
    is_last = log.cutoff == log.cutoff.max()
    engine.process(log[~is_last], **NAMES)
    future = sc.Engine.from_bytes(engine.to_bytes()).process(
        log[is_last].drop(columns="y"), **NAMES
    )
    np.testing.assert_allclose(
        future["upper"].to_numpy() - log.y_pred[is_last], by_hand(log)[is_last]
    )


def test_a_label_time_may_hold_a_label_back_but_not_bring_it_forward():
    log = frame(1)
    np.testing.assert_allclose(widths(log.assign(label_time=log.cutoff)), by_hand(log))
    late = log.assign(label_time=log.ds + pd.Timedelta(hours=36))
    np.testing.assert_allclose(widths(late), by_hand(log.assign(ds=late.label_time)))


def each_series(log):
    return [rows for _, rows in log.groupby("unique_id")]


@pytest.mark.parametrize("cutoffs", [25, 150])  # going back over the longer is a leap
@pytest.mark.parametrize("method", ["split", "aci"])
def test_a_panel_may_come_one_series_at_a_time(method, cutoffs):
    log, engine = frame(cutoffs=cutoffs), sc.Engine(alpha=0.2, method=method)
    whole = sc.Engine(alpha=0.2, method=method).process(log, **NAMES).to_pandas()
    for rows, right in zip(each_series(log), each_series(whole), strict=True):
        answers = engine.process(rows, **NAMES)
        assert np.isfinite(right.upper).mean() > 0.5
        for end in ("lower", "upper"):
            np.testing.assert_array_equal(answers[end], right[end])
    assert "stopped" not in [alert.kind for alert in engine.status().alerts]


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"method": "adaptive"}, "future"), ({"window": sc.Timed(20 * 86_400)}, "timed window")],
)
def test_a_new_series_past_is_refused_where_it_cannot_be_answered_rightly(options, cause):
    (first, second, _), engine = each_series(frame()), sc.Engine(**options)
    engine.process(first, **NAMES)
    before = engine.to_bytes()
    with pytest.raises(ValueError, match=f"new series.*{cause}.*one table"):
        engine.process(second, **NAMES)
    assert engine.to_bytes() == before
    assert len(engine.process(second[second.cutoff == second.cutoff.iloc[-9]], **NAMES)) == 4


@pytest.mark.parametrize("names", [{}, {"time": "ds"}, {"time": "cutoff"}, NAMES])
def test_a_frame_read_without_its_targets_gets_a_notice(names, caplog):
    with caplog.at_level(logging.WARNING):
        sc.Engine().process(frame(1), **names)
    assert ("has a cutoff column" in caplog.text) == (names is not NAMES)


def test_bad_targets_are_named_and_change_nothing():
    engine = sc.Engine()
    for day in range(5):
        engine.step(0.0, 1.0, time=day, target_time=day + 1)
    before = engine.to_bytes()
    for times, cause in [
        ({"target_time": 9}, "needs a time"),
        ({"time": 9, "target_time": 9}, "a time after"),
        ({"time": 5, "target_time": 20_000}, "over 10,000"),
    ]:
        with pytest.raises(ValueError, match=cause):
            engine.step(0.0, 1.0, **times)
        row = {"y_pred": 0.0, "y": 1.0, **times}
        with pytest.raises(ValueError, match=cause):
            engine.process({name: [value] for name, value in row.items()}, strict=True)
    with pytest.raises(ValueError, match="y_pred"):
        engine.step("high", 1.0, group="new", time=5, target_time=6)
    assert engine.to_bytes() == before


def shared_outcomes(seed, factor=1):
    """Six steps of forecasts for five series, whose errors all come from the day's own noise."""
    series, cutoff, step = np.mgrid[:5, :400, 1:7].reshape(3, -1)
    noise = np.random.default_rng(seed).normal(size=(5, 407))
    noise[:, 300:320] *= factor
    start = np.datetime64("2025-01-01")
    log = {"series": series, "time": start + cutoff, "target_time": start + cutoff + step}
    engine = sc.Engine(alpha=0.2)
    engine.process(log | {"y_pred": 0.0 * step, "y": noise[series, cutoff + step]}, group="series")
    return engine.status()


def test_forecasts_that_share_an_outcome_are_not_counted_as_separate_evidence():
    """The stated chance of a false stretch is one in 4,000, so twenty panels should show none."""
    assert [shared_outcomes(seed).stretches for seed in range(20)] == [[]] * 20
    assert shared_outcomes(0, factor=5).stretches


def test_one_far_target_does_not_hide_a_bad_stretch():
    day = np.arange(1000)
    errors = np.random.default_rng(0).normal(size=len(day)) * np.where(day // 50 == 14, 10, 1)
    times = np.datetime64("2025-01-01") + day
    log = {"time": times, "target_time": times + np.where(day == 100, 365, 1)}
    engine = sc.Engine()
    engine.process(log | {"y_pred": 0.0 * day, "y": errors})
    assert engine.status().stretches
