import json
import re
import shutil
import subprocess
import sys
import urllib.request
from contextlib import ExitStack

import numpy as np
import pyarrow as pa
import pytest


@pytest.fixture
def feed():
    """Gives an engine normal errors of a given scale, and returns its answers."""
    random = np.random.default_rng(0)

    def feed(engine, size, scale=1.0, **columns):
        y = random.normal(size=size) * scale
        table = pa.table({"y_pred": np.zeros(size), "y": y, **columns})
        return engine.process(table, group="group" if "group" in columns else None)

    return feed


@pytest.fixture
def data_in():
    def data_in(path):
        [text] = re.findall(r'type="application/json">(.*?)</script>', path.read_text("utf-8"))
        return json.loads(text, parse_constant=pytest.fail)

    return data_in


@pytest.fixture
def fetch():
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def fetch(url, method="GET", **headers):
        request = urllib.request.Request(url, headers=headers, method=method)
        with opener.open(request, timeout=30) as response:
            return response.read().decode()

    return fetch


@pytest.fixture
def start():
    """Starts a command with a dashboard on a free port, and returns the process and its URL."""
    with ExitStack() as stack:

        def start(*arguments):
            command = [sys.executable, "-m", "stream_conformal.cli", *arguments]
            process = subprocess.Popen(
                [*command, "--dashboard", "--dashboard-port", "0"],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                text=True,
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            said = next(line for line in process.stderr if "Compiling" not in line)
            assert said.startswith("Dashboard: "), said
            return process, said.split()[1]

        yield start


@pytest.fixture(scope="session")
def program():
    return lambda name: shutil.which(name) or pytest.fail(f"{name} is not on PATH")
