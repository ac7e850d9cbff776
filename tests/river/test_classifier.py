"""Label sets through `ConformalClassifier`."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from river import datasets, evaluate, linear_model, metrics, naive_bayes, preprocessing

import stream_conformal as sc
from stream_conformal.river import ConformalClassifier
from tests.river.models import EchoClassifier, coverage, run, scores

WORKED = [0.02, 0.05, 0.11, 0.18, 0.22, 0.30, 0.41, 0.55, 0.66, 0.80]


def fed(class_scores, **options):
    model = ConformalClassifier(EchoClassifier(), **options)
    for score in class_scores:
        model.learn_one({"A": 1 - score, "B": score}, "A")
    return model


def abc(*probabilities):
    return dict(zip("ABC", probabilities, strict=True))


def logistic():
    return preprocessing.StandardScaler() | linear_model.LogisticRegression()


@pytest.mark.parametrize(
    ("x", "labels"),
    [(abc(0.55, 0.3, 0.15), "AB"), (abc(0.4, 0.33, 0.27), "ABC"), (abc(0.9, 0.07, 0.03), "A")],
)
def test_the_worked_example(x, labels):
    assert fed(WORKED).predict_set_one(x) == set(labels)


def test_an_empty_set_can_be_forbidden():
    assert fed([0.3] * 9).predict_set_one(abc(0.4, 0.35, 0.25)) == set()
    assert fed([0.3] * 9, allow_empty=False).predict_set_one(abc(0.4, 0.35, 0.25)) == {"A"}


def test_a_new_model_rules_nothing_out_and_classes_may_appear():
    model = ConformalClassifier(naive_bayes.GaussianNB())
    assert model.predict_one({"a": 0.0}) is None
    assert "anything" in model.predict_set_one({"a": 0.0})
    run(model, [({"a": float(i % 2)}, ("class", i % 2)) for i in range(50)], with_set=True)
    model.learn_one({"a": 5.0}, "new")
    assert scores(model)[-1] == 1


def test_levels_are_nested_and_agree_with_the_p_values():
    model, x = fed(WORKED), abc(0.55, 0.3, 0.15)
    sets, p_values = model.predict_levels_one(x, [0.5, 0.3, 0.1]), model.p_values_one(x)
    assert list(sets.values()) == [set(), {"A"}, {"A", "B"}]
    for alpha, labels in sets.items():
        assert labels == {label for label, p in p_values.items() if p > alpha}


def draws(n, seed, weights):
    rng = np.random.default_rng(seed)
    rows = rng.dirichlet(weights, n).tolist()
    return [(abc(*row), "ABC"[rng.multinomial(1, row).argmax()]) for row in rows]


@pytest.mark.parametrize("score", ["lac", "aps", "raps"])
def test_sets_cover_with_late_labels(score):
    events = draws(3000, 0, [1, 1, 1])
    model = ConformalClassifier(EchoClassifier(), score=score, window=99, alpha=0.4)
    answers = run(model, events, delay=5, with_set=True)
    assert coverage(answers, events) == pytest.approx(0.6, abs=0.027)  # three standard errors


def test_class_conditional_sets_cover_a_rare_class():
    events = draws(4000, 1, [8, 8, 1.5])
    covered = {}
    for by_class in False, True:
        model = ConformalClassifier(EchoClassifier(), class_conditional=by_class)
        answers = run(model, events, with_set=True)
        rare = [answer for answer, (_, y) in zip(answers, events, strict=True) if y == "C"]
        covered[by_class] = np.mean(["C" in answer for answer in rare])
    assert covered[False] < 0.6
    assert covered[True] == pytest.approx(0.9, abs=3 * 0.3 / len(rare) ** 0.5)


@pytest.mark.parametrize("metric", [metrics.Accuracy, metrics.LogLoss])
def test_rivers_evaluation_sees_the_bare_model_and_every_label_matches(metric):
    model = ConformalClassifier(logistic())
    wrapped, bare = (
        evaluate.progressive_val_score(datasets.Phishing().take(400), each, metric(), delay=10)
        for each in (model, logistic())
    )
    assert wrapped.get() == bare.get()
    assert (model.engine.status().labels, model.engine.status().unmatched) == (400, 0)


def test_bad_probabilities_change_nothing():
    model = fed(WORKED)
    before = model.engine.status()
    with pytest.raises(ValueError, match=r"probability of 'A' must be in \[0, 1\]"):
        model.predict_set_one({"A": 1.5})
    assert model.engine.status() == before


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_batches_equal_single_events(frame):
    many, one = ConformalClassifier(logistic()), ConformalClassifier(logistic())
    events = list(datasets.Phishing().take(90))
    asks = many.predict_many, many.predict_proba_many, many.predict_set_many
    for start, ask in zip(range(0, 90, 30), asks, strict=True):
        xs, ys = zip(*events[start : start + 30], strict=True)
        answers, expected = ask(frame(list(xs))), [one.predict_set_one(x) for x in xs]
        many.learn_many(frame(list(xs)), frame({"y": list(ys)})["y"])
        for x, y in zip(xs, ys, strict=True):
            one.learn_one(x, y)
    assert answers == expected
    assert scores(many) == scores(one)
    assert many.engine.status().unmatched == 0


def test_calibrated_probabilities_come_from_every_method():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": rng.normal(size=1200)})
    y = pd.Series(rng.random(1200) < 0.8)
    model = ConformalClassifier(logistic(), freeze=True, probabilities=True, max_error=0.3)
    for x, label in zip(frame.to_dict("records"), y, strict=True):
        chances = model.predict_proba_one(x)
        model.learn_one(x, label)
    assert model.classifier.predict_proba_one(x)[True] == 0.5
    assert chances[True] == pytest.approx(0.8, abs=0.06)
    assert model.predict_one(x) is model.predict_set_one(x).decision is True
    assert model.predict_proba_many(frame[:5])[True].to_numpy() == pytest.approx(0.8, abs=0.06)
    assert model.predict_many(frame[:5]).all()


def test_a_batch_asked_for_in_two_forms_is_judged_by_the_sets_that_it_was_given():
    rng = np.random.default_rng(0)
    model, covered = ConformalClassifier(logistic(), score="aps", alpha=0.4, freeze=True), 0
    for _ in range(5):
        frame, y = pd.DataFrame({"a": rng.normal(size=100)}), rng.random(100) < 0.5
        model.predict_many(frame)
        covered += sum(map(sc.LabelSet.__contains__, model.predict_set_many(frame), y.tolist()))
        model.learn_many(frame, y.tolist())
    assert model.engine.status().covered == covered


def test_an_untrained_model_favours_none_of_the_named_classes():
    model = ConformalClassifier(naive_bayes.GaussianNB(), classes=["ok", "fraud"])
    assert model.predict_proba_one({"a": 1.0}) == {"ok": 0.5, "fraud": 0.5}
    model.learn_one({"a": 1.0}, "ok")
    assert model.engine.status().labels == 1
