"""The examples for river run, and reach their target."""

import pathlib
import re
import runpy

import pytest

EXAMPLES = pathlib.Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize(("name", "count"), [("river_intervals", 2), ("river_label_sets", 7)])
def test_an_example_reaches_its_target(name, count, capsys):
    runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
    coverages = re.findall(r"Coverage: ([\d.]+)%", capsys.readouterr().out)
    assert len(coverages) == count
    assert 88 <= min(map(float, coverages)) <= 92
