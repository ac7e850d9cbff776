"""The demo runs where the package has been installed, away from the checkout."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.system


def call(*arguments, cwd):
    result = subprocess.run(arguments, cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_demo_from_a_wheel_and_from_git(tmp_path, request, monkeypatch):
    root = request.config.rootpath
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))  # so as to compile only once
    call("uv", "build", "--wheel", "--out-dir", tmp_path, cwd=root)
    call("uv", "venv", "--python", sys.executable, cwd=tmp_path)
    for requirement in (*tmp_path.glob("*.whl"), f"git+{root.as_uri()}"):
        call("uv", "pip", "install", "--python", ".venv", requirement, cwd=tmp_path)
        assert "51,520" in call(tmp_path / ".venv/bin/stream-conformal", "demo", cwd=tmp_path)
        call("uv", "pip", "uninstall", "--python", ".venv", "stream-conformal", cwd=tmp_path)
