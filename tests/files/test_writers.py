import csv
import gzip
import json
import math

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from stream_conformal.files.writers import write


@pytest.fixture
def written(tmp_path):
    def written(name, *batches):
        write(map(pa.table, batches), tmp_path / name, tmp_path / name)
        return tmp_path / name

    return written


def csv_rows(path):
    with path.open(newline="") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize("kind", [pa.string(), pa.dictionary(pa.int8(), pa.string())])
def test_text_does_not_become_a_formula(kind, written):
    formulas = ["=1+1", "+A1", "-1+A1", "@SUM(A1)", " =1", "\t=1", "\r=1", "-1\n=1"]
    plain = ["-1.5", "+3e5", "-2,5", "a=b", "007"]
    path = written("out.csv", {"=name": pa.array(formulas + plain, kind)})
    assert [cell for [cell] in csv_rows(path)] == ["'=name", *("'" + f for f in formulas), *plain]


def test_csv_has_one_header_and_sets_as_json(written):
    batch = {"lower": [-math.inf], "labels": [["a,b", "c"]], "raw": [b"=1"]}
    row = ["-inf", '["a,b","c"]', "'=1"]
    assert csv_rows(written("out.csv", batch, batch)) == [list(batch), row, row]


def test_json_lines_are_strict_json(written):
    batch = {"it's": ['"é"\n', None], "lower": [-math.inf, 0.1], "labels": [[1], []]}
    lines = gzip.decompress(written("out.jsonl.gz", batch).read_bytes()).splitlines()
    assert list(map(json.loads, lines)) == [
        {"it's": '"é"\n', "lower": None, "labels": [1]},
        {"it's": None, "lower": 0.1, "labels": []},
    ]


@pytest.mark.parametrize(
    ("name", "load"),
    [
        ("out.parquet", pq.read_table),
        ("out.arrow", lambda path: pa.ipc.open_file(path).read_all()),
        ("out.arrows", lambda path: pa.ipc.open_stream(path).read_all()),
    ],
)
def test_dictionaries_may_differ_between_batches(name, load, written):
    batches = [{"shop": pa.array([shop]).dictionary_encode()} for shop in ("=a", "b")]
    assert load(written(name, *batches)).to_pydict() == {"shop": ["=a", "b"]}


def test_json_has_no_infinity_at_any_depth(written):
    text = 'Infinity, \\" NaN'
    batch = {"list": [[math.inf, 1.5]], "record": [{"NaN": [-math.inf, math.nan], "text": text}]}
    row = json.loads(written("out.jsonl", batch).read_text(), parse_constant=pytest.fail)
    assert row == {"list": [None, 1.5], "record": {"NaN": [None, None], "text": text}}
