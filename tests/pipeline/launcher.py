"""Starts a command for each line that it is sent, by forking itself.

A line holds the arguments of `stream`, or an object with any command and its surroundings.

A new interpreter would spend a second or more on loading numba for each start. It prints each
child's process id, and reaps the child only when told, so that the id cannot pass to another.
"""

import json
import os
import sys
import time
from pathlib import Path

import stream_conformal as sc
from stream_conformal.cli import main
from stream_conformal.dashboard import serve
from stream_conformal.engine import compile_jobs
from stream_conformal.pipeline.responder import Responder


def sync_slowly(descriptor, sync=os.fsync):
    """As on a real disk, so that kills can land inside a save wherever the tests keep files."""
    time.sleep(0.002)
    sync(descriptor)


def run(order):
    if isinstance(order, list):
        main(["stream", *order])
    os.chdir(order["folder"])
    os.environ.update(order["environment"])
    with Path("said").open("w") as said:
        os.dup2(said.fileno(), 2)
    exec(order["before"], {})
    main(order["arguments"])


if __name__ == "__main__":
    os.fsync = sync_slowly
    for job in compile_jobs():
        job()
    Responder(sc.Engine()).engine.to_bytes()
    serve(sc.Engine(), port=0).close()
    while order := sys.stdin.readline():
        if not (child := os.fork()):
            run(json.loads(order))
        print(child, flush=True)
        sys.stdin.readline()
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
