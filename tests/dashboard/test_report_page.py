"""A report in a real browser: looking back, small screens, paper and notebooks."""

import re

import numpy as np
import pytest

import stream_conformal as sc
from stream_conformal.dashboard import Dashboard
from stream_conformal.sample import flights
from tests.dashboard.reading import DAY, HOSTILE, HOUR, START, drag, painted, table, tiles

pytestmark = pytest.mark.system


@pytest.fixture(scope="module")
def sample():
    engine = sc.Engine()
    engine.process(flights(), group="origin")
    engine.flush()
    return engine


def test_one_bad_hour_in_a_month_can_be_reached_and_read(page, expect, open_report, feed):
    engine, times = sc.Engine(), START + np.arange(30 * 24 * 60) * 60
    is_bad = (times - START) // HOUR == 11 * 24 + 14
    covered = feed(engine, len(times), 1 + 5 * is_bad, time=times)["covered"].to_numpy()[is_bad]
    share, hour = f"{covered.mean():.1%}", "12 Jan 2025, 14:00 to 15:00 UTC"
    open_report(engine)
    expect(page.locator("figure h3").first).to_contain_text(f"worst {share}, {hour}")

    drag(page, 11.2 / 30, 11.8 / 30)
    expect(page.locator("#span")).to_contain_text(re.compile(r"12 Jan 2025, 0\d:00 to [12]\d:00"))
    chart = page.get_by_role("slider").first
    chart.focus()
    readings = []
    for _ in range(14):
        page.keyboard.press("ArrowRight")
        readings.append(chart.get_attribute("aria-valuetext"))
    assert any(each.startswith(f"{hour}: {share} of 60 labels covered") for each in readings)

    page.get_by_label("From").fill("2025-01-12T14:00")
    page.get_by_label("to", exact=True).fill("2025-01-12T15:00")
    page.get_by_role("button", name="Show", exact=True).click()
    expect(page.locator("#span")).to_have_text(hour)
    assert tiles(page)["Coverage"] == share


def test_an_old_day_is_read_whole_and_days_with_no_events_are_a_gap(
    page, expect, open_report, feed
):
    engine, times = sc.Engine(), START + np.arange(100 * 96) * 900
    times = times[(times < START + 40 * DAY) | (times >= START + 44 * DAY)]
    is_bad = (times - START) // DAY == 20
    covered = feed(engine, len(times), 1 + is_bad, time=times)["covered"].to_numpy()[is_bad]
    open_report(engine)
    line = painted(page, "line")
    assert not [x for x in line if 0.405 < x < 0.435]
    assert all(any(abs(x - near) < 0.01 for x in line) for near in (0.39, 0.45))

    page.goto(f"{page.url}#from=2025-01-21T09:00&to=2025-01-21T10:00")
    expect(page.locator("#span")).to_have_text("21 Jan 2025 UTC")
    assert tiles(page)["Coverage"] == f"{covered.mean():.1%}"
    page.goto(page.url.replace("2025", "1999"))
    expect(page.locator("#no-charts")).to_have_text("No label came in this range.")


def test_each_class_has_its_figures_and_its_own_chart(page, expect, open_report):
    engine, random = sc.Engine(score="lac"), np.random.default_rng(0)
    y, p = random.integers(2, size=9000), random.beta(8, 1, size=9000)
    for label, when in (0, slice(3000, 3500)), (1, slice(6000, 6500)):
        p[when][y[when] == label] = 0.01
    covered = engine.process({"y_pred": np.where(y, p, 1 - p), "y": y})["covered"].to_numpy()
    open_report(engine)
    for label, start in (0, 3000), (1, 6000):
        page.goto(f"{page.url.partition('#')[0]}#from={start}&to={start + 500}")
        expect(page.locator("#class-table td").first).to_have_text(str(label))
        own = covered[start : start + 500][y[start : start + 500] == label]
        assert table(page, "class")[str(label)]["Coverage"] == f"{own.mean():.1%}"
    page.locator("#class-table td a").first.click()
    page.get_by_role("link", name="All").click()
    expect(page.locator("figure h3").first).to_contain_text("labels 6,001 to 6,500")


