import datetime as dt
import os
import pty
import signal
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner

import stream_conformal as sc
from stream_conformal.cli import main
from stream_conformal.dashboard import Dashboard, chance
from stream_conformal.formulas.planning import lasting_scores
from tests.dashboard.reading import DAY, HOSTILE, START


@pytest.fixture
def path(tmp_path):
    return tmp_path / "report.html"


def invoke(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


def test_the_demos_report_has_every_label_alert_episode_and_alarm(path, data_in):
    assert invoke("demo", "--report", path).stdout == invoke("demo").stdout
    report = data_in(path)
    groups = report["tables"]["group"]
    assert sorted(groups["names"]) == sorted(report["verdicts"]) == ["EWR", "JFK", "LGA"]
    for table in report["whole"], groups, report["tables"]["slice"]:
        assert sum(table["rows"]["labels"]) == 51_520
    assert len(report["happenings"]) == report["n_happenings"] > 10
    assert len(report["alarms"]) == report["n_alarms"] > 10
    assert "--method adaptive" in report["verdict"]["advice"]


def test_a_report_says_its_method_its_logs_and_what_was_left_out(tmp_path, path, data_in):
    for day in ("monday", "tuesday"):
        log = tmp_path / f"{day}.csv"
        log.write_text("y_pred,y\n" + f"{len(day)},2\n" * 50 + "1,2,3,4\n")
        options = "--state", tmp_path / "state", "--method", "adaptive", "--report", path
        summary = invoke("run", log, *options).stdout
    text = path.read_text()
    assert "<title>Logs up to tuesday.csv · adaptive</title>" in text
    assert "50 labels from earlier ones, and the last 50 from tuesday.csv" in text
    assert all("Broken lines, left out: 1" in each for each in (summary, text))
    assert ["method", "adaptive"] in data_in(path)["settings"]


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["demo", "--report", "log.csv"], "must end in .html"),
        (["demo", "--report", "nowhere/report.html"], "no folder nowhere"),
        (["demo", "--dashboard", "--json"], "does not go with"),
        (["stream", "--dashboard-port", "0"], "need --dashboard"),
    ],
)
def test_options_that_make_no_sense_are_refused(tmp_path, monkeypatch, arguments, reason):
    monkeypatch.chdir(tmp_path)
    result = invoke(*arguments)
    assert result.exit_code != 0
    assert reason in result.stderr
    assert not list(tmp_path.iterdir())


def test_size_is_bounded_and_the_worst_group_keeps_its_charts(path, feed, data_in):
    engine, n = sc.Engine(), np.arange(120_000)
    feed(engine, 3000, group=[f"{n} {'<é' * 500}" for n in range(3000)])
    feed(engine, len(n), group=n % 150, time=START + n // 150 * DAY)
    feed(engine, 100, scale=9, group=[77] * 100)
    Dashboard(engine).save(path)
    assert path.stat().st_size < 2_000_000
    groups = data_in(path)["tables"]["group"]
    assert (groups["names"][0], groups["total"]) == ("77", 3150)
    assert groups["rows"]["member"].count(0) > 700


def test_methods_on_a_long_log_fit_too(tmp_path, path, data_in):
    random, log = np.random.default_rng(0), tmp_path / "log.csv"
    rows = (f"0,{random.normal()},{START + n * DAY}" for n in range(16_000))
    log.write_text("\n".join(["y_pred,y,time", *rows]))
    assert invoke("compare", log, "--report", path).exit_code == 0
    assert path.stat().st_size < 2_000_000
    methods = data_in(path)["tables"]["method"]
    assert sum(methods["rows"]["labels"]) == 16_000 * len(methods["names"]) == 96_000


def test_names_stay_text_and_stay_apart(path, data_in):
    engine = sc.Engine()
    for group in [HOSTILE, "\ud800", 1, "1", "1 (2)", None, "", ("a", 1), "x" * 300 + "y"]:
        engine.step(0.0, 1.0, group=group, context={HOSTILE: "\ud800"})
    Dashboard(engine, title=HOSTILE).save(path)
    assert "<img" not in path.read_text("utf-8")
    *names, long = data_in(path)["tables"]["group"]["names"]
    assert names == [HOSTILE, "\\ud800", "1", "1 (3)", "1 (2)", "(no group)", '""', "a, 1"]
    assert (len(long), long[-2:]) == (200, "xy")


@pytest.mark.parametrize(
    ("start", "kind", "at"),
    [
        (None, "labels", 1000),
        (0, "numbers", 1000),
        (START * 1e3, "dates", START + 1),
        (dt.datetime(2025, 1, 1), "dates", START + 1000),
    ],
)
def test_an_episode_is_placed_on_the_axis_of_the_history(path, data_in, start, kind, at):
    engine, step = sc.Engine(), dt.timedelta(seconds=1) if isinstance(start, dt.datetime) else 1
    errors = np.append(np.random.default_rng(0).normal(size=1000), 9.0 + np.arange(50))
    for n, error in enumerate(errors):
        engine.step(0.0, error, time=None if start is None else start + n * step)
    Dashboard(engine).save(path)
    report = data_in(path)
    [episode] = [each for each in report["happenings"] if each["kind"] == "episode"]
    assert (report["axis"]["kind"], episode["open"]) == (kind, True)
    assert episode["start"] == pytest.approx(at, abs=10)
    assert report["whole"]["starts"][0] <= episode["start"] < report["whole"]["ends"][-1]


@pytest.mark.parametrize("window", [sc.Sliding(1000), sc.Fixed(300)])
def test_the_range_by_chance_holds_95_percent_of_healthy_periods(feed, window):
    engine, groups = sc.Engine(window=window, monitor=False), 400
    out = feed(engine, 1500 * groups, group=np.arange(1500 * groups) % groups)
    coverage = out["covered"].to_numpy().reshape(-1, groups)[1000:].mean(axis=0)
    ends = chance.around(0.9, lasting_scores(window))
    low, high = (np.interp(500, chance.LABELS, ends[end]) for end in ("low", "high"))
    inside = ((low <= coverage) & (coverage <= high)).mean()
    assert inside == pytest.approx(0.95, abs=3 * np.sqrt(0.95 * 0.05 / groups))


def test_a_notebook_shows_a_table_in_which_names_stay_text():
    engine = sc.Engine()
    engine.step(0.0, 1.0, group=HOSTILE)
    assert engine.status().verdict in engine._repr_html_()
    table = engine.status(HOSTILE)._repr_html_()
    assert table.startswith("<table")
    assert "<img" not in table
    assert "&lt;img src=x onerror=alert(1)&gt;" in table


def test_in_a_terminal_the_page_outlasts_the_input(tmp_path, fetch):
    terminal, other_end = pty.openpty()
    command = [sys.executable, "-m", "stream_conformal.cli", "stream", "--dashboard"]
    command += ["--dashboard-port", "0", "--state", tmp_path / "state"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": other_end}
    with subprocess.Popen(command, **pipes) as process:
        os.close(other_end)
        process.stdin.write(b'{"y_pred": 1, "y": 2}\n')
        process.stdin.close()
        said = ""
        while "until Ctrl-C" not in said:
            said += os.read(terminal, 1000).decode(errors="replace")
        assert '"labels":[1]' in fetch(said.partition("Dashboard: ")[2].split()[0] + "view")
        assert sc.Engine.load(tmp_path / "state").status().labels == 1
        process.send_signal(signal.SIGTERM)
        assert process.wait(20) == 0
    os.close(terminal)
