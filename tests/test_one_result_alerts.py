"""The same events give the same alerts through every interface, however cut and restarted."""

import functools
import pickle

import numpy as np
import pytest

import stream_conformal as sc
from stream_conformal.river import ConformalRegressor
from tests import traffic
from tests.test_one_result import Echo
from tests.test_one_result_untidy import contents
from tests.traffic import CLASSES, START, by_calls, by_lines, by_tables

CASES = 4200


def troubled(rng, classifies, timed, delay, by_id=True):
    """A slice breaks, a group, and everything; then predictions freeze, and labels stop."""
    planned = []
    for case in range(CASES):
        group = f"g{rng.integers(8)}"
        is_wrong = 2200 < case < 2600 or (1200 < case < 1800 and group == "g3")
        is_new = 700 < case < 1000 and case % 12 == 0
        is_wrong |= is_new
        if classifies:
            top = 0.95 if 3000 < case < 3400 else round(rng.uniform(0.9, 0.99), 4)
            y_pred = dict(zip(CLASSES, [top, 1 - top, 0.0], strict=True))
            y = "c" if is_wrong else "a"
        else:
            y_pred = 1.0 if 3000 < case < 3400 else rng.normal()
            y = y_pred + rng.normal() * (30 if is_wrong else 1)
            # A slice whose errors stayed of one size would be learnt by `adaptive`.
            y += 30 * 1.25 ** ((case - 700) / 12) if is_new else 0
        event = {"id": case if delay or case % 3 else None, "group": group, "y_pred": y_pred}
        event["context"] = traffic.draw_context(rng) | {"is_new": is_new}
        if case > 3800:
            planned.append((case, event | {"id": case}))
        elif delay or (
            by_id and case < 100 and event["id"]
        ):  # so that labels are known to be prompt
            planned += [(case, event), (case + (delay or 3) * rng.random(), {"id": case, "y": y})]
        else:
            planned.append((case, event | {"y": y}))
    events = []
    for moment, event in sorted(planned, key=lambda pair: pair[0]):
        events.append(event | ({"time": START + int(2 * moment)} if timed else {}))
        if event["id"] is not None and rng.random() < 0.05:
            events.append(events[-1])
    return events


def in_long_pieces(engine, events, ways, rng):
    start = 0
    while start < len(events):
        end = start + int(rng.choice([1, 7, 300, 900]))
        ways[rng.integers(len(ways))](engine, events[start:end])
        engine, start = traffic.restarted(engine, rng), end
    return engine


@pytest.mark.parametrize(
    ("options", "timed", "delay"),
    [
        ({}, False, 0),
        ({"method": "adaptive"}, True, 30),
        ({"score": "signed", "method": "pid"}, True, 0),
        ({"score": traffic.Cubed()}, False, 0),
        ({"score": "lac"}, True, 0),
        ({"score": "lac", "method": "aci"}, False, 30),
        ({"score": "lac", "class_conditional": True}, False, 0),
    ],
    ids=str,
)
def test_every_interface_gives_the_same_alerts(options, timed, delay):
    rng, new = np.random.default_rng(0), functools.partial(sc.Engine, **options)
    reference = new()
    events = troubled(rng, reference.settings.classifies, timed, delay)
    by_calls(reference, events)
    expected = reference.status().alerts
    for words in "has broken", "Errors are", "g3", "have frozen", "Labels have stopped":
        assert words in " ".join(map(str, expected))
    if "class_conditional" not in options:  # under which the wrong class is covered
        assert any("is_new is True" in str(alert) for alert in expected)
    for ways in [by_tables], [by_lines], [by_calls, by_tables, by_lines]:
        engine = in_long_pieces(new(), events, ways, rng)
        assert engine.status().alerts == expected
        assert engine.slices() == reference.slices()
        if "class_conditional" not in options:  # whose lanes a table numbers otherwise
            assert contents(engine) == contents(reference)


@pytest.mark.parametrize("grouped", [True, False])
def test_river_gives_the_same_alerts(grouped):
    events = troubled(np.random.default_rng(0), False, False, 0, by_id=False)
    reference, model = sc.Engine(), ConformalRegressor(Echo(), group="group" if grouped else None)
    for serial, event in enumerate(events):
        x = {"y_pred": event["y_pred"], "group": event["group"], "serial": serial}
        reference.step(event["y_pred"], event.get("y"), group=x["group"] if grouped else None)
        model.predict_one(x)
        if "y" in event:
            model.learn_one(x, event["y"])
        if serial % 1000 == 999:
            model = pickle.loads(pickle.dumps(model))
    assert len(reference.status().alerts) >= 3
    assert model.engine.status().alerts == reference.status().alerts
