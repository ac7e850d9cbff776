"""The live page in a real browser."""

import json
import re
import threading
import time

import numpy as np
import pytest

from tests.dashboard.reading import HOSTILE, HOUR, START, drag, painted, table, tiles

pytestmark = pytest.mark.system


@pytest.fixture
def flowing(live):
    """Events for 30 groups, whose order by coverage keeps changing."""
    stop, random = threading.Event(), np.random.default_rng(0)

    def feed():
        while not stop.wait(0.02):
            log = {"y_pred": np.zeros(300), "y": random.normal(size=300), "g": np.arange(300) % 30}
            live.engine.process(log, group="g")

    thread = threading.Thread(target=feed)
    thread.start()
    yield live
    stop.set()
    thread.join()


def test_a_break_leads_the_page_and_stays_listed_once_it_is_mended(live, page, expect, feed):
    page.goto(live.url)
    expect(page.locator("h1")).to_contain_text("Warming up")
    expect(page.locator("#no-charts")).to_have_text("No label has come yet.")
    expect(page.locator("#freshness")).to_contain_text(time.strftime("%b %Y", time.gmtime()))
    expect(page.locator("#freshness")).to_contain_text("UTC")

    feed(live.engine, 3000, group=["calm", HOSTILE] * 1500)
    expect(page.locator("h1")).to_have_text("Calibrated, with no sign of change.")
    expect(page.locator("#happenings")).to_contain_text("No alert or episode.")
    assert not painted(page, "strip")

    feed(live.engine, 200, scale=9, group=[HOSTILE] * 200)
    expect(page.locator("h1")).to_contain_text("Alert: Errors are")
    kinds = page.locator("#happenings .kind")
    expect(kinds).to_contain_text(["Alert, open", "Episode, open"])
    expect(page.locator("#group-table .name a")).to_have_text([HOSTILE, "calm"])
    expect(page.locator(".legend").first).to_contain_text(f"Below target in group {HOSTILE}")

    feed(live.engine, 6800, group=["calm", HOSTILE] * 3400)
    expect(page.locator("#happenings")).not_to_contain_text("open")
    [episode] = live.engine.status().episodes
    row = page.locator("#happenings tr", has_text="Episode")
    expect(row).to_contain_text(str(episode))
    strip = painted(page, "strip")
    assert (min(strip), max(strip)) == pytest.approx((0.3, episode.end / 10_000), abs=0.01)

    row.get_by_role("link").click()
    expect(page.locator("#place")).to_have_text(f"group {HOSTILE}")
    expect(page.locator("#span")).to_contain_text(re.compile(r"Labels 2,\d01 to 4,"))
    assert painted(page, "shade")
    assert "recent" not in page.locator("#range, #charts").evaluate_all(
        "(parts) => parts.map((part) => part.textContent).join().toLowerCase()"
    )
    assert page.locator("img").count() == 0
    page.evaluate("history.back()")
    expect(page.locator("#tiles")).to_contain_text("10,000")


def test_a_restart_keeps_the_history_and_an_old_page_says_that_it_is_old(
    start, page, expect, tmp_path
):
    errors = np.random.default_rng(0).normal(size=3000) * np.repeat([1, 9, 1], [1500, 100, 1400])
    events = [{"y_pred": 0, "y": y, "time": START + 60 * n} for n, y in enumerate(errors.tolist())]
    process, url = start("stream", "--state", str(tmp_path / "state"))
    page.goto(url)
    process.stdin.write("".join(json.dumps(event) + "\n" for event in events))
    process.stdin.flush()
    expect(page.locator("#tiles")).to_contain_text("3,000")
    before = tiles(page), page.locator("#happenings").inner_text(), painted(page, "line")
    assert "Episode" in before[1]
    process.stdin.close()
    assert process.wait(20) == 0
    assert "the dashboard closes" in process.stderr.read()
    expect(page.locator("#offline")).to_contain_text("not answering")
    assert page.title().startswith("Not answering")

    page.goto(start("stream", "--state", str(tmp_path / "state"))[1])
    expect(page.locator("#tiles")).to_contain_text("3,000")
    assert (tiles(page), page.locator("#happenings").inner_text(), painted(page, "line")) == before
    page.complaints[:] = [text for text in page.complaints if "net::ERR_" not in text]


