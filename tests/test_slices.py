"""Coverage by context, by size of prediction and by class, and the alert that names a slice."""

import collections
import datetime as dt
import json

import numpy as np
import pyarrow as pa
import pytest

import stream_conformal as sc
from stream_conformal.engine import intake_of
from tests import traffic


def log(count, seed=0):
    rng = np.random.default_rng(seed)
    y_pred, distance = rng.normal(size=count), rng.exponential(1000, count)
    origin = rng.choice(["EWR", "JFK", "LGA", "SWF"], count, p=[0.4, 0.3, 0.26, 0.04])
    y = y_pred + rng.normal(size=count)
    return {"y_pred": y_pred, "y": y, "origin": origin, "distance": distance}


def rows_of(engine, column):
    return [row for row in engine.slices().to_pylist() if row["column"] == column]


def labels_of(engine, column):
    return {row["value"]: row["labels"] for row in rows_of(engine, column)}


@pytest.mark.parametrize("late", [False, True])
def test_each_slice_counts_its_own_rows(late):
    columns, rows = log(3000), np.arange(3000)
    if late:
        columns |= {
            "time": rows,
            "label_time": rows + np.random.default_rng(1).integers(1, 99, 3000),
        }
    engine = sc.Engine()
    covered = engine.process(pa.table(columns), context=["origin", "distance"])["covered"]
    engine.flush()
    columns["y_pred"] = columns["y_pred"].astype(np.float32)
    found = engine.slices().to_pylist()
    assert collections.Counter(row["column"] for row in found) == {
        "origin": 4,
        "distance": 10,
        "y_pred": 10,
    }
    for row in found:
        values = columns[row["column"]]
        if row["column"] == "origin":
            inside = values == row["value"]
        else:
            inside = (values >= (row["low"] or -np.inf)) & (values < (row["high"] or np.inf))
        assert (row["labels"], row["covered"]) == (inside.sum(), covered.to_numpy()[inside].sum())


def test_context_changes_no_answer():
    table = pa.table(log(3000))
    assert sc.Engine().process(table, context="origin") == sc.Engine().process(table)


def test_the_worst_comes_first_and_the_size_of_a_prediction_needs_no_context():
    columns = log(5000)
    columns["y"] += 2 * (columns["y_pred"] > 1.3) * np.random.default_rng(1).normal(size=5000)
    engine = sc.Engine()
    engine.process(pa.table(columns))
    worst = engine.slices().to_pylist()[0]
    assert (worst["column"], worst["high"], worst["coverage"] < 0.75) == ("y_pred", None, True)


def test_a_classifier_is_audited_by_class():
    rng = np.random.default_rng(0)
    p = rng.beta(1, 9, 4000)
    y = np.where(rng.random(4000) < p, "fraud", "fine")
    engine = sc.Engine(score="lac")
    table = engine.process(pa.table({"p_fraud": p, "p_fine": 1 - p, "y": y}))
    worst, is_fraud = engine.slices().to_pylist()[0], y == "fraud"
    assert (worst["column"], worst["value"], worst["labels"]) == ("class", "fraud", is_fraud.sum())
    assert worst["covered"] == table["covered"].to_numpy()[is_fraud].sum()
    assert sum(labels_of(engine, "top_probability").values()) == 4000


@pytest.mark.parametrize("method", ["split", "adaptive"])
def test_a_broken_slice_is_named_and_its_alert_ends(method):
    columns, rows = log(20_000), np.arange(20_000)
    columns["y"] += 6 * ((columns["origin"] == "SWF") & (rows > 10_000) & (rows < 12_000))
    engine = sc.Engine(method=method)
    engine.process(pa.table(columns), context=["origin", "distance"])
    [alert] = engine.status().alerts
    assert (alert.kind, alert.slice) == ("slice", ("origin", "SWF"))
    mended = 12_000 if method == "split" else 11_000  # adaptive learns to cover the slice
    assert 10_000 < alert.start < 11_000 <= mended < alert.end < 14_000
    assert str(alert).startswith("The slice where origin is SWF has broken")


def test_a_broken_range_is_named_by_its_ends():
    engine, columns = sc.Engine(), log(6000)
    engine.process(pa.table(columns)[:5000], context="distance")
    top = max(row["low"] or 0 for row in rows_of(engine, "distance"))
    columns["y"] += 6 * (columns["distance"] >= top)
    engine.process(pa.table(columns)[5000:], context="distance")
    alert = engine.status().alerts[0]
    assert alert.slice == ("distance", (top, None))
    json.dumps(alert.to_dict(), allow_nan=False)


