"""What every command says on standard error: failures, notices and progress."""

import datetime as dt
import io
import logging
import os
import re
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import click
lazy from rich.console import Console
lazy from rich.progress import Progress

from ..display import to_json

logger = logging.getLogger("stream_conformal")

LOG_FORMATS = ("plain", "timed", "json")
LOG_FORMAT = "stream_conformal.log_format"
"""The key of the chosen one in click's `Context.meta`."""

_CLASSES = re.compile(r"\bclasses=(?:\[(.*?)\])?")
_KEYWORD = re.compile(r"\b(method|monitor|on_alarm|score)='(\w+)'")


class Commands(click.Group):
    """Turns any failure into one line and a non-zero exit."""

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            return self._invoke(ctx)
        except click.ClickException as error:
            if ctx.meta.get(LOG_FORMAT) != "json":
                raise
            say(error.format_message(), logging.ERROR)
            ctx.exit(error.exit_code)

    def _invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            raise click.UsageError(error.format_message()) from error  # without the usage lines
        except click.ClickException, click.Abort, click.exceptions.Exit, BrokenPipeError:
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


def _log_format() -> str:
    context = click.get_current_context(silent=True)
    return context.meta.get(LOG_FORMAT, "plain") if context else "plain"


def _line(record: logging.LogRecord, log_format: str) -> str:
    message = as_options(record.getMessage())
    if record.exc_info:
        message += f": {record.exc_info[1]!r}"
    time = dt.datetime.fromtimestamp(record.created, dt.UTC).isoformat(timespec="milliseconds")
    time = time.replace("+00:00", "Z")
    if log_format != "json":
        return printable(f"{time} {message}" if log_format == "timed" else message)
    fields: dict[str, Any] = {"time": time, "level": record.levelname.lower(), "message": message}
    if alert := getattr(record, "alert", None):
        fields["alert"] = alert.to_dict()
    return to_json(fields)


def say(message: str, level: int = logging.INFO) -> None:
    """Tell whoever ran the command where it listens or how it ended. Only JSON adds the time."""
    record = logging.makeLogRecord({"msg": message, "levelname": logging.getLevelName(level)})
    click.echo(_line(record, "json" if _log_format() == "json" else "plain"), err=True)


class _Notices(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self._format = _log_format()  # now, since other threads have no click context

    def emit(self, record: logging.LogRecord) -> None:
        # A log on a full disk must not stop the answers.
        with suppress(OSError):
            print(_line(record, self._format), file=sys.stderr, flush=True)


@contextmanager
def notices(*, alerts: bool) -> Iterator[None]:
    """Show the engine's warnings, such as that it is compiling, and its alerts if asked to."""
    handler = _Notices()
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
    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(description, total=total)
        yield lambda amount: bar.advance(task, amount)
