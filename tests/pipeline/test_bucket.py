"""What a Spark executor does, without Spark."""

import dataclasses

import pandas as pd
import pyarrow as pa
import pytest

from stream_conformal.pipeline.spark.bucket import CARRIED, ERROR, TIE_BREAK, Bucket

SCHEMA = pa.schema({"n": pa.int32(), "y_pred": pa.float64(), "y": pa.float64()})
BUCKET = Bucket(SCHEMA, "n", None, 4, {}, {"alpha": 0.5})


class State:
    exists = False

    def update(self, value):
        self.exists, self.get = True, value


def chunk(n, tie_break, y):
    return pd.DataFrame(
        {"c0": [n], "c1": [0.0], "c2": [y], TIE_BREAK: [tie_break], CARRIED: [b"%d" % y]}
    )


def test_chunks_are_put_in_order_before_any_is_learnt():
    chunks = [chunk(2, 0, 3.0), chunk(1, 9, 2.0), chunk(1, -9, 1.0)]
    [frame] = BUCKET((0,), chunks, State())
    frame.columns = ["row", "lower", "upper", "covered", "state", "late", "error"]
    assert frame["row"].tolist() == [b"1", b"2", b"3"]
    assert frame["upper"].tolist() == pytest.approx([float("inf"), 1, 2])


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"buckets": 8}, "made with buckets=4"),
        ({"group": "n"}, "made with group=None"),
        ({"options": {}}, "saved with alpha=0.5"),
    ],
)
def test_a_checkpoint_is_refused_under_other_options(change, reason):
    state = State()
    list(BUCKET((0,), [chunk(1, 0, 1.0)], state))
    with pytest.raises(ValueError, match=reason):
        list(dataclasses.replace(BUCKET, **change)((0,), [chunk(2, 0, 1.0)], state))


def answered_in_parts(log, size, **options):
    bucket = Bucket(log.schema, "n", None, 4, {}, {"score": "lac"} | options)
    engine, log = bucket.engine(), log.append_column(CARRIED, pa.array([b""] * len(log)))
    parts = [bucket.answer(engine, log.slice(start, size)) for start in range(0, len(log), size)]
    assert len({part.schema for part in parts}) == 1
    return pa.concat_tables(parts)


@pytest.mark.parametrize("size", [1, 20, 120])
def test_labels_that_are_no_class_spoil_only_their_rows(size):
    ys = [7] * 60 + [1, 7, 1] * 20
    answers = answered_in_parts(pa.table({"n": range(120), "y_pred": [0.7] * 120, "y": ys}), size)
    assert answers[ERROR].is_valid().to_pylist() == [y == 7 for y in ys]
    assert answers["labels"][-1].as_py() == [1]


@pytest.mark.parametrize("options", [{}, {"classes": ["a", "b"], "probabilities": True}])
def test_a_micro_batch_may_lack_a_class(options):
    maps = [{"a": 1.0}] * 60 + [{"a": 0.3, "b": 0.7}] * 60
    y_pred = pa.array(maps, pa.map_(pa.string(), pa.float64()))
    log = pa.table({"n": range(120), "y_pred": y_pred, "y": ["b"] * 120})
    parts, whole = (answered_in_parts(log, size, **options) for size in (60, 120))
    assert parts[ERROR].null_count == 120
    for name in "covered", "state":
        assert parts[name].to_pylist() == whole[name].to_pylist()


@pytest.mark.parametrize("buckets", [1, 4])
def test_a_label_with_no_group_says_that_it_found_no_prediction(buckets):
    rows = {"n": [0, 1, 2, 3], "id": [1, 1, 2, 3], "shop": [None, None, None, "a"]}
    log = pa.table(rows | {"y_pred": [0.0, None, None, None], "y": [None, 1.0, 1.0, 1.0]})
    bucket = Bucket(log.schema, "n", "shop", buckets, {}, {})
    errors = bucket.answer(bucket.engine(), log)[ERROR].to_pylist()
    assert ["needs its shop" in (e or "") for e in errors] == [False, False, buckets > 1, False]
