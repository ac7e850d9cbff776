import datetime as dt

import numpy as np
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

import stream_conformal as sc
from stream_conformal.cli import main
from stream_conformal.dashboard import Dashboard

HOSTILE = "</script><img src=x onerror=alert(1)>"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "report.html"


def invoke(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


def test_demo_report_holds_every_miss_and_alarm(path, data_in):
    assert invoke("demo", "--report", path).exit_code == 0
    report = data_in(path)
    assert sorted(view["name"] for view in report["views"].values()) == ["EWR", "JFK", "LGA"]
    assert (report["whole"]["labels"], report["whole"]["lost"]) == (51_520, 0)
    for view in (report["whole"], *report["views"].values()):
        drawn = view["spans"]["all"]
        assert 1 - sum(drawn["misses"]) / view["labels"] == pytest.approx(view["coverage"], 1e-4)
        assert sum(drawn["alarms"]) == len(drawn["changes"]) == view["n_alarms"] > 0


def test_run_report_changes_no_answer_and_loses_no_label(tmp_path, path, feed, data_in):
    log, size = tmp_path / "log.parquet", 600_000  # more than the trace holds at first
    rows = feed(sc.Engine(), size, time=np.zeros(size), label_time=np.ones(size))
    pq.write_table(rows.select(["y_pred", "y", "time", "label_time"]), log)
    assert invoke("run", log, "--report", path).stdout == invoke("run", log).stdout
    whole = data_in(path)["whole"]
    assert (whole["labels"], whole["lost"]) == (size, 0)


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
    engine = sc.Engine()
    with Dashboard(engine) as dashboard:
        feed(engine, 3000, group=[f"{n} {'é' * 500}" for n in range(3000)])
        feed(engine, 90_000, group=np.arange(90_000) % 150)
        feed(engine, 100, scale=9, group=[77] * 100)
        dashboard.save(path)
    assert path.stat().st_size < 2_000_000
    report = data_in(path)
    id, name, level, *_ = report["table"]["rows"][0]
    assert (name, level, report["table"]["total"]) == ("77", "alert", 3150)
    assert report["views"][id]["spans"]["all"]["harmed_from"] == pytest.approx(601, abs=30)


def test_names_and_titles_cannot_become_markup(path, data_in):
    engine, groups = sc.Engine(), [HOSTILE, "\ud800", 1, "1", None, ""]
    with Dashboard(engine, title=HOSTILE) as dashboard:
        for group in groups:
            engine.step(0.0, 1.0, group=group)
        dashboard.save(path)
    assert "<img" not in path.read_text("utf-8")
    names = [view["name"] for view in data_in(path)["views"].values()]
    assert names == [HOSTILE, "\\ud800", "1", "1", "(no group)", '""']


@pytest.mark.parametrize("start", [None, 0, 1.7e12, dt.datetime(2024, 1, 1)])
def test_the_start_of_a_change_is_drawn_where_the_monitor_put_it(path, data_in, start):
    engine = sc.Engine()
    step = dt.timedelta(seconds=1) if isinstance(start, dt.datetime) else 1000
    errors = np.random.default_rng(0).normal(size=300) * np.repeat([1, 50], [250, 50])
    with Dashboard(engine) as dashboard:
        for n, error in enumerate(errors):
            engine.step(0.0, error, time=None if start is None else start + n * step)
        dashboard.save(path)
    whole = data_in(path)["whole"]
    drawn = whole["spans"]["all"]
    [(began, found)] = drawn["changes"]
    assert began == drawn["x"][engine.status().incident.change_index]
    assert found == drawn["x"][drawn["alarms"].index(1)]
    assert (drawn["timed"], whole["dated"]) == (start is not None, start != 0)


def test_a_notebook_shows_a_table_in_which_names_stay_text():
    engine = sc.Engine()
    engine.step(0.0, 1.0, group=HOSTILE)
    assert engine.status().verdict in engine._repr_html_()
    table = engine.status(HOSTILE)._repr_html_()
    assert table.startswith("<table")
    assert "<img" not in table
    assert "&lt;img src=x onerror=alert(1)&gt;" in table
