"""The commands ``state`` and ``compile``."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from ..engine import Engine, Settings, compile_jobs, view_of
from . import tables
from .console import as_options, notices, printable, progress
from .headings import WithHeadings
from .options import engine_changes, json_option
from .state import open_engine
lazy from ..jit.cache import FOLDERS

_state_argument = click.argument(
    "path", metavar="FILE", type=click.Path(exists=True, dir_okay=False, path_type=Path)
)


@click.group("state")
def state_commands() -> None:
    """Show or change a file that --state saved."""


@state_commands.command()
@_state_argument
@json_option
def show(path: Path, as_json: bool) -> None:
    """Print a state's options and how well it is doing.

    Another command may be using the file meanwhile.
    """
    with notices(alerts=False):
        engine = Engine.load(path)
        status = engine.status()
    if as_json:
        click.echo(tables.as_json(status.to_dict() | {"settings": engine.settings.to_dict()}))
        return
    defaults, options = Settings().options(), engine.settings.options()
    shown = (name for name in options if name == "alpha" or options[name] != defaults[name])
    lines = [f"Settings: {', '.join(f'{name}={options[name]!r}' for name in shown)}"]
    lines += [f"Groups: {status.groups:,}", *str(status).splitlines()]
    click.echo("\n".join(printable(as_options(line)) for line in lines))


@contextmanager
def _changing(path: Path) -> Iterator[Engine]:
    with notices(alerts=False), open_engine(path, {}) as engine:
        yield engine
        engine.save(path)
    click.echo(f"Saved {printable(path)}")


@engine_changes
@state_commands.command("set", cls=WithHeadings)
@_state_argument
def set_options(path: Path, options: dict[str, Any]) -> None:
    """Change a state's options.

    It keeps what has been learnt where it can, and says what it had to drop.
    Options that are left out stay as they are. The value none clears a limit or a list, as in
    --max-error none.
    """
    if not options:
        raise click.UsageError("name an option to change, as in --method adaptive")
    with _changing(path) as engine:
        engine.reconfigure(**options)


@state_commands.command()
@_state_argument
@click.option(
    "--group",
    "parts",
    metavar="VALUE",
    multiple=True,
    help="Do it only for this group. For a group of several columns, give it once for each.",
)
def recalibrate(path: Path, parts: tuple[str, ...]) -> None:
    """Forget past errors, as after retraining the model.

    Intervals and the monitor then learn afresh. The record of past coverage stays.
    """
    with _changing(path) as engine:
        if not parts:
            engine.recalibrate()
            return
        group = view_of(engine).group_spelt(parts if len(parts) > 1 else parts[0])
        engine.recalibrate(group)


@click.command("compile")
def compile_command() -> None:
    """Compile now, so that no later command has to wait.

    The numeric code is otherwise compiled when first needed. The result is kept beside the package,
    or in NUMBA_CACHE_DIR, for every user who can read it there.
    """
    jobs = compile_jobs()
    with progress("Compiling", len(jobs)) as advance:
        for job in jobs:
            job()
            advance(1)
    if None in FOLDERS:
        raise ValueError("no folder takes the compiled code: set NUMBA_CACHE_DIR")
    folders = sorted(filter(None, FOLDERS))
    click.echo(printable(f"The compiled code is under {os.path.commonpath(folders)}"))
