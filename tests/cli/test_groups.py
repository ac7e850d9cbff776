"""Group columns: several at once, their spelling, and how a state remembers them."""

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pytest

import stream_conformal as sc
from stream_conformal.cli.state import with_saved_columns

STATE = ("--state", "state")
BOTH = ("--group", "shop", "--group", "h")


@pytest.fixture
def panel(log):
    """Each combination of shop and h has errors of its own size."""
    h = pa.array([1, 2] * (len(log) // 2))
    y = pc.multiply(log["y"], pc.power(log["shop"], h))
    return log.drop_columns("y").append_column("y", y).append_column("h", h)


def test_each_combination_is_a_group(command, panel):
    expected = sc.Engine().process(panel, group=["shop", "h"])
    assert command.answers(panel, *BOTH)["upper"] == expected["upper"].to_pylist()
    groups = [status["group"] for status in command.json("run", "log.parquet", *BOTH)["by_group"]]
    assert sorted(groups) == [[shop, h] for shop in (1, 2, 3) for h in (1, 2)]


def test_compare_takes_combinations_too(command, panel):
    pairs = pc.add(pc.multiply(panel["shop"], 10), panel["h"])
    path = command.save(panel.append_column("pair", pairs))
    both, pair, last = (
        command.json("compare", path, "--method", "split", *options)["methods"]
        for options in (BOTH, ["--group", "pair"], ["--group", "h"])
    )
    assert both == pair != last


@pytest.mark.parametrize("options", [[], ["--group", ""], STATE])
def test_a_column_named_group_is_not_read_unasked(options, command):
    path = command.save({"group": ["a", "b"], "y_pred": [1, 1], "y": [1, 1]})
    assert command.json("run", path, *options)["by_group"] == []


def test_one_name_however_it_is_spelt(command):
    cells = ["caf\u00e9", "cafe\u0301", " caf\u00e9 ", "7", " 7", "007"]
    Path("log.csv").write_text("shop,y_pred,y\n" + "".join(f"{cell},1,2\n" for cell in cells))
    groups = command.json("run", "log.csv", "--group", "shop")["by_group"]
    assert {each["group"]: each["labels"] for each in groups} == {"caf\u00e9": 3, 7: 2, "007": 1}


def test_an_id_joins_across_formats(command):
    command("run", command.save({"id": [500], "y_pred": [1]}), *STATE)
    Path("labels.csv").write_text("y,id\n2, 500\n")
    assert command.json("run", "labels.csv", *STATE)["labels"] == 1


def test_the_state_remembers_every_column(command, panel):
    command("run", command.save(panel[:400]), *STATE, *BOTH)
    path = command.save(panel[400:])
    for options in (["--group", "shop"], ["--group", ""], ["--group", "h", "--group", "shop"]):
        assert "with --group 'shop' --group 'h';" in command.refuses("run", path, *STATE, *options)
    assert command.json("run", path, *STATE)["groups"] == 6
    assert with_saved_columns(sc.Engine.load("state"), {}) == {"group": ("shop", "h")}


@pytest.mark.parametrize(
    ("names", "groups"), [({"group": ("shop",)}, 3), ({}, 2), ({"group": ()}, 1)]
)
def test_run_follows_a_state_that_a_stream_started(names, groups, command):
    engine = sc.Engine()
    assert with_saved_columns(engine, names) == names
    engine.save("state")
    path = command.save({"shop": [1, 2, 3], "group": [1, 1, 2], "y_pred": [1] * 3, "y": [1] * 3})
    assert command.json("run", path, *STATE)["groups"] == groups
    assert with_saved_columns(sc.Engine.load("state"), {}) == names


@pytest.mark.parametrize(
    ("notes", "expected"),
    [
        ({"run": {"group": "shop"}}, {"group": ("shop",)}),
        ({"run": {"group": ""}}, {"group": ()}),
        ({"stream": {"names": {"group": "shop"}}}, {"group": ("shop",)}),
        ({"stream": {"names": {"group": ""}}}, {"group": ()}),
        ({"stream": {"names": {}}}, {}),
        ({"run": {"group": "shop"}, "stream": {"names": {}}}, {"group": ("shop",)}),
        ({"run": {"group": ""}, "stream": {"names": {"group": "shop"}}}, {"group": ("shop",)}),
        ({"run": {"group": ""}, "stream": {"names": {}}}, {}),
    ],
)
@pytest.mark.parametrize("default", [None, ()], ids=["stream", "run"])
def test_states_of_the_first_release(notes, expected, default):
    engine = sc.Engine()
    engine.notes.update(notes)
    with pytest.raises(ValueError, match="the state was saved with"):
        with_saved_columns(engine, {"group": ("region",)}, default)
    assert with_saved_columns(engine, {"y": "actual"}, default) == {"y": "actual", **expected}


def test_a_stream_may_correct_the_letter_case_of_a_column():
    engine = sc.Engine()
    with_saved_columns(engine, {"group": ("Shop",)})
    assert with_saved_columns(engine, {"group": ("shop",)}) == {"group": ("shop",)}
    assert with_saved_columns(engine, {}) == {"group": ("shop",)}
