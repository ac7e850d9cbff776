"""The package as a user meets it: imports, examples and every code block in the manual."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import stream_conformal as sc
import stream_conformal.river

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"(?:<!-- tested in (\S+) -->\n+)?^```(python|sh)\n(.*?)^```", re.M | re.S)


def python(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.run(
        command, check=True, capture_output=True, text=True, env=os.environ | environment
    )


def test_importing_loads_no_adapter_and_no_compiler():
    loaded = python("import stream_conformal, sys; print(*sys.modules)").stdout.split()
    assert not {"numba", "pyarrow", "river", "scipy", "click", "aiohttp", "duckdb"} & set(loaded)


def test_it_works_where_compiled_code_cannot_be_cached():
    code = "import stream_conformal as sc, numpy; print(sc.APS().scores(numpy.array([[.75, .25]])))"
    # That locator only accepts a notebook's cells, so numba finds nowhere to write.
    result = python(code, NUMBA_CACHE_LOCATOR_CLASSES="IPythonCacheLocator")
    assert result.stdout.split() == ["[[0.75", "1.", "]]"]
    assert "Compiling" in result.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_code_in_the_manual_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    namespace = {"__name__": "__main__"}
    for tested_in, language, code in BLOCK.findall(page.read_text()):
        if tested_in:
            assert (ROOT / tested_in).exists()
        elif language == "python":
            exec(compile(code, str(page), "exec"), namespace)
        else:
            subprocess.run(
                ["bash", "-eo", "pipefail", "-c", code], check=True, stdin=subprocess.DEVNULL
            )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\(([^)#:]+)(?:#[^)]*)?\)", page.read_text()):
        assert (page.parent / target).exists(), target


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
