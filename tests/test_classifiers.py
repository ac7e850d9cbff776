"""Randomised sets, classes' levels, decisions and calibration, on seeded simulations.

Cases are independent unless a test says otherwise, and tolerances allow three standard errors.
"""

import json
import math

import numpy as np
import pyarrow.compute as pc
import pytest
from prometheus_client import CollectorRegistry

import stream_conformal as sc
from stream_conformal.kernel.sets.decisions import FIRST_PAUSE, SLACK
from stream_conformal.prometheus import Collector
from tests.saved import classifiers as saved


def draw(count, classes, spread=0.5, seed=0):
    """Return true probabilities, and labels drawn from them."""
    rng = np.random.default_rng(seed)
    rows = rng.dirichlet(np.broadcast_to(spread, classes), count)
    return rows, (rows.cumsum(axis=1)[:, :-1] < rng.random((count, 1))).sum(axis=1)


def log(rows, labels, late=0, **columns):
    times = np.arange(len(labels))
    delays = {"time": times, "label_time": times + late} if late else {}
    return {"y_pred": rows, "y": labels, **delays, **columns}


def sizes(table):
    return pc.list_value_length(table["labels"]).to_numpy()


def powered(rows, power):
    return rows**power / (rows**power).sum(axis=1, keepdims=True)


@pytest.mark.parametrize("score", ["aps", "raps"])
def test_a_certain_model_gets_its_one_label_or_none(score):
    engine = sc.Engine(score=score)
    answers = [engine.step({"a": 1, "b": 0, "c": 0}, "a") for _ in range(1000)][20:]
    assert set(map(frozenset, answers)) == {frozenset("a"), frozenset()}
    assert engine.status().coverage == pytest.approx(0.9, abs=0.03)


def test_equal_predictions_that_wait_together_have_draws_of_their_own():
    engine = sc.Engine(score="aps")
    for start in (0, 1000):
        answers = [engine.predict(1.0, id=id) for id in range(start, start + 1000)]
        for id in range(start, start + 1000):
            engine.observe(id, 1)
    assert np.mean([1 in answer for answer in answers]) == pytest.approx(0.9, abs=0.04)


@pytest.mark.parametrize(
    ("row", "truth", "size"),
    [([0.1] * 10, [0.1] * 10, 9), ([1] + [0] * 9, [0.85] + [0.15 / 9] * 9, 4)],
)
def test_ties_and_zeros_are_split(row, truth, size):
    labels = np.random.default_rng(0).choice(10, 20_000, p=truth)
    table = sc.Engine(score="aps", window=5000).process(log(np.tile(row, (20_000, 1)), labels))
    assert np.mean(table["covered"]) == pytest.approx(0.9, abs=0.01)
    assert sizes(table).mean() == pytest.approx(size, abs=0.5)
    assert sizes(table)[5000:].max() < 10 or size == 9


def test_aps_covers_confident_cases_as_it_does_the_rest():
    rows, labels = draw(10_000, 32, 0.02)
    table = sc.Engine(score="aps").process(log(rows, labels))
    confident = rows.max(axis=1) > np.quantile(rows.max(axis=1), 0.8)
    assert table["covered"].to_numpy()[confident].mean() == pytest.approx(0.9, abs=0.025)
    # With true probabilities, a set needs just nine tenths of their mass.
    ordered = -np.sort(-rows)
    needed = np.clip((0.9 - ordered.cumsum(axis=1) + ordered) / (ordered + 1e-300), 0, 1).sum(
        axis=1
    )
    assert sizes(table)[100:].mean() == pytest.approx(needed.mean(), rel=0.05)


def test_the_seed_sets_the_draws():
    first, again, other = (
        sc.Engine(score="aps", seed=seed).process(log(*draw(300, 4)))["labels"]
        for seed in (1, 1, 2)
    )
    assert first == again != other


@pytest.mark.parametrize("name", saved.SCENES)
@pytest.mark.parametrize("by_name", [False, True])
def test_a_state_from_before_randomised_scores_goes_on_as_it_did(name, by_name):
    engine = sc.Engine.load(saved.FOLDER / f"{name}.state", **saved.SCENES[name] if by_name else {})
    engine = sc.Engine.from_bytes(engine.to_bytes(), **saved.SCENES[name])
    assert saved.carry_on(engine) == json.loads((saved.FOLDER / f"{name}.json").read_text())


@pytest.mark.parametrize("class_conditional", [False, True])
def test_each_class_has_its_figures(class_conditional):
    rows, labels = draw(3000, 3, [3, 1, 0.3])
    engine = sc.Engine(score="lac", class_conditional=class_conditional)
    covered = engine.process(log(rows, labels, shop=labels % 2), group="shop")["covered"].to_numpy()
    status, metrics = engine.status(), CollectorRegistry()
    metrics.register(Collector(engine))
    for label in range(3):
        counts = np.count_nonzero(labels == label), covered[labels == label].sum()
        for figures in (
            status.classes[label],
            status.classes[str(label)],
            engine.status(label=label),
        ):
            assert (figures.labels, figures.covered) == counts
        names = {"model": "default", "class": str(label)}
        assert metrics.get_sample_value("stream_conformal_class_covered_total", names) == counts[1]
    assert json.loads(json.dumps(status.to_dict()))["classes"][2]["labels"] == counts[0]


