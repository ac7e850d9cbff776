"""Reads the text of an option's value, such as ``7d`` or ``fraud=0.01``."""

import codecs
import contextlib
import functools
import re
from collections.abc import Callable, Hashable
from typing import Any

from ..formulas.windows import Expanding, Fixed, Sliding, Timed, Window
from ..text.labels import label_of

_SECONDS = {"s": 1, "min": 60, "h": 3600, "d": 86_400, "w": 604_800}
NONE = sentinel("NONE")
"""What ``none`` is read as, since None stands for an option that was left out."""


def or_none(read: Callable[[str], Any], cleared: Any = NONE) -> Callable[[str], Any]:
    """Let an option take ``none`` or ``off``, which clears it."""

    @functools.wraps(read)
    def either(text: str) -> Any:
        return cleared if text.strip().lower() in ("none", "off", "") else read(text)

    return either


def number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise ValueError(f"{text!r} is not a number, or none") from None


def duration(text: str) -> float:
    """Seconds, from a span such as ``90s``, ``15min``, ``6h``, ``7d`` or ``2w``."""
    match = re.fullmatch(rf"(\d*\.?\d+) ?({'|'.join(_SECONDS)})", text)
    if not match:
        raise ValueError(f"{text!r} is not a span such as 90s, 15min, 6h, 7d or 2w")
    return float(match[1]) * _SECONDS[match[2]]


def window(text: str) -> Window:
    if text == "expanding":
        return Expanding()
    if match := re.fullmatch(r"(fixed:)?(-?\d+)", text):
        return (Fixed if match[1] else Sliding)(int(match[2]))
    try:
        return Timed(duration(text))
    except ValueError:
        raise ValueError(
            f"{text!r} is not a window such as 1000, fixed:1000, expanding, 15min, 6h or 7d"
        ) from None


def levels(text: str) -> tuple[float, ...]:
    try:
        return tuple(float(part) for part in text.split(",") if part.strip())
    except ValueError:
        raise ValueError(f"{text!r} is not a list of levels such as 0.5,0.05") from None


def classes(text: str) -> tuple[Hashable, ...]:
    return tuple(label_of(part.strip()) for part in text.split(","))


def class_levels(text: str) -> dict[str, float]:
    pairs = [part.rpartition("=") for part in text.split(",") if part.strip()]
    with contextlib.suppress(ValueError):
        found = {label.strip(): float(alpha) for label, _, alpha in pairs}
        if len(found) == len(pairs) and "" not in found:
            return found
    raise ValueError(f"{text!r} does not give each class one level, as fraud=0.01,spam=0.05 does")


def encoding(name: str) -> str:
    try:
        return codecs.lookup(name).name
    except LookupError as error:
        raise ValueError(error) from None
