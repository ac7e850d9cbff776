import datetime as dt
import decimal
import math

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import stream_conformal as sc
from stream_conformal.engine import intake_of
from tests import oracle

LOG = pa.table({"g": list("abab"), "y_pred": [0.0] * 4, "y": [1.0, 2.0, 3.0, None]})
UPPERS = pytest.approx([math.inf, math.inf, 1, 2])


def uppers(table, **options):
    return sc.Engine(alpha=0.5).process(table, **options)["upper"].to_pylist()


@pytest.mark.parametrize(
    "convert",
    [
        lambda table: table.to_batches()[0],
        lambda table: table.to_reader(max_chunksize=1),
        lambda table: pa.concat_tables([table, table]).combine_chunks().slice(4),
        pa.Table.to_pandas,
        lambda table: table.to_pandas().astype({"g": "category", "y": pd.Int64Dtype()}),
        pl.from_arrow,
        lambda table: pl.from_arrow(table).cast({"g": pl.Categorical, "y": pl.Float32}),
        lambda table: duckdb.connect().from_arrow(table),
    ],
)
def test_anything_with_the_stream_interface(convert):
    assert uppers(convert(LOG), group="g") == UPPERS


def test_the_output_is_the_input_and_four_columns():
    answered = sc.Engine(alpha=0.5).process(LOG, group="g")
    answered.validate(full=True)
    assert answered.column_names == [*LOG.column_names, "lower", "upper", "covered", "state"]
    assert answered.select(LOG.column_names) == LOG
    assert answered["covered"].to_pylist() == [True, True, False, None]
    assert sc.Engine().process(LOG.slice(0, 0)).schema == answered.schema


def test_an_input_column_is_never_overwritten(caplog):
    answered = sc.Engine().process(LOG.append_column("state", pa.array(["NY"] * 4)))
    assert answered["state"].to_pylist() == ["NY"] * 4
    assert answered.column_names[-4:-2] == ["conformal_lower", "conformal_upper"]
    assert "conformal_state" in caplog.text


def test_columns_can_be_renamed_and_a_missing_one_is_named():
    renamed = LOG.rename_columns(["g", "forecast", "actual"])
    assert uppers(renamed, group="g", y_pred="forecast", y="actual") == UPPERS
    with pytest.raises(ValueError, match=r"no column 'y_pred'.*'forecast'.*y_pred="):
        uppers(renamed)
    for option in ({"group": "carrier"}, {"time": "time"}, {"y": "actual"}, {"label": "y"}):
        with pytest.raises(ValueError, match=next(iter(option))):
            uppers(LOG, **option)
    with pytest.raises(ValueError, match="'g' must hold numbers"):
        uppers(LOG, y="g")


def test_decimals_become_the_nearest_float():
    ys = pa.array([decimal.Decimal("0.3"), decimal.Decimal("1234.57")])
    engine, reference = sc.Engine(alpha=0.5), sc.Engine(alpha=0.5)
    engine.process(pa.table({"y_pred": [0, 0], "y": ys}))
    reference.process(pa.table({"y_pred": [0, 0], "y": [0.3, 1234.57]}))
    assert engine.to_bytes() == reference.to_bytes()


def test_bad_rows_are_reported_and_the_rest_goes_on(caplog):
    table = pa.table(
        {
            "y_pred": [0, None, math.inf, 0, 0, 0],
            "y": [1, 9, 9, math.inf, 9, 2],
            "time": [1, 2, 3, 4, None, 6],
        }
    )
    engine, bad = sc.Engine(alpha=0.5), {}
    answered = engine.process(table, on_bad_row=bad.__setitem__)
    assert {row: reason.split()[0] for row, reason in bad.items()} == {
        1: "y_pred",
        2: "y_pred",
        3: "y",
        4: "time",
    }
    assert answered["upper"].to_pylist() == [math.inf, None, None, None, None, pytest.approx(1)]
    assert answered["covered"].null_count == answered["state"].null_count == 4
    assert (engine.status().bad_rows, engine.status().labels) == (4, 2)
    engine.process(table)
    assert "row 3: y must be finite" in caplog.text


@pytest.mark.parametrize("score", ["absolute", "aps"])
def test_an_unsorted_table_is_answered_in_time_order_and_returned_in_its_own(score):
    rng = np.random.default_rng(0)
    table = oracle.as_table(oracle.random_log(rng, score, 500, late=True))
    shuffled = table.take(np.argsort(-table["time"].to_numpy(), kind="stable"))
    expected = sc.Engine(score=score).process(table, group="group")
    answered = sc.Engine(score=score).process(shuffled, group="group")
    assert answered["id"] == shuffled["id"]
    assert answered.sort_by("id").to_pylist() == expected.to_pylist()


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_a_row_sees_only_labels_timed_strictly_before_it(unit):
    def moments(*seconds):
        start = dt.datetime(2024, 1, 1)
        times = [None if s is None else start + dt.timedelta(seconds=s) for s in seconds]
        return pa.array(times, pa.timestamp(unit))

    engine = sc.Engine(alpha=0.5, window=1)
    columns = {"time": moments(0, 5, 6, 7, 8), "label_time": moments(5, None, 2, 99, 99)}
    answered = engine.process(pa.table({"y_pred": [0] * 5, "y": [1, 2, 3, 4, 5], **columns}))
    assert answered["upper"].to_pylist() == pytest.approx([math.inf, math.inf, 1, 3, 3])
    status = engine.status()
    assert (status.pending, status.skipped, status.early_labels) == (2, 1, 1)
    engine.flush()
    assert engine.predict(0).upper == pytest.approx(5)


