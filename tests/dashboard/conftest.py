import json
import os
import re
import shutil
import subprocess
import sys
import urllib.request
from contextlib import ExitStack
from urllib.parse import urlsplit

import numpy as np
import pyarrow as pa
import pytest

import stream_conformal as sc
from stream_conformal.dashboard import Dashboard, serve

FLAGS = "--disable-gpu --disable-quic --disable-background-networking --disable-component-update"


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


@pytest.fixture(scope="session")
def playwright():
    from playwright import sync_api

    sync_api.expect.set_options(timeout=20_000)
    return sync_api


@pytest.fixture
def expect(playwright):
    return playwright.expect


@pytest.fixture(scope="module")
def browser(playwright, program):
    """Chromium, or with STREAM_CONFORMAL_FIREFOX set, the Firefox that it names."""
    with playwright.sync_playwright() as driver:
        if firefox := os.environ.get("STREAM_CONFORMAL_FIREFOX"):
            yield driver.firefox.launch(channel="moz-firefox", executable_path=program(firefox))
        else:
            yield driver.chromium.launch(executable_path=program("chromium"), args=FLAGS.split())


@pytest.fixture
def page(browser):
    """A page that fails its test on a console message, a dialog or a request to another place."""
    page, requests = browser.new_page(timezone_id="Asia/Tokyo"), []
    page.complaints = []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda happening: page.complaints.append(str(happening)))
    page.on("request", lambda request: requests.append(request.url))
    yield page
    page.close()
    assert not page.complaints
    assert all(urlsplit(url).hostname in (None, "127.0.0.1") for url in requests)


@pytest.fixture
def live():
    """Asked for before `page`, it outlives it."""
    with serve(sc.Engine(), port=0) as dashboard:
        yield dashboard


@pytest.fixture
def open_report(page, tmp_path):
    def open_report(engine, **options):
        Dashboard(engine, **options).save(tmp_path / "report.html")
        page.goto((tmp_path / "report.html").as_uri())

    return open_report
