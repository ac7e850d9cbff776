import gc
import json
import threading
import time
import weakref
from urllib.error import HTTPError
from urllib.parse import urlsplit

import pytest
from river import linear_model

import stream_conformal as sc
from stream_conformal.dashboard import pacing, serve
from stream_conformal.river import ConformalRegressor

ROUTES = ("", "view", "view?again", "view?kind=group&name=3", "metrics")


@pytest.fixture
def dashboard():
    with serve(sc.Engine(), port=0, allowed_hosts=["Models.example"]) as dashboard:
        yield dashboard


def test_a_river_model_is_served_on_loopback(fetch):
    model = ConformalRegressor(linear_model.LinearRegression())
    with serve(model, port=0) as dashboard:
        assert urlsplit(dashboard.url).hostname == "127.0.0.1"
        model.learn_one({"x": 1.0}, 2.5)
        assert json.loads(fetch(dashboard.url + "view"))["whole"]["rows"]["labels"] == [1]


def test_only_known_host_names_are_answered(dashboard, fetch):
    for host in ("localhost:80", "models.example", "127.0.0.1:9", "[::1]:9"):
        assert "<title>" in fetch(dashboard.url, Host=host)
    for route in ROUTES:
        with pytest.raises(HTTPError, match="400"):
            fetch(dashboard.url + route, Host="localhost.other.example")


def test_no_request_changes_the_engine(dashboard, fetch, feed):
    feed(dashboard.engine, 500, group=["a", "b"] * 250)
    before = dashboard.engine.to_bytes()
    for name, known in ("b", ["b"]), ("c", []):
        view = json.loads(fetch(f"{dashboard.url}view?kind=group&name={name}"))
        assert list(view["verdicts"]) == known
    with pytest.raises(HTTPError, match="400"):
        fetch(dashboard.url + "view?start=soon")
    for route in ROUTES:
        fetch(dashboard.url + route)
        for method in ("POST", "PUT", "DELETE"):
            with pytest.raises(HTTPError, match="405"):
                fetch(dashboard.url + route, method)
    assert dashboard.engine.to_bytes() == before


def test_a_taken_port_is_named_and_closing_frees_it(fetch):
    threads = threading.active_count()
    with serve(sc.Engine(), port=0) as first:
        port = urlsplit(first.url).port
        fetch(first.url)
        with pytest.raises(OSError, match=f"cannot listen on 127.0.0.1 port {port}"):
            serve(sc.Engine(), port=port)
    serve(sc.Engine(), port=port).close()
    deadline = time.monotonic() + 5
    while threading.active_count() > threads:
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_closed_dashboard_lets_its_engine_go(fetch):
    with serve(sc.Engine(), port=0) as dashboard:
        engine = weakref.ref(dashboard.engine)
        for route in ROUTES:
            fetch(dashboard.url + route)
    del dashboard
    gc.collect()
    assert engine() is None


def test_something_that_has_no_engine_is_refused():
    with pytest.raises(ValueError, match="got LinearRegression"):
        serve(linear_model.LinearRegression(), port=0)


def test_reading_while_groups_come_and_go_changes_no_answer(dashboard, fetch, monkeypatch):
    monkeypatch.setattr(pacing.Pace, "rest_left", 0)
    readings, steps = [], 0

    def read():
        for _ in range(12):
            readings.extend(fetch(dashboard.url + route) for route in ROUTES)

    def step(engine, n):
        if n % 500 == 0:
            engine.expire_groups(300)
        return engine.step(0.0, n * 7919 % 101, group=n // 200 + n % 7, time=n)

    reader, alone = threading.Thread(target=read), sc.Engine()
    reader.start()
    while reader.is_alive():
        assert step(dashboard.engine, steps) == step(alone, steps)
        steps += 1
    assert len(readings) == 12 * len(ROUTES)
    assert sum(json.loads(fetch(dashboard.url + "view"))["whole"]["rows"]["labels"]) == steps


def test_readings_at_one_pace_take_its_share_of_a_core(monkeypatch):
    now, used, pace = [0.0], [0.0], pacing.Pace(0.02, longest=60)
    monkeypatch.setattr(pacing, "time", type("Clock", (), {}))
    pacing.time.monotonic, pacing.time.thread_time = lambda: now[0], lambda: used[0]

    def read():
        used[0] += 0.3

    for now[0] in range(1000):
        if not pace.rest_left:
            pace.timed(read)
    assert used[0] / 1000 == pytest.approx(0.02, rel=0.1)
