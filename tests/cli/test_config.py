"""Options from a TOML file and from the environment."""

from pathlib import Path

import pytest

import stream_conformal as sc


@pytest.fixture
def run(command):
    log = command.save({"y_pred": [1.0] * 4, "y": [2.0] * 4, "shop": list("aabb")})
    return lambda *options: command.json("run", log, *options)


def test_a_flag_beats_a_variable_which_beats_a_table_which_beats_the_top(run, monkeypatch):
    Path("sc.toml").write_text(
        "alpha = 0.2\nseed = 5\nport = 1\n[run]\nalpha = 0.3\n[serve]\nseed = 6"
    )
    settings = run("--config", "sc.toml")["settings"]
    assert (settings["alpha"], settings["seed"]) == (0.3, 5)
    monkeypatch.setenv("STREAM_CONFORMAL_CONFIG", "sc.toml")
    monkeypatch.setenv("STREAM_CONFORMAL_RUN_ALPHA", "0.4")
    settings = run()["settings"]
    assert (settings["alpha"], settings["seed"]) == (0.4, 5)
    assert run("--alpha", 0.5)["settings"]["alpha"] == 0.5


def test_values_mean_what_they_do_as_flags(run):
    lines = [
        "window = 50",
        "alphas = [0.5, 0.05]",
        'group = "shop"',
        "y_min = 0",
        'dates = "day-first"',
    ]
    Path("sc.toml").write_text("\n".join(lines), "utf-8-sig")
    flags = "--window", 50, "--alphas", "0.5,0.05", "--group", "shop", "--y-min", 0
    assert run("--config", "sc.toml") == run(*flags) != run()


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("alpah = 0.2", "alpah, which is not an option; did you mean alpha?"),
        ("[serve]\nfrom-topic = 'a'", "serve.from-topic, which is not an option"),
        ("[server]\nport = 1", "did you mean serve?"),
        ("[kafka]\na = 1", "not a table"),
        ("alpha = ", "sc.toml: Invalid value"),
        ("alpha = true", "'--alpha'"),
        ("seed = 1.5", "'--seed'"),
    ],
)
def test_a_mistake_in_the_file_is_named(command, text, reason):
    Path("sc.toml").write_text(text)
    assert reason in command.refuses("demo", "--config", "sc.toml")


def test_keys_at_the_top_do_not_change_a_state(command, run):
    run("--state", "saved")
    Path("sc.toml").write_text("alpha = 0.2\n[state.set]\nwindow = 50")
    command("state", "set", "saved", "--config", "sc.toml")
    assert sc.Engine.load("saved").settings == sc.Engine(window=50).settings


def test_variables_are_named_after_flags(command, monkeypatch):
    monkeypatch.setenv("STREAM_CONFORMAL_RUN_JSON", "true")
    monkeypatch.setenv("STREAM_CONFORMAL_RUN_ALPAH", "0.2")
    result = command("run", command.save({"y_pred": [1.0], "y": [2.0]}))
    assert result.stdout.startswith("{")
    assert "did you mean STREAM_CONFORMAL_RUN_ALPHA?" in result.stderr