@pytest.mark.parametrize(
    ("size", "words"),
    [
        (5, "Too few labels to chart: 5 of 5 labels covered; 100.0% were unbounded."),
        (300, "Only one period so far, labels 1 to 300"),
    ],
)
def test_a_tiny_log_is_put_in_words(page, expect, open_report, feed, size, words):
    feed(engine := sc.Engine(), size)
    open_report(engine)
    expect(page.locator("#no-charts")).to_contain_text(words)
    expect(page.locator("#charts")).to_be_hidden()


def test_no_width_is_drawn_over_unbounded_intervals(page, expect, open_report, feed):
    feed(engine := sc.Engine(alpha=0.001, window=2000), 2000)
    open_report(engine)
    expect(page.locator("figure").nth(1)).to_contain_text("were unbounded")
    assert min(painted(page, "line", chart=1)) == pytest.approx(0.5, abs=0.02)


def test_percentages_round_as_the_summary_does(page, open_report):
    open_report(sc.Engine())
    shares = [covered / labels for labels in (16, 80, 400, 2000) for covered in range(labels)]
    assert page.evaluate("(all) => all.map(percent)", shares) == [f"{s:.1%}" for s in shares]


def test_many_long_names_are_usable_on_a_phone(page, expect, open_report, feed):
    engine, name = sc.Engine(), "eu-west-1/cluster-production/store-{}".format
    feed(engine, 20_000, group=[name(n % 10_000) for n in range(20_000)])
    feed(engine, 500, group=[name(4321)] * 500)
    feed(engine, 100, scale=9, group=[name(4321)] * 100)
    page.set_viewport_size({"width": 360, "height": 720})
    open_report(engine, title=HOSTILE)
    expect(page.locator("#title")).to_have_text(HOSTILE)
    first = page.locator("#group-table td").first
    expect(first).to_have_text(name(4321))
    assert first.evaluate("(cell) => cell.scrollWidth <= cell.clientWidth")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360

    page.locator("#group-table").get_by_role("button", name="Show more").click()
    expect(page.locator("#group-table tbody tr")).to_have_count(60)
    page.get_by_label("Find a group").fill("store-9876")
    page.locator("#group-table td a").click()
    expect(page.locator("#place")).to_contain_text("store-9876")
    assert tiles(page)["Labels"] == "2"


@pytest.mark.parametrize("inches", [(8.27, 11.7), (8.5, 11)], ids=["A4", "Letter"])
def test_a_report_prints_completely(browser, page, open_report, sample, inches):
    import pypdfium2

    open_report(sample)
    unit = 2.54 if browser.browser_type.name == "firefox" else 1  # its driver mistakes the unit
    width, height = (f"{unit * each}in" for each in inches)
    sheets = pypdfium2.PdfDocument(page.pdf(width=width, height=height))
    assert sheets[0].get_width() == pytest.approx(72 * inches[0], abs=2)
    text = "".join("".join(sheet.get_textpage().get_text_range().split()) for sheet in sheets)
    status = sample.status()
    for each in (*status.alerts, *status.episodes, *status.alarms):
        assert "".join(str(each).split())[-40:] in text

    for title in ("Coverage by day", "Width mean", "Interval score mean", "Labels by day"):
        sheet = next(each for each in sheets if title in each.get_textpage().get_text_range())
        text = sheet.get_textpage()
        top = int(sheet.get_height() - text.get_charbox(text.search(title).get_next()[0])[1])
        chart = sheet.render(scale=2).to_numpy()[2 * top + 70 : 2 * top + 260, :, :3]
        is_drawn = (np.ptp(chart, axis=2) > 40).any(axis=0)
        assert is_drawn.mean() > 0.75
        assert not is_drawn[-20:].any()
    assert page.locator("#happenings tbody tr").count() == 4


def test_a_notebook_shows_the_same_page_in_a_frame(page, expect, sample, tmp_path):
    notebook = tmp_path / "notebook.html"
    frame = Dashboard(sample, title=HOSTILE)._repr_html_()
    notebook.write_text(f'<!doctype html><meta charset="utf-8">{frame}', encoding="utf-8")
    page.goto(notebook.as_uri())
    inside = page.frame_locator("iframe")
    expect(inside.locator("#tiles")).to_contain_text("51,520")
    inside.locator("#group-table").get_by_role("link", name="JFK").click()
    expect(inside.locator("#place")).to_have_text("group JFK")
    assert page.url == notebook.as_uri()