def test_a_burst_of_misses_in_one_size_or_class_is_no_broken_slice():
    rng = np.random.default_rng(0)
    p = rng.beta(0.3, 0.3, 6000)
    y = rng.random(6000) < p
    p[5000:5025], y[5000:5025] = 0.2, True
    table, named = pa.table({"p_0": 1 - p, "p_1": p, "y": y * 1, "same": y}), []
    for context in None, "same":
        engine = sc.Engine(score="lac")
        engine.process(table, context=context)
        named.append([alert.slice for alert in engine.status().alerts if alert.slice])
    assert named == [[], [("same", True)]]


def test_many_slices_raise_no_more_alerts_than_one():
    rng, columns = np.random.default_rng(0), log(1_000_000)
    context = {f"n{n}": rng.random(1_000_000, np.float32) for n in range(15)}
    shops = pa.array([f"s{n}" for n in range(100)])
    context |= {f"c{n}": shops.take(rng.integers(100, size=1_000_000)) for n in range(5)}
    engine = sc.Engine()
    engine.process(pa.table(context | {n: columns[n] for n in ("y_pred", "y")}), context=[*context])
    assert len(engine.slices()) == 660
    assert len(engine.status().alerts) <= 1


def test_memory_is_bounded_for_any_number_of_values():
    engine, with_few = sc.Engine(monitor=False), sc.Engine(monitor=False)
    for batch in range(3):
        rows = log(5000)
        for each, tag in (engine, batch), (with_few, "few" if batch else 0):
            users = [f"u{tag}-{n * (tag != 'few')}" for n in range(5000)]
            each.process(pa.table(rows | {"user": users}), context="user")
    assert len(engine.to_bytes()) == len(with_few.to_bytes())  # nothing for 10,000 more users
    assert labels_of(engine, "user")["(other)"] == 15_000 - 254


def test_context_waits_with_its_prediction_and_costs_nothing_without():
    engine = sc.Engine()
    engine.predict(0.0, id="bare")
    assert intake_of(engine).state.store.core["contexts"]["size"] == 0
    engine.predict(0.0, id="a", context={"origin": "EWR"})
    engine.predict(0.0, id="b", context={"gate": 7, "origin": None})
    engine.predict(0.0, id="c")
    engine = traffic.restarted(engine, np.random.default_rng(0))
    engine.step(0.0, 1.0, context={"origin": "JFK"})
    for id in "c", "b", "bare", "a", "a":
        engine.observe(id, 1.0)
    assert labels_of(engine, "origin") == {"EWR": 1, "JFK": 1, "(missing)": 1}
    assert labels_of(engine, "gate") == {"(all)": 1}


def test_a_few_numbers_each_have_a_range_and_so_does_a_common_one():
    rng, engine = np.random.default_rng(0), sc.Engine()
    context = {"day": rng.integers(7, size=1000), "rain": np.maximum(rng.normal(-0.5, 1, 1000), 0)}
    engine.process(pa.table(log(1000) | context), context=list(context))
    assert sorted(labels_of(engine, "day").values()) == sorted(np.bincount(context["day"]))
    [dry] = (row for row in rows_of(engine, "rain") if row["low"] is None)
    assert dry["labels"] == pytest.approx((context["rain"] == 0).sum(), abs=15)


STARTS = {
    "constant": lambda rows, noise: noise * (rows > 3000),
    "narrow": lambda rows, noise: noise * np.where(rows > 300, 1, 1e-3),
    "rising": lambda rows, noise: rows / 100 + noise,
    "falling": lambda rows, noise: -rows * 1.0,
    "widening": lambda rows, noise: noise * 1.0005**rows,
}


@pytest.mark.parametrize("start", STARTS)
def test_ranges_follow_a_column_that_moves_on_and_their_counts_stay_exact(start):
    rng, engine = np.random.default_rng(0), sc.Engine()
    x = STARTS[start](np.arange(20_000), rng.normal(size=20_000)).astype(np.float32).astype(float)
    table, covered = pa.table({"y_pred": x, "y": x + rng.normal(size=20_000), "x": x}), []
    for part in table.to_batches(3333):
        covered += engine.process(pa.table(part), context=["x"])["covered"].to_pylist()
        engine = sc.Engine.from_bytes(engine.to_bytes())
    for column in "y_pred", "x":
        rows = rows_of(engine, column)
        assert sum(row["labels"] for row in rows) == 20_000
        assert max(row["labels"] for row in rows) < 7000
        for row in rows:
            low, high = (np.nan if row[end] is None else row[end] for end in ("low", "high"))
            inside = ~(x < low) & ~(x >= high)
            assert (row["labels"], row["covered"]) == (inside.sum(), np.sum(covered, where=inside))


def test_the_ranges_of_a_steady_column_stay_as_they_were_cut():
    engine = sc.Engine()
    engine.process(pa.table(log(200_000)), context=["distance"])
    assert len(rows_of(engine, "distance")) == len(rows_of(engine, "y_pred")) == 10


