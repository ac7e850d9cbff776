"""Options that commands share. Each set reaches a command as one dict of those the user gave."""

import codecs
import contextlib
import copy
import functools
import re
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any

import click

from ..engine import ALL_SCORES, METHODS, RECOVERIES, SIDES, Settings
from ..formulas.windows import Expanding, Fixed, Sliding, Timed, Window
from ..text.labels import label_of
from ..text.units import UNITS

Command = Callable[..., Any]

FILE = click.Path(dir_okay=False, path_type=Path)
LOG = click.Path(exists=True, path_type=Path)

_SECONDS = {"s": 1, "min": 60, "h": 3600, "d": 86_400, "w": 604_800}
_DEFAULT = Settings()
_DEFAULT_MARK = "  [default: "
_NONE = object()
"""What ``none`` is read as, since None stands for an option that was left out."""


def _or_none(read: Callable[[str], Any], cleared: Any = _NONE) -> Callable[[str], Any]:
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


def _monitor(context: click.Context, option: click.Option, choice: str | None) -> bool | str | None:
    return {"on": True, "off": False, "signed": "signed", None: None}[choice]


def _groups(
    context: click.Context, option: click.Option, columns: tuple[str, ...]
) -> tuple[str, ...] | None:
    """None if the option is left out, which is not the same as ``--group ''``."""
    return tuple(dict.fromkeys(filter(None, columns))) if columns else None


def listed_names(
    context: click.Context, option: click.Option, lists: tuple[str, ...]
) -> tuple[str, ...] | None:
    columns = (column.strip() for each in lists for column in each.split(","))
    return tuple(dict.fromkeys(filter(None, columns))) if lists else None


def _option(*names: str, help: str, shown: object = None, **details: Any) -> click.Option:
    """An option whose default is None, so that a saved state can supply what was not given."""
    suffix = "" if shown is None else f"{_DEFAULT_MARK}{shown}]"
    return click.Option(names, default=None, help=help + suffix, **details)


_ENGINE = [
    _option(
        "--alpha", type=float, help="The share of labels that may be missed.", shown=_DEFAULT.alpha
    ),
    _option("--alphas", type=_or_none(levels, ()), help="Further levels, such as 0.5,0.05."),
    _option("--side", type=click.Choice(list(SIDES)), help="Which ends to bound.", shown="both"),
    _option("--y-min", type=_or_none(number), help="The least that a label can be."),
    _option("--y-max", type=_or_none(number), help="The most that a label can be."),
    _option(
        "--window",
        type=window,
        help="The scores to calibrate on: the last N, fixed:N, expanding, or a span such as 7d.",
        shown=_DEFAULT.window.size,
    ),
    _option(
        "--score",
        type=click.Choice(list(ALL_SCORES)),
        help="How an error is measured. The last three give label sets.",
        shown=_DEFAULT.score.name,
    ),
    _option(
        "--method",
        type=click.Choice(list(METHODS)),
        help="How the threshold is set.",
        shown=_DEFAULT.method.name,
    ),
    _option(
        "--monitor",
        type=click.Choice(["on", "off", "signed"]),
        callback=_monitor,
        help="The test for a change in the errors.",
        shown="on",
    ),
    _option(
        "--arl",
        type=float,
        help="The least mean number of labels between false alarms.",
        shown=f"{_DEFAULT.arl:.0f}",
    ),
    _option(
        "--tolerance", type=_or_none(number), help="How far the miss rate may pass alpha unflagged."
    ),
    _option(
        "--on-alarm",
        type=click.Choice(RECOVERIES),
        help="What an alarm does to the window.",
        shown=_DEFAULT.on_alarm,
    ),
    _option("--seed", type=int, help="For the random draws.", shown=_DEFAULT.seed),
    _option(
        "--max-pending",
        type=int,
        help="The most predictions kept for a label to come by id. Past it, a fair sample is.",
        shown=_DEFAULT.max_pending,
    ),
    _option(
        "--max-age",
        type=_or_none(duration),
        help="How long such a prediction is kept, such as 30d.",
    ),
    _option("--max-groups", type=int, help="The most groups.", shown=_DEFAULT.max_groups),
    _option("--class-conditional", is_flag=True, help="Give each class its own window."),
    _option(
        "--allow-empty/--no-allow-empty", help="Whether a label set may be empty.", shown="yes"
    ),
    _option(
        "--classes",
        type=_or_none(classes, ()),
        help="The labels that a list of probabilities stands for. One number is the second's.",
        shown="0,1,...",
    ),
    _option(
        "--class-alphas",
        type=_or_none(class_levels, {}),
        help="Classes' own levels, such as fraud=0.01.",
    ),
    _option(
        "--max-error",
        type=_or_none(number),
        help="Decide or abstain, with at most this share wrong.",
    ),
    _option("--probabilities/--no-probabilities", help="Give calibrated probabilities too."),
]

