"""Duplicates, shared ids, stray times and overflow give one result through every interface."""

import numpy as np
import pytest

import stream_conformal as sc
from stream_conformal.checkpoint.format import from_bytes
from stream_conformal.engine import METHODS
from tests import traffic
from tests.traffic import by_calls, by_lines, by_tables

SCORES = ["absolute", "signed", "lac", "aps", traffic.Cubed()]
DRAWN = "duplicates", "repeated_ids", "repeated_labels", "early_labels", "late_labels", "expired"


def scenario(seed):
    rng, score = np.random.default_rng(seed), SCORES[seed % len(SCORES)]
    classifies, timed = score in ("lac", "aps"), rng.random() < 0.75
    options = {"alpha": 0.25, "score": score, "window": 30, "arl": 300}
    options["method"] = str(rng.choice(["split", rng.choice(list(METHODS))]))
    options["max_pending"] = int(rng.choice([8, 30, 1000]))
    options["class_conditional"] = classifies and rng.random() < 0.5
    if timed and rng.random() < 0.5:
        options["max_age"] = 50
    if timed and rng.random() < 0.5:
        options["window"] = sc.Timed(300)
    queues = rng.random() < 0.5
    forecasts = seed >= 200 and seed % 2
    if seed >= 200 and not classifies:
        options["method"] = "adaptive" if seed % 3 else options["method"]
        options |= {"alphas": [0.5, 0.1], "side": str(rng.choice(["both", "upper", "lower"]))}
        options |= {"y_min": -1.5, "y_max": 2} if rng.random() < 0.5 else {}
    return rng, options, traffic.draw(rng, 300, classifies, timed, queues, seed >= 100, forecasts)


def contents(engine):
    values, columns = from_bytes(engine.to_bytes())
    return values | {name: column.tobytes() for name, column in columns.items()}


@pytest.mark.parametrize("seed", [*range(20), 21, 37, 53, 66, *range(100, 110), *range(200, 220)])
def test_every_interface_gives_the_same_bits(seed):
    rng, options, events = scenario(seed)
    reference = sc.Engine(**options)
    expected = by_calls(reference, events)
    for ways in [by_calls], [by_tables], [by_lines], [by_calls, by_tables, by_lines]:
        answers, engine = traffic.in_pieces(sc.Engine(**options), events, ways, rng)
        assert answers == expected
        assert engine.status() == reference.status()
        assert engine.statuses() == reference.statuses()
        assert engine.slices() == reference.slices()
        # A table opens all its classes' lanes first, so their numbers differ.
        if by_tables not in ways or not options["class_conditional"]:
            assert contents(engine) == contents(reference)
            assert engine.to_bytes() == reference.to_bytes()


def test_the_traffic_has_every_kind_of_trouble():
    engine = sc.Engine(max_pending=8)
    by_calls(engine, traffic.draw(np.random.default_rng(0), 300, False, True, True))
    assert min(traffic.counts(engine, *DRAWN, "stray_times", "out_of_order", "unknown_ids")) > 0
