import pytest

from stream_conformal.files.columns import PROBABILITIES, Layout


def test_an_exact_name_beats_a_similar_one():
    assert Layout().match(["Y", "y", "yPred"]) == {"y_pred": "yPred", "y": "y"}


def test_a_renamed_column_loses_its_usual_part():
    layout = Layout(names={"y": "time"}, groups=["id"])
    assert layout.match(["id", "time", "y_pred"]) == {
        "y_pred": "y_pred",
        "y": "time",
        "group": "id",
    }


def test_a_time_may_also_be_the_id():
    found = Layout(names={"id": "time"}).match(["time", "y_pred", "y"])
    assert found["id"] == found["time"] == "time"


def test_an_empty_name_ignores_a_column():
    assert "time" not in Layout(names={"time": ""}).match(["time", "y_pred", "y"])


@pytest.mark.parametrize(
    ("layout", "columns", "message"),
    [
        (Layout(), ["forecast", "y"], "no column 'y_pred' among 'forecast', 'y'.*--y-pred COLUMN"),
        (Layout(groups=["shop"]), ["y_pred", "y"], "no column 'shop'.*--group COLUMN"),
        (Layout(groups=["a", "b"]), ["a", "y_pred", "y"], "no column 'b'.*--group COLUMN"),
        (Layout(["y_pred", "y_scale"]), ["y_pred", "y"], "--y-scale"),
        (Layout(), ["p_a", "p_b", "y"], "--score lac"),
        (Layout([PROBABILITIES]), ["score", "y"], "probabilities for each class"),
        (Layout([PROBABILITIES]), ["p_a", "P_a", "y"], "the same class"),
        (Layout(), ["Y Pred", "yPred", "y"], "could both be"),
        (Layout(), ["y_pred", "y", "label_time"], "label_time means nothing"),
        (Layout(), ["id", "y_pred"], "no column 'y'"),
        (Layout(may_be_half=True), ["id", "y_pred", "actual"], "--y ''"),
        (Layout(may_be_half=True), ["y"], "no column 'y_pred'"),
    ],
)
def test_refusals(layout, columns, message):
    with pytest.raises(ValueError, match=message):
        layout.match(columns)


@pytest.mark.parametrize(
    ("names", "columns", "parts"),
    [
        ({}, ["id", "y_pred"], {"id", "y_pred"}),
        ({}, ["id", "y"], {"id", "y"}),
        ({"y": ""}, ["id", "y_pred", "note"], {"id", "y_pred"}),
        ({"y_pred": ""}, ["id", "y", "note"], {"id", "y"}),
    ],
)
def test_half_a_log(names, columns, parts):
    assert set(Layout(names=names, may_be_half=True).match(columns)) == parts
