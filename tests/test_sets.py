import math
import pickle

import numpy as np
import pyarrow as pa
import pytest

import stream_conformal as sc

CLASS_SCORES = [0.02, 0.05, 0.11, 0.18, 0.22, 0.30, 0.41, 0.55, 0.66, 0.80]


def calibrated(scores, **options):
    engine = sc.Engine(score="lac", **options)
    for score in scores:
        engine.step({"A": 1 - score, "B": score}, "A")
    return engine


def by_event(engine, probabilities):
    return set(engine.predict(probabilities))


def by_table(engine, probabilities):
    table = pa.table({f"p_{label}": [p] for label, p in probabilities.items()})
    return set(engine.process(table, strict=True)["labels"][0].as_py())


@pytest.fixture(params=[by_event, by_table])
def ask(request):
    return lambda engine, *probabilities: request.param(
        engine, dict(zip("ABC", probabilities, strict=True))
    )


def test_the_worked_example(ask):
    engine = calibrated(CLASS_SCORES)
    assert ask(engine, 0.55, 0.30, 0.15) == {"A", "B"}
    assert ask(engine, 0.40, 0.33, 0.27) == {"A", "B", "C"}
    assert ask(engine, 0.90, 0.07, 0.03) == {"A"}


def test_a_probability_at_the_threshold_is_in_the_set(ask):
    engine = sc.Engine(score="lac")
    for _ in range(20):
        engine.step({"A": 0.3, "B": 0.7}, "A")
    assert ask(engine, 0.3, 0.5, 0.2) == {"A", "B"}


def test_a_set_may_be_empty_unless_that_is_forbidden(ask):
    assert ask(calibrated([0.3] * 20), 0.40, 0.35, 0.25) == set()
    assert ask(calibrated([0.3] * 20, allow_empty=False), 0.40, 0.35, 0.25) == {"A"}


@pytest.mark.parametrize("bad", [-0.1, 1.5, math.nan, math.inf])
def test_a_bad_probability_is_named_and_changes_nothing(ask, bad):
    engine = calibrated(CLASS_SCORES)
    before = engine.to_bytes()
    with pytest.raises(ValueError, match="probability of 'B'"):
        ask(engine, 0.5, bad, 0.1)
    assert engine.to_bytes() == before


@pytest.mark.parametrize("score", ["lac", "aps", "raps"])
def test_a_set_that_can_exclude_nothing_holds_every_label(score):
    engine = sc.Engine(score=score, window=20)
    assert "anything" in engine.step({}, "A")
    for _ in range(20):
        engine.step({"A": 0.6, "B": 0.4}, ("never", "mentioned"))
    labels = pickle.loads(pickle.dumps(engine.predict({"A": 0.6, "B": 0.4})))
    assert labels == {"A", "B"}
    assert 17 in labels
    assert engine.status().coverage == 1
    for _ in range(20):
        engine.step({"A": 0.6, "B": 0.4}, "A")
    assert 17 not in engine.predict({"A": 0.6, "B": 0.4})


def test_aps_and_raps_count_ties_together():
    probabilities = np.array([[0.2, 0.5, 0.2, 0.1, 0.0]])
    assert sc.APS().scores(probabilities)[0] == pytest.approx([0.9, 0.5, 0.9, 1, 1])
    assert sc.RAPS(0.1, 2).scores(probabilities)[0] == pytest.approx([1.0, 0.5, 1.0, 1.2, 1.3])


@pytest.mark.parametrize("class_conditional", [False, True])
def test_the_set_is_the_labels_whose_p_value_passes_alpha(class_conditional):
    rng = np.random.default_rng(0)
    engine = sc.Engine(alpha=0.2, score="aps", window=40, class_conditional=class_conditional)
    for _ in range(200):
        probabilities = dict(zip([1, "b", (3,)], rng.dirichlet([1, 1, 1]).tolist(), strict=True))
        p_values = engine.p_values(probabilities)
        narrow, wide = engine.predict_levels(probabilities, alphas=[0.5, 0.2]).values()
        labels = engine.step(probabilities, [1, "b", (3,)][rng.integers(3)])
        assert labels == {label for label, p in p_values.items() if p > 0.2} == wide >= narrow


