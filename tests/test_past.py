"""The history of groups, slices, classes, levels and decisions, against the answers themselves."""

import numpy as np
import pyarrow as pa
import pytest

import stream_conformal as sc
from stream_conformal.engine import view_of

HOUR, START = 3600, 1_700_006_400


def assert_agrees(breakdown, moments, belongs, **sums):
    """Each member's sums in each of its periods are those of the rows that `belongs` picks."""
    members, rows = breakdown
    assert members
    for place, member in enumerate(members):
        own, counted = rows["member"] == place, 0
        for start, end in set(zip(rows["start"][own], rows["end"][own], strict=True)):
            kept = own & (rows["start"] == start)
            picked = belongs(member) & (moments >= start) & (moments < end)
            counted += picked.sum()
            assert rows["labels"][kept].sum() == picked.sum(), (member, start)
            for name, values in sums.items():
                values = values(member) if callable(values) else values
                assert rows[name][kept].sum() == pytest.approx(values[picked].sum()), (member, name)
        assert counted == belongs(member).sum()


def in_slice(log):
    def belongs(member):
        values = log[member[0]]
        if member[1] is None:
            return np.isnan(values)
        if not isinstance(member[1], tuple):
            return values == member[1]
        low, high = member[1]
        return (values >= (-np.inf if low is None else low)) & (values < (high or np.inf))

    return belongs


@pytest.mark.parametrize("seconds_apart", [None, 7, 900])
@pytest.mark.parametrize("size", [100, 6000])
def test_every_period_of_every_slice_and_level_is_exact(seconds_apart, size):
    random, n = np.random.default_rng(0), np.arange(size)
    log = {
        "y_pred": (1 + np.abs(np.cumsum(random.normal(size=size)))).astype(np.float32) * 1.0,
        "rising": 1.0 + n + random.integers(50, size=size),
        "falling": np.where(n % 11, 9000.0 - n, np.nan),
        "shop": random.choice(["a", "b", "c"], size),
        "group": n % 3,
    }
    log["y"] = log["y_pred"] + random.normal(size=size)
    times = {"time": START + n * seconds_apart} if seconds_apart else {}
    engine, table, answers = sc.Engine(alphas=[0.5, 0.02]), pa.table(log | times), []
    for batch in table.to_batches(1700):
        answers.append(engine.process(batch, group="group", context=["rising", "falling", "shop"]))
        engine = sc.Engine.from_bytes(engine.to_bytes())
    out = pa.concat_tables(answers)
    past, moments = view_of(engine).past(), times["time"] * 1e6 if times else n
    covered = out["covered"].to_numpy()
    assert_agrees(past.by_slice(), moments, in_slice(log), covered=covered)
    assert_agrees(past.by_group(), moments, lambda group: log["group"] == group, covered=covered)

    def ends(alpha):
        return [out[f"{end}_{100 - round(100 * alpha)}"].to_numpy() for end in ("lower", "upper")]

    assert_agrees(
        past.by_level(),
        moments,
        lambda alpha: n >= 0,
        covered=lambda alpha: (ends(alpha)[0] <= log["y"]) & (log["y"] <= ends(alpha)[1]),
        total_width=lambda alpha: np.nan_to_num(ends(alpha)[1] - ends(alpha)[0], posinf=0),
    )