@pytest.mark.parametrize("method", ["split", "aci", "adaptive"])
def test_each_class_keeps_its_own_level_and_none_is_held_to_anothers(method):
    rows, labels = draw(60_000, 3, [2, 2, 0.3])
    engine = sc.Engine(score="lac", method=method, class_alphas={1: 0.5, 2: 0.01})
    engine.process(log(rows, labels, kind=labels.astype(str)), context="kind")
    status = engine.status()
    for label, alpha in {0: 0.1, 1: 0.5, 2: 0.01}.items():
        figures = status.classes[label]
        assert figures.target == engine.status(label=label).target == 1 - alpha
        error = math.sqrt(alpha * (1 - alpha) / figures.labels)
        assert figures.coverage == pytest.approx(1 - alpha, abs=3 * error)
    assert (status.level, status.alerts, status.weak_slices) == ("ok", [], [])
    assert status.period_verdict.startswith("Coverage held:")
    assert status.target == pytest.approx(status.coverage, abs=0.01)


@pytest.mark.parametrize("monitor", [True, False])
def test_a_strict_class_that_fails_is_not_green(monitor):
    rows, labels = draw(30_000, 2, [4, 1])
    options = {"window": sc.Fixed(2000), "monitor": monitor, "class_alphas": {1: 0.01}}
    engine = sc.Engine(score="lac", **options)
    engine.process(log(rows[:20_000], labels[:20_000]))
    assert not engine.status().harmed
    assert "class" not in [weak.column for weak in engine.status().recent_weak_slices]
    rows[(labels == 1) & (np.arange(30_000) % 16 == 0)] = 1, 0  # it misses 7%, within alpha
    engine.process(log(rows[20_000:], labels[20_000:]))
    status = engine.status()
    assert status.level in ("harmed", "alert") if monitor else status.level == "uneven"
    assert (status.recent_weak_slices[0].column, status.recent_weak_slices[0].value) == (
        "class",
        "1",
    )


def decided(table):
    """Return which rows were decided, and which wrongly."""
    chosen = table["decision"].to_numpy()
    return chosen == chosen, (chosen == chosen) & (chosen != table["y"].to_numpy())


@pytest.mark.parametrize(
    ("late", "groups", "power"), [(0, 1, 1), (0, 1, 4), (0, 1, 0.3), (300, 1, 4), (50, 20, 4)]
)
def test_decisions_keep_to_their_error_and_are_many(late, groups, power):
    rows, labels = draw(30_000, 3, 0.3)
    engine, shops = sc.Engine(score="lac", max_error=0.1), np.arange(30_000) % groups
    table = engine.process(log(powered(rows, power), labels, late, shop=shops), group="shop")
    engine.flush()
    (made, wrong), figures = decided(table), engine.status().decisions
    assert (figures.decided, figures.wrong, figures.share) == (made.sum(), wrong.sum(), made.mean())
    assert figures.error <= 0.105
    best = np.mean(np.sort(1 - rows.max(axis=1)).cumsum() <= 0.1 * np.arange(1, 30_001))
    assert figures.share >= 0.85 * best


def test_each_group_keeps_to_the_error_by_itself():
    rows, labels = draw(20_000, 2, 0.3)
    noisy = np.arange(20_000) % 2
    labels[noisy & (np.random.default_rng(1).random(20_000) < 0.3) == 1] ^= 1
    engine = sc.Engine(score="lac", max_error=0.05)
    engine.process(log(rows, labels, noisy=noisy), group="noisy")
    clean, spoilt = (engine.status(group).decisions for group in (0, 1))
    assert clean.share > 0.5
    assert clean.error <= 0.055
    assert spoilt.wrong <= 0.05 * spoilt.decided + 5


@pytest.mark.parametrize(("late", "by_shop"), [(0, False), (0, True), (1000, False)])
def test_many_small_groups_keep_to_the_error_together(late, by_shop):
    rows, labels = draw(30_000, 2, 1.0)
    shops = np.arange(30_000) // 100 if by_shop else np.arange(30_000) % 300
    engine = sc.Engine(score="lac", max_error=0.05, monitor=False)
    made, wrong = decided(engine.process(log(rows, labels, late, shop=shops), group="shop"))
    assert made.sum() > 500  # so the limit is not kept by never deciding
    assert wrong.sum() <= 0.05 * made.sum() + 3 * math.sqrt(0.05 * 0.95 * made.sum())