def test_each_class_has_its_own_window_and_status():
    engine = calibrated([0.1] * 20, class_conditional=True)
    labels = engine.predict({"A": 0.5, "B": 0.5})
    assert (labels, "A" in labels, "C" in labels) == ({"B"}, False, True)
    assert [engine.status(label=label).n_scores for label in "AB"] == [20, 0]
    assert engine.status(None).n_scores == 20


@pytest.mark.parametrize(
    ("labels", "suffixes"),
    [
        ([0, 1], "01"),
        (["0", "1"], "01"),
        ([False, True], "01"),
        ([False, True], ["False", "true"]),
        ([0.0, 1.0], "01"),
    ],
)
def test_suffixes_are_read_as_the_type_of_the_labels(labels, suffixes):
    columns = {f"p_{suffix}": [0.5, 0.5] for suffix in suffixes}
    answered = sc.Engine(score="lac").process(pa.table(columns | {"y": labels}))["labels"]
    assert answered.type.value_type == pa.array(labels).type
    assert answered.to_pylist() == [labels, labels]


def test_a_log_whose_labels_match_no_column_is_refused():
    with pytest.raises(ValueError, match="no label in column 'y'"):
        sc.Engine(score="lac").process(pa.table({"p_cat": [0.5], "p_dog": [0.5], "y": ["Cat"]}))
    with pytest.raises(ValueError, match="no column y_pred, and no p_<label> column"):
        sc.Engine(score="lac").process(pa.table({"score": [0.5], "y": [1]}))


def test_classes_are_limited():
    with pytest.raises(ValueError, match="10,000 classes"):
        sc.Engine(score="lac").predict(dict.fromkeys(range(10_001), 0.0))


def test_a_custom_label_score_gives_the_sets_of_one_that_ranks_alike(ask):
    class Doubled(sc.LabelScore):
        def scores(self, probabilities):
            return 2 - 2 * probabilities

    engine = sc.Engine(score=Doubled())
    engine.process(
        pa.table({"p_A": 1 - np.array(CLASS_SCORES), "p_B": CLASS_SCORES, "y": ["A"] * 10})
    )
    assert ask(engine, 0.55, 0.30, 0.15) == {"A", "B"}


@pytest.mark.parametrize("class_conditional", [False, True])
@pytest.mark.parametrize(
    ("suffixes", "y"), [(["-1", "1"], 1), (["0.0", "1.0"], 1.0), ("01", "1"), ("a1", 1)]
)
def test_a_late_label_finds_its_class_however_the_columns_spelt_it(suffixes, y, class_conditional):
    engine = sc.Engine(score="lac", class_conditional=class_conditional)
    columns = {f"p_{suffix}": [p] * 21 for suffix, p in zip(suffixes, (0.1, 0.9), strict=True)}
    engine.process(pa.table({"id": range(21), **columns}))
    for id in range(20):
        engine.observe(id, y)
    engine.process(pa.table({"id": [20], "y": [y]}))
    unlikely = pa.table({name: [0.5] for name in columns} | {"y": [math.nan]})
    assert engine.status().labels == 21
    assert len(engine.process(unlikely)["labels"][0]) == class_conditional


def test_labels_that_keep_matching_no_class_are_pointed_out(caplog):
    engine = sc.Engine(score="lac")
    for _ in range(60):
        engine.step({"cat": 0.5, "dog": 0.5}, "feline")
    assert caplog.text.count("Check their spelling") == 1


def test_a_custom_label_score_that_fails_on_a_late_row_changes_nothing():
    class Brittle(sc.LabelScore):
        def scores(self, probabilities):
            return np.where(probabilities == 0.25, math.nan, 1 - probabilities)

    engine = sc.Engine(score=Brittle())
    with pytest.raises(ValueError, match="brittle"):
        engine.process(pa.table({"p_1": [0.5] * 40_000 + [0.25], "y": [1] * 40_001}))
    assert engine.status().labels == 0
