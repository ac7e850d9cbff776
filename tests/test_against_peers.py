"""On a fixed window, the same definitions give the same answers as crepes and MAPIE."""

import crepes
import numpy as np
import pyarrow as pa
import pytest
from mapie.classification import SplitConformalClassifier
from mapie.conformity_scores import AbsoluteConformityScore
from mapie.regression import ConformalizedQuantileRegressor, SplitConformalRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, QuantileRegressor

import stream_conformal as sc
from benchmarks import streams
from benchmarks.peers import Given

SIZE = 500
RNG = np.random.default_rng(0)
X = RNG.uniform(1, 5, (SIZE + 200, 2))
Y = 10 + X @ [2, 1] + X[:, 0] * RNG.normal(size=len(X))
MODEL = LinearRegression().fit(X, Y)
Y_PRED = MODEL.predict(X)
LABELS = np.digitize(Y, np.quantile(Y, [0.25, 0.5, 0.75]))
CLASSIFIER = LogisticRegression().fit(X, LABELS)
PROBABILITIES = CLASSIFIER.predict_proba(X)


def answers(columns, y, **options):
    engine, table = sc.Engine(window=sc.Fixed(SIZE), **options), pa.table(columns)
    engine.process(table.slice(0, SIZE).append_column("y", [y[:SIZE]]))
    return engine, engine.process(table.slice(SIZE))


def intervals(score="absolute", **inputs):
    _, table = answers({"y_pred": Y_PRED, **inputs}, Y, score=score)
    return np.c_[table["lower"], table["upper"]]


def sets(**options):
    columns = {f"p_{label}": column for label, column in enumerate(PROBABILITIES.T)}
    engine, table = answers(columns, LABELS, **options)
    return engine, np.array([np.isin(range(4), labels) for labels in table["labels"].to_pylist()])


def mapie_intervals(score):
    theirs = SplitConformalRegressor(MODEL, confidence_level=0.9, conformity_score=score)
    return theirs.conformalize(X[:SIZE], Y[:SIZE]).predict_interval(X[SIZE:])[1][..., 0]


def test_absolute_and_signed_intervals():
    theirs = crepes.ConformalRegressor().fit((Y - Y_PRED)[:SIZE])
    np.testing.assert_allclose(intervals(), theirs.predict_int(Y_PRED[SIZE:], confidence=0.9))
    np.testing.assert_allclose(intervals(), mapie_intervals("absolute"))
    np.testing.assert_allclose(
        intervals("signed"), mapie_intervals(AbsoluteConformityScore(sym=False))
    )


def test_scaled_and_relative_intervals():
    # MAPIE's gamma score has two tails; ours is symmetric: crepes' with y_pred as the scale.
    for ours, scale in (
        (intervals("scaled", y_scale=X[:, 0]), X[:, 0]),
        (intervals("relative"), Y_PRED),
    ):
        theirs = crepes.ConformalRegressor().fit((Y - Y_PRED)[:SIZE], sigmas=scale[:SIZE])
        expected = theirs.predict_int(Y_PRED[SIZE:], sigmas=scale[SIZE:], confidence=0.9)
        np.testing.assert_allclose(ours, expected)


def test_quantile_intervals():
    models = [QuantileRegressor(quantile=q, alpha=0).fit(X, Y) for q in (0.1, 0.9, 0.5)]
    y_low, y_high = models[0].predict(X), models[1].predict(X)
    theirs = ConformalizedQuantileRegressor(models, confidence_level=0.9, prefit=True)
    theirs.conformalize(X[:SIZE], Y[:SIZE])
    expected = theirs.predict_interval(X[SIZE:], symmetric_correction=True)[1][..., 0]
    np.testing.assert_allclose(intervals("cqr", y_low=y_low, y_high=y_high), expected)


def test_the_predictive_distribution():
    engine, _ = answers({"y_pred": Y_PRED}, Y)
    theirs = crepes.ConformalPredictiveSystem().fit((Y - Y_PRED)[:SIZE])
    expected = theirs.predict_percentiles(np.array([20.0]), higher_percentiles=[10, 50, 95])[0]
    np.testing.assert_allclose(
        [engine.distribution(20.0).quantile(p) for p in (0.1, 0.5, 0.95)], expected
    )


@pytest.mark.parametrize("by_class", [False, True])
def test_lac_sets_and_p_values_match_crepes(by_class):
    engine, ours = sets(score="lac", class_conditional=by_class)
    scores = 1 - PROBABILITIES
    own = scores[np.arange(SIZE), LABELS[:SIZE]]
    theirs = crepes.ConformalClassifier().fit(own, bins=LABELS[:SIZE] if by_class else None)
    bins = [np.full(200, label) if by_class else None for label in range(4)]
    # crepes breaks ties at random by default. Ours is its conservative form.
    expected = np.array(
        [
            theirs.predict_p(scores[SIZE:], bins=bins[label], smoothing=False)[:, label]
            for label in range(4)
        ]
    ).T
    p_values = [
        list(engine.p_values(dict(enumerate(row))).values()) for row in PROBABILITIES[SIZE:]
    ]
    np.testing.assert_allclose(p_values, expected)
    np.testing.assert_array_equal(ours, expected > 0.1)


def mapie_sets(score, **options):
    theirs = SplitConformalClassifier(
        CLASSIFIER, confidence_level=0.9, conformity_score=score, random_state=0
    )
    theirs.conformalize(X[:SIZE], LABELS[:SIZE])
    return theirs, theirs.predict_set(X[SIZE:], **options)[1][..., 0]


def test_lac_sets_match_mapie():
    np.testing.assert_array_equal(sets(score="lac")[1], mapie_sets("lac")[1])


def test_aps_scores_are_mapies_before_its_random_deduction():
    # Both take a uniform share of the label's own probability off each score, by their own draws.
    theirs, _ = mapie_sets("aps")
    own = np.arange(SIZE), LABELS[:SIZE]
    deducted = sc.APS().scores(PROBABILITIES)[own] - theirs.conformity_scores.ravel()
    np.testing.assert_allclose(
        deducted / PROBABILITIES[own], np.random.RandomState(0).uniform(size=SIZE)
    )
    # MAPIE's raps picks its penalty on held-out rows, so only a penalty of zero can be compared.
    np.testing.assert_array_equal(sets(score=sc.RAPS(penalty=0))[1], sets(score="aps")[1])


@pytest.mark.parametrize("score", ["aps", "raps"])
def test_randomised_sets_are_no_larger_than_mapies(score):
    probabilities, labels = streams.class_probabilities(20_000, 32)
    model = Given().fit(probabilities, labels)
    theirs = SplitConformalClassifier(model, 0.9, score, random_state=0)
    theirs.conformalize(probabilities[:10_000], labels[:10_000])
    last = {"include_last_label": "randomized"}
    found = theirs.predict_set(probabilities[10_000:], conformity_score_params=last)[1][..., 0]
    engine = sc.Engine(score=score, window=sc.Fixed(10_000))
    ours = engine.process({"y_pred": probabilities, "y": labels}).slice(10_000)
    coverage = found[np.arange(10_000), labels[10_000:]].mean()
    assert np.mean(ours["covered"]) == pytest.approx(coverage, abs=0.015)
    assert sum(map(len, ours["labels"])) <= 1.05 * found.sum()
