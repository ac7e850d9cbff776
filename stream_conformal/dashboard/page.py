"""Puts the page's files together as one document, which may load nothing else."""

import base64
import hashlib
from pathlib import Path
from typing import Any

import jinja2
from jinja2.utils import htmlsafe_json_dumps

_FOLDER = Path(__file__).with_name("assets")
_STYLES = ("uplot/uPlot.min.css", "theme.css", "layout.css")
_SCRIPTS = ("text", "verdict", "tiles", "marks", "plot", "charts", "groups", "alarms", "app")


def to_json(value: Any) -> str:
    """Return JSON in ASCII that is safe inside a script element."""
    return str(htmlsafe_json_dumps(value, separators=(",", ":"), allow_nan=False))


def render(title: str, report: dict[str, Any] | None = None) -> str:
    """Return a report that holds its data, or the live page, which asks its server."""
    style = "\n".join(map(_read, _STYLES))
    library = f"/*\n{_read('uplot/LICENSE')}\n*/\n{_read('uplot/uPlot.iife.min.js')}"
    script = "\n".join([library, *(_read(f"{name}.js") for name in _SCRIPTS)])
    policy = (
        f"default-src 'none'; script-src {_digest(script)}; style-src {_digest(style)}; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )
    return jinja2.Template(_read("page.html"), autoescape=True).render(
        title=title,
        policy=policy if report else policy + "; connect-src 'self'",
        style=style,
        script=script,
        report=to_json(report),
    )


def _read(name: str) -> str:
    return (_FOLDER / name).read_text(encoding="utf-8")


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