def test_a_context_spelt_otherwise_is_read_rightly_or_refused():
    rng, engine = np.random.default_rng(0), sc.Engine(method="adaptive")
    size = rng.uniform(1, 9, 3000)
    table = {"y_pred": size * 0, "y": size * rng.normal(size=3000), "size": size}
    engine.process(table, context="size")
    answer = engine.predict(0.0, context={"size": 8.5})
    assert engine.predict(0.0, context={"size": "8.5"}) == answer
    assert engine.process({"y_pred": [0.0], "size": ["8.5"]})["upper"][0].as_py() == answer.upper
    before = engine.to_bytes()
    with pytest.raises(ValueError, match="'Size' is known as 'size'"):
        engine.step(0.0, 1.0, context={"Size": 8.5})
    with pytest.raises(ValueError, match="'Size' is known as 'size'"):
        engine.process({"y_pred": [0.0], "y": [1.0], "Size": [8.5]}, context="Size")
    assert engine.to_bytes() == before


def test_odd_values_fall_in_a_slice_alike_by_calls_and_tables():
    values = {
        "number": [1, "n/a", float("inf"), -float("inf"), float("nan")],
        "name": ["7", 7, 7.0, True, dt.date(2025, 1, 1)],
    }
    by_calls, by_tables = sc.Engine(), sc.Engine()
    for row in zip(*values.values(), strict=True):
        context = dict(zip(values, row, strict=True))
        by_calls.step(0.0, 1.0, context=context)
        table = pa.Table.from_pylist([context | {"y_pred": 0.0, "y": 1.0}])
        by_tables.process(table, context=list(values))
    assert by_calls.slices() == by_tables.slices()
    assert labels_of(by_calls, "number") == {"(all)": 1, "(other)": 3, "(missing)": 1}
    assert labels_of(by_calls, "name") == {"7": 3, "True": 1, "2025-01-01": 1}


@pytest.mark.parametrize(
    "event",
    [
        {"context": ["origin"]},
        {"context": {1: "a"}},
        {"context": {"origin": ["EWR"]}},
        {"context": {f"c{n}": 0 for n in range(64)}},
        {"context": {"origin": "JFK", "gate": 1}, "y": "late"},
        {"context": {"origin": "JFK", "gate": "B"}, "group": "one too many"},
    ],
    ids=range(6),
)
def test_a_refused_event_changes_nothing(event):
    engine = sc.Engine(max_groups=1)
    engine.predict(0.0, id=1, context={"origin": "EWR"})
    before = engine.to_bytes()
    with pytest.raises(ValueError, match=r"context|y must|max_groups"):
        engine.step(**{"y_pred": 0.0, "y": 1.0} | event)
    assert engine.to_bytes() == before


def test_a_table_must_have_its_context_unless_it_has_only_labels():
    engine = sc.Engine()
    with pytest.raises(ValueError, match="no column 'gate'"):
        engine.process(pa.table(log(10)), context="gate")
    assert len(engine.slices()) == 0
    engine.process(pa.table({"id": [1], "y_pred": [0.0], "gate": ["B"]}), context="gate")
    engine.process(pa.table({"id": [1], "y": [0.0]}), context="gate")
    assert labels_of(engine, "gate") == {"B": 1}


def shops_log(shops, broken):
    rng = np.random.default_rng(0)
    shop = rng.choice(shops, 30_000)
    y_pred, errors = rng.normal(size=(2, 30_000))
    errors[10_000:] += 8 * (shop[10_000:] == broken)
    return pa.table({"y_pred": y_pred, "y": y_pred + errors, "shop": shop})


@pytest.mark.parametrize("spacing", [1, -7.0, 10**12 + 1])
def test_a_broken_shop_is_named_though_its_code_is_a_number(spacing):
    log, engine = shops_log(np.arange(200) * spacing, 77 * spacing), sc.Engine()
    engine.process(log[:10_500], context="shop")
    engine = sc.Engine.from_bytes(engine.to_bytes())
    engine.process(log[10_500:])
    code, status = str(int(77 * spacing)), engine.status()
    assert [alert.slice for alert in status.alerts] == [("shop", code)]
    assert (status.weak_slices[0].column, status.weak_slices[0].value) == ("shop", code)
    worst, *ranges = (row for row in engine.slices().to_pylist() if row["column"] == "shop")
    count = np.count_nonzero(log["shop"].to_numpy()[256:] == 77 * spacing)
    assert (worst["value"], worst["labels"]) == (code, count)
    assert sum(row["labels"] for row in ranges) == 30_000


@pytest.mark.parametrize("count", [200, 5000])
def test_healthy_whole_numbers_raise_no_alert_and_are_listed_as_ranges(count):
    engine = sc.Engine()
    engine.process(shops_log(np.arange(count), -1), context="shop")
    assert engine.status().alerts == []
    assert len(engine.slices()) <= 2 * 16
