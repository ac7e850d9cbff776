"""The manual's pages, and a way to run the code on them."""

import os
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
_BLOCK = re.compile(r"(?:<!-- tested in (\S+) -->\n+)?^```(\w+)\n(.*?)^```", re.M | re.S)


class Block(NamedTuple):
    tested_in: str
    """The file that runs a block which needs more than an empty folder, such as a server."""
    language: str
    code: str


def blocks(page):
    return [Block(*parts) for parts in _BLOCK.findall(page.read_text())]


def prose(page):
    return _BLOCK.sub("", page.read_text())


def shell(code):
    """Returns the standard output."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    return subprocess.check_output(
        ["bash", "-eo", "pipefail", "-c", code],
        stdin=subprocess.DEVNULL,
        env=os.environ | {"PATH": path, "no_proxy": "*"},
        text=True,
    )


def run(page):
    """Runs a page's blocks in order, in the working folder, and returns their variables."""
    variables = {"__name__": "__main__"}
    for tested_in, language, code in blocks(page):
        if tested_in:
            assert (ROOT / tested_in).exists()
        elif language == "python":
            exec(compile(code, str(page), "exec"), variables)
        elif language == "sh":
            shell(code)
    return variables
