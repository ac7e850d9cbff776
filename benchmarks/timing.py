"""Side-by-side timing and plain tables, for every benchmark here."""

import gc
import logging
import platform
import time
from collections.abc import Callable, Iterable, Mapping, Sequence

Job = Callable[[], Callable[[], object]]
"""Sets up fresh state, and returns the work to time."""

Section = tuple[Sequence[str], Callable[..., Iterable[Sequence[object]]]]
"""A table's header, and what measures its rows."""


def race(
    jobs: Mapping[str, Job], rounds: int = 5, clock: Callable[[], float] = time.perf_counter
) -> dict[str, float]:
    """Return each job's best time in seconds. Taking turns spreads the machine's noise evenly."""
    best = dict.fromkeys(jobs, float("inf"))
    for _ in range(rounds):
        for name, job in jobs.items():
            work = job()
            gc.collect()
            start = clock()
            work()
            best[name] = min(best[name], clock() - start)
    return best


def begin(title: str) -> None:
    """Print a heading, and keep alarms off the screen."""
    logging.getLogger("stream_conformal").setLevel(logging.ERROR)
    print(f"# {title} (CPython {platform.python_version()}, {platform.machine()})", flush=True)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, a row as soon as it is measured."""
    print("\n| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|")
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


def report(title: str, sections: Mapping[str, Section], names: Sequence[str], *arguments) -> None:
    """Measure and print the named sections, or all of them."""
    begin(title)
    for name in names or sections:
        header, rows = sections[name]
        table(header, rows(*arguments))
