"""The package as a user meets it: what an import loads, and where it compiles."""

import os
import subprocess
import sys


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
