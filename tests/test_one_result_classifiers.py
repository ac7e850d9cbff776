"""A classifier's options give one result through every interface, and across restarts."""

import pickle

import numpy as np
import pytest

import stream_conformal as sc
from stream_conformal.engine import METHODS
from stream_conformal.river import ConformalClassifier
from tests import traffic
from tests.river.models import EchoClassifier
from tests.test_one_result_untidy import contents
from tests.traffic import by_calls, by_lines, by_tables


class Squared(sc.LabelScore):
    def scores(self, probabilities):
        return 1 - probabilities**2


SCORES = ["aps", "raps", "lac", Squared()]


def scenario(seed):
    rng = np.random.default_rng(seed)
    options = {"alpha": 0.25, "score": SCORES[seed % 4], "window": 30, "arl": 300, "seed": seed}
    options |= {"max_error": 0.7, "probabilities": seed % 3 > 0, "allow_empty": seed % 5 > 0}
    options["method"] = list(METHODS)[seed // 2 % len(METHODS)] if seed % 2 else "split"
    options["max_pending"] = int(rng.choice([30, 1000]))
    if rng.random() < 0.4:
        options["class_alphas"] = {"a": 0.1, "c": 0.5}
    return rng, options


@pytest.mark.parametrize("seed", range(14))
def test_untidy_traffic_gives_the_same_bits(seed):
    rng, options = scenario(seed)
    timed, queues, in_context = rng.random(3) < [0.7, 0.5, 0.3]
    events = traffic.draw(rng, 200, True, timed, queues, in_context, forecasts=seed == 5)
    reference = sc.Engine(**options)
    expected = by_calls(reference, events)
    assert reference.status().decisions.decided > 0
    for ways in [by_tables], [by_lines], [by_calls, by_tables, by_lines]:
        answers, engine = traffic.in_pieces(sc.Engine(**options), events, ways, rng)
        assert answers == expected
        assert engine.status() == reference.status()
        assert engine.statuses() == reference.statuses()
        if "class_alphas" not in options:  # a table opens its classes' lanes in another order
            assert contents(engine) == contents(reference)


def rows(rng, count):
    """Return events with their labels and no id, which take the shortest way in each interface."""
    events = []
    for row in rng.dirichlet([0.4] * 3, count).round(1):
        y_pred = dict(zip(traffic.CLASSES, row.tolist(), strict=True))
        y = str(rng.choice(list(traffic.CLASSES), p=row / row.sum()))
        events.append({"group": str(rng.choice(["x", "y"])), "y_pred": y_pred, "y": y})
    return events


def by_river(model, events):
    answers = []
    for event in events:
        answers.append(traffic.spelt(model.predict_set_one(event["y_pred"], group=event["group"])))
        model.learn_one(event["y_pred"], event["y"], group=event["group"])
    return answers


@pytest.mark.parametrize("seed", range(12))
def test_rows_with_their_labels_give_the_same_bits(seed):
    rng, options = scenario(seed)
    options["max_error"], events = 0.2, rows(rng, 400)
    if timed := seed >= 9:  # then a table queues the labels in compiled code
        events = [e | {"time": t, "label_time": t + 7} for t, e in enumerate(events, traffic.START)]
    reference = sc.Engine(**options)
    expected = by_calls(reference, events)
    assert 0 < reference.status().decisions.share < 1
    for ways in [by_tables], [by_calls, by_tables, by_lines]:
        answers, engine = traffic.in_pieces(sc.Engine(**options), events, ways, rng)
        assert answers == expected
        assert engine.status() == reference.status()
    if not timed:
        model = ConformalClassifier(EchoClassifier(), **options)
        answers = by_river(model, events[:150])
        assert answers + by_river(pickle.loads(pickle.dumps(model)), events[150:]) == expected


def test_a_duplicate_gets_its_first_answer_and_changes_no_other():
    options = {"score": "aps", "max_error": 0.2, "probabilities": True}
    events = rows(np.random.default_rng(0), 300)
    once, twice = sc.Engine(**options), sc.Engine(**options)
    first = []
    for id, event in enumerate(events):
        first.append(traffic.spelt(once.predict(event["y_pred"], id=id)))
        assert traffic.spelt(twice.predict(event["y_pred"], id=id)) == first[id]
        if id >= 10:
            again = twice.predict(events[id - 9]["y_pred"], id=id - 9)
            assert traffic.spelt(again) == first[id - 9]
            for engine in (once, twice):
                engine.observe(id - 10, events[id - 10]["y"])
