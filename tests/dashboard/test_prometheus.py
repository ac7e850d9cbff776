"""A real Prometheus, scraping a running `stream`."""

import json
import socket
import subprocess
import time
from pathlib import Path
from urllib.error import URLError
from urllib.parse import urlencode, urlsplit

import numpy as np
import pytest

pytestmark = pytest.mark.system

HERE = Path(__file__).parent
SHIPPED = HERE.parents[1] / "examples" / "monitoring"
GROUP = '<img src=x\nonerror=alert(1)>"'
VARIABLES = {"$__range": "1m", "$__rate_interval": "1m", "$instance": ".*", "$model": ".*"}


@pytest.fixture
def stream(start):
    return start("stream", "--alphas", "0.5")


@pytest.fixture
def classifier(start):
    return start("stream", "--score", "lac", "--max-error", "0.2")


@pytest.fixture
def query(stream, classifier, program, fetch, tmp_path):
    """Starts Prometheus, and gives a function that waits for a query to have a result."""
    addresses = [urlsplit(url).netloc for _, url in (stream, classifier)]
    target = {"job_name": "stream", "static_configs": [{"targets": addresses}]}
    config = {
        "global": {"scrape_interval": "500ms", "evaluation_interval": "500ms"},
        "rule_files": [str(SHIPPED / "alerts.yml")],
        "scrape_configs": [target],
    }
    (tmp_path / "prometheus.yml").write_text(json.dumps(config))
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"

    def query(expression):
        url = f"http://{address}/api/v1/query?{urlencode({'query': expression})}"
        deadline, failure = time.monotonic() + 40, "no result"
        while time.monotonic() < deadline:
            try:
                if result := json.loads(fetch(url))["data"]["result"]:
                    return result
            except URLError as error:  # it takes a moment to start
                failure = error
            time.sleep(0.1)
        pytest.fail(f"{expression}: {failure}")

    options = ["--config.file=prometheus.yml", "--storage.tsdb.path=data"]
    command = [program("prometheus"), *options, f"--web.listen-address={address}"]
    with subprocess.Popen(command, cwd=tmp_path) as prometheus:
        yield query
        prometheus.kill()


def send(process, errors):
    process.stdin.writelines(
        json.dumps({"y_pred": 0.0, "y": y, "group": GROUP}) + "\n" for y in errors.tolist()
    )
    process.stdin.flush()


def test_drift_fires_the_alerts_and_every_panel_has_data(stream, classifier, query, fetch, program):
    (process, url), random = stream, np.random.default_rng(0)
    send(process, random.normal(size=1000))
    query("stream_conformal_labels_total == 1000 unless on () ALERTS")

    send(process, 9 * random.normal(size=300))
    query('ALERTS{alertname="ConformalAlert", alertstate="firing"}')
    [series] = query("stream_conformal_group_broken == 1")
    assert series["metric"]["group"] == GROUP

    classifier[0].stdin.write('{"y_pred": 0.9, "y": 1}\n' * 200)
    classifier[0].stdin.flush()
    panels = json.loads((SHIPPED / "grafana.json").read_text())["panels"]
    values = {}
    for panel in panels:
        for target in panel["targets"]:
            expression = target["expr"]
            for variable, value in VARIABLES.items():
                expression = expression.replace(variable, value)
            values[panel["title"]] = max(each["value"][1] for each in query(expression))
    [mapping] = panels[0]["fieldConfig"]["defaults"]["mappings"]
    assert mapping["options"][values["Verdict"]]["text"] == "Alert"

    lint = [program("promtool"), "check", "metrics"]
    subprocess.run(lint, input=fetch(url + "metrics"), text=True, check=True)


def test_promtool_passes_the_rules_and_the_slow_alerts_fire(program):
    subprocess.run([program("promtool"), "check", "rules", SHIPPED / "alerts.yml"], check=True)
    subprocess.run([program("promtool"), "test", "rules", HERE / "alerts_test.yml"], check=True)
