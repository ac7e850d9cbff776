"""A scaler in front of the wrapper gives `learn_one` other features than `predict_one` had."""

import pickle

import numpy as np
import pytest
from river import linear_model, preprocessing

from stream_conformal.river import ConformalClassifier, ConformalRegressor

DELAY = 100

kinds = pytest.mark.parametrize("classifies", [False, True])


def wrapper_of(classifies):
    if classifies:
        return ConformalClassifier(linear_model.LogisticRegression(intercept_lr=0.5))
    return ConformalRegressor(linear_model.LinearRegression())


def drifting(count, classifies):
    """The labels wander, so a model that has learnt since beats the one that answered."""
    rng = np.random.default_rng(0)
    a = rng.normal(size=count)
    ys = a + 0.2 * rng.normal(size=count).cumsum() + 0.3 * rng.normal(size=count)
    labels = np.sin(ys / 2) > 0 if classifies else ys
    return [({"a": x}, y) for x, y in zip(a.tolist(), labels.tolist(), strict=True)]


def play(classifies, habit, steps, trained=0):
    """Return the wrapper, whether each answer covered, and whether each learnt one did."""
    wrapper, events = wrapper_of(classifies), drifting(trained + steps, classifies)
    model, rng = preprocessing.StandardScaler() | wrapper, np.random.default_rng(1)
    for x, y in events[:trained]:
        model.learn_one(x, y)
    waiting, given, learnt = [], [], []
    for x, y in events[trained:]:
        answer = model.predict_one(x, **{"with_set" if classifies else "with_interval": True})
        given.append(y in answer)
        waiting.append((x, y, given[-1]))
        due = 0 if len(waiting) <= DELAY else len(waiting) if "batches" in habit else 1
        for _ in range(due):
            x, y, covered = waiting.pop(rng.integers(len(waiting)) if "shuffled" in habit else 0)
            if habit == "lost" and rng.random() < 0.3:
                continue
            unmatched = wrapper.engine.status().unmatched
            model.learn_one(x, y)
            if unmatched == wrapper.engine.status().unmatched:
                learnt.append(covered)
    return wrapper, given, learnt


@kinds
@pytest.mark.parametrize("habit", ["in order", "batches", "lost"])
def test_late_labels_are_scored_against_the_answers_that_were_given(classifies, habit):
    wrapper, _, learnt = play(classifies, habit, steps=1000)
    status = wrapper.engine.status()
    assert status.labels > 400
    # Up to three labels are predicted again, before any delay shows.
    assert 0 <= status.labels - len(learnt) <= 3
    assert 0 <= round(status.coverage * status.labels) - sum(learnt) <= 3


@kinds
@pytest.mark.parametrize("habit", ["shuffled", "shuffled batches"])
def test_labels_that_cannot_be_paired_bound_nothing(classifies, habit):
    wrapper, given, _ = play(classifies, habit, steps=800)
    status = wrapper.engine.status()
    assert status.labels == 3
    assert status.unmatched > 600
    assert all(given[DELAY + 10 :])


@kinds
def test_a_trained_wrapper_says_that_labels_which_cannot_be_paired_have_stopped(classifies):
    status = play(classifies, "shuffled", trained=500, steps=800)[0].engine.status()
    assert status.labels == 500 + 3
    assert any(each.kind in ("stopped", "lost") and each.end is None for each in status.alerts)


@kinds
@pytest.mark.parametrize("share", [0, 0.1, 0.5, 1])
@pytest.mark.parametrize("habit", ["plain", "what if", "trend"])
def test_prompt_labels_and_training_alone_are_scored_by_predicting_again(classifies, share, habit):
    """`share` of the predictions get a label, and with none there are no predictions."""
    asked, silent = wrapper_of(classifies), wrapper_of(classifies)
    models = [preprocessing.StandardScaler() | each for each in (asked, silent)]
    rng = np.random.default_rng(2)
    for step, (features, y) in enumerate(drifting(1500, classifies)):
        x = {"step": step} if habit == "trend" else features
        if share:
            models[0].predict_one(x)
        for _ in range(rng.integers(3) if share and habit == "what if" else 0):
            models[0].predict_one({"a": rng.normal()})
        if rng.random() < (share or 1):
            for model in models:
                model.learn_one(x, y)
    ours, theirs = asked.engine.status(), silent.engine.status()
    assert ours.labels == theirs.labels > 100
    assert ours.coverage == pytest.approx(theirs.coverage, abs=1.5 / ours.labels)


def count_up(model, steps, delay, share, ids=False):
    """The one feature is a counter, and labels are prompt for the first 300 steps."""
    rng, waiting = np.random.default_rng(3), []
    for step, (_, y) in enumerate(drifting(steps, False)):
        x, keywords = {"step": float(step)}, {"id": step} if ids else {}
        model.predict_one(x, **keywords)
        waiting.append((x, y, keywords))
        if len(waiting) > delay * (step >= 300):
            x, y, keywords = waiting.pop(0)
            if step < 300 or rng.random() < share:
                model.learn_one(x, y, **keywords)


@pytest.mark.parametrize("share", [0.7, 1])
@pytest.mark.parametrize("delay", [12, DELAY])
def test_labels_that_may_be_late_are_never_green_until_they_have_ids(delay, share):
    wrapper = wrapper_of(False)
    model = preprocessing.StandardScaler() | wrapper
    count_up(model, 1200, delay, share)
    for each in (wrapper, pickle.loads(pickle.dumps(wrapper))):
        status = each.engine.status()
        assert status.level != "ok"
        assert "in doubt" in status.period_verdict
        assert "id=" in status.advice
    count_up(model, 10, 0, 1, ids=True)
    assert not wrapper.engine.status().unpaired


def test_prompt_labels_are_not_doubted_if_none_is_lost_or_the_features_show_it():
    counting, moving = wrapper_of(False), wrapper_of(False)
    count_up(preprocessing.StandardScaler() | counting, 1000, 0, 1)
    model, rng = preprocessing.StandardScaler() | moving, np.random.default_rng(4)
    for x, y in drifting(1000, False):
        model.predict_one(x)
        if rng.random() < 0.5:
            model.learn_one(x, y)
            assert not moving.engine.status().unpaired
    assert not counting.engine.status().unpaired
