"""Other libraries' change detectors, each a function from scores to the indices of alarms."""

from collections.abc import Callable, Iterator

import numpy as np
from crepes.martingales import SleeperStayer, semi_online_p_values
from mapie.exchangeability_testing import OnlineMartingaleTest
from online_cp.martingale import ProductLegendreJumper, ShiryaevRobertsWrapper
from river import drift

Detector = Callable[[np.ndarray], Iterator[int]]


def from_river(make) -> Detector:
    def alarms(scores):
        detector = make()
        for index, score in enumerate(scores.tolist(), 1):
            detector.update(score)
            if detector.drift_detected:
                yield index

    return alarms


def restarting(first_alarm) -> Detector:
    """Martingales stop at their first alarm, so start a new one after each."""

    def alarms(scores):
        start = 0
        while start < len(scores):
            found = first_alarm(semi_online_p_values(scores[start:], seed=start))
            if found is None:
                return
            start += found
            yield start

    return alarms


def first_true(verdicts):
    return next((index for index, verdict in enumerate(verdicts, 1) if verdict), None)


def crepes_sleeper(p_values):
    return first_true(SleeperStayer().apply(p_values, c=100, return_index=False) >= 100)


def mapie_jumper(p_values):
    test = OnlineMartingaleTest()
    wealth = map(test.update_simple_jumper_martingale, p_values.tolist())
    return first_true(value > test.reject_threshold for value in wealth)


def legendre(p_values):
    test = ShiryaevRobertsWrapper(ProductLegendreJumper())
    return first_true(test.update(p) or test.alarm(100_000) for p in p_values.tolist())


PEERS: dict[str, Detector] = {
    "ADWIN": from_river(drift.ADWIN),
    "PageHinkley": from_river(drift.PageHinkley),
    "KSWIN": from_river(lambda: drift.KSWIN(seed=0)),
    "crepes": restarting(crepes_sleeper),
    "MAPIE": restarting(mapie_jumper),
    "online-cp": restarting(legendre),
}
