import datetime as dt
import math
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import stream_conformal as sc

SCORES = st.one_of(st.integers(-3, 3), st.floats(allow_nan=False))
WINDOWS = st.sampled_from([sc.Sliding(1), sc.Sliding(5), sc.Fixed(4), sc.Timed(3), sc.Expanding()])


def held(window, history):
    if isinstance(window, sc.Timed):
        return [score for time, score in history if time > history[-1][0] - window.span]
    scores = [score for _, score in history]
    return scores[: window.size] if window.freezes else scores[-window.size :]


@given(WINDOWS, st.lists(st.tuples(st.integers(0, 2), st.lists(SCORES, min_size=1, max_size=7))))
def test_any_operations_leave_the_right_scores(window, operations):
    calibrator, history, now = sc.Calibrator(window), [], 0
    for gap, scores in operations:
        now += gap
        if len(scores) == 1:
            calibrator.add(scores[0], time=now)
        else:
            calibrator.extend(iter(scores), time=now)
        history += [(now, score) for score in scores]
        expected = sorted(held(window, history))
        calibrator._check()
        assert [calibrator.order_statistic(k + 1) for k in range(len(calibrator))] == expected
        assert calibrator.p_value(0) == (1 + sum(s >= 0 for s in expected)) / (len(expected) + 1)


@given(st.lists(st.integers(0, 9), max_size=40), st.integers(0, 10), st.sampled_from([0.1, 0.25]))
def test_a_score_is_within_the_threshold_when_its_p_value_passes_alpha(scores, new, alpha):
    calibrator = sc.Calibrator()
    calibrator.extend(scores)
    assert (new <= calibrator.threshold(alpha)) == (calibrator.p_value(new) > alpha)


@pytest.mark.parametrize("window", [sc.Sliding(150), sc.Timed(150), sc.Expanding()], ids=str)
@pytest.mark.parametrize("digits", [0, 9])
def test_deferred_scores_are_there_when_they_are_asked_for(window, digits):
    rng, calibrator, history, most_deferred = np.random.default_rng(0), sc.Calibrator(window), [], 0
    for time in range(1500):
        scores = (
            (rng.normal(5 * np.sin(time / 150), 2, rng.choice([1, 1, 3]))).round(digits).tolist()
        )
        if len(scores) == 1:
            calibrator.add(scores[0], time=time)
        else:
            calibrator.extend(scores, time=time)
        history += [(time, score) for score in scores]
        expected = [*sorted(held(window, history)), math.inf]
        assert calibrator.threshold(0.25) == expected[math.ceil(0.75 * len(expected)) - 1]
        most_deferred = max(most_deferred, calibrator._deferred)
        if time % 400 == 399:
            calibrator._check()
            below = expected.index(expected[1])
            assert calibrator.p_value(expected[1]) == (len(expected) - below) / len(expected)
            assert calibrator.order_statistic(1) == expected[0]
    assert most_deferred > 50


@pytest.mark.parametrize("bad", [math.nan, None, "3"])
def test_a_bad_score_changes_nothing(bad):
    calibrator = sc.Calibrator(3)
    calibrator.extend([1, 2, 3])
    with pytest.raises(ValueError, match="score"):
        calibrator.add(bad)
    with pytest.raises(ValueError, match="score 1 "):
        calibrator.extend([9, bad])
    assert list(calibrator) == [1, 2, 3]


@pytest.mark.parametrize("k", [0, 4, -1, 1.5])
def test_a_rank_outside_the_window_is_refused(k):
    calibrator = sc.Calibrator()
    calibrator.extend([1, 2, 3])
    with pytest.raises(ValueError, match="k must"):
        calibrator.order_statistic(k)


@pytest.mark.parametrize(
    "make", [lambda: sc.Calibrator(0), lambda: sc.Fixed(2.5), lambda: sc.Timed(-1)]
)
def test_a_bad_window_is_refused(make):
    with pytest.raises(ValueError, match="window"):
        make()


def test_a_timed_window_takes_every_spelling_of_time_and_needs_one():
    calibrator, noon = sc.Calibrator(sc.Timed(dt.timedelta(hours=1))), dt.datetime(2024, 5, 1, 12)
    seconds = noon.replace(tzinfo=dt.UTC).timestamp()
    calibrator.add(1, time=noon)
    calibrator.add(2, time=np.datetime64("2024-05-01T12:30"))
    calibrator.add(3, time=(seconds + 3599) * 1000)
    assert list(calibrator) == [1, 2, 3]
    calibrator.add(4, time=dt.datetime.fromisoformat("2024-05-01T15:00+02:00"))
    assert list(pickle.loads(pickle.dumps(calibrator))) == [2, 3, 4]
    with pytest.raises(ValueError, match="time"):
        calibrator.add(5)
