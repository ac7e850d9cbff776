"""Prometheus metrics, read from the engines at each scrape."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from prometheus_client import registry
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from .display import engine_of, ids_of, name_of
from .engine import Engine, view_of
from .results.status import FAULT_COUNTS, Status
from .results.verdicts import LEVELS
from .support import checks

PREFIX = "stream_conformal_"


class _Figure(NamedTuple):
    name: str
    help: str
    read: Callable[[Any], float | None]

    def family(self, prefix: str, labels: list[str]) -> CounterMetricFamily | GaugeMetricFamily:
        kind = CounterMetricFamily if self.name.endswith("_total") else GaugeMetricFamily
        return kind(prefix + self.name, self.help, labels=labels)


def _rank(status: Status) -> int:
    return LEVELS.index(status.level)


def _of_decisions(name: str) -> Callable[[Status], float | None]:
    return lambda status: getattr(status.decisions, name, None)


_OF_BOTH = (
    _Figure("alerting", "1 while an alert is open. Page on this.", lambda s: bool(s.open_alerts)),
    _Figure("broken", "1 while the exchangeability flag is up.", lambda s: s.state == "broken"),
    _Figure("harmed", "1 while coverage is found to be below target.", lambda s: s.harmed),
    _Figure("warming_up", "1 while there are too few scores.", lambda s: s.state == "warming_up"),
    _Figure("labels_total", "Labels learnt.", lambda s: s.labels),
    _Figure("covered_total", "Labels inside their interval or set.", lambda s: s.covered),
    _Figure("recent_coverage_ratio", "Coverage of the latest labels.", lambda s: s.recent_coverage),
    _Figure("mean_width", "Mean interval width or set size, over all labels.", lambda s: s.width),
    _Figure("window_scores", "Scores in the window.", lambda s: s.n_scores),
    _Figure("evidence", "The monitor's evidence of a change.", lambda s: s.arl and s.evidence),
    _Figure("alarms_total", "Alarms raised by the monitor.", lambda s: s.n_alarms),
    _Figure("pending_predictions", "Predictions waiting for a label.", lambda s: s.pending),
    _Figure("skipped_labels_total", "Labels that were missing.", lambda s: s.skipped),
    _Figure("expired_predictions_total", "Predictions dropped unlabelled.", lambda s: s.expired),
    _Figure("decisions_total", "Decisions that have had their label.", _of_decisions("decided")),
    _Figure("wrong_decisions_total", "Those that were wrong.", _of_decisions("wrong")),
)
_OF_ENGINE = (
    _Figure("alerts_total", "Alerts raised.", lambda s: s.n_alerts),
    _Figure("episodes_total", "Episodes of coverage below target.", lambda s: s.n_episodes),
    _Figure("verdict", "The level: " + ", ".join(LEVELS) + ", from 0.", _rank),
    _Figure("unbounded_total", "Labels whose interval was unbounded.", lambda s: s.unbounded),
    _Figure("target_coverage_ratio", "1 - alpha.", lambda s: s.target),
    _Figure(
        "max_error_ratio", "The share of decisions that may be wrong.", _of_decisions("max_error")
    ),
    _Figure("evidence_threshold", "The evidence that raises an alarm.", lambda s: s.arl),
    _Figure("groups", "Groups, with or without series of their own.", lambda s: s.groups),
    _Figure("groups_broken", "Groups whose flag is up.", lambda s: s.broken_groups),
    _Figure("groups_harmed", "Groups whose coverage is below target.", lambda s: s.harmed_groups),
    _Figure("labels_used_ratio", "The share of labels being learnt.", lambda s: s.share_used),
    _Figure("waiting_labels", "Labels waiting for their prediction.", lambda s: s.waiting_labels),
)
_OF_LEVEL = (
    _Figure("covered_total", "Labels inside a further level's interval.", lambda s: s.covered),
    _Figure("unbounded_total", "Labels for which it was unbounded.", lambda s: s.unbounded),
    _Figure("mean_width", "Its mean width.", lambda s: s.width),
)
_OF_CLASS = (
    _Figure("labels_total", "Labels of one true class.", lambda s: s.labels),
    _Figure("covered_total", "Those inside their set.", lambda s: s.covered),
    _Figure("target_coverage_ratio", "1 - the class's alpha.", lambda s: s.target),
)

_Rows = list[tuple[list[str], Status]]


class Collector(registry.Collector):
    """Exports an engine or a river model, or a mapping from names to several.

    The oldest `max_groups` groups of each have series of their own. Choosing the worst would
    start new series at every scrape. The engine's series count every group.

    >>> from prometheus_client import CollectorRegistry
    >>> engine, metrics = Engine(), CollectorRegistry()
    >>> metrics.register(Collector({"eta": engine}))
    >>> _ = engine.step(5.0, 5.5)
    >>> metrics.get_sample_value("stream_conformal_labels_total", {"model": "eta"})
    1.0
    """

    def __init__(self, models: Any, *, max_groups: int = 100) -> None:
        named = models if isinstance(models, Mapping) else {"default": models}
        self._engines = {str(name): engine_of(model) for name, model in named.items()}
        self._max_groups = checks.whole(max_groups, "max_groups", least=0)

    def describe(self) -> Iterator[Metric]:
        return _families([], [])

    def collect(self) -> Iterator[Metric]:
        engines = self._engines.items()
        wholes = [([model], engine.status()) for model, engine in engines]
        groups = [
            ([model, name], status)
            for model, engine in engines
            for name, status in self._named_groups(engine).items()
        ]
        return _families(wholes, groups)

    def _named_groups(self, engine: Engine) -> dict[str, Status]:
        view = view_of(engine)
        groups = view.groups(self._max_groups)
        if groups == [None]:
            return {}
        named: dict[str, Status] = {}
        for status, id in zip(view.statuses(groups), ids_of(groups), strict=True):
            name = name_of(status.group)
            # The groups 1 and "1" read alike, and Prometheus drops a series that is given twice.
            named[f"{name} #{id}" if name in named else name] = status
        return named


def _families(wholes: _Rows, groups: _Rows) -> Iterator[Metric]:
    for prefix, labels, figures, rows in (
        (PREFIX, ["model"], _OF_BOTH + _OF_ENGINE, wholes),
        (PREFIX + "group_", ["model", "group"], _OF_BOTH, groups),
    ):
        for figure in figures:
            family = figure.family(prefix, labels)
            for names, status in rows:
                if (value := figure.read(status)) is not None:
                    family.add_metric(names, float(value))
            yield family
    for figure in _OF_LEVEL:
        family = figure.family(PREFIX + "level_", ["model", "alpha"])
        for names, status in wholes:
            for alpha, level in status.levels.items():
                if (value := figure.read(level)) is not None:
                    family.add_metric([*names, f"{alpha:.12g}"], float(value))
        yield family
    for figure in _OF_CLASS:
        family = figure.family(PREFIX + "class_", ["model", "class"])
        for names, status in wholes:
            for label, own in status.classes.items():
                family.add_metric([*names, name_of(label)], figure.read(own) or 0)
        yield family
    alerts = GaugeMetricFamily(PREFIX + "open_alerts", "Open alerts.", labels=["model", "kind"])
    for names, status in wholes:
        for kind, count in Counter(alert.kind for alert in status.open_alerts).items():
            alerts.add_metric([*names, kind], count)
    yield alerts
    faults = CounterMetricFamily(
        PREFIX + "faults_total", "Events that were not as expected.", labels=["model", "kind"]
    )
    for names, status in wholes:
        for kind in FAULT_COUNTS:
            if kind != "waiting_labels":  # it can fall, so it is a gauge
                faults.add_metric([*names, kind], getattr(status, kind))
    yield faults
