"""Options that commands share. Each set reaches a command as one dict of those the user gave."""

import copy
import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from ..engine import ALL_SCORES, METHODS, RECOVERIES, SIDES, Settings
from ..text.units import UNITS
from .values import NONE, class_levels, classes, duration, encoding, levels, number, or_none, window

Command = Callable[..., Any]

STATE_HELP = "Keep what is learnt in this file, and carry on from it if it exists."

FILE = click.Path(dir_okay=False, path_type=Path)
LOG = click.Path(exists=True, path_type=Path)

_DEFAULT = Settings()
_DEFAULT_MARK = "  [default: "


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


def _score_option(names: list[str], meanings: str) -> click.Option:
    return _option(
        "--score",
        type=click.Choice(names),
        metavar="NAME",
        help="How a prediction's error is measured. absolute is its size; signed sets each end "
        f"separately; relative divides it by the prediction{meanings}.",
        shown=_DEFAULT.score.name,
    )


_SCORE = _score_option(
    list(ALL_SCORES),
    "; scaled divides it by --y-scale; cqr adjusts --y-low and --y-high. For a classifier, lac "
    "gives the smallest sets of classes, aps gives larger sets to hard cases, and raps suits "
    "many classes",
)

_OF_ANY_MODEL = [
    _option(
        "--alpha",
        type=float,
        metavar="SHARE",
        help="The share of true values that may fall outside: 0.1 gives 90% intervals.",
        shown=_DEFAULT.alpha,
    ),
    _option(
        "--alphas",
        type=or_none(levels, ()),
        metavar="SHARE,...",
        help="Give further intervals too: 0.5,0.05 adds a 50% and a 95% one.",
    ),
    _option(
        "--side",
        type=click.Choice(list(SIDES)),
        help="Give both ends of the interval, or only an upper or a lower bound.",
        shown="both",
    ),
    _option(
        "--y-min",
        type=or_none(number),
        help="No true value is below this, so intervals stop there.",
    ),
    _option(
        "--y-max",
        type=or_none(number),
        help="No true value is above this, so intervals stop there.",
    ),
    _option(
        "--window",
        type=window,
        help="Which past errors set the width of an interval: 1000 is the last 1,000, fixed:1000 "
        "the first 1,000, expanding all of them, and 7d those of the last seven days.",
        shown=_DEFAULT.window.size,
    ),
    _option(
        "--method",
        type=click.Choice(list(METHODS)),
        metavar="NAME",
        help="How past errors become an interval. split is exact if errors do not drift; adaptive "
        "follows drift. aci, dtaci, pid and weighted are published ways to follow it.",
        shown=_DEFAULT.method.name,
    ),
    _option(
        "--monitor",
        type=click.Choice(["on", "off", "signed"]),
        callback=_monitor,
        help="Watch for a change in the size of the errors. off also turns all alerts off; signed "
        "also watches for errors that shift to one side.",
        shown="on",
    ),
    _option(
        "--arl",
        type=float,
        metavar="COUNT",
        help="If nothing changes, the monitor raises a false alarm at most once in this many true "
        "values, on average. A lower number finds a change sooner.",
        shown=f"{_DEFAULT.arl:.0f}",
    ),
    _option(
        "--tolerance",
        type=or_none(number),
        metavar="SHARE",
        help="How far the share of misses may rise above --alpha before it counts as harm: with "
        "--alpha 0.1, 0.02 accepts 12%.",
        shown="a fifth of --alpha",
    ),
    _option(
        "--on-alarm",
        type=click.Choice(RECOVERIES),
        help="When the monitor finds a change, flag only reports it, trim forgets the errors from "
        "before it, and reset forgets them all.",
        shown=_DEFAULT.on_alarm,
    ),
    _option(
        "--seed",
        type=int,
        help="The monitor and some scores draw random numbers. The same seed repeats a result.",
        shown=_DEFAULT.seed,
    ),
    _option(
        "--max-pending",
        type=int,
        metavar="COUNT",
        help="At most this many predictions wait for their true values. If there are more, a "
        "random sample waits and the rest are not learnt from.",
        shown=_DEFAULT.max_pending,
    ),
    _option(
        "--max-age",
        type=or_none(duration),
        help="A prediction stops waiting for its true value after this long, such as 30d.",
        shown="no limit",
    ),
    _option(
        "--max-groups",
        type=int,
        metavar="COUNT",
        help="Once there are this many groups, a prediction for a new one is refused.",
        shown=_DEFAULT.max_groups,
    ),
]

