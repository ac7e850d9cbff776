"""One small log, saved in the ways that people save it, always reads the same."""

import bz2
import gzip
import json
from datetime import datetime
from decimal import Decimal

import polars
import pyarrow as pa
import pytest

from stream_conformal.files.columns import Layout
from stream_conformal.files.conversion import Dialect
from stream_conformal.files.log import open_log

CLEAN = """\
id,time,shop,y_pred,y
007,2024-01-31 09:30:00,01,1234.5,-2.25
7,2024-02-01 13:00:00,1,0.5,
008,2024-02-02 00:15:00,NA,3,4
"""
EXPECTED = {
    "id": ["007", "7", "008"],
    "time": [datetime(2024, 1, 31, 9, 30), datetime(2024, 2, 1, 13), datetime(2024, 2, 2, 0, 15)],
    "group": ["01", "1", "NA"],
    "y_pred": [1234.5, 0.5, 3.0],
    "y": [-2.25, None, 4.0],
}
COLUMNS = {("shop" if part == "group" else part): values for part, values in EXPECTED.items()}
BY_SHOP = Layout(groups=["shop"])
HEADER, *ROWS = CLEAN.splitlines()
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def lines(*lines):
    return "\n".join(lines) + "\n"


FORMS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("1234", "1.234"),
    "thousands spaces": EUROPEAN.replace("1234", "1\N{NO-BREAK SPACE}234"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "exponents": CLEAN.replace("1234.5", "1.2345E+03"),
    "typographic minus": CLEAN.replace("-2.25", "\N{MINUS SIGN}2.25"),
    "negatives in brackets": CLEAN.replace("-2.25", "(2.25)"),
    "trailing minus": EUROPEAN.replace("-2,25", "2,25-"),
    "byte-order mark and CRLF": "\N{BOM}" + CLEAN.replace("\n", "\r\n"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 1).replace("25\n", "25\r").rstrip(),
    "header case and spaces": lines("ID, Time ,SHOP,Y Pred,Y ", *ROWS),
    "quoted": lines(*('"' + row.replace(",", '","') + '"' for row in (HEADER, *ROWS))),
    "empty rows": lines(HEADER, "", ROWS[0], "   ", ROWS[1], ",,,,", ROWS[2], "", ",,"),
    "title": "Forecasts, by time\n\n" + CLEAN,
    "padded title": "Forecasts;;;;\n;;;;\n" + EUROPEAN,
    "separator line": "sep=;\n" + EUROPEAN,
    "spare columns": lines(HEADER + ",note,note,", *(row + ",a,b," for row in ROWS)),
    "line break in a cell": lines(HEADER + ",note", *(row + ',"a\n\nb"' for row in ROWS)),
    "newest first": lines(HEADER, *reversed(ROWS)),
    **{
        f"{blank} for a blank": CLEAN.replace("0.5,", f"0.5,{blank}")
        for blank in ("NA", "#N/A", "null", " ")
    },
}


@pytest.mark.parametrize("form", FORMS)
def test_csv_form(form, save, read):
    assert read(save(FORMS[form]), BY_SHOP) == (EXPECTED, [])


@pytest.mark.parametrize(
    ("name", "pack"), [("log.csv.gz", gzip.compress), ("LOG (copy)*.CSV.BZ2", bz2.compress)]
)
def test_compressed(name, pack, save, read):
    assert read(save(pack(CLEAN.encode()), name), BY_SHOP) == (EXPECTED, [])


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_must_be_named(encoding, save, read):
    path = save("id,y_pred,y\ncafé,1,2\n".encode(encoding))
    with pytest.raises(ValueError, match="--encoding"):
        read(path)
    assert read(path, encoding=encoding)[0]["id"] == ["café"]


def test_spaces_after_separators_stay_only_in_ids_and_groups(save, read):
    expected = EXPECTED | {"group": [" 01", " 1", " NA"]}
    assert read(save(CLEAN.replace(",", ", ")), BY_SHOP) == (expected, [])


def test_json_lines(save, read):
    rows = [json.dumps(row, default=str) for row in pa.table(COLUMNS).to_pylist()]
    rows[1] = rows[1].replace("null", '"NA"')
    assert read(save("\N{BOM}" + "\r\n\r\n".join(rows), "log.jsonl"), BY_SHOP) == (EXPECTED, [])


def test_a_json_key_may_first_appear_late(save, read):
    path = save('{"y_pred": 1}\n' * 30_000 + '{"y_pred": 1.5, "y": 2}\n', "log.jsonl")
    columns, _ = read(path)
    assert (columns["y_pred"][-1], columns["y"][-1]) == (1.5, 2)