_GROUP = _option(
    "--group",
    metavar="COLUMN",
    multiple=True,
    callback=_groups,
    help="Give each value of this column its own window and monitor. Repeatable.",
)

_CONTEXT = _option(
    "--context",
    metavar="COLUMN,...",
    multiple=True,
    callback=listed_names,
    help="Audit coverage by these columns, alert on their slices, and shape adaptive intervals.",
)

_COLUMNS = [
    _option(f"--{part}", metavar="COLUMN", help=meaning)
    for part, meaning in {
        "y-pred": "The prediction, if it is not named y_pred.",
        "y": "The label.",
        "id": "What joins a label to an earlier prediction.",
        "time": "When the prediction was made. Pass '' to ignore a column named time.",
        "label-time": "When the label became known.",
        "target-time": "The time that a forecast is for. Each step ahead gets its own window.",
        "y-scale": "The expected size of the error, for --score scaled.",
        "y-low": "The lower quantile, for --score cqr.",
        "y-high": "The upper quantile, for --score cqr.",
    }.items()
]

_DATES: dict[str, Any] = {
    "type": click.Choice(["day-first", "month-first"]),
    "help": "How to read 01/02/2024, where that is in doubt.",
}

_TIME_UNIT = _option(
    "--time-unit",
    type=click.Choice(UNITS),
    help="What times that are numbers count, where that is in doubt. digits is for 20240131.",
)

_DIALECT = [
    _option("--encoding", type=encoding, help="Of a text file.", shown="utf-8"),
    _option(
        "--decimal",
        "decimal_mark",
        type=click.Choice([".", ","]),
        help="The decimal mark, where the file leaves it in doubt.",
    ),
    _option("--dates", "date_order", **_DATES),
]


def gathered(keyword: str, options: list[click.Option]) -> Callable[[click.Command], click.Command]:
    def decorate(command: click.Command) -> click.Command:
        callback: Any = command.callback

        @functools.wraps(callback)
        def gather(**arguments: Any) -> Any:
            values = {str(option.name): arguments.pop(str(option.name)) for option in options}
            given = {k: None if v is _NONE else v for k, v in values.items() if v is not None}
            return callback(**arguments, **{keyword: given})

        command.callback = gather
        command.params += options
        return command

    return decorate


def _without_default(option: click.Option) -> click.Option:
    option = copy.copy(option)
    option.help = (option.help or "").partition(_DEFAULT_MARK)[0]
    return option


# These go above @click.command.
engine_options = gathered("options", _ENGINE)
"""Gives a command ``options``: keywords for ``Engine``."""
engine_changes = gathered("options", [*map(_without_default, _ENGINE)])
"""The same, for a command that keeps whatever is left out."""
column_options = gathered("names", [_GROUP, _CONTEXT, *_COLUMNS, _TIME_UNIT])
"""Gives a command ``names``: the user's column for each part; tuples for group and context;
and any ``time_unit``.
"""
dialect_options = gathered("dialect", _DIALECT)
"""Gives a command ``dialect``: keywords for ``Dialect``."""

dates_option = click.option("--dates", "date_order", **_DATES)
"""Gives a command ``date_order`` alone, or None."""
json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
