"""The commands ``run`` and ``demo``."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from ..sample import FLIGHTS
from ..support.atomic import remove_leftovers, replacing
from . import displays
from .console import notices, progress, tidy_termination
from .options import FILE, LOG, column_options, dialect_options, engine_options, json_option
from .state import open_engine, with_saved_columns

_out_option = click.option(
    "--out",
    type=FILE,
    help="Write the rows and their answers to a .parquet, .arrow, .csv or .jsonl file.",
)


@dialect_options
@column_options
@engine_options
@click.command()
@click.argument("path", metavar="LOG", type=LOG)
@_out_option
@displays.report_option
@click.option("--state", type=FILE, help="Carry on from this file if it exists, and save to it.")
@click.option("--again", is_flag=True, help="Run a log that the state has learnt before.")
@json_option
def run(**arguments: Any) -> None:
    """Answer every prediction in a log, and sum up.

    LOG is a Parquet, Arrow, CSV or JSON file, or a folder of Parquet files. It has the
    columns y_pred and y, and may have id, time, label_time and target_time.
    """
    run_log(**arguments)


@engine_options
@click.command()
@_out_option
@displays.report_option
@displays.dashboard_options
@json_option
def demo(**arguments: Any) -> None:
    """Run on a real log: two months of flight delays."""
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
    from ..files.formats import format_of
    from . import summary
    from .feeding import Feeder, reading
    from .history import History

    check_targets(path, {"--out": out, "--state": state, "--report": report})
    times_as_text = out is None or format_of(out).is_text
    with ExitStack() as stack:
        stack.enter_context(tidy_termination())
        stack.enter_context(notices(alerts=False))
        engine = stack.enter_context(open_engine(state, options))
        history = History(engine)
        names = with_saved_columns(engine, names, default_group=())
        # The files are put in place last of all, so a failure leaves them as they were. The state
        # goes after the others: after a crash between them, the same command writes them again.
        for target in filter(None, (out, report)):
            remove_leftovers(target)
        new_state, new_out, new_report = (
            target and stack.enter_context(replacing(target)) for target in (state, out, report)
        )
        log = stack.enter_context(
            reading(path, engine, names, dialect, may_be_half=bool(state), classes=history.classes)
        )
        if state:
            history.admit(log, path, again=again)
        feeder = Feeder(engine, log)
        earlier = engine.status().labels if state and report else 0
        with progress("Calibrating", log.n_rows) as feeder.advance:
            if out and new_out:
                from ..files.writers import write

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
        if new_report:
            remarks = [
                *summary.describe_scope(engine, earlier, path),
                *summary.describe_faults(faults),
            ]
            displays.save_report(engine, new_report, path, remarks, is_carried_on=bool(earlier))
        result = summary.Summary(engine, log.n_rows, faults, out, state)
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
