"""Between a log on disk and an engine."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa

from ..engine import Engine, LabelTally, Settings, process_file_rows, view_of
from ..files.columns import PROBABILITIES, Layout, context_name, is_group
from ..files.conversion import Dialect
from ..files.log import Log, open_log
from ..files.problems import Problems
from ..files.times import Timing
from ..formulas.scores import Score
from ..support.arrays import is_number
from ..text.labels import CALIBRATED_PREFIX
from ..text.units import ASK, EARLIEST_EPOCH
from .console import logger, progress

_ANSWERS = ("lower", "upper", "labels", "open", "decision", "covered", "state")
_NOT_ONE_COLUMN = ("group", "context", "time_unit")


def _layout_for(settings: Settings, names: Mapping[str, Any], **details: Any) -> Layout:
    """The columns that an engine with these settings reads, given the names from the options."""
    score = settings.score
    predictions = [PROBABILITIES]
    if isinstance(score, Score):
        predictions = [*(["y_pred"] if score.reads_y_pred else []), *score.inputs]
    else:
        details["named_classes"] = list(map(str, settings.classes))
    for part in {"y_pred", "y_scale", "y_low", "y_high"}.difference(predictions):
        if names.get(part) and not (settings.classifies and part == "y_pred"):
            raise ValueError(f"--score {score.name} does not read --{part.replace('_', '-')}")
    single = {part: name for part, name in names.items() if part not in _NOT_ONE_COLUMN}
    return Layout(predictions, single, names.get("group"), names.get("context", ()), **details)


@contextmanager
def reading(
    path: Path, engine: Engine, names: Mapping[str, Any], dialect: Mapping[str, str], **details: Any
) -> Iterator[Log]:
    """Open a log for this engine. `details` go to its `Layout`."""
    settings = engine.settings
    layout = _layout_for(settings, names, **details)
    span = min(settings.window.ticks, settings.max_age_ticks)
    timing = Timing(names.get("time_unit"), view_of(engine).clock, span)
    with ExitStack() as stack:
        with progress("Reading"):
            log = stack.enter_context(open_log(path, layout, Dialect(**dialect), timing))
        if span < math.inf:
            _check_clock(log)
        yield log


class Feeder:
    """Puts batches of a log's inputs through an engine, and keeps track of the bad rows."""

    def __init__(self, engine: Engine, log: Log, *, mind_names: bool = True) -> None:
        self.bad_rows = Problems()
        self.advance: Callable[[int], None] = lambda n_rows: None
        """Told of each batch, for a progress bar."""
        self._engine = engine
        self._labels, self._rows_left = LabelTally(), log.n_rows
        self._schema: pa.Schema | None = None
        self._group = list(filter(is_group, log.columns))
        self._context = {name: part for part in log.columns if (name := context_name(part))}
        self._empty_columns = [
            *log.absent_predictions,
            *_clashing(log.names if mind_names else [], engine.settings),
        ]
        if "cutoff" in map(str.casefold, log.names):  # so that the engine can warn of a leak
            self._empty_columns.append("cutoff")

    def answer(self, inputs: pa.Table, rows: pa.ChunkedArray) -> pa.Table:
        """The columns that the engine adds."""
        for name in self._empty_columns:
            inputs = inputs.append_column(name, pa.nulls(len(inputs)))
        answered = process_file_rows(
            self._engine,
            inputs,
            group=self._group,
            context=self._context,
            on_bad_row=lambda index, reason: self.bad_rows.add(rows[index].as_py(), reason),
            tally=self._labels,
        )
        self._rows_left -= len(inputs)
        if not self._rows_left:
            self._labels.check()
        self.advance(len(inputs))
        return self._like_the_first(
            answered.select(range(inputs.num_columns, answered.num_columns))
        )

    def _like_the_first(self, added: pa.Table) -> pa.Table:
        """Keep to the first batch's columns, though lists and maps may lack a class in another."""
        self._schema = schema = self._schema or added.schema
        if added.schema.names == schema.names:
            return added
        for name in set(added.schema.names).difference(schema.names):
            raise ValueError(
                f"the first rows had no class for {name}: name them all with --classes"
            )
        return pa.concat_tables([schema.empty_table(), added], promote_options="default")


def _clashing(names: Sequence[str], settings: Settings) -> set[str]:
    """The file's columns that are named like an answer, so that the engine prefixes its own."""
    lowered = (name.lower() for name in names)  # SQL engines take State and state for one name.
    ours = *_ANSWERS, *settings.level_columns
    clashing = (name for name in lowered if name.endswith(ours) or CALIBRATED_PREFIX in name)
    return {name for name in clashing if not name.startswith("p_")}


def _check_clock(log: Log) -> None:
    if "time" not in log.columns:
        raise ValueError("a timed --window or --max-age needs a time column: name it with --time")
    first = next(log.inputs.batches(1000, ["time"]))["time"].drop_null()
    if is_number(first.type) and len(first) and first[0].as_py() < EARLIEST_EPOCH:
        logger.warning("Times such as %s are read as seconds. If they are not, %s.", first[0], ASK)
