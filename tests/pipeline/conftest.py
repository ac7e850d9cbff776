import json
import re

import pytest
from click.testing import CliRunner

from stream_conformal.cli import main
from tests.pipeline.cluster import Cluster
from tests.pipeline.serving import Launcher
from tests.pipeline.support import as_text


class Stream:
    """The command, called in this process."""

    def __call__(self, events, *arguments):
        """Returns the answers, and keeps what went to standard error in `said`."""
        result = self._invoke(events, arguments)
        assert result.exit_code == 0, result.stderr
        lines = result.stdout.splitlines()
        return [json.loads(line, parse_constant=pytest.fail) for line in lines]

    def refuses(self, events, *arguments):
        """Returns the error, which must be the last line and the only one of its kind."""
        assert self._invoke(events, arguments).exit_code != 0
        assert [line for line in self.said if line.startswith("Error: ")] == self.said[-1:]
        return self.said[-1]

    @property
    def skipped(self):
        return [line for line in self.said if line.startswith("Skipped")]

    def _invoke(self, events, arguments):
        data = events if isinstance(events, bytes) else as_text(events)
        result = CliRunner().invoke(main, ["stream", *map(str, arguments)], input=data)
        self.stamped = result.stderr.splitlines()
        self.said = [re.sub(r"^\d{4}-\S+Z ", "", line) for line in self.stamped]
        return result


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(request.config.rootpath))


@pytest.fixture
def stream():
    return Stream()


@pytest.fixture(scope="session")
def launcher(request):
    with Launcher(request.config.rootpath) as launcher:
        yield launcher


@pytest.fixture
def serve(launcher):
    """Runs `serve` on the file `state` while a block lasts, and then kills it."""
    return launcher.serve


@pytest.fixture
def cluster():
    cluster = Cluster()
    yield cluster
    cluster.close()
