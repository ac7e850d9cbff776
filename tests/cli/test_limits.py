"""Each limit is met with a clear refusal, quickly and in bounded memory."""

import gzip
import json
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the memory cap needs Linux")

CAP = "import resource; resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))"


@pytest.fixture
def capped(command, monkeypatch):
    """Runs a log with 1 GB and 20 seconds."""
    # These reserve memory, and so count against the cap, whether they use it or not.
    monkeypatch.setenv("ARROW_DEFAULT_MEMORY_POOL", "system")
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    command("run", command.save({"y_pred": [1], "y": [1]}))  # so that compiling is not timed

    def capped(name, content, *options):
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
        return command.apart("run", name, *options, before=CAP, timeout=20)

    return capped


def names(count, prefix):
    return ",".join(f"{prefix}{n}" for n in range(count))


@pytest.mark.parametrize(
    ("name", "content", "options", "cause"),
    [
        (
            "line.csv.gz",
            lambda: gzip.compress(b"y_pred,y\n") + gzip.compress(b"9" * 10**7) * 500,
            [],
            "line 2 is longer than 1,000,000 characters",
        ),
        (
            "ragged.csv",
            lambda: "y_pred,y\n" + "1\n" * 5_000_000,
            [],
            "broken lines so far: 10,000",
        ),
        ("wide.csv", lambda: "y_pred,y," + names(50_000, "x"), [], "the limit is 11,000"),
        (
            "keys.jsonl",
            lambda: "".join(f'{{"x{n}": 1}}\n' for n in range(50_000)),
            [],
            "the limit is 11,000",
        ),
        (
            "deep.jsonl",
            lambda: '{"y_pred": 1, "y": 1, "x": ' + "[" * 400_000 + "]" * 400_000 + "}",
            [],
            "nested",
        ),
        (
            "classes.csv",
            lambda: "y," + names(10_001, "p_") + "\n0" + ",0" * 10_001,
            ["--score", "lac"],
            "10,000 classes",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) and "." in value else "",
)
def test_refusal(name, content, options, cause, capped):
    result = capped(name, content(), *options)
    [line] = result.stderr.splitlines()
    assert result.returncode == 1
    assert cause in line


def test_rows_of_too_many_groups_are_counted(capped):
    rows = "".join(f"{n},1,2\n" for n in range(50_000))
    result = capped(
        "log.csv", "shop,y_pred,y\n" + rows, "--group=shop", "--max-groups=100", "--json"
    )
    summary = json.loads(result.stdout)
    assert (summary["groups"], summary["bad_rows"]) == (100, 49_900)
    assert "max_groups" in summary["faults"]["examples"][0]


def test_too_many_outstanding_predictions_are_sampled(capped):
    rows = "".join(f"{n},1,\n" for n in range(150_000))
    summary = json.loads(
        capped("log.csv", "id,y_pred,y\n" + rows, "--max-pending=100000", "--json").stdout
    )
    assert summary["pending"] + summary["expired"] == 150_000
    assert 60_000 < summary["pending"] <= 100_000
    assert summary["share_used"] == pytest.approx(summary["pending"] / 150_000, abs=0.01)
