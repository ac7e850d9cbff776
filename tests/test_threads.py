"""Threads share an engine. STREAM_CONFORMAL_SOAK is the seconds for which eight of them do."""

import collections
import copy
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pytest
from river import dummy, stats

import stream_conformal as sc
from stream_conformal.engine import intake_of
from stream_conformal.river import ConformalRegressor
from tests.traffic import counts


@pytest.fixture(autouse=True)
def _switch_often():
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(usual)


def together(*works):
    with ThreadPoolExecutor(len(works)) as pool:
        return [future.result() for future in [pool.submit(work) for work in works]]


@pytest.mark.parametrize("score", ["absolute", "lac"])
def test_two_threads_with_new_groups_get_what_they_would_alone(score):
    def feed(engine, name):
        answers = []
        for turn, p in enumerate(np.random.default_rng(0).random(3000).tolist()):
            y_pred = {0: p, 1: 1 - p} if score == "lac" else p
            answers.append(engine.predict(y_pred, id=(name, turn), group=(name, turn // 15)))
            engine.observe((name, turn), turn % 2)
        return answers

    engine, alone = sc.Engine(score=score), sc.Engine(score=score)
    answers = together(lambda: feed(engine, "a"), lambda: feed(engine, "b"))
    assert answers == [feed(alone, "a"), feed(alone, "b")]
    assert counts(engine, "labels", "groups", "pending") == (6000, 400, 0)


def test_a_save_from_another_thread_holds_a_whole_number_of_events(tmp_path):
    engine, done, copies = sc.Engine(), threading.Event(), []

    def take(engine, turn):
        id = turn // 2
        engine.observe(id, id % 17) if turn % 2 else engine.predict(0.0, id=id, group=id // 40)

    def feed():
        turn = 0
        while not done.is_set():
            take(engine, turn)
            turn += 1

    def save():
        try:
            while len(copies) < 8:
                engine.save(tmp_path / "state")
                copies.append(sc.Engine.load(tmp_path / "state"))
        finally:
            done.set()

    together(feed, save)
    replay, taken = sc.Engine(), 0
    for each in copies:
        for turn in range(taken, taken := 2 * each.status().labels + each.status().pending):
            take(replay, turn)
        assert each.to_bytes() == replay.to_bytes()
    assert taken > 0


class Worker:
    """Calls any method, and counts the labels that it has given and the predictions that wait."""

    def __init__(self, engine, classifier, trace, number, path):
        self.engine, self.classifier, self.trace, self.path = engine, classifier, trace, path
        self.rng, self.ids = np.random.default_rng(number), iter(range(number, 2**62, 8))
        self.waiting, self.tally = [], collections.Counter()

    def run(self, seconds):
        end = time.monotonic() + seconds
        works = (
            [self.single] * 20 + [self.table, self.ask, self.sets] * 3 + [self.upkeep, self.save]
        )
        while time.monotonic() < end:
            self.group = int(self.rng.integers(self.rng.choice([3, 300])))
            works[self.rng.integers(len(works))]()
            self.tally["turns"] += 1
        return self.tally + collections.Counter(pending=len(self.waiting))

    def single(self):
        id, y = next(self.ids), self.rng.normal()
        for _ in range(2):
            self.engine.step(0.0, y, id=id, group=self.group)
        self.waiting.append(str(next(self.ids)))
        self.engine.predict(0.0, id=self.waiting[-1], group=self.group)
        self.tally.update(labels=1, duplicates=1)
        if len(self.waiting) > 50:
            assert self.engine.observe(self.waiting.pop(self.rng.integers(50)), y) is not None
            self.tally["labels"] += 1

    def table(self):
        now = np.full(60, int(time.monotonic() * 100))
        columns = {"y_pred": 0.0 * now, "y": self.rng.normal(size=60), "g": 0 * now + self.group}
        self.engine.process(pa.table(columns | {"time": now, "label_time": now + 2}), group="g")
        self.tally["labels"] += 60

    def ask(self):
        engine, group = self.engine, self.group
        levels = engine.predict_levels(0.0, alphas=[0.5, 0.1], group=group)
        assert levels[0.5].upper <= levels[0.1].upper
        assert 0 < engine.p_value(0.0, 1.0, group=group) <= 1
        assert 0 <= engine.distribution(0.0, group=group).cdf(0.0) <= 1
        assert engine.status(group).labels >= 0
        self.trace.read()

    def sets(self):
        classifier, y_pred, id = self.classifier, {0: 0.3, 1: 0.7}, next(self.ids)
        classifier.predict(y_pred, id=id, group=self.group)
        assert classifier.p_values(y_pred, group=self.group).keys() == {0, 1}
        assert classifier.observe(id, id % 2) is not None
        self.tally["sets"] += 1

    def upkeep(self):
        engine = self.engine
        engine.flush()
        engine.recalibrate() if self.rng.random() < 0.05 else engine.recalibrate(self.group)
        engine.expire_groups(5)
        assert sum(status.labels for status in engine.statuses()) <= engine.status().labels

    def save(self):
        engine, before = self.engine, self.engine.status().labels
        engine.save(self.path)
        copies = sc.Engine.load(self.path), sc.Engine.from_bytes(engine.to_bytes())
        for each in *copies, copy.deepcopy(engine):
            assert before <= each.status().labels <= engine.status().labels
        self.tally["saves"] += 1


def test_eight_threads_mix_every_method(tmp_path):
    seconds = float(os.environ.get("STREAM_CONFORMAL_SOAK", 2))
    engine, classifier = sc.Engine(window=100), sc.Engine(score="lac", class_conditional=True)
    trace = engine.trace()
    workers = [Worker(engine, classifier, trace, n, tmp_path / "state") for n in range(8)]
    tally = sum(together(*(lambda w=w: w.run(seconds) for w in workers)), collections.Counter())
    print(dict(tally))
    engine.flush()
    names = "labels", "pending", "duplicates"
    assert counts(engine, *names) == tuple(map(tally.__getitem__, names))
    assert counts(engine, "expired", "skipped", "waiting_labels", "stray_times") == (0, 0, 0, 0)
    assert counts(classifier, "labels", "pending") == (tally["sets"], 0)
    assert [path.name for path in tmp_path.iterdir()] == ["state"]


def test_a_river_label_waits_for_a_thread_that_is_reading():
    model = ConformalRegressor(dummy.StatisticRegressor(stats.Mean()))
    state, is_held = intake_of(model.engine).state, threading.Event()
    reader = threading.Thread(target=state.read, args=[lambda: (is_held.set(), time.sleep(0.1))])
    for turn in range(3):
        model.predict_one({})
        if turn == 2:
            reader.start()
            is_held.wait()
        model.learn_one({}, 1.0)
    reader.join()
    assert counts(model.engine, "labels", "pending") == (3, 0)


FIRST_USE = """
import sys, numpy as np, stream_conformal as sc
from concurrent.futures import ThreadPoolExecutor

def work(first):
    for id in range(first, first + 50):
        engine.predict(0.0, id=id)
        engine.observe(id, 1.0)
    engine.process({"y_pred": np.zeros(100), "y": np.ones(100)})
    return sc.Engine.from_bytes(engine.to_bytes()).predict(0.0).upper

engine = sc.Engine()
sys.setswitchinterval(1e-6)
print(*map(round, ThreadPoolExecutor(4).map(work, range(0, 200, 50))), engine.status().labels)
"""


def test_threads_may_all_be_first_to_load_the_compiled_code():
    result = subprocess.run([sys.executable, "-c", FIRST_USE], capture_output=True, text=True)
    assert result.stdout == "1 1 1 1 600\n", result.stderr
