"""The page's time to draw and to zoom, and what an open dashboard costs the event loop.

    python -m benchmarks.dashboard [DATA_FOLDER] [--events N]

It reads flights.parquet from the folder, or else the shipped sample, and needs Chromium on PATH.
"""

import argparse
import itertools
import shutil
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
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
UNTIL_DRAWN = """async (range) => {
  const start = range ? performance.now() : 0;
  const frame = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  if (range) await new Promise((done) => {
    addEventListener("hashchange", done, { once: true });
    location.hash = range;
  });
  while (document.querySelector("#tables").ariaBusy !== "false") await frame();
  await frame();
  return performance.now() - start;
}"""
ROWS_AT_ONCE = 100_000


def page_times(browser: Browser, url: str, ranges: list[str]) -> list[str]:
    """Return the median milliseconds to draw from nothing, and to show another range."""
    draws, zooms = [], []
    for _ in range(5):
        with browser.new_page() as page:
            page.goto(url)
            draws.append(page.evaluate(UNTIL_DRAWN, None))
            zooms += [page.evaluate(UNTIL_DRAWN, each) for each in ranges]
    return [f"{np.median(draws):.0f}", f"{np.median(zooms):.0f}", f"{max(zooms):.0f}"]


def ranges_of(engine: sc.Engine) -> list[str]:
    """Ever shorter ones, and then all again."""
    starts = engine.history()["start"].to_pylist()
    spelt = [each.strftime("%Y-%m-%dT%H:%M") for each in starts]
    return [*(f"from={spelt[-len(spelt) // part]}&to={spelt[-1]}" for part in (2, 8, 30)), "all"]


def report_row(browser: Browser, name: str, log: pa.Table, group: str | None) -> list[object]:
    engine = sc.Engine()
    engine.process(log, group=group)
    engine.flush()
    with tempfile.TemporaryDirectory() as folder:
        Dashboard(engine).save(path := Path(folder, "report.html"))
        size = f"{path.stat().st_size / 1e6:.2f}"
        return [name, f"{len(log):,}", size, *page_times(browser, path.as_uri(), ranges_of(engine))]


def live_row(browser: Browser, log: pa.Table) -> list[object]:
    """Events flow at 2,000 a second meanwhile."""
    engine, stop = sc.Engine(), threading.Event()
    engine.process(log, group="group")

    def feed() -> None:
        for batch in itertools.cycle(log.drop_columns("time").to_batches(100)):
            engine.process(batch, group="group")
            if stop.wait(0.05):
                return

    with serve(engine, port=0) as dashboard, ThreadPoolExecutor() as pool:
        pool.submit(feed)
        try:
            times = page_times(browser, dashboard.url, ranges_of(engine))
        finally:
            stop.set()
    return [f"Live, {engine.status().groups:,} groups", f"{len(log):,}", "", *times]


def timed(log: pa.Table, days: int) -> pa.Table:
    seconds = np.linspace(0, days * 86_400, len(log)).astype("timedelta64[s]")
    return log.append_column("time", pa.array(np.datetime64("2025-01-01") + seconds))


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
            page = stack.enter_context(browser.new_page())
            page.goto(dashboard.url)
            page.evaluate(UNTIL_DRAWN, None)

        def work() -> None:
            process, thread = time.process_time(), time.thread_time()
            feed(engine, max(events // ROWS_AT_ONCE, 1))
            if watched:
                shares.append((time.process_time() - process) / (time.thread_time() - thread) - 1)

        return work

    with ExitStack() as stack:
        best = race({"alone": lambda: job(False), "watched": lambda: job(True)}, 5)
    times = [f"{1e9 * seconds / events:,.0f}" for seconds in best.values()]
    slower = best["watched"] / best["alone"] - 1
    call = "process" if in_tables else "step"
    return [call, f"{groups:,}", *times, f"{slower:+.1%}", f"{np.median(shares):.1%}"]


def loop_rows(browser: Browser, events: int) -> Iterator[list[object]]:
    for groups in 1, 100, 5000:
        yield loop_row(browser, groups, events, in_tables=False)
    yield loop_row(browser, 100, 5 * events, in_tables=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, default=FLIGHTS.parent)
    parser.add_argument("--events", type=int, default=4_000_000)
    arguments = parser.parse_args()
    flights = pq.read_table(arguments.data / "flights.parquet")
    many = timed(noise(2_000_000, 5000), days=60)
    logs = [
        ("Report, flights by carrier", flights, "carrier"),
        ("Report, 5,000 groups", many, "group"),
    ]
    begin("Dashboard")
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        rows = [*(report_row(browser, *log) for log in logs), live_row(browser, many)]
        table(["Page", "Rows", "MB", "ms to draw", "ms to zoom", "Slowest zoom"], rows)
        header = ["Call", "Groups", "ns alone", "ns with the page open", "Slower by"]
        table([*header, "CPU of other threads"], loop_rows(browser, arguments.events))


if __name__ == "__main__":
    main()
