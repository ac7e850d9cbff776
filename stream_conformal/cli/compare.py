"""The command ``compare``."""

import dataclasses
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from ..engine import METHODS, Engine, Settings
from ..results.spelling import counted
from . import displays, tables
from .console import notices, printable, progress, tidy_termination
from .headings import WithHeadings
from .options import LOG, column_options, dialect_options, engine_options, json_option
lazy from ..dashboard import page, report
lazy from .feeding import Feeder, reading
lazy from .ranking import STRETCH, Contest, Result
lazy from .run import check_targets
lazy from .summary import describe_faults, describe_unused_group


@dialect_options
@column_options
@engine_options
@click.command(cls=WithHeadings)
@click.argument("path", metavar="LOG", type=LOG)
@click.option(
    "--skip",
    type=click.IntRange(min=0),
    metavar="COUNT",
    default=200,
    show_default=True,
    help="The methods learn from this many rows at the start before they are judged.",
)
@displays.report_option
@json_option
def compare(
    path: Path,
    skip: int,
    report: Path | None,
    as_json: bool,
    options: dict[str, Any],
    names: dict[str, Any],
    dialect: dict[str, str],
) -> None:
    """Find which --method suits a file best.

    It runs each method on LOG, a file such as `run` takes, and ranks them by how often their
    intervals held the true value and how narrow they were. With --method, it compares only that
    method and split.
    """
    check_targets(path, {"--report": report})
    engines = _engines(options)
    settings = engines["split"].settings
    with (
        tidy_termination(),
        notices(alerts=False),
        reading(path, engines["split"], {"group": (), **names}, dialect) as log,
        progress("Comparing", log.n_rows) as advance,
    ):
        feeders = {
            method: Feeder(engine, log, mind_names=False) for method, engine in engines.items()
        }
        contest = Contest(list(engines), settings, skip)
        for inputs, rows in log.in_time_order():
            contest.add(inputs, {name: each.answer(inputs, rows) for name, each in feeders.items()})
            advance(len(inputs))
        faults = log.faults(feeders["split"].bad_rows)
    unused = describe_unused_group(log, names)
    remarks = [*describe_faults(faults), *unused]
    if not contest.n_judged:
        raise ValueError(
            f"{path}: no row with both a prediction and its label is left to judge after the first "
            f"{skip} (--skip)"
        )
    target = engines["split"].status().target
    results = contest.ranked(target)
    judged = f"{contest.n_judged:,} of {counted(log.n_rows, 'row')}"
    if report:
        ranked = {result.method: engines[result.method] for result in results}
        verdict = f"{_winner(results, settings, target)} They were judged on {judged}."
        _save_report(report, path, ranked, verdict, results[0].on_target, remarks)
    if as_json:
        totals = {
            "rows": log.n_rows,
            "judged": contest.n_judged,
            "target": target,
            "remarks": unused,
        }
        methods = list(map(dataclasses.asdict, results))
        click.echo(
            tables.as_json(totals | {"methods": methods, "faults": dataclasses.asdict(faults)})
        )
    else:
        click.echo(f"Judged on {judged}.\n")
        click.echo("\n".join([_ranking(results, settings, target), *remarks]))


def _save_report(
    path: Path,
    log: Path,
    engines: dict[str, Engine],
    verdict: str,
    is_on_target: bool,
    remarks: Iterable[str],
) -> None:
    for engine in engines.values():
        engine.flush()
    data = report.of_methods(engines, verdict, "ranked" if is_on_target else "harmed")
    scope = "The figures below also count the warm-up, and leave unbounded answers out of means."
    report.save(path, page.render(f"{printable(log.name)} · methods", [scope, *remarks], data))


def _engines(options: dict[str, Any]) -> dict[str, Engine]:
    """An engine for each method that can take the other options."""
    if options.get("on_alarm", "flag") == "flag":
        options = options | {"monitor": False}  # It would cost time and change no interval.
    chosen = options.pop("method", None)
    engines = {"split": Engine(**options)}
    if chosen:
        return engines | {chosen: Engine(**options, method=chosen)}
    for method in METHODS:
        with suppress(ValueError):
            engines[method] = Engine(**options, method=method)
    return engines


def _ranking(results: list[Result], settings: Settings, target: float) -> str:
    columns = {
        "method": [result.method for result in results],
        "coverage": [tables.percent(result.coverage) for result in results],
        f"worst {STRETCH} rows": [tables.percent(result.worst_stretch) for result in results],
        "set size" if settings.classifies else "width": [
            tables.figure(result.width) for result in results
        ],
    }
    if not settings.classifies:
        columns["interval score"] = [tables.figure(result.interval_score) for result in results]
        columns["unbounded"] = [tables.percent(result.unbounded) for result in results]
    columns["on target"] = ["yes" if result.on_target else "no" for result in results]
    table = tables.as_table(list(columns), zip(*columns.values(), strict=True))
    return f"{table}\n\n--method {_winner(results, settings, target)}"


def _winner(results: list[Result], settings: Settings, target: float) -> str:
    measure = "smallest sets" if settings.classifies else "lowest interval score"
    among = "of those on" if results[0].on_target else "though none reaches"
    return f"{results[0].method} has the {measure} {among} the {100 * target:.6g}% target."
