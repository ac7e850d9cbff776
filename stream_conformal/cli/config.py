"""Options from a TOML file and from the environment, for every command."""

import copy
import difflib
import logging
import os
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any
lazy import tomllib

import click

from .console import LOG_FORMAT, LOG_FORMATS, printable, say

PREFIX = "STREAM_CONFORMAL"


def make_configurable(root: click.Group, timed: Collection[click.Command]) -> None:
    """Give each command --config and --log-format. Those in `timed` log with times by default."""
    for path, command in _leaves(root):
        # click's automatic variables go by a parameter's name, which may not be its flag's.
        command.params = list(map(copy.copy, command.params))  # commands share some
        for key, option in _options(command).items():
            option.envvar = _variable(*path, key)
        command.params += [
            click.Option(
                ["--config", "config_file"],
                type=click.Path(exists=True, dir_okay=False, path_type=Path),
                envvar=[_variable(*path, "config"), _variable("config")],
                is_eager=True,
                expose_value=False,
                callback=_configure,
                help="Read options from this TOML file, in lines such as alpha = 0.05.",
            ),
            click.Option(
                ["--log-format"],
                type=click.Choice(LOG_FORMATS),
                default="timed" if command in timed else "plain",
                show_default=True,
                envvar=[_variable(*path, "log-format"), _variable("log-format")],
                expose_value=False,
                callback=_start_log,
                help="How warnings and alerts are written to standard error: as plain lines, "
                "with the time in front, or as JSON.",
            ),
        ]


def _leaves(command: click.Command, *path: str) -> Iterator[tuple[tuple[str, ...], click.Command]]:
    if not isinstance(command, click.Group):
        yield path, command
        return
    for name, inner in command.commands.items():
        yield from _leaves(inner, *path, name)


def _options(command: click.Command) -> dict[str, click.Option]:
    """By the long flag, without its dashes."""
    options = (each for each in command.params if isinstance(each, click.Option))
    return {max(option.opts, key=len).lstrip("-"): option for option in options}


def _variable(*words: str) -> str:
    return "_".join([PREFIX, *words]).upper().replace("-", "_")


def _path_of(context: click.Context) -> tuple[str, ...]:
    leaves = _leaves(context.find_root().command)
    return next(path for path, command in leaves if command is context.command)


def _start_log(context: click.Context, _: click.Parameter, log_format: str) -> None:
    context.meta[LOG_FORMAT], path = log_format, _path_of(context)
    known = {_variable(*path, key) for key in _options(context.command)}
    for name in sorted(os.environ.keys() - known):
        # Only a remark, since Kubernetes sets variables that are named after its services.
        if name.startswith(_variable(*path, "")):
            say(f"Ignored {_unknown(name, known)}", logging.WARNING)


def _configure(context: click.Context, _: click.Parameter, file: Path | None) -> None:
    if file is None:
        return
    try:
        table = tomllib.loads(file.read_text("utf-8-sig"))
        _check(table, context.find_root().command)
        values, options = _values_for(_path_of(context), table), _options(context.command)
        context.default_map = {
            str(options[key].name): _as_typed(value, options[key])
            for key, value in values.items()
            if key in options
        }
    except ValueError as error:
        raise click.UsageError(printable(f"{file}: {error}")) from None


def _check(table: dict[str, Any], command: click.Command, place: str = "") -> None:
    """Refuse a key that none of the commands under its table has."""
    inner = command.commands if isinstance(command, click.Group) else {}
    known = {*_options(leaf) for _, leaf in _leaves(command)} - {"config"}
    for key, value in table.items():
        if isinstance(value, dict) and key in inner:
            _check(value, inner[key], f"{place}{key}.")
        elif key.replace("_", "-") not in known:
            raise ValueError(f"cannot use {place}{_unknown(key, known | inner.keys())}")
        elif isinstance(value, dict):
            raise ValueError(f"{place}{key} takes a value or a list, not a table")


def _unknown(name: str, known: Collection[str]) -> str:
    hint = "".join(f"; did you mean {near}?" for near in difflib.get_close_matches(name, known, 1))
    return f"{name}, which is not an option{hint}"


def _values_for(path: tuple[str, ...], table: dict[str, Any]) -> dict[str, Any]:
    """The keys at the top, and over them those of the command's own table."""
    values = {key.replace("_", "-"): v for key, v in table.items() if not isinstance(v, dict)}
    if len(path) > 1:  # `state` takes the same flags for changes, and --group for a value
        values = {key: value for key, value in values.items() if key == "log-format"}
    inner = table.get(path[0]) if path else None
    return values | _values_for(path[1:], inner) if isinstance(inner, dict) else values


def _as_typed(value: Any, option: click.Option) -> Any:
    """Spell a value as on the command line, so that the option's own type reads and checks it."""
    texts = [str(item) for item in (value if isinstance(value, list) else [value])]
    if option.multiple:
        return texts
    return value if option.is_flag and isinstance(value, bool) else ",".join(texts)