def test_integers_for_the_first_million_rows(save):
    path = save("y_pred;y\n" + "1;2\n" * 1_000_000 + "1,5;2,25\n")
    with open_log(path, Layout(), Dialect()) as log:
        *_, (last, _) = log.in_time_order()
    assert last[-1:].to_pylist() == [{"y_pred": 1.5, "y": 2.25}]


@pytest.mark.parametrize(
    "columns",
    [
        {"y_pred": pa.array(COLUMNS["y_pred"], pa.float32())},
        {"y_pred": [Decimal("1234.50"), Decimal("0.50"), Decimal(3)]},
        {"shop": pa.array(COLUMNS["shop"]).dictionary_encode()},
        {"y": pa.array(["-2.25", "NA", "4"]).dictionary_encode()},
        {"time": list(map(str, COLUMNS["time"]))},
        {"time": pa.array(COLUMNS["time"], pa.timestamp("ns", "Asia/Tokyo"))},
    ],
    ids=["float32", "decimal", "dictionary", "numbers as text", "times as text", "zoned"],
)
@pytest.mark.parametrize("step", [1, -1], ids=["in order", "newest first"])
def test_parquet_column_types(columns, step, save, read):
    path = save({name: values[::step] for name, values in (COLUMNS | columns).items()})
    assert read(path, BY_SHOP) == (EXPECTED, [])


@pytest.mark.parametrize("writer", ["write_ipc", "write_ipc_stream"])
def test_arrow_from_polars(writer, tmp_path, read):
    frame = polars.DataFrame(COLUMNS).with_columns(polars.col("shop").cast(polars.Categorical))
    getattr(frame, writer)(tmp_path / "log.arrow")
    assert read(tmp_path / "log.arrow", BY_SHOP) == (EXPECTED, [])


def test_folder_of_parquet_files(save, read):
    save({"y_pred": [1.5], "y": ["two"]}, "log/shop=01/part-10.parquet")
    save({"y_pred": [1], "y": ["1"]}, "log/shop=01/part-2.parquet")
    save({"y_pred": [3.0], "y": ["3"], "note": ["new"]}, "log/shop=1/part-1.parquet")
    save({"y_pred": [9.0], "y": ["9"]}, "log/_temporary/part-0.parquet")
    columns, faults = read(save("", "log/_SUCCESS").parent, BY_SHOP)
    assert columns == {"y_pred": [1, 1.5, 3], "y": [1, None, 3], "group": ["01", "01", "1"]}
    assert faults[0].startswith("row 1 of shop=01/part-10.parquet: y is 'two'")


SPACED = [row.replace(" ", "T").replace("0.5,", "0.5,NA").split(",") for row in (HEADER, *ROWS)]


@pytest.mark.parametrize(
    "text",
    [
        lines("# variable: y", "# units: degrees, by time", *map(" ".join, SPACED)),
        lines(*("".join(f"{cell:>22}" for cell in row) + " " for row in SPACED)),
        "# " + lines(*map(" ".join, SPACED)),
        lines(*(" ".join(f'"{cell.replace("T", " ")}"' for cell in row) for row in SPACED)),
    ],
    ids=["under comments", "lined up", "as numpy saves it", "quoted"],
)
def test_spaces_between_cells(text, save, read):
    assert read(save(text, "log.txt"), BY_SHOP) == (EXPECTED, [])


def test_a_title_that_names_columns_is_no_header(save, read):
    assert read(save("y_pred and y by time and id\ny_pred,y\n1,2\n"))[0] == {
        "y_pred": [1],
        "y": [2],
    }


@pytest.mark.parametrize("indent", [None, 2])
def test_a_json_array(indent, save, read):
    text = json.dumps(pa.table(COLUMNS).to_pylist(), default=str, indent=indent)
    assert read(save("\N{BOM}" + text, "log.json"), BY_SHOP) == (EXPECTED, [])


def test_json_objects_over_several_lines(save, read):
    rows = (json.dumps(row, default=str, indent=2) for row in pa.table(COLUMNS).to_pylist())
    assert read(save(lines(*rows), "log.json"), BY_SHOP) == (EXPECTED, [])


def test_an_array_may_be_longer_than_a_line_may(save, read):
    rows = [{"y_pred": 1, "y": n} for n in range(60_000)] + [{"y_pred": 1, "y": "x"}]
    columns, faults = read(save(json.dumps(rows), "log.json"))
    assert columns["y"] == [*range(60_000), None]
    assert faults == ["item 60001: y is 'x', not a number with a decimal point"]
