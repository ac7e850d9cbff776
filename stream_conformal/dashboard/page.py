"""Puts the page's files together as one document, which may load nothing else."""

import base64
import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import jinja2
import msgspec

from ..display import readable

_FOLDER = Path(__file__).with_name("assets")
_STYLES = ("uplot/uPlot.min.css", "theme.css", "layout.css", "print.css")
_SCRIPTS = (
    *("dom", "text", "address", "sums", "bins", "marks", "plot", "table"),
    *("verdict", "happenings", "range", "tiles", "charts", "coverage", "board", "places", "app"),
)

# The frame is shut off from the notebook, and the page's own policy keeps it off the network.
_FRAME = (
    '<iframe title="{{ title }}" sandbox="allow-scripts" srcdoc="{{ document }}" '
    'style="width: 100%; height: 900px; border: 0"></iframe>'
)


def to_json(value: Any) -> bytes:
    """Return JSON that is safe inside a script element, with null for what is not finite."""
    return msgspec.json.encode(value).replace(b"<", rb"\u003c")


def size_of(value: Any) -> int:
    return len(to_json(value))


def render(title: str, remarks: Iterable[str] = (), report: dict[str, Any] | None = None) -> str:
    """Return a report that holds its data, or the live page, which asks its server."""
    style = "\n".join(map(_read, _STYLES))
    library = f"/*\n{_read('uplot/LICENSE')}\n*/\n{_read('uplot/uPlot.iife.min.js')}"
    script = "\n".join([library, *(_read(f"{name}.js") for name in _SCRIPTS)])
    policy = (
        f"default-src 'none'; script-src {_digest(script)}; style-src {_digest(style)}; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )
    return jinja2.Template(_read("page.html"), autoescape=True).render(
        title=readable(title),
        remarks=[readable(remark, 1000) for remark in remarks],
        policy=policy if report else policy + "; connect-src 'self'",
        style=style,
        script=script,
        report=to_json(report).decode(),
    )


def framed(title: str, document: str) -> str:
    """Return an element that shows a document inside another."""
    return jinja2.Template(_FRAME, autoescape=True).render(title=readable(title), document=document)


def _read(name: str) -> str:
    return (_FOLDER / name).read_text(encoding="utf-8")


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
