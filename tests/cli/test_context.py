"""`--context` audits the same slices from a file and from lines."""

from pathlib import Path

import numpy as np

import stream_conformal as sc
from tests.cli.test_run_and_stream import both, stream, write


def events(count=3000):
    rng = np.random.default_rng(0)
    for row in range(count):
        origin = "SWF" if row % 20 == 0 else str(rng.choice(["EWR", "7"]))
        y = rng.normal() + 9 * (origin == "SWF" and row > 2000)
        distance = None if row % 50 == 1 else int(rng.integers(3000))
        yield {"y_pred": 0.0, "y": y, "origin": origin, "distance": distance, "shop": f"s{row % 3}"}


def test_run_and_stream_audit_as_the_engine_does(command):
    engine, names = sc.Engine(), ("origin", "distance", "shop")
    for event in events():
        context = {name: event[name] for name in names}
        engine.step(0.0, event["y"], group=event["shop"], context=context)
    options = "--context", "origin, distance", "--context", "shop", "--group", "shop"
    for other in both(command, list(events()), *options):
        assert other.slices() == engine.slices()
        assert [alert.slice for alert in other.status().alerts] == [("origin", "SWF")]


def test_stream_prints_the_alert():
    assert "where origin is SWF has broken" in stream(events(), "--context", "origin").stderr


def test_stream_refuses_a_field_that_no_line_has():
    result = stream(events(20), "--context", "orign")
    assert result.exit_code == 1
    assert "no line has the field 'orign', which --context names" in result.stderr


def test_codes_stay_text_and_spaced_thousands_are_numbers(command):
    rows = [f"0;1;{['007', '7'][n % 2]};1 {n + 100},5" for n in range(400)]
    Path("log.csv").write_text("\n".join(["y_pred;y;shop;distance", *rows]))
    command("run", "log.csv", "--context", "shop,distance", "--state", "state")
    found = sc.Engine.load("state").slices().to_pylist()
    assert {row["value"] for row in found if row["column"] == "shop"} == {"007", "7"}
    assert sum(row["column"] == "distance" for row in found) == 10


def test_the_file_is_written_out_as_it_is_without_context(command):
    log = write(list(events(300)))
    command("run", log, "--out", "plain.csv")
    command("run", log, "--out", "audited.csv", "--context", "origin,distance")
    assert command.files()["plain.csv"] == command.files()["audited.csv"]


def test_a_missing_column_is_named_and_context_does_not_make_a_log_new(command):
    log = write(list(events(10)))
    error = command.refuses("run", log, "--context", "gate")
    assert "gate" in error
    assert "--context" in error
    command("run", log, "--state", "state")
    assert "learnt already" in command.refuses("run", log, "--state", "state", "--context", "shop")
