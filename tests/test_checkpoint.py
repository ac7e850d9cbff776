import datetime as dt
import decimal
import enum
import errno
import gc
import os
import pickle
import tracemalloc
import uuid

import numpy as np
import pyarrow as pa
import pytest

import stream_conformal as sc
from stream_conformal.checkpoint.format import to_pieces
from stream_conformal.checkpoint.schema import VERSION
from stream_conformal.engine import intake_of, saving

KEYS = [1, "1", 2.5, b"1", (1, ("a", None)), frozenset({1, 2}), 10**30, False, uuid.UUID(int=7)]
KEYS += [dt.datetime(2024, 1, 1, tzinfo=dt.UTC), dt.date(2024, 1, 1), decimal.Decimal("0.10")]
KEYS += [np.datetime64("2023-01-01"), np.datetime64(10**18 + 1, "ns")]


@pytest.fixture
def engine():
    engine = sc.Engine(alpha=0.2, window=50)
    for y in np.random.default_rng(0).normal(size=300):
        engine.step(0.0, y, group="a")
    engine.predict(1.0, id="open", group="a")
    engine.notes["offset"] = {"topic": [1, 2]}
    return engine


@pytest.fixture
def path(engine, tmp_path):
    engine.save(tmp_path / "state")
    return tmp_path / "state"


def test_a_loaded_engine_is_the_saved_one(engine, path):
    loaded = sc.Engine.load(path, alpha=1 - 0.8, window=sc.Sliding(50), score="absolute")
    assert (loaded.settings, loaded.notes, loaded.status()) == (
        engine.settings,
        engine.notes,
        engine.status(),
    )
    assert loaded.to_bytes() == engine.to_bytes() == path.read_bytes()
    assert list(path.parent.iterdir()) == [path]


def test_ids_groups_and_labels_keep_their_types():
    engine = sc.Engine(score="lac", class_conditional=True)
    for key in KEYS:
        engine.step({key: 1.0}, key, group=key)
        engine.predict({key: 1.0}, id=key, group=key)
        engine.observe((key,), key)
    loaded = sc.Engine.from_bytes(engine.to_bytes())
    assert [(type(s.group), s.group) for s in loaded.statuses()] == [
        (type(key), key) for key in KEYS
    ]
    for key in KEYS:
        assert loaded.observe(key, key) is True
        loaded.predict({key: 1.0}, id=(key,), group=key)
        assert loaded.status(key, label=key).labels == 3


def test_a_type_that_cannot_be_saved_is_named_and_the_old_file_stays(engine, path):
    before = path.read_bytes()
    engine.step(0.0, 1.0, group=enum.Enum("Colour", "RED").RED)
    with pytest.raises(ValueError, match=r"Colour\.RED"):
        engine.save(path)
    assert path.read_bytes() == before


def flipped(data, position):
    return data[:position] + bytes([data[position] ^ 2]) + data[position + 1 :]


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda data: data[:10], "truncated"),
        (lambda data: data[:-1], "truncated"),
        (lambda data: data + b"\n", "altered"),
        (lambda data: flipped(data, len(data) // 2), "altered"),
        (lambda data: flipped(data, 9), f"version {VERSION + 512} is newer"),
        (lambda data: pickle.dumps({}), "not a stream_conformal checkpoint"),
    ],
)
def test_a_damaged_file_is_refused_and_never_overwritten(engine, path, damage, reason):
    damaged = damage(path.read_bytes())
    path.write_bytes(damaged)
    for use in (sc.Engine.load, engine.save):
        with pytest.raises(ValueError, match=f"state.*{reason}"):
            use(path)
    assert path.read_bytes() == damaged


def test_no_single_altered_byte_goes_unnoticed(engine):
    data = engine.to_bytes()
    for position in [*range(40), *range(40, len(data), 97)]:
        with pytest.raises(ValueError, match="cannot use the checkpoint"):
            sc.Engine.from_bytes(flipped(data, position))


@pytest.mark.parametrize("column", ["lane.ring.count", "lane.ring.values.sizes", "lane.watch.kept"])
def test_counts_that_overrun_their_buffers_are_refused_despite_a_good_checksum(engine, column):
    saved = saving.capture(intake_of(engine), {})
    saved.columns[column][-1] = 10**6
    with pytest.raises(ValueError, match=r"inconsistent|do not add up"):
        sc.Engine.from_bytes(b"".join(to_pieces(saved)))


@pytest.mark.parametrize(
    "option", [{"alpha": 0.1}, {"window": sc.Fixed(50)}, {"score": "signed"}, {"method": "aci"}]
)
def test_options_that_contradict_the_saved_ones_are_refused(path, option):
    with pytest.raises(ValueError, match=f"saved with {next(iter(option))}="):
        sc.Engine.load(path, **option)


def test_a_failed_write_keeps_the_last_checkpoint(engine, path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = path.read_bytes()
    engine.step(0.0, 1.0)
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        engine.save(path)
    assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])


def test_callbacks_are_given_again_on_loading(path):
    heard = []
    loaded = sc.Engine.load(path, alarm_callback=heard.append)
    for y in range(100, 150):
        loaded.step(0.0, y, group="a")
    assert [alarm.kind for alarm in heard] == ["grew"]


@pytest.mark.parametrize(("scores", "groups", "limit"), [(10, 2000, 4000), (6000, 100, 100_000)])
def test_a_group_is_small_and_its_memory_is_returned(scores, groups, limit):
    def build(groups):
        engine, names = sc.Engine(), np.tile(np.arange(groups), scores)
        ys = np.random.default_rng(0).normal(size=len(names))
        engine.process(pa.table({"g": names, "y_pred": 0 * ys, "y": ys, "time": 0 * ys}), group="g")
        for group in range(groups):
            engine.step(0.0, 1.0, group=group)
        return engine

    build(2)
    tracemalloc.start()
    engine = build(groups)
    used = tracemalloc.get_traced_memory()[0]
    del engine
    gc.collect()
    left = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert 8 * min(scores, 1000) < used / groups <= limit
    assert left < used / 20


@pytest.mark.parametrize("text", ["\ud800", "é\udc80", "\ud83d\ude00"])
def test_text_with_surrogates_is_saved_whole(text):
    engine = sc.Engine(score="lac", classes=[text, "b"])
    engine.notes[text] = [text, (text, 1)]
    for group in text, (text, 1), (text, 2):
        engine.step({text: 0.7, "b": 0.3}, text, group=group, context={text: text})
    engine.predict({text: 0.7, "b": 0.3}, id=text, group=text)
    copy = sc.Engine.from_bytes(engine.to_bytes())
    assert copy.to_bytes() == engine.to_bytes()
    assert copy.notes == {text: [text, (text, 1)]}
    assert copy.observe(text, text) is True
    assert copy.status(text).labels == 2


def test_numpys_nan_is_saved_and_a_number_with_no_plain_form_is_refused():
    engine = sc.Engine()
    engine.notes["mean"] = np.float64("nan")
    assert np.isnan(sc.Engine.from_bytes(engine.to_bytes()).notes["mean"])
    engine.notes["mean"] = np.longdouble(1)
    with pytest.raises(ValueError, match="cannot hold"):
        engine.to_bytes()
