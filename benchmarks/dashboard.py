"""The report's size and time to draw, and what an open dashboard costs the event loop.

    python -m benchmarks.dashboard [DATA_FOLDER] [--events N]

It reads flights.parquet from the folder, or else the shipped sample, and needs Chromium on PATH.
"""

import argparse
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from playwright.sync_api import Browser, sync_playwright

import stream_conformal as sc
from benchmarks.timing import begin, race, table
from stream_conformal.dashboard import Dashboard, serve
from stream_conformal.sample import FLIGHTS

FLAGS = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
AFTER_A_FRAME = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
ROWS_AT_ONCE = 100_000


def report_row(browser: Browser, name: str, log: pa.Table, group: str | None) -> list[object]:
    engine = sc.Engine()
    with tempfile.TemporaryDirectory() as folder, Dashboard(engine) as dashboard:
        for batch in log.to_batches(ROWS_AT_ONCE):
            engine.process(batch, group=group)
            dashboard.history.collect()
        engine.flush()
        path = Path(folder, "report.html")
        dashboard.save(path)
        draws = []
        for _ in range(5):
            with browser.new_page() as page:
                page.goto(path.as_uri())
                page.wait_for_selector(".uplot canvas")
                draws.append(page.evaluate(f"{AFTER_A_FRAME}.then(() => performance.now())"))
        return [name, f"{len(log):,}", f"{path.stat().st_size / 1e6:.2f}", f"{min(draws):.0f}"]


def noise(rows: int, groups: int) -> pa.Table:
    random = np.random.default_rng(0)
    y, group = random.normal(size=rows), random.integers(groups, size=rows)
    return pa.table({"y_pred": np.zeros(rows), "y": y, "group": group})


def loop_row(browser: Browser, groups: int, events: int, in_tables: bool) -> list[object]:
    """Each timing is long, so that it takes in the page's slowest refresh as well."""
    log = noise(ROWS_AT_ONCE, groups)
    pairs = list(zip(log["y"].to_pylist(), log["group"].to_pylist(), strict=True))
    shares = []

    def feed(engine: sc.Engine, repeats: int) -> None:
        for _ in range(repeats):
            if in_tables:
                engine.process(log, group="group")
            else:
                for y, group in pairs:
                    engine.step(0.0, y, group=group)

    def job(watched: bool) -> Callable[[], None]:
        stack.close()
        engine = sc.Engine()
        feed(engine, 1)
        if watched:
            dashboard = stack.enter_context(serve(engine, port=0))
            stack.enter_context(browser.new_page()).goto(dashboard.url)

        def work() -> None:
            process, thread = time.process_time(), time.thread_time()
            feed(engine, max(events // ROWS_AT_ONCE, 1))
            if watched:
                shares.append((time.process_time() - process) / (time.thread_time() - thread) - 1)

        return work

    rounds = 3 if groups > 1000 else 8
    with ExitStack() as stack:
        best = race({"alone": lambda: job(False), "watched": lambda: job(True)}, rounds)
    times = [f"{1e9 * seconds / events:,.0f}" for seconds in best.values()]
    slower = best["watched"] / best["alone"] - 1
    call = "process" if in_tables else "step"
    return [call, f"{groups:,}", *times, f"{slower:+.1%}", f"{np.median(shares):.1%}"]


def loop_rows(browser: Browser, events: int) -> Iterator[list[object]]:
    # A table of 10,000 groups is refreshed every half minute, so that timing has to be as long.
    for groups, length in (1, events), (100, events), (10_000, 4 * events):
        yield loop_row(browser, groups, length, in_tables=False)
    yield loop_row(browser, 100, 5 * events, in_tables=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, default=FLIGHTS.parent)
    parser.add_argument("--events", type=int, default=4_000_000)
    arguments = parser.parse_args()
    flights = pq.read_table(arguments.data / "flights.parquet")
    logs = [
        ("flights", flights, None),
        ("flights by carrier", flights, "carrier"),
        ("noise in 10,000 groups", noise(2_000_000, 10_000), "group"),
    ]
    begin("Dashboard")
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        table(["Report", "Rows", "MB", "ms to draw"], (report_row(browser, *log) for log in logs))
        header = ["Call", "Groups", "ns alone", "ns with the page open", "Slower by"]
        table([*header, "CPU of other threads"], loop_rows(browser, arguments.events))


if __name__ == "__main__":
    main()
