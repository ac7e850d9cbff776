"""The commands ``run`` and ``demo``."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from ..engine import compiling_beside
from ..sample import FLIGHTS
from ..support.atomic import remove_leftovers, replacing
from . import displays
from .console import notices, progress, tidy_termination
from .headings import WithHeadings
from .options import (
    FILE,
    LOG,
    STATE_HELP,
    column_options,
    demo_options,
    dialect_options,
    engine_options,
    json_option,
)
from .state import names_to_borrow, open_engine, remember_names, saved_names, with_saved_columns
lazy from ..files.formats import format_of
lazy from ..files.writers import write
lazy from . import summary
lazy from .feeding import Feeder, reading
lazy from .history import History

_out_option = click.option(
    "--out",
    type=FILE,
    help="Write each row with its interval or set to this .parquet, .arrow, .csv or .jsonl file.",
)


@dialect_options
@column_options
@engine_options
@click.command(cls=WithHeadings)
@click.argument("path", metavar="LOG", type=LOG)
@_out_option
@displays.report_option
@click.option("--state", type=FILE, help=STATE_HELP)
@click.option("--again", is_flag=True, help="Run the log even if --state has learnt it before.")
@json_option
def run(**arguments: Any) -> None:
    """Put an interval on each prediction in a file.

    It then says how often the intervals held the true value (their coverage), and when they did
    not. Each interval rests only on earlier rows.

    LOG is a Parquet, Arrow, CSV or JSON file, or a folder of Parquet files. It needs the
    columns y_pred, the prediction, and y, the true value.
    """
    run_log(**arguments)


@demo_options
@click.command(cls=WithHeadings)
@_out_option
@displays.report_option
@displays.dashboard_options
@json_option
def demo(**arguments: Any) -> None:
    """Try it on two months of real flight delays."""
    if (address := displays.take_address(arguments)) is not None:
        if arguments["out"] or arguments["report"] or arguments["as_json"]:
            raise click.UsageError("--dashboard does not go with --out, --report or --json")
        displays.replay(arguments["options"], address)
        return
    click.echo(
        "Arrival delays of flights from New York, forecast at departure and known at landing.\n"
        f"The same as: stream-conformal run {FLIGHTS} --group origin\n",
        err=True,
    )
    run_log(FLIGHTS, names={"group": ("origin",)}, dialect={}, **arguments)


def run_log(
    path: Path,
    *,
    options: dict[str, Any],
    names: dict[str, Any],
    dialect: dict[str, str],
    out: Path | None,
    report: Path | None,
    as_json: bool,
    state: Path | None = None,
    again: bool = False,
) -> None:
    check_targets(path, {"--out": out, "--state": state, "--report": report})
    times_as_text = out is None or format_of(out).is_text
    with ExitStack() as stack:
        stack.enter_context(tidy_termination())
        stack.enter_context(notices(alerts=False))
        engine = stack.enter_context(open_engine(state, options))
        history = History(engine)
        given, names = names, with_saved_columns(engine, names, default_group=())
        remembered = names_to_borrow(engine, "run") | saved_names(engine, "run")
        # --y '' and --y-pred '' only say that this one log holds half of each case.
        lasting = {
            part: name for part, name in names.items() if name or part not in ("y", "y_pred")
        }
        remember_names(engine, "run", lasting)
        # The files are put in place last of all, so a failure leaves them as they were. The state
        # goes after the others: after a crash between them, the same command writes them again.
        for target in filter(None, (out, report)):
            remove_leftovers(target)
        new_state, new_out, new_report = (
            target and stack.enter_context(replacing(target)) for target in (state, out, report)
        )
        log = stack.enter_context(
            reading(
                path,
                engine,
                names,
                dialect,
                may_be_half=bool(state),
                classes=history.classes,
                remembered=remembered,
            )
        )
        labels_wait = not {"id", "time"}.isdisjoint(log.columns)
        stack.enter_context(compiling_beside(engine.settings, labels_wait))
        if state:
            history.admit(log, path, again=again)
        feeder = Feeder(engine, log)
        earlier = engine.status().labels if state and report else 0
        with progress("Calibrating", log.n_rows) as feeder.advance:
            if out and new_out:
                write(log.answered(feeder.answer, times_as_text=times_as_text), new_out, out)
            else:
                for inputs, rows in log.in_time_order():
                    feeder.answer(inputs, rows)
        faults = log.faults(feeder.bad_rows)
        if log.n_rows and feeder.bad_rows.count == log.n_rows:
            raise ValueError(f"{path}: no row can be used; {faults.examples[0]}")
        if new_state:
            engine.save(new_state)
        else:
            engine.flush()
        unused = summary.describe_unused_group(log, given)
        if new_report:
            remarks = [
                *summary.describe_scope(engine, earlier, path),
                *summary.describe_faults(faults),
                *unused,
            ]
            displays.save_report(engine, new_report, path, remarks, is_carried_on=bool(earlier))
        result = summary.Summary(engine, log.n_rows, faults, out, state, unused)
        click.echo(result.as_json() if as_json else result.as_text())


def check_targets(log: Path, targets: dict[str, Path | None]) -> None:
    """Refuse to write over the log, into its folder of parts, or twice to one file."""
    taken = {"the log": log}
    for option, target in targets.items():
        if target is None:
            continue
        for owner, path in taken.items():
            is_linked = target.exists() and path.exists() and target.samefile(path)
            if is_linked or target.resolve().is_relative_to(path.resolve()):
                change = "be written inside" if path.is_dir() else "replace"
                raise ValueError(f"{option} {target} would {change} {owner}; choose another name")
        if not target.resolve().parent.is_dir():
            raise ValueError(f"there is no folder {target.parent} for {option}")
        taken[f"the {option} file"] = target
