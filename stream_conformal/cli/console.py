"""What every command says on standard error: failures, notices and progress."""

import io
import logging
import os
import re
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click

logger = logging.getLogger("stream_conformal")

_CLASSES = re.compile(r"\bclasses=(?:\[(.*?)\])?")
_KEYWORD = re.compile(r"\b(method|monitor|on_alarm|score)='(\w+)'")


class Commands(click.Group):
    """Turns any failure into one line and a non-zero exit."""

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            raise click.UsageError(error.format_message()) from error  # without the usage lines
        except (click.ClickException, click.Abort, click.exceptions.Exit, BrokenPipeError):
            raise
        except Exception as error:
            _drop_unwritable_output()
            reason = str(error).strip().partition("\n")[0]
            if not isinstance(error, ValueError | OSError):
                reason = f"{type(error).__name__}: {reason}"
            raise click.ClickException(printable(as_options(reason))) from error


def _drop_unwritable_output() -> None:
    """Python would try it again at exit, and report the failure a second time."""
    try:
        print(end="", flush=True)
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def printable(value: object) -> str:
    """Text from a file, with nothing in it that a terminal would obey."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(value))


def as_options(text: str) -> str:
    """Respell the engine's advice for the command line: method='aci' as --method aci."""
    text = text.replace("class_conditional=True", "--class-conditional")
    text = _CLASSES.sub(lambda match: "--classes " + re.sub(r"'|(?<=,) ", "", match[1] or ""), text)
    return _KEYWORD.sub(lambda match: f"--{match[1].replace('_', '-')} {match[2]}", text)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(printable(as_options(record.getMessage())), file=sys.stderr, flush=True)


@contextmanager
def notices(*, alerts: bool) -> Iterator[None]:
    """Show the engine's warnings, such as that it is compiling, and its alerts if asked to."""
    handler = _Notices(logging.WARNING)
    handler.addFilter(lambda record: alerts or not hasattr(record, "alert"))
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


@contextmanager
def tidy_termination() -> Iterator[None]:
    """Unwind on SIGTERM as on Ctrl-C, so that working files are removed."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


@contextmanager
def progress(description: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """A progress bar, if anyone is watching. Call what it yields with each amount done."""
    if not sys.stderr.isatty():
        yield lambda amount: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(description, total=total)
        yield lambda amount: bar.advance(task, amount)
