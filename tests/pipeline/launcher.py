"""Starts `stream` once for each line of arguments that it is sent, by forking itself.

A new interpreter would spend a second or more on loading numba for each start. It prints each
child's process id, and reaps the child only when told, so that the id cannot pass to another.
"""

import json
import os
import sys
import time

import stream_conformal as sc
from stream_conformal.cli import main
from stream_conformal.pipeline.responder import Responder


def sync_slowly(descriptor, sync=os.fsync):
    """As on a real disk, so that kills can land inside a save wherever the tests keep files."""
    time.sleep(0.002)
    sync(descriptor)


if __name__ == "__main__":
    os.fsync = sync_slowly
    Responder(sc.Engine()).engine.to_bytes()
    while arguments := sys.stdin.readline():
        if not (child := os.fork()):
            main(["stream", *json.loads(arguments)])
        print(child, flush=True)
        sys.stdin.readline()
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
