"""Every form of a classifier's prediction, and the errors for what is none."""

import math

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import stream_conformal as sc

RNG = np.random.default_rng(0)
CHANCES = RNG.random(80)
TWO = np.c_[1 - CHANCES, CHANCES]
LABELS = (RNG.random(80) < CHANCES).astype(int)
NAMES = np.array(["fine", "fraud"])
OPTIONS = {"score": "aps", "max_error": 0.4, "probabilities": True}


def spelt(answer):
    return sorted(answer), answer.decision, list(answer.probabilities.values())


def expected(labels=(0, 1)):
    engine = sc.Engine(**OPTIONS)
    rows = zip(TWO.tolist(), LABELS, strict=True)
    return [spelt(engine.step(dict(zip(labels, p, strict=True)), labels[y])) for p, y in rows]


def of_table(table):
    names = [name for name in table.column_names if name.startswith("calibrated_p_")]
    return [(r["labels"], r["decision"], [r[name] for name in names]) for r in table.to_pylist()]


@pytest.mark.parametrize(
    "form",
    [
        lambda p: float(p[1]),
        lambda p: p[1],
        lambda p: [p[1]],
        lambda p: p,
        lambda p: p[None],
        tuple,
        pd.Series,
    ],
)
@pytest.mark.parametrize("kind", [int, bool, float, str])
def test_every_form_of_an_event_is_the_same_prediction(form, kind):
    engine = sc.Engine(**OPTIONS)
    answers = [spelt(engine.step(form(p), kind(y))) for p, y in zip(TWO, LABELS, strict=True)]
    assert answers == expected()


def structs(names):
    return [dict(zip(names, row, strict=True)) for row in TWO.tolist()]


@pytest.mark.parametrize(
    "columns",
    [
        {"y_pred": CHANCES},
        {"p_1": CHANCES},
        {"p_True": CHANCES},
        {"p_0": TWO[:, 0], "p_1": CHANCES, "y_pred": CHANCES.round()},
        {"y_pred": CHANCES, "p_value": TWO[:, 0]},
        {"y_pred": TWO},
        {"y_pred": TWO.tolist()},
        {"y_pred": CHANCES[:, None]},
        {"y_pred": structs("01")},
        {"y_pred": pa.array(structs([0, 1]), pa.map_(pa.int32(), pa.float64()))},
    ],
)
@pytest.mark.parametrize("kind", [int, bool])
def test_every_form_of_a_table_is_the_same_prediction(columns, kind):
    table = sc.Engine(**OPTIONS).process(columns | {"y": LABELS.astype(kind)}, strict=True)
    assert of_table(table) == expected()
    assert table["decision"].type == table["labels"].type.value_type == table["y"].type


@pytest.mark.parametrize(
    ("columns", "classes"),
    [
        ({"y_pred": CHANCES}, NAMES),
        ({"y_pred": TWO}, NAMES),
        ({"p_fraud": CHANCES}, NAMES),
        ({"p_fraud": CHANCES}, ()),
        ({"y_pred": structs(NAMES)}, ()),
    ],
)
def test_the_classes_may_be_named(columns, classes):
    table = sc.Engine(**OPTIONS, classes=classes).process(columns | {"y": NAMES[LABELS]})
    assert of_table(table) == expected(("fine", "fraud"))


def test_one_column_of_probabilities_is_a_binary_model():
    table = sc.Engine(score="lac").process({"p_1": [0.9, 0.2] * 10, "y": [1, 0] * 10})
    assert table["labels"].to_pylist()[-2:] == [[1], [0]]
    assert not any(table["open"].to_pylist())


def test_the_one_column_may_be_that_of_the_first_class():
    engine = sc.Engine(score="lac", classes=NAMES)
    table = engine.process({"p_fine": [0.9, 0.2] * 10, "y": ["fine", "fraud"] * 10})
    assert table["labels"].to_pylist()[-2:] == [["fine"], ["fraud"]]


BAD = [
    (1.7, 1, r"probability, in \[0, 1\], got 1.7"),
    (-2.3, 1, "must be a probability"),
    ([2.0, -1.0], 1, "probability of 0"),
    ([0.9, 0.9], 1, "add up to 1.8"),
    ([0.1, 0.2], 1, "add up to 0.3"),
    ({"cat": 0.9, "dog": 0.8}, "cat", "add up to 1.7"),
    (0.3, 2, "label 2 is none of the classes 0, 1; name them"),
    ([0.3, 0.7], -1, "label -1 is none of the classes"),
    ({"cat": 0.4, "dog": 0.6}, "Cat ", "spells it 'cat'"),
]


def sound_like(y_pred):
    if isinstance(y_pred, dict):
        return {"cat": 0.5, "dog": 0.5}, "cat"
    return [0.5, 0.5] if isinstance(y_pred, list) else 0.5, 1


@pytest.mark.parametrize(
    ("y_pred", "y", "cause"),
    [*BAD, ("0.3", 1, "positive class"), (math.nan, 1, "got nan"), ([], 1, "empty")],
)
def test_a_bad_event_is_named_and_changes_nothing(y_pred, y, cause):
    engine = sc.Engine(score="aps")
    for _ in range(3):
        engine.step(*sound_like(y_pred))
    before = engine.to_bytes()
    with pytest.raises(ValueError, match=cause):
        engine.step(y_pred, y)
    assert engine.to_bytes() == before


