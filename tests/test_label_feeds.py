"""A feed of labels that breaks while coverage still looks good."""

import json

import numpy as np
import pyarrow as pa
import pytest

import stream_conformal as sc
from stream_conformal.engine import view_of
from tests.test_alerts import log, run


@pytest.mark.parametrize("method", ["split", "adaptive"])
@pytest.mark.parametrize("groups", [1, 20])
def test_labels_that_begin_to_copy_their_predictions_page(method, groups):
    columns = log(8000, (5000, 0, None), groups=groups)
    [alert] = run(columns, method=method)
    assert (alert.kind, alert.end) == ("errors", None)
    assert 5200 < alert.start <= 5216
    assert "equalled their predictions" in str(alert)


def test_that_alert_ends_when_true_labels_return():
    columns = log(7000)
    columns["y"][5000:5400] = columns["y_pred"][5000:5400]
    assert 5400 < run(columns, method="split")[0].end <= 5416


def shut_shops():
    columns = log(30_000, groups=300)
    columns["y"][24_000:24_600] = columns["y_pred"][24_000:24_600] = 0
    return columns


def mostly_exact():
    columns = log(20_000)
    is_wrong = np.random.default_rng(1).random(20_000) < 0.002
    return columns | {"y": columns["y_pred"] + is_wrong}


@pytest.mark.parametrize("make", [shut_shops, mostly_exact])
def test_exact_hits_with_an_innocent_cause_do_not(make):
    assert not [alert for alert in run(make()) if "vanished" in str(alert)]


def without_labels(columns, is_missing):
    return pa.table(columns | {"y": np.where(is_missing, np.nan, columns["y"])})


@pytest.mark.parametrize("options", [{}, {"method": "adaptive", "alphas": [0.5]}], ids=str)
def test_one_small_group_whose_labels_stop_is_named_until_they_resume(options):
    columns, rows = log(16_000, groups=25), np.arange(16_000)
    table = without_labels(columns, (columns["group"] == 7) & (rows > 12_000) & (rows < 15_000))
    engine = sc.Engine(**options)
    engine.process(table[:12_000], group="group")
    assert engine.status().silent_groups == []

    engine.process(table[12_000:15_000], group="group")
    engine = sc.Engine.from_bytes(engine.to_bytes())
    for status in engine.status(), engine.status(7):
        assert (status.level, status.silent_groups) == ("warming_up", [7])
        assert "labels have stopped for group 7." in status.verdict
        assert "feed of labels" in status.advice
    assert json.loads(json.dumps(engine.status().to_dict()))["silent_groups"] == [7]
    assert engine.status(8).silent_groups == []
    assert view_of(engine).past().troubles()[7] == "warming_up"  # its badge on the page

    engine.process(table[15_000:], group="group")
    assert engine.status().silent_groups == []


def test_a_group_that_is_no_longer_predicted_stops_being_named():
    columns, rows = log(40_000, groups=25), np.arange(40_000)
    table = without_labels(columns, (columns["group"] == 7) & (rows > 12_000))
    engine = sc.Engine()
    engine.process(table[:15_000], group="group")
    assert engine.status().silent_groups == [7]
    engine.process(table[15_000:].filter(columns["group"][15_000:] != 7), group="group")
    assert engine.status().silent_groups == []


@pytest.mark.parametrize("share", [0.5, 0.1, 0.02])
def test_labels_that_have_always_been_sparse_are_not_called_stopped(share):
    """With labels missing independently, a gap beats four times the longest of 32 once in
    58,905 (36 choose 4). So these 2,000 looks at a group should all pass."""
    count = round(100 * 100 / share)
    is_missing = np.random.default_rng(2).random(count) > share
    table, engine = without_labels(log(count, groups=100), is_missing), sc.Engine()
    for batch in table.to_batches(count // 20):
        engine.process(batch, group="group")
        assert engine.status().silent_groups == []