def test_the_page_says_what_it_waits_for(live, page, expect, monkeypatch):
    from stream_conformal.dashboard import views

    compiled, read = threading.Event(), views.live
    monkeypatch.setattr(views, "live", lambda *given: compiled.wait(20) and read(*given))
    page.goto(live.url)
    expect(page.locator("#waiting")).to_contain_text("compiles")
    expect(page.locator("#waiting")).to_be_visible()
    compiled.set()
    expect(page.locator("#waiting")).to_be_hidden()


def test_focus_typing_and_clicks_survive_while_events_flow(flowing, page, expect):
    def await_updates():
        for _ in range(2):
            expect(page.locator("#tiles")).not_to_have_text(page.locator("#tiles").text_content())

    page.goto(flowing.url)
    page.get_by_label("Find a group").focus()
    for _ in range(15):
        page.keyboard.press("Tab")
    name = page.locator("#group-table td a:focus").inner_text()
    await_updates()
    expect(page.locator(":focus")).to_have_text(name)

    link = page.locator("#group-table td a").nth(3)
    link.hover()
    page.mouse.down()
    name = page.locator("#group-table td a:hover").inner_text()
    await_updates()
    page.mouse.up()
    expect(page.locator("#place")).to_have_text(f"group {name}")

    page.get_by_role("slider").first.focus()
    page.keyboard.press("Home")
    page.keyboard.press("ArrowRight")
    reading = page.locator(".reading").first
    expect(reading).to_contain_text(re.compile(r"Labels [\d,]+ to [\d,]+: [\d.]+% of \d+ labels"))
    chosen = reading.inner_text().partition(":")[0]
    page.keyboard.press("Enter")
    expect(page.locator("#span")).to_have_text(chosen)


def test_among_5000_groups_a_broken_or_new_one_agrees_with_the_headline(live, page, expect, feed):
    feed(live.engine, 100_000, group=[f"store-{n % 5000}" for n in range(100_000)])
    feed(live.engine, 600, group=["store-4321"] * 600)
    page.goto(live.url)
    expect(page.locator("#group-table h2")).to_contain_text("5,000")
    feed(live.engine, 100, scale=30, group=["store-4321"] * 100)
    expect(page.locator("h1")).to_contain_text("Alert")
    assert page.locator("#group-table td").first.inner_text().split() == ["store-4321", "Alert"]

    live.engine.step(0.0, 1.0, group="just opened")
    page.goto(f"{live.url}#group=just+opened")
    expect(page.locator("#place")).to_have_text("group just opened")
    assert tiles(page)["Labels"] == "1"

    page.locator("#title").click()
    page.get_by_label("Find a group").fill(" Store-1 ")
    names = page.locator("#group-table td a")
    expect(names.first).to_have_text("store-1")
    page.locator("#group-table").get_by_role("button", name="Group").click()
    page.get_by_role("link", name="Zoom out").click()
    drag(page, 0.9, 0.95)
    expect(page).to_have_url(re.compile(r"find=.*&sort=name&from=\d+&to=\d+"))
    page.reload()
    expect(page.get_by_label("Find a group")).to_have_value(" Store-1 ")
    expect(names).to_contain_text(["store-1", "store-10", "store-11"])


def test_live_tables_follow_the_range(live, page, expect, feed):
    n = np.arange(6000)
    out = feed(live.engine, len(n), group=n % 3, time=START + 60 * n)
    page.goto(f"{live.url}#from=2025-01-02T03:00&to=2025-01-02T05:00")
    expect(page.locator("#tables")).to_have_attribute("aria-busy", "false")
    covered = out["covered"].to_numpy()[27 * 60 : 29 * 60]
    assert tiles(page)["Coverage"] == f"{covered.mean():.1%}"
    shown = {name: row["Coverage"] for name, row in table(page, "group").items()}
    assert shown == {str(group): f"{covered[group::3].mean():.1%}" for group in range(3)}

    page.get_by_role("link", name="Day", exact=True).click()
    expect(page.locator("#group-table td:nth-child(5)")).to_have_text(["480"] * 3)
    live.engine.step(0.0, 1.0, group=0, time=START + 100 * HOUR)
    expect(page.locator("#tiles")).to_contain_text(f"{23 * 60 + 1:,}")


def test_the_demo_moves_and_stops_cleanly(start, page, expect):
    process, url = start("demo")
    page.goto(url)
    expect(page.locator("#group-table tbody tr")).to_have_count(3)
    expect(page.locator("#tiles")).not_to_have_text(page.locator("#tiles").text_content())
    page.close()
    process.terminate()
    assert process.wait(20) == 0
