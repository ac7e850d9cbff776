"""What a Spark executor does, without Spark."""

import dataclasses

import pandas as pd
import pyarrow as pa
import pytest

from stream_conformal.pipeline.spark.bucket import CARRIED, TIE_BREAK, Bucket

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
