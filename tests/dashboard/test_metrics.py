import numpy as np
import pytest
from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.parser import text_string_to_metric_families

import stream_conformal as sc
from stream_conformal.prometheus import Collector


def scrape(collector, name, label="model"):
    registry = CollectorRegistry()
    registry.register(collector)
    families = text_string_to_metric_families(generate_latest(registry).decode())
    samples = [s for f in families for s in f.samples if s.name == f"stream_conformal_{name}"]
    return {sample.labels[label]: sample.value for sample in samples}


def test_values_are_those_at_the_time_of_the_scrape(feed):
    eta, price = sc.Engine(), sc.Engine(monitor=False)
    collector = Collector({"eta": eta, "price": price})
    assert scrape(collector, "warming_up") == {"eta": 1, "price": 1}
    assert scrape(collector, "recent_coverage_ratio") == {}
    answers = [feed(eta, 500), feed(eta, 100, scale=9)]
    price.predict(1.0, id="a")
    covered = sum(sum(table["covered"].to_pylist()) for table in answers)
    assert scrape(collector, "covered_total") == {"eta": covered, "price": 0}
    assert scrape(collector, "broken") == scrape(collector, "harmed") == {"eta": 1, "price": 0}
    assert scrape(collector, "pending_predictions") == {"eta": 0, "price": 1}
    assert scrape(collector, "evidence_threshold") == {"eta": 1e6}
    assert scrape(collector, "group_labels_total") == {}


def test_groups_past_the_cap_have_no_series_but_still_raise_the_flag(feed):
    engine = sc.Engine()
    feed(engine, 5000, group=np.arange(5000) % 10)
    feed(engine, 100, scale=9, group=[9] * 100)
    collector = Collector(engine, max_groups=3)
    assert scrape(collector, "group_broken", "group") == {"0": 0, "1": 0, "2": 0}
    assert scrape(collector, "groups_broken") == scrape(collector, "broken") == {"default": 1}


def test_names_stay_text_and_stay_apart():
    engine, awkward = sc.Engine(), 'a"} 1\nup{b="\\'
    groups = [awkward, 1, "1", "\ud800", "x" * 900 + "a", "x" * 900 + "b"]
    for group in groups:
        engine.step(0.0, 1.0, group=group)
    labels = scrape(Collector(engine), "group_labels_total", "group")
    assert len(labels) == len(groups)
    assert awkward in labels
    assert max(map(len, labels)) < 250


def test_a_second_collector_in_one_registry_is_refused():
    registry = CollectorRegistry()
    registry.register(Collector(sc.Engine()))
    with pytest.raises(ValueError, match="Duplicated"):
        registry.register(Collector(sc.Engine()))
