"""Tables and rows as pandas and plain Python give them."""

import datetime as dt
import io
import math

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import stream_conformal as sc

CSV = """y_pred,y,time,label_time
0,3,2024-01-01T00:00:09,
0,1,2024-01-01T00:00:00,2024-01-01 01:00:05+01:00
0,2,2024-01-01T00:00:04,2024-01-01T00:00:30Z
"""


def test_series_are_paired_only_if_their_indexes_agree():
    y, engine = pd.Series([1.0, 2.0, 3.0], index=[7, 8, 9]), sc.Engine(alpha=0.5)
    with pytest.raises(ValueError, match="'y_pred' and 'y' have different indexes"):
        engine.process({"y_pred": y[::-1], "time": [1, 2, 3], "y": y})
    assert engine.status().labels == 0
    assert engine.process({"y_pred": y + 1, "y": y})["upper"][2].as_py() == pytest.approx(5)
    chances = pd.DataFrame([[0.2, 0.8]] * 3)
    with pytest.raises(ValueError, match="different indexes"):
        sc.Engine(score="lac").process({"y_pred": chances, "y": y * 0})


@pytest.mark.parametrize("read", [pd.read_csv, pl.read_csv])
def test_times_may_be_text(read):
    answered = sc.Engine(alpha=0.5).process(read(io.StringIO(CSV)))
    assert answered["upper"].to_pylist() == pytest.approx([1, math.inf, math.inf])


def test_target_times_may_be_text():
    days = [dt.datetime(2024, 1, day, tzinfo=dt.UTC) for day in range(1, 6)]
    saved = []
    for times in days, [f"{day:%Y-%m-%d}" for day in days]:
        engine = sc.Engine()
        engine.process(
            {"y_pred": [0] * 4, "y": [1] * 4, "time": times[:4], "target_time": times[1:]}
        )
        saved.append(engine.to_bytes())
    assert saved[0] == saved[1]


def test_text_that_is_no_time_makes_a_bad_row():
    times = {"time": ["2024-01-01", "soon", "2024/01/02"], "label_time": ["NA", None, "later"]}
    bad = {}
    sc.Engine().process({"y_pred": [0] * 3, "y": [1] * 3, **times}, on_bad_row=bad.__setitem__)
    assert bad == {
        1: "time: 'soon' is not a date or time",
        2: "label_time: 'later' is not a date or time",
    }


@pytest.mark.parametrize(
    ("times", "cure"),
    [
        (["01/02/2024", "02/02/2024"], "dayfirst"),
        (["noon", "dusk"], "'noon' is not a date"),
        (pd.period_range("2024-01", periods=2, freq="M"), "to_timestamp"),
    ],
)
@pytest.mark.parametrize("form", [dict, pd.DataFrame])
def test_a_column_of_times_that_cannot_be_read_is_refused(times, cure, form):
    with pytest.raises(ValueError, match=f"'time'.*{cure}"):
        sc.Engine().process(form({"y_pred": [0, 0], "time": times}))


@pytest.mark.parametrize("classes", [(0, 1), (False, True), tuple(np.arange(2))])
@pytest.mark.parametrize("form", [dict, pd.DataFrame])
def test_probabilities_may_be_dicts_with_keys_that_are_not_text(classes, form):
    no, yes = classes
    chances = np.random.default_rng(0).random(30).tolist()
    rows = [{}, {yes: 1.0}, *({yes: p, no: 1 - p} for p in chances)]
    ys = [yes, no, *(yes if p > 0.3 else no for p in chances)]
    single = sc.Engine(score="lac", alpha=0.3)
    expected = [y in single.step(row, y) for row, y in zip(rows, ys, strict=True)]
    table = form({"y_pred": [*rows, math.nan], "y": [*ys, no]})
    answered = sc.Engine(score="lac", alpha=0.3).process(table)
    assert answered["covered"].to_pylist()[:-1] == expected
    assert answered["y_pred"][-1].as_py() is None
    assert dict(answered.to_pandas()["y_pred"][3]) == table["y_pred"][3] == rows[3]


@pytest.mark.parametrize("form", [list, lambda values: np.array(values, object)])
def test_nan_is_a_missing_label_among_text(form):
    classes = ["c", "d"]
    table = {"y_pred": [0.5] * 3, "y": form([math.nan, *classes])}
    answered = sc.Engine(score="lac", classes=classes).process(table)
    assert answered["y"].to_pylist() == [None, *classes]


@pytest.mark.parametrize(
    "cells", [[1, "a"], [2**70, 1], ["\ud800", "a"], [{0: 1.0}, 3], [{0: 1}, {"a": 1}], [1j, 2j]]
)
@pytest.mark.parametrize("form", [dict, pd.DataFrame])
def test_a_column_that_arrow_cannot_hold_is_named(cells, form):
    column = pd.Series(cells, dtype=None if cells[0] == 1j else object)
    with pytest.raises(ValueError, match="odd") as caught:
        sc.Engine().process(form({"y_pred": [0, 0], "odd": column}))
    assert not isinstance(caught.value, pa.ArrowException)


def test_categories_that_are_not_plain_values_are_named():
    frame = pd.DataFrame({"y_pred": [0, 0], "size": pd.cut([1, 2], 2)})
    with pytest.raises(ValueError, match=r"'size'.*make them text"):
        sc.Engine().process(frame, group="size")


@pytest.mark.parametrize("classes", [("a", "b"), (0, 1)], ids=["struct", "map"])
def test_a_null_among_dicts_of_probabilities_is_a_bad_row(classes):
    y_pred, bad, engine = dict(zip(classes, [0.7, 0.3], strict=True)), [], sc.Engine(score="lac")
    table = {"y_pred": [y_pred, None, y_pred], "y": [classes[0]] * 3}
    engine.process(table, on_bad_row=lambda row, reason: bad.append(row))
    assert (bad, engine.status().labels) == ([1], 2)


def test_a_polars_column_of_text_labels_may_be_all_null():
    frame = pl.DataFrame({"p_a": [0.4], "p_b": [0.6], "y": pl.Series([None], dtype=pl.String)})
    assert sorted(sc.Engine(score="lac").process(frame)["labels"][0].as_py()) == ["a", "b"]


def test_context_may_be_a_row_of_a_frame():
    frame = pd.DataFrame({"origin": ["EWR", "JFK", None], "miles": [1, 2, 3]})
    by_series, by_dict = sc.Engine(method="adaptive"), sc.Engine(method="adaptive")
    for place, row in enumerate(frame.to_dict("records")):
        by_series.step(0.0, 1.0, context=frame.iloc[place])
        by_dict.step(0.0, 1.0, context=row)
    assert by_series.to_bytes() == by_dict.to_bytes()
    with pytest.raises(ValueError, match="context must map"):
        by_series.predict(0.0, context=frame["miles"])
