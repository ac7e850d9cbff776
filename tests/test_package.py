"""What importing the package loads."""

import subprocess
import sys


def test_importing_loads_no_adapter_and_no_compiler():
    command = [sys.executable, "-c", "import stream_conformal, sys; print(*sys.modules)"]
    loaded = subprocess.run(command, check=True, capture_output=True, text=True).stdout.split()
    assert not {"numba", "pyarrow", "river", "scipy", "click", "aiohttp", "duckdb"} & set(loaded)
