import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

from stream_conformal.cli import main


class Command:
    """The command, called in this process and in an empty folder."""

    def __call__(self, *arguments):
        result = CliRunner().invoke(main, list(map(str, arguments)))
        assert result.exit_code == 0, result.output
        return result

    def json(self, *arguments):
        return json.loads(self(*arguments, "--json").stdout, parse_constant=pytest.fail)

    def refuses(self, *arguments):
        """Returns the error, which must be one line."""
        result = CliRunner().invoke(main, list(map(str, arguments)))
        assert result.exit_code != 0
        assert result.stdout == ""
        [line] = [line for line in result.stderr.splitlines() if not line.startswith("Compiling")]
        assert line.startswith("Error: ")
        return line

    def save(self, columns, name="log.parquet"):
        pq.write_table(pa.table(columns), name)
        return name

    def files(self):
        """Everything in the folder, to show that nothing changed."""
        return {path.name: path.read_bytes() for path in Path().iterdir()}

    def answers(self, columns, *options):
        self("run", self.save(columns), "--out", "out.parquet", *options)
        return pq.read_table("out.parquet").to_pydict()

    def apart(self, *arguments, before="pass", timeout=120):
        """Run in a process of its own, after the Python statement ``before``."""
        program = f"{before}; from stream_conformal.cli import main; main()"
        return subprocess.run(
            [sys.executable, "-c", program, *arguments],
            capture_output=True,
            text=True,
            timeout=timeout,
        )


@pytest.fixture
def command(tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(request.config.rootpath))
    return Command()


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr("stream_conformal.files.batches.BATCH_ROWS", 97)


@pytest.fixture
def log():
    """A log in time order with tied times, groups, late labels and gaps."""
    random = np.random.default_rng(0)
    size = 900
    time = np.sort(random.integers(0, 600, size))
    y_pred = random.normal(size=size).round(2)
    return pa.table(
        {
            "id": np.arange(size),
            "time": time,
            "label_time": time + random.integers(0, 40, size),
            "shop": random.integers(1, 4, size),
            "y_pred": y_pred,
            "y": pa.array(y_pred + random.normal(size=size), mask=random.random(size) < 0.05),
        }
    )
