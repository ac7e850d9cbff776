"""A few wild labels leave no lasting mark on `pid`, and a lasting change is still followed."""

import numpy as np
import pytest
from scipy.signal import lfilter

import stream_conformal as sc
from tests.method_helpers import run

WIDTH = 3.29  # of the middle 90% of unit normal errors
SPIKES = {
    "small": [100.0],
    "medium": [-3000.0],
    "large": [2.0**31],
    "largest": [-1e300],
    "pair": [1e4, 1e4],
    "burst": [2.0**31] * 8,
    "both signs": [1e300, -1e300] * 10,
    "dying away": list(2.0 ** np.arange(31, 0, -1)),
}
METHODS = [sc.PID(), sc.PID(scorecaster=False), sc.PID(integrator=False, scorecaster=False)]


def noise(count):
    return np.random.default_rng(0).normal(size=count)


def spiked(y, at, name):
    y = y.copy()
    y[at : at + len(SPIKES[name])] = SPIKES[name]
    return y


@pytest.mark.parametrize("delay", [0, 20, 300])
@pytest.mark.parametrize("score", ["absolute", "signed"])
@pytest.mark.parametrize("at", [0, 5, 50, 3000])
@pytest.mark.parametrize("name", SPIKES)
def test_spikes_are_forgotten_within_two_windows(name, at, score, delay):
    y = noise(at + 4000)
    options = {"score": score, "due": np.arange(len(y)) + delay}
    # A restart takes its quantile from 100 scores, and very late labels refine that slowly.
    slack, most_coverage = (1.25, 0.98) if delay > 100 else (1.12, 0.95)
    for method in METHODS:
        clean, ours = (
            run(each, method=method, **options).rows(slice(-2000, None))
            for each in (y, spiked(y, at, name))
        )
        assert ours.score < slack * clean.score, method
        assert 0.85 < ours.coverage < most_coverage, method


@pytest.mark.parametrize("score", ["absolute", "signed"])
def test_a_lone_spike_never_reaches_the_intervals(score):
    ours = run(spiked(noise(3000), 2000, "large"), method="pid", score=score)
    assert np.max((ours.upper - ours.lower)[2000:]) < 15 * WIDTH


@pytest.mark.parametrize("score", ["absolute", "signed"])
@pytest.mark.parametrize("level", [0.0, 0.7])
@pytest.mark.parametrize("name", SPIKES)
def test_spikes_in_a_constant_run_are_forgotten(name, level, score):
    y = spiked(np.append(np.full(2000, level), noise(3000)), 1000, name)
    ours = run(y, method="pid", score=score)
    constant, varied = ours.rows(slice(1200, 2000)), ours.rows(slice(3000, None))
    assert constant.coverage == 1
    assert constant.width == pytest.approx(2 * level if score == "absolute" else 0)
    assert varied.width < 1.25 * WIDTH
    assert varied.coverage > 0.88


@pytest.mark.parametrize("score", ["absolute", "signed"])
@pytest.mark.parametrize("factor", [1e-9, 0.01, 100, 1e9])
def test_a_lasting_change_of_scale_is_followed(factor, score):
    y = noise(4000) * np.repeat([1, factor], 2000)
    after = run(y, method="pid", score=score).rows(slice(2200, None))
    assert 0.9 * WIDTH < after.width / factor < 1.25 * WIDTH
    assert 0.88 < after.coverage < 0.92


@pytest.mark.parametrize("delay", [0, 3])
def test_the_scorecaster_works_again_after_a_burst(delay):
    y = lfilter([1], [1, -0.95], noise(5000))
    options = {"method": "pid", "score": "signed", "due": np.arange(5000) + delay}
    clean, ours = (
        run(each, **options).rows(slice(3000, None)) for each in (y, spiked(y, 1000, "both signs"))
    )
    assert ours.score < 1.05 * clean.score


@pytest.mark.parametrize("delay", [0, 5])
def test_a_smooth_slope_after_noise_stays_covered(delay):
    y = np.append(noise(500), np.linspace(0, 2, 6000))
    ours = run(y, method="pid", score="signed", due=np.arange(len(y)) + delay)
    assert ours.rows(slice(500, None)).coverage > 0.87
