"""Prometheus metrics of a running loop, beside those of its engine."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from prometheus_client import registry
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from .checkpoints import Checkpoints
from .outlets import Courier
from .responder import Responder

_PREFIX = "stream_conformal_"


def family(name: str, help: str, values: Mapping[Any, float], *labels: str) -> Metric:
    """Return a counter if the name ends in `_total`, and otherwise a gauge."""
    kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    metric = kind(_PREFIX + name, help, labels=["model", *labels])
    for key, value in values.items():
        metric.add_metric(["default", *map(str, key)], value)
    return metric


class LoopMetrics(registry.Collector):
    def __init__(
        self,
        responder: Responder,
        checkpoints: Checkpoints | None,
        couriers: Sequence[Courier],
        lag: Callable[[], Mapping[tuple[str, int], int]] = dict,
    ) -> None:
        self._responder, self._checkpoints = responder, checkpoints
        self._couriers, self._lag = couriers, lag

    def collect(self) -> Iterator[Metric]:
        responder, checkpoints = self._responder, self._checkpoints
        events = {
            ("prediction",): responder.n_answers,
            ("label",): responder.n_labels,
            ("bad",): responder.n_bad,
        }
        yield family("events_total", "Events since the process started.", events, "kind")
        yield family("kafka_lag", "Messages not yet answered.", self._lag(), "topic", "partition")
        lost = {(courier.name,): courier.n_lost for courier in self._couriers}
        yield family("undelivered_total", "Alerts and bad events given up on.", lost, "to")
        if checkpoints is None:
            return
        saved_at = checkpoints.saved_at
        age = {} if saved_at is None else {(): time.monotonic() - saved_at}
        yield family("checkpoint_age_seconds", "The age of the saved state.", age)
        yield family("unsaved_events", "Events since that state.", {(): checkpoints.n_unsaved})
        yield family("checkpoint_failures_total", "Failed saves.", {(): checkpoints.n_failures})
