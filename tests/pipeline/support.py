"""Event lines to feed a stream, and ways to run one."""

import json
import math
import select
import subprocess
import sys
import time

import numpy as np

import stream_conformal as sc
from tests import oracle


def as_lines(events):
    return [json.dumps(event).encode() for event in events]


def as_text(events):
    return b"".join(line + b"\n" for line in as_lines(events))


def steps(count, seed=0, **fields):
    """Lines that bring their own label."""
    ys = np.random.default_rng(seed).normal(size=count).round(3).tolist()
    return [{"id": index, "y_pred": 1.0, "y": y, **fields} for index, y in enumerate(ys)]


def prediction(row):
    return {"id": row.id, "y_pred": row.y_pred, "group": row.group, "time": row.time, **row.inputs}


def separate(rows):
    """A line for each prediction and another for its label."""
    return [
        prediction(row) if kind == "issue" else {"id": row.id, "y": row.y, "time": time}
        for kind, row, time in oracle.events(rows)
    ]


def spelt(id, issued):
    """The answer line for what the engine issued, with any labels in order."""
    if isinstance(issued, sc.LabelSet):
        excluded = {"excluded": sorted(issued.excluded)} if issued.excluded else {}
        fields = {"labels": sorted(issued), "open": issued.open, **excluded}
    else:
        ends = {"lower": issued.lower, "upper": issued.upper}
        fields = {name: end if math.isfinite(end) else None for name, end in ends.items()}
    return {"id": id, **fields, "state": issued.state}


def by_calls(engine, events):
    """What the engine's own methods make of some events."""
    answers = []
    for event in events:
        fields = dict(event)
        if fields.keys() <= {"id", "y", "time"}:
            engine.observe(**fields)
        elif fields.get("y") is None:
            fields.pop("y", None)
            answers.append(spelt(event["id"], engine.predict(**fields)))
        else:
            answers.append(spelt(event["id"], engine.step(**fields)))
    return answers


def without_notes(engine):
    """An engine's whole state, as bytes."""
    copy = sc.Engine.from_bytes(engine.to_bytes())
    copy.notes = {}
    return copy.to_bytes()


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)
    return found


class Process(subprocess.Popen):
    """`stream` in a process of its own, after the Python statement `before`."""

    def __init__(self, *arguments, before="pass", **pipes):
        program = f"{before}; from stream_conformal.cli import main; main()"
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | pipes
        command = [sys.executable, "-c", program, "stream", *map(str, arguments)]
        super().__init__(command, bufsize=0, **pipes)

    def send(self, data):
        self.stdin.write(data)

    def ask(self, event):
        self.send(as_text([event]))
        return self.answer()

    def answer(self):
        assert select.select([self.stdout], [], [], 90)[0], "no answer came"
        return json.loads(self.stdout.readline())

    def __exit__(self, *details):
        self.kill()
        super().__exit__(*details)
