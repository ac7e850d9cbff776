"""Classifiers' checkpoints of version 2, with predictions in flight, and how they went on.

Running this file with that release writes the files beside it.
"""

import json
from pathlib import Path

import numpy as np

import stream_conformal as sc

FOLDER = Path(__file__).parent
SCENES = {
    "aps": {"score": "aps", "window": 60},
    "raps": {"score": "raps", "window": 60, "method": "aci", "class_conditional": True},
}
SAVED_AT, LATE = 200, 20


def play(engine, start, end):
    """Return the sets of some predictions, each of which is sent twice and labelled late."""
    rng = np.random.default_rng(0)
    rows = rng.dirichlet([0.5] * 3, 500).round(2)
    labels = [int(rng.choice(3, p=row / row.sum())) for row in rows]
    answers = []
    for id in range(start, end):
        for sent in (id, max(id - 5, 0)):
            answers.append(sorted(engine.predict(dict(enumerate(rows[sent].tolist())), id=sent)))
        if id >= LATE:
            engine.observe(id - LATE, labels[id - LATE])
    return answers


def carry_on(engine):
    answers, status = play(engine, SAVED_AT, 300), engine.status()
    return [answers, status.labels, status.covered, status.duplicates, status.pending]


if __name__ == "__main__":
    for name, options in SCENES.items():
        engine = sc.Engine(**options)
        play(engine, 0, SAVED_AT)
        engine.save(FOLDER / f"{name}.state")
        (FOLDER / f"{name}.json").write_text(json.dumps(carry_on(engine)) + "\n")