@pytest.mark.parametrize(
    ("y_pred", "y", "cause"), [*BAD, ([0.2, 0.3, 0.5], 1, "3 classes, where most rows have 2")]
)
def test_a_bad_row_is_named_and_left_out(y_pred, y, cause):
    engine, (sound, label) = sc.Engine(score="lac"), sound_like(y_pred)
    log = {"y_pred": [sound, y_pred, sound], "y": [label, y, label]}
    with pytest.raises(ValueError, match=f"row 1: .*{cause}"):
        engine.process(log, strict=True)
    assert engine.process(log)["covered"].to_pylist() == [True, None, True]


def test_a_late_label_that_is_no_class_is_refused_and_the_prediction_waits():
    engine = sc.Engine(score="lac")
    engine.predict(0.8, id=1)
    engine = sc.Engine.from_bytes(engine.to_bytes())
    with pytest.raises(ValueError, match="'yes' is none of the classes"):
        engine.observe(1, "yes")
    assert engine.observe(1, True)


@pytest.mark.parametrize(
    ("options", "event", "cause"),
    [
        ({"classes": "abc"}, (), "must be a list"),
        ({"classes": [1, "1"]}, (), "each once"),
        ({"classes": ["a", "b", "c"]}, (0.5,), "for 2 classes, but classes names 3"),
        ({"classes": ["a", "b"]}, ({"a": 0.5, "c": 0.5},), "'c', which is not among"),
        ({"classes": ["a", "b"]}, ({"a": 1.0}, "c"), "none of the classes 'a', 'b'"),
        ({"classes": ["a", "b"], "class_alphas": {"c": 0.1}}, (), "names 'c'"),
        ({"class_alphas": {"fraud": 0.01}}, (0.5,), "names 'fraud', but the classes are 0, 1"),
        ({"class_alphas": {"Fraud": 0.01}}, ({"fraud": 0.5, "fine": 0.5},), "names 'Fraud'"),
        ({"class_alphas": {1: 1.5}}, (), "alpha of 1"),
        ({"max_error": 5}, (), "max_error"),
        ({"score": "absolute", "max_error": 0.1}, (), "applies to classifiers"),
    ],
)
def test_options_that_do_not_fit_are_refused(options, event, cause):
    with pytest.raises(ValueError, match=cause):
        sc.Engine(**{"score": "lac", **options}).step(*event)


def test_a_lone_column_whose_other_class_is_unknown_is_refused():
    with pytest.raises(ValueError, match=r"p_fraud is the only probability.*classes="):
        sc.Engine(score="lac").process({"p_fraud": [0.5] * 3, "y": ["fraud", "fine", "spam"]})


@pytest.mark.parametrize("as_table", [False, True])
def test_a_label_that_only_an_open_set_covers_is_shown(as_table):
    engine, labels = sc.Engine(score="lac"), ["a", "b"] * 200
    if as_table:
        row = engine.process({"y_pred": [{"a": 0.9}] * 400, "y": labels}).to_pylist()[-1]
        assert (row["labels"], row["open"], row["covered"]) == (["a"], True, True)
    else:
        assert [engine.step({"a": 0.9}, y) for y in labels][-1].open
    status = engine.status()
    assert (status.coverage, status.unbounded) == (1, 200)
    assert status.level != "ok"


@pytest.mark.parametrize("count", [52, 53, 700])
def test_many_classes_in_any_order_get_one_answer(count):
    rng, options = np.random.default_rng(count), {"score": "raps", "max_error": 0.5}
    rows = rng.dirichlet(np.full(count, 0.02), 150).round(3)
    labels = [int(rng.choice(count, p=row / row.sum())) for row in rows]
    table = sc.Engine(**options).process({"y_pred": rows, "y": labels}, strict=True)
    engine, order = sc.Engine(**options), rng.permutation(count).tolist()
    for row, y, answered in zip(rows.tolist(), labels, table.to_pylist(), strict=True):
        answer = engine.step({label: row[label] for label in order}, y)
        assert (sorted(answer), answer.decision) == (answered["labels"], answered["decision"])


@pytest.mark.parametrize("method", ["split", "aci"])
@pytest.mark.parametrize("singly", [False, True])
@pytest.mark.parametrize("kinds", [(int, str), (str, int)])
def test_a_class_keeps_its_window_when_its_spelling_changes(kinds, singly, method):
    def feed(engine, kind, rows):
        if singly:
            cases = zip(TWO[rows].tolist(), LABELS[rows].tolist(), strict=True)
            sets = [engine.step({kind(0): q, kind(1): p}, kind(int(y))) for (q, p), y in cases]
        else:
            log = {"y_pred": CHANCES[rows], "y": LABELS[rows].astype(int).astype(kind)}
            sets = engine.process(log)["labels"].to_pylist()
        return [sorted(map(int, each)) for each in sets]

    def second_half(first, second):
        engine, half = sc.Engine(score="lac", method=method, class_conditional=True), len(TWO) // 2
        feed(engine, first, slice(half))
        engine = sc.Engine.from_bytes(engine.to_bytes())
        sets = feed(engine, second, slice(half, None))
        return sets, [engine.status(None, label=label).labels for label in (1, "1")]

    assert second_half(*kinds) == second_half(int, int)


def test_two_texts_are_two_classes_though_they_spell_one_number():
    engine = sc.Engine(score="lac", class_conditional=True)
    for y in "1.1", "1.10", "1.10":
        engine.step({"1.1": 0.5, "1.10": 0.5}, y)
    assert [engine.status(None, label=label).labels for label in ("1.1", "1.10")] == [1, 2]
