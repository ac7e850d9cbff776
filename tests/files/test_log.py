"""Order, damaged files and fingerprints."""

import gzip
import random
import uuid

import pyarrow as pa
import pytest

from stream_conformal import sample
from stream_conformal.files.columns import Layout
from stream_conformal.files.conversion import Dialect
from stream_conformal.files.fingerprints import fingerprints
from stream_conformal.files.log import open_log


def answered(path):
    """The file's rows, each with the turn at which it was processed."""
    turns = iter(range(1000))

    def answer(inputs, rows):
        return pa.table({"turn": pa.array([next(turns) for _ in rows], pa.int64())})

    with open_log(path, Layout(), Dialect()) as log:
        return pa.concat_tables(log.answered(answer))


@pytest.mark.usefixtures("tiny_batches")
@pytest.mark.parametrize(
    "times",
    [
        random.Random(0).choices(range(10), k=40),
        [*range(7, 14), *range(7)],
        [*range(1, 7), None, None, 0],
        list(range(21)),
    ],
    ids=["shuffled with ties", "back between batches", "back after a gap", "in order"],
)
def test_rows_are_processed_by_time_and_returned_in_place(times, save):
    rows = list(range(len(times)))
    table = answered(save({"time": times, "y_pred": rows, "y": rows}))
    by_time = sorted(rows, key=lambda row: (times[row] is None, times[row]))
    assert table["y"].to_pylist() == rows
    assert table["turn"].to_pylist() == [by_time.index(row) for row in rows]


def test_typed_columns_come_out_as_they_went_in(save):
    columns = {
        "time": pa.array([2, 1], pa.timestamp("ns", "Asia/Tokyo")),
        "y_pred": pa.array([1, 2], pa.float32()),
        "y": pa.array([1, None], pa.int8()),
        "tags": pa.array([["a"], []], pa.list_(pa.field("element", pa.string()))),
    }
    assert answered(save(columns)).drop_columns("turn") == pa.table(columns)


def test_uuids_survive_sorting(save, read):
    ids = [uuid.UUID(int=n) for n in range(2)]
    column = pa.array([id.bytes for id in ids], pa.uuid())
    path = save({"id": column, "time": [2, 1], "y_pred": [0, 0], "y": [0, 0]})
    assert read(path)[0]["id"] == ids[::-1]


def test_text_is_replaced_by_its_numbers_only_if_none_is_lost(save):
    table = answered(save("y_pred;y\n1,5;2\n1,5;oops\n1,5;3\n"))
    assert table["y_pred"].to_pylist() == [1.5] * 3
    assert table["y"].to_pylist() == ["2", "oops", "3"]


def test_a_header_alone_is_a_log_of_no_rows(save):
    assert answered(save("time,y_pred,y")).shape == (0, 4)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("log.csv", "\N{BOM}\n", "the file is empty"),
        ("log.xlsx", "PK", "does not tell its format"),
        ("log.parquet", "y_pred,y\n1,2\n", "[Pp]arquet"),
        ("log.arrow", "y_pred,y\n1,2\n", "log.arrow"),
        (
            "log.csv.gz",
            gzip.compress(b"y_pred,y\n" + b"1,2\n" * 999, mtime=0)[:-20],
            "[Tt]runcated",
        ),
        ("log.csv", "y_pred,y,y\n1,2,3\n", "two columns are named 'y'"),
        ("log.csv", 'y_pred,y,note\n1,2,a\n1,2,"b\n1,2,c\n', "line 3 has a quotation mark"),
        ("log.csv", 'y_pred,y,note\n1,2,"a\n1,2,b\n1,2,"c\n', "line 2 has a quotation mark"),
        ("log.csv", "y_pred,y\n1,5,2,5\n", "line 2 has the wrong number of cells: 4, not 2"),
        ("log.csv", "id,y_pred,y\na,1,2\nb,1,2\nTotal,2,4\n", "line 4 looks like a row of totals"),
        ("log.csv", "Title\nguess;actual\n1;2\n", "among 'guess', 'actual'"),
        ("log.jsonl", '{"y_pred": 1, "y": 2, "": 3}', "empty name"),
        ("log.json", "[[1, 2]]", "an object for each row"),
        ("log.json", '[{"y_pred": 1, "y": 2}, 3]', "item 2 is not a JSON object"),
        ("log.json", '[{"y_pred": 1, "y": 2}, {"y_pred": 1', "not valid JSON"),
        ("log.json", '[{"y_pred": 1, "y": 2},', "not valid JSON"),
        ("log.json", '[{"y_pred": 1, "y": 2}]\n[{"y_pred": 1, "y": 2}]', "not valid JSON"),
        ("log.txt", "# unit: C\nguess  actual\n1 2\n", "among 'guess', 'actual'"),
        ("log.jsonl", '{"y_pred": 1, "y": 2}\n{"y_pred": 1, "Y": 2}', "only in letter case"),
    ],
)
def test_damaged_files(name, content, message, save, read):
    with pytest.raises(ValueError, match=message):
        read(save(content, name))


@pytest.mark.usefixtures("tiny_batches")
def test_a_fingerprint_survives_saving_again_and_growing(save):
    def fingerprint(content):
        with open_log(save(content), Layout(), Dialect()) as log:
            return fingerprints(log, [3, 10, 99])

    def rows(numbers):
        return "id,time,y_pred,y\n" + "".join(f"{n},{n},1.0,{n}\n" for n in numbers)

    ten = list(range(10))
    original = fingerprint({"y": ten, "y_pred": [1] * 10, "id": ten, "time": ten})
    assert list(original) == [3, 10]
    assert fingerprint(rows(reversed(range(25)))) == original
    assert fingerprint(rows(ten).replace("\n", "\n ")) == original
    changed = fingerprint(rows([*range(9), 10]))
    assert (changed[3] == original[3], changed[10] == original[10]) == (True, False)


def test_the_sample_is_small_and_causal():
    flights = sample.flights().to_pandas()
    assert sample.FLIGHTS.stat().st_size < 500_000
    assert len(flights) == 51_520
    assert flights.time.is_monotonic_increasing
    assert (flights.label_time > flights.time).all()