def test_classes_decisions_and_confidence_are_exact():
    random, n = np.random.default_rng(0), np.arange(4000)
    given = random.dirichlet([0.5] * 3, len(n))
    y = (random.random((len(n), 1)) > given.cumsum(axis=1)).sum(axis=1)
    log = {f"p_{c}": given[:, c] for c in range(3)} | {"y": y, "time": START + 900 * n}
    engine = sc.Engine(score="lac", max_error=0.2, probabilities=True)
    out = engine.process(log)
    past, moments = view_of(engine).past(), log["time"] * 1e6
    assert_agrees(past.by_class(), moments, lambda c: y == c, covered=out["covered"].to_numpy())

    decision = out["decision"].fill_null(-1).to_numpy()
    cases = {"decided": (n >= 0, decision >= 0), "right": (decision >= 0, decision == y)}
    assert_agrees(past.decisions(), moments, lambda m: cases[m][0], covered=lambda m: cases[m][1])

    calibrated = np.column_stack([out[f"calibrated_p_{c}"] for c in range(3)])
    top, came_true = calibrated.max(axis=1), calibrated.argmax(axis=1) == y
    tenths = np.minimum(top * 10 // 1, 9)
    sums = {"covered": came_true, "total_stated": top}
    assert_agrees(past.by_confidence(), moments, lambda tenth: tenths == tenth, **sums)


def test_what_is_too_old_to_keep_by_the_day_is_one_period():
    random, n = np.random.default_rng(0), np.arange(200_000)
    log = {"y_pred": n * 0.0, "y": random.normal(size=len(n)), "time": START + n // 200 * 24 * HOUR}
    log |= {"group": n % 200, "shop": (n % 200).astype(str)}
    engine = sc.Engine()
    covered = engine.process(log, group="group", context="shop")["covered"].to_numpy()
    past = view_of(engine).past()
    for (members, rows), last in (past.by_group(), 199), (past.by_slice(), ("shop", "199")):
        assert len(rows["start"]) < 140_000
        assert (rows["end"] - rows["start"]).max() > 300 * past.day
        own = rows["member"] == members.index(last)
        only = (
            [199],
            {name: values[own] for name, values in rows.items()} | {"member": 0 * n[: own.sum()]},
        )
        assert_agrees(only, log["time"] * 1e6, lambda _: n % 200 == 199, covered=covered)


def test_labels_from_before_the_first_time_have_a_period_of_their_own():
    engine = sc.Engine()
    engine.process({"y_pred": np.arange(1200.0), "y": np.arange(1200.0)})
    for minute in range(90):
        engine.step(5.0, 50.0 + minute, time=60 * minute)
    history = engine.history().to_pydict()
    assert (history["start"], history["labels"]) == ([None, 0, 3600], [1200, 60, 30])
    past = view_of(engine).past()
    moments = np.append(np.full(1200, past.undated), 60e6 * np.arange(90))
    for _, rows in past.by_slice(), past.by_group():
        for start in (past.undated, 0, 3600e6):
            expected = ((moments >= start) & (moments <= start + past.hour - 1)).sum()
            assert rows["labels"][rows["start"] == start].sum() == expected


def test_a_changed_level_starts_slices_again_and_keeps_the_levels_that_stay():
    engine, errors = sc.Engine(alphas=[0.5, 0.05]), np.random.default_rng(0).normal(size=1000)
    log = {"y_pred": errors * 0, "y": errors}
    engine.process(log)
    engine.reconfigure(alpha=0.2, alphas=[0.05, 0.3])
    engine.process(log)
    past = view_of(engine).past()
    assert past.by_slice().rows["labels"].sum() == 1000
    members, rows = past.by_level()
    labels = dict(zip(members, np.bincount(rows["member"], rows["labels"]), strict=True))
    assert labels == {0.05: 2000, 0.3: 1000}


def broken(**times):
    """Group b misses every label from its 1,000th to its 1,200th."""
    n = np.arange(8000)
    errors = np.random.default_rng(0).normal(size=len(n))
    errors[2001:2400:2] = 10 + n[2001:2400:2]
    log = {"y_pred": 0.0 * n, "y": errors, "group": np.where(n % 2, "b", "a")}
    return pa.table(log | {name: first + n for name, first in times.items()})


@pytest.mark.parametrize("times", [{}, {"time": 0.0}])
def test_an_episode_keeps_its_place_start_and_end_through_a_restart(times):
    engine = sc.Engine()
    log = broken(**times)
    engine.process(log.slice(0, 2300), group="group")
    [lasting] = engine.status().episodes
    assert (lasting.group, lasting.end) == ("b", None)
    engine = sc.Engine.from_bytes(engine.to_bytes())
    engine.process(log.slice(2300), group="group")
    [episode] = engine.status("b").episodes
    assert 1990 < episode.start == lasting.start < 2020
    assert 2400 < episode.end < 5000
    assert (engine.status("a").episodes, engine.status().n_episodes) == ([], 1)
    assert "in 1 episode." in engine.status("b").period_verdict


@pytest.mark.parametrize(
    "act",
    [
        lambda engine: engine.recalibrate("b"),
        lambda engine: engine.reconfigure(alpha=0.2),
        lambda engine: engine.reconfigure(monitor=False),
        lambda engine: engine.expire_groups(0.5),
    ],
)
def test_an_episode_ends_when_its_test_is_given_up(act):
    engine = sc.Engine()
    engine.process(broken(time=0.0).slice(0, 2301), group="group")
    act(engine)
    assert [episode.end for episode in engine.status().episodes] == [2300]
