"""Numbers, times and labels: read rightly, or refused with the cell that is to blame."""

from datetime import datetime

import pytest

from stream_conformal.files.columns import PROBABILITIES, Layout

CLASSIFIER = Layout([PROBABILITIES])


@pytest.fixture
def read_times(save, read):
    def read_times(*cells, **dialect):
        text = "time|y_pred|y\n" + "".join(f"{cell}|1|2\n" for cell in cells)
        return read(save(text), **dialect)[0]["time"]

    return read_times


@pytest.mark.parametrize(
    "cell",
    [
        "2024-01-31T14:05:00Z",
        "2024-01-31 14:05",
        "2024-01-31 14:05:00 UTC",
        "2024-01-31T09:05:00.000-05:00",
        "2024-01-31T09:05-05:00",
        "2024-01-31 19:35:00 +0530",
        "2024-01-31 09:05:00 America/New_York",
        "2024/01/31 14:05:00",
        "20240131T140500Z",
        "31/01/2024 14:05",
        "31.01.2024 14:05:00",
        "1/31/24 2:05 PM",
        "31 Jan 2024 14:05:00",
        "31-JAN-24 14:05",
        "January 31, 2024 2:05 pm",
        "Wed, 31 Jan 2024 15:05:00 +0100",
    ],
)
def test_time_spellings(cell, read_times):
    assert read_times(cell) == [datetime(2024, 1, 31, 14, 5)]


def test_a_named_zone_holds_for_its_own_cell_only(read_times):
    times = read_times("2024-01-31 09:00:00 Asia/Tokyo", "2024-01-31 09:00:00", "2024-02-01")
    assert times == [datetime(2024, 1, 31, 0), datetime(2024, 1, 31, 9), datetime(2024, 2, 1)]


def test_epoch_numbers_are_left_for_the_engine(read_times):
    assert read_times("1706709900000", "1706709900000.5") == [1706709900000, 1706709900000.5]


@pytest.mark.parametrize("cell", ["2024-01-31 14:05:00 CST", "14:05", "24-01-31", "epoch"])
def test_unclear_times_are_refused(cell, read_times):
    with pytest.raises(ValueError, match=f"line 2: time is '{cell}', not a date or time"):
        read_times(cell)


@pytest.mark.usefixtures("tiny_batches")
def test_one_late_date_settles_the_order_for_all(read_times):
    assert read_times(*["01/02/2024"] * 20, "13/02/2024")[0] == datetime(2024, 2, 1)
    assert read_times(*["01/02/2024"] * 20, "02/13/2024")[0] == datetime(2024, 1, 2)


def test_ambiguous_dates_need_the_option(read_times):
    with pytest.raises(ValueError, match=r"'01/02/2024'.*--dates day-first"):
        read_times("01/01/2024", "01/02/2024")
    assert read_times("01/02/2024", date_order="month-first") == [datetime(2024, 1, 2)]


@pytest.mark.parametrize(
    ("text", "as_point", "as_comma"),
    [("y_pred;y\n1.234;2\n", 1.234, 1234), ('y_pred,y\n"1,234",2\n', 1234, 1.234)],
)
def test_ambiguous_numbers_need_the_option(text, as_point, as_comma, save, read):
    with pytest.raises(ValueError, match=r"'1.234'.*--decimal"):
        read(save(text))
    assert read(save(text), decimal_mark=".")[0]["y_pred"] == [as_point]
    assert read(save(text), decimal_mark=",")[0]["y_pred"] == [as_comma]


def test_three_decimals_between_commas_are_plain(save, read):
    assert read(save("y_pred,y\n1.234,2\n"))[0]["y_pred"] == [1.234]


def test_another_column_settles_the_decimal_mark(save, read):
    assert read(save("y_pred;y\n1.234;2,5\n"))[0] == {"y_pred": [1234], "y": [2.5]}


@pytest.mark.parametrize(
    "cell", ["about 3", "#DIV/0!", "(-3,5)", "-3,5-", "()", "1_000", "1.5", "1 23"]
)
def test_a_stray_cell_is_reported_with_its_line(cell, save, read):
    text = f"Title\ny_pred;y\n\n1,5;2\n1\n;\n1,5;{cell}\n1,5;4\n"
    columns, faults = read(save(text))
    assert columns["y"] == [2, None, 4]
    assert faults == [
        "line 5 has the wrong number of cells: 1, not 2",
        f"line 7: y is '{cell}', not a number with a decimal comma",
    ]


def test_a_whole_kind_of_cell_is_not_dropped(save, read):
    with pytest.raises(ValueError, match=r"line 3: y is '2.5 CR'.*20 of that column's 80"):
        read(save("y_pred,y\n" + "1,2\n1,2.5 CR\n1,2\n1,2\n" * 20))


def test_json_lines_faults_have_their_lines(save, read):
    good = '{"y_pred": 1, "y": 2}\n'
    text = good + '\n{"y_pred": 1,\n' + good + '{"y_pred": 1, "y": "x"}\n[]\n'
    columns, faults = read(save(text, "log.jsonl"))
    assert columns["y"] == [2, 2, None]
    assert [fault[:12] for fault in faults] == ["line 3 is no", "line 6 is no", "line 5: y is"]


def test_whole_number_classes(save, read):
    columns, _ = read(save("p_0,p_1,y\n0.2,0.8,1.0\n0.2,0.8,0\n0.2,0.8,NA\n"), CLASSIFIER)
    assert columns["y"] == [1, 0, None]


def test_a_label_that_is_no_whole_number_is_reported(save, read):
    text = "p_0;p_1;y\n" + "".join(f"0,2;0,8;{y}\n" for y in ("1,0", " 0 ", "True", "0,5", "cat"))
    columns, faults = read(save(text), CLASSIFIER)
    assert columns["y"] == [1, 0, 1, None, None]
    assert faults[0].startswith("line 5: y is '0,5', not a whole number, as the classes are")


def test_an_accent_in_a_class_is_the_same_however_it_is_stored(save, read):
    columns, _ = read(save("p_cafe\u0301,y\n1,caf\u00e9\n1,cafe\u0301\n"), CLASSIFIER)
    assert columns == {"y": ["caf\u00e9"] * 2, "p_caf\u00e9": [1, 1]}


def test_a_p_value_is_not_one_of_the_whole_number_classes(save, read):
    assert read(save("p_0,p_1,p_value,y\n0.2,0.8,0.5,1\n"), CLASSIFIER)[0]["y"] == [1]


def test_text_classes(save, read):
    text = "P_CAT,P None,p_01,Y\n.2,.7,.1,cat\n.2,.7,.1,None\n.2,.7,.1, 01\n.2,.7,.1,NA\n"
    columns, _ = read(save(text), CLASSIFIER)
    assert list(columns) == ["y", "p_cat", "p_None", "p_01"]
    assert columns["y"] == ["cat", "None", "01", None]