def test_an_adversary_gains_nothing_by_spreading_over_groups():
    engine, count = sc.Engine(score="lac", max_error=0.3, monitor=False), 12_000
    for id in range(count):
        decision = engine.predict(0.99, id=id, group=id % 200).decision
        engine.observe(id, 1 if decision is None else 1 - decision)
        if id == count // 2:
            engine = sc.Engine.from_bytes(engine.to_bytes())
    figures = engine.status().decisions
    bound = (SLACK + 1) * (2 + math.log2(1 + count / FIRST_PAUSE))
    assert 0 < figures.wrong - 0.3 * figures.decided <= bound


@pytest.mark.parametrize("late", [0, 40])
def test_an_adversary_gains_no_more_than_the_bound(late):
    # Every decision is made wrong, and every abstention would have been right.
    engine, count, labels = sc.Engine(score="lac", max_error=0.3, monitor=False), 12_000, []
    for id in range(count):
        decision = engine.predict(0.99, id=id).decision
        labels.append(1 if decision is None else 1 - decision)
        if id >= late:
            engine.observe(id - late, labels[id - late])
    figures = engine.status().decisions
    bound = (SLACK + 1 + late) * (2 + math.log2(1 + count / FIRST_PAUSE))
    assert 0 < figures.wrong - 0.3 * figures.decided <= bound


def test_decisions_come_back_after_a_disaster_with_late_labels():
    rng = np.random.default_rng(0)
    labels = (rng.random(40_000) < 0.93).astype(int)
    labels[5000:5600] = 0
    table = sc.Engine(score="lac", max_error=0.1).process(log(np.full(40_000, 0.9), labels, 500))
    made, wrong = decided(table)
    assert wrong[5000:5600].sum() > 400
    assert made[-10_000:].mean() > 0.9
    assert wrong.sum() / made.sum() <= 0.105


def test_recalibrating_starts_decisions_and_the_map_again_and_keeps_the_figures():
    rows, labels = draw(2000, 2)
    engine = sc.Engine(score="lac", max_error=0.1, probabilities=True)
    engine.process(log(powered(rows, 4), labels))
    before, made = engine.predict(0.99999, id=1), engine.status().decisions.decided
    engine.recalibrate()
    engine.observe(1, 1)
    after = engine.predict(0.99999)
    assert (before.decision, after.decision) == (1, None)
    assert before.probabilities[1] < 0.99 < after.probabilities[1]
    assert engine.status().decisions.decided == made + 1


def brier(rows, labels):
    return ((rows - np.eye(rows.shape[1])[labels]) ** 2).sum(axis=1).mean()


def calibrated(rows, labels, late=0):
    table = sc.Engine(score="lac", probabilities=True).process(log(rows, labels, late))
    found = np.column_stack([table[f"calibrated_p_{label}"] for label in range(rows.shape[1])])
    np.testing.assert_allclose(found.sum(axis=1), 1)
    assert found.min() >= 0
    return found


@pytest.mark.parametrize(("classes", "spread"), [(2, 1), (5, 0.3), (40, 0.03)])
@pytest.mark.parametrize(("power", "most"), [(1, 1.005), (3, 1.03), (0.4, 1.03)])
def test_probabilities_come_near_the_true_ones(classes, spread, power, most):
    rows, labels = draw(10_000, classes, spread)
    given = powered(rows, power)
    assert brier(calibrated(given, labels), labels) <= most * brier(rows, labels)
    assert power == 1 or brier(given, labels) > 1.08 * brier(rows, labels)


def test_probabilities_follow_a_change_in_the_classes_shares():
    rows, labels = draw(30_000, 3, 1)
    given = rows.copy()
    given[20_000:] = powered(rows[20_000:] * [6, 1, 1], 1)
    found, after = calibrated(given, labels), slice(21_000, None)
    assert brier(given[after], labels[after]) > 1.2 * brier(rows[after], labels[after])
    assert brier(found[after], labels[after]) < 1.03 * brier(rows[after], labels[after])


def test_runs_of_labels_that_come_too_late_to_use_do_no_harm():
    rng = np.random.default_rng(0)
    labels, given = rng.integers(2, size=600).repeat(50), np.full((30_000, 2), 0.5)
    assert brier(calibrated(given, labels), labels) < 0.5 * 0.5
    assert brier(calibrated(given, labels, late=200), labels) < 1.02 * 0.5


def test_a_models_votes_become_probabilities():
    rng = np.random.default_rng(0)
    votes = rng.integers(2, size=4000)
    labels = votes ^ (rng.random(4000) < 0.2)
    found = calibrated(np.eye(2)[votes], labels)
    assert found[2000:].max(axis=1).mean() == pytest.approx(0.8, abs=0.03)


def test_a_model_that_leaves_classes_out_keeps_probability_for_them():
    engine, rng = sc.Engine(score="lac", probabilities=True), np.random.default_rng(0)
    for y in rng.choice(["a", "b", "c"], 1500, p=[0.6, 0.2, 0.2]).tolist():
        answer = engine.step({"a": 0.9}, y)
    assert answer.probabilities == {"a": pytest.approx(0.6, abs=0.07)}
