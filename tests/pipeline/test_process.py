"""The command as a process: pipes, signals, locks and limits."""

import json
import signal
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner

import stream_conformal as sc
from stream_conformal.cli import main
from stream_conformal.pipeline.events import MAX_LINE_BYTES
from tests.pipeline.support import Process, as_text, by_calls, steps, wait_for


def labels_saved():
    return sc.Engine.load("state").status().labels


def test_a_restart_carries_on_with_the_saved_options(stream):
    events = [{"id": e["id"], "y_pred": 1.0} for e in steps(30)]
    events += [{"id": e["id"], "y": e["y"]} for e in steps(30)] + steps(5)
    answers = stream(events[:40], "--state", "state", "--alpha", 0.2)
    answers += stream(events[40:], "--state", "state")
    assert answers == by_calls(sc.Engine(alpha=0.2), events)
    assert "contradicts" in stream.refuses(events, "--state", "state", "--alpha", 0.3)


def test_a_stream_carries_on_from_a_run(stream):
    Path("log.jsonl").write_bytes(as_text(steps(200)))
    assert CliRunner().invoke(main, ["run", "log.jsonl", "--state", "state"]).exit_code == 0
    expected = by_calls(sc.Engine(), steps(200) + steps(9, seed=1))[200:]
    assert stream(steps(9, seed=1), "--state", "state") == expected


def test_a_damaged_state_is_left_alone(stream):
    Path("state").write_text("precious")
    assert "not a stream_conformal checkpoint" in stream.refuses(steps(3), "--state", "state")
    assert Path("state").read_text() == "precious"


def test_a_quiet_stream_answers_at_once_saves_and_keeps_others_out(stream):
    with Process("--state", "state", "--checkpoint-every", "0.05s") as process:
        assert [process.ask(event) for event in steps(20)] == by_calls(sc.Engine(), steps(20))
        wait_for(lambda: labels_saved() == 20)
        assert "in use by another process" in stream.refuses(steps(3), "--state", "state")


@pytest.mark.parametrize(
    "number", [signal.SIGTERM, pytest.param(signal.SIGINT, marks=pytest.mark.system)]
)
def test_a_signal_finishes_the_line_and_saves(number):
    with Process("--state", "state", "--checkpoint-every", "1h") as process:
        process.send(b'{"y_pred": 1, "y": 2}\n{"id": "half", "y_pr')
        process.stdout.readline()
        process.send_signal(number)
        process.send(b'ed": 1, "y": 2}\n')
        assert process.wait(30) == 0
        assert json.loads(process.stdout.read())["id"] == "half"
    assert labels_saved() == 2


@pytest.mark.system
def test_a_closed_output_saves_and_fails_without_a_traceback():
    with Process("--state", "state", "--checkpoint-every", "1h") as process:
        process.ask(steps(1)[0])
        process.stdout.close()
        process.send(as_text(steps(2)[1:]))
        assert process.wait(30) == 1
        assert b"Traceback" not in process.stderr.read()
    assert labels_saved() == 2


@pytest.mark.system
def test_each_limit_holds_under_a_cap_on_memory_and_time():
    import resource

    with Process(
        "--score", "lac", "--log-format", "plain", stderr=Path("said").open("wb")
    ) as process:
        process.ask({"y_pred": {"a": 1}})
        pages = int(Path(f"/proc/{process.pid}/statm").read_text().split()[0])
        most = pages * resource.getpagesize() + 150 * 2**20
        resource.prlimit(process.pid, resource.RLIMIT_AS, (most, most))
        ticks = Path(f"/proc/{process.pid}/stat").read_text().split()[13:15]
        seconds = sum(map(int, ticks)) // 100 + 10
        resource.prlimit(process.pid, resource.RLIMIT_CPU, (seconds, seconds))
        for _ in range(500):
            process.send(b"x" * 2**20)
        half = MAX_LINE_BYTES // 2 - 99
        for line in (
            b"",
            b'{"x": ' + b"[" * 2 * half,
            b"[" * 101 + b'"' + b'\\"' * half,
            b'{"id": "%s", "y_pred": {}}' % (b"a" * half),
            b'{"id": %s, "y_pred": {}}' % (b"9" * half),
            json.dumps({"y_pred": {f"c{n}": 0 for n in range(200_000)}}).encode(),
        ):
            process.send(line + b"\n")
        assert process.ask({"id": "after", "y_pred": {"a": 1}})["id"] == "after"
    said = [line for line in Path("said").read_text().splitlines() if line.startswith("Skipped")]
    reasons = ["bytes", "levels", "levels", "length <= 1024", "range", "10,000 classes"]
    for number, (line, reason) in enumerate(zip(said, reasons, strict=True), 2):
        assert line.startswith(f"Skipped line {number}: ")
        assert reason in line


@pytest.mark.system
def test_a_full_disk_keeps_the_last_good_checkpoint():
    import resource

    def allow(size):
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    def hears(words):
        return wait_for(lambda: words in process.stderr.readline())

    with Process("--state", "state", "--checkpoint-every", "0.05s") as process:
        first, second, third = steps(3)
        process.ask(first)
        wait_for(lambda: labels_saved() == 1)
        allow(1000)  # writes fail part of the way through, as they do on a full disk
        process.ask(second)
        hears(b"state could not be saved")
        assert labels_saved() == 1
        allow(resource.RLIM_INFINITY)
        wait_for(lambda: labels_saved() == 2)
        allow(1000)
        _, said = process.communicate(as_text([third]), timeout=30)
    assert process.returncode == 1
    assert said.splitlines()[-1] == b"Error: state could not be saved: File too large"
    assert labels_saved() == 2
    assert not list(Path().glob("*.partial"))


@pytest.mark.system
def test_a_full_output_is_one_line_and_the_state_is_saved():
    with (
        Path("/dev/full").open("wb") as full,
        Process("--state", "state", stdout=full, stderr=subprocess.PIPE) as process,
    ):
        _, said = process.communicate(as_text(steps(3)), timeout=90)
    assert process.returncode == 1
    assert said.splitlines()[-1] == b"Error: [Errno 28] No space left on device"
    assert labels_saved() == 3