def test_queued_labels_are_limited_by_age():
    table = pa.table(
        {"y_pred": [0] * 3, "y": [1] * 3, "time": [0, 1, 2], "label_time": [10, 12, 12]}
    )
    engine = sc.Engine(max_age=10)
    engine.process(table)
    assert (engine.status().pending, engine.status().expired) == (2, 1)


def test_predictions_from_a_table_wait_for_labels_by_id():
    engine = sc.Engine(alpha=0.5)
    engine.process(pa.table({"id": ["a", "b", None], "y_pred": [1.0, 2.0, 3.0]}))
    assert (engine.status().pending, engine.status().skipped) == (2, 0)
    assert engine.observe("b", 2.5) is True
    answered = engine.process(pa.table({"id": ["a"], "y_pred": [None], "y": [4.0]}))
    assert (answered["covered"].to_pylist(), answered["upper"].to_pylist()) == ([True], [None])
    assert engine.predict(0.0).upper == pytest.approx(3)


def test_groups_past_the_limit_are_bad_rows_and_missing_groups_are_the_default_one():
    engine, bad = sc.Engine(max_groups=2), {}
    table = pa.table({"g": [math.nan, 1.0, None, 2.0, 1.0], "y_pred": [0] * 5, "y": [1] * 5})
    engine.process(table, group="g", on_bad_row=bad.__setitem__)
    assert bad == {3: "group 2.0 would pass max_groups=2"}
    assert {status.group: status.labels for status in engine.statuses()} == {None: 2, 1: 2}


def test_a_row_that_brings_only_a_label_keeps_to_its_label_time():
    columns = {"id": [1, 1, 2, 3], "y_pred": [0, None, 0, 0], "y": [None, 5, None, None]}
    table = pa.table(columns | {"time": [0, 1, 2, 101], "label_time": [None, 100, None, None]})
    assert uppers(table) == [math.inf, None, math.inf, pytest.approx(5)]


def test_small_tables_between_single_events_leave_the_sorted_list_alone():
    engine = sc.Engine(window=20_000)
    engine.process(pa.table({"y_pred": np.zeros(20_000), "y": np.arange(20_000.0)}))
    engine.step(0.0, 1.0)
    lists = intake_of(engine).state.bands.lists
    [before] = lists.values()
    for _ in range(5):
        engine.process(LOG)
        engine.step(0.0, 1.0)
    assert [each is before for each in lists.values()] == [True]


def test_the_trace_keeps_the_latest_labels_in_order_across_its_wrap():
    engine, start = sc.Engine(), 0
    trace = engine.trace(capacity=5)
    for count, lost in (3, 0), (4, 0), (0, 0), (8, 3), (5, 3):
        ys = np.arange(start, start + count, dtype=float)
        engine.process(pa.table({"y_pred": 0 * ys, "y": ys}))
        assert (trace.read()["y"].tolist(), trace.lost) == (ys[-5:].tolist(), lost)
        start += count


@pytest.mark.parametrize("role", ["id", "group", "context"])
@pytest.mark.parametrize("kind", [pa.date32(), pa.timestamp("s"), pa.timestamp("s", "UTC")])
def test_a_date_that_python_cannot_hold_is_named(role, kind):
    far = pa.array([2**31 - 1 if kind == pa.date32() else 2**40], kind)
    engine = sc.Engine()
    with pytest.raises(ValueError, match=r"column 'day' has a date.*years 1 to 9999"):
        engine.process({"day": far, "y_pred": [1.0], "y": [1.0]}, **{role: "day"})
    assert engine.to_bytes() == sc.Engine().to_bytes()


@pytest.mark.parametrize(
    "id", [np.datetime64("20000-01-01"), dt.datetime.fromisoformat("0001-01-01T00:00+05:00")]
)
def test_a_far_date_is_an_id_like_any_other(id):
    engine = sc.Engine()
    engine.predict(1.0, id=id)
    assert engine.observe(id, 1.0)


@pytest.mark.parametrize("rows", [[], [[]], [None]])
def test_a_map_whose_keys_are_no_labels_is_named(rows):
    y_pred = pa.array(rows, pa.map_(pa.list_(pa.int64()), pa.float64()))
    with pytest.raises(ValueError, match="keys in column 'y_pred' must be labels"):
        sc.Engine(score="lac").process({"y_pred": y_pred, "y": pa.nulls(len(rows))})


@pytest.mark.parametrize(("role", "name"), [("y", "Y"), ("label_time", "Label_Time ")])
def test_a_column_in_another_case_is_pointed_out(role, name, caplog):
    table = {"y_pred": [1.0], "time": [0], name: [2.0]}
    for chosen in (name, None):
        sc.Engine().process(table, **{role: chosen})
    assert "is not read" not in caplog.text
    sc.Engine().process(table)
    assert f"Pass {role}={name!r}" in caplog.text
