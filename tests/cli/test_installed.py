"""The demo runs where the package has been installed, away from the checkout."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.system


def call(*arguments, cwd):
    result = subprocess.run(arguments, cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_demo(source, tmp_path, request):
    root = request.config.rootpath
    requirement = f"git+{root.as_uri()}"
    if source == "wheel":
        call("uv", "build", "--wheel", "--out-dir", tmp_path, cwd=root)
        [requirement] = tmp_path.glob("*.whl")
    call("uv", "venv", "--python", sys.executable, cwd=tmp_path)
    call("uv", "pip", "install", "--python", ".venv", requirement, cwd=tmp_path)
    assert "51,520" in call(tmp_path / ".venv/bin/stream-conformal", "demo", cwd=tmp_path)
