"""A Kafka run that is killed 50 times ends as an unbroken one does."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import stream_conformal as sc
from tests import oracle
from tests.pipeline.cluster import PARTITIONS
from tests.pipeline.support import separate, wait_for

pytestmark = pytest.mark.system

KILLS = 50


class Launcher(subprocess.Popen):
    def __init__(self):
        command = [sys.executable, "-m", "tests.pipeline.launcher"]
        super().__init__(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    @contextlib.contextmanager
    def doomed(self, *arguments):
        """Runs `stream` while the block lasts, and then kills it."""
        print(json.dumps(arguments), file=self.stdin, flush=True)
        child = int(self.stdout.readline())
        try:
            yield
        finally:
            os.kill(child, signal.SIGKILL)
            print(file=self.stdin, flush=True)
            status = int(self.stdout.readline())
        assert status == -signal.SIGKILL


def leftovers():
    return set(Path().glob(".state.*.partial"))


def progress():
    """How many events the state has had. It fails if the state does not load."""
    if not Path("state").exists():
        return 0
    return sum(sc.Engine.load("state").notes["kafka"]["offsets"].values())


def test_fifty_kills(stream, cluster):
    rng = np.random.default_rng(0)
    rows = oracle.random_log(rng, "absolute", 12_000, late=True)
    for row in rows:
        row.group = row.group and f"{row.group}{row.id // 700 % 5}"
    events = separate(rows)
    homes = rng.integers(PARTITIONS, size=len(events)).tolist()
    shared = (*cluster.options(), "--expire-idle", "300s", "--arl", "500", "--max-pending", "30")
    options = (*shared, "--state", "state", "--to-topic", "answers")
    options += ("--kafka", "fetch.wait.max.ms=5", "--kafka", "enable.idempotence=false")

    share, reached, during_a_save = len(events) // (KILLS + 1), [], 0
    with Launcher() as launcher:
        for turn in range(KILLS):
            start = turn * share
            cluster.send(events[start : start + share], start=start, partition=homes.__getitem__)
            before, old = answers_so_far(cluster), leftovers()
            with launcher.doomed(*options, "--checkpoint-every", "0.001s"):
                if turn % 3 == 0:
                    await_saves(old, count=int(rng.integers(1, 3)))
                else:
                    wait_for(lambda: answers_so_far(cluster) > before)  # noqa: B023
                    if turn % 6 == 1:  # on a slow machine, the other kills all come before a save
                        wait_for(lambda: progress() > reached[-1])
                    time.sleep(rng.exponential(0.01))
            during_a_save += bool(leftovers() - old)
            reached.append(progress())
    cluster.send(events[KILLS * share :], start=KILLS * share, partition=homes.__getitem__)
    stream([], *options, "--until-end")
    expected = stream([], *shared, "--state", "unbroken", "--until-end")

    assert Path("state").read_bytes() == Path("unbroken").read_bytes()
    delivered = [answer for _, answer in cluster.read("answers")]
    assert {answer["id"] for answer in delivered} == {row.id for row in rows}
    assert all(answer == expected[answer["id"]] for answer in delivered)
    assert not leftovers()

    # The kills fell where they could do harm, and the run used what is hard to restore.
    status = sc.Engine.load("state").status()
    assert during_a_save >= 3
    assert len(set(reached)) >= 5
    assert len(delivered) > len(rows)
    assert min(status.idle_groups, status.n_alarms) > 0


def answers_so_far(cluster):
    return sum(cluster.end_offsets("answers"))


def await_saves(old, count):
    """Returns in the middle of a save: the first is the one at the start."""
    seen, deadline = set(old), time.monotonic() + 2
    while len(seen - old) < count and time.monotonic() < deadline:
        seen |= leftovers()
        time.sleep(0.0002)
