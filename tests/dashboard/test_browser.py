"""The live page and the report, in a real Chromium."""

import re

import numpy as np
import pytest

import stream_conformal as sc
from stream_conformal.dashboard import Dashboard, serve

pytestmark = pytest.mark.system

HOSTILE = "<img src=x onerror=alert(1)>"
FLAGS = "--disable-gpu --disable-quic --disable-background-networking --disable-component-update"

COUNT_PIXELS = """(canvas, variable) => {
  const hex = getComputedStyle(document.body).getPropertyValue(variable).slice(1);
  const wanted = hex.match(/../g).map((pair) => parseInt(pair, 16));
  const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
  copy.drawImage(canvas, 0, 0);
  const { data } = copy.getImageData(0, 0, canvas.width, canvas.height);
  const matches = (at) => wanted.every((value, i) => Math.abs(data[at + i] - value) < 8);
  return data.filter((_, at) => at % 4 === 0 && matches(at)).length;
}"""


@pytest.fixture(scope="module")
def playwright():
    from playwright import sync_api

    sync_api.expect.set_options(timeout=20_000)
    return sync_api


@pytest.fixture(scope="module")
def expect(playwright):
    return playwright.expect


@pytest.fixture(scope="module")
def browser(playwright, program):
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program("chromium"), args=FLAGS.split())


@pytest.fixture
def page(browser):
    """A page that fails its test on a console message, a dialog or a request to another place."""
    page, requests = browser.new_page(), []
    page.complaints = []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda happening: page.complaints.append(str(happening)))
    page.on("request", lambda request: requests.append(request.url))
    yield page
    page.close()
    assert not page.complaints
    assert all(url.startswith(requests[0]) for url in requests)


@pytest.fixture
def live():
    """Asked for before `page`, it outlives it."""
    with serve(sc.Engine(), port=0) as dashboard:
        yield dashboard


@pytest.fixture
def open_report(page, tmp_path):
    def open_report(dashboard):
        with dashboard:
            dashboard.save(tmp_path / "report.html")
        page.goto((tmp_path / "report.html").as_uri())

    return open_report


def pixels(page, chart, colour):
    return page.locator(".uplot canvas").nth(chart).evaluate(COUNT_PIXELS, f"--{colour}")


def test_the_live_verdict_follows_a_drift_and_leads_to_the_group(live, page, expect, feed):
    page.goto(live.url)
    expect(page.locator("h1")).to_contain_text("Warming up")
    expect(page.locator("#no-charts")).to_be_visible()

    feed(live.engine, 2000, group=["calm", HOSTILE] * 1000)
    expect(page.locator("h1")).to_have_text("Calibrated, with no sign of change.")
    assert pixels(page, 3, "miss") == 0

    feed(live.engine, 100, scale=9, group=[HOSTILE] * 100)
    expect(page.locator("h1")).to_contain_text("Alert: Errors are")
    expect(page.locator("#alerts")).to_contain_text(HOSTILE)
    expect(page.locator("#verdict")).to_contain_text(re.compile(r"from about its label (99|1,0)"))
    expect(page.locator("#groups tbody a")).to_have_text([HOSTILE, "calm"])
    assert pixels(page, 3, "miss") > 0

    page.locator(".chips a").click()
    expect(page.locator("#place")).to_have_text(HOSTILE)
    expect(page.locator("#tiles")).to_contain_text("1,100")
    assert page.locator("img").count() == 0
    page.go_back()
    expect(page.locator("#tiles")).to_contain_text("2,100")


def test_the_page_says_when_the_engine_has_gone(live, page, expect):
    page.goto(live.url)
    expect(page.locator("#freshness")).to_contain_text("Live")
    live.close()
    expect(page.locator("#offline")).to_contain_text("not answering")
    assert page.title().startswith("Not answering")
    page.close()
    page.complaints[:] = [text for text in page.complaints if "net::ERR_" not in text]


def test_the_demo_moves_and_stops_cleanly(start, page, expect):
    process, url = start("demo")
    page.goto(url)
    expect(page.locator("#groups tbody tr")).to_have_count(3)
    expect(page.locator("#tiles")).not_to_have_text(page.locator("#tiles").text_content())
    page.close()
    process.terminate()
    assert process.wait(20) == 0


def test_the_report_draws_opens_a_group_and_follows_the_theme(page, expect, open_report, feed):
    dashboard = Dashboard(sc.Engine(), title=HOSTILE)
    feed(dashboard.engine, 4000, group=["calm", HOSTILE] * 2000)
    feed(dashboard.engine, 100, scale=30, group=[HOSTILE] * 100)
    open_report(dashboard)
    expect(page.locator("#title")).to_have_text(HOSTILE)
    expect(page.locator("h1")).to_contain_text("Coverage did not hold")
    assert all(pixels(page, chart, "line") > 100 for chart in range(4))

    page.locator("#groups tbody a").first.click()
    expect(page.locator("#place")).to_have_text(HOSTILE)
    page.get_by_role("button", name="Latest").click()
    page.locator(".u-over").first.hover()
    expect(page.locator(".reading").first).to_contain_text(re.compile(r"Label 1,9\d\d · .* by -"))
    expect(page.locator(".reading").last).to_contain_text("evidence")

    page.emulate_media(color_scheme="dark")
    page.wait_for_timeout(300)
    assert pixels(page, 0, "band") > 100


def test_ten_thousand_groups_are_usable_on_a_phone(page, expect, open_report, feed):
    dashboard = Dashboard(sc.Engine())
    feed(dashboard.engine, 20_000, group=np.arange(20_000) % 10_000)
    feed(dashboard.engine, 500, group=[4321] * 500)
    feed(dashboard.engine, 100, scale=9, group=[4321] * 100)
    page.set_viewport_size({"width": 360, "height": 720})
    open_report(dashboard)
    names = page.locator("#groups tbody a")
    expect(names.first).to_have_text("4321")
    assert page.evaluate("document.documentElement.scrollWidth") == 360

    page.get_by_role("button", name="Group").click()
    page.get_by_role("button", name="Next").click()
    expect(names).to_have_text([str(n) for n in range(15, 30)])
    page.get_by_role("button", name="Group").click()
    expect(names.first).to_have_text("9999")
    page.get_by_label("Find a group").fill("9876")
    names.click()
    expect(page.locator("h1")).to_have_text("Warming up.")
    expect(page.locator("#no-charts")).to_contain_text("charts for the worst")


@pytest.mark.parametrize("size", [1, 200, 2000])
def test_a_classifier_is_shown_by_its_sets(page, expect, open_report, size):
    dashboard = Dashboard(sc.Engine(score="lac", class_conditional=True, monitor=size > 200))
    for p, draw in np.random.default_rng(0).random((size, 2)).tolist():
        dashboard.engine.step({"cat": p, "dog": 1 - p}, "cat" if draw < p else "dog")
    open_report(dashboard)
    expect(page.locator("#tiles")).to_contain_text("Mean set size")
    expect(page.locator("figure").nth(2)).to_contain_text("Set size")
    assert (pixels(page, 0, "miss") > 0) == (size > 1)
