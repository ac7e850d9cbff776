"""The manual: its code runs, its recipes keep their promises, and its links lead somewhere."""

import re
import runpy

import numpy as np
import pyarrow.csv
import pytest

import stream_conformal as sc
import stream_conformal.river
from tests import manual
from tests.manual import PAGES, ROOT

RECIPES = ROOT / "docs/recipes"


def each_of(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_on_target(status):
    """Within three standard errors of independent misses."""
    error = np.sqrt(status.target * (1 - status.target) / status.labels)
    assert status.coverage == pytest.approx(status.target, abs=3 * error)


def check_river_loop(model, **_):
    assert_on_target(model.engine.status())
    assert model.engine.status().unbounded == 19


def check_forecast_panel(engine, bands, **_):
    assert_on_target(engine.status())
    new = bands.filter(bands["y"].is_null())
    assert np.min(new["lower_95"]) >= 0
    assert np.max(new["upper_95"]) < np.inf
    from_the_shell = pyarrow.csv.read_csv("bands.csv")
    assert from_the_shell["upper_95"].equals(bands["upper_95"])


def check_classifier(engine, **_):
    assert_on_target(engine.status())
    decisions = engine.status().decisions
    assert decisions.decided > 500
    assert decisions.error <= 0.05 + 3 * np.sqrt(0.05 * 0.95 / decisions.decided)


def check_on_call(pages, status, **_):
    assert len(pages) == status.n_alerts > 0
    assert status.stretches


PROMISES = {
    RECIPES / "river-loop.md": check_river_loop,
    RECIPES / "forecast-panel.md": check_forecast_panel,
    RECIPES / "classifier.md": check_classifier,
    RECIPES / "on-call.md": check_on_call,
}


@each_of(PROMISES)
def test_a_recipe_keeps_its_promise(page):
    PROMISES[page](**manual.run(page))


@each_of([page for page in PAGES if page not in PROMISES])
def test_the_code_in_the_manual_runs(page):
    manual.run(page)


def links(page):
    """Yields the file and the anchor of each link within the project."""
    for path, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", manual.prose(page)):
        yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    headings = re.findall(r"^#+ (.*)", manual.prose(page), re.M)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@each_of([*PAGES, ROOT / "CHANGELOG.md"])
def test_links_lead_somewhere(page):
    for target, anchor in links(page):
        assert target.exists(), target
        assert not anchor or anchor in anchors(target), f"{target}#{anchor}"


def test_the_readme_links_to_every_page():
    readme, *others = PAGES
    assert set(others) - {target for target, _ in links(readme)} == set()


def test_the_reference_lists_every_public_name():
    reference = (ROOT / "docs/reference.md").read_text()
    methods = [name for name in dir(sc.Engine) if not name.startswith("_")]
    fields = [
        *sc.Settings.__dataclass_fields__,
        *sc.Status.__dataclass_fields__,
        *sc.Alarm.__dataclass_fields__,
        *sc.Alert.__dataclass_fields__,
    ]
    names = [*sc.__all__, *stream_conformal.river.__all__, *methods, *fields]
    assert [name for name in names if not re.search(rf"`(\w+\.)?{name}\b", reference)] == []


@pytest.mark.parametrize("name", ["frozen_sklearn", "late_labels", "model_life"])
def test_an_example_reaches_its_target(name, capsys):
    runpy.run_path(str(ROOT / f"examples/{name}.py"), run_name="__main__")
    coverage = re.search(r"coverage\s+([\d.]+)%", capsys.readouterr().out)
    assert 87 <= float(coverage[1]) <= 93