_OF_CLASSIFIERS = [
    _option(
        "--classes",
        type=or_none(classes, ()),
        metavar="NAME,...",
        help="The names of the classes, in the order of their probabilities. If the model gives "
        "one probability, name its class second, as in ok,fraud.",
        shown="0,1,...",
    ),
    _option(
        "--class-conditional",
        is_flag=True,
        help="Hold each class to --alpha separately, so that rare classes are covered too.",
    ),
    _option(
        "--class-alphas",
        type=or_none(class_levels, {}),
        metavar="NAME=SHARE,...",
        help="Give some classes an --alpha of their own: fraud=0.01 aims to miss 1% of frauds.",
    ),
    _option(
        "--allow-empty/--no-allow-empty",
        help="If no class is likely enough, give an empty set, or else the likeliest class.",
        shown="allow",
    ),
    _option(
        "--max-error",
        type=or_none(number),
        metavar="SHARE",
        help="Also decide on one class where that is safe, and abstain elsewhere. In the long run "
        "at most this share of decisions are wrong.",
    ),
    _option(
        "--probabilities/--no-probabilities",
        help="Also give the model's probabilities, corrected by how often they came true.",
    ),
]

_ENGINE = [*_OF_ANY_MODEL, _SCORE, *_OF_CLASSIFIERS]

_GROUP = _option(
    "--group",
    metavar="COLUMN",
    multiple=True,
    callback=_groups,
    help="Calibrate and watch each value of this column separately, such as each shop. Repeat it "
    "to combine columns.",
)

_CONTEXT = _option(
    "--context",
    metavar="COLUMN,...",
    multiple=True,
    callback=listed_names,
    help="Columns that describe a case, such as region or distance. Coverage is checked for each "
    "of their values, and --method adaptive uses them to widen the intervals of hard cases.",
)

_COLUMNS = [
    _option(f"--{part}", metavar="COLUMN", help=meaning)
    for part, meaning in {
        "y-pred": "The model's prediction, if not named y_pred.",
        "y": "The true value (label), if not named y.",
        "id": "The key that joins a true value to its earlier prediction, if not named id.",
        "time": "When the prediction was made, if not named time. '' ignores a column so named.",
        "label-time": "When the true value became known, if not named label_time. It is not "
        "learnt before then.",
        "target-time": "The time that a forecast is for, if not named target_time. Each number of "
        "steps ahead is calibrated separately.",
        "y-scale": "For --score scaled: the size of error that you expect, if not named y_scale.",
        "y-low": "For --score cqr: the model's lower quantile, if not named y_low.",
        "y-high": "For --score cqr: the model's upper quantile, if not named y_high.",
    }.items()
]

_DATES: dict[str, Any] = {
    "type": click.Choice(["day-first", "month-first"]),
    "help": "Whether 01/02/2024 is in February (day-first) or in January (month-first).",
}

_TIME_UNIT = _option(
    "--time-unit",
    type=click.Choice(UNITS),
    help="The unit of times that are numbers. digits reads 20240131 as a date.",
)

_DIALECT = [
    _option(
        "--encoding",
        type=encoding,
        metavar="NAME",
        help="The character encoding of a CSV or JSON file, such as cp1252 or utf-16.",
        shown="utf-8",
    ),
    _option(
        "--decimal",
        "decimal_mark",
        type=click.Choice([".", ","]),
        help="The file's decimal mark. You are asked for it if the numbers do not show it.",
    ),
    _option("--dates", "date_order", **_DATES),
]


def gathered(keyword: str, options: list[click.Option]) -> Callable[[click.Command], click.Command]:
    def decorate(command: click.Command) -> click.Command:
        callback: Any = command.callback

        @functools.wraps(callback)
        def gather(**arguments: Any) -> Any:
            values = {str(option.name): arguments.pop(str(option.name)) for option in options}
            given = {k: None if v is NONE else v for k, v in values.items() if v is not None}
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
demo_options = gathered(
    "options", [*_OF_ANY_MODEL, _score_option(["absolute", "signed", "relative"], "")]
)
"""The same, without those that the sample has no columns for."""
engine_changes = gathered("options", [*map(_without_default, _ENGINE)])
"""All of them, for a command that keeps whatever is left out."""
column_options = gathered("names", [_GROUP, _CONTEXT, *_COLUMNS, _TIME_UNIT])
"""Gives a command ``names``: the user's column for each part; tuples for group and context;
and any ``time_unit``.
"""
dialect_options = gathered("dialect", _DIALECT)
"""Gives a command ``dialect``: keywords for ``Dialect``."""

dates_option = click.option("--dates", "date_order", **_DATES)
"""Gives a command ``date_order`` alone, or None."""
json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
