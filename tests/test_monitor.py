import collections
import copy
import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

import stream_conformal as sc
from benchmarks.changes import CHANGES, STEADY
from stream_conformal.kernel import chance
from stream_conformal.kernel.layout.watch import BETS
from stream_conformal.kernel.store import contents
from stream_conformal.kernel.watch import experts


@pytest.mark.parametrize("signed", [False, True])
@pytest.mark.parametrize("name", STEADY)
def test_false_alarms_stay_within_the_bound(name, signed):
    # The bound allows 200. The true mean is near 130, with a Poisson spread of 11.
    scores = STEADY[name](np.random.default_rng(0), 1_000_000)
    alarms = len(sc.Monitor(arl=5000, signed=signed).extend(scores))
    assert alarms == 0 if name == "constant" else 20 < alarms <= 200


@pytest.mark.parametrize("signed", [False, True])
def test_every_bet_is_fair(signed):
    panel = experts.panel(signed)
    assert panel.tables.min() > 0
    np.testing.assert_allclose(panel.tables.sum(axis=1), 1)
    assert panel.priors.sum() == pytest.approx(1)


@pytest.mark.parametrize("name", ["half-normal", "Poisson", "constant"])
def test_scores_fall_in_cells_with_the_chances_that_the_urn_gives(name):
    """The premise of the bound, on the real bag: through growth, thinning and ties."""
    rng, ranks = np.random.default_rng(1), []
    for seed in range(500):
        monitor = sc.Monitor(arl=1e30, seed=seed)
        monitor.extend(STEADY[name](rng, int(rng.choice([128, 700, 9000]))))
        watch = monitor._store.lanes["watch"][1]
        for score in STEADY[name](rng, 60).tolist():
            urn = contents(watch["bets"]).view(BETS)["urn"][0].copy()
            monitor.update(score)
            cell = watch["previous"]
            ranks.append((urn[:cell].sum() + rng.random() * urn[cell]) / urn.sum())
    assert stats.kstest(ranks, "uniform").pvalue > 0.001


@pytest.mark.parametrize("shape", [1, 2, 40])
def test_the_gamma_draws_that_order_ties(shape):
    with np.errstate(over="ignore"):
        draws = [chance.gamma(chance.derive(7, index), shape) for index in range(2000)]
    assert stats.kstest(draws, stats.gamma(shape).cdf).pvalue > 0.001


def joint_law_of_ranks(survivors):
    """Rank the last four of six items against a bag of two, thinned by the given rule."""
    law = collections.Counter()
    for order in itertools.permutations(range(6)):
        paths = [(order[:2], (), Fraction(1, 720))]
        for item in order[2:]:
            paths = [
                (kept, (*ranks, sum(held < item for held in bag)), weight / len(choices))
                for bag, ranks, weight in paths
                for choices in [survivors((*bag, item))]
                for kept in choices
            ]
        for _, ranks, weight in paths:
            law[ranks] += weight
    return law


def test_only_uniform_thinning_keeps_ranks_independent():
    def is_uniform(rule):
        return set(joint_law_of_ranks(rule).values()) == {Fraction(1, 3**4)}

    assert is_uniform(lambda bag: list(itertools.combinations(bag, 2)))
    assert not is_uniform(lambda bag: [bag[1:]])  # evict the oldest
    assert not is_uniform(lambda bag: [bag[:2]])  # a frozen window
    assert not is_uniform(lambda bag: [(old, bag[2]) for old in bag[:2]])  # spare the newest


def first_alarms(change, quiet, trials):
    """Return each trial's first alarm after the change, for trials with none before it."""
    rng, alarms = np.random.default_rng(2), []
    for seed in range(trials):
        errors = np.r_[change.before(rng, quiet), change.after(rng, 10 * change.ceiling)]
        monitor = sc.Monitor(arl=100_000, seed=seed, signed=change.signed)
        first = monitor.extend(errors if change.signed else np.abs(errors))[0]
        if first.index > quiet:
            alarms.append(first)
    return alarms


@pytest.mark.parametrize("name", CHANGES)
def test_changes_are_found_soon_and_named(name):
    change = CHANGES[name]
    alarms = first_alarms(change, 2000, 600)
    # The mean's standard error is about 2%, and the closest ceiling is 8% above the true mean.
    assert np.mean([alarm.index for alarm in alarms]) - 2000 <= change.ceiling
    if change.kind != "shape":
        assert np.mean([alarm.kind == change.kind for alarm in alarms]) >= 0.95
    if name == "x2":
        assert np.median([abs(alarm.change_index - 2000) for alarm in alarms]) <= 4


def test_a_long_quiet_run_builds_up_no_debt():
    rng, monitor = np.random.default_rng(3), sc.Monitor()
    monitor.extend(np.abs(rng.normal(size=400_000)))
    delays = [
        copy.deepcopy(monitor).extend(2 * np.abs(rng.normal(size=300)))[0].index - 400_000
        for _ in range(100)
    ]
    assert np.mean(delays) < 30  # 23 after a short run, with a standard error of 1


def test_units_batches_and_restarts_make_no_difference():
    rng = np.random.default_rng(4)
    scores = rng.poisson(np.repeat([2, 4, 2, 1], 6000)).astype(float)
    alarms = sc.Monitor().extend(scores)
    assert [alarm.kind for alarm in alarms] == ["grew", "shrank", "shrank"]
    assert sc.Monitor().extend(scores / 1024) == alarms
    monitor, singly = sc.Monitor(), []
    for index, score in enumerate(scores):
        singly.append(monitor.update(score))
        if index % 5000 == 0:
            monitor = copy.deepcopy(monitor)
    assert [alarm for alarm in singly if alarm] == alarms


def test_infinite_scores_are_ranked_and_nan_is_refused():
    monitor = sc.Monitor()
    assert not monitor.extend(np.random.default_rng(5).choice([-math.inf, 0, math.inf], 9000))
    evidence = monitor.evidence
    for feed in (lambda: monitor.update(math.nan), lambda: monitor.extend([1.0, math.nan])):
        with pytest.raises(ValueError, match="score"):
            feed()
    assert (monitor.evidence, monitor.needed, sc.Monitor().needed) == (evidence, 0, 128)
