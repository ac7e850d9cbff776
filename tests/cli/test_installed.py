"""`demo` and `serve` work where the package is installed: outside the checkout, and not as root."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path

import pytest

pytestmark = pytest.mark.system

IS_ROOT = os.geteuid() == 0


class Installation:
    """A virtual environment with the pinned dependencies, and a home for the user who runs it."""

    def __init__(self, folder, root):
        self.home, self.venv = folder / "home", folder / "venv"
        self.command = self.venv / "bin/stream-conformal"
        folder.chmod(0o755)
        self.home.mkdir()
        self.home.chmod(0o777)
        # Links to Python may pass through root's home, where no other user can follow them.
        self.uv("venv", "--python", Path(sys.executable).resolve(), self.venv)
        self.pins = folder / "pins"
        self.pins.write_text((root / "requirements.lock").read_text().removeprefix("-e .\n"))

    def uv(self, *arguments):
        call([sys.executable, "-m", "uv", *arguments], cwd=self.home)

    def install(self, requirement):
        self.uv("pip", "install", "--python", self.venv, "--constraints", self.pins, requirement)

    @property
    def as_user(self):
        options = {"cwd": self.home, "env": {"HOME": str(self.home), "PATH": os.defpath}}
        return options | ({"user": 65534, "group": 65534, "extra_groups": []} if IS_ROOT else {})

    def demo(self):
        """Return what it said on standard error."""
        result = call([self.command, "demo"], **self.as_user)
        assert "51,520" in result.stdout
        return result.stderr

    def serve(self):
        """Teach a server 30 errors of 1, ask it for an interval, and return what it said."""
        command = [self.command, "serve", "--state", "model.state", "--port", "0"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **self.as_user) as server:
            try:
                said = ""
                while "Listening: " not in said:
                    said += (line := server.stderr.readline())
                    assert line, said
                events = json.dumps([{"y_pred": 0, "y": 1}] * 30 + [{"y_pred": 5}]).encode()
                url = said.partition("Listening: ")[2].split()[0] + "v1/events"
                request = urllib.request.Request(url, events, {"Content-Type": "application/json"})
                direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
                with direct.open(request, timeout=300) as response:
                    answer = json.load(response)[-1]
            finally:
                server.send_signal(signal.SIGTERM)
            said += server.stderr.read()
        assert (answer["lower"], answer["upper"]) == pytest.approx((4, 6))
        assert (self.home / "model.state").stat().st_uid != 0
        return said


def call(command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stderr
    return result


@pytest.fixture
def installation(request):
    with tempfile.TemporaryDirectory() as folder:  # only its owner may enter pytest's
        yield Installation(Path(folder), request.config.rootpath)


def test_from_a_wheel_compiled_by_whoever_installed_it(installation, request, tmp_path):
    root = request.config.rootpath
    installation.uv("build", "--wheel", "--out-dir", tmp_path, root)
    installation.install(*tmp_path.glob("*.whl"))
    [package] = installation.venv.glob("lib/*/site-packages/stream_conformal")
    # The cache goes by content, so whatever the checkout has compiled need not be compiled again.
    if (compiled := root / "stream_conformal/__pycache__/compiled").exists():
        shutil.copytree(compiled, package / "__pycache__/compiled")
    said = call([installation.command, "compile"], env=installation.as_user["env"]).stdout
    assert said == f"The compiled code is under {package.resolve()}/__pycache__/compiled\n"
    assert "ompil" not in installation.demo() + installation.serve()


def test_from_git_with_nothing_compiled(installation, request):
    installation.install(f"git+{request.config.rootpath.as_uri()}")
    assert "Compiling" in installation.demo()
    assert "ompil" not in installation.demo()
    assert "No folder" not in installation.serve()
