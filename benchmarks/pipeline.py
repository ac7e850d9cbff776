"""`stream` fed from a pipe: its rate, the wait for a lone answer, and its memory.

python -m benchmarks.pipeline [--lines 500000] [--memory-events 20000000]
"""

import argparse
import contextlib
import datetime as dt
import functools
import json
import random
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks import timing

STREAM = [sys.executable, "-m", "stream_conformal.cli", "stream"]
BARE_LOOP = """
import json, sys
for line in sys.stdin:
    sys.stdout.write(json.dumps(json.loads(line)) + "\\n")
    if len(line) < 30:
        sys.stdout.flush()
"""
"""It flushes only for the short line that marks the start and the end."""

DELAY = 500
"""How many predictions come between one and its label."""


def event_lines(count: int, together: bool, groups: int = 0, lost: float = 0) -> Iterator[str]:
    draw = random.Random(0)
    for index in range(count):
        y_pred, y = f'"y_pred": {draw.gauss(50, 1):.6f}', f'"y": {draw.gauss(50, 9):.6f}'
        if groups:
            y_pred += f', "group": "g{draw.randrange(groups)}", "time": {1_700_000_000 + index}'
        if together:
            yield f'{{"id": "a{index:08}", {y_pred}, {y}}}\n'
        else:
            yield f'{{"id": "a{index:08}", {y_pred}}}\n'
            if index >= DELAY and draw.random() >= lost:
                yield f'{{"id": "a{index - DELAY:08}", {y}}}\n'


def take(lines: Iterator[str], count: int) -> bytes:
    return "".join(next(lines) for _ in range(count)).encode()


class Service:
    """A process that has started up, with a pipe at each end."""

    def __init__(self, stack: contextlib.ExitStack, command: list[str]) -> None:
        end = b'{"id": "end", "y_pred": 0}'
        self._end = (b'{"case": %s}' % end if "case.id" in command else end) + b"\n"
        pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
        self.process = subprocess.Popen(command, stderr=subprocess.DEVNULL, **pipes)
        stack.enter_context(self.process)
        self.pass_through(b"")

    def pass_through(self, data: bytes) -> None:
        """Send lines, and return once all have been dealt with."""
        writer = threading.Thread(target=self.send, args=[data + self._end])
        writer.start()
        received = b""
        while b'"end"' not in received:
            if not (piece := self.process.stdout.read1(2**16)):
                raise RuntimeError("the process stopped early")
            received = received[-100:] + piece
        if not received.endswith(b"\n"):
            self.process.stdout.readline()
        writer.join()

    def send(self, data: bytes) -> None:
        self.process.stdin.write(data)
        self.process.stdin.flush()


def megabytes(process: subprocess.Popen) -> float:
    """Resident memory, on Linux."""
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.partition("VmRSS:")[2].split()[0]) / 1024


def rates(count: int) -> Iterator[list[str]]:
    with contextlib.ExitStack() as stack:
        bare = Service(stack, [sys.executable, "-E", "-c", BARE_LOOP])
        for name, together, groups in (
            ("prediction and label together", True, 0),
            ("prediction and label apart", False, 0),
            ("together, with times and 100 groups", True, 100),
            ("apart, with times and 100 groups", False, 100),
        ):
            # Each round takes fresh lines, because an id that came again would be ignored.
            lines, stream = event_lines(10**9, together, groups), Service(stack, STREAM)
            sample = take(event_lines(count, together, groups), count)

            def ours(lines: Iterator[str] = lines, stream: Service = stream):
                data = take(lines, count)
                return lambda: stream.pass_through(data)

            def theirs(sample: bytes = sample):
                return lambda: bare.pass_through(sample)

            best = timing.race({"stream": ours, "bare": theirs})
            speeds = [f"{count / seconds:,.0f}" for seconds in best.values()]
            yield [name, *speeds, f"{best['bare'] / best['stream']:.2f}x"]


def dated_lines() -> Iterator[str]:
    """Each label is held back for `DELAY` predictions, by ISO times."""
    start = dt.datetime(2025, 1, 1)
    for index, line in enumerate(event_lines(10**9, together=True)):
        time, due = (start + dt.timedelta(seconds=index + wait) for wait in (0, DELAY))
        yield f'{line[:-2]}, "time": "{time.isoformat()}Z", "label_time": "{due.isoformat()}Z"}}\n'


def costs(count: int) -> Iterator[list[str]]:
    def nested() -> Iterator[str]:
        return (f'{{"trace": 7, "case": {line[:-1]}}}\n' for line in event_lines(10**9, True))

    dotted = ["--id", "case.id", "--y-pred", "case.y_pred", "--y", "case.y"]
    kinds = {
        "plain": (event_lines(10**9, together=True), []),
        "with ISO times and a label_time": (dated_lines(), []),
        "with a field passed through": (event_lines(10**9, True), ["--pass-through", "y_pred"]),
        "with three nested fields": (nested(), dotted),
    }
    with contextlib.ExitStack() as stack:

        def job(lines: Iterator[str], options: list[str]) -> timing.Job:
            stream = Service(stack, [*STREAM, *options])
            return lambda: functools.partial(stream.pass_through, take(lines, count))

        best = timing.race({name: job(*kind) for name, kind in kinds.items()})
        for name, seconds in best.items():
            yield [name, f"{count / seconds:,.0f}", f"{seconds / best['plain']:.2f}x"]


def waits(state: Path) -> Iterator[list[str]]:
    with contextlib.ExitStack() as stack:
        stream, times = Service(stack, [*STREAM, "--state", str(state)]), []
        for line in event_lines(2000, together=True):
            time.sleep(0.002)
            start = time.perf_counter()
            stream.send(line.encode())
            answer = stream.process.stdout.readline()
            times.append(1000 * (time.perf_counter() - start))
            assert json.loads(answer)["id"] == json.loads(line)["id"]
        percentiles = statistics.quantiles(times, n=100)
        yield [f"{wait:.2f}" for wait in (times[0], percentiles[49], percentiles[98], max(times))]


def memory(count: int, state: Path) -> Iterator[list[str]]:
    with contextlib.ExitStack() as stack:
        stream = Service(stack, [*STREAM, "--state", str(state)])
        lines = event_lines(10**9, together=False, lost=0.1)
        for tenth in range(1, 11):
            stream.pass_through(take(lines, count // 10))
            yield [f"{tenth * count // 10:,}", f"{megabytes(stream.process):.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lines", type=int, default=500_000)
    parser.add_argument("--memory-events", type=int, default=20_000_000, help="0 skips this part")
    arguments = parser.parse_args()
    timing.begin("stream, fed from a pipe")
    timing.table(
        ["Lines a second", "stream", "json.loads + json.dumps", "ratio"], rates(arguments.lines)
    )
    timing.table(["Lines", "a second", "Cost beside plain"], costs(arguments.lines))
    with tempfile.TemporaryDirectory() as folder:
        header = ["First lone answer, ms", "median", "99th percentile", "worst"]
        timing.table(header, waits(Path(folder, "quiet")))
        if arguments.memory_events:
            rows = memory(arguments.memory_events, Path(folder, "busy"))
            timing.table(["Events, with 10% of labels lost", "Resident MB"], rows)


if __name__ == "__main__":
    main()
